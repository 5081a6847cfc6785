"""The bytes that a candidate moves, the least that its kernel must, and its largest wastes in words."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from pydantic import Field

from ascir_dump.analysis.arguments import numbered
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.calls import ALWAYS, Guard
from ascir_dump.analysis.loops.walk import Walk
from ascir_dump.analysis.shapes import call_dims, contiguous_run, in_memory_order, moving_axes
from ascir_dump.expr import Bindings, Expr, const, evaluate
from ascir_dump.model import TILING_MARGIN, Chip, Node, Record, dtypes
from ascir_dump.words import count

_MOST_LISTED = 1_000_000
_Value = TypeVar("_Value")

_MOST_CORES, _MOST_CALLS_WALKED = 4096, 200_000
_WORTH_SAYING = 0.15
_LONG_TRANSFER = 512  # bytes


class View(NamedTuple):
    offset: int
    dims: tuple[tuple[int, int], ...]
    """(stride, extent), the widest stride first."""

    @property
    def end(self) -> int:
        return self.offset + sum(stride * (extent - 1) for stride, extent in self.dims) + 1


def least_bytes(facts: Facts, shape: Bindings, written: bool) -> int | None:
    """Counts the distinct bytes that a first stage reads, or writes."""
    return sum_if_known(least_bytes_of_each(facts, shape, written).values())


def least_bytes_of_each(facts: Facts, shape: Bindings, written: bool) -> dict[int, int | None]:
    """Counts them by the number of each input or output. A Gather reads what it gives, or its table if that is less."""
    numbers = numbered(facts, "Output" if written else "Data")
    views: dict[tuple[int, int | None], set[View | None]] = {}
    for index, number in numbers.items():
        users = facts.flow.producers(index) if written else [e.consumer for e in facts.flow.uses(index) if not e.input]
        for node in (facts.nodes[user] for user in users if user in facts.live and facts.nodes[user].outputs):
            view = _view(node, shape)
            if node.op == "Gather" and view and (table := _view(facts.nodes[index], shape)):
                view = min(view, table, key=lambda view: view.end)
            views.setdefault((number, dtypes.bits(node.outputs[0].dtype)), set()).add(view)
    totals: dict[int, int | None] = {}
    for (number, bits), own in views.items():
        elements = None if None in own else distinct_elements(set(filter(None, own)))
        totals[number] = sum_if_known((totals.get(number, 0), _in_bytes(elements, bits)))
    return totals


def _in_bytes(elements: int | None, bits: int | None) -> int | None:
    return None if elements is None or bits is None else -(-elements * bits // 8)


def sum_if_known(counts: Iterable[int | None]) -> int | None:
    values = list(counts)
    return None if None in values else sum(filter(None, values))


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
    """Joins windows that overlap along one line into one longer run."""
    merged = dims[:1]
    for stride, extent in dims[1:]:
        step, length = merged[-1]
        if stride % step == 0 and stride < step * length:
            merged[-1] = step, length + (extent - 1) * stride // step
        else:
            merged.append((stride, extent))
    return tuple(reversed(merged))


def distinct_elements(views: Collection[View]) -> int | None:
    """Counts the elements that these views touch. Of the rows that the same views touch, one is counted."""
    if not any(view.dims for view in views):
        return len({view.offset for view in views})
    strides = {stride for view in views for stride, _ in view.dims}
    for pitch in sorted({*strides, math.gcd(*(view.dims[0][0] for view in views if view.dims)), 1}, reverse=True):
        cuts = [_in_rows(view, pitch) for view in views]
        if all(cuts) and any(cut and len(cut[1].dims) < len(view.dims) for cut, view in zip(cuts, views, strict=True)):
            return _by_rows(list(filter(None, cuts)))
    return _listed(views)


def _in_rows(view: View, pitch: int) -> tuple[range, View] | None:
    """Splits a view into the rows that it touches, and what it touches in each."""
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


class Transfer(NamedTuple):
    """A Load, Gather or Store. A call reads an element once, however often it broadcasts it."""

    node: int
    writes: bool
    workspace: bool
    input: int | None
    """The number of the input that it reads."""
    bytes: int | None
    run_bytes: int | None
    """How many follow each other in memory, in a whole tile."""


class _UnknownError(Exception):
    """A size has no value."""


class Traffic:
    def __init__(self, facts: Facts, sizes: Bindings) -> None:
        self.facts, self.sizes = facts, sizes
        self.tree = facts.axes
        self.walk = Walk(facts, sizes)

    def transfers(self) -> list[Transfer]:
        facts, found = self.facts, []
        inputs = numbered(facts, "Data")
        for index, node in facts.compute:
            if (
                index not in facts.live
                or not node.outputs
                or not (node.kind in ("load", "store") or node.op == "Gather")
            ):
                continue
            y, writes = node.outputs[0], node.kind == "store"
            elements, bits = self.elements(index), dtypes.bits(y.dtype)
            dims = [dim for dim in call_dims(y, False, self.sizes) if dim.stride.value != 0]
            run = contiguous_run(in_memory_order(dims)).length.value
            buffers = facts.flow.consumers(index) if writes else facts.flow.producers(index)
            found.append(
                Transfer(
                    index,
                    writes,
                    workspace=any(facts.nodes[buffer].op == "Workspace" for buffer in buffers),
                    input=inputs.get(buffers[0]) if buffers else None,
                    bytes=_in_bytes(elements, bits),
                    run_bytes=None if run is None or bits is None or node.op == "Gather" else math.ceil(run * bits / 8),
                )
            )
        return found

    def elements(self, index: int) -> int | None:
        facts, path, guard = self.facts, self.walk.paths[index], self.walk.guards[index]
        if facts.cube_tiled or self.tree.cycles or not facts.has_loops or not guard.settled:
            return None
        y = facts.nodes[index].outputs[0]
        moving = [axis for axis, _ in moving_axes(y) if axis in y.vectorized_axes]
        tiles = [axis for axis in moving if axis in self.tree.splits]
        try:
            width = math.prod(self._repeat(index, axis) for axis in moving if axis not in tiles)
            if guard is ALWAYS or self.walk.is_block(path[-1]):
                return width * self._points([*path, *tiles])
            return width * self._guarded(index, guard, tiles)
        except _UnknownError:
            return None

    def _repeat(self, index: int, axis: str) -> int:
        repeat = self.facts.nodes[index].outputs[0].repeat(axis)
        return math.ceil(_known(evaluate(_known(repeat).formula, self.sizes)))

    def _leaves(self, axes: Sequence[str]) -> list[str]:
        """Gives the axes that these run over: merged ones taken apart, and the halves of each split put together."""
        leaves = [part for axis in axes for part in self.tree.parts(axis)]
        for split in dict.fromkeys(filter(None, map(self.tree.splits.get, leaves))):
            if split.outer in leaves and split.inner in leaves:
                return self._leaves(
                    [split.parent, *(leaf for leaf in leaves if leaf not in (split.outer, split.inner))]
                )
        return leaves

    def _points(self, axes: Sequence[str]) -> int:
        """Counts the points of these axes. An inner half that is left alone counts as its first piece."""
        firsts = {split.outer: 0 for split in self.tree.splits.values()}
        return math.prod(_known(self.walk.trips(leaf, firsts)) for leaf in self._leaves(axes))

    def _guarded(self, index: int, guard: Guard, tiles: list[str]) -> int:
        """Counts a guarded node's elements. The loop and core that it tests count apart, if they have no tail."""
        path = self.walk.paths[index]
        loop = path[-2 if guard.outer else -1]
        by_core = guard.period is not None or self.tree.type(loop) == "block_inner"
        apart = [axis for axis in path if axis == loop or (by_core and self.tree.type(axis).startswith("block"))]
        tails = {split.outer for tile in tiles if self.walk.trips((split := self.tree.splits[tile]).inner, {}) is None}
        cores = _known(self.walk.cores) if by_core else 1
        if tails.intersection(self._leaves(apart)) or cores > _MOST_CORES:
            return self._walked(index, tiles)
        calls = 0
        for core in range(cores):
            indexes: dict[str, int] = {}
            for axis in filter(self.walk.is_block, apart):
                self.walk.fix(indexes, axis, core)
            trips = {axis: _known(self.walk.trips(axis, indexes)) for axis in apart if not self.walk.is_block(axis)}
            runs = _known(guard.runs(const(trips.pop(loop, 1)), core).as_int)
            calls += runs * math.prod(trips.values())
        return calls * self._points([*(axis for axis in path if axis not in apart), *tiles])

    def _walked(self, index: int, tiles: list[str]) -> int:
        if self.walk.most_calls > _MOST_CALLS_WALKED:
            raise _UnknownError
        events = (event for core in range(_known(self.walk.cores)) for event in self.walk.events(core))
        points = (e.point for e in events if index in e.nodes and _known(self.walk.runs(index, e.point)))
        return sum(math.prod(_known(self.walk.trips(tile, point.indexes)) for tile in tiles) for point in points)


