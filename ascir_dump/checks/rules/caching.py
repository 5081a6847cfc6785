"""Rules about nodes that do not run one by one: those in a VectorFunc, and those that are computed once and kept."""

from ascir_dump.analysis.facts import Facts
from ascir_dump.checks.rule import RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles import Finding
from ascir_dump.expr import ZERO
from ascir_dump.model import Edge, Node, Stage, Trait


@rule("error", "wiring", remedy="give the body one Data or Scalar for each input")
def vector_function_ports(context: RuleContext) -> Verdicts:
    """A VectorFunc's body reads an input that the node does not have, or does not write one of its outputs.

    A body is a dump of its own. Where that is not at hand, it is listed as unchecked.

    Bad:  a VectorFunc with one input, whose body has a Data with index 1
    Good: its body has a Data with index 0
    """
    for index, node in context.facts.of_op("VectorFunc").items():
        if (body := context.facts.bodies.get(index)) is None:
            yield Unsure(f"the body of `{node.name}` is not beside this dump, or cannot be read")
            continue
        read = {n.argument for n in body.nodes if n.op in ("Data", "Scalar") and n.argument is not None}
        written = {n.argument for n in body.nodes if n.op == "Output"}
        if (last := max(read, default=-1)) >= len(node.inputs):
            yield Finding([index], f"the body of `{node.name}` reads input {last}, and it has {len(node.inputs)}")
        elif missing := [port for port in range(len(node.outputs)) if port not in written]:
            yield Finding([index], f"the body of `{node.name}` does not write its output {missing[0]}")


@rule("error", "shapes", remedy="put them into separate vector functions")
def vector_function_mixed_extents(context: RuleContext) -> Verdicts:
    """Broadcasts inside one vector function have different vectorized extents, yet its one loop nest must serve all.

    A Broadcast that only feeds a further one is exempt.

    Bad:  Broadcasts to (z0t_size, 64) and (z0t_size, 8) in one body
    Good: one body for each
    """
    if not context.subgraph:
        return
    found = [
        (index, node.outputs[0])
        for index, node in context.facts.of_op("Broadcast").items()
        if node.outputs and any(context.nodes[reader].op != "Broadcast" for reader in context.flow.consumers(index))
    ]
    for index, y in found[1:]:
        first, x = found[0]
        vectorized = x.vectorized_axes + y.vectorized_axes
        parts = {part for axis in vectorized for part in context.facts.axes.parts(axis, y.axes)}
        for axis in (axis for axis in y.axes if axis in parts):
            if (have := y.repeat(axis)) and (want := x.repeat(axis)) and not context.equal(have, want):
                a, b = context.facts.names((index, first))
                message = f"`{a}` broadcasts to {context.value(have)} along {axis}, and `{b}` to {context.value(want)}"
                yield context.if_unequal(have, want, Finding([index, first], f"{message}, in one vector function"))


def _cached(context: RuleContext) -> list[tuple[int, Node]]:
    if context.subgraph or context.facts.has(Trait.COLLAPSES):
        return []
    return [(index, node) for index, node in context.facts.compute if node.cached]


@rule("warning", "caching", since=Stage.TILED, remedy="remove the cache mark")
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
                    found = f"stride {context.value(stride)} along the tiled axis {axis}"
                    yield Finding([index], f"`{node.name}` is cached, but has {found}")


@rule("warning", "caching", since=Stage.TILED, remedy="remove the cache mark")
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
                message = f"`{node.name}` is cached, but reads `{source.name}`, which is not"
                help = f"remove the mark from `{node.name}`, or cache `{source.name}` too if it does not change"
                yield Finding([index, edge.producer], message, help)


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
