"""Rules about nodes that are computed once and kept. Subgraphs and graphs with a reduce ignore cache marks."""

from ascir_dump.analysis.facts import Facts
from ascir_dump.checks.rule import RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles.finding import Finding
from ascir_dump.expr import ZERO
from ascir_dump.model import Node
from ascir_dump.model.dataflow import Edge
from ascir_dump.model.ops import Trait
from ascir_dump.model.stages import Stage


def _cached(context: RuleContext) -> list[tuple[int, Node]]:
    if context.subgraph or context.facts.has(Trait.COLLAPSES):
        return []
    return [(index, node) for index, node in context.facts.compute if node.cached]


@rule("cached-load-varies", "warning", "caching", since=Stage.TILED, remedy="remove the cache mark")
def cached_load_varies(context: RuleContext) -> Verdicts:
    """A cached Load or Nddma moves along a tiled axis, so later tiles would get the first one's data.

    Graphs with a reduce, and subgraphs, are exempt: they do not use the marks.

    Bad:  a cached Load with stride 100 along z0t
    Good: a cached Load with stride 0 along z0t
    """
    for index, node in _cached(context):
        if node.kind != "load":
            continue
        for y in node.outputs:
            for axis in y.vectorized_axes:
                stride = y.stride(axis) if context.facts.axes.type(axis) == "tile_inner" else None
                if stride and (zero := context.equal(stride, ZERO)) is None:
                    yield context.unsure(f"`{node.name}` has stride 0 along {axis}", stride)
                elif stride and not zero:
                    message = (
                        f"`{node.name}` is cached, but has stride {context.value(stride)} along the tiled axis {axis}"
                    )
                    yield Finding([index], message)


@rule("cached-result-goes-stale", "warning", "caching", since=Stage.TILED, remedy="remove the cache mark")
def cached_result_goes_stale(context: RuleContext) -> Verdicts:
    """A cached node reads an operand that changes on each trip, or a Store is cached.

    Operands from buffer ops, single elements, and what a VectorFunc computes from cached operands alone are exempt, as
    are graphs with a reduce and subgraphs.

    Bad:  a cached Add reads a Load that is not cached
    Good: both are cached, or neither
    """
    for index, node in _cached(context):
        if node.kind == "store":
            yield Finding([index], f"`{node.name}` is a cached Store, so it writes on the first trip only")
        for edge in filter(None, context.flow.sources(index)):
            source = context.nodes[edge.producer]
            if (steady := _is_steady(context.facts, edge)) is None:
                yield Unsure(f"whether what `{node.name}` reads of `{source.name}` changes: its body is not at hand")
            elif not steady:
                yield Finding(
                    [index, edge.producer],
                    f"`{node.name}` is cached, but reads `{source.name}`, which is not",
                    help=f"remove the mark from `{node.name}`, or cache `{source.name}` too if it does not change",
                )


def _is_steady(facts: Facts, edge: Edge) -> bool | None:
    """Whether a tensor is the same on each trip. A VectorFunc may have such outputs beside others."""
    pending, seen = [edge], {edge}
    while pending:
        edge = pending.pop()
        source, y = facts.nodes[edge.producer], facts.flow.tensor(edge)
        if source.cached or source.kind == "buffer" or all(y.single for y in ([y] if y else source.outputs)):
            continue
        if source.op != "VectorFunc":
            return False
        if (body := facts.bodies.get(edge.producer)) is None:
            return None
        outputs = [i for i, node in body.of_op("Output").items() if node.argument == edge.output]
        ports = {body.nodes[i].argument for i in body.flow.upstream(outputs) if body.nodes[i].op == "Data"}
        operands = {e for e in facts.flow.sources(edge.producer) if e and e.input in ports} - seen
        pending += operands
        seen |= operands
    return True
