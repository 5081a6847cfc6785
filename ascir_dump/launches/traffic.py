"""The bytes that a candidate moves to and from global memory on all cores, through its guards and in closed form."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.guards import ALWAYS, Guard
from ascir_dump.analysis.loops.walk import Walk
from ascir_dump.analysis.shapes import call_dims, contiguous_run, in_memory_order, moving_axes
from ascir_dump.expr import Bindings, const, evaluate
from ascir_dump.model import dtypes

_Value = TypeVar("_Value")

_MOST_CORES, _MOST_CALLS_WALKED = 4096, 200_000


class Transfer(NamedTuple):
    """A Load, Gather or Store. A call reads an element once, however often it broadcasts it."""

    node: int
    writes: bool
    workspace: bool
    bytes: int | None
    run_bytes: int | None
    """How many follow each other in memory, in a whole tile."""


class _UnknownError(Exception):
    """A size has no value."""


class Traffic:
    def __init__(self, facts: Facts, sizes: Bindings) -> None:
        self.facts, self.sizes = facts, sizes
        self.tree = facts.axes
        self.walk = Walk(facts, sizes)

    def transfers(self) -> list[Transfer]:
        facts, found = self.facts, []
        for index, node in facts.compute:
            if (
                index not in facts.live
                or not node.outputs
                or not (node.kind in ("load", "store") or node.op == "Gather")
            ):
                continue
            y, writes = node.outputs[0], node.kind == "store"
            elements, bits = self.elements(index), dtypes.bits(y.dtype)
            dims = [dim for dim in call_dims(y, False, self.sizes) if dim.stride.value != 0]
            run = contiguous_run(in_memory_order(dims)).length.value
            buffers = facts.flow.consumers(index) if writes else facts.flow.producers(index)
            found.append(
                Transfer(
                    index,
                    writes,
                    workspace=any(facts.nodes[buffer].op == "Workspace" for buffer in buffers),
                    bytes=None if elements is None or bits is None else -(-elements * bits // 8),
                    run_bytes=None if run is None or bits is None or node.op == "Gather" else math.ceil(run * bits / 8),
                )
            )
        return found

    def elements(self, index: int) -> int | None:
        facts, path, guard = self.facts, self.walk.paths[index], self.walk.guards[index]
        if facts.cube_tiled or self.tree.cycles or not facts.has_loops or not guard.settled:
            return None
        y = facts.nodes[index].outputs[0]
        moving = [axis for axis, _ in moving_axes(y) if axis in y.vectorized_axes]
        tiles = [axis for axis in moving if axis in self.tree.splits]
        try:
            width = math.prod(self._repeat(index, axis) for axis in moving if axis not in tiles)
            if guard is ALWAYS or self.walk.is_block(path[-1]):
                return width * self._points([*path, *tiles])
            return width * self._guarded(index, guard, tiles)
        except _UnknownError:
            return None

    def _repeat(self, index: int, axis: str) -> int:
        repeat = self.facts.nodes[index].outputs[0].repeat(axis)
        return math.ceil(_known(evaluate(_known(repeat).formula, self.sizes)))

    def _leaves(self, axes: Sequence[str]) -> list[str]:
        """The axes that these run over: merged ones taken apart, and the halves of each split put together."""
        leaves = [part for axis in axes for part in self.tree.parts(axis)]
        for split in dict.fromkeys(filter(None, map(self.tree.splits.get, leaves))):
            if split.outer in leaves and split.inner in leaves:
                return self._leaves(
                    [split.parent, *(leaf for leaf in leaves if leaf not in (split.outer, split.inner))]
                )
        return leaves

    def _points(self, axes: Sequence[str]) -> int:
        """An inner half that is left alone counts as its first piece."""
        firsts = {split.outer: 0 for split in self.tree.splits.values()}
        return math.prod(_known(self.walk.trips(leaf, firsts)) for leaf in self._leaves(axes))

    def _guarded(self, index: int, guard: Guard, tiles: list[str]) -> int:
        """A guard tests one loop and the core's number. Those are counted apart, if no tail goes with them."""
        path = self.walk.paths[index]
        loop = path[-2 if guard.outer else -1]
        by_core = guard.period is not None or self.tree.type(loop) == "block_inner"
        apart = [axis for axis in path if axis == loop or (by_core and self.tree.type(axis).startswith("block"))]
        tails = {split.outer for tile in tiles if self.walk.trips((split := self.tree.splits[tile]).inner, {}) is None}
        cores = _known(self.walk.cores) if by_core else 1
        if tails.intersection(self._leaves(apart)) or cores > _MOST_CORES:
            return self._walked(index, tiles)
        calls = 0
        for core in range(cores):
            indexes: dict[str, int] = {}
            for axis in filter(self.walk.is_block, apart):
                self.walk.fix(indexes, axis, core)
            trips = {axis: _known(self.walk.trips(axis, indexes)) for axis in apart if not self.walk.is_block(axis)}
            runs = _known(guard.runs(const(trips.pop(loop, 1)), core).as_int)
            calls += runs * math.prod(trips.values())
        return calls * self._points([*(axis for axis in path if axis not in apart), *tiles])

    def _walked(self, index: int, tiles: list[str]) -> int:
        if self.walk.most_calls > _MOST_CALLS_WALKED:
            raise _UnknownError
        events = (event for core in range(_known(self.walk.cores)) for event in self.walk.events(core))
        points = (e.point for e in events if index in e.nodes and _known(self.walk.runs(index, e.point)))
        return sum(math.prod(_known(self.walk.trips(tile, point.indexes)) for tile in tiles) for point in points)


def _known(value: _Value | None) -> _Value:
    if value is None:
        raise _UnknownError
    return value
