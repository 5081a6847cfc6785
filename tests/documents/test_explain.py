import shutil

import pytest

from tests.support import EXAMPLES, GRAPH, Draft, only, refusal, run, unscheduled


def explain(*args, stdin=None):
    [node] = run("explain", *args, "--json", stdin=stdin).json["nodes"]
    return node


@pytest.mark.parametrize("query", ["load_x", "_x", "4", "[4]", "%3", "@load_x", "load_x.y"])
def test_ways_to_name_a_node(query):
    assert explain(GRAPH, query)["name"] == "load_x"


@pytest.mark.parametrize(
    ("query", "hint"), [("laod_x", "did you mean load_x"), ("d", "spread, add"), ("99", "0 to 8"), ("%9", "%1 to %6")]
)
def test_a_miss(query, hint):
    assert hint in refusal("explain", GRAPH, query)


def test_the_address_and_range_of_a_load():
    node = explain(GRAPH, "load_x", "--set", "s0=1000,z0t_size=16,z0Tb_size=5")
    access = node["access"]
    assert access["address"] == "8000*%z0TB + 1600*%z0Tb + 100*%z0t + %z1"
    assert [access[key]["value"] for key in ("first", "last", "tensor_elements")] == [0, 99_999, 100_000]
    assert (access["contiguous"], node["results"][0]["contiguous"]) == (True, False)
    assert node["results"][0]["storage"]["bytes"]["value"] == 16 * 416


def test_an_axis_that_is_no_loop_is_given_in_the_loop_variables():
    path = only(EXAMPLES / "bias_gelu", "*B0Y1_S0G0C1*")
    access = explain(path, "load_0", "--set", "s0=10,s1=100,z1t_size=32,z0z1Tb_size=6")["access"]
    assert access["address"] == "100*%z0 + 32*%z1T + %z1t"
    assert access["where"] == {"%z0": "Floor(3*%z0z1TB/2 + %z0z1Tb/4)", "%z1T": "Mod(6*%z0z1TB + %z0z1Tb, 4)"}


def test_which_axes_are_broadcast_reduced_and_permuted():
    draft = unscheduled(
        ("x", "Data"),
        ("load", "Load", ["x"], (1, 192)),
        ("spread", "Broadcast", ["load"], (50, 192)),
        ("turn", "Transpose", ["spread"], (192, 50), {"axes": ["z1", "z0"]}),
        ("sum", "Sum", ["spread"], (50, 1)),
        ("nddma", "Nddma", ["x"], (50, 192), {"strides": [1, 50]}),
    )
    assert explain("-", "spread", stdin=draft)["broadcasts"] == ["z0"]
    assert explain("-", "sum", stdin=draft)["reduces"] == ["z1"]
    assert explain("-", "turn", stdin=draft)["permutes"] == [["z0", "z1"], ["z1", "z0"]]
    assert explain("-", "nddma", stdin=draft)["permutes"] == [["z1", "z0"], ["z0", "z1"]]


@pytest.mark.parametrize("op", ["Gather", "IndirectLoad"])
def test_an_indirect_access_has_two_steps(op):
    draft = unscheduled(
        ("table", "Data", [], (50, 192)),
        ("rows", "Data", [], None, {"axes": ["z2"], "repeats": [7], "strides": [1], "dtype": "i32"}),
        ("pick", op, ["table", "rows"], (7, 192), {"axes": ["z2", "z1"]}),
    )
    draft.node("pick")["attrs"] = {"axis": 0}
    out = run("explain", "-", "pick", stdin=draft).out
    assert "first       i = rows[%z2]\n  then        table[%z1 + 192*i]" in out


def test_a_vector_functions_body_comes_from_the_file_beside_it(tmp_path):
    parent = only(EXAMPLES / "wrap_bytes" / "bad", "*AutoFuseAfterOptimize*")
    node = explain(parent, "VfNode_0")
    assert [step["op"] for step in node["body"]] == ["Load", "Cast", "Abs", "Cast", "Store"]
    assert (node["body"][0]["operands"], node["body"][-1]["writes"]) == (["load_0.y"], node["results"][0]["name"])
    alone = explain(shutil.copy(parent, tmp_path), "VfNode_0")
    assert alone["body"] is None and "not beside" in alone["notes"][0]


def test_a_dangling_operand():
    draft = Draft.of()
    draft.node("add")["inputs"][0] = "ghost"
    assert "in 0: ghost?" in run("explain", "-", "add", stdin=draft).out
