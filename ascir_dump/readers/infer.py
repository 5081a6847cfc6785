"""Rebuild what a format leaves out, where the compiler's rules settle it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable

from ascir_dump.model import AscGraph, Dataflow, Mem, Node, ops
from ascir_dump.model.dataflow import share_group
from ascir_dump.model.names import is_single_buffered, split_suffix


def with_buf_nums(graph: AscGraph) -> AscGraph:
    """Fills in `buf_num`. An input queue has 2 unless its tensor is cached, an output queue unless it is pinned too."""
    flow = Dataflow(graph)

    def buf_num(index: int, output: int, mem: Mem) -> int | None:
        node = graph.nodes[index]
        if is_single_buffered(graph.name) or mem.position == "veccalc":
            return 1
        if mem.position == "vecin":
            return 1 if node.cached else 2
        if mem.position == "vecout" and not node.cached:
            return 2
        readers = [edge.consumer for edge in flow.uses(index, output) if edge.output is not None]
        pinned = any(not graph.nodes[reader].cached for reader in readers)
        return 1 if mem.position == "vecout" and pinned else None

    def fill(index: int, output: int, mem: Mem) -> Mem:
        if mem.queue is None or mem.queue.buf_num is not None or (slots := buf_num(index, output, mem)) is None:
            return mem
        return mem.model_copy(update={"queue": mem.queue.model_copy(update={"buf_num": slots})})

    return _derive(graph, "buf_num", fill)


def with_reuse_ids(graph: AscGraph) -> AscGraph:
    """Fills in `reuse_id` in queues. It numbers the share groups of all on-chip tensors, in node order."""
    flow = Dataflow(graph)
    groups: dict[Hashable, int] = {}

    def fill(index: int, output: int, mem: Mem) -> Mem:
        if not mem.contained:
            return mem
        number = groups.setdefault(share_group(flow, index, output), len(groups))
        return mem.model_copy(update={"reuse_id": number}) if mem.queue else mem

    return _derive(graph, "reuse_id", fill)


def _derive(graph: AscGraph, field: str, fill: Callable[[int, int, Mem], Mem]) -> AscGraph:
    def filled(index: int, node: Node) -> Node:
        outputs = [
            y.model_copy(update={"mem": fill(index, k, y.mem)}) if y.mem else y for k, y in enumerate(node.outputs)
        ]
        return node.model_copy(update={"outputs": tuple(outputs)})

    nodes = tuple(filled(index, node) for index, node in enumerate(graph.nodes))
    if nodes == graph.nodes:
        return graph
    return graph.model_copy(update={"nodes": nodes, "derived": (*graph.derived, field)})


def with_current_names(graph: AscGraph) -> AscGraph:
    """Renames each node that is stored under an earlier name.

    AscGraphDef can store the name that a node had before a pass added a suffix, while its readers use the new one.
    An Output has no reader, but is cloned together with its Store and gets the same `_split_<n>`.
    """
    stored = Counter(node.name for node in graph.nodes)
    read = {source.node for node in graph.nodes for source in node.inputs if source}
    names = [node.name for node in graph.nodes]
    unread: dict[str, list[int]] = defaultdict(list)
    recovered: set[str] = set()
    for index, node in enumerate(graph.nodes):
        for name in (source.node for source in node.inputs if source):
            if name not in stored and name not in recovered:
                stems = (name[: m.start()] for m in reversed(list(re.finditer("_", name[:1000]))))
                if old := next((stem for stem in stems if unread[stem]), None):
                    names[unread[old].pop()] = name
                    recovered.add(name)
            if node.op == "Output" and name in recovered and (clone := split_suffix(name)):
                names[index] = node.name.removesuffix(clone) + clone
        if node.op != "Output" and (node.name not in read or stored[node.name] > 1):
            unread[node.name].append(index)
    if not recovered:
        return graph
    nodes = tuple(node.model_copy(update={"name": name}) for node, name in zip(graph.nodes, names, strict=True))
    return graph.model_copy(update={"nodes": nodes, "derived": (*graph.derived, "names")})


def with_schedule(graph: AscGraph, axes: tuple[str, ...]) -> AscGraph:
    """Gives every node but the buffers the loop order of the whole graph, if it has one, as the compiler does first."""
    if not axes:
        return graph
    nodes = tuple(node if node.kind == "buffer" else node.model_copy(update={"axes": axes}) for node in graph.nodes)
    return graph.model_copy(update={"nodes": nodes})


def with_dtypes(graph: AscGraph, wanted: Container[int], platform: str | None = None) -> AscGraph:
    """Gives the outputs of the `wanted` nodes the dtypes that follow from their inputs, where they have none."""
    flow = Dataflow(graph)
    nodes = list(graph.nodes)
    for index in flow.producers_first:
        node = nodes[index]
        if index not in wanted or node.op not in ops.OPS or all(y.dtype for y in node.outputs):
            continue
        op = ops.OPS[node.op]
        given: dict[str, set[str]] = {}
        for letter, edge in zip(ops.letters(op.inputs, len(node.inputs)), flow.sources(index), strict=False):
            if edge and letter != "?" and (dtype := nodes[edge.producer].outputs[edge.output or 0].dtype):
                given.setdefault(letter, set()).add(dtype)
        outputs = [
            y if y.dtype else y.model_copy(update={"dtype": _result_dtype(op, letter, given, platform)})
            for y, letter in zip(node.outputs, ops.letters(op.outputs, len(node.outputs)), strict=False)
        ]
        nodes[index] = node.model_copy(update={"outputs": (*outputs, *node.outputs[len(outputs) :])})
    return graph.model_copy(update={"nodes": tuple(nodes)})


def _result_dtype(op: ops.Op, letter: str, given: dict[str, set[str]], platform: str | None) -> str | None:
    """Finds an output's dtype: that of the inputs with its letter, or else the only one that the chips allow."""
    if letter in op.inputs:
        choices = given.get(letter, set())
    else:
        tables = [table for arch, table in op.accepted.items() if platform in (None, arch)]
        accepted = [alternative for table in tables for alternative in table if letter in alternative]
        fitting = [a for a in accepted if all(found <= set(a[name]) for name, found in given.items())]
        choices = {dtype for alternative in fitting or accepted for dtype in alternative[letter]}
    if choices == {"u8", "i1"} and letter not in op.inputs:
        return "i1" if platform == "3510" else "u8"  # which both chips accept for a truth value
    return next(iter(choices)) if len(choices) == 1 else None
