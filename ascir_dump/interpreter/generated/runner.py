"""The generated kernel as a runner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascir_dump import limits
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.generated.code import KernelCode
from ascir_dump.interpreter.generated.errors import CodeError
from ascir_dump.interpreter.generated.launch import CodeLaunch
from ascir_dump.interpreter.generated.machine.core import NAN_BYTE, Callee, Device, Frame, TileLayout
from ascir_dump.interpreter.generated.machine.gm import Argument
from ascir_dump.interpreter.generated.tilings import Tiling
from ascir_dump.interpreter.memory import Memory
from ascir_dump.interpreter.runner import Budget, Listener, Outputs
from ascir_dump.readers.cpp.source import CandidateFunction


class GeneratedOutputs(Outputs):
    """The `node` of each write is its line."""

    def __init__(self, launch: CodeLaunch, sampled: bool) -> None:
        super().__init__(launch.writes, sampled)
        self.writers = launch.writers
        self.workspace_writes = launch.workspace_writes
        self.warnings = launch.chip.warnings
        self.steps = launch.chip.steps


@dataclass(frozen=True)
class GeneratedRunner:
    code: KernelCode
    arguments: Sequence[Argument]
    tilings: Mapping[CandidateFunction, Tiling]
    """One candidate of each group of a schedule result, in running order, with its tiling data."""
    junk: int = NAN_BYTE
    budget: Budget | None = None
    """With none, every core runs to its end."""
    most_steps: int = limits.KERNEL_STEPS
    layout: Callable[[Frame, str], TileLayout | None] | None = None
    library_quirks: bool = True
    in_step: bool = True
    """Whether cores that take the same path may run as one, where all are to run."""
    name = "kernel"
    rounds = True

    @property
    def in_full(self) -> list[CandidateFunction]:
        """The candidates that no budget may cut short."""
        return [candidate for candidate in self.tilings if self.code.runs_in_full(candidate, list(self.tilings))]

    def run(self, sizes: Bindings, memory: Memory, listener: Listener | None = None) -> GeneratedOutputs:
        """Of the sizes, it takes only those of the workspace's tensors. The tilings have the others."""
        launch = self._launch(self.code, sizes, self.most_steps, listener)
        values = launch.bind(self.arguments, memory)
        with np.errstate(all="ignore"):
            if self.budget is None:
                _run_all(launch, values, self.in_step and listener is None)
                return GeneratedOutputs(launch, sampled=False)
            return GeneratedOutputs(launch, not _run_some(launch, values, self.in_full, self.budget))

    def stored_cells(self, sizes: Bindings, memory: Memory, most_steps: int) -> GeneratedOutputs:
        """Runs only the Stores of all cores, with zeros for values."""
        routines = {function.name: self.code[function.name] for function in self.code.source.dispatchers}
        routines |= {candidate.function.name: self.code.only_stores(candidate) for candidate in self.tilings}
        launch = self._launch(routines, sizes, most_steps, None)
        _run_all(launch, launch.bind(self.arguments, memory), self.in_step)
        return GeneratedOutputs(launch, sampled=False)

    def _launch(
        self, routines: Mapping[str, Callee], sizes: Bindings, most_steps: int, listener: Listener | None
    ) -> CodeLaunch:
        watcher = listener.on_statement if listener else None
        chip = Device(self.code.source.arch, routines, most_steps, self.junk, self.layout, watcher, self.library_quirks)
        return CodeLaunch(self.code, self.tilings, sizes, chip)


def _all_cores(launch: CodeLaunch) -> range:
    if launch.chip.cores > limits.KERNEL_CORES:
        raise CodeError(f"it needs {launch.chip.cores:,} cores with these sizes")
    return range(launch.chip.cores)


def _run_all(launch: CodeLaunch, values: Sequence[Any], in_step: bool) -> None:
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


def _run_some(launch: CodeLaunch, values: Sequence[Any], in_full: Sequence[CandidateFunction], budget: Budget) -> bool:
    """Gives whether everything has run."""
    blocks = {
        candidate: range(tiling.cores) for candidate, tiling in launch.tilings.items() if candidate not in in_full
    }
    sure = {candidate: budget.sure_among(len(own)) for candidate, own in blocks.items()}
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
