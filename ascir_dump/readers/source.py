"""From a path to the graphs in it."""

import os
import sys
from contextlib import nullcontext
from dataclasses import replace

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.model.dump import Dump
from ascir_dump.readers.detect import plain, read_text
from ascir_dump.words import did_you_mean, quote

STDIN = "<stdin>"
ARCHIVE = "is an archive: unpack it first"


def is_archive(path: str) -> bool:
    return path.lower().endswith((".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar"))


def read(path: str, data: bytes | None = None) -> list[Dump]:
    """Every graph in the file, or in standard input for `-`. `data` is its content, if that has been read."""
    file, most = STDIN if path == "-" else path, limits.FILE_BYTES
    try:
        text = _decoded(_bytes_of(path, most) if data is None else data, most)
        return [replace(dump, file=file) for dump in read_text(text)]
    except InputError as error:
        error.file = file
        raise


def pick(dumps: list[Dump], name: str | None) -> list[Dump]:
    """The graphs of that name, or all."""
    chosen = [dump for dump in dumps if name in (None, dump.graph.name)]
    if name is not None and not chosen:
        hint = did_you_mean(name, (dump.graph.name for dump in dumps))
        raise InputError(f"no graph is named {quote(name)}; {hint}", file=dumps[0].file)
    return chosen


def code_text(path: str, most: int | None = None) -> str:
    """Reads one of PyTorch's files, or C++, with spaces for its tabs. `most` is a limit other than the usual one."""
    most = most or limits.FILE_BYTES
    try:
        return plain(_decoded(_bytes_of(path, most), most)).expandtabs(4)
    except InputError as error:
        error.file = path
        raise


def _bytes_of(path: str, most: int) -> bytes:
    """It stops soon after the limit on a file's size."""
    if path == "-" and sys.stdin is None:
        raise InputError("is closed")
    if is_archive(path) and os.path.isfile(path):
        raise InputError(ARCHIVE)
    data = bytearray()
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            while len(data) <= most and (chunk := stream.read(1 << 18)):
                data += chunk
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    return bytes(data)


def _decoded(data: bytes, most: int) -> str:
    if len(data) > most:
        raise InputError(f"is larger than the limit of {most >> 20:,} MB")
    if b"\0" in data:
        raise InputError("is binary or UTF-16 (it has NUL bytes), and UTF-8 text is expected")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        cause = "is cut off inside a character" if error.end == len(data) else "is not UTF-8 text; save it as UTF-8"
        raise InputError(cause, data.count(b"\n", 0, error.start) + 1) from None
