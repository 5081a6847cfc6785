"""The inputs and outputs that a slice gets, shown by running it against NumPy."""

import numpy as np

import ascir_dump
from tests.small_graphs import graph, loaded, node, split, stored


def test_each_piece_of_a_split_is_an_output():
    x = np.arange(18).reshape(2, 9)
    arrays = ascir_dump.run(ascir_dump.slice(split(3, 3, 3).graph, "cut"), [x]).arrays
    for port, piece in enumerate(np.split(x, 3, axis=1)):
        np.testing.assert_array_equal(arrays[f"out{port}"], piece)


def test_a_cut_edge_and_the_result_keep_their_dtype():
    draft = graph({"z0": 2}, loaded("x", dtype="i64"), node("a", "Abs", "x"), node("b", "Neg", "a"), stored("b"))
    x = np.array([2**53 + 1, 3])  # no float holds the first
    found = ascir_dump.run(ascir_dump.slice(draft.graph, "b", depth=0), [x]).arrays["out0"]
    assert (found.dtype, found.tolist()) == (np.int64, (-x).tolist())


def test_the_inputs_that_are_left_keep_the_order_of_their_indexes():
    inputs = loaded("last", 2), loaded("unused", 1), loaded("first", 0)
    draft = graph({"z0": 2}, *inputs, node("gap", "Sub", "first", "last"), stored("gap"), stored("unused", 1))
    found = ascir_dump.run(ascir_dump.slice(draft.graph, "gap"), [[10, 20], [1, 2]]).arrays["out0"]
    assert found.tolist() == [9, 18]


def test_an_output_that_another_graph_writes_becomes_an_input():
    draft = graph({"z0": 2}, loaded("x"), loaded("y", 1), node("gap", "Sub", "x", "y"), stored("gap", 1))
    draft.node("y_data").update(op="Output", attrs={"index": 0}, outputs=[{"dtype": "f32"}])
    draft.y("y").update(axes=["z0"], repeats=[2])
    found = ascir_dump.run(ascir_dump.slice(draft.graph, "gap"), [[10, 20], [1, 2]]).arrays
    assert {name: array.tolist() for name, array in found.items()} == {"out0": [9, 18]}