def _known(value: _Value | None) -> _Value:
    if value is None:
        raise _UnknownError
    return value


class Use(NamedTuple):
    facts: Facts
    cores: int | None
    trips: int | None
    """How many a core makes over its block."""
    last_trips: int | None
    ub_bytes: int | None
    padding_bytes: int | None
    transfers: list[Transfer]
    read_bytes: int | None
    written_bytes: int | None

    @property
    def padding_share(self) -> float | None:
        return None if self.padding_bytes is None or not self.ub_bytes else self.padding_bytes / self.ub_bytes

    @property
    def shortest(self) -> Transfer | None:
        return min((t for t in self.transfers if t.run_bytes), key=lambda t: t.run_bytes or 0, default=None)

    def name(self, transfer: Transfer) -> str:
        return self.facts.nodes[transfer.node].name


class Waste(NamedTuple):
    weight: float
    text: str


Bytes = tuple[int | None, int | None]
"""Read and written."""


class ReadAgain(Record):
    """An input of which more is read than must be."""

    input: int = Field(description="Its number, as in `in1`.")
    name: str = Field(description="Its buffer in output_code.py, with its dtype and shape; else its Data node.")
    times: float = Field(description="The bytes that are read, over those that must be.")
    extra_bytes: int

    def __str__(self) -> str:
        times = f"{self.times:,.1f}".removesuffix(".0")
        return f"in{self.input} ({self.name}) {times} times"


