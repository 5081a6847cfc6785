"""The graphs that a GE graph or an ONNX model holds in its `ascgraph` attributes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ascir_dump.errors import InputError
from ascir_dump.model.dump import Dump
from ascir_dump.readers.positions import LineCounter
from ascir_dump.readers.proto.graph_def import read_graph_defs
from ascir_dump.readers.proto.schema import parse_message

_OPENING = re.compile(r"^[ \t]*\w+ *(?::? *\{|: *[\"0-9])", re.MULTILINE)
_CLOSING = re.compile(r"\}[ \t]*$", re.MULTILINE)
_ATTRIBUTE = re.compile(r"""\b(?:key|name): *["']ascgraph["']""")


def read_embedded(text: str) -> list[Dump]:
    line = LineCounter(text)
    places = [m.start() for m in _ATTRIBUTE.finditer(text)]
    opening = _OPENING.search(text)
    if not places or opening is None:
        raise InputError("has no ascgraph attribute")
    end = max((m.end() for m in _CLOSING.finditer(text, places[-1])), default=len(text))
    holder = parse_message("Holder", text[opening.start() : end], line(opening.start()))
    found = list(_attributes(holder))
    if len(found) != len(places):
        raise InputError("an ascgraph attribute is empty, or not on a node of the graph", line(places[0]))
    return [dump for data, place in zip(found, places, strict=True) for dump in _read(data, line(place))]


def _attributes(holder: Any) -> Iterator[bytes]:
    if b"ascgraph" in (holder.key, holder.name):
        yield from (part.s for part in (holder, *holder.value) if part.s)
    for field, children in holder.ListFields():
        if field.message_type:
            for child in children:
                yield from _attributes(child)


def _read(data: bytes, line: int) -> list[Dump]:
    try:
        return [replace(dump, line=line, node_lines=()) for dump in read_graph_defs(data.decode())]
    except UnicodeDecodeError:
        raise InputError("this ascgraph attribute is not UTF-8 text", line) from None
    except InputError as error:
        raise InputError(f"in this ascgraph attribute, line {error.line}: {error.message}", line) from None
