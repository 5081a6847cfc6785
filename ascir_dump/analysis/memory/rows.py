"""Rows that a kernel keeps whole in the UB, and how long they may be."""

from collections.abc import Iterable
from typing import NamedTuple

from ascir_dump.analysis.bindings import at_smallest
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.fit import TileSearch
from ascir_dump.analysis.shapes import broadcast_axes, long_axes, reduced_axes
from ascir_dump.expr import Formula, product
from ascir_dump.model import dtypes
from ascir_dump.model.chips import TILING_MARGIN, Chip

_SLOTS = 2
_ALIGNMENT = 32


class Row(NamedTuple):
    """What a Softmax runs along, or a reduce whose result is broadcast back."""

    node: int
    axes: list[str]
    length: Formula
    innermost: bool


def whole_rows(facts: Facts) -> list[Row]:
    """Of a graph that is not tiled yet."""
    rows = []
    for index, node in facts.of_kind("reduce").items():
        if not (x := facts.flow.operand(index)) or not x.ranks_agree:
            continue
        axes = list(x.axes[-1:]) if node.op == "Softmax" else reduced_axes(facts, index)
        spread = (i for i in facts.flow.downstream([index]) if facts.nodes[i].op == "Broadcast")
        if axes and (node.op == "Softmax" or {a for i in spread for a in broadcast_axes(facts, i)} >= set(axes)):
            length = product(repeat.formula for axis, repeat in zip(x.axes, x.repeats, strict=True) if axis in axes)
            rows.append(Row(index, axes, length, innermost=long_axes(x)[-len(axes) :] == axes))
    return rows


def least_bytes_per_element(facts: Facts, row: Row) -> int:
    """However the scheduler shares storage, a row comes in through two slots and leaves through two others."""

    x = facts.flow.operand(row.node)
    assert x
    rank = len(long_axes(x))

    def widest(indexes: Iterable[int], op: str) -> int:
        tensors = [y for index in indexes if facts.nodes[index].op == op for y in facts.nodes[index].outputs]
        whole = [y for y in tensors if len(long_axes(y)) == rank and set(row.axes) <= set(long_axes(y))]
        return max(((dtypes.bits(y.dtype) or 0) // 8 for y in whole), default=0)

    queued = widest(facts.flow.upstream([row.node]), "Load") + widest(facts.flow.downstream([row.node]), "Store")
    return max(_SLOTS * queued, (dtypes.bits(x.dtype) or 8) // 8)


def longest_row(row: Row, finals: Iterable[Facts], chip: Chip) -> str | None:
    """What fits by the memory plans of the kernel's candidates, as a sentence."""
    budget = chip.ub_bytes - TILING_MARGIN
    if (length := row.length.as_int) is not None:
        most = max((_rescaled(final, length, budget) for final in finals), default=0)
        fits = f"rows of up to about {most:,} elements fit on arch {chip.arch}, by the compiler's memory plan"
        return fits if 0 < most < length else None
    if len(row.length.symbols) != 1:
        return None
    [name] = row.length.symbols
    planned = (final for final in finals if name in final.budget.total.symbols)
    searches = (TileSearch(final, name, dict.fromkeys(final.symbols, 1)) for final in planned)
    most = max((search.largest(budget) for search in searches if not search.doubt), default=0)
    return f"{name} fits up to {most:,} on arch {chip.arch}" if most else None


def _rescaled(final: Facts, length: int, budget: int) -> int:
    """A constant size is folded into the plan. What holds two bytes or more for each element is taken to grow."""
    sizes = [at_smallest(cost.bytes) or 0 for cost in final.budget.costs]
    per_element = sum(size // length for size in sizes if size >= 2 * length)
    needed = at_smallest(final.budget.total)
    if not per_element or needed is None:
        return 0
    fixed = needed - per_element * length
    return (budget - fixed) // per_element // _ALIGNMENT * _ALIGNMENT
