"""What each elementwise op and each reduce computes. Shapes, memory and dtypes are the runners' business."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ascir_dump.engines.arithmetic import Arithmetic, Array, is_integer, widened
from ascir_dump.errors import CannotRunError
from ascir_dump.model import Node, ops
from ascir_dump.model.fields import scalar_value

Meaning = Callable[..., Any]


def _special(name: str, *fixed: int) -> Meaning:
    """A function of `scipy.special`. That is imported on the first call, as it takes long and few kernels need it."""

    def meaning(*operands: Array) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(*fixed, *operands)

    return meaning


def _same(x: Array) -> Array:
    return x


def _truncated_quotient(x: Array, y: Array) -> Any:
    return (x - np.fmod(x, y)) // y if is_integer(x) else np.trunc(x / y)


def _power(x: Array, y: Array) -> Any:
    if not (is_integer(x) and is_integer(y)):
        return np.power(x, y)
    return np.where((y >= 0) | (np.abs(x) == 1), np.power(x, np.where(y < 0, y & 1, y)), 0)


def _gelu(x: Array) -> Any:
    """Gelu in its tanh form, computed in one array. The chip's routine is the vendor's, and unknown to us."""
    divisor = np.asarray((x * x * -0.044715 - 1) * x * 1.595769121)
    np.exp(divisor, out=divisor)
    divisor += 1
    return np.divide(x, divisor, out=divisor)


_HIGHEST_DEGREE = 10_000
_CHEBYSHEV_OF_DEGREE_1 = {"T": (1, 0), "U": (2, 0), "V": (2, -1), "W": (2, 1)}  # its slope, and its value at 0


def _chebyshev(kind: str, x: Array, n: float) -> Any:
    """A Chebyshev polynomial. The four kinds share one recurrence, and SciPy has only T and U."""
    if n < 0:
        return np.zeros_like(x)
    slope, at_0 = _CHEBYSHEV_OF_DEGREE_1[kind]
    below, current = np.ones_like(x), slope * x + at_0
    for _ in range(int(min(n, _HIGHEST_DEGREE))):
        below, current = current, 2 * x * current - below
    return below


def _shifted_chebyshev(kind: str, x: Array, n: float) -> Any:
    return _chebyshev(kind, 2 * x - 1, n)


def _polynomial(name: str) -> Meaning:
    return lambda x, n: np.where(n < 0, 0, _special(name)(np.clip(n.astype(np.int64), 0, _HIGHEST_DEGREE), x))


_ON_ANY_NUMBERS: dict[str, Meaning] = {
    **dict.fromkeys(("Cast", "Broadcast", "Transpose", "Pad", "RemovePad", "Ub2ub", "Nop", "Identity"), _same),
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": lambda x, y: _truncated_quotient(x, y) if is_integer(x) else x / y,
    "FloorDiv": np.floor_divide,
    "TruncDiv": _truncated_quotient,
    "Remainder": np.remainder,
    "Mod": np.fmod,
    "Fmod": np.fmod,
    "Pow": _power,
    "Neg": np.negative,
    "Abs": np.abs,
    "Square": np.square,
    "Sign": lambda x: np.where(np.isnan(x), 0, np.sign(x)),
    "Minimum": np.minimum,
    "Maximum": np.maximum,
    "Relu": lambda x: np.maximum(x, 0),
    "LeakyRelu": lambda x, negative_slope: np.where(x < 0, x * negative_slope, x),
    "Axpy": lambda x, y, alpha: x + alpha * y,
    "Fma": lambda x, y, z: x * y + z,
    "ClipByValue": lambda x, low, high: np.maximum(np.minimum(x, high), low),
    "Eq": np.equal,
    "Ne": np.not_equal,
    "Gt": np.greater,
    "Ge": np.greater_equal,
    "Lt": np.less,
    "Le": np.less_equal,
    "Isnan": np.isnan,
    "IsInf": np.isinf,
    "IsFinite": np.isfinite,
    "LogicalAnd": np.logical_and,
    "LogicalOr": np.logical_or,
    "LogicalXor": np.logical_xor,
    "LogicalNot": np.logical_not,
    **dict.fromkeys(("Where", "Select", "Masked"), np.where),
    "MaskedFill": lambda x, mask, value: np.where(mask, value, x),
    "LaguerrePolynomialL": _polynomial("eval_laguerre"),
    "LegendrePolynomialP": _polynomial("eval_legendre"),
    "HermitePolynomialH": _polynomial("eval_hermite"),
    "HermitePolynomialHe": _polynomial("eval_hermitenorm"),
    "PolyGamma": lambda x, n: _special("polygamma")(n.astype(np.int64), x),
    **dict.fromkeys(("Floor", "FloorToInt"), lambda x: x if is_integer(x) else np.floor(x)),
    **dict.fromkeys(("Ceil", "Ceil2Int"), lambda x: x if is_integer(x) else np.ceil(x)),
    **dict.fromkeys(("Trunc", "TruncToInt"), lambda x: x if is_integer(x) else np.trunc(x)),
    **dict.fromkeys(("Round", "RoundToInt"), lambda x: x if is_integer(x) else np.rint(x)),
}

_ON_INTEGERS: dict[str, Meaning] = {
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
    "Xor": np.bitwise_xor,
    "BitwiseNot": np.invert,
    "LShift": lambda x, n: np.left_shift(x, n.astype(x.dtype)),
    "RShift": lambda x, n: np.right_shift(x, n.astype(x.dtype)),
}

_ON_FLOATS: dict[str, Meaning] = {
    "TrueDiv": np.true_divide,
    "Sqrt": np.sqrt,
    "Rsqrt": lambda x: 1 / np.sqrt(x),
    "Reciprocal": np.reciprocal,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Gelu": _gelu,
    "Elu": lambda x, alpha, scale, input_scale: scale * np.where(x > 0, x, alpha * np.expm1(x * input_scale)),
    "Exp": np.exp,
    "Exp2": np.exp2,
    "Expm": np.expm1,
    "Expm1": np.expm1,
    "Ln": np.log,
    "Log2": np.log2,
    "Log10": np.log10,
    "Log1p": np.log1p,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Tanh": np.tanh,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
    "Atan2": lambda x, y: np.arctan2(y, x),
    "CopySign": np.copysign,
    "SignBit": np.signbit,
    "Hypot": np.hypot,
    "NextAfter": np.nextafter,
    "Frexp": np.frexp,
    "Erf": _special("erf"),
    "Erfc": _special("erfc"),
    "Erfcx": _special("erfcx"),
    "Erfinv": _special("erfinv"),
    "Lgamma": _special("gammaln"),
    "Digamma": _special("digamma"),
    "Ndtr": _special("ndtr"),
    "Ndtri": _special("ndtri"),
    "LogNdtr": _special("log_ndtr"),
    "Igamma": _special("gammainc"),
    "Igammac": _special("gammaincc"),
    "Zeta": _special("zeta"),
    "AiryAi": lambda x: _special("airy")(x)[0],
    "BesselJ0": _special("j0"),
    "BesselJ1": _special("j1"),
    "BesselY0": _special("y0"),
    "BesselY1": _special("y1"),
    "SphericalBesselJ0": _special("spherical_jn", 0),
    **dict.fromkeys(("ModifiedBesselI0", "I0"), _special("i0")),
    **dict.fromkeys(("ModifiedBesselI1", "I1"), _special("i1")),
    "I0e": _special("i0e"),
    "I1e": _special("i1e"),
    "ModifiedBesselK0": _special("k0"),
    "ModifiedBesselK1": _special("k1"),
    "ScaledModifiedBesselK0": _special("k0e"),
    "ScaledModifiedBesselK1": _special("k1e"),
    **{f"ChebyshevPolynomial{kind}": partial(_chebyshev, kind) for kind in "TUVW"},
    **{f"ShiftedChebyshevPolynomial{kind}": partial(_shifted_chebyshev, kind) for kind in "TUVW"},
}

ELEMENTWISE = _ON_ANY_NUMBERS | _ON_INTEGERS | _ON_FLOATS


def apply(op: str, operands: Sequence[Array], *attrs: float, out: Array | None = None) -> list[Array]:
    """What an elementwise op gives, before that is rounded to a dtype. Every engine gets its numbers from here.

    `attrs` are the numbers that some ops take, as LeakyRelu does its slope. `out` may be written over.
    """
    meaning = ELEMENTWISE[op]
    if meaning is _same:
        return [operands[0]]
    operands = list(map(widened, operands))
    if op in _ON_FLOATS:
        operands = [x.astype(np.float64) if is_integer(x) else x for x in operands]
    elif op in _ON_INTEGERS and not all(map(is_integer, operands)):
        raise CannotRunError(f"we do not know what {op} means on floats")
    in_place = out is not None and _can_overwrite(meaning, out, operands)
    results = meaning(*operands, out=out) if in_place else meaning(*operands, *attrs)
    return list(map(np.asarray, results if isinstance(results, tuple) else (results,)))


def takes(op: str, operands: Sequence[Array]) -> bool:
    """Whether an elementwise op is defined for these operands, which end with the numbers of its attributes."""
    if len(operands) != len(ops.OPS[op].inputs) + len(ops.OPS[op].attrs):
        return False
    if "Chebyshev" in op:
        return operands[1].ndim == 0 and bool(np.isfinite(operands[1]))
    is_bitwise = op in _ON_INTEGERS and "Shift" not in op and all(map(is_integer, operands))
    return not is_bitwise or np.result_type(*operands).kind != "f"  # as that of u64 and i64 is


def _can_overwrite(meaning: Meaning, out: Array, operands: Sequence[Array]) -> bool:
    if not (isinstance(meaning, np.ufunc) and meaning.nout == 1 and all(x.dtype == out.dtype for x in operands)):
        return False
    return np.broadcast_shapes(*(x.shape for x in operands)) == out.shape


class Elementwise:
    """One node's op, ready to be applied to operands that line up."""

    def __init__(self, node: Node, arithmetic: Arithmetic) -> None:
        if node.op not in ELEMENTWISE:
            raise no_meaning(node)
        self.node = node
        self.arithmetic = arithmetic
        self.attrs = [_number(node, name) for name in ops.OPS[node.op].attrs]
        self.dtypes = [y.dtype for y in node.outputs]

    def __call__(self, operands: Sequence[Array], spare: Array | None = None) -> list[Array]:
        """Applies the op. `spare` is an operand that nobody needs any more, and that may be written over."""
        op, dtype = self.node.op, self.dtypes[0]
        fits = spare is not None and dtype and spare.dtype == self.arithmetic.held_as(dtype)
        try:
            results = apply(op, operands, *self.attrs, out=spare if fits else None)
        except CannotRunError as error:
            raise CannotRunError(f"{error} (node `{self.node.name}`)") from None
        if op == "BitwiseNot" and dtype == "i1":
            results = [results[0] & 1]
        return list(map(self.arithmetic.convert, results, self.dtypes))


