"""Where the elements of a tile lie in their whole tensor."""

import math

import numpy as np

from ascir_dump.analysis.loops.walk import Point
from ascir_dump.interpreter.arithmetic import Array
from ascir_dump.interpreter.geometry import Geometry, Shape
from ascir_dump.interpreter.memory import Strided, along
from ascir_dump.interpreter.tiled.run import TiledRun


def root_indexes(run: TiledRun, point: Point, layout: Strided, shape: Shape) -> list[Array]:
    """For each root of the tensor, its index at each element of the tile."""
    dims = run.layouts.dims
    known: dict[str, Array] = {axis: np.asarray(index) for axis, index in point.indexes.items()}
    for dim, axis in enumerate(dims):
        known.setdefault(axis, along(np.arange(layout.shape[dim]), dim, len(dims)))
    return [axis_index(run.geometry, root, known) if extent > 1 else np.asarray(0) for root, extent in shape.items()]


def axis_index(geometry: Geometry, axis: str, known: dict[str, Array]) -> Array:
    """From the indexes of the axes that come from it. One that no loop has fixed counts as 0."""
    if axis in known:
        return known[axis]
    for child in geometry.tree.children.get(axis, ()):
        if (split := geometry.tree.splits.get(child.name)) and split.whole == axis:
            outer, inner = axis_index(geometry, split.outer, known), axis_index(geometry, split.inner, known)
            return np.asarray(outer * geometry.size(split.inner) + inner)
        if geometry.tree.is_merged(child.name):
            later = math.prod(map(geometry.size, child.parents[child.parents.index(axis) + 1 :]))
            return np.asarray(axis_index(geometry, child.name, known) // later % geometry.size(axis))
    return np.asarray(0)
