"""One launch of a kernel's C++, with what its graphs tell of the entry and the tiles, and what is wrong with it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ascir_dump.analysis import arguments
from ascir_dump.analysis.code_lines import tensor_variables
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import phase_2_sizes
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.engines import Budget, Cells, Listener, Mismatch, Outputs, Port, Program, Write
from ascir_dump.engines.cpp.code import KernelCode
from ascir_dump.engines.cpp.layouts import tile_copy
from ascir_dump.engines.cpp.machine.core import Frame, TileCopy, TileLayout
from ascir_dump.engines.cpp.machine.gm import Argument
from ascir_dump.engines.cpp.runner import GeneratedOutputs, GeneratedRunner, Style, Tilings, choose_tilings
from ascir_dump.engines.memory import addresses, cells_by_port
from ascir_dump.errors import UNKNOWN_FORM, CodeError, KernelFaultError, TooLongError
from ascir_dump.expr import Bindings, evaluate
from ascir_dump.model import Tensor, Trait
from ascir_dump.model.names import KEPT_ELEMENTS
from ascir_dump.readers.cpp.source import CandidateFunction
from ascir_dump.verification.baseline import Baseline
from ascir_dump.verification.compare import RoundedComparison, Tolerance, compare, holes, rounded_in

_MOST_STEPS = 400_000  # of one launch
_MOST_STEPS_IN_ALL = 800_000  # of the launches at a large shape, and of the searches for unwritten cells that give up
_MOST_TILES, _END = 24, 80  # what is compared of a large kernel


def entry_arguments(first: Program, sizes: Bindings) -> list[Argument]:
    """Lists the entry's arguments: the inputs by their numbers, and then the outputs."""
    found = []
    for argument in (*arguments.inputs(first.facts), *arguments.outputs(first.facts)):
        elements = evaluate(argument.elements, sizes) if argument.is_full else None
        length = elements if isinstance(elements, int) else None
        found.append(Argument(first.ports[argument.nodes[0]], argument.dtype or "f32", length))
    return found


def with_kept_elements(
    code: JoinedCode, candidates: Sequence[CandidateFunction], first: Facts, sizes: Bindings
) -> Bindings:
    """Adds `A_org_size`, the number of results of a multi-core reduce, if these candidates have one."""
    if KEPT_ELEMENTS in sizes or not any(KEPT_ELEMENTS in candidate.function.fields for candidate in candidates):
        return sizes
    finals = (code.finals[candidate].facts for candidate in candidates if candidate in code.finals)
    if phase_1 := next((facts for facts in finals if facts.axes.partial_results), None):
        found = phase_2_sizes(phase_1, {**dict.fromkeys(phase_1.symbols, 1), **sizes})
        return {**sizes, KEPT_ELEMENTS: found.get(KEPT_ELEMENTS) or _results_of_reduces(first, sizes)}
    return {**sizes, KEPT_ELEMENTS: _results_of_reduces(first, sizes)}


def _results_of_reduces(first: Facts, sizes: Bindings) -> int:
    results = (node.outputs[0] for _, node in first.compute if node.has(Trait.COLLAPSES))
    counts = {math.prod(evaluate(repeat.formula, sizes) or 0 for repeat in y.repeats) for y in results}
    if len(counts) != 1 or 0 in counts:
        raise CodeError(f"only the final dumps tell {KEPT_ELEMENTS}, since its reduces have results of several sizes")
    return int(counts.pop())


def copy_of(code: JoinedCode, frame: Frame, new: str, old: str, order: str) -> TileCopy:
    """Gives what a Transpose or a Pad moves: by the candidate's final dump if that is here, or else by its C++."""
    candidate = next((c for c in code.source.candidates if c.function.name == frame.function), None)
    if candidate is None:
        raise CodeError(UNKNOWN_FORM)
    if final := code.finals.get(candidate):
        found = (tensor_variables(final.facts).get(name.partition("@")[0]) for name in (new, old))
        to, source = (at and tile_layout(final.facts.nodes[at[0]].outputs[at[1]], frame) for at in found)
        if to and source:
            steps = [source.strides.get(axis, 0) for axis in to.extents]
            return TileCopy(list(to.extents.values()), list(to.strides.values()), steps)
    return tile_copy(candidate.function, frame, new, old, order)


