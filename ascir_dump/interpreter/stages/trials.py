"""Try a dump that is right at the logical level at the tiled level too, with several sets of tile sizes."""

import gc
import math
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from ascir_dump.compiles.compile import CompileDump
from ascir_dump.expr import Bindings, evaluate
from ascir_dump.interpreter.arithmetic import EXACT
from ascir_dump.interpreter.errors import CannotRunError, IllFormedError
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.interpreter.inputs.sizes import TILE_ELEMENTS, tile_sizes
from ascir_dump.interpreter.memory import Write, cells_by_port
from ascir_dump.interpreter.stages.blame import Tensors, TileBlame
from ascir_dump.interpreter.stages.evidence import Evidence, Mismatch, other_values, unwritten
from ascir_dump.interpreter.stages.judge import AGREES, Judge, Verdict
from ascir_dump.interpreter.stages.reference import Reference
from ascir_dump.interpreter.tiled.run import TiledRun, TileWatcher
from ascir_dump.model.names import without_candidate_id


class Budget(NamedTuple):
    """When a trial has done this much, it runs only the cores and trips that are likeliest to show a fault."""

    calls: int
    elements: int


_TO_FIND = Budget(calls=150, elements=1_500_000)
_TO_SHOW = Budget(calls=30_000, elements=20_000_000)
_LARGEST_TILE = 2**20  # elements
_MOST_CALLS = 200_000


def has_huge_tiles(judge: Judge, dump: CompileDump) -> bool:
    """Whether even its smallest tiles are so far beyond any UB that it can never run, and would be costly to try."""
    sizes = {**dict.fromkeys(dump.facts.symbols, 1), **judge.experiment.shape, **judge.tiles.get(dump, {})}
    views = {tuple(map(y.repeat, y.vectorized_axes)) for _, node in dump.facts.compute for y in node.outputs}
    return any(math.prod(evaluate(r.formula, sizes) or 1 for r in view if r) > _LARGEST_TILE for view in views)


def tiled_verdict(judge: Judge, dump: CompileDump, sizes: Bindings | None = None) -> Verdict:
    """At these sizes; or with tails, with whole axes, and with random sizes, as far as none were given."""
    try:
        around = judge.surroundings(dump)
        given = {**around.sizes, **judge.tiles.get(dump, {}), **(sizes or {})}
        # Each cell of a large kernel's Workspace is computed when it is read, perhaps by a long reduce.
        elements = 256 if judge.sampled and around.workspaces else TILE_ELEMENTS
        seed = judge.experiment.seed, without_candidate_id(dump.name)
        tried: list[dict[str, int]] = []
        for style in ("tails", "whole", "random"):
            chosen = tile_sizes(dump.facts, given, style, seed, elements)
            if chosen not in tried and (evidence := Trial(judge, dump, chosen).evidence(thorough=not tried)):
                return Verdict(evidence)
            tried.append(chosen)
            if judge.sampled:
                gc.collect(1)  # a run and its calls refer to each other, and hold large arrays
    except CannotRunError as error:
        return Verdict(doubt=str(error))
    return AGREES


class Trial:
    def __init__(self, judge: Judge, dump: CompileDump, sizes: dict[str, int]) -> None:
        self.judge = judge
        self.dump = dump
        self.sizes = sizes
        self.around = judge.surroundings(dump)
        self.geometry = Geometry(dump.facts, sizes)

    @cached_property
    def logical(self) -> Reference:
        return self.judge.run_at(self.dump, self.around, self.sizes)

    @property
    def _is_real(self) -> bool:
        """Whether it is a launch that has happened, and is small enough to be run in full."""
        return self.dump in self.judge.tiles and not self.judge.sampled

    def evidence(self, thorough: bool = True) -> Evidence | None:
        try:
            run = self._start()
            mismatch = self._run(run, _TO_SHOW if self._is_real else _TO_FIND, thorough)
        except IllFormedError as error:
            return Evidence(error.nodes, str(error), self.sizes, tiled=True)
        return Evidence((), "", self.sizes, mismatch, tiled=True) if mismatch or run.hazards else None

    def explained(self, evidence: Evidence) -> Evidence:
        """Run it again, in full if that is not too much, and watch each call."""
        if evidence.nodes or evidence.message:
            return evidence
        run = self._start()
        watcher = TileBlame(Tensors(self.logical), run)
        mismatch = self._run(run, _TO_SHOW, thorough=True, watcher=watcher) or evidence.mismatch
        if run.hazards:
            message, nodes = run.hazards[0]
        else:
            stores = (store for store, ports in run.program.stores.items() if mismatch and mismatch.port in ports)
            nodes, message = watcher.blame(mismatch.store if mismatch and mismatch.store else next(stores))
        return replace(evidence, nodes=nodes, message=message, mismatch=mismatch)

    def _start(self) -> TiledRun:
        return TiledRun(self.judge.programs[self.dump], self.geometry, self.around, EXACT)

    def _run(
        self, run: TiledRun, budget: Budget, thorough: bool, watcher: TileWatcher | None = None
    ) -> Mismatch | None:
        """The last core has the tails, and the second shows whether a cache is refreshed. They always run."""
        first = [run.cores - 1, 1 % run.cores, 0][: 3 if thorough else 2]
        writes: list[Write] = []
        complete = True

        def spent(times: int) -> bool:
            if run.calls > _MOST_CALLS:
                raise CannotRunError(f"one core makes more than {_MOST_CALLS:,} calls before it stores anything")
            return run.calls - start.calls > times * budget.calls or run.elements - start.elements > budget.elements

        for core in chain(dict.fromkeys(first), (core for core in range(run.cores) if core not in first)):
            start = Budget(run.calls, run.elements) if core in first else Budget(0, 0)
            if core not in first and (self.judge.sampled or spent(1)):
                complete = False
                break
            written, finished = run.run_core(core, partial(spent, 10), watcher)
            writes += written
            complete &= finished
            if self.judge.sampled and (mismatch := self._other_values(written)):
                return mismatch
        if self.judge.sampled:
            return None
        return self._other_values(writes) or (self._unwritten(writes) if complete else None)

    def _other_values(self, writes: list[Write]) -> Mismatch | None:
        first = self.judge.experiment.reference
        for port, cells in cells_by_port(writes).items():
            same_for_all_tiles = port in first.cells and not self.dump.facts.axes.partial_results
            if mismatch := other_values(port, cells, first if same_for_all_tiles else self.logical):
                return mismatch
        return None

    def _unwritten(self, writes: list[Write]) -> Mismatch | None:
        written, first = cells_by_port(writes), self.judge.experiment.reference
        for port in self.judge.programs[self.dump].writes:
            found = written[port].addresses if port in written else np.zeros(0, np.int64)
            all_of_it = port.kind == "out" and 0 < found.size == first.count(port)
            if not all_of_it and (mismatch := unwritten(port, found, self.logical.cells[port])):
                return mismatch
        return None
