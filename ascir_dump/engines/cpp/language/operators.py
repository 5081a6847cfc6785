"""C++'s arithmetic: literals, conversions and operators. A type is one of our dtypes, and a value a Python number."""

import math
import operator
import re
from collections.abc import Callable
from ctypes import c_float
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ascir_dump import limits
from ascir_dump.engines import REAL
from ascir_dump.engines.cpp.machine.core import Frame, PerCore
from ascir_dump.engines.cpp.machine.tensors import Tensor
from ascir_dump.errors import CodeError, KernelFaultError, expect
from ascir_dump.model import dtypes
from ascir_dump.words import quote

_INTEGER = re.compile(r"([-+]?)(0x[0-9a-f]+|\d+)(u?)(l*)(u?)")
_FLOAT = re.compile(r"([-+]?[\d.]+(?:e[-+]?\d+)?)([fl]?)")
_RANKS = ("i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64")

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
Closure = Callable[[Frame], Any]
INTEGER = int | PerCore | np.ndarray
"""The value of an integer may differ between cores, or between trips."""
_NUMBER = int | float


def literal(text: str) -> tuple[float, str]:
    """The value and the type of a literal."""
    if text in ("true", "false"):
        return text == "true", "i1"
    if found := _INTEGER.fullmatch(text.lower()):
        if len(text) > limits.NUMBER_DIGITS:
            raise CodeError(f"we cannot read the number {quote(text)}")
        sign, digits, unsigned, long, unsigned_too = found.groups()
        value = int(digits, 16 if "x" in digits else 10)
        if unsigned or unsigned_too:
            dtype = "u64" if long or value >= 2**32 else "u32"
        else:
            dtype = "u64" if value >= 2**63 else "i64" if long or value >= 2**31 else "i32"
        return converter(dtype)(-value if sign == "-" else value), dtype
    if (found := _FLOAT.fullmatch(text.lower())) and found[1].count(".") <= 1:
        dtype = "f32" if found[2] == "f" else "f64"
        return converter(dtype)(float(found[1])), dtype
    raise CodeError(f"we cannot read the number {quote(text)}")


def common_type(*types: str) -> str:
    """What the usual arithmetic conversions give. Anything narrower than an int becomes one."""
    return max((dtype if dtype in _RANKS else "i32" for dtype in types), key=_RANKS.index)


@cache
def wrapper(dtype: str) -> Callable[[Any], Any]:
    """A function that wraps any integer to this type. It takes an array too, unless the type has 64 bits."""
    size = 2 ** (dtypes.bits(dtype) or 0)
    mask, half = size - 1, size // 2
    if dtype.startswith("u"):
        return lambda number: number & mask
    return lambda number: ((number + half) & mask) - half


@cache
def converter(dtype: str) -> Callable[[Any], Any]:
    """A function that converts any number. A float that no integer holds gives 0, our choice: C++ has no rule."""
    if dtype == "i1":
        return bool
    if dtype == "f64":
        return float
    if dtype == "f32":
        return lambda number: c_float(number).value
    if dtypes.is_any_float(dtype):
        return lambda number: float(REAL.convert(np.asarray(float(number)), dtype))
    wrap = wrapper(dtype)
    return lambda number: wrap(int(number)) if math.isfinite(number) else 0


def quotient(a: int, b: int) -> int:
    if b == 0:
        raise KernelFaultError("divides by zero")
    return a // b if (a < 0) == (b < 0) else -(-a // b)


ON_INTEGERS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": quotient,
    "%": lambda a, b: a - quotient(a, b) * b,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda a, b: a << (b % 64),
    ">>": lambda a, b: a >> (b % 64),
}
ON_FLOATS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b else float(np.divide(a, b)),
}


class Code(NamedTuple):
    run: Closure
    dtype: str | None = None
    """The type of a number, which `run` is then sure to give. None for anything else."""
    element: str | None = None
    """The dtype of a tensor, or of what a pointer points to."""
    item: str | None = None
    """The dtype of the items of an array of numbers."""
    constant: float | None = None


def constant(value: float, dtype: str) -> Code:
    return Code(lambda frame: value, dtype, constant=value)


def applied(function: Callable[..., Any], dtype: str, *operands: Code) -> Code:
    """Applies a function to numbers. Where those are constants, it is called now."""
    if all(operand.constant is not None for operand in operands):
        try:
            return constant(function(*(operand.constant for operand in operands)), dtype)
        except (CodeError, OverflowError):
            pass  # it fails again if it is ever reached
    if len(operands) == 1:
        only = operands[0].run
        return Code(lambda frame: function(only(frame)), dtype)
    if len(operands) == 2:
        left, right = operands[0].run, operands[1].run
        return Code(lambda frame: function(left(frame), right(frame)), dtype)
    runs = [operand.run for operand in operands]
    return Code(lambda frame: function(*[run(frame) for run in runs]), dtype)


