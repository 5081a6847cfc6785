"""Builder scripts: the compiler's `py_code_*.py` and the inductor's `asc_graph.py`. They are parsed, never run."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from ascir_dump.errors import SCRIPT_CUT_OFF, InputError
from ascir_dump.model import AscGraph, Dump, Input, Node, Tensor
from ascir_dump.model.chips import LATER_ARCHS
from ascir_dump.model.dump import BufferId, Mention
from ascir_dump.readers.infer import with_dtypes, with_schedule
from ascir_dump.readers.positions import at_line, parse_python
from ascir_dump.readers.script import values
from ascir_dump.readers.script.follow import Follower
from ascir_dump.readers.script.values import GraphValue, NodeValue, TensorValue

_GENERATED = "# Python code to construct AscGraph"
_INDUCTOR = "# --------------------graph"
_FROM_2024 = (
    "is in the dialect of the 2024 front end (autofuse_old_ascir), whose sizes are lists of factors; "
    "compile the model with a later torchair"
)


def _assemble(graphs: list[GraphValue], nodes: list[NodeValue]) -> list[Dump]:
    """Makes a dump of each graph but the fused ones, which only wire whole graphs together."""
    _adopt(nodes)
    members: dict[GraphValue, list[NodeValue]] = defaultdict(list)
    for node in nodes:
        owner = node.graph or (graphs[0] if len(graphs) == 1 else None)
        if owner is None:
            raise InputError(f"'{node.name}' belongs to no graph, and is connected to no node of one", node.line)
        members[owner].append(node)
    fused = [graph for graph in graphs if graph.fused]
    kernel, wiring = (fused[0].name, _wiring(members[fused[0]])) if len(fused) == 1 else (None, {})
    plain = (graph for graph in graphs if not graph.fused)
    return [replace(_dump(graph, members[graph]), kernel=kernel, wiring=wiring.get(graph, {})) for graph in plain]


def _wiring(fused: list[NodeValue]) -> dict[GraphValue, dict[BufferId, BufferId]]:
    """Ties each graph's inputs and outputs to the kernel's buffers. What only passes between graphs is a Workspace."""
    buffers: dict[TensorValue | None, BufferId] = {}
    for position, node in enumerate(node for node in fused if node.op in ("Data", "ScalarData")):
        buffers[TensorValue(node, 0)] = ("in", _number(node, position))
    for position, node in enumerate(node for node in fused if node.op == "Output" and node.inputs.get(0)):
        buffers.setdefault(node.inputs[0], ("out", _number(node, position)))
    wiring: dict[GraphValue, dict[BufferId, BufferId]] = defaultdict(dict)
    workspaces = count()
    for node in fused:
        for port, source in node.inputs.items():
            if node.wraps and source:
                if source not in buffers:
                    buffers[source] = ("workspace", f"workspace{next(workspaces)}")
                wiring[node.wraps]["in", port] = buffers[source]
    for tensor, buffer in buffers.items():
        if tensor and tensor.node.wraps:
            wiring[tensor.node.wraps]["out", tensor.output] = buffer
    return wiring


def _number(node: NodeValue, position: int) -> int:
    index = node.attrs.get("index")
    return index if isinstance(index, int) else position


def _adopt(nodes: list[NodeValue]) -> None:
    """Puts each node that was created without a graph into the graph of a node that it is connected to."""
    neighbours: dict[NodeValue, list[NodeValue]] = defaultdict(list)
    for node in nodes:
        for source in filter(None, node.inputs.values()):
            neighbours[node].append(source.node)
            neighbours[source.node].append(node)
    placed = [node for node in nodes if node.graph]
    for node in placed:
        for other in neighbours[node]:
            if other.graph is None:
                other.graph = node.graph
                placed.append(other)
            elif other.graph is not node.graph:
                message = f"'{node.name}' and '{other.name}' are connected but belong to different graphs"
                raise InputError(message, max(node.line, other.line))


def _dump(graph: GraphValue, values: list[NodeValue]) -> Dump:
    nodes = []
    for value in values:
        with at_line(value.line):
            nodes.append(_node(value))
    with at_line(graph.line):
        built = AscGraph(name=graph.name, sizes=tuple(graph.sizes), axes=tuple(graph.axes), nodes=tuple(nodes))
    built = with_schedule(built, tuple(axis.name for axis in graph.schedule))
    inferred = {index for index, value in enumerate(values) if graph.infers_dtypes or value.infers_dtype}
    unbound = (Mention(i, *attribute) for i, value in enumerate(values) for attribute in value.unbound.items())
    positions: dict[NodeValue | None, int] = {value: index for index, value in enumerate(values)}
    return Dump(
        with_dtypes(built, inferred),
        graph.line,
        tuple(value.line for value in values),
        script=True,
        unbound=tuple(unbound),
        undefined=tuple(Mention(positions.get(node), name, line) for node, name, line in graph.undefined),
        inferred=frozenset(inferred),
        undeclared=frozenset(index for index in inferred if not any(y.dtype for y in nodes[index].outputs)),
    )


def _node(value: NodeValue) -> Node:
    sources = [value.inputs.get(port) for port in range(max(value.inputs, default=-1) + 1)]
    outputs = [value.outputs.get(k, {}) for k in range(value.output_count)]
    return Node(
        name=value.name,
        op=value.op,
        inputs=tuple(Input(node=source.node.name, output=source.output) if source else None for source in sources),
        attrs=value.attrs,
        axes=tuple(axis.name for axis in value.fields.get("axes", ())),
        loop_axis=value.fields.get("loop_axis"),
        compute_type=value.fields.get("compute_type"),
        outputs=tuple(
            Tensor(
                dtype=fields.get("dtype", "f32" if value.op == "Data" else None),  # only a Data has a default
                axes=tuple(axis.name for axis in fields.get("axes", ())),
                repeats=tuple(map(values.size, fields.get("repeats", ()))),
                strides=tuple(map(values.size, fields.get("strides", ()))),
            )
            for fields in outputs
        ),
    )


def read_script(text: str) -> list[Dump]:
    if re.search(r"^[^#\n]*\bSizeExpr\(\[", text, re.MULTILINE):
        raise InputError(_FROM_2024)
    compiles = "Autofuser(" in text
    follower, module = Follower(len(text), is_complete=compiles), _parse(text)
    try:
        follower.module(module)
    except (RecursionError, MemoryError):
        raise InputError("the script is nested too deeply to follow", follower.api.line) from None
    dumps = _assemble(follower.api.graphs, follower.api.nodes)
    if not dumps:
        raise InputError("is a Python script that builds no graph")
    if _ends_early(text, last := dumps[-1].graph):
        if _GENERATED in text or _INDUCTOR in text or not last.nodes:
            raise InputError(SCRIPT_CUT_OFF, follower.api.line)
        # One that is written by hand may not be finished yet, and can still be looked at.
        dumps[-1] = replace(dumps[-1], graph=last.model_copy(update={"unrecorded": ("end",)}))
    aten_ops = re.findall(r"[\w.]+", " ".join(re.findall(r"Original ATen: \[(.*)\]", text)))
    later = follower.api.platform in LATER_ARCHS or any(graph.schedule for graph in follower.api.graphs)
    later |= any(function.definition.name == "ModularIndexing" for function in follower.functions)  # torch_npu 2.15
    of_the_script: dict[str, Any] = {
        "compiles": compiles,
        "preprocessed": bool(re.search(r"\bgraph_type *= *1\b", text)),
        "platform": follower.api.platform,
        "later": later,
        "aten_ops": tuple(dict.fromkeys(aten_ops)),
        "loop_ir": tuple(_docstrings(module)),
    }
    return [replace(dump, **of_the_script) for dump in dumps]


def _docstrings(module: ast.Module) -> Iterator[tuple[int, str]]:
    for statement in module.body:
        match statement:
            case ast.Expr(ast.Constant(str(text))) if "<Node %" in text:
                yield statement.lineno, text


def _ends_early(text: str, graph: AscGraph) -> bool:
    """Whether the script stops before its graph is finished. One that goes on to compile the graph never does."""
    if "Autofuser(" in text and graph.nodes:
        return False
    if _INDUCTOR in text and ".infer_dtypes()" not in text:
        return True
    outputs = [node for node in graph.nodes if node.op in ("Output", "Workspace") and node.inputs]
    if not outputs or (_GENERATED in text and not (graph.nodes[-1].op == "Output" and graph.nodes[-1].attrs)):
        return True
    last = graph.nodes[-1]
    is_read = any(source and source.node == last.name for node in graph.nodes for source in node.inputs)
    return ".infer_dtypes()" not in text and not is_read and last not in outputs


def _parse(text: str) -> ast.Module:
    """Parses a script, if need be without the log or shell lines before its first import and after its last call."""
    first = re.search(r"^[ \t]*(?:import \w|from [\w.]+ import )", text, re.MULTILINE)
    last = max((m.end() for m in re.finditer(r"\.codegen\(.*\)", text)), default=None)
    start = first.start() if first else 0
    if re.search(r"\bascir\b", text[:start]) and "Graph(" in text[:start]:
        start = 0
    if last is not None and re.search(r"\bascir\.|\.(?:attr|[xy]\d*)\b", text[last:]):
        last = None
    try:
        return parse_python(text)
    except InputError:
        return parse_python("\n" * text.count("\n", 0, start) + text[start:last])
