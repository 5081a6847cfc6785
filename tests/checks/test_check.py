"""`check` as a whole: what it leaves unchecked, folders, rules across stages, and its switches."""

import json
import shutil

import pytest

from tests.checks.test_rules import loads, product
from tests.support import EXAMPLES, FORMS, GRAPH, Draft, only, refusal, run, unscheduled

BAD = EXAMPLES / "wrap_bytes" / "bad"


def of_one_graph(entries):
    """Without the note that the rules which compare stages had no parent to compare with."""
    return [entry for entry in entries if "compare stages did not run" not in entry.get("reason", "")]


def rules_of(result, key="findings"):
    return [entry["rule"] for entry in of_one_graph(result.json[key])]


def test_the_good_examples_are_clean():
    paths = [FORMS, EXAMPLES / "bias_gelu", EXAMPLES / "wrap_bytes" / "good", *EXAMPLES.glob("*.json")]
    result = run("check", "--strict", "--json", *paths)
    assert (result.status, result.json["findings"]) == (0, [])


def test_the_multiply_that_the_compiler_accepts():
    draft = product()
    draft.y("load_w")["repeats"] = [50, 160]
    result = run("check", "-", stdin=draft)
    assert result.status == 1
    assert "`load_w` has 160 along z1, and `mul`, to which it is connected, has 192" in result.out


def test_what_cannot_be_proved_is_unchecked_until_set_settles_it():
    draft = product()
    draft.y("load_w")["repeats"] = [50, "s1"]
    draft["sizes"] = ["s1"]
    result = run("check", "-", "--json", stdin=draft)
    assert (result.status, rules_of(result)) == (0, [])
    assert "--set s1=N" in result.json["unchecked"][0]["reason"]
    assert rules_of(run("check", "-", "--json", "--set", "s1=160", stdin=draft)) == ["extent-conflict"]
    assert rules_of(run("check", "-", "--json", "--set", "s1=192", stdin=draft), "unchecked") == []


def test_a_stale_shape_is_no_proof_of_an_access_out_of_bounds():
    draft = product()
    draft.y("x").update(axes=["z0"], repeats=[50], strides=[1])
    result = run("check", "-", "--json", stdin=draft)
    assert (rules_of(result), rules_of(result, "unchecked")) == ([], ["access-out-of-bounds"])


def test_what_fails_on_one_chip_only_is_unchecked_until_the_chip_is_known():
    draft = Draft.of()
    loads(3)(draft)
    [doubt] = of_one_graph(run("check", "-", "--json", stdin=draft).json["unchecked"])
    assert doubt["rule"] == "too-many-queues" and "--arch 2201" in doubt["reason"]
    draft.node("load_x")["op"] = "Nddma"
    assert rules_of(run("check", "-", "--json", stdin=draft), "unchecked") == []


def test_overflow_at_the_given_sizes():
    assert run("check", GRAPH, "--arch", "2201", "--set", "z0t_size=90").status == 0
    result = run("check", GRAPH, "--arch", "2201", "--set", "z0t_size=91")
    assert (
        result.status == 1
        and "needs 197,888 B of UB at z0t_size=91" in result.out
        and "queue 1: 75,712 B" in result.out
    )


def test_it_does_not_stop_at_the_first_fault():
    draft = Draft.of()
    draft.node("x")["attrs"] = {}
    draft.y("store")["dtype"] = "f16"
    draft.node("relu")["op"] = "Tanh"
    draft.node("load_x")["loop_axis"] = "z0T"
    found = rules_of(run("check", "-", "--json", stdin=draft.text))
    assert found == ["missing-argument-index", "loop-axis-not-scheduled", "storage-overlap", "dtype-mismatch"]


def test_the_line_is_the_nodes():
    draft = Draft.of()
    draft.node("relu")["op"] = "Tanh"
    for text in (draft.text, json.dumps(draft, indent=1)):
        [finding] = run("check", "-", "--json", stdin=text).json["findings"]
        assert "relu" in "".join(text.splitlines()[finding["line"] - 1 :][:2])


def test_ignore_and_strict():
    draft = Draft.of()
    draft["nodes"].append({"name": "s", "op": "Scalar"})
    flags = ([], ["--strict"], ["--strict", "--ignore", "unused-result"])
    assert [run("check", "-", *flag, stdin=draft).status for flag in flags] == [0, 1, 0]
    assert "did you mean unused-result" in refusal("check", GRAPH, "--ignore", "unused")


def write_compile(folder, **stages):
    for seq, (label, draft) in enumerate(stages.items()):
        (folder / f"ascgraph_{seq:05}_g_{label}_0.txt").write_text(draft.text, encoding="utf-8")
    return folder


def test_the_label_gives_the_exemptions(tmp_path):
    draft = product()
    draft.move("mul", "load_w")
    write_compile(tmp_path, AutoFuseBeforeOptimize=draft, AfterGraphPass=draft, after_partition=draft)
    [finding] = run("check", tmp_path, "--json").json["findings"]
    assert finding["file"].endswith("AfterGraphPass_0.txt")
    assert rules_of(run("check", "-", "--json", stdin=draft), "unchecked") == ["use-before-definition"]


