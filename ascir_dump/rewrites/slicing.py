"""A node and what feeds it, as a whole graph."""

from collections.abc import Iterator
from typing import NamedTuple

from ascir_dump.analysis.arguments import numbered
from ascir_dump.analysis.bindings import find_node
from ascir_dump.analysis.facts import Facts
from ascir_dump.checks import RuleContext, RuleFault, check_graph
from ascir_dump.compiles import Compile, CompileDump
from ascir_dump.errors import InputError
from ascir_dump.expr import parse
from ascir_dump.model import AscGraph, Attr, Axis, Edge, Input, Node, SizeVar, Stage, Target, Tensor, labels, names
from ascir_dump.model.graph import dense_strides

_START: dict[str, Attr] = {"offset": parse("0")}


class Slice(NamedTuple):
    graph: AscGraph
    inherited: list[RuleFault]
    """The errors that it has from the whole graph. They may be what it is to reproduce."""


def refuse_if_tiled(dump: CompileDump, what: str) -> None:
    if dump.facts.stage != Stage.UNSCHEDULED:
        earlier = [other.file for other in dump.ancestors if other.facts.stage == Stage.UNSCHEDULED]
        use = earlier[-1] if earlier else "the kernel's first dump, ascgraph_00000_*.txt"
        raise InputError(f"is {dump.facts.stage} already, and {what} starts before tiling: use {use}", file=dump.file)


def is_from_pytorch(compile: Compile) -> bool:
    """Whether it took the inductor's route through the compiler, which alone has the stage PreProcess."""
    if any(file.name and file.name.label == labels.PREPROCESSED for file in compile.files.files):
        return True
    return any(dump.facts.dump.preprocessed or names.is_placeholder(dump.name) for dump in compile.roots)


def checked_slice(dump: CompileDump, node: str, depth: int | None) -> Slice:
    refuse_if_tiled(dump, "a slice")
    graph = sliced(dump.facts, find_node(dump.facts, node), depth)
    known = {finding.rule for finding in _errors(dump.facts.graph)} if (errors := _errors(graph)) else set()
    if new := [finding for finding in errors if finding.rule not in known]:
        problem = f"this slice would be ill-formed ({new[0].rule}: {new[0].message})"
        raise InputError(f"{problem}; try another --depth", file=dump.file)
    return Slice(graph, errors)


def _errors(graph: AscGraph) -> list[RuleFault]:
    facts = Facts(graph)
    findings, _ = check_graph(RuleContext(CompileDump(facts), {}, Target().chips(facts.arch)), graph.name)
    return [finding for finding in findings if finding.severity == "error"]


def sliced(facts: Facts, index: int, depth: int | None) -> AscGraph:
    """Cuts out a node and `depth` steps before it. A Load, Data or Scalar is no step: a cut would make it again."""
    node = facts.nodes[index]
    if node.op == "Output" and facts.flow.producers(index):
        index = facts.flow.producers(index)[0]
    elif node.kind == "buffer":
        raise InputError(f"`{node.name}` is a {node.op}, and computes nothing: name a node that reads it")
    kept, edge, steps = {index}, {index}, 0
    while edge:
        producers = {producer for reader in edge for producer in facts.flow.producers(reader)} - kept
        free = {producer for producer in producers if facts.nodes[producer].kind in ("buffer", "load")}
        edge = producers if depth is None or steps < depth else free
        kept |= edge
        steps += 1
    nodes = _in_loop_order(_Slicer(facts, kept, index).nodes(), _loop_order(facts.nodes[index]))
    graph = AscGraph(name=f"{facts.graph.name}_slice", axes=_fitted_axes(facts, nodes), nodes=nodes)
    used = graph.symbols
    by_position = any(node.op == "IndexExpr" for node in nodes)
    sizes = facts.graph.sizes if by_position else tuple(SizeVar(name=name) for name in facts.symbols if name in used)
    return graph.model_copy(update={"sizes": sizes})


def _loop_order(end: Node) -> tuple[str, ...]:
    """Gives the order of the result's axes. Before a Transpose, a node's loops may have another order."""
    return (end.axes or ()) if end.op == "Store" or not end.outputs else end.outputs[0].axes


def _in_loop_order(nodes: tuple[Node, ...], order: tuple[str, ...]) -> tuple[Node, ...]:
    """Gives this order to each node that loops over these axes: the compiler tiles all nodes by one order."""
    return tuple(
        node.model_copy(update={"axes": order}) if node.axes and set(node.axes) == set(order) else node
        for node in nodes
    )