def tile_layout(y: Tensor, frame: Frame) -> TileLayout | None:
    """Gives how a tensor's tile lies in UB, on the trip that the frame is at."""
    extents, strides = {}, {}
    for axis, stride in zip(y.vectorized_axes, y.vectorized_strides, strict=False):
        repeat = y.repeat(axis)
        step = evaluate(stride.formula, frame["t"])
        extent = 1 if repeat is None or repeat.is_one else evaluate(repeat.formula, frame["t"])
        if extent is None or step is None:
            return None
        extents[axis] = min(math.ceil(extent), frame.get(f"{axis}_actual_size", math.ceil(extent)))
        strides[axis] = int(step)
    return TileLayout(extents, strides)


class TilingStrategy(NamedTuple):
    style: Style
    junk: int
    budget: Budget
    steps_to_cover: int = 0
    """The steps allowed for a run of the Stores alone, which shows that a sampled launch leaves out no cell."""


@dataclass(frozen=True)
class TestLaunch:
    runner: GeneratedRunner
    sizes: Bindings
    steps_to_cover: int
    is_real: bool = False
    """Whether these are the sizes of a launch that has happened, or that constant tiling data describes."""

    def changed(self, **options: Any) -> "TestLaunch":
        """The same launch, with other options of its runner."""
        return replace(self, runner=replace(self.runner, **options))


@dataclass(frozen=True)
class FailedLaunch:
    """A launch that an error has stopped, or that has left wrong cells."""

    trial: TestLaunch
    error: KernelFaultError | None = None
    mismatch: Mismatch | None = None
    cores_clash: bool = False
    """Whether the cells are those that two cores write with different values."""
    only_cover: bool = False
    """Whether the cells that are written were not compared."""
    quirks: Mapping[int, str] | None = None
    """What the chip's library does differently from an op, by line, if nothing else is wrong."""


