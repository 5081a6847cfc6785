"""Rules about the axis table, the lists of axes on nodes and tensors, sizes and constants."""

from ascir_dump.analysis.broken_refs import unknown_axes
from ascir_dump.checks.rule import RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles import Finding
from ascir_dump.expr import Expr
from ascir_dump.expr.functions import FUNCTIONS
from ascir_dump.model import Stage
from ascir_dump.model.fields import attr_value_text, scalar_value
from ascir_dump.words import count, did_you_mean, listing, quote, shape


@rule("error", "axes", remedy="declare the axis, or refer to the one that replaced it", needs=("axes",))
def unknown_axis(context: RuleContext) -> Verdicts:
    """A node, a tensor or another axis refers to an axis that is not in the axis table.

    Bad:  .axis = {z0, z9}, with z0 and z1 in the table
    Good: .axis = {z0, z1}
    """
    known = context.facts.axes.by_name
    users: dict[str, list[int]] = {}
    for index, node in enumerate(context.nodes):
        for name in unknown_axes(context.facts, node):
            users.setdefault(name, []).append(index)
    for name, indexes in users.items():
        first = context.nodes[indexes[0]].name
        yield Finding(indexes, f"`{first}` refers to axis {name}, and the graph has only {listing(known, 12)}")
    for axis in context.facts.graph.axes:
        for parent in axis.parents:
            if parent not in known and parent not in users:
                yield Finding((), f"axis {axis.name} derives from {parent}, which does not exist")


@rule("error", "axes", remedy="make each `from` lead back to an original axis")
def axis_cycle(context: RuleContext) -> Verdicts:
    """Axes derive from each other, so none of them has a trip count.

    Bad:  z0T from: {z0TB}, and z0TB from: {z0T}
    Good: z0T from: {z0}, and z0TB from: {z0T}
    """
    for cycle in context.facts.axes.cycles:
        yield Finding((), f"the axes {listing(cycle)} derive from each other")


@rule("error", "axes", remedy="list each axis once")
def repeated_axis(context: RuleContext) -> Verdicts:
    """An axis occurs twice in one list.

    Bad:  .axis = {z0, z0}
    Good: .axis = {z0, z1}
    """
    if len(context.facts.axes.by_name) < len(context.facts.graph.axes):
        return  # two axes of one name, which is another rule's finding
    for index, node in enumerate(context.nodes):
        for axes in (node.axes or (), *(axes for y in node.outputs for axes in (y.axes, y.vectorized_axes))):
            if len(set(axes)) < len(axes):
                twice = next(axis for axis in axes if axes.count(axis) > 1)
                yield Finding([index], f"`{node.name}` lists axis {twice} twice: {shape(axes)}")


@rule("error", "axes", since="AfterDtypeConsistency", remedy="number the axes from 0, in order")
def axis_id_out_of_place(context: RuleContext) -> Verdicts:
    """An axis's id is not its position in the table. The scheduler looks axes up by position.

    Bad:  z0(1), z1(0)
    Good: z0(0), z1(1)
    """
    graph = context.facts.graph
    wrong = [(p, axis) for p, axis in enumerate(graph.axes) if graph.axis_id(p) != p]
    if wrong and not context.facts.unknown_axes:  # a lost axis shifts those after it
        yield Finding((), listing((f"axis {axis.name} has id {axis.id} at position {p}" for p, axis in wrong), 3))


@rule("error", "axes", remedy="give the tensor one repeat and one stride for each axis")
def view_length_mismatch(context: RuleContext) -> Verdicts:
    """A tensor's axes, repeats and strides differ in number.

    Buffer ops are exempt: their views may be empty or stale.

    Bad:  .repeats = (s0, s1) with .strides = (1)
    Good: .repeats = (s0, s1) with .strides = (s1, 1)
    """
    for index, node in context.facts.compute:
        for port, y in enumerate(node.outputs):
            if not y.ranks_agree:
                has = f"{count(len(y.axes), 'axis', 'axes')}, {count(len(y.repeats), 'repeat')}"
                message = f"`{node.output_name(port)}` has {has} and {count(len(y.strides), 'stride')}"
                lists = [f"axes    {shape(y.axes)}", f"repeats {shape(y.repeats)}", f"strides {shape(y.strides)}"]
                yield Finding([index], message, evidence=lists)


@rule("error", "axes", remedy="give it axes, repeats and strides", needs=("axes", "end"))
def missing_shape(context: RuleContext) -> Verdicts:
    """A compute node has no shape, so the scheduler cannot tell how many elements it works on.

    A graph with no axes at all, and ops that we do not know, are exempt.

    Bad:  a Broadcast with .y: f32 and no more
    Good: one with .axis, .repeats and .strides under its .y
    """
    shapeless = [
        index
        for index, node in context.facts.compute
        if node.kind != "unknown" and any(not (y.axes or y.repeats or y.strides) for y in node.outputs)
    ]
    if shapeless and context.facts.graph.axes and context.facts.stage == Stage.UNSCHEDULED:
        first, *others = context.facts.names(shapeless)
        evidence = [f"nor have {listing(others)}"] if others else []
        yield Finding(shapeless, f"`{first}` has no axes, repeats or strides", evidence=evidence)


