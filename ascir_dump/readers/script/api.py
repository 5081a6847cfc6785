"""What the calls and assignments of `autofuse.pyautofuse.ascir` mean."""

import re
from typing import Any

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.expr import ONE, Expr, Formula, parse, symbol
from ascir_dump.expr.size import NAME
from ascir_dump.model import Attr, Axis, SizeVar, ops
from ascir_dump.model.graph import packed_strides
from ascir_dump.readers.script import values
from ascir_dump.readers.script.values import (
    Api,
    AxisMap,
    Borrowed,
    Foreign,
    GraphValue,
    Member,
    NodeValue,
    NotFollowedError,
    TensorValue,
    Undefined,
    describe,
)

_TENSOR_LISTS = {"axis": "axes", "size": "repeats", "repeats": "repeats", "strides": "strides"}
_WRAPPERS = ("AscBackend", "AscGraph")  # the nodes of a fused graph that stand for a whole graph
_OF_EVERY_NODE = ("attr", "name", "y")
_INDIRECT = parse("Indirect(0)")  # a size that has no value


class BuilderApi:
    def __init__(self) -> None:
        self.line = 1
        """The line of the statement that is being followed."""
        self.platform: str | None = None
        self.graphs: list[GraphValue] = []
        self.nodes: list[NodeValue] = []
        self.has_stubs = False

    def get(self, holder: object, name: str) -> Any:
        match holder:
            case Api(path):
                return Api((*path, name))
            case GraphValue() | NodeValue() if name == "name":
                return holder.name
            case NodeValue(output_count=1) if name == "y" and holder.op not in ("Split", *_WRAPPERS):
                return TensorValue(holder, 0)
            case NodeValue(op=op) if op in ops.OPS and name in ops.OPS[op].output_ports:
                return TensorValue(holder, ops.OPS[op].output_ports.index(name))
            case NodeValue() if re.fullmatch(r"y[1-9]", name):
                return self.item(Member(holder, ("y",)), int(name[1]) - 1)
            case GraphValue() | NodeValue():
                return Member(holder, (name,))
            case Member(NodeValue() as node, ("attr", "sched")) if name == "axis":
                return Borrowed(node.fields.get("axes", ()))
            case Member(owner, path):
                return Member(owner, (*path, name))
            case TensorValue(node, output) if (key := _TENSOR_LISTS.get(name, name)) in node.outputs.get(output, {}):
                value = node.outputs[output][key]
                return Api(("dtypes", value)) if key == "dtype" else Borrowed(value)
            case Axis() if name in ("size", "name"):
                return holder.size.formula if name == "size" else holder.name
        raise NotFollowedError(f"reading .{name} of {describe(holder)}")

    def item(self, holder: object, position: object) -> Any:
        if isinstance(position, int):
            match holder:
                case list() if -len(holder) <= position < len(holder):
                    return holder[position]
                case Member(NodeValue() as node, ("y",)) if 0 <= position < node.output_count:
                    return TensorValue(node, position)
                case TensorValue() if position == 0:
                    return holder
        raise NotFollowedError(f"this index into {describe(holder)}")

    def unpack(self, value: object) -> list[Any]:
        match value:
            case list():
                return value
            case Member(NodeValue() as node, ("y",)):
                return [TensorValue(node, k) for k in range(node.output_count)]
        raise NotFollowedError(f"unpacking {describe(value)}")

    def set(self, holder: object, name: str, value: Any) -> None:
        match holder, name:
            case TensorValue(node, output), "dtype":
                node.outputs.setdefault(output, {})["dtype"] = _dtype(value)
            case TensorValue(node, output), _ if name in _TENSOR_LISTS:
                items = _axes(value) if name == "axis" else [self._size(node, item) for item in _list(value)]
                node.outputs.setdefault(output, {})[_TENSOR_LISTS[name]] = items
            case TensorValue(node), "offset":  # the inductor's way to write into a slice
                node.attrs["offset"] = values.size(self._resolved(node, value))
            case NodeValue() as node, _ if (port := _input_port(node.op, name)) is not None:
                self.connect(node, port, value)
            case Member(NodeValue() as node, ("attr", "api")), "compute_type" if isinstance(value, str):
                node.fields["compute_type"] = "elewise" if value == "elemwise" else value
            case Member(NodeValue() as node, ("attr", "sched")), "axis":
                node.fields["axes"] = _axes(value)
            case Member(NodeValue() as node, ("attr", "sched")), "loop_axis":
                node.fields["loop_axis"] = _axes([value])[0].name
            case Member(GraphValue() as graph, ("sched",)), "axis":
                graph.schedule = _axes(value)
            case Member(GraphValue(), ("sched",)), "loop_axis":
                pass  # the compiler drops it
            case (NodeValue(is_stub=True) as node) | Member(NodeValue(is_stub=True) as node), _:
                node.attrs[name] = value if isinstance(value, int | float | str) else describe(value)
            case Member(NodeValue() as node, ("attr", "ir_attr") | ("ir_attr",)), _:
                node.attrs[name] = _attr(name, self._resolved(node, value))
                if not ops.is_bound(node.op, name):
                    node.unbound[f"attr.ir_attr.{name}"] = self.line
            case NodeValue() as node, _ if name not in _OF_EVERY_NODE:
                node.unbound[name] = self.line
            case _:
                raise NotFollowedError(f"setting .{name} of {describe(holder)}")

    def _comes_of_a_stub(self, value: object) -> bool:
        """Whether a stub op may have made it. The inductor writes a scatter's loaded index as if it were a size."""
        if isinstance(value, TensorValue):
            return value.node.is_stub
        return isinstance(value, Foreign) and self.has_stubs

    def _size(self, node: NodeValue, value: object) -> Formula | Expr:
        size = self._resolved(node, value)
        return _INDIRECT if size is _INDIRECT else values.formula(size)

    def _resolved(self, owner: NodeValue | GraphValue, value: object) -> object:
        """Gives a size for what a stub made, or for an undefined name, whose use it notes. Other values are kept."""
        if isinstance(owner, NodeValue) and self._comes_of_a_stub(value):
            return _INDIRECT
        if not (isinstance(value, Undefined) and self.graphs and NAME.fullmatch(name := value.path[0])):
            return value
        if isinstance(owner, GraphValue):
            owner.undefined.append((None, name, self.line))
        else:
            (owner.graph or self.graphs[-1]).undefined.append((owner, name, self.line))
        return symbol(name)

    def connect(self, node: NodeValue, port: int, value: Any) -> None:
        if isinstance(value, list):
            node.inputs.clear()
        for k, source in enumerate(value if isinstance(value, list) else [value], port):
            if isinstance(source, NodeValue) and source.output_count == 1:
                source = TensorValue(source, 0)
            if not isinstance(source, TensorValue):
                # Around an op that it cannot express, the inductor leaves numbers, names and None.
                if not (isinstance(source, int | float) or self.has_stubs):
                    raise NotFollowedError(f"{describe(source)} as an input of '{node.name}'")
                source = None
            node.inputs[k] = source

    def call(self, callee: Api | Member, args: list[Any], named: dict[str, Any]) -> Any:
        match callee, [*args, *named.values()]:
            case Api((("HintGraph" | "ImplGraph" | "FusedGraph") as kind,)), ([] | [str()]) as given:
                self.graphs.append(GraphValue(given[0] if given else "graph", self.line, fused=kind == "FusedGraph"))
                return self.graphs[-1]
            case Api(("ops", op)), [str(name), *rest]:
                return self.node(op, name, rest)
            case Api(("ascir_api", op)), [GraphValue(), *_] if (op[:1].isupper() or op == "arange") and args:
                return _short_form(self, op[0].upper() + op[1:], args, named)
            case Api(("utils", "set_platform")), [str(arch), *_]:
                self.platform = arch
            case Member(GraphValue() as graph, ("set_name",)), [str(name)]:
                graph.name = name
            case Member(GraphValue() as graph, ("set_axis_map",)), [AxisMap() as axes]:
                self._map_axes(graph, axes)
            case Api(("SizeExpr",)), []:
                return ONE
            case Api(("SizeExpr",)), [value] if self._comes_of_a_stub(value) or isinstance(value, Undefined):
                return values.foreign(value)
            case Api(("SizeExpr",)), [value]:
                return values.formula(value)
            case Api((*_, function)), _ if function in values.FUNCTIONS and not named:
                return values.apply(function, args)
            case Api(
                ("utils", "debug_str" | "dump" | "duration_record" | "report_durations" | "requires_full_soc_version")
            ), _:
                return Foreign()
            case Member(GraphValue() as graph, ("create_size",)), [str(name)] if NAME.fullmatch(name):
                graph.sizes.append(SizeVar(name=name))
                return symbol(name)
            case Member(GraphValue() as graph, ("create_axis",)), [str(name), size] if "name" not in list(named)[1:]:
                graph.axes.append(Axis(name=name, size=values.size(self._resolved(graph, size))))
                return graph.axes[-1]
            case Member(GraphValue() as graph, ("infer_dtypes",)), []:
                graph.infers_dtypes = True
            case Member(NodeValue() as node, ("infer_dtype",)), []:
                node.infers_dtype = True
            case _:
                raise NotFollowedError(f"this call of {describe(callee)}")
        return None

    def _map_axes(self, graph: GraphValue, axes: AxisMap) -> None:
        targets = {name: _axes(value if isinstance(value, list) else [value]) for name, value in axes.items()}
        if any(len(mapped) != 1 for mapped in targets.values()):
            raise NotFollowedError("an axis map that gives an axis more or fewer than one other")
        for node in (node for node in self.nodes if node.graph in (graph, None)):
            for fields in (node.fields, *node.outputs.values()):
                if "axes" in fields:
                    fields["axes"] = [targets.get(axis.name, [axis])[0] for axis in fields["axes"]]

    def node(self, op: str, name: str, args: list[Any]) -> NodeValue:
        graphs = [arg for arg in args if isinstance(arg, GraphValue)]
        counts = [arg for arg in args if isinstance(arg, int)]
        if len(graphs) + len(counts) < len([arg for arg in args if arg is not None]):
            raise NotFollowedError(f"the arguments of ascir.ops.{op}")
        wraps = graphs[0] if op in _WRAPPERS and graphs else None
        if op in _WRAPPERS:
            graphs, counts = graphs[1:], [limits.OUTPUTS]
        outputs = counts[0] if counts else len(ops.letters(ops.OPS[op].outputs, 1)) if op in ops.OPS else 1
        if not 0 < outputs <= limits.OUTPUTS:
            raise InputError(f"'{name}' must have from 1 to the limit of {limits.OUTPUTS:,} outputs")
        self.nodes.append(NodeValue(name, op, self.line, graphs[0] if graphs else None, outputs, wraps=wraps))
        self.has_stubs |= self.nodes[-1].is_stub
        return self.nodes[-1]


