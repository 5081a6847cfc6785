"""Predict, from the compiler's input, how much UB a kernel that keeps whole rows takes on arch 2201.

This takes the steps of the compiler's allocator: it orders the nodes, lets an op write over its operand, gives out the
queues, and puts each other tensor into the first storage that is free. Smaller tensors than a row count as nothing.
"""

from dataclasses import dataclass, field
from math import inf

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.fit import Row
from ascir_dump.analysis.memory.ub_bytes import SMALLEST_SCRATCH
from ascir_dump.analysis.shapes import long_axes
from ascir_dump.model import CHIPS, Trait, dtypes

_KINDS = ("load", "store", "broadcast", "reduce", "elementwise")
_NO_SCRATCH = ("Load", "Store", "Exp", "Ln", "Sqrt", "Neg", "Relu", "Add", "Mul", "Minimum", "Maximum")


@dataclass(eq=False)
class _Use:
    """A tensor, or several that follow each other in one place, from its first step to its last."""

    start: int
    end: float
    bytes: int
    """The bytes for each element of a row."""
    is_full: bool
    """Whether it has all of the kernel's axes."""
    queue: str | None
    is_pinned: bool
    slots: int = 2

    def overlaps(self, other: "_Use") -> bool:
        return self.is_pinned or other.is_pinned or not (self.end < other.start or other.end < self.start)


@dataclass
class _Storage:
    uses: list[_Use] = field(default_factory=list)

    def is_free_for(self, use: _Use) -> bool:
        return not any(use.overlaps(other) for other in self.uses)

    @property
    def bytes(self) -> int:
        return max(use.bytes for use in self.uses) * max(use.slots if use.queue else 1 for use in self.uses)


def planned_bytes(facts: Facts, row: Row, length: int) -> int | None:
    """The UB that rows of this length take. It is None for a graph with nodes whose needs we cannot predict."""
    is_plain = all(node.kind in _KINDS and len(node.outputs) == 1 and node.op != "Softmax" for _, node in facts.compute)
    if not is_plain or facts.flow.cycles:
        return None
    stores = list(facts.of_op("Store"))
    orders = [stores, stores[::-1]] if len(stores) > 1 else [stores]  # we cannot tell with which the compiler starts
    return min(_bytes_each(facts, row, _in_order(facts, order)) for order in orders) * length + SMALLEST_SCRATCH


def _bytes_each(facts: Facts, row: Row, operands: dict[int, list[int]]) -> int:
    uses = _uses(facts, row, operands)
    steps = [step for step, index in enumerate(operands) if facts.nodes[index].op not in _NO_SCRATCH]
    scratch = _Storage([_Use(step, step, 4, True, None, False) for step in steps])
    queues = [*_queues([use for use in uses if use.queue == "in"]), *_queues([u for u in uses if u.queue == "out"])]
    buffers: list[_Storage] = []
    for use in (use for use in uses if use.queue is None):
        earlier = [q for q in queues if all(other.end < use.start for other in q.uses if other.queue)]
        large_enough = [q for q in earlier if not use.is_full or any(other.is_full for other in q.uses)]
        free = [home for home in (scratch, *large_enough, *buffers) if home.is_free_for(use)]
        alike = [home for home in free if home is scratch or any(u.is_full for u in home.uses) == use.is_full]
        if not free:
            buffers.append(_Storage())
        (alike or free or buffers[-1:])[0].uses.append(use)
    for queue in [queue for queue in queues if queue.uses[0].queue == "in"][CHIPS["2201"].queues :]:
        for use in queue.uses:
            use.slots = 1  # the compiler copies what is beyond the chip's queues into buffers
    return sum(storage.bytes for storage in (scratch, *queues, *buffers))


