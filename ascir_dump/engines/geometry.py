"""A graph at given sizes: its tensors as arrays over root axes, and the addresses of their elements.

A root is an axis that comes from no other. Splits and merges change how a kernel walks a tensor, and not what it holds,
so they are folded away here. Operands then line up by the names of their roots, never by position.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.engines.arithmetic import Array
from ascir_dump.engines.memory import Place, Strided, along, span
from ascir_dump.errors import CannotRunError, IllFormedError
from ascir_dump.expr import Bindings, Expr, Number, evaluate
from ascir_dump.model import AxisTree, Node, Tensor, Trait

Shape = dict[str, int]
"""The extent along each root, in the order of the tensor's axes."""

Picks = Mapping[str, Array]
"""The only indexes to compute, for some of the roots."""

_MOST_ROOTS = 32
_HIGHEST_ADDRESS = 2**62


class Value(NamedTuple):
    """A whole tensor. `array` has a dimension for each root of `shape`, of length 1 where the values do not vary."""

    array: Array
    shape: Shape


class Tile(NamedTuple):
    """The part of a tensor that one call works on."""

    loops: Mapping[str, int]
    """The index on each axis that the loops around the call have fixed."""
    extents: Mapping[str, int]
    """The axis and the length of each of its dimensions."""


class Geometry:
    def __init__(self, facts: Facts, bindings: Bindings) -> None:
        if facts.axes.cycles:
            raise IllFormedError("its axes derive from each other")
        self.facts = facts
        self.tree = facts.axes
        self.bindings = bindings
        self._numbers: dict[str, Number] = {}
        self._shapes: dict[tuple[object, ...], Shape] = {}

    def number(self, size: Expr) -> Number:
        if size.text not in self._numbers:
            value = evaluate(size.formula, self.bindings)
            if value is None:
                missing = ", ".join(sorted(size.symbols - self.bindings.keys()))
                raise CannotRunError(f"the size {missing} has no value" if missing else f"the size {size} has no value")
            if not -_HIGHEST_ADDRESS < value < _HIGHEST_ADDRESS:
                raise CannotRunError(f"the size {size} is too large to run")
            self._numbers[size.text] = value
        return self._numbers[size.text]

    def as_int(self, size: Expr) -> int:
        if not isinstance(value := self.number(size), int):
            raise IllFormedError(f"the size {size.formula} is {value}, which is not an integer")
        return value

    def size(self, axis: str) -> int:
        if (found := self.tree.get(axis)) is None:
            raise IllFormedError(f"it has no axis {axis}")
        return self.as_int(found.size)

    @cached_property
    def partial(self) -> set[int]:
        """The nodes of a multi-core reduce's phase 1 that hold a result for each index of `tree.partial_results`."""
        nodes: set[int] = set()
        if self.tree.partial_results:
            for index in self.facts.flow.producers_first:
                if self.facts.nodes[index].has(Trait.COLLAPSES) or nodes.intersection(self.facts.flow.producers(index)):
                    nodes.add(index)
        return nodes

    def shape(self, index: int, port: int = 0) -> Shape:
        node = self.facts.nodes[index]
        y, partial = node.outputs[port], index in self.partial
        key = y.axes, y.repeats, partial
        if key not in self._shapes:
            self._shapes[key] = self._fold_repeats(node, y, self.tree.partial_results if partial else None)
        return self._shapes[key]

    def _fold_repeats(self, node: Node, y: Tensor, kept: str | None) -> Shape:
        if len(y.axes) != len(y.repeats):
            raise CannotRunError(f"`{node.name}` does not have one repeat for each axis")
        view = zip(y.axes, y.repeats, strict=True)
        extents = {axis: 1 if axis == kept else self.number(repeat) for axis, repeat in view}
        while axis := self._last_derived(extents):
            if self.tree.is_merged(axis):
                if extents[axis] not in (1, exact_size(self.tree, axis, self.size), self.size(axis)):
                    raise CannotRunError(f"`{node.name}` covers only a part of the merged axis {axis}")
                gone, parts = [axis], self.tree.by_name[axis].parents
                new = {part: 1 if extents[axis] == 1 else exact_size(self.tree, part, self.size) for part in parts}
            else:
                parent, *gone = self.tree.splits[axis]
                new = {parent: math.prod(extents.get(half, 1) for half in gone)}
            extents = _replaced(extents, gone, new)
        for root, extent in extents.items():
            if extent.denominator != 1 or extent < 1:
                raise IllFormedError(f"`{node.name}` has {extent} elements along {root}", node.name)
        if len(extents) > _MOST_ROOTS:
            raise CannotRunError(f"`{node.name}` has more than {_MOST_ROOTS} axes")
        return ({kept: self.size(kept)} if kept else {}) | {root: int(extent) for root, extent in extents.items()}

    def _last_derived(self, axes: Iterable[str]) -> str | None:
        """The axis among these that is furthest from its roots, if any is split or merged from others."""
        derived = [axis for axis in axes if axis in self.tree.splits or self.tree.is_merged(axis)]
        return max(derived, key=lambda axis: len(self.tree.ancestry(axis)), default=None)

    def place(self, index: int, picks: Picks, y: Tensor | None = None) -> Place:
        """Where a Load's or Store's elements lie, by its own view or by `y`. It has the dimensions of its shape."""
        shape, whole = self.shape(index), self.strided(index, y)
        if whole is not None and picks.keys().isdisjoint(shape):
            return whole
        strides = self._strides(index, y) if whole is None else dict(zip(shape, whole.strides, strict=True))
        found = np.full(array_shape(shape, picks), self.as_int(self.facts.nodes[index].offset))
        for axis, stride in strides.items():
            found += self.index(axis, shape, picks) * stride
        return found

    def strided(self, index: int, y: Tensor | None = None) -> Strided | None:
        """The node's view by its strides, or None where it does not have one stride along each root."""
        shape, offset = self.shape(index), self.as_int(self.facts.nodes[index].offset)
        by_root = self._fold_strides(self._strides(index, y), shape)
        if by_root is None:
            return None
        strides = (by_root.get(root, 0) if extent > 1 else 0 for root, extent in shape.items())
        return Strided(offset, tuple(shape.values()), tuple(strides))

    def _strides(self, index: int, y: Tensor | None) -> dict[str, int]:
        y = y or self.facts.nodes[index].outputs[0]
        if not y.ranks_agree:
            raise CannotRunError(f"`{self.facts.nodes[index].name}` does not have one stride for each axis")
        view = zip(y.axes, y.repeats, y.strides, strict=True)
        return {axis: self.as_int(stride) for axis, repeat, stride in view if not repeat.is_one}

    def end(self, index: int) -> int:
        """The address after the highest that a Load or Store touches."""
        last = {root: np.array([extent - 1]) for root, extent in self.shape(index).items()}
        return span(self.strided(index) or self.place(index, last))[1] + 1

    def _fold_strides(self, strides: dict[str, int], shape: Shape) -> dict[str, int] | None:
        """The stride along each root. None if the halves of a split do not lie in memory as one."""
        strides = dict(strides)
        while axis := self._last_derived(axis for axis in strides if axis not in shape):
            if self.tree.is_merged(axis):
                step = strides.pop(axis)
                for part in reversed(self.tree.by_name[axis].parents):
                    strides[part] = strides.get(part, 0) + step
                    step *= self.size(part)
                continue
            split = self.tree.splits[axis]
            outer, inner = strides.pop(split.outer, 0), strides.pop(split.inner, 0)
            if self.size(split.inner) == 1:
                inner = outer
            elif outer != inner * self.size(split.inner) and self.size(split.outer) > 1:
                return None
            strides[split.parent] = strides.get(split.parent, 0) + inner
        return strides

    def index(self, axis: str, shape: Shape, picks: Picks) -> Array:
        """An axis's index at each element of an array of this shape."""
        if axis in shape:
            indexes = picks[axis] if axis in picks and shape[axis] > 1 else np.arange(shape[axis])
            return along(indexes, list(shape).index(axis), len(shape))
        found = np.zeros((1,) * len(shape), np.int64)
        if self.tree.is_merged(axis):
            for part in self.tree.by_name[axis].parents:
                found = found * self.size(part) + self.index(part, shape, picks)
        elif split := self.tree.splits.get(axis):
            outer, inner = np.divmod(self.index(split.parent, shape, picks), self.size(split.inner))
            found = outer if axis == split.outer else inner
        return found

    def root_indexes(self, tile: Tile, shape: Shape) -> list[Array]:
        """Where a tile lies in a tensor of this shape: for each root, its index at each element of the tile."""
        rank = len(tile.extents)
        known = {axis: along(np.arange(n), dim, rank) for dim, (axis, n) in enumerate(tile.extents.items())}
        known |= {axis: np.asarray(index) for axis, index in tile.loops.items()}
        return [self._index_from(known, root) if extent > 1 else np.asarray(0) for root, extent in shape.items()]

    def _index_from(self, known: Mapping[str, Array], axis: str) -> Array:
        """An axis's index, from those of the axes that come from it. One that nothing has fixed counts as 0."""
        if axis in known:
            return known[axis]
        for child in self.tree.children.get(axis, ()):
            if (split := self.tree.splits.get(child.name)) and split.parent == axis:
                outer, inner = self._index_from(known, split.outer), self._index_from(known, split.inner)
                return np.asarray(outer * self.size(split.inner) + inner)
            if self.tree.is_merged(child.name):
                later = math.prod(map(self.size, child.parents[child.parents.index(axis) + 1 :]))
                return np.asarray(self._index_from(known, child.name) // later % self.size(axis))
        return np.asarray(0)


def exact_size(tree: AxisTree, axis: str, size: Callable[[str], Number]) -> Number:
    """An axis's size with no rounding up, as in a tensor's repeats. `size` gives those of roots and inner halves."""
    if tree.is_merged(axis):
        return math.prod(exact_size(tree, part, size) for part in tree.by_name[axis].parents)
    if (split := tree.splits.get(axis)) and axis == split.outer:
        return Fraction(exact_size(tree, split.parent, size), size(split.inner))
    return size(axis)


def _replaced(extents: dict[str, Number], gone: list[str], new: Mapping[str, Number]) -> dict[str, Number]:
    """Replaces some axes by new ones, which stand where the first of the old ones stood."""
    result: dict[str, Number] = {}
    for axis, extent in extents.items():
        result.update(new if axis in gone else {axis: extent})
    return result


def array_shape(shape: Shape, picks: Picks) -> tuple[int, ...]:
    return tuple(len(picks[root]) if root in picks and extent > 1 else extent for root, extent in shape.items())


def lined_up(value: Value, shape: Shape) -> Value:
    """An operand with the roots of the result, in their order, and after them any long ones that only it has.

    Where each has roots that the other lacks, as around a Concat that was regrouped, those pair by position.
    """
    if list(value.shape) == list(shape):
        return value
    extra = [root for root in value.shape if root not in shape]
    lacking = [root for root in shape if root not in value.shape]
    if len(extra) != len(lacking):
        extra = [root for root in extra if value.shape[root] > 1]
        lacking = [root for root in lacking if shape[root] > 1]
    renamed = dict(zip(extra, lacking, strict=True)) if len(extra) == len(lacking) else {}
    extents = {renamed.get(root, root): extent for root, extent in value.shape.items()}
    result = {root: extents.get(root, 1) for root in shape}
    result |= {root: extent for root, extent in extents.items() if root not in shape and extent > 1}
    dims = {root: dim for dim, root in enumerate(extents)}
    order = [dims[root] for root in result if root in dims] + [dim for root, dim in dims.items() if root not in result]
    lengths = [value.array.shape[dims[root]] if root in dims else 1 for root in result]
    return Value(value.array.transpose(order).reshape(lengths), result)
