"""What a kernel's graphs tell of its C++: the entry's arguments, each candidate's final dump, and each line's node."""

import math
from collections.abc import Sequence
from functools import cached_property

from ascir_dump.analysis import arguments
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import phase_2_sizes
from ascir_dump.expr import Bindings, evaluate
from ascir_dump.interpreter.generated.errors import CodeError
from ascir_dump.interpreter.generated.machine.core import Frame, TileLayout
from ascir_dump.interpreter.generated.machine.gm import Argument
from ascir_dump.interpreter.memory import Port
from ascir_dump.interpreter.program import Program
from ascir_dump.model import Tensor
from ascir_dump.model.names import KEPT_ELEMENTS
from ascir_dump.model.ops import Trait


def entry_arguments(programs: Sequence[Program], sizes: Bindings) -> list[Argument]:
    """From the first graph of each sub-kernel: the inputs by their numbers, and then the outputs."""
    found: dict[Port, Argument] = {}
    for program in programs:
        for argument in (*arguments.inputs(program.facts), *arguments.outputs(program.facts)):
            port, elements = program.ports[argument.nodes[0]], evaluate(argument.elements, sizes)
            if port.kind != "workspace":
                known = argument.whole and isinstance(elements, int) and port not in found
                found[port] = Argument(port, argument.dtype or "f32", int(elements or 0) if known else None)
    return [found[port] for port in sorted(found)]


def kept_elements(phase_1: Facts | None, first: Sequence[Program], sizes: Bindings) -> int:
    """`A_org_size`, the number of results of a multi-core reduce. With no dumps, all reduces must have as many."""
    if phase_1 is not None and (found := phase_2_sizes(phase_1, {**dict.fromkeys(phase_1.symbols, 1), **sizes})):
        return found[KEPT_ELEMENTS]
    results = (node.outputs[0] for p in first for _, node in p.facts.compute if node.has(Trait.COLLAPSES))
    counts = {math.prod(evaluate(repeat.formula, sizes) or 0 for repeat in y.repeats) for y in results}
    if len(counts) != 1 or 0 in counts:
        raise CodeError(f"only the final dumps tell {KEPT_ELEMENTS}, since its reduces have results of several sizes")
    return int(counts.pop())


class FinalGraph:
    """A candidate's final dump. Its `tensor_id=N` is the candidate's `local_N` or `global_N`."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    @cached_property
    def tensors(self) -> dict[str, tuple[int, int]]:
        """The node and output of each variable that holds a tensor in UB."""
        return {
            f"local_{y.mem.tensor_id}": (index, port)
            for index, node in self.facts.compute
            for port, y in enumerate(node.outputs)
            if y.mem and y.mem.contained
        }

    def layout(self, frame: Frame, variable: str) -> TileLayout | None:
        if (found := self.tensors.get(variable.partition("@")[0])) is None:
            return None
        return tile_layout(self.facts.nodes[found[0]].outputs[found[1]], frame)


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
