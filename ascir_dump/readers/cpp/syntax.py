"""The part of C++ that the code generator writes.

Equal pieces of text give the same object, in whichever function they stand. So only statements know their line.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Union

Expression = Union[
    "Number", "Name", "Member", "Index", "Unary", "Binary", "Conditional", "Cast", "SizeOf", "Call", "Braces"
]


class Type(NamedTuple):
    name: str
    """Without its namespace."""
    templates: tuple[str, ...] = ()
    pointer: bool = False


class Number(NamedTuple):
    text: str


class Name(NamedTuple):
    name: str
    """With its namespace."""
    templates: tuple[str, ...] = ()


class Member(NamedTuple):
    """After a dot or an arrow."""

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


class Braces(NamedTuple):
    items: tuple[Expression, ...]
    fields: tuple[str, ...] = ()
    """The name of each item, where they have names."""


class Declaration(NamedTuple):
    type: Type
    name: str
    value: Expression | None = None
    is_array: bool = False
    is_static: bool = False


class Assignment(NamedTuple):
    """`x += y` and `x++` are written out."""

    target: Expression
    value: Expression


@dataclass(frozen=True, eq=False)
class Action:
    """What a statement of one line does, or the condition of an `if` or a `for`."""

    what: Declaration | Assignment | Expression
    words: tuple[str, ...]
    """Each name in its text, once."""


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
    """With each `else if` that follows it."""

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


def loops_in(block: Block) -> Iterator[For]:
    for node in block.statements:
        if isinstance(node, For):
            yield node
        for inner in _blocks_of(node):
            yield from loops_in(inner)


def actions_in(block: Block) -> Iterator[Action]:
    """Those of its statements, at any depth. Conditions and the heads of loops are left out."""
    for node in block.statements:
        if isinstance(node, Simple):
            yield node.action
        else:
            for inner in _blocks_of(node):
                yield from actions_in(inner)


def _blocks_of(node: Statement) -> list[Block]:
    if isinstance(node, If):
        return [branch.body for branch in node.branches] + ([node.otherwise] if node.otherwise else [])
    return [node.body] if isinstance(node, For) else [node] if isinstance(node, Block) else []
