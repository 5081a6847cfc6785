"""No command destroys a file, and none ends in a traceback when its output cannot be written."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.support import EXAMPLES, FORMS, GRAPH, ROOT, copied, only, refusal, run


def shell(line, *args):
    script = f'dump() {{ "{sys.executable}" -m ascir_dump "$@"; }}; {line}'
    return subprocess.run(["sh", "-c", script, "sh", *map(str, args)], capture_output=True, text=True, cwd=ROOT)


@pytest.mark.parametrize("name", ["asc_graph.py", "py_code_bias_gelu.py"])
def test_a_report_does_not_replace_a_file_of_its_folder(name, tmp_path):
    folder = copied("bias_gelu", tmp_path / "run")
    shutil.copy(FORMS / "asc_graph.py", folder / name)
    assert "is the input" in refusal("report", folder, "--kernel", "bias_gelu", "-o", folder / name)
    assert [run("report", folder, "-o", folder / "page.html").status for _ in range(2)] == [0, 0]


def test_standard_input_is_an_input_too(tmp_path):
    path = shutil.copy(FORMS / "verbose.txt", tmp_path / "dump.txt")
    assert shell('dump convert - -o "$1" < "$1"', path).returncode == 2
    assert path.read_text() == (FORMS / "verbose.txt").read_text()


def test_a_log_that_standard_output_appends_to_is_kept(tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    shell('dump convert "$1" -o /dev/stdout >> "$2"', GRAPH, log)
    assert log.read_text() == "earlier\n" + run("convert", GRAPH).out


def test_the_suffix_gives_the_form(tmp_path):
    run("convert", GRAPH, "-o", tmp_path / "x.dot")
    assert (tmp_path / "x.dot").read_text().startswith("digraph")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
@pytest.mark.parametrize("line", ['report "$1" -o - >/dev/full', '"$1" >&-', 'check "$1" >&-', "--help >/dev/full"])
def test_output_that_cannot_be_written(line):
    done = shell(f"dump {line}", GRAPH)
    assert done.returncode == 2 and "cannot write" in done.stderr and "Traceback" not in done.stderr


def test_a_log_on_standard_input_is_an_input_too(tmp_path):
    softmax = EXAMPLES / "softmax"
    log = shutil.copy(softmax / "4x8192.log", tmp_path / "log")
    assert shell('dump report "$1" --log - -o "$2" < "$2"', softmax, log).returncode == 2
    assert log.read_text() == (softmax / "4x8192.log").read_text()


@pytest.mark.parametrize("command", [["convert"], ["slice", "abs_0"], ["report"], ["run"]], ids=lambda args: args[0])
def test_no_command_replaces_a_dump_or_a_read_only_file(command, tmp_path):
    dump = only(copied("bias_gelu", tmp_path / "other"), "*00003*")
    (kept := tmp_path / "kept").write_text("mine")
    kept.chmod(0o444)
    args = command[0], only(EXAMPLES / "row_sum", "*00000*"), *command[1:], "-o"
    assert "a file of the compiler's" in refusal(*args, dump) and "read-only" in refusal(*args, kept)
    assert kept.read_text() == "mine"


def test_an_array_file_is_kept_even_if_nothing_of_it_is_used(tmp_path):
    np.savez(unused := tmp_path / "in.npz", in0=np.zeros(3))
    np.save(used := tmp_path / "x.npy", np.ones(3))
    assert "is the input" in refusal("run", EXAMPLES / "minimal.json", "--input", unused, "--input", used, "-o", unused)


def test_a_bug_of_ours_does_not_pass_for_a_fault():
    broken = "import ascir_dump.cli.commands.check as c, ascir_dump.cli as cli; c.check_document = None; cli.main()"
    done = subprocess.run([sys.executable, "-c", broken, "check", GRAPH], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 2 and "a bug in ascir-dump" in done.stderr and "Traceback" not in done.stderr


def test_a_report_does_not_name_unrelated_files(tmp_path):
    (copied("row_sum", tmp_path / "k") / "salaries.txt").write_text("private")
    page = run("report", tmp_path / "k", "-o", "-").out
    assert "1 file skipped" in page and "salaries" not in page
