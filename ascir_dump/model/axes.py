"""How a graph's axes derive from each other: splits, merges and the tree that they form."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import networkx as nx

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.model.dataflow import cycles_in
from ascir_dump.model.graph import AscGraph, Axis, AxisType

OUTER: tuple[AxisType, ...] = ("block_outer", "tile_outer")
INNER: tuple[AxisType, ...] = ("block_inner", "tile_inner")
TYPE_LABELS: dict[AxisType, str] = {
    "block_outer": "BLOCK_OUT",
    "block_inner": "BLOCK_IN",
    "tile_outer": "TILE_OUT",
    "tile_inner": "TILE_IN",
    "original": "ORIGINAL",
    "merged": "MERGED",
    "unknown": "UNKNOWN",
}
TYPE_ORDER = tuple(TYPE_LABELS)


class TreeRow(NamedTuple):
    axis: Axis
    last: tuple[bool, ...]  # for each level below the root: whether the way here took the last child
    leaf: bool


class Split(NamedTuple):
    parent: str
    outer: str
    inner: str


class AxisTree:
    """A graph's axes by name. It copes with names that do not exist, and with axes that derive from each other."""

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
        """Lists the axes of these types, in the order of their ids."""
        return sorted((axis for axis in self.all if axis.type in types), key=lambda axis: self.ids[axis.name])

    def _upwards(self, names: Sequence[str], opens: Callable[[str], bool]) -> list[str]:
        """Lists these axes, and the parents of each that `opens` accepts, depth first and once each."""
        found: dict[str, None] = {}
        stack = list(reversed(names))
        while stack:
            if (name := stack.pop()) not in found:
                found[name] = None
                if opens(name):
                    stack += reversed(self.by_name[name].parents)
        return list(found)

    def expanded(self, names: Sequence[str], opens: Callable[[str], bool]) -> list[str]:
        """Replaces each axis that `opens` accepts by its parents, and those in turn."""
        return [name for name in self._upwards(names, opens) if not opens(name)]

    def ancestry(self, name: str) -> list[Axis]:
        """The axis and all that it derives from, depth first."""
        if name not in self._ancestry:
            names = self._upwards([name], lambda axis: axis in self.by_name)
            self._ancestry[name] = [self.by_name[axis] for axis in names if axis in self.by_name]
        return self._ancestry[name]

    def origins(self, name: str) -> list[str]:
        """The original axes that this one derives from; itself if it is one."""
        if self.type(name) == "original":
            return [name]
        return [axis.name for axis in self.ancestry(name) if axis.type == "original"]

    def parts(self, name: str, whole: Container[str] = ()) -> list[str]:
        """What a merged axis is made of, outermost first; itself if it is not merged, or is among `whole`."""
        return self.expanded([name], lambda axis: self.is_merged(axis) and axis not in whole)

    def is_merged(self, name: str) -> bool:
        """Whether it is made of other axes. A multi-core reduce changes such an axis's type, but not its parents."""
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
    def splits(self) -> dict[str, Split]:
        """Each split, under the names of both its halves."""
        pairs = ((self.other_half(inner), inner) for inner in self.of_type(*INNER))
        found = [Split(inner.parents[0], outer.name, inner.name) for outer, inner in pairs if outer]
        return {half: split for split in found for half in (split.outer, split.inner)}

    @cached_property
    def partial_results(self) -> str | None:
        """The axis that counts the partial results in phase 1 of a multi-core reduce. It tiles a tiled axis."""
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
        """Refuses a tree past the limits. A few dozen axes can describe a tree of billions of rows."""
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
