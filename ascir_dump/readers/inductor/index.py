"""The inductor's sizes and indexes, and the layouts of tensors. One tree serves for whole numbers and for arrays."""

import ast
import math
import operator
import re
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import Any, NamedTuple

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.model import dtypes
from ascir_dump.readers.positions import parse_python
from ascir_dump.words import quote

_HIGHEST = 2**62
_FLOAT8 = {"float8_e5m2": "DT_FLOAT8_E5M2", "float8_e4m3fn": "DT_FLOAT8_E4M3FN", "float8_e8m0fnu": "DT_FLOAT8_E8M0"}
_TRACED = re.compile(r"^ +(?P<name>k?s\d+|u\d+) = (?P<symbol>(?!ks)\w+) = (?P<value>\d{1,18}) *(?:#.*)?$", re.M)
_MEANING = re.compile(r"^ +(ks\d+) = (.+?) *# runtime expression", re.M)


def _where(condition: Any, chosen: Any, other: Any) -> Any:
    """Chooses by arithmetic, so that it works on numbers and on arrays."""
    return other + (chosen - other) * condition


def _floor(x: Any) -> Any:
    floored = x // 1
    return floored.astype("int64") if hasattr(floored, "astype") else int(floored)


def _power(base: Any, exponent: Any) -> Any:
    if abs(exponent) > limits.EXPONENT or (isinstance(base, int) and abs(base) > _HIGHEST):
        raise OverflowError
    return base**exponent


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ModularIndexing": lambda x, divisor, modulus: x // divisor % modulus,
    **dict.fromkeys(("FloorDiv", "CleanDiv"), operator.floordiv),
    "CeilDiv": lambda x, divisor: -(-x // divisor),
    **dict.fromkeys(("Mod", "PythonMod"), operator.mod),
    **dict.fromkeys(("IntTrueDiv", "FloatTrueDiv"), operator.truediv),
    **dict.fromkeys(("PowByNatural", "FloatPow"), _power),
    **dict.fromkeys(("Max", "max"), lambda *xs: reduce(lambda a, b: _where(a > b, a, b), xs)),
    **dict.fromkeys(("Min", "min"), lambda *xs: reduce(lambda a, b: _where(a < b, a, b), xs)),
    **dict.fromkeys(("floor", "FloorToInt"), _floor),
    **dict.fromkeys(("ceiling", "CeilToInt"), lambda x: -_floor(-x)),
    "TruncToInt": lambda x: _where(x < 0, -_floor(-x), _floor(x)),
    "Identity": lambda x: x,
    "ToFloat": lambda x: x * 1.0,
    "OpaqueUnaryFn_sqrt": lambda x: x**0.5,
    "Abs": abs,
    "Eq": operator.eq,
    "Ne": operator.ne,
    "Where": _where,
}


@dataclass(frozen=True)
class Index:
    """A size or an index of the inductor, such as `8*p0 + ModularIndexing(p1, 1, s77)`."""

    text: str

    def __str__(self) -> str:
        return self.text

    @cached_property
    def symbols(self) -> frozenset[str]:
        return _symbols(_tree(self.text))

    def at(self, values: Mapping[str, Any]) -> Any:
        try:
            result = _value(_tree(self.text), values)
        except KeyError as error:
            raise InputError(f"{error.args[0]} has no value in {quote(self.text)}") from None
        except (ArithmeticError, TypeError, ValueError, RecursionError):
            raise InputError(f"{quote(self.text)} cannot be worked out") from None
        if isinstance(result, int) and abs(result) > _HIGHEST:
            raise InputError(f"{quote(self.text)} is too large")
        return result

    def as_int(self, values: Mapping[str, int]) -> int:
        if not isinstance(result := self.at(values), int):
            raise InputError(f"{quote(self.text)} is no whole number")
        return result

    def is_linear(self, variables: Container[str]) -> bool:
        """Whether it can be written as an offset, and a stride for each of these."""

        def varies(code: ast.expr) -> bool:
            return any(name in variables for name in _symbols(code))

        for part in ast.walk(_tree(self.text)):
            match part:
                case ast.BinOp(_, ast.Add() | ast.Sub(), _):
                    pass
                case ast.BinOp(left, ast.Mult(), right) if not (varies(left) and varies(right)):
                    pass
                case ast.BinOp() | ast.Call() | ast.Compare() if varies(part):
                    return False
        return True


