"""The library's calls where no two counts or strides are equal, at ties, and at the ends of their ranges."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ascir_dump.errors import CodeError, KernelFaultError
from tests.engines.cpp.snippets import in_gm, in_ub
from tests.engines.cpp.test_calls import BYTES, MASK, OTHER_ROWS, ROWS, A, B, X, Z, loaded
from tests.engines.cpp.test_language import value_of
from tests.engines.cpp.test_vectors import ZEROS, over, vector_function

TILE = """TBuf<TPosition::VECCALC> b; tpipe.InitBuffer(b, 512); LocalTensor<float> d = b.Get<float>();
    DataCopyPadExtend(d, x, 1, 128, 0, 0);"""


@pytest.mark.parametrize(("inner", "outer"), [(3, 2), (2, 3), (1, 2), (0, 2)])
def test_each_loop_around_a_load_has_its_own_count_and_strides(inner, outer):
    expected = np.zeros((3, 4, 8))
    for i, o in itertools.product(range(inner), range(outer)):
        expected[o, i] = X[10 * i + 50 * o :][:8]
    call = f"DataCopyPadExtend<float, PaddingMode::Normal>(d, x, 1, 8, 0, 0, {{{inner}, {outer}, 40, 32, 200, 128}})"
    assert_array_equal(loaded(call, size=96), expected.ravel())


@pytest.mark.parametrize(("inner", "outer"), [(3, 2), (2, 3)])
def test_each_loop_around_a_store_has_its_own_count_and_strides(inner, outer):
    expected = np.zeros((3, 4, 5))
    for i, o in itertools.product(range(inner), range(outer)):
        expected[o, i, :2] = X[8 * i + 32 * o :][:2]
    call = f"DataCopyPadExtend<float, PaddingMode::Normal>(out, d, 1, 2, 0, 0, {{{inner}, {outer}, 32, 20, 128, 80}});"
    assert_array_equal(in_gm(TILE + call, {"x": X}, np.zeros(60, np.float32)), expected.ravel())


def test_a_store_skips_whole_blocks_in_ub_and_elements_in_gm():
    found = in_gm(TILE + "DataCopyPadExtend(out, d, 3, 2, 17, 3);", {"x": X}, np.zeros(15, np.float32))
    assert_array_equal(found.reshape(3, 5), np.pad(X[:72].reshape(3, 24)[:, :2], ((0, 0), (0, 3))))


@pytest.mark.parametrize(
    "call",
    [
        "DataCopyPadExtend(d, x[999], 0, 3, 0, 0)",
        "DataCopyPadExtend(d, x[999], 3, 0, 0, 0)",
        "DataCopyNddma(d, x[999], {2, 0}, {8, 1}, {8, 1})",
        "GatherExtend(d, x, i, 10, 0, tmp_buf_0)",
        "GatherExtend<float, int64_t, 3, 1, 0>(d, x, i, 0, 0, 0, 4, 5, tmp_buf_0, 0, 40, 3, 0, 1, 1)",
    ],
)
def test_a_call_on_no_elements_does_nothing(call):
    assert not loaded(call, i=np.array([99])).any()


@pytest.mark.parametrize(
    ("call", "picks"),
    [
        ("GatherExtend(d, x, i, 10, 2, tmp_buf_0)", [0, 10]),
        ("GatherExtend(d, x, i, 10, 2, tmp_buf_0)", [-1, 9]),
        ("GatherExtend(d, x, i, 10, 33, tmp_buf_0)", [0] * 33),
        ("GatherExtend<float, int64_t, 3, 1, 0>(d, x, i, 0, 0, 0, 4, 5, tmp_buf_0, 0, 40, 3, 2, 1, 1)", [0]),
        ("GatherExtend<float, int64_t, 3, 1, 0>(d, x, i, 0, 0, 1, 4, 0, tmp_buf_0, 0, 40, 3, 2, 1, 1)", [0]),
        ("DataCopyPadExtend(d, i, 1, 1, 0, 0)", [0]),
        ("DataCopyPadExtend<float, PaddingMode::Normal>(d, x, 1, 2, 0, 0, {2, 1, 6, 32, 0, 0})", [0]),
        ("ReduceSum<float, Pattern::Reduce::AR, false>(d, d, {0, 8}, true)", [0]),
        ("ReduceSum<float, Pattern::Reduce::AR, false>(d, d, {2, 0}, true)", [0]),
        ("DataCopyNddma(d, x[50], {2, 2}, {8, 1}, {-8, 1})", [0]),
        ("TBuf<TPosition::VECCALC> none; d = none.Get<float>()", [0]),
    ],
)
def test_a_call_that_the_chip_cannot_make_is_a_fault(call, picks):
    with pytest.raises(KernelFaultError):
        loaded(call, i=np.array(picks))


@pytest.mark.parametrize(("picks", "length", "inner"), [([2, 0, 3], 4, 5), ([1], 2, 1), ([0, -7, 6, -1], 7, 1)])
def test_a_gather_along_an_axis_is_numpys_take(picks, length, inner):
    expected = np.take(X[: 2 * length * inner].reshape(2, length, inner), picks, 1).ravel()[1:]
    sizes = f"0, 1, {len(picks)}, {length}, {inner}, tmp_buf_0, 0, 40, 3, {expected.size}, 1, 1"
    found = loaded(f"GatherExtend<float, int64_t, 3, 1, true>(d, x, i, {sizes})", i=np.array(picks))
    assert_array_equal(found[: expected.size], expected)


def test_a_gather_from_a_table_in_ub():
    picks = np.array([9, 17, 11, 8], np.int32)
    assert_array_equal(in_ub("GatherExtend(d, a, i, 32, 4, tmp_buf_0);", d=Z, a=A, i=picks)["d"][:4], A[picks])


def test_arg_max_keeps_the_first_of_equal_maxima_across_tiles():
    x = np.zeros((4, 16), np.float32)
    x[0, [3, 12]], x[1, [3, 12]], x[2, [3, 12]], x[3, [9, 14]] = (5, 5), (5, 6), (6, 5), (5, 5)
    body = """ArgMaxWithValueExtend<int64_t, float, Pattern::Reduce::AR>(best, top, a, tmp_buf_0, {4, 8}, false);
        ArgMaxWithValueExtend<int64_t, float, Pattern::Reduce::AR>(i, v, b, tmp_buf_0, {4, 8}, false);
        UpdateMaxIndexAndValue<float>(i, v, best, top, 8, tmp_buf_0, 8);"""
    longs = {name: np.zeros(4, np.int64) for name in ("best", "i")}
    left = in_ub(body, a=x[:, :8], b=x[:, 8:], top=Z[:8], v=Z[:8], **longs)
    assert_array_equal((left["best"], left["top"][:4]), (x.argmax(1), x.max(1)))


@pytest.mark.parametrize(("kind", "identity"), [(0, 2**31 - 1), (1, -(2**31))])
def test_integers_are_padded_with_their_own_bounds(kind, identity):
    left = in_ub(f"ReduceInit<int32_t, {kind}, true>(a, 2, 8, 8, 5);", a=np.ones((2, 8), np.int32))["a"]
    assert left.tolist() == [[1] * 5 + [identity] * 3] * 2


@pytest.mark.parametrize(("used", "ones"), [(16, 16), (8, 8)])
def test_a_row_of_whole_blocks_is_padded_only_beyond_its_tail(used, ones):
    left = in_ub(f"ReduceInit<float, 2, false>(a, 2, 16, {used}, 8);", a=np.ones((2, 16), np.float32))["a"]
    assert left.tolist() == [[1] * ones + [0] * (16 - ones)] * 2


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (
            "BinaryBrcInlineApiWithTwoVectorizedAxis<float>(d, a, b, 3, 5, 1, 0, 8, 4, &AscendC::Sub, &AscendC::Sub)",
            ROWS[:3, :5] - B[:5],
        ),
        ("WhereExtend<false, false>(d, m, a, b, {3, 5}, {8, 1}, {1, 3}, {5, 1})", None),
        (
            "Where<true, false>(d, m, a, b, 3, 5, 8, 0, 0, 8, tmp_buf_0, 0)",
            np.where(MASK[:5], A[0], OTHER_ROWS[:3, :5]),
        ),
        ("CastExtend(d, a, tmp_buf_0, 3, 5, 0, 8, 4)", np.tile(A[:5], (3, 1))),
        ("TransposeExtend<1, 2>(d, a, tmp_buf_0, {3, 5}, {1, 3}, {8, 99})", A[:15].reshape(5, 3).T),
        (
            "SoftmaxARFullLoadExtend<float>(d, a, tmp_buf_0, {3, 5})",
            np.exp(ROWS[:3, :5]) / np.exp(ROWS[:3, :5]).sum(1)[:, None],
        ),
    ],
    ids=range(6),
)
def test_a_call_on_three_short_rows_leaves_their_padding(call, expected):
    if expected is None:
        expected = np.where(MASK[:15].reshape(5, 3).T, A[:15].reshape(3, 5), B[:15].reshape(3, 5))
    left = in_ub(f"{call};", d=Z, a=A, b=B, m=MASK)["d"]
    assert_allclose(left.reshape(4, 8), np.pad(expected, ((0, 1), (0, 3))), rtol=1e-5)


COMPARES = {"EQ": np.equal, "NE": np.not_equal, "GT": np.greater, "GE": np.greater_equal}
COMPARES |= {"LT": np.less, "LE": np.less_equal}


@pytest.mark.parametrize("mode", COMPARES)
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_each_mode_of_a_compare_by_rows_with_ties(mode, dtype):
    a, y = (np.sign(rows).astype(dtype) for rows in (ROWS, OTHER_ROWS))
    left = in_ub(f"CompareExtend<float, CMPMODE::{mode}>(d, a, y, 3, 5, 8, 6, tmp_buf_0);", d=BYTES, a=a, y=y)["d"]
    assert_array_equal(left[:18].reshape(3, 6), np.pad(COMPARES[mode](a, y)[:3, :5], ((0, 0), (0, 1))))


@pytest.mark.parametrize(
    ("arch", "values", "old", "new", "expected"),
    [
        ("2201", [np.nan, 1e9, -1e9, 126.5, -127.5], np.float32, np.int8, [0, 127, -128, 126, -127]),
        ("2201", [-1, 0, 255, 256], np.int32, np.uint8, [0, 0, 255, 255]),
        ("2201", [-1, 127], np.int8, np.uint8, [255, 127]),
        ("2201", [2**24 + 3], np.int32, np.float32, [2**24 + 4]),
        ("3510", [300, -300], np.float32, np.int8, [127, -128]),
        ("3510", [300, -300], np.float32, np.uint8, [44, 212]),
        ("3510", [2**31, -(2**31) - 1], np.int64, np.int32, [2**31 - 1, -(2**31)]),
        ("3510", [1e30], np.float32, np.int64, [2**63 - 1]),
        ("3510", [-(2**24) - 3, 2**24 + 2, 5], np.int64, np.float32, [-(2**24) - 2, 2**24 + 2, 5]),
        ("3510", [2051], np.int32, np.float16, [2052]),
    ],
)
def test_a_cast_at_the_ends_of_its_range(arch, values, old, new, expected):
    arrays = {"d": np.zeros(len(values), new), "a": np.array(values, old)}
    assert in_ub(f"CastExtend(d, a, {len(values)}, tmp_buf_0);", arch, **arrays)["d"].tolist() == expected


@pytest.mark.parametrize("call", ["Cast(h, a, RoundMode::CAST_FLOOR, 8)", "Cast(a, a, RoundMode::CAST_ODD, 8)"])
def test_a_rounding_that_we_do_not_know_is_no_fault(call):
    with pytest.raises(CodeError) as raised:
        in_ub(f"{call};", a=A, h=Z.astype(np.float16))
    assert not isinstance(raised.value, KernelFaultError)


def test_a_cast_to_a_narrower_float_rounds_to_its_nearest_and_not_to_a_whole_number():
    left = in_ub("Cast(d, a, RoundMode::CAST_RINT, 32);", d=Z.astype(np.float16), a=A)["d"]
    assert_array_equal(left, A.astype(np.float16))


def test_a_row_that_is_joined_takes_one_register_of_each_piece():
    body = """constexpr concat::ConcatTilingOneAxis<2> s { .src_col_sizes = {11, 70}, .dst_col_offsets = {0, 11} };
        float *all[] {(float *)a.GetPhyAddr(), (float *)x.GetPhyAddr(8)};
        concat::ConcatOneAxis<float, 2>((float *)d.GetPhyAddr(), all, s);"""
    assert_array_equal(in_ub(body, d=ZEROS[:80], a=A, x=X)["d"], np.hstack([A[:11], X[8:72], Z[:5]]))


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("(12 & 10) + 100 * (12 | 10) + 10000 * (12 ^ 10)", 8 + 1400 + 60000),
        ("(t->a >> 1) + (t->a << 3)", 3 + 48),
        ("-7 / -2 + 10 * (7 % -2) + 100 * (0 / -2)", 13),
        ("t->a * 1 + 0 + (0 + t->a) * (1 * t->a) / 1 - 0", 42),
        ("(0 - t->a) + (1 - (int)t->a) + 12 / t->a", 2**32 - 9),
        ("t->a % 1 + (t->a & 1) + (t->a | 1)", 7),
        ("(t->a <= 6) + 2 * (t->a < 6) + 4 * (t->a >= 6) + 8 * (t->a > 6) + 16 * (t->a == 6) + 32 * (t->a != 6)", 21),
        ("(t->a || 0) + 2 * (0 || t->a) + 4 * (t->a && 0) + 8 * (t->a && 5) + 16 * (0 || 0)", 11),
        ("+t->a + ~5 + !t->a", 0),
        ("2147483647 + (int)t->a - 5", -(2**31)),
        ("2147483647 + 1L", 2**31),
        ("2147483648 * 2", 2**32),
        ("4294967295u + 1", 0),
        ("4294967296u + 1", 2**32 + 1),
        ("1ul - 2 > 4294967295u", 1),
        ("-1 < 9223372036854775807", 1),
        ("-1 < 9223372036854775808", 0),
        ("(t->a > 1 ? -1 : 1u)", 2**32 - 1),
        ("(bool)5 + (bool)0.25 + true + false", 3),
        ("(uint8_t)(t->a + 250) + (int16_t)(t->a + 32762)", -32768),
        ("Pow(-2, 3) + Pow(0, 0) + Pow(0, 2) + Pow(4.0, 0.5)", -5),
        ("Floor(-2.5) + ConvertToUint32(2.4f) + ConvertToUint32(2.5f) + Ceiling(2.001)", 5),
        ("GetBlockNum() + 10 * GetBlockIdx()", 1),
        ("sizeof(int64_t) + sizeof(uint8_t) + ONE_REPEAT_BYTE_SIZE", 265),
    ],
)
def test_operators_and_literals_follow_the_rules_of_cpp(expression, value):
    assert value_of(expression, sizes={"a": 6}) == value


@pytest.mark.parametrize(
    ("statements", "value"),
    [
        ("int x = 9; x -= 2; x *= 3; x /= 2; x %= 7; x--; ++x; --x;", 2),
        ("int row[] = {1, 2, 3}; row[0] = 7; row[2] = row[0] + row[1]; int x = row[2];", 9),
        ("Sizes s; s.n = 4; s.m = 5; int x = s.n * s.m;", 20),
        ("int x = 0; for (int i = 5; i > 0; i -= 2) { if (i == 3) { x += 100; } else { x += i; } }", 106),
        ("int x = 0; for (int i = 0; i <= 2; i++) for (int j = 0; j < i; j++) x += 10 * i + j;", 51),
        ("float f = 1.5f; f = f * 3 - 0.25f + 1 / 4.0; int x = f * 2;", 9),
        ("uint32_t x;", 2**32 - 1),
    ],
)
def test_assignments_and_loops(statements, value):
    assert value_of("x", statements) == value


def test_a_pointer_moves_by_elements_in_both_directions():
    body = "float *p = 24 + (float *)a.GetPhyAddr(); p = p - 16; DataCopy(d, p + 8, 8); d.SetValue(8, a[8].GetSize());"
    assert_array_equal(in_ub(body, d=Z, a=A)["d"][:9], [*A[16:24], 24])


@pytest.mark.parametrize(("pattern", "lanes"), [("", 64), (", M::MaskPattern::VL1", 1), (", M::MaskPattern::VL8", 8)])
def test_a_mask_of_a_pattern(pattern, lanes):
    body = f"m = M::CreateMask<float{pattern}>(); M::Duplicate(r, 3.0f); M::StoreAlign(d, r, m);"
    assert vector_function(body, d=ZEROS[:72]).tolist() == [3] * lanes + [0] * (72 - lanes)


@pytest.mark.parametrize("count", [1, 64, 65, 128, 191])
@pytest.mark.parametrize("index", ["i", "i / 1"], ids=["all trips at once", "trip by trip"])
def test_the_mask_counts_down_to_the_last_element(count, index):
    body = over(count, f"M::LoadAlign(r, a + {index} * lanes); M::StoreAlign(d + i * lanes, r, m);")
    assert_array_equal(vector_function(body, d=ZEROS, a=X[1:193]), np.where(np.arange(192) < count, X[1:193], 0))


def test_a_mask_of_wide_elements_takes_every_other_narrow_one():
    body = "M::RegTensor<half> h; M::Duplicate(h, 1.0f, all); M::StoreAlign(d, h, M::CreateMask<half>());"
    assert vector_function(body, d=np.zeros(128, np.float16)).tolist() == [1, 0] * 64
