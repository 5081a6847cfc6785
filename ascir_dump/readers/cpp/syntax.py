"""The part of C++ that the code generator writes.

Equal pieces of text give the same object, in whichever function they stand. So only statements know their line.
"""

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
