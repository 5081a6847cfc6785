"""A function of NumPy arrays as a runner, so that a compile can be compared with the formula that it is meant to be."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ascir_dump.analysis import arguments
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.memory import Memory, Port, dense, whole_buffer
from ascir_dump.interpreter.program import Program
from ascir_dump.interpreter.runner import Listener, Outputs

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
