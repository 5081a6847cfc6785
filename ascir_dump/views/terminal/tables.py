"""Plain-text tables and paragraphs."""

import textwrap
from collections.abc import Iterable, Sequence
from os.path import basename

from ascir_dump.model.names import dump_name
from ascir_dump.words import clip, printable

_NARROWEST = 12
_WIDEST_ALIGNED = 80  # a longer cell pushes its own row along, and no other


def cells(text: str) -> int:
    """Counts the columns that a text takes on a terminal: two for a Chinese character."""
    if text.isascii() and text.isprintable():
        return len(text)
    from rich.cells import cell_len

    return cell_len(printable(text))


def table(
    rows: Sequence[Sequence[str]], right: Iterable[int] = (), indent: str = "  ", limit: int | None = None
) -> list[str]:
    """Aligns columns, those in `right` to the right. One that is empty below its heading is left out.

    With a `limit` on the width, the widest columns of text are clipped.
    """
    right = set(right)
    columns = [i for i in range(len(rows[0])) if any(row[i] for row in rows[1:] or rows)] if rows else []
    aligned = _WIDEST_ALIGNED if limit is None else limit
    widths = {i: max((w for row in rows if (w := cells(row[i])) <= aligned), default=limit or 0) for i in columns}
    while limit is not None and len(indent) + sum(widths.values()) + 2 * (len(widths) - 1) > limit:
        widest = max((i for i in columns if i not in right), key=widths.__getitem__, default=None)
        if widest is None or widths[widest] <= _NARROWEST:
            break
        widths[widest] -= 1

    def padded(text: str, column: int) -> str:
        text = text if limit is None else clip(text, widths[column])
        gap = " " * (widths[column] - cells(text))
        return gap + text if column in right else text + gap

    return [(indent + "  ".join(padded(row[i], i) for i in columns)).rstrip() for row in rows]


def flow(items: Iterable[str], width: int) -> list[str]:
    """Puts as many items on each line as fit, each after two spaces."""
    lines: list[str] = []
    for item in items:
        if lines and cells(lines[-1]) + 2 + cells(item) <= width:
            lines[-1] += f"  {item}"
        else:
            lines.append(f"  {item}")
    return lines


def number(value: int | None, formula: str | None = None) -> str:
    """Shows the number, or else the formula, or else `?`."""
    return f"{value:,}" if value is not None else formula or "?"


def paragraphs(parts: Iterable[Sequence[str]]) -> list[str]:
    """Joins the parts, with an empty line between them."""
    return [line for part in parts if part for line in ("", *part)][1:]


def wrapped(line: str, width: int) -> list[str]:
    """Breaks a line at spaces. What follows is indented, and carries on the trunks of a tree.

    A place in a file and a command stay whole, so that they can be copied.
    """
    if cells(line) <= width or line.lstrip().startswith("-->") or "ascir-dump " in line:
        return [line]
    margin = line[: len(line) - len(line.lstrip(" │├└─|"))]
    hanging = margin.translate(str.maketrans("├└─", "│  ")) + "    "
    if len(hanging) > width // 2:
        return [line]
    return textwrap.wrap(
        line[len(margin) :],
        width,
        initial_indent=margin,
        subsequent_indent=hanging,
        break_on_hyphens=False,
    )


def graph_heading(graph: str, kernel: str, file: str) -> str:
    return f"Graph: {graph}" if names_kernel(graph, kernel, file) else f"Graph: {graph} (kernel {kernel})"


def names_kernel(graph: str, kernel: str, file: str) -> bool:
    """Whether the kernel's name would add nothing to those of the graph and the file."""
    return graph.startswith(kernel) or kernel == basename(file)


def dump_title(file: str) -> str:
    name = dump_name(basename(file))
    return f"dump {name.seq:05}" if name else basename(file)
