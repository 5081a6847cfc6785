"""The nodes of VIEW 2, and of the flat dumps of CANN 9.0 and 8.5, which spell some lines differently."""

import re
from typing import Any, get_args

from pydantic import ValidationError

from ascir_dump.errors import InputError
from ascir_dump.expr import ExprError, parse
from ascir_dump.model import Buffer, Input, Mem, Node, Queue, Tensor, TmpBuffer, ops
from ascir_dump.model.fields import read_attr
from ascir_dump.model.graph import Unit
from ascir_dump.readers.positions import input_error
from ascir_dump.readers.text import fields
from ascir_dump.readers.text.sections import Listing, NodeText
from ascir_dump.words import quote

Fields = dict[str, Any]

_OUTPUT = re.compile(r"\.([\w\[\]]+): (.+)")
_ATTR = re.compile(r'\.(\w+) = ((?:"(?:[^"\\]|\\.)*+"|(?![,;]? ?\.[A-Za-z_]\w* = )[^"])*+)')


class ViewReader:
    absent_buf_num = "0"  # VIEW 2 leaves out a buf_num that is not positive

    def __init__(self, listing: Listing, axes: fields.AxisNames) -> None:
        self.listing = listing
        self.axes = axes
        self.references = fields.References(node.name for node in listing.nodes)
        self.node: Fields = {}
        self.outputs: list[Fields] = []

    def nodes(self) -> list[Node]:
        return [self.read(text) for text in self.listing.nodes]

    def read(self, text: NodeText) -> Node:
        self.node, self.outputs = {"name": text.name, "op": text.op, "attrs": {}}, []
        number = text.line
        try:
            for number, line in text.properties:  # noqa: B007 (the handlers report it)
                key, _, value = line.partition(" = ")
                if not self.read_line(key, value):
                    raise InputError(f"unexpected line in node `{text.name}`: {quote(line)}")
            number = text.line
            return self.finish()
        except (InputError, ValidationError, ExprError) as error:
            raise input_error(error, number) from None

    def finish(self) -> Node:
        if not any(self.node.get("inputs", ())):
            self.node["inputs"] = ()
        return Node(**self.node, outputs=tuple([Tensor(**tensor) for tensor in self.outputs]))

    def read_line(self, key: str, value: str) -> bool:
        """Takes in one line, and tells whether it was understood."""
        if not value and (m := _OUTPUT.fullmatch(key)):
            self.outputs.append({"dtype": None if m[2] == "?" else m[2]})
            return True
        return self.read_tensor_line(key, value, self.outputs[-1]) if self.outputs else self.read_node_line(key, value)

    def read_node_line(self, key: str, value: str) -> bool:
        node = self.node
        if key == ".axis":
            node["axes"] = self.axes.names(value)
        elif key == ".x":
            node["inputs"] = self.references.inputs(fields.inside(value, "{}"))
        elif key == ".loop_axis":
            node["loop_axis"] = value
        elif key == ".exec_condition":
            node["exec_condition"] = fields.exec_condition(value)
        elif key == ".tmp_buf":
            node["tmp_buffers"] = fields.tmp_buffers(value)
        elif key.startswith(".ir_attr."):
            node["attrs"][key.removeprefix(".ir_attr.").removesuffix(" =")] = read_attr(value)
        else:
            return False
        return True

    def read_tensor_line(self, key: str, value: str, tensor: Fields) -> bool:
        known = len(tensor)
        if key == ".axis":
            tensor["axes"] = self.axes.names(value)
        elif key in (".repeats", ".strides"):
            tensor[key[1:]] = fields.sizes(value)
        elif key in (".vectorized", ".vectorized_strides"):
            tensor["vectorized_axes"], tensor["vectorized_strides"] = self.axes.vectorized(value)
        elif key == ".mem":
            tensor["mem"] = fields.mem(value, self.absent_buf_num)
        return len(tensor) > known  # a line that comes twice belongs to a node whose heading is lost


class _FlatReader(ViewReader):
    absent_buf_num = "?"

    def read_node_line(self, key: str, value: str) -> bool:
        if key == ".ir_attr":
            self.read_attrs(value.strip().removeprefix("{").removesuffix("}"))
        elif key in (".api.unit", ".unit"):
            self.node["unit"] = value.lower() if value.lower() in get_args(Unit) else None
        elif key == ".loop_axis" and value == "-1":
            self.node["loop_axis"] = None
        else:
            return super().read_node_line(key, value)
        return True

    def read_attrs(self, text: str) -> None:
        self.node["attrs"].update((key, read_attr(value.strip())) for key, value in _ATTR.findall(text))


