"""Scripts in the forms that torch_npu writes, with the ops of the later compiler: each is read, run and written."""

import numpy as np
import pytest

import ascir_dump
from tests.support import refusal, run

HEAD = """from autofuse.pyautofuse import ascir
from autofuse.pyautofuse import Autofuser, AutofuserOptions
def ModularIndexing(x, div, mod):
    return (x // div) % mod
Max = ascir.Max
g = ascir.HintGraph('g')
ks0 = g.create_size("ks0")
ks1 = g.create_size("ks1")
a0 = g.create_axis("a0", ks0)
a1 = g.create_axis("a1", 4)
g.sched.axis = [a0, a1]
"""
WHOLE, COLUMN, ROW = ("ks0, 4", "4, 1"), ("ks0, 1", "1, 0"), ("1, 4", "0, 1")
X = np.array([[3, -1, 7, -1], [0, 9, 9, 2], [5, 4, -6, 8]], np.float32)


def node(name, op, *lines, view=WHOLE, outputs=("y",)):
    fields = [*lines]
    for y in outputs if view else ():
        fields += [f"{y}.axis = [a0, a1]", f"{y}.size = [{view[0]}]", f"{y}.strides = [{view[1]}]"]
    return "".join([f"{name} = ascir.ops.{op}('g/{name}', g)\n", *(f"{name}.{field}\n" for field in fields)])


def loaded(name, index=0, dtype="float32", view=WHOLE):
    data = node(f"{name}_in", "Data", f"attr.ir_attr.index = {index}", f"y.dtype = ascir.dtypes.{dtype}", view=None)
    return data + node(name, "Load", f"x = {name}_in.y", view=view)


def stored(source, index=0, view=WHOLE):
    store = node(f"store{index}", "Store", f"x = {source}", "attr.ir_attr.offset = 0", view=view)
    return store + node(f"out{index}", "Output", f"attr.ir_attr.index = {index}", f"x = store{index}.y", view=None)


def script(*parts):
    return "".join([HEAD, *parts, "g.infer_dtypes()\nAutofuser(AutofuserOptions(graph_type=1)).schedule(g)\n"])


I64 = "y.dtype = ascir.dtypes.int64"
ARANGE = script(
    node("a", "Arange", "attr.ir_attr.base = ks1**2", "attr.ir_attr.step = ascir.SizeExpr(-2)", I64, view=COLUMN),
    node("b", "Broadcast", "x = a.y"),
    stored("b.y"),
)
INDEX_EXPR = script(
    node("e", "IndexExpr", "attr.ir_attr.expr = Max(ModularIndexing(9*ks1, 2, 100), ks0)", I64, view=None),
    node("b", "Broadcast", "x = e.y"),
    stored("b.y"),
)
SMALLEST = script(
    loaded("x"),
    node("m", "ArgminWithValue", "x = x.y", view=COLUMN, outputs=("value", "index")),
    stored("m.value", view=COLUMN),
    stored("m.index", 1, view=COLUMN),
)
ELU = script(
    loaded("x"),
    node("e", "Elu", "x = x.y", "attr.ir_attr.alpha = 2", "attr.ir_attr.scale = 1", "attr.ir_attr.input_scale = 0.5"),
    stored("e.y"),
)
BUCKETS = script(
    loaded("x"),
    loaded("edges", 1, view=ROW),
    node("b", "Bucketize", "x1 = x.y", "x2 = edges.y", "attr.ir_attr.right = True"),
    stored("b.y"),
)
RAND = script(
    loaded("seed", dtype="int64"),
    loaded("counter", 1, "int32"),
    node("r", "Rand", "seed = seed.y", "offset = counter.y", "y.dtype = ascir.dtypes.float32"),
    stored("r.y"),
)
EDGES = np.array([-1, 0, 5, 9], np.float32)
CASES = {
    "Arange": (ARANGE, [], [np.repeat([[25], [23], [21]], 4, axis=1)]),
    "IndexExpr": (INDEX_EXPR, [], [np.full((3, 4), 22)]),
    "ArgminWithValue": (SMALLEST, [X], [X.min(axis=1), X.argmin(axis=1)]),
    "Elu": (ELU, [X], [np.where(X > 0, X, 2 * np.expm1(X / 2))]),
    "Bucketize": (BUCKETS, [X, EDGES], [(X[..., None] >= EDGES).sum(axis=-1)]),
}