def _in_order(facts: Facts, stores: list[int]) -> dict[int, list[int]]:
    """Gives each node's operands. The order is depth first by name. Loads and what follows a reduce come late."""
    nodes, flow = facts.nodes, facts.flow

    def source(index: int) -> int:
        """The node, or what it casts: the precision pass keeps only Casts after a Load or before a Store."""
        for _ in nodes:
            around = [*flow.producers(index), *flow.consumers(index)]
            if nodes[index].op != "Cast" or any(nodes[other].op in ("Load", "Store") for other in around):
                break
            index = around[0]
        return index

    def name(index: int) -> str:
        """The node's name after that pass, which names a Cast after its Load."""
        is_renamed = nodes[index].op == "Cast" and facts.dump.preprocessed
        return f"Cast_{nodes[flow.producers(index)[0]].name}_" if is_renamed else nodes[index].name

    loaded = flow.downstream(facts.of_op("Load"))
    operands: dict[int, list[int]] = {}
    order, waiting = dict[int, None](), stores[::-1]
    while waiting:
        if (index := waiting[-1]) in operands:
            order[waiting.pop()] = None
        else:
            operands[index] = [source(producer) for producer in flow.producers(index) if producer in loaded]
            new = sorted(set(operands[index]) - operands.keys(), key=name)
            waiting += [i for i in new if nodes[i].op == "Load"] + [i for i in reversed(new) if nodes[i].op != "Load"]
    reduces = facts.of_kind("reduce")
    late = flow.downstream(reduces)
    is_shared = any(len(flow.consumers(index)) > 1 for index in flow.upstream(reduces))
    return {index: operands[index] for index in sorted(order, key=lambda index: is_shared and index in late)}


def _uses(facts: Facts, row: Row, operands: dict[int, list[int]]) -> list[_Use]:
    nodes, step_of = facts.nodes, {index: step for step, index in enumerate(operands)}
    readers: dict[int, list[int]] = {index: [] for index in operands}
    for index in operands:
        for source in operands[index]:
            readers[source].append(index)
    reduced = facts.flow.operand(row.node)
    every = set(long_axes(reduced)) if reduced else set()
    varying = [i for i, load in facts.of_op("Load").items() if set(long_axes(load.outputs[0])) - set(row.axes)]
    cached = operands.keys() - facts.flow.downstream(varying) if every - set(row.axes) else set()
    use_of: dict[int, _Use] = {}
    for index in (index for index in operands if readers[index]):
        node, axes = nodes[index], set(long_axes(nodes[index].outputs[0]))
        size = (dtypes.bits(node.outputs[0].dtype) or 0) // 8 if axes >= set(row.axes) else 0
        queue = "in" if node.op == "Load" else "out" if any(nodes[r].op == "Store" for r in readers[index]) else None
        is_pinned = index in cached and not cached.issuperset(readers[index])
        end = inf if is_pinned else max(step_of[reader] for reader in readers[index])
        use = _Use(step_of[index], end, size, axes >= every, queue, is_pinned, 1 if index in cached else 2)
        sources = [use_of[source] for source in operands[index] if source in use_of]
        written_over = [old for old in sources if old.queue != "in" and not old.is_pinned and old.bytes == size]
        partners = [load for other, load in use_of.items() if load.queue == "in" and readers[other] == readers[index]]
        is_sole_reader = all(len(readers[source]) == 1 for source in operands[index])
        if node.has(Trait.IN_PLACE) and written_over and is_sole_reader and not is_pinned:
            use = written_over[0]
            use.end, use.queue = end, use.queue or queue
        elif queue == "in" and len(readers[index]) == 1 and partners and not (is_pinned or partners[0].is_pinned):
            use = partners[0]  # the Loads of one op lie side by side in one slot
            use.bytes += size
        use_of[index] = use
    return list(dict.fromkeys(use_of.values()))


def _queues(uses: list[_Use]) -> list[_Storage]:
    """Gives out the queues. Two tensors in a row get different ones, unless there are three already."""
    queues: list[_Storage] = []
    last = None
    for use in uses:
        free = sorted((queue for queue in queues if queue.is_free_for(use)), key=lambda queue: queue is last)
        if not free or (free[0] is last and len(queues) <= 2):
            queues.append(_Storage())
            free = queues[-1:]
        last = free[0]
        last.uses.append(use)
    return queues
