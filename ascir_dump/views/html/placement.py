"""Place a graph's nodes in layers. This is the only module that knows `fast-sugiyama`.

The library aborts the interpreter on a self-loop, places only nodes that have an edge, and is repeatable only for
integer ids. It also makes room in every layer for each edge that passes, so very long edges are kept from it.
"""

from functools import lru_cache
from typing import NamedTuple

import fast_sugiyama

Point = tuple[int, int]
Link = tuple[int, int]

_COLUMN, _ROW = 156, 72
_LONGEST_ROUTED = 8  # layers
_MOST_ROUTED_POINTS = 20_000


class Placement(NamedTuple):
    nodes: list[Point]
    routes: dict[Link, list[Point]]
    """The points that an edge passes on its way. One that is not here is to be drawn apart."""


@lru_cache(maxsize=64)
def place(order: tuple[int, ...], links: frozenset[Link]) -> Placement:
    """`order` lists every node, producers first as far as possible. Links against it take no part in the layout."""
    rank = {node: position for position, node in enumerate(order)}
    forward = sorted((link for link in sorted(links) if rank[link[0]] < rank[link[1]]), key=lambda link: rank[link[1]])
    kept = _routable(forward)
    ids = {node: number for number, node in enumerate(sorted({node for link in kept for node in link}))}
    names = list(ids)
    numbered = [(ids[a], ids[b]) for a, b in kept]
    parts = (
        fast_sugiyama.from_edges(numbered, vertex_spacing=_COLUMN, dummy_size=0.2, transpose=len(kept) < 100)
        if kept
        else []
    )

    points: dict[int, Point] = {}
    routes: dict[Link, list[Point]] = {}
    left = 0
    for positions, _, _, edges in sorted(parts, key=lambda part: min(int(node) for node, _ in part[0])):
        top, least = max(y for _, (_, y) in positions), min(x for _, (x, _) in positions)
        at = {int(n): (round(x - least) + left, round((top - y) / _COLUMN) * _ROW) for n, (x, y) in positions}
        points.update((names[node], point) for node, point in at.items() if node < len(names))
        steps = [(int(a), int(b)) for a, b in edges or ()]
        onward = dict(step for step in steps if step[0] >= len(names))
        for start, end in (step for step in steps if step[0] < len(names)):
            via = []
            while end >= len(names):
                via.append(at[end])
                end = onward[end]
            routes[names[start], names[end]] = via
        left = max(x for x, _ in at.values()) + _COLUMN
    for row, node in enumerate(node for node in order if node not in points):
        points[node] = left, row * _ROW
    return Placement([points[node] for node in range(len(order))], routes)


def _routable(links: list[Link]) -> list[Link]:
    """The short links, and the shortest way out of each node, so that every node stays near a consumer."""
    layer: dict[int, int] = {}
    for a, b in links:
        layer[b] = max(layer.get(b, 0), layer.setdefault(a, 0) + 1)
    kept, left_by, points = [], set(), 0
    for a, b in sorted(links, key=lambda link: layer[link[1]] - layer[link[0]]):
        span = layer[b] - layer[a]
        if span == 1 or ((span <= _LONGEST_ROUTED or a not in left_by) and points + span <= _MOST_ROUTED_POINTS):
            kept.append((a, b))
            left_by.add(a)
            points += span - 1
    return sorted(kept)
