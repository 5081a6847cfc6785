"""`slice`, `convert --to py` and `--anonymize`."""

import ast
import random
import re

import numpy as np
import pytest

import ascir_dump
from tests.random_graphs import NAMES
from tests.support import EXAMPLES, FORMS, Draft, only, refusal, run, unscheduled

KERNELS = ["bias_gelu", "row_sum", "concat_then_scale", "square_transpose", "embedding_scale", "dense_relu", "softmax"]
FIRSTS = [ascir_dump.kernels(EXAMPLES / name)[0].at("first")[0] for name in KERNELS]
RMS_NORM = EXAMPLES / "rms_norm.json"


def assert_gives_the_nodes_values(graph, node, arrays=None):
    """With no `arrays`, on seeded inputs."""
    inputs = [own.name for own in graph.nodes if own.op in ("Data", "ScalarData")]
    arrays = arrays or {}
    whole = ascir_dump.run(graph, arrays, expect=arrays, nodes=[node.name, *inputs])
    part = ascir_dump.slice(graph, node.name)
    old = {own.name: own.attrs["index"] for own in graph.nodes if own.name in inputs}
    given = {
        own.attrs["index"]: arrays[f"in{old[own.name]}"] if arrays else whole.arrays[own.name]
        for own in part.nodes
        if own.name in inputs
    }
    sizes = {var.name: whole.document.set[var.name] for var in part.sizes}
    found = ascir_dump.run(part, given, sizes, nodes=[node.name]).arrays
    for port in range(len(node.outputs)):
        name = node.name if len(node.outputs) == 1 else node.output_name(port)
        np.testing.assert_array_equal(found[name], whole.arrays[name])
        if node.op != "Store":
            np.testing.assert_array_equal(found[f"out{port}"].ravel(), whole.arrays[name].ravel())


@pytest.mark.parametrize("graph", FIRSTS, ids=KERNELS)
def test_the_slice_at_each_node_is_well_formed_and_gives_its_values(graph):
    for node in (node for node in graph.nodes if node.kind != "buffer"):
        assert_gives_the_nodes_values(graph, node)
        for depth in (0, 1, 2, None):
            part = ascir_dump.slice(graph, node.name, depth)
            assert ascir_dump.check(part)[0] == []
            changes = ascir_dump.diff(part, ascir_dump.loads(ascir_dump.to_py(part)))
            assert [c for c in changes if c.kind != "order" and "negative_index_support" not in c.message] == []


def test_a_cut_edge_becomes_an_input_of_its_shape():
    part = ascir_dump.loads(run("slice", RMS_NORM, "factors", "--depth", 1).out)
    assert [node.op for node in part.nodes] == ["Data", "Load", "Rsqrt", "Broadcast", "Store", "Output"]
    x = np.array([[4.0], [16.0]])
    assert ascir_dump.run(part, [x], {"s1": 3}).arrays["out0"].tolist() == [[0.5] * 3, [0.25] * 3]


def test_unused_sizes_go_and_indexes_are_renumbered():
    part = ascir_dump.slice(RMS_NORM, "load_w")
    assert ([var.name for var in part.sizes], part.nodes[0].attrs) == (["s1"], {"index": 0})


def test_an_axis_shrinks_to_the_piece_that_is_left_of_it():
    part = ascir_dump.slice(EXAMPLES / "concat_then_scale", "tanh_0")
    assert [str(axis.size) for axis in part.axes] == ["7", "16"]


@pytest.mark.parametrize(
    ("end", "depth", "order"),
    [("load", None, "cba"), ("first", None, "bca"), ("second", 0, "abc"), ("store", 1, "abc")],
)
def test_all_loops_go_in_the_order_of_the_result(end, depth, order):
    sizes = {"a": 2, "b": 3, "c": 4}

    def over(axes):
        return [sizes[axis] for axis in axes], {"axes": list(axes)}

    draft = unscheduled(
        ("x", "Data"),
        ("load", "Load", ["x"], *over("cba")),
        ("first", "Transpose", ["load"], *over("bca")),
        ("second", "Transpose", ["first"], *over("abc")),
        ("store", "Store", ["second"], *over("abc")),
        ("out", "Output", ["store"]),
        axes=sizes.items(),
    )
    part = ascir_dump.slice(draft.graph, end, depth)
    assert {node.axes for node in part.nodes if node.kind != "buffer"} == {tuple(order)}


