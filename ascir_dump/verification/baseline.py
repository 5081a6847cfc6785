"""What the dumps of a kernel are compared with, and what a comparison can come to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ascir_dump.analysis import arguments
from ascir_dump.compiles import CompileDump, Finding
from ascir_dump.engines import Cells, Listener, Memory, Mismatch, Outputs, Port, Program, Runner
from ascir_dump.engines.geometry import Shape
from ascir_dump.engines.graph.runner import LogicalOutputs, LogicalRunner
from ascir_dump.engines.inputs.seeded import SeededCase
from ascir_dump.engines.memory import Table, dense, whole_buffer
from ascir_dump.engines.shortening import Axes, shortened
from ascir_dump.errors import CannotRunError
from ascir_dump.expr import Bindings
from ascir_dump.verification.compare import UNROUNDED, compare, rounded_in

Function = Callable[..., ArrayLike]
"""It takes the inputs in the order of their indexes, and gives the output, or a tuple of them."""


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
    runner: Runner
    program: Program
    """The graph that tells the kernel's buffers and sizes."""
    dump: CompileDump | None = None
    """The kernel's first dump, if that is what the runner runs."""
    inputs: Mapping[Port, Table] | None = None
    """Those of a recorded launch. With none, they are seeded."""


class Baseline:
    """A reference, run at sizes and on inputs that we choose."""

    def __init__(self, reference: Reference, given: Bindings, seed: int, magnitude: int | None = None) -> None:
        self.program, self.dump = reference.program, reference.dump
        self.case = SeededCase(self.program, reference.runner, given, seed, magnitude, reference.inputs)
        self.shape, self.inputs, self.outputs, self.seed = self.case.shape, self.case.inputs, self.case.outputs, seed
        self.graph = self.outputs if isinstance(self.outputs, LogicalOutputs) else None
        """Only a reference that is a graph has nodes to blame by."""
        usual = rounded_in([self.program.facts]) if reference.runner.rounds else UNROUNDED
        self.tolerance = usual._replace(finite_only=magnitude is not None)
        self.cut: Shape = {}
        """The new lengths of the `axes`, where only a part of the loops is run."""
        self.axes: Axes | None = None

    def shortened(self, program: Program) -> Program:
        """Gives another stage of the kernel on the same part of its loops."""
        return shortened(program, self.axes, self.cut) if self.axes else program

    @property
    def unusual(self) -> str | None:
        """What a plain `run` would not repeat of it."""
        if self.axes:
            return f"on a part of its loops: {self.axes.described(self.cut)}"
        return f"with inputs up to {self.inputs.magnitude:,}" if self.inputs.magnitude else None

    @classmethod
    def on_part(
        cls, reference: Reference, axes: Axes, cut: Shape, given: Bindings, seed: int, magnitude: int | None = None
    ) -> Self:
        """Runs a reference that is a graph on a part of its loops."""
        if not cut:
            return cls(reference, given, seed, magnitude)
        short = shortened(reference.program, axes, cut)
        baseline = cls(
            reference._replace(runner=LogicalRunner(short, seed=seed), program=short), given, seed, magnitude
        )
        baseline.cut, baseline.axes = cut, axes
        return baseline

    def mismatch(self, port: Port, cells: Cells) -> Mismatch | None:
        return compare(port, self.outputs.affordable(port, cells), self.outputs, self.tolerance)

    def with_shape(self, mismatch: Mismatch) -> Mismatch:
        """Adds the shape of its buffer, if the first stage shows it."""
        own = (a for a in arguments.outputs(self.program.facts) if self.program.ports[a.nodes[0]] == mismatch.port)
        return mismatch._replace(shape=next((argument.extents(self.shape) for argument in own), ()))


class Verdict(NamedTuple):
    """With neither of these, the dump agrees."""

    finding: Finding[str] | None = None
    """Of wrong cells, it names no node until it is explained: that takes further runs."""
    unverified_reason: str | None = None

    @property
    def agrees(self) -> bool:
        return self.finding is None and self.unverified_reason is None


AGREES = Verdict()
