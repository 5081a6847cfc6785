"""Rules about VectorFuncs and their bodies."""

from ascir_dump.checks.rule import RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles.finding import Finding


@rule("vector-function-ports", "error", "wiring", remedy="give the body one Data or Scalar for each input")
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


@rule("vector-function-mixed-extents", "error", "shapes", remedy="put them into separate vector functions")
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
        parts = {
            part for axis in x.vectorized_axes + y.vectorized_axes for part in context.facts.axes.parts(axis, y.axes)
        }
        for axis in (axis for axis in y.axes if axis in parts):
            if (have := y.repeat(axis)) and (want := x.repeat(axis)) and not context.equal(have, want):
                a, b = context.facts.names((index, first))
                message = f"`{a}` broadcasts to {context.value(have)} along {axis}, and `{b}` to {context.value(want)}"
                yield context.if_unequal(have, want, Finding([index, first], f"{message}, in one vector function"))
