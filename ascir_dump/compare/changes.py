"""Differences between two graphs. One that many nodes have alike is said once."""

from collections.abc import Iterable, Sequence

from pydantic import Field

from ascir_dump.model.fields import Record
from ascir_dump.words import count, listing

# kind: how a summary says it of some nodes. The order is that of a report.
_KINDS = {
    "axis-split": "",
    "axis-merged": "",
    "axis-added": "",
    "axis-removed": "",
    "axis-changed": "",
    "removed": "{} removed",
    "added": "{} added",
    "op": "",
    "renamed": "{} renamed",
    "dtype": "dtype of {} changed",
    "attribute": "attributes of {} changed",
    "shape": "shape of {} changed",
    "stride": "strides of {} changed",
    "offset": "offset of {} changed",
    "rewired": "{} rewired",
    "outputs": "outputs of {} changed",
    "schedule": "axes of {} reordered",
    "cached": "{} cached",
    "uncached": "{} no longer cached",
    "vectorized": "",
    "vectorized-stride": "vectorized strides of {} changed",
    "loop": "{} moved to another loop",
    "order": "{} moved",
    "unit": "unit of {} changed",
    "allocated": "",
    "storage": "storage of {} changed",
    "sharing": "sharing changed for {}",
    "scratch": "scratch of {} changed",
    "ub": "",
    "sizes": "size list changed",
    "graph": "",
}
_MOST_CLAUSES = 5


class Change(Record):
    kind: str
    nodes: list[str]
    message: str
    detail: str = Field(description="The message without the list of nodes.")
    graph: str | None = None
    file_a: str | None = None
    file_b: str | None = None


class Changes:
    def __init__(self) -> None:
        self._nodes: dict[tuple[str, str, bool], dict[str, None]] = {}

    def add(self, kind: str, detail: str, *nodes: str, whole: bool = False) -> None:
        """`whole`: the detail is a sentence that names the nodes itself."""
        self._nodes.setdefault((kind, detail, whole or not nodes), {}).update(dict.fromkeys(nodes))

    def __bool__(self) -> bool:
        return bool(self._nodes)

    def ordered(self) -> list[Change]:
        rank = {kind: position for position, kind in enumerate(_KINDS)}
        return [
            Change(
                kind=kind, nodes=list(nodes), message=text if whole else f"{listing(nodes, 10)}: {text}", detail=text
            )
            for (kind, text, whole), nodes in sorted(self._nodes.items(), key=lambda item: rank[item[0][0]])
        ]


def summary(changes: Sequence[Change]) -> str:
    """What a step did, in one line. The rewiring around a node that came or went goes without saying."""
    kinds: dict[str, list[Change]] = {}
    for change in changes:
        kinds.setdefault(change.kind, []).append(change)
    implied = {"graph", *(["rewired"] if kinds.keys() & {"added", "removed"} else ())}
    implied |= {"sizes", "order", "axis-removed"} if len(kinds.keys() - implied - {"sizes", "order"}) > 1 else set()
    fused = []
    if "removed" in kinds and [change.detail for change in kinds.get("added", ())] == ["VectorFunc added"]:
        gone = count(sum(len(change.nodes) for change in kinds["removed"]), "node")
        fused = [f"{gone} replaced by {count(len(kinds['added'][0].nodes), 'VectorFunc')}"]
        implied |= {"added", "removed"}
    clauses = fused + [clause for kind in kinds if kind not in implied for clause in _clauses(kind, kinds[kind])]
    if len(clauses) > _MOST_CLAUSES + 1:
        clauses[_MOST_CLAUSES:] = [f"{len(clauses) - _MOST_CLAUSES} more changes"]
    return "; ".join(clauses)


def _clauses(kind: str, changes: list[Change]) -> Iterable[str]:
    details = [change.detail for change in changes]
    if kind == "axis-split":
        return [", ".join([details[0], *(detail.replace(" split into", " into") for detail in details[1:4])])]
    if kind in ("axis-added", "axis-removed", "axis-changed") and len(changes) > 1:
        return [f"{len(changes)} axes {kind.removeprefix('axis-')}"]
    if kind == "loop" and all(detail.startswith("in loop ") for detail in details):
        return [f"loops over {listing(detail.removeprefix('in loop ') for detail in details)}"]
    if not _KINDS.get(kind):
        return [change.message for change in changes[:2]] if kind == "op" else details[:2]
    renamed = kind == "renamed"
    nodes = list(dict.fromkeys(node for change in changes for node in change.nodes[: 1 if renamed else None]))
    short = len(nodes) <= 3 and sum(map(len, nodes)) <= 40
    return [_KINDS[kind].format(", ".join(nodes) if short or len(nodes) == 1 else f"{len(nodes)} nodes")]
