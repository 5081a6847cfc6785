"""Tensor element types, under the names that the three views print."""

from functools import lru_cache
from typing import NamedTuple


class Dtype(NamedTuple):
    number: int  # in ge::DataType, which is not the numbering of the proto's own enum
    bits: int | None
    usable: bool  # whether a kernel may use it


_COMMON = """
    f32 0 32, f16 1 16, i8 2 8, i32 3 32, u8 4 8, i16 6 16, u16 7 16, u32 8 32, i64 9 64, u64 10 64, i1 12 8,
    bf16 27 16, DT_INT4 29 4"""
_OTHER = """
    f64 11 64, DT_STRING 13 0, DT_DUAL_SUB_INT8 14 8, DT_DUAL_SUB_UINT8 15 8, DT_COMPLEX64 16 64, DT_COMPLEX128 17 128,
    DT_QINT8 18 8, DT_QINT16 19 16, DT_QINT32 20 32, DT_QUINT8 21 8, DT_QUINT16 22 16, DT_RESOURCE 23 64,
    DT_STRING_REF 24 0, DT_DUAL 25 40, DT_VARIANT 26 64, DT_UNDEFINED 28 0, DT_UINT1 30 1, DT_INT2 31 2, DT_UINT2 32 2,
    DT_COMPLEX32 33 32, DT_HIFLOAT8 34 8, DT_FLOAT8_E5M2 35 8, DT_FLOAT8_E4M3FN 36 8, DT_FLOAT8_E8M0 37 8,
    DT_FLOAT6_E3M2 38 6, DT_FLOAT6_E2M3 39 6, DT_FLOAT4_E2M1 40 4, DT_FLOAT4_E1M2 41 4, DT_HIFLOAT4 42 4"""

DTYPES = {
    name: Dtype(int(number), int(bits) or None, table is _COMMON)
    for table in (_COMMON, _OTHER)
    for name, number, bits in map(str.split, table.split(","))
}
_BY_NUMBER = {dtype.number: name for name, dtype in DTYPES.items()}
NUMBER_NAMES = {
    **{f"{long[0]}{bits}": f"{long}{bits}" for long in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
}
"""The plain integers and floats, as NumPy and most others spell them."""
_LONG_NAMES = {
    "float": "f32",
    "half": "f16",
    "double": "f64",
    "bfloat16": "bf16",
    "bool": "i1",
    **{long: name for name, long in NUMBER_NAMES.items()},
    **{name.lower().removeprefix("dt_"): name for name in DTYPES},
}
_SIGNIFICAND_AND_EXPONENT = {"f16": (11, 15), "bf16": (8, 127), "f32": (24, 127), "f64": (53, 1023)}


@lru_cache(maxsize=256)
def canonical(name: str) -> str:
    """Gives `f32` for `float32`, `DT_FLOAT` and the like. A name that we do not know is kept."""
    return _LONG_NAMES.get(name.lower().removeprefix("dt_").removesuffix("_t"), name)


def from_number(number: int) -> str:
    return _BY_NUMBER.get(number, f"DT_{number}")


def bits(name: str | None) -> int | None:
    return DTYPES[name].bits if name in DTYPES else None


def is_float(name: str) -> bool:
    return name in _SIGNIFICAND_AND_EXPONENT


def is_any_float(name: str) -> bool:
    """Whether it is a float of any width, even one of 8 bits or fewer."""
    return is_float(name) or "FLOAT" in name


def holds(wide: str, narrow: str) -> bool | None:
    """Whether every value of `narrow` is a value of `wide`. None for types that are not plain numbers."""
    if wide == narrow:
        return True
    inner, outer = _integer_range(narrow), _integer_range(wide)
    if is_float(wide):
        digits, exponent = _SIGNIFICAND_AND_EXPONENT[wide]
        if is_float(narrow):
            return digits >= _SIGNIFICAND_AND_EXPONENT[narrow][0] and exponent >= _SIGNIFICAND_AND_EXPONENT[narrow][1]
        outer = (-(2**digits), 2**digits)
    elif outer and is_float(narrow):
        return False
    return outer[0] <= inner[0] and inner[1] <= outer[1] if inner and outer else None


def _integer_range(name: str) -> tuple[int, int] | None:
    if name == "i1":
        return 0, 1
    width = bits(name)
    if width is None or not (name[0] in "iu" or name == "DT_INT4"):
        return None
    return (0, 2**width - 1) if name[0] == "u" else (-(2 ** (width - 1)), 2 ** (width - 1) - 1)
