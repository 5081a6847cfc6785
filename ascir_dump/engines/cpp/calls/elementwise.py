"""The calls that apply one op to each element, and where a chip's library does not compute what the op means."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ascir_dump.engines import REAL, Array, ops
from ascir_dump.engines.arithmetic import is_integer, widened
from ascir_dump.engines.cpp.calls.table import Call, means, plain_name, u32, values_of
from ascir_dump.engines.cpp.machine.tensors import BLOCK, PACKED, Extents, Tensor
from ascir_dump.engines.cpp.machine.ub import elements_to_end
from ascir_dump.errors import UNKNOWN_FORM, CodeError, expect, require
from ascir_dump.words import all_of

OPS_BY_CALL = {
    **{op: op for op in ops.ELEMENTWISE},
    "Max": "Maximum",
    "Min": "Minimum",
    "ShiftLeft": "LShift",
    "ShiftRight": "RShift",
    "IsNan": "Isnan",
    "Not": "BitwiseNot",
    "And": "BitwiseAnd",
    "Or": "BitwiseOr",
}
_CASTS = {f"{op}Extend": op for op in ("Cast", "Ceil2Int", "FloorToInt", "RoundToInt", "TruncToInt")}
_WITH_OTHER_ARGUMENTS = ("Cast", "Broadcast", "Transpose", "Pad", "RemovePad", "Where", "Select", "Frexp")
_PLAIN = {name: op for name, op in OPS_BY_CALL.items() if op not in _WITH_OTHER_ARGUMENTS}
_FLAT = {name + end: op for name, op in _PLAIN.items() for end in ("", "Extend") if name + end not in _CASTS}
_WITH_SCALAR = {name + end: op for name, op in _PLAIN.items() for end in ("s", "Extends", "ScalarExtend")}
_ROUNDINGS = {
    "CAST_FLOOR": "Floor",
    "CAST_CEIL": "Ceil",
    "CAST_RINT": "Round",
    "CAST_TRUNC": "Trunc",
    "CAST_NONE": "Cast",
}
_COMPARES = ("CompareExtend", "CompareScalarExtend")
Operand = Tensor | float


def computed(call: Call, op: str, operands: Sequence[Array]) -> Array:
    require(ops.takes(op, operands))
    if quirk := _QUIRKS.get((call.frame.core.chip.arch, op)):
        is_certain = op not in ("FloorDiv", "TruncDiv")
        return quirk_or_reference(call, op, operands, quirk(*operands), lambda: _reference(op, *operands), is_certain)
    return _reference(op, *operands)


def quirk_or_reference(
    call: Call,
    op: str,
    operands: Sequence[Array],
    quirk: Array,
    reference: Callable[[], Array],
    is_certain: bool = True,
) -> Array:
    """Gives the library's result, unless the run is to show whether such quirks are all that is wrong."""
    chip = call.frame.core.chip
    if chip.library_quirks == "all" or (chip.library_quirks == "certain" and is_certain):
        return quirk
    meant = reference()
    found, right, *given = (widened(x).ravel() for x in np.broadcast_arrays(quirk, meant, *operands))
    if is_certain and (wrong := np.flatnonzero((found != right) & (right == right))).size:
        *inputs, gives, means = (f"{x[wrong[0]].item() + 0:.10g}" for x in (*given, found, right))
        library = f"the library of arch {chip.arch} gives {gives} for {op} of {all_of(inputs)}"
        chip.quirks.setdefault(call.frame.core.line, f"{library}, and not {means}")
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
    if x.dtype == np.int32:
        x, y = _reference("Sub", x, y), np.zeros((), x.dtype)
    return _reference(op, x, y)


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
    """Casts as the library does outside a vector function."""
    usual, arch = REAL.convert(values, dtype), call.frame.core.chip.arch
    if arch == "3510" and values.dtype.kind == "i" and values.itemsize >= 4 and dtype == "f32":
        beyond = np.abs(usual.astype(np.float64)) > np.abs(values.astype(np.float64))
        towards_zero = np.where(beyond, np.nextafter(usual, np.float32(0)), usual)
        return quirk_or_reference(call, "Cast", [values], towards_zero, lambda: usual, is_certain=False)
    if not is_integer(usual) or (is_integer(values) and values.itemsize <= usual.itemsize):
        return usual
    # On 3510 the library makes most pairs wrap. These saturate unless a vector function has cleared a control bit.
    by_control_bit = values.dtype == np.int64 or dtype == "i64" or (values.dtype.name, dtype) == ("float32", "i8")
    if arch == "3510" and not by_control_bit and (values.dtype.name, dtype) != ("int16", "i8"):
        return usual
    is_certain = is_integer(values) and not (arch == "3510" and by_control_bit)
    return quirk_or_reference(call, "Cast", [values], _saturated(values, usual), lambda: usual, is_certain)


