"""A clean verdict accounts for all of the input, and a finding is true."""

import os
import shutil

import pytest

import ascir_dump
from tests.checks.test_check import rules_of
from tests.checks.test_rules import transpose
from tests.support import DATA, EXAMPLES, FORMS, GRAPH, Draft, copied, only, refusal, run, unscheduled

FOLDER_COMMANDS = ["check", "list", "passes", "memory", "report", "diff"]


def on_folder(command, folder):
    more = {"report": ["-o", folder.parent / "page.html"], "diff": [folder]}
    return run(command, folder, *more.get(command, []))


def faulty_text():
    draft = Draft.of()
    draft.node("relu")["inputs"] = ["ghost"]
    return draft.text


@pytest.fixture
def folder(tmp_path):
    return copied("bias_gelu", tmp_path / "run")


@pytest.mark.parametrize("name", ["failing.log", "FAILING.TXT", "no_suffix", ".hidden/failing.txt", ".failing.txt"])
def test_a_dump_is_found_by_its_content(name, folder):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(faulty_text())
    assert rules_of(run("check", folder, "--json")) == ["dangling-input"]
    assert sum(row["errors"] for row in run("list", folder, "--json").json["kernels"]) == 1
    assert "dangling-input" in run("report", folder, "-o", "-").out


def test_links_are_followed_once(folder, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "failing.txt").write_text(faulty_text())
    (folder / "link").symlink_to(tmp_path / "elsewhere")
    (folder / "loop").symlink_to(folder)
    report = run("check", folder, "--json").json
    assert (report["graphs"], len(report["findings"])) == (14, 1)


@pytest.mark.parametrize("command", FOLDER_COMMANDS)
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (faulty_text().encode("utf-16"), "UTF-16"),
        ("".join(f"[INFO] {line}\n" for line in faulty_text().splitlines()).encode(), "prefix"),
    ],
    ids=["utf-16", "prefix"],
)
def test_what_looks_like_a_dump_and_cannot_be_read_is_an_error(command, data, cause, folder):
    (folder / "pasted.txt").write_bytes(data)
    result = on_folder(command, folder)
    assert result.status == 2 and "pasted.txt" in result.err and cause in result.err


@pytest.mark.parametrize("command", FOLDER_COMMANDS)
def test_a_subfolder_that_cannot_be_listed_is_an_error(command, folder, monkeypatch):
    (folder / "locked").mkdir()

    def scandir(path, real=os.scandir):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    result = on_folder(command, folder)
    assert result.status == 2 and "locked: cannot be read" in result.err


def test_all_else_is_counted_and_can_be_listed(folder):
    for name in ("notes.md", "a.csv", "b.csv", "dumps.tar.gz", "benchmark.py", "api_param_00000_x.txt"):
        (folder / name).write_text("neither")
    os.mkfifo(folder / "pipe.txt")
    lines = run("check", folder).out.splitlines()
    assert "; 5 files skipped." in lines[-1] and any("unpack it first" in line for line in lines)
    assert run("check", folder, "-v").out.count("skipped: ") == 5
    assert "unpack it first" in refusal("check", folder / "dumps.tar.gz")


def test_a_body_is_checked_with_its_caller(tmp_path):
    folder = copied("wrap_bytes/good", tmp_path / "run")
    final, body = only(folder, "*AfterOptimize*"), only(folder, "*Subgraph*")
    draft = Draft.of(body)
    next(node for node in draft["nodes"] if node["op"] == "Data")["attrs"]["index"] = 7
    next(node for node in draft["nodes"] if node["op"] == "Store")["inputs"] = ["ghost"]
    body.write_text(draft.text)
    assert sorted(rules_of(run("check", final, "--json"))) == ["dangling-input", "vector-function-ports"]
    body.write_text(draft.text[:900])
    assert run("report", folder, "-o", tmp_path / "page.html").status == 2 and (tmp_path / "page.html").exists()
    body.unlink()
    assert rules_of(run("check", final, "--json"), "unchecked") == ["vector-function-ports"]


def test_the_parent_is_found_beside_the_file_or_missed_aloud(tmp_path):
    path = only(EXAMPLES / "wrap_bytes" / "bad", "*00002*")
    assert rules_of(run("check", path, "--json")) == ["value-changing-cast-removed"]
    for name in (path.name, "renamed.txt"):
        alone = run("check", shutil.copy(path, tmp_path / name))
        assert alone.out.count("compare stages did not run") == 1 and "1 question left unchecked" in alone.out


def test_two_runs_in_one_folder_are_refused(tmp_path):
    folder = copied("bias_gelu", tmp_path / "run")
    final = only(folder, "*S0G0C0*")
    shutil.copy(final, folder / final.name.replace("00009", "00010"))
    assert "two runs of bias_gelu" in refusal("memory", folder)


