"""Differences between two graphs. One that many nodes have alike is said once."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, get_args

from pydantic import Field

from ascir_dump.model.fields import Record
from ascir_dump.words import listing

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
"""In the order of a report."""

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
    """Several fields that changed as one. It is of the first one's kind."""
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
        """`whole`: the detail is a sentence that names the nodes itself."""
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
