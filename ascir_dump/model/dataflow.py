"""Who produces and who consumes: a graph's edges, with their ports. A node is its index."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import NamedTuple, TypeVar

import networkx as nx

from ascir_dump.model.graph import AscGraph, Tensor

_Vertex = TypeVar("_Vertex", int, str)


class Edge(NamedTuple):
    producer: int
    output: int | None  # None where the format does not record which output is read
    consumer: int
    input: int


class Dataflow:
    def __init__(self, graph: AscGraph) -> None:
        self.nodes = graph.nodes
        self.named: dict[str, list[int]] = defaultdict(list)
        self.dangling: list[tuple[int, int]] = []
        """The (node, input) pairs that name a node or an output that does not exist."""
        self._readable: dict[str, int] = {}
        for index, node in enumerate(self.nodes):
            self.named[node.name].append(index)
            if node.op == "Workspace" and not node.inputs:
                self._readable.setdefault(node.name, index)

        self._sources: list[list[Edge | None]] = [[None] * len(node.inputs) for node in self.nodes]
        self._uses: list[list[Edge]] = [[] for _ in self.nodes]
        for consumer, node in enumerate(self.nodes):
            for port, source in enumerate(node.inputs):
                if source is None:
                    continue
                producer = self._resolve(source.node, consumer)
                if producer is None or not 0 <= (source.output or 0) < len(self.nodes[producer].outputs):
                    self.dangling.append((consumer, port))
                else:
                    self._sources[consumer][port] = edge = Edge(producer, source.output, consumer, port)
                    self._uses[producer].append(edge)
        self.edges = [edge for uses in self._uses for edge in uses]

    @cached_property
    def _digraph(self) -> "nx.DiGraph[int]":
        return nx.DiGraph({node: self.consumers(node) for node in range(len(self.nodes))})

    def _resolve(self, name: str, consumer: int) -> int | None:
        """Finds the node of this name. Among several, a Workspace that is read wins, and then the nearest earlier."""
        if name not in self.named:
            return None
        candidates = self.named[name]
        if len(candidates) == 1:
            return candidates[0]
        return self._readable.get(name, candidates[max(bisect_left(candidates, consumer) - 1, 0)])

    def sources(self, node: int) -> list[Edge | None]:
        """The edge into each input; None for one that is unconnected or dangling."""
        return self._sources[node]

    def source(self, node: int, port: int = 0) -> Edge | None:
        sources = self._sources[node]
        return sources[port] if port < len(sources) else None

    def producers(self, node: int) -> list[int]:
        return [edge.producer for edge in self._sources[node] if edge]

    def consumers(self, node: int) -> list[int]:
        return [edge.consumer for edge in self._uses[node]]

    def uses(self, node: int, output: int | None = None) -> list[Edge]:
        """The edges that read the node, or that may read one output of it."""
        uses = self._uses[node]
        return uses if output is None else [edge for edge in uses if edge.output in (output, None)]

    def tensor(self, edge: Edge | None) -> Tensor | None:
        """The tensor on an edge, where that is known."""
        return None if edge is None or edge.output is None else self.nodes[edge.producer].outputs[edge.output]

    def dtype(self, edge: Edge) -> str | None:
        """The dtype on an edge. If it is not recorded which output is read, all of them must have that dtype."""
        outputs = self.nodes[edge.producer].outputs
        dtypes = {y.dtype for y in outputs} if edge.output is None else {outputs[edge.output].dtype}
        return dtypes.pop() if len(dtypes) == 1 else None

    def operand(self, node: int, port: int = 0) -> Tensor | None:
        return self.tensor(self.source(node, port))

    def sole_consumer(self, node: int, output: int) -> int | None:
        """The consumer, if exactly one edge reads this output."""
        uses = self.uses(node, output)
        return uses[0].consumer if len(uses) == 1 and uses[0].output is not None else None

    def upstream(self, starts: Iterable[int], through: Callable[[int], bool] = lambda _: True) -> set[int]:
        """The starts and their ancestors, following only nodes that `through` accepts."""
        seen = set(starts)
        stack = list(seen)
        while stack:
            for producer in self.producers(stack.pop()):
                if producer not in seen and through(producer):
                    seen.add(producer)
                    stack.append(producer)
        return seen

    def downstream(self, starts: Iterable[int]) -> set[int]:
        """The starts and all that depends on them."""
        return {node for layer in nx.bfs_layers(self._digraph, list(starts)) for node in layer}

    def components(self, members: Iterable[int]) -> list[list[int]]:
        """The connected parts of the graph that is made of `members` alone."""
        return sorted(sorted(part) for part in nx.weakly_connected_components(self._digraph.subgraph(members)))

    @cached_property
    def back_edges(self) -> list[Edge]:
        """The edges that run against the node order."""
        return [edge for edge in self.edges if edge.producer >= edge.consumer]

    @cached_property
    def cycles(self) -> list[list[int]]:
        """Each set of nodes that depend on each other."""
        return cycles_in(self._digraph) if self.back_edges else []

    @cached_property
    def producers_first(self) -> list[int]:
        """The nodes in an order in which facts can be propagated: the file's, unless that is unsorted."""
        if self.back_edges and not self.cycles:
            return list(nx.lexicographical_topological_sort(self._digraph))
        return list(range(len(self.nodes)))


def cycles_in(digraph: "nx.DiGraph[_Vertex]") -> list[list[_Vertex]]:
    """Each set of vertices that reach each other. One alone counts if it has an edge to itself."""
    parts = sorted(sorted(part) for part in nx.strongly_connected_components(digraph))
    return [part for part in parts if len(part) > 1 or digraph.has_edge(part[0], part[0])]


def share_group(flow: Dataflow, node: int, output: int) -> Hashable:
    """A key that is equal for the inputs of one node that are loaded into one queue for it alone."""
    mem = flow.nodes[node].outputs[output].mem
    consumer = flow.sole_consumer(node, output)
    if mem and mem.queue and mem.position == "vecin" and consumer is not None:
        return "shared", mem.queue.id, consumer
    return "alone", node, output
