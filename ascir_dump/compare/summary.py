"""Many changes in one line."""

from collections.abc import Sequence

from ascir_dump.compare.changes import Change, Kind
from ascir_dump.words import count, listing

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
    """The rewiring around a node that came or went goes without saying, and so do details beside larger changes."""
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