def converted(code: Code, dtype: str) -> Code:
    if code.dtype == dtype:
        return code
    if code.dtype is None or dtype == "i1" or dtypes.is_any_float(dtype) or dtypes.is_any_float(code.dtype):
        convert = converter(dtype)
        return applied(lambda number: convert(expect(number, _NUMBER)), dtype, code)
    if code.dtype != "i1" and dtypes.holds(dtype, code.dtype):
        return code._replace(dtype=dtype)
    return applied(wrapper(dtype), dtype, code)


def unary(operator: str, operand: Code) -> Code:
    if operator == "!":
        return applied(lambda value: not value, "i1", operand)
    if operand.dtype is None or operator in ("&", "*"):
        return operand  # an object and its address are one to us
    if operator == "~":
        return binary("-", constant(-1, "i32"), operand)
    return binary("*", constant(-1 if operator == "-" else 1, "i32"), operand)


def binary(operator: str, left: Code, right: Code) -> Code:
    first, second = left.run, right.run
    if operator == "&&":
        return Code(lambda frame: bool(first(frame) and second(frame)), "i1")
    if operator == "||":
        return Code(lambda frame: bool(first(frame) or second(frame)), "i1")
    if left.dtype is None or right.dtype is None:
        return _on_a_pointer(operator, left, right)
    dtype = common_type(left.dtype, right.dtype)
    if operator in ("<<", ">>") and not dtypes.is_float(dtype):
        dtype = common_type(left.dtype)  # the type of the count does not matter
    left, right = converted(left, dtype), converted(right, dtype)
    if operator in COMPARISONS:
        return applied(COMPARISONS[operator], "i1", left, right)
    meaning = (ON_FLOATS if dtypes.is_float(dtype) else ON_INTEGERS).get(operator)
    if meaning is None:
        raise CodeError(f"we do not know what {operator} means for {dtype}")
    if right.constant == (0 if operator in "+-" else 1) and operator in "+-*/":
        return left
    if dtypes.is_float(dtype):
        return applied(converter(dtype), dtype, applied(meaning, dtype, left, right))
    if (operator, left.constant) in (("+", 0), ("*", 1)):
        return right
    if left.constant is None or right.constant is None:
        return Code(_integer_closure(meaning, dtype, left.run, right), dtype)
    return applied(wrapper(dtype), dtype, applied(meaning, dtype, left, right))


def _integer_closure(meaning: Callable[[Any, Any], Any], dtype: str, left: Closure, right: Code) -> Closure:
    """An operator on integers, with few calls since most of a kernel is this. Trips may come as an array."""
    wrap, bits = wrapper(dtype), dtypes.bits(dtype) or 0
    low, high = (0, 2**bits) if dtype.startswith("u") else (-(2 ** (bits - 1)), 2 ** (bits - 1))
    second, known = right.run, right.constant

    def run(frame: Frame) -> Any:
        value = meaning(left(frame), known or second(frame))
        if type(value) is int:
            return value if low <= value < high else wrap(value)
        return value if bits == 64 else wrap(value)

    return run


def _on_a_pointer(operator: str, left: Code, right: Code) -> Code:
    """Adds to or subtracts from a pointer. Either operand may also be a number whose type we do not know."""
    if operator not in ("+", "-"):
        raise CodeError(f"we do not know what {operator} means for something that is not a number")
    first, second, sign = left.run, right.run, 1 if operator == "+" else -1

    def run(frame: Frame) -> Any:
        a, b = first(frame), second(frame)
        if isinstance(a, Tensor):
            return a[expect(b, INTEGER) if sign == 1 else -expect(b, INTEGER)]
        if isinstance(b, Tensor) and sign == 1:
            return b[expect(a, INTEGER)]
        return expect(a, _NUMBER) + sign * expect(b, _NUMBER)

    return left if right.constant == 0 else Code(run, None, left.element)


def conditional(condition: Code, chosen: Code, otherwise: Code) -> Code:
    if chosen.dtype and chosen.dtype != otherwise.dtype:
        dtype = common_type(chosen.dtype, otherwise.dtype or chosen.dtype)
        chosen, otherwise = converted(chosen, dtype), converted(otherwise, dtype)
    holds, first, second = condition.run, chosen.run, otherwise.run
    return Code(lambda frame: first(frame) if holds(frame) else second(frame), chosen.dtype, chosen.element)
