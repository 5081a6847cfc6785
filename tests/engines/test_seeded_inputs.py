"""Seeded inputs suit what a graph does with them, and vary enough to tell a wrong op from the right one."""

import numpy as np
import pytest

import ascir_dump
from tests.small_graphs import graph, loaded, node, stored

SIZE = 3000


def drawn(op, *dtypes, result=None, attrs=None, **options):
    """The inputs that `run` makes for one op."""
    names = [f"x{number}" for number in range(len(dtypes))]
    loads = (loaded(name, number, dtype=dtype) for number, (name, dtype) in enumerate(zip(names, dtypes, strict=True)))
    y = {"dtype": result or dtypes[-1]} | ({"repeats": [SIZE // 30, 1]} if op in ("Prod", "Any", "All") else {})
    draft = graph({"z0": SIZE // 30, "z1": 30}, *loads, node("y", op, *names, attrs=attrs, **y), stored("y"))
    arrays = ascir_dump.run(draft.graph, nodes=names, **options).arrays
    return [*(arrays[name].ravel() for name in names), arrays["out0"].ravel()]


def test_floats_have_both_signs_some_ties_and_many_values():
    x, y, _ = drawn("Add", "f32", "f32")
    assert -3 <= x.min() < -2.9 and 2.9 < x.max() <= 3 and abs(x.mean()) < 0.2
    assert np.unique(x).size > 0.8 * SIZE and 0 < (x == y).sum() < 0.05 * SIZE
    assert {0, 0.5, -0.5, 1, -1, 2, -2} <= set(x)


def test_the_same_seed_gives_the_same_and_another_gives_others():
    first, again, other = (drawn("Abs", "f32", seed=seed)[0] for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).mean() > 0.9


@pytest.mark.parametrize(("dtype", "low", "high"), [("i8", -128, 127), ("u8", 0, 255), ("i32", -32768, 32767)])
def test_integers_fill_their_range_and_crowd_around_0(dtype, low, high):
    x = drawn("Abs", dtype)[0].astype(int)
    near = (high - low) // 100
    assert low <= x.min() <= low + near and high - near <= x.max() <= high
    assert 0.4 < (abs(x) <= 4).mean() < 0.6 and all((x == n).mean() > 0.03 for n in range(max(low, -4), 5))


@pytest.mark.parametrize(
    ("op", "dtype"),
    [("Div", "f32"), ("TrueDiv", "f32"), ("FloorDiv", "i32"), ("TruncDiv", "i32"), ("Remainder", "i32")],
)
def test_a_divisor_is_never_0_and_a_dividend_may_be(op, dtype):
    x, y, _ = drawn(op, dtype, dtype)
    assert (y != 0).all() and (x == 0).any() and (y < 0).any()


def test_nothing_that_is_inverted_is_0():
    assert (drawn("Reciprocal", "f32")[0] != 0).all()


@pytest.mark.parametrize("op", ["LShift", "RShift", "LegendrePolynomialP", "HermitePolynomialH"])
def test_shifts_and_degrees_are_small(op):
    dtype = "i32" if "Shift" in op else "f32"
    x, n, _ = drawn(op, dtype, "i32", result=dtype)
    assert set(n) == set(range(7)) and x.min() < 0


@pytest.mark.parametrize(("op", "position"), [("Where", 0), ("Select", 0), ("MaskedFill", 1)])
def test_a_mask_is_true_half_of_the_time(op, position):
    mask = drawn(op, *("u8" if n == position else "f32" for n in range(3)))[position]
    assert set(mask) == {0, 1} and 0.45 < mask.mean() < 0.55


@pytest.mark.parametrize("op", ["LogicalAnd", "LogicalOr"])
def test_a_float_that_stands_for_a_truth_is_often_0_and_not_always_1(op):
    for x in drawn(op, "f32", "f32", result="u8")[:2]:
        assert 0.45 < (x == 0).mean() < 0.55 and x.min() < 0 < ((x > 0) & (x < 1)).mean() and x.max() > 1


@pytest.mark.parametrize("op", ["Any", "All"])
def test_a_reduce_of_truths_gives_both_answers(op):
    x, y = drawn(op, "f32")
    assert set(x) == set(y) == {0, 1}


def test_a_product_neither_vanishes_nor_overflows():
    x, y = drawn("Prod", "f32")
    assert abs(x - 1).max() < 0.25 and x.min() < 1 < x.max() and 0.1 < y.min() < y.max() < 10


@pytest.mark.parametrize("op", ["Isnan", "IsInf", "IsFinite"])
def test_a_test_for_nan_gets_some(op):
    x, _ = drawn(op, "f32", result="u8")
    assert np.isnan(x).any() and {np.inf, -np.inf} <= set(x) and np.isfinite(x).mean() > 0.9


@pytest.mark.parametrize("op", ["Ln", "Sqrt", "Acos", "Acosh", "Atanh"])
def test_inputs_move_to_where_an_op_is_defined(op):
    _, y = drawn(op, "f32")
    assert np.isfinite(y).mean() >= 0.9 and np.unique(y).size > SIZE // 2


def test_a_constant_that_is_compared_with_is_met_exactly():
    bound = node("bound", "Scalar", attrs={"value": "123.25"})
    draft = graph({"z0": SIZE}, loaded("x"), bound, node("y", "Ge", "x", "bound", dtype="u8"), stored("y"))
    assert (ascir_dump.run(draft.graph, nodes=["x"]).arrays["x"] == 123.25).any()


@pytest.mark.parametrize(
    ("dtype", "least", "most"), [("f32", 1e-3, 1e6), ("f16", 1e-3, 65504), ("bf16", 1e-3, 1e6), ("i16", 1, 32767)]
)
def test_a_magnitude_brings_every_order_up_to_it_that_the_dtype_holds(dtype, least, most):
    x = drawn("Neg", dtype, magnitude=10**6)[0].astype(float)
    assert 0.99 * least <= abs(x).min() < 1.5 * least and most / 1.5 < abs(x).max() <= 1.01 * most
    assert 0.45 < (x < 0).mean() < 0.55


@pytest.mark.parametrize("count", range(1, 7))
def test_sizes_that_are_not_given_all_differ_and_none_fills_whole_blocks(count):
    draft = graph({f"z{n}": f"s{n}" for n in range(count)}, loaded("x"), stored("x"))
    sizes = list(ascir_dump.run(draft.graph).document.set.values())
    assert len(set(sizes)) == count and all(size > 1 and size % 8 for size in sizes)
    assert count > 4 or all(size % 2 for size in sizes)