def _saturated(values: Array, wrapped: Array) -> Array:
    """Gives the nearest bound for a value that is out of range, and 0 for a NaN."""
    bounds, wide = np.iinfo(wrapped.dtype), widened(values)
    low, high, zero = np.array([bounds.min, bounds.max, 0], wrapped.dtype)
    return np.where(wide != wide, zero, np.where(wide >= bounds.max, high, np.where(wide <= bounds.min, low, wrapped)))


@means("Rsqrt", "RsqrtExtend")
def _rsqrt(call: Call, to: Tensor, x: Tensor, ones: Tensor, count: int) -> None:
    """Arch 2201's Rsqrt. Like its LogicalNot, it gets a block that should hold 1, and uses what that does hold."""
    one, values = ones.read((1,)), x.read((u32(count),))
    to.write(computed(call, "Div", [one, computed(call, "Sqrt", [values])]), (u32(count),))


@means("LogicalNot", "LogicalNotExtend")
def _logical_not(call: Call, to: Tensor, x: Tensor, ones: Tensor, count: int) -> None:
    one, values = ones.read((1,)), x.read((u32(count),))
    magnitudes = computed(call, "Abs", [values.astype(one.dtype)])
    result = computed(call, "Sub", [one, computed(call, "Minimum", [magnitudes, one])])
    meant = np.where(widened(one) == 1, (values == 0).astype(result.dtype), result)
    to.write(quirk_or_reference(call, "LogicalNot", [values], result, lambda: meant), (u32(count),))


@means(*_FLAT)
def _flat(call: Call, to: Tensor, first: Tensor | float, *others: Tensor | float) -> None:
    """Applies an op to as many elements as the last argument says. A number has the type of the first tensor."""
    *operands, count = first, *others
    op, shape = _FLAT.get(call.name) or _WITH_SCALAR[call.name], (u32(expect(count, int)),)
    element = next((x for x in operands if isinstance(x, Tensor)), to).element
    values = [values_of(x, element, shape) for x in operands]
    if "Chebyshev" in op and len(values) == 1:
        values.append(np.asarray(call.number(-1)))
    to.write(computed(call, op, values), shape)


@means(*_WITH_SCALAR)
def _with_scalar(call: Call, to: Tensor, x: Tensor | float, y: Tensor | float, count: int | None = None) -> None:
    """Applies an op with a scalar, on the left if the last template argument is `false`. Two scalars have no count."""
    if call.templates[-1:] == ("false",):
        x, y = y, x
    _flat(call, to, x, y, elements_to_end(to) if count is None else count)


@means("Frexp", "FrexpExtend")
def _frexp(call: Call, mantissa: Tensor, exponent: Tensor, x: Tensor, count: int) -> None:
    for to, values in zip((mantissa, exponent), ops.apply("Frexp", [x.read((u32(count),))]), strict=True):
        to.write(values, values.shape[:1])


@means("BinaryBrcInlineApiWithTwoVectorizedAxis")
def _row_by_row(call: Call, to: Tensor, x: Tensor, y: Tensor, *arguments: Any) -> None:
    """Applies an op to rows. An operand whose flag is 0 repeats its first row."""
    require(len(arguments) > 5 and all(isinstance(x, int | float) and abs(x) < np.inf for x in arguments[:5]))
    rows, length, x_moves, y_moves, pitch = (u32(int(number)) for number in arguments[:5])
    name = plain_name(str(arguments[-1]))
    if name not in OPS_BY_CALL:
        raise CodeError(f"we do not know what {name} computes")
    operands = [z.read((rows, length), (pitch if moves else 0, 1)) for z, moves in ((x, x_moves), (y, y_moves))]
    to.write(computed(call, OPS_BY_CALL[name], operands), (rows, length), (pitch, 1))


@means(*_CASTS)
def _cast(call: Call, to: Tensor, x: Tensor, count: int) -> None:
    _cast_strided(call, to, x, (u32(count),), PACKED, PACKED)


@means(*_CASTS)
def _cast_rows(call: Call, to: Tensor, x: Tensor, rows: int, length: int, x_pitch: int, pitch: int, _: object) -> None:
    _cast_strided(call, to, x, (u32(rows), u32(length)), (u32(pitch), 1), (u32(x_pitch), 1))


@means(*_CASTS)
def _cast_strided(call: Call, to: Tensor, x: Tensor, shape: Extents, strides: Extents, steps: Extents) -> None:
    (values,) = ops.apply(_CASTS[call.name], [x.read(shape, steps)])
    to.write(cast(call, values, to.element.dtype), shape, strides)


