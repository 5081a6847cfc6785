"""JSON that a person can read, of a document or of graphs: what fits on a line stays on one."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from ascir_dump.model import AscGraph

_WIDTH = 110
_encode = json.JSONEncoder(ensure_ascii=False).encode
_UNPRINTABLE = re.compile("[\x7f-\x9f\xa0\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")


def document_json(document: BaseModel) -> list[str]:
    return _lines(document.model_dump(mode="json"))


def _lines(document: dict[str, Any]) -> list[str]:
    lines: list[str] = []
    _write(lines, document, "", "", "")
    return [line if line.isprintable() else _UNPRINTABLE.sub(lambda m: f"\\u{ord(m[0]):04x}", line) for line in lines]


def _write(lines: list[str], value: Any, indent: str, key: str, end: str) -> None:
    nested = isinstance(value, dict | list) and value
    text = "" if nested and (not indent or len(value) > _WIDTH // 3) else _encode(value)
    if text and (not nested or len(indent) + len(key) + len(text) <= _WIDTH):
        lines.append(f"{indent}{key}{text}{end}")
        return
    keyed = isinstance(value, dict)
    items = [(f"{_encode(k)}: ", v) for k, v in value.items()] if keyed else [("", v) for v in value]
    lines.append(f"{indent}{key}{'{' if keyed else '['}")
    for position, (item_key, item) in enumerate(items, 1):
        _write(lines, item, indent + "  ", item_key, "," if position < len(items) else "")
    lines.append(f"{indent}{'}' if keyed else ']'}{end}")


def graph_json(graphs: Sequence[AscGraph]) -> list[str]:
    """The lines of `graph.json`. Defaults are left out."""
    bodies = [graph.model_dump(mode="json", exclude_defaults=True) for graph in graphs]
    for node in (node for body in bodies for node in body["nodes"]):
        match node:
            case {"op": "IndexExpr", "attrs": {"expr": {"expression": int(value)} as expr}}:
                expr["expression"] = str(value)  # a number there is read as a position in the size list
    return _lines({"format": 1, **bodies[0]} if len(bodies) == 1 else {"format": 1, "graphs": bodies})
