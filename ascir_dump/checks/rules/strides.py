"""Rules about strides."""

from ascir_dump.checks.rule import Fault, RuleContext, Verdicts, rule
from ascir_dump.expr import ONE
from ascir_dump.model import ops
from ascir_dump.model.stages import Stage


@rule("reduce-output-padded", "error", "shapes", since=Stage.TILED, remedy="keep the alignment of other nodes off it")
def reduce_output_padded(context: RuleContext) -> Verdicts:
    """A reduce over its last vectorized axis writes its results packed, but its output has padded strides.

    Whatever reads the output then finds the wrong elements. Softmax is exempt.
    """
    for index, node in context.facts.compute:
        x = context.flow.operand(index) if node.op in ops.REDUCES and node.outputs else None
        if x is None or not x.vectorized_axes:
            continue
        y, last = node.outputs[0], x.vectorized_axes[-1]
        before, after = x.repeat(last), y.repeat(last)
        if not before or not after or before.is_one or not after.is_one:
            continue
        packed = ONE
        for axis, stride in reversed(list(zip(y.vectorized_axes, y.vectorized_strides, strict=False))):
            if stride.is_zero or (repeat := y.repeat(axis)) is None:
                continue
            if (agree := context.equal(stride, packed)) is None:
                yield context.unsure_if_equal(stride, packed)
            elif not agree:
                described = f"its output has stride {context.value(stride)} along {axis}, not {context.value(packed)}"
                remedy = f"set that stride to {packed}: another node's alignment has leaked into it"
                yield Fault([index], f"{node.name} writes its results packed, but {described}", help=remedy)
            packed *= repeat.formula


@rule("stride-on-single-element", "warning", "shapes", remedy="set the stride to 0")
def stride_on_single_element(context: RuleContext) -> Verdicts:
    """A tensor has a repeat of 1 and a stride other than 0. The compiler recognises a broadcast axis by that 0.

    Buffer ops, Nddma, axes of size 1, graphs with a Concat or Split and the dump AfterConvertSplitToLoad are exempt.
    """
    for index, node in () if context.facts.has_pieces else context.facts.compute:
        for y in node.outputs if node.op != "Nddma" else ():
            for name, repeat, stride in zip(y.axes, y.repeats, y.strides, strict=False):
                axis = context.facts.axes.get(name) if repeat.is_one and not stride.is_zero else None
                if axis and not axis.size.is_one and stride.valid:
                    yield Fault([index], f"{node.name} has repeat 1 along {name}, with stride {stride.formula}")
