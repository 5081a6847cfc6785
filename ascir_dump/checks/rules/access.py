"""Rules about reading and writing global memory."""

from functools import lru_cache

from ascir_dump.analysis.shapes import global_tensor, moving_axes, reach
from ascir_dump.checks.rule import RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles.finding import Finding
from ascir_dump.expr import ZERO, Expr, Formula, at_most
from ascir_dump.model import Tensor
from ascir_dump.model.names import joined_names, original_of


@lru_cache(maxsize=4096)
def _touched(offset: Expr, repeats: tuple[Expr, ...], strides: tuple[Expr, ...]) -> tuple[Formula, Formula]:
    low, high = reach(repeats, strides)
    return low + offset.formula, high + offset.formula


def _is_piece(context: RuleContext, axis: str) -> bool:
    """A Concat that becomes Stores leaves an axis `z1_2` for each piece of `z1`."""
    return original_of(axis) != axis and original_of(axis) in context.facts.axes.by_name


def _lacks_an_axis(context: RuleContext, whole: Tensor, y: Tensor) -> bool:
    origins = {origin for axis, _ in moving_axes(y) for origin in context.facts.axes.origins(axis)}
    return not all(joined_names(axis, whole.axes) or joined_names(original_of(axis), whole.axes) for axis in origins)


@rule("access-out-of-bounds", "error", "access", remedy="correct the offset or the strides of the access")
def access_out_of_bounds(context: RuleContext) -> Verdicts:
    """A Load or Store reaches outside its tensor.

    The end of a tensor is known only where its Data, Workspace or Output node has a shape, which Outputs seldom do.
    A shape that lacks an axis of the access, or is that of one piece of a Concat, is taken for stale. That is left
    unchecked, and so is a graph that is fused with a cube op in UB.

    Bad:  a Load of 100 elements at offset 8, from a Data of 100
    Good: a Load of 92 elements at offset 8
    """
    if context.facts.fused_with_cube:
        yield Unsure("its views follow the tiles of a cube op, and not the tensors in memory")
        return
    if context.subgraph:
        return
    for index, node in context.facts.of_kind("load", "store").items():
        target = global_tensor(context.facts, index)
        if target is None or not node.outputs or not node.outputs[0].repeats:
            continue
        tensor, y = context.nodes[target], node.outputs[0]
        whole = tensor.outputs[0]
        first, last = map(context.value, _touched(node.offset, y.repeats, y.strides))
        end = context.value(reach(whole.repeats, whole.strides)[1])
        inside = at_most(ZERO, first), last == end or not end.known or at_most(last, end)
        if all(inside):
            continue
        piece = node.kind == "store" and any(_is_piece(context, axis) for axis in whole.axes)
        if inside[0] and (piece or (node.offset.is_zero and _lacks_an_axis(context, whole, y))):
            yield Unsure(
                f"the recorded shape of `{tensor.name}` is not that of the tensor which `{node.name}` accesses"
            )
        elif False in inside:
            verb = "writes" if node.kind == "store" else "reads"
            size = f"which has {end + 1}" if end.known else "which starts at 0"
            message = f"`{node.name}` {verb} elements {first} to {last} of `{tensor.name}`, {size}"
            yield Finding([index], message, evidence=[f"its offset is {node.offset}"])
        else:
            yield context.unsure(f"`{node.name}` stays inside `{tensor.name}`", first, last, end if end.known else ZERO)


@rule("table-not-an-input", "error", "access", remedy="store the table in an earlier kernel, and pass it in")
def table_not_an_input(context: RuleContext) -> Verdicts:
    """The table of a Gather, its first input, is not read directly from a graph input.

    That of an IndirectLoad may be a Load, and is exempt.

    Bad:  Data → Load → Gather
    Good: Data → Gather
    """
    for index, node in context.facts.of_op("Gather").items():
        if (edge := context.flow.source(index, 0)) and (table := context.nodes[edge.producer]).op != "Data":
            message = (
                f"the table of `{node.name}` is `{table.name}`, a {table.op}, and must come directly from a Data node"
            )
            yield Finding([index, edge.producer], message)


@rule("workspace-written-twice", "error", "access", remedy="give each result a Workspace of its own name")
def workspace_written_twice(context: RuleContext) -> Verdicts:
    """Two Stores write to the same place of one Workspace. Workspaces of one name are one piece of memory.

    Bad:  a Sum and a Max are both stored to Workspace ws
    Good: one to ws_0, and the other to ws_1
    """
    writers: dict[tuple[str, Formula], int] = {}
    for index, node in context.facts.of_op("Workspace").items():
        for store in context.flow.producers(index):
            offset = context.value(context.nodes[store].offset)
            first = writers.setdefault((node.name, offset), store)
            if context.flow.producers(first) != context.flow.producers(store):
                a, b = context.facts.names((first, store))
                yield Finding([index, store, first], f"`{a}` and `{b}` both write Workspace `{node.name}` at {offset}")


@rule("cube-input-without-strides", "error", "access", remedy="give the Data node its axes, repeats and strides")
def cube_input_without_strides(context: RuleContext) -> Verdicts:
    """In a graph that is fused with a cube op in UB, an Nddma reads a Data node that has no strides.

    There the Nddma has lost its own strides, and the kernel goes by those of the Data.

    Bad:  Data with no .strides → Nddma
    Good: Data with .strides = (0, 1) → Nddma
    """
    if not context.facts.fused_with_cube:
        return
    for index, node in context.facts.of_op("Nddma").items():
        if edge := context.flow.source(index):
            data, x = context.nodes[edge.producer], context.flow.tensor(edge)
            if data.op == "Data" and x and not x.strides:
                message = f"`{node.name}` goes by the strides of `{data.name}`, which has none"
                yield Finding([index, edge.producer], message)