def converted(text, form):
    return text if form is None else run("convert", "-", "--to", form, stdin=text).out


@pytest.mark.parametrize("form", [None, "json", "py"])
@pytest.mark.parametrize("op", CASES)
def test_an_op_runs_in_each_form(op, form):
    text, inputs, expected = CASES[op]
    arrays = ascir_dump.run(ascir_dump.loads(converted(text, form)), inputs, {"ks0": 3, "ks1": 5}).arrays
    for number, right in enumerate(expected):
        np.testing.assert_allclose(arrays[f"out{number}"].ravel(), right.ravel(), rtol=1e-6)


@pytest.mark.parametrize("text", [*(case[0] for case in CASES.values()), RAND], ids=[*CASES, "Rand"])
def test_it_has_no_findings(text):
    assert run("check", "-", "--arch", "3510", "--json", stdin=text).json["findings"] == []


def test_a_constant_of_an_arange_is_written_as_the_binding_takes_it():
    assert ".ir_attr.step = ascir.SizeExpr(-2)\n" in converted(ARANGE, "py")


def test_random_numbers_are_read_and_not_run():
    assert [source.node for source in ascir_dump.loads(converted(RAND, "py")).nodes[4].inputs] == [
        "g/seed",
        "g/counter",
    ]
    assert "Rand gives random numbers" in refusal("run", "-", stdin=RAND)


def test_a_size_that_is_no_whole_number_opens_and_is_not_run():
    text = INDEX_EXPR.replace("Max(ModularIndexing(9*ks1, 2, 100), ks0)", "0.5*ks1")
    assert "is not an integer" in refusal("run", "-", "--set", "ks1=5", stdin=text)


def test_an_integer_in_an_index_expr_is_a_position_in_the_size_list():
    graph = ascir_dump.loads(INDEX_EXPR.replace("Max(ModularIndexing(9*ks1, 2, 100), ks0)", "1"))
    assert ascir_dump.run(graph, [], {"ks0": 3, "ks1": 5}).arrays["out0"].max() == 5


def test_seeded_indexes_stay_in_the_table_when_they_are_computed():
    picked = node("p", "IndirectLoad", "x1 = x.y", "x2 = twice.y", "attr.ir_attr.axis = 1", "attr.ir_attr.max = 4")
    twice = node("twice", "Add", "x1 = i.y", "x2 = i.y")
    assert run("run", "-", stdin=script(loaded("x"), loaded("i", 1, "int64"), twice, picked, stored("p.y"))).status == 0


def test_the_short_form_spells_arange_in_lower_case():
    call = "ascir_api.arange(g, dtype=ascir.dtypes.int32, base=ascir.SizeExpr(7), step=ascir.SizeExpr(3), axis=[a1])"
    text = f"{HEAD}from autofuse import ascir_api\nascir_api.Output(g, ascir_api.Store(g, {call}, axis=[a1]))\n"
    graph = ascir_dump.loads(text)
    assert graph.nodes[0].name == "arange_0"
    assert ascir_dump.run(graph, [], {"ks0": 1}).arrays["out0"].tolist() == [7, 10, 13, 16]


def test_a_scalar_from_the_host_is_one_in_the_fused_graph_too():
    scalar = node("s", "ScalarData", "attr.ir_attr.index = 0", "y.dtype = ascir.dtypes.float32", view=None)
    written = converted(script(scalar, node("b", "Broadcast", "x = s.y"), stored("b.y")), "py")
    assert 'ascir.ops.ScalarData("input0", kernel)' in written


def test_a_stored_index_expr_keeps_its_meaning():
    """Release 0.3.0 stored the position 1, which is that of ks1, as the number 1."""
    one = script(
        node("e", "IndexExpr", "attr.ir_attr.expr = ascir.SizeExpr(1)", I64, view=None),
        node("b", "Broadcast", "x = e.y"),
        stored("b.y"),
    )
    written = converted(one, "json")
    assert '{"expression": "1"}' in written
    for text, value in ((written, 1), (written.replace('{"expression": "1"}', '{"expression": 1}'), 5)):
        assert set(ascir_dump.run(ascir_dump.loads(text), [], {"ks0": 3, "ks1": 5}).arrays["out0"].flat) == {value}
