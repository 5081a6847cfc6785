"""The cost model's estimate of how often each node is called on one core. It is exact, unrounded, and ignores tails.

The model asks of each graph input which axes are broadcast (B), reduced (R) or kept by a reduce (A) downstream of it.
A node that is cached then runs once for each trip of its loops, less the loop that is broadcast.
"""

from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.expr import ONE, UNKNOWN, Bindings, Formula, maximum, product
from ascir_dump.model import Axis, Tensor, ops
from ascir_dump.model.axes import OUTER

Inputs = int
"""A set of Data nodes: bit k is the k-th in name order."""


class Estimate(NamedTuple):
    calls: Formula
    reason: str | None = None
    conditional: str | None = None
    """The count as text, where it hangs on whether an unbound size is 1."""


class CostModel:
    def __init__(self, facts: Facts, bindings: Bindings) -> None:
        self.facts = facts
        self.bindings = bindings
        self.data = sorted((i for i, n in enumerate(facts.nodes) if n.op == "Data"), key=lambda i: facts.nodes[i].name)
        self.sources: list[Inputs] = [0] * len(facts.nodes)
        for bit, index in enumerate(self.data):
            self.sources[index] = 1 << bit
        for index in facts.flow.producers_first:
            for producer in facts.flow.producers(index):
                self.sources[index] |= self.sources[producer]

        self.marks_count = not facts.ops & ops.REDUCES
        self.small_inputs = {i: port for i, _ in facts.compute if (port := self._small_input(i)) is not None}
        self.broadcast: dict[str, Inputs] = defaultdict(int)
        self.reduced: dict[str, Inputs] = defaultdict(int)
        self.kept: dict[str, Inputs] = defaultdict(int)
        self._classify_axes()
        self.cached = self._cached()
        self._bases: dict[tuple[str, ...], Formula] = {}

    def axes_of(self, bit: int, table: dict[str, Inputs]) -> list[str]:
        return [axis.name for axis in self.facts.graph.axes if table.get(axis.name, 0) >> bit & 1]

    def _small_input(self, index: int) -> int | None:
        """Of an inline broadcast: the one operand that lacks the leading vectorized axes, and has the others."""
        a, b = self.facts.flow.operand(index, 0), self.facts.flow.operand(index, 1)
        if len(self.facts.nodes[index].inputs) != 2 or not a or not b or a.repeats == b.repeats:
            return None
        if len(a.repeats) != len(b.repeats) or len(a.vectorized_axes) != len(b.vectorized_axes):
            return None
        smaller = []
        for r, s in zip(map(a.repeat, a.vectorized_axes), map(b.repeat, b.vectorized_axes), strict=True):
            if r is None or s is None:
                return None
            if not (r.is_one and s.is_one):
                smaller.append(0 if r.is_one else 1 if s.is_one else "equal" if r.formula == s.formula else "other")
        match [run for run, _ in groupby(smaller)]:
            case [int(port), "equal"]:
                return port
        return None

    def _classify_axes(self) -> None:
        for index, node in self.facts.compute:
            expands, reduces = node.op == "Broadcast" or index in self.small_inputs, node.op in ("Sum", "Max", "Min")
            x = self.facts.flow.operand(index) if (expands or reduces) and node.outputs else None
            if x is None:
                continue
            for axis in set(x.vectorized_axes).intersection(node.outputs[0].vectorized_axes):
                if reduces:
                    table = self.reduced if _grows(node.outputs[0], x, axis) else self.kept
                elif _grows(x, node.outputs[0], axis):
                    table = self.broadcast
                else:
                    continue
                for origin in self.facts.axes.origins(axis):
                    table[origin] |= self.sources[index]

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
        base, sources = self._bases[names], self.sources[index]
        if index not in self.cached or not sources:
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
            tried = sources & ((broadcast & -broadcast) * 2 - 1)
            lowered = Estimate(base / axis.size.at(self.bindings), f"{why}, and the same on each trip of {axis.name}")
            if self._meets(axis, self.reduced) & tried or not self._meets(axis, self.kept) & tried:
                return lowered
            reduce_loop = next((other for other in split if self._meets(other, self.reduced) & sources), None)
            return self._if_one_trip(reduce_loop, lowered, base) if reduce_loop else Estimate(base)
        return Estimate(base)

    def _if_one_trip(self, loop: Axis, lowered: Estimate, base: Formula) -> Estimate:
        """Along an axis that a reduce keeps, the cache only holds if the reduce needs a single trip."""
        trips = loop.size.at(self.bindings)
        if trips.value == 1:
            return lowered._replace(reason=f"{lowered.reason}, as the reduce loop {loop.name} has one trip")
        if trips.value is not None:
            return Estimate(base, f"not lowered by its cache: the reduce loop {loop.name} has {trips} trips")
        reason = f"{lowered.reason}, if the reduce loop {loop.name} has one trip"
        return Estimate(UNKNOWN, reason, f"{lowered.calls} if {trips} = 1, else {base}" if trips.known else None)

    def _meets(self, axis: Axis, table: dict[str, Inputs]) -> Inputs:
        inputs = 0
        for origin in self.facts.axes.origins(axis.name):
            inputs |= table.get(origin, 0)
        return inputs

    def _outer_axis(self, axis: Axis) -> Axis | None:
        tree = self.facts.axes
        for origin in reversed(tree.origins(axis.name)):
            if outer := [child for child in tree.children.get(origin, ()) if child.type in OUTER]:
                return max(outer, key=lambda child: tree.ids[child.name])
        return None


def _grows(small: Tensor, large: Tensor, axis: str) -> bool:
    """Whether `small` stands still along the axis, and `large` does not."""
    r, s = small.repeat(axis), large.repeat(axis)
    v, w = small.vectorized_stride(axis), large.vectorized_stride(axis)
    return bool((r and s and r.is_one and not s.is_one) or (v and w and v.is_zero and not w.is_zero))
