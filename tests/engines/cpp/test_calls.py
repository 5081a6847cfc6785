"""Each form of the library's calls, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.engines.cpp.snippets import in_gm, in_ub, numbers

A, B, Z = numbers(32), numbers(32, seed=1), np.zeros(32, np.float32)
BYTES = np.zeros(32, np.uint8)
MASK = (B > 0).astype(np.uint8)
X = np.arange(200, dtype=np.float32)
ROWS, OTHER_ROWS = A.reshape(4, 8), B.reshape(4, 8)


def loaded(call, size=32, x=X, **more):
    """The tile that a call leaves in `d`, which held zeros."""
    body = f"""TBuf<TPosition::VECCALC> b; tpipe.InitBuffer(b, {4 * size}); LocalTensor<float> d = b.Get<float>();
        LocalTensor<uint8_t> tmp_buf_0 = b.Get<uint8_t>(); Duplicate(d, 0.0f, {size});
        {call}; DataCopyPadExtend(out, d, 1, {size}, 0, 0);"""
    return in_gm(body, {"x": x, **more}, np.zeros(size, np.float32))


def test_a_load_starts_each_row_at_a_block_and_rounds_its_gap_down():
    tile = loaded("DataCopyPadExtend(d, x[1], 2, 3, 7, 15)").reshape(4, 8)
    assert_array_equal(tile[::2, :3], [[1, 2, 3], [11, 12, 13]])
    assert np.isnan(tile[::2, 3:]).all()
    assert not tile[1::2].any()


def test_a_compact_load_packs_its_rows():
    tile = loaded("DataCopyPadExtend<float, AscendC::PaddingMode::Compact>(d, x, 2, 3, 7, 99)")
    assert_array_equal(tile[:9], [0, 1, 2, 10, 11, 12, np.nan, np.nan, 0])


def test_the_loops_around_a_copy_count_bytes():
    tile = loaded("DataCopyPadExtend<float, PaddingMode::Normal>(d, x, 1, 2, 0, 0, {2, 2, 40, 64, 400, 32})")
    assert_array_equal(tile.reshape(4, 8)[:, :2], [[0, 1], [100, 101], [10, 11], [110, 111]])


def test_a_store_writes_only_its_rows():
    body = """TBuf<TPosition::VECCALC> b; tpipe.InitBuffer(b, 64); LocalTensor<float> d = b.Get<float>();
        DataCopyPadExtend(d, x[1], 1, 16, 0, 0); DataCopyPadExtend(out, d, 2, 2, 0, 1);"""
    assert_array_equal(in_gm(body, {"x": X}, np.zeros(6, np.float32)), [1, 2, 0, 9, 10, 0])


def test_nddma_broadcasts_and_transposes():
    call = "DataCopyNddma(d, x, {1, 1, 2, 2, 3}, {1, 1, 16, 8, 1}, {1, 1, 0, 1, 10})"
    assert_array_equal(loaded(call).reshape(4, 8)[:, :3], [[0, 10, 20], [1, 11, 21]] * 2)


def test_gather_on_2201():
    indexes = np.array([9, 0, 4], np.int32)
    assert_array_equal(loaded("GatherExtend(d, x[20], i, 10, 3, tmp_buf_0)", i=indexes)[:3], 20 + indexes)


@pytest.mark.parametrize(("negatives", "picked"), [(0, [2, None, None]), (1, [2, 3, None])])
def test_gather_on_3510_with_two_axes(negatives, picked):
    axes = "3, 8, 5, 5, 1, 1"
    call = f"GatherExtend<float, int64_t, 3, 2, {negatives}>(d, x, i, 0, 15, 3, 4, 5, tmp_buf_0, 0, 40, 3, {axes})"
    table = X[:40].reshape(2, 4, 5)
    expected = [np.zeros(5) if index is None else table[1, index] for index in picked]
    assert_array_equal(loaded(call, i=np.array([2, -1, 4])).reshape(4, 8)[:3, :5], expected)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("DataCopy(d, a, 15)", A[:8]),
        ("DataCopyExtend(d[0], a[8], 16)", A[8:24]),
        ("Duplicate(d, a.GetValue(3), 5)", [A[3]] * 5),
        ("RemovePadExtend(d, a, 3, 8, 4)", ROWS[:, :3].ravel()),
        ("Broadcast(d, a, 1, 8, 0, 3, 8, 0, tmp_buf_0, 1)", np.tile(A[:8], 3)),
        ("Broadcast(d, a, 2, 1, 0, 2, 8, 0, tmp_buf_0, 8)", A[[0, 8]].repeat(8)),
        ("Broadcast(d, a, 2, 1, 4, 2, 3, 4, tmp_buf_0, 1)", A[:8].reshape(2, 1, 4).repeat(3, 1).ravel()),
        ("Broadcast(d, a, 1, 1, 2, 1, 1, 2, 2, 4, tmp_buf_0, 8)", np.tile(A[[0, 8]].repeat(4), 2)),
        ("BroadcastExtend<float,2>(d, a, {3, 5}, {3, 1})", A[:3].repeat(5)),
        ("TransposeExtend<2, 2>(d, a, tmp_buf_0, {8, 4}, {1, 8}, {99, 99})", ROWS.T.ravel()),
        ("Sub(d, a, b, 20)", (A - B)[:20]),
        ("AscendC::Max(d[0], a[0], b[0], 32)", np.maximum(A, B)),
        ("Subs<float, false>(d, a, (float)1.5, tmp_buf_0, 32)", 1.5 - A),
        ("Subs<float, true>(d, a, (float)1.5, 32, tmp_buf_0)", A - 1.5),
        ("TrueDivExtends<float, float, false>(d, a, 2.0f, tmp_buf_0, 9)", 2 / A[:9]),
        ("Divs(d, (float)3.0, (float)1.5)", [2] * 32),
        ("Pow(d, 2.0f, a, tmp_buf_0, 32)", 2**A),
        ("ClipByValue(d, a, -1.0f, 2.0f, tmp_buf_0, 32)", A.clip(-1, 2)),
        ("AxpyExtend(d, a, b, (float)0.750000, tmp_buf_0, 32)", A + np.float32(0.75) * B),
        ("LeakyRelu(d, a, (float)0.125000, 32)", np.where(A < 0, A / 8, A)),
        ("ExpmExtend(d, a, tmp_buf_0, 32)", np.expm1(A)),
        ("Fmod(d, a, b, tmp_buf_0, 32)", np.fmod(A, B)),
        ("ShiftedChebyshevPolynomialTExtend<float, 2>(d, a, tmp_buf_0, 32)", 2 * (2 * A - 1) ** 2 - 1),
        ("Abs(a, a, 32); Duplicate(b, 1.0f, 8); RsqrtExtend(d, a, b, 32, tmp_buf_0)", abs(A) ** -0.5),
        ("Cast(d, a, RoundMode::CAST_FLOOR, 32)", np.floor(A)),
        (
            "BinaryBrcInlineApiWithTwoVectorizedAxis<float>(d, a, b, 4, 8, 0, 1, 8, 4, &AscendC::Sub, &AscendC::Sub)",
            (ROWS[0] - OTHER_ROWS).ravel(),
        ),
        ("Where(d, m, a, 7.0f, 32, tmp_buf_0)", np.where(MASK, A, 7)),
        ("WhereExtend(d, m, a, b, 32)", np.where(MASK, A, B)),
        (
            "Where<false, true>(d, m, a, b, 2, 8, 8, 16, 16, 8, tmp_buf_0, 0)",
            np.where(MASK.reshape(4, 8)[::2], ROWS[::2], B[0]).ravel(),
        ),
        (
            "WhereExtend<true, false>(d, m, a, b, {2, 8}, {8, 1}, {16, 1}, {8, 1})",
            np.where(MASK.reshape(4, 8)[::2], A[0], OTHER_ROWS[:2]).ravel(),
        ),
        ("ReduceSum<float, Pattern::Reduce::AR, false>(d, a, tmp_buf_0, {4, 5}, true)", ROWS[:, :5].sum(1)),
        ("ReduceMin<float, Pattern::Reduce::RA, false>(d, a, {3, 8}, true)", ROWS[:3].min(0)),
        ("ReduceProd<float, Pattern::Reduce::RA, false>(d, a, {2, 8}, true)", ROWS[:2].prod(0)),
        (
            "SoftmaxARFullLoadExtend<float>(d, a, tmp_buf_0, {4, 8})",
            (np.exp(ROWS) / np.exp(ROWS).sum(1, keepdims=True)).ravel(),
        ),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_call_writes_its_result_and_nothing_else(call, expected):
    left = in_ub(f"{call};", d=Z, a=A, b=B, m=MASK)["d"]
    assert_allclose(left[: len(expected)], expected, rtol=1e-5)
    assert not left[len(expected) :].any()


def test_only_the_librarys_own_fill_of_bytes_runs_to_the_end_of_the_slot():
    assert in_ub("Duplicate(d, 1, 3);", d=BYTES)["d"].sum() == 3
    assert in_ub("Duplicate(d, 1, 3, tmp_buf_0);", d=BYTES)["d"].sum() == 32


def test_frexp_has_two_results():
    left = in_ub("FrexpExtend(d, e, a, tmp_buf_0, 32);", d=Z, e=Z.astype(np.int32), a=A)
    assert_array_equal((left["d"], left["e"]), np.frexp(A))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.int32, np.int8])
@pytest.mark.parametrize(
    "call",
    [
        "CastExtend(d, a, tmp_buf_0, 32)",
        "CastExtend(d, a, 32, tmp_buf_0)",
        "CastExtend(d, a, {ConvertToUint32(32)}, {ConvertToUint32(1)}, {ConvertToUint32(1)})",
    ],
)
def test_casts(call, dtype):
    assert_array_equal(in_ub(f"{call};", d=Z.astype(dtype), a=A)["d"], A.astype(dtype))


@pytest.mark.parametrize(
    "call", ["CastExtend(d, a, tmp_buf_0, 2, 5, 8, 16, 4)", "CastExtend(d, a, {2, 5}, {16, 1}, {8, 1})"]
)
def test_casts_by_rows(call):
    assert_array_equal(
        in_ub(f"{call};", d=Z.astype(np.float16), a=A)["d"].reshape(2, 16)[:, :5], ROWS[:2, :5].astype(np.float16)
    )


@pytest.mark.parametrize(("mode", "rounded"), [("FLOOR", np.floor), ("RINT", np.rint), ("TRUNC", np.trunc)])
def test_cast_modes(mode, rounded):
    halves = np.arange(-16, 16, dtype=np.float32) / 4
    assert_array_equal(
        in_ub(f"Cast(d, a, RoundMode::CAST_{mode}, 32);", d=Z.astype(np.int32), a=halves)["d"], rounded(halves)
    )


@pytest.mark.parametrize(
    ("call", "y", "expected"),
    [
        ("CompareExtend(d, a, y, CMPMODE::LT, 32, tmp_buf_0)", B, A < B),
        ("CompareScalarExtend(d, a, 1.0f, CMPMODE::GE, 32, tmp_buf_0)", B, A >= 1),
        ("CompareExtend<float, CMPMODE::GT>(d, a, y, 2, 16, 16, 16, tmp_buf_0)", B, A > B),
        ("CompareExtend<float, CMPMODE::GT>(d, a, y, 2, 16, 16, 16, tmp_buf_0)", B[:8], np.tile(B[:8], 4) < A),
        ("CompareExtend<float, 2, CMPMODE::LE>(d, a, y, {2, 16}, {16, 1}, {16, 1})", B, A <= B),
        ("CompareExtend<float, 2, CMPMODE::LE>(d, a, y, {2, 16}, {16, 1}, {16, 1})", B[:8], B[0] >= A),
        ("CompareScalarExtend<float, 1, CMPMODE::LE>(d, a, 2.0f, {65568}, {1}, {1})", B, A <= 2),
    ],
    ids=range(7),
)
def test_compares(call, y, expected):
    assert_array_equal(in_ub(f"{call};", d=BYTES, a=A, y=y)["d"], expected)


@pytest.mark.parametrize(
    ("call", "a", "b", "dtype", "on_2201", "on_3510"),
    [
        ("FloorDivExtend(d, a, b, 1)", 1, 0.1, np.float32, 10, 9),
        ("RemainderExtend(d, a, b, 1)", 16777217, 2, np.int32, 0, 1),
        ("LogicalAnd(d, a, b, 1)", 2, 3, np.float32, 6, 1),
        ("LogicalOr(d, a, b, 1)", -2, 0, np.float32, 0, 1),
        ("Where(d, a, b, 9, 1)", 2, 5, np.uint8, 9, 5),
        ("CompareExtend(d, a, b, CMPMODE::GT, 1)", 2**31 - 1, -2, np.int32, 0, 1),
        ("TruncDivExtend(d, a, b, 1)", 1, 0, np.float32, np.inf, 0),
    ],
)
def test_where_the_libraries_depart_from_an_op(call, a, b, dtype, on_2201, on_3510):
    arrays = {"d": np.zeros(1, dtype), "a": np.array([a], dtype), "b": np.array([b], dtype)}
    assert [in_ub(f"{call};", arch, **arrays)["d"][0] for arch in ("2201", "3510")] == [on_2201, on_3510]


def test_departures_of_casts_and_polynomials_on_3510():
    cast = "CastExtend(d, a, {1}, {1}, {1});"
    assert in_ub(cast, "3510", d=np.zeros(1, np.int8), a=np.array([300], np.int16))["d"] == 127
    assert in_ub(cast, "3510", d=Z[:1], a=np.array([2**24 + 3], np.int32))["d"] == 2**24 + 2
    left = in_ub("LegendrePolynomialPExtend(d, a, n, 2);", "3510", d=Z[:2], a=A[:2], n=np.array([1, 0], np.int32))
    assert_allclose(left["d"], A[:2], rtol=1e-6)


@pytest.mark.parametrize(("arch", "expected"), [("2201", [32767, -32768, 5]), ("3510", [-25536, 25536, 5])])
def test_a_narrowing_cast_saturates_on_2201_and_wraps_on_3510(arch, expected):
    arrays = {"d": np.zeros(3, np.int16), "a": np.array([40_000, -40_000, 5], np.int32)}
    assert list(in_ub("CastExtend(d, a, 3, tmp_buf_0);", arch, **arrays)["d"]) == expected


def test_logical_not_on_2201_computes_with_its_block_of_ones():
    arrays = {"d": BYTES[:3], "a": np.array([0, 0.5, -4], np.float32), "ones": np.ones(16, np.float16)}
    assert list(in_ub("LogicalNot(d, a, ones, tmp_buf_0, 3);", **arrays)["d"]) == [1, 0, 0]


@pytest.mark.parametrize(("kind", "identity"), list(enumerate([np.inf, -np.inf, 0, 1, 0, 1, 0])))
@pytest.mark.parametrize(("last", "kept"), [("true", [0, 1, 2, *range(8, 16)]), ("false", [0, 1, 2, 8, 9, 10])])
def test_reduce_init(kind, identity, last, kept):
    tile = numbers(48).reshape(2, 24)
    expected = np.where(np.isin(np.arange(24), kept), tile, identity)
    assert_array_equal(in_ub(f"ReduceInit<float, {kind}, {last}>(a, 2, 24, 16, 3);", a=tile)["a"], expected)


def test_arg_max_over_two_tiles():
    body = """ArgMaxWithValueExtend<int64_t, float, Pattern::Reduce::AR>(best, top, a, tmp_buf_0, {4, 8}, false);
        ArgMaxWithValueExtend<int64_t, float, Pattern::Reduce::AR>(i, v, b, tmp_buf_0, {4, 8}, false);
        UpdateMaxIndexAndValue<float>(i, v, best, top, 8, tmp_buf_0, 8);
        ArgMaxExtend<int64_t, float, Pattern::Reduce::RA>(down, a, tmp_buf_0, {4, 8}, false);"""
    longs = {name: np.zeros(8, np.int64) for name in ("best", "i", "down")}
    left = in_ub(body, a=A, b=B, top=Z[:8], v=Z[:8], **longs)
    assert_array_equal(left["best"][:4], np.hstack([ROWS, OTHER_ROWS]).argmax(1))
    assert_array_equal(left["down"], ROWS.argmax(0))


ADDRESSES = "{(float *)a.GetPhyAddr(), (float *)b.GetPhyAddr(), }"
CONTEXT = f"""ConcatInputList<float, 2> list {{ .src_tensor_base_addrs = {ADDRESSES} }};
    ConcatContextDiffDim<float, 2> context; context.total_row_num = 2; context.input_list = &list;"""
PACKED = np.hstack([A[:6].reshape(2, 3), B[:4].reshape(2, 2)])
IN_RUNS = np.hstack([ROWS[:, :2].reshape(2, 4), B[:4].reshape(2, 2)])
RUNS = ".src_row_strides = {16, 2}, .src_second_last_dim_strides = {8, 0}, .gather_mask_dim_sizes = {2, 0}"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            """constexpr ConcatTilingAllAligned<2> s { .dst_col_size = 16, .src_col_sizes = {8, 8},
            .dst_offsets = {8, 0} };
            LocalTensor<float> all[] { a, b, }; ConcatAllAligned<float, 2>(2, s, d, all);""",
            np.hstack([OTHER_ROWS[:2], ROWS[:2]]),
        ),
        (
            f"""{CONTEXT} constexpr ConcatTiling<2> s {{ .gcd = 7, .dst_dim_size = 6, .src_dim_sizes = {{4, 2}},
            .gather_mask_repeat_strides = {{1, 0}}, .gather_mask_dim_sizes = {{2, 2}} }};
            ConcatExtendV2(context, s, d, tmp_buf_0);""",
            IN_RUNS,
        ),
        (
            f"""{CONTEXT} const ConcatShape<2> s {{ .dst_cols = 6, .src_cols = {{4, 2}}, {RUNS} }};
            ConcatExtendV2Dyn(context, s, d, tmp_buf_0);""",
            IN_RUNS,
        ),
        (
            f"""const concat::ConcatTiling<2> s {{ .num_rows = 2, .num_dst_cols = 5, .num_srcs_cols = {{3, 2}} }};
            float *all[] {ADDRESSES};
            concat::ConcatExtendDyn<float, 2, true>((float *)d.GetPhyAddr(), all, tmp_buf_0, s);""",
            PACKED,
        ),
        (
            f"""const concat::ConcatByGatherTiling s {{ .num_rows = 3, .num_dst_cols = 2, .num_src_cols = 1 }};
            float *all[] {ADDRESSES};
            concat::ConcatExtendByGather<float, 2>((float *)d.GetPhyAddr(), all, tmp_buf_0, s);""",
            np.stack([A[:3], B[:3]], 1),
        ),
        (
            f"""constexpr concat::ConcatTilingOneAxis<2> s {{ .src_col_sizes = {{9, 3}}, .dst_col_offsets = {{0, 9}} }};
            float *all[] {ADDRESSES};
            concat::ConcatOneAxis<float, 2>((float *)d.GetPhyAddr(), all, s);""",
            np.hstack([A[:9], B[:3]]),
        ),
        (
            """const ConcatParams<float, 2> to = { .shape = {2, 5}, .stride = {5, 1}, .tensor = &d };
            const ConcatParams<float, 2> all[2] = {
                { .shape = {2, 3}, .stride = {3, 1}, .tensor = &a },
                { .shape = {2, 2}, .stride = {2, 1}, .tensor = &b } };
            ConcatExtend<float, 2, 2>(to, all, 1, tmp_buf_0);""",
            PACKED,
        ),
    ],
    ids=["aligned", "static", "dynamic", "3510", "by gather", "one row", "strided"],
)
def test_concats(body, expected):
    assert_array_equal(in_ub(body, d=Z, a=A, b=B)["d"][: expected.size], expected.ravel())


def test_splits():
    aligned = """constexpr SplitTilingAllAligned<2> s { .src_col_size = 16, .dst_col_sizes = {8, 8},
        .src_offsets = {0, 8} };
        LocalTensor<float> all[] { a, b, }; SplitAllAligned<float, 2>(2, s, x, all);"""
    assert_array_equal(in_ub(aligned, a=Z, b=Z, x=A)["b"][:16], ROWS[1::2].ravel())
    odd = f"""const split::SplitTiling<2> s {{ .num_rows = 4, .num_src_cols = 8, .num_dsts_cols = {{3, 5}} }};
        float *all[] {ADDRESSES}; split::SplitExtend<float, 2>((float *)x.GetPhyAddr(), all, tmp_buf_0, s);"""
    left = in_ub(odd, a=Z, b=Z, x=A)
    assert_array_equal(np.hstack([left["a"][:12].reshape(4, 3), left["b"][:20].reshape(4, 5)]), ROWS)


def test_a_fill_of_64_bits_has_scratch_of_its_own():
    body = "LocalTensor<uint8_t> int64_dup_scratch_tensor = tmp_buf_0; Duplicate(d, 7, 4, int64_dup_scratch_tensor);"
    assert list(in_ub(body, d=np.zeros(4, np.int64))["d"]) == [7] * 4
