"""Compare and Where. Their masks have a byte an element, so each operand has strides of its own."""

import numpy as np

from ascir_dump.interpreter.arithmetic import Array
from ascir_dump.interpreter.generated.calls.departures import computed, quirk_or_reference
from ascir_dump.interpreter.generated.calls.table import Call, means, u32, values_of
from ascir_dump.interpreter.generated.errors import UNKNOWN_FORM, CodeError, require
from ascir_dump.interpreter.generated.machine.tensors import BLOCK, PACKED, Extents, Tensor
from ascir_dump.interpreter.generated.machine.ub import elements_to_end

_COMPARES = ("CompareExtend", "CompareScalarExtend")
Operand = Tensor | float


def comparison(mode: str) -> str:
    """The op for a CMPMODE."""
    require(mode in ("EQ", "NE", "GT", "GE", "LT", "LE"))
    return mode.capitalize()


def _u16(numbers: Extents) -> list[int]:
    return [number & 0xFFFF for number in numbers]


def _is_one_block(y: Tensor) -> bool:
    """The library takes such an operand for a scalar, and any other for a tensor."""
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
        right = _repeated_block(y, shape[1])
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
    """A tensor of one short row is taken for a scalar too, which is the library's mistake."""
    first = np.broadcast_to(y.read((1, 1), (0, 0)), as_a_tensor.shape)
    is_one_row = as_a_tensor.shape[0] == 1 and as_a_tensor.shape[1] * y.element.size <= BLOCK
    return quirk_or_reference(call, "Compare", first, lambda: as_a_tensor) if is_one_row else first


def _repeated_block(y: Tensor, length: int) -> Array:
    per_block = BLOCK // y.element.size
    return np.asarray(y.read((-(-length // per_block), per_block), (0, 1)).reshape(-1)[:length])


@means("Where", "WhereExtend", "Select", "SelectExtend")
def _where(call: Call, to: Tensor, mask: Tensor, a: Operand, b: Operand, *sizes: float | Extents) -> None:
    """With a count, rows or strides. A template argument `true` makes that operand a scalar."""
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
