"""The cost model's estimate of how often each node is called on one core. It is exact, unrounded, and ignores tails.

The model asks of each graph input which axes are broadcast (B), reduced (R) or kept by a reduce (A) downstream of it.
A node that is cached then runs once for each trip of its loops, less the loop that is broadcast.
"""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.shapes import grown_axes, small_operand
from ascir_dump.expr import ONE, UNKNOWN, Bindings, Formula, maximum, product
from ascir_dump.model import Axis, Tensor, Trait
from ascir_dump.model.axes import OUTER

ByAxis = dict[str, set[int]]
"""Nodes for each original axis."""


class Estimate(NamedTuple):
    calls: Formula
    reason: str | None = None
    conditional: str | None = None
    """The count as text, where it depends on whether an unbound size is 1."""


class CostModel:
    def __init__(self, facts: Facts, bindings: Bindings) -> None:
        self.facts = facts
        self.bindings = bindings
        self.data = sorted(facts.of_op("Data"), key=lambda index: facts.nodes[index].name)
        self.marks_count = not facts.has(Trait.COLLAPSES)
        self.small_inputs = {i: port for i, _ in facts.compute if (port := small_operand(facts, i)) is not None}
        self.broadcast, self.reduced, self.kept = map(self._inputs_by_axis, self._nodes_by_axis())
        self.cached = self._cached()
        self._bases: dict[tuple[str, ...], Formula] = {}

    def axes_of(self, data: int, table: ByAxis) -> list[str]:
        return [axis.name for axis in self.facts.graph.axes if data in table.get(axis.name, ())]

    def _nodes_by_axis(self) -> tuple[ByAxis, ByAxis, ByAxis]:
        """The nodes that broadcast each axis, those that reduce it, and the reduces that keep it."""
        broadcast: ByAxis = defaultdict(set)
        reduced: ByAxis = defaultdict(set)
        kept: ByAxis = defaultdict(set)
        for index, node in self.facts.compute:
            expands, reduces = node.op == "Broadcast" or index in self.small_inputs, node.has(Trait.COST_MODEL_REDUCE)
            x = self.facts.flow.operand(index) if (expands or reduces) and node.outputs else None
            if x is None:
                continue
            for axis in set(x.vectorized_axes).intersection(node.outputs[0].vectorized_axes):
                if reduces:
                    table = reduced if _grows(node.outputs[0], x, axis) else kept
                elif _grows(x, node.outputs[0], axis):
                    table = broadcast
                else:
                    continue
                for origin in self.facts.axes.origins(axis):
                    table[origin].add(index)
        return broadcast, reduced, kept

    def _inputs_by_axis(self, nodes: ByAxis) -> ByAxis:
        return {axis: self.facts.flow.upstream(indexes).intersection(self.data) for axis, indexes in nodes.items()}

    def _cached(self) -> dict[int, str]:
        """The nodes that the model takes for cached, and why."""
        nodes, flow = self.facts.nodes, self.facts.flow
        targets = [i for i, node in self.facts.compute if node.op == "Broadcast"]
        targets += [edge.producer for i, port in self.small_inputs.items() if (edge := flow.source(i, port))]
        feeding = flow.upstream(targets, through=lambda i: nodes[i].op not in ("Store", "Output"))
        cached = {index: "feeds a broadcast" for index in feeding if nodes[index].op == "Load"}
        broadcast_follows = False
        for index, node in reversed(self.facts.compute):
            if node.cached and self.marks_count:
                cached[index] = "cached"
            elif node.op == "Broadcast" or broadcast_follows:
                cached.setdefault(index, "a Broadcast" if node.op == "Broadcast" else "runs just before a Broadcast")
            broadcast_follows = node.op == "Broadcast" or (broadcast_follows and node.op != "Load")
        return cached

    def estimate(self, index: int) -> Estimate:
        node, tree = self.facts.nodes[index], self.facts.axes
        names = (node.axes or ()) if node.loop_axis is None else self.facts.paths[index]
        loops = [axis for axis in map(tree.get, names) if axis and axis.type != "block_outer"]
        if names not in self._bases:
            known = all(map(tree.get, names))
            self._bases[names] = product(axis.size.at(self.bindings) for axis in loops) if known else UNKNOWN
        base = self._bases[names]
        if index not in self.cached or not (sources := self._sources[index]):
            return Estimate(base)

        why = self.cached[index]
        marked = node.cached and self.marks_count
        split = [axis for axis in loops if axis.type in ("block_inner", "tile_outer", "tile_inner")]
        for axis in split:
            if marked and "fused" in node.exec_condition and (outer := self._outer_axis(axis)):
                calls = maximum(ONE, base / outer.size.at(self.bindings))
                return Estimate(calls, f"{why}, so once for each pass over {outer.name}")
            # The inputs are tried in name order, up to the first that is broadcast along this loop.
            broadcast = sources if marked else self._meets(axis, self.broadcast) & sources
            if not broadcast:
                continue
            last_tried = min(self.facts.names(broadcast))
            tried = {data for data in sources if self.facts.nodes[data].name <= last_tried}
            lowered = Estimate(base / axis.size.at(self.bindings), f"{why}, and the same on each trip of {axis.name}")
            if self._meets(axis, self.reduced) & tried or not self._meets(axis, self.kept) & tried:
                return lowered
            reduce_loop = next((other for other in split if self._meets(other, self.reduced) & sources), None)
            return self._if_one_trip(reduce_loop, lowered, base) if reduce_loop else Estimate(base)
        return Estimate(base)

    def _if_one_trip(self, loop: Axis, lowered: Estimate, base: Formula) -> Estimate:
        """The estimate along an axis that a reduce keeps. There the cache holds only if the reduce has one trip."""
        trips = loop.size.at(self.bindings)
        if trips.value == 1:
            return lowered._replace(reason=f"{lowered.reason}, as the reduce loop {loop.name} has one trip")
        if trips.value is not None:
            return Estimate(base, f"not lowered by its cache: the reduce loop {loop.name} has {trips} trips")
        reason = f"{lowered.reason}, if the reduce loop {loop.name} has one trip"
        return Estimate(UNKNOWN, reason, f"{lowered.calls} if {trips} = 1, else {base}" if trips.known else None)

    @cached_property
    def _sources(self) -> list[frozenset[int]]:
        """The graph inputs among each node's ancestors. A node that adds none shares its producer's set."""
        sources: list[frozenset[int]] = [frozenset()] * len(self.facts.nodes)
        wanted = self.facts.flow.upstream(self.cached)
        for index in filter(wanted.__contains__, self.facts.flow.producers_first):
            found = frozenset([index] if self.facts.nodes[index].op == "Data" else [])
            for above in sorted((sources[i] for i in self.facts.flow.producers(index)), key=len):
                found = above if found <= above else found | above
            sources[index] = found
        return sources

    def _meets(self, axis: Axis, table: ByAxis) -> set[int]:
        return {data for origin in self.facts.axes.origins(axis.name) for data in table.get(origin, ())}

    def _outer_axis(self, axis: Axis) -> Axis | None:
        tree = self.facts.axes
        for origin in reversed(tree.origins(axis.name)):
            if outer := [child for child in tree.children.get(origin, ()) if child.type in OUTER]:
                return max(outer, key=lambda child: tree.ids[child.name])
        return None


def _grows(small: Tensor, large: Tensor, axis: str) -> bool:
    """Whether the axis is broadcast. The model also counts one whose vectorized stride goes from 0 to another."""
    before, after = small.vectorized_stride(axis), large.vectorized_stride(axis)
    return axis in grown_axes(small, large) or bool(before and after and before.is_zero and not after.is_zero)
