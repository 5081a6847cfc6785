"""Each candidate's sizes at one shape: the tiling code's where it needs no cost model, else the largest that fit."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import phase_2_sizes, shape_symbols, tile_symbols
from ascir_dump.analysis.shapes import long_axes, reduced_axes
from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.launch import Candidate, Launch
from ascir_dump.expr import Bindings, Formula, evaluate, product, substitute
from ascir_dump.model import TILING_MARGIN, Axis, Chip, Target, Tensor, Trait, dtypes
from ascir_dump.model.axes import INNER
from ascir_dump.model.names import PHASE_2_SIZES, is_from_8_5

Sizes = dict[str, int]


class Thresholds(NamedTuple):
    """The share of the UB to which a tile shrinks in balanced mode, and the share of cores that it must gain."""

    ub: float
    cores: float


_ON_3510, _ON_2201 = Thresholds(0.01, 1), Thresholds(0.1, 0.4)
_PHASE_1_UB = 0.1  # on 3510
_SHORTEST_TRANSFER = 128  # bytes, on 3510
_SHORT_ROW = {"2201": 512, "3510": 128}
_LONG_REDUCE = 256


class NoSizesError(Exception):
    """Why a candidate's sizes cannot be worked out."""


class Solver:
    def __init__(self, facts: Facts, given: Bindings, chip: Chip) -> None:
        """Sets up the search. `given` has the shape, and may fix some tile and block sizes."""
        self.facts, self.chip = facts, chip
        self.given = {name: value for name, value in given.items() if name in facts.symbols}
        self.budget = chip.ub_bytes - TILING_MARGIN
        self.total = substitute(facts.budget.total, self.given)
        inner = [axis for axis in facts.axes.of_type(*INNER) if axis.size.text in axis.size.symbols - self.given.keys()]
        self.tiles = {axis.size.text: axis for axis in inner if axis.type == "tile_inner"}
        self.smallest = dict.fromkeys(self.tiles, 1)
        self.block = next((axis for axis in inner if axis.type == "block_inner"), None)
        if facts.cube_tiled:
            raise NoSizesError("a cube kernel has tiling data of its own, which no dump holds")
        if facts.budget.doubt:
            raise NoSizesError(facts.budget.doubt)
        if set(tile_symbols(facts)) - self.given.keys() != {axis.size.text for axis in inner}:
            raise NoSizesError("its tile sizes are formulas")

    def _value(self, formula: Formula, sizes: Bindings) -> int:
        if (value := evaluate(formula, {**self.given, **sizes})) is None:
            raise NoSizesError(f"the size {formula} has no value")
        return math.ceil(value)

    def _whole(self, inner: Axis, sizes: Bindings) -> int:
        """The size of the axis that it is cut from."""
        parents = (self.facts.axes.get(name) for name in inner.parents)
        return max(self._value(product(axis.size.formula for axis in parents if axis), sizes), 1)

    def cores(self, sizes: Bindings) -> int:
        blocks = self.facts.axes.of_type("block_outer")
        return max((self._value(axis.size.formula, sizes) for axis in blocks), default=1)

    @property
    def least_bytes(self) -> int:
        return self._value(self.total, self.smallest)

    def _largest_tile(self, name: str, sizes: Sizes) -> int:
        whole = self._whole(self.tiles[name], sizes)
        return _least(1, whole, lambda size: self._value(self.total, sizes | {name: size}) > self.budget) - 1

    def _with_block(self, sizes: Sizes) -> Sizes:
        """Adds the least block size that needs no more cores than there are."""
        if self.block is None:
            return sizes
        name, trips = self.block.size.text, self._whole(self.block, sizes)
        return sizes | {name: min(_least(1, trips, lambda b: self.cores(sizes | {name: b}) <= self.chip.cores), trips)}

    def largest(self) -> Sizes:
        """Makes each tile in turn as large as fits. Phase 1 may need the other order, to stay within the cores."""
        found = []
        for order in (self._order(), self._order()[::-1]):
            sizes = dict(self.smallest)
            for name in order:
                sizes[name] = max(self._largest_tile(name, sizes), 1)
            found.append(self._with_block(sizes))
        return min(found, key=lambda sizes: max(self.cores(sizes), self.chip.cores))

    @cached_property
    def why_not_predicted(self) -> str | None:
        facts = self.facts
        if len(tile_symbols(facts)) != len(self.tiles) + bool(self.block):
            return "some of its sizes are set"
        if is_from_8_5(facts.graph.name):
            return "the solver of CANN 8.5 has other thresholds"
        if self.block is None or not self._spread or self._thresholds is None:
            return "for this graph the solver goes by its cost model"
        if len(self._last_in_gm) > 1 and not facts.has(Trait.COLLAPSES):
            return "the two tiles of a transpose grow together, by a search of their own"
        return None

    @cached_property
    def _thresholds(self) -> Thresholds | None:
        if self.chip.platform != "3510":
            return _ON_2201 if self.facts.has(Trait.BALANCES_TILING) else None
        if not self.facts.axes.partial_results:
            return _ON_3510
        kept = phase_2_sizes(self.facts, {**self.given, **dict.fromkeys(tile_symbols(self.facts), 1)})
        return Thresholds(_PHASE_1_UB, min(1, 4 * kept.get("A_org_size", 1) / _SHORTEST_TRANSFER))

    @cached_property
    def _spread(self) -> set[str]:
        """The tiles on which the number of cores depends."""
        return {name for axis in self.facts.axes.of_type("block_outer") for name in axis.size.symbols} & {*self.tiles}

    def predicted(self) -> list[Sizes]:
        """Gives the solutions that keep within the cores. Phase 1 of a reduce is solved in both orders of its tiles."""
        orders = [self._order(), self._order(reverse=True)] if self.facts.axes.partial_results else [self._order()]
        return [sizes for sizes in map(self._solved, orders) if self.cores(sizes) <= self.chip.cores]

    def _solved(self, order: list[str]) -> Sizes:
        sizes = dict(self.smallest)
        for name in order:
            highest = self._largest_tile(name, sizes)
            sizes[name] = self._rounded(name, self._balanced(name, highest, sizes) if name in self._spread else highest)
        sizes = self._with_block(sizes)

        # The first tile that is spread shrinks as far as that costs no more cores.
        name = next(name for name in order if name in self._spread)
        step = self._multiple(name)[0]
        cores, most = self.cores(sizes), sizes[name] // step
        steps = _least(1, most, lambda count: self.cores(sizes | {name: count * step}) <= cores)
        return sizes | {name: steps * step} if steps <= most else sizes

    def _balanced(self, name: str, highest: int, sizes: Sizes) -> int:
        assert self._thresholds
        full_enough = math.ceil(self._thresholds.ub * self.budget)
        wanted = math.floor(self._thresholds.cores * self.chip.cores)
        at_highest = self._with_block(sizes | {name: highest})

        def worth_it(size: int) -> bool:
            return self._value(self.total, sizes | {name: size}) > full_enough and self._moves_enough(name, size)

        def cores(size: int) -> int:
            return self.cores(self._with_block(sizes | {name: size}))

        lowest = min(_least(1, highest, worth_it), highest)
        if lowest == highest or self.cores(at_highest) >= wanted:
            return highest
        size = _least(lowest, highest - 1, lambda size: self.cores(at_highest | {name: size}) < wanted) - 1
        return size if size > 0 and cores(size) > cores(size + 1) else size + 1

    def _moves_enough(self, name: str, size: int) -> bool:
        sizes = dict.fromkeys(self.tiles, 65_535) | {name: size}
        return self.chip.platform != "3510" or all(self._value(n, sizes) >= _SHORTEST_TRANSFER for n in self._transfers)

    @cached_property
    def _in_gm(self) -> list[Tensor]:
        return [y for _, node in self.facts.compute if node.kind in ("load", "store") for y in node.outputs]

    @cached_property
    def _transfers(self) -> set[Formula]:
        """The bytes of a call of each Load and Store, where that is no constant."""
        found = (product(r.formula for a in y.vectorized_axes if (r := y.repeat(a))) * _bytes(y) for y in self._in_gm)
        return {size for size in found if size.symbols}

    def _rounded(self, name: str, size: int) -> int:
        step, element = self._multiple(name)
        whole = size == self._whole(self.tiles[name], {})
        return size if size < step or size * element <= 64 or (whole and size * element <= 512) else size - size % step

    def _multiple(self, name: str) -> tuple[int, int]:
        """The multiple that a tile prefers, and the bytes that an element counts as."""
        axis = self.tiles[name].name
        for y in (y for _, node in self.facts.compute if node.kind == "concat" for y in node.outputs):
            if axis in y.vectorized_axes[-1:]:
                return 32 // _bytes(y), _bytes(y)
            if axis in y.vectorized_axes:
                return (1 if self._concat_is_aligned else 16), _bytes(y)
        return (8 if name in self._last_vectorized else 1), 4

    @property
    def _concat_is_aligned(self) -> bool:
        concats = (index for index, node in self.facts.compute if node.kind == "concat")
        for x in filter(None, (self.facts.flow.tensor(e) for index in concats for e in self.facts.flow.sources(index))):
            row = product(repeat.formula for axis in x.vectorized_axes[1:] if (repeat := x.repeat(axis)))
            if row.as_int is None or row.as_int * _bytes(x) % 32:
                return False
        return True

    def _tiles_among(self, axes: set[str]) -> list[str]:
        return [name for name, axis in self.tiles.items() if axis.name in axes]

    @cached_property
    def _last_vectorized(self) -> list[str]:
        tensors = (y for _, node in self.facts.compute for y in node.outputs)
        return self._tiles_among({axis for y in tensors for axis in y.vectorized_axes[-1:]})

    @cached_property
    def _last_in_gm(self) -> list[str]:
        return self._tiles_among({axis for y in self._in_gm for axis in (*y.vectorized_axes[-1:], *y.axes[-1:])})

    @cached_property
    def _broadcast(self) -> list[str]:
        """The tiles along which an operand in UB is broadcast. What a Load or an Nddma repeats does not count."""
        axes: set[str] = set()
        for index, node in self.facts.compute:
            operands = filter(None, map(self.facts.flow.tensor, self.facts.flow.sources(index)))
            for x in operands if node.kind != "load" else ():
                flat = set(x.vectorized_axes) - _long_in_ub(x)
                axes.update(*(flat & _long_in_ub(y) for y in node.outputs))
        return self._tiles_among(axes)

    def _order(self, reverse: bool = False) -> list[str]:
        facts = self.facts
        reduced = self._tiles_among({axis for index, _ in facts.compute for axis in reduced_axes(facts, index)})
        kinds = [reduced, self._broadcast, self._last_vectorized]
        if reverse or (reduced and not facts.axes.partial_results and self._has_short_rows(reduced[0])):
            kinds.reverse()
        return list(dict.fromkeys([*(name for kind in kinds for name in kind), *self.tiles]))

    def _has_short_rows(self, reduced: str) -> bool:
        index = next(index for index, node in self.facts.compute if node.has(Trait.COLLAPSES))
        x, tree = self.facts.flow.operand(index), self.facts.axes
        if x is None or not x.vectorized_axes or (last := tree.get(x.vectorized_axes[-1])) is None:
            return False
        row = self._whole(last, {}) if last.type == "tile_inner" else self._value(last.size.formula, {})
        long_reduce = self._whole(self.tiles[reduced], {}) * _bytes(x) > _LONG_REDUCE
        return row * _bytes(x) < _SHORT_ROW[self.chip.platform] and long_reduce


