"""`--baseline`: what an earlier summary lists is counted, and only what is new fails the run."""

import json
import shutil

import pytest

import ascir_dump
from ascir_dump.documents.faults import Fault, not_among
from ascir_dump.readers.inductor.source_lines import SourceLine
from tests.pytorch_folders import ADAM, edit
from tests.summaries import with_hash
from tests.support import DATA, EXAMPLES, copied, only, refusal, run

TOKEN_MASK = EXAMPLES / "token_mask"


@pytest.fixture
def baseline_of(tmp_path):
    def write(*paths):
        (file := tmp_path / "known.json").write_text(run(*paths, "--json").out)
        return file

    return write


@pytest.mark.parametrize("name", ["token_mask", "argmax", "failed", "slow", "wrap_bytes"])
def test_a_run_passes_against_its_own_baseline_wherever_it_lies(name, baseline_of, tmp_path):
    assert run(EXAMPLES / name).status in (1, 3)
    result = run(copied(name, tmp_path / "moved"), "--baseline", baseline_of(EXAMPLES / name), "--json")
    entries = result.json["faults"] + result.json["gaps"]
    assert (result.status, result.json["status"], result.json["gone"]) == (0, 0, 0)
    assert entries and all(entry["known"] for entry in entries)


def test_what_is_known_is_counted_and_not_told(baseline_of):
    text = run(TOKEN_MASK, "--baseline", baseline_of(TOKEN_MASK)).out
    assert "✗" not in text and "No new fault" in text and "known from the baseline: 1 fault." in text


def test_a_fault_is_known_when_its_line_number_and_its_hash_have_moved(baseline_of, tmp_path):
    model = with_hash(copied("token_mask", tmp_path / "model"), "7" * 32)
    edit(model / "fx_graph_transformed.py", ("snippets.py:46", "snippets.py:91"))
    script = only(model, "*/asc_graph.py")
    script.write_text("\n\n\n" + script.read_text())
    assert run(model, "--baseline", baseline_of(TOKEN_MASK)).status == 0


def test_a_gap_is_known_when_its_kernels_hash_has_moved(baseline_of, tmp_path):
    first = copied("token_mask", tmp_path / "first")
    shutil.rmtree(only(first, "autofused_*"))
    shutil.copytree(ADAM, first / "sound")
    second = shutil.copytree(first, tmp_path / "second")
    edit(second / "output_code.py", ("83c7d526", "0123abcd"))
    assert (run(second).status, run(second, "--baseline", baseline_of(first)).status) == (3, 0)


def test_the_same_fault_from_another_line_of_code_is_new(baseline_of, tmp_path):
    model = with_hash(copied("token_mask", tmp_path / "model"), "7" * 32)
    edit(model / "fx_graph_transformed.py", ("code: return x * (ids", "code: return y * (labels"))
    result = run(model, "--baseline", baseline_of(TOKEN_MASK))
    assert result.status == 1 and "1 new error" in result.out


def test_one_entry_accounts_for_one_kernel_in_any_number_of_processes(baseline_of, tmp_path):
    known = baseline_of(TOKEN_MASK)
    ranks = [with_hash(copied("token_mask", tmp_path / f"rank_{rank}"), "7" * 32) for rank in range(2)]
    assert run(*ranks, "--baseline", known).status == 0
    other = with_hash(copied("token_mask", tmp_path / "other"), "8" * 32)
    faults = run(*ranks, other, "--baseline", known, "--json").json["faults"]
    assert [fault["known"] for fault in faults] == [True, True, False]


def test_a_new_fault_or_gap_beside_a_known_one_fails(baseline_of):
    known = baseline_of(TOKEN_MASK)
    result = run(TOKEN_MASK, EXAMPLES / "argmax", "--baseline", known)
    assert result.status == 1 and result.out.count("✗") == 1 and "argmax_dyn" in result.out
    assert run(TOKEN_MASK, EXAMPLES / "slow", "--baseline", known).status == 3


def test_another_failure_in_a_log_of_the_same_name_is_new(baseline_of, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    log = shutil.copy(EXAMPLES / "failed" / "console.log", folder)
    known = baseline_of(folder)
    (folder / "console.log").write_text("step 1\nstep 2\n" + (EXAMPLES / "failed" / "console.log").read_text())
    assert run(folder, "--baseline", known).status == 0
    shutil.copy(EXAMPLES / "failed" / "plog.log", log)
    assert run(folder, "--baseline", known).status == 1


def test_a_fault_is_gone_only_where_it_could_have_shown(baseline_of):
    assert run(ADAM, "--baseline", baseline_of(TOKEN_MASK), "--json").json["gone"] == 1
    assert run(ADAM, "--baseline", baseline_of(EXAMPLES / "argmax"), "--json").json["gone"] == 0


def test_a_stored_baseline_of_format_1_opens():
    assert ascir_dump.summary(EXAMPLES / "pytorch", baseline=DATA / "baseline_1.json").status == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is not what `ascir-dump DIR --json` prints"),
        (json.dumps({"format": 2, "faults": [], "gaps": []}), "later format"),
        (json.dumps({"format": 1, "kernels": []}), "faults"),
    ],
)
def test_a_file_that_is_no_baseline_is_refused(text, words, tmp_path):
    (file := tmp_path / "known.json").write_text(text)
    assert words in refusal(TOKEN_MASK, "--baseline", file)


def test_a_baseline_may_be_saved_by_a_windows_editor(baseline_of):
    file = baseline_of(TOKEN_MASK)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert run(TOKEN_MASK, "--baseline", file).status == 0


def entry(**fields):
    usual = {"kind": "kernel", "command": "verify", "kernel": f"autofused_add_{'1' * 32}", "file": "a.cpp"}
    return Fault(**usual | {"message": "wrong", "severity": "error", "title": "wrong"} | fields)


def from_code(code):
    return [SourceLine(file="model.py", line=5, function="f", code=code)]


CRASH = {"kind": "compile-failed", "kernel": None, "phase": "front-end"}
TWICE = "global_{} is declared twice, first at line {}"


@pytest.mark.parametrize(
    ("known", "found", "new"),
    [
        ([entry(**CRASH, source_lines=from_code("x[i]"))], [entry(**CRASH, source_lines=from_code("y[j]"))], 1),
        ([entry(message=TWICE.format(3, 9))], [entry(message=TWICE.format(n, 20)) for n in (3, 0)], 1),
        ([entry(node="load", severity="warning")], [entry(node="load")], 1),
        ([entry(node="load_3")], [entry(node="load_4", kernel=f"autofused_add_{'2' * 32}")], 0),
        (
            [entry(node="load", source_lines=from_code("x"))],
            [entry(node="load", source_lines=from_code("x"), kernel=f"autofused_cat_{'1' * 32}")],
            1,
        ),
    ],
    ids=["another line", "another name", "a warning has become an error", "renumbered", "another kernel"],
)
def test_what_is_the_same_fault(known, found, new):
    assert len(not_among(found, known)) == new
