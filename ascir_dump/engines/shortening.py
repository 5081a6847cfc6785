"""A part of a kernel's loops: the same graph with shorter axes, and with the strides and offsets that it had.

Constant sizes cannot be set, and a reduce stores nothing until it has seen all of its input. So a large kernel is run
on the first indexes of its axes, where every core and every tail can be afforded.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from ascir_dump.analysis.facts import Facts
from ascir_dump.engines.geometry import Geometry, Shape
from ascir_dump.engines.graph import runner
from ascir_dump.engines.program import Program
from ascir_dump.expr import Expr, parse
from ascir_dump.model import Axis, Tensor, Trait
from ascir_dump.words import listing

_LONG_REDUCE = 1024
_LENGTHS = [37, 23, 13, 11, 7, 5, 3]
_FEW_ELEMENTS = 2**15


class Axes:
    """The original axes of a kernel's first graph, at one shape."""

    def __init__(self, program: Program, geometry: Geometry) -> None:
        facts, shapes = program.facts, runner.shapes(program, geometry)
        self.lengths: Shape = {root: max(s.get(root, 1) for s in shapes) for shape in shapes for root in shape}
        self.elements = runner.largest(program, geometry, {})
        self.pieces = {root for root, n in self.lengths.items() if any(s.get(root, 1) not in (1, n) for s in shapes)}
        """Those that cannot be shortened, as some tensors have only a piece of them."""
        if any(node.kind in ("gather", "cube") or node.op == "Bucketize" for node in facts.nodes):
            self.pieces = set(self.lengths)
        results = (geometry.shape(index) for index in program.order if facts.nodes[index].has(Trait.COLLAPSES))
        self.reduced = {root for shape in results for root, n in self.lengths.items() if n > 1 == shape.get(root, 1)}

    @property
    def reduce_length(self) -> int:
        return math.prod(self.lengths[root] for root in self.reduced)

    @property
    def has_long_reduce(self) -> bool:
        return self.elements > runner.IN_FULL and self.reduce_length >= _LONG_REDUCE

    def cut(self, merged: Iterable[Sequence[str]], whole: Collection[str], tiles: Mapping[str, int] = {}) -> Shape:
        """Chooses new lengths for the axes that are not to stay `whole`. Each is small, odd, and unlike the others.

        Axes that are `merged` run as one, so only the outermost can be shortened until it has one index left. An
        axis that has one of `tiles`, by its name, keeps two of those and its tail.
        """
        groups: list[list[str]] = []
        for group in (*sorted(map(list, merged), key=len, reverse=True), *([root] for root in self.lengths)):
            if not any(set(group) & set(other) for other in groups):
                groups.append(group)
        free = [group for group in groups if self.pieces.union(whole).isdisjoint(group)]
        fixed = math.prod(self.lengths[root] for group in groups if group not in free for root in group)
        free = [group for group in free if math.prod(map(self.lengths.__getitem__, group)) > 1]
        lengths = list(_LENGTHS)
        while lengths[len(free) :] and fixed * math.prod(lengths[: len(free)]) > _FEW_ELEMENTS and lengths[0] > 7:
            del lengths[0]
        cut: Shape = {}
        for position, group in enumerate(sorted(free, key=self.reduced.isdisjoint)):
            own, tile = [self.lengths[root] for root in group], tiles.get("".join(group))
            wanted = 2 * tile + math.prod(own) % tile if tile else lengths[min(position, len(lengths) - 1)]
            cut |= zip(group, first_of(own, wanted), strict=True)
        return {root: length for root, length in cut.items() if length < self.lengths[root]}

    def described(self, cut: Shape) -> str:
        return listing(f"{length:,} of the {self.lengths[root]:,} along {root}" for root, length in cut.items())


def first_of(lengths: Sequence[int], count: int) -> list[int]:
    """Gives the lengths of nested loops that make their first `count` trips, or as few more as is possible."""
    inner = [math.prod(lengths[dim + 1 :]) for dim in range(len(lengths))]
    return [min(length, -(-count // step)) for length, step in zip(lengths, inner, strict=True)]


def shortened(program: Program, cut: Shape, lengths: Shape) -> Program:
    """Gives any stage of a kernel with these roots cut from their `lengths`."""
    facts = program.facts
    tree, graph = facts.axes, facts.graph

    def share(name: str) -> Fraction:
        """Gives the part of an axis that is left."""
        if tree.is_merged(name):
            return math.prod(map(share, tree.by_name[name].parents), start=Fraction(1))
        if split := tree.splits.get(name):
            return share(split.parent) if name == split.outer else Fraction(1)
        return Fraction(cut[name], lengths[name]) if name in cut else Fraction(1)

    shares = {} if tree.cycles else {name: part for name in tree.by_name if (part := share(name)) != 1}

    def size(name: str) -> str:
        if name not in shares or name in cut:
            return str(cut.get(name) or f"({tree.by_name[name].size.text})")
        if split := tree.splits.get(name):
            return f"Ceiling({size(split.parent)} / {size(split.inner)})"
        return f"({' * '.join(map(size, tree.by_name[name].parents))})"

    def axis(old: Axis) -> Axis:
        return old.model_copy(update={"size": parse(size(old.name))}) if old.name in shares else old

    def repeat(name: str, old: Expr) -> Expr:
        if name not in shares or old.is_one:
            return old
        return parse(str(parse(f"({old.text}) * {shares[name]}").formula))

    def tensor(y: Tensor) -> Tensor:
        return y.model_copy(update={"repeats": tuple(map(repeat, y.axes, y.repeats))}) if y.ranks_agree else y

    nodes = tuple(node.model_copy(update={"outputs": tuple(map(tensor, node.outputs))}) for node in graph.nodes)
    short = Facts(
        replace(facts.dump, graph=graph.model_copy(update={"axes": tuple(map(axis, graph.axes)), "nodes": nodes}))
    )
    short.bodies = facts.bodies
    result = Program(short, None, program.platform)
    result.ports = program.ports
    return result
