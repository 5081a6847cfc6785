"""Which node of one graph is which node of another, and which of them moved."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from ascir_dump.analysis.facts import Facts


def match_nodes(a: Facts, b: Facts) -> dict[int, int]:
    """By name. Of the rest, one is taken for renamed if it has the same op and the same consumers or inputs."""
    pairs: dict[int, int] = {}
    for name, olds in a.flow.named.items():
        news = b.flow.named.get(name, [])
        if len(olds) > 1:  # a Workspace's reader and writer
            olds = sorted(olds, key=lambda index: bool(a.nodes[index].inputs))
            news = sorted(news, key=lambda index: bool(b.nodes[index].inputs))
        pairs.update(zip(olds, news, strict=False))

    def by_inputs(facts: Facts, index: int, into_b: Callable[[int], int | None]) -> Hashable:
        node = facts.nodes[index]
        sources = tuple(into_b(producer) for producer in facts.flow.producers(index))
        identity = () if sources else tuple(sorted((key, str(value)) for key, value in node.attrs.items()))
        return None if None in sources or not (sources or identity) else (node.op, sources, identity)

    def by_consumers(facts: Facts, index: int, into_b: Callable[[int], int | None]) -> Hashable:
        uses = frozenset((into_b(edge.consumer), edge.input) for edge in facts.flow.uses(index))
        return (facts.nodes[index].op, uses) if uses and all(use is not None for use, _ in uses) else None

    for signature, order in ((by_consumers, -1), (by_inputs, 1), (by_consumers, -1)):
        taken = set(pairs.values())
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for new in range(len(b.nodes))[::order]:
            if new not in taken:
                waiting[signature(b, new, lambda index: index)].append(new)
        waiting.pop(None, None)
        for old in range(len(a.nodes))[::order] if waiting else ():
            if old not in pairs and (matches := waiting.get(signature(a, old, pairs.get))):
                pairs[old] = matches.popleft()
    return dict(sorted(pairs.items()))


def moved(pairs: dict[int, int]) -> list[int]:
    """The fewest nodes of the first graph without which the order is the same: all but a longest rising run."""
    ends: list[int] = []  # for each length of run, the node that ends the best one
    before: dict[int, int | None] = {}
    for old, new in pairs.items():
        length = bisect_left(ends, new, key=pairs.__getitem__)
        before[old] = ends[length - 1] if length else None
        ends[length : length + 1] = [old]
    stayed = set()
    last = ends[-1] if ends else None
    while last is not None:
        stayed.add(last)
        last = before[last]
    return [old for old in pairs if old not in stayed]
