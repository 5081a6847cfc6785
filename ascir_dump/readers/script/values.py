"""What the names of a builder script can stand for, and arithmetic on those: on sizes it is exact."""

import ast
import math
import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.expr import Expr, Formula, const, floor, modulo, parse
from ascir_dump.expr.functions import call
from ascir_dump.expr.size import spell
from ascir_dump.model import Attr, Axis, SizeVar
from ascir_dump.words import quote

FUNCTIONS = ("Max", "Min", "Mod", "Ceiling", "Floor", "Rational", "Pow", "max", "min")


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
    """The graph that an AscBackend stands for."""
    unbound: dict[str, int] = field(default_factory=dict)
    """The line of each attribute that is set on it and that the binding lacks."""

    @property
    def is_stub(self) -> bool:
        """Whether the inductor could not express the op. It then writes its own name for it, in lower case."""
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


_Operation = Callable[[Any, Any], Any]
# operator: (on numbers, on sizes)
_OPERATORS: dict[type[ast.operator], tuple[_Operation, _Operation]] = {
    ast.Add: (operator.add, operator.add),
    ast.Sub: (operator.sub, operator.sub),
    ast.Mult: (operator.mul, operator.mul),
    ast.Div: (operator.truediv, operator.truediv),
    ast.FloorDiv: (operator.floordiv, lambda a, b: floor(a / b)),
    ast.Mod: (operator.mod, modulo),
    ast.Pow: (operator.pow, lambda a, b: call("Pow", [a, b])),
}


def formula(value: object) -> Formula:
    if isinstance(value, Formula):
        return value
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return const(int(value))
    raise NotFollowedError(f"{describe(value)} where a size is expected")


def _operand(value: float | Formula) -> Formula:
    """Converts an operand of arithmetic on sizes. It may be a fraction, as in the value of an IndexExpr."""
    return const(Fraction(str(value))) if isinstance(value, float) and math.isfinite(value) else formula(value)


def size(value: object) -> Expr:
    """Converts a value to a size, spelled as the compiler would print it."""
    if isinstance(value, Expr):
        return value
    computed = formula(value)
    if not computed.known:
        raise InputError("this size divides by zero, or is past the limits on its magnitude")
    return parse(spell(computed))


def foreign(*operands: object) -> Foreign:
    """Gives the result of a computation that we do not follow. It is undefined if an operand is."""
    return next((value for value in operands if isinstance(value, Undefined)), Foreign())


def apply(function: str, args: list[Any]) -> Formula | Foreign:
    if any(isinstance(arg, Foreign | list | str) for arg in args) and not is_part(args):
        return foreign(*args)
    name = function.capitalize()
    if len(args) != (1 if name in ("Ceiling", "Floor") else 2) and not (name in ("Max", "Min") and args):
        raise InputError(f"{function}() cannot take {len(args)} arguments")
    return call(name, [formula(arg) for arg in args])


def arithmetic(op: ast.operator, left: Any, right: Any) -> Any:
    if isinstance(op, ast.Add) and any(isinstance(left, kind) and isinstance(right, kind) for kind in (list, str)):
        return left + right
    if isinstance(op, ast.Mult) and isinstance(left, list) and isinstance(right, int) and right <= limits.RANK:
        return left * right
    numeric = all(isinstance(value, int | float | Formula) for value in (left, right))
    if not numeric or type(op) not in _OPERATORS:
        if is_part([value for value in (left, right) if not (isinstance(value, TensorValue) and value.node.is_stub)]):
            raise NotFollowedError(f"arithmetic on {describe(left if is_part(left) else right)}")
        return foreign(left, right)
    on_numbers, on_sizes = _OPERATORS[type(op)]
    exponent: Any = right.value if isinstance(right, Formula) else right
    if isinstance(op, ast.Pow) and abs(exponent or 0) > limits.EXPONENT:
        raise InputError(f"an exponent is past the limit of {limits.EXPONENT}")
    if isinstance(left, Formula) or isinstance(right, Formula):
        return on_sizes(_operand(left), _operand(right))
    try:
        result = on_numbers(left, right)
    except ArithmeticError as error:
        raise InputError(f"the arithmetic fails: {quote(str(error))}") from None
    if isinstance(result, int) and abs(result) >= 10**limits.NUMBER_DIGITS:
        raise InputError(f"a number is past the limit of {limits.NUMBER_DIGITS} digits")
    return result
