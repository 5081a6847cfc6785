"""The guards by which the generated kernel skips calls, and how many calls one core then makes."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.indices import Indices, variable
from ascir_dump.analysis.shapes import reduced_axes, small_operand
from ascir_dump.expr import ONE, UNKNOWN, ZERO, Bindings, Formula, const, floor, maximum, minimum, modulo, total
from ascir_dump.model import Trait

_MOST_STEPS = 4096  # where trips differ from one to the next, at most this many are counted one by one

Loops = dict[str, Formula]
"""The index of each open loop."""


class Guard(NamedTuple):
    reason: str | None = None
    first: tuple[int, ...] = ()
    """The call is made on this many first trips only. There are two values where the dump leaves that open."""
    period: Formula | None = None
    block: Formula = ZERO
    """The call is made on trip 0, and on each trip i where (core × block + i) mod period is 0."""
    outer: bool = False
    """Whether it tests the loop around the innermost, which then has one trip."""
    settled: bool = True

    def runs(self, trips: Formula, core: int) -> Formula:
        """How many of a loop's first `trips` trips make the call."""
        if trips.value == 0:
            return ZERO
        spans = [minimum(trips, const(most)) for most in self.first] or [trips]
        counts = {self._refreshes(span, core) for span in spans}
        return counts.pop() if len(counts) == 1 and self.settled else UNKNOWN

    def _phase(self, core: int) -> Formula:
        return self.block * core if core else ZERO

    def _refreshes(self, trips: Formula, core: int) -> Formula:
        if self.period is None or trips.value == 1:
            return trips
        return floor((self._phase(core) + trips - 1) / self.period) - floor(self._phase(core) / self.period) + 1

    def taken(self, trip: int, core: int) -> bool | None:
        if not self.settled:
            return None
        if self.first and trip >= max(self.first):
            return False
        if trip and self.period is not None:
            period, block = self.period.as_int, self.block.as_int if core else 0
            if period is None or block is None:
                return None
            if (core * block + trip) % period:
                return False
        return None if self.first and trip >= min(self.first) else True

    def condition(self, i: str, core: int) -> str | None:
        if not self.settled:
            return "?"
        tests = [f"{i} < {' or '.join(map(str, self.first))}"] if self.first else []
        if self.period is not None and self.first != (1,):
            shifted = i if self._phase(core) == ZERO else f"{self._phase(core)} + {i}"
            tests.append(f"{i} == 0 or Mod({shifted}, {self.period}) == 0")
        return " and ".join(f"({test})" if len(tests) > 1 else test for test in tests) or None


ALWAYS = Guard()


