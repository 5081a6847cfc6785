"""A row for each op, or for several that are alike. These are the ops and dtypes of July 2026; `later.py` adds more."""

from ascir_dump.model.ops.record import Op, ops
from ascir_dump.model.ops.record import Trait as T

_ARITHMETIC = (T.TAKES_SCALARS, T.STRETCHES_OPERANDS, T.READS_SAVED_SCALAR)
_NEEDS_ROOM = (T.NEEDS_OPERAND_BLOCK, T.NEEDS_RESERVE)
MASKING = (*_NEEDS_ROOM, T.TAKES_LATER_SCALARS, T.READS_OPERAND_STRIDES, T.READS_SAVED_SCALAR)
_REDUCE = (T.COLLAPSES, T.PLAIN_REDUCE)
_COSTED = (T.COST_MODEL_REDUCE, T.BALANCES_TILING)
_PADDING = (T.SHAPE_UNCHECKED, T.RESIZES, T.READS_OPERAND_STRIDES)
_ARGUMENT = (T.PARAMETER, T.MAY_BE_UNREAD)
ARG_REDUCE = (T.COLLAPSES, T.TAKES_SCALARS)
_RESIZING = (T.RESIZES, T.READS_OPERAND_STRIDES)
_ON_SINGLES = (T.TAKES_SCALARS, T.TAKES_SINGLE_ELEMENTS, T.READS_SAVED_SCALAR)

ALL, _MOVABLE, _COMMON = "floats i1 ints", "floats i8 i16 i32 i64 u8 u16 u32", "floats i8 i16 i32 i64 u8"
_MATMUL = "transpose_x1 transpose_x2 has_relu offset_x enable_hf32"
_BATCH_MATMUL = "adj_x1 adj_x2 has_relu offset_x enable_hf32"
_CASTS_ON_2201 = """f16: f32 DT_INT4 i8 i16 i32 i64 u8 | bf16: f32 i32 | f32: floats i16 i32 i64 | DT_INT4: f16 |
    i8: f16 u8 | i16: f16 f32 u16 | i32: f16 f32 i16 i64 u32 | i64 u32: i32 |
    u8: f16 f32 DT_INT4 i8 i16 i32 | u16: i16 | u64: i64"""
_CASTS_ON_3510 = """f16: f32 i8 i16 i32 i64 u8 | bf16: f32 i32 | f32: floats i1 i8 i16 i32 i64 |
    i8: f16 f32 i16 u8 | i16: f16 f32 i8 u8 u16 | i32: f16 f32 i16 i64 u32 |
    i64: f16 f32 i32 u8 u64 | u8: f16 f32 i8 i16 i32 i64 | u16: i16 | u32: i32 | u64: i64"""


def _matmuls(name: str, signature: str, dtypes: str, ports: str = "") -> list[Op]:
    """The rows of a MatMul and of its BatchMatMul, which differ only in the names of two attributes."""
    plain = ops(name, "cube", signature, on_both=dtypes, attrs=_MATMUL, ports=ports)
    return plain + ops(f"Batch{name}", "cube", signature, on_both=dtypes, attrs=_BATCH_MATMUL, ports=ports)


