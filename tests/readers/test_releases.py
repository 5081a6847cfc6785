"""Files of other releases and front ends."""

import json

import pytest

import ascir_dump
from tests.support import DATA, refusal, run

RELEASES = DATA / "releases"
INDEX = json.loads((DATA / "inputs" / "index.json").read_text())


@pytest.mark.parametrize("entry", INDEX, ids=lambda entry: entry["kind"])
def test_each_entry_of_the_index_holds(entry):
    result = run(*(arg.replace("FILE", str(DATA / "inputs" / entry["file"])) for arg in entry["args"]))
    assert result.status == entry["exit"]
    assert [text for text in entry["stdout_has"] if text not in result.out] == []
    assert [text for text in entry.get("stdout_lacks", ()) if text in result.out] == []


@pytest.mark.parametrize("path", sorted(RELEASES.iterdir()), ids=lambda path: path.name)
def test_each_is_read_and_has_no_finding(path):
    assert run("check", "--strict", path).status == 0


def script(name):
    return ascir_dump.load(RELEASES / f"script_{name}.py")


def test_the_calls_of_the_builder_api():
    assert script("set_name").name == "other"
    assert {node.axes for node in script("axis_map").nodes if node.op == "Abs"} == {("a0",)}
    assert [node.compute_type for node in script("compute_type").nodes if node.op == "Abs"] == ["elewise"]
    for name in ("input_n", "argmax_phase2"):
        assert [[i.node for i in node.inputs] for node in script(name).nodes if node.name == "op"] == [
            ["load0", "load1"]
        ]
    assert [node.outputs[0].dtype for node in script("unset_dtype").nodes] == ["f16", None, None, None, None]
    chips = run("memory", RELEASES / "script_set_platform.py", "--json").json["graphs"][0]["capacities"]
    assert [chip["arch"] for chip in chips] == ["2201"]


def test_the_short_form():
    text = """from autofuse.pyautofuse import ascir
from autofuse import ascir_api as api
g = ascir.HintGraph("g")
r, c = g.create_axis("r", 6), g.create_axis("c", 40)
x, n = api.Data(g, dtype=ascir.dtypes.float32), api.ScalarData(g, dtype=ascir.dtypes.int32)
row = api.Load(g, x, offset=8, axis=[r, c], size=[1, 40])
poly = api.LegendrePolynomialP(g, api.ShiftedChebyshevPolynomialT(g, row, 3, axis=[r, c]), n, axis=[r, c])
api.Output(g, [api.Store(g, api.Gt(g, poly, poly, axis=[r, c]), axis=[r, c])])
"""
    nodes = {node.name: node for node in ascir_dump.loads(text).nodes}
    assert [nodes[name].attrs["index"] for name in ("data_0", "scalardata_0", "output_0")] == [0, 1, 0]
    assert list(map(str, nodes["load_0"].outputs[0].strides)) == ["40", "1"] and str(nodes["load_0"].offset) == "8"
    assert nodes["shiftedchebyshevpolynomialt_0"].attrs == {"n": 3} and "legendre_polynomial_p_0" in nodes
    assert nodes["store_0"].outputs[0].dtype == "u8"


def test_a_loop_that_can_end_early_is_not_followed():
    text = (DATA / "inputs" / "loop_sets_views.py").read_text()
    assert "a for loop" in refusal("-", stdin=text + "    break\n")


def test_one_graph_in_two_spellings():
    assert run("diff", RELEASES / "list_attr.txt", RELEASES / "list_attr.pbtxt").status == 0
    assert [str(size.value) for size in ascir_dump.load(RELEASES / "flat_const_size.txt").sizes if size.value] == ["16"]
    tensors = [y for node in ascir_dump.load(RELEASES / "debug_str_vectorized_strides.txt").nodes for y in node.outputs]
    assert any(y.vectorized_axes == ("z0t", "z1") for y in tensors)


def test_a_later_op_is_unchecked():
    text = (RELEASES / "op_expm1.txt").read_text().replace("Expm1", "Rand")
    result = run("check", "--strict", "-", stdin=text)
    assert result.status == 0 and "Rand is an op of a later compiler" in result.out
