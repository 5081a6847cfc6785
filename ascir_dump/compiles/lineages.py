"""Sort the dumps of one folder by their names and counters: which graph each descends from, and which is its parent."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ascir_dump.model import labels, names
from ascir_dump.model.names import DumpName, candidate_id, is_merged_group, normal_name, owner_name, tilings_of


class NamedFile(NamedTuple):
    path: str
    name: DumpName


@dataclass(eq=False)
class Lineage:
    """The dumps that descend from one input graph."""

    graph: str
    dumps: list[NamedFile] = field(default_factory=list)
    reached: int = -1
    """The position in `LABELS` of its furthest stage."""

    @property
    def counter(self) -> int:
        return self.dumps[-1].name.seq


def sort_dumps(dumps: Iterable[NamedFile]) -> list[list[Lineage]]:
    """Sorts dumps into kernels, each with one lineage for each of its sub-kernels."""
    sorter = _Sorter()
    for dump in sorted(dumps, key=lambda dump: (dump.name.seq, dump.name.label == labels.SUBGRAPH)):
        sorter.place(dump)
    return _subkernels_together(sorter.lineages)


def _subkernels_together(lineages: list[Lineage]) -> list[list[Lineage]]:
    """Groups the lineages that take turns with one counter. Separate kernels follow each other, or repeat it."""
    groups: list[tuple[list[Lineage], set[int]]] = []
    for lineage in lineages:
        counters = {dump.name.seq for dump in lineage.dumps}
        first = min(counters)
        for members, taken in groups:
            if first - 1 in taken and first < max(taken) and taken.isdisjoint(counters):
                members.append(lineage)
                taken.update(counters)
                break
        else:
            groups.append(([lineage], counters))
    return [members for members, _ in groups]


class _Sorter:
    """Adds each dump to its lineage. The counter is only a hint: with the next kernel it may run on, or restart."""

    def __init__(self) -> None:
        self.lineages: list[Lineage] = []
        self.by_stem: dict[str, list[Lineage]] = {}
        self.unnamed: list[Lineage] = []  # so far they have only the dumps of their inner graphs, named otherwise

    def place(self, dump: NamedFile) -> None:
        lineage = self._continued_by(dump.name) or self._start(dump.name)
        lineage.dumps.append(dump)
        if dump.name.label in labels.LABELS:
            lineage.reached = max(lineage.reached, labels.LABELS.index(dump.name.label))

    def _continued_by(self, name: DumpName) -> Lineage | None:
        if name.label == labels.DESERIALIZED or name.label in labels.UNFOLD_LABELS:
            return self._unnamed_before(name) or (None if name.label == labels.DESERIALIZED else self._before(name))
        if name.label in labels.INPUT_LABELS:
            rank = labels.LABELS.index(name.label)
            namesakes = self.by_stem.get(names.kernel_stem(name.graph), ())
            matches = [lineage for lineage in namesakes if lineage.reached < rank]
            return max(matches, key=lambda lineage: lineage.counter, default=None)

        graph = names.normal_name(name.graph)
        ungrouped = name.label not in labels.SCHEDULING_LABELS
        matches_by_merit = {}
        for end in [*(i for i, letter in enumerate(graph) if letter == "_"), len(graph)]:
            fits = names.GROUP_SUFFIX.match(graph, end) or (ungrouped and names.TEMPLATE_SUFFIX.match(graph, end))
            for lineage in self.by_stem.get(graph[:end], ()):
                matches_by_merit[bool(fits), _follows(lineage, name), end, lineage.dumps[0].name.seq] = lineage
        if matches_by_merit:
            return matches_by_merit[max(matches_by_merit)]
        # A name with no letters or digits, a merged group or a new stage leaves only the counter to go by.
        if names.is_merged_group(name.graph) or name.graph.startswith(("_", "t_")) or not name.known:
            return self._before(name)
        return None

    def _before(self, name: DumpName) -> Lineage | None:
        return next((lineage for lineage in reversed(self.lineages) if _follows(lineage, name)), None)

    def _unnamed_before(self, name: DumpName) -> Lineage | None:
        matches = [lineage for lineage in self.unnamed if _follows(lineage, name)]
        return max(matches, key=lambda lineage: len(os.path.commonprefix([lineage.graph, name.graph])), default=None)

    def _start(self, name: DumpName) -> Lineage:
        graph = name.graph
        if name.label in labels.SCHEDULING_LABELS or name.label == "phase2graph_construct":
            graph = names.GROUP_SUFFIX.sub("", graph, count=1)
        elif name.label not in labels.TRUNK_LABELS:
            graph = names.TEMPLATE_SUFFIX.sub("", graph, count=1)
        if lineage := self._unnamed_before(name):
            self.unnamed.remove(lineage)
            lineage.graph = graph
        else:
            self.lineages.append(lineage := Lineage(graph))
        if name.label == labels.DESERIALIZED or name.label in labels.UNFOLD_LABELS:
            self.unnamed.append(lineage)
        else:
            self.by_stem.setdefault(names.kernel_stem(graph), []).append(lineage)
        return lineage


def _follows(lineage: Lineage, name: DumpName) -> bool:
    """Whether a dump's counter is the lineage's next. A body may also have that of its caller."""
    return lineage.counter == name.seq - 1 or (name.label == labels.SUBGRAPH and lineage.counter == name.seq)


def parents(names: list[DumpName]) -> list[int | None]:
    """Gives the position of each dump's parent or, if that was not dumped, of its nearest ancestor that was."""
    earlier = _Earlier(names)
    found: list[int | None] = []
    parts = sub_graphs(names)
    for position, name in enumerate(names):
        if position in parts:
            stages = (other for other in parts if other < position and names[other].graph == name.graph)
            found.append(max(stages, default=None))
        else:
            found.append(next((parent for parent in earlier.possible_parents(name) if parent is not None), None))
            earlier.add(position)
    return found


