"""Compare arrays: which cells differ, the worst of them, and what they have in common."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ascir_dump.interpreter.arithmetic import Array, is_integer

_RELATIVE = {"f64": 1e-9, "f32": 1e-4, "f16": 2e-3, "bf16": 1.6e-2}
_RELATIVE_IN_8_BITS = 0.25


class Tolerance(NamedTuple):
    """A cell agrees if |found - expected| <= atol + rtol × |expected|. NaN agrees with NaN."""

    rtol: float
    atol: float


def for_dtypes(floats: Iterable[str], expected: Array, rtol: float | None = None) -> Tolerance:
    """By the coarsest float that the values passed through. Sums cancel, so atol goes by a typical magnitude."""
    if rtol is None:
        rtol = max((_RELATIVE.get(dtype, _RELATIVE_IN_8_BITS) for dtype in floats), default=0.0)
    some = expected.ravel()[:: expected.size // 100_003 + 1]
    magnitudes = np.abs(some[np.isfinite(some) & (some != 0)].astype(np.float64))
    return Tolerance(rtol, rtol * float(np.median(magnitudes)) if magnitudes.size else 0.0)


def between_stages(found: Array, expected: Array) -> Array:
    """Which cells differ, where both were computed with no rounding."""
    if not (suspects := found != expected).any():
        return np.asarray(suspects)
    exact = Tolerance(_RELATIVE["f64"], _RELATIVE["f64"] / 100)
    wrong = differing(found, expected, exact)
    if wrong.any() and not is_integer(expected):
        wrong = differing(found, expected, exact._replace(atol=exact.atol + for_dtypes(["f64"], expected).atol))
    return wrong


def differing(found: Array, expected: Array, tolerance: Tolerance) -> Array:
    with np.errstate(all="ignore"):
        same = found == expected
        if is_integer(found) and is_integer(expected) and tolerance.atol < 1 and tolerance.rtol <= _RELATIVE["f64"]:
            return np.asarray(~same)
        found, expected = found.astype(np.float64, copy=False), expected.astype(np.float64, copy=False)
        near = np.isfinite(expected) & (np.abs(found - expected) <= tolerance.atol + tolerance.rtol * np.abs(expected))
        return np.asarray(~(same | near | (np.isnan(found) & np.isnan(expected))))


def worst(found: Array, expected: Array, wrong: Array) -> int:
    """The flat position of the wrong cell that is furthest off."""
    positions = np.flatnonzero(wrong)
    with np.errstate(all="ignore"):
        gaps = np.abs(found.ravel()[positions].astype(np.float64) - expected.ravel()[positions].astype(np.float64))
    return int(positions[np.nan_to_num(gaps, nan=np.inf).argmax()])


def relative_error(found: Array, exact: Array) -> float:
    """Its 90th percentile, over the cells that have a value to miss."""
    counted = np.isfinite(exact) & (exact != 0)
    with np.errstate(all="ignore"):
        errors = np.abs(found[counted].astype(np.float64) / exact[counted] - 1)
    return float(np.sort(np.nan_to_num(errors, nan=np.inf))[errors.size * 9 // 10]) if errors.size else 0.0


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
