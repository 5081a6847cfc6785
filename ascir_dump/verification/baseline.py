"""What the dumps and the C++ of a kernel are compared with: its first graph, another graph, or a function."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ascir_dump.analysis import arguments
from ascir_dump.compiles import CompileDump
from ascir_dump.engines import Cells, Listener, Memory, Mismatch, Outputs, Port, Program
from ascir_dump.engines.geometry import Shape
from ascir_dump.engines.graph.runner import LogicalOutputs, LogicalRunner
from ascir_dump.engines.inputs.seeded import SeededCase
from ascir_dump.engines.memory import Table, dense, whole_buffer
from ascir_dump.engines.shortening import Axes, shortened
from ascir_dump.errors import CannotRunError
from ascir_dump.expr import Bindings
from ascir_dump.verification.compare import UNROUNDED, compare

Function = Callable[..., ArrayLike]
"""A user's reference. It takes the inputs in the order of their indexes, and returns one output or a tuple."""


@dataclass(frozen=True)
class FunctionRunner:
    function: Function
    program: Program
    """The graph that tells the shapes of the inputs."""
    name = "function"
    rounds = False

    def run(self, sizes: Bindings, memory: Memory, listener: Listener | None = None) -> Outputs:
        inputs = []
        for argument in arguments.inputs(self.program.facts):
            if len(extents := argument.extents(sizes)) != len(argument.shape):
                raise CannotRunError(f"the graph does not show the shape of in{argument.number}")
            inputs.append(memory(self.program.ports[argument.nodes[0]]).read(dense(extents)).copy())
        with np.errstate(all="ignore"):
            results = self.function(*inputs)
        arrays = map(np.asarray, results if isinstance(results, tuple) else (results,))
        return Outputs([whole_buffer(Port("out", number), array) for number, array in enumerate(arrays)])


class Reference(NamedTuple):
    program: Program
    """The graph that tells the kernel's buffers and sizes. It is run, unless there is a `function`."""
    dump: CompileDump | None = None
    """The kernel's first dump, if that is the reference."""
    inputs: Mapping[Port, Table] | None = None
    """The inputs of a recorded launch. None: they are seeded."""
    function: Function | None = None


class Part(NamedTuple):
    """The first indexes of a large kernel's loops."""

    axes: Axes
    cut: Shape
    """The new length of each axis that is shortened."""


class Baseline(SeededCase):
    """A reference, run at sizes and on inputs that we choose."""

    def __init__(
        self, reference: Reference, given: Bindings, seed: int, magnitude: int | None = None, part: Part | None = None
    ) -> None:
        self.reference, self.dump, self.part = reference, reference.dump, part if part and part.cut else None
        program, function = self.shortened(reference.program), reference.function
        runner = FunctionRunner(function, program) if function else LogicalRunner(program, seed=seed)
        super().__init__(program, runner, given, seed, magnitude, reference.inputs)
        self.graph = self.outputs if isinstance(self.outputs, LogicalOutputs) else None
        """Its outputs, if it is a graph. Only then has it nodes to blame by, and other ways to round."""
        self.tolerance = UNROUNDED._replace(finite_only=magnitude is not None)

    def shortened(self, program: Program) -> Program:
        """Gives any stage of the kernel on the same part of its loops."""
        return shortened(program, *self.part) if self.part else program

    @property
    def unusual(self) -> str | None:
        """What a plain `run` would not repeat of it."""
        if self.part:
            return f"on a part of its loops: {self.part.axes.described(self.part.cut)}"
        return f"with inputs up to {self.inputs.magnitude:,}" if self.inputs.magnitude else None

    def mismatch(self, port: Port, cells: Cells) -> Mismatch | None:
        return compare(port, self.outputs.affordable(port, cells), self.outputs, self.tolerance)

    def with_shape(self, mismatch: Mismatch) -> Mismatch:
        """Adds the shape of its buffer, if the first stage shows it."""
        found = (a for a in arguments.outputs(self.program.facts) if self.program.ports[a.nodes[0]] == mismatch.port)
        return mismatch._replace(shape=next((argument.extents(self.shape) for argument in found), ()))
