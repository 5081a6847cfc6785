"""VIEW 1: the kernel as a function, with its loops and one statement for each node.

The compiler's own nests go by axis type, and are all there is for a graph that has no loop axis yet, or a subgraph.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

from ascir_dump.analysis import broken_refs
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.nest import Body, Loop, NestBuilder, walk
from ascir_dump.model import Node, Tensor, dtypes, ops
from ascir_dump.model.axes import TYPE_ORDER
from ascir_dump.model.fields import attr_text
from ascir_dump.views.dump.style import GAP, Line, Style


def _by_type(facts: Facts, axes: Iterable[str]) -> list[str]:
    tree = facts.axes
    return sorted(set(axes), key=lambda axis: (TYPE_ORDER.index(tree.type(axis)), tree.ids.get(axis, -1), axis))


def graph_sketch(facts: Facts) -> Body:
    """Nests the nodes as the compiler's dumper does: by the rank of their loop axes in one list of all loops."""
    nodes = [node for node in facts.nodes if node.op not in ("Data", "Output")]
    looped = any(node.loop_axis is not None for node in nodes)
    pool: set[str] = set()
    for node in nodes:
        axes = node.axes or ()
        if not looped:
            pool.update(axes)
        elif node.loop_axis is not None:
            pool.update(axes[: axes.index(node.loop_axis)] if node.loop_axis in axes else axes, [node.loop_axis])
    vectorized = {axis for node in nodes for y in node.outputs[:1] for axis in y.vectorized_axes}
    order = _by_type(facts, pool - vectorized)
    depth_of = {axis: depth for depth, axis in enumerate(order, 1)}

    nest = NestBuilder()
    believed_open: set[str] = set()
    for index in facts.statements:
        node = facts.nodes[index]
        if node.op == "Scalar":
            depth = len(nest.open)
        else:
            depth = depth_of.get(node.loop_axis or "", 0) if looped else len(order)
        while len(nest.open) > depth:
            nest.open.pop()
            # It forgets the axis of the highest id, which need not be the one that it closed.
            believed_open.discard(max(believed_open, key=lambda axis: facts.axes.ids.get(axis, -1)))
        for axis in islice(order, depth):
            if axis not in believed_open:
                believed_open.add(axis)
                nest.enter(axis)
            if len(nest.open) >= depth:
                break
        nest.place(index)
    return nest.root


def subgraph_sketch(facts: Facts) -> Body:
    """Groups a body's nodes by loop axis. Those with none come last, although they run first."""
    groups: dict[str | None, list[int]] = {}
    for index in facts.statements:
        groups.setdefault(facts.nodes[index].loop_axis, []).append(index)
    nest = NestBuilder()
    for axis in _by_type(facts, (axis for axis in groups if axis is not None)):
        nest.enter(axis)
        nest.open[-1].body += groups[axis]
    return [*nest.root, *groups.get(None, ())]


def loop_view(facts: Facts, style: Style) -> Iterator[Line]:
    parameters = [
        (index, node, node.outputs[0])
        for op in ("Data", "Workspace", "Output")
        for index, node in enumerate(facts.nodes)
        if node.op == op and node.outputs
    ]
    yield from _shapes(parameters)
    if not facts.graph.is_subgraph:
        yield from ((line, None) for line in _decomposition(facts))
    node_gaps = broken_refs.node_gaps(facts) if style.gaps else {}
    if style.gaps:
        yield from ((GAP + gap, None) for gap in broken_refs.axis_gaps(facts))
        for index in sorted(node_gaps.keys() - facts.statements.keys()):
            yield from ((f"{GAP}{facts.nodes[index].name}: {gap}", index) for gap in node_gaps[index])
    signature = ", ".join(f"%{node.name}: {_tensor_type(y)}" for _, node, y in parameters)
    yield f"func @{facts.graph.name}({signature}) {{", None

    statements = _Statements(facts, style)
    for depth, item in walk(_nest(facts, style)):
        indent = "  " * depth
        if item is None:
            yield f"{indent}}}", None
        elif isinstance(item, Loop):
            yield f"{indent}for %{item.axis} in {item.axis}_size {{", None
        else:
            indent = indent or ("  " if facts.graph.is_subgraph else "")
            for line in (*statements.lines(item), *(GAP + gap for gap in node_gaps.get(item, ()))):
                yield indent + line, item
    yield "}", None


def _nest(facts: Facts, style: Style) -> Body:
    if facts.graph.is_subgraph:
        return facts.nest if style.bodies_in_order else subgraph_sketch(facts)
    return facts.nest if style.kernel_loops and facts.has_loops else graph_sketch(facts)


