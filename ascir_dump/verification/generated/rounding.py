"""Compare a run in real dtypes with a graph, closely enough to show a wrong Cast.

No one tolerance does that: a sum cancels, a Floor jumps, and passes move Casts. So a cell that is not near the exact
value is wrong only if no way of rounding the graph's nodes would explain it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from ascir_dump.interpreter.arithmetic import REAL, Arithmetic, Array, is_float, is_integer, numpy_dtype
from ascir_dump.interpreter.memory import Cells, Mismatch, Port
from ascir_dump.interpreter.outputs import LogicalOutputs
from ascir_dump.interpreter.runner import Outputs
from ascir_dump.verification.compare import Tolerance, compare, differing

_LEAST_RTOL = 1e-5  # the order of a sum, and attributes that are printed with six decimals
_LEAST_NUDGE = 2.5e-7  # a routine rounds several times in f32, as a Mean does


@dataclass(frozen=True)
class _Nudged(Arithmetic):
    """Where a node's dtype would round a value, it is moved instead, by as much as rounding could."""

    direction: Callable[[tuple[int, ...]], Array | int]
    exact_values_too: bool = False
    """As a sum's rounding errors act, which grow with its terms and not with its result."""

    def convert(self, values: Array, dtype: str | None) -> Array:
        values = super().convert(values, dtype)
        if dtype is None or not is_float(dtype):
            return values
        moved = values * (1 + max(_unit(numpy_dtype(dtype)) / 2, _LEAST_NUDGE) * self.direction(values.shape))
        return (
            np.asarray(moved)
            if self.exact_values_too
            else np.where(REAL.convert(values, dtype) == values, values, moved)
        )


def _unit(dtype: np.dtype[np.generic]) -> float:
    return float(ml_dtypes.finfo(dtype).eps)  # type: ignore[no-untyped-call]


def tolerance_of(values: Array) -> Tolerance:
    """Within this of the exact value, a cell needs no excuse."""
    return Tolerance(0 if is_integer(values) else max(_unit(values.dtype), _LEAST_RTOL))


def _roundings(has_sums: bool) -> Iterator[Arithmetic]:
    yield REAL
    yield _Nudged(False, lambda shape: 1)
    yield _Nudged(False, lambda shape: -1)
    chance = np.random.default_rng(0)
    for number in range(6):
        yield _Nudged(False, lambda shape: chance.uniform(-1, 1, shape), has_sums and number % 2 == 1)


class RoundedComparison:
    def __init__(self, exact: LogicalOutputs) -> None:
        self.exact = exact
        has_sums = not exact.program.facts.ops.isdisjoint(("Sum", "Mean", "Prod"))
        self._more = map(exact.rerun, _roundings(has_sums))
        self._rounded: list[Outputs] = []
        self._accepted: dict[Port, Cells] = {}

    def mismatch(self, port: Port, cells: Cells | None, cover: bool) -> Mismatch | None:
        """With `cover`, a cell that is not written is wrong too."""
        if cells is None:
            return compare(port, None, self.exact, Tolerance(0), cover)
        known = self._accepted.get(port)
        if known and _same(known.addresses, cells.addresses) and _same(known.values, cells.values):
            return None  # most candidates give the same bits at all tile sizes
        tolerance = tolerance_of(cells.values)
        if (mismatch := compare(port, cells, self.exact, tolerance, cover)) is not None:
            mismatch = self._beyond_rounding(mismatch, tolerance)
        if mismatch is None and cover:
            self._accepted[port] = cells
        return mismatch

    def _beyond_rounding(self, mismatch: Mismatch, tolerance: Tolerance) -> Mismatch | None:
        found, exact = mismatch.found.values, mismatch.expected
        tolerance = Tolerance(*tolerance.bounds(found, exact))
        misplaced = mismatch.written != mismatch.due
        at = np.flatnonzero(mismatch.wrong & ~misplaced)
        low = high = exact[at].astype(np.float64)
        for other in self._references() if at.size else ():
            values = other.lookup(mismatch.port, mismatch.found.addresses[at])[0]
            with np.errstate(all="ignore"):
                low, high = np.fmin(low, values.astype(np.float64)), np.fmax(high, values.astype(np.float64))
                margin, own = high - low, found[at].astype(np.float64)
                between = (high > low) & (own >= low - margin) & (own <= high + margin)
                still = differing(found[at], values.astype(found.dtype), tolerance) & ~between
            if not (at := at[still]).size:
                break
            low, high = low[still], high[still]
        wrong = misplaced.copy()
        wrong[at] = True
        return mismatch._replace(wrong=wrong) if wrong.any() else None

    def _references(self) -> Iterator[Outputs]:
        """Each is run when it is first needed."""
        yield self.exact
        yield from self._rounded
        for outputs in self._more:
            self._rounded.append(outputs)
            yield outputs


def _same(a: Array, b: Array) -> bool:
    return a.shape == b.shape and a.tobytes() == b.tobytes()
