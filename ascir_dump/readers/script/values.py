"""What the names of a builder script can stand for, besides plain numbers, strings and lists."""

import ast
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ascir_dump.errors import InputError
from ascir_dump.expr import Formula
from ascir_dump.model import Axis, SizeVar
from ascir_dump.model.attrs import Attr


class NotFollowedError(InputError):
    def __init__(self, what: str) -> None:
        super().__init__(f"cannot follow {what}; a builder script is read, never run")


@dataclass(frozen=True)
class Foreign:
    """Something with no part in a graph: a module, a builtin, or whatever came of one. `path` is its dotted name."""

    path: tuple[str, ...] = ("?",)


@dataclass(frozen=True)
class Undefined(Foreign):
    """A name that Python would not find, or what is computed from one."""


@dataclass(frozen=True)
class Api:
    """A name under the `ascir` module."""

    path: tuple[str, ...] = ()


@dataclass(eq=False)
class Function:
    definition: ast.FunctionDef
    scope: Any
    called: bool = False


@dataclass(eq=False)
class GraphValue:
    name: str
    line: int
    fused: bool
    sizes: list[SizeVar] = field(default_factory=list)
    axes: list[Axis] = field(default_factory=list)
    schedule: list[Axis] = field(default_factory=list)
    """The loop order of the whole graph."""
    infers_dtypes: bool = False
    undefined: list[tuple["NodeValue | None", str, int]] = field(default_factory=list)
    """Each use of an undefined name in a size, with its line. None stands for an axis."""
    made: Counter[str] = field(default_factory=Counter)
    """How many nodes of each op `ascir_api` has added."""


@dataclass(eq=False)
class NodeValue:
    name: str
    op: str
    line: int
    graph: GraphValue | None
    output_count: int
    inputs: dict[int, "TensorValue | None"] = field(default_factory=dict)
    outputs: dict[int, dict[str, Any]] = field(default_factory=dict)
    attrs: dict[str, Attr] = field(default_factory=dict)
    fields: dict[str, Any] = field(default_factory=dict)
    infers_dtype: bool = False
    wraps: GraphValue | None = None
    """Of an AscBackend, the graph that it stands for."""
    unbound: dict[str, int] = field(default_factory=dict)
    """The line of each attribute that is set on it and that the binding lacks."""

    @property
    def is_stub(self) -> bool:
        """The inductor writes an op that it cannot express under its own name, which is in lower case."""
        return self.op[:1].islower()


@dataclass(frozen=True)
class TensorValue:
    node: NodeValue
    output: int


@dataclass(frozen=True)
class Member:
    """An attribute path on a graph or node that is not a value yet, such as `load.attr.sched`."""

    owner: GraphValue | NodeValue
    path: tuple[str, ...]


class Borrowed(list[Any]):
    """A list that was read off a node. Whether a change to it reaches the node is not known."""


class AxisMap(dict[str, Any]):
    """A dict whose keys are axes, here by their names."""


def is_part(value: object) -> bool:
    """Whether code that is handed this value could change a graph."""
    if isinstance(value, list):
        return isinstance(value, Borrowed) or any(map(is_part, value))
    return isinstance(value, Api | Function | GraphValue | NodeValue | TensorValue | Member)


def describe(value: object) -> str:
    match value:
        case Foreign(path) if path[0] != "?":
            return f"{'.'.join(path)} (which the script does not define)"
        case Foreign():
            return "a value that is computed at run time"
        case Api(path):
            return ".".join(("ascir", *path))
        case GraphValue() | NodeValue() | Axis():
            return f"'{value.name}'"
        case TensorValue(node):
            return f"an output of '{node.name}'"
        case Member(owner, path):
            return f"{'.'.join(path)} of '{owner.name}'"
        case Formula():
            return "a size"
    return f"a value of type {type(value).__name__}"