_TABLE = [
    # Arguments and constants
    ops("Data", "buffer", "-> a", *_ARGUMENT, on_2201="floats ints", on_3510=ALL, attrs="index"),
    ops("ScalarData", "buffer", "-> a", T.MAY_BE_UNREAD, on_2201="floats ints", on_3510=ALL, attrs="index"),
    ops("Scalar", "buffer", "-> a", on_2201="floats ints", on_3510=ALL, attrs="value index"),
    ops("IndexExpr", "buffer", "-> a", on_both="f16 f32 ints", attrs="expr"),
    ops("Unsupported", "buffer", "-> a", on_3510="f32", attrs="error_msg"),
    ops("Output Workspace", "buffer", "a* -> a", *_ARGUMENT, on_2201="floats ints", on_3510=ALL, attrs="index"),
    # Moving data
    ops("Load", "load", "a -> a", on_2201=_MOVABLE, on_3510=ALL, attrs="offset"),
    ops("Nddma", "load", "a -> a", on_3510=ALL, attrs="offset"),
    ops(
        "Gather",
        "gather",
        "ab -> a",
        T.NEEDS_RESERVE,
        T.RESIZES,
        on_both="floats i16 i32 u16 u32: i32 i64",
        attrs="axis negative_index_support",
    ),
    ops(
        "IndirectLoad",
        "gather",
        "ab -> a",
        T.RESIZES,
        on_3510="floats i16 i32 u16 u32: i32 i64",
        attrs="axis negative_index_support need_check_bound max",
    ),
    ops("Store", "store", "a -> a", T.READS_SAVED_SCALAR, on_2201=_MOVABLE, on_3510=ALL, attrs="offset"),
    ops(
        "Broadcast",
        "broadcast",
        "a -> a",
        T.TAKES_SCALARS,
        T.KEEPS_VALUES,
        T.READS_SAVED_SCALAR,
        T.READS_OPERAND_STRIDES,
        on_2201="f16 f32 ints",
        on_3510="f16 f32 i1 ints",
    ),
    ops(
        "Transpose",
        "transpose",
        "a -> a",
        T.KEEPS_VALUES,
        T.READS_OPERAND_STRIDES,
        on_2201="f16 f32 i16 i32 u16 u32",
        on_3510="floats i1 i16 i32 u16 u32",
    ),
    ops("Concat", "concat", "a* -> a", *_RESIZING, on_2201="floats i8 i16 i32 u8 u16 u32 u64", on_3510="floats ints"),
    ops(
        "Split",
        "split",
        "a -> a*",
        *_RESIZING,
        on_3510="floats i1 ints DT_COMPLEX128 DT_COMPLEX64 DT_QINT16 DT_QINT32 DT_QINT8 DT_QUINT16 DT_QUINT8 f64",
    ),
    ops("VectorFunc", "vector-func", "?* -> ?*", T.TAKES_SCALARS, T.READS_OPERAND_STRIDES, on_3510="any"),
    # Reduces
    ops("Sum", "reduce", "a -> a", *_REDUCE, *_COSTED, on_2201="f32 i32", on_3510="floats i8 i16 i32 i64"),
    ops("Max Min", "reduce", "a -> a", *_REDUCE, T.IGNORES_COPIES, *_COSTED, on_2201="f16 f32", on_3510=_COMMON),
    ops("Mean", "reduce", "a -> a", *_REDUCE, on_both="f32"),
    ops("Prod", "reduce", "a -> a", *_REDUCE, T.BALANCES_TILING, on_both="f32"),
    ops("Any All", "reduce", "a -> a", *_REDUCE, T.IGNORES_COPIES, T.BALANCES_TILING, on_both="f32"),
    ops("Softmax", "reduce", "a -> a", on_3510=_COMMON),
    ops("ArgMax", "reduce", "a -> b", *ARG_REDUCE, on_2201="f32 i32: i64"),
    ops("ArgMaxMultiRPhase1", "reduce", "a -> ab", *ARG_REDUCE, on_2201="f32 i32: i64", ports="x -> value index"),
    ops("ArgMaxMultiRPhase2", "reduce", "ab -> c", *ARG_REDUCE, on_2201="f32 i32: i64: i64", ports="value index -> y"),
    # Elementwise ops
    ops("Abs", "elementwise", "a -> a", T.IN_PLACE, on_2201="f16 f32 i32", on_3510=_COMMON),
    ops("Exp Ln Sqrt", "elementwise", "a -> a", T.IN_PLACE, on_2201="f16 f32", on_3510="floats"),
    ops("Rsqrt", "elementwise", "a -> a", T.IN_PLACE, T.NEEDS_BLOCK, on_2201="f16 f32", on_3510="floats"),
    ops("Reciprocal", "elementwise", "a -> a", T.IN_PLACE, on_2201="f16 f32", on_3510="floats i64 u64"),
    ops("Erf Tanh Sigmoid", "elementwise", "a -> a", on_2201="f16 f32", on_3510="floats"),
    ops("Sign", "elementwise", "a -> a", on_2201="f16 f32 i32", on_3510="floats i32 i64 u8"),
    ops("Relu", "elementwise", "a -> a", T.IN_PLACE, on_2201="f16 f32 i32", on_3510="f16 f32 i32 i64 u8"),
    ops("LeakyRelu", "elementwise", "a -> a", T.IN_PLACE, on_both="f16 f32", attrs="negative_slope"),
    ops("Gelu", "elementwise", "a -> a", on_both="f16 f32"),
    ops("Neg", "elementwise", "a -> a", T.IN_PLACE, on_2201="f16 f32 i16 i32", on_3510="floats i8 i16 i32 i64"),
    ops(
        "Nop", "elementwise", "a -> a", T.TAKES_SCALARS, T.SHAPE_UNCHECKED, on_both="f16 f32 i8 i16 i32 u8 u16 u32 u64"
    ),
    ops("Pad", "elementwise", "a -> a", *_PADDING, on_both="f16 f32 i16 i32 u16 u32"),
    ops("RemovePad", "elementwise", "a -> a", *_PADDING, on_both="floats i16 i32 u16 u32"),
    ops(
        "Ub2ub",
        "elementwise",
        "a -> a",
        T.KEEPS_VALUES,
        on_2201="f16 f32 i8 i16 i32 u8 u16 u32 u64",
        on_3510="f16 f32 ints",
    ),
    ops(
        "Square",
        "elementwise",
        "a -> a",
        T.TAKES_SCALARS,
        T.STRETCHES_OPERANDS,
        T.NO_EMITTER,
        on_3510="floats i16 i32 i64 u8 u16 u32 u64",
    ),
    ops(
        "Round Floor Ceil Exp2 Expm Log2 Log10 Log1p Sin Cos Tan Cosh Asin Acos Atan Asinh Acosh Atanh Erfc "
        "Erfcx Digamma",
        "elementwise",
        "a -> a",
        on_3510="floats",
    ),
    ops("Trunc Sinh", "elementwise", "a -> a", T.TAKES_SCALARS, T.SHAPE_UNCHECKED, on_3510="floats"),
    ops(
        "Erfinv Ndtr Ndtri AiryAi BesselJ0 BesselJ1 BesselY0 BesselY1 SphericalBesselJ0 ModifiedBesselI0 "
        "ModifiedBesselI1 ModifiedBesselK0 ModifiedBesselK1 ScaledModifiedBesselK0 ScaledModifiedBesselK1",
        "elementwise",
        "a -> a",
        on_3510="f32",
    ),
    ops("Lgamma", "elementwise", "a -> a", T.TAKES_SCALARS, on_3510="floats"),
    ops("BitwiseNot", "elementwise", "a -> a", on_3510="ints"),
    ops(
        "ShiftedChebyshevPolynomialT ShiftedChebyshevPolynomialU ShiftedChebyshevPolynomialV "
        "ShiftedChebyshevPolynomialW",
        "elementwise",
        "a -> a",
        on_3510="f32",
        attrs="n",
    ),
    ops(
        "Cast",
        "elementwise",
        "a -> b",
        T.NEEDS_OPERAND_BLOCK,
        T.TAKES_SCALARS,
        T.KEEPS_VALUES,
        T.READS_OPERAND_STRIDES,
        on_2201=_CASTS_ON_2201,
        on_3510=_CASTS_ON_3510,
    ),
    ops(
        "Isnan IsFinite IsInf",
        "elementwise",
        "a -> b",
        T.READS_OPERAND_STRIDES,
        on_2201="f16 f32: u8",
        on_3510="floats: i1 u8",
    ),
    ops(
        "LogicalNot",
        "elementwise",
        "a -> b",
        T.IN_PLACE,
        T.NEEDS_BLOCK,
        on_2201="f16: f16 | f32: f32 | i16: i16 | i32: i32 | u8: u8",
        on_3510="floats ints: u8 | i1: i1",
    ),
    ops(
        "RoundToInt TruncToInt",
        "elementwise",
        "a -> b",
        T.TAKES_SCALARS,
        on_3510="f16: i8 i16 i32 u8 | bf16: i32 | f32: i16 i32 i64",
    ),
    ops("FloorToInt", "elementwise", "a -> b", T.TAKES_SCALARS, on_3510="floats: i32"),
    ops("Ceil2Int", "elementwise", "a -> b", on_3510="floats: i32"),
    ops("SignBit", "elementwise", "a -> b", on_3510="f32 i32: i1 u8"),
    ops("Frexp", "elementwise", "a -> ab", on_3510="f32: i32", ports="x -> mantissa exponent"),
    ops(
        "Add Sub Minimum Maximum",
        "elementwise",
        "aa -> a",
        *_ARITHMETIC,
        T.IN_PLACE,
        on_2201="f16 f32 i16 i32",
        on_3510="floats ints",
    ),
    ops(
        "Mul",
        "elementwise",
        "aa -> a",
        *_ARITHMETIC,
        T.IN_PLACE,
        on_2201="f16 f32 i16 i32",
        on_3510="floats i8 i16 i32 i64 u8 u32 u64",
    ),
    ops("Div", "elementwise", "aa -> a", *_ARITHMETIC, T.IN_PLACE, on_both="f16 f32"),
    ops("FloorDiv", "elementwise", "aa -> a", on_2201="f16 f32", on_3510="f16 f32 ints"),
    ops("Remainder", "elementwise", "aa -> a", T.STRETCHES_OPERANDS, on_2201="f32 i32", on_3510="floats i32"),
    ops(
        "Pow",
        "elementwise",
        "aa -> a",
        T.BALANCES_TILING,
        *_ON_SINGLES,
        on_2201="f16 f32 i32",
        on_3510="floats i8 i16 i32 u8 u16 u32",
    ),
    ops("Axpy", "elementwise", "aa -> a", T.IN_PLACE, on_2201="f16 f32", on_3510="floats i64 u64", attrs="alpha"),
    ops("BitwiseAnd", "elementwise", "aa -> a", on_2201="i16 i32 u8 u16", on_3510="ints"),
    ops("BitwiseOr BitwiseXor", "elementwise", "aa -> a", on_3510="ints"),
    ops("Xor", "elementwise", "aa -> a", on_3510="i16 u8 u16"),
    ops("TruncDiv Atan2 CopySign", "elementwise", "aa -> a", on_3510="floats"),
    ops("Mod", "elementwise", "aa -> a", on_3510="floats i8 i16 u8"),
    ops("Fmod Hypot", "elementwise", "aa -> a", T.TAKES_SCALARS, on_3510="floats"),
    ops("Igamma Igammac Zeta", "elementwise", "aa -> a", on_3510="f32"),
    ops(
        "Eq Ne Gt Ge Le",
        "elementwise",
        "aa -> b",
        *MASKING,
        on_2201="f16 f32 i32 i64: u8",
        on_3510="floats ints: i1 u8",
    ),
    ops("Lt", "elementwise", "aa -> b", *MASKING, on_2201="f16 f32 i32: u8", on_3510="floats ints: i1 u8"),
    ops(
        "TrueDiv",
        "elementwise",
        "aa -> b",
        *_ARITHMETIC,
        T.IN_PLACE_ON_3510,
        on_2201="f16: f16 | f32 i32: f32",
        on_3510="f16: f16 | bf16: bf16 | f32: f32",
    ),
    ops(
        "LogicalAnd LogicalOr",
        "elementwise",
        "aa -> b",
        *_ARITHMETIC,
        T.IN_PLACE,
        on_2201="f16 f32 i16 i32 u8: u8",
        on_3510="floats i1 ints: i1 u8",
    ),
    ops("LogicalXor", "elementwise", "aa -> b", on_3510="floats i1 ints: i1 u8"),
    ops("LShift RShift", "elementwise", "ab -> a", on_3510="i8 u8: i8 | i16 u16: i16 | i32 u32: i32 | i64 u64: i64"),
    ops(
        "LaguerrePolynomialL LegendrePolynomialP",
        "elementwise",
        "ab -> a",
        T.STRETCHES_FIRST_OPERAND,
        on_3510="f32: ints",
        ports="x n -> y",
    ),
    ops("ClipByValue", "elementwise", "aaa -> a", *_ON_SINGLES, on_2201="f16 f32", on_3510="floats ints"),
    ops("Fma", "elementwise", "aaa -> a", on_3510="floats i8 i16 u8"),
    ops(
        "Select",
        "elementwise",
        "maa -> a",
        *MASKING,
        on_2201="u8: f16 f32 i16 i32 i64",
        on_3510="i1 u8: f16 f32 i16 i32 i64",
    ),
    ops("Where", "elementwise", "maa -> a", *MASKING, on_2201="u8: f16 f32 i16 i32 i64", on_3510="i1 u8: floats ints"),
    ops(
        "MaskedFill",
        "elementwise",
        "ama -> a",
        T.TAKES_LATER_SCALARS,
        on_2201="f16 f32: u8",
        on_3510="floats: u8",
        ports="x mask value -> y",
    ),
    ops("FlashSoftmax", "elementwise", "??? -> ???", T.SHAPE_UNCHECKED),
    # Cube ops
    _matmuls("MatMul", "aa -> b", "floats: floats"),
    _matmuls("MatMulBias", "aab -> b", "floats: floats", "x1 x2 bias -> y"),
    _matmuls("MatMulOffset", "aac -> b", "floats: DT_INT4 i8: floats", "x1 x2 offset_w -> y"),
    _matmuls("MatMulOffsetBias", "aabc -> b", "floats: floats: DT_INT4 i8", "x1 x2 bias offset_w -> y"),
    ops("Conv2D", "cube", "aa -> b", on_both="floats DT_HIFLOAT8: floats DT_HIFLOAT8", ports="x filter -> y"),
    ops("Conv2DBias", "cube", "aab -> b", on_both="floats DT_HIFLOAT8: floats DT_HIFLOAT8", ports="x filter bias -> y"),
    ops(
        "Conv2DOffset",
        "cube",
        "aac -> b",
        on_both="floats DT_HIFLOAT8: i8: floats DT_HIFLOAT8",
        ports="x filter offset_w -> y",
    ),
    ops(
        "Conv2DOffsetBias",
        "cube",
        "aabc -> b",
        on_both="floats DT_HIFLOAT8: floats DT_HIFLOAT8: i8",
        ports="x filter bias offset_w -> y",
    ),
]

JULY = {record.name: record for row in _TABLE for record in row}

COMPARISONS = ("Eq", "Ne", "Gt", "Ge", "Lt", "Le")
