"""Choose the sizes of an experiment: values for a kernel's symbols, and tile sizes for each of its dumps."""

import math
import random
from collections.abc import Iterator
from itertools import count

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import shape_symbols
from ascir_dump.expr import Bindings, evaluate
from ascir_dump.model import Axis
from ascir_dump.model.axes import INNER

# Small, different and odd: equal sizes hide swapped axes, and multiples of 8 hide padding.
_BY_COUNT = {1: [37], 2: [23, 37], 3: [11, 13, 19], 4: [5, 7, 9, 11]}
_MANY = [3, 5, 7, 2, 9, 4, 11, 6]
TILE_ELEMENTS = 20_000
_MOST_TRIPS = 40


def shapes_to_try(facts: Facts, given: Bindings) -> Iterator[dict[str, int]]:
    """Values for the graph's symbols, the best first. A graph with unstated equations runs only at later ones."""
    names = [name for name in shape_symbols(facts) if name not in given]
    in_axes = {name for axis in facts.graph.axes for name in axis.size.symbols}
    lengths = [name for name in names if name in in_axes]
    odd = _BY_COUNT.get(len(lengths), _MANY)
    base = {name: odd[position % len(odd)] for position, name in enumerate(lengths)}
    equal = dict.fromkeys(lengths, odd[0])
    for values in (base, {name: 2 * n for name, n in base.items()}, equal, {name: 8 * n for name, n in base.items()}):
        yield _with_the_rest(facts, names, {**values, **given})
        if not names:
            return


def _with_the_rest(facts: Facts, names: list[str], values: dict[str, int]) -> dict[str, int]:
    """Adds the other symbols: a repeat gets its axis's size, and a stride or an offset is larger than the tensor."""
    for _, node in facts.compute:
        for y in node.outputs:
            for name, repeat in zip(y.axes, y.repeats, strict=False):
                axis = facts.axes.get(name)
                size = axis and evaluate(axis.size.formula, values)
                if repeat.text in names and repeat.text not in values and isinstance(size, int):
                    values[repeat.text] = size
    sizes = (evaluate(axis.size.formula, values) for axis in facts.axes.of_type("original"))
    room = min(math.prod(math.ceil(size or 1) for size in sizes), 10_000) + 3
    return values | dict(zip((name for name in names if name not in values), count(room, 2), strict=False))


def tile_sizes(
    facts: Facts, given: Bindings, style: str = "tails", seed: object = 0, elements: int = TILE_ELEMENTS
) -> dict[str, int]:
    """The given sizes, and one for each tile and block. They need not be aligned, nor fit the UB.

    "tails": several tiles and blocks, and the last of each runs short. "whole": one tile for each axis, as far as
    that is not too large. "random": anything between. "fast": few and large.
    """
    values, chance = dict(given), random.Random(str(seed))
    for axis in facts.axes.of_type(*INNER):
        name, parent = axis.size.text, facts.axes.get(axis.parents[0]) if axis.parents else None
        if name in values or name not in axis.size.symbols or parent is None:
            continue
        whole = math.ceil(evaluate(parent.size.formula, values) or 1)
        if axis.type == "block_inner" or _cuts_tiles(facts, axis):
            values[name] = _block(facts, values, whole, style, chance)
        else:
            room = _room(facts, axis, values, elements * (16 if style == "fast" else 1))
            values[name] = _tile(whole, room, style, chance, pieces=7 if facts.axes.partial_results else 4)
    return values


def _cuts_tiles(facts: Facts, axis: Axis) -> bool:
    split = facts.axes.splits.get(axis.name)
    return split is not None and split.outer == facts.axes.partial_results


def _room(facts: Facts, axis: Axis, values: Bindings, elements: int) -> int:
    """The longest tile with which no call covers many more elements than that."""
    widest = 1
    for y in {y.vectorized_axes: y for _, node in facts.compute for y in node.outputs}.values():
        others = (facts.axes.get(name) for name in y.vectorized_axes if name != axis.name)
        sizes = (evaluate(other.size.formula, values) or 8 for other in others if other)
        widest = max(widest, math.ceil(math.prod(sizes)))
    return max(elements // widest, 2)


def _tile(whole: int, room: int, style: str, chance: random.Random, pieces: int) -> int:
    if style in ("whole", "fast"):
        return min(whole, room)
    if style == "random":
        return chance.randint(min(-(-whole // 6), room), min(whole, room))
    return with_a_tail(whole, min(max(-(-whole // pieces), 2), room, max(whole - 1, 1)))


def _block(facts: Facts, values: Bindings, whole: int, style: str, chance: random.Random) -> int:
    fewest = -(-whole // _MOST_TRIPS) if facts.axes.partial_results or style == "fast" else 1
    if style != "tails":
        return max(chance.randint(1, min(whole, 5)), fewest)
    # At least 3, so that both slots are used again; and past the trips of the first tile loop, to refresh a cache.
    trips = math.ceil(next((evaluate(a.size.formula, values) or 1 for a in facts.axes.of_type("tile_outer")), 1))
    refreshes = trips + 1 if trips + 1 < min(whole, _MOST_TRIPS) and not facts.axes.partial_results else 3
    if facts.axes.partial_results and whole <= 3:
        return max(whole - 1, 1)  # with one partial result, phase 2 would have nothing to reduce
    return with_a_tail(whole, max(refreshes, 3, fewest))


def with_a_tail(whole: int, least: int) -> int:
    """The first size from `least` on that does not divide the whole, if there is one nearby."""
    return next((size for size in range(least, min(whole, least + 8)) if whole % size), min(least, whole))
