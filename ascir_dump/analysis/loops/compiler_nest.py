"""The nests that the compiler's own VIEW 1 draws. They go by axis type, so they are not always the kernel's.

They are all there is for a graph that has no loop axis yet, and for a subgraph.
"""

from collections.abc import Iterable
from itertools import islice

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.nest import Body, NestBuilder
from ascir_dump.model.axes import TYPE_ORDER


def _by_type(facts: Facts, axes: Iterable[str]) -> list[str]:
    tree = facts.axes
    return sorted(set(axes), key=lambda axis: (TYPE_ORDER.index(tree.type(axis)), tree.ids.get(axis, -1), axis))


def graph_sketch(facts: Facts) -> Body:
    """All nodes' loops are pooled into one list, and a node's depth is the rank of its loop axis in that list."""
    nodes = [node for node in facts.nodes if node.op not in ("Data", "Output")]
    looped = any(node.loop_axis is not None for node in nodes)
    pool: set[str] = set()
    for node in nodes:
        axes = node.axes or ()
        if not looped:
            pool.update(axes)
        elif node.loop_axis is not None:
            pool.update(axes[: axes.index(node.loop_axis)] if node.loop_axis in axes else axes, [node.loop_axis])
    vectorized = {axis for node in nodes for y in node.outputs[:1] for axis in y.vectorized_axes}
    order = _by_type(facts, pool - vectorized)
    depth_of = {axis: depth for depth, axis in enumerate(order, 1)}

    nest = NestBuilder()
    believed_open: set[str] = set()
    for index in facts.statements:
        node = facts.nodes[index]
        if node.op == "Scalar":
            depth = len(nest.open)
        else:
            depth = depth_of.get(node.loop_axis or "", 0) if looped else len(order)
        while len(nest.open) > depth:
            nest.open.pop()
            # It forgets the axis of the highest id, which need not be the one that it closed.
            believed_open.discard(max(believed_open, key=lambda axis: facts.axes.ids.get(axis, -1)))
        for axis in islice(order, depth):
            if axis not in believed_open:
                believed_open.add(axis)
                nest.enter(axis)
            if len(nest.open) >= depth:
                break
        nest.place(index)
    return nest.root


def subgraph_sketch(facts: Facts) -> Body:
    """The nodes are grouped by loop axis. Those with none come last, although they run first."""
    groups: dict[str | None, list[int]] = {}
    for index in facts.statements:
        groups.setdefault(facts.nodes[index].loop_axis, []).append(index)
    nest = NestBuilder()
    for axis in _by_type(facts, (axis for axis in groups if axis is not None)):
        nest.enter(axis)
        nest.open[-1].body += groups[axis]
    return [*nest.root, *groups.get(None, ())]
