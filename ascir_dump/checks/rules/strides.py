"""Rules about strides."""

from ascir_dump.analysis.shapes import call_dims, contiguous_run, reduced_axes
from ascir_dump.checks.rule import Fault, RuleContext, Verdicts, rule
from ascir_dump.expr import ZERO
from ascir_dump.model.ops import Trait
from ascir_dump.model.stages import Stage


@rule("reduce-output-padded", "error", "shapes", since=Stage.TILED, remedy="keep the alignment of other nodes off it")
def reduce_output_padded(context: RuleContext) -> Verdicts:
    """A reduce over its last vectorized axis writes its results packed, but its output has padded strides.

    Whatever reads the output then finds the wrong elements. Softmax is exempt.
    """
    for index, node in context.facts.compute:
        x = context.flow.operand(index) if node.has(Trait.COLLAPSES) else None
        if x is None or not x.vectorized_axes or x.vectorized_axes[-1] not in reduced_axes(context.facts, index):
            continue
        run = contiguous_run([dim for dim in call_dims(node.outputs[0], True, context.bindings) if dim.stride != ZERO])
        if run.jump and run.contiguous is None:
            yield context.unsure_if_equal(run.jump.stride, run.length)
        elif run.jump:
            found = f"stride {run.jump.stride} along {run.jump.axis}, not {run.length}"
            yield Fault(
                [index],
                f"`{node.name}` writes its results packed, but its output has {found}",
                help=f"set that stride to {run.length}: another node's alignment has leaked into it",
            )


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
