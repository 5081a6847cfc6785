"""How a graph's axes derive from each other: splits, merges and the tree that they form."""

from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cached_property
from typing import NamedTuple

import networkx as nx

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.model.dataflow import cycles_in
from ascir_dump.model.graph import AscGraph, Axis, AxisType

OUTER: tuple[AxisType, ...] = ("block_outer", "tile_outer")
INNER: tuple[AxisType, ...] = ("block_inner", "tile_inner")
TYPE_ORDER: tuple[AxisType, ...] = (
    "block_outer",
    "block_inner",
    "tile_outer",
    "tile_inner",
    "original",
    "merged",
    "unknown",
)
TYPE_LABELS: dict[AxisType, str] = dict(
    zip(TYPE_ORDER, ("BLOCK_OUT", "BLOCK_IN", "TILE_OUT", "TILE_IN", "ORIGINAL", "MERGED", "UNKNOWN"), strict=True)
)


class TreeRow(NamedTuple):
    axis: Axis
    last: tuple[bool, ...]  # for each level below the root: whether the way here took the last child
    leaf: bool


class Split(NamedTuple):
    whole: str
    outer: str
    inner: str


class AxisTree:
    """A graph's axes by name. Names that do not exist and axes that derive from each other are survived."""

    def __init__(self, graph: AscGraph) -> None:
        self.all = graph.axes
        self.by_name = {axis.name: axis for axis in reversed(graph.axes)}
        self.ids = {axis.name: graph.axis_id(position) for position, axis in enumerate(graph.axes)}
        self.children: dict[str, list[Axis]] = defaultdict(list)
        for axis in sorted(graph.axes, key=lambda axis: TYPE_ORDER.index(axis.type)):
            for parent in dict.fromkeys(axis.parents):
                if parent != axis.name:
                    self.children[parent].append(axis)
        self._ancestry: dict[str, list[Axis]] = {}

    def get(self, name: str) -> Axis | None:
        return self.by_name.get(name)

    def type(self, name: str) -> AxisType:
        return self.by_name[name].type if name in self.by_name else "unknown"

    def of_type(self, *types: AxisType) -> list[Axis]:
        """In the order of their ids."""
        return sorted((axis for axis in self.all if axis.type in types), key=lambda axis: self.ids[axis.name])

    def ancestry(self, name: str) -> list[Axis]:
        """The axis and all that it derives from, depth first."""
        if name not in self._ancestry:
            seen: dict[str, Axis] = {}
            stack = [name]
            while stack:
                axis = self.get(stack.pop())
                if axis and axis.name not in seen:
                    seen[axis.name] = axis
                    stack += reversed(axis.parents)
            self._ancestry[name] = list(seen.values())
        return self._ancestry[name]

    def origins(self, name: str) -> list[str]:
        """The original axes that this one derives from; itself if it is one."""
        if self.type(name) == "original":
            return [name]
        return [axis.name for axis in self.ancestry(name) if axis.type == "original"]

    def parts(self, name: str, whole: Container[str] = ()) -> list[str]:
        """What a merged axis is made of, outermost first; itself if it is not merged, or is among `whole`."""
        parts, seen, stack = [], set(), [name]
        while stack:
            if (part := stack.pop()) in seen:
                continue
            seen.add(part)
            if self.is_merged(part) and part not in whole:
                stack += reversed(self.by_name[part].parents)
            else:
                parts.append(part)
        return parts

    def is_merged(self, name: str) -> bool:
        """The merged axis that a multi-core reduce spreads over the cores is retyped, but keeps its parents."""
        axis = self.get(name)
        if axis is None or axis.type == "original" or not axis.parents:
            return False
        return axis.type == "merged" or len(axis.parents) > 1

    def other_half(self, axis: Axis) -> Axis | None:
        """The inner axis of an outer one's split, or the outer of an inner one's."""
        if len(axis.parents) != 1 or axis.type not in OUTER + INNER:
            return None
        wanted, step = (INNER, 1) if axis.type in OUTER else (OUTER, -1)
        halves = [a for a in self.children[axis.parents[0]] if a.type in wanted and a.parents == axis.parents]
        return min(halves, key=lambda a: abs(self.ids[a.name] - self.ids[axis.name] - step), default=None)

    @cached_property
    def splits(self) -> dict[str, "Split"]:
        """For each half of a split, the split."""
        pairs = ((self.other_half(inner), inner) for inner in self.of_type(*INNER))
        found = [Split(inner.parents[0], outer.name, inner.name) for outer, inner in pairs if outer]
        return {half: split for split in found for half in (split.outer, split.inner)}

    @cached_property
    def partial_results(self) -> str | None:
        """In phase 1 of a multi-core reduce, the axis with one partial result for each index: tiles of tiles."""
        for axis in self.of_type("tile_outer"):
            if any(self.type(part) == "tile_outer" for parent in axis.parents for part in self.parts(parent)):
                return axis.name
        return None

    @cached_property
    def cycles(self) -> list[list[str]]:
        """Each set of axes that derive from each other."""
        if all(self.ids.get(parent, -1) < self.ids[axis.name] for axis in self.all for parent in axis.parents):
            return []
        return cycles_in(nx.DiGraph([(parent, axis.name) for axis in self.all for parent in axis.parents]))

    def rows(self, root: Axis) -> Iterator[TreeRow]:
        """The tree under `root`, depth first. A merged axis appears under each of its parts."""
        stack: list[tuple[Axis, tuple[bool, ...], tuple[str, ...]]] = [(root, (), ())]
        while stack:
            axis, last, above = stack.pop()
            below = [] if axis.name in above else self.children.get(axis.name, [])
            yield TreeRow(axis, last, leaf=not below)
            stack += [(child, (*last, not i), (*above, axis.name)) for i, child in enumerate(reversed(below))]

    def refuse_if_unbounded(self) -> None:
        """A few dozen axes can describe a tree of billions of rows."""
        rows = 0
        reached: set[str] = set()
        for root in sorted(self.all, key=lambda axis: bool(axis.parents)):
            if root.type != "original" and root.name in reached:
                continue
            for row in self.rows(root):
                rows += 1
                reached.add(row.axis.name)
                if len(row.last) > limits.AXIS_TREE_DEPTH:
                    raise InputError(f"the axis tree is deeper than the limit of {limits.AXIS_TREE_DEPTH} levels")
                if rows > limits.AXIS_TREE_ROWS:
                    raise InputError(f"the axis tree is larger than the limit of {limits.AXIS_TREE_ROWS:,} rows")
