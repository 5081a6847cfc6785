"""The op table: each op's kind and dtype signature, and the sets of ops that the compiler treats specially."""

from typing import Literal, NamedTuple

Kind = Literal[
    "buffer",
    "load",
    "gather",
    "store",
    "broadcast",
    "transpose",
    "concat",
    "split",
    "vector-func",
    "reduce",
    "elementwise",
    "cube",
    "unknown",
]


class Op(NamedTuple):
    """A signature has a letter for each port: equal letters mean equal dtypes, and `?` any dtype.

    A trailing `*` repeats its letter for any number of ports.
    """

    kind: Kind
    inputs: str
    outputs: str


def letters(signature: str, ports: int) -> str:
    """The signature spelled out for a node with that many ports, if it is variadic."""
    return signature[0] * ports if signature.endswith("*") else signature


_TABLE: list[tuple[Kind, str, str, str]] = [
    ("buffer", "", "?", "Data ScalarData Scalar IndexExpr Unsupported"),
    ("buffer", "a*", "a", "Output Workspace"),
    ("load", "a", "a", "Load Nddma"),
    ("gather", "ab", "a", "Gather IndirectLoad"),
    ("store", "a", "a", "Store"),
    ("broadcast", "a", "a", "Broadcast"),
    ("transpose", "a", "a", "Transpose"),
    ("concat", "a*", "a", "Concat"),
    ("split", "a", "a*", "Split"),
    ("vector-func", "?*", "?*", "VectorFunc"),
    ("reduce", "a", "a", "Sum Max Min Mean Prod Any All Softmax"),
    ("reduce", "a", "b", "ArgMax"),
    ("reduce", "a", "ab", "ArgMaxMultiRPhase1"),
    ("reduce", "ab", "b", "ArgMaxMultiRPhase2"),
    (
        "elementwise",
        "a",
        "a",
        """Abs Exp Ln Sqrt Rsqrt Reciprocal Erf Sign Tanh Relu LeakyRelu Gelu Neg Sigmoid Nop Pad RemovePad Ub2ub
        Square Round Trunc Floor Ceil Exp2 Expm Log2 Log10 Log1p Sin Cos Tan Sinh Cosh Asin Acos Atan Asinh Acosh Atanh
        Erfc Erfcx Erfinv Lgamma Digamma Ndtr Ndtri AiryAi BitwiseNot BesselJ0 BesselJ1 BesselY0 BesselY1
        SphericalBesselJ0 ModifiedBesselI0 ModifiedBesselI1 ModifiedBesselK0 ModifiedBesselK1 ScaledModifiedBesselK0
        ScaledModifiedBesselK1 ShiftedChebyshevPolynomialT ShiftedChebyshevPolynomialU ShiftedChebyshevPolynomialV
        ShiftedChebyshevPolynomialW""",
    ),
    ("elementwise", "a", "b", "Cast Isnan IsFinite IsInf LogicalNot RoundToInt TruncToInt FloorToInt Ceil2Int SignBit"),
    ("elementwise", "a", "ab", "Frexp"),
    (
        "elementwise",
        "aa",
        "a",
        """Add Sub Mul Div FloorDiv Remainder Minimum Maximum Pow Axpy BitwiseAnd BitwiseOr BitwiseXor Xor TruncDiv Mod
        Fmod Atan2 CopySign Hypot Igamma Igammac Zeta""",
    ),
    ("elementwise", "aa", "b", "Eq Ne Gt Ge Lt Le TrueDiv LogicalAnd LogicalOr LogicalXor"),
    ("elementwise", "ab", "a", "LShift RShift LaguerrePolynomialL LegendrePolynomialP"),
    ("elementwise", "aaa", "a", "ClipByValue Fma"),
    ("elementwise", "maa", "a", "Select Where"),
    ("elementwise", "ama", "a", "MaskedFill"),
    ("elementwise", "???", "???", "FlashSoftmax"),
    ("cube", "aa", "b", "MatMul BatchMatMul Conv2D"),
    ("cube", "aab", "b", "MatMulBias BatchMatMulBias Conv2DBias"),
    ("cube", "aac", "b", "MatMulOffset BatchMatMulOffset Conv2DOffset"),
    ("cube", "aabc", "b", "MatMulOffsetBias BatchMatMulOffsetBias Conv2DOffsetBias"),
]

OPS = {name: Op(kind, inputs, outputs) for kind, inputs, outputs, names in _TABLE for name in names.split()}


def named(names: str) -> frozenset[str]:
    """A set of ops, written as words."""
    return frozenset(names.split())


PARAMETERS = named("Data Workspace Output")
"""The kernel's arguments: they are in its signature, and have no statement in its body."""

COMPARISONS = named("Eq Ne Gt Ge Lt Le")
SELECTIONS = named("Where Select")
SCALARS_AFTER_THE_FIRST = COMPARISONS | SELECTIONS | {"MaskedFill"}
"""Any operand of these but the first may be a single element."""

PLAIN_REDUCES = named("Sum Max Min Mean Prod Any All")
REDUCES = frozenset(name for name, op in OPS.items() if op.kind == "reduce") - {"Softmax"}
"""The ops that collapse an axis. Softmax keeps its shape."""

IN_PLACE = named("""Abs Exp Ln Sqrt Rsqrt Reciprocal Relu Neg LeakyRelu LogicalNot LogicalAnd LogicalOr
    Add Sub Mul Div Minimum Maximum Axpy TrueDiv""")
"""The ops whose output may take over an input's storage."""
