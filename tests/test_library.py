import pkgutil
import re
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

import ascir_dump
from tests.support import EXAMPLES, FORMS, GRAPH, ROOT, copied, only, run


def test_the_library_gives_what_the_commands_print():
    graph = ascir_dump.load(GRAPH)
    assert ascir_dump.render(graph, verbose=True) == run("-v", GRAPH).out
    assert ascir_dump.to_json(graph) == run("convert", GRAPH).out


def test_load_does_not_pick_among_several_graphs():
    with pytest.raises(ascir_dump.InputError, match="softmax, row_sum"):
        ascir_dump.load(FORMS / "onnx_two_graphs.pbtxt")


@pytest.mark.parametrize("arguments", [{"sizes": {"s9": 1}}, {"sizes": {"s0": 0}}, {"arch": "910"}])
def test_check_refuses_what_the_command_would(arguments):
    with pytest.raises(ascir_dump.InputError):
        ascir_dump.check(ascir_dump.load(GRAPH), **arguments)


def test_the_documented_examples_do_what_they_say(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```\n(?:\n```\n(.*?)```)?", page, re.DOTALL)
    assert len(examples) == 2
    for code, printed in examples:
        exec(code, names := {})
        for test in (value for name, value in names.items() if name.startswith("test_")):
            test()
        assert capsys.readouterr().out == printed


SOFTMAX = EXAMPLES / "softmax" / "autofused_softmax"
LOG, SHAPE = SOFTMAX.with_name("4x8192.log"), {"s0": 4, "s1": 64}


@pytest.mark.parametrize(
    ("call", "args"),
    [
        (lambda source: ascir_dump.check_all(source, SHAPE), ["check", "--set", "s0=4,s1=64"]),
        (ascir_dump.passes, ["passes"]),
        (lambda source: ascir_dump.memory(source, SHAPE, cores=8), ["memory", "--set", "s0=4,s1=64", "--cores", 8]),
        (lambda source: ascir_dump.trace(source, log=LOG, core=3), ["trace", "--log", LOG, "--core", 3]),
        (lambda source: ascir_dump.tiling(source, log=LOG), ["tiling", "--log", LOG]),
        (lambda source: ascir_dump.explain(source, "load_0"), ["explain", "load_0"]),
        (lambda source: ascir_dump.verify(source, seed=2), ["verify", "--seed", 2]),
        (lambda source: ascir_dump.run(source, seed=2).document, ["run", "--seed", 2]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_each_call_gives_the_document_of_its_command(call, args):
    expected = run(args[0], SOFTMAX, *args[1:], "--json").json
    assert [call(source).model_dump(mode="json") for source in (SOFTMAX, *ascir_dump.kernels(SOFTMAX))] == [
        expected
    ] * 2


@pytest.mark.parametrize(
    ("keywords", "args"),
    [
        ({"expect": "io.npz"}, ["--expect", "io.npz"]),
        ({"inputs": "io.npz", "stage": "C1"}, ["--input", "io.npz", "--stage", "C1"]),
        ({"inputs": "x.npy", "nodes": "load_0"}, ["--input", "x.npy", "--node", "load_0"]),
        ({"stage": "C1", "tiled": True}, ["--stage", "C1", "--tiled"]),
        ({"log": LOG}, ["--log", LOG]),
    ],
)
def test_run_takes_its_arguments_as_the_command_does(keywords, args, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).random((3, 5), np.float32)
    np.save("x.npy", x)
    np.savez("io.npz", in0=x, out0=np.exp(x / 2) / np.exp(x / 2).sum(1, keepdims=True))
    document = ascir_dump.run(SOFTMAX, **keywords).document
    assert document.model_dump(mode="json") == run("run", SOFTMAX, *args, "--json").json
    assert [comparison.differing for comparison in document.expected] == [0] * ("expect" in keywords)
    assert bool(document.first_stage) == ("stage" in keywords or "log" in keywords)


def test_the_inputs_may_come_with_the_expected_arrays():
    x = np.arange(5, dtype=np.float32)
    document = ascir_dump.run(EXAMPLES / "minimal.json", expect={"in0": x, "out0": x}).document
    assert document.seed is None and document.expected[0].differing == 0


def test_verify_against_another_graph_is_as_the_command():
    good, bad = EXAMPLES / "wrap_bytes" / "good", EXAMPLES / "wrap_bytes" / "bad"
    document = ascir_dump.verify(bad, against=good).model_dump(mode="json")
    assert document["kernels"][0]["faults"] and document == run("verify", bad, "--against", good, "--json").json


def test_the_calls_that_write_graphs_are_as_the_commands():
    first = only(SOFTMAX, "*00000*")
    assert ascir_dump.to_py(first) == run("convert", first, "--to", "py").out
    assert ascir_dump.to_json(ascir_dump.slice(first, "exp_0", 1)) == run("slice", first, "exp_0", "--depth", 1).out
    assert ascir_dump.to_json(ascir_dump.anonymize(ascir_dump.load(first))) == run("convert", first, "--anonymize").out


def test_a_folder_opens_as_kernels():
    [kernel] = ascir_dump.kernels(EXAMPLES, kernel="row_sum")
    assert (kernel.name, len(kernel.stages), len(kernel.candidates)) == ("row_sum", 18, 4)
    assert kernel.at("S1G1") == [kernel.candidates[2]] and kernel.at(3)[0].origin.label == "AfterGraphPass"


def test_a_loaded_graph_keeps_its_origin_and_is_checked_as_its_file_is():
    file = only(EXAMPLES / "wrap_bytes" / "bad", "*00002*")
    graph = ascir_dump.load(file)
    assert (graph.origin.file, graph.origin.label) == (str(file), "AfterDtypeConsistency")
    assert graph.nodes[2].name in file.read_text().splitlines()[graph.origin.lines[2] - 1]
    findings = [finding.model_dump(mode="json") for finding in ascir_dump.check(graph)[0]]
    assert findings and findings == run("check", file, "--json").json["findings"]
    assert graph == ascir_dump.loads(file.read_text())


def test_an_edited_graph_or_one_whose_file_has_changed_is_taken_as_it_is(tmp_path):
    file = only(copied("row_sum", tmp_path / "k"), "*00003*")
    graph = ascir_dump.load(file)
    edited = graph.model_copy(update={"nodes": graph.nodes[1:]})
    assert edited.origin.file is None and ascir_dump.check(edited)[0][0].nodes == ["load_0"]
    file.write_text(ascir_dump.render(edited))
    assert ascir_dump.check(graph)[0] == []


def test_producers_consumers_and_the_networkx_graph():
    graph = ascir_dump.load(EXAMPLES / "rms_norm.json")
    assert [node.name for node in ascir_dump.producers(graph, "square")] == ["load_x", "load_x"]
    assert [node.name for node in ascir_dump.consumers(graph, graph.nodes[1])] == ["square", "normed"]
    digraph = ascir_dump.to_networkx(graph)
    assert nx.ancestors(digraph, "mean") == {"x", "load_x", "square"} and digraph.nodes["mean"]["op"] == "Mean"


def test_an_output_is_never_the_callers_own_array():
    x = np.arange(5, dtype=np.float32)
    out = ascir_dump.run(EXAMPLES / "minimal.json", [x]).arrays["out0"]
    out += 1
    assert (x.tolist(), out.tolist()) == ([0, 1, 2, 3, 4], [1, 2, 3, 4, 5])


def test_dir_shows_the_names_and_each_is_documented():
    page = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")
    assert set(dir(ascir_dump)) == {*ascir_dump.__all__, "__version__"}
    assert [name for name in ascir_dump.__all__ if not (getattr(ascir_dump, name) and f"`{name}" in page)] == []


def test_no_module_hides_a_public_name_once_it_is_imported():
    assert not {module.name for module in pkgutil.iter_modules(ascir_dump.__path__)} & set(ascir_dump.__all__)


def test_only_run_and_verify_import_numpy():
    code = (
        f"import ascir_dump, sys; ascir_dump.tiling({str(SOFTMAX)!r}, log={str(LOG)!r}); print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize(
    "call",
    [
        lambda: ascir_dump.run(GRAPH, sizes="s0=2"),
        lambda: ascir_dump.verify([GRAPH]),
        lambda: ascir_dump.verify(GRAPH, seed=-1),
        lambda: ascir_dump.tiling(GRAPH, {"s0": 2}, cores=0),
    ],
)
def test_an_argument_that_cannot_be_used_is_an_input_error(call):
    with pytest.raises(ascir_dump.InputError):
        call()
