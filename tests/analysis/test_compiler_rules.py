"""Rules of the compiler that only some kernels show. Each number is the compiler's own, or follows from docs/."""

import re

import pytest

import ascir_dump
from tests.support import DATA, EXAMPLES, FORMS, Draft, only, run


def test_a_cube_graph_has_no_loops_and_no_verdict():
    cube = only(EXAMPLES / "dense_relu", "*S0G1C0*")
    assert run("check", EXAMPLES / "dense_relu", "--json").json["findings"] == []
    [memory] = run("memory", cube, "--json").json["graphs"]
    assert (memory["incomplete"], memory["fits"]) == (True, None)
    assert "cube kernel" in run("trace", cube).out


def test_a_gather_reserves_8192_and_32768_bytes():
    [memory] = run("memory", EXAMPLES / "embedding_scale", "--json").json["graphs"]
    assert [extra["bytes"] for extra in memory["reserve"]] == [8192, 32768]
    assert memory["smallest_total_bytes"] == 123_008


@pytest.mark.parametrize("op", ["Abs", "Exp", "Ln", "Sqrt", "Rsqrt", "Reciprocal", "Neg", "LeakyRelu", "LogicalNot"])
def test_these_ops_compute_in_place_and_others_do_not(op):
    draft = Draft.of()
    draft.node("relu").update(op=op, attrs={"negative_slope": 0.1} if op == "LeakyRelu" else {})
    assert ascir_dump.check(draft.graph, arch="2201")[0] == []
    draft.node("relu")["op"] = "Tanh"
    assert [finding.rule for finding in ascir_dump.check(draft.graph)[0]] == ["storage-overlap"]


def test_true_div_computes_in_place_on_3510_only():
    path = DATA / "releases" / "truediv_in_place.json"
    assert [run("check", path, "--arch", arch).status for arch in ("2201", "3510")] == [1, 0]


def test_the_load_of_an_inline_broadcast_counts_as_cached():
    draft = Draft.of(only(EXAMPLES / "bias_gelu", "*inline*"))
    draft.node("load_1")["exec_condition"] = "no_cache"
    draft.node("add_0")["inputs"].reverse()
    [trace] = run("trace", "-", "--set", "s0=300,s1=1000,z0t_size=6,z0Tb_size=5", "--json", stdin=draft).json["graphs"]
    calls = {node["name"]: node["estimated_calls"] for node in trace["nodes"]}
    assert (calls["load_1"], calls["load_0"]) == (1, 5)


def test_a_non_db_graph_has_one_slot_in_each_queue():
    text = (FORMS / "flat-9.0.txt").read_text()
    slots = [
        [queue["slots"] for queue in run("memory", "-", "--json", stdin=dump).json["graphs"][0]["queues"]]
        for dump in (text, text.replace("_S0G0C0", "_non_db_S0G0C0"))
    ]
    assert slots == [[1, 2, 2], [1, 1, 1]]


def test_8_5_sets_no_block_aside_for_a_cast():
    blocks = [
        run("memory", only(folder, pattern), "--json").json["graphs"][0]["blocks"]
        for folder, pattern in ((EXAMPLES / "bias_gelu", "*S0G0C0*"), (DATA / "releases" / "names_8_5", "*00006*"))
    ]
    assert list(map(len, blocks)) == [1, 0]


def test_a_transpose_and_a_concat_in_explain():
    turn = run("explain", EXAMPLES / "square_transpose", "transpose_0", "--stage", "first", "--json").json["nodes"][0]
    assert turn["permutes"] == [["z1", "z0"], ["z0", "z1"]]
    join = run("explain", EXAMPLES / "concat_then_scale", "concat_0", "--stage", "first", "--json").json["nodes"][0]
    assert (join["broadcasts"], join["reduces"]) == ([], [])


@pytest.mark.parametrize("command", [("trace",), ("memory",), ("explain", "add")], ids=lambda words: words[0])
def test_sizes_that_cannot_run_are_called_so(command):
    name, *rest = command
    many = run(name, EXAMPLES / "graph.json", *rest, "--set", "s0=512,z0t_size=1,z0Tb_size=1").out
    large = run(name, EXAMPLES / "graph.json", *rest, "--set", "s0=100000,z0t_size=10000,z0Tb_size=1").out
    fine = run(name, EXAMPLES / "graph.json", *rest, "--set", "s0=512,z0t_size=16,z0Tb_size=1").out
    assert "512 cores" in many and re.search("cannot run|does not fit", large) and "cannot run" not in fine


def test_a_fit_that_has_no_exact_value_cannot_tell():
    draft = Draft.of()
    draft.node("spread")["tmp_buffers"][0]["size"] = "10000 * Sqrt(z0t_size)"
    result = run("memory", "-", "--fit", "z0t_size", "--set", "s0=1000", "--arch", "2201", stdin=draft)
    assert result.status == 0 and "Largest z0t_size: cannot tell" in result.out
    assert "given twice" in run("memory", EXAMPLES / "graph.json", "--fit", "z0t_size", "--fit", "s0").err
