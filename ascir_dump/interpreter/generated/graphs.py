"""What a kernel's graphs tell of its C++: the entry's arguments, and what only the host's tiling code would know."""

import math
from collections.abc import Sequence

from ascir_dump.analysis import arguments
from ascir_dump.analysis.code_lines import tensor_variables
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import phase_2_sizes
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.expr import Bindings, evaluate
from ascir_dump.interpreter.generated.errors import CodeError
from ascir_dump.interpreter.generated.machine.core import Frame, TileLayout
from ascir_dump.interpreter.generated.machine.gm import Argument
from ascir_dump.interpreter.program import Program
from ascir_dump.model import Tensor
from ascir_dump.model.names import KEPT_ELEMENTS
from ascir_dump.model.ops import Trait
from ascir_dump.readers.cpp.source import CandidateFunction


def entry_arguments(first: Program, sizes: Bindings) -> list[Argument]:
    """The inputs by their numbers, and then the outputs."""
    found = []
    for argument in (*arguments.inputs(first.facts), *arguments.outputs(first.facts)):
        elements = evaluate(argument.elements, sizes) if argument.is_full else None
        length = elements if isinstance(elements, int) else None
        found.append(Argument(first.ports[argument.nodes[0]], argument.dtype or "f32", length))
    return found


def with_kept_elements(
    code: JoinedCode, candidates: Sequence[CandidateFunction], first: Facts, sizes: Bindings
) -> Bindings:
    """With `A_org_size`, the number of results of a multi-core reduce, if these candidates have one."""
    if KEPT_ELEMENTS in sizes or not any(KEPT_ELEMENTS in candidate.function.fields for candidate in candidates):
        return sizes
    finals = (code.finals[candidate].facts for candidate in candidates if candidate in code.finals)
    if phase_1 := next((facts for facts in finals if facts.axes.partial_results), None):
        found = phase_2_sizes(phase_1, {**dict.fromkeys(phase_1.symbols, 1), **sizes})
        return {**sizes, KEPT_ELEMENTS: found.get(KEPT_ELEMENTS) or _results_of_reduces(first, sizes)}
    return {**sizes, KEPT_ELEMENTS: _results_of_reduces(first, sizes)}


def _results_of_reduces(first: Facts, sizes: Bindings) -> int:
    results = (node.outputs[0] for _, node in first.compute if node.has(Trait.COLLAPSES))
    counts = {math.prod(evaluate(repeat.formula, sizes) or 0 for repeat in y.repeats) for y in results}
    if len(counts) != 1 or 0 in counts:
        raise CodeError(f"only the final dumps tell {KEPT_ELEMENTS}, since its reduces have results of several sizes")
    return int(counts.pop())


def layout_of(code: JoinedCode, frame: Frame, variable: str) -> TileLayout | None:
    """Of a variable of the candidate that the frame runs."""
    final = next((final for own, final in code.finals.items() if own.function.name == frame.function), None)
    found = tensor_variables(final.facts).get(variable.partition("@")[0]) if final else None
    return tile_layout(final.facts.nodes[found[0]].outputs[found[1]], frame) if final and found else None


def tile_layout(y: Tensor, frame: Frame) -> TileLayout | None:
    """On the trip that the frame is at."""
    extents, strides = {}, {}
    for axis, stride in zip(y.vectorized_axes, y.vectorized_strides, strict=False):
        repeat = y.repeat(axis)
        step = evaluate(stride.formula, frame["t"])
        extent = 1 if repeat is None or repeat.is_one else evaluate(repeat.formula, frame["t"])
        if extent is None or step is None:
            return None
        extents[axis] = min(math.ceil(extent), frame.get(f"{axis}_actual_size", math.ceil(extent)))
        strides[axis] = int(step)
    return TileLayout(extents, strides)
