"""The ops that are not elementwise, each in a small graph, against NumPy."""

import itertools

import numpy as np
import pytest

import ascir_dump
from tests.small_graphs import graph, loaded, node, split, stored


def random(*shape, seed=0):
    """Small whole numbers, so that sums and products are exact."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(np.float32)


def output(draft, *inputs):
    return ascir_dump.run(draft.graph, inputs).arrays["out0"]


@pytest.mark.parametrize("has_relu", [0, 1])
def test_a_matmul_adds_its_bias_before_its_relu(has_relu):
    draft = graph(
        {"m": 3, "n": 5, "k": 4},
        loaded("a", 0, axes=["m", "k"]),
        loaded("b", 1, axes=["k", "n"]),
        loaded("bias", 2, axes=["n"]),
        node("product", "MatMulBias", "a", "b", "bias", attrs={"has_relu": has_relu}, axes=["m", "n"], repeats=[3, 5]),
        stored("product"),
    )
    a, b, bias = random(3, 4), random(4, 5, seed=1), random(5, seed=2)
    expected = a @ b + bias
    np.testing.assert_array_equal(output(draft, a, b, bias), np.maximum(expected, 0) if has_relu else expected)


@pytest.mark.parametrize("turned", list(itertools.product([0, 1], repeat=2)))
@pytest.mark.parametrize(
    ("op", "flags", "batch"),
    [("MatMul", ("transpose_x1", "transpose_x2"), {}), ("BatchMatMul", ("adj_x1", "adj_x2"), {"batch": 2})],
)
def test_each_flag_of_a_matmul_transposes_its_own_operand(op, flags, batch, turned):
    attrs, lead = dict(zip(flags, turned, strict=True)), list(batch.values())
    draft = graph(
        batch | {"m": 3, "n": 5, "k": 4},
        loaded("a", 0, axes=[*batch, *("km" if turned[0] else "mk")]),
        loaded("b", 1, axes=[*batch, *("nk" if turned[1] else "kn")]),
        node("product", op, "a", "b", attrs=attrs, axes=[*batch, "m", "n"], repeats=[*lead, 3, 5], dtype="f32"),
        stored("product"),
    )
    a, b = random(*lead, 3, 4), random(*lead, 4, 5, seed=1)
    given = (x.swapaxes(-1, -2) if flag else x for x, flag in zip((a, b), turned, strict=True))
    np.testing.assert_array_equal(output(draft, *given), a @ b)


def test_a_softmax_of_large_numbers_does_not_overflow():
    draft = graph({"z0": 2, "z1": 5}, loaded("x"), node("weights", "Softmax", "x"), stored("weights"))
    x = random(2, 5)
    expected = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(output(draft, x + 1000), expected, rtol=1e-5)


def test_a_split_gives_its_pieces_in_order():
    x = random(2, 9)
    arrays = ascir_dump.run(split(2, 3, 1, 3).graph, [x]).arrays
    for port, piece in enumerate(np.split(x, [2, 5, 6], axis=1)):
        np.testing.assert_array_equal(arrays[f"out{port}"], piece)


def gather_columns(negative=False):
    attrs = {"axis": 1, "negative_index_support": negative}
    return graph(
        {"row": 3, "column": 5, "pick": 4},
        node("table", "Data", attrs={"index": 0}, axes=["row", "column"], repeats=[3, 5]),
        node("picks", "Data", attrs={"index": 1}, axes=["pick"], repeats=[4], dtype="i64"),
        node("taken", "Gather", "table", "picks", attrs=attrs, axes=["row", "pick"], repeats=[3, 4]),
        stored("taken"),
    )


@pytest.mark.parametrize(("negative", "picks"), [(False, [4, 0, 2, 2]), (True, [-1, 4, -5, 1])])
def test_a_gather_along_an_inner_axis(negative, picks):
    table = random(3, 5)
    np.testing.assert_array_equal(output(gather_columns(negative), table, picks), np.take(table, picks, axis=1))


@pytest.mark.parametrize(("negative", "pick"), [(False, 5), (False, -1), (True, -6)])
def test_an_index_just_outside_the_table_is_refused(negative, pick):
    with pytest.raises(ascir_dump.InputError, match=f"index {pick}, out of the range"):
        output(gather_columns(negative), random(3, 5), [0, 1, 2, pick])


def take_rows(columns=4):
    """An IndirectLoad along axis 0, with the axis that the scheduler puts in front of its tensors."""
    added = "indirect_load_single_outer"
    result = {"axes": [added, "pick", "column"], "repeats": [1, 3, 4]}
    return graph(
        {added: 1, "row": 6, "column": 4, "pick": 3},
        loaded("table", 0, axes=[added, "row", "column"], repeats=[1, 6, columns]),
        loaded("picks", 1, dtype="i32", **result),
        node("taken", "IndirectLoad", "table", "picks", attrs={"axis": 0}, **result),
        stored("taken"),
    )


@pytest.mark.parametrize("columns", [4, 1])
def test_an_indirect_load_does_not_count_the_axis_that_the_scheduler_adds(columns):
    table, picks = random(6, columns), np.arange(12).reshape(3, 4) % 6
    np.testing.assert_array_equal(output(take_rows(columns), table, picks)[0], np.take_along_axis(table, picks, 0))


def test_indexes_whose_broadcast_was_dropped_pick_whole_rows():
    draft, table = take_rows(), random(6, 4)
    for name in ("picks_data", "picks"):
        draft.y(name)["repeats"] = [1, 3, 1]
    np.testing.assert_array_equal(output(draft, table, [5, 0, 2])[0], table[[5, 0, 2]])


def test_an_anonymous_graph_keeps_the_axis_that_the_scheduler_adds():
    assert ascir_dump.anonymize(take_rows().graph).axes[0].name == "indirect_load_single_outer"


def test_seeded_indexes_reach_beyond_the_first_row_of_such_a_table():
    picks = ascir_dump.run(take_rows().graph, nodes=["picks"]).arrays["picks"]
    assert 0 <= picks.min() < picks.max() < 6


def test_a_table_that_is_narrower_than_its_indexes_is_refused():
    with pytest.raises(ascir_dump.InputError, match="differ in shape"):
        output(take_rows(columns=3), random(6, 3), np.zeros((3, 4), int))


def test_a_load_from_before_its_input_is_refused():
    draft = graph({"z0": 4}, loaded("x"), stored("x"))
    draft.node("x")["attrs"] = {"offset": {"expression": -1}}
    with pytest.raises(ascir_dump.InputError, match="element -1"):
        output(draft, random(4))


def test_an_int4_is_signed_and_wraps():
    cast = node("narrow", "Cast", "x", dtype="DT_INT4")
    draft = graph({"z0": 6}, loaded("x", dtype="i32"), cast, stored("narrow"))
    assert output(draft, [-8, -1, 0, 7, 8, 17]).tolist() == [-8, -1, 0, 7, -8, 1]
