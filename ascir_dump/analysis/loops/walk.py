"""One core's calls in order, with whole numbers as indexes: as events, and as straight-line code."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from pydantic import Field

from ascir_dump.analysis.bindings import set_hint
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.calls import ALWAYS, CallCounter, Guards, Loops
from ascir_dump.analysis.loops.indices import variable
from ascir_dump.analysis.loops.nest import Body, Loop, kernel_nest
from ascir_dump.expr import Bindings, const, evaluate
from ascir_dump.model import Record

MOST_LINES = 10_000


class Point(NamedTuple):
    """Where a core is in its loops."""

    core: int
    indexes: dict[str, int]
    """The index of each open loop, and of each axis that follows from those, such as a split's parent."""
    loops: tuple[str, ...] = ()
    trips: tuple[int | None, ...] = ()
    """The trip of each open loop; 0 for a block level, which is no `for`. None in a loop that is not run through."""
    last: bool = True
    """Whether the innermost loop is on its last trip."""


class Event(NamedTuple):
    """A step of a walk: the start of a `trip`, `calls` in a row, or the `loop` and `end` of a loop not run through."""

    kind: Literal["trip", "calls", "loop", "end"]
    point: Point
    loop: Loop | None = None
    nodes: Sequence[int] = ()


class Walk:
    def __init__(self, facts: Facts, bindings: Bindings, paths: Sequence[tuple[str, ...]] | None = None) -> None:
        """Prepares the walk. `paths` stand in for those of a graph that has no loop axes yet."""
        self.facts = facts
        self.tree = facts.axes
        self.paths = facts.paths if paths is None else paths
        self.nest = facts.nest if paths is None else kernel_nest(facts.nodes, paths)
        guards = Guards(facts, bindings, self.paths)
        self.guards = {index: guards.of(index) for index, _ in facts.compute}
        sizes = {name: evaluate(axis.size.formula, bindings) for name, axis in self.tree.by_name.items()}
        self.sizes = {name: size for name, size in sizes.items() if isinstance(size, int) and size > 0}
        usable = () if self.tree.cycles else self.tree.by_name
        self._splits = {name: split for name, split in self.tree.splits.items() if name in usable}
        self._parts = {name: self.tree.by_name[name].parents for name in usable if self.tree.is_merged(name)}
        self.blocks = sorted({axis for path in set(self.paths) for axis in path if self.is_block(axis)})
        """The loop axes that are spread over the cores."""
        self._segments: dict[Loop | None, list[Loop | list[int]]] = {}

    @property
    def cores(self) -> int | None:
        known = all(axis in self.sizes for axis in self.blocks)
        return max((self.sizes[axis] for axis in self.blocks), default=1) if known else None

    @property
    def most_calls(self) -> int:
        """The calls of all cores, if no tile ran short and no guard skipped a call."""
        return sum(math.prod(self.sizes.get(axis, 1) for axis in self.paths[index]) for index in self.guards)

    def is_block(self, axis: str) -> bool:
        return self.tree.type(axis) == "block_outer"

    def trips(self, axis: str, index: dict[str, int]) -> int | None:
        """The axis's trips at these indexes, with a split's short last piece. None if a size or index is missing."""
        if axis in self._parts:
            parts = [self.trips(part, index) for part in self._parts[axis]]
            return None if None in parts else math.prod(part or 0 for part in parts)
        if (split := self._splits.get(axis)) is None:
            return self.sizes.get(axis)
        whole, piece = self.trips(split.parent, index), self.sizes.get(split.inner)
        if whole is None or piece is None:
            return None
        if axis == split.outer:
            return -(-whole // piece)
        if split.outer in index:
            return min(piece, whole - index[split.outer] * piece)
        return piece if whole % piece == 0 else whole if whole < piece else None

    def fix(self, index: dict[str, int], axis: str, value: int) -> None:
        """Add an axis's index, and all that follow from it."""
        index[axis] = value
        if axis in self._parts:
            for part in reversed(self._parts[axis]):
                if (trips := self.trips(part, index)) is None:
                    return
                value, within = divmod(value, trips)
                self.fix(index, part, within)
        elif (split := self._splits.get(axis)) and split.outer in index and split.inner in index:
            self.fix(index, split.parent, index[split.outer] * self.sizes.get(split.inner, 0) + index[split.inner])

    def runs(self, node: int, point: Point) -> bool | None:
        """Whether the node's guard lets the call through."""
        guard = self.guards[node]
        if guard is ALWAYS:
            return True
        trip = point.trips[-2 if guard.outer else -1]
        return None if trip is None else guard.taken(trip, point.core)

    def events(
        self, core: int, runs_through: Callable[[Loop, int], bool] = lambda loop, trips: True
    ) -> Iterator[Event]:
        """The events of one core. `runs_through` is asked of each loop that has a trip count."""
        return self._body(None, self.nest, Point(core, {}), runs_through)

    def _body(
        self, owner: Loop | None, body: Body, point: Point, runs_through: Callable[[Loop, int], bool]
    ) -> Iterator[Event]:
        if owner not in self._segments:
            self._segments[owner] = self._cut(body)
        for item in self._segments[owner]:
            if not isinstance(item, Loop):
                yield Event("calls", point, owner, item)
                continue
            trips, loops = self.trips(item.axis, point.indexes), (*point.loops, item.axis)
            block = self.is_block(item.axis)
            if not block and (trips is None or not runs_through(item, trips)):
                yield Event("loop", point, item)
                inside = Point(point.core, point.indexes, loops, (*point.trips, None))
                yield from self._body(item, item.body, inside, runs_through)
                yield Event("end", point, item)
                continue
            count = 1 if block else trips or 0
            for trip in range(count):
                index = dict(point.indexes)
                self.fix(index, item.axis, point.core % (trips or point.core + 1) if block else trip)
                inside = Point(point.core, index, loops, (*point.trips, trip), trip == count - 1)
                yield Event("trip", inside, item)
                yield from self._body(item, item.body, inside, runs_through)

    def _cut(self, body: Body) -> list[Loop | list[int]]:
        """Loops, and the runs of calls between them."""
        segments: list[Loop | list[int]] = []
        for item in body:
            if isinstance(item, Loop):
                segments.append(item)
            elif item in self.guards and segments and isinstance(segments[-1], list):
                segments[-1].append(item)
            elif item in self.guards:
                segments.append([item])
        return segments


class Step(Record):
    """A line of unrolled code. `trip` heads a trip; `loop` and `end` enclose a loop that stays; `skip` counts calls."""

    kind: Literal["call", "skip", "trip", "loop", "end"]
    depth: int
    node: int | None = None
    axis: str | None = None
    value: str | None = Field(None, description="The trip's index, the loop's bound, or the number of calls skipped.")
    condition: str | None = Field(None, description="The guard of a call, where it could not be folded.")
    reason: str | None = None


class Unroller:
    def __init__(self, run: CallCounter, max_trip_count: int) -> None:
        self.run = run
        self.max_trip_count = max_trip_count
        self.walk = Walk(run.facts, run.bindings)
        self.too_much: set[Loop] = set()
        self.lines = len(run.facts.compute)
        self._plan(run.facts.nest, {})

    def steps(self) -> list[Step]:
        steps: list[Step] = []
        for event in self.walk.events(self.run.core, self._unrolls):
            point, depth = event.point, event.point.trips.count(None)
            if event.kind == "calls":
                steps += self._calls(event, depth)
            elif event.kind == "trip":
                axis = point.loops[-1]
                steps.append(Step(kind="trip", depth=depth, axis=axis, value=str(point.indexes[axis])))
            elif event.kind == "loop" and event.loop:
                steps.append(self._loop(event.loop, point, depth))
            else:
                steps.append(Step(kind="end", depth=depth))
        return steps

    def _unrolls(self, loop: Loop, trips: int) -> bool:
        return trips <= self.max_trip_count and loop not in self.too_much

    def _plan(self, body: Body, outer: Loops) -> int:
        """Chooses the loops to unroll, innermost first, while the output stays in bounds. Gives the lines of `body`."""
        lines = 0
        for item in body:
            if not isinstance(item, Loop):
                lines += 1
                continue
            inside = self._plan(item.body, self.run.enter(item.axis, outer)) + 2
            trips = self.run.trips(item.axis, outer)
            most = trips if trips.value is not None else self.run.trips(item.axis, dict.fromkeys(outer, const(0)))
            copies = most.as_int if most.as_int and not self.run.is_block(item.axis) else 1
            copies = max(copies if copies <= self.max_trip_count or trips.value is None else 1, 1)
            if copies > 1 and self.lines + (copies - 1) * inside > MOST_LINES:
                self.too_much.add(item)
                copies = 1
            self.lines += (copies - 1) * inside
            lines += copies * inside
        return lines

    def _calls(self, event: Event, depth: int) -> Iterator[Step]:
        point, skipped = event.point, 0
        for node in event.nodes:
            taken, guard = self.walk.runs(node, point), self.walk.guards[node]
            if taken is None:
                level = -2 if guard.outer else -1
                trip = f"%{point.loops[level]}" if point.trips[level] is None else str(point.trips[level])
                condition = guard.condition(trip, point.core)
                yield Step(kind="call", depth=depth, node=node, condition=condition, reason=guard.reason)
            elif taken:
                yield Step(kind="call", depth=depth, node=node)
            else:
                skipped += 1
        if skipped:
            yield Step(kind="skip", depth=depth, value=str(skipped))

    def _loop(self, loop: Loop, point: Point, depth: int) -> Step:
        outer = {axis: const(point.indexes[axis]) if axis in point.indexes else variable(axis) for axis in point.loops}
        trips = self.run.trips(loop.axis, outer)
        if trips.as_int is None:
            sizes = sorted(name for name in trips.symbols if not name.startswith("%"))
            reason = f"needs {set_hint(sizes)}" if sizes else "its trip count is not a constant"
        elif trips.as_int > self.max_trip_count:
            reason = f"more trips than --max-trip-count {self.max_trip_count}"
        else:
            reason = f"unrolling it would pass the limit of {MOST_LINES:,} lines"
        return Step(kind="loop", depth=depth, axis=loop.axis, value=str(trips), reason=reason)
