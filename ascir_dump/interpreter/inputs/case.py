"""The sizes and inputs that a kernel is tried on, where the user gives none."""

import numpy as np

from ascir_dump.expr import Bindings
from ascir_dump.interpreter.errors import CannotRunError, IllFormedError
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.interpreter.inputs import sizes
from ascir_dump.interpreter.inputs.seeded import OTHER_SPREADS, Inputs
from ascir_dump.interpreter.memory import Cells
from ascir_dump.interpreter.program import Program
from ascir_dump.interpreter.runner import Outputs, Runner

FINITE_ENOUGH = 0.9
FINITE_AT_LEAST = 0.25
_MOST_TRIED_ALONE = 6  # inputs


class SeededCase:
    """The same graph, sizes and seed give the same case, so that `run` can repeat what `verify` saw."""

    def __init__(
        self, program: Program, runner: Runner, given: Bindings, seed: int, magnitude: int | None = None
    ) -> None:
        """The graph tells what is needed. The runner's outputs tell whether the inputs are worth comparing on."""
        self.program = program
        self.runner = runner
        self.seed = seed
        failure: CannotRunError | None = None
        for shape in sizes.shapes_to_try(program.facts, given):
            self.shape = shape
            """The given sizes, and a value for each of the graph's symbols."""
            try:
                self.inputs = Inputs(program, Geometry(program.facts, sizes.tile_sizes(program.facts, shape)), seed)
                self.inputs.magnitude = magnitude
                self.outputs = self._run()
                break
            except IllFormedError as error:
                failure = failure or error
        else:
            raise failure or CannotRunError("it has no sizes")
        self._find_telling_inputs()

    def _run(self) -> Outputs:
        outputs = self.runner.run(self.shape, self.inputs)
        if lacking := [port for port in self.program.results if port not in outputs.cells]:
            raise CannotRunError(f"the reference gives no {lacking[0]}")
        return outputs

    def _find_telling_inputs(self) -> None:
        """NaN equals NaN, and a constant equals itself, whatever went wrong. Try other inputs, and keep what helps."""
        if not (ports := list(self.inputs.needs)):
            return
        best = self._match_score(self.outputs)
        for chosen in (ports, *([port] for port in ports[:_MOST_TRIED_ALONE] if len(ports) > 1)):
            for spread in (
                OTHER_SPREADS[:1] if self.inputs.magnitude else OTHER_SPREADS
            ):  # of which only the sign counts
                if best == 2 * len(self.program.results):
                    return
                before = self.inputs.spreads
                self.inputs.spreads = {**before, **dict.fromkeys(chosen, spread)}
                if (merit := self._match_score(outputs := self._run())) > best + 0.05:
                    best, self.outputs = merit, outputs
                else:
                    self.inputs.spreads = before

    def _match_score(self, outputs: Outputs) -> float:
        cells = [outputs.cells[port] for port in self.program.results]
        return sum(min(finite_share(own) / FINITE_ENOUGH, 1) + _varies(own) for own in cells)

    @property
    def unverified_reasons(self) -> list[str]:
        """Why agreement with it would say little."""
        found = []
        for port in filter(self.program.depends_on_inputs, self.program.results):
            if finite_share(self.outputs.cells[port]) < FINITE_AT_LEAST:
                found.append(f"{port} is not finite for any inputs that we tried, so agreement says little")
            elif not _varies(self.outputs.cells[port]):
                found.append(f"{port} is constant for all inputs that we tried, so agreement says little")
        return found


def finite_share(cells: Cells) -> float:
    return float(np.isfinite(cells.values).mean())


def _varies(cells: Cells) -> bool:
    """By much more than the least difference that is told from a rounding error."""
    finite = cells.values[np.isfinite(cells.values)]
    return cells.values.size == 1 or bool(finite.size and finite.max().item() - finite.min().item() > 1e-6)