def _input_port(op: str, name: str) -> int | None:
    if op in ops.OPS and name in ops.OPS[op].input_ports:
        return ops.OPS[op].input_ports.index(name)
    if re.fullmatch(r"x[1-9]?", name):
        return int(name[1:] or 1) - 1
    return None


def _list(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise NotFollowedError(f"{describe(value)} where a list is expected")
    if len(value) > limits.RANK:
        raise InputError(f"this list has more than the limit of {limits.RANK} entries")
    return value


def _axes(value: object) -> list[Axis]:
    for item in _list(value):
        if not isinstance(item, Axis):
            raise NotFollowedError(f"{describe(item)} where an axis is expected")
    return list(_list(value))


def _dtype(value: object) -> str:
    match value:
        case Api(("dtypes", name)):
            return name
    raise NotFollowedError(f"{describe(value)} where one of ascir.dtypes is expected")


def _attr(name: str, value: object) -> Attr:
    if isinstance(value, Formula | Expr) or (name in ("offset", "base", "step") and not isinstance(value, str)):
        return values.size(value)
    if isinstance(value, int) and name in ("alpha", "negative_slope", "scale", "input_scale"):
        return float(value)
    if isinstance(value, int | float | str):
        return value
    raise NotFollowedError(f"{describe(value)} as the attribute {name}")


def _short_form(api: BuilderApi, op: str, args: list[Any], named: dict[str, Any]) -> Any:
    """Follows `ascir_api.Op(graph, *inputs, axis=, size=None, stride=None)`, and gives the new node's output."""
    graph, *rest = args
    named = {key: value for key, value in named.items() if value is not None}
    node = api.node(op, _name(graph, op), [graph])
    node.infers_dtype = True
    attrs = ops.OPS[op].attrs if op in ops.OPS else ()
    if op.startswith("ShiftedChebyshev") and len(rest) == 2:
        named["n"] = rest.pop()
    for port, source in enumerate(rest):
        api.connect(node, port, source)

    # On these two, `axis` is also the name of an attribute.
    view = "sched_axis" if "sched_axis" in named or op == "IndirectLoad" else "axis"
    if isinstance(named.get(view), list):
        _set_view(api, node, named.pop(view), named.pop("size", None), named.pop("stride", None))
    if op in ("Data", "ScalarData", "Output"):
        counted = ("Output",) if op == "Output" else ("Data", "ScalarData")
        node.attrs["index"] = sum(graph.made[kind] for kind in counted) - 1
    if op == "Gather":
        named.setdefault("negative_index_support", False)
    for key, value in named.items():
        if key == "dtype":
            api.set(TensorValue(node, 0), key, value)
        elif key in attrs or (op, key) == ("ScalarData", "value"):
            api.set(Member(node, ("attr", "ir_attr")), key, value)
        else:
            raise NotFollowedError(f"the argument {key} of ascir_api.{op}")
    outputs = [TensorValue(node, port) for port in range(node.output_count)]
    return outputs[0] if len(outputs) == 1 else outputs


def _name(graph: GraphValue, op: str) -> str:
    graph.made[op] += 1
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", op) if op.startswith(("Laguerre", "Legendre")) else op
    return f"{words.lower()}_{graph.made[op] - 1}"


def _set_view(api: BuilderApi, node: NodeValue, axes: list[Any], repeats: Any, strides: Any) -> None:
    api.set(Member(node, ("attr", "sched")), "axis", axes)
    for port in range(node.output_count):
        y = TensorValue(node, port)
        api.set(y, "axis", axes)
        api.set(y, "size", [axis.size.formula for axis in axes] if repeats is None else repeats)
        api.set(y, "strides", packed_strides(node.outputs[port]["repeats"]) if strides is None else strides)
