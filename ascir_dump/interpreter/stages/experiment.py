"""A kernel's first stage, run at sizes and on inputs that we choose. Its later stages are compared with that."""

from functools import cached_property

import numpy as np

from ascir_dump.analysis import arguments
from ascir_dump.expr import Bindings, evaluate
from ascir_dump.interpreter.errors import CannotRunError, IllFormedError
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.interpreter.inputs import sizes
from ascir_dump.interpreter.inputs.seeded import OTHER_SPREADS, Inputs
from ascir_dump.interpreter.memory import Cells, Port
from ascir_dump.interpreter.program import Program
from ascir_dump.interpreter.stages.reference import Reference

_FINITE_ENOUGH = 0.9
_FINITE_AT_LEAST = 0.25
_MOST_TRIED_ALONE = 6  # inputs


class Experiment:
    """The same graph, sizes and seed give the same experiment, so that `run` can repeat what `verify` saw."""

    def __init__(self, program: Program, given: Bindings, seed: int) -> None:
        self.program = program
        self.seed = seed
        failure: CannotRunError | None = None
        for shape in sizes.shapes_to_try(program.facts, given):
            self.shape = shape
            """The given sizes, and a value for each of the first stage's symbols."""
            self.geometry = Geometry(program.facts, sizes.tile_sizes(program.facts, shape))
            try:
                self.inputs = Inputs(program, self.geometry, seed)
                self.reference = self._run()
                break
            except IllFormedError as error:
                failure = failure or error
        else:
            raise failure or CannotRunError("it has no sizes")
        self._find_telling_inputs()

    def _run(self) -> Reference:
        return Reference(self.program, self.geometry, self.inputs, self.seed)

    @cached_property
    def outputs(self) -> list[Port]:
        """What it writes for others: its outputs, and the Workspaces that it does not read itself."""
        read = {self.program.ports[index] for index in self.program.order if index in self.program.ports}
        return sorted(self.program.writes - read, key=str)

    def _find_telling_inputs(self) -> None:
        """NaN equals NaN, and a constant equals itself, whatever went wrong. Try other inputs, and keep what helps."""
        ports, best = list(self.inputs.needs), self._merit(self.reference)
        for chosen in (ports, *([port] for port in ports[:_MOST_TRIED_ALONE] if len(ports) > 1)):
            for spread in OTHER_SPREADS:
                if best == 2 * len(self.outputs):
                    return
                before = self.inputs.spreads
                self.inputs.spreads = {**before, **dict.fromkeys(chosen, spread)}
                if (merit := self._merit(reference := self._run())) > best + 0.05:
                    best, self.reference = merit, reference
                else:
                    self.inputs.spreads = before

    def _merit(self, reference: Reference) -> float:
        cells = [reference.cells[port] for port in self.outputs]
        return sum(min(_finite_share(own) / _FINITE_ENOUGH, 1) + _varies(own) for own in cells)

    @property
    def doubts(self) -> list[str]:
        """Why agreement with it would say little."""
        found = []
        for port in self.outputs:
            if _finite_share(self.reference.cells[port]) < _FINITE_AT_LEAST:
                found.append(f"{port} is not finite for any inputs that we tried, so agreement says little")
            elif not _varies(self.reference.cells[port]):
                found.append(f"{port} is constant for all inputs that we tried, so agreement says little")
        return found

    def shape_of(self, port: Port) -> tuple[int, ...]:
        """Empty where the first stage does not show it."""
        for argument in arguments.outputs(self.program.facts):
            if self.program.ports[argument.nodes[0]] == port:
                return extents_of(argument, self.geometry.bindings)
        return ()


def extents_of(argument: arguments.Argument, bindings: Bindings) -> tuple[int, ...]:
    extents = [evaluate(extent, bindings) for extent in argument.shape]
    whole = tuple(extent for extent in extents if isinstance(extent, int))
    return whole if len(whole) == len(extents) else ()


def _finite_share(cells: Cells) -> float:
    return float(np.isfinite(cells.values).mean())


def _varies(cells: Cells) -> bool:
    """By much more than the least difference that is told from a rounding error."""
    finite = cells.values[np.isfinite(cells.values)]
    return cells.values.size == 1 or bool(finite.size and finite.max().item() - finite.min().item() > 1e-6)
