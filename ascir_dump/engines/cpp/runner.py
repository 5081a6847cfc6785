"""The generated kernel as a runner, on tile and block sizes that the host could choose too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ascir_dump import limits
from ascir_dump.engines import Budget, Listener, Memory, Outputs
from ascir_dump.engines.cpp.code import KernelCode
from ascir_dump.engines.cpp.launch import CodeLaunch
from ascir_dump.engines.cpp.machine.core import NAN_BYTE, CopyFinder, Device, Quirks, Routines
from ascir_dump.engines.cpp.machine.gm import Argument
from ascir_dump.engines.cpp.machine.tensors import round_up
from ascir_dump.engines.cpp.tilings import Split, Tiling, TilingDataBuilder
from ascir_dump.engines.inputs.sizes import with_a_tail
from ascir_dump.errors import CodeError
from ascir_dump.expr import Bindings
from ascir_dump.model import CHIPS, Chip
from ascir_dump.model.names import PARTIAL_RESULTS
from ascir_dump.readers.cpp.source import CandidateFunction

Style = Literal["tails", "whole", "aligned", "ones"]
"""How to choose tile and block sizes.
"tails": several tiles along each axis and three or more trips a core, and the last of each runs short.
"whole": tiles as large as fit. "aligned": multiples of 8, as the solver prefers. "ones": the least.
"""

Tilings = Mapping[CandidateFunction, Bindings]
"""The candidates of one launch, each with what is known of its tiling data."""

_MOST_REDUCED_TILES = 12
_PIECES = 4
_TRIPS = 3  # so that each of two slots is used again


def choose_tilings(
    code: KernelCode, candidates: Tilings, sizes: Bindings, style: Style = "whole", sampled: bool = False
) -> dict[CandidateFunction, Tiling]:
    """Completes the tiling data of each candidate of a launch, from the fields that `candidates` gives it."""
    found, sizes = {}, dict(sizes)
    for candidate, fields in candidates.items():
        few = sampled and code.runs_in_full(candidate, list(candidates))
        tiling = _tiling(code.builder(candidate), {**sizes, **fields}, style, CHIPS[code.source.arch], few)
        found[candidate] = tiling
        if tiling.partial_results:
            sizes[PARTIAL_RESULTS] = tiling.partial_results
    return found


def _tiling(builder: TilingDataBuilder, given: Bindings, style: Style, chip: Chip, few_tiles: bool) -> Tiling:
    """Chooses sizes that fit the UB, or else tiles of 1. `few_tiles` is for a candidate that must run in full."""
    most: dict[str, int] = {}
    # Arch 3510's Compare takes an operand of 32 bytes for a scalar. One short row is that, so we never make one up.
    least, cores = 2 if builder.compares_rows else 1, chip.cores

    def choose(split: Split) -> int:
        if split.is_block:
            return _block(split.length, style, cores)
        size = max(_tile(split.length, style, few_tiles), least)
        # A reduce stores nothing until it has seen all its tiles.
        if builder.reduces and size * _MOST_REDUCED_TILES < split.length:
            size = round_up(-(-split.length // _MOST_REDUCED_TILES), 8 if style == "aligned" else 1)
        return min(size, split.length, most.get(split.field, chip.ub_bytes))

    while (tiling := builder.tiling(given, choose)).ub_bytes > chip.ub_bytes:
        tiles = {s.field: tiling.fields[s.field] for s in tiling.splits if not s.is_block and s.field not in given}
        largest = max(tiles, key=tiles.__getitem__, default=None)
        if largest is None or tiles[largest] == 1:
            return tiling
        share = max(min(chip.ub_bytes / tiling.ub_bytes, 0.75), 0.5 if len(tiles) > 1 else 0)
        most[largest] = max(int(tiles[largest] * share), 1)
    if tiling.cores > chip.cores:  # phase 1 of a reduce shares its cores with the kept tiles
        cores = max(chip.cores * chip.cores // tiling.cores, 1)
        return builder.tiling(given, choose)
    return tiling


def _tile(whole: int, style: Style, few: bool) -> int:
    if style == "whole":
        return whole
    if style == "aligned":
        return round_up(max(whole // 2, 1), 8) if few else 8 if whole <= 64 else 32
    if style == "ones":
        return whole if few and whole > _PIECES else 1
    pieces = _PIECES - 1 if few else _PIECES
    return with_a_tail(whole, max(-(-whole // pieces), 2)) if whole > _PIECES else 1 + (whole == 3)


def _block(whole: int, style: Style, cores: int) -> int:
    """Chooses a block size. Where the cores are sampled, the last should come to its tail soon."""
    least = max(-(-whole // cores), min(_TRIPS if style == "tails" else 2, whole - 1), 1)
    if least <= _TRIPS:
        return with_a_tail(whole, least)
    return min(range(least, least + min(least, 64)), key=lambda size: max(whole % size or size, _TRIPS))


class GeneratedOutputs(Outputs):
    """What a launch has written. The `node` of each write is its line."""

    def __init__(self, launch: CodeLaunch, sampled: bool) -> None:
        super().__init__(launch.writes, sampled)
        self.writers = launch.writers
        self.workspace_writes = launch.workspace_writes
        self.warnings = launch.chip.warnings
        self.quirks = launch.chip.quirks
        self.steps = launch.chip.steps


@dataclass(frozen=True)
class GeneratedRunner:
    code: KernelCode
    arguments: Sequence[Argument]
    tilings: Mapping[CandidateFunction, Tiling]
    """One candidate of each group of a schedule result, in running order, with its tiling data."""
    junk: int = NAN_BYTE
    budget: Budget | None = None
    """How much to run. With none, every core runs to its end."""
    most_steps: int = limits.KERNEL_STEPS
    layout: CopyFinder | None = None
    library_quirks: Quirks = "all"
    in_step: bool = True
    """Whether cores that take the same path may run as one, where all are to run."""

    @property
    def in_full(self) -> list[CandidateFunction]:
        """The candidates that no budget may cut short."""
        return [candidate for candidate in self.tilings if self.code.runs_in_full(candidate, list(self.tilings))]

    def run(self, sizes: Bindings, memory: Memory, listener: Listener | None = None) -> GeneratedOutputs:
        """Runs one launch. `sizes` are only for the workspace's tensors: the tilings have the others."""
        launch = self._launch(self.code.routine, sizes, self.most_steps, listener)
        values = launch.bind(self.arguments, memory)
        with np.errstate(all="ignore"):
            if self.budget is None:
                _run_all(launch, values, self.in_step and listener is None)
                return GeneratedOutputs(launch, sampled=False)
            return GeneratedOutputs(launch, not _run_some(launch, values, self.in_full, self.budget))

    def stored_cells(self, sizes: Bindings, memory: Memory, most_steps: int) -> GeneratedOutputs:
        """Runs only the Stores of all cores, with zeros for values."""
        launch = self._launch(self.code.only_stores, sizes, most_steps, None)
        _run_all(launch, launch.bind(self.arguments, memory), self.in_step)
        return GeneratedOutputs(launch, sampled=False)

    def _launch(self, routines: Routines, sizes: Bindings, most_steps: int, listener: Listener | None) -> CodeLaunch:
        watcher = listener.on_statement if listener else None
        chip = Device(self.code.source.arch, routines, most_steps, self.junk, self.layout, watcher, self.library_quirks)
        return CodeLaunch(self.code, self.tilings, sizes, chip)


