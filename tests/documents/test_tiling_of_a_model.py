"""`tiling` on several kernels: one row for each, the ranking alone, and the ops that are not fused."""

import shlex
import shutil

import pytest

import ascir_dump
from ascir_dump.views.terminal.tables import wrapped
from ascir_dump.views.terminal.tiling import tiling_lines
from tests.pytorch_folders import ADAM, BOOL_CAST, EXAMPLE, OUTER, copy_of, edit
from tests.support import DATA, EXAMPLES, only, run

SLOW = EXAMPLES / "slow"


def test_a_model_ends_after_its_ranking_with_a_command_that_tells_more():
    result = run("tiling", SLOW, "--log", SLOW / "plog.txt")
    assert "\nKernel " not in result.out and len(run("tiling", SLOW, "--json").json["launches"]) == 3
    program, *more = shlex.split(result.out.splitlines()[-1])
    details = run(*more).out
    assert (program, "--log" in more, details.count("\nKernel ")) == ("ascir-dump", True, 1)
    assert "S0G0C1 ran: z1t_size=7288" in details


def test_one_kernel_keeps_its_launch_beside_a_profile_of_others(tmp_path):
    (profile := tmp_path / "kernel_details.csv").write_text("Name,Duration(us)\nautofused_other,4\n")
    assert "\nKernel gelu_backward" in run("tiling", SLOW / "gelu_backward", SLOW / "plog.txt", profile).out


def test_each_note_is_said_once(tmp_path):
    for name in ("first", "second", "third"):
        shutil.copytree(SLOW / "gelu_backward", tmp_path / "ascgen_dump_pid_1" / name)
    assert run("tiling", tmp_path, "--set", "s0=64,s1=64").out.count("cores are assumed") == 1
    said = run("tiling", tmp_path, SLOW / "op_summary_invented.csv").out
    assert said.count("needs a shape") == 1 and "each of 3 kernels needs a shape" in said


def test_a_kernel_in_two_graphs_is_one_row(tmp_path):
    for name in ("model__0_forward_1.0", "model__0_backward_3.1"):
        shutil.copytree(BOOL_CAST, tmp_path / name)
    edit(tmp_path / name / "fx_graph_transformed.py", ("snippets.py:38", "snippets.py:99"))
    kernel = only(BOOL_CAST, "autofused_*").name
    (tmp_path / "kernel_details.csv").write_text(f"Name,Duration(us)\n{kernel},4\n{kernel},2\nMatMul,2\n")
    [row] = run("tiling", tmp_path, "--json").json["ranking"]
    assert (row["calls"], row["measured"], row["time_share"]) == (2, {"launches": 2, "total_us": 6}, 0.75)
    assert (sorted(origin["line"] for origin in row["source_lines"]), row["least_bytes"]) == ([38, 99], 3 * 6 * 9 * 4)
    assert "is in several graphs" in run("list", tmp_path).out


def test_a_kernel_that_was_traced_at_two_shapes_has_the_bytes_of_both(tmp_path):
    for name in ("short", "long"):
        shutil.copytree(OUTER, tmp_path / name)
    edit(only(tmp_path, "long/*/benchmark.py"), ("s97 = 4", "s97 = 104"))
    [row] = run("tiling", tmp_path, "--json").json["ranking"]
    assert row["least_bytes"] * row["calls"] == sum((rows + 7 + rows * 7) * 4 for rows in (4, 104))


@pytest.mark.parametrize("options", [[SLOW / "plog.txt"], ["--set", "s0=4096,s1=4096"]])
def test_the_ranks_of_a_run_are_as_one(options, tmp_path):
    for rank in range(3):
        shutil.copytree(SLOW / "gelu_backward", tmp_path / f"ascgen_dump_pid_{rank}" / "gelu_backward")
    one, three = (run("tiling", path, *options, "--json").json for path in (SLOW / "gelu_backward", tmp_path))
    assert (three["ranking"], len(three["launches"])) == (one["ranking"], 1)


def test_two_compiles_of_one_name_keep_the_launches_that_differ(tmp_path):
    for run_name, kernel in (("1", "gelu_backward"), ("2", "softmax_backward")):
        shutil.copytree(SLOW / kernel, tmp_path / f"ascgen_dump_pid_{run_name}" / "fused")
    document = run("tiling", tmp_path, "--set", "s0=64,s1=64", "--json").json
    assert (len(document["launches"]), len(document["ranking"])) == (2, 1)


def test_long_names_fit_80_columns(tmp_path):
    for folder in (DATA / "tiling" / "rms_norm_of_pytorch", EXAMPLE):
        shutil.copytree(folder, tmp_path / folder.name)
    document = ascir_dump.tiling(tmp_path)
    assert max(len(line) for line in tiling_lines(document, None) if line.startswith("Kernel ")) <= 80
    lines = [part for line in tiling_lines(document, 80) for part in wrapped(line, 80)]
    assert max(map(len, lines)) <= 80 and any("_afca3a " in line for line in lines)


