"""A reduce at the tiled level, where its result may build up over the trips of a loop."""

import math

import numpy as np

from ascir_dump.analysis.loops.walk import Point, Walk
from ascir_dump.analysis.shapes import reduced_axes
from ascir_dump.interpreter import ops
from ascir_dump.interpreter.arithmetic import Array
from ascir_dump.interpreter.errors import IllFormedError
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.model import Tensor
from ascir_dump.model.axes import AxisTree


class TiledReduce:
    def __init__(self, walk: Walk, geometry: Geometry, dims: list[str], index: int) -> None:
        facts, tree = walk.facts, walk.tree
        node, x = facts.nodes[index], facts.flow.operand(index)
        if x is None:
            raise IllFormedError(f"`{node.name}` has no operand", node.name)
        self.op, y = node.op, node.outputs[0]
        reduced = y.vectorized_axes[-1:] if node.op == "Softmax" else reduced_axes(facts, index)
        self.dims = [dims.index(axis) for axis in x.vectorized_axes if axis in reduced]

        loop = _among(y.axes, walk.paths[index][-1], tree) if walk.paths[index] else None
        self.accumulates = node.op != "Softmax" and loop in reduced
        """Nothing builds up over any loop but the innermost."""
        self.tiles = [
            (split.outer, geometry.size(axis))
            for axis in reduced
            if (split := tree.splits.get(axis)) and axis == split.inner
        ]

        gone = (axis for axis, repeat in zip(y.axes, y.repeats, strict=False) if repeat.is_one and _spans(x, axis))
        self.count = math.prod(geometry.size(root) for root in {root for axis in gone for root in tree.origins(axis)})
        """What a Mean divides by: the full sizes of the roots that its operand has, and its result has not."""
        tiled_twice = any(
            sum(tree.type(axis) == "tile_inner" for axis in tensor.vectorized_axes) > 1
            for other in facts.nodes
            for tensor in other.outputs
        )
        self.divides_after_loop = node.op == "Mean" and tiled_twice
        self._so_far = self._best = np.zeros(())

    def __call__(self, x: Array, point: Point) -> list[Array]:
        if self.op == "Softmax":
            return [ops.softmax(x, self.dims[0]) if self.dims else np.ones_like(x)]
        result, goes_on = ops.reduce(self.op, x, self.dims), self.accumulates and bool(point.trips[-1])
        if extreme := ops.ARG_REDUCES.get(self.op):
            result = result + sum(point.indexes.get(outer, 0) * size for outer, size in self.tiles)
            best = ops.reduce(extreme, x, self.dims)
            if goes_on:
                better = best > self._best if extreme == "Max" else best < self._best
                result, best = np.where(better, result, self._so_far), ops.combine(extreme, best, self._best)
            self._best = best
        elif goes_on:
            result = ops.combine(self.op, self._so_far, result)
        self._so_far = result
        if self.op.endswith("WithValue"):
            return [self._best, result]
        return [result / self.count if self.op == "Mean" and not self.accumulates else result]


def _spans(x: Tensor, axis: str) -> bool:
    repeat, stride = x.repeat(axis), x.stride(axis)
    return bool((repeat and not repeat.is_one) or (stride and not stride.is_zero))


def _among(axes: tuple[str, ...], loop: str, tree: AxisTree) -> str | None:
    """The loop's axis if the result has it, or else the first that the result has of those that it was made from."""
    if loop in axes:
        return loop
    parents = axis.parents if (axis := tree.get(loop)) else ()
    return next(filter(None, (_among(axes, parent, tree) for parent in parents)), None)
