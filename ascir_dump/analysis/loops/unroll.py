"""One core's run as straight-line code, as far as its loops are short and its guards are settled."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from ascir_dump.analysis.bindings import set_hint
from ascir_dump.analysis.loops.calls import CallCounter, Loops
from ascir_dump.analysis.loops.indices import variable
from ascir_dump.analysis.loops.nest import Body, Loop
from ascir_dump.analysis.loops.walk import Event, Point, Walk
from ascir_dump.expr import const
from ascir_dump.model.fields import Record

MOST_LINES = 10_000


class Step(Record):
    """`trip` heads a trip of an unrolled loop; `loop` and `end` enclose one that stays; `skip` counts calls."""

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
        """Innermost first, unroll while the whole output stays in bounds. Returns the lines of `body`."""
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
