"""Faults that one tame run, a sample or a folder with holes would let pass."""

import json
import re
import shutil

import pytest

import ascir_dump
from ascir_dump import limits
from tests.small_graphs import graph, loaded, node, stored
from tests.support import DATA, EXAMPLES, GRAPH, Draft, copied, only, run
from tests.verification.test_stages import edit, verify

SOFTMAX = EXAMPLES / "softmax" / "autofused_softmax"
WIDE, TALL = (SOFTMAX.with_name(name).read_text() for name in ("4x8192.log", "4096x1024.log"))
LARGE = "--set", "s0=200000"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda draft: draft.axis("z0TB").update(size=1), "z0TB has 1 block, and there is work for"),
        (lambda draft: draft.node("store").update(exec_condition="cache_block_split_origin_brc_axis"), "is skipped"),
    ],
)
def test_a_sample_does_not_hide_unwritten_cells(change, reason):
    change(draft := Draft.of())
    [fault] = verify("-", "--against", GRAPH, *LARGE, stdin=draft)["faults"]
    assert fault["nodes"] == ["store"] and reason in fault["message"]
    assert verify("-", "--against", GRAPH, *LARGE, stdin=Draft.of())["verdict"] == "agrees"


def test_a_wild_block_count_gets_a_quick_answer():
    (draft := Draft.of()).axis("z0TB")["size"] = 10**12
    assert "several cores write the same cells" in verify("-", "--against", GRAPH, stdin=draft)["faults"][0]["message"]
    assert "the limit is" in run("run", "-", stdin=draft).err


def test_a_wild_repeat_is_refused_before_it_is_allocated():
    (draft := Draft.of()).y("load_x")["repeats"][-1] = 10**10
    assert run("run", "-", stdin=draft).status == 2
    assert verify("-", "--against", GRAPH, stdin=draft)["verdict"] != "agrees"
    assert "the limit is" in run("run", GRAPH, "--set", "s0=10000000000").err


def test_every_launch_of_a_log_is_judged(monkeypatch):
    monkeypatch.setattr(limits, "LAUNCHES_SHOWN", 1)
    assert run("verify", SOFTMAX, "--log", "-", stdin=TALL + WIDE).status == 1
    monkeypatch.setattr(limits, "LAUNCHES", 1)
    result = run("verify", SOFTMAX, "--log", "-", stdin=TALL + WIDE)
    assert result.status == 3 and "1 later launch at another shape is left out" in result.out


@pytest.mark.parametrize("args", [["verify"], ["check"], ["memory"], ["trace"], ["explain", "load_0"], ["run"]])
def test_a_launch_that_is_cut_off_is_named(args):
    log = WIDE + "".join(TALL.splitlines(keepends=True)[:12])
    result = run(args[0], SOFTMAX, *args[1:], "--log", "-", stdin=log)
    assert f"the launch at line {WIDE.count(chr(10)) + 1} is cut off" in result.out


@pytest.mark.parametrize("example", ["row_sum", "concat_then_scale", "wrap_bytes/good"])
def test_a_folder_that_lacks_any_one_dump_is_unverified(example, tmp_path):
    """But for the first, which the second repeats, and for a last variant, of which no trace is left."""
    folder = copied(example, tmp_path / "k")
    for file in sorted(folder.iterdir())[1:]:
        away = file.rename(tmp_path / "away")
        assert run("verify", folder).status == 3 or "_inline" in file.name, file.name
        away.rename(file)


def padded(pitch, every_tensor):
    def change(draft):
        for y in (y for own in draft["nodes"] for y in own.get("outputs", ()) if y.get("vectorized_strides")):
            if "8 * Ceiling" in str(y["vectorized_strides"][0]) and (every_tensor or y is draft.y("gelu_0")):
                y["vectorized_strides"][0] = pitch

    return change


@pytest.mark.parametrize(
    ("pitch", "every_tensor", "shown_at"),
    [
        ("8 * (Floor(s1 / 8) + 1)", False, 32),
        ("8 * Ceiling((s1 - 1) / 8)", True, 33),
        ("8 * Ceiling(s1 / 8) * Min(s1 - 1, 1)", True, 1),
    ],
)
def test_padding_that_is_wrong_at_some_sizes_only(pitch, every_tensor, shown_at, tmp_path):
    path = edit(folder := copied("bias_gelu", tmp_path / "k"), "*S0G0C0*", padded(pitch, every_tensor))
    [fault] = verify(folder)["faults"]
    assert (fault["file"], fault["set"]["s1"]) == (str(path), shown_at)
    assert run(*fault["run"]).status == 1
    assert verify(folder, "--set", "s1=37")["verdict"] == "agrees"


def clamped(high):
    bounds = [node(name, "Scalar", attrs={"value": str(value)}) for name, value in (("low", -128), ("high", high))]
    return graph({"z0": 500}, loaded("x"), bounds, node("clip", "ClipByValue", "x", "low", "high"), stored("clip"))


