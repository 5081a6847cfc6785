"""A graph that has no meaning is refused with the node at fault, and one with an odd view reads the right cells."""

import numpy as np
import pytest

import ascir_dump
from tests.small_graphs import graph, loaded, node, split, stored
from tests.support import GRAPH, Draft

ROWS = {"z0": 3, "z1": 4}
X = np.arange(24, dtype=np.float32)


def around(*steps):
    return graph(ROWS, loaded("x"), *steps, stored("odd"))


def changed(name, **fields):
    draft = Draft.of()
    draft.node(name).update(fields)
    return draft


def view(repeats=(3, 4), **more):
    return {"axes": list(ROWS), "repeats": list(repeats), "dtype": "f32", **more}


@pytest.mark.parametrize(
    ("draft", "name"),
    [
        (around(node("odd", "Add", "x", **view())), "odd"),
        (around(node("odd", "Abs", "x", "x", **view())), "odd"),
        (around(node("odd", "Abs", "x_data", **view())), "odd"),
        (around(node("odd", "Load", "x", **view())), "odd"),
        (around(node("odd", "Abs", "x", **view([3, 2]))), "odd"),
        (around(node("odd", "Abs", "x", **view([3, 0]))), "odd"),
        (around(node("odd", "Sum", "x", **view([2, 1]))), "odd"),
        (around(node("odd", "Concat", "x", "x", **view([3, 9]))), "odd"),
        (around(node("odd", "MatMul", "x", "x", **view())), "odd"),
        (around(node("odd", "IndirectLoad", "x", "x", attrs={"axis": 0}, **view())), "odd"),
        (around(node("odd", "BitwiseAnd", "x", "x", **view())), "odd"),
        (around(node("odd", "LeakyRelu", "x", **view())), "odd"),
        (around(node("odd", "Abs", "x", **view()) | {"outputs": [view(), view()]}), "odd"),
        (around(node("c", "Scalar", attrs={"value": "many"}), node("odd", "Add", "x", "c")), "c"),
        (around(node("c", "IndexExpr", attrs={"expr": 0}), node("odd", "Add", "x", "c")), "c"),
        (graph(ROWS, loaded("x"), node("out", "Output", "x")), "x"),
        (changed("add", inputs=["add", "spread"]), "add"),
        (changed("add", inputs=["load_x", "relu"]), "add"),
        (changed("add", inputs=["load_x", None]), "add"),
        (changed("add", inputs=["load_x", {"node": "spread", "output": None}]), "spread"),
        (changed("x", inputs=["bias"]), "x"),
        (changed("store", attrs={"offset": {"expression": -1}}), "store"),
    ],
    ids=range(22),
)
def test_the_node_at_fault_is_named(draft, name):
    with pytest.raises(ascir_dump.InputError, match=f"`{name}`"):
        ascir_dump.run(draft.graph)


def test_a_split_of_columns_gives_its_rows():
    draft = split(4)
    draft.node("cut")["outputs"] = [{"repeats": [1, 4]}] * 2
    draft["nodes"] += stored({"node": "cut", "output": 1}, 1)
    arrays = ascir_dump.run(draft.graph, [X[:8]]).arrays
    assert [arrays[name].ravel().tolist() for name in ("out0", "out1")] == X[:8].reshape(2, 4).tolist()


AXES = [
    {"name": "a", "size": 2},
    {"name": "b", "size": 3},
    {"name": "c", "size": 4},
    {"name": "abc", "size": 24, "type": "merged", "from": ["a", "b", "c"]},
    {"name": "bc", "size": 12, "type": "merged", "from": ["b", "c"]},
]


@pytest.mark.parametrize(
    ("axes", "repeats", "strides", "address"),
    [
        (["abc"], [24], [2], lambda a, b, c: 2 * (12 * a + 4 * b + c)),
        (["bc", "a"], [12, 2], [3, 1], lambda a, b, c: 3 * (4 * b + c) + a),
        (["a", "bc"], [2, 1], [5, 0], lambda a, b, c: 5 * a),
    ],
    ids=range(3),
)
def test_a_view_over_merged_axes(axes, repeats, strides, address):
    source = node("x_data", "Data", attrs={"index": 0}), node("x", "Load", "x_data", axes=axes, repeats=repeats)
    source[1]["outputs"][0]["strides"] = strides
    draft = graph({}, *source, node("y", "Broadcast", "x", axes=["a", "b", "c"]), stored("y")) | {"axes": AXES}
    expected = np.fromfunction(address, (2, 3, 4))
    found = ascir_dump.run(Draft(draft).graph, [np.arange(expected.max() + 1)]).arrays["out0"]
    np.testing.assert_array_equal(found, expected)


def test_a_workspace_hands_on_what_was_stored_and_nothing_else():
    def through_a_workspace(offset):
        put = node("put", "Store", "x", repeats=[3, 4], strides=[5, 1])
        get = node("get", "Load", "between", attrs={"offset": {"expression": offset}}, **view([2, 2], strides=[5, 1]))
        return graph(ROWS, loaded("x"), put, node("between", "Workspace", "put"), get, stored("get")).graph

    assert ascir_dump.run(through_a_workspace(2), [X[:12]]).arrays["out0"].tolist() == [[2, 3], [6, 7]]
    with pytest.raises(ascir_dump.InputError, match=r"element 4\b"):
        ascir_dump.run(through_a_workspace(3), [X[:12]])


@pytest.mark.parametrize("tiled", [False, True])
def test_the_tensor_of_any_node_can_be_had(tiled):
    x, bias = np.split(np.random.default_rng(0).normal(size=(8, 100)).astype(np.float32), [7])
    names, sizes = ["load_bias", "spread", "add", "store"], {"z0t_size": 2, "z0Tb_size": 3}
    arrays = ascir_dump.run(GRAPH, [x, bias], sizes, tiled=tiled, nodes=names).arrays
    for name, right in zip(names, (bias, bias.repeat(7, 0), x + bias, np.maximum(x + bias, 0)), strict=True):
        np.testing.assert_array_equal(arrays[name], right)
