"""What `"infer": true` lets a hand-written graph leave out."""

from ascir_dump.errors import InputError
from ascir_dump.expr import Expr
from ascir_dump.model import AscGraph, Node, Tensor, ops
from ascir_dump.model.dataflow import Dataflow
from ascir_dump.model.dump import Dump
from ascir_dump.model.ops import Trait
from ascir_dump.model.views import dense_strides
from ascir_dump.readers.infer import with_dtypes
from ascir_dump.words import did_you_mean, quote


def completed(dump: Dump) -> AscGraph:
    """Only a key that is left out is filled in."""
    graph, flow = dump.graph, Dataflow(dump.graph)
    nodes = list(graph.nodes)
    for index, port in flow.dangling:
        source = nodes[index].inputs[port]
        problem = f"nothing follows from input {port} of `{nodes[index].name}`, which is no node's output"
        raise InputError(
            f"nodes[{index}]: {problem}; {did_you_mean(source.node if source else '', flow.named)}", dump.line_of(index)
        )
    for index in flow.producers_first:
        operands = [nodes[edge.producer].outputs[edge.output or 0] for edge in flow.sources(index) if edge]
        try:
            nodes[index] = _completed(nodes[index], operands, graph)
        except InputError as error:
            raise InputError(f"nodes[{index}]: {error.message}", dump.line_of(index)) from None
    typed = with_dtypes(graph.model_copy(update={"nodes": tuple(nodes)}), range(len(nodes)))
    for index, node in enumerate(typed.nodes):
        if not all(y.dtype for y in node.outputs):
            problem = f"the dtype of `{node.name}` does not follow from its inputs: give it"
            if node.op not in ops.OPS:
                problem += f". We know no op {quote(node.op)}; {did_you_mean(node.op, ops.OPS)}"
            raise InputError(f"nodes[{index}]: {problem}", dump.line_of(index))
    return typed


def _completed(node: Node, operands: list[Tensor], graph: AscGraph) -> Node:
    outputs = []
    for y in node.outputs:
        if operands and "dtype" not in y.model_fields_set:
            y = y.model_copy(update={"dtype": None})
        outputs.append(_with_view(node, y, operands, graph) if node.kind != "buffer" or y.repeats else y)
    axes = node.axes if "axes" in node.model_fields_set or not outputs else outputs[0].axes
    return node.model_copy(update={"axes": axes, "outputs": tuple(outputs)})


def _with_view(node: Node, y: Tensor, operands: list[Tensor], graph: AscGraph) -> Tensor:
    given, shaped = y.model_fields_set, [x for x in operands if x.axes]
    if node.op == "Transpose" and "axes" not in given:
        raise InputError(f"the axes of `{node.name}` do not follow from its input: give them")
    usual = node.axes or (shaped[0].axes if shaped else tuple(axis.name for axis in graph.axes))
    axes = y.axes if "axes" in given else usual
    repeats = y.repeats if "repeats" in given else tuple(_repeat(node, axis, shaped, graph) for axis in axes)
    as_its_data = node.kind == "load" and shaped and (shaped[0].axes, shaped[0].repeats) == (axes, repeats)
    strides = y.strides if "strides" in given else shaped[0].strides if as_its_data else dense_strides(repeats)
    return y.model_copy(update={"axes": axes, "repeats": repeats, "strides": strides})


def _repeat(node: Node, axis: str, operands: list[Tensor], graph: AscGraph) -> Expr:
    """That of its largest operand. A Broadcast, and a Load of a Data with no shape, cover the whole axis."""
    if node.has(Trait.COLLAPSES) or node.kind in ("concat", "split", "gather", "cube"):
        raise InputError(f"the repeats of `{node.name}` do not follow from its inputs: give them")
    repeats = [] if node.kind == "broadcast" else list(filter(None, (x.repeat(axis) for x in operands)))
    sizes = [known.size for known in graph.axes if known.name == axis]
    if not (repeats or sizes):
        raise InputError(f"`{node.name}` names the axis {axis}, which the graph lacks")
    return min(repeats or sizes, key=lambda repeat: repeat.is_one)
