"""`autofuse.ascir_api`, in which one call makes a node, connects it and gives it its view."""

import re
from typing import TYPE_CHECKING, Any

from ascir_dump.model import ops
from ascir_dump.model.views import packed_strides
from ascir_dump.readers.script.values import GraphValue, Member, NodeValue, NotFollowedError, TensorValue

if TYPE_CHECKING:
    from ascir_dump.readers.script.api import BuilderApi


def call(api: "BuilderApi", op: str, args: list[Any], named: dict[str, Any]) -> Any:
    """`Op(graph, *inputs, axis=, size=None, stride=None)` gives the new node's output."""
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


def _set_view(api: "BuilderApi", node: NodeValue, axes: list[Any], repeats: Any, strides: Any) -> None:
    api.set(Member(node, ("attr", "sched")), "axis", axes)
    for port in range(node.output_count):
        y = TensorValue(node, port)
        api.set(y, "axis", axes)
        api.set(y, "size", [axis.size.formula for axis in axes] if repeats is None else repeats)
        api.set(y, "strides", packed_strides(node.outputs[port]["repeats"]) if strides is None else strides)
