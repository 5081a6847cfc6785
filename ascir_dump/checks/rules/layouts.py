"""Rules about the Transposes and Broadcasts that the compiler has no routine for."""

from itertools import groupby, pairwise

from ascir_dump.analysis.shapes import grown_axes, long_axes, permutation
from ascir_dump.checks.rule import INPUT, RuleContext, Verdicts, rule
from ascir_dump.compiles import Finding
from ascir_dump.expr import equal
from ascir_dump.model import Stage
from ascir_dump.words import all_of, shape

_ORDERS_THAT_2201_LACKS = ("1032", "1302", "1320", "2031", "2130", "3021", "3102", "3210")
_MOST_BROADCAST_AXES_ON_3510 = 9


def _lone_transpose(context: RuleContext) -> int | None:
    """Finds the graph's only Transpose. Beside another, or an op that cuts the graph up, it moves into the Loads."""
    transposes = context.live("Transpose")
    kinds = {context.nodes[index].kind for index in context.live()} if transposes else set()
    if len(transposes) != 1 or kinds & {"reduce", "concat", "split", "gather", "cube"}:
        return None
    x, outputs = context.flow.operand(transposes[0]), context.nodes[transposes[0]].outputs
    return transposes[0] if x and x.axes and outputs and sorted(x.axes) == sorted(outputs[0].axes) else None


def _orders(context: RuleContext, index: int) -> tuple[list[str], list[str]]:
    """Gives the axes before and after a Transpose, without those of size 1. In a final graph, those of one call."""
    y = context.nodes[index].outputs[0]
    counted = [axis for axis in y.vectorized_axes or y.axes if not ((repeat := y.repeat(axis)) and repeat.is_one)]
    before, after = permutation(context.facts, index) or (y.axes, y.axes)
    return [axis for axis in before if axis in counted], [axis for axis in after if axis in counted]


@rule("error", "chip", remedy="transpose in two steps, or outside the kernel")
def transpose_not_on_chip(context: RuleContext) -> Verdicts:
    """On 2201, a Transpose moves five axes or more, or four into an order that code generation has no routine for.

    Axes that stay side by side count as one. Of four, 2201 has the orders 0213, 0321 and 2103. The rule holds for final
    graphs, and for the only Transpose of an input.

    Bad:  (z0, z1, z2, z3) → (z3, z2, z1, z0)
    Good: (z0, z1, z2, z3) → (z0, z2, z1, z3)
    """
    if context.facts.stage == Stage.ALLOCATED:
        transposes = [index for index, node in context.facts.of_op("Transpose").items() if node.outputs]
    else:
        transposes = [lone] if context.is_input and (lone := _lone_transpose(context)) is not None else []
    for index in transposes:
        before, after = _orders(context, index)
        places = [before.index(axis) for axis in after if axis in before]
        starts = places[:1] + [place for last, place in pairwise(places) if place != last + 1]
        order = "".join(str(sorted(starts).index(start)) for start in starts)
        if len(starts) > 4 or order in _ORDERS_THAT_2201_LACKS:
            problem = f"`{context.nodes[index].name}` turns {shape(before)} into {shape(after)}"
            fault = Finding([index], f"{problem}, and arch 2201 has no such Transpose")
            yield from context.on_platform("2201", f"{problem}, which is an error", fault)


@rule("error", "fusion", since=INPUT, remedy="remove it, and give the Load its order of axes")
def transpose_moves_nothing(context: RuleContext) -> Verdicts:
    """The only Transpose of a graph moves no axis, or only axes of size 1. The scheduler then finds no tiling.

    Bad:  (64, 1) → (1, 64)
    Good: (64, 2) → (2, 64)
    """
    if (index := _lone_transpose(context)) is not None:
        y, axes = context.nodes[index].outputs[0], context.facts.axes
        units = {name for name in y.axes if (axis := axes.get(name)) and axis.size.is_one}
        before, after = permutation(context.facts, index) or (y.axes, y.axes)
        if [axis for axis in before if axis not in units] == [axis for axis in after if axis not in units]:
            moved = "no axis" if before == after else f"only {all_of(sorted(units))}, of size 1"
            yield Finding([index], f"`{context.nodes[index].name}` moves {moved}, and the scheduler cannot tile that")


@rule("error", "chip", since=INPUT, remedy="make that axis's size a constant")
def transpose_of_dynamic_rows(context: RuleContext) -> Verdicts:
    """The only Transpose of a graph leaves its last axes in place, and one of them has no constant size.

    The compiler scores its templates by the bytes of a row, and the compile stops where those are no number. A graph
    with a reduce is exempt.

    Bad:  (z1, z0, z2) → (z0, z1, z2), with z2 of size s2
    Good: the same, with z2 of size 64
    """
    if (index := _lone_transpose(context)) is None:
        return
    node, (before, after) = context.nodes[index], _orders(context, index)
    inner = None
    for was, axis in zip(reversed(before), reversed(after), strict=False) if before != after else ():
        if was != axis or (inner and not _merge(context, axis, inner)):
            return
        if (repeat := node.outputs[0].repeat(axis)) and repeat.symbols:
            yield Finding([index], f"`{node.name}` keeps its rows along {axis}, whose size {repeat} is no constant")
        inner = axis


def _merge(context: RuleContext, outer: str, inner: str) -> bool:
    """Whether the compiler makes one axis of the two: every tensor steps through them as through one."""
    for y in (y for _, node in context.facts.compute for y in node.outputs):
        step, stride, repeat = y.stride(outer), y.stride(inner), y.repeat(inner)
        if not (step and stride and repeat and equal(step.formula, stride.formula * repeat.formula)):
            return False
    return True


@rule("error", "chip", since=INPUT, remedy="use one Broadcast for each axis")
def broadcast_not_on_chip(context: RuleContext) -> Verdicts:
    """A Broadcast switches too often between axes that it expands and axes that it keeps.

    Neighbours of one sort count as one axis. 2201 takes four such axes, and 3510 nine.

    Bad:  (1, 6, 1, 7, 1) → (4, 6, 5, 7, 8), on 2201
    Good: (4, 6, 1, 7, 1) → (4, 6, 5, 7, 8)
    """
    for index in context.live("Broadcast"):
        node, x = context.nodes[index], context.flow.operand(index)
        if x is None or not node.outputs:
            continue
        grown = grown_axes(x, y := node.outputs[0])
        runs = len(list(groupby(axis in grown for axis in long_axes(y))))
        problem = f"`{node.name}` expands {shape(x.repeats)} to {shape(y.repeats)}"
        if runs > _MOST_BROADCAST_AXES_ON_3510:
            yield Finding([index], f"{problem}, and no chip has a Broadcast of so many axes", "reshape to fewer axes")
        elif runs > 4:
            fault = Finding([index], f"{problem}, and arch 2201 cannot expand axes that lie so far apart")
            yield from context.on_platform("2201", f"{problem}, which is an error", fault)
