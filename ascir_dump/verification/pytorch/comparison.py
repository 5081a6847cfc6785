"""Compare a script with a loop IR, on flat buffers.

First with no float rounded, where they must agree closely. Then in their real dtypes, which shows a constant or an
integer that the script holds in too narrow a float.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from ascir_dump.analysis.computations import constants
from ascir_dump.engines import Arithmetic, Array, Cells, Geometry, Memory, Mismatch, Outputs, Port
from ascir_dump.engines.arithmetic import is_float
from ascir_dump.engines.graph.runner import MOST_ELEMENTS, GraphOutputs
from ascir_dump.engines.inputs import seeded
from ascir_dump.engines.inputs.seeded import FINITE_ENOUGH, USUAL, Inputs, Need, Spread
from ascir_dump.engines.loop_ir.runner import InductorRunner, LoopOutputs
from ascir_dump.engines.memory import NO_NODE, Place, Source, span
from ascir_dump.engines.shortening import Axes, first_of, shortened
from ascir_dump.errors import CannotRunError
from ascir_dump.expr import Bindings
from ascir_dump.model import dtypes
from ascir_dump.readers.inductor.index import Sizes
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.verification.compare import Tolerance, beyond_rounding, compare, rounded_to, roundings
from ascir_dump.verification.pytorch.script import Script, with_meanings
from ascir_dump.verification.trial import PART_OF_ITS_LOOPS, LevelResult

_HALVES = [1.5, -1.5, 2.5, -2.5]  # where the ways of rounding differ
_BEYOND_F32 = 2**24 + 1
_LARGEST_BOUND = 1e5  # a larger constant stands for infinity, as in a mask
_MOST_INTEGERS = 3
_TRUTHS = ("mask", "truth")
_LONGEST_REDUCE, _PART_OF_A_REDUCE = 2**20, 1009
_UNROUNDED = Tolerance(1e-6, least_atol=1e-30)  # a constant may have been printed from an f32


def shapes_to_try(loop_ir: LoopIr, sizes: Sizes, given: Bindings) -> list[dict[str, int]]:
    """Gives the traced sizes, and others that all differ. Each set has PyTorch's symbols and the script's.

    PyTorch's guards are not in the folder. Larger sizes keep their lower bounds, and multiples keep their divisors.
    """
    named = sorted({*loop_ir.symbols, *(name for meaning in sizes.meanings.values() for name in meaning.symbols)})
    fixed = {meaning.text: given[name] for name, meaning in sizes.meanings.items() if name in given}
    traced = {name: sizes.traced.get(name, 12 * (position + 1)) for position, name in enumerate(named)}
    indexes = (index for node in loop_ir.nodes for index in (*node.body.ranges.values(), *node.body.indexes.values()))
    divides = any(re.search(r"[/%]|Mod|Div", i.text) for i in (*indexes, *sizes.meanings.values()))
    other: dict[str, int] = {}
    for name, value in traced.items():
        larger = count(2 * value, value or 1) if divides else count(value + 1 + value % 2, 2)
        other[name] = next(size for size in larger if size not in other.values())
    shapes = [with_meanings({**sizes.traced, **values, **fixed}, sizes.meanings) for values in (traced, other)]
    return shapes[:1] if shapes[0] == shapes[1] else shapes


class Values(NamedTuple):
    """Where the inputs lie. Masks and indexes stay as they are."""

    floats: Spread = USUAL
    integers_near: int | None = None

    def __str__(self) -> str:
        if self.integers_near is not None:
            return f"with integers near {self.integers_near:,}"
        return "" if self.floats is USUAL else f"with inputs from {self.floats.low:g} to {self.floats.high:g}"


class TrialInputs:
    def __init__(self, script: Script, sizes: Bindings) -> None:
        self.script, self.sizes, loop_ir, parts = script, sizes, script.loop_ir, []
        for program in script.programs:
            with program.locating_errors():
                parts.append(Inputs(program, Geometry(program.facts, script.sizes_of(program, sizes)), script.seed))
        self.inputs = parts[0]
        needs = {port: need for part in reversed(parts) for port, need in part.needs.items()}
        for program in script.transposers:  # a copy's reader tells how its values are used
            for source, copy in zip(program.reads, program.writes, strict=False):
                if copy in needs and needs[copy].use != "any":
                    needs[source] = needs[source]._replace(use=needs[copy].use, limit=needs[copy].limit)
        for number, name in enumerate(loop_ir.inputs):
            # The script spells a mask as u8. A bf16 is left for the loads to round: NumPy is slow to import that type.
            need, dtype = needs.get(Port("in", number), Need("", 1000)), loop_ir.dtype(name)
            needs[Port("in", number)] = need._replace(dtype="f32" if dtype == "bf16" else dtype)
        self.inputs.needs = needs
        self.constants = sorted(set(_constants(script)), key=abs, reverse=True)
        compared = [constant for part in parts for constant in part.special]
        self.inputs.special = list(dict.fromkeys([*compared, *_HALVES]))
        self.inputs.not_finite = any(step.method in ("isnan", "isinf") for step in loop_ir.steps)
        numbers = {port: need for port, need in needs.items() if need.dtype != "i1" and need.use not in _TRUTHS}
        self._floats = [port for port, need in numbers.items() if is_float(need.dtype)]
        self._integers = [port for port, need in numbers.items() if not is_float(need.dtype) and need.use == "any"]

    def ranges(self) -> Iterator[Values]:
        """Yields further ranges: positive, so small that an epsilon counts, and so large that a bound does."""
        floats = [abs(constant) for constant in self.constants if 0 < abs(constant) <= _LARGEST_BOUND]
        if self._floats:
            yield Values(Spread(0.1, 3))
        if self._floats and floats and floats[-1] < 0.01:
            yield Values(Spread(-(small := max(floats[-1], 1e-8) ** 0.5), small))
        if self._floats and floats and floats[0] > USUAL.high:
            yield Values(Spread(-2 * floats[0], 2 * floats[0]))
        yield from self.large_integers()

    def large_integers(self) -> list[Values]:
        """Gives integers near each constant that they may be compared with, and some too large for an f32."""
        integers = [c for c in self.constants if isinstance(c, int) and 4 < abs(c) < 2**53][:_MOST_INTEGERS]
        wide = any(self.inputs.needs[port].dtype[1:] in ("32", "64") for port in self._integers)
        wanted = dict.fromkeys([*integers, *([_BEYOND_F32] if wide else [])])
        return [Values(integers_near=near) for near in wanted] if self._integers else []

    def run_within(self, values: Values, rounds: bool = False) -> "ScriptRun":
        spreads = dict.fromkeys(self._floats, values.floats)
        if (near := values.integers_near) is not None:  # an integer is drawn as twice a float
            spreads |= dict.fromkeys(self._integers, Spread(near / 2 - 1.5, near / 2 + 1))
        self.inputs.spreads = spreads
        return ScriptRun(self.script, self.sizes, self.inputs, values, rounds)


def _constants(script: Script) -> Iterator[float]:
    """Yields the finite constants of the script and of the loop IR, since either may be the one that is off."""
    values = [step.arguments[0] for step in script.loop_ir.steps if step.method == "constant" and step.arguments]
    values += constants(*(program.facts for program in script.programs))
    return (value for value in values if isinstance(value, int | float) and abs(value) < math.inf)


@dataclass(frozen=True)
class ScriptRun:
    """One run of a script and of its loop IR, on the same inputs."""

    script: Script
    sizes: Bindings
    memory: Memory
    values: Values
    """Where the inputs of that memory lie."""
    rounds: bool = False
    most_elements: int = MOST_ELEMENTS

    @cached_property
    def found(self) -> dict[Port, GraphOutputs]:
        return self.script.run(self.sizes, self.memory, self.rounds)

    @property
    def finite(self) -> dict[Port, float]:
        """The share of finite cells in each output."""
        outputs = sorted(port for port in self.found if port.kind == "out")
        return {port: seeded.finite_share(self.found[port].cells[port]) for port in outputs}

    def reference(self, rounds: bool, casts: Arithmetic | None = None) -> LoopOutputs:
        return InductorRunner(self.script.loop_ir, rounds, casts, self.most_elements).run(self.sizes, self.memory)

    def _other_roundings(self) -> Iterator[LoopOutputs]:
        """Runs the loop IR exactly, and with other roundings. A script may round wherever that names a narrow float."""
        yield self.reference(rounds=False)
        for casts in roundings(has_sums=any(node.reduced for node in self.script.loop_ir.nodes)):
            yield self.reference(casts.rounds, casts)

    def judged(self, port: Port, cells: Cells | None, expected: Outputs, cover: bool) -> Mismatch | None:
        """Compares cells with the loop IR's. With `cover`, one that only the loop IR writes is wrong too."""
        tolerance = rounded_to(_floats(self.script.loop_ir)) if self.rounds else _UNROUNDED
        mismatch = compare(port, cells, expected, tolerance, cover)
        if mismatch and self.rounds and cells:
            return beyond_rounding(mismatch, tolerance, self._other_roundings())
        return mismatch

    @cached_property
    def mismatch(self) -> Mismatch | None:
        """The first output that differs. The loop IR runs first: where it is not defined, a script may do anything."""
        expected, found = self.reference(self.rounds), self.found
        for port in sorted({*self.script.ports("out"), *expected.cells}):
            sampled = port in found and found[port].sampled
            mismatch = self.judged(port, found[port].cells[port] if port in found else None, expected, not sampled)
            if mismatch or (mismatch := _unwritten(port, found[port], expected) if sampled else None):
                return mismatch
        return None