def _all_cores(launch: CodeLaunch) -> range:
    if launch.chip.cores > limits.KERNEL_CORES:
        raise CodeError(f"it needs {launch.chip.cores:,} cores with these sizes")
    return range(launch.chip.cores)


def _run_all(launch: CodeLaunch, values: Sequence[Any], in_step: bool) -> None:
    """Runs every core, in step where it can. A candidate's last core has the tails, and so runs alone."""
    calls = launch.plan(values, dict.fromkeys(launch.tilings, _all_cores(launch)))
    if in_step and all(map(launch.code.may_run_in_step, launch.tilings)):
        for candidate, tiling in launch.tilings.items():
            name, alike = candidate.function.name, set(launch.cores_of(candidate, range(tiling.cores - 1)))
            band = [(core, call) for core, call in calls if call.function == name and core.index in alike]
            if len(band) > 1 and launch.run_in_step(band):
                calls = [pair for pair in calls if pair not in band]
    for core, call in calls:
        launch.run(core, call)


def _run_some(launch: CodeLaunch, values: Sequence[Any], in_full: Sequence[CandidateFunction], budget: Budget) -> bool:
    """Runs the cores that the budget allows, and gives whether everything has run."""
    blocks = {c: tiling.cores for c, tiling in launch.tilings.items() if c not in in_full}
    sure = {c: budget.sure_among(count) for c, count in blocks.items()}
    shares = {c.function.name: count / len(sure[c]) for c, count in blocks.items()}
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
    others = {c: launch.cores_of(c, [block for block in range(blocks[c]) if block not in sure[c]]) for c in blocks}
    for core, call in launch.plan(values, others):
        launch.run(core, call)
    return True
