"""The family tree of one kernel's dumps: which file each was made from."""

from collections.abc import Iterator, Sequence

from ascir_dump.model import labels
from ascir_dump.model.names import DumpName, candidate_id, is_merged_group, normal_name, owner_name, tilings_of


def parents(names: list[DumpName]) -> list[int | None]:
    """For each dump, the position of its parent. Where that was not dumped, of its nearest ancestor that was."""
    earlier = _Earlier(names)
    found: list[int | None] = []
    parts = sub_graphs(names)
    for position, name in enumerate(names):
        if position in parts:
            found.append(
                max((other for other in parts if other < position and names[other].graph == name.graph), default=None)
            )
            continue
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
        """The likeliest first."""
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
