"""VIEW 2: every field of the graph. A `?` stands for one that the file's format did not record."""

from collections.abc import Iterator
from itertools import zip_longest

from ascir_dump.analysis import broken_refs
from ascir_dump.analysis.facts import Facts
from ascir_dump.model import Input, Mem, Node, Tensor
from ascir_dump.model.axes import TYPE_LABELS
from ascir_dump.model.fields import attr_text
from ascir_dump.views.dump.style import GAP, Line, Style


def structure_view(facts: Facts, style: Style, verbose: bool) -> Iterator[Line]:
    graph = facts.graph
    head = [f"Graph: {graph.name}", "Sizes:"]
    head += [f"  {var.name}: {var.value or 'VAR'}" for var in graph.sizes]
    head += ["", "Axis:"]
    for position, axis in enumerate(graph.axes):
        parents = f", from: {_braces(axis.parents)}" if axis.parents else ""
        head.append(f"  {axis.name}({graph.axis_id(position)}) : {TYPE_LABELS[axis.type]}, size:{axis.size}{parents}")
    head += [f"  {GAP}{gap}" for gap in broken_refs.axis_gaps(facts)] if style.gaps else []
    yield from ((line, None) for line in [*head, "", "Nodes:"])

    node_gaps = broken_refs.node_gaps(facts) if style.gaps else {}
    stored = not graph.is_subgraph
    for index, node in enumerate(graph.nodes):
        yield f"  [{index}] {node.name} : ascir.ops.{node.op}", index
        for gap in node_gaps.get(index, ()):
            yield f"        {GAP}{gap}", index
        for line in _properties(facts, index, node):
            yield f"        {line}", index
        for port, y in enumerate(node.outputs):
            yield f"        .y{f'[{port}]' if len(node.outputs) > 1 else ''}: {y.dtype or '?'}", index
            for line in _view(y):
                yield f"            {line}", index
            if stored and y.mem and (verbose or y.mem.contained):
                yield f"            .mem = {_mem(y.mem)}", index


def recorded(value: int | None) -> str:
    return "?" if value is None else str(value)


def _braces(items: list[str] | tuple[str, ...]) -> str:
    return f"{{{', '.join(items)}}}"


def _properties(facts: Facts, index: int, node: Node) -> Iterator[str]:
    if node.axes:
        yield f".axis = {_braces(node.axes)}"
    if node.loop_axis is not None:
        yield f".loop_axis = {node.loop_axis}"
    if node.exec_condition != "no_cache":
        yield f".exec_condition = {node.exec_condition}"
    if node.tmp_buffers:
        tmps = [
            f"{{id={recorded(t.id)}, size={t.size}, life_cycle={recorded(t.life_cycle)}}}" for t in node.tmp_buffers
        ]
        yield f".tmp_buf = {_braces(tmps)}"
    for key, value in node.attrs.items():
        yield f".ir_attr.{key} = {attr_text(value)}"
    if any(node.inputs):
        names = [
            facts.nodes[edge.producer].output_name(edge.output) if edge else _dangling(source)
            for source, edge in zip(node.inputs, facts.flow.sources(index), strict=True)
        ]
        yield f".x = {_braces(names)}"


def _dangling(source: Input | None) -> str:
    if source is None:
        return ""
    return f"{source.node}.y" if source.output == 0 else f"{source.node}.y[{recorded(source.output)}]"


def _view(y: Tensor) -> Iterator[str]:
    if y.axes:
        yield f".axis = {_braces(y.axes)}"
    if y.repeats:
        yield f".repeats = ({', '.join([size.text for size in y.repeats])})"
    if y.strides:
        yield f".strides = ({', '.join([size.text for size in y.strides])})"
    if y.vectorized_axes:
        pairs = zip_longest(y.vectorized_axes, y.vectorized_strides[: len(y.vectorized_axes)], fillvalue="")
        yield f".vectorized = {_braces([f'{axis}:{stride}' for axis, stride in pairs])}"


def _mem(mem: Mem) -> str:
    fields = [] if mem.tensor_id is None else [f"tensor_id={mem.tensor_id}"]
    reuse = [] if mem.reuse_id is None or mem.reuse_id < 0 else [f"reuse_id={mem.reuse_id}"]
    if mem.queue:
        fields += [f"que_id={mem.queue.id}", *slots(mem.queue.buf_num), *reuse, f"depth={mem.queue.depth}"]
    elif mem.buffer:
        fields += [f"buf_id={mem.buffer.id}", *reuse]
    return f"{mem.memory.upper()}[{', '.join([*fields, f'pos={mem.position.upper()}'])}]"


def slots(buf_num: int | None) -> list[str]:
    """Spells the `buf_num` field, which is left out where it is not positive."""
    return [f"buf_num={recorded(buf_num)}"] if buf_num is None or buf_num > 0 else []
