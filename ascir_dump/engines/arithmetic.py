"""How values are held and rounded: in the graph's own dtypes, or with every float as a float64."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascir_dump.errors import CannotRunError
from ascir_dump.model.dtypes import NUMBER_NAMES

Array = NDArray[Any]

_NUMPY_NAMES = {
    **NUMBER_NAMES,
    "i1": "uint8",  # a truth value takes a whole byte, and can be added up
    "DT_INT4": "int8",
}
_SMALL_FLOATS = {
    "bf16": "bfloat16",
    "DT_FLOAT8_E5M2": "float8_e5m2",
    "DT_FLOAT8_E4M3FN": "float8_e4m3fn",
    "DT_FLOAT8_E8M0": "float8_e8m0fnu",
    "DT_FLOAT6_E3M2": "float6_e3m2fn",
    "DT_FLOAT6_E2M3": "float6_e2m3fn",
    "DT_FLOAT4_E2M1": "float4_e2m1fn",
}
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


@cache
def numpy_dtype(dtype: str) -> np.dtype[Any]:
    if dtype in _SMALL_FLOATS:
        import ml_dtypes

        small: np.dtype[Any] = np.dtype(getattr(ml_dtypes, _SMALL_FLOATS[dtype]))
        return small
    if dtype not in _NUMPY_NAMES:
        raise CannotRunError(f"we cannot compute in the dtype {dtype}")
    return np.dtype(_NUMPY_NAMES[dtype])


def is_integer(values: Array) -> bool:
    return values.dtype.kind in "iub"


def is_float(dtype: str) -> bool:
    return dtype in _SMALL_FLOATS or numpy_dtype(dtype).kind not in "iu"


def largest_float(dtype: str) -> float:
    if dtype not in _SMALL_FLOATS:
        return float(np.finfo(numpy_dtype(dtype)).max)
    import ml_dtypes

    return float(ml_dtypes.finfo(numpy_dtype(dtype)).max)  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Arithmetic:
    """Whether floats are rounded. Passes move Casts and reorder sums, so stages compare closely only unrounded."""

    rounds: bool

    def held_as(self, dtype: str) -> np.dtype[Any]:
        return numpy_dtype(dtype) if self.rounds or not is_float(dtype) else _FLOAT64

    def convert(self, values: Array, dtype: str | None) -> Array:
        """Converts as a Cast does. Integers out of range wrap, which is our choice: the chips have no one rule."""
        if dtype is None:
            return values
        if dtype == "i1":
            return np.asarray(values != 0).view(np.uint8)
        target = self.held_as(dtype)
        if target.kind in "iu" and not is_integer(values):
            with np.errstate(invalid="ignore"):
                values = widened(values).astype(np.int64)
        if dtype == "DT_INT4":
            values = (values.astype(np.int64) + 8) % 16 - 8
        return values if values.dtype == target else values.astype(target)


REAL = Arithmetic(rounds=True)
EXACT = Arithmetic(rounds=False)


def widened(values: Array) -> Array:
    """The values, with small floats as float32. An op works in that, and rounds once."""
    return values if values.dtype.itemsize >= 4 or is_integer(values) else values.astype(_FLOAT32)


def portable(values: Array, dtype: str | None) -> Array:
    """The values in a dtype that an `.npz` can hold."""
    if dtype == "i1":
        return values.astype(np.bool_)
    return values.astype(_FLOAT32) if dtype in _SMALL_FLOATS else values
