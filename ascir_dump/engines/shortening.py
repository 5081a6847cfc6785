"""A part of a kernel's loops: the same graph with shorter axes, and with the strides and offsets that it had.

Constant sizes cannot be set, and a reduce stores nothing until it has seen all of its input. So a large kernel is run
on the first indexes of its axes, where every core and every tail can be afforded.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from ascir_dump.analysis.facts import Facts
from ascir_dump.engines.geometry import Geometry, Shape, exact_size
from ascir_dump.engines.graph import runner
from ascir_dump.engines.program import Program
from ascir_dump.expr import Bindings, Expr, evaluate, parse
from ascir_dump.model import Axis, AxisTree, Tensor, Trait
from ascir_dump.words import listing

_LONG_REDUCE = 1024
_LENGTHS = [37, 23, 13, 11, 7, 5, 3]
_FEW_ELEMENTS = 2**15


class Axes:
    """The original axes of a kernel's first graph, at one shape."""

    def __init__(self, program: Program, geometry: Geometry) -> None:
        facts, extents = program.facts, runner.root_extents(program, geometry)
        self.lengths: Shape = {root: max(found) for root, found in extents.items()}
        self._root = "|".join(map(re.escape, sorted(self.lengths, key=len, reverse=True)))
        self.elements = runner.largest(program, geometry, {})
        is_fixed = any(map(runner.needs_whole_operands, facts.nodes))
        self.pieces = {root for root, found in extents.items() if is_fixed or len(found) > 2}
        """The roots that cannot be shortened, as some tensors have only a piece of them, or an op needs them whole."""
        results = (geometry.shape(index) for index in program.order if facts.nodes[index].has(Trait.COLLAPSES))
        self.reduced = {root for shape in results for root, n in self.lengths.items() if n > 1 == shape.get(root, 1)}

    def roots_in(self, axis: str) -> list[str]:
        """Gives the roots that an axis stands for. One that is merged from others has their names in a row."""
        return re.findall(self._root, axis) if self._root and re.fullmatch(f"({self._root})+", axis) else []

    def length(self, axis: str, cut: Shape) -> int:
        return math.prod(cut.get(root, self.lengths[root]) for root in self.roots_in(axis))

    @property
    def reduce_length(self) -> int:
        return math.prod(self.lengths[root] for root in self.reduced)

    @property
    def has_long_reduce(self) -> bool:
        return self.elements > runner.IN_FULL and self.reduce_length >= _LONG_REDUCE

    def cut(self, merged: Iterable[str], whole: Collection[str], tiles: Mapping[str, int]) -> Shape:
        """Chooses new lengths for the axes that are not to stay `whole`. Each is small, odd, and unlike the others.

        Axes that are `merged` run as one, so only the outermost can be shortened until it has one index left. An
        axis whose tile size is among `tiles` keeps two of those tiles, and its tail.
        """
        groups: list[list[str]] = []
        widest_first = sorted(map(self.roots_in, sorted(merged)), key=len, reverse=True)
        for group in widest_first + [[root] for root in self.lengths]:
            if not (others := [other for other in groups if set(group) & set(other)]):
                groups.append(group)
            elif not set(group) <= set(others[0]):
                return {}
        free = [group for group in groups if self.pieces.union(whole).isdisjoint(group)]
        fixed = math.prod(self.lengths[root] for group in groups if group not in free for root in group)
        free = [group for group in free if math.prod(map(self.lengths.__getitem__, group)) > 1]
        lengths = list(_LENGTHS)
        while lengths[len(free) :] and fixed * math.prod(lengths[: len(free)]) > _FEW_ELEMENTS and lengths[0] > 7:
            del lengths[0]
        cut: Shape = {}
        for position, group in enumerate(sorted(free, key=self.reduced.isdisjoint)):
            full, tile = [self.lengths[root] for root in group], tiles.get(f"{''.join(group)}t_size", 0)
            wanted = lengths[min(position, len(lengths) - 1)]
            wanted = max(2, wanted // tile) * tile + math.prod(full) % tile if tile > 0 else wanted
            cut |= zip(group, first_of(full, wanted), strict=True)
        return {root: length for root, length in cut.items() if length < self.lengths[root]}

    def described(self, cut: Shape) -> str:
        return listing(f"{length:,} of the {self.lengths[root]:,} along {root}" for root, length in cut.items())


def first_of(lengths: Sequence[int], count: int) -> list[int]:
    """Gives the lengths of nested loops that make their first `count` trips, or as few more as is possible."""
    inner = [math.prod(lengths[dim + 1 :]) for dim in range(len(lengths))]
    return [min(length, -(-count // step)) for length, step in zip(lengths, inner, strict=True)]


def _derived_size(tree: AxisTree, name: str, size_of: Callable[[str], str]) -> str:
    """Gives the size of an outer or a merged axis by those of its parents. It is empty for any other axis."""
    if (split := tree.splits.get(name)) and name == split.outer:
        return f"Ceiling(({size_of(split.parent)}) / ({size_of(split.inner)}))"
    return " * ".join(f"({size_of(parent)})" for parent in tree.by_name[name].parents if tree.is_merged(name))


def _is_original(axis: Axis) -> bool:
    """Whether the user's graph has the axis. The two that a multi-core reduce adds have no parents either."""
    return not axis.parents and axis.name not in ("Rm", "A")


def can_be_shortened(facts: Facts, axes: Axes, sizes: Bindings) -> bool:
    """Whether each axis of a stage follows from the first graph's. To shorten any other would hide a wrong size."""
    tree = facts.axes
    if tree.cycles or any(parent not in tree.by_name for axis in tree.all for parent in axis.parents):
        return False
    for axis in tree.all:
        if derived := _derived_size(tree, axis.name, lambda name: tree.by_name[name].size.text):
            if parse(derived).formula != axis.size.formula:
                return False
        elif _is_original(axis) and evaluate(axis.size.formula, sizes) != axes.length(axis.name, {}):
            return False
    return True


def shortened(program: Program, axes: Axes, cut: Shape) -> Program:
    """Gives any stage of a kernel with these roots cut."""
    facts = program.facts
    tree, graph = facts.axes, facts.graph

    def share(name: str) -> Fraction:
        """Gives the part of a root that is left. The inner half of a split keeps its size."""
        return Fraction(1) if name in tree.splits else Fraction(axes.length(name, cut), axes.length(name, {}))

    shares = {} if tree.cycles else {name: exact_size(tree, name, share) for name in tree.by_name}
    shares = {name: part for name, part in shares.items() if part != 1}

    def size(name: str) -> str:
        if name not in shares:
            return tree.by_name[name].size.text
        return _derived_size(tree, name, size) or str(axes.length(name, cut))

    def axis(old: Axis) -> Axis:
        return old.model_copy(update={"size": parse(size(old.name))}) if old.name in shares else old

    def repeat(name: str, old: Expr) -> Expr:
        if name not in shares or old.is_one:
            return old
        whole = parse(f"({old.text}) * {shares[name]}")
        return whole if (number := whole.formula.as_int) is None else parse(str(number))

    def tensor(y: Tensor) -> Tensor:
        return y.model_copy(update={"repeats": tuple(map(repeat, y.axes, y.repeats))}) if y.ranks_agree else y

    nodes = tuple(node.model_copy(update={"outputs": tuple(map(tensor, node.outputs))}) for node in graph.nodes)
    graph = graph.model_copy(update={"axes": tuple(map(axis, graph.axes)), "nodes": nodes})
    short = Facts(replace(facts.dump, graph=graph))
    short.bodies = facts.bodies
    result = Program(short, None, program.platform)
    result.ports = program.ports
    return result
