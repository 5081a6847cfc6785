"""The library's functions of numbers, with which a kernel works out its sizes. They touch no memory."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from ascir_dump.interpreter.generated.errors import KernelFaultError, require
from ascir_dump.interpreter.generated.machine.registers import REGISTER
from ascir_dump.interpreter.generated.machine.tensors import BLOCK, element, round_up

CONSTANTS = {"ONE_BLK_SIZE": BLOCK, "ONE_REPEAT_BYTE_SIZE": REGISTER, "VECTOR_REG_WIDTH": REGISTER}
CONSTANTS |= {"MIX": 0, "AIC": 1, "AIV": 2, "g_coreType": 2}  # the kernels that we run are on vector cores


class ScalarFunction(NamedTuple):
    meaning: Callable[..., Any]
    dtype: str | None = None
    """Of its result. None: the common type of its arguments."""


def _nonzero(divisor: Any) -> Any:
    if divisor == 0:
        raise KernelFaultError("divides by zero")
    return divisor


def _power(a: Any, b: Any) -> Any:
    require(a > 0 or (b % 1 == 0 and (a < 0 or b >= 0)))
    return a**b if isinstance(b, int) and 0 <= b <= 64 else math.pow(a, b)


_FUNCTIONS = {
    "Rational": ScalarFunction(lambda a, b: a / _nonzero(b), "f32"),
    "Ceiling": ScalarFunction(lambda x: x if isinstance(x, int) else math.ceil(x - 1e-6), "u64"),
    "Floor": ScalarFunction(lambda x: math.floor(x), "i64"),
    "ConvertToUint32": ScalarFunction(lambda x: x if isinstance(x, int) else math.floor(x + 0.5), "u32"),
    "SizeAlign": ScalarFunction(lambda n, multiple: round_up(int(n), _nonzero(int(multiple))), "u32"),
    "GetVecLen": ScalarFunction(lambda: REGISTER, "u32"),
    "Max": ScalarFunction(lambda first, *others: max((first, *others))),
    "Min": ScalarFunction(lambda first, *others: min((first, *others))),
    "Sum": ScalarFunction(lambda first, *others: sum((first, *others))),
    "Mod": ScalarFunction(lambda a, b: a % _nonzero(b)),
    "Pow": ScalarFunction(_power),
}


@cache
def scalar_function(name: str, templates: tuple[str, ...]) -> ScalarFunction | None:
    """Some of these names also stand for calls on tensors. The arguments tell which is meant."""
    if name == "BlkAlign" and templates:
        up = element(templates[0]).up
        return ScalarFunction(lambda count: up(int(count)), "u32")
    if name == "AfInfinity" and templates:
        return ScalarFunction(lambda: math.inf, element(templates[0]).dtype)
    if name == "NumericLimits::QuietNaN" and templates:
        return ScalarFunction(lambda: math.nan, element(templates[0]).dtype)
    return _FUNCTIONS.get(name)
