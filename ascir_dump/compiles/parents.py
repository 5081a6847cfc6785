"""The family tree of one kernel's dumps: which file each was made from."""

from collections.abc import Iterator

from ascir_dump.model.labels import SUBGRAPH, TRUNK_LABELS
from ascir_dump.model.names import DumpName, candidate_id, normal_name, tilings_of

_SCHEDULING = ("BeforeAutoSchedule", "AfterDoTiling")


def parents(names: list[DumpName]) -> list[int | None]:
    """For each dump, the position of its parent. Where that was not dumped, of its nearest ancestor that was."""
    found: list[int | None] = []
    latest: dict[str, dict[str, int]] = {}  # graph: label: position
    trunk: int | None = None  # the latest dump from before the kernel branched
    scheduling: int | None = None  # the latest BeforeAutoSchedule

    def last(graph: str, *labels: str, but: tuple[str, ...] = ()) -> int | None:
        positions = latest.get(graph, {}).items()
        return max((p for label, p in positions if (label in labels if labels else label not in but)), default=None)

    def choices(name: DumpName, graph: str) -> Iterator[int | None]:
        if name.label in TRUNK_LABELS:
            yield None if name.label == "AfterDeserialize" else trunk
            return
        if name.label == SUBGRAPH:
            graph = graph.rpartition("_VfSubgraph_")[0]
        if candidate_id(graph):
            yield last(graph)
            yield from (last(tiling, "AfterDoTiling") for tiling in tilings_of(graph))
        elif name.label == "AfterDoTiling" and scheduling is not None:
            yield scheduling if graph.startswith(normal_name(names[scheduling].graph)) else None
        if candidate_id(graph) or name.label == "AfterDoTiling":
            yield from (last(stem, "BeforeAutoSchedule") for stem in _stems(graph))
        yield from (last(stem, but=_SCHEDULING) for stem in _stems(graph))
        yield trunk

    for position, name in enumerate(names):
        graph = normal_name(name.graph)
        found.append(next((choice for choice in choices(name, graph) if choice is not None), None))
        latest.setdefault(graph, {})[name.label] = position
        if name.label in TRUNK_LABELS:
            trunk = position
        elif name.label == "BeforeAutoSchedule":
            scheduling = position
    return found


def _stems(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition("_")[0]
