"""The ops and dtypes that compilers after July 2026 add, as they register them. Code generation may accept fewer."""

from dataclasses import replace

from ascir_dump.model.ops.record import Op, binary, cube, elementwise, ops, reduce, unary
from ascir_dump.model.ops.record import Trait as T
from ascir_dump.model.ops.table import ALL, ARG_REDUCE, JULY, MASKING

_WITH_DEGREE = (T.STRETCHES_OPERANDS, T.TAKES_LATER_SCALARS)
_BETWEEN_CORES = "f32 i32 i64: i32"

_NEW = [
    elementwise("Arange", "-> a", on_3510="i32 i64", attrs="base step"),
    ops("store", "StoreReduction", "a -> a", T.READS_SAVED_SCALAR, on_3510=ALL, attrs="value_name offset"),
    # Reduces
    reduce("Argmax", "a -> b", *ARG_REDUCE, on_both="f32 i32: i64"),
    reduce("Argmin", "a -> b", *ARG_REDUCE, on_3510="f32 i32: i64"),
    reduce(
        "ArgmaxWithValue ArgminWithValue", "a -> ab", *ARG_REDUCE, on_3510="f32 i32 i64: i64", ports="x -> value index"
    ),
    reduce("ArgMinMultiRPhase1", "a -> ab", *ARG_REDUCE, on_3510=_BETWEEN_CORES, ports="x -> value index"),
    reduce("ArgMinMultiRPhase2", "ab -> c", *ARG_REDUCE, on_3510="f32 i32: i32: i64", ports="value index -> y"),
    reduce(
        "ArgMaxMultiRPhase2WithValue ArgMinMultiRPhase2WithValue",
        "ab -> ac",
        *ARG_REDUCE,
        on_3510=f"{_BETWEEN_CORES}: i64",
        ports="value_src index_src -> value index",
    ),
    reduce("XorSum", "aa -> a", T.COLLAPSES, on_3510="i16"),
    reduce("Welford", "a -> aa", T.COLLAPSES, T.NO_EMITTER, on_3510="f32", ports="x -> mean m2"),
    # Elementwise ops
    unary("Identity", T.KEEPS_VALUES, on_3510=ALL),
    unary("DeviceAssertAsync", on_3510=ALL, attrs="msg"),
    unary("Expm1", on_3510="floats"),
    unary("Elu", on_3510="floats", attrs="alpha scale input_scale"),  # as torch_npu writes it
    unary("I0 I0e I1 I1e LogNdtr", on_3510="f32"),
    unary(" ".join(f"ChebyshevPolynomial{kind}" for kind in "TUVW"), on_3510="f32", attrs="n"),
    elementwise(
        "HermitePolynomialH HermitePolynomialHe PolyGamma",
        "ab -> a",
        *_WITH_DEGREE,
        on_3510="f32: i32",
        ports="x n -> y",
    ),
    binary("NextAfter", T.TAKES_LATER_SCALARS, on_3510="f32"),
    elementwise("Bucketize", "aa -> b", T.SHAPE_UNCHECKED, T.RESIZES, on_3510="floats ints: i32", attrs="right"),
    elementwise("Masked", "maa -> a", *MASKING, on_3510="i1 u8: floats ints"),
    elementwise("RandInt", "abaa -> a", T.TAKES_SCALARS, T.STRETCHES_OPERANDS, on_3510="i64: i32"),
    elementwise("Randint64", "aaaa -> a", T.NO_EMITTER, on_3510="i64", ports="seed offset low high -> y"),
    ops("unknown", "InlineAsmElementwise", "?* -> ?", T.NO_EMITTER, on_3510="any"),
    ops("unknown", "Scan", "?* -> ?*", T.NO_EMITTER, on_3510="any"),
    # The compiler gives these two no operands, and torch_npu gives them two.
    ops("unknown", "Rand Randn", "?? -> ?", on_3510="any", ports="seed offset -> y"),
    # Cube ops
    cube("ExtendConv2D", "aa -> b", on_both="f16: f16"),
    cube("ExtendConv2DBias", "aab -> c", on_both="f16: f16: f16"),
    cube("ExtendConv2DScale", "aab -> c", on_both="i8: u64: f16"),
    cube("ExtendConv2DBiasScale", "aabc -> d", on_both="i8: i32: u64: f16"),
]

_MORE_DTYPES = {
    "2201": {"Broadcast": "bf16", "Cast": "u8: i64", "LogicalAnd LogicalOr": "i64: u8"},
    "3510": {
        "Cast": "ints: i1 | f32: u8 u16 u32 u64 | u16 u32 u64: f32 | i8 i16: i32 i64 | i32: i8 u8 | i64: bf16 i8 i16",
        "Any All": "i1 u8 i8 i16 i32 i64",
        "Prod": "i8 i16 i32 i64",
        "Eq Ne Gt Ge Lt Le": "i1: i1 u8",
        "Mul BitwiseAnd BitwiseOr BitwiseXor BitwiseNot Concat": "i1",
        "Broadcast": "bf16",
        "Transpose": "i8 u8 i64 u64",
        "Select": "i1 u8: i8 u8 u16 u32 u64",
        "Gather": "i64: i32 i64",
        "IndirectLoad": "i1 ints: i32 i64",
        "ArgMaxMultiRPhase1": _BETWEEN_CORES,
        "ArgMaxMultiRPhase2": "f32 i32: i32: i64",
    },
}


def _widened(op: Op) -> Op:
    dtypes = dict(op.dtypes)
    for arch, rows in _MORE_DTYPES.items():
        for names, more in rows.items():
            if op.name in names.split():
                dtypes[arch] = f"{dtypes[arch]} | {more}" if arch in dtypes else more
    return op if dtypes == op.dtypes else replace(op, dtypes=dtypes)


OPS = {name: _widened(op) for name, op in JULY.items()} | {op.name: op for row in _NEW for op in row}
"""Every op, with each dtype that any release accepts."""

UNBOUND = frozenset(
    name for name in OPS if "Conv2D" in name or "MultiR" in name or (OPS[name].kind == "cube" and "Offset" in name)
) | {"Nddma", "Ub2ub", "VectorFunc", "FlashSoftmax"}
"""The ops that no script can build."""

_ONLY_IN_DUMPS = {("Gather", "negative_index_support"), ("Scalar", "index"), ("Workspace", "index")}


def is_bound(op: str, attribute: str) -> bool:
    """Whether a script can set this attribute. If we do not know the op, we assume that it can."""
    if op not in OPS or OPS[op].kind in ("cube", "unknown"):
        return True
    return attribute in OPS[op].attrs and (op, attribute) not in _ONLY_IN_DUMPS