class CppCheck:
    """A kernel's C++ and the baseline that it is compared with."""

    def __init__(self, joined: JoinedCode, code: KernelCode, baseline: Baseline) -> None:
        self.joined, self.code, self.baseline = joined, code, baseline
        self.arguments = entry_arguments(baseline.program, baseline.shape)
        self.is_large = baseline.outputs.sampled
        self._steps_left = _MOST_STEPS_IN_ALL
        self._comparison = baseline.graph and RoundedComparison(baseline.graph)

    def trial(self, candidates: Tilings, plan: TilingStrategy, sizes: Bindings) -> TestLaunch:
        """Makes a launch. `candidates` and `sizes` have the fields of the tiling data that are not to be chosen."""
        layout, first = partial(copy_of, self.joined), self.baseline.program.facts
        sizes = with_kept_elements(self.joined, list(candidates), first, {**self.baseline.shape, **sizes})
        tilings = choose_tilings(self.code, candidates, sizes, plan.style, sampled=True)
        runner = GeneratedRunner(self.code, self.arguments, tilings, plan.junk, plan.budget, _MOST_STEPS, layout)
        return TestLaunch(runner, sizes, plan.steps_to_cover)

    def run(self, trial: TestLaunch, listener: Listener | None = None) -> GeneratedOutputs:
        return trial.runner.run(trial.sizes, self.baseline.inputs, listener)

    def outcome(self, trial: TestLaunch) -> FailedLaunch | GeneratedOutputs:
        """Gives what is wrong with a launch, or else its run. It raises a CannotRunError where we cannot tell.

        A difference is excused if it comes only from the library's rounding, or from inputs that an op leaves open.
        """
        failure = self._outcome(trial)
        if not (isinstance(failure, FailedLaunch) and failure.mismatch):
            return failure
        if not isinstance(certain := self._outcome(trial.changed(library_quirks="certain")), FailedLaunch):
            return certain
        meant = self._outcome(trial.changed(library_quirks="none"))
        return certain if isinstance(meant, FailedLaunch) else replace(certain, quirks=meant.quirks)

    def _outcome(self, trial: TestLaunch) -> FailedLaunch | GeneratedOutputs:
        try:
            run = self._run_large(trial) if self.is_large else self.run(trial)
            return self._wrong_cells(trial, run) or run
        except KernelFaultError as error:
            return FailedLaunch(trial, error)

    def _run_large(self, trial: TestLaunch) -> GeneratedOutputs:
        """Runs a launch within the steps that are left. Even on one core, a reduce must read all of its input."""
        steps = min(max(self._steps_left, _MOST_STEPS // 20), _MOST_STEPS)
        try:
            run = self.run(trial.changed(most_steps=steps))
        except TooLongError as error:
            self._steps_left -= steps
            raise CodeError("at this shape even a sample of it takes too long", error.line) from None
        self._steps_left -= run.steps
        return run

    def _wrong_cells(self, trial: TestLaunch, run: GeneratedOutputs) -> FailedLaunch | None:
        whole = not run.sampled and not self.is_large
        some = (*run.writes[:_MOST_TILES], *run.writes[-_MOST_TILES:])
        cells = cells_by_port(map(_ends, some)) if self.is_large else run.cells
        for port in self.baseline.program.results:
            if (whole or port in cells) and (mismatch := self._mismatch(port, cells.get(port), whole)):
                return FailedLaunch(trial, mismatch=mismatch)
            if not self.is_large and (mismatch := _clash(run, port)):
                return FailedLaunch(trial, mismatch=mismatch, cores_clash=True)
        return None if whole else self._unwritten(trial, run)

    def _unwritten(self, trial: TestLaunch, run: GeneratedOutputs) -> FailedLaunch | None:
        if run.sampled:
            if (steps := min(trial.steps_to_cover, self._steps_left)) <= 0:
                return None
            try:
                run = trial.runner.stored_cells(trial.sizes, self.baseline.inputs, steps)
            except TooLongError:
                self._steps_left -= steps
                return None
        for port in self.baseline.program.results:
            if mismatch := holes(port, run.writes_to(port), self.baseline.outputs):
                return FailedLaunch(trial, mismatch=mismatch, only_cover=True)
        return None

    def _mismatch(self, port: Port, cells: Cells | None, cover: bool) -> Mismatch | None:
        cells = cells and self.baseline.outputs.affordable(port, cells)
        if self._comparison:
            return self._comparison.mismatch(port, cells, cover)
        return compare(port, cells, self.baseline.outputs, rounded_in([self.baseline.program.facts]), cover)


def _ends(write: Write) -> Write:
    """Keeps the first and the last cells of a tile. A large reference computes each cell when it is asked for."""
    where, values = (array.ravel() for array in np.broadcast_arrays(addresses(write.place), write.values))
    kept = np.r_[:_END, -_END:0] if where.size > 2 * _END else slice(None)
    return write._replace(place=where[kept], values=values[kept])


def _clash(run: GeneratedOutputs, port: Port) -> Mismatch | None:
    """Finds cells that change if the cores take their turns backwards. Between two barriers they have no order."""
    writes = [(writer, write) for writer, write in zip(run.writers, run.writes, strict=True) if write.port == port]
    if port not in run.cells or sum(write.values.size for _, write in writes) <= run.count(port):
        return None
    backwards = [write for _, write in sorted(writes, key=lambda pair: (pair[0].barriers, -pair[0].core))]
    forwards = [write for _, write in sorted(writes, key=lambda pair: pair[0])]
    return compare(port, cells_by_port(backwards)[port], Outputs(forwards), Tolerance(0))
