"""From a path to the graphs in it. The form is told from the text, and its reader is imported only then."""

import gzip
import os
import re
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import IO

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.model import AxisTree, Dump
from ascir_dump.readers.positions import at_line, in_file
from ascir_dump.readers.signs import Signs
from ascir_dump.words import did_you_mean, quote

_SIGNS_OF_A_GRAPH = re.compile(
    rb"Sizes:[ \t\r]*\n|VIEW 1: Loop Execution[ \t\r]*\n|\] \S+ : ascir\.ops\.\w+[ \t\r]*\n"
    rb"|asc_graph_attr\s*:?\s*\{|asc_node\s*:?\s*\{|[\"']ascgraph[\"']|\"compute_graph\"|HintGraph\s*\(|ImplGraph\s*\("
)
_WORDS_OF_A_GRAPH = Signs(
    b"Sizes:",
    b"VIEW 1",
    b"ascir.ops",
    b"asc_graph",
    b"asc_node",
    b'graph"',
    b"graph'",
    b"HintGraph",
    b"ImplGraph",
    b'"format"',
)
"""A word of each sign. These are far quicker to find."""
STDIN = "<stdin>"
ARCHIVE = "is an archive: unpack it first"


def looks_like_a_graph(data: bytes) -> bool:
    """Whether the bytes may hold a graph, even one that is cut off, in UTF-16, or behind the prefixes of a log."""
    data = data.replace(b"\0", b"")
    if data.startswith(b"<!doctype html>") or not _WORDS_OF_A_GRAPH.are_in(data):  # our reports have them too
        return False
    if _SIGNS_OF_A_GRAPH.search(data):
        return True
    is_result = re.search(rb'"(?:file|file_a|unreadable)"\s*:', data)  # of our own --json
    return not is_result and b'"format"' in data and bool(re.search(rb'"(?:nodes|graphs)"\s*:\s*\[', data))


def plain(text: str) -> str:
    """Evens out line ends, and removes the byte-order marks and no-break spaces that joining and pasting leave."""
    text = re.sub(r"\r\r\n|\r\n?", "\n", text) if "\r" in text else text
    return text.replace("\ufeff", "").replace("\xa0", " ")


def read_text(text: str) -> list[Dump]:
    dumps = _read_form(plain(text))
    for dump in dumps:
        with at_line(dump.line):
            AxisTree(dump.graph).refuse_if_unbounded()
    return dumps


def _read_form(text: str) -> list[Dump]:
    def line_starts(pattern: str) -> re.Match[str] | None:
        return re.search(rf"^[ \t]*(?:{pattern})", text, re.MULTILINE)

    if not text.strip():
        raise InputError("is empty")
    if line_starts(r"Sizes:[ \t]*$|VIEW [12]: |Graph: .*\s+(?:Axis|Nodes):[ \t]*$"):
        from ascir_dump.readers.text.dump import read_text_dumps

        return read_text_dumps(text)
    if line_starts(r"ApiParams:"):
        name = re.search(r"Graph: (\S+)", text)
        instead = f"ascgraph_*_{name[1] if name else '*'}_AutoFuseAfterOptimize_0.txt"
        raise InputError(f"lists the parameters of API calls and is no graph; open {instead} instead")
    script = re.search(r"\b(?:Hint|Impl)Graph\b", text) and re.search(r"\bimport\b|Graph *\(", text)
    if not (script and line_starts(r"import \w|from [\w.]+ import ")) and (
        start := line_starts(r'\{\s*(?:"|\}\s*\Z|\Z)|\{\s*\'?\w+\'?\s*:.*\bnodes\b')
    ):
        from ascir_dump.readers.json import read_json

        return read_json(text, start.start())
    if line_starts(r"asc_graph_attr\s*:?\s*\{|asc_node\s*:?\s*\{"):
        from ascir_dump.readers.proto import read_graph_defs

        return read_graph_defs(text)
    if re.search(r"""\b(?:key|name): *["']ascgraph["']""", text):
        from ascir_dump.readers.proto import read_embedded

        return read_embedded(text)
    if script:
        from ascir_dump.readers.script import read_script

        return read_script(text)
    if line_starts(r"ir_version:"):
        instead = "the ascgraph_*.txt of the same stage"
        raise InputError(f"is an ONNX dump with no axis table and no ascgraph attribute; open {instead} instead")
    if prefixed := re.search(r"Sizes:[ \t]*$", text, re.MULTILINE) if "Nodes:" in text else None:
        line = text.count("\n", 0, prefixed.start()) + 1
        raise InputError("has a dump whose lines start with a prefix, such as '> ' or a log's; remove it", line)
    if start := line_starts(r"Graph: "):
        raise InputError("is cut off before the Sizes: line", text.count("\n", 0, start.start()) + 1)
    raise InputError(
        "holds no ASCIR graph: expected a text dump, a graph.json object, AscGraphDef protobuf text or a builder script"
    )


def is_archive(path: str) -> bool:
    return path.lower().endswith((".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar"))


def read(path: str, data: bytes | None = None) -> list[Dump]:
    """Reads every graph in the file, or in standard input for `-`. `data` is its content, if that has been read."""
    file, most = shown_name(path), limits.FILE_BYTES
    with in_file(file):
        text = _decoded(_bytes_of(path, most) if data is None else data, most)
        return [replace(dump, file=file) for dump in read_text(text)]


def pick(dumps: list[Dump], name: str | None) -> list[Dump]:
    """Picks the graphs of that name, or all if none is given."""
    chosen = [dump for dump in dumps if name in (None, dump.graph.name)]
    if name is not None and not chosen:
        hint = did_you_mean(name, (dump.graph.name for dump in dumps))
        raise InputError(f"no graph is named {quote(name)}; {hint}", file=dumps[0].file)
    return chosen


def code_text(path: str, most: int | None = None) -> str:
    """Reads one of PyTorch's files, or C++, with spaces for its tabs. `most` is a limit other than the usual one."""
    most = most or limits.FILE_BYTES
    with in_file(path):
        return plain(_decoded(_bytes_of(path, most), most)).expandtabs(4)


def shown_name(path: str) -> str:
    return STDIN if path == "-" else path


def opened(path: str, may_be_gzipped: bool = False) -> AbstractContextManager[IO[bytes] | gzip.GzipFile]:
    """Opens a file, or standard input for `-`. An archive is refused."""
    if path == "-":
        if sys.stdin is None:
            raise InputError("is closed")
        return nullcontext(sys.stdin.buffer)
    unzipped = path.removesuffix(".gz") if may_be_gzipped else path
    if is_archive(unzipped) and os.path.isfile(path):
        raise InputError(ARCHIVE)
    return open(path, "rb") if unzipped == path else gzip.open(path)


def _bytes_of(path: str, most: int) -> bytes:
    """Reads a file, but stops soon after `most` bytes."""
    data = bytearray()
    with opened(path) as stream:
        while len(data) <= most and (chunk := stream.read(1 << 18)):
            data += chunk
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
