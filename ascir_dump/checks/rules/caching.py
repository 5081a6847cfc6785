"""Rules about nodes that are computed once and kept. Subgraphs and graphs with a reduce ignore cache marks."""

from ascir_dump.checks.rule import Fault, RuleContext, Verdicts, rule
from ascir_dump.expr import ZERO
from ascir_dump.model import Node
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
    """
    for index, node in _cached(context):
        for y in node.outputs if node.kind == "load" else ():
            for axis in y.vectorized_axes:
                stride = y.stride(axis) if context.facts.axes.type(axis) == "tile_inner" else None
                if stride and (still := context.equal(stride, ZERO)) is None:
                    yield context.unsure(f"{node.name} stands still along {axis}", stride)
                elif stride and not still:
                    message = (
                        f"{node.name} is cached, but has stride {context.value(stride)} along the tiled axis {axis}"
                    )
                    yield Fault([index], message)


@rule("cached-result-goes-stale", "warning", "caching", since=Stage.TILED, remedy="remove the cache mark")
def cached_result_goes_stale(context: RuleContext) -> Verdicts:
    """A cached node reads an operand that changes on each trip, or a Store is cached.

    Operands from buffer ops and of a single element are exempt, as are graphs with a reduce and subgraphs.
    """
    for index, node in _cached(context):
        if node.kind == "store":
            yield Fault([index], f"{node.name} is a cached Store, so it writes on the first trip only")
        for producer in context.flow.producers(index):
            source = context.nodes[producer]
            if not (source.cached or source.kind == "buffer" or all(y.single for y in source.outputs)):
                yield Fault(
                    [index, producer],
                    f"{node.name} is cached, but reads {source.name}, which is not",
                    help=f"remove the mark from {node.name}, or cache {source.name} too if it does not change",
                )