def test_nothing_readable_is_no_pass(tmp_path):
    for side in "ab":
        (tmp_path / side).mkdir()
        (tmp_path / side / "notes.txt").write_text("nothing")
    assert "holds no dumps" in refusal("diff", tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize("cut_at", ["ascir.ops.Data", "ascir.ops.Store", "ascir.ops.Output"])
def test_a_script_that_is_cut_off_is_not_judged(cut_at):
    text = (FORMS / "asc_graph.py").read_text()
    assert "cut off" in refusal("check", "-", stdin=text[: text.rfind("\n", 0, text.index(cut_at))])


def test_protobuf_text_with_no_head_is_cut_off():
    text = (FORMS / "graph.pbtxt").read_text()
    assert "cut off" in refusal("check", "-", stdin=text[text.index("asc_node") :])


def test_an_unfinished_flat_dump_may_be_incomplete():
    path = DATA / "inputs" / "half_built.txt"
    assert "may be incomplete" in run(path).err
    result = run("check", path, "--json")
    assert (rules_of(result), rules_of(result, "unchecked")) == ([], ["incomplete-dump"])


def test_the_failure_dump_of_9_0_does_not_record_loops_or_scratch_space():
    path, sizes = DATA / "releases" / "flat90_failure_dump.txt", ("--set", "s0=1024,s1=1000", "--arch", "2201")
    assert rules_of(run("check", path, "--json")) == []
    [memory] = run("memory", path, *sizes, "--fit", "z0t_size", "--json").json["graphs"]
    assert (memory["total_bytes"], memory["fit"]["largest"]) == (None, None)
    assert ascir_dump.loads(run("convert", path).out).unrecorded == ("loop_axes", "tmp_buffers")
    twin = run("memory", path.with_name("flat90_final.txt"), *sizes, "--set", "z0t_size=11", "--json")
    assert twin.json["graphs"][0]["total_bytes"] == 268_384
    assert ascir_dump.diff(ascir_dump.load(path), ascir_dump.load(path.with_name("flat90_final.txt"))) == []


def test_an_ignored_rule_hides_no_other():
    draft = Draft.of()
    draft.mem("add").update(draft.mem("spread"), queue=None, reuse_id=None)
    draft.node("add")["op"] = "Pow"
    draft.node("relu")["op"] = "Tanh"
    draft.node("spread")["exec_condition"] = "no_cache"
    assert rules_of(run("check", "-", "--json", stdin=draft)) == ["tensor-id-shared"]
    assert rules_of(run("check", "-", "--json", "--ignore", "tensor-id-shared", stdin=draft)) == ["storage-overlap"]


def test_a_lost_cast_is_seen_through_any_number_of_nodes(tmp_path):
    for seq, label, dtype in ((0, "AutoFuseBeforeOptimize", "u8"), (1, "AfterGraphPass", "i16")):
        nodes = [("x", "Data", [], None, {"dtype": "i8"}), ("n0", "Load", ["x"], (50, 192), {"dtype": "i8"})]
        nodes += [("n1", "Cast", ["n0"], (50, 192), {"dtype": dtype})]
        nodes += [(f"n{k}", "Ub2ub" if k > 2 else "Cast", [f"n{k - 1}"], (50, 192)) for k in range(2, 100)]
        draft = unscheduled(*nodes, ("store", "Store", ["n99"], (50, 192)), ("out", "Output", ["store"]))
        (tmp_path / f"ascgraph_0000{seq}_g_{label}_0.txt").write_text(draft.text)
    assert rules_of(run("check", tmp_path, "--json")) == ["value-changing-cast-removed"]


def test_every_invalid_size_is_reported():
    draft = unscheduled(*((f"n{k}", "Load", [], (f"Oops({k})", 1)) for k in range(30)))
    assert rules_of(run("check", "-", "--json", stdin=draft)).count("invalid-size") == 30


def test_a_candidate_that_is_too_large_is_a_fault_only_if_it_must_run():
    folder, shape = EXAMPLES / "row_sum", ("--set", "s0=64,s1=100000", "--arch", "2201")
    result = run("check", folder, *shape)
    assert result.status == 0 and "passes over S2G0C0" in result.out
    for command in ("check", "memory"):
        assert run(command, folder, *shape).status == 0
        assert run(command, only(folder, "*S2G0C0*"), *shape).status == 1
        assert run(command, folder, *shape, "--set", "z0t_size=1").status == 1
        assert run(command, folder, *shape, "--ub-size", 100).status == 1


def test_a_transpose_that_keeps_a_last_axis_of_no_constant_size(tmp_path):
    path = tmp_path / "ascgraph_00001_g_AutoFuseBeforeOptimize_0.txt"
    for last, rules in (("s2", ["transpose-of-dynamic-rows"]), (192, [])):
        path.write_text(transpose(last).text)
        assert rules_of(run("check", path, "--json")) == rules


def test_what_proves_the_arch():
    def archs(path, *flags):
        return [chip["arch"] for chip in run("memory", path, *flags, "--json").json["graphs"][0]["capacities"]]

    assert archs(GRAPH) == ["2201", "3510"]
    assert archs(DATA / "releases" / "unaligned_proves_2201.txt") == ["2201"]
    assert archs(DATA / "releases" / "op_absent_on_arch.txt") == ["3510"]
    assert "Sin on f32" in run("check", DATA / "releases" / "op_absent_on_arch.txt", "--arch", "2201").out
    assert archs(GRAPH, "--arch", "5102", "--ub-size", 10**6) == ["5102"]
    assert "--ub-size" in refusal("memory", GRAPH, "--arch", "5102")
