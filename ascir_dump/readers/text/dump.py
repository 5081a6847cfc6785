"""Make a graph of each listing in a text dump, and find what the listing lacks. Of the three views, VIEW 2 is read."""

from collections.abc import Iterator

from ascir_dump.errors import InputError
from ascir_dump.model import AscGraph, Dump, Stage, dtypes
from ascir_dump.model.graph import stage_of
from ascir_dump.readers.infer import with_buf_nums
from ascir_dump.readers.positions import at_line
from ascir_dump.readers.text import fields
from ascir_dump.readers.text.nodes import Flat85Reader, Flat90Reader, ViewReader
from ascir_dump.readers.text.sections import Listing, listings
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
    with at_line(listing.line):
        graph = AscGraph(name=listing.name, sizes=tuple(sizes), axes=tuple(axes), nodes=tuple(nodes))
    graph = graph.model_copy(update={"unrecorded": tuple(_unrecorded(listing, graph))})
    graph = with_buf_nums(graph) if listing.flat else graph
    notes = [
        f"node {quote(node.name)} is numbered {node.index} in the file but stands at position {position}: "
        "were nodes moved or cut out?"
        for position, node in enumerate(listing.nodes)
        if node.index != position
    ]
    lines = tuple(node.line for node in listing.nodes)
    return Dump(graph, listing.line, lines, notes=tuple(notes[:1]), flat=listing.flat)


def _reader(listing: Listing) -> type[ViewReader]:
    if not listing.flat:
        return ViewReader
    first = listing.nodes[0].properties if listing.nodes else []
    return Flat85Reader if any(line == ".api:" for _, line in first) else Flat90Reader


def _unrecorded(listing: Listing, graph: AscGraph) -> Iterator[str]:
    if listing.trimmed:
        yield "axes"
    if _unfinished(listing, graph):
        yield "end"
    # The failure dump of 9.0 is printed without the lines that only a verbose dump has, but with its storage.
    units = any(line.startswith((".api", ".loop_axis", ".tmp_buf")) for n in listing.nodes for _, line in n.properties)
    if listing.flat and not units and stage_of(graph) == Stage.ALLOCATED:
        yield from ("loop_axes", "tmp_buffers")


def _unfinished(listing: Listing, graph: AscGraph) -> bool:
    """Whether it is a flat dump of a graph that a script was still building. A dump that is cut off is refused."""
    if listing.closed and not listing.flat:
        return False
    if not graph.nodes:
        if listing.closed:
            return True
        raise InputError("the dump is cut off: it lists no nodes", listing.line)
    last, line = graph.nodes[-1], listing.nodes[-1].line
    if not last.outputs or not (listing.closed or last.kind == "buffer" or last.outputs[-1].ranks_agree):
        raise InputError(f"the dump seems cut off inside node `{last.name}`", line)
    dtype = last.outputs[-1].dtype
    if dtype not in dtypes.DTYPES and not listing.closed and listing.nodes[-1].properties[-1][1].endswith(f" {dtype}"):
        raise InputError(f"the dump is cut off inside the dtype of `{last.name}`", line)

    read = {source.node for node in graph.nodes for source in node.inputs if source}
    sinks = [node for node in graph.nodes if node.op in ("Output", "Workspace") and node.inputs]
    unread = next((node for node in graph.nodes if node.kind != "buffer" and node.name not in read), None)
    if listing.closed:
        return not sinks
    if not (last.name in read or last in sinks):
        problem = f"it ends at `{last.name}`, and not with a whole Output"
    elif listing.flat and unread:
        problem = f"nothing reads `{unread.name}`, and the empty line that ends a flat dump is missing"
    else:
        return False
    if listing.flat and stage_of(graph) == Stage.UNSCHEDULED:
        return True
    raise InputError(f"the dump seems cut off: {problem}", line)
