"""The FX graph: which line of the user's code each node came from, and the fragments that comments quote."""

import ast
import re
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import Field

from ascir_dump.errors import InputError
from ascir_dump.model import Record
from ascir_dump.readers.inductor.index import Index, indexes_of
from ascir_dump.readers.positions import parse_python

_ORIGIN = re.compile(r"File: (?P<file>.+?):(?P<line>\d{1,9}) in (?P<function>.*?), code: ?(?P<code>.*)")
_NODE = re.compile(r"(\w+)(?::| =) ")
_QUOTED = re.compile(
    r'^ *# +%(\w+) : (?:Tensor "\w+(\[[^\]\n]*\])(\[[^\]\n]*\]))?.*?'
    r"(?:PlaceHolder|call_function\[target=(?:torch\.ops\.\w+\.)?(\w+).*?\(args = (.*), kwargs =)",
    re.M,
)
_LONGEST_COMMENT = 2000


class SourceLine(Record):
    """A line of the model's own code. PyTorch keeps only the innermost frame."""

    file: str
    line: int
    function: str
    code: str = Field(description="The text of the line.")


def read_fx_graph(text: str) -> dict[str, SourceLine]:
    """Reads each node's source line from an `fx_graph_*.py`, in which a comment holds for all the nodes below it."""
    origins: dict[str, SourceLine] = {}
    origin = None
    for line in map(str.strip, text.split("\n")):
        if line.startswith("#") and (found := _ORIGIN.search(line[:_LONGEST_COMMENT])):
            origin = SourceLine(**found.groupdict() | {"line": int(found["line"])})
        elif line.startswith(("# No stacktrace", "def ")):
            origin = None
        elif origin and (node := _NODE.match(line)):
            origins.setdefault(node[1], origin)
    return origins


def fx_nodes(comments: str) -> dict[str, str]:
    """Finds the nodes that the comments above a loop nest or a call name as its ops, each with its op."""
    return dict(re.findall(r"^ *# +%(\w+) : [^\n]*?call_function\[(?:target=torch\.ops\.\w+\.)?(\w*)", comments, re.M))


def op_of_name(fx_node: str) -> str:
    """Gives the op after which an FX node is named: `add` for `add_3`."""
    return re.sub(r"_[0-9]+$", "", fx_node)


class FxNode(NamedTuple):
    op: str
    """The ATen op. Empty for a placeholder."""
    shape: tuple[Index, ...]
    strides: tuple[Index, ...]
    arguments: list[Any]
    """Names of nodes, numbers, and lists of those."""


def fx_fragment(comments: str) -> dict[str, FxNode]:
    """Reads the nodes that these comments quote. One that we cannot read is left out."""
    nodes = {}
    for name, shape, strides, op, arguments in _QUOTED.findall(comments):
        with suppress(InputError):
            match parse_python(f"{shape or []}, {strides or []}, {arguments.replace('%', '') or ()}").body:
                case [ast.Expr(ast.Tuple([sizes, steps, ast.Tuple() as given]))]:
                    nodes[name] = FxNode(op, indexes_of(sizes), indexes_of(steps), _argument(given))
    return nodes


def _argument(code: ast.expr) -> Any:
    match code:
        case ast.Tuple(items) | ast.List(items):
            return list(map(_argument, items))
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
            return -number
    return code.id if isinstance(code, ast.Name) else "?"
