"""Judge one run: against the arrays that the user expects, or against the kernel's first stage."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ascir_dump.compiles.schedules import in_running_order
from ascir_dump.engines import Array, Geometry, Memory, Mismatch, Outputs, Port, Strided, Write
from ascir_dump.engines.graph.runner import GraphOutputs, LogicalRunner
from ascir_dump.engines.inputs.arrays import UserArray
from ascir_dump.engines.inputs.signature import Signature
from ascir_dump.engines.kernel import KernelRun, KernelRunner
from ascir_dump.engines.memory import cells_by_port, indexes_at, whole_buffer
from ascir_dump.errors import InputError
from ascir_dump.model import Tensor
from ascir_dump.verification.compare import (
    UNROUNDED,
    RoundedComparison,
    Tolerance,
    compare,
    holes,
    rounded_in,
    tolerance_of,
)
from ascir_dump.verification.verdicts import Comparison, WorstCell, cell_value

_ENOUGH_CELLS = 64


def pattern(wrong: Array) -> str | None:
    """Words where the wrong cells lie, unless they are all over."""
    clauses = []
    long = [dim for dim, length in enumerate(wrong.shape) if length > 1]
    for dim in long:
        hit = np.flatnonzero(wrong.any(axis=tuple(other for other in range(wrong.ndim) if other != dim)))
        if len(long) == 1 or dim not in long[-2:]:
            noun, of = ("element", "") if len(long) == 1 else ("index", f" of dimension {dim}")
        else:
            noun, of = "column" if dim == long[-1] else "row", ""
        if clause := _along(hit, wrong.shape[dim], noun):
            clauses.append(clause + of)
    return f"only {' and '.join(clauses)}" if clauses else None


def _along(hit: Array, length: int, noun: str) -> str | None:
    first, last, steps = int(hit[0]), int(hit[-1]), np.unique(np.diff(hit))
    plural = "indexes" if noun == "index" else f"{noun}s"
    if hit.size == length:
        return None
    if hit.size == 1:
        return f"{noun} {first}"
    if last - first + 1 == hit.size:
        return f"{plural} {first} to {last}"
    if steps.size == 1 and hit.size > 3:
        return f"{plural} {first}, {hit[1]}, … {last}, in steps of {steps[0]}"
    if hit.size <= 4:
        return f"{plural} {', '.join(map(str, hit))}"
    return f"some of the {plural} {first} to {last}" if last - first + 1 < 0.75 * length else None


def tile_patterns(run: GraphOutputs, port: Port, wrong: Array) -> Iterator[str]:
    """Words which tiles these addresses lie in, along each axis that is tiled."""
    program, geometry = run.program, run.geometry
    for node in (program.facts.nodes[store] for store in program.stores_to(port)):
        for axis in node.outputs[0].vectorized_axes:
            split, stride = geometry.tree.splits.get(axis), node.outputs[0].stride(axis)
            if split is None or stride is None or geometry.as_int(stride) < 1:
                continue
            length = geometry.size(split.parent)
            hit = _index_along(wrong - geometry.as_int(node.offset), node.outputs[0], axis, geometry) % length
            if clause := tile_pattern(hit, length, geometry.size(axis)):
                yield f"{clause} of {split.parent}"


def _index_along(addresses: Array, y: Tensor, axis: str, geometry: Geometry) -> Array:
    """Gives the index of each address along the axis that a tile is cut from."""
    strides = {name: geometry.as_int(stride) for name, stride in zip(y.axes, y.strides, strict=True)}
    outer = geometry.tree.splits[axis].outer
    for pitch in sorted((s for name, s in strides.items() if s > strides[axis] and name != outer), reverse=True):
        if pitch >= strides[axis] * geometry.size(geometry.tree.splits[axis].parent):
            addresses = addresses % pitch
    return np.asarray(addresses // strides[axis])


def tile_pattern(hit: Array, length: int, tile: int) -> str | None:
    """Words which tiles are wrong. `hit` has the index of each wrong cell along an axis of that length."""
    tiles, last = np.unique(hit // tile), (length - 1) // tile
    if last and tiles.size == 1 and tiles[0] in (0, last):
        return f"only the {'last' if tiles[0] else 'first'} tile"
    return "every tile but the first" if last and tiles.size == last and tiles[0] == 1 else None


def picture(addresses: Array, wrong: Array, shape: tuple[int, ...], height: int = 24, width: int = 48) -> list[str]:
    """Draws the buffer as rows of `#` (differs), `.` (agrees) and ` ` (not compared).

    In a large buffer a sign stands for a block of cells. The blocks' shares of wrong cells are summed up in turn, and
    each whole one that is begun gives a `#`. So the share of `#` is that of the cells, and the first wrong block shows.
    """
    columns = next((length for length in reversed(shape) if length > 1), 1)
    rows = max(math.prod(shape) // columns, int(addresses.max()) // columns + 1)
    height, width = min(height, rows), min(width, columns)
    y, x = (addresses // columns * (height / rows)).astype(int), (addresses % columns * (width / columns)).astype(int)
    compared = np.bincount(y * width + x, minlength=height * width)
    shares = np.bincount(y * width + x, weights=wrong, minlength=height * width) / np.maximum(compared, 1)
    differs = np.diff(np.ceil(shares.cumsum()), prepend=0) > 0
    grid = np.where(differs, "#", np.where(compared, ".", " "))
    return ["".join(row) for row in grid.reshape(height, width)]


class _Outcome(NamedTuple):
    mismatch: Mismatch | None
    cells: int
    rtol: float
    atol: float


def _compared(port: Port, run: Outputs, reference: Outputs, tolerance: Tolerance, cover: bool) -> _Outcome:
    rtol, atol = tolerance.bounds(run.cells[port].values, reference.cells[port].values)
    mismatch = compare(port, run.cells[port], reference, Tolerance(rtol, atol, on_integers=True), cover)
    return _Outcome(mismatch, run.count(port), rtol, atol)


@dataclass
class RunJudge:
    signature: Signature
    run: KernelRun
    tiles_known: bool

    def shape_of(self, port: Port, array: UserArray | None) -> tuple[int, ...]:
        """Gives the shape of an output: that of its expected array, unless there is none or it is flat."""
        written = self.signature.output_shape(port, self.run)
        if array is None:
            return written
        self.signature.checked(port, array, self.run.sizes)
        shape = array.shape(self.signature.dtype(port))
        if (end := self.run.end(port)) > math.prod(shape):
            problem = f"{port} has {math.prod(shape):,} elements, and the graph writes as far as element {end - 1:,}"
            raise InputError(problem, file=array.file)
        return written if len(shape) == 1 and math.prod(written) == shape[0] else shape

    def with_arrays(
        self, expected: Mapping[Port, UserArray], rtol: float | None, atol: float | None
    ) -> Iterator[Comparison]:
        """Compares it with the user's arrays. The first stage's dtypes count too, as a pass may drop a Cast."""
        programs = (*self.signature.programs, *(part.program for part in self.run.parts))
        usual = rounded_in(program.facts for program in programs)
        for port, array in expected.items():
            values = array.numbers(self.run.dtypes[port] or "f32")
            by_dtype = usual.rtol if self.run.cells[port].values.dtype.kind not in "iu" else 0
            tolerance = Tolerance(by_dtype if rtol is None else rtol, atol, on_integers=True)
            shape, cover = self.shape_of(port, array), self.signature.arguments[port].is_full
            outcome = _compared(port, self.run, Outputs([whole_buffer(port, values)]), tolerance, cover)
            yield self._described(port, outcome, shape, array.file or "the expected array")

    def with_first_stage(self, runner: KernelRunner, inputs: Memory) -> Iterator[Comparison]:
        """Compares it with the first stage. Neither rounds, so that a small fault does not pass for rounding."""
        firsts = KernelRunner(in_running_order(self.signature.programs), rounds=False)
        if set(firsts.programs) == set(runner.programs) and runner.name == firsts.name:
            return
        later = replace(runner, rounds=False).run(self.run.sizes, inputs)
        first = firsts.run(self.run.sizes, inputs)
        for port in sorted(port for port in later.dtypes if port.kind == "out" and port in first.dtypes):
            shape = max((self.signature.output_shape(port, run) for run in (later, first)), key=math.prod)
            outcome = _compared(port, later, first, UNROUNDED, cover=True)
            yield self._described(port, outcome, shape, firsts.programs[0].facts.dump.file)

    def with_first_graph(self, inputs: Memory) -> Iterator[Comparison]:
        """Compares C++, which always rounds, with the first graph. A large run is sampled, and its cells counted."""
        first = self.signature.programs[0]
        exact = LogicalRunner(first, seed=0).run(self.run.sizes, inputs)
        comparison = RoundedComparison(exact)
        for port in sorted(self.run.dtypes):
            writes = self.run.writes_to(port)
            some = _some_of(writes) if exact.sampled else writes
            cells = exact.affordable(port, cells_by_port(some)[port])
            mismatch = comparison.mismatch(port, cells, cover=not exact.sampled)
            if mismatch is None and exact.sampled:
                mismatch = holes(port, writes, exact)
            bounds = tolerance_of(cells.values).bounds(cells.values, exact.cells[port].values)
            end = int(mismatch.found.addresses[-1]) + 1 if mismatch else 0
            shape = max(self.signature.output_shape(port, self.run), (end,), key=math.prod)
            yield self._described(port, _Outcome(mismatch, cells.addresses.size, *bounds), shape, first.facts.dump.file)

    def _described(self, port: Port, outcome: _Outcome, shape: tuple[int, ...], against: str) -> Comparison:
        mismatch = outcome.mismatch
        return Comparison(
            name=str(port),
            against=against,
            rtol=outcome.rtol,
            atol=outcome.atol,
            compared=mismatch.wrong.size if mismatch else outcome.cells,
            differing=int(np.count_nonzero(mismatch.wrong)) if mismatch else 0,
            worst=mismatch and self._worst(mismatch, shape),
            pattern=mismatch and self._pattern(mismatch, shape),
        )

    def _pattern(self, mismatch: Mismatch, shape: tuple[int, ...]) -> str | None:
        addresses = mismatch.found.addresses[mismatch.wrong]
        shape, indexes = self._indexes(mismatch.port, addresses, shape)
        wrong = np.zeros(shape, np.bool_)
        wrong[indexes] = True
        clauses = [pattern(wrong)]
        for part in self.run.parts if self.tiles_known else ():
            clauses += tile_patterns(part, mismatch.port, addresses)
        return "; ".join(dict.fromkeys(filter(None, clauses))) or None

    def _worst(self, mismatch: Mismatch, shape: tuple[int, ...]) -> WorstCell:
        cell = mismatch.worst
        found, expected = (None if value is None else cell_value(value) for value in (cell.found, cell.expected))
        _, indexes = self._indexes(mismatch.port, np.array([cell.address]), shape)
        return WorstCell(index=[int(index[0]) for index in indexes], found=found, expected=expected)

    def _indexes(self, port: Port, cells: Array, shape: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[Array, ...]]:
        """Gives a shape and the indexes of these cells in it. It is PyTorch's, if that tensor is not in C order."""
        if (tensor := self.signature.tensors.get(port)) and not tensor.is_in_c_order:
            indexes, inside = indexes_at(tensor, cells)
            if inside.all():
                return tensor.shape, tuple(indexes)
        return shape, np.unravel_index(cells, shape) if shape else ()


def _some_of(writes: list[Write]) -> list[Write]:
    """Picks three tiles, or more if they have so few cells, as after a reduce, that luck could hide a fault."""
    chosen = {0, len(writes) // 2, len(writes) - 1}
    more = min(_ENOUGH_CELLS // max(writes[0].values.size, 1), len(writes))
    chosen.update(np.random.default_rng(0).choice(len(writes), more, replace=False).tolist())
    return [_start_of(writes[at]) for at in sorted(chosen)]


def _start_of(write: Write) -> Write:
    """Keeps the first core's tile of a write that holds the tiles of many cores."""
    if not isinstance(place := write.place, Strided) or place.strides[-1] <= max(place.strides[:-1], default=1):
        return write
    return write._replace(place=place._replace(shape=(*place.shape[:-1], 1)), values=write.values[..., :1])