def sub_graphs(names: Sequence[DumpName]) -> set[int]:
    """The positions of the dumps that each hold one of several parts of a kernel, from before the parts are joined."""
    early = {p for p, name in enumerate(names) if name.label in (labels.DESERIALIZED, *labels.UNFOLD_LABELS)}
    arrived = sum(names[position].label == labels.DESERIALIZED for position in early)
    return early if arrived > 1 or len({names[position].graph for position in early}) > 1 else set()


class _Earlier:
    """The dumps that have been written so far."""

    def __init__(self, names: list[DumpName]) -> None:
        self.names = names
        self.by_graph: dict[str, list[int]] = {}
        self.trunk: int | None = None  # the latest dump from before the kernel branched
        self.converted: int | None = None  # the latest template in which a pass cut the graph into pieces
        self.group: int | None = None

    def add(self, position: int) -> None:
        name = self.names[position]
        self.by_graph.setdefault(normal_name(name.graph), []).append(position)
        continues = not name.known and self.trunk == position - 1 and name.graph == self.names[position - 1].graph
        if name.label in labels.TRUNK_LABELS or name.label in labels.UNFOLD_LABELS or continues:
            self.trunk = position
        elif name.label.startswith("AfterConvert"):
            self.converted = position
        elif name.label == labels.GROUP:
            self.group = position

    def latest(self, graph: str, label: str | None = None) -> int | None:
        positions = reversed(self.by_graph.get(graph, []))
        return next((position for position in positions if label in (None, self.names[position].label)), None)

    def latest_template(self, graph: str) -> int | None:
        positions = reversed(self.by_graph.get(graph, []))
        return next((p for p in positions if self.names[p].label not in labels.SCHEDULING_LABELS), None)

    def possible_parents(self, name: DumpName) -> Iterator[int | None]:
        """Yields the dumps that it may have been made from, the likeliest first."""
        if name.label in labels.TRUNK_LABELS or name.label in labels.UNFOLD_LABELS:
            yield None if name.label == labels.DESERIALIZED else self.trunk
            return
        graph = owner_name(normal_name(name.graph))
        candidate = candidate_id(graph) or name.label in (labels.LOOPED, labels.FINAL, labels.SUBGRAPH)
        if candidate or not name.known:
            yield self.latest(graph)
            yield from (self.latest(tiling, labels.TILING) for tiling in tilings_of(graph))
        elif name.label == labels.TILING and self.group is not None:
            yield self.group if graph.startswith(normal_name(self.names[self.group].graph)) else None
        if candidate or name.label == labels.TILING:
            yield from (self.latest(stem, labels.GROUP) for stem in _stems(graph))
        yield from map(self.latest_template, _stems(graph))
        if is_merged_group(graph):
            yield self.converted
        yield self.trunk


def _stems(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition("_")[0]
