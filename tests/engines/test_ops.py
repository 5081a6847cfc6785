"""Each op against its definition, worked out for one number at a time with the standard library."""

import math
import operator
from statistics import NormalDist

import numpy as np
import pytest

from ascir_dump.engines import ops
from ascir_dump.engines.arithmetic import EXACT, REAL
from ascir_dump.model import Node
from ascir_dump.model.ops import OPS

NO_MEANING = """
    ArgMaxMultiRPhase1 ArgMaxMultiRPhase2 ArgMaxMultiRPhase2WithValue ArgMinMultiRPhase1 ArgMinMultiRPhase2
    ArgMinMultiRPhase2WithValue BatchMatMulOffset BatchMatMulOffsetBias Conv2D Conv2DBias Conv2DOffset Conv2DOffsetBias
    DeviceAssertAsync ExtendConv2D ExtendConv2DBias ExtendConv2DBiasScale ExtendConv2DScale FlashSoftmax
    InlineAsmElementwise MatMulOffset MatMulOffsetBias Rand RandInt Randint64 Randn Scan Unsupported Welford XorSum
"""


def test_these_ops_have_no_meaning_yet():
    assert sorted(OPS.keys() - ops.KNOWN) == NO_MEANING.split()
    assert OPS.keys() >= ops.KNOWN


def apply(op, *operands, dtype="f64", arithmetic=REAL, **attrs):
    outputs = [{"dtype": dtype}, {"dtype": "i32"}][: 2 if op == "Frexp" else 1]
    node = Node.model_validate(
        {"name": "n", "op": op, "inputs": ["x"] * len(operands), "attrs": attrs, "outputs": outputs}
    )
    with np.errstate(all="ignore"):
        results = ops.Elementwise(node, arithmetic)([np.asarray(operand) for operand in operands])
    return results[0].tolist() if len(results) == 1 else [result.tolist() for result in results]


def integral(f, low, high, steps=4000):
    width = (high - low) / steps
    return sum(f(low + (step + 0.5) * width) for step in range(steps)) * width


def bessel_i(n):
    return lambda x: integral(lambda t: math.exp(x * math.cos(t)) * math.cos(n * t), 0, math.pi) / math.pi


def bessel_j(n):
    return lambda x: integral(lambda t: math.cos(n * t - x * math.sin(t)), 0, math.pi) / math.pi


def bessel_k(n):
    return lambda x: integral(lambda t: math.exp(-x * math.cosh(t)) * math.cosh(n * t), 0, 12)


def bessel_y(n):
    def y(x):
        tail = integral(lambda t: (math.exp(n * t) + (-1) ** n * math.exp(-n * t)) * math.exp(-x * math.sinh(t)), 0, 12)
        return (integral(lambda t: math.sin(x * math.sin(t) - n * t), 0, math.pi) - tail) / math.pi

    return y