def _shapes(parameters: list[tuple[int, Node, Tensor]]) -> Iterator[Line]:
    yield "# Original tensor shapes:", None
    inputs: dict[str, list[tuple[int, str]]] = {}
    for index, node, y in parameters:
        if node.op == "Data":
            inputs.setdefault(_tensor_type(y), []).append((index, node.name))
    for tensor_type, alike in sorted(inputs.items()):
        yield f"#   {', '.join(name for _, name in alike)}: {tensor_type}", alike[0][0] if len(alike) == 1 else None
    for index, node, y in parameters:
        if node.op != "Data":
            yield f"#   {node.op.lower()}: {node.name}: {y.dtype or '?'}[]", index
    yield "#", None


def _decomposition(facts: Facts) -> Iterator[str]:
    yield "# Tile/Block decomposition:"
    for root in facts.graph.axes:
        if root.type != "original":
            continue
        for axis, last, leaf in facts.axes.rows(root):
            merged = len(axis.parents) > 1
            mark = (" ⋈" if merged else "") if leaf else ("-⋈" if merged else "-")
            if last:
                trunk = "".join("    " if closed else "│   " for closed in last[:-1])
                yield f"#   {trunk}   {'└' if last[-1] else '┬'}->{axis.name}{mark}"
            else:
                yield f"#   {axis.name}{': original (no tiling)' if leaf else mark}"
    yield "#"


def _tensor_type(y: Tensor) -> str:
    extents = [y.repeats[i].text if i < len(y.repeats) else f"{axis}_size" for i, axis in enumerate(y.axes)]
    return f"{y.dtype or '?'}[{','.join(extents)}]"


def _vector_type(y: Tensor) -> str:
    if not y.vectorized_axes:
        return y.dtype or "?"
    repeats = dict(zip(y.axes, y.repeats, strict=False))
    extents = [repeats[axis].text if axis in repeats else f"{axis}_size" for axis in y.vectorized_axes]
    return f"vector<{'x'.join(extents)}x{_element(y.dtype)}>"


def _element(dtype: str | None) -> str:
    """Spells a dtype for view 1. One that has no short name is given by its width and its class."""
    if dtype is None or not dtype.startswith("DT_") or not (bits := dtypes.bits(dtype)):
        return dtype or "?"
    return f"{bits}{'u' if 'UINT' in dtype else 'i' if 'INT' in dtype else 'f'}"


class _Statements:
    def __init__(self, facts: Facts, style: Style) -> None:
        self.facts = facts
        self.style = style
        self.subgraph = facts.graph.is_subgraph

    def lines(self, index: int) -> list[str]:
        node, number = self.facts.nodes[index], self.facts.statements[index]
        comment = f"  # @{node.name} (topo_id={number - 1})"
        if node.op == "Scalar" and not self.subgraph:
            return [f"%{number} = {self._scalar(node)}{comment}"]
        outputs = node.outputs if self.style.every_output else node.outputs[:1]
        several = f":{len(outputs)}" if len(outputs) > 1 else ""
        statement = f"%{number}{several} = ascir.ops.{node.op}({', '.join(self._operands(index))})"
        if self.subgraph:
            return [statement + _results([y.dtype or "?" for y in outputs]) + comment]
        if node.op == "Store":
            statement += comment + self._destination(index)
        else:
            statement += _results([_vector_type(y) for y in outputs]) + comment
        if node.exec_condition == "no_cache":
            return [statement]
        return [f"if ({node.exec_condition}) {{", f"  {statement}", "}"]

    def _scalar(self, node: Node) -> str:
        value = node.attrs.get("value")
        if value is None:
            return "?" if self.style.gaps else "0.0f"
        return f"{value if isinstance(value, str | int | float) else attr_text(value)}f"

    def _operands(self, index: int) -> list[str]:
        node = self.facts.nodes[index]
        if not node.inputs:
            return [""] * len(ops.letters(ops.OPS[node.op].inputs, 0) if node.op in ops.OPS else "")
        if not self.style.whole_names:
            return [self._cut_operand(source.node) if source else "" for source in node.inputs]
        operands = []
        for source, edge in zip(node.inputs, self.facts.flow.sources(index), strict=True):
            if source is None or edge is None:
                operands.append(f"%{source.node}?" if source else "")
                continue
            producer = self.facts.nodes[edge.producer]
            port = f"#{'?' if edge.output is None else edge.output}" if len(producer.outputs) > 1 else ""
            operands.append(f"%{self.facts.statements.get(edge.producer, producer.name)}{port}")
        return operands

    def _cut_operand(self, name: str) -> str:
        name = name.partition(".y")[0]
        return f"%{self._numbers_by_name.get(name, name)}"

    @cached_property
    def _numbers_by_name(self) -> dict[str, int]:
        data = {node.name for node in self.facts.nodes if node.op == "Data"}
        names = ((self.facts.nodes[index].name, number) for index, number in self.facts.statements.items())
        return {name: number for name, number in names if name not in data}

    def _destination(self, index: int) -> str:
        for consumer in self.facts.flow.consumers(index):
            target = self.facts.nodes[consumer]
            if target.op in ("Output", "Workspace"):
                return f" → {target.op.lower()}: %{target.name}"
        return ""


def _results(types: list[str]) -> str:
    return f" → {', '.join(types)}" if types else ""
