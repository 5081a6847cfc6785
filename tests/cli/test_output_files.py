"""No command destroys a file, and none ends in a traceback when its output cannot be written."""

import shutil
import subprocess
import sys

import pytest

from tests.support import FORMS, GRAPH, ROOT, copied, refusal, run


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
