"""`ascir-dump DIR`: one screen that says what `check` and `verify` do."""

import shutil

import pytest

import ascir_dump
from tests.pytorch_folders import edit
from tests.summaries import assert_is_check_and_verify, rows_at_80_columns, suggested, with_hash
from tests.support import DATA, EXAMPLES, GRAPH, copied, refusal, run

FOLDERS = sorted(path for path in EXAMPLES.iterdir() if path.is_dir())
TOKEN_MASK = EXAMPLES / "token_mask"


def states(document):
    return {link["title"]: link["states"] for link in document["links"]}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_its_status_and_counts_are_those_of_check_and_verify(folder):
    assert assert_is_check_and_verify(folder)["kernels"]


def test_it_gives_the_users_line_the_edit_and_a_command_that_tells_more():
    result = run(EXAMPLES / "pytorch")
    assert result.status == 1
    assert "from snippets.py:38  return x * w.to(torch.bool)" in result.out and "write `x != 0`" in result.out
    [more] = suggested(result.out)
    assert [kernel["verdict"] for kernel in run(*more, "--json").json["kernels"]] == ["differs"]


def test_a_fault_that_both_commands_find_is_one_cause():
    faults = run(EXAMPLES / "pytorch", "--json").json["faults"]
    assert [(fault["command"], fault["cause"]) for fault in faults] == [("verify", 0), ("check", 0)]


def test_kernels_with_one_cause_are_told_once(tmp_path):
    for number in range(3):
        with_hash(copied("token_mask", tmp_path / f"model_{number}"), str(number) * 32)
    text = run(tmp_path).out
    assert text.count("✗") == 1 and "in 3 kernels" in text and "3 errors, from 1 cause." in text


def test_what_stops_the_run_comes_first_and_warnings_last():
    faults = run(*(EXAMPLES / name for name in ("recorded", "argmax", "failed")), "--json").json["faults"]
    assert [fault["kind"] for fault in faults] == ["op-not-on-chip", "kernel", "own-nan"]


def test_many_causes_with_gaps_and_times_fit_one_screen(monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    text = run("examples").out
    assert rows_at_80_columns(text) <= 40
    shown = sum(line.startswith(("✗", "⚠")) for line in text.splitlines())
    causes = len({fault["cause"] for fault in run("examples", "--json").json["faults"]})
    assert 1 < shown < causes and f"and {causes - shown} more cause" in text
    assert all(part in text for part in ("gaps, which `verify` lists", "The costliest", "= try:", "next: "))


def test_a_link_that_is_not_here_is_no_gap_and_no_full_pass():
    result = run(EXAMPLES / "pytorch" / "torch_compile_debug" / "model__0_inference_0.0")
    assert result.status == 0
    assert result.out.count("not here") == 2 and "No fault in what was checked." in result.out
    assert "next: ascir-dump record" in result.out


def test_later_links_are_not_built_after_a_failure():
    assert states(run(EXAMPLES / "failed", "--json").json) == {
        "PyTorch's graph": {"failed": 1},
        "its calls": {"absent": 1},
        "the compiler's stages": {"not built": 1},
        "the C++": {"not built": 1},
    }
    assert "not judged" not in run(EXAMPLES / "failed").out


def test_code_that_is_made_from_a_wrong_graph_inherits_the_fault():
    assert states(run(EXAMPLES / "argmax", "--json").json)["the C++"] == {"wrong": 1}
    assert states(run(TOKEN_MASK, "--json").json)["its calls"] == {"inherits": 1}


def test_the_models_own_nan_is_shown_and_does_not_fail():
    result = run(EXAMPLES / "recorded")
    assert result.status == 0 and "the model's own NaN" in result.out and "from net.py:7" in result.out


def test_with_times_it_has_the_ranking_of_tiling():
    slow = EXAMPLES / "slow"
    assert run(slow, "--json").json["ranking"] == run("tiling", slow, "--json").json["ranking"]
    [row] = [line for line in run(slow).out.splitlines() if "5,400.0 us" in line]
    assert "dequantize_wide" in row and "uses 2 of 48 cores" in row
    assert "costliest" not in run(TOKEN_MASK).out


def test_the_commands_that_it_names_keep_the_options():
    text = run(EXAMPLES / "softmax", "--set", "s0=8,s1=40", "--arch", "3510").out
    assert suggested(text) == [["verify", str(EXAMPLES / "softmax"), "--set", "s0=8,s1=40", "--arch", "3510"]]


def test_a_log_alone_is_summed_up(tmp_path):
    shutil.copy(EXAMPLES / "failed" / "plog.log", tmp_path)
    document = assert_is_check_and_verify(tmp_path)
    assert (document["status"], document["kernels"], document["faults"][0]["kernel"]) == (1, [], None)
    assert "No fused kernel has its files here" in run(tmp_path).out


def test_an_unreadable_file_gives_2_and_the_rest_is_told(tmp_path):
    folder = copied("argmax", tmp_path / "argmax")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "asc_graph.py").write_text("graph = ascir.HintGraph(")
    result = run(folder, tmp_path / "other")
    assert result.status == 2 and "wrong generated code" in result.out and "asc_graph.py" in result.err


