"""Rules about sizes and constants."""

from ascir_dump.checks.rule import RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles.finding import Finding
from ascir_dump.expr import Expr
from ascir_dump.expr.functions import FUNCTIONS
from ascir_dump.model.attrs import attr_value_text, scalar_value
from ascir_dump.words import did_you_mean, listing, quote


@rule("invalid-size", "warning", "axes", remedy="correct the size")
def invalid_size(context: RuleContext) -> Verdicts:
    """A size is null, calls an unknown function, or makes an axis negative. Nothing that needs it is checked.

    The compiler prints a null size as `invalid expression`.

    Bad:  size:Ceil(s0 / 8)
    Good: size:Ceiling(s0 / 8)
    """
    for axis in context.facts.graph.axes:
        if not axis.size.valid or axis.size.unknown_functions or (axis.size.formula.value or 0) < 0:
            yield Finding((), f"axis {axis.name} has the size {_described(axis.size)}")
    invalid = {size for size in context.facts.sizes if not size.valid or size.unknown_functions}
    if not (invalid := invalid - {axis.size for axis in context.facts.graph.axes}):
        return
    users: dict[Expr, list[int]] = {}
    for index, node in context.facts.compute:
        for size in sorted(invalid.intersection(node.sizes), key=str):
            users.setdefault(size, []).append(index)
    for size, indexes in users.items():
        yield Finding(indexes, f"`{context.nodes[indexes[0]].name}` has the size {_described(size)}")


def _described(size: Expr) -> str:
    if not size.unknown_functions:
        return quote(size.text)
    name = min(size.unknown_functions)
    return f"{quote(size.text)}, and {name} is no function; {did_you_mean(name.capitalize(), filter(None, FUNCTIONS))}"


@rule(
    "undeclared-size",
    "warning",
    "axes",
    since="BeforeAutoSchedule",
    remedy="add the symbol to the graph's sizes",
    needs=("axes",),
)
def undeclared_size(context: RuleContext) -> Verdicts:
    """A size uses a symbol that is not under `Sizes:`, so the tiling code has no value for it.

    A subgraph goes by the list of its parent.

    Bad:  size:s1, with only s0 under Sizes
    Good: size:s1, with s0 and s1 under Sizes
    """
    owner = context.parent if context.subgraph else context.facts
    used = frozenset().union(*(size.symbols for size in context.facts.sizes))
    if owner is None:
        if used:
            yield Unsure("a subgraph's sizes are declared in its caller's dump, which is not beside it")
        return
    if missing := sorted(used - {var.name for var in owner.graph.sizes}):
        users = (
            i for i, node in enumerate(context.nodes) if any(size.symbols.intersection(missing) for size in node.sizes)
        )
        yield Finding(list(users), f"the graph uses {listing(missing)}, which its size list does not declare")


@rule("fractional-axis-size", "error", "axes", remedy="round the size with Floor or Ceiling: `/` never truncates")
def fractional_axis_size(context: RuleContext) -> Verdicts:
    """An original axis has a size that is no whole number, at the given `--set`.

    Bad:  size:(w + 1) / 2, at w=16
    Good: size:Floor((w + 1) / 2)
    """
    for axis in context.facts.graph.axes:
        if axis.type != "original" or axis.size.formula.integer or axis.size.unknown_functions:
            continue
        size = context.value(axis.size)
        if size.value is not None and size.as_int is None:
            yield Finding((), f"axis {axis.name} has the size {axis.size.formula}, which is {size} and no whole number")
        elif size.symbols and not size.integer:
            yield context.unsure(f"{size}, the size of axis {axis.name}, is a whole number", size)


@rule("scalar-not-a-number", "error", "dtypes", remedy="give it a number: 1 for True, and 0 for False")
def scalar_not_a_number(context: RuleContext) -> Verdicts:
    """A Scalar's value is no number. Its text goes into the kernel's source as it is.

    A Scalar in a VectorFunc's body stands for an operand, and is exempt.

    Bad:  .ir_attr.value = s: "True"
    Good: .ir_attr.value = s: "1"
    """
    if context.subgraph:
        return
    for index, node in context.facts.of_op("Scalar").items():
        if scalar_value(value := node.attrs.get("value", 0)) is None:
            yield Finding([index], f"`{node.name}` has the value {attr_value_text(value)}, which is no number")
