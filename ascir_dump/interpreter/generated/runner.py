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
from ascir_dump.interpreter.generated.machine.core import NAN_BYTE, Callee, Chip, Frame, TileLayout
from ascir_dump.interpreter.generated.machine.gm import Argument
from ascir_dump.interpreter.generated.tilings import Tiling
from ascir_dump.interpreter.memory import Memory
from ascir_dump.interpreter.runner import Outputs
from ascir_dump.model import chips
from ascir_dump.model.names import PARTIAL_RESULTS
from ascir_dump.readers.cpp.source import Candidate


class Budget(NamedTuple):
    """How much of a launch to run, in steps."""

    of_one_core: int
    of_all_cores: int = 0
    """The cores that are not sure to run do so only if all are likely to take no more than this."""
    sure_cores: int = 3
    """The last has the tails. The second shows whether its start and its caches are right. Then comes the first."""
    least_trips: int = 2
    """Those of a core, however long they take."""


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
    departs: bool = True
    in_step: bool = True
    """Whether cores that take the same path may run as one, where all are to run."""
    name = "kernel"
    rounds = True

    def tilings(self, sizes: Bindings) -> dict[Candidate, Tiling]:
        chip, found, sizes = chips.CHIPS[self.code.source.arch], {}, dict(sizes)
        for candidate in self.candidates:
            given = {**sizes, **self.tiles.get(candidate, {})}
            few = self.budget is not None and self.runs_in_full(candidate)
            found[candidate] = tiling = choose_tiling(self.code.sizer(candidate), given, self.style, chip, few)
            if tiling.partial_results:
                sizes[PARTIAL_RESULTS] = tiling.partial_results
        return found

    def run(self, sizes: Bindings, memory: Memory) -> GeneratedOutputs:
        return self.run_with(self.tilings(sizes), sizes, memory)

    def run_with(self, tilings: Mapping[Candidate, Tiling], sizes: Bindings, memory: Memory) -> GeneratedOutputs:
        launch = self._launch(self.code, tilings, sizes, self.most_steps)
        values = launch.bind(self.arguments, memory)
        with np.errstate(all="ignore"):
            if self.budget is None:
                _run_all(launch, values, self.in_step and self.watcher is None)
                return GeneratedOutputs(launch, sampled=False)
            in_full = [candidate for candidate in self.candidates if self.runs_in_full(candidate)]
            return GeneratedOutputs(launch, not _run_some(launch, values, in_full, self.budget))

    def stored_cells(
        self, tilings: Mapping[Candidate, Tiling], sizes: Bindings, memory: Memory, most_steps: int
    ) -> GeneratedOutputs:
        """Of all cores, with zeros for values. Nothing else is computed."""
        routines = {function.name: self.code[function.name] for function in self.code.source.dispatchers}
        routines |= {candidate.function.name: self.code.only_stores(candidate) for candidate in self.candidates}
        launch = self._launch(routines, tilings, sizes, most_steps)
        _run_all(launch, launch.bind(self.arguments, memory), self.in_step)
        return GeneratedOutputs(launch, sampled=False)

    def runs_in_full(self, candidate: Candidate) -> bool:
        """What a later group may read must all be written. And to cut a core short would hide an endless loop."""
        feeds_others = candidate != self.candidates[-1] and self.code.feeds_others(candidate)
        return feeds_others or not self.code[candidate.function.name].always_ends

    def _launch(
        self, routines: Mapping[str, Callee], tilings: Mapping[Candidate, Tiling], sizes: Bindings, most_steps: int
    ) -> Launch:
        chip = Chip(self.code.source.arch, routines, most_steps, self.junk, self.layout, self.watcher, self.departs)
        return Launch(self.code, tilings, sizes, chip)


def _all_cores(launch: Launch) -> range:
    if launch.chip.cores > limits.KERNEL_CORES:
        raise CodeError(f"it needs {launch.chip.cores:,} cores with these sizes")
    return range(launch.chip.cores)


def _run_all(launch: Launch, values: Sequence[Any], in_step: bool) -> None:
    """The last core of a candidate has the tails, and so goes its own way."""
    calls = launch.plan(values, dict.fromkeys(launch.tilings, _all_cores(launch)))
    if in_step and all(map(launch.code.may_run_in_step, launch.tilings)):
        for candidate, tiling in launch.tilings.items():
            alike = set(launch.cores_of(candidate, range(tiling.cores - 1)))
            band = [
                (core, call) for core, call in calls if call.function == candidate.function.name and core.index in alike
            ]
            if len(band) > 1 and launch.run_in_step(band):
                calls = [pair for pair in calls if pair not in band]
    for core, call in calls:
        launch.run(core, call)


def _run_some(launch: Launch, values: Sequence[Any], in_full: Sequence[Candidate], budget: Budget) -> bool:
    """Gives whether everything has run."""
    blocks = {
        candidate: range(tiling.cores) for candidate, tiling in launch.tilings.items() if candidate not in in_full
    }
    sure = {
        c: list(dict.fromkeys([*own[-1:], *own[1:2], 0, *own[: budget.sure_cores]]))[: budget.sure_cores]
        for c, own in blocks.items()
    }
    shares = {c.function.name: len(own) / len(sure[c]) for c, own in blocks.items()}
    cores = {c: _all_cores(launch) if c in in_full else launch.cores_of(c, sure[c]) for c in launch.tilings}
    complete, foreseen = True, 0.0
    for core, call in launch.plan(values, cores):
        if call.function in shares:
            before = launch.chip.steps
            complete &= launch.run_for(core, call, budget.of_one_core, budget.least_trips)
            foreseen += (launch.chip.steps - before) * shares[call.function]
        else:
            launch.run(core, call)
    if not complete or (foreseen > budget.of_all_cores and any(share > 1 for share in shares.values())):
        return False
    others = {c: launch.cores_of(c, [block for block in own if block not in sure[c]]) for c, own in blocks.items()}
    for core, call in launch.plan(values, others):
        launch.run(core, call)
    return True
