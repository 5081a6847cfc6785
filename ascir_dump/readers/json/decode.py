"""JSON text: our `graph.json`, or the compiler's envelope around a GE graph."""

import json
import re
from dataclasses import replace
from typing import Any

from ascir_dump.errors import InputError
from ascir_dump.model.dump import Dump
from ascir_dump.readers.json.graph import JsonPlaces, read_graph_json
from ascir_dump.readers.positions import LineCounter, at_line
from ascir_dump.words import quote

_NEXT_OBJECT = re.compile(r'(?:\A|^|(?<=\}))[ \t]*(?=\{\s*")', re.MULTILINE)
_LEFTOVER = re.compile(r'[ \t]*[^\s{]|\s*(?:[\]},"]|\{\s*\Z)')


def read_json(text: str, start: int) -> list[Dump]:
    """The objects from `start` on. Lines between them, such as a shell's, are passed over."""
    dumps: list[Dump] = []
    line = LineCounter(text)
    if text[:start].rstrip().endswith(("[", ",", ":")) and text.lstrip().startswith(("[", "{")):
        _decode(text, len(text) - len(text.lstrip()))
        raise InputError('expected a JSON object with "format" and "nodes" or "graphs"', 1)
    while True:
        start = text.index("{", start)
        document, end = _decode(text, start)
        if _LEFTOVER.match(text, end):
            raise InputError("bad JSON: more follows the brace that closes the document", line(end))
        if "compute_graph" in document:
            dumps += _read_envelope(document["compute_graph"], line(start))
        else:
            dumps += read_graph_json(document, JsonPlaces(text, start, line))
        following = _NEXT_OBJECT.search(text, end)
        if following is None:
            return dumps
        start = following.start()


def _decode(text: str, start: int) -> tuple[Any, int]:
    try:
        return json.JSONDecoder(object_pairs_hook=_object).raw_decode(text, start)
    except json.JSONDecodeError as error:
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        message = f"bad JSON at column {error.colno}: {problem[0].lower()}{problem[1:]}"
        raise InputError(message + (": is the file cut off?" if cut else ""), error.lineno) from None
    except RecursionError:
        raise InputError("bad JSON: nested too deeply") from None
    except ValueError:
        raise InputError("bad JSON: a number has too many digits") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                owner = f" named {quote(str(fields['name']))}" if "name" in fields else ""
                raise InputError(f"bad JSON: an object{owner} has the key {quote(key)} twice")
            seen.add(key)
    return fields


def _read_envelope(compute_graph: object, line: int) -> list[Dump]:
    from ascir_dump.readers.proto.graph_def import read_embedded, read_graph_defs

    if not isinstance(compute_graph, str):
        raise InputError("compute_graph: expected protobuf text in a string", line)
    bare = compute_graph.lstrip().startswith(("asc_graph_attr", "asc_node"))
    with at_line(line):
        try:
            dumps = read_graph_defs(compute_graph) if bare else read_embedded(compute_graph)
        except InputError as error:
            raise InputError(f"in compute_graph, line {error.line or 1}: {error.message}") from None
    return [replace(dump, line=line, node_lines=()) for dump in dumps]
