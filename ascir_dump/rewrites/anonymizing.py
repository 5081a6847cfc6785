"""Neutral names for graphs and nodes. What the compiler has added to a name has a meaning, and stays."""

from collections import Counter
from collections.abc import Sequence

from ascir_dump.model import AscGraph, Node, names, ops
from ascir_dump.model.attrs import Attr, RawAttr, scalar_value


def anonymized(graphs: Sequence[AscGraph]) -> list[AscGraph]:
    renamer = _Renamer()
    return [renamer.graph(graph) for graph in graphs]


class _Renamer:
    def __init__(self) -> None:
        self.stems: dict[str, str] = {}
        self.nodes: dict[str, str] = {}
        self.made: Counter[str] = Counter()

    def graph(self, graph: AscGraph) -> AscGraph:
        name = self._graph_name(graph.name)
        for node in graph.nodes:
            self._node_name(node.name, node.op)
        return AscGraph(**(dict(graph) | {"name": name, "nodes": tuple(map(self._node, graph.nodes))}))

    def _graph_name(self, name: str) -> str:
        kept = names.compilers_suffix(name)
        stem = name.removesuffix(kept)
        return self.stems.setdefault(stem, f"graph{len(self.stems) or ''}") + kept

    def _node_name(self, name: str, op: str = "") -> str:
        if name not in self.nodes:
            if op == "VectorFunc" and names.is_body(body := names.body_name(name)):
                self.nodes[name] = names.caller_name(self._graph_name(body))
            else:
                word = names.CUBE_LOAD if names.is_cube_result(name) else op.lower() if op in ops.OPS else "node"
                self.nodes[name] = f"{word}_{self.made[word]}"
                self.made[word] += 1
        return self.nodes[name]

    def _node(self, node: Node) -> Node:
        inputs = tuple(
            source and source.model_copy(update={"node": self._node_name(source.node)}) for source in node.inputs
        )
        attrs = {key: _neutral(value) for key, value in node.attrs.items()}
        return node.model_copy(update={"name": self.nodes[node.name], "inputs": inputs, "attrs": attrs})


def _neutral(value: Attr) -> Attr:
    """Text that is no number may name something."""
    if isinstance(value, str) and scalar_value(value) is None and value not in ("True", "False"):
        return ""
    return "" if isinstance(value, RawAttr) and '"' in value.text else value
