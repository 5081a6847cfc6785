"""AscGraphDef as protobuf text, alone or in a GE graph or an ONNX model. An absent field is 0, which is a real id."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar, get_args

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from ascir_dump.errors import InputError
from ascir_dump.expr import Expr, parse
from ascir_dump.expr.size import NAME, NULL
from ascir_dump.model import AscGraph, Axis, Buffer, Input, Mem, Node, Queue, SizeVar, Tensor, TmpBuffer, dtypes
from ascir_dump.model.dump import Dump
from ascir_dump.model.fields import Attr, RawAttr, attr_text, read_attr
from ascir_dump.model.graph import COMPUTE_TYPES, AxisType, ExecCondition, Hardware, Position, Unit
from ascir_dump.readers.infer import with_current_names, with_reuse_ids, with_schedule
from ascir_dump.readers.positions import LineCounter, at_line
from ascir_dump.words import clip

# message: its fields as name:type, with * for a repeated one. Text names its fields, so their numbers do not matter.
_MESSAGES = {
    "Graph": "asc_graph_attr:GraphAttr asc_node:Node* graph_name:string",
    "GraphAttr": "axis:Axis* size_var:string* sched:Sched",
    "Axis": "id:int64 name:string axis_type:int64 size:string from:int64*",
    "Node": "input_src:Source* outputs:Output* attr:NodeAttr ir_def:IrDef",
    "Source": "src_node_name:string src_out_index:int64",
    "IrDef": "type:string",
    "NodeAttr": "name:string type:string sched:Sched api:Api ir_attr_def:IrAttrs tmp_buffers:Tmp*",
    "Sched": "axis:int64* loop_axis:int64 exec_condition:int64",
    "Api": "unit:int64 compute_type:int64",
    "IrAttrs": "attr:IrAttr*",
    "IrAttr": "key:string value:Value",
    "Value": "i:int64 f:float b:bool s:string expression:string list:List",
    "List": "s:string* i:int64* f:float* b:bool* val_type:ListType",
    "Tmp": "id:int64 buf_desc:TmpDesc",
    "TmpDesc": "size:string life_time_axis_id:int64",
    "Output": "attr:Tensor",
    "Tensor": """dtype:int64 axis_ids:int64* repeats:string* strides:string* vectorized_axis:int64*
        vectorized_strides:string* mem:Mem que:Que buf:Buf""",
    "Mem": "tensor_id:int64 alloc_type:int64 position:int64 hardware:int64",
    "Que": "id:int64 depth:int64 buf_num:int64",
    "Buf": "id:int64",
    # A GE graph or an ONNX model, reduced to the ways that lead to an attribute.
    "Holder": """graph:Holder* graphs:Holder* g:Holder* op:Holder* node:Holder* attr:Holder* attribute:Holder*
        value:Holder* key:bytes name:bytes s:bytes""",
}
_LIST_TYPES = "NONE STRING INT FLOAT BOOL BYTES TENSOR_DESC TENSOR GRAPH NAMED_ATTRS DATA_TYPE"
_T = TypeVar("_T")

_BUFFER, _QUEUE = 3, 4

_FIELD = re.compile(r"""\b(asc_graph_attr|asc_node)\s*:?\s*\{|\bgraph_name\s*:\s*(["'])(?:(?!\2)[^\\\n]|\\.)*+\2""")
_OPENING = re.compile(r"^[ \t]*\w+ *(?::? *\{|: *[\"0-9])", re.MULTILINE)
_CLOSING = re.compile(r"\}[ \t]*$", re.MULTILINE)
_ATTRIBUTE = re.compile(r"""\b(?:key|name): *["']ascgraph["']""")


@cache
def _pool() -> descriptor_pool.DescriptorPool:
    field_type = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="ascir_dump.proto", syntax="proto2")
    list_type = file.enum_type.add(name="ListType")
    for number, kind in enumerate(_LIST_TYPES.split()):
        list_type.value.add(name=f"VT_LIST_{kind}", number=number)
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, spec in enumerate(fields.split(), 1):
            field_name, type_name = spec.removesuffix("*").split(":")
            label = field_type.LABEL_REPEATED if spec.endswith("*") else field_type.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            if type_name in _MESSAGES:
                field.type, field.type_name = field_type.TYPE_MESSAGE, f".{type_name}"
            elif type_name == list_type.name:
                field.type, field.type_name = field_type.TYPE_ENUM, f".{type_name}"
            else:
                field.type = field_type.Type.Value(f"TYPE_{type_name.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def parse_message(name: str, text: str, first_line: int) -> Any:
    message = message_factory.GetMessageClass(_pool().FindMessageTypeByName(name))()
    try:
        return text_format.Merge(text, message, allow_unknown_field=True)
    except text_format.ParseError as error:
        # The library's message is "line:column : 'the whole line': the problem".
        problem = re.sub(r"(?s)^\d+:\d+ : (?:'.*': )?", "", str(error))
        line = error.GetLine() or 1
        hint = ": is it cut off?" if line > text.rstrip().count("\n") else ""
        raise InputError(f"bad protobuf text: {clip(problem.rstrip('.'), 160)}{hint}", first_line + line - 1) from None
    except (RecursionError, ValueError) as error:
        cause = "nested too deeply" if isinstance(error, RecursionError) else clip(str(error), 160)
        raise InputError(f"bad protobuf text: {cause}", first_line) from None


def read_graph_defs(text: str) -> list[Dump]:
    """Reads each graph, from its `asc_graph_attr` to its `graph_name`. What lies around that is passed over."""
    fields = list(_FIELD.finditer(text))
    starts = [i for i, m in enumerate(fields) if m[1] == "asc_graph_attr"][1:]
    line = LineCounter(text)
    dumps = []
    for first, stop in pairwise([0, *starts, len(fields)]):
        found = fields[first:stop]
        limit = fields[stop].start() if stop < len(fields) else len(text)
        if all(m[1] for m in found):
            raise InputError("the graph is cut off: no graph_name closes it", line(max(limit - 1, 0)))
        first_line = line(found[0].start())
        if found[0][1] != "asc_graph_attr":
            raise InputError("the graph is cut off: no asc_graph_attr opens it", first_line)
        end = text.rfind("}", 0, limit) + 1 if found[-1][1] else found[-1].end()
        message = parse_message("Graph", text[found[0].start() : end], first_line)
        node_lines = tuple(line(m.start()) for m in found if m[1] == "asc_node")
        dumps.append(_Reader(message).dump(first_line, node_lines))
    return dumps


def _enum(words: Sequence[_T], number: int) -> _T | None:
    return words[number] if 0 <= number < len(words) else None


def _size(text: str) -> Expr:
    return parse(text or NULL)


class _Reader:
    def __init__(self, message: Any) -> None:
        self.message = message
        self.axis_names = {axis.id: axis.name for axis in message.asc_graph_attr.axis}
        # Before Gather had a compute type, its number meant "invalid", which is what a Data node has.
        self.old_numbering = any(n.attr.type == "Data" and n.attr.api.compute_type == 8 for n in message.asc_node)

    def dump(self, line: int, node_lines: tuple[int, ...]) -> Dump:
        nodes = []
        for index, node in enumerate(self.message.asc_node):
            with at_line(node_lines[index] if index < len(node_lines) else line):
                nodes.append(self.node(node))
        table = self.message.asc_graph_attr
        with at_line(line):
            graph = AscGraph(
                name=self.message.graph_name,
                sizes=tuple(SizeVar(name=s) if NAME.fullmatch(s) else SizeVar(value=_size(s)) for s in table.size_var),
                axes=tuple(self.axis(axis, position) for position, axis in enumerate(table.axis)),
                nodes=tuple(nodes),
            )
        graph = with_schedule(graph, self.names(table.sched.axis))
        return Dump(with_reuse_ids(with_current_names(graph)), line, node_lines)

    def names(self, ids: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.axis_names.get(axis_id, "unknown") for axis_id in ids)

    def axis(self, axis: Any, position: int) -> Axis:
        return Axis(
            name=axis.name,
            id=None if axis.id == position else axis.id,
            type=_enum(get_args(AxisType), axis.axis_type) or "unknown",
            size=_size(axis.size),
            parents=self.names(getattr(axis, "from")),
        )

    def node(self, node: Any) -> Node:
        attr = node.attr
        inputs = [
            Input(node=s.src_node_name, output=s.src_out_index) if s.src_node_name else None for s in node.input_src
        ]
        scheduled = attr.HasField("sched") and attr.sched.loop_axis >= 0
        typed = attr.HasField("api")
        return Node(
            name=attr.name,
            op=node.ir_def.type or attr.type,
            inputs=tuple(inputs) if any(inputs) else (),
            attrs={entry.key: _attr(entry.value) for entry in attr.ir_attr_def.attr},
            axes=self.names(attr.sched.axis),
            loop_axis=self.names([attr.sched.loop_axis])[0] if scheduled else None,
            exec_condition=_enum(get_args(ExecCondition), attr.sched.exec_condition) or "unknown",
            unit=_enum(get_args(Unit), attr.api.unit) if typed else None,
            compute_type=_enum(COMPUTE_TYPES, attr.api.compute_type) if typed and not self.old_numbering else None,
            tmp_buffers=tuple(
                TmpBuffer(id=tmp.id, size=_size(tmp.buf_desc.size), life_cycle=tmp.buf_desc.life_time_axis_id)
                for tmp in attr.tmp_buffers
            ),
            outputs=tuple(self.tensor(output.attr) for output in node.outputs),
        )

    def tensor(self, tensor: Any) -> Tensor:
        return Tensor(
            dtype=dtypes.from_number(tensor.dtype),
            axes=self.names(tensor.axis_ids),
            repeats=tuple(map(_size, tensor.repeats)),
            strides=tuple(map(_size, tensor.strides)),
            vectorized_axes=self.names(tensor.vectorized_axis),
            vectorized_strides=tuple(map(_size, tensor.vectorized_strides)),
            mem=_mem(tensor) if tensor.HasField("mem") else None,
        )


def _mem(tensor: Any) -> Mem:
    """Reads a tensor's storage. The allocation type decides which id counts: the other may be stale."""
    mem, que = tensor.mem, tensor.que
    hardware = _enum(get_args(Hardware), mem.hardware) or "unknown"
    return Mem(
        tensor_id=None if mem.tensor_id == -1 else mem.tensor_id,
        position=_enum(get_args(Position), mem.position) or "unknown",
        queue=Queue(id=que.id, buf_num=que.buf_num, depth=que.depth) if mem.alloc_type == _QUEUE else None,
        buffer=Buffer(id=tensor.buf.id) if mem.alloc_type == _BUFFER else None,
        hardware=None if hardware == ("ub" if mem.alloc_type in (_BUFFER, _QUEUE) else "gm") else hardware,
    )


def _attr(value: Any) -> Attr:
    match [(field.name, content) for field, content in value.ListFields()]:
        case [("expression", str(text))]:
            return _size(text)
        case [("f", float(number))] if abs(number) < 3.4e38:
            return read_attr(attr_text(number))
        case [("i" | "b" | "s", int() | str() as plain)]:
            return plain
    return RawAttr(text_format.MessageToString(value, as_one_line=True))


def read_embedded(text: str) -> list[Dump]:
    """Reads the graphs in the `ascgraph` attributes of a GE graph or an ONNX model."""
    line = LineCounter(text)
    places = [m.start() for m in _ATTRIBUTE.finditer(text)]
    opening = _OPENING.search(text)
    if not places or opening is None:
        raise InputError("has no ascgraph attribute")
    end = max((m.end() for m in _CLOSING.finditer(text, places[-1])), default=len(text))
    holder = parse_message("Holder", text[opening.start() : end], line(opening.start()))
    found = list(_attributes(holder))
    if len(found) != len(places):
        raise InputError("an ascgraph attribute is empty, or not on a node of the graph", line(places[0]))
    return [dump for data, place in zip(found, places, strict=True) for dump in _read(data, line(place))]


def _attributes(holder: Any) -> Iterator[bytes]:
    if b"ascgraph" in (holder.key, holder.name):
        yield from (part.s for part in (holder, *holder.value) if part.s)
    for field, children in holder.ListFields():
        if field.message_type:
            for child in children:
                yield from _attributes(child)


def _read(data: bytes, line: int) -> list[Dump]:
    try:
        return read_quoted(read_graph_defs, data.decode(), "this ascgraph attribute", line)
    except UnicodeDecodeError:
        raise InputError("this ascgraph attribute is not UTF-8 text", line) from None


def read_quoted(read: Callable[[str], list[Dump]], text: str, place: str, line: int) -> list[Dump]:
    """Reads text that stands in a string on one line of its file. `place` names that string in messages."""
    try:
        return [replace(dump, line=line, node_lines=()) for dump in read(text)]
    except InputError as error:
        raise InputError(f"in {place}, line {error.line or 1}: {error.message}", line) from None
