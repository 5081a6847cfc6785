"""The one comparison: which cells of a buffer differ between two runs, by more than a tolerance or than rounding.

No one tolerance shows a wrong Cast: a sum cancels, a Floor jumps, and passes move Casts. So in real dtypes a cell that
is not near the exact value is wrong only if no way of rounding the graph's nodes would explain it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, tee
from typing import NamedTuple

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.engines import REAL, Arithmetic, Array, Cells, Mismatch, Outputs, Port, Write
from ascir_dump.engines.arithmetic import is_float, is_integer, numpy_dtype, widened
from ascir_dump.engines.graph.runner import LogicalOutputs
from ascir_dump.engines.memory import NO_NODE, span, written_mask
from ascir_dump.model import dtypes

_RELATIVE = {"f64": 1e-9, "f32": 1e-4, "f16": 2e-3, "bf16": 1.6e-2}
_RELATIVE_IN_8_BITS = 0.25
_MOST_COVERED, _MOST_HOLES = 2**28, 100_000  # cells
_LEAST_RTOL = 1e-5  # the order of a sum, and attributes that are printed with six decimals
_LEAST_NUDGE = 2.5e-7  # a routine rounds several times in f32, as a Mean does


class Tolerance(NamedTuple):
    """How far a cell may be off: it agrees if |found - expected| <= atol + rtol × |expected|, or if both are NaN.

    Two integers agree only if they are equal, unless `on_integers` is set.
    """

    rtol: float
    atol: float | None = None
    """The absolute part. By default it is rtol × a typical magnitude, since sums cancel, and at least `least_atol`."""
    least_atol: float = 0
    on_integers: bool = False
    finite_only: bool = False
    """Whether anything agrees with an expected NaN or inf. On wild inputs, sound rewrites turn one into the other."""

    def bounds(self, found: Array, expected: Array) -> tuple[float, float]:
        """Gives rtol and atol for these arrays."""
        if is_integer(found) and is_integer(expected) and not self.on_integers:
            return 0, 0
        if self.atol is not None:
            return self.rtol, self.atol
        some = widened(expected.ravel()[:: expected.size // 100_003 + 1])
        magnitudes = np.abs(some[np.isfinite(some) & (some != 0)].astype(np.float64))
        return self.rtol, max(self.rtol * float(np.median(magnitudes)) if magnitudes.size else 0, self.least_atol)


UNROUNDED = Tolerance(_RELATIVE["f64"], least_atol=1e-11)
"""The tolerance for two runs that round no float."""


def rounded_in(graphs: Iterable[Facts]) -> Tolerance:
    """Gives the tolerance for a run in real dtypes, by the coarsest float in these graphs and their bodies."""
    nodes = (node for graph in graphs for facts in (graph, *graph.bodies.values()) for _, node in facts.compute)
    floats = {y.dtype for node in nodes for y in node.outputs if y.dtype and dtypes.is_any_float(y.dtype)}
    return rounded_to(floats)


def rounded_to(floats: Iterable[str]) -> Tolerance:
    return Tolerance(max((_RELATIVE.get(dtype, _RELATIVE_IN_8_BITS) for dtype in floats), default=0.0))


def differing(found: Array, expected: Array, tolerance: Tolerance) -> Array:
    """Mask of the cells that differ by more than the tolerance. The arrays have one shape."""
    with np.errstate(all="ignore"):
        wrong = np.asarray(widened(found) != widened(expected))
        if tolerance.finite_only:
            wrong = wrong & np.isfinite(expected)
        if wrong.any() and not tolerance.atol:  # most differences are tiny, and spare the search for a magnitude
            wrong = wrong & _beyond(found, expected, *tolerance._replace(atol=0).bounds(found, expected))
        return wrong & _beyond(found, expected, *tolerance.bounds(found, expected)) if wrong.any() else wrong


def _beyond(found: Array, expected: Array, rtol: float, atol: float) -> Array:
    if is_integer(found) and is_integer(expected) and not (rtol or atol):
        return np.asarray(found != expected)
    found, expected = found.astype(np.float64, copy=False), expected.astype(np.float64, copy=False)
    near = np.isfinite(expected) & (np.abs(found - expected) <= atol + rtol * np.abs(expected))
    return np.asarray(~(near | (np.isnan(found) & np.isnan(expected))))


def compare(
    port: Port, found: Cells | None, reference: Outputs, tolerance: Tolerance, cover: bool = False
) -> Mismatch | None:
    """Compares the cells that were found. With `cover`, a cell that only the reference writes is wrong too."""
    if found is None:
        found = Cells(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64))
    expected, due = reference.lookup(port, found.addresses)
    written = np.ones(due.shape, np.bool_)
    if cover and port in reference.cells and np.count_nonzero(due) < reference.count(port):
        found, written = _with_gaps(found, reference.cells[port].addresses)
        expected, due = reference.lookup(port, found.addresses)
    wrong = (written != due) | differing(found.values, expected, tolerance)
    return Mismatch(port, found, expected, written, due, wrong) if wrong.any() else None


def holes(port: Port, writes: Sequence[Write], reference: Outputs) -> Mismatch | None:
    """Finds the first cells that only the reference writes. It needs one byte for each cell, and no values."""
    if not writes:
        return compare(port, None, reference, Tolerance(0), cover=True)
    end = max(int(reference.cells[port].addresses[-1]), *(span(write.place)[1] for write in writes)) + 1
    if end > _MOST_COVERED or np.count_nonzero(mask := written_mask(writes, end)) >= reference.count(port):
        return None
    empty = np.flatnonzero(~mask)[:_MOST_HOLES]
    expected, due = reference.lookup(port, empty)
    if not due.any():
        return None
    first = empty[due.argmax()]
    nearest = min(writes, key=lambda write: abs(span(write.place)[0] - first)).node
    cells = Cells(empty, np.zeros_like(expected), np.full(empty.shape, nearest))
    return Mismatch(port, cells, expected, np.zeros_like(due), due, due)


def _with_gaps(cells: Cells, wanted: Array) -> tuple[Cells, Array]:
    """Adds the wanted cells to these, and gives a mask of those that are written."""
    where = np.union1d(cells.addresses, wanted)
    written = np.isin(where, cells.addresses, assume_unique=True)
    values, nodes = np.zeros(where.shape, cells.values.dtype), np.full(where.shape, NO_NODE)
    values[written], nodes[written] = cells.values, cells.nodes
    return Cells(where, values, nodes), written


@dataclass(frozen=True)
class _Nudged(Arithmetic):
    """Arithmetic that moves a value by as much as rounding could, wherever a node's dtype would round it."""

    direction: Callable[[tuple[int, ...]], Array | int]
    exact_values_too: bool = False
    """Whether exact values move too. A sum's rounding error grows with its terms, and not with its result."""

    def convert(self, values: Array, dtype: str | None) -> Array:
        values = super().convert(values, dtype)
        if dtype is None or not is_float(dtype):
            return values
        moved = values * (1 + max(_unit(numpy_dtype(dtype)) / 2, _LEAST_NUDGE) * self.direction(values.shape))
        if self.exact_values_too:
            return np.asarray(moved)
        return np.where(REAL.convert(values, dtype) == values, values, moved)


