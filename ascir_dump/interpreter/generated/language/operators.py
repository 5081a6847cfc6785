"""Translated expressions, and how conversions and operators put them together."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ascir_dump.interpreter.generated.errors import CodeError, expect
from ascir_dump.interpreter.generated.language import numbers
from ascir_dump.interpreter.generated.machine.core import Frame
from ascir_dump.interpreter.generated.machine.lockstep import PerCore
from ascir_dump.interpreter.generated.machine.tensors import Tensor
from ascir_dump.model import dtypes

Closure = Callable[[Frame], Any]
INTEGER = int | PerCore | np.ndarray
"""The value of an integer may differ between cores, or between trips."""
_NUMBER = int | float


class Code(NamedTuple):
    run: Closure
    dtype: str | None = None
    """Of a number, which `run` is then sure to give. None for anything else."""
    element: str | None = None
    """The dtype of a tensor, or of what a pointer points to."""
    item: str | None = None
    """The dtype of the items of an array of numbers."""
    constant: float | None = None


def constant(value: float, dtype: str) -> Code:
    return Code(lambda frame: value, dtype, constant=value)


def applied(function: Callable[..., Any], dtype: str, *operands: Code) -> Code:
    """A function of numbers. Where those are constants, it is called now."""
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
        convert = numbers.converter(dtype)
        return applied(lambda number: convert(expect(number, _NUMBER)), dtype, code)
    if code.dtype != "i1" and dtypes.holds(dtype, code.dtype):
        return code._replace(dtype=dtype)
    return applied(numbers.wrapper(dtype), dtype, code)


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
    dtype = numbers.common_type(left.dtype, right.dtype)
    left, right = converted(left, dtype), converted(right, dtype)
    if operator in numbers.COMPARISONS:
        return applied(numbers.COMPARISONS[operator], "i1", left, right)
    meaning = (numbers.ON_FLOATS if dtypes.is_float(dtype) else numbers.ON_INTEGERS).get(operator)
    if meaning is None:
        raise CodeError(f"we do not know what {operator} means for {dtype}")
    if right.constant == (0 if operator in "+-" else 1) and operator in "+-*/":
        return left
    if dtypes.is_float(dtype):
        return applied(numbers.converter(dtype), dtype, applied(meaning, dtype, left, right))
    if (operator, left.constant) in (("+", 0), ("*", 1)):
        return right
    if left.constant is None or right.constant is None:
        return Code(_integer_closure(meaning, dtype, left.run, right), dtype)
    return applied(numbers.wrapper(dtype), dtype, applied(meaning, dtype, left, right))


def _integer_closure(meaning: Callable[[Any, Any], Any], dtype: str, left: Closure, right: Code) -> Closure:
    """Most of a kernel is this, so the usual case takes no further call. A loop's trips may come as an array."""
    wrap, bits = numbers.wrapper(dtype), dtypes.bits(dtype) or 0
    low, high = (0, 2**bits) if dtype.startswith("u") else (-(2 ** (bits - 1)), 2 ** (bits - 1))
    second, known = right.run, right.constant

    def run(frame: Frame) -> Any:
        value = meaning(left(frame), known or second(frame))
        if type(value) is int:
            return value if low <= value < high else wrap(value)
        return value if bits == 64 else wrap(value)

    return run


def _on_a_pointer(operator: str, left: Code, right: Code) -> Code:
    """One of the two may also be a number whose type we do not know."""
    if operator not in ("+", "-"):
        raise CodeError(f"we do not know what {operator} means for something that is no number")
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
        dtype = numbers.common_type(chosen.dtype, otherwise.dtype or chosen.dtype)
        chosen, otherwise = converted(chosen, dtype), converted(otherwise, dtype)
    holds, first, second = condition.run, chosen.run, otherwise.run
    return Code(lambda frame: first(frame) if holds(frame) else second(frame), chosen.dtype, chosen.element)