@pytest.mark.parametrize(("before", "after"), [(127, 255), (3_000_000, 4_000_000)])
def test_a_clamp_that_is_widened(before, after):
    [fault] = ascir_dump.verify(clamped(after).graph, against=clamped(before).graph).kernels[0].faults
    assert fault.cell.expected == before < fault.cell.found and fault.nodes[0] == "high"


def test_a_softmax_that_overflows(tmp_path):
    path = edit(folder := copied("softmax", tmp_path / "k") / SOFTMAX.name, "*00003*", as_min)
    fault = verify(folder)["faults"][0]
    assert (fault["file"], fault["nodes"][0], fault["cell"]["found"]) == (str(path), "graph0/max_0", "nan")
    assert "--magnitude" in fault["run"] and run(*fault["run"]).status == 1


def as_min(draft):
    draft.node("graph0/max_0")["op"] = "Min"


@pytest.mark.parametrize(
    ("names", "said"), [(("x", "load_0"), "reads in0 as f32"), (("store_0",), "writes out0 as f32")]
)
def test_a_buffer_whose_dtype_changes(names, said, tmp_path):
    folder = copied("bias_gelu", tmp_path / "k")
    edit(folder, "*00003*", lambda draft: [draft.y(name).update(dtype="f32") for name in names])
    assert said in verify(folder)["faults"][0]["message"]


def test_a_symbolic_last_stride_is_wrong_on_2201_alone():
    folder, store = DATA / "verdicts" / "column_load", only(DATA / "verdicts" / "finals", "*column_store*")
    assert verify(folder)["faults"][0]["nodes"] == ["load_0", "abs_0"]
    assert verify(folder, "--arch", "3510")["verdict"] == "agrees"
    for path, rule in ((folder, "strided-load-into-packed-ub"), (store, "strided-store-from-packed-ub")):
        assert [fault["rule"] for fault in run("check", path, "--arch", "2201", "--json").json["findings"]] == [rule]
        assert run("check", path, "--arch", "3510").status == 0
    assert "give --arch" in run("run", store).err
    assert [run("run", store, "--arch", arch).status for arch in ("2201", "3510")] == [1, 0]


def test_one_unverified_kernel_among_others_gives_status_3(tmp_path):
    copied("row_sum", tmp_path / "row_sum")
    assert run("verify", tmp_path).status == 0
    (tmp_path / "alone.json").write_text(json.dumps(clamped(1)))
    assert run("verify", tmp_path).status == 3


def test_against_pairs_the_kernels_of_two_models(tmp_path):
    for side, examples in {"a": ["row_sum", "bias_gelu"], "b": ["bias_gelu", "row_sum", "dense_relu"]}.items():
        for example in examples:
            copied(example, tmp_path / side / example)
    edit(tmp_path / "a" / "row_sum", "*00000*", lambda draft: draft.node("abs_0").update(op="Neg"))
    kernels = run("verify", tmp_path / "b", "--against", tmp_path / "a", "--json").json["kernels"]
    verdicts = {kernel["kernel"]: kernel["verdict"] for kernel in kernels}
    assert verdicts == {"bias_gelu": "agrees", "row_sum": "differs", "dense_relu": "unverified"}


def test_run_says_when_it_cannot_compare_with_the_first_stage(tmp_path):
    folder = shutil.copytree(EXAMPLES / "row_sum", tmp_path / "k")
    edit(folder, "*00000*", lambda draft: draft.node("abs_0").update(op="Welford"))
    document = ascir_dump.run(folder, [[[1.0, 2.0]]], stage="S0").document
    assert document.first_stage == [] and "cannot be compared with the first stage" in document.unverified[0]


def test_a_kernel_whose_compile_failed_does_not_agree():
    result = run("verify", EXAMPLES / "failed")
    assert result.status == 2 and "its compile failed" in result.out


@pytest.mark.parametrize(("rows", "verdict"), [("s0", "agrees"), ("Max(s0 - 1, 1)", "unverified")])
@pytest.mark.parametrize("lost", ["*00005*", "*0000[2-9]*"])
def test_a_missing_dump_does_not_hide_unwritten_cells(lost, rows, verdict, tmp_path):
    folder = copied("softmax/autofused_softmax", tmp_path / "k")
    final = only(folder, "*C0_AutoFuseAfterOptimize*")
    lines = final.read_text().splitlines(keepends=True)
    final.write_text("".join(x.replace("s0", rows) if re.search(r"z0\w*\(|repeats", x) else x for x in lines))
    for file in folder.glob(lost):
        file.unlink()
    assert verify(final)["verdict"] == verdict


def test_a_group_with_its_partners_is_whole_although_a_dump_is_missing(tmp_path):
    folder = copied("concat_then_scale", tmp_path / "k")
    only(folder, "*00002*").unlink()
    assert {verify(final)["verdict"] for final in folder.glob("*_AutoFuseAfterOptimize*")} == {"agrees"}
