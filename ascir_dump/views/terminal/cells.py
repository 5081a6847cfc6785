"""The small texts that several commands print: statements of C++, and source lines."""

import re
from collections.abc import Sequence
from os.path import basename

from ascir_dump.readers.inductor.source_lines import SourceLine
from ascir_dump.views.terminal.tables import cells
from ascir_dump.words import count

_NAMESPACES = re.compile(r"\b(?:AscendC|KernelUtils|MicroAPI)::|\((?:__local_mem__|__gm__) \w+ ?\*\)")
_LONG_INDEX = re.compile(r"\[[^\[\]]{24,}\]")
_MOST_IN_A_FINDING = 4
_WIDTH = 80


def short_statement(text: str, width: int = 110) -> str:
    """Shortens a line of C++. Namespaces and pointer casts go first, then long indexes, then the last arguments."""
    text = _NAMESPACES.sub("", text)
    if len(text) > width:
        text = _LONG_INDEX.sub("[...]", text)
    if len(text) <= width:
        return text
    kept, comma, _ = text[: width - 5].rpartition(", ")
    return f"{kept}, ...)" if comma else f"{text[: width - 3]}..."


def source_table(origins: Sequence[SourceLine], width: int) -> list[str]:
    """Aligns source lines, as in `model.py:41  y = x.abs()`. Code that is too long loses its end."""
    places = [f"{basename(origin.file)}:{origin.line}" for origin in origins]
    column = max(map(len, places), default=0)
    return [
        cut(f"{place:{column}}  {origin.code}".rstrip(), width) for place, origin in zip(places, origins, strict=True)
    ]


def from_lines(origins: Sequence[SourceLine]) -> list[str]:
    """Gives the `from` lines that stand below the first line of a finding, or the heading of a kernel."""
    shown = origins if len(origins) <= _MOST_IN_A_FINDING + 1 else origins[:_MOST_IN_A_FINDING]
    lines = [f"  from {line}" for line in source_table(shown, _WIDTH - len("  from "))]
    if len(origins) > len(shown):
        lines.append(f"  from {count(len(origins) - len(shown), 'more line')}, which `list` shows")
    return lines


def cut(text: str, width: int) -> str:
    """Shortens a text at its end, to so many columns."""
    if cells(text) <= width:
        return text
    text = text[: width - 1]
    while cells(text) >= width:
        text = text[:-1]
    return f"{text}…"
