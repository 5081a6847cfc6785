"""The bytes of a log of any size: a file, a gzipped one, a folder of them, or standard input."""

import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import IO, NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.readers.source import ARCHIVE, STDIN, is_archive

_START, _BLOCK = 1 << 16, 1 << 19
_SIGNS = re.compile(
    rb"\[(?:ERROR|WARNING|INFO|DEBUG|EVENT|PROF)\]|Traceback \(most recent call last\)"
    rb"|Error: |: error: |Segmentation fault|Aborted|terminate called|(?:Optimize|tiling|kernel|dtype) fail|graph code:"
)
COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_NAMES = re.compile(r"(?i).*(?:\.log|\.out|\.err|plog[^/]*)(?:\.[0-9]+)?(?:\.gz)?")


class Block(NamedTuple):
    """Whole lines of one file."""

    file: str
    line: int
    """The number of the first."""
    text: bytes


def is_log(path: str) -> bool:
    """By its name, or by how it starts. What is wrong with it shows when it is read."""
    if not os.path.isfile(path) or _is_bundle(path):
        return False
    try:
        with _opened(path) as stream:
            start = stream.read(_START)
    except (OSError, EOFError, zlib.error):
        start = b""
    return bool(_NAMES.fullmatch(os.path.basename(path)) or looks_like_a_log(start))


def looks_like_a_log(data: bytes) -> bool:
    return b"\0" not in data[:_START] and bool(_SIGNS.search(data))


def log_files(path: str) -> list[str]:
    """Those in and below a folder, in the order of their names."""
    if not os.path.isdir(path):
        return [path]
    below = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    return sorted(filter(is_log, below))


def log_blocks(path: str, line: int = 1) -> Iterator[Block]:
    """`line` is where standard input stands, if some of it has been read."""
    for text in log_texts(path):
        yield Block(shown_name(path), line, text)
        line += text.count(b"\n")


def shown_name(path: str) -> str:
    return STDIN if path == "-" else path


def log_texts(path: str) -> Iterator[bytes]:
    """Whole lines, for a reader that counts them itself."""
    file, is_start = shown_name(path), True
    if _is_bundle(path):
        raise InputError(ARCHIVE, file=path)
    try:
        with _opened(path) as stream:
            while text := stream.read(_BLOCK) + stream.readline(_BLOCK):
                if is_start and text.startswith((b"\xff\xfe", b"\xfe\xff")):
                    raise InputError("is UTF-16 text; save it as UTF-8", file=file)
                yield text
                is_start = False
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", file=file) from None


def _is_bundle(path: str) -> bool:
    return is_archive(path.removesuffix(".gz"))


def _opened(path: str) -> AbstractContextManager[IO[bytes] | gzip.GzipFile]:
    if path == "-":
        return nullcontext(sys.stdin.buffer)
    return gzip.open(path) if path.endswith(".gz") else open(path, "rb")
