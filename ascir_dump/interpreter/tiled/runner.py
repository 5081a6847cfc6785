"""A graph as a runner of tiles: all of its cores, or those that are likeliest to show a fault."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from ascir_dump import limits
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.arithmetic import Arithmetic
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.interpreter.inputs.sizes import tile_sizes
from ascir_dump.interpreter.memory import Memory, Write
from ascir_dump.interpreter.outputs import GraphOutputs
from ascir_dump.interpreter.program import Program
from ascir_dump.interpreter.runner import Budget, Listener
from ascir_dump.interpreter.tiled.coverage import unreached_cells
from ascir_dump.interpreter.tiled.run import TiledRun

_MOST_CALLS = 200_000


@dataclass(frozen=True)
class TiledRunner:
    program: Program
    rounds: bool = False
    budget: Budget | None = None
    name = "tiled"

    def run(self, sizes: Bindings, memory: Memory, listener: Listener | None = None) -> GraphOutputs:
        geometry = Geometry(self.program.facts, tile_sizes(self.program.facts, sizes))
        run = TiledRun(self.program, geometry, memory, Arithmetic(self.rounds), listener)
        if self.budget is None and (calls := run.walk.most_calls) > limits.RUN_CALLS:
            raise CannotRunError(
                f"it makes {calls:,} calls with these tiles; the limit is {limits.RUN_CALLS:,}. Try --whole"
            )
        cores = list(_within(self.budget, run) if self.budget else map(run.run_core, range(run.cores)))
        complete = sum(finished for _, finished in cores) == run.cores
        outputs = GraphOutputs(self.program, geometry, [write for own, _ in cores for write in own], not complete)
        outputs.hazards = [*run.hazards, *unreached_cells(run.walk, self.program, geometry)][:1]
        return outputs


def _within(budget: Budget, run: TiledRun) -> Iterator[tuple[list[Write], bool]]:
    def spent(most: int, calls: int, elements: int) -> bool:
        if run.calls > _MOST_CALLS:
            raise CannotRunError(f"one core makes more than {_MOST_CALLS:,} calls before it stores anything")
        return run.calls - calls > most or run.elements - elements > budget.elements

    sure = budget.sure_among(run.cores)
    for core in sure:
        yield run.run_core(core, partial(spent, budget.of_one_core, run.calls, run.elements))
    for core in (core for core in range(run.cores) if core not in sure):
        if spent(budget.of_all_cores, 0, 0):
            return
        yield run.run_core(core, partial(spent, budget.of_one_core, 0, 0))