def _unwritten(port: Port, found: GraphOutputs, expected: LoopOutputs) -> Mismatch | None:
    """Finds unwritten cells in a sampled output. The sample has only written ones, so it goes by their number."""
    if found.count(port) == expected.count(port):
        return None
    ends = expected.ends(port)
    (values, written), (right, due) = found.lookup(port, ends), expected.lookup(port, ends)
    if written.all():
        counts = f"{found.count(port):,} cells of {port}, and the loop IR {expected.count(port):,}"
        raise CannotRunError(f"the script writes {counts}; it is too large to tell which")
    return Mismatch(port, Cells(ends, values, np.full(ends.shape, NO_NODE)), right, written, due, ~written)


def _floats(loop_ir: LoopIr) -> set[str]:
    named = {argument for step in loop_ir.steps for argument in step.arguments[:3] if isinstance(argument, str)}
    named |= {layout.dtype for layout in loop_ir.layouts.values()}
    return set(filter(dtypes.is_any_float, named))


def _is_cut_alike(run: ScriptRun) -> bool:
    """Whether both sides write the same cells, and read up to the same cell of some input that is reduced."""
    ends: tuple[dict[Port, int], ...] = ({}, {})

    def noting(side: int) -> Memory:
        return lambda port: _Noted(run.memory(port), port, ends[side])

    run.script.run(run.sizes, noting(0), False)
    replace(run, memory=noting(1)).reference(rounds=False)
    is_placed = run.mismatch is not None and (run.mismatch.written == run.mismatch.due).all()
    return is_placed and any(end >= _PART_OF_A_REDUCE - 1 and end == ends[1].get(port) for port, end in ends[0].items())