def test_a_fault_is_reported_once_where_it_began(tmp_path):
    folder = shutil.copytree(EXAMPLES / "bias_gelu", tmp_path / "run")
    for path in sorted(folder.iterdir())[3:]:
        draft = Draft.of(path)
        draft.y("gelu_0")["dtype"] = "f16"
        path.write_text(draft.text, encoding="utf-8")
    result = run("check", folder)
    assert result.status == 1 and result.out.count("[dtype-mismatch]") == 1
    assert "AfterGraphPass_0.txt" in result.out and "9 later dumps" in result.out and "4 of 4 final" in result.out
    findings = run("check", folder, "--json").json["findings"]
    assert [finding["severity"] for finding in findings] == ["warning"] * 6 + ["error"] * 4
    assert {finding["began"] for finding in findings} == {None, findings[0]["file"]}


def test_a_file_that_cannot_be_read_does_not_stop_the_rest(tmp_path):
    folder = shutil.copytree(BAD, tmp_path / "run")
    only(folder, "*AfterMergeAxis*").write_text("")
    (folder / "notes.txt").write_text("a neighbour")
    result = run("check", folder)
    assert result.status == 2 and "value-changing-cast-removed" in result.out
    assert result.err == f"error: {only(folder, '*AfterMergeAxis*')}: is empty\n"


def test_a_stage_is_not_blamed_alone_if_the_dump_before_it_is_unreadable(tmp_path):
    folder = shutil.copytree(BAD, tmp_path / "run")
    only(folder, "*AfterDtypeConsistency*").write_text("")
    assert "it may have begun in ascgraph_00002_" in run("check", folder).out
    assert "AfterGraphPass: with the unreadable dump before it" in run("passes", folder).out
    assert run("diff", BAD, folder)[:2] == (2, "No differences in 10 pairs of graphs; 1 file could not be read.\n")


@pytest.mark.parametrize(
    ("edit", "rule", "said"),
    [
        (lambda g: g.node("relu").update(op="Novel"), "unknown-op", "may be computed in place"),
        (lambda g: g.axis("z0").update(size="ceil(s0 / 2)"), "invalid-size", "did you mean Ceiling"),
        (lambda g: g["axes"].append({"name": "z9", "size": -4}), "invalid-size", "'-4'"),
    ],
)
def test_what_we_do_not_know_is_a_warning_and_no_more(edit, rule, said):
    draft = Draft.of()
    edit(draft)
    result = run("check", "-", "--json", stdin=draft)
    assert (result.status, rules_of(result)) == (0, [rule]) and said in result.out


def test_a_misspelt_dtype_and_a_lost_axis_are_one_finding_each():
    script = (FORMS / "asc_graph.py").read_text().replace("float16", "flaot16")
    assert rules_of(run("check", "-", "--json", stdin=script)) == ["unusable-dtype"]
    text = "".join(line for line in Draft.of().text.splitlines(keepends=True) if "z0t(3)" not in line)
    assert rules_of(run("check", "-", "--json", stdin=text)) == ["unknown-axis"]


def test_a_folder_with_no_dumps_is_no_pass(tmp_path):
    assert "holds no dumps" in refusal("check", tmp_path)
    (tmp_path / "notes.txt").write_text("a neighbour")
    assert "holds no dumps" in refusal("check", tmp_path)


def reduction(op, rows):
    nodes = [("x", "Data"), ("load", "Load", ["x"], (1, 192)), ("spread", "Broadcast", ["load"], (50, 192))]
    draft = unscheduled(*nodes, ("total", op, ["spread"], (1, 1)), ("out", "Output", ["total"]))
    if rows == 1:
        draft.remove("spread")
    return draft


@pytest.mark.parametrize(("op", "rows", "found"), [("Sum", 1, True), ("Sum", 50, False), ("Max", 1, False)])
def test_reduce_extent_changed(op, rows, found, tmp_path):
    write_compile(tmp_path, AutoFuseBeforeOptimize=reduction(op, 50), AfterGraphPass=reduction(op, rows))
    findings = run("check", tmp_path, "--json").json["findings"]
    assert [(f["rule"], f["nodes"]) for f in findings] == [("reduce-extent-changed", ["total", "spread"])] * found


@pytest.mark.parametrize(
    ("chain", "label", "found"),
    [
        (("i8", "u8", "i16"), "AfterGraphPass", True),
        (("f32", "i32", "f32"), "AfterGraphPass", True),
        (("f32", "f16", "f32"), "AfterGraphPass", True),
        (("f32", "f16", "f32"), "AfterPreProcess", False),
        (("i8", "i16", "i32"), "AfterGraphPass", False),
        (("f16", "f32", "bf16"), "AfterGraphPass", False),
        (("i32", "i16", "i8"), "AfterGraphPass", False),
    ],
)
def test_value_changing_cast_removed(chain, label, found, tmp_path):
    def graph():
        a, b, c = ({"dtype": dtype} for dtype in chain)
        shape = (50, 192)
        start = [("x", "Data", [], None, a), ("load", "Load", ["x"], shape, a), ("middle", "Cast", ["load"], shape, b)]
        return unscheduled(
            *start,
            ("last", "Cast", ["middle"], shape, c),
            ("abs", "Abs", ["last"], shape, c),
            ("out", "Output", ["abs"]),
        )

    after = graph()
    after.remove("middle")
    write_compile(tmp_path, AutoFuseBeforeOptimize=graph(), **{label: after})
    findings = run("check", tmp_path, "--json").json["findings"]
    assert [(f["rule"], "middle" in f["nodes"]) for f in findings] == [("value-changing-cast-removed", True)] * found


def test_rules_lists_and_explains():
    assert "storage-overlap" in run("rules").out
    assert "share a slot" in run("rules", "storage-overlap").out
    assert "did you mean" in refusal("rules", "storage-overlab")
