"""Place a graph's nodes in layers. This is the only module that knows Graphviz.

Its `dot` takes time and memory with the square of a graph's size, and makes room in every layer for each edge that
passes. So a large graph goes to it in bands, which are then stacked, and very long edges are kept from it.
"""

from functools import lru_cache
from typing import NamedTuple

import networkx as nx
import pygraphviz

Point = tuple[int, int]
Link = tuple[int, int]

NODE_WIDTH, NODE_HEIGHT = 140, 40
_COLUMN_GAP, _ROW_GAP = 16, 28
_BAND = 250  # nodes
_LONGEST_ROUTED = 8  # layers
_INCH = 72


class Placement(NamedTuple):
    nodes: list[Point]
    """The centre of each."""
    routes: dict[Link, list[Point]]
    """The points that an edge passes on its way. One that is not here is to be drawn apart."""


@lru_cache(maxsize=64)
def place(order: tuple[int, ...], links: frozenset[Link]) -> Placement:
    """Lays out the nodes of `order`, which has producers first. Links against that order take no part."""
    rank = {node: position for position, node in enumerate(order)}
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(order)
    graph.add_edges_from(link for link in sorted(links) if rank[link[0]] < rank[link[1]])
    nodes = _near_their_readers(graph, order)
    points: dict[int, Point] = {}
    routes: dict[Link, list[Point]] = {}
    top = 0
    for start in range(0, len(nodes), _BAND):
        top = _lay_out(graph, nodes[start : start + _BAND], top, points, routes)
    for a, b in graph.edges:  # from one band into the next
        if 0 < points[b][1] - points[a][1] <= 2 * (NODE_HEIGHT + _ROW_GAP):
            routes.setdefault((a, b), [])
    return Placement([points[node] for node in range(len(order))], routes)


def _near_their_readers(graph: "nx.DiGraph[int]", order: tuple[int, ...]) -> list[int]:
    """Producers first, and each as late as it can be, so that a band holds nodes that belong together."""
    upstream = graph.reverse()
    upstream.add_edges_from((-1, node) for node in order if not graph.out_degree(node))
    return [node for node in nx.dfs_postorder_nodes(upstream, -1) if node != -1] if order else []


def _lay_out(
    graph: "nx.DiGraph[int]", band: list[int], top: int, points: dict[int, Point], routes: dict[Link, list[Point]]
) -> int:
    """Adds the band's points and routes below `top`, and gives where the next band may start."""
    size = f"width={NODE_WIDTH / _INCH} height={NODE_HEIGHT / _INCH}"
    source = [
        f"digraph {{ splines=polyline nodesep={_COLUMN_GAP / _INCH} ranksep={_ROW_GAP / _INCH} nslimit=2",
        f'node [shape=box fixedsize=true label="" {size}] edge [arrowhead=none]',
        *map(str, band),
        *(f"{a} -> {b}" for a, b in _short_links(graph, band)),
        "}",
    ]
    drawn = pygraphviz.AGraph(string="\n".join(source)).draw(format="plain", prog="dot").decode()
    heading, *rows = (line.split() for line in drawn.replace("\\\n", "").splitlines())
    height = float(heading[3])

    def point(x: str, y: str) -> Point:
        return round(float(x) * _INCH), top + round((height - float(y)) * _INCH)

    for kind, *words in rows:
        if kind == "node":
            points[int(words[0])] = point(words[1], words[2])
        elif kind == "edge":  # every third point of a spline lies on it
            corners = range(3, int(words[2]) - 1, 3)
            routes[int(words[0]), int(words[1])] = [point(words[3 + 2 * k], words[4 + 2 * k]) for k in corners]
    return top + round(height * _INCH) + _ROW_GAP


def _short_links(graph: "nx.DiGraph[int]", band: list[int]) -> list[Link]:
    height: dict[int, int] = {}  # the layers below each node
    for node in reversed(band):
        height[node] = 1 + max((height[reader] for reader in graph[node] if reader in height), default=0)
    return [(a, b) for a in band for b in graph[a] if b in height and height[a] - height[b] <= _LONGEST_ROUTED]