class _Slicer:
    """Copies the nodes that are kept. Inputs that are left keep their order, and new ones come after them."""

    def __init__(self, facts: Facts, kept: set[int], end: int) -> None:
        self.facts, self.flow, self.kept, self.end = facts, facts.flow, kept, end
        self.names = {node.name for node in facts.nodes}
        old = numbered(facts, "Data", "ScalarData")
        left = sorted({number for index, number in old.items() if index in self.kept})
        self.numbers = {index: left.index(number) for index, number in old.items() if index in self.kept}
        self.inputs, self.outputs = len(left), 0
        self.loads: dict[tuple[int, int], str] = {}
        """The Load that stands for each tensor that is cut off."""

    def _fresh(self, wish: str) -> str:
        while wish in self.names:
            wish += "_"
        self.names.add(wish)
        return wish

    def nodes(self) -> tuple[Node, ...]:
        order = [index for index in self.flow.producers_first if index in self.kept]
        body = [node for index in order for node in self._copied(index)]
        ends = (node for index in dict.fromkeys((self.end, *order)) for node in self._stored(index))
        return (*body, *ends)

    def _copied(self, index: int) -> Iterator[Node]:
        node, edges = self.facts.nodes[index], self.flow.sources(index)
        if node.op in ("Workspace", "Output") and not self.kept.intersection(self.flow.producers(index)):
            dtype = next((self.facts.nodes[i].outputs[0].dtype for i in self.flow.consumers(index)), None)
            yield self._data(node.name, Tensor(dtype=dtype))
            return
        inputs = list(node.inputs)
        for edge in (edge for edge in edges if edge and edge.producer not in self.kept):
            yield from self._loaded(edge)
            inputs[edge.input] = Input(node=self.loads[edge.producer, edge.output or 0])
        attrs = node.attrs | {"index": self.numbers[index]} if index in self.numbers else node.attrs
        yield node.model_copy(update={"inputs": tuple(inputs), "attrs": attrs})

    def _data(self, name: str, y: Tensor) -> Node:
        self.inputs += 1
        return Node(name=name, op="Data", attrs={"index": self.inputs - 1}, axes=y.axes, outputs=(y,))

    def _loaded(self, edge: Edge) -> Iterator[Node]:
        key, producer = (edge.producer, edge.output or 0), self.facts.nodes[edge.producer]
        if key not in self.loads:
            y, stem = _dense(producer.outputs[key[1]]), _stem(producer, key[1])
            yield (data := self._data(self._fresh(f"{stem}_data"), y))
            self.loads[key] = self._fresh(f"{stem}_load")
            inputs = (Input(node=data.name),)
            yield Node(name=self.loads[key], op="Load", inputs=inputs, attrs=_START, axes=y.axes, outputs=(y,))

    def _stored(self, index: int) -> Iterator[Node]:
        """Yields a Store and an Output for each of its results that nothing in the slice reads."""
        node = self.facts.nodes[index]
        for port, y in enumerate(node.outputs):
            if index != self.end and any(edge.consumer in self.kept for edge in self.flow.uses(index, port)):
                continue
            source, stem = Input(node=node.name, output=port), _stem(node, port)
            if node.op != "Store":
                name = self._fresh(f"{stem}_store")
                yield Node(name=name, op="Store", inputs=(source,), axes=node.axes or y.axes, outputs=(_dense(y),))
                source = Input(node=name)
            attrs: dict[str, Attr] = {"index": self.outputs}
            name, self.outputs = self._fresh(f"{stem}_output"), self.outputs + 1
            yield Node(name=name, op="Output", inputs=(source,), attrs=attrs, outputs=(Tensor(dtype=y.dtype),))


def _stem(node: Node, port: int) -> str:
    return node.name if len(node.outputs) == 1 else f"{node.name}_{port}"


def _dense(y: Tensor) -> Tensor:
    return Tensor(dtype=y.dtype, axes=y.axes, repeats=y.repeats, strides=dense_strides(y.repeats))


def _fitted_axes(facts: Facts, nodes: tuple[Node, ...]) -> tuple[Axis, ...]:
    """Lists the axes in use. One along which every tensor is a piece, or one element, shrinks to that."""
    named = {axis for node in nodes for axes in (node.axes or (), *(y.axes for y in node.outputs)) for axis in axes}
    gathers = any(node.kind == "gather" for node in nodes)
    tensors = [y for node in nodes if node.kind != "buffer" or gathers for y in node.outputs]
    fitted = []
    for axis in (axis for axis in facts.graph.axes if axis.name in named):
        repeats = {repeat.formula: repeat for y in tensors if (repeat := y.repeat(axis.name))}
        long = [repeat for repeat in repeats.values() if not repeat.is_one] or list(repeats.values())
        fits = len(long) != 1 or long[0].formula == axis.size.formula
        fitted.append(Axis(name=axis.name, size=axis.size if fits else long[0]))
    return tuple(fitted)
