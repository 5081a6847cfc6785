"""The text dumps: the three views (read from VIEW 2 alone), and the flat dumps of CANN 8.5 and 9.0."""

from ascir_dump.errors import InputError
from ascir_dump.model import AscGraph, Node, dtypes
from ascir_dump.model.dump import Dump
from ascir_dump.readers.infer import with_buf_nums
from ascir_dump.readers.positions import at_line
from ascir_dump.readers.text import fields
from ascir_dump.readers.text.flat import Flat85Reader, Flat90Reader
from ascir_dump.readers.text.sections import Listing, listings
from ascir_dump.readers.text.view2 import ViewReader
from ascir_dump.words import quote


def read_text_dumps(text: str) -> list[Dump]:
    return [_dump(listing) for listing in listings(text)]


def _dump(listing: Listing) -> Dump:
    names = fields.AxisNames(line for _, line in listing.axes)
    sizes, axes = [], []
    for number, line in listing.sizes:
        with at_line(number):
            sizes.append(fields.size_var(line))
    for position, (number, line) in enumerate(listing.axes):
        with at_line(number):
            axes.append(names.axis(line, position))
    nodes = _reader(listing)(listing, names).nodes()
    if not listing.closed or (listing.flat and nodes and not nodes[-1].outputs):
        _refuse_if_cut_off(listing, nodes)
    with at_line(listing.line):
        graph = AscGraph(name=listing.name, sizes=tuple(sizes), axes=tuple(axes), nodes=tuple(nodes))

    notes = [
        f"node {quote(node.name)} is numbered {node.index} in the file but stands at position {position}: "
        "were nodes moved or cut out?"
        for position, node in enumerate(listing.nodes)
        if node.index != position
    ]
    lines = tuple(node.line for node in listing.nodes)
    return Dump(with_buf_nums(graph) if listing.flat else graph, listing.line, lines, notes=tuple(notes[:1]))


def _reader(listing: Listing) -> type[ViewReader]:
    if not listing.flat:
        return ViewReader
    first = listing.nodes[0].properties if listing.nodes else []
    return Flat85Reader if any(line == ".api:" for _, line in first) else Flat90Reader


def _refuse_if_cut_off(listing: Listing, nodes: list[Node]) -> None:
    """With no closing line to go by, a whole graph is one that leads somewhere."""
    if not nodes:
        raise InputError("the dump is cut off: it lists no nodes", listing.line)
    last, line = nodes[-1], listing.nodes[-1].line
    read = {source.node for node in nodes for source in node.inputs if source}
    if not last.outputs or not (last.name in read or (last.op in ("Output", "Workspace") and last.inputs)):
        raise InputError(f"the dump seems cut off: it ends at {quote(last.name)}, and not with a whole Output", line)
    dtype = last.outputs[-1].dtype
    if dtype not in dtypes.DTYPES and listing.nodes[-1].properties[-1][1].endswith(f" {dtype}"):
        raise InputError(f"the dump is cut off inside the dtype of {quote(last.name)}", line)
    unread = next((node for node in nodes if node.kind != "buffer" and node.name not in read), None)
    if listing.flat and unread:
        problem = f"nothing reads {quote(unread.name)}, and the empty line that ends a flat dump is missing"
        raise InputError(f"the dump seems cut off: {problem}", line)
