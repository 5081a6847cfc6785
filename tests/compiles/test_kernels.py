"""Which files make a kernel, what it is called, and how a user picks it and its stages."""

import re
import shutil
from os.path import basename

import pytest

import ascir_dump
from tests.cli.test_cli import on_terminal
from tests.support import DATA, EXAMPLES, FORMS, Draft, copied, only, refusal, run

ADD = "autofused_add_relu_" + "1a" * 16
GELU = "autofused_add_gelu_" + "2b" * 16
SUM = "autofused_sum_" + "3c" * 16


def as_the_inductor(example, target, graph="graph_hint"):
    """The compile, with the graph name that the inductor gives to all its kernels."""
    target.mkdir(parents=True)
    name = basename(example).replace("good", "wrap_bytes").replace("bad", "wrap_bytes")
    for path in (EXAMPLES / example).iterdir():
        (target / path.name.replace(name, graph)).write_text(path.read_text().replace(name, graph))


@pytest.fixture
def model(tmp_path):
    pid = tmp_path / "model" / "autofuse_compile_debug" / "ascgen_dump_pid_7"
    as_the_inductor("bias_gelu", pid / GELU)
    as_the_inductor("row_sum", pid / SUM)
    own = tmp_path / "model" / "torch_compile_debug" / ADD
    own.mkdir(parents=True)
    text = (FORMS / "asc_graph.py").read_text().replace("autofused_add_relu", ADD)
    (own / "asc_graph.py").write_text("# Original ATen: [aten.add, aten.relu]\n" + text)
    (own / "benchmark.py").write_text("artifacts = {\n  'nodes': 1 }")
    return tmp_path / "model"


def names(*args):
    return [row["kernel"] for row in run("list", *args, "--json").json["kernels"]]


def test_a_kernel_has_the_name_that_its_user_knows(model):
    assert names(model, "--sort", "name") == [GELU, ADD, SUM]
    assert {graph["kernel"] for graph in run("memory", model, "--json").json["graphs"]} == {ADD, GELU, SUM}
    assert f"(kernel {SUM})" in run("trace", only(model, f"**/{SUM}/*S0G0C0*")).out
    assert run("check", model).out.endswith("32 graphs. The numbers were not checked: `verify` does that.\n")


def test_the_ways_to_pick_a_kernel(model):
    assert names(model, "--kernel", SUM) == names(model, "--kernel", "autofused_s") == [SUM]
    assert names(model, "--kernel", "*relu*", "--kernel", "graph_hint_0_B0Y0_inline_S0G0C3") == [GELU, ADD]
    for ambiguous in ("autofused_add", "graph_hint"):
        assert GELU in refusal("check", model, "--kernel", ambiguous)
    assert "no kernel is named" in refusal("check", model, "--kernel", "other")


def test_a_script_and_its_dumps_are_one_kernel(model):
    script = (FORMS / "builder.py").read_text() + f"\nfused = ascir.FusedGraph('{GELU}')\n"
    (model / "torch_compile_debug" / "asc_graph.py").write_text(script)
    [row] = run("list", model, "--kernel", GELU, "--json").json["kernels"]
    assert (row["dumps"], row["candidates"], row["errors"], row["warnings"]) == (14, 4, 0, 0)


def test_a_row_of_list(model):
    add, total = (run("list", model, "--kernel", name, "--json").json["kernels"][0] for name in (ADD, SUM))
    assert (add["aten_ops"], add["workspace"], add["ub_bytes"]) == (["aten.add", "aten.relu"], False, None)
    assert (total["main_ops"], total["reduces"], total["workspace"]) == (["Abs", "Sum"], ["z1=s1"], True)
    assert [argument["shape"] for argument in total["inputs"] + total["outputs"]] == [["s0", "s1"], ["s0", "1"]]
    assert names(model, "--op", "Workspace") == [SUM] and names(model, "--sort", "nodes")[-1] == SUM
    assert "did you mean Transpose" in refusal("list", model, "--op", "Transpos")


def test_the_bytes_of_an_unscheduled_graph():
    [memory] = run("memory", FORMS / "builder.py", "--set", "s0=10,s1=20", "--json").json["graphs"]
    assert [argument["bytes"]["value"] for argument in memory["inputs"] + memory["outputs"]] == [400, 80, 400]


def test_subkernels_take_turns_with_one_counter(tmp_path):
    for first, second in zip(*(sorted((EXAMPLES / name).iterdir()) for name in ("bias_gelu", "row_sum")), strict=False):
        for turn, path in enumerate((first, second)):
            shutil.copy(path, tmp_path / f"ascgraph_{int(path.name[9:14]) * 2 + turn:05}{path.name[14:]}")
    assert [row["dumps"] for row in run("list", tmp_path, "--json").json["kernels"]] == [26]


def parents(folder):
    steps = run("passes", folder, "--json").json["dumps"]
    return [step["parent"] and int(basename(step["parent"])[9:14]) for step in steps]