@lru_cache(maxsize=4096)
def _tree(text: str) -> ast.expr:
    if len(text) <= limits.EXPR_LENGTH:
        match parse_python(text).body:
            case [ast.Expr(value)]:
                return value
    raise InputError(f"{quote(text)} is no size or index")


def _symbols(code: ast.expr) -> frozenset[str]:
    return frozenset(part.id for part in ast.walk(code) if isinstance(part, ast.Name) and part.id not in _FUNCTIONS)


def _value(code: ast.expr, values: Mapping[str, Any]) -> Any:
    match code:
        case ast.Constant(int() | float() as number):
            return number
        case ast.Name(name):
            return values[name]
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left, values), _value(right, values))
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, values)
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*(_value(argument, values) for argument in arguments))
    raise InputError(f"we do not know what {quote(ast.unparse(code))} means in an index")


def index_of(code: ast.expr) -> Index:
    try:
        return Index(ast.unparse(code))
    except (RecursionError, ValueError):
        raise InputError("an index is too long to follow") from None


def indexes_of(code: ast.expr) -> tuple[Index, ...]:
    if not isinstance(code, ast.List | ast.Tuple) or len(code.elts) > limits.RANK:
        raise InputError(f"expected a list of at most {limits.RANK} sizes")
    return tuple(map(index_of, code.elts))


class Layout(NamedTuple):
    dtype: str
    shape: tuple[Index, ...]
    strides: tuple[Index, ...]
    """The strides, in elements."""
    owns: bool = True
    """Whether it has its own storage, and is no view into another buffer, such as a part of a concatenation."""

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
            return dtype_of_torch(name)
    return None


def dtype_of_torch(text: str) -> str:
    name = text.removeprefix("torch.")
    return _FLOAT8.get(name) or dtypes.canonical(name)


def layout_of(call: ast.Call, shape: ast.expr, strides: ast.expr, owns: bool = True) -> Layout | None:
    """Makes the layout that a call describes. Any of its arguments may be the dtype."""
    dtype = next(filter(None, map(dtype_of, [*call.args, *(keyword.value for keyword in call.keywords)])), None)
    layout = Layout(dtype, indexes_of(shape), indexes_of(strides), owns) if dtype else None
    return layout if layout and len(layout.shape) == len(layout.strides) else None


@lru_cache(maxsize=4096)
def read_layout(text: str) -> Layout | None:
    """Reads `FixedLayout('npu:0', torch.float32, size=[6, 9], stride=[9, 1])`. None for a kind with no strides."""
    if "stride=" not in text:
        return None
    match parse_python(text).body:
        case [ast.Expr(ast.Call(ast.Name(kind), _, keywords) as call)]:
            named = {keyword.arg: keyword.value for keyword in keywords}
            if "size" in named and "stride" in named:
                return layout_of(call, named["size"], named["stride"], owns=kind == "FixedLayout")
    return None


class Sizes(NamedTuple):
    meanings: dict[str, Index]
    """Each size of the script, in terms of the loop IR's: `ks0` is `s77`."""
    traced: dict[str, int]
    """The loop IR's sizes when the model was traced."""


def read_benchmark(text: str) -> Sizes:
    found = list(_TRACED.finditer(text))
    meanings = {size["name"]: size["symbol"] for size in found if size["name"].startswith("ks")}
    meanings |= dict(_MEANING.findall(text))
    traced = {size["symbol"]: int(size["value"]) for size in found}
    return Sizes({name: Index(meaning) for name, meaning in meanings.items()}, traced)