@means("Cast")
def _rounded(call: Call, to: Tensor, x: Tensor, mode: str, count: int) -> None:
    """Casts with a rounding mode, which matters where the result has an integer type or the operand's own."""
    is_integral = to.element.numpy.kind in "iu" or to.element == x.element
    if mode not in _ROUNDINGS or not (is_integral or mode in ("CAST_RINT", "CAST_NONE")):
        raise CodeError(f"we do not know how {mode} rounds {x.element.dtype} to {to.element.dtype}")
    (values,) = ops.apply(_ROUNDINGS[mode] if is_integral else "Cast", [x.read((u32(count),))])
    to.write(cast(call, values, to.element.dtype), (u32(count),))


def comparison(mode: str) -> str:
    """The op for a CMPMODE."""
    require(mode in ("EQ", "NE", "GT", "GE", "LT", "LE"))
    return mode.capitalize()


def _u16(numbers: Extents) -> list[int]:
    return [number & 0xFFFF for number in numbers]


def _is_one_block(y: Tensor) -> bool:
    """Whether the operand is one block. The library takes that for a scalar, and any other for a tensor."""
    return elements_to_end(y) * y.element.size == BLOCK


@means(*_COMPARES)
def _compare(call: Call, to: Tensor, x: Tensor, y: Operand, mode: str, count: int) -> None:
    shape = (u32(count),)
    right = values_of(y, x.element, shape)
    to.write(computed(call, comparison(mode), [x.read(shape), right]), shape)


@means(*_COMPARES)
def _compare_rows(call: Call, to: Tensor, x: Tensor, y: Operand, rows: int, length: int, step: int, pitch: int) -> None:
    shape, steps = (u32(rows), u32(length)), (u32(step), 1)
    if isinstance(y, Tensor) and _is_one_block(y):
        per_block = BLOCK // y.element.size
        right = y.read((-(-shape[1] // per_block), per_block), (0, 1)).reshape(-1)[: shape[1]]
    else:
        right = values_of(y, x.element, shape, steps)
    to.write(computed(call, comparison(call.template(-1)), [x.read(shape, steps), right]), shape, (u32(pitch), 1))


@means(*_COMPARES)
def _compare_strided(call: Call, to: Tensor, x: Tensor, y: Operand, *sizes: Extents) -> None:
    require(len(sizes) == 3)
    shape, strides, steps = map(_u16, sizes)
    right = values_of(y, x.element, shape, steps)
    if len(shape) == 2 and isinstance(y, Tensor) and _is_one_block(y):
        right = _first_element(call, y, right)
    to.write(computed(call, comparison(call.template(-1)), [x.read(shape, steps), right]), shape, strides)


def _first_element(call: Call, y: Tensor, as_a_tensor: Array) -> Array:
    """The operand as a scalar. A tensor of one short row is taken for one too, which is the library's mistake."""
    first = np.broadcast_to(y.read((1, 1), (0, 0)), as_a_tensor.shape)
    if as_a_tensor.shape[0] != 1 or as_a_tensor.shape[1] * y.element.size > BLOCK:
        return first
    return quirk_or_reference(call, "the second operand of Compare", [as_a_tensor], first, lambda: as_a_tensor)


@means("Where", "WhereExtend", "Select", "SelectExtend")
def _where(call: Call, to: Tensor, mask: Tensor, a: Operand, b: Operand, *sizes: float | Extents) -> None:
    """Selects by a mask, with a count, rows or strides. A template argument `true` makes that operand a scalar."""
    shape: Extents
    layouts: list[Extents]
    match sizes:
        case (int(count),):
            shape, layouts = (u32(count),), [PACKED] * 4
        case (int(rows), int(length), int(pitch), int(mask_pitch), int(a_pitch), int(b_pitch), _):
            shape, layouts = (u32(rows), u32(length)), [(u32(n), 1) for n in (pitch, mask_pitch, a_pitch, b_pitch)]
        case (list(extents), list(strides), list(mask_strides), list(steps)):
            shape, layouts = _u16(extents), list(map(_u16, (strides, mask_strides, steps, steps)))
        case _:
            raise CodeError(UNKNOWN_FORM)
    flags = [flag == "true" for flag in call.templates[:2]] if len(call.templates) > 1 else [False, False]
    operands = [mask.read(shape, layouts[1])]
    for x, is_scalar, layout in zip((a, b), flags, layouts[2:], strict=True):
        operands.append(values_of(x, to.element, (1,)) if is_scalar else values_of(x, to.element, shape, layout))
    to.write(computed(call, "Where", operands), shape, layouts[0])
