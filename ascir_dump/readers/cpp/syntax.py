"""The part of C++ that the code generator writes.

Equal pieces of text give the same object, in whichever function they stand. So only statements know their line.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Union

from ascir_dump.errors import InputError

TILING_DATA = "t"
"""What every generated function calls its tiling data."""

Expression = Union[
    "Number", "Name", "Member", "Index", "Unary", "Binary", "Conditional", "Cast", "SizeOf", "Call", "Braces"
]


class NoCppError(InputError):
    """Text that no C++ compiler accepts, whatever its headers declare."""


class Type(NamedTuple):
    name: str
    """The name without its namespace."""
    templates: tuple[str, ...] = ()
    pointer: bool = False


class Number(NamedTuple):
    text: str


class Name(NamedTuple):
    name: str
    """The name with its namespace."""
    templates: tuple[str, ...] = ()


class Member(NamedTuple):
    """A name after a dot or an arrow."""

    owner: Expression
    name: str
    templates: tuple[str, ...] = ()


class Index(NamedTuple):
    owner: Expression
    position: Expression


class Unary(NamedTuple):
    operator: str
    operand: Expression


class Binary(NamedTuple):
    operator: str
    left: Expression
    right: Expression


class Conditional(NamedTuple):
    condition: Expression
    chosen: Expression
    otherwise: Expression


class Cast(NamedTuple):
    type: Type
    operand: Expression


class SizeOf(NamedTuple):
    type: Type


class Call(NamedTuple):
    callee: Name | Member
    arguments: tuple[Expression, ...]

    @property
    def bare_name(self) -> str:
        """The callee's name without its namespace."""
        return self.callee.name.rpartition("::")[2]

    @property
    def destination(self) -> str:
        """The variable in its first argument, where the library puts a result. Empty if there is none."""
        first = parts_of(self.arguments[0]) if self.arguments else []
        return next((part.name for part in first if isinstance(part, Name)), "")


class Braces(NamedTuple):
    items: tuple[Expression, ...]
    fields: tuple[str, ...] = ()
    """The name of each item, where they have names. A member of a member has a dot in it."""


class Declaration(NamedTuple):
    type: Type
    name: str
    value: Expression | None = None
    is_array: bool = False
    is_static: bool = False
    is_const: bool = False


class Assignment(NamedTuple):
    """A plain assignment. `x += y` and `x++` are written out as one."""

    target: Expression
    value: Expression


@dataclass(frozen=True, eq=False)
class Action:
    """What a simple statement does, or the condition of an `if` or a `for`."""

    what: Declaration | Assignment | Expression

    @cached_property
    def parts(self) -> list[Any]:
        return parts_of(self.what)

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Each name that it declares or uses, once and in order. A member's has a dot before it."""
        named = (part for part in self.parts if isinstance(part, Declaration | Name | Member))
        return tuple(dict.fromkeys(f".{part.name}" if isinstance(part, Member) else part.name for part in named))

    @cached_property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @cached_property
    def fields(self) -> list[str]:
        """The fields of the tiling data that it reads."""
        return [part.name for part in self.parts if isinstance(part, Member) and part.owner == Name(TILING_DATA)]


Statement = Union["Simple", "Block", "If", "For", "Return"]


class Simple(NamedTuple):
    line: int
    action: Action


class Block(NamedTuple):
    line: int
    statements: tuple[Statement, ...]


class Branch(NamedTuple):
    line: int
    condition: Action
    body: Block


class If(NamedTuple):
    """An `if`, together with each `else if` that follows it."""

    line: int
    branches: tuple[Branch, ...]
    otherwise: Block | None


class For(NamedTuple):
    line: int
    start: Action
    condition: Action
    step: Action
    body: Block


class Return(NamedTuple):
    line: int


class Definition(NamedTuple):
    parameters: tuple[Declaration, ...]
    body: Block


def root_name(node: Expression) -> str:
    """The `x` of `x[i]` or `x.y`. Empty if it starts with no name."""
    while isinstance(node, Index | Member):
        node = node.owner
    return node.name if isinstance(node, Name) else ""


def parts_of(root: tuple[Any, ...]) -> list[Any]:
    """The node and all that lies below it, from left to right."""
    found: list[object] = []
    pending: list[tuple[object, ...]] = [root]
    while pending:
        node = pending.pop()
        if type(node) is not tuple:
            found.append(node)
        if not isinstance(node, Name | Number | Type):
            pending += [part for part in reversed(node) if isinstance(part, tuple)]
    return found


def statements_in(block: Block) -> Iterator[Statement]:
    """Yields each statement at any depth, an outer one before those within it."""
    for node in block.statements:
        yield node
        for inner in blocks_of(node):
            yield from statements_in(inner)


def everything_in(block: Block) -> Iterator[Simple]:
    """Yields each action at any depth, conditions and the heads of loops included."""
    for node in statements_in(block):
        if isinstance(node, Simple):
            yield node
        elif isinstance(node, If):
            yield from (Simple(branch.line, branch.condition) for branch in node.branches)
        elif isinstance(node, For):
            yield from (Simple(node.line, part) for part in (node.start, node.condition, node.step))


def actions_in(block: Block) -> list[Action]:
    """Lists the actions of its statements, at any depth. Conditions and the heads of loops are left out."""
    return [node.action for node in statements_in(block) if isinstance(node, Simple)]


def blocks_of(node: Statement) -> list[Block]:
    if isinstance(node, If):
        return [branch.body for branch in node.branches] + ([node.otherwise] if node.otherwise else [])
    return [node.body] if isinstance(node, For) else [node] if isinstance(node, Block) else []