@rule("error", "axes", since=Stage.TILED, remedy="vectorize axes of the tensor, with strides")
def vectorized_axes_invalid(context: RuleContext) -> Verdicts:
    """A tensor has no vectorized axis, one that is not among its axes, or one without a stride.

    Buffer ops and cube graphs are exempt, and so is a tensor with none in a graph with an IndirectLoad, whose nodes may
    skip tiling. In a subgraph, the axis may be merged from axes of the tensor.

    Bad:  .axis = {z0T, z0t} with .vectorized = {z1:1}
    Good: .axis = {z0T, z0t} with .vectorized = {z0t:1}
    """
    if context.facts.has_cube:
        return
    for index, node in context.facts.compute:
        for port, y in enumerate(node.outputs):
            name, foreign = node.output_name(port), [axis for axis in y.vectorized_axes if axis not in y.axes]
            if context.subgraph:
                foreign = [axis for axis in foreign if set(context.facts.axes.parts(axis, y.axes)) - set(y.axes)]
            if not y.vectorized_axes and "IndirectLoad" not in context.facts.ops:
                yield Finding([index], f"`{name}` has no vectorized axis")
            elif foreign:
                yield Finding([index], f"`{name}` vectorizes {foreign[0]}, which is not in {shape(y.axes)}")
            elif len(y.vectorized_axes) != len(y.vectorized_strides):
                lists = f"{shape(y.vectorized_axes)} with the strides {shape(y.vectorized_strides)}"
                yield Finding([index], f"`{name}` vectorizes {lists}")


@rule("error", "axes", since=Stage.LOOPED, remedy="pick one of the node's schedule axes", needs=("loop_axes",))
def loop_axis_not_scheduled(context: RuleContext) -> Verdicts:
    """A node has no loop axis, or one that is not among its schedule axes, so the kernel has no loop to put it in.

    In cube graphs, subgraphs and graphs with an IndirectLoad it may be unset.

    Bad:  .axis = {z0TB, z0Tb, z0t} with .loop_axis = z0T
    Good: .axis = {z0TB, z0Tb, z0t} with .loop_axis = z0Tb
    """
    may_be_unset = context.subgraph or context.facts.has_cube or "IndirectLoad" in context.facts.ops
    for index, node in context.facts.compute:
        axes = node.axes or ()
        if node.loop_axis not in axes and not (node.loop_axis is None and may_be_unset):
            found = "has no loop axis" if node.loop_axis is None else f"loops over {node.loop_axis}"
            remedy = f"pick one of {', '.join(axes)}" if axes else "give it schedule axes"
            yield Finding([index], f"`{node.name}` {found}, and its schedule axes are {shape(axes)}", help=remedy)


@rule("error", "axes", since=Stage.LOOPED, remedy="loop over the last axis that is not vectorized")
def loop_axis_vectorized(context: RuleContext) -> Verdicts:
    """A node loops over an axis that each of its calls already covers whole.

    Subgraphs are exempt: there it is normal.

    Bad:  .loop_axis = z0t with .vectorized = {z0t:1}
    Good: .loop_axis = z0Tb with .vectorized = {z0t:1}
    """
    if context.subgraph:
        return
    for index, node in context.facts.compute:
        if any(node.loop_axis in y.vectorized_axes for y in node.outputs):
            yield Finding([index], f"`{node.name}` loops over {node.loop_axis}, and also vectorizes it")


@rule("warning", "axes", remedy="correct the size")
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


@rule("warning", "axes", since="BeforeAutoSchedule", remedy="add the symbol to the graph's sizes", needs=("axes",))
def undeclared_size(context: RuleContext) -> Verdicts:
    """A size uses a symbol that is not under `Sizes:`, so the tiling code has no value for it.

    A subgraph uses the list of its parent.

    Bad:  size:s1, with only s0 under Sizes
    Good: size:s1, with s0 and s1 under Sizes
    """
    owner = context.parent if context.subgraph else context.facts
    used = frozenset().union(*(size.symbols for size in context.facts.sizes))
    if owner is None:
        if used:
            yield Unsure("a subgraph's sizes are declared in its caller's dump, which is not beside it")
        return
    if missing := used - {var.name for var in owner.graph.sizes}:
        users = [i for i, node in enumerate(context.nodes) if any(size.symbols & missing for size in node.sizes)]
        yield Finding(users, f"the graph uses {listing(sorted(missing))}, which its size list does not declare")


@rule("error", "axes", remedy="round the size with Floor or Ceiling: `/` never truncates")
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


@rule("error", "dtypes", remedy="give it a number: 1 for True, and 0 for False")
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
