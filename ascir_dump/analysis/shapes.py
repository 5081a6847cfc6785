"""How a node walks through memory: whether it is contiguous, which addresses it touches, and their range."""

from functools import lru_cache
from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.indices import variable
from ascir_dump.expr import ONE, UNKNOWN, ZERO, Bindings, Expr, Formula, at_most, equal, total
from ascir_dump.model import Tensor


class Density(NamedTuple):
    contiguous: bool | None
    run: Formula
    """The elements that follow each other before the first jump."""
    jump: Formula | None = None


def density(y: Tensor, in_ub: bool, bindings: Bindings) -> Density:
    """Of what one call covers, from the innermost axis outwards."""
    run = ONE
    for axis in reversed(y.vectorized_axes or y.axes):
        repeat = y.repeat(axis)
        stride = y.vectorized_stride(axis) if in_ub and y.vectorized_axes else y.stride(axis)
        if repeat is None or stride is None:
            return Density(None, UNKNOWN)
        if repeat.at(bindings).value != 1:
            if not (follows := equal(stride.at(bindings), run)):
                return Density(follows, run, stride.at(bindings))
            run *= repeat.at(bindings)
    return Density(True, run)


def moving_axes(y: Tensor) -> list[tuple[str, Expr]]:
    """The axes that change the address, with their strides."""
    view = zip(y.axes, y.repeats, y.strides, strict=False)
    return [(axis, stride) for axis, repeat, stride in view if not (repeat.is_one or stride.is_zero)]


def address(y: Tensor, bindings: Bindings) -> Formula:
    """An element's distance from the start of the view, in terms of the indices of the tensor's axes."""
    if not y.ranks_agree:
        return UNKNOWN
    return total(variable(axis) * stride.at(bindings) for axis, stride in moving_axes(y))


@lru_cache(maxsize=4096)
def reach(repeats: tuple[Expr, ...], strides: tuple[Expr, ...]) -> tuple[Formula, Formula]:
    """The lowest and highest address of a view. A split's repeats are exact fractions, so its tails cancel out."""
    if len(repeats) != len(strides) or not repeats:
        return UNKNOWN, UNKNOWN
    low, high = ZERO, ZERO
    for repeat, stride in zip(repeats, strides, strict=True):
        span = (repeat.formula - 1) * stride.formula
        low, high = (low + span, high) if at_most(ZERO, stride.formula) is False else (low, high + span)
    return low, high


def global_tensor(facts: Facts, index: int) -> int | None:
    """The kernel argument that a Load reads or a Store writes."""
    store = facts.nodes[index].kind == "store"
    neighbours = facts.flow.consumers(index) if store else facts.flow.producers(index)[:1]
    return next((i for i in neighbours if facts.nodes[i].kind == "buffer" and facts.nodes[i].outputs), None)