class _Noted(NamedTuple):
    """An input that notes the highest address which is read."""

    source: Source
    port: Port
    ends: dict[Port, int]

    def read(self, place: Place) -> Array:
        self.ends[self.port] = max(span(place)[1], self.ends.get(self.port, 0))
        return self.source.read(place)


class ScriptCheck:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.sampled = False
        self.sizes: Bindings = {}
        """The sizes that it has tried last."""
        self._telling = Values()
        """The first inputs on which the outputs are finite, or else the best."""
        self.finite: dict[Port, float] = {}
        """The highest share of finite cells that each output has had. NaN equals NaN, whatever went wrong."""

    def first_wrong(self, shapes: Sequence[Bindings]) -> ScriptRun | None:
        """Tries the first shape on all ranges, and the others on one. Those may break a guard of PyTorch's."""
        self.sizes = shapes[0]
        self._shorten(shapes[0])
        wrong, is_shortened = self._in_full(shapes[0]), bool(self.script.loop_ir.part)
        if wrong and is_shortened and not _is_cut_alike(wrong):
            raise CannotRunError("it differs on a part of its long reduce, which may be another part in the loop IR")
        if wrong or is_shortened:
            return wrong
        for sizes in shapes[1:]:
            try:
                trial = TrialInputs(self.script, sizes).run_within(self._telling)
                trial.reference(rounds=False)
            except CannotRunError:
                continue
            self.sizes = sizes
            if self._mismatch(trial):
                return trial
        return None

    def _shorten(self, sizes: Bindings) -> None:
        """Makes both sides take only the first elements of a long reduce."""
        programs, part = list(self.script.programs), {}
        for position, program in enumerate(programs):
            with program.locating_errors():
                axes = Axes(program, Geometry(program.facts, self.script.sizes_of(program, sizes)))
            if axes.reduce_length > _LONGEST_REDUCE and axes.reduced.isdisjoint(axes.pieces):
                roots = {root: length for root, length in axes.lengths.items() if root in axes.reduced}
                cut = dict(zip(roots, first_of(list(roots.values()), _PART_OF_A_REDUCE), strict=True))
                programs[position], part[axes.reduce_length] = shortened(program, axes, cut), math.prod(cut.values())
        if part:
            loop_ir = replace(self.script.loop_ir, part=tuple(part.items()))
            self.script, self.sampled = replace(self.script, programs=programs, loop_ir=loop_ir), True

    def _in_full(self, sizes: Bindings) -> ScriptRun | None:
        inputs, best = TrialInputs(self.script, sizes), -1.0
        planned = [Values(), *inputs.ranges()]
        for position, values in enumerate([*planned, *map(Values, seeded.OTHER_SPREADS)]):
            if position >= len(planned) and min(self.finite.values(), default=1) >= FINITE_ENOUGH:
                break
            if self._mismatch(trial := inputs.run_within(values)):
                return trial
            if best < FINITE_ENOUGH and (finite := min(trial.finite.values(), default=1)) > best:
                best, self._telling = finite, values
        if not self.script.rounds_below("f64" if "f64" in _floats(self.script.loop_ir) else "f32"):
            return None
        for values in (self._telling, *inputs.large_integers()):
            if self._mismatch(trial := inputs.run_within(values, rounds=True)):
                return trial
        return None

    def _mismatch(self, trial: ScriptRun) -> Mismatch | None:
        """Runs the trial. If it agrees, this notes how much was sampled and how much is finite."""
        if trial.mismatch is None:
            self.sampled |= any(outputs.sampled for outputs in trial.found.values())
            if not trial.rounds:
                self.finite = {port: max(share, self.finite.get(port, 0)) for port, share in trial.finite.items()}
        return trial.mismatch

    def add_doubts(self, result: LevelResult) -> None:
        """Notes what limits the worth of an agreement."""
        result.sampled |= self.sampled
        result.notes += [PART_OF_ITS_LOOPS] if self.script.loop_ir.part else []
        for port in (port for port, share in self.finite.items() if share < seeded.FINITE_AT_LEAST):
            reason = f"{port} is not finite for any inputs that we tried, so agreement says little"
            result.cannot_tell(self.script.programs[-1].facts.dump.file, reason)