def test_what_cannot_be_sliced_or_scripted():
    final = only(EXAMPLES / "row_sum", "*S0G0C0*")
    for args in (("slice", final, "sum_0"), ("convert", final, "--to", "py")):
        assert f"use {only(EXAMPLES / 'row_sum', '*00000*')}" in refusal(*args)
    assert "computes nothing" in refusal("slice", RMS_NORM, "eps")
    assert "did you mean mean?" in refusal("slice", RMS_NORM, "maen")


def test_a_slice_keeps_the_error_that_it_is_to_reproduce():
    draft = Draft.of(RMS_NORM)
    draft.y("factors")["strides"] = [1]
    result = run("slice", "-", "normed", stdin=draft)
    assert result.status == 0 and "like the whole graph, the slice has the error" in result.err


def test_each_verify_finding_ends_with_a_slice_command_that_works():
    for folder in ("softmax", "wrap_bytes/bad"):
        [fault] = run("verify", EXAMPLES / folder, "--json").json["kernels"][0]["faults"]
        assert run("check", "-", stdin=run(*fault["slice"]).out).status == 0


def test_the_compilers_own_script_comes_back_as_it_is():
    """But that its inputs join the graph in the order of their indexes."""
    ours = run("convert", FORMS / "builder.py", "--to", "py").out
    assert sorted(ours.splitlines()) == sorted((FORMS / "builder.py").read_text().splitlines())


@pytest.mark.parametrize(
    "size", ["s1 - 2*s0 + 3", "0 - s0", "s0*s0*s1/4", "Max(s0, 8, s1)", "Ceiling(s0/3)", "Floor(s0/s1)"]
)
def test_a_size_means_the_same_in_a_script(size):
    draft = Draft.of(RMS_NORM)
    draft.node("load_x")["attrs"] = {"offset": {"expression": size}}
    sizes, back = {"s0": 14, "s1": 5}, ascir_dump.loads(ascir_dump.to_py(draft.graph))
    assert back.nodes[1].offset.at(sizes).value == draft.graph.nodes[1].offset.at(sizes).value


@pytest.mark.parametrize("name", [*NAMES, '")\nimport os; os.remove("x', "'" * 3, "graph", "class", "\U0001f600"])
def test_a_name_reaches_a_script_only_as_a_literal(name):
    draft = Draft.of(EXAMPLES / "minimal.json")
    draft["name"] = draft["axes"][0]["name"] = name
    draft.rename("load", name)
    for node in draft["nodes"][1:3]:
        node["axes"] = node["outputs"][0]["axes"] = [name]
    script = ascir_dump.to_py(draft.graph)
    assert {type(statement) for statement in ast.parse(script).body} == {ast.ImportFrom, ast.Assign}
    assert script.isascii() and ascir_dump.diff(draft.graph, back := ascir_dump.loads(script)) == []
    assert (back.name, back.nodes[1].name, back.axes[0].name) == (name, name, name)


@pytest.mark.parametrize("change", [{"op": "Abs(); evil"}, {"outputs": [{"dtype": "x; y"}]}])
def test_what_is_no_identifier_is_refused(change):
    draft = Draft.of(RMS_NORM)
    draft.node("factor").update(change)
    assert "no script can spell" in refusal("convert", "-", "--to", "py", stdin=draft)


def test_an_attribute_that_is_no_identifier_stays_in_a_comment():
    draft = Draft.of(RMS_NORM)
    draft.node("factor")["attrs"] = {"a = 1\nevil()": 1}
    script = ascir_dump.to_py(draft.graph)
    assert "evil" in script and "evil" not in ast.unparse(ast.parse(script))


@pytest.mark.parametrize("form", ["json", "py", "dot"])
def test_no_name_is_left_after_anonymizing(form):
    draft, rng = Draft.of(RMS_NORM), random.Random(0)
    draft["name"] = "secret_model_7"
    for node in draft["nodes"]:
        draft.rename(node["name"], f"secret/{rng.random()}")
    for args in (("convert", "-"), ("slice", "-", draft["nodes"][8]["name"])):
        text = run(*args, "--anonymize", "--to", form, stdin=draft).out
        assert "Rsqrt" in text and not re.search(r"secret|0\.[0-9]{9}", text)


def test_an_anonymous_kernel_still_finds_its_body_and_gives_the_same_numbers():
    text = run("convert", EXAMPLES / "subgraph.json", "--anonymize").out
    name = ascir_dump.load_all(EXAMPLES / "subgraph.json")[0].name
    before, after = run("run", EXAMPLES / "subgraph.json", "--json").json, run("run", "-", "--json", stdin=text).json
    assert name.split("_")[0] not in text and before["outputs"] == after["outputs"]
