"""The calls that apply one op to consecutive elements, padding included; and the Casts."""

from typing import Any

import numpy as np

from ascir_dump.interpreter import ops
from ascir_dump.interpreter.generated.calls.departures import cast, computed
from ascir_dump.interpreter.generated.calls.table import Call, means, plain_name, u32, values_of
from ascir_dump.interpreter.generated.errors import CodeError, expect, require
from ascir_dump.interpreter.generated.machine.tensors import PACKED, Extents, Tensor
from ascir_dump.interpreter.generated.machine.ub import elements_to_end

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


@means("Rsqrt", "RsqrtExtend")
def _rsqrt(call: Call, to: Tensor, x: Tensor, ones: Tensor, count: int) -> None:
    """On arch 2201, Rsqrt and LogicalNot get a block that should hold 1, and compute with what it does hold."""
    one, values = ones.read((1,)), x.read((u32(count),))
    to.write(computed(call, "Div", [one, computed(call, "Sqrt", [values])]), (u32(count),))


@means("LogicalNot", "LogicalNotExtend")
def _logical_not(call: Call, to: Tensor, x: Tensor, ones: Tensor, count: int) -> None:
    one, values = ones.read((1,)), x.read((u32(count),))
    magnitudes = computed(call, "Abs", [values.astype(one.dtype)])
    to.write(computed(call, "Sub", [one, computed(call, "Minimum", [magnitudes, one])]), (u32(count),))


@means(*_FLAT)
def _flat(call: Call, to: Tensor, first: Tensor | float, *others: Tensor | float) -> None:
    """The last argument is the count. A number among the operands has the type of the first tensor."""
    *operands, count = first, *others
    op, shape = _FLAT.get(call.name) or _WITH_SCALAR[call.name], (u32(expect(count, int)),)
    element = next((x for x in operands if isinstance(x, Tensor)), to).element
    values = [values_of(x, element, shape) for x in operands]
    if "Chebyshev" in op and len(values) == 1:
        values.append(np.asarray(call.number(-1)))
    to.write(computed(call, op, values), shape)


@means(*_WITH_SCALAR)
def _with_scalar(call: Call, to: Tensor, x: Tensor | float, y: Tensor | float, count: int | None = None) -> None:
    """A last template argument `false` puts the scalar on the left. Two scalars come with no count."""
    if call.templates[-1:] == ("false",):
        x, y = y, x
    _flat(call, to, x, y, elements_to_end(to) if count is None else count)


@means("Frexp", "FrexpExtend")
def _frexp(call: Call, mantissa: Tensor, exponent: Tensor, x: Tensor, count: int) -> None:
    for to, values in zip((mantissa, exponent), ops.apply("Frexp", [x.read((u32(count),))]), strict=True):
        to.write(values, values.shape[:1])


@means("BinaryBrcInlineApiWithTwoVectorizedAxis")
def _row_by_row(call: Call, to: Tensor, x: Tensor, y: Tensor, *arguments: Any) -> None:
    """An operand whose flag is 0 repeats its first row."""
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
    """The mode counts where the result is a whole number: of an integer type, or of the operand's own."""
    is_integral = to.element.numpy.kind in "iu" or to.element == x.element
    if mode not in _ROUNDINGS or not (is_integral or mode in ("CAST_RINT", "CAST_NONE")):
        raise CodeError(f"we do not know how {mode} rounds {x.element.dtype} to {to.element.dtype}")
    (values,) = ops.apply(_ROUNDINGS[mode] if is_integral else "Cast", [x.read((u32(count),))])
    to.write(cast(call, values, to.element.dtype), (u32(count),))
