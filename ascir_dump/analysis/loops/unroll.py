"""One core's run as straight-line code, as far as its loops are short and its guards are settled."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from ascir_dump.analysis.bindings import set_hint
from ascir_dump.analysis.loops.calls import CallCounter, Loops
from ascir_dump.analysis.loops.nest import Body, Loop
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
        self.guards = {index: run.guards.of(index) for index, _ in run.facts.compute}
        self.too_much: set[Loop] = set()
        self.lines = len(self.guards)
        self._plan(run.facts.nest, {})

    def steps(self) -> list[Step]:
        return list(self._body(self.run.facts.nest, {}, 0))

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
            copies = most.whole if most.whole and not self.run.is_block(item.axis) else 1
            copies = max(copies if copies <= self.max_trip_count or trips.value is None else 1, 1)
            if copies > 1 and self.lines + (copies - 1) * inside > MOST_LINES:
                self.too_much.add(item)
                copies = 1
            self.lines += (copies - 1) * inside
            lines += copies * inside
        return lines

    def _body(self, body: Body, outer: Loops, depth: int) -> Iterator[Step]:
        skipped = 0
        innermost = next(reversed(outer), "")
        trip = 0 if not outer or self.run.is_block(innermost) else outer[innermost].whole
        for item in body:
            if isinstance(item, Loop):
                yield from self._loop(item, outer, depth)
            elif guard := self.guards.get(item):
                taken = None if trip is None else guard.taken(trip)
                condition = guard.condition(f"%{innermost}" if trip is None else str(trip)) if taken is None else None
                if taken is False:
                    skipped += 1
                else:
                    reason = guard.reason if condition else None
                    yield Step(kind="call", depth=depth, node=item, condition=condition, reason=reason)
        if skipped:
            yield Step(kind="skip", depth=depth, value=str(skipped))

    def _loop(self, loop: Loop, outer: Loops, depth: int) -> Iterator[Step]:
        axis, inside = loop.axis, self.run.enter(loop.axis, outer)
        if self.run.is_block(axis):
            yield Step(kind="trip", depth=depth, axis=axis, value=str(inside[axis]))
            yield from self._body(loop.body, inside, depth)
            return
        trips = self.run.trips(axis, outer)
        if trips.whole is not None and trips.whole <= self.max_trip_count and loop not in self.too_much:
            for trip in range(trips.whole):
                yield Step(kind="trip", depth=depth, axis=axis, value=str(trip))
                yield from self._body(loop.body, {**outer, axis: const(trip)}, depth)
            return
        if trips.whole is None:
            sizes = sorted(name for name in trips.symbols if not name.startswith("%"))
            reason = f"needs {set_hint(sizes)}" if sizes else "its trip count is not a constant"
        elif trips.whole > self.max_trip_count:
            reason = f"more trips than --max-trip-count {self.max_trip_count}"
        else:
            reason = f"unrolling it would pass the limit of {MOST_LINES:,} lines"
        yield Step(kind="loop", depth=depth, axis=axis, value=str(trips), reason=reason)
        yield from self._body(loop.body, inside, depth + 1)
        yield Step(kind="end", depth=depth)
