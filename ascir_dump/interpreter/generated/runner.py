"""The generated kernel as a runner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ascir_dump import limits
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.generated.choices import Style, choose_tiling
from ascir_dump.interpreter.generated.code import KernelCode
from ascir_dump.interpreter.generated.errors import CodeError
from ascir_dump.interpreter.generated.launch import Launch
from ascir_dump.interpreter.generated.machine.core import NAN_BYTE, Chip, Frame, TileLayout
from ascir_dump.interpreter.generated.machine.gm import Argument
from ascir_dump.interpreter.generated.tilings import Tiling
from ascir_dump.interpreter.memory import Memory
from ascir_dump.interpreter.runner import Outputs
from ascir_dump.model import chips
from ascir_dump.model.names import PARTIAL_RESULTS
from ascir_dump.readers.cpp.source import Candidate


class Budget(NamedTuple):
    """In steps. The first, second and last core of each candidate always run."""

    of_one_core: int
    of_all_cores: int
    """The other cores run only if all are likely to take no more than this."""


class GeneratedOutputs(Outputs):
    """The `node` of each write is its line."""

    def __init__(self, launch: Launch, sampled: bool) -> None:
        super().__init__(launch.writes, sampled)
        self.writers = launch.writers
        self.workspace_writes = launch.workspace_writes
        self.warnings = launch.chip.warnings
        self.steps = launch.chip.steps


@dataclass(frozen=True)
class GeneratedRunner:
    code: KernelCode
    arguments: Sequence[Argument]
    candidates: Sequence[Candidate]
    """One of each group of a schedule result, in running order."""
    tiles: Mapping[Candidate, Bindings] = field(default_factory=dict)
    """Fields of their tiling data. The others are chosen in this style."""
    style: Style = "whole"
    junk: int = NAN_BYTE
    budget: Budget | None = None
    """With none, every core runs to its end."""
    most_steps: int = limits.KERNEL_STEPS
    layout: Callable[[Frame, str], TileLayout | None] | None = None
    watcher: Callable[[Frame], None] | None = None
    name = "kernel"
    rounds = True

    def tilings(self, sizes: Bindings) -> dict[Candidate, Tiling]:
        chip, found, sizes = chips.CHIPS[self.code.source.arch], {}, dict(sizes)
        for candidate in self.candidates:
            given = {**sizes, **self.tiles.get(candidate, {})}
            found[candidate] = tiling = choose_tiling(self.code.sizer(candidate), given, self.style, chip)
            if tiling.partial_results:
                sizes[PARTIAL_RESULTS] = tiling.partial_results
        return found

    def run(self, sizes: Bindings, memory: Memory) -> GeneratedOutputs:
        return self.run_with(self.tilings(sizes), sizes, memory)

    def run_with(self, tilings: Mapping[Candidate, Tiling], sizes: Bindings, memory: Memory) -> GeneratedOutputs:
        chip = Chip(self.code.source.arch, self.code, 1, self.most_steps, self.junk)
        chip.layout, chip.watcher = self.layout, self.watcher
        launch = Launch(self.code, tilings, sizes, chip)
        values = launch.bind(self.arguments, memory)
        with np.errstate(all="ignore"):
            if self.budget is None:
                _run_all(launch, values, self.candidates)
                return GeneratedOutputs(launch, sampled=False)
            feeders = [candidate for candidate in self.candidates[:-1] if self.code.feeds_others(candidate)]
            return GeneratedOutputs(launch, not _run_some(launch, values, feeders, self.budget))


def _all_cores(launch: Launch) -> range:
    if launch.chip.cores > limits.KERNEL_CORES:
        raise CodeError(f"it needs {launch.chip.cores:,} cores with these sizes")
    return range(launch.chip.cores)


def _run_all(launch: Launch, values: Sequence[Any], candidates: Sequence[Candidate]) -> None:
    for core, call in launch.plan(values, dict.fromkeys(candidates, _all_cores(launch))):
        launch.run(core, call)


def _run_some(launch: Launch, values: Sequence[Any], feeders: Sequence[Candidate], budget: Budget) -> bool:
    """What a later group may read is written in full. Gives whether everything has run."""
    blocks = {candidate: tiling.cores for candidate, tiling in launch.tilings.items() if candidate not in feeders}
    sure = {candidate: launch.cores_of(candidate, _telling(count)) for candidate, count in blocks.items()}
    counts = {candidate.function.name: count / len(sure[candidate]) for candidate, count in blocks.items()}
    complete, foreseen = True, 0.0
    for core, call in launch.plan(values, {**{feeder: _all_cores(launch) for feeder in feeders}, **sure}):
        if call.function in counts:
            before = launch.chip.steps
            complete &= launch.run_for(core, call, budget.of_one_core)
            foreseen += (launch.chip.steps - before) * counts[call.function]
        else:
            launch.run(core, call)
    rest = {c: launch.cores_of(c, range(2, count - 1)) for c, count in blocks.items() if 3 < count <= limits.KERNEL_CORES}
    if not complete or (rest and foreseen > budget.of_all_cores):
        return False
    for core, call in launch.plan(values, rest):
        launch.run(core, call)
    return max(blocks.values()) <= limits.KERNEL_CORES


def _telling(cores: int) -> list[int]:
    """The last core has the tails, and the second shows whether its start and its caches are right."""
    return sorted({0, 1, cores - 1}) if cores > 1 else [0]
