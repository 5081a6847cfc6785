"""A failure is found in its text however that was saved, and is joined to the right kernel, once."""

import gzip
import random
import shutil

import pytest

import ascir_dump
from ascir_dump import limits
from tests.scripts import KERNEL, logged, prefixed, script, traceback
from tests.support import DATA, EXAMPLES, copied, refusal, run

COS = script("l = Load(x); c = Cos(l)")
REFUSED = traceback("Infer dtype failed for c Cos; input_dtypes: [DT_FLOAT] is not supported now", COS)
NO_TILING = logged("No valid tiling cases for graph: [graph_hint_0].", "Optimize fail ret -1.")
WRITTEN_AT_FAILURE = DATA / "failed" / "layernorm_8192"
SAVED = {
    "as it is": lambda text: text,
    "CRLF and a BOM": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "colours": lambda text: "".join(f"\x1b[31m{line}\x1b[0m\n" for line in text.splitlines()),
    "a rank": lambda text: prefixed(text, "[rank12]: "),
    "vLLM": lambda text: prefixed(text, "(EngineCore_DP0 pid=7) ERROR 01-02 10:14:07 [core.py:1099] "),
    "a CI job": lambda text: prefixed(prefixed(text, "[rank0]: "), "2027-01-02T10:14:07.1234567Z "),
    "Slurm": lambda text: prefixed(text, " 3: "),
    "pdsh": lambda text: prefixed(text, "Worker-0.local: "),
    "pdsh and a rank": lambda text: prefixed(text, "10.0.0.12: [rank3]: "),
    "two hosts by turns": lambda text: "".join(f"{host}: {line}\n" for line in text.splitlines() for host in "ab"),
    "mpirun": lambda text: prefixed(text, "[1,0]<stderr>:"),
    "Open MPI 5": lambda text: prefixed(text, "[prterun-node1-12@1,0]<stderr>: "),
    "docker": lambda text: prefixed(text, "trainer-1  | "),
    "grep -n": lambda text: "".join(f"{n}{':-'[n % 2]}{line}\n" for n, line in enumerate(text.splitlines(), 98)),
    "two tasks by turns": lambda text: "".join(f"{r}: {line}\n" for line in text.splitlines() for r in (0, 1)),
    "quoted": lambda text: prefixed(text, "> "),
    "indented": lambda text: prefixed(text, "    "),
    "pytest": lambda text: prefixed(text, "E       "),
    "two ranks by turns": lambda text: "".join(f"[rank{r}]: {line}\n" for line in text.splitlines() for r in (0, 1)),
    "after a progress bar": lambda text: " 10%|█ |\r 20%|██ |\r" + text,
}


def findings(*paths, stdin=None):
    return run("check", *paths, "--json", stdin=stdin).json["findings"]


def gist(found):
    return [(finding["phase"], finding["rule"], finding["nodes"]) for finding in found]


def written(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / {"script": "asc_graph.py"}.get(name, f"{name}.log")).write_bytes(text.encode())
    return folder


@pytest.mark.parametrize("form", SAVED)
def test_a_traceback_reads_alike_however_it_was_saved(form, tmp_path):
    text = SAVED[form](REFUSED)
    (path := tmp_path / "pasted.txt").write_bytes(text.encode())
    for found in (findings(path), findings(tmp_path), findings("-", stdin=text.encode())):
        assert gist(found) == [("input", "op-not-on-chip", ["c"])]
        assert "ascir.ops.Cos" in text.split("\n")[found[0]["line"] - 1]


@pytest.mark.parametrize("seed", range(12))
def test_a_log_that_is_cut_anywhere_after_its_cause_is_a_failure(seed):
    text = logged("Unknown npu arch: 2201") + REFUSED
    cut = text[: random.Random(seed).randrange(text.index("\n"), len(text))]
    assert [finding["phase"] for finding in findings("-", stdin=cut)] == ["input"]


@pytest.mark.parametrize("seed", range(4))
def test_other_lines_change_nothing(seed, tmp_path):
    draw = random.Random(seed)
    others = ["[INFO] GE(7,python3):x [a.cc:1]7 failed to hit\n" * 900, "step 3, loss 0.1\n", "\xff\n"]
    others += ["[ERROR] RUNTIME(7,python3):x [api.cc:1]7 Optimize fail\n", logged("c: not the first dim")]
    lines = [draw.choice(others) + line for line in NO_TILING.splitlines(keepends=True)]
    with gzip.open(tmp_path / "plog-7.log.gz", "wb") as stream:
        stream.write(text := "".join(lines).encode("latin-1"))
    [finding] = findings(tmp_path)
    assert (finding["phase"], finding["line"]) == ("schedule", text[: text.index(b"No valid")].count(b"\n") + 1)


