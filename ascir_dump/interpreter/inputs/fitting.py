"""Work out a graph's sizes from the shapes of the user's arrays."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ascir_dump.analysis.arguments import Argument
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.shapes import moving_axes
from ascir_dump.expr import Bindings, Expr, Formula, evaluate

_MOST_STEPS = 20_000


class Equation(NamedTuple):
    formula: Formula
    value: int

    def fails(self, sizes: Bindings) -> bool:
        return evaluate(self.formula, sizes) not in (None, self.value)

    def solved_for(self, name: str, sizes: Bindings) -> int | None:
        """Extents and strides grow with each size."""

        def reaches(value: int) -> bool:
            return (evaluate(self.formula, {**sizes, name: value}) or 0) >= self.value

        found = 1 + bisect_left(range(1, 8 * self.value + 64), True, key=reaches)
        return found if evaluate(self.formula, {**sizes, name: found}) == self.value else None


def fitted_sizes(facts: Facts, arrays: Sequence[tuple[Argument, tuple[int, ...]]], given: Bindings) -> dict[str, int]:
    """The given sizes, and those that the arrays settle. Their dimensions count first, and then their lengths."""
    lengths = [Equation(argument.elements, math.prod(shape)) for argument, shape in arrays if argument.is_full]
    dimensions = [equation for argument, shape in arrays for equation in _dimensions(facts, argument, shape)]
    sizes = _propagated(dimensions + lengths, given)
    if any(equation.fails(sizes) for equation in lengths):
        by_length = _propagated(lengths + dimensions, given)
        return sizes if any(equation.fails(by_length) for equation in lengths) else by_length

    # Where axes are merged, only a product of sizes matters, and any of its factorings will do.
    steps = list(islice(_search(lengths, sizes), _MOST_STEPS))
    solutions = [step for step in steps if step is not None]
    fitting = [s for s in solutions if all(_has_cuts(argument, shape, s) for argument, shape in arrays)] or solutions
    if len(steps) == _MOST_STEPS or len({_views(facts, solution) for solution in fitting}) != 1:
        return sizes
    extents = {extent for _, shape in arrays for extent in shape}
    return max(fitting, key=lambda solution: len(extents.intersection(solution.values())))


def _dimensions(facts: Facts, argument: Argument, shape: tuple[int, ...]) -> list[Equation]:
    if argument.is_full:
        extents = argument.shape
        if len(extents) != len(shape):
            extents, shape = tuple(e for e in extents if e.value != 1), tuple(n for n in shape if n != 1)
        return list(map(Equation, extents, shape)) if len(extents) == len(shape) else []
    # Of a slice, only the distance between its rows can be seen.
    node = argument.nodes[0]
    views = [
        y for user in (*facts.flow.consumers(node), *facts.flow.producers(node)) for y in facts.nodes[user].outputs
    ]
    strides = [stride.formula for _, stride in moving_axes(views[0])] if views else []
    if len(strides) != len(shape):
        return []
    return [Equation(stride, math.prod(shape[dim + 1 :])) for dim, stride in enumerate(strides[:-1])]


def _propagated(equations: list[Equation], given: Bindings) -> dict[str, int]:
    """Solve each equation that has one unknown, until none has."""
    sizes, before = dict(given), -1
    while len(sizes) > before:
        before = len(sizes)
        for equation in equations:
            unknown = list(equation.formula.symbols - sizes.keys())
            if len(unknown) == 1 and (value := equation.solved_for(unknown[0], sizes)):
                sizes[unknown[0]] = value
    return sizes


def _search(lengths: list[Equation], sizes: dict[str, int]) -> Iterator[dict[str, int] | None]:
    """Each solution, and None for each dead end."""
    unsolved = [equation for equation in lengths if equation.formula.symbols - sizes.keys()]
    if any(equation.fails(sizes) for equation in lengths):
        yield None
    elif not unsolved:
        yield sizes
    else:
        name, value = min(unsolved[0].formula.symbols - sizes.keys()), unsolved[0].value
        small = [n for n in range(1, math.isqrt(value) + 1) if value % n == 0]
        for divisor in sorted({*small, *(value // n for n in small)}):
            yield from _search(lengths, _propagated(lengths, {**sizes, name: divisor}))


def _has_cuts(argument: Argument, shape: tuple[int, ...], sizes: Bindings) -> bool:
    """Whether the argument's dimensions are runs of the array's."""
    extents = [evaluate(extent, sizes) or 0 for extent in argument.shape]
    cuts = {math.prod(shape[dim:]) for dim in range(len(shape) + 1)}
    return len(shape) < 2 or all(math.prod(extents[dim:]) in cuts for dim in range(1, len(extents)))


def _views(facts: Facts, sizes: Bindings) -> tuple[object, ...]:
    """All that a run takes from the sizes. Tile sizes are left open, so what a split cuts up stands for its halves."""
    tensors = [y for _, node in facts.compute for y in node.outputs]
    used = {size for y in tensors for size in (*y.repeats, *y.strides)}
    used |= {size for node in facts.nodes for size in node.attrs.values() if isinstance(size, Expr)}
    anything = dict.fromkeys(facts.symbols, 3) | dict(sizes)
    values = [evaluate(size.formula, anything) for size in sorted(used, key=str)]
    return (*values, *(sorted(sizes.items()) if "IndexExpr" in facts.ops else ()))
