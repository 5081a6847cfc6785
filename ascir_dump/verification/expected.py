"""Judge one run: against the arrays that the user expects, or against the kernel's first stage."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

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
    """Where the wrong cells lie, if not all over."""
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
    """Which tiles these addresses lie in, along each axis that is tiled."""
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
    """The index, on the axis that a tile is cut from, of the element at each address."""
    strides = {own: geometry.as_int(stride) for own, stride in zip(y.axes, y.strides, strict=True)}
    outer = geometry.tree.splits[axis].outer
    for pitch in sorted((s for own, s in strides.items() if s > strides[axis] and own != outer), reverse=True):
        if pitch >= strides[axis] * geometry.size(geometry.tree.splits[axis].parent):
            addresses = addresses % pitch
    return np.asarray(addresses // strides[axis])


def tile_pattern(hit: Array, length: int, tile: int) -> str | None:
    """`hit` has the index, along an axis of that length, of each wrong cell."""
    tiles, last = np.unique(hit // tile), (length - 1) // tile
    if last and tiles.size == 1 and tiles[0] in (0, last):
        return f"only the {'last' if tiles[0] else 'first'} tile"
    return "every tile but the first" if last and tiles.size == last and tiles[0] == 1 else None


def picture(addresses: Array, wrong: Array, shape: tuple[int, ...], height: int = 24, width: int = 48) -> list[str]:
    """The buffer as rows of `#` (some cell differs), `.` (all agree) and ` ` (none was compared)."""
    columns = next((length for length in reversed(shape) if length > 1), 1)
    rows = max(int(np.prod(shape, dtype=np.float64)) // columns, int(addresses.max()) // columns + 1)
    height, width = min(height, rows), min(width, columns)
    y, x = (addresses // columns * (height / rows)).astype(int), (addresses % columns * (width / columns)).astype(int)
    grid = np.full((height, width), " ")
    grid[y, x] = "."
    grid[y[wrong], x[wrong]] = "#"
    return ["".join(row) for row in grid]


class RunJudge:
    def __init__(self, signature: Signature, run: KernelRun, tiles_known: bool) -> None:
        self.signature = signature
        self.run = run
        self.tiles_known = tiles_known

    def shape_of(self, port: Port, array: UserArray | None) -> tuple[int, ...]:
        """That of the array which is expected in this buffer, unless it is flat."""
        own = self.signature.output_shape(port, self.run)
        if array is None:
            return own
        self.signature.checked(port, array, self.run.sizes)
        shape = array.shape(self.signature.dtype(port))
        if (end := self.run.end(port)) > math.prod(shape):
            problem = f"{port} has {math.prod(shape):,} elements, and the graph writes as far as element {end - 1:,}"
            raise InputError(problem, file=array.file)
        return own if len(shape) == 1 and math.prod(own) == shape[0] else shape

    def with_arrays(
        self, expected: Mapping[Port, UserArray], rtol: float | None, atol: float | None
    ) -> Iterator[Comparison]:
        """The dtypes of the first stages count for the tolerance too, as a pass may drop a Cast that rounds."""
        programs = (*self.signature.programs, *(part.program for part in self.run.parts))
        usual = rounded_in(program.facts for program in programs)
        for port, array in expected.items():
            values = array.numbers(self.run.dtypes[port] or "f32")
            own = usual.rtol if self.run.cells[port].values.dtype.kind not in "iu" else 0
            tolerance = Tolerance(own if rtol is None else rtol, atol, on_integers=True)
            reference, cover = Outputs([whole_buffer(port, values)]), self.signature.arguments[port].is_full
            shape, against = self.shape_of(port, array), array.file or "the expected array"
            yield self._comparison(port, shape, self.run, reference, tolerance, cover, against)

    def with_first_stage(self, runner: KernelRunner, inputs: Memory) -> Iterator[Comparison]:
        """Both are run with no rounding, as `verify` does, so that a small fault does not pass for a rounding error."""
        firsts = KernelRunner(in_running_order(self.signature.programs), rounds=False)
        if set(firsts.programs) == set(runner.programs) and runner.name == firsts.name:
            return
        own = replace(runner, rounds=False).run(self.run.sizes, inputs)
        first = firsts.run(self.run.sizes, inputs)
        for port in sorted(port for port in own.dtypes if port.kind == "out" and port in first.dtypes):
            shape = max((self.signature.output_shape(port, run) for run in (own, first)), key=math.prod)
            yield self._comparison(port, shape, own, first, UNROUNDED, True, firsts.programs[0].facts.dump.file)

    def with_first_graph(self, inputs: Memory) -> Iterator[Comparison]:
        """For generated code, which always rounds. Of a large run some tiles are compared, and all cells counted."""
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
            yield self._described(port, shape, mismatch, cells.addresses.size, bounds, first.facts.dump.file)

    def _comparison(
        self,
        port: Port,
        shape: tuple[int, ...],
        run: Outputs,
        reference: Outputs,
        tolerance: Tolerance,
        cover: bool,
        against: str,
    ) -> Comparison:
        rtol, atol = tolerance.bounds(run.cells[port].values, reference.cells[port].values)
        mismatch = compare(port, run.cells[port], reference, Tolerance(rtol, atol, on_integers=True), cover)
        return self._described(port, shape, mismatch, run.count(port), (rtol, atol), against)

    def _described(
        self,
        port: Port,
        shape: tuple[int, ...],
        mismatch: Mismatch | None,
        compared: int,
        bounds: tuple[float, float],
        against: str,
    ) -> Comparison:
        return Comparison(
            name=str(port),
            against=against,
            rtol=bounds[0],
            atol=bounds[1],
            compared=mismatch.wrong.size if mismatch else compared,
            differing=int(np.count_nonzero(mismatch.wrong)) if mismatch else 0,
            worst=mismatch and self._worst(mismatch, shape),
            pattern=mismatch and self._pattern(mismatch, shape),
        )

    def _pattern(self, mismatch: Mismatch, shape: tuple[int, ...]) -> str | None:
        addresses = mismatch.found.addresses[mismatch.wrong]
        shape, indexes = self._indexes(mismatch.port, addresses, shape)
        wrong = np.zeros(shape, np.bool_)
        wrong[indexes] = True
        parts = self.run.parts if self.tiles_known else ()
        clauses = [
            pattern(wrong),
            *(clause for part in parts for clause in tile_patterns(part, mismatch.port, addresses)),
        ]
        return "; ".join(dict.fromkeys(filter(None, clauses))) or None

    def _worst(self, mismatch: Mismatch, shape: tuple[int, ...]) -> WorstCell:
        cell = mismatch.worst
        found, expected = (None if value is None else cell_value(value) for value in (cell.found, cell.expected))
        _, indexes = self._indexes(mismatch.port, np.array([cell.address]), shape)
        return WorstCell(index=[int(index[0]) for index in indexes], found=found, expected=expected)

    def _indexes(self, port: Port, cells: Array, shape: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[Array, ...]]:
        """A shape, and where these cells are in it. That is PyTorch's tensor, where its strides are not in C order."""
        if (tensor := self.signature.tensors.get(port)) and not tensor.is_in_c_order:
            indexes, inside = indexes_at(tensor, cells)
            if inside.all():
                return tensor.shape, tuple(indexes)
        return shape, np.unravel_index(cells, shape) if shape else ()


def _some_of(writes: list[Write]) -> list[Write]:
    """Three tiles; and where those have only a few cells, as after a reduce, enough that luck hides no fault."""
    chosen = {0, len(writes) // 2, len(writes) - 1}
    more = min(_ENOUGH_CELLS // max(writes[0].values.size, 1), len(writes))
    chosen.update(np.random.default_rng(0).choice(len(writes), more, replace=False).tolist())
    return [_start_of(writes[at]) for at in sorted(chosen)]


def _start_of(write: Write) -> Write:
    """Of a write that holds the tiles of many cores, the first core's."""
    if not isinstance(place := write.place, Strided) or place.strides[-1] <= max(place.strides[:-1], default=1):
        return write
    return write._replace(place=place._replace(shape=(*place.shape[:-1], 1)), values=write.values[..., :1])
