"""Our own protobuf descriptor. It declares only the fields that we read, so the rest of the schema is free to drift."""

import re
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from ascir_dump.errors import InputError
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
