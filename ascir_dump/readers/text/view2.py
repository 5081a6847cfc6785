"""The nodes of VIEW 2. The flat dumps spell some lines differently, and their readers override those."""

import re
from typing import Any

from pydantic import ValidationError

from ascir_dump.errors import InputError
from ascir_dump.expr import ExprError
from ascir_dump.model import Node, Tensor
from ascir_dump.model.attrs import read_attr
from ascir_dump.readers.positions import input_error
from ascir_dump.readers.text import fields
from ascir_dump.readers.text.sections import Listing, NodeText
from ascir_dump.words import quote

Fields = dict[str, Any]

_OUTPUT = re.compile(r"\.([\w\[\]]+): (.+)")


class ViewReader:
    absent_buf_num = "0"  # VIEW 2 leaves out a buf_num that is not positive

    def __init__(self, listing: Listing, axes: fields.AxisNames) -> None:
        self.listing = listing
        self.axes = axes
        self.references = fields.References(node.name for node in listing.nodes)
        self.node: Fields = {}
        self.outputs: list[Fields] = []

    def nodes(self) -> list[Node]:
        return [self._read(text) for text in self.listing.nodes]

    def _read(self, text: NodeText) -> Node:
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
        """Take in one line. False if it is not understood."""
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
