"""Rules about strides."""

from collections.abc import Iterable

from ascir_dump.analysis.memory.ub_bytes import BLOCK
from ascir_dump.analysis.shapes import (
    Dim,
    call_dims,
    contiguous_run,
    in_memory_order,
    moves_element_by_element,
    reduced_axes,
)
from ascir_dump.checks.rule import RuleContext, Verdicts, rule
from ascir_dump.compiles.finding import Finding
from ascir_dump.expr import ONE, ZERO, Expr
from ascir_dump.model import Node, dtypes
from ascir_dump.model.chips import CHIPS
from ascir_dump.model.ops import Trait
from ascir_dump.model.stages import Stage


@rule("reduce-output-padded", "error", "shapes", since=Stage.TILED, remedy="keep the alignment of other nodes off it")
def reduce_output_padded(context: RuleContext) -> Verdicts:
    """A reduce over its last vectorized axis writes its results packed, but its output has padded strides.

    Whatever reads the output then finds the wrong elements. Softmax is exempt.

    Bad:  a Sum over z1 with .vectorized = {z0t:8, z1:0}
    Good: a Sum over z1 with .vectorized = {z0t:1, z1:0}
    """
    for index, node in context.facts.compute:
        x = context.flow.operand(index) if node.has(Trait.COLLAPSES) else None
        if x is None or not x.vectorized_axes or x.vectorized_axes[-1] not in reduced_axes(context.facts, index):
            continue
        run = contiguous_run([dim for dim in call_dims(node.outputs[0], True, context.bindings) if dim.stride != ZERO])
        if run.jump:
            found = f"stride {run.jump.stride} along {run.jump.axis}, not {run.length}"
            message = f"`{node.name}` writes its results packed, but its output has {found}"
            remedy = f"set that stride to {run.length}: another node's alignment has leaked into it"
            yield context.if_unequal(run.jump.stride, run.length, Finding([index], message, remedy))


@rule("stride-on-single-element", "warning", "shapes", remedy="set the stride to 0")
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


@rule("computed-with-gaps", "error", "shapes", remedy="give it the strides of a packed tensor")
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
        dims = map(Dim, y.axes, map(context.value, y.repeats), map(context.value, y.strides))
        run = contiguous_run(in_memory_order([dim for dim in dims if dim.repeat != ONE and dim.stride != ZERO]))
        if run.jump and run.contiguous is False:
            found = f"stride {run.jump.stride} along {run.jump.axis}, not {run.length}"
            yield Finding([index], f"`{node.name}` is computed in UB, and has its Load's {found}")


def _strides(nodes: Iterable[Node]) -> set[tuple[Expr, ...]]:
    return {y.strides for node in nodes for y in node.outputs}


@rule("strided-store-from-packed-ub", "error", "shapes", since=Stage.ALLOCATED, remedy="align the tensor in UB")
def strided_store_from_packed_ub(context: RuleContext) -> Verdicts:
    """A Store skips elements along its last axis, and its elements do not lie 32 bytes apart in UB.

    It moves each element as a block of its own, and takes each from the start of a 32-byte block. On 3510 that holds
    for a constant stride, and on 2201 for a symbolic one.

    Bad:  an f32 Store with .strides = (48, 3) and .vectorized = {z0t:16, z1:1}
    Good: the same with .vectorized = {z0t:128, z1:8}
    """
    return _packed_in_ub(context, "Store")


@rule("strided-load-into-packed-ub", "error", "shapes", since=Stage.ALLOCATED, remedy="compile with static shapes")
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
        platform = next((arch for arch in CHIPS if moves_element_by_element(node, arch)), None)
        if platform is None or not (bits := dtypes.bits((y := node.outputs[0]).dtype)):
            continue
        in_gm, step = call_dims(y, False, {})[-1], call_dims(y, True, context.bindings)[-1].stride.as_int
        if step is None or step * bits % (8 * BLOCK) == 0:
            continue
        problem = f"`{node.name}` has stride {in_gm.stride} along its last axis {in_gm.axis}"
        fault = Finding([index], f"{problem}, and its elements lie {step * bits // 8} B apart in UB, not 32")
        yield from context.on_platform(platform, f"{problem} and is packed in UB, which is an error", fault)
