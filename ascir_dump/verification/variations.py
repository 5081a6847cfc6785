"""Further sizes and inputs to try. They come from the graphs, and only where a dump gives cause for them."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from ascir_dump.analysis.computations import constants, value_keys
from ascir_dump.analysis.facts import Facts
from ascir_dump.expr import Bindings, Expr, Number, evaluate
from ascir_dump.interpreter.memory import Strided, is_one_to_one
from ascir_dump.model import dtypes

_EDGES = (32, 33, 16, 17, 8, 9, 64, 65, 2)  # around the 32-byte blocks of each dtype
_LARGEST_EDGE = 4096
_LEAST_MAGNITUDE, _LARGEST_CONSTANT = 100_000, 2**31
_ONLY_MOVE = frozenset(
    ["Load", "Nddma", "Store", "Output", "Broadcast", "Transpose", "Pad", "RemovePad", "Ub2ub", "Nop"]
)


def distinguishing_sizes(facts: Facts, first: Facts, tried: Bindings, fixed: Bindings) -> Iterator[tuple[str, int]]:
    """Values at which a formula that rounds parts from one that it equalled, or makes a tile's rows overlap.

    Other formulas are polynomials, which are wrong at nearly every size if at any.
    """
    nodes = [node for graph in (facts, first) for _, node in graph.compute]
    sizes = facts.sizes | first.sizes | {node.offset for node in nodes if node.attrs}
    by_value: dict[tuple[frozenset[str], Number | None], list[Expr]] = {}
    for size in sorted(sizes, key=str):
        if not size.symbols <= fixed.keys():
            by_value.setdefault((size.symbols, evaluate(size.formula, tried)), []).append(size)
    for a, b in (pair for alike in by_value.values() for pair in combinations(alike[:8], 2)):
        if a.formula != b.formula and (_rounds(a) or _rounds(b)):
            edges = _edges((a, b), tried, fixed)
            yield from [edge for edge, at in edges if evaluate(a.formula, at) != evaluate(b.formula, at)][:1]
    tensors = (y for _, node in facts.compute for y in node.outputs if any(map(_rounds, y.vectorized_strides)))
    for repeats, strides in {(tuple(map(y.repeat, y.vectorized_axes)), y.vectorized_strides): 0 for y in tensors}:
        used = {name for size in (*repeats, *strides) if size for name in size.symbols}
        yield from _overlapping(repeats, strides, *(frozenset(_among(own, used)) for own in (tried, fixed)))


def _among(sizes: Bindings, names: set[str]) -> Iterator[tuple[str, int]]:
    return ((name, sizes[name]) for name in names if name in sizes)


def _rounds(size: Expr) -> bool:
    return bool(size.symbols) and size.formula.calls("Ceiling", "Floor", "Mod", "Max", "Min")


def _edges(sizes: Sequence[Expr], tried: Bindings, fixed: Bindings) -> Iterator[tuple[tuple[str, int], Bindings]]:
    """One symbol at a time, at the edges of blocks and beside the formulas' own constants."""
    numbers = {int(digits) for size in sizes for digits in re.findall(r"\b[0-9]{1,9}\b", size.text)}
    own = [value for number in sorted(numbers) if 1 < number <= _LARGEST_EDGE for value in (number, number + 1)]
    for name in sorted({name for size in sizes if _rounds(size) for name in size.symbols}.difference(fixed)):
        for value in dict.fromkeys([*_EDGES, *own, 1]):
            yield (name, value), {**tried, name: value}


_Values = frozenset[tuple[str, int]]


@lru_cache(maxsize=256)
def _overlapping(
    repeats: tuple[Expr | None, ...], strides: tuple[Expr, ...], tried: _Values, fixed: _Values
) -> list[tuple[str, int]]:
    def overlaps(at: Bindings) -> bool:
        extents = [math.ceil((repeat and evaluate(repeat.formula, at)) or 1) for repeat in repeats]
        steps = [int(evaluate(stride.formula, at) or 0) for stride in strides]
        return len(extents) == len(steps) and not is_one_to_one(Strided(0, tuple(extents), tuple(steps)))

    if overlaps(dict(tried)):
        return []
    return [edge for edge, at in _edges(strides, dict(tried), dict(fixed)) if overlaps(at)][:1]


def computations(facts: Facts) -> set[int]:
    """A key for each value that the graph works out. Graphs with the same keys differ on no range of inputs alone."""
    return set(value_keys(facts, _meaning))


def _meaning(facts: Facts, index: int) -> Hashable:
    """No float is rounded, so those dtypes are all one, and a Cast between them does nothing."""
    node, x = facts.nodes[index], facts.flow.operand(index)
    kinds = tuple(y.dtype and (dtypes.is_any_float(y.dtype) or y.dtype) for y in node.outputs)
    from_float = x and x.dtype and dtypes.is_any_float(x.dtype)
    if node.op in _ONLY_MOVE or (node.op == "Cast" and from_float and kinds[:1] == (True,)):
        return None
    return kinds, str(node.attrs.get("value") if node.op == "Scalar" else node.attrs)


def wide_magnitude(graphs: Sequence[Facts]) -> int:
    """How large inputs must be to get past each constant and the 16-bit ranges, and to make an Exp overflow."""
    values = constants(*graphs, *(body for graph in graphs for body in graph.bodies.values()))
    return max([_LEAST_MAGNITUDE, *(8 * int(abs(value)) for value in values if abs(value) < _LARGEST_CONSTANT)])
