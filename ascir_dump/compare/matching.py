"""Which node of one graph is which node of another, and what became of those that are gone."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

from ascir_dump.analysis.facts import Facts
from ascir_dump.model import Edge
from ascir_dump.model.names import original_of, split_suffix

_T = TypeVar("_T")


def pair_up(
    left: Sequence[_T], right: Sequence[_T], *keys: Callable[[_T], Hashable], unique: bool = False
) -> list[tuple[_T | None, _T | None]]:
    """Pairs by the first key, and the rest by the next. Items with one key pair in order or, if `unique`, never."""
    partner: dict[int, int] = {}
    for key in keys:
        taken = set(partner.values())
        if len(taken) in (len(left), len(right)):
            break
        alike: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for i, item in enumerate(left):
            if i not in taken:
                alike[key(item)][0].append(i)
        for j, item in enumerate(right):
            if j not in partner:
                alike[key(item)][1].append(j)
        alike.pop(None, None)
        for lefts, rights in alike.values():
            if not unique or len(lefts) == len(rights) == 1:
                partner.update(zip(rights, lefts, strict=False))
    taken = set(partner.values())
    pairs: list[tuple[_T | None, _T | None]] = [
        (left[partner[j]] if j in partner else None, y) for j, y in enumerate(right)
    ]
    return pairs + [(x, None) for i, x in enumerate(left) if i not in taken]


class Fate(NamedTuple):
    """What became of a node. `nodes` are in the later graph, the likeliest first."""

    kind: Literal["kept", "split", "fused", "replaced", "removed", "absent"]
    nodes: list[int]
    """Itself; its copies; the VectorFunc; the new node that does its work; or its reader, and what that reads now."""


class Matching:
    """Which node is which: by name; by name without a prefix; as a copy; then by op and consumers or inputs."""

    def __init__(self, a: Facts, b: Facts) -> None:
        self.a, self.b = a, b
        self.pairs: dict[int, int] = {}
        self.copies: dict[int, list[int]] = {}
        """The new nodes that a pass made by copying an old one."""
        self.prefix_only: set[int] = set()
        """The nodes of the first graph whose names differ from their partners' in the graph's prefix alone."""
        self._by_name()
        if len(self.pairs) < len(b.nodes):
            self._by_local_name()
            self._by_copy()
            self._by_neighbours()
        self.pairs = dict(sorted(self.pairs.items()))

    @cached_property
    def origins(self) -> dict[int, int]:
        """Maps each node of the second graph to the node of the first that it is, or is a copy of."""
        copies = {new: old for old, news in self.copies.items() for new in news}
        return copies | {new: old for old, new in self.pairs.items()}

    def _unmatched(self) -> tuple[list[int], list[int]]:
        taken = set(self.pairs.values())
        olds = [index for index in range(len(self.a.nodes)) if index not in self.pairs]
        return olds, [index for index in range(len(self.b.nodes)) if index not in taken]

    def _by_name(self) -> None:
        for name, olds in self.a.flow.named.items():
            news = self.b.flow.named.get(name, [])
            if len(olds) > 1:  # a Workspace's reader and writer
                olds = sorted(olds, key=lambda index: bool(self.a.nodes[index].inputs))
                news = sorted(news, key=lambda index: bool(self.b.nodes[index].inputs))
                if len(news) == 1 and self.b.nodes[news[0]].inputs:
                    olds = olds[-1:]
            self.pairs.update(zip(olds, news, strict=False))

    def _by_local_name(self) -> None:
        olds, news = self._unmatched()
        if olds and news:
            before, after = _local_names(self.a), _local_names(self.b)
            waiting = {after[new]: new for new in news}
            for old in olds:
                if before[old] in waiting:
                    self.pairs[old] = waiting.pop(before[old])
                    self.prefix_only.add(old)

    def _by_copy(self) -> None:
        """Matches copies, such as `load_0_split_1` of `load_0`. But `add_1` may be just another Add, beside `add`."""
        for new in self._unmatched()[1]:
            node = self.b.nodes[new]
            olds = self.a.flow.named.get(original_of(node.name), [])
            if len(olds) == 1 and self.a.nodes[olds[0]].op == node.op:
                self.copies.setdefault(olds[0], []).append(new)
        for old, news in list(self.copies.items()):
            if old not in self.pairs:
                self.pairs[old] = min(news, key=lambda new: self.b.nodes[new].name)
            elif not any(split_suffix(self.b.nodes[new].name) for new in news):
                del self.copies[old]

    def _by_neighbours(self) -> None:
        for signature, order in ((_consumers, -1), (_inputs, 1), (_consumers, -1)):
            olds, news = self._unmatched()
            if not (olds and news):
                return
            waiting: dict[Hashable, deque[int]] = defaultdict(deque)
            for new in news[::order]:
                waiting[signature(self.b, new, lambda index: index)].append(new)
            waiting.pop(None, None)
            for old in olds[::order]:
                if matches := waiting.get(signature(self.a, old, self.pairs.get)):
                    self.pairs[old] = matches.popleft()

    def fate(self, old: int) -> Fate:
        if old in self.pairs:
            others = [new for new in self.copies.get(old, ()) if new != self.pairs[old]]
            return Fate("split" if others else "kept", [self.pairs[old], *others])
        if (caller := self._callers.get(self.a.nodes[old].name)) is not None:
            return Fate("fused", [caller])
        if (reader := self._surviving_readers.get(old)) is None:
            return Fate("absent", [])
        edge = self.b.flow.source(self.pairs[reader.consumer], reader.input)
        if edge is None or edge.producer in self.origins:
            return Fate("removed", [edge.consumer, edge.producer] if edge else [])
        fused = self.b.nodes[edge.producer].op == "VectorFunc" and edge.producer not in self.b.bodies
        return Fate("fused" if fused else "replaced", [edge.producer])

    @cached_property
    def _callers(self) -> dict[str, int]:
        return {node.name: index for index, body in self.b.bodies.items() for _, node in body.compute}

    @cached_property
    def _surviving_readers(self) -> dict[int, Edge]:
        """Maps each node that is gone to the first edge below it that enters a node which is still there."""
        readers: dict[int, Edge] = {}
        for old in reversed(self.a.flow.producers_first):
            for use in self.a.flow.uses(old):
                if found := use if use.consumer in self.pairs else readers.get(use.consumer):
                    readers.setdefault(old, found)
        return readers


def _local_names(facts: Facts) -> list[str]:
    """Gives the names without a front end's `graph_hint/`, or the graph's name that a pass puts in front."""
    prefixes = Counter(node.name.partition("/")[0] for node in facts.nodes if "/" in node.name)
    prefix = f"{prefixes.most_common(1)[0][0]}/" if prefixes else ""
    return [node.name.replace(prefix, "").removeprefix(f"{facts.graph.name}_") for node in facts.nodes]


_Partner = Callable[[int], int | None]


def _inputs(facts: Facts, index: int, partner: _Partner) -> Hashable:
    node = facts.nodes[index]
    sources = tuple(partner(producer) for producer in facts.flow.producers(index))
    identity = () if sources else tuple(sorted((key, str(value)) for key, value in node.attrs.items()))
    return None if None in sources or not (sources or identity) else (node.op, sources, identity)


def _consumers(facts: Facts, index: int, partner: _Partner) -> Hashable:
    uses = frozenset((partner(edge.consumer), edge.input) for edge in facts.flow.uses(index))
    return (facts.nodes[index].op, uses) if uses and all(use is not None for use, _ in uses) else None


def moved(pairs: dict[int, int]) -> list[int]:
    """Finds the fewest nodes of the first graph without which the order is the same."""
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
