"""C++'s arithmetic: literals, conversions and operators. A type is one of our dtypes, and a value a Python number."""

import math
import operator
import re
from collections.abc import Callable
from ctypes import c_float
from functools import cache
from typing import Any

import numpy as np

from ascir_dump import limits
from ascir_dump.interpreter.arithmetic import REAL
from ascir_dump.interpreter.generated.errors import CodeError, KernelFaultError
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


def literal(text: str) -> tuple[float, str]:
    """Its value and its type."""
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
    """From any integer to this integer type. It works on an array of them too, unless the type has 64 bits."""
    size = 2 ** (dtypes.bits(dtype) or 0)
    mask, half = size - 1, size // 2
    if dtype.startswith("u"):
        return lambda number: number & mask
    return lambda number: ((number + half) & mask) - half


@cache
def converter(dtype: str) -> Callable[[Any], Any]:
    """From a number of any type. A float that no integer holds gives 0, which is a choice: C++ has no rule."""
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


def remainder(a: int, b: int) -> int:
    return a - quotient(a, b) * b


def float_quotient(a: float, b: float) -> float:
    return a / b if b else float(np.divide(a, b))


ON_INTEGERS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": quotient,
    "%": remainder,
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
    "/": float_quotient,
}
