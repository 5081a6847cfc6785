"""A typed address. LocalTensor, GlobalTensor and the raw pointers are all that to us."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ascir_dump.engines import REAL, Array
from ascir_dump.engines.arithmetic import numpy_dtype
from ascir_dump.engines.cpp.machine.core import OutOfStepError, PerCore
from ascir_dump.errors import UNKNOWN_FORM, CodeError, KernelFaultError, require
from ascir_dump.model import dtypes

BLOCK = 32
"""The bytes to which UB is aligned."""

Extents = Sequence[int]
PACKED = (1,)
"""The strides of consecutive elements."""

_MOST_DIMENSIONS, _HUGE = 30, 2**56  # NumPy has no array beyond these, not even an empty one
_OTHER_NAMES = {
    "int": "i32",
    "unsigned": "u32",
    "unsigned int": "u32",
    "long": "i64",
    "size_t": "u64",
    "void": "u8",
    "fp8_e4m3fn_t": "DT_FLOAT8_E4M3FN",
    "fp8_e5m2_t": "DT_FLOAT8_E5M2",
}


class Element(NamedTuple):
    dtype: str
    numpy: np.dtype[Any]
    size: int

    def up(self, count: int) -> int:
        """Rounds a count of elements up to whole blocks."""
        return round_up(count, BLOCK // self.size)


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def dtype_named(name: str) -> str | None:
    """Our name for a C++ type, if it is a number."""
    dtype = _OTHER_NAMES.get(name) or dtypes.canonical(name)
    return dtype if dtype in dtypes.DTYPES else None


@cache
def element(name: str) -> Element:
    """The type of element that has this name, in C++ or as one of our dtypes."""
    dtype = dtype_named(name)
    if dtype is None or (dtypes.bits(dtype) or 0) < 8:
        raise CodeError(f"we cannot run a kernel on elements of type {name}")
    return Element(dtype, numpy_dtype(dtype), numpy_dtype(dtype).itemsize)


class Storage:
    """Where tensors lie, with strides in elements. This base has no memory, as a tensor that is only declared."""

    in_ub = True

    def read(self, start: "Tensor", shape: Extents, strides: Extents) -> Array:
        raise KernelFaultError("reads a tensor that has been given no memory")

    def write(self, start: "Tensor", values: Array, shape: Extents, strides: Extents) -> None:
        raise KernelFaultError("writes a tensor that has been given no memory")


class Tensor:
    __slots__ = ("element", "offset", "storage")

    def __init__(self, storage: Storage, offset: Any, element: Element) -> None:
        self.storage = storage
        self.offset = offset
        """Its address in bytes. In a loop that runs all of its trips at once, an array with a value for each."""
        self.element = element

    def __getitem__(self, elements: Any) -> "Tensor":
        return Tensor(self.storage, self.offset + elements * self.element.size, self.element)

    def retyped(self, element: Element) -> "Tensor":
        return Tensor(self.storage, self.offset, element)

    def read(self, shape: Extents, strides: Extents = PACKED) -> Array:
        """Reads these elements. The result may be a view, which a later write changes."""
        if isinstance(self.offset, PerCore):
            return self.storage.read(*self._of_all_cores(shape, strides))
        return self.storage.read(self, shape, strides)

    def write(self, values: Array, shape: Extents, strides: Extents = PACKED) -> None:
        """Writes the values, converted as by a Cast and stretched to the shape."""
        if values.dtype != self.element.numpy:
            values = REAL.convert(values, self.element.dtype)
        start = self
        if isinstance(self.offset, PerCore):
            start, shape, strides = self._of_all_cores(shape, strides)
        self.storage.write(start, values, shape, strides)

    def _of_all_cores(self, shape: Extents, strides: Extents) -> tuple["Tensor", Extents, Extents]:
        if self.storage.in_ub:
            raise OutOfStepError("the cores work at different places in their UB")
        first, step = self.offset.progression(self.element.size)
        return Tensor(self.storage, first, self.element), (*shape, len(self.offset.values)), (*strides, step)


def reach(shape: Extents, strides: Extents) -> int:
    """The elements from the first to the last, both included. No call takes a negative count or stride."""
    if strides is PACKED and len(shape) == 1 and shape[0] >= 0:
        return shape[0]
    if len(shape) != len(strides) or len(shape) > _MOST_DIMENSIONS:
        raise CodeError(UNKNOWN_FORM)
    end = 1
    for extent, stride in zip(shape, strides):  # noqa: B905
        if extent == 0:
            require(min(shape) == 0 and math.prod(filter(None, shape)) < _HUGE and max(map(abs, strides)) < _HUGE)
            return 0
        if extent < 0 or (stride < 0 and extent > 1):
            raise KernelFaultError(f"has the negative count or stride {min(extent, stride):,}")
        if extent == 1 and not -_HUGE < stride < _HUGE:
            raise CodeError(UNKNOWN_FORM)
        end += (extent - 1) * stride
    return end


def view(memory: Array, start: Tensor, shape: Extents, strides: Extents) -> Array:
    """Gives these elements of an array of bytes. Unlike an element of a buffer, the first may start at any byte."""
    _, dtype, size = start.element
    in_bytes = None if strides is PACKED else [stride * size for stride in strides]
    return np.ndarray(shape, dtype, memory, start.offset, in_bytes)