def test_a_folder_anywhere_among_the_paths_means_the_summary(tmp_path, monkeypatch):
    assert run(EXAMPLES / "failed" / "plog.log", TOKEN_MASK, "--json").json["status"] == 1
    copied("token_mask", tmp_path / "run")
    monkeypatch.chdir(tmp_path)
    assert run("run").out == run("summary", "run").out != ""
    assert "Usage: ascir-dump run" in run("run", "--help").out
    assert "out0" in run("run", "run").out


def test_an_empty_folder_is_refused(tmp_path):
    assert "holds no dumps" in refusal(tmp_path)


def test_the_library_gives_the_same_document():
    assert ascir_dump.summary(TOKEN_MASK).model_dump(mode="json") == run(TOKEN_MASK, "--json").json


def test_control_codes_in_a_source_line_stay_text(tmp_path):
    folder = copied("token_mask", tmp_path / "model")
    edit(folder / "fx_graph_transformed.py", ("code: return x", "code: \x1b[2Jreturn x"))
    text = run(folder).out
    assert "\\x1b[2J" in text and "\x1b" not in text


@pytest.mark.parametrize(("options", "is_told"), [(["-v"], True), (["--view", "memory"], True), ([], False)])
def test_an_empty_view_3_is_explained_on_standard_error(options, is_told):
    result = run(EXAMPLES / "minimal.json", *options)
    assert ("nothing is allocated yet" in result.err) == is_told and "allocated yet" not in result.out
    assert "allocated yet" not in run(GRAPH, *options).err


def test_a_failed_recording_with_no_kernel_is_no_pass(tmp_path):
    (tmp_path / "recorded_run.json").write_text('{"format": 1, "status": 4, "processes": 0}')
    result = run(tmp_path)
    assert result.status == 3 and "ended with status 4" in result.out and "No fault" not in result.out
    assert "Nothing could be judged" in run("report", tmp_path, "-o", "-").out


def test_a_kernel_that_only_copies_has_its_readers_lines_and_is_judged_with_its_call():
    document = run(DATA / "torch_npu" / "two_copies", "--json").json
    assert (document["status"], states(document)["its calls"]) == (0, {"agrees": 3})
    assert len({str(kernel["source_lines"]) for kernel in document["kernels"]}) == 1
    assert document["kernels"][0]["source_lines"]


def test_the_times_of_another_model_are_not_shown_as_its_own(tmp_path):
    table = (EXAMPLES / "slow" / "op_summary_invented.csv").read_text()
    (tmp_path / "op_summary.csv").write_text(table.replace("dequantize_wide", "autofused_other"))
    text = run(TOKEN_MASK, tmp_path).out
    assert "may be of another model" in text and "autofused_other" not in text


def test_the_worst_cause_is_told_however_long_the_commands_are(tmp_path):
    text = run(copied("token_mask", tmp_path.joinpath(*["d" * 200] * 9))).out
    assert "from snippets.py:46" in text and "= try:" in text and len(text.splitlines()) <= 40
