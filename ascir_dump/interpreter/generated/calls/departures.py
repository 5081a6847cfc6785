"""Where a chip's library does not compute what an op means. All other numbers come from `interpreter.ops`."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ascir_dump.interpreter import ops
from ascir_dump.interpreter.arithmetic import REAL, Array, is_integer, widened
from ascir_dump.interpreter.generated.calls.table import Call
from ascir_dump.interpreter.generated.errors import require


def computed(call: Call, op: str, operands: Sequence[Array]) -> Array:
    require(ops.takes(op, operands))
    if quirk := _QUIRKS.get((call.frame.core.chip.arch, op)):
        return quirk_or_reference(call, op, quirk(*operands), lambda: _reference(op, *operands))
    return _reference(op, *operands)


def quirk_or_reference(call: Call, op: str, quirk: Array, reference: Callable[[], Array]) -> Array:
    """The library's result, unless the run is to show whether these quirks are all that is wrong."""
    core = call.frame.core
    if core.chip.library_quirks:
        return quirk
    if not np.array_equal(widened(quirk), widened(meant := reference()), equal_nan=True):
        arch = core.chip.arch
        warning = f"gives other values than {op} means for some inputs, as the library of arch {arch} is known to"
        core.chip.warnings.setdefault(core.line, warning)
    return meant


def _reference(op: str, *operands: Array) -> Array:
    return ops.apply(op, operands)[0]


def _in_half(op: str, x: Array, y: Array) -> Array:
    return _reference(op, REAL.convert(x, "f16"), REAL.convert(y, "f16")).astype(np.float16)


def _floor_of_quotient(x: Array, y: Array) -> Array:
    return _reference("FloorDiv", x, y) if is_integer(x) else _reference("Floor", _reference("Div", x, y))


def _remainder_in_floats(x: Array, y: Array) -> Array:
    if x.dtype == np.int32:
        x, y = x.astype(np.float32), y.astype(np.float32)
    return _reference("Remainder", x, y)


def _order_by_difference(op: str, x: Array, y: Array) -> Array:
    return (
        _reference(op, _reference("Sub", x, y), np.zeros((), x.dtype)) if x.dtype == np.int32 else _reference(op, x, y)
    )


def _zero_for_zero_divisor(x: Array, y: Array) -> Array:
    quotient = _reference("TruncDiv", x, y)
    return np.where(widened(y) == 0, np.zeros((), quotient.dtype), quotient)


def _one_degree(op: str, x: Array, degrees: Array) -> Array:
    return _reference(op, x, degrees.reshape(-1)[:1] if degrees.size else degrees)


_QUIRKS: dict[tuple[str, str], Callable[..., Array]] = {
    ("2201", "Where"): lambda mask, a, b: _reference("Where", mask == 1, a, b),
    ("2201", "LogicalAnd"): partial(_in_half, "Mul"),
    ("2201", "LogicalOr"): partial(_in_half, "Maximum"),
    ("2201", "FloorDiv"): _floor_of_quotient,
    ("2201", "Remainder"): _remainder_in_floats,
    **{("2201", op): partial(_order_by_difference, op) for op in ("Gt", "Ge", "Lt", "Le")},
    ("3510", "TruncDiv"): _zero_for_zero_divisor,
    **{("3510", op): partial(_one_degree, op) for op in ("LaguerrePolynomialL", "LegendrePolynomialP")},
}


def cast(call: Call, values: Array, dtype: str) -> Array:
    """Outside a vector function."""
    usual, arch = REAL.convert(values, dtype), call.frame.core.chip.arch
    if arch == "3510" and values.dtype == np.int16 and dtype == "i8":
        return quirk_or_reference(call, "Cast", values.clip(-128, 127).astype(np.int8), lambda: usual)
    if arch == "3510" and values.dtype == np.int32 and dtype == "f32":
        beyond = np.abs(usual.astype(np.float64)) > np.abs(values.astype(np.float64))
        towards_zero = np.where(beyond, np.nextafter(usual, np.float32(0)), usual)
        return quirk_or_reference(call, "Cast", towards_zero, lambda: usual)
    return usual
