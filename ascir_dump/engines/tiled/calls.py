"""How a call treats its tile: whose layout it uses, and how a reduce builds up over the trips of a loop.

A tile is an array with one dimension for each vectorized axis of the graph, of length 1 where it has no such axis.
Many calls never look at their operand's strides, and so a layout fault changes numbers.
"""

import math
from collections.abc import Mapping

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.walk import Point, Walk
from ascir_dump.analysis.memory.ub_bytes import BLOCK
from ascir_dump.analysis.shapes import moves_element_by_element, reduced_axes, small_operand
from ascir_dump.engines import Array, Geometry, Strided, ops
from ascir_dump.engines.memory import dense
from ascir_dump.errors import CannotRunError
from ascir_dump.model import CHIPS, AxisTree, Edge, Node, Stage, Tensor, Trait, dtypes

Tails = Mapping[str, int]
"""The current trips of each vectorized axis that is the inner half of a split."""

_MOST_DIMS = 60


class Layouts:
    def __init__(self, facts: Facts, geometry: Geometry, platform: str | None) -> None:
        self.facts = facts
        self.platform = platform
        self.geometry = geometry
        for _, node in facts.compute:
            for y in node.outputs:
                if node.kind in ("load", "gather", "store") and not y.ranks_agree:
                    raise CannotRunError(f"`{node.name}` does not have one repeat and one stride for each axis")
                if len(y.vectorized_axes) != len(y.vectorized_strides) or not set(y.vectorized_axes) <= set(y.axes):
                    raise CannotRunError(f"`{node.name}` has an incomplete list of vectorized axes or strides")
        self.dims = list(dict.fromkeys(a for _, node in facts.compute for y in node.outputs for a in y.vectorized_axes))
        if len(self.dims) > _MOST_DIMS:
            raise CannotRunError(f"it has more than {_MOST_DIMS} vectorized axes")

    def extents(self, y: Tensor, tails: Tails) -> dict[str, int]:
        """What one call covers."""
        extents = {}
        for axis in y.vectorized_axes:
            repeat = y.repeat(axis)
            if repeat is None or repeat.is_one:
                extents[axis] = 1
            else:
                extents[axis] = tails[axis] if axis in tails else math.ceil(self.geometry.number(repeat))
        return extents

    def strided(self, extents: Mapping[str, int], strides: Mapping[str, int]) -> Strided:
        shape = tuple(extents.get(axis, 1) for axis in self.dims)
        return Strided(0, shape, tuple(strides[axis] if n > 1 else 0 for axis, n in zip(self.dims, shape, strict=True)))

    def _strides(self, y: Tensor) -> dict[str, int]:
        return dict(zip(y.vectorized_axes, map(self.geometry.as_int, y.vectorized_strides), strict=True))

    def declared(self, y: Tensor, tails: Tails) -> Strided:
        return self.strided(self.extents(y, tails), self._strides(y))

    def _copied(self, node: Node, tails: Tails) -> Strided:
        """Where a Load puts its tile, and a Store takes it from. Some copies leave a block for each element."""
        y = node.outputs[0]
        strides, block = self._strides(y), 8 * BLOCK // (dtypes.bits(y.dtype) or 32)
        spread = {arch: moves_element_by_element(node, arch) for arch in CHIPS if self.platform in (None, arch)}
        if self.facts.stage == Stage.ALLOCATED and any(spread.values()) and strides[y.vectorized_axes[-1]] % block:
            if not all(spread.values()):
                raise CannotRunError(f"how `{node.name}` copies its strided tile depends on the chip: give --arch")
            strides = {axis: stride * block for axis, stride in strides.items()}
        return self.strided(self.extents(y, tails), strides)

    def in_gm(self, y: Tensor, tails: Tails) -> Strided:
        """The tile's place in global memory, counted from its start."""
        strides = {axis: self.geometry.as_int(stride) for axis, stride in zip(y.axes, y.strides, strict=True)}
        return self.strided(self.extents(y, tails), strides)

    def written(self, index: int, port: int, tails: Tails) -> Strided:
        """The layout of a call's result. A reduce over its last vectorized axis packs it, whatever its strides say."""
        node, x = self.facts.nodes[index], self.facts.flow.operand(index)
        y = node.outputs[port]
        if node.has(Trait.COLLAPSES) and x and set(x.vectorized_axes[-1:]) & set(reduced_axes(self.facts, index)):
            full = self.extents(y, {})
            packed = dict(zip(full, dense(tuple(full.values())).strides, strict=True))
            return self.strided(self.extents(y, tails), packed)
        return self._copied(node, tails) if node.op == "Load" else self.declared(y, tails)

    def read(self, edge: Edge, tails: Tails) -> Strided:
        node, x = self.facts.nodes[edge.consumer], self.facts.nodes[edge.producer].outputs[edge.output or 0]
        y, extents = node.outputs[0], self.extents(x, tails)
        if node.kind == "store":
            copied = self._copied(node, tails)
            return self.declared(x, tails) if x.single else copied
        if node.kind == "reduce" or node.has(Trait.READS_OPERAND_STRIDES) or self._is_exempt(edge, x):
            return self.strided(*self._renamed(extents, self._strides(x), y))
        return self.declared(y, tails)

    def _is_exempt(self, edge: Edge, x: Tensor) -> bool:
        """Whether an elementwise op reads this operand by its own strides, and not as one flat run."""
        one_element = all((repeat := x.repeat(axis)) and repeat.is_one for axis in x.vectorized_axes)
        return one_element or small_operand(self.facts, edge.consumer) == edge.input

    def _renamed(self, extents: dict[str, int], strides: dict[str, int], y: Tensor) -> tuple[dict[str, int], ...]:
        """Renames the axes that only the operand has, by position, to those that only the result has."""
        extra = [axis for axis in extents if axis not in y.vectorized_axes]
        lacking = [axis for axis in y.vectorized_axes if axis not in extents]
        names = dict(zip(extra, lacking, strict=True)) if len(extra) == len(lacking) else {}
        return tuple({names.get(axis, axis): n for axis, n in table.items()} for table in (extents, strides))


class TiledReduce:
    def __init__(self, walk: Walk, geometry: Geometry, dims: list[str], index: int) -> None:
        facts, tree = walk.facts, walk.tree
        node, x = facts.nodes[index], facts.flow.operand(index)
        assert x
        self.op, y = node.op, node.outputs[0]
        reduced = y.vectorized_axes[-1:] if node.op == "Softmax" else reduced_axes(facts, index)
        self.dims = [dims.index(axis) for axis in x.vectorized_axes if axis in reduced]

        loop = _among(y.axes, walk.paths[index][-1], tree) if walk.paths[index] else None
        self.accumulates = node.op != "Softmax" and loop in reduced
        """Whether the result builds up over the innermost loop. It never does over any other."""
        inner = [axis for axis in reduced if axis in tree.splits and axis == tree.splits[axis].inner]
        self.tiles = [(tree.splits[axis].outer, geometry.size(axis)) for axis in inner]

        gone = (axis for axis, repeat in zip(y.axes, y.repeats, strict=False) if repeat.is_one and _spans(x, axis))
        self.count = math.prod(geometry.size(root) for root in {root for axis in gone for root in tree.origins(axis)})
        """What a Mean divides by: the full sizes of the roots that its operand has, and its result has not."""
        self.divides_after_loop = node.op == "Mean" and facts.is_tiled_twice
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
