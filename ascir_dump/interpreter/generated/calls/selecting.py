"""Compare and Where. Their masks have a byte an element, so each operand has strides of its own."""

from typing import Any

import numpy as np

from ascir_dump.interpreter.arithmetic import Array
from ascir_dump.interpreter.generated.calls.departures import computed, either
from ascir_dump.interpreter.generated.calls.table import Call, means, scalar, u32, values_of
from ascir_dump.interpreter.generated.machine.tensors import BLOCK, Extents, Tensor
from ascir_dump.interpreter.generated.machine.ub import elements_to_end


def comparison(mode: str) -> str:
    """The op for a CMPMODE."""
    return {"EQ": "Eq", "NE": "Ne", "GT": "Gt", "GE": "Ge", "LT": "Lt", "LE": "Le"}[mode]


def _u16(numbers: Extents) -> list[int]:
    return [number & 0xFFFF for number in numbers]


def _is_one_block(y: Tensor | float) -> bool:
    """The library takes such an operand for a scalar, and any other for a tensor."""
    return isinstance(y, Tensor) and elements_to_end(y) * y.element.size == BLOCK


@means("CompareExtend", "CompareScalarExtend")
def _compare(call: Call, to: Tensor, x: Tensor, y: Any, *sizes: Any) -> None:
    shape: Extents
    strides: Extents | None
    steps: Extents | None
    match sizes:
        case (str(mode), int(count)):
            shape, strides, steps = (u32(count),), None, None
            right = values_of(y, x.element, shape)
        case (int(rows), int(length), int(source_pitch), int(pitch)):
            mode, shape = call.templates[-1], (u32(rows), u32(length))
            strides, steps = (u32(pitch), 1), (u32(source_pitch), 1)
            right = _repeated_block(y, shape[1]) if _is_one_block(y) else values_of(y, x.element, shape, steps)
        case (list(), list(), list()):
            mode, (shape, strides, steps) = call.templates[-1], map(_u16, sizes)
            right = values_of(y, x.element, shape, steps)
            if len(shape) == 2 and _is_one_block(y):
                right = _first_element(call, y, right)
        case _:
            raise TypeError
    to.write(computed(call, comparison(mode), [x.read(shape, steps), right]), shape, strides)


def _first_element(call: Call, y: Tensor, as_a_tensor: Array) -> Array:
    """A tensor of one short row is taken for a scalar too, which is the library's mistake."""
    first = np.broadcast_to(y.read((1, 1), (0, 0)), as_a_tensor.shape)
    is_one_row = as_a_tensor.shape[0] == 1 and as_a_tensor.shape[1] * y.element.size <= BLOCK
    return either(call, "Compare", first, lambda: as_a_tensor) if is_one_row else first


def _repeated_block(y: Tensor, length: int) -> Array:
    per_block = BLOCK // y.element.size
    return np.asarray(y.read((-(-length // per_block), per_block), (0, 1)).reshape(-1)[:length])


@means("Where", "WhereExtend", "Select", "SelectExtend")
def _where(call: Call, to: Tensor, mask: Tensor, a: Tensor | float, b: Tensor | float, *sizes: Any) -> None:
    """In the forms with strides, a template argument `true` makes that operand a scalar."""
    shape: Extents
    layouts: list[Extents | None]
    match sizes:
        case (int(count),):
            shape, layouts = (u32(count),), [None] * 4
        case (int(rows), int(length), *pitches, _) if len(pitches) == 4:
            shape, layouts = (u32(rows), u32(length)), [(u32(pitch), 1) for pitch in pitches]
        case (list(extents), list(strides), list(mask_strides), list(steps)):
            shape, layouts = _u16(extents), list(map(_u16, (strides, mask_strides, steps, steps)))
        case _:
            raise TypeError
    flags = [flag == "true" for flag in call.templates[:2]] if len(call.templates) > 1 else [False, False]
    operands = [mask.read(shape, layouts[1])]
    for x, is_scalar, layout in zip((a, b), flags, layouts[2:], strict=True):
        if isinstance(x, Tensor):
            operands.append(x.read((1,)) if is_scalar else x.read(shape, layout))
        else:
            operands.append(scalar(x, to.element))
    to.write(computed(call, "Where", operands), shape, layouts[0])
