"""Try a dump that is right at the logical level at the tiled level too, with several sets of tile sizes."""

import gc
import math
from functools import cached_property

from ascir_dump.compiles import CompileDump, Finding
from ascir_dump.engines import Budget, Listener, Mismatch
from ascir_dump.engines.graph.runner import GraphOutputs, LogicalOutputs
from ascir_dump.engines.inputs.sizes import TILE_ELEMENTS, tile_sizes
from ascir_dump.engines.tiled.run import TiledRunner
from ascir_dump.errors import CannotRunError, IllFormedError
from ascir_dump.expr import Bindings, evaluate
from ascir_dump.model.names import without_candidate_id
from ascir_dump.verification.blame import CapturedTensors, TileBlame
from ascir_dump.verification.compare import UNROUNDED, compare
from ascir_dump.verification.logical import AGREES, Judge, Verdict

_TO_FIND = Budget(of_one_core=1500, of_all_cores=150, elements=1_500_000)
_TO_SHOW = Budget(of_one_core=300_000, of_all_cores=30_000, elements=20_000_000)
_LARGEST_TILE = 2**20  # elements
_LONGEST_TRIED = 200_000


def has_huge_tiles(judge: Judge, dump: CompileDump) -> bool:
    """Whether even its smallest tiles are so far beyond any UB that it can never run, and would be costly to try."""
    facts = judge.programs[dump].facts
    sizes = {**dict.fromkeys(facts.symbols, 1), **judge.baseline.shape, **judge.tiles.get(dump, {})}
    views = {tuple(map(y.repeat, y.vectorized_axes)) for _, node in facts.compute for y in node.outputs}
    return any(math.prod(evaluate(r.formula, sizes) or 1 for r in view if r) > _LARGEST_TILE for view in views)


def tiled_verdict(judge: Judge, dump: CompileDump, sizes: Bindings | None = None) -> Verdict:
    """Runs a dump tile by tile. Sizes that are not given are tried with tails, as whole axes, and at random."""
    try:
        kernel_memory = judge.memory_of(dump)
        given = {**kernel_memory.sizes_with(judge.tiles.get(dump, {})), **(sizes or {})}
        # Each cell of a large kernel's Workspace is computed when it is read, perhaps by a long reduce.
        elements = 256 if judge.sampled and kernel_memory.writers else TILE_ELEMENTS
        seed = judge.baseline.seed, without_candidate_id(dump.name)
        tried: list[dict[str, int]] = []
        ran_in_full = False
        for style in ("tails", "whole", "random"):
            if (chosen := tile_sizes(judge.programs[dump].facts, given, style, seed, elements)) in tried:
                continue
            check = TiledCheck(judge, dump, chosen)
            if finding := check.finding(thorough=not tried):
                return Verdict(finding)
            tried.append(chosen)
            ran_in_full |= check.ran_in_full
            if judge.sampled:
                del check
                gc.collect(1)  # a run and its calls refer to each other, and hold large arrays
    except CannotRunError as error:
        return Verdict(unverified_reason=str(error))
    if sizes is None and not ran_in_full:
        judge.cut_short = True
    return AGREES


def condition(judge: Judge, dump: CompileDump, finding: Finding[str]) -> str | None:
    """Gives a condition such as `z1t_size < s1`, if the fault goes away when that tile is the whole axis."""
    tree = judge.programs[dump].facts.axes
    for axis in reversed(tree.of_type("tile_inner")):
        name, split = axis.size.text, tree.splits.get(axis.name)
        if split is None or name not in finding.sizes or split.parent not in tree.by_name:
            continue
        size = tree.by_name[split.parent].size
        whole = size.at(finding.sizes).as_int
        if not (whole and finding.sizes[name] < whole <= _LONGEST_TRIED):
            continue
        if tiled_verdict(judge, dump, {**finding.sizes, name: whole}).agrees:
            return f"{name} < {size.formula}"
    return None


class TiledCheck:
    """One dump, at one set of tile sizes."""

    def __init__(self, judge: Judge, dump: CompileDump, sizes: Bindings) -> None:
        self.judge, self.dump, self.sizes = judge, dump, sizes
        self.program, self.kernel_memory = judge.programs[dump], judge.memory_of(dump)
        self.ran_in_full = False

    @cached_property
    def logical(self) -> LogicalOutputs:
        return self.judge.run_at(self.dump, self.kernel_memory, self.sizes)

    def finding(self, thorough: bool) -> Finding[str] | None:
        """Finds whether it is wrong. A launch that has happened is run in full, if it is small enough."""
        budget = _TO_SHOW if self.dump in self.judge.tiles and not self.judge.sampled else _TO_FIND
        try:
            run = self._run(budget._replace(sure_cores=3 if thorough else 2))
            self.ran_in_full, mismatch = not run.sampled, self._mismatch(run)
        except IllFormedError as error:
            return self._shown(Finding(error.nodes, str(error)), None)
        if run.guessed and (mismatch or run.hazards):
            raise CannotRunError(f"its tiles differ, but only the C++ tells on which trips `{run.guessed}` runs")
        return self._shown(Finding((), ""), mismatch) if mismatch or run.hazards else None

    def explained(self, finding: Finding[str]) -> Finding[str]:
        """Finds the node at fault: runs the dump again, in full if that is not too much, and watches each call."""
        if finding.nodes or finding.message:
            return finding
        run = self._run(_TO_SHOW, blame := TileBlame(CapturedTensors(self.logical)))
        mismatch = self._mismatch(run) or finding.mismatch
        if run.hazards:
            return self._shown(Finding(run.hazards[0].nodes, str(run.hazards[0])), mismatch)
        assert mismatch
        return self._shown(blame.blame(mismatch.first.store or self.program.stores_to(mismatch.port)[0]), mismatch)

    def _shown(self, cause: Finding[str], mismatch: Mismatch | None) -> Finding[str]:
        return cause._replace(sizes=self.sizes, mismatch=mismatch, level=TiledRunner.name)

    def _run(self, budget: Budget, listener: Listener | None = None) -> GraphOutputs:
        if self.judge.sampled:
            budget = budget._replace(of_all_cores=0, elements=min(budget.elements, _TO_FIND.elements))
        return TiledRunner(self.program, budget=budget).run(self.sizes, self.kernel_memory, listener)

    def _mismatch(self, run: GraphOutputs) -> Mismatch | None:
        baseline, complete = self.judge.baseline, not (run.sampled or self.judge.sampled)
        for port in sorted(self.program.writes, key=str):
            same_for_all_tiles = port in baseline.outputs.cells and not self.dump.facts.axes.partial_results
            all_of_it = port.kind == "out" and 0 < run.count(port) == baseline.outputs.count(port)
            cover = complete and not all_of_it
            if port in run.cells and same_for_all_tiles and not cover:
                mismatch = baseline.mismatch(port, run.cells[port])
            else:
                mismatch = compare(port, run.cells.get(port), self.logical, UNROUNDED, cover)
            if mismatch:
                return mismatch
        return None