def _number(node: Node, name: str) -> float:
    if name not in node.attrs or (value := scalar_value(node.attrs[name])) is None:
        raise CannotRunError(f"the attribute {name} of `{node.name}` is missing, or is not a number")
    return value


def no_meaning(node: Node) -> CannotRunError:
    if node.op in ("Rand", "Randn", "RandInt", "Randint64"):
        return CannotRunError(f"{node.op} gives random numbers, which we cannot repeat (node `{node.name}`)")
    return CannotRunError(f"we do not know what {node.op} computes (node `{node.name}`)")


def scalar(node: Node, arithmetic: Arithmetic) -> Array:
    value = _number(node, "value")
    fits = not isinstance(value, int) or -(2**63) <= value < 2**64
    return arithmetic.convert(np.asarray(value if fits else float(value)), node.outputs[0].dtype)


# Reduces

_COMBINE: dict[str, np.ufunc] = {
    "Sum": np.add,
    "Mean": np.add,
    "Prod": np.multiply,
    "Max": np.maximum,
    "Min": np.minimum,
    "Any": np.maximum,
    "All": np.minimum,
}
ARG_REDUCES = {"ArgMax": "Max", "Argmax": "Max", "ArgmaxWithValue": "Max", "Argmin": "Min", "ArgminWithValue": "Min"}
"""The reduces that give the first position of an extreme value, each with the reduce that gives that value."""
REDUCES = (*_COMBINE, *ARG_REDUCES, "Softmax")