def _unit(dtype: np.dtype[np.generic]) -> float:
    import ml_dtypes

    return float(ml_dtypes.finfo(dtype).eps)  # type: ignore[no-untyped-call]


def tolerance_of(values: Array) -> Tolerance:
    """Gives the tolerance within which a cell counts as exact: one step of its dtype."""
    return Tolerance(0 if is_integer(values) else max(_unit(values.dtype), _LEAST_RTOL))


def roundings(has_sums: bool) -> Iterator[Arithmetic]:
    yield REAL
    yield _Nudged(False, lambda shape: 1)
    yield _Nudged(False, lambda shape: -1)
    chance = np.random.default_rng(0)
    for number in range(6):
        yield _Nudged(False, lambda shape: chance.uniform(-1, 1, shape), has_sums and number % 2 == 1)


def beyond_rounding(mismatch: Mismatch, tolerance: Tolerance, references: Iterable[Outputs]) -> Mismatch | None:
    """Keeps the wrong cells that lie outside of what the reference gives in all these ways of rounding."""
    found, exact = mismatch.found.values, mismatch.expected
    tolerance = Tolerance(*tolerance.bounds(found, exact))
    misplaced = mismatch.written != mismatch.due
    at = np.flatnonzero(mismatch.wrong & ~misplaced)
    low = high = exact[at].astype(np.float64)
    for other in references if at.size else ():
        values = other.lookup(mismatch.port, mismatch.found.addresses[at])[0]
        with np.errstate(all="ignore"):
            low, high = np.fmin(low, values.astype(np.float64)), np.fmax(high, values.astype(np.float64))
            margin, result = high - low, found[at].astype(np.float64)
            between = (high > low) & (result >= low - margin) & (result <= high + margin)
            still = differing(found[at], values.astype(found.dtype), tolerance) & ~between
        if not (at := at[still]).size:
            break
        low, high = low[still], high[still]
    wrong = misplaced.copy()
    wrong[at] = True
    return mismatch._replace(wrong=wrong) if wrong.any() else None


class RoundedComparison:
    """Compares cells in real dtypes with a graph. That is run with other roundings only when a cell differs."""

    def __init__(self, exact: LogicalOutputs) -> None:
        self.exact = exact
        has_sums = not exact.program.facts.ops.isdisjoint(("Sum", "Mean", "Prod"))
        self._references: Iterator[Outputs] = chain([exact], map(exact.rerun, roundings(has_sums)))
        self._accepted: dict[Port, Cells] = {}

    def mismatch(self, port: Port, cells: Cells | None, cover: bool) -> Mismatch | None:
        """Finds the cells that rounding cannot explain. With `cover`, a cell that is not written is wrong too."""
        if cells is None:
            return compare(port, None, self.exact, Tolerance(0), cover)
        known = self._accepted.get(port)
        if known and _same(known.addresses, cells.addresses) and _same(known.values, cells.values):
            return None  # most candidates give the same bits at all tile sizes
        tolerance = tolerance_of(cells.values)
        if (mismatch := compare(port, cells, self.exact, tolerance, cover)) is not None:
            self._references, references = tee(self._references)
            mismatch = beyond_rounding(mismatch, tolerance, references)
        if mismatch is None and cover:
            self._accepted[port] = cells
        return mismatch


def _same(a: Array, b: Array) -> bool:
    return a.shape == b.shape and a.tobytes() == b.tobytes()
