"""A row for each op, or for several that are alike. These are the ops and dtypes of July 2026; `later.py` adds more."""

from ascir_dump.model.ops.record import Op, binary, buffer, cube, elementwise, ops, reduce, unary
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
_CONV = "floats DT_HIFLOAT8"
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
    plain = cube(name, signature, on_both=dtypes, attrs=_MATMUL, ports=ports)
    return plain + cube(f"Batch{name}", signature, on_both=dtypes, attrs=_BATCH_MATMUL, ports=ports)


_TABLE = [
    # Arguments and constants
    buffer("Data", "-> a", *_ARGUMENT, on_2201="floats ints", on_3510=ALL, attrs="index"),
    buffer("ScalarData", "-> a", T.MAY_BE_UNREAD, on_2201="floats ints", on_3510=ALL, attrs="index"),
    buffer("Scalar", "-> a", on_2201="floats ints", on_3510=ALL, attrs="value index"),
    buffer("IndexExpr", "-> a", on_both="f16 f32 ints", attrs="expr"),
    buffer("Unsupported", "-> a", on_3510="f32", attrs="error_msg"),
    buffer("Output Workspace", "a* -> a", *_ARGUMENT, on_2201="floats ints", on_3510=ALL, attrs="index"),
    # Moving data
    ops("load", "Load", "a -> a", on_2201=_MOVABLE, on_3510=ALL, attrs="offset"),
    ops("load", "Nddma", "a -> a", on_3510=ALL, attrs="offset"),
    ops(
        "gather",
        "Gather",
        "ab -> a",
        T.NEEDS_RESERVE,
        T.RESIZES,
        on_both="floats i16 i32 u16 u32: i32 i64",
        attrs="axis negative_index_support",
    ),
    ops(
        "gather",
        "IndirectLoad",
        "ab -> a",
        T.RESIZES,
        on_3510="floats i16 i32 u16 u32: i32 i64",
        attrs="axis negative_index_support need_check_bound max",
    ),
    ops("store", "Store", "a -> a", T.READS_SAVED_SCALAR, on_2201=_MOVABLE, on_3510=ALL, attrs="offset"),
    ops(
        "broadcast",
        "Broadcast",
        "a -> a",
        T.TAKES_SCALARS,
        T.KEEPS_VALUES,
        T.READS_SAVED_SCALAR,
        T.READS_OPERAND_STRIDES,
        on_2201="f16 f32 ints",
        on_3510="f16 f32 i1 ints",
    ),
    ops(
        "transpose",
        "Transpose",
        "a -> a",
        T.KEEPS_VALUES,
        T.READS_OPERAND_STRIDES,
        on_2201="f16 f32 i16 i32 u16 u32",
        on_3510="floats i1 i16 i32 u16 u32",
    ),
    ops("concat", "Concat", "a* -> a", *_RESIZING, on_2201="floats i8 i16 i32 u8 u16 u32 u64", on_3510="floats ints"),
    ops(
        "split",
        "Split",
        "a -> a*",
        *_RESIZING,
        on_3510="floats i1 ints DT_COMPLEX128 DT_COMPLEX64 DT_QINT16 DT_QINT32 DT_QINT8 DT_QUINT16 DT_QUINT8 f64",
    ),
    ops("vector-func", "VectorFunc", "?* -> ?*", T.TAKES_SCALARS, T.READS_OPERAND_STRIDES, on_3510="any"),
    # Reduces
    reduce("Sum", "a -> a", *_REDUCE, *_COSTED, on_2201="f32 i32", on_3510="floats i8 i16 i32 i64"),
    reduce("Max Min", "a -> a", *_REDUCE, T.IGNORES_COPIES, *_COSTED, on_2201="f16 f32", on_3510=_COMMON),
    reduce("Mean", "a -> a", *_REDUCE, on_both="f32"),
    reduce("Prod", "a -> a", *_REDUCE, T.BALANCES_TILING, on_both="f32"),
    reduce("Any All", "a -> a", *_REDUCE, T.IGNORES_COPIES, T.BALANCES_TILING, on_both="f32"),
    reduce("Softmax", "a -> a", on_3510=_COMMON),
    reduce("ArgMax", "a -> b", *ARG_REDUCE, on_2201="f32 i32: i64"),
    reduce("ArgMaxMultiRPhase1", "a -> ab", *ARG_REDUCE, on_2201="f32 i32: i64", ports="x -> value index"),
    reduce("ArgMaxMultiRPhase2", "ab -> c", *ARG_REDUCE, on_2201="f32 i32: i64: i64", ports="value index -> y"),
    # Elementwise ops
    unary("Abs", T.IN_PLACE, on_2201="f16 f32 i32", on_3510=_COMMON),
    unary("Exp Ln Sqrt", T.IN_PLACE, on_2201="f16 f32", on_3510="floats"),
    unary("Rsqrt", T.IN_PLACE, T.NEEDS_BLOCK, on_2201="f16 f32", on_3510="floats"),
    unary("Reciprocal", T.IN_PLACE, on_2201="f16 f32", on_3510="floats i64 u64"),
    unary("Erf Tanh Sigmoid", on_2201="f16 f32", on_3510="floats"),
    unary("Sign", on_2201="f16 f32 i32", on_3510="floats i32 i64 u8"),
    unary("Relu", T.IN_PLACE, on_2201="f16 f32 i32", on_3510="f16 f32 i32 i64 u8"),
    unary("LeakyRelu", T.IN_PLACE, on_both="f16 f32", attrs="negative_slope"),
    unary("Gelu", on_both="f16 f32"),
    unary("Neg", T.IN_PLACE, on_2201="f16 f32 i16 i32", on_3510="floats i8 i16 i32 i64"),
    unary("Nop", T.TAKES_SCALARS, T.SHAPE_UNCHECKED, on_both="f16 f32 i8 i16 i32 u8 u16 u32 u64"),
    unary("Pad", *_PADDING, on_both="f16 f32 i16 i32 u16 u32"),
    unary("RemovePad", *_PADDING, on_both="floats i16 i32 u16 u32"),
    unary("Ub2ub", T.KEEPS_VALUES, on_2201="f16 f32 i8 i16 i32 u8 u16 u32 u64", on_3510="f16 f32 ints"),
    unary("Square", T.TAKES_SCALARS, T.STRETCHES_OPERANDS, T.NO_EMITTER, on_3510="floats i16 i32 i64 u8 u16 u32 u64"),
    unary(
        "Round Floor Ceil Exp2 Expm Log2 Log10 Log1p Sin Cos Tan Cosh Asin Acos Atan Asinh Acosh Atanh Erfc "
        "Erfcx Digamma",
        on_3510="floats",
    ),
    unary("Trunc Sinh", T.TAKES_SCALARS, T.SHAPE_UNCHECKED, on_3510="floats"),
    unary(
        "Erfinv Ndtr Ndtri AiryAi BesselJ0 BesselJ1 BesselY0 BesselY1 SphericalBesselJ0 ModifiedBesselI0 "
        "ModifiedBesselI1 ModifiedBesselK0 ModifiedBesselK1 ScaledModifiedBesselK0 ScaledModifiedBesselK1",
        on_3510="f32",
    ),
    unary("Lgamma", T.TAKES_SCALARS, on_3510="floats"),
    unary("BitwiseNot", on_3510="ints"),
    unary(
        "ShiftedChebyshevPolynomialT ShiftedChebyshevPolynomialU ShiftedChebyshevPolynomialV "
        "ShiftedChebyshevPolynomialW",
        on_3510="f32",
        attrs="n",
    ),
    elementwise(
        "Cast",
        "a -> b",
        T.NEEDS_OPERAND_BLOCK,
        T.TAKES_SCALARS,
        T.KEEPS_VALUES,
        T.READS_OPERAND_STRIDES,
        on_2201=_CASTS_ON_2201,
        on_3510=_CASTS_ON_3510,
    ),
    elementwise(
        "Isnan IsFinite IsInf", "a -> b", T.READS_OPERAND_STRIDES, on_2201="f16 f32: u8", on_3510="floats: i1 u8"
    ),
    elementwise(
        "LogicalNot",
        "a -> b",
        T.IN_PLACE,
        T.NEEDS_BLOCK,
        on_2201="f16: f16 | f32: f32 | i16: i16 | i32: i32 | u8: u8",
        on_3510="floats ints: u8 | i1: i1",
    ),
    elementwise(
        "RoundToInt TruncToInt", "a -> b", T.TAKES_SCALARS, on_3510="f16: i8 i16 i32 u8 | bf16: i32 | f32: i16 i32 i64"
    ),
    elementwise("FloorToInt", "a -> b", T.TAKES_SCALARS, on_3510="floats: i32"),
    elementwise("Ceil2Int", "a -> b", on_3510="floats: i32"),
    elementwise("SignBit", "a -> b", on_3510="f32 i32: i1 u8"),
    elementwise("Frexp", "a -> ab", on_3510="f32: i32", ports="x -> mantissa exponent"),
    binary("Add Sub Minimum Maximum", *_ARITHMETIC, T.IN_PLACE, on_2201="f16 f32 i16 i32", on_3510="floats ints"),
    binary("Mul", *_ARITHMETIC, T.IN_PLACE, on_2201="f16 f32 i16 i32", on_3510="floats i8 i16 i32 i64 u8 u32 u64"),
    binary("Div", *_ARITHMETIC, T.IN_PLACE, on_both="f16 f32"),
    binary("FloorDiv", on_2201="f16 f32", on_3510="f16 f32 ints"),
    binary("Remainder", T.STRETCHES_OPERANDS, on_2201="f32 i32", on_3510="floats i32"),
    binary("Pow", T.BALANCES_TILING, *_ON_SINGLES, on_2201="f16 f32 i32", on_3510="floats i8 i16 i32 u8 u16 u32"),
    binary("Axpy", T.IN_PLACE, on_2201="f16 f32", on_3510="floats i64 u64", attrs="alpha"),
    binary("BitwiseAnd", on_2201="i16 i32 u8 u16", on_3510="ints"),
    binary("BitwiseOr BitwiseXor", on_3510="ints"),
    binary("Xor", on_3510="i16 u8 u16"),
    binary("TruncDiv Atan2 CopySign", on_3510="floats"),
    binary("Mod", on_3510="floats i8 i16 u8"),
    binary("Fmod Hypot", T.TAKES_SCALARS, on_3510="floats"),
    binary("Igamma Igammac Zeta", on_3510="f32"),
    elementwise("Eq Ne Gt Ge Le", "aa -> b", *MASKING, on_2201="f16 f32 i32 i64: u8", on_3510="floats ints: i1 u8"),
    elementwise("Lt", "aa -> b", *MASKING, on_2201="f16 f32 i32: u8", on_3510="floats ints: i1 u8"),
    elementwise(
        "TrueDiv",
        "aa -> b",
        *_ARITHMETIC,
        T.IN_PLACE_ON_3510,
        on_2201="f16: f16 | f32 i32: f32",
        on_3510="f16: f16 | bf16: bf16 | f32: f32",
    ),
    elementwise(
        "LogicalAnd LogicalOr",
        "aa -> b",
        *_ARITHMETIC,
        T.IN_PLACE,
        on_2201="f16 f32 i16 i32 u8: u8",
        on_3510="floats i1 ints: i1 u8",
    ),
    elementwise("LogicalXor", "aa -> b", on_3510="floats i1 ints: i1 u8"),
    elementwise("LShift RShift", "ab -> a", on_3510="i8 u8: i8 | i16 u16: i16 | i32 u32: i32 | i64 u64: i64"),
    elementwise(
        "LaguerrePolynomialL LegendrePolynomialP",
        "ab -> a",
        T.STRETCHES_FIRST_OPERAND,
        on_3510="f32: ints",
        ports="x n -> y",
    ),
    elementwise("ClipByValue", "aaa -> a", *_ON_SINGLES, on_2201="f16 f32", on_3510="floats ints"),
    elementwise("Fma", "aaa -> a", on_3510="floats i8 i16 u8"),
    elementwise(
        "Select", "maa -> a", *MASKING, on_2201="u8: f16 f32 i16 i32 i64", on_3510="i1 u8: f16 f32 i16 i32 i64"
    ),
    elementwise("Where", "maa -> a", *MASKING, on_2201="u8: f16 f32 i16 i32 i64", on_3510="i1 u8: floats ints"),
    elementwise(
        "MaskedFill",
        "ama -> a",
        T.TAKES_LATER_SCALARS,
        on_2201="f16 f32: u8",
        on_3510="floats: u8",
        ports="x mask value -> y",
    ),
    elementwise("FlashSoftmax", "??? -> ???", T.SHAPE_UNCHECKED),
    # Cube ops
    _matmuls("MatMul", "aa -> b", "floats: floats"),
    _matmuls("MatMulBias", "aab -> b", "floats: floats", "x1 x2 bias -> y"),
    _matmuls("MatMulOffset", "aac -> b", "floats: DT_INT4 i8: floats", "x1 x2 offset_w -> y"),
    _matmuls("MatMulOffsetBias", "aabc -> b", "floats: floats: DT_INT4 i8", "x1 x2 bias offset_w -> y"),
    cube("Conv2D", "aa -> b", on_both=f"{_CONV}: {_CONV}", ports="x filter -> y"),
    cube("Conv2DBias", "aab -> b", on_both=f"{_CONV}: {_CONV}", ports="x filter bias -> y"),
    cube("Conv2DOffset", "aac -> b", on_both=f"{_CONV}: i8: {_CONV}", ports="x filter offset_w -> y"),
    cube("Conv2DOffsetBias", "aabc -> b", on_both=f"{_CONV}: {_CONV}: i8", ports="x filter bias offset_w -> y"),
]

JULY = {record.name: record for row in _TABLE for record in row}

COMPARISONS = ("Eq", "Ne", "Gt", "Ge", "Lt", "Le")
