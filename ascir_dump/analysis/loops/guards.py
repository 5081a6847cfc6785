"""The conditions that the generated kernel puts around a call. They test the index of the innermost loop."""

from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.indices import Indices
from ascir_dump.expr import UNKNOWN, ZERO, Bindings, Formula, const, floor, minimum
from ascir_dump.model.ops import Trait


class Guard(NamedTuple):
    reason: str | None = None
    first: tuple[int, ...] = ()
    """It runs on this many first trips only. Two values where the dump leaves that open."""
    period: Formula | None = None
    phase: Formula = ZERO
    """It runs on trip 0, and on each trip i where (phase + i) mod period is 0."""
    settled: bool = True

    def runs(self, trips: Formula) -> Formula:
        """How many of a loop's first `trips` trips make the call."""
        if trips.value == 0:
            return ZERO
        counts = {self._refreshes(minimum(trips, const(most))) for most in self.first} or {self._refreshes(trips)}
        return counts.pop() if len(counts) == 1 and self.settled else UNKNOWN

    def _refreshes(self, trips: Formula) -> Formula:
        if self.period is None or trips.value == 1:
            return trips
        return floor((self.phase + trips - 1) / self.period) - floor(self.phase / self.period) + 1

    def taken(self, trip: int) -> bool | None:
        if not self.settled:
            return None
        if self.first and trip >= max(self.first):
            return False
        if trip and self.period is not None:
            turns = ((self.phase + trip) / self.period).value
            if turns is None or turns.denominator != 1:
                return None if turns is None else False
        return None if self.first and trip >= min(self.first) else True

    def condition(self, i: str) -> str | None:
        if not self.settled:
            return "?"
        tests = [f"{i} < {' or '.join(map(str, self.first))}"] if self.first else []
        if self.period is not None and self.first != (1,):
            shifted = i if self.phase.value == 0 else f"{self.phase} + {i}"
            tests.append(f"{i} == 0 or Mod({shifted}, {self.period}) == 0")
        return " and ".join(f"({test})" if len(tests) > 1 else test for test in tests) or None


class Guards:
    def __init__(self, facts: Facts, bindings: Bindings, core: int) -> None:
        self.facts = facts
        self.core = core
        self.indices = Indices(facts.axes, bindings, {})
        self.has_reduce = facts.has(Trait.PLAIN_REDUCE)
        self.undocumented = self._broadcast_chains() if self.has_reduce and self._tiled_twice() else set()

    def _tiled_twice(self) -> bool:
        tensors = (y for node in self.facts.nodes for y in node.outputs)
        return any(sum(self.facts.axes.type(axis) == "tile_inner" for axis in y.vectorized_axes) > 1 for y in tensors)

    def _broadcast_chains(self) -> set[int]:
        nodes = self.facts.nodes
        ends = [index for index, node in self.facts.compute if node.op in ("Broadcast", "Nddma")]
        return self.facts.flow.upstream(ends, through=lambda index: nodes[index].kind != "buffer")

    def of(self, index: int) -> Guard:
        node, path = self.facts.nodes[index], self.facts.paths[index]
        if not path:
            return Guard()
        if index in self.undocumented and len(path) > 2:
            return Guard("the kernel may cache it by an analysis that the dump does not record", settled=False)
        guard = self._cache(index) if node.cached and not self.has_reduce else Guard()
        if node.outputs and all(y.single for y in node.outputs) and not node.has(Trait.PLAIN_REDUCE):
            guard = self._single(index, guard)
        if guard.reason and self.facts.axes.type(path[-1]) == "block_outer" and self.core:
            return Guard("it has a guard, but no loop of its own on this core to test", settled=False)
        return guard

    def _cache(self, index: int) -> Guard:
        tree = self.facts.axes
        if not any(axis.type.startswith("tile") for axis in tree.ancestry(self.facts.paths[index][-1])):
            return Guard()
        if self.facts.has(Trait.COLLAPSES):
            return Guard("whether a graph with an ArgMax honours cache marks is not known", settled=False)
        if "origin" in self.facts.nodes[index].exec_condition:
            return Guard("cached, so first trip only", first=(1,))
        blocks, tiles = tree.of_type("block_inner"), tree.of_type("tile_outer")
        if not tiles or (self.core and not blocks):
            return Guard("it is cached, but the axes that its guard tests are missing", settled=False)
        phase = self.indices.size(blocks[0].name) * self.core if self.core else ZERO
        reason = f"cached, so the first trip and each time {tiles[0].name} starts over"
        return Guard(reason, period=self.indices.trips(tiles[0].name), phase=phase)

    def _single(self, index: int, guard: Guard) -> Guard:
        storage = self.facts.storage
        tenant = storage.tensors.get((index, 0))
        home = storage.homes[tenant] if tenant else None
        two_slots = home is not None and home.kind == "queue" and home.buf_num != 1
        unallocated = not storage.containers and self.facts.nodes[index].op != "Store"
        if guard.first or not guard.settled:
            return guard
        if two_slots or unallocated:
            reason = "a single element, so the first trip, and the second if read back as a scalar (not recorded)"
            return guard._replace(reason=reason, first=(1, 2))
        return guard._replace(reason="a single element, so first trip only", first=(1,))
