"""Judge one run: against the arrays that the user expects, or against the kernel's first stage."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ascir_dump.compiles.schedules import in_running_order
from ascir_dump.errors import InputError
from ascir_dump.interpreter.arithmetic import Array
from ascir_dump.interpreter.inputs.arrays import UserArray
from ascir_dump.interpreter.inputs.signature import Signature
from ascir_dump.interpreter.kernel import KernelRun, KernelRunner
from ascir_dump.interpreter.memory import (
    Memory,
    Mismatch,
    Port,
    Strided,
    Write,
    cells_by_port,
    indexes_at,
    whole_buffer,
)
from ascir_dump.interpreter.outputs import LogicalRunner
from ascir_dump.interpreter.runner import Outputs
from ascir_dump.verification.compare import UNROUNDED, Tolerance, compare, holes, rounded_in
from ascir_dump.verification.generated.rounding import RoundedComparison, tolerance_of
from ascir_dump.verification.patterns import pattern, tile_patterns
from ascir_dump.verification.verdicts import Comparison, WorstCell, cell_value

_ENOUGH_CELLS = 64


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
