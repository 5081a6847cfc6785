"""Neutral names for all that a user may have named. What the compiler has added to a name has a meaning, and stays."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import count

from ascir_dump.expr import Expr
from ascir_dump.model import AscGraph, Attr, Axis, Node, SizeVar, Tensor, dtypes, names, ops
from ascir_dump.model.fields import RawAttr, attr_value_text, scalar_value
from ascir_dump.model.graph import COMPUTE_TYPES

_KNOWN_ATTRS = frozenset(name for op in ops.OPS.values() for name in op.attrs)


def anonymized(graphs: Sequence[AscGraph]) -> list[AscGraph]:
    renamer = Renamer(graphs)
    return [renamer.graph(graph) for graph in graphs]


class Renamer:
    """Gives each name one new name, in all the graphs."""

    def __init__(self, graphs: Sequence[AscGraph]) -> None:
        self.stems: dict[str, str] = {}
        self.nodes: dict[str, str] = {}
        self.made: Counter[str] = Counter()
        self.renamed: dict[tuple[str, str], str] = {}
        self.emptied: set[str] = set()
        self.axes = {axis.name: axis for graph in graphs for axis in graph.axes}
        self.taken = {*self.axes, *(var.name for graph in graphs for var in graph.sizes)}
        self.taken.update(name for graph in graphs for name in graph.symbols)

    def graph(self, graph: AscGraph) -> AscGraph:
        name = self._graph_name(graph.name)
        for node in graph.nodes:
            self._node_name(node.name, node.op)
        sizes = (
            SizeVar(name=var.name and self.symbol(var.name), value=var.value and self._size(var.value))
            for var in graph.sizes
        )
        axes, nodes = tuple(map(self._axis, graph.axes)), tuple(map(self._node, graph.nodes))
        return AscGraph(**(dict(graph) | {"name": name, "sizes": tuple(sizes), "axes": axes, "nodes": nodes}))

    def new_names(self) -> dict[str, str]:
        """Maps each name in the graphs that it has renamed to the new one, and each text that it has dropped to `…`."""
        new = dict.fromkeys(self.emptied, "…") | {old: name for (_, old), name in self.renamed.items()}
        new |= {name: self._axis_name(name) for name in self.axes}
        new |= {size: self.symbol(size) for size in map(names.size_of_axis, self.axes)}
        new |= {names.normal_name(old): name for old, name in self.stems.items()}
        return new | self.stems | self.nodes

    def _known(self, text: str | None, known: Container[str]) -> str | None:
        if text is None or text in known:
            return text
        self.emptied.add(text)
        return None

    def _fresh(self, prefix: str, old: str) -> str:
        if (prefix, old) not in self.renamed:
            self.renamed[prefix, old] = next(name for n in count() if (name := f"{prefix}{n}") not in self.taken)
            self.taken.add(self.renamed[prefix, old])
        return self.renamed[prefix, old]

    def _graph_name(self, name: str) -> str:
        kept = names.compilers_suffix(name)
        return self.stems.setdefault(name.removesuffix(kept), f"graph{len(self.stems) or ''}") + kept

    def _node_name(self, name: str, op: str = "") -> str:
        if name not in self.nodes:
            if op == "VectorFunc" and names.is_body(body := names.body_name(name)):
                self.nodes[name] = names.caller_name(self._graph_name(body))
            else:
                word = names.CUBE_LOAD if names.is_cube_result(name) else op.lower() if op in ops.OPS else "node"
                self.nodes[name] = f"{word}_{self.made[word]}"
                self.made[word] += 1
        return self.nodes[name]

    def _axis_name(self, name: str, inside: tuple[str, ...] = ()) -> str:
        """Names a split or merged axis after its parents, as the compiler does."""
        if names.is_numbered_axis(name):
            return name
        if (axis := self.axes.get(name)) and axis.parents and name not in inside:
            parents = [self._axis_name(parent, (*inside, name)) for parent in axis.parents]
            if name == names.derived_axis(axis.parents, axis.type):
                return names.derived_axis(parents, axis.type)
        return self._fresh("z", name)

    def _axis_names(self, axes: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self._axis_name, axes))

    def symbol(self, name: str) -> str:
        if names.is_numbered_size(name):
            return name
        axis = names.axis_of_size(name)
        return names.size_of_axis(self._axis_name(axis)) if axis in self.axes else self._fresh("s", name)

    def _size(self, size: Expr) -> Expr:
        renamed = {name: self.symbol(name) for name in sorted(size.symbols)}
        return size.renamed(renamed | {name: self._fresh("Function", name) for name in sorted(size.unknown_functions)})

    def _axis(self, axis: Axis) -> Axis:
        parents = self._axis_names(axis.parents)
        return axis.model_copy(
            update={"name": self._axis_name(axis.name), "size": self._size(axis.size), "parents": parents}
        )

    def _tensor(self, y: Tensor) -> Tensor:
        update: dict[str, object] = {
            field: self._axis_names(getattr(y, field)) for field in ("axes", "vectorized_axes")
        }
        update |= {
            field: tuple(map(self._size, getattr(y, field))) for field in ("repeats", "strides", "vectorized_strides")
        }
        return y.model_copy(update=update | {"dtype": self._known(y.dtype, dtypes.DTYPES)})

    def _node(self, node: Node) -> Node:
        inputs = (source and source.model_copy(update={"node": self._node_name(source.node)}) for source in node.inputs)
        attrs = {
            key if key in _KNOWN_ATTRS else self._fresh("attr", key): self._value(value)
            for key, value in node.attrs.items()
        }
        update = {
            "name": self.nodes[node.name],
            "op": node.op if node.op in ops.OPS else self._fresh("Custom", node.op),
            "inputs": tuple(inputs),
            "attrs": attrs,
            "axes": node.axes and self._axis_names(node.axes),
            "loop_axis": node.loop_axis and self._axis_name(node.loop_axis),
            "compute_type": self._known(node.compute_type, COMPUTE_TYPES),
            "tmp_buffers": tuple(tmp.model_copy(update={"size": self._size(tmp.size)}) for tmp in node.tmp_buffers),
            "outputs": tuple(map(self._tensor, node.outputs)),
        }
        return node.model_copy(update=update)

    def _value(self, value: Attr) -> Attr:
        """Empties text that is no number, as it may name something."""
        if isinstance(value, Expr):
            return self._size(value)
        is_text = isinstance(value, str) and scalar_value(value) is None and value not in ("True", "False")
        if is_text or (isinstance(value, RawAttr) and not value.only_numbers):
            self.emptied |= {str(value), attr_value_text(value)}
            return ""
        return value