class Moved(NamedTuple):
    """What a candidate moves together with the other groups of its result, and what their kernel must."""

    actual: Bytes
    least: Bytes
    read_again: list[ReadAgain]
    """The one with the most extra bytes goes first."""
    alone: bool
    """Whether there are no other groups."""


def largest_wastes(use: Use, chip: Chip, cores: int | None, moved: Moved) -> list[Waste]:
    """Picks the two that lose the most. `cores` are with those of the groups that it shares them with."""
    everything = sum(filter(None, moved.actual))
    weight = (
        sum(filter(None, (use.read_bytes, use.written_bytes))) / everything if everything and cores == use.cores else 1
    )
    own = [*_of_cores(use, chip, cores), *_of_ub(use, chip)]  # they matter little in a small group that runs in turn
    found = [*((share * weight, text) for share, text in own), *_of_traffic(use, moved)]
    largest = sorted(found, key=lambda waste: -waste[0])[:2]
    return [Waste(share, text) for share, text in largest if share >= _WORTH_SAYING]


def idle_cores_waste(cores: int, available: int) -> list[Waste]:
    """Gives the waste of a launch of which nothing but the cores is known."""
    waste = _idle(cores, available)
    return [waste] if waste.weight >= _WORTH_SAYING else []


def waste_fields(wastes: list[Waste]) -> dict[str, Any]:
    return {"wastes": [waste.text for waste in wastes], "waste_weight": wastes[0].weight if wastes else 0}


def _idle(cores: int, available: int) -> Waste:
    return Waste(1 - cores / available, f"uses {cores} of {available} cores")


def _of_cores(use: Use, chip: Chip, cores: int | None) -> Iterator[tuple[float, str]]:
    if use.cores and use.cores > chip.cores:
        yield 2, f"needs {use.cores:,} cores, and there are {chip.cores}"
    if cores:
        share, text = _idle(cores, chip.cores)
        yield share, text if cores == use.cores else f"{text}, with the groups beside it"
    if use.cores and use.trips and use.last_trips:
        text = f"its last core makes {count(use.last_trips, 'trip')}, and the others {use.trips:,}"
        yield (1 - use.last_trips / use.trips) / use.cores, text


def _of_traffic(use: Use, moved: Moved) -> Iterator[tuple[float, str]]:
    everything = sum(filter(None, moved.actual))
    for verb, actual, needed in zip(("reads", "writes"), moved.actual, moved.least, strict=True):
        if actual and needed:
            text = f"{verb} {actual / needed:,.1f} times the bytes that it must"
            most = moved.read_again[0] if moved.read_again and verb == "reads" else None
            if most and most.extra_bytes >= _WORTH_SAYING * (actual - needed):  # else Workspaces are the cause
                text += f": {most}"
            yield (actual - needed) / everything, text if moved.alone else f"with its partner groups, {text}"
    short = [t for t in use.transfers if t.bytes and t.run_bytes and t.run_bytes < min(_LONG_TRANSFER, t.bytes)]
    losses = {t: (t.bytes or 0) * (1 - (t.run_bytes or 0) / _LONG_TRANSFER) for t in short}
    if losses and everything:
        worst = max(losses, key=losses.__getitem__)
        yield 0.8 * sum(losses.values()) / everything, f"`{use.name(worst)}` moves only {worst.run_bytes} B at a time"


def _of_ub(use: Use, chip: Chip) -> Iterator[tuple[float, str]]:
    """Weighs padding and unused UB. The latter is no loss to a core that has just one tile to work on."""
    if use.padding_share:
        yield use.padding_share * 0.8, f"{use.padding_share:.0%} of its UB bytes are padding"
    if use.ub_bytes and use.trips and use.trips > 1:
        share = use.ub_bytes / (chip.ub_bytes - TILING_MARGIN)
        text = f"uses {'under 1%' if share < 0.01 else f'{share:.0%}'} of the UB, in {use.trips:,} trips on each core"
        yield (1 - share) * (1 - 1 / use.trips) * 0.5, text
