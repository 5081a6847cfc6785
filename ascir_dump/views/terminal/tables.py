"""Plain-text tables and paragraphs."""

import unicodedata
from collections.abc import Iterable, Sequence

from ascir_dump.words import printable

_WIDEST_ALIGNED = 60  # a longer cell pushes its own row along, and no other


def cells(text: str) -> int:
    """The columns that text takes on a terminal: two for a Chinese character."""
    if text.isascii() and text.isprintable():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in printable(text))


def table(rows: Sequence[Sequence[str]], right: Iterable[int] = (), indent: str = "  ") -> list[str]:
    """Aligned columns. Those in `right` are aligned right, and one that is empty below its heading is left out."""
    right = set(right)
    columns = [i for i in range(len(rows[0])) if any(row[i] for row in rows[1:] or rows)] if rows else []
    widths = {i: max((w for row in rows if (w := cells(row[i])) <= _WIDEST_ALIGNED), default=0) for i in columns}

    def padded(text: str, column: int) -> str:
        gap = " " * (widths[column] - cells(text))
        return gap + text if column in right else text + gap

    return [(indent + "  ".join(padded(row[i], i) for i in columns)).rstrip() for row in rows]


def flow(items: Iterable[str], width: int) -> list[str]:
    """As many items on each line as fit, each after two spaces."""
    lines: list[str] = []
    for item in items:
        if lines and cells(lines[-1]) + 2 + cells(item) <= width:
            lines[-1] += f"  {item}"
        else:
            lines.append(f"  {item}")
    return lines


def number(value: int | None, formula: str | None = None) -> str:
    """The number, else the formula, else `?`."""
    return f"{value:,}" if value is not None else formula or "?"


def bindings_text(values: dict[str, int]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def paragraphs(parts: Iterable[Sequence[str]]) -> list[str]:
    """The parts, with an empty line between them."""
    return [line for part in parts if part for line in ("", *part)][1:]
