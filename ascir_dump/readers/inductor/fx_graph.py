"""The statements of the FX graph: each node's op, the nodes that it takes, and the size of its tensor."""

import ast
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.readers.inductor.index import indexes_of
from ascir_dump.readers.inductor.output_code import library_op
from ascir_dump.readers.positions import parse_python

_TENSOR = re.compile(r"[a-z]+(?P<bits>[0-9]{1,3})\w*(?P<shape>\[[^\]]*\])")


class FxStatement(NamedTuple):
    name: str
    op: str | None
    """The op, such as `aten.mm`. None for an argument of the graph and for Python's own operators."""
    inputs: list[str]
    annotation: str
    """The type, such as `f32[s0, 64]` or `Sym(s0)`. Empty for several results, which `getitem` takes apart."""

    def bytes_at(self, sizes: Mapping[str, int]) -> int | None:
        """Gives the size of its tensor, 0 for a number, and None if that cannot be told."""
        if self.annotation.startswith("Sym"):
            return 0
        with suppress(InputError):
            if tensor := _TENSOR.match(self.annotation):
                match parse_python(tensor["shape"]).body:
                    case [ast.Expr(shape)]:
                        extents = [size.as_int(sizes) for size in indexes_of(shape)]
                        return math.prod(extents) * int(tensor["bits"]) // 8 if min(extents, default=0) >= 0 else None
        return None


def read_statements(text: str) -> list[FxStatement]:
    """Reads each line alone, since `class <lambda>` makes the whole no Python. One that cannot be read is left out."""
    statements: list[FxStatement] = []
    for line in map(str.strip, text.split("\n")):
        with suppress(InputError):
            statements += _statements(line)
    return statements


def _statements(line: str) -> Iterator[FxStatement]:
    match parse_python(f"{line} pass" if line.startswith("def ") else line).body:
        case [ast.FunctionDef(args=signature)]:
            yield from (FxStatement(argument.arg, None, [], _text(argument.annotation)) for argument in signature.args)
        case [ast.AnnAssign(ast.Name(name), annotation, ast.expr() as value), *_]:
            yield FxStatement(name, _op(value), _names(value), _text(annotation))
        case [ast.Assign([ast.Name(name)], value), *_]:
            yield FxStatement(name, _op(value), _names(value), "")


def _op(value: ast.expr) -> str | None:
    return "getitem" if isinstance(value, ast.Subscript) else library_op(value)


def _names(value: ast.expr) -> list[str]:
    """Lists the names in it from left to right. Those of modules and functions are among them."""
    names = [part for part in ast.walk(value) if isinstance(part, ast.Name)]
    return [name.id for name in sorted(names, key=lambda name: name.col_offset)]


def _text(annotation: ast.expr | None) -> str:
    return str(annotation.value) if isinstance(annotation, ast.Constant) else ""
