"""A folder as it is after editors, copies and pastes gives the clean result, or names the cause."""

import re

import pytest

from tests.pytorch_folders import ADAM, FOLDERS, copy_of, verdict
from tests.support import EXAMPLES, copied, only, run


def rewritten(folder, pattern, change):
    for file in folder.glob(pattern):
        if file.is_file():
            file.write_text(change(file.read_text()))
    return folder


def with_blanks(text):
    return text.replace("\n", "  \n")


def with_tabs(text):
    return re.sub(r"(?m)^(?:    )+", lambda indent: "\t" * (len(indent[0]) // 4), text)


@pytest.mark.parametrize("change", [with_blanks, with_tabs])
@pytest.mark.parametrize("example", ["token_mask", "rms_norm_kernel", "pytorch"])
def test_blanks_and_tabs_change_nothing(example, change, tmp_path):
    folder = copied(example, tmp_path / example)
    clean = [run(command, folder) for command in ("verify", "list")]
    rewritten(folder, "**/*.*", change)
    assert [run(command, folder) for command in ("verify", "list")] == clean


@pytest.mark.parametrize("kept", [slice(0), slice(30), slice(100, None)])
def test_a_kernels_cpp_that_is_cut_off_is_a_gap(kept, tmp_path):
    folder = copied("rms_norm_kernel", tmp_path / "k")
    rewritten(folder, "asc_kernel.py", lambda text: "".join(text.splitlines(keepends=True)[kept]))
    result = run("verify", folder)
    assert result.status == 3 and "may be cut off" in result.out


@pytest.mark.parametrize("kept", [slice(0), slice(483), slice(78, None)])
def test_a_schedule_that_is_cut_off_blames_no_call(kept, tmp_path):
    folder = copy_of(ADAM, tmp_path)
    rewritten(folder, "ir_post_fusion.txt", lambda text: "".join(text.splitlines(keepends=True)[kept]))
    result = run("verify", folder)
    assert result.status == 3 and "may be cut off" in result.out


def test_nor_does_it_hide_a_fault(tmp_path):
    folder = copy_of(FOLDERS / "alias", tmp_path)
    assert verdict(folder)["verdict"] == "differs"
    rewritten(folder, "**/ir_post_fusion.txt", lambda text: text[text.index("op1: ") :])
    assert verdict(folder)["verdict"] == "unverified"


def test_missing_calls_are_a_gap(tmp_path):
    folder = copy_of(ADAM, tmp_path)
    (folder / "output_code.py").rename(folder / "output_code (1).py")
    result = run("verify", folder)
    assert result.status == 3 and "calls are not judged" in result.out and "or was renamed" in result.out


def test_so_are_source_lines_that_cannot_be_read(tmp_path):
    folder = copied("token_mask", tmp_path / "k")
    (folder / "fx_graph_transformed.py").write_bytes(b"caf\xe9 ")
    assert "fx_graph_transformed.py:1: is not UTF-8" in run("verify", folder).out


def test_named_cpp_with_no_graph_is_an_error_beside_a_log_too():
    paths = only(EXAMPLES / "argmax", "*.cpp"), EXAMPLES / "rms_norm_kernel", EXAMPLES / "slow" / "plog.txt"
    result = run("verify", *paths)
    assert result.status == 2 and "whose graph is not here" in result.err


def test_check_does_not_pass_over_a_log_that_it_cannot_read(tmp_path):
    folder = copied("row_sum", tmp_path / "k")
    (folder / "compile.log").write_text((EXAMPLES / "failed" / "plog.log").read_text(), encoding="utf-16")
    result = run("check", folder)
    assert result.status == 2 and "is UTF-16" in result.err
    assert "is UTF-16" in run("verify", folder).out


def test_a_console_log_that_starts_inside_the_script(tmp_path):
    folder = rewritten(copied("failed", tmp_path / "k"), "console.log", lambda text: text.split("\n", 18)[-1])
    result = run("check", folder)
    assert result.status == 1 and "asc_graph.py:28" in result.out


def test_colours_in_the_front_ends_log(tmp_path):
    folder = copied("pytorch", tmp_path / "k")
    clean = run("list", folder)
    assert run("list", rewritten(folder, "stdout.log", lambda text: text.replace("\n", "\x1b[0m\n"))) == clean


def test_a_schedule_of_other_kernels(tmp_path):
    folder = copy_of(ADAM, tmp_path)
    (folder / "ir_post_fusion.txt").write_text((EXAMPLES / "token_mask" / "ir_post_fusion.txt").read_text())
    assert "are not those that output_code.py calls" in run("verify", folder).out


@pytest.mark.parametrize("named", [False, True])
def test_a_dump_far_down_in_a_log_is_read(named, tmp_path):
    (log := tmp_path / "run.log").write_text(
        "[INFO] hello there\n" * 70_000 + only(EXAMPLES / "bias_gelu", "*00000*").read_text()
    )
    paths = EXAMPLES / "row_sum", log if named else tmp_path
    assert run("check", *paths, "--json").json["graphs"] == 19
    assert len(run("list", *paths, "--json").json["kernels"]) == 2
