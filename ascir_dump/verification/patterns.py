"""What the wrong cells of a buffer have in common."""

from collections.abc import Iterator

import numpy as np

from ascir_dump.interpreter.arithmetic import Array
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.interpreter.memory import Port
from ascir_dump.interpreter.outputs import GraphOutputs
from ascir_dump.model import Tensor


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