ANY, POSITIVE, UNIT = [-2.5, -0.75, 0.0, 0.5, 1.5, 2.5], [0.25, 1.0, 2.5], [0.125, 0.5, 0.875]
UNARY = {
    **{
        name: (getattr(math, name.lower()), ANY)
        for name in ["Sin", "Cos", "Tan", "Sinh", "Cosh", "Tanh", "Atan", "Asinh", "Exp", "Exp2"]
    },
    **{name: (getattr(math, name.lower()), ANY) for name in ["Expm1", "Erf", "Erfc", "Floor", "Ceil", "Trunc"]},
    **{name: (getattr(math, name.lower()), POSITIVE) for name in ["Sqrt", "Log2", "Log10", "Log1p", "Lgamma"]},
    **{name: (getattr(math, name.lower()), UNIT) for name in ["Asin", "Acos", "Atanh"]},
    **dict.fromkeys(("Cast", "Broadcast", "Transpose", "Pad", "RemovePad", "Ub2ub", "Nop", "Identity"), (float, ANY)),
    "Acosh": (math.acosh, [1.0, 2.5]),
    "Expm": (math.expm1, ANY),
    "Ln": (math.log, POSITIVE),
    "Neg": (operator.neg, ANY),
    "Abs": (abs, ANY),
    "Square": (lambda x: x * x, ANY),
    "Sign": (lambda x: (x > 0) - (x < 0), [*ANY, math.nan]),
    "SignBit": (lambda x: math.copysign(1, x) < 0, [*ANY, -0.0]),
    "Relu": (lambda x: max(x, 0), ANY),
    "Rsqrt": (lambda x: x**-0.5, POSITIVE),
    "Reciprocal": (lambda x: 1 / x, POSITIVE),
    "Sigmoid": (lambda x: (1 + math.tanh(x / 2)) / 2, ANY),
    "Gelu": (lambda x: x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))), ANY),
    "Round": (round, ANY),
    "RoundToInt": (round, ANY),
    "FloorToInt": (math.floor, ANY),
    "Ceil2Int": (math.ceil, ANY),
    "TruncToInt": (math.trunc, ANY),
    "LogicalNot": (operator.not_, ANY),
    "Isnan": (math.isnan, [1, math.nan, math.inf]),
    "IsInf": (math.isinf, [1, math.nan, -math.inf]),
    "IsFinite": (math.isfinite, [1, math.nan, math.inf]),
    "Erfcx": (lambda x: math.exp(x * x) * math.erfc(x), ANY),
    "Erfinv": (lambda x: NormalDist().inv_cdf((x + 1) / 2) / math.sqrt(2), UNIT),
    "Ndtr": (NormalDist().cdf, ANY),
    "LogNdtr": (lambda x: math.log(NormalDist().cdf(x)), ANY),
    "Ndtri": (NormalDist().inv_cdf, UNIT),
    "Digamma": (lambda x: (math.lgamma(x + 1e-5) - math.lgamma(x - 1e-5)) / 2e-5, POSITIVE),
    "AiryAi": (lambda x: math.sqrt(x / 3) / math.pi * bessel_k(1 / 3)(2 / 3 * x**1.5), POSITIVE),
    "SphericalBesselJ0": (lambda x: math.sin(x) / x, POSITIVE),
    **{f"BesselJ{n}": (bessel_j(n), ANY) for n in (0, 1)},
    **{f"BesselY{n}": (bessel_y(n), POSITIVE) for n in (0, 1)},
    **{f"ModifiedBesselI{n}": (bessel_i(n), ANY) for n in (0, 1)},
    **{f"I{n}": (bessel_i(n), ANY) for n in (0, 1)},
    **{f"I{n}e": (lambda x, n=n: math.exp(-abs(x)) * bessel_i(n)(x), ANY) for n in (0, 1)},
    **{f"ModifiedBesselK{n}": (bessel_k(n), POSITIVE) for n in (0, 1)},
    **{f"ScaledModifiedBesselK{n}": (lambda x, n=n: math.exp(x) * bessel_k(n)(x), POSITIVE) for n in (0, 1)},
}
PAIRS, WHOLE = [(7.5, 2.0), (-7.5, 2.0), (7.5, -2.0), (2.0, 2.0), (0.0, 3.0)], [(13, 2), (-13, 3), (6, 5), (0, 1)]
BINARY = {
    **{name: (getattr(operator, name.lower()), PAIRS) for name in ["Add", "Sub", "Mul", "TrueDiv", "FloorDiv", "Pow"]},
    **{name: (getattr(operator, name.lower()), PAIRS) for name in ["Eq", "Ne", "Gt", "Ge", "Lt", "Le"]},
    **{name: (getattr(math, name.lower()), PAIRS) for name in ["Fmod", "CopySign", "Hypot", "NextAfter"]},
    **{name: (getattr(operator, name.lower()), WHOLE) for name in ["LShift", "RShift", "Xor"]},
    "Atan2": (lambda x, y: math.atan2(y, x), PAIRS),
    "Div": (operator.truediv, PAIRS),
    "TruncDiv": (lambda x, y: math.trunc(x / y), PAIRS),
    "Remainder": (operator.mod, PAIRS),
    "Mod": (math.fmod, PAIRS),
    "Minimum": (min, PAIRS),
    "Maximum": (max, PAIRS),
    "LogicalAnd": (lambda x, y: bool(x and y), PAIRS),
    "LogicalOr": (lambda x, y: bool(x or y), [*PAIRS, (0.0, 0.0)]),
    "LogicalXor": (lambda x, y: bool(x) != bool(y), PAIRS),
    "BitwiseAnd": (operator.and_, WHOLE),
    "BitwiseOr": (operator.or_, WHOLE),
    "BitwiseXor": (operator.xor, WHOLE),
    "Igamma": (lambda a, x: 1 - (1 + x) * math.exp(-x), [(2.0, 0.5), (2.0, 3.0)]),
    "Igammac": (lambda a, x: (1 + x) * math.exp(-x), [(2.0, 0.5), (2.0, 3.0)]),
    "Zeta": (lambda s, q: sum((n + q) ** -s for n in range(5000)), [(4.0, 1.5), (3.0, 1.0)]),
    "LaguerrePolynomialL": (lambda x, n: (x * x - 4 * x + 2) / 2, [(0.5, 2), (-3.0, 2)]),
    "HermitePolynomialH": (lambda x, n: 8 * x**3 - 12 * x, [(0.5, 3), (-3.0, 3)]),
    "HermitePolynomialHe": (lambda x, n: x**3 - 3 * x, [(0.5, 3), (-3.0, 3)]),
    "PolyGamma": (lambda x, n: -2 * sum((x + k) ** -3 for k in range(5000)), [(0.5, 2), (3.0, 2)]),
    "LegendrePolynomialP": (lambda x, n: (5 * x**3 - 3 * x) / 2, [(0.5, 3), (-3.0, 3)]),
}
TRIPLES = [(1.0, 2.0, 3.0), (0.0, -2.0, 3.0), (5.0, 0.0, 3.0)]
TERNARY = {
    **dict.fromkeys(("Where", "Select", "Masked"), (lambda mask, a, b: a if mask else b, TRIPLES)),
    "MaskedFill": (lambda x, mask, value: value if mask else x, TRIPLES),
    "Fma": (lambda x, y, z: x * y + z, TRIPLES),
    "ClipByValue": (lambda x, low, high: sorted((x, low, high))[1], TRIPLES),
}
DEFINED = {name: (f, [(x,) for x in points]) for name, (f, points) in UNARY.items()} | BINARY | TERNARY


