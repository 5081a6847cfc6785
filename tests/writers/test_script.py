"""The lines of a builder script, against the compiler's spelling. Our own reader forgives more than the compiler."""

import random
import re
from fractions import Fraction

import pytest

import ascir_dump
from tests.small_graphs import graph, loaded, node, split, stored
from tests.support import EXAMPLES, only, refusal, run


def lines(draft):
    return ascir_dump.to_py(draft.graph).splitlines()


@pytest.mark.parametrize(
    ("dtype", "name"), [("bf16", "bf16"), ("f16", "float16"), ("f32", "float32"), ("i64", "int64"), ("u8", "uint8")]
)
def test_a_dtype_has_its_name_in_pyautofuse(dtype, name):
    assert f"Load_0.y.dtype = ascir.dtypes.{name}" in lines(graph({"z0": 4}, loaded("x", dtype=dtype), stored("x")))


@pytest.mark.parametrize("widths", [(4, 5), (2, 3, 4)])
def test_a_split_is_told_how_many_outputs_it_has(widths):
    script = lines(split(*widths))
    assert f'Split_0 = ascir.ops.Split("cut", {len(widths)})' in script
    assert all(f"Store_{port}.x = Split_0.y[{port}]" in script for port in range(len(widths)))


def test_only_a_node_with_no_inputs_is_given_the_graph():
    one = node("one", "Scalar", attrs={"value": "1"})
    script = lines(graph({"z0": 4}, loaded("x"), one, node("sum", "Add", "x", "one"), stored("sum")))
    assert [line for line in script if line.endswith(", graph)")] == [
        'Data_0 = ascir.ops.Data("x_data", graph)',
        'Scalar_0 = ascir.ops.Scalar("one", graph)',
    ]


@pytest.mark.parametrize(
    ("size", "value"),
    [
        ("Ceiling(s0 / 4)", 4),
        ("Floor(s0 / 4)", 3),
        ("s0 / (s1 + 2)", 2),
        ("s1 - Ceiling((s0 + 1) / s1)", 2),
        ("3 * s0 / (2 * s1)", Fraction(21, 5)),
    ],
)
def test_python_gives_a_size_its_value(size, value):
    """At s0 = 14 and s1 = 5."""
    draft = graph({"z0": "s0", "z1": "s1"}, loaded("x"), stored("x"))
    draft.node("x")["attrs"] = {"offset": {"expression": size}}
    [spelled] = re.findall(r"Load_0.attr.ir_attr.offset = (.*)", ascir_dump.to_py(draft.graph))
    assert eval(spelled, {"s0": Fraction(14), "s1": Fraction(5)}) == value


def joined(script, op):
    """The index of each node of the op, in the order in which the compiler counts them."""
    variables = re.findall(rf"(?m)^({op}_[0-9]+) = ", script)
    return [int(re.search(rf"{variable}.attr.ir_attr.index = ([0-9]+)", script)[1]) for variable in variables]


@pytest.mark.parametrize("seed", range(6))
def test_inputs_and_outputs_join_the_graph_in_the_order_of_their_indexes(seed):
    rng = random.Random(seed)
    ins, outs = rng.sample(range(4), 4), rng.sample(range(4), 4)
    draft = graph({"z0": 4}, *([*loaded(f"x{i}", i), *stored(f"x{i}", o)] for i, o in zip(ins, outs, strict=True)))
    script = ascir_dump.to_py(draft.graph)
    assert joined(script, "Data") == joined(script, "Output") == [0, 1, 2, 3] and "FusedGraph" not in script
    arrays = ascir_dump.run(ascir_dump.loads(script), [[n] * 4 for n in range(4)]).arrays
    assert [arrays[f"out{o}"][0] for o in outs] == ins


@pytest.mark.parametrize("indexes", [(0, 0), (0, 2)], ids=["shared", "a gap"])
def test_indexes_that_would_be_counted_again_go_into_a_fused_graph(indexes):
    draft = graph(
        {"z0": 4}, loaded("x", indexes[0]), loaded("y", indexes[1]), node("sum", "Add", "x", "y"), stored("sum")
    )
    script = ascir_dump.to_py(draft.graph)
    assert "fuser.schedule(kernel)" in script and "graph_type" not in script
    assert [own.argument for own in ascir_dump.loads(script).nodes if own.op == "Data"] == list(indexes)


@pytest.mark.parametrize("command", [["convert"], ["convert", "--anonymize"], ["slice", "exp_0"]])
def test_a_pytorch_kernel_is_compiled_as_the_inductor_does(command):
    script = run(command[0], only(EXAMPLES / "softmax", "*/*00000*"), *command[1:], "--to", "py").out
    assert "AscBackend" in script and "AutofuserOptions(graph_type=1)" in script
    assert "graph_type=1" in run("convert", "-", "--to", "py", stdin=script).out
    assert "graph_type" not in ascir_dump.to_py(EXAMPLES / "row_sum")


def test_an_attribute_that_python_cannot_set_is_left_out():
    script = ascir_dump.to_py(EXAMPLES / "embedding_scale")
    assert "Gather_0.attr.ir_attr.axis" in script and "ir_attr.negative_index_support" not in script
    draft = graph({"z0": 4}, loaded("x"), node("one", "Scalar", attrs={"value": "1", "index": 0}), stored("x"))
    assert "Scalar_0.attr.ir_attr.index" not in ascir_dump.to_py(draft.graph)


def test_a_workspace_that_another_graph_fills_becomes_an_input():
    draft = graph({"z0": 4}, loaded("x"), loaded("y", 1), node("sum", "Add", "x", "y"), stored("sum"))
    draft.node("x_data").update(op="Workspace", attrs={})
    draft.node("y_data")["attrs"]["index"] = 0
    script = ascir_dump.to_py(draft.graph)
    assert "Workspace" not in script and joined(script, "Data") == [0, 1]


def test_an_op_that_python_lacks_is_refused():
    draft = graph({"z0": 4}, loaded("x"), node("copy", "Ub2ub", "x"), stored("copy"))
    assert "pyautofuse has no Ub2ub (node `copy`)" in refusal("convert", "-", "--to", "py", stdin=draft)
