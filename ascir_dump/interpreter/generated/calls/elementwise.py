"""The calls that apply one op to consecutive elements, padding included; and the Casts."""

from functools import partial

import numpy as np

from ascir_dump.interpreter import ops
from ascir_dump.interpreter.generated.calls.departures import cast, computed
from ascir_dump.interpreter.generated.calls.table import CALLS, Call, means, plain_name, u32, values_of
from ascir_dump.interpreter.generated.errors import CodeError
from ascir_dump.interpreter.generated.machine.tensors import Extents, Tensor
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
_WITH_OTHER_ARGUMENTS = ("Cast", "Broadcast", "Transpose", "Pad", "RemovePad", "Where", "Select", "Frexp")
_SCALAR_SUFFIXES = ("s", "Extends", "ScalarExtend")
_ROUNDINGS = {
    "CAST_FLOOR": "Floor",
    "CAST_CEIL": "Ceil",
    "CAST_RINT": "Round",
    "CAST_TRUNC": "Trunc",
    "CAST_NONE": "Cast",
}


def _flat(op: str, call: Call, to: Tensor, *arguments: Tensor | float) -> None:
    """A number among the operands has the type of the first tensor."""
    *operands, count = arguments
    if not isinstance(count, int):
        raise TypeError
    element = next((x for x in operands if isinstance(x, Tensor)), to).element
    shape = (u32(count),)
    values = [values_of(x, element, shape) for x in operands]
    if "Chebyshev" in op and len(values) == 1:
        values.append(np.asarray(int(call.templates[-1])))
    to.write(computed(call, op, values), shape)


def _with_scalar(
    op: str, call: Call, to: Tensor, x: Tensor | float, y: Tensor | float, count: int | None = None
) -> None:
    """A last template argument `false` puts the scalar on the left. Two scalars come with no count."""
    if call.templates[-1:] == ("false",):
        x, y = y, x
    _flat(op, call, to, x, y, elements_to_end(to) if count is None else count)


def _with_ones(op: str, call: Call, to: Tensor, x: Tensor, *arguments: Tensor | int) -> None:
    """On arch 2201, LogicalNot and Rsqrt get a block that should hold 1, and compute with what it does hold."""
    *ones, count = arguments
    if not ones:
        _flat(op, call, to, x, count)
        return
    if not isinstance(ones[0], Tensor) or not isinstance(count, int):
        raise TypeError
    one, values = ones[0].read((1,)), x.read((u32(count),))
    usual = partial(computed, call)
    if op == "Rsqrt":
        result = usual("Div", [one, usual("Sqrt", [values])])
    else:
        magnitudes = usual("Abs", [values.astype(one.dtype)])
        result = usual("Sub", [one, usual("Minimum", [magnitudes, one])])
    to.write(result, values.shape[:1])


for _name, _op in OPS_BY_CALL.items():
    if _op not in _WITH_OTHER_ARGUMENTS:
        _meaning = partial(_with_ones if _op in ("LogicalNot", "Rsqrt") else _flat, _op)
        CALLS.update({_name: _meaning, f"{_name}Extend": _meaning})
        CALLS.update({_name + suffix: partial(_with_scalar, _op) for suffix in _SCALAR_SUFFIXES})


@means("Frexp", "FrexpExtend")
def _frexp(call: Call, mantissa: Tensor, exponent: Tensor, x: Tensor, count: int) -> None:
    for to, values in zip((mantissa, exponent), ops.apply("Frexp", [x.read((u32(count),))]), strict=True):
        to.write(values, values.shape[:1])


@means("BinaryBrcInlineApiWithTwoVectorizedAxis")
def _row_by_row(call: Call, to: Tensor, x: Tensor, y: Tensor, *arguments: int | str) -> None:
    """An operand whose flag is 0 repeats its first row."""
    rows, length, x_moves, y_moves, pitch = (u32(int(number)) for number in arguments[:5])
    name = plain_name(str(arguments[-1]))
    if name not in OPS_BY_CALL:
        raise CodeError(f"we do not know what {name} computes")
    operands = [z.read((rows, length), (pitch if moves else 0, 1)) for z, moves in ((x, x_moves), (y, y_moves))]
    to.write(computed(call, OPS_BY_CALL[name], operands), (rows, length), (pitch, 1))


def _converted(op: str, call: Call, to: Tensor, x: Tensor, *sizes: int | Extents) -> None:
    """With a count; with rows, on arch 2201; or with any strides, on arch 3510."""
    shape: Extents
    strides: Extents | None
    steps: Extents | None
    match sizes:
        case (int(count),):
            shape, strides, steps = (u32(count),), None, None
        case (int(rows), int(length), int(source_pitch), int(pitch), _):
            shape, strides, steps = (u32(rows), u32(length)), (u32(pitch), 1), (u32(source_pitch), 1)
        case (list(shape), list(strides), list(steps)):
            pass
        case _:
            raise TypeError
    (values,) = ops.apply(op, [x.read(shape, steps)])
    to.write(cast(call, values, to.element.dtype), shape, strides)


CALLS["CastExtend"] = partial(_converted, "Cast")
CALLS.update({f"{op}Extend": partial(_converted, op) for op in ("Ceil2Int", "FloorToInt", "RoundToInt", "TruncToInt")})


@means("Cast")
def _rounded(call: Call, to: Tensor, x: Tensor, mode: str, count: int) -> None:
    """The mode counts where the result is a whole number: of an integer type, or of the operand's own."""
    whole = to.element.numpy.kind in "iu" or to.element == x.element
    if mode not in _ROUNDINGS or not (whole or mode in ("CAST_RINT", "CAST_NONE")):
        raise CodeError(f"we do not know how {mode} rounds {x.element.dtype} to {to.element.dtype}")
    _converted(_ROUNDINGS[mode] if whole else "Cast", call, to, x, count)