FX_GRAPH = """class <lambda>(torch.nn.Module):
    def forward(self, n: "Sym(s97)", ids: "i64[s97]", table: "f16[1000, 16]", w: "f16[8, 16]", one: "f16[1, 8]"):
         # File: /m/net.py:1 in f, code: x = table[ids]
        embedding: "f16[s97, 16]" = torch.ops.aten.embedding.default(table, ids);  table = None
         # File: /m/net.py:2 in f, code: y = x[:1] @ w.t()
        t: "f16[16, 8]" = torch.ops.aten.t.default(w)
        first: "f16[1, 16]" = torch.ops.aten.slice.Tensor(embedding, 0, 0, 1)
        mm: "f16[1, 8]" = torch.ops.aten.mm.default(first, t)
         # File: /m/net.py:3 in f, code: y = x @ w.t()
        mm_1: "f16[s97, 8]" = torch.ops.aten.mm.default(embedding, t)
         # File: /m/net.py:4 in f, code: top = (y * one).topk(2)
        expand: "f16[s97, 8]" = torch.ops.aten.expand.default(one, [n, 8])
        mul: "f16[s97, 8]" = torch.ops.aten.mul.Tensor(mm_1, expand)
        mul_6: "f32[s97, 999]" = torch.ops.aten.mul.Tensor(mul, mul)
        topk = torch.ops.aten.topk.default(mul, 2)
        getitem: "f16[s97, 2]" = topk[0]
        getitem_1: "i64[s97, 2]" = topk[1];  topk = None
        zeros_like: "f16[s97, 8]" = torch.ops.aten.zeros_like.default(mul)
        nonzero: "i64[u0, 2]" = torch.ops.aten.nonzero.default(mul)
"""
CALLS = """
    b0 = torch.ops.aten.embedding.default(arg0_1, arg1_1)
    b1 = torch.ops.aten.t.default(b0)
    b2 = torch.ops.aten.mm.default(b0, b1)
    extern_kernels.mm(b0, b1, out=b2)
    b3 = torch.ops.aten.mul.Tensor(b2, b1)
    b4 = torch.ops.aten.topk.default(b3, 2)
    b5 = torch.ops.aten.zeros_like.default(b3)
    b6 = torch.ops.aten.nonzero.default(b3)
    aten.index_put_(b3, [b6], b5)
    args.clear()"""


def test_unfused_ops_rank_by_bytes_with_their_lines(tmp_path):
    """The kernel of this folder has the node `mul_6`."""
    model = copy_of(OUTER, tmp_path)
    (model / "fx_graph_transformed.py").write_text(FX_GRAPH)
    edit(model / "output_code.py", ("\n    args.clear()", CALLS))
    rows = run("run", OUTER, "--json").json["set"]["ks0"]
    x, w, y = rows * 16 * 2, 8 * 16 * 2, rows * 8 * 2
    expected = {
        "aten.mm": (2, (32 + w + 16) + (x + w + y), [3, 2]),
        "aten.embedding": (1, x + rows * 8 + x, [1]),
        "aten.mul": (1, y + 16 + y, [4]),
        "aten.topk": (1, y + rows * 2 * (2 + 8), [4]),
        "aten.zeros_like": (1, y, [4]),
        "aten.nonzero": (1, None, [4]),
        "aten.index_put": (1, None, []),
    }
    ops = run("tiling", model, "--json").json["unfused_ops"]
    assert {op["op"]: (op["calls"], op["bytes"], [own["line"] for own in op["source_lines"]]) for op in ops} == expected
    sizes = [op["bytes"] for op in ops]
    assert sizes == [*sorted(sizes[:5], reverse=True), None, None]
    assert run("list", model, "--json").json["unfused_ops"] == ops
    words = [line.split() for line in run("tiling", model).out.splitlines()]
    assert ["aten.mm", f"{sizes[0]:,}", "(t)", "2", "net.py:3", "+1"] in words
    assert ["aten.nonzero", "?", "1", "net.py:4"] in words
    assert "    net.py:3  y = x @ w.t()\n    net.py:2  y = x[:1] @ w.t()" in run("list", model).out


def test_unfused_ops_have_no_bytes_without_the_fx_graph(tmp_path):
    assert [(op.op, op.calls, op.bytes) for op in ascir_dump.tiling(ADAM).unfused_ops] == [
        ("aten.rsub", 2, 2 * (4 + 4))
    ]
    (model := copy_of(ADAM, tmp_path)).joinpath("fx_graph_transformed.py").unlink()
    assert [(op.op, op.calls, op.bytes) for op in ascir_dump.tiling(model).unfused_ops] == [("aten.rsub", 2, None)]
