"""A node's shapes: the axes that it broadcasts or reduces, whether it is contiguous, and the addresses it touches."""

from collections.abc import Iterable, Sequence
from functools import cmp_to_key, lru_cache
from itertools import groupby
from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.indices import variable
from ascir_dump.expr import ONE, UNKNOWN, ZERO, Bindings, Expr, Formula, at_most, equal, total
from ascir_dump.model import Node, Tensor, Trait


def grown_axes(small: Tensor, large: Tensor) -> list[str]:
    """The axes on which `small` has a repeat of 1, and `large` has not."""
    ones = {axis for axis, repeat in zip(small.axes, small.repeats, strict=False) if repeat.is_one}
    return [axis for axis in long_axes(large) if axis in ones]


def long_axes(y: Tensor) -> list[str]:
    return [axis for axis, repeat in zip(y.axes, y.repeats, strict=False) if not repeat.is_one]


def reduced_axes(facts: Facts, index: int) -> list[str]:
    node, x = facts.nodes[index], facts.flow.operand(index)
    if x is None or not node.outputs or not node.has(Trait.COLLAPSES):
        return []
    kept = long_axes(node.outputs[0])
    return [axis for axis in long_axes(x) if axis not in kept]


def broadcast_axes(facts: Facts, index: int) -> list[str]:
    """The axes along which the node repeats an operand, or what it reads from memory."""
    node = facts.nodes[index]
    if not node.outputs or node.kind in ("buffer", "gather", "concat", "split", "store", "cube"):
        return []
    y = node.outputs[0]
    if node.kind == "load":
        moving = dict(moving_axes(y))
        return [axis for axis in long_axes(y) if axis not in moving]
    operands = [x for edge in facts.flow.sources(index) if (x := facts.flow.tensor(edge))]
    if node.kind == "broadcast" and operands and not operands[0].axes:
        return long_axes(y)
    grown = {axis for x in operands for axis in grown_axes(x, y)}
    return [axis for axis in y.axes if axis in grown]


def small_operand(facts: Facts, index: int) -> int | None:
    """The input that an op broadcasts inline: the one that lacks the leading vectorized axes, and has the others."""
    a, b = facts.flow.operand(index, 0), facts.flow.operand(index, 1)
    if len(facts.nodes[index].inputs) != 2 or not a or not b or a.repeats == b.repeats:
        return None
    if len(a.repeats) != len(b.repeats) or len(a.vectorized_axes) != len(b.vectorized_axes):
        return None
    smaller: list[int | str] = []
    for r, s in zip(map(a.repeat, a.vectorized_axes), map(b.repeat, b.vectorized_axes), strict=True):
        if r is None or s is None:
            return None
        if r.is_one != s.is_one:
            smaller.append(0 if r.is_one else 1)
        elif not r.is_one:
            smaller.append("equal" if r.formula == s.formula else "other")
    match [run for run, _ in groupby(smaller)]:
        case [int(port), "equal"]:
            return port
    return None


def permutation(facts: Facts, index: int) -> list[list[str]]:
    """The order of the axes before and after the node, if it changes that. A load's axes start in memory order."""
    node, x = facts.nodes[index], facts.flow.operand(index)
    if x is None or not node.outputs or node.kind in ("buffer", "gather", "cube"):
        return []
    y = node.outputs[0]
    if node.kind == "load":
        dims = [dim for dim in call_dims(y, False, {}) if dim.repeat != ONE and dim.stride not in (ZERO, UNKNOWN)]
        before, after = [dim.axis for dim in in_memory_order(dims)], [dim.axis for dim in dims]
    else:
        before, after = [axis for axis in x.axes if axis in y.axes], [axis for axis in y.axes if axis in x.axes]
    return [before, after] if before != after else []


class Dim(NamedTuple):
    axis: str
    repeat: Formula
    stride: Formula


class Run(NamedTuple):
    contiguous: bool | None
    length: Formula
    """The elements that follow each other before the first jump."""
    jump: Dim | None = None


def in_memory_order(dims: Iterable[Dim]) -> list[Dim]:
    """Sorts the dimensions with the widest stride first, as far as that can be proved."""

    def widest_first(a: Dim, b: Dim) -> int:
        return int(bool(at_most(a.stride, b.stride))) - int(bool(at_most(b.stride, a.stride)))

    return sorted(dims, key=cmp_to_key(widest_first))


def contiguous_run(dims: Sequence[Dim], step: Formula = ONE) -> Run:
    """Finds how far the elements lie `step` apart, going from the innermost dimension outwards."""
    length = ONE
    for dim in reversed(dims):
        if dim.repeat.value != 1:
            if not (follows := equal(dim.stride, length * step)):
                return Run(follows, length, dim)
            length *= dim.repeat
    return Run(True, length)


def call_dims(y: Tensor, in_ub: bool, bindings: Bindings) -> list[Dim]:
    """What one call covers, with the strides in UB or in global memory."""
    dims = []
    for axis in y.vectorized_axes or y.axes:
        repeat = y.repeat(axis)
        stride = y.vectorized_stride(axis) if in_ub and y.vectorized_axes else y.stride(axis)
        dims.append(Dim(axis, repeat.at(bindings) if repeat else UNKNOWN, stride.at(bindings) if stride else UNKNOWN))
    return dims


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


def moves_element_by_element(node: Node, platform: str) -> bool:
    """Whether a Load or Store gives each element a 32-byte block of UB, whatever its vectorized strides say.

    That is how a stride along the last vectorized axis is copied. On 3510 a symbolic one gets a copy that packs.
    """
    if node.op not in ("Load", "Store") or not node.outputs or not (y := node.outputs[0]).vectorized_axes:
        return False
    if (stride := dict(moving_axes(y)).get(y.vectorized_axes[-1])) is None or stride.is_one:
        return False
    symbolic = bool(stride.formula.symbols)
    return symbolic if platform == "2201" else node.op == "Store" and not symbolic
