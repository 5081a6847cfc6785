"""The `FINAL_TILING` records of newer compilers: one for each group of the final choice."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ascir_dump.readers.cpp.tiling_data import ROOT, read_initializer

_FIELD = re.compile(r'(\w+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))')
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class FinalRecord(NamedTuple):
    group: tuple[int, ...]
    case: int
    second_order: bool
    data: dict[str, int]
    """The fields of its tiling data."""
    cycles: dict[str, float]


def final_records(messages: Iterable[str]) -> Iterator[FinalRecord]:
    """A long one is cut into a BEGIN, CHUNKs and an END. One that is not whole is left out."""
    begun: dict[str, tuple[dict[str, str], dict[int, str]]] = {}
    for message in messages:
        if not (m := re.match(r"\[FINAL_TILING(_BEGIN|_CHUNK|_END)?\](.*)", message)):
            continue
        fields = _fields(m[2])
        own = fields.get("id", "")
        if m[1] == "_BEGIN":
            begun[own] = fields, {}
        elif m[1] == "_CHUNK" and own in begun and re.fullmatch("[0-9]{1,9}", fields.get("seq", "")):
            data = m[2].partition(" data=")[2]
            begun[own][1][int(fields["seq"])] = data[1:-1] if re.fullmatch('".*"', data) else data
        elif m[1] == "_END" and own in begun:
            yield from _joined(*begun.pop(own))
        elif m[1] is None:
            yield from _record(fields)


def _fields(text: str) -> dict[str, str]:
    return {name: _unescaped(quoted) or bare for name, quoted, bare in _FIELD.findall(text)}


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)


def _joined(fields: dict[str, str], chunks: dict[int, str]) -> list[FinalRecord]:
    """The chunks hold the tiling data, or the text of the whole record."""
    text = "".join(chunks[seq] for seq in sorted(chunks))
    if chunks and len(chunks) == max(chunks) - min(chunks) + 1:
        for data in (_unescaped(text), text) if text.startswith(ROOT) else (text, _unescaped(text)):
            if found := _record(fields | ({"tiling_repr": data} if data.startswith(("{", ROOT)) else _fields(data))):
                return found
    return []


def _record(fields: dict[str, str]) -> list[FinalRecord]:
    with suppress(KeyError, ValueError, TypeError, RecursionError, AttributeError):
        group = tuple(int(fields[name]) for name in ("graph", "result", "group"))
        text, cycles = fields["tiling_repr"], json.loads(fields.get("pipe_estimates") or "{}") or {}
        data = read_initializer(text) if re.match(r"\s*(?:\w|\{\s*\.)", text) else json.loads(text)
        data = data | data.get("graph{}_result{}_g{}_tiling_data".format(*group), {})
        values = {name: n for name, n in data.items() if isinstance(n, int) and 0 <= n < 2**64}
        cycles = {pipe: float(n) for pipe, n in cycles.items() if isinstance(n, int | float) and abs(n) < 1e30}
        return [FinalRecord(group, int(fields["case_id"]), fields.get("sub_case_tag") == "R", values, cycles)]
    return []
