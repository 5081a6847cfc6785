"""The generated kernel as a runner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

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


class GeneratedOutputs(Outputs):
    """The `node` of each write is its line."""

    def __init__(self, launch: Launch, sampled: bool) -> None:
        super().__init__(launch.writes, sampled)
        self.writers = launch.writers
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
    steps_a_core: int | None = None
    """With a number it samples: of each candidate, the first, second and last core run for about that long."""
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
        in_full = self.candidates if self.steps_a_core is None else self._feeding_others()
        if in_full and chip.cores > limits.KERNEL_CORES:
            raise CodeError(f"it needs {chip.cores:,} cores with these sizes", self.code.entry.line)
        cores = {
            candidate: range(chip.cores) if candidate in in_full else launch.cores_of(candidate, _telling(tiling.cores))
            for candidate, tiling in tilings.items()
        }
        sampled = any(len(set(cores[candidate])) < tiling.cores for candidate, tiling in tilings.items())
        whole = {candidate.function.name for candidate in in_full}
        with np.errstate(all="ignore"):
            for core, call in launch.plan(launch.bind(self.arguments, memory), cores):
                if call.function in whole:
                    launch.run(core, call)
                else:
                    sampled |= not launch.run_for(core, call, self.steps_a_core or 0)
        return GeneratedOutputs(launch, sampled)

    def _feeding_others(self) -> list[Candidate]:
        """What a later group may read must all be written."""
        return [candidate for candidate in self.candidates[:-1] if self.code.feeds_others(candidate)]


def _telling(cores: int) -> list[int]:
    """The last core has the tails, and the second shows whether its start and its caches are right."""
    return sorted({0, min(1, cores - 1), cores - 1})
