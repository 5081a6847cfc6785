"""What one core really runs: its loops' trip counts, and the calls that the guards let through."""

from functools import cached_property

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.guards import Guard, Guards
from ascir_dump.analysis.loops.indices import Indices, variable
from ascir_dump.expr import ONE, UNKNOWN, Bindings, Formula, const, maximum, modulo, total

_MOST_STEPS = 4096  # where trips differ from one to the next, at most this many are counted one by one

Loops = dict[str, Formula]
"""The index of each open loop."""


class CallCounter:
    def __init__(self, facts: Facts, bindings: Bindings, core: int) -> None:
        self.facts = facts
        self.bindings = bindings
        self.core = core
        self.guards = Guards(facts, bindings, facts.paths)
        self._counts: dict[tuple[tuple[str, ...], Guard], Formula] = {}
        self._steps = 0

    @cached_property
    def cores(self) -> Formula:
        if not self.facts.has_loops or self.facts.fused_with_cube:
            return UNKNOWN
        blocks = {axis for path in set(self.facts.paths) for axis in path if self.is_block(axis)}
        return maximum(ONE, *(self.trips(axis, {}) for axis in blocks))

    def is_block(self, axis: str) -> bool:
        """A block level is no `for`: each core takes one of its trips."""
        return self.facts.axes.type(axis) == "block_outer"

    def trips(self, axis: str, outer: Loops) -> Formula:
        return Indices(self.facts.axes, self.bindings, outer).trips(axis)

    def enter(self, axis: str, outer: Loops) -> Loops:
        """The open loops inside this one, on any of its trips."""
        if not self.is_block(axis):
            return {**outer, axis: variable(axis)}
        trips = self.trips(axis, outer)
        return {**outer, axis: const(self.core) if trips.value is None else modulo(const(self.core), trips)}

    def calls(self, index: int) -> Formula:
        path, guard = self.facts.paths[index], self.guards.of(index)
        key = path[:-1] if guard.outer else path, guard
        if key not in self._counts:
            self._steps = 0
            self._counts[key] = self._count(*key, {})
        return self._counts[key]

    def _count(self, path: tuple[str, ...], guard: Guard, outer: Loops) -> Formula:
        if not path:
            return ONE
        axis, rest = path[0], path[1:]
        trips = ONE if self.is_block(axis) else self.trips(axis, outer)
        if not rest:
            return guard.runs(trips, self.core)
        self._steps += 1
        if self._steps > _MOST_STEPS:
            return UNKNOWN

        def on_trip(trip: Formula) -> Formula:
            return self._count(rest, guard, {**outer, axis: trip})

        inside = self.enter(axis, outer)
        varying = []
        for inner in rest:
            if f"%{axis}" in (bound := self.trips(inner, inside)).symbols:
                varying.append(bound)
            inside = self.enter(inner, inside)
        if not varying:
            return trips * on_trip(inside[axis])
        if not any(bound.calls("Mod", "Floor") for bound in varying):
            return (trips - 1) * on_trip(const(0)) + on_trip(trips - 1)  # only the last trip has a tail
        if trips.as_int is None or trips.as_int > _MOST_STEPS:
            return UNKNOWN
        return total(on_trip(const(trip)) for trip in range(trips.as_int))
