"""An axis's trip count and index in terms of the loops around it. The last piece of a split runs short."""

from collections.abc import Mapping

from ascir_dump.expr import UNKNOWN, ZERO, Bindings, Formula, ceiling, floor, minimum, modulo, product, symbol
from ascir_dump.model import AxisTree
from ascir_dump.model.axes import INNER, OUTER


def variable(axis: str) -> Formula:
    """A loop's variable, which counts from 0."""
    return symbol(f"%{axis}", smallest=0)


class Indices:
    """The axes at one point of a run, where each open loop has an index: a number, or its variable."""

    def __init__(self, axes: AxisTree, bindings: Bindings, loops: Mapping[str, Formula]) -> None:
        self.axes = axes
        self.bindings = bindings
        self._indices = dict(loops)
        self._trips: dict[str, Formula] = {}

    def size(self, name: str) -> Formula:
        axis = self.axes.get(name)
        return axis.size.at(self.bindings) if axis else UNKNOWN

    def trips(self, name: str) -> Formula:
        if name not in self._trips:
            self._trips[name] = UNKNOWN  # the answer for axes that derive from each other
            self._trips[name] = self._count(name)
        return self._trips[name]

    def index(self, name: str) -> Formula:
        if name not in self._indices:
            self._indices[name] = UNKNOWN
            self._indices[name] = self._locate(name)
        return self._indices[name]

    def _count(self, name: str) -> Formula:
        axis = self.axes.get(name)
        if axis and self.axes.is_merged(name):
            return product([self.trips(parent) for parent in axis.parents])
        half = self.axes.other_half(axis) if axis else None
        if axis is None or half is None:
            return self.size(name)
        whole = self.trips(axis.parents[0])
        if axis.type in OUTER:
            return ceiling(whole / self.size(half.name))
        piece = self.size(name)
        if (whole / piece).as_int is not None:
            return piece
        return minimum(piece, whole - self.index(half.name) * piece)

    def _locate(self, name: str) -> Formula:
        for child in self.axes.children.get(name, ()):
            found = UNKNOWN
            if self.axes.is_merged(child.name):
                position = child.parents.index(name)
                found = floor(self.index(child.name) / product([self.trips(p) for p in child.parents[position + 1 :]]))
                found = modulo(found, self.trips(name)) if position else found
            elif child.type in INNER and (outer := self.axes.other_half(child)):
                found = self.index(outer.name) * self.size(child.name) + self.index(child.name)
            if found.known:
                return found
        return ZERO if self.size(name).value == 1 else UNKNOWN