def test_the_trees_of_other_releases():
    releases = DATA / "releases"
    assert parents(releases / "names_8_5") == [None, 0, 1, 2, 3, 3, 4, 5, 4, 4]
    assert parents(releases / "labels_9_0") == [None, *range(9)]
    assert parents(releases / "labels_newer_trunk")[:9] == [None, *range(8)]
    assert parents(releases / "labels_newer_reduce")[:10] == [None, *range(8), 7]
    graphs = run("memory", releases / "names_8_5", "--json").json["graphs"]
    assert [(graph["result"], graph["group"], graph["candidate"]) for graph in graphs] == [(0, 0, c) for c in range(4)]


@pytest.mark.parametrize("label", ["AfterSomethingNew", "after_something_new_2"])
def test_a_label_that_we_do_not_know_continues_its_kernel(label, tmp_path):
    folder = copied("bias_gelu", tmp_path / "run")
    path = only(folder, "*AfterDtypeConsistency*")
    path.rename(folder / path.name.replace("AfterDtypeConsistency", label))
    assert parents(folder) == parents(EXAMPLES / "bias_gelu") and label in run("passes", folder).out


def test_merged_groups_hang_under_their_template(tmp_path):
    folder = copied("concat_then_scale", tmp_path / "run")
    for path in list(folder.glob("*group_concat_[01]_*")):
        path.rename(folder / path.name.replace("concat_then_scale_group_concat", "merged"))
    assert parents(folder) == parents(EXAMPLES / "concat_then_scale")


@pytest.mark.parametrize(
    ("stage", "counters"),
    [("9", [9]), ("C1", [10]), ("S0G0C3", [12]), ("first", [0]), ("AfterDoTiling", [7, 8]), ("B0Y1", [8])],
)
def test_the_ways_to_name_a_stage(stage, counters):
    graphs = run("trace", EXAMPLES / "bias_gelu", "--stage", stage, "--json").json["graphs"]
    assert [int(basename(graph["file"])[9:14]) for graph in graphs] == counters


def test_a_folder_for_one_graph_must_hold_one_kernel(model):
    assert "pick one with --kernel" in refusal("trace", model)
    assert "has no stage 'C9'" in refusal("trace", model, "--kernel", SUM, "--stage", "C9")


@pytest.mark.parametrize("path", ["wrap_bytes/good", "wrap_bytes/good/*AfterOptimize*"])
def test_explain_finds_a_node_inside_a_body(path):
    [node] = run("explain", only(EXAMPLES, path), "mag", "--json").json["nodes"]
    assert node["inside"].endswith("VfNode_0")


def test_a_node_is_followed_into_its_copies():
    text = run("passes", EXAMPLES / "concat_then_scale", "--node", "mul_0").out
    assert re.search(r"split into mul_0\S*, mul_0_split_1", text)


def test_two_runs_pair_by_name_then_without_the_hash_then_by_content(model, tmp_path):
    pid = tmp_path / "later" / "ascgen_dump_pid_9"
    as_the_inductor("bias_gelu", pid / GELU.replace("2b", "9f"), graph="graph0_hint")
    as_the_inductor("row_sum", pid / "autofused_abs_sum")
    as_the_inductor("wrap_bytes/bad", pid / "autofused_abs")
    only(pid, "autofused_abs_sum/*S2G0C0*").unlink()
    document = run("diff", model, tmp_path / "later", "--json").json
    assert {kernel["kernel_a"]: kernel["status"] for kernel in document["kernels"]} == {
        GELU: "same",
        SUM: "changed",
        ADD: "only-in-a",
        None: "only-in-b",
    }
    assert [kernel["lost"] for kernel in document["kernels"] if kernel["lost"]] == [["0_B0Y0_S2G0C0"]]
    first_line = run("diff", model, tmp_path / "later").out.partition("\n")[0]
    assert first_line == "1 of 2 kernels changed; 1 only in A; 1 only in B; 1 new error."


def test_a_prefix_is_no_difference():
    drafts = [Draft.of(), Draft.of()]
    for draft, prefix in zip(drafts, ("graph0_hint/", "graph_hint/"), strict=True):
        for name in [node["name"] for node in draft["nodes"]]:
            draft.rename(name, prefix + name)
    assert ascir_dump.diff(drafts[0].graph, drafts[1].graph) == []


@pytest.mark.parametrize(
    "args", [["passes"], ["passes", "--node", "sum_0"], ["list"], ["memory"], ["check"]], ids=" ".join
)
def test_output_fits_a_terminal_of_80_columns(args, model):
    lines = on_terminal(args[0], model, *args[1:], "--kernel", SUM, "--no-color", columns=80).splitlines()
    assert lines and max(map(len, lines)) <= 80


def test_a_kernel_whose_file_name_was_shortened_keeps_its_name(tmp_path):
    graph, source = "autofuse_pointwise_0" + "_Abs_Add" * 30, only(EXAMPLES / "row_sum", "*_00000_*")
    name = source.name.replace("row_sum", graph)
    (folder := tmp_path / "ascgen_dump_pid_1").mkdir()
    (folder / f"{name[:118]}_0123456789abcdef_{name[-119:]}").write_text(source.read_text().replace("row_sum", graph))
    assert [kernel["kernel"] for kernel in run("list", folder, "--json").json["kernels"]] == [graph]
