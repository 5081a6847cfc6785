"""The least that a kernel must read and write: the distinct elements that its first stage touches."""

import math
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from ascir_dump.analysis.arguments import numbered
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.shapes import moving_axes
from ascir_dump.expr import Bindings, Expr, evaluate
from ascir_dump.model import Node, dtypes

_MOST_LISTED = 1_000_000


class View(NamedTuple):
    offset: int
    dims: tuple[tuple[int, int], ...]
    """(stride, extent), the widest stride first."""

    @property
    def end(self) -> int:
        return self.offset + sum(stride * (extent - 1) for stride, extent in self.dims) + 1


def least_bytes(facts: Facts, shape: Bindings, written: bool) -> int | None:
    """A Gather counts with the elements that it gives, or with its table if that is smaller."""
    numbers = numbered(facts, "Output" if written else "Data")
    views: dict[tuple[int, int | None], set[View | None]] = {}
    for index, number in numbers.items():
        users = facts.flow.producers(index) if written else [e.consumer for e in facts.flow.uses(index) if not e.input]
        for node in (facts.nodes[user] for user in users if user in facts.live and facts.nodes[user].outputs):
            view = _view(node, shape)
            if node.op == "Gather" and view and (table := _view(facts.nodes[index], shape)):
                view = min(view, table, key=lambda view: view.end)
            views.setdefault((number, dtypes.bits(node.outputs[0].dtype)), set()).add(view)
    total = 0
    for (_, bits), own in views.items():
        if bits is None or None in own or (elements := distinct_elements(set(filter(None, own)))) is None:
            return None
        total += -(-elements * bits // 8)
    return total


def _view(node: Node, shape: Bindings) -> View | None:
    def whole(size: Expr | None) -> int | None:
        value = size and evaluate(size.formula, shape)
        return value if isinstance(value, int) else None

    y, offset, dims = node.outputs[0], whole(node.offset), []
    for stride, extent in ((whole(stride), whole(y.repeat(axis))) for axis, stride in moving_axes(y)):
        if stride is None or extent is None or offset is None:
            return None
        offset += min(stride, 0) * (extent - 1)
        dims += [(abs(stride), extent)] if stride and extent > 1 else []
    return None if offset is None or not y.ranks_agree else View(offset, _without_overlaps(sorted(dims)))


def _without_overlaps(dims: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """Windows that overlap along one line are one longer run."""
    merged = dims[:1]
    for stride, extent in dims[1:]:
        step, length = merged[-1]
        if stride % step == 0 and stride < step * length:
            merged[-1] = step, length + (extent - 1) * stride // step
        else:
            merged.append((stride, extent))
    return tuple(reversed(merged))


def distinct_elements(views: Collection[View]) -> int | None:
    """Cut memory into rows. Runs of rows that the same views touch are alike, and one of each is counted."""
    if not any(view.dims for view in views):
        return len({view.offset for view in views})
    strides = {stride for view in views for stride, _ in view.dims}
    for pitch in sorted({*strides, math.gcd(*(view.dims[0][0] for view in views if view.dims)), 1}, reverse=True):
        cuts = [_in_rows(view, pitch) for view in views]
        if all(cuts) and any(cut and len(cut[1].dims) < len(view.dims) for cut, view in zip(cuts, views, strict=True)):
            return _by_rows(list(filter(None, cuts)))
    return _listed(views)


def _in_rows(view: View, pitch: int) -> tuple[range, View] | None:
    """The rows that it touches, and what it touches in each."""
    first, offset = divmod(view.offset, pitch)
    rows, rest = range(first, first + 1), view.dims
    if rest and rest[0][0] % pitch == 0:
        step = rest[0][0] // pitch
        rows, rest = range(first, first + step * rest[0][1], step), rest[1:]
    return (rows, View(offset, rest)) if View(offset, rest).end <= pitch else None


def _by_rows(cuts: list[tuple[range, View]]) -> int | None:
    edges = sorted({edge for rows, _ in cuts for edge in (rows.start, rows.stop)})
    period = math.lcm(*(rows.step for rows, _ in cuts)) if len(cuts) > 1 else 1
    if len(cuts) == 1:
        inside = distinct_elements([cuts[0][1]])
        return inside and inside * len(cuts[0][0])
    if period * len(edges) * len(cuts) > _MOST_LISTED:
        return None
    alike: dict[frozenset[View], int] = {}
    for start, stop in pairwise(edges):
        for row in range(start, min(start + period, stop)):
            views = frozenset(view for rows, view in cuts if row in rows)
            alike[views] = alike.get(views, 0) + len(range(row, stop, period))
    counts = [distinct_elements(views) for views in alike]
    return None if None in counts else sum((n or 0) * rows for n, rows in zip(counts, alike.values(), strict=True))


def _listed(views: Collection[View]) -> int | None:
    if sum(math.prod(extent for _, extent in view.dims) for view in views) > _MOST_LISTED:
        return None
    found: set[int] = set()
    for view in views:
        addresses = [view.offset]
        for stride, extent in view.dims:
            addresses = [address + stride * step for address in addresses for step in range(extent)]
        found.update(addresses)
    return len(found)