def reduce(op: str, x: Array, dims: Sequence[int]) -> Array:
    """Reduces these dimensions to one element each. A Mean gives its sum, and the runner divides that."""
    x = widened(x)
    if op in ARG_REDUCES:
        kept = [dim for dim in range(x.ndim) if dim not in dims]
        rows = x.transpose(*kept, *dims).reshape(-1, math.prod(x.shape[dim] for dim in dims))
        positions = rows.argmax(axis=1) if ARG_REDUCES[op] == "Max" else rows.argmin(axis=1)
        return np.asarray(positions).reshape([1 if dim in dims else n for dim, n in enumerate(x.shape)])
    wide = np.float64 if op in ("Sum", "Mean", "Prod") and not is_integer(x) else None
    return np.asarray(_COMBINE[op].reduce(x, axis=tuple(dims), keepdims=True, dtype=wide))


def reduces_of(node: Node) -> list[str]:
    """The reduce that gives each output of a node."""
    return [ARG_REDUCES[node.op], node.op] if node.op.endswith("WithValue") else [node.op]


def combine(op: str, so_far: Array, more: Array) -> Array:
    """Joins two partial results of one reduce."""
    return np.asarray(_COMBINE[op](so_far, more))


def softmax(x: Array, dim: int) -> Array:
    x = x.astype(np.float64) if is_integer(x) else widened(x)
    weights: Array = np.exp(x - x.max(axis=dim, keepdims=True))
    weights /= weights.sum(axis=dim, keepdims=True)
    return weights


# Cube ops

MATMULS = ("MatMul", "MatMulBias", "BatchMatMul", "BatchMatMulBias")


def matmul(node: Node, a: Array, b: Array, bias: Array | None = None) -> Array:
    flags = ("adj_x1", "adj_x2") if node.op.startswith("Batch") else ("transpose_x1", "transpose_x2")
    a, b = (widened(x.swapaxes(-1, -2) if node.attrs.get(flag) else x) for x, flag in zip((a, b), flags, strict=True))
    result: Array = a @ b if bias is None else a @ b + widened(bias)
    return np.maximum(result, 0) if node.attrs.get("has_relu") else result


_OTHERS = """Data ScalarData Scalar IndexExpr Arange Output Workspace Load Nddma Store StoreReduction Gather
    IndirectLoad Bucketize Concat Split VectorFunc"""
KNOWN = frozenset([*ELEMENTWISE, *REDUCES, *MATMULS, *_OTHERS.split()])
"""Every op that can be run."""