@pytest.mark.parametrize("op", DEFINED)
def test_an_op_computes_its_definition(op):
    definition, points = DEFINED[op]
    expected = [float(definition(*point)) for point in points]
    assert apply(op, *zip(*points, strict=True)) == pytest.approx(expected, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(
    ("kind", "at_angle"),
    [
        ("T", lambda a: math.cos(3 * a)),
        ("U", lambda a: math.sin(4 * a) / math.sin(a)),
        ("V", lambda a: math.cos(3.5 * a) / math.cos(a / 2)),
        ("W", lambda a: math.sin(3.5 * a) / math.sin(a / 2)),
    ],
)
def test_the_chebyshev_polynomials(kind, at_angle):
    expected = [at_angle(math.acos(2 * x - 1)) for x in UNIT]
    assert apply(f"ShiftedChebyshevPolynomial{kind}", UNIT, n=3) == pytest.approx(expected)
    assert apply(f"ChebyshevPolynomial{kind}", UNIT, n=3) == pytest.approx([at_angle(math.acos(x)) for x in UNIT])


def test_ops_with_an_attribute_or_two_outputs():
    assert apply("LeakyRelu", [-2.0, 3.0], negative_slope=0.25) == [-0.5, 3]
    assert apply("Axpy", [1.0], [2.0], alpha=0.5) == [2]
    assert apply("Elu", [-1.0, 2.0], alpha=2, scale=3, input_scale=0.5) == pytest.approx([6 * math.expm1(-0.5), 6])
    assert apply("NextAfter", np.ones(2, np.float32), np.array([2, 0], np.float32)) == [1 + 2**-23, 1 - 2**-24]
    assert apply("Frexp", [12.0]) == [[0.75], [4]]
    assert apply("BitwiseNot", [5], dtype="i32") == [-6]


def test_every_elementwise_op_is_tested_here():
    rest = {"LeakyRelu", "Axpy", "Frexp", "BitwiseNot", "Elu"}
    rest |= {f"{shifted}ChebyshevPolynomial{kind}" for shifted in ("", "Shifted") for kind in "TUVW"}
    assert ops.ELEMENTWISE.keys() == DEFINED.keys() | rest


def test_integers_are_exact_and_divide_toward_zero():
    assert apply("Div", [7, -7], [2, 2], dtype="i64") == [3, -3]
    assert apply("Add", [2**62], [1], dtype="i64") == [2**62 + 1]
    assert apply("TruncDiv", [7], [0], dtype="i64") == [0]


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (1 + 2**-8, "bf16", 1),
        (1 + 3 * 2**-8, "bf16", 1 + 2**-6),
        (2049.0, "f16", 2048),
        (70_000.0, "f16", math.inf),
        (-2.75, "i32", -2),
        (np.int8(-1), "u8", 255),
        (np.int8(-1), "i32", -1),
        (0.25, "i1", 1),
    ],
)
def test_a_cast_rounds_as_the_chip_does(value, dtype, expected):
    assert apply("Cast", [value], dtype=dtype) == [expected]


def test_between_stages_no_float_is_rounded_and_integers_still_wrap():
    assert apply("Cast", [2049.0], dtype="f16", arithmetic=EXACT) == [2049]
    assert apply("Cast", [300], dtype="u8", arithmetic=EXACT) == [44]


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("Sum", [8, 0]),
        ("Prod", [9, 0]),
        ("Max", [3, 0]),
        ("Min", [1, 0]),
        ("Any", [3, 0]),
        ("All", [1, 0]),
        ("ArgMax", [1, 0]),
        ("Argmin", [0, 0]),
    ],
)
def test_a_reduce(op, expected):
    assert ops.reduce(op, np.array([[1.0, 3, 3, 1], [0, 0, 0, 0]]), [1]).ravel().tolist() == expected