class Flat90Reader(_FlatReader):
    """Reads CANN 9.0's nodes. An input is `name.y` whichever output it reads, and a buffer op's axes are left out."""

    def nodes(self) -> list[Node]:
        nodes = super().nodes()
        several = {node.name for node in nodes if len(node.outputs) > 1}

        def vague(source: Input | None) -> Input | None:
            if source and source.node in several and source.output == 0:
                return Input(node=source.node, output=None)
            return source

        return [node.model_copy(update={"inputs": tuple(map(vague, node.inputs))}) for node in nodes]

    def read_node_line(self, key: str, value: str) -> bool:
        return super().read_node_line(key, f"{{{value}}}" if key == ".x" and not value.endswith("}") else value)

    def finish(self) -> Node:
        op = ops.OPS.get(self.node["op"])
        if op and op.kind == "buffer":
            self.node.setdefault("axes", None)
        return super().finish()


class Flat85Reader(_FlatReader):
    """Reads CANN 8.5's nodes, which have one line for each field. Scratch space has a size and no buffer.

    An input is spelled `producer.label`, where the label is that of the *consumer's* output with the number of the
    output that is read, and empty if the consumer has no such output.
    """

    def nodes(self) -> list[Node]:
        self.output_counts = {node.name: len(_labels(node)) for node in self.listing.nodes}
        return super().nodes()

    def read(self, text: NodeText) -> Node:
        self.labels = _labels(text)
        self.group = ""  # the open block of lines: ir_attr, api, mem, que or buf
        return super().read(text)

    def read_line(self, key: str, value: str) -> bool:
        if self.group == "ir_attr" or key == "}":
            self.read_attrs(f"{key} = {value}")
            self.group = "" if key == "}" else self.group
        elif key.endswith(":"):
            self.group = key[:-1].rpartition(".")[2]
        elif key.endswith(".dtype"):
            self.outputs.append({"dtype": value, "storage": {}})
        elif self.outputs:
            return self.read_tensor_line(key, value, self.outputs[-1])
        else:
            return self.read_node_line(key, value)
        return True

    def read_node_line(self, key: str, value: str) -> bool:
        if key == ".ir_attr" and not value.endswith("}"):
            self.group = "ir_attr"
        if key == ".compute_type":
            self.node["compute_type"] = None if value == "invalid" else value
        elif key.startswith(".tmp_buf["):
            self.node.setdefault("tmp_buffers", []).append(TmpBuffer(id=None, size=parse(value), life_cycle=None))
        elif self.group == "api" and (value == "nil" or "." in value):
            self.node.setdefault("inputs", []).append(self._input(value))
        elif key != ".type":
            return super().read_node_line(key, value)
        return True

    def _input(self, text: str) -> Input | None:
        if text == "nil":
            return None
        name, _, label = text.rpartition(".")
        outputs = self.output_counts.get(name, 1)
        if outputs == 1:
            return Input(node=name)
        possible = [self.labels.index(label)] if label in self.labels else range(len(self.labels), outputs)
        return Input(node=name, output=possible[0] if len(possible) == 1 else None)

    def read_tensor_line(self, key: str, value: str, tensor: Fields) -> bool:
        field = key.rpartition(".")[2]
        if key.count(".") == 1:
            tensor["storage"][f"{self.group}.{field}"] = value
        elif field in ("axis", "vectorized_axis"):
            tensor[field.replace("axis", "axes")] = self.axes.names(value)
        elif field in ("repeats", "strides", "vectorized_strides"):
            tensor[field] = fields.sizes(value)
        else:
            return False
        return True

    def finish(self) -> Node:
        for tensor in self.outputs:
            storage = tensor.pop("storage")
            tensor["mem"] = _mem(storage) if storage else None
        return super().finish()


def _labels(node: NodeText) -> list[str]:
    keys = (line.partition(" = ")[0] for _, line in node.properties)
    return [key[1:].removesuffix(".dtype") for key in keys if key.endswith(".dtype")]


def _mem(lines: dict[str, str]) -> Mem:
    def field(key: str) -> str:
        if key not in lines:
            raise fields.expected(f"a line for this node's {key}", "the end of the node: is it cut off?")
        return lines[key]

    def number(key: str) -> int:
        return -1 if field(key) == "nil" else fields.integer(field(key))

    group = {"Queue": "que", "Buffer": "buf"}.get(field("mem.alloc_type"))
    queue = None
    if group == "que":
        queue = Queue(id=number("que.id"), buf_num=number("que.buf_num"), depth=number("que.depth"))
    return Mem(
        tensor_id=fields.optional_id(field("mem.tensor_id")),
        position=fields.position(field("mem.position")),
        queue=queue,
        buffer=Buffer(id=number("buf.id")) if group == "buf" else None,
        reuse_id=fields.optional_id(field(f"{group}.reuse_id")) if group else None,
        hardware=fields.hardware(field("mem.hardware"), contained=group is not None),
    )
