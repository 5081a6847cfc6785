"""Rules about strides, and about reading and writing global memory."""

from collections.abc import Iterable
from functools import lru_cache

from ascir_dump.analysis import shapes
from ascir_dump.analysis.memory.ub_bytes import BLOCK
from ascir_dump.checks.rule import RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles import Finding
from ascir_dump.expr import ONE, ZERO, Expr, Formula, at_most
from ascir_dump.model import CHIPS, Node, Stage, Tensor, Trait, dtypes
from ascir_dump.model.names import joined_names, original_of


@rule("error", "shapes", since=Stage.TILED, remedy="give its output packed strides")
def reduce_output_padded(context: RuleContext) -> Verdicts:
    """A reduce over its last vectorized axis writes its results packed, but its output has padded strides.

    Whatever reads the output then finds the wrong elements. Softmax is exempt.

    Bad:  a Sum over z1 with .vectorized = {z0t:8, z1:0}
    Good: a Sum over z1 with .vectorized = {z0t:1, z1:0}
    """
    for index, node in context.facts.compute:
        x = context.flow.operand(index) if node.has(Trait.COLLAPSES) else None
        if x is None or not x.vectorized_axes or x.vectorized_axes[-1] not in shapes.reduced_axes(context.facts, index):
            continue
        dims = shapes.call_dims(node.outputs[0], True, context.bindings)
        run = shapes.contiguous_run([dim for dim in dims if dim.stride != ZERO])
        if run.jump:
            found = f"stride {run.jump.stride} along {run.jump.axis}, not {run.length}"
            message = f"`{node.name}` writes its results packed, but its output has {found}"
            remedy = f"set that stride to {run.length}: another node's alignment has leaked into it"
            yield context.if_unequal(run.jump.stride, run.length, Finding([index], message, remedy))


@rule("warning", "shapes", remedy="set the stride to 0")
def stride_on_single_element(context: RuleContext) -> Verdicts:
    """A tensor has a repeat of 1 and a stride other than 0. The compiler recognises a broadcast axis by that 0.

    Buffer ops, Nddma, axes of size 1, graphs with a Concat or Split and the dump AfterConvertSplitToLoad are exempt.

    Bad:  .repeats = (1, 100) with .strides = (100, 1)
    Good: .repeats = (1, 100) with .strides = (0, 1)
    """
    if context.facts.has_pieces:
        return
    for index, node in context.facts.compute:
        if node.op == "Nddma":
            continue
        for y in node.outputs:
            for name, repeat, stride in zip(y.axes, y.repeats, y.strides, strict=False):
                axis = context.facts.axes.get(name) if repeat.is_one and not stride.is_zero else None
                if axis and not axis.size.is_one and stride.valid:
                    yield Finding([index], f"`{node.name}` has repeat 1 along {name}, with stride {stride.formula}")


@rule("error", "shapes", remedy="give it the strides of a packed tensor")
def computed_with_gaps(context: RuleContext) -> Verdicts:
    """An elementwise op has kept the strides of its Load, which skip elements, and its reader has others.

    It holds in the inductor's scripts only. Those give a Store's strides to the Casts before it, which is no fault.

    Bad:  a Load of (6, 5) with .strides = (9, 1), a Cast of it with the same, and a Mul with (5, 1)
    Good: the Cast with .strides = (5, 1)
    """
    if not context.facts.dump.loop_ir:
        return
    for index, node in context.facts.of_kind("elementwise").items():
        if not node.outputs or not (y := node.outputs[0]).ranks_agree:
            continue
        loads = (context.nodes[i] for i in context.flow.producers(index) if context.nodes[i].kind == "load")
        readers = (context.nodes[i] for i in context.flow.consumers(index))
        if y.strides not in _strides(loads) or _strides(readers) <= {y.strides}:
            continue
        dims = map(shapes.Dim, y.axes, map(context.value, y.repeats), map(context.value, y.strides))
        moving = [dim for dim in dims if dim.repeat != ONE and dim.stride != ZERO]
        run = shapes.contiguous_run(shapes.in_memory_order(moving))
        if run.jump and run.contiguous is False:
            found = f"stride {run.jump.stride} along {run.jump.axis}, not {run.length}"
            yield Finding([index], f"`{node.name}` is computed in UB, and has its Load's {found}")


def _strides(nodes: Iterable[Node]) -> set[tuple[Expr, ...]]:
    return {y.strides for node in nodes for y in node.outputs}


@rule("error", "shapes", since=Stage.ALLOCATED, remedy="align the tensor in UB")
def strided_store_from_packed_ub(context: RuleContext) -> Verdicts:
    """A Store skips elements along its last axis, and its elements do not lie 32 bytes apart in UB.

    It moves each element as a block of its own, and takes each from the start of a 32-byte block. On 3510 that holds
    for a constant stride, and on 2201 for a symbolic one.

    Bad:  an f32 Store with .strides = (48, 3) and .vectorized = {z0t:16, z1:1}
    Good: the same with .vectorized = {z0t:128, z1:8}
    """
    return _packed_in_ub(context, "Store")