def _long_in_ub(y: Tensor) -> set[str]:
    """The axes that have neither repeat 1 nor stride 0 there. A Load's own strides are those in global memory."""
    still = {axis for axis, stride in zip(y.vectorized_axes, y.vectorized_strides, strict=False) if stride.is_zero}
    return set(y.vectorized_axes).intersection(long_axes(y)) - still


def _bytes(y: Tensor) -> int:
    return max((dtypes.bits(y.dtype) or 32) // 8, 1)


def _least(low: int, high: int, holds: Callable[[int], bool]) -> int:
    """The least value up to `high` from which it holds, or `high` + 1."""
    return low + bisect_left(range(low, min(high, 2**62) + 1), True, key=holds)


def open_sizes(compile: Compile, given: Bindings) -> list[str]:
    """The sizes of the shape that the candidates use, and that are not given."""
    used = {name for dump in compile.finals for size in dump.facts.sizes for name in size.symbols}
    names = dict.fromkeys(name for dump in compile.finals for name in shape_symbols(dump.facts))
    return [name for name in names if name in used and name not in given and name not in PHASE_2_SIZES]


def planned(usual: Launch, candidates: list[Candidate]) -> Launch:
    """Gives a launch with sizes for each candidate. Which one wins depends on the cost model, and is left open."""
    compile, given, (chip, *other_chips) = usual.compile, usual.given, usual.chips()
    shape = {name for dump in compile.finals for name in shape_symbols(dump.facts)}.difference(PHASE_2_SIZES)
    by_final = {candidate.final: candidate for candidate in candidates}
    for result in usual.results:
        doubt = "the chip is not known" if other_chips and compile.likely_arch is None else None
        if usual.side_by_side(result):
            doubt = "its groups run side by side, so its sizes depend on which of the others win"
        for group in result.writers_first:
            writers = (by_final[dump] for writer in result.writers_of(group) for dump in writer.candidates)
            inputs, guess = _with_phase_1(writers, given)
            for dump in group.candidates:
                by_final[dump] = _one_of([sized(by_final[dump], sizes, chip, doubt or guess) for sizes in inputs])
    sizes, notes = {name: given[name] for name in given if name in shape}, assumptions(compile, usual.target)
    return replace(usual, shape=sizes, candidates=list(by_final.values()), notes=notes)


def assumptions(compile: Compile, target: Target) -> list[str]:
    """What is taken for granted of the chip."""
    chip, *others = target.chips(compile.arch)
    why = "it has no BeforePartition dump" if compile.likely_arch else "the dumps do not show their chip"
    notes = [f"arch {chip.arch} is assumed, as {why}; give --arch for another"] if others else []
    if target.cores is None:
        notes.append(f"{chip.cores} cores are assumed, the most that arch {chip.arch} has; give --cores for fewer")
    return notes


def _with_phase_1(writers: Iterable[Candidate], given: Bindings) -> tuple[list[Bindings], str | None]:
    """Adds to the given sizes those that follow from each solution of phase 1, and says why they are not sure."""
    if all(name in given for name in PHASE_2_SIZES):
        return [given], None
    inputs: list[Bindings] = []
    doubt = None
    for writer in writers:
        if writer.final is None or not writer.final.facts.axes.partial_results:
            continue
        if writer.source and writer.fits:
            solutions = (writer.sizes, *writer.alternatives)
            inputs += [{**phase_2_sizes(writer.final.facts, {**given, **sizes}), **given} for sizes in solutions]
        if writer.fits is not False and writer.source in (None, "largest"):
            doubt = "its input follows from the sizes of phase 1, which are not known"
    return inputs or [given], doubt


def _one_of(sizings: list[Candidate]) -> Candidate:
    """Joins the sizes that one candidate has for each input that it may get."""
    first = sizings[0]
    if first.source != "predicted":
        return first
    if any(sizing.source != "predicted" for sizing in sizings):
        remark = "whether it fits depends on which solution of phase 1 wins"
        return replace(first, sizes={}, source=None, fits=None, remark=remark)
    return _predicted(first, [sizing.sizes for sizing in sizings])


def _predicted(candidate: Candidate, solutions: list[dict[str, int]]) -> Candidate:
    first, *others = (sizes for position, sizes in enumerate(solutions) if sizes not in solutions[:position])
    return replace(candidate, sizes=first, source="either" if others else "predicted", fits=True, alternatives=others)


def sized(candidate: Candidate, given: Bindings, chip: Chip, doubt: str | None) -> Candidate:
    assert candidate.final
    facts = candidate.final.facts
    names = (name for name in (*tile_symbols(facts), *PHASE_2_SIZES) if name in facts.symbols)
    fixed = {name: given[name] for name in names if name in given}
    try:
        if lacking := [name for name in PHASE_2_SIZES if name in facts.symbols and name not in given]:
            raise NoSizesError(f"{lacking[0]} follows from phase 1, which has no sizes")
        solver = Solver(facts, given, chip)
        all_set = bool(tile_symbols(facts)) and not (solver.tiles or solver.block)
        if (missing := solver.least_bytes - solver.budget) > 0:
            at = "with these sizes" if all_set else "even with its smallest tiles"
            remark = f"it needs {missing:,} B more than the {solver.budget:,} B of UB, {at}"
            candidate = replace(candidate, sizes=fixed, source="set") if all_set else candidate
            return replace(candidate, fits=False, remark=remark, missing_bytes=missing)
        if all_set:
            return replace(candidate, sizes=fixed, source="set", fits=True)
        if doubt := doubt or solver.why_not_predicted:
            return replace(candidate, sizes=solver.largest() | fixed, source="largest", fits=True, remark=doubt)
        if solutions := solver.predicted():
            return _predicted(candidate, [sizes | fixed for sizes in solutions])
        return replace(candidate, fits=False, remark=too_many_cores(chip))
    except NoSizesError as error:
        return replace(candidate, remark=str(error))


def too_many_cores(chip: Chip) -> str:
    return f"the solver finds no sizes that keep it within {chip.cores} cores"
