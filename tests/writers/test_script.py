"""The lines of a builder script, against the compiler's spelling. Our own reader forgives more than the compiler."""

import re
from fractions import Fraction

import pytest

import ascir_dump
from tests.small_graphs import graph, loaded, node, split, stored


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