@rule("error", "shapes", since=Stage.ALLOCATED, remedy="compile with static shapes")
def strided_load_into_packed_ub(context: RuleContext) -> Verdicts:
    """On 2201, a Load has a symbolic stride along its last axis, and its elements are not to lie 32 bytes apart in UB.

    It puts each element at the start of a 32-byte block, and its readers look for them packed. `x[:, 3]` with dynamic
    shapes gives this.

    Bad:  an f32 Load with .strides = (s1) and .vectorized = {z0t:1}
    Good: the same with .vectorized = {z0t:8}
    """
    return _packed_in_ub(context, "Load")


def _packed_in_ub(context: RuleContext, op: str) -> Verdicts:
    for index, node in context.facts.of_op(op).items():
        platform = next((arch for arch in CHIPS if shapes.moves_element_by_element(node, arch)), None)
        if platform is None or not (bits := dtypes.bits((y := node.outputs[0]).dtype)):
            continue
        in_gm, step = shapes.call_dims(y, False, {})[-1], shapes.call_dims(y, True, context.bindings)[-1].stride.as_int
        if step is None or step * bits % (8 * BLOCK) == 0:
            continue
        problem = f"`{node.name}` has stride {in_gm.stride} along its last axis {in_gm.axis}"
        fault = Finding([index], f"{problem}, and its elements lie {step * bits // 8} B apart in UB, not 32")
        yield from context.on_platform(platform, f"{problem} and is packed in UB, which is an error", fault)


@lru_cache(maxsize=4096)
def _touched(offset: Expr, repeats: tuple[Expr, ...], strides: tuple[Expr, ...]) -> tuple[Formula, Formula]:
    low, high = shapes.reach(repeats, strides)
    return low + offset.formula, high + offset.formula


def _is_piece(context: RuleContext, axis: str) -> bool:
    """Whether an axis is a piece of another. A Concat that becomes Stores leaves a `z1_2` for each piece of `z1`."""
    return original_of(axis) != axis and original_of(axis) in context.facts.axes.by_name


def _lacks_an_axis(context: RuleContext, whole: Tensor, y: Tensor) -> bool:
    origins = {origin for axis, _ in shapes.moving_axes(y) for origin in context.facts.axes.origins(axis)}
    return not all(joined_names(axis, whole.axes) or joined_names(original_of(axis), whole.axes) for axis in origins)


@rule("error", "access", remedy="correct the offset or the strides of the access")
def access_out_of_bounds(context: RuleContext) -> Verdicts:
    """A Load or Store reaches outside its tensor.

    The end of a tensor is known only where its Data, Workspace or Output node has a shape, which Outputs seldom do.
    A shape that lacks an axis of the access, or is that of one piece of a Concat, may be out of date. That is left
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
        target = shapes.global_tensor(context.facts, index)
        if target is None or not node.outputs or not node.outputs[0].repeats:
            continue
        tensor, y = context.nodes[target], node.outputs[0]
        whole = tensor.outputs[0]
        first, last = map(context.value, _touched(node.offset, y.repeats, y.strides))
        end = context.value(shapes.reach(whole.repeats, whole.strides)[1])
        inside = at_most(ZERO, first), last == end or not end.known or at_most(last, end)
        if all(inside):
            continue
        piece = node.kind == "store" and any(_is_piece(context, axis) for axis in whole.axes)
        if inside[0] and (piece or (node.offset.is_zero and _lacks_an_axis(context, whole, y))):
            yield Unsure(f"the recorded shape of `{tensor.name}` is not that of the tensor that `{node.name}` accesses")
        elif False in inside:
            verb = "writes" if node.kind == "store" else "reads"
            size = f"which has {end + 1}" if end.known else "which starts at 0"
            message = f"`{node.name}` {verb} elements {first} to {last} of `{tensor.name}`, {size}"
            yield Finding([index], message, evidence=[f"its offset is {node.offset}"])
        else:
            yield context.unsure(f"`{node.name}` stays inside `{tensor.name}`", first, last, end if end.known else ZERO)


@rule("error", "access", remedy="store the table in an earlier kernel, and pass it in")
def table_not_an_input(context: RuleContext) -> Verdicts:
    """The table of a Gather, its first input, is not read directly from a graph input.

    The table of an IndirectLoad may be a Load, and is exempt.

    Bad:  Data → Load → Gather
    Good: Data → Gather
    """
    for index, node in context.facts.of_op("Gather").items():
        if (edge := context.flow.source(index, 0)) and (table := context.nodes[edge.producer]).op != "Data":
            problem = f"the table of `{node.name}` is `{table.name}`, a {table.op}"
            yield Finding([index, edge.producer], f"{problem}, and must come directly from a Data node")


@rule("error", "access", remedy="give each result a Workspace of its own name")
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


@rule("error", "access", remedy="give the Data node its axes, repeats and strides")
def cube_input_without_strides(context: RuleContext) -> Verdicts:
    """In a graph that is fused with a cube op in UB, an Nddma reads a Data node that has no strides.

    There the Nddma has lost its own strides, and the kernel uses those of the Data.

    Bad:  Data with no .strides → Nddma
    Good: Data with .strides = (0, 1) → Nddma
    """
    if not context.facts.fused_with_cube:
        return
    for index, node in context.facts.of_op("Nddma").items():
        if edge := context.flow.source(index):
            data, x = context.nodes[edge.producer], context.flow.tensor(edge)
            if data.op == "Data" and x and not x.strides:
                message = f"`{node.name}` uses the strides of `{data.name}`, which has none"
                yield Finding([index, edge.producer], message)
