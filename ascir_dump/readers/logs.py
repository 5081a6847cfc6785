"""The bytes of a log of any size, plain or gzipped, and the lines in which the front end says what it did not fuse."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.readers.positions import in_file
from ascir_dump.readers.signs import Signs
from ascir_dump.readers.source import opened, shown_name

NO_TILING_LINES = (
    "has no line of the tiling code. Run the model with ASCEND_GLOBAL_LOG_LEVEL=1, and with "
    "ASCEND_SLOG_PRINT_TO_STDOUT=1 to get the log on standard output. With CANN 8.5 and 9.0, clear the kernel cache "
    "first: there the level counts when the kernel is compiled"
)

_START, _BLOCK = 1 << 16, 1 << 19
SIGNS_OF_FAILURE = Signs(
    *(b"RROR] ", b"rror: ", b"rror\n", b"rror\r", b"rror exception", b"rror, core id", b"rrorStr", b"mo.exc."),
    *(b"ze fail", b"g failed", b"l fail", b"pe failed", b"d failed", b"c not found", b"h code:", b"Failed to build"),
    *(b"egmentation fault", b"Aborted (", b"Aborted  ", b"Aborted\n", b"Aborted\r", b"Aborted)", b"terminate called"),
    *(b"xitcode: -", b"SIGSEGV", b"SIGABRT", b"(core dumped)", b"with code 13"),
)
"""Parts of the messages with which each phase fails. The fewer ways in which they begin, the quicker the search."""
_LEVELS = Signs(b"[WARNING]", b"[INFO]", b"[DEBUG]", b"[EVENT]", b"[PROF]", b"Traceback (most")
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")
COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_NAMES = re.compile(r"(?i).*(?:\.log|\.out|\.err|plog[^/]*)(?:\.[0-9]+)?(?:\.gz)?")
_FALLBACK = re.compile(r"\bFallback (\d{1,9})x ([\w.]+)")


class Block(NamedTuple):
    """Whole lines of one file."""

    file: str
    line: int
    """The number of its first line."""
    text: bytes


def has_a_logs_name(path: str) -> bool:
    return bool(_NAMES.fullmatch(os.path.basename(path)))


def looks_like_a_log(text: bytes) -> bool:
    """Whether the bytes have a line of a logger or of a failure. A log in UTF-16 counts, and is refused later."""
    if is_no_text(text):
        return False
    letters = text.replace(b"\0", b"")
    return _LEVELS.are_in(letters) or SIGNS_OF_FAILURE.are_in(letters + b"\n")


def is_no_text(start: bytes) -> bool:
    """Whether it is binary, or one of our reports, which quote logs."""
    return (b"\0" in start[:_START] and not start.startswith(_UTF_16)) or start.startswith(b"<!doctype html>")


def refuse_utf16(file: str, text: bytes) -> None:
    if text.startswith(_UTF_16):
        raise InputError("is UTF-16 text; save it as UTF-8", file=file)


def log_blocks(path: str) -> Iterator[Block]:
    line = 1
    for text in log_texts(path):
        yield Block(shown_name(path), line, text)
        line += text.count(b"\n")


def log_texts(path: str) -> Iterator[bytes]:
    """Yields blocks of whole lines, for a reader that counts the lines itself."""
    with in_file(shown_name(path)), opened(path, may_be_gzipped=True) as stream:
        while text := stream.read(_BLOCK) + stream.readline(_BLOCK):
            yield text


class Fallback(NamedTuple):
    op: str
    times: int
    reason: str


def read_fallbacks(log: bytes) -> list[Fallback]:
    """Reads which ops the front end did not fuse, and why. The `has_*` flags after a reason are left out."""
    if b"Fallback " not in log:
        return []
    fallbacks = []
    for line in COLOUR.sub("", log.decode(errors="replace")).split("\n"):
        if found := _FALLBACK.search(line):
            reason = re.sub(r", has_\w+=\w+", "", line.partition("reason:")[2]).strip()
            fallbacks.append(Fallback(found[2], int(found[1]), reason or "no reason is given"))
    return fallbacks
