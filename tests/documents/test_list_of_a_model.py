"""`list` as the view of a PyTorch model, the choice of its kernels, and its source lines in other commands."""

import shutil

import pytest

from tests.pytorch_folders import ADAM, BOOL_CAST, EXAMPLE, FOLDERS, SCRIPTS, copy_of, edit, edited
from tests.support import EXAMPLES, only, refusal, run

LINE = "snippets.py:38  return x * w.to(torch.bool).to(x.dtype)"


def names(*args):
    return [row["kernel"][:-33] for row in run("list", *args, "--json").json["kernels"]]


def test_kernels_go_by_their_graphs_and_then_by_their_calls(tmp_path):
    shutil.copytree(ADAM, tmp_path / "model__2_forward_6.9")
    shutil.copytree(BOOL_CAST, tmp_path / "model__2_backward_8.10")
    document = run("list", tmp_path, "--json").json
    assert [model["direction"] for model in document["models"]] == ["forward", "backward"]
    assert [name[-4:] for name in names(tmp_path)] == ["_pow", "_sum", "_mul"]


def test_each_call_has_its_own_source_lines():
    [row] = run("list", FOLDERS / "shared_wrapper", "--json").json["kernels"]
    assert (row["calls"], row["source"]) == (3, [{"file": "/home/user/proj/snippets.py", "lines": [190]}])
    assert [[origin["line"] for origin in site["source_lines"]] for site in row["call_sites"]] == [[190], [191], [192]]


def test_a_node_below_a_comment_of_no_stack_trace_has_no_line(tmp_path):
    gone = ("        mul: ", "        # No stacktrace found for following nodes\n        mul: ")
    folder = edited(
        FOLDERS / "transposed_bias",
        tmp_path,
        "fx_graph*",
        (gone[0].replace("mul", "add"), gone[1].replace("mul", "add")),
    )
    assert run("list", folder, "--json").json["kernels"][0]["source"] == []


def test_the_buffers_behind_the_arguments():
    assert "strides (1,20,5)" in run("list", FOLDERS / "transposed_bias").out
    buffers = run("list", FOLDERS / "alias", "--json").json["kernels"][0]["buffers"]
    assert [(b["argument"], b["name"], b["strides"], b["in_place"]) for b in buffers] == [
        ("in0", "arg0_1", ["6", "1"], False),
        ("in1", "buf1", ["1", "6"], False),
        ("out0", "arg0_1", ["6", "1"], True),
    ]


def test_a_kernel_of_several_graphs_has_its_true_inputs():
    [row] = run("list", SCRIPTS / "sum_of_graphs.py", "--json").json["kernels"]
    assert [(a["index"], a["bytes"]["value"]) for a in row["inputs"]] == [(0, 480), (1, 20), (2, 4)]
    assert [(a["index"], a["bytes"]["value"]) for a in row["outputs"]] == [(0, 96)]


def test_it_fits_80_columns_in_a_pipe(tmp_path):
    folder = edited(ADAM, tmp_path, "fx_graph*", ("code: step.add_(1)", "code: step.add_(1)  # " + "步" * 70))
    lines = run("list", folder, EXAMPLE, EXAMPLES / "row_sum").out.splitlines()
    assert max(len(line) + line.count("步") for line in lines) == 80


def test_a_compile_that_stopped_says_so_even_before_its_first_kernel(tmp_path):
    (copy_of(ADAM, tmp_path) / "output_code.py").unlink()
    (tmp_path / "other").mkdir()
    shutil.copy(ADAM / "ir_post_fusion.txt", tmp_path / "other")
    assert run("list", tmp_path).out.count("Its compile stopped") == 2
    assert [name[-4:] for name in names(tmp_path)] == ["_pow", "_sum"]


def test_output_code_that_cannot_be_read_is_named(tmp_path):
    document = run("list", edited(ADAM, tmp_path, "output_code.py", ("def call(", "def call((")), "--json").json
    assert [row["calls"] for row in document["kernels"]] == [None, None]
    assert ["output_code.py:" in note for note in document["notes"]] == [True]


def test_a_kernel_that_is_called_and_has_no_script_is_named(tmp_path):
    shutil.rmtree(only(copy_of(ADAM, tmp_path), "*_sqrt_*"))
    for command in ("list", "verify"):
        assert "calls autofused_add_copy__div_mul" in run(command, tmp_path, "--json").out


def test_unfused_ops_are_grouped_by_reason(tmp_path):
    (tmp_path / "out.txt").write_text(
        "[INFO] Lowered 9x aten.mul.Tensor(Tensor())\n"
        "[INFO] Fallback 2x aten.mm.default(Tensor())  # reason: not in lowering whitelist, has_lowering=True\n"
        "[INFO] Fallback 1x aten.add.Tensor(Tensor())  # reason: int64 is not supported\n"
        "[INFO] Fallback 3x aten.mm.default(Tensor())  # reason: not in lowering whitelist, has_lowering=False\n"
    )
    result = run("list", BOOL_CAST, tmp_path / "out.txt", "--json")
    assert (result.status, result.json["skipped"]) == (0, [])
    assert result.json["unfused"] == [
        {"reason": "not in lowering whitelist", "ops": {"aten.mm.default": 5}},
        {"reason": "int64 is not supported", "ops": {"aten.add.Tensor": 1}},
    ]


def test_pytorchs_own_files_are_not_called_skipped(tmp_path):
    (copy_of(ADAM, tmp_path).parent / "torchdynamo").mkdir()
    for name in ("torchdynamo/debug.log", "aot_model___5_debug.log", "inductor_generated_kernel.json", "debug.log"):
        (tmp_path / name).write_text("{}")
    assert [file["file"] for file in run("list", tmp_path, "--json").json["skipped"]] == [str(tmp_path / "debug.log")]


@pytest.mark.parametrize(
    ("query", "endings"),
    [
        ("nets.py:269", ["_pow"]),
        ("proj/nets.py:273", ["_pow", "_sum"]),
        ("sqrt", ["_sum"]),
        ("to_copy", ["_mul"]),
        ("mul", ["_sum", "_mul"]),
        ("TrueDiv", ["_sum"]),
        ("aten.pow", ["_pow", "_sum"]),
        ("830ee7", ["_pow"]),
    ],
)
def test_kernels_by_line_word_or_op(query, endings):
    assert [name[-4:] for name in names(EXAMPLE, "--kernel", query)] == endings


def test_a_line_of_a_later_call_picks_the_kernel_too():
    assert len(names(FOLDERS / "shared_wrapper", "--kernel", "snippets.py:192")) == 1


@pytest.mark.parametrize("query", ["nets.py:1", "ets.py:269", "sqr"])
def test_a_near_miss_picks_nothing(query):
    assert "no kernel" in refusal("list", EXAMPLE, "--kernel", query)


def test_other_commands_show_the_source_line(tmp_path):
    assert f"  from {LINE}" in run("verify", BOOL_CAST).out
    assert f"  from {LINE}" in run("explain", BOOL_CAST, "cast").out
    edit(only(copy_of(BOOL_CAST, tmp_path), "*/asc_graph.py"), ("mul.x2 =", "mul.kind = 1\nmul.x2 ="))
    assert f"  from {LINE}" in run("check", tmp_path).out


def test_dumps_get_the_lines_of_the_script_that_they_are_joined_with(tmp_path):
    kernel = only(BOOL_CAST, "autofused*").name
    shutil.copytree(EXAMPLES / "softmax" / "autofused_softmax", tmp_path / kernel)
    assert f"  from {LINE}" in run("tiling", BOOL_CAST, tmp_path, "--set", "s0=4,s1=64").out
