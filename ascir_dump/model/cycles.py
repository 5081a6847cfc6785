"""The cycles of a directed graph, whether of nodes or of axes."""

from typing import TypeVar

import networkx as nx

_Vertex = TypeVar("_Vertex", int, str)


def cycles_in(digraph: "nx.DiGraph[_Vertex]") -> list[list[_Vertex]]:
    """Each set of vertices that reach each other. One alone counts if it has an edge to itself."""
    parts = sorted(sorted(part) for part in nx.strongly_connected_components(digraph))
    return [part for part in parts if len(part) > 1 or digraph.has_edge(part[0], part[0])]
