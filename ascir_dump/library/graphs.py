"""Reading, printing and walking single graphs."""

import os
from dataclasses import dataclass, field
from functools import lru_cache

import networkx as nx

from ascir_dump import readers
from ascir_dump.analysis.bindings import find_node
from ascir_dump.analysis.facts import Facts
from ascir_dump.compare.changes import Change
from ascir_dump.compare.graphs import diff_graphs
from ascir_dump.errors import InputError
from ascir_dump.model import AscGraph, Dump, Node
from ascir_dump.views.dump.frame import dump_lines
from ascir_dump.views.dump.style import COMPILER, OURS
from ascir_dump.words import listing
from ascir_dump.writers.json_text import graph_json


def load(path: str | os.PathLike[str], graph: str | None = None) -> AscGraph:
    """Reads the graph in a file of any form. Where the file holds several, `graph` names the one to take."""
    return _only(readers.read(os.fspath(path)), graph)


def loads(text: str, graph: str | None = None) -> AscGraph:
    """Reads the graph in a text of any form."""
    return _only(readers.read_text(text), graph)


def load_all(path: str | os.PathLike[str]) -> list[AscGraph]:
    """Reads every graph in a file."""
    return list(map(graph_of, readers.read(os.fspath(path))))


def graph_of(dump: Dump) -> AscGraph:
    return dump.graph.with_origin(dump.file, dump.label, dump.node_lines)


def dump_of(graph: AscGraph) -> Dump:
    return Dump(graph, None, graph.origin.lines, graph.origin.file or Dump.file)


def _only(dumps: list[Dump], name: str | None) -> AscGraph:
    chosen = readers.pick(dumps, name)
    if len(chosen) > 1:
        names = listing(dump.graph.name for dump in chosen)
        raise InputError(f"holds {len(chosen)} graphs ({names}): name one, or use load_all", file=chosen[0].file)
    return graph_of(chosen[0])


def render(graph: AscGraph, verbose: bool = False, as_compiler: bool = False) -> str:
    """Gives the views, as `show` prints them."""
    return "\n".join([*dump_lines(Facts(graph), COMPILER if as_compiler else OURS, verbose), ""])


def to_json(*graphs: AscGraph) -> str:
    """Gives the text of a `graph.json`."""
    return "\n".join([*graph_json(graphs), ""])


def diff(a: AscGraph, b: AscGraph) -> list[Change]:
    """Lists how two graphs differ in meaning."""
    return diff_graphs(Facts(dump_of(a)), Facts(dump_of(b)))


@dataclass(frozen=True)
class _Held:
    """A graph as the key of a cache. While the cache holds it, no other object can get its id."""

    identity: int
    graph: AscGraph = field(compare=False)


@lru_cache(maxsize=8)
def _facts(held: _Held) -> Facts:
    return Facts(held.graph)


def _located(graph: AscGraph, node: str | Node) -> tuple[Facts, int]:
    facts = _facts(_Held(id(graph), graph))
    if isinstance(node, str):
        return facts, find_node(facts, node)
    same = (index for index in facts.flow.named.get(node.name, ()) if facts.nodes[index] == node)
    return facts, find_node(facts, node.name) if (index := next(same, None)) is None else index


def producers(graph: AscGraph, node: str | Node) -> list[Node]:
    """Lists the nodes that it reads, in the order of its inputs."""
    facts, index = _located(graph, node)
    return [graph.nodes[producer] for producer in facts.flow.producers(index)]


def consumers(graph: AscGraph, node: str | Node) -> list[Node]:
    """Lists the nodes that read it, in node order, each once."""
    facts, index = _located(graph, node)
    return [graph.nodes[consumer] for consumer in sorted(set(facts.flow.consumers(index)))]


def to_networkx(graph: AscGraph) -> "nx.MultiDiGraph[str]":
    """Makes a vertex of each node, with `node`, `op` and `index`, and an edge of each input."""
    flow = Facts(graph).flow
    digraph: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    keys = [node.name if flow.named[node.name][0] == i else f"{node.name}#{i}" for i, node in enumerate(graph.nodes)]
    digraph.add_nodes_from((keys[i], {"node": node, "op": node.op, "index": i}) for i, node in enumerate(graph.nodes))
    for edge in flow.edges:
        digraph.add_edge(keys[edge.producer], keys[edge.consumer], edge.input, output=edge.output, input=edge.input)
    return digraph