def test_standard_input_may_be_larger_than_a_graph(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    [finding] = findings("-", stdin="[INFO] x\n" * 40_000 + NO_TILING)
    assert finding["line"] == 40_001


def test_the_plog_the_console_and_the_script_are_one_finding():
    [finding] = ascir_dump.check_all(EXAMPLES / "failed").findings
    assert (finding.phase, finding.nodes, finding.line) == ("input", ["graph_hint/cos"], 28)
    assert (finding.file[-12:], finding.logged.file[-8:]) == ("asc_graph.py", "plog.log")
    assert run("list", EXAMPLES / "failed", "--json").json["kernels"][0]["errors"] == 1
    assert findings(EXAMPLES / "failed", "--ignore", "compile-failed")[0]["phase"] is None


def test_ranks_that_fail_alike_are_told_once(tmp_path):
    turned = script("l = Load(x); t = Transpose(l)")
    console = "".join(prefixed(traceback("Optimize fail", turned), f"[rank{rank}]: ") for rank in range(3))
    plogs = {f"plog{pid}": NO_TILING.replace("(7,", f"({pid},") for pid in (1, 2, 3, 4)}
    assert gist(findings(written(tmp_path, console=console, **plogs))) == [
        ("schedule", "transpose-moves-nothing", ["t"])
    ]


def test_exceptions_that_follow_from_one_another_are_one_failure():
    inner = (
        "TypeError: graph AscBackend should has 1 input but given 2\n\nThe above exception was the direct cause:\n\n"
    )
    assert len(findings("-", stdin=inner + traceback("SystemError: odd").replace("train.py", "asc_graph.py"))) == 1
    build = f"/t/{KERNEL}_op_kernel.cpp:9:1: error: odd\n"
    raised = prefixed(
        traceback(f"RuntimeError: Failed to build ascend kernel: '/k/{KERNEL}/asc_kernel.py'"), "[rank1]: "
    )
    assert len(findings("-", stdin=build + raised)) == 1


def test_two_failures_in_one_log_keep_their_own_causes(tmp_path):
    other = script("l = Load(x); t = Transpose(l)").replace("autofused_g", "autofused_h")
    log = logged("Unknown npu arch: 2201", "node c Cos infer dtype failed") + REFUSED + NO_TILING
    log = log.replace("2201\n", "2201\n" + logged("Infer dtype failed for c Cos;"), 1)
    found = findings(written(tmp_path, run=log + traceback("Optimize fail", other)))
    assert [finding["rule"] for finding in found] == ["op-not-on-chip", "transpose-moves-nothing"]


def test_an_error_of_an_earlier_compile_is_not_the_cause(tmp_path):
    log = logged("expect just 1 Concat node", time="09:00:00") + logged("a new trouble", "Optimize fail")
    assert findings(written(tmp_path, run=log))[0]["logged"]["message"] == "a new trouble"


def test_a_failure_goes_to_the_kernel_of_its_name_and_to_none_by_guess(tmp_path):
    written(tmp_path / "a", script=COS.replace("autofused_g", "autofused_h"))
    written(tmp_path / "b", script=COS)
    [named] = findings(written(tmp_path, run=f"{KERNEL} tiling failed in lambda\n"))
    assert named["file"] == str(tmp_path / "b" / "asc_graph.py")
    [unnamed] = findings(written(tmp_path, run=NO_TILING))
    assert unnamed["file"] == str(tmp_path / "run.log")


def test_forced_dumps_go_to_the_script_that_lies_nearest(tmp_path):
    shutil.copytree(WRITTEN_AT_FAILURE, tmp_path / "z")
    written(tmp_path / "a", script=COS, run=NO_TILING)
    assert "up to about" in str(findings(tmp_path)[1]["evidence"])


def test_a_failure_stands_for_what_later_dumps_show(tmp_path):
    folder = shutil.copytree(DATA / "failed" / "rmsnorm_dynamic", tmp_path / "k")
    final = next(folder.glob("*AfterOptimize*"))
    final.write_text(final.read_text().replace("ascir.ops.Rsqrt", "ascir.ops.Rsqrtt"))
    [failure] = findings(folder)
    assert "more finding" in failure["notes"][0]
    assert "unknown-op" in [finding["rule"] for finding in findings(folder, "--ignore", "compile-failed")]


def test_a_failure_has_the_users_source_lines(tmp_path):
    folder = copied("pytorch", tmp_path / "debug")
    kernel = ascir_dump.kernels(folder)[0].name
    (folder / "run.log").write_text(f"{kernel} tiling failed in lambda\n")
    assert findings(folder)[0]["source_lines"]


def test_errors_of_a_compile_that_succeeds_are_no_failure(tmp_path):
    result = run("check", written(tmp_path, run=logged("c: concat_dim = 1, not the first dim")))
    assert result.status == 0
    assert "compiles which succeed" in result.out


def test_errors_that_end_no_compile_are_no_pass(tmp_path):
    assert "run.log:1: holds no graph" in refusal("check", written(tmp_path, run=logged("a new trouble")))
    report = run("check", written(tmp_path, script=script("l = Load(x)")), "--json").json
    assert (report["findings"], report["unchecked"][0]["rule"]) == ([], "compile-failed")


def test_a_traceback_of_something_else_is_no_failed_compile(tmp_path):
    folder = written(tmp_path, script=script("l = Load(x)"), run=traceback("NameError: name 'lr' is not defined"))
    assert findings(folder) == []
    assert "holds no graph" in refusal("check", folder / "run.log")


def test_a_failure_is_told_although_its_script_cannot_be_read(tmp_path):
    result = run("check", written(tmp_path, script=COS.replace("c.x = l.y", "c.x = ("), run=NO_TILING))
    assert result.status == 2
    assert "scheduling failed" in result.out and "asc_graph.py" in result.err


def test_a_log_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "run.log").write_text(NO_TILING, encoding="utf-16")
    assert "run.log: is UTF-16" in run("check", tmp_path).err


def test_text_from_a_log_stays_text():
    result = run("check", "-", stdin=logged("\x1b]0;title\x07[bold]x", "Optimize fail"))
    assert "\\x1b]0;title\\x07[bold]x" in result.out


def test_forced_dumps_are_no_history():
    dumps = next(WRITTEN_AT_FAILURE.glob("ascgen*"))
    passes = run("passes", dumps, "--json").json
    assert passes["kernels"][0]["forced"] and not any(step["changes"] for step in passes["dumps"])
    assert "give its log too" in run("check", dumps).out
    [kernel] = run("verify", dumps, "--json").json["kernels"]
    assert (kernel["verdict"], kernel["verified"]) == ("unverified", 0)
    assert not run("passes", EXAMPLES / "bias_gelu", "--json").json["kernels"][0]["forced"]
