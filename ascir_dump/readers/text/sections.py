"""Find the graph listings in a text, and cut each into its sections.

VIEW 2 and the flat dumps share one outline: `Graph:`, `Sizes:`, `Axis:`, `Nodes:`. Indentation is not relied on, and
whatever surrounds a listing (other views, a log, a shell prompt) is passed over.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ascir_dump.errors import InputError
from ascir_dump.words import quote

Line = tuple[int, str]

_VIEW_NODE = re.compile(r"\[([0-9]{1,9})\] (.*) : ascir\.ops\.([^#]*)(?:#.*)?")
_FLAT_NODE = re.compile(r"(.*): (\w+) \(([0-9]{1,9})\)")
_PROPERTY = re.compile(r"\.[\w.\[\]]+(?::| =)")
_RULE = re.compile(r"-+|=+")
_HEADINGS = ("Sizes:", "Axis:", "Nodes:")
_VIEW_1 = "VIEW 1: Loop Execution"


@dataclass
class NodeText:
    line: int
    index: int
    name: str
    op: str
    properties: list[Line] = field(default_factory=list)


@dataclass
class Listing:
    name: str
    line: int
    flat: bool = False
    closed: bool = False
    """Whether the text shows where the node list ends."""
    trimmed: bool = False
    """Whether the tables of sizes and axes were cut out."""
    sizes: list[Line] = field(default_factory=list)
    axes: list[Line] = field(default_factory=list)
    nodes: list[NodeText] = field(default_factory=list)


def listings(text: str) -> Iterator[Listing]:
    lines = [(number, kept) for number, line in enumerate(text.split("\n"), 1) if (kept := line.strip())]
    view_1: int | None = None  # the line of a VIEW 1 whose VIEW 2 is still to come
    found = False
    at = 0
    while at < len(lines):
        number, line = lines[at]
        if line == "Sizes:" or (line in _HEADINGS and at and "Graph:" in lines[at - 1][1]):
            listing, at = _listing(lines, at, framed=view_1 is not None)
            if listing.flat and at < len(lines):
                listing.closed = lines[at][0] > lines[at - 1][0] + 1
            elif listing.flat:
                listing.closed = text[len(text.rstrip()) :].count("\n") > 1
            yield listing
            view_1, found = None, True
            continue
        if line == _VIEW_1:
            if view_1 is not None:
                break
            view_1 = number
        at += 1
    if view_1 is not None or not found:
        raise InputError("this dump is cut off before VIEW 2 lists the graph", view_1)


def _listing(lines: list[Line], at: int, framed: bool) -> tuple[Listing, int]:
    number, heading = lines[max(at - 1, 0)]
    _, found, name = heading.partition("Graph:")
    if not found:
        raise InputError("expected 'Graph: <name>' before 'Sizes:'", lines[at][0])
    listing = Listing(name.removeprefix(" "), number)
    first, at = lines[at][1], at + 1
    if first == "Sizes:":
        listing.sizes, at = _section(lines, at, until="Axis:")
    if first == "Nodes:":
        listing.trimmed = True
    else:
        listing.axes, at = _section(lines, at, until="Nodes:")
    listing.flat = at < len(lines) and not _VIEW_NODE.fullmatch(lines[at][1]) and not framed
    at = _nodes(listing, lines, at)

    rest = [line for _, line in lines[at : at + 2]]
    listing.closed = bool(rest and _RULE.fullmatch(rest[0]) and not rest[-1].startswith("Graph:"))
    _refuse_stray_line(listing, lines, at)
    if framed and not listing.closed:
        raise InputError("the dump is cut off inside VIEW 2: its closing line never comes", lines[at - 1][0])
    return listing, at


def _section(lines: list[Line], start: int, until: str) -> tuple[list[Line], int]:
    for at in range(start, len(lines)):
        if lines[at][1] == until:
            return [line for line in lines[start:at] if not line[1].startswith("# ")], at + 1
        if lines[at][1] in ("Sizes:", "Nodes:"):
            raise InputError(f"the dump is cut off or damaged: expected '{until}' before this", lines[at][0])
    raise InputError(f"the dump is cut off before its '{until}' line", lines[-1][0])


def _nodes(listing: Listing, lines: list[Line], start: int) -> int:
    """Collects the nodes, and gives the position of the first line that is not theirs."""
    nodes = listing.nodes
    for at in range(start, len(lines)):
        number, line = lines[at]
        if listing.flat and (m := _FLAT_NODE.fullmatch(line)):
            nodes.append(NodeText(number, int(m[3]), m[1], m[2]))
        elif nodes and (_PROPERTY.match(line) or (listing.flat and line == "}")):
            nodes[-1].properties.append(lines[at])
        elif not listing.flat and (m := _VIEW_NODE.fullmatch(line)):
            nodes.append(NodeText(number, int(m[1]), m[2], m[3].rstrip()))
        elif not line.startswith("# "):
            return at
    return len(lines)


def _refuse_stray_line(listing: Listing, lines: list[Line], end: int) -> None:
    """Refuses a line that seemed to end the node list, if more nodes follow it: they would be lost."""
    if end == len(lines):
        return
    number, stray = lines[end]
    header = _FLAT_NODE if listing.flat else _VIEW_NODE
    for at in range(end + 1, len(lines)):
        line = lines[at][1]
        if line in ("Sizes:", "ApiParams:", "End of Dump") or line.startswith("VIEW "):
            break
        if _PROPERTY.match(line) or header.fullmatch(line):
            raise InputError(f"expected a node or a '.property' line, found {quote(stray)}", number)
    if re.match(r"\.(\w|$)|\[[0-9]*(\]|$)", stray) and number == lines[end - 1][0] + 1 and end + 1 == len(lines):
        raise InputError(f"the dump is cut off inside the line {quote(stray)}", number)
