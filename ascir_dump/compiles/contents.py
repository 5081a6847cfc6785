"""One pass through a file whose name does not tell what it is. A failure or a dump may stand anywhere in a log."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, dropwhile
from typing import TYPE_CHECKING

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.readers import logs
from ascir_dump.readers.detect import looks_like_a_graph
from ascir_dump.readers.inductor.fallbacks import Fallback, read_fallbacks

if TYPE_CHECKING:
    from ascir_dump.failures.search import SearchedLog

_HEAD_BYTES = 2**20
_NO_LOGS = (".py", ".cpp", ".h", ".json", ".csv", ".html")
_ENTRY = re.compile(rb"__global__\s+__aicore__\s+void\s+(\w+)")


@dataclass
class Contents:
    has_graph: bool = False
    has_script: bool = False
    entry: str | None = None
    """The name of the generated kernel whose entry function it has."""
    is_log: bool = False
    has_launches: bool = False
    is_front_end_log: bool = False
    fallbacks: list[Fallback] = field(default_factory=list)
    errors: "SearchedLog | None" = None
    """None if it has no error of the compiler's."""
    piped: bytearray | None = None
    """What came through a pipe, which can be read only once. It ends soon after the limit on a file's size."""
    problem: InputError | None = None


def look_through(path: str) -> Contents:
    contents = Contents(is_log=logs.has_a_logs_name(path), piped=None if os.path.isfile(path) else bytearray())
    try:
        blocks = dropwhile(lambda block: not contents.is_log, _noted(path, contents))
        if first := next(blocks, None):
            from ascir_dump.failures.search import search

            searched = search(first.file, chain([first], blocks))
            contents.errors = searched if searched.parts or searched.harmless else None
    except InputError as error:
        contents.problem, contents.piped = error, contents.piped or None
    return contents


def _noted(path: str, contents: Contents) -> Iterator[logs.Block]:
    """Yields the blocks of a file, each after noting what it shows. Of a binary file, the first is enough."""
    from ascir_dump.launches.sifting import has_tiling_lines

    is_large = path.endswith(".gz") or (contents.piped is None and os.path.getsize(path) > limits.FILE_BYTES)
    is_generated = False
    for block in logs.log_blocks(path):
        text = block.text
        if contents.piped is not None:
            is_large = len(contents.piped) > limits.FILE_BYTES
            contents.piped += b"" if is_large else text
        if not is_large or (block.line == 1 and not path.endswith(".gz")):
            contents.has_graph = contents.has_graph or looks_like_a_graph(text)
            contents.has_script |= b"ascir.HintGraph(" in text
            is_generated |= b"AutofuseTilingData" in text
            if is_generated and (entry := _ENTRY.search(text)):
                contents.entry = entry[1].decode()
        if not path.endswith(_NO_LOGS):
            contents.is_log = contents.is_log or logs.looks_like_a_log(text)
            contents.fallbacks += read_fallbacks(text)
            contents.is_front_end_log |= bool(contents.fallbacks) or b"] Lowered " in text
        contents.has_launches = contents.has_launches or (contents.is_log and has_tiling_lines(text))
        if block.line == 1 and not contents.is_log and contents.piped is None and logs.is_no_text(text):
            return
        if contents.is_log:
            logs.refuse_utf16(block.file, text)
        yield block


def head(path: str) -> str:
    """The start of a file, for a look at the names in it. Whatever is wrong with it shows when it is read."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8", errors="replace") as stream:
            return stream.read(_HEAD_BYTES)
    return ""
