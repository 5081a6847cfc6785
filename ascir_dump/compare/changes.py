"""Differences between two graphs, and many of them in one line. One that many nodes have alike is said once."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, get_args

from pydantic import Field

from ascir_dump.model import Record
from ascir_dump.words import count, listing

Kind = Literal[
    "axis-split",
    "axis-merged",
    "axis-added",
    "axis-removed",
    "axis-changed",
    "removed",
    "added",
    "op",
    "renamed",
    "dtype",
    "attribute",
    "shape",
    "stride",
    "offset",
    "rewired",
    "outputs",
    "schedule",
    "cached",
    "uncached",
    "vectorized",
    "vectorized-stride",
    "loop",
    "order",
    "unit",
    "allocated",
    "storage",
    "sharing",
    "scratch",
    "ub",
    "sizes",
    "graph",
    "only-in-a",
    "only-in-b",
]
"""The kinds of change, in the order of a report."""

_RANKS = {kind: rank for rank, kind in enumerate(get_args(Kind))}


class Change(Record):
    kind: Kind
    nodes: list[str]
    before: str | None = Field(None, description="The old value; for a node that was removed, its op.")
    after: str | None = Field(None, description="The new value; for a node that was added, its op.")
    message: str
    detail: str = Field(description="The message without the list of nodes.")
    kernel: str | None = None
    graph: str | None = None
    file_a: str | None = None
    file_b: str | None = None

    @property
    def per_node(self) -> bool:
        """Whether it holds for each of its nodes alone, and does not relate them to each other."""
        return self.message != self.detail

    def of_nodes(self, nodes: list[str]) -> "Change":
        return self.model_copy(update={"nodes": nodes, "message": _message(nodes, self.detail)})


class Difference(NamedTuple):
    """A change, before it is known which nodes have it."""

    kind: Kind
    detail: str
    before: str | None = None
    after: str | None = None


def changed(kind: Kind, field: str, before: object, after: object) -> Difference:
    return Difference(kind, f"{field} {before} → {after}".lstrip(), str(before), str(after))


def together(aspects: Sequence[Difference]) -> Difference:
    """Joins the differences of several fields into one, of the first one's kind."""
    return Difference(
        aspects[0].kind,
        ", ".join(aspect.detail for aspect in aspects),
        ", ".join(aspect.before or "" for aspect in aspects),
        ", ".join(aspect.after or "" for aspect in aspects),
    )


def _message(nodes: Iterable[str], detail: str) -> str:
    return f"{listing(nodes, 10)}: {detail}"


class Changes:
    def __init__(self) -> None:
        self._nodes: dict[tuple[Difference, bool], dict[str, None]] = {}

    def add(self, difference: Difference, *nodes: str, whole: bool = False) -> None:
        """Adds a difference. With `whole`, its detail is a sentence that names the nodes itself."""
        self._nodes.setdefault((difference, whole or not nodes), {}).update(dict.fromkeys(nodes))

    def __bool__(self) -> bool:
        return bool(self._nodes)

    def ordered(self) -> list[Change]:
        changes = [
            Change(
                **difference._asdict(),
                nodes=list(nodes),
                message=difference.detail if whole else _message(nodes, difference.detail),
            )
            for (difference, whole), nodes in self._nodes.items()
        ]
        return sorted(changes, key=lambda change: _RANKS[change.kind])


# How a summary says each kind of some nodes. Other kinds are said in full.
_PHRASES: dict[Kind, str] = {
    "removed": "{} removed",
    "added": "{} added",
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
    "vectorized-stride": "vectorized strides of {} changed",
    "loop": "{} moved to another loop",
    "order": "{} moved",
    "unit": "unit of {} changed",
    "storage": "storage of {} changed",
    "sharing": "sharing changed for {}",
    "scratch": "scratch of {} changed",
    "sizes": "size list changed",
}
_MOST_CLAUSES = 5


def summary(changes: Sequence[Change]) -> str:
    """Words the changes in one line, without the rewiring around a new or lost node, or small details."""
    kinds: dict[Kind, list[Change]] = {}
    for change in changes:
        kinds.setdefault(change.kind, []).append(change)
    implied = {"graph"}
    if kinds.keys() & {"added", "removed"}:
        implied.add("rewired")
    if len(kinds.keys() - implied - {"sizes", "order"}) > 1:
        implied |= {"sizes", "order", "axis-removed"}
    clauses = []
    if "removed" in kinds and {change.after for change in kinds.get("added", ())} == {"VectorFunc"}:
        gone, new = len(_nodes(kinds["removed"])), len(_nodes(kinds["added"]))
        clauses.append(f"{count(gone, 'node')} replaced by {count(new, 'VectorFunc')}")
        implied |= {"added", "removed"}
    clauses += [clause for kind in kinds if kind not in implied for clause in _clauses(kind, kinds[kind])]
    if len(clauses) > _MOST_CLAUSES + 1:
        clauses[_MOST_CLAUSES:] = [f"{len(clauses) - _MOST_CLAUSES} more changes"]
    return "; ".join(clauses)


def _nodes(changes: list[Change]) -> list[str]:
    if changes[0].kind == "renamed":
        return [change.before or "" for change in changes]
    return list(dict.fromkeys(node for change in changes for node in change.nodes))


def _clauses(kind: Kind, changes: list[Change]) -> list[str]:
    if kind == "axis-split" and all(change.after for change in changes):
        further = [f"{change.before} into {change.after}" for change in changes[1:4]]
        return [", ".join([changes[0].detail, *further])]
    if kind in ("axis-added", "axis-removed", "axis-changed") and len(changes) > 1:
        return [f"{len(changes)} axes {kind.removeprefix('axis-')}"]
    if kind == "loop" and all(change.before is None for change in changes):
        return [f"loops over {listing(change.after for change in changes)}"]
    if kind == "vectorized":
        return [f"vectorized along {axes or 'nothing'}" for axes in dict.fromkeys(c.after for c in changes)][:2]
    if kind not in _PHRASES:
        return [change.message if kind == "op" else change.detail for change in changes[:2]]
    nodes = _nodes(changes)
    short = len(nodes) == 1 or (len(nodes) <= 3 and sum(map(len, nodes)) <= 40)
    return [_PHRASES[kind].format(", ".join(nodes) if short else f"{len(nodes)} nodes")]
