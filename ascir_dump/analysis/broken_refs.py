"""What a graph refers to but does not have. The views mark these, and print the rest."""

from ascir_dump.analysis.facts import Facts
from ascir_dump.model import Node, dtypes, ops
from ascir_dump.words import listing


def unknown_axes(facts: Facts, node: Node) -> list[str]:
    if not facts.unknown_axes:
        return []
    named = [*(node.axes or ()), *([] if node.loop_axis is None else [node.loop_axis])]
    for y in node.outputs:
        named += y.axes + y.vectorized_axes
    return [axis for axis in dict.fromkeys(named) if axis not in facts.axes.by_name]


def missing_input(facts: Facts, index: int, port: int) -> str:
    source = facts.nodes[index].inputs[port]
    assert source is not None
    if source.node in facts.flow.named:
        return f"input {port} reads output {source.output} of `{source.node}`, which has no such output"
    return f"input {port} reads `{source.node}`, which does not exist"


def node_gaps(facts: Facts) -> dict[int, list[str]]:
    gaps: dict[int, list[str]] = {}
    for index, port in facts.flow.dangling:
        gaps.setdefault(index, []).append(missing_input(facts, index, port))
    for cycle in facts.flow.cycles:
        gaps.setdefault(cycle[0], []).append(f"dataflow cycle through {listing(facts.names(cycle))}")
    invalid = {size for size in facts.sizes if not size.valid}
    for index, node in enumerate(facts.nodes):
        found = [f"unknown axis {axis}" for axis in unknown_axes(facts, node)]
        if node.op not in ops.OPS:
            found.append(f"unknown op {node.op}")
        found += [f"unknown dtype {y.dtype}" for y in node.outputs if y.dtype and y.dtype not in dtypes.DTYPES]
        if invalid and invalid.intersection(node.sizes):
            found.append("a size is an invalid expression")
        if found:
            gaps.setdefault(index, []).extend(found)
    return gaps


def axis_gaps(facts: Facts) -> list[str]:
    gaps = [f"axis cycle: {listing(cycle)} derive from each other" for cycle in facts.axes.cycles]
    for axis in facts.graph.axes:
        gaps += [f"{axis.name} derives from unknown axis {p}" for p in axis.parents if p not in facts.axes.by_name]
        if not axis.size.valid:
            gaps.append(f"the size of {axis.name} is an invalid expression")
    return gaps
