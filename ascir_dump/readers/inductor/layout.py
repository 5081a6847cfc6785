"""How a tensor of PyTorch's lies in its flat buffer."""

import ast
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from ascir_dump.model import dtypes
from ascir_dump.readers.inductor.index import Index, indexes_of
from ascir_dump.readers.python import parse_python

_FLOAT8 = {"float8_e5m2": "DT_FLOAT8_E5M2", "float8_e4m3fn": "DT_FLOAT8_E4M3FN", "float8_e8m0fnu": "DT_FLOAT8_E8M0"}


class Layout(NamedTuple):
    dtype: str
    shape: tuple[Index, ...]
    strides: tuple[Index, ...]
    """In elements."""
    owns: bool = True
    """False for a view into another buffer, such as a part of a concatenation."""

    def at(self, sizes: Mapping[str, int]) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Its shape and its strides."""
        return tuple(size.as_int(sizes) for size in self.shape), tuple(size.as_int(sizes) for size in self.strides)

    def is_in_c_order(self, sizes: Mapping[str, int]) -> bool:
        shape, strides = self.at(sizes)
        return all(n == 1 or strides[dim] == math.prod(shape[dim + 1 :]) for dim, n in enumerate(shape))

    def elements(self, sizes: Mapping[str, int]) -> int:
        """The length of a buffer that just holds it."""
        shape, strides = self.at(sizes)
        return 0 if 0 in shape else 1 + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))


def dtype_of(code: ast.expr) -> str | None:
    """Our name for `torch.float32` and its like."""
    match code:
        case ast.Attribute(ast.Name("torch"), name):
            return _FLOAT8.get(name) or dtypes.canonical(name)
    return None


def layout_of(call: ast.Call, shape: ast.expr, strides: ast.expr, owns: bool = True) -> Layout | None:
    """The dtype is whichever argument of the call is one."""
    dtype = next(filter(None, map(dtype_of, [*call.args, *(keyword.value for keyword in call.keywords)])), None)
    layout = Layout(dtype, indexes_of(shape), indexes_of(strides), owns) if dtype else None
    return layout if layout and len(layout.shape) == len(layout.strides) else None


@lru_cache(maxsize=4096)
def read_layout(text: str) -> Layout | None:
    """`FixedLayout('npu:0', torch.float32, size=[6, 9], stride=[9, 1])`. None for a kind that has no strides."""
    if "stride=" not in text:
        return None
    match parse_python(text).body:
        case [ast.Expr(ast.Call(ast.Name(kind), _, keywords) as call)]:
            named = {keyword.arg: keyword.value for keyword in keywords}
            if "size" in named and "stride" in named:
                return layout_of(call, named["size"], named["stride"], owns=kind == "FixedLayout")
    return None
