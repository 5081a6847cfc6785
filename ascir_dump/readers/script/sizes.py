"""Arithmetic in a builder script: on Python numbers as Python does it, and on sizes exactly."""

import ast
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.expr import Expr, Formula, const, floor, modulo, parse
from ascir_dump.expr.functions import call
from ascir_dump.expr.spelling import spell
from ascir_dump.readers.script.values import Foreign, NotFollowedError, TensorValue, Undefined, describe, is_part
from ascir_dump.words import quote

FUNCTIONS = {name: name for name in ("Max", "Min", "Mod", "Ceiling", "Floor", "Rational", "Pow")}
FUNCTIONS |= {"max": "Max", "min": "Min"}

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
    """A factor of a size may be a fraction, as in the value of an IndexExpr."""
    return const(Fraction(str(value))) if isinstance(value, float) and math.isfinite(value) else formula(value)


def size(value: object) -> Expr:
    """As the compiler would print it."""
    if isinstance(value, Expr):
        return value
    computed = formula(value)
    if not computed.known:
        raise InputError("this size divides by zero, or is past the limits on its magnitude")
    return parse(spell(computed))


def foreign(*operands: object) -> Foreign:
    """What is computed from something that we do not follow."""
    return next((value for value in operands if isinstance(value, Undefined)), Foreign())


def apply(function: str, args: list[Any]) -> Formula | Foreign:
    if any(isinstance(arg, Foreign | list | str) for arg in args) and not is_part(args):
        return foreign(*args)
    name = FUNCTIONS[function]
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