class Guards:
    def __init__(self, facts: Facts, bindings: Bindings, paths: Sequence[tuple[str, ...]]) -> None:
        self.facts = facts
        self.paths = paths
        self.indices = Indices(facts.axes, bindings, {})
        self.has_reduce = facts.has(Trait.PLAIN_REDUCE)

    def of(self, index: int) -> Guard:
        node, path = self.facts.nodes[index], self.paths[index]
        if not path:
            return ALWAYS
        guard = self._cached_under_reduce(index) if self.has_reduce else self._cached(index)
        if node.outputs and all(y.single for y in node.outputs) and not node.has(Trait.PLAIN_REDUCE):
            return self._single(index, guard)
        return guard

    def _cached(self, index: int) -> Guard:
        ancestry = self.facts.axes.ancestry(self.paths[index][-1])
        if not (self.facts.nodes[index].cached and any(axis.type.startswith("tile") for axis in ancestry)):
            return ALWAYS
        if self.facts.nodes[index].exec_condition == "cache_block_split_origin_brc_axis":
            return Guard("cached, so first trip only", first=(1,))
        return self._refreshed

    @cached_property
    def _refreshed(self) -> Guard:
        blocks, tiles = self.facts.axes.of_type("block_inner"), self.facts.axes.of_type("tile_outer")
        if not tiles:
            return Guard("it is cached, but the axes that its guard tests are missing", settled=False)
        reason = f"cached, so the first trip and each time {tiles[0].name} starts over"
        block = self.indices.size(blocks[0].name) if blocks else UNKNOWN
        return Guard(reason, period=self.indices.size(tiles[0].name), block=block)

    def _cached_under_reduce(self, index: int) -> Guard:
        """The guard beside a reduce. Cache marks are ignored, and two tiled axes cache the way to a broadcast."""
        path = self.paths[index]
        if len(path) <= 2 or not (constant_along := self._on_the_way_to_a_broadcast.get(index)):
            return ALWAYS
        if constant_along & self._reduced_tiles:
            return self._constant_along_the_reduce(path[-1])
        trips = self.indices.size(path[-1])
        if trips.value is None:
            return Guard(f"it is cached if the reduce loop {path[-1]} has one trip", settled=False)
        return self._refreshed._replace(outer=True) if trips.value == 1 else ALWAYS

    def _constant_along_the_reduce(self, loop: str) -> Guard:
        """A guard on the graph's second TileOuter axis. In a merged loop, that axis starts over several times."""
        reason, tiles = "it is the same for each tile of the reduce", self.facts.axes.of_type("tile_outer")
        if len(tiles) < 2 or tiles[1].name == loop:
            return Guard(f"{reason}, so first trip only", first=(1,))
        return Guard(f"{reason}, so each time {tiles[1].name} starts over", period=self.indices.size(tiles[1].name))

    @cached_property
    def _reduced_tiles(self) -> set[str]:
        return {axis for index, _ in self.facts.compute for axis in reduced_axes(self.facts, index)}

    @cached_property
    def _on_the_way_to_a_broadcast(self) -> dict[int, set[str]]:
        """The Loads that have stride 0 on a tiled axis and the nodes after them, each with those axes."""
        facts, flow = self.facts, self.facts.flow
        tiles = {axis.name for axis in facts.axes.of_type("tile_inner")}
        if not facts.is_tiled_twice:
            return {}
        ends = [index for index, node in facts.compute if node.op in ("Broadcast", "Nddma")]
        small = ((index, small_operand(facts, index)) for index, _ in facts.compute)
        ends += [edge.producer for index, port in small if port is not None and (edge := flow.source(index, port))]
        found: dict[int, set[str]] = {}
        for index in sorted(flow.upstream(ends, through=lambda index: facts.nodes[index].kind != "buffer")):
            node = facts.nodes[index]
            if node.kind == "load" and node.outputs:
                y = node.outputs[0]
                found[index] = {a for a in tiles.intersection(y.vectorized_axes) if (s := y.stride(a)) and s.is_zero}
            elif operands := [i for i in flow.producers(index) if facts.nodes[i].kind != "buffer"]:
                found[index] = tiles.intersection(*(found.get(operand, set()) for operand in operands))
        return found

    def _single(self, index: int, guard: Guard) -> Guard:
        if guard.first or not guard.settled:
            return guard
        storage = self.facts.storage
        tenant = storage.tensors.get((index, 0))
        home = storage.homes[tenant] if tenant else None
        if is_read_as_scalar(self.facts, index):
            if not storage.containers or (home and home.kind == "queue" and home.buf_num is None):
                reason = "a single element, so the first trip, and the second if it gets two slots (not recorded)"
                return guard._replace(reason=reason, first=(1, 2))
            if home and home.kind == "queue" and home.buf_num != 1 and tenant and tenant.position != "veccalc":
                return guard._replace(reason="a single element in two slots, so the first two trips only", first=(2,))
        return guard._replace(reason="a single element, so first trip only", first=(1,))


def is_read_as_scalar(facts: Facts, index: int) -> bool:
    """Whether the kernel saves this single element outside the UB. Its first reader with more elements decides."""
    readers = (facts.nodes[reader] for reader in sorted(facts.flow.consumers(index)))
    first = next((reader for reader in readers if not all(y.single for y in reader.outputs)), None)
    return first is not None and first.has(Trait.READS_SAVED_SCALAR)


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
        """Whether the axis is spread over the cores. It is then no `for`: each core takes one of its trips."""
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
