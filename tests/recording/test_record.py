"""`record` runs a command as a shell would, and keeps the right launches. A few lines stand in for PyTorch."""

import ast
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ascir_dump.readers.recording import read_launch
from ascir_dump.recording import recorder
from tests.support import DATA, ROOT, refusal, run

PROGRAM = """
import os, sys, time, torch
from math import inf, nan
from torch import Tensor
from torch._inductor.async_compile import AsyncCompile

add_artifacts = {"name": "add", "cpp_wrapper": "int wrapper(void *in_ptr0, void *in_ptr1, void *out_ptr0)"}
def add(a, b, out):
    out.fill([x + y for x, y in zip(a.values(), b.values())])

scale_artifacts = {"name": "scale", "device_layout": "0:8:0;1:4:1;0:8:0;0:8:-1", "prof_desc": "s|3|1:0:1;0:0:0;1:0:1"}
def scale(x, factor):
    x.fill([value * factor for value in x.values()])

AsyncCompile().wait(globals())
ones, out = Tensor([1] * 4), Tensor([nan] * 4)
"""


def command(tmp_path, lines, *options, python=sys.executable, site=None):
    (tmp_path / "train.py").write_text(PROGRAM + lines)
    path = os.pathsep.join(map(str, filter(None, [ROOT, DATA / "small_torch", site])))
    words = [sys.executable, "-m", "ascir_dump", "record", "-o", "run", *options, "--", python, "train.py"]
    return {"args": words, "cwd": tmp_path, "env": os.environ | {"PYTHONPATH": path}, "text": True}


def recorded(tmp_path, lines, *options, **how):
    return subprocess.run(**command(tmp_path, lines, *options, **how), capture_output=True, check=False)


def launches(tmp_path):
    return [read_launch(str(path)) for path in sorted(tmp_path.rglob("*.launch"))]


def kept(tmp_path):
    return [(launch.kernel, launch.number, *launch.reasons) for launch in launches(tmp_path)]


def floats(launch):
    return {name: data.view(np.float32).tolist() for name, data in launch.memories().items()}


def test_it_keeps_the_first_launch_and_the_first_that_makes_a_nan_or_an_inf(tmp_path):
    inputs = "[1, 1], [nan, 1], [inf, 1], [3e38, 3e38], [inf, -inf], [inf, -inf], [3e38, 3e38]"
    recorded(tmp_path, f"for a, b in {inputs}: add(Tensor([a] * 4), Tensor([b] * 4), out)")
    assert kept(tmp_path) == [("add", 1, "first"), ("add", 4, "inf"), ("add", 5, "NaN")]


def test_the_minus_inf_of_a_mask_hides_no_overflow(tmp_path):
    recorded(tmp_path, "for a in 1, 1, 3e38: add(Tensor([a, a]), Tensor([a, -inf]), Tensor([0, 0]))")
    assert kept(tmp_path) == [("add", 1, "first"), ("add", 3, "inf")]


def test_a_launch_has_the_memory_before_and_after_with_its_aliases_and_scalars(tmp_path):
    lines = "x = Tensor([1, 2, 3, 4, 5, 6])\nadd(Tensor(x.cells, 1, 2), Tensor([5, 5]), Tensor(x.cells, 4))\n"
    result = recorded(tmp_path, lines + "scale(x, 2)\nscale(Tensor([inf, 7]), 0.0)\nprint(*x.values())")
    first, second, third = launches(tmp_path)
    assert floats(first) == {"0.before": [2, 3], "1.before": [5, 5], "2.before": [5, 6], "2.after": [7, 8]}
    assert [(own.storage, own.offset, own.shape) for own in first.arguments] == [(0, 1, [2]), (1, 0, [2]), (0, 4, [2])]
    assert (first.line, second.arguments[1].number, third.order) == (PROGRAM.count("\n") + 2, 2, 3)
    assert (third.reasons, floats(third)["0.before"]) == (["NaN"], [np.inf, 7])
    assert result.stdout == "2.0 4.0 6.0 8.0 14.0 16.0\n"


def test_other_launches_are_picked_by_kernel_and_number(tmp_path):
    result = recorded(
        tmp_path, "for _ in range(5): add(ones, ones, out); scale(out, 2)", "--launch=ca:3-4", "--launch=no:1"
    )
    assert kept(tmp_path)[2:] == [("scale", 3, "picked"), ("scale", 4, "picked")]
    assert "no kernel has `no` in its name" in result.stderr


def test_it_stops_at_its_limit_and_keeps_room_for_a_nan(tmp_path):
    lines = "large = Tensor([1] * 9000)\nscale(large, 2)\nadd(*(Tensor([1] * 1000) for _ in range(3)))\n"
    result = recorded(tmp_path, lines + "add(Tensor([inf]), Tensor([-inf]), Tensor([0]))", "--limit", "0.1MB")
    assert kept(tmp_path) == [("scale", 1, "first"), ("add", 2, "NaN")]
    assert "a launch of add was left out: launch 1 (first)" in result.stderr
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.launch")) <= 100_000


def test_all_processes_of_a_run_share_the_limit(tmp_path):
    lines = """
if sys.argv[1:]:
    scale(Tensor([1] * 4000), 2)
else:
    os.system(f"for n in 1 2 3 4; do {sys.executable} train.py $n & done; wait")
"""
    recorded(tmp_path, lines, "--limit", "0.1MB")
    assert kept(tmp_path) == [("scale", 1, "first")] * 2


def test_a_number_in_the_place_of_an_output_is_kept_as_a_number(tmp_path):
    recorded(tmp_path, "class Number(float): fill = print\nadd(ones, ones, Number(2))")
    assert launches(tmp_path)[0].arguments[2].number == 2


def test_a_nan_that_finds_no_room_is_what_it_tells_of(tmp_path):
    lines = "scale(ones, 2)\nadd(ones, ones, out)\nadd(Tensor([inf]), Tensor([-inf]), Tensor([0]))"
    assert "1 more kernel: launch 2 (NaN)" in recorded(tmp_path, lines, "--limit", "0").stderr


def test_it_touches_nothing_while_a_graph_is_captured(tmp_path):
    lines = "torch.npu.is_current_stream_capturing = lambda: True\nTensor.detach = None\nadd(ones, ones, out)"
    result = recorded(tmp_path, lines)
    assert (kept(tmp_path), "device graph" in result.stderr, "recorder failed" in result.stderr) == ([], True, False)


def test_its_own_error_does_not_reach_the_program(tmp_path):
    result = recorded(tmp_path, "Tensor.to = None\nadd(ones, ones, out)\nprint(*out.values())")
    assert (result.returncode, result.stdout) == (0, "2.0 2.0 2.0 2.0\n")
    assert "the recorder failed" in result.stderr


def test_the_console_is_shown_and_kept_and_the_status_passed_on(tmp_path):
    lines = "print(os.environ['TORCH_COMPILE_DEBUG_DIR'], os.environ['AUTOFUSE_DFX_FLAGS'])\nadd(ones, ones, out)\n"
    result, folder = recorded(tmp_path, lines + "print('bad', file=sys.stderr); sys.exit(7)"), tmp_path / "run"
    assert (result.returncode, result.stdout) == (7, f"{folder} --codegen_compile_debug=true;--debug_dir={folder}\n")
    assert result.stderr.startswith("bad\n") and result.stderr.endswith("next: ascir-dump run\n")
    assert sorted((folder / "console.log").read_text().splitlines()) == [result.stdout.strip(), "bad"]
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*"))} == {0}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_is_passed_on_and_leaves_whole_files(number, tmp_path):
    lines = "add(ones, ones, out)\nprint('ready')\ntime.sleep(60)"
    with subprocess.Popen(**command(tmp_path, lines), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert process.wait(20) == 128 + number
    assert kept(tmp_path) == [("add", 1, "first")]


def test_a_crash_is_in_the_console_as_a_shell_would_put_it(tmp_path):
    assert recorded(tmp_path, "os.kill(os.getpid(), 11)").returncode == 139
    assert run("check", tmp_path / "run", "--json").json["findings"][0]["phase"] == "crash"


@pytest.mark.parametrize(
    ("ending", "status"), [("", 0), ("os.kill(os.getpid(), 15)", 0), ("os.kill(os.getpid(), 9)", 3), ("{}[1]", 3)]
)
def test_check_passes_no_run_that_has_failed(ending, status, tmp_path):
    recorded(tmp_path, ending)
    shutil.copytree(DATA / "pytorch" / "outer_product", tmp_path / "run" / "model")
    result = run("check", tmp_path / "run")
    assert (result.status, "why the run ended with status" in result.out) == (status, status == 3)


@pytest.mark.parametrize(("ending", "words"), [("{}[1]", "KeyError: 1"), ("sys.exit(4)", "ended with status 4")])
def test_a_run_that_fails_before_its_first_compile_is_told_as_that(ending, words, tmp_path):
    recorded(tmp_path, ending)
    result = run("check", tmp_path / "run")
    assert (result.status, words in result.out) == (3, True)


@pytest.mark.parametrize(("status", "words"), [(0, "torch.compile"), (1, "the run failed")])
def test_verify_says_why_a_recording_has_no_kernel(status, words, tmp_path):
    run("record", "-o", tmp_path / "run", "--", sys.executable, "-c", f"raise SystemExit({status})")
    message = refusal("verify", tmp_path / "run")
    assert "is a recording with no fused kernel" in message and words in message


def test_a_clean_console_is_not_listed_as_skipped(tmp_path):
    recorded(tmp_path, "print('loss 0.5')")
    shutil.copytree(DATA / "pytorch" / "outer_product", tmp_path / "run" / "model")
    assert run("verify", tmp_path / "run", "--json").json["skipped"] == []


def test_each_rank_has_a_folder(tmp_path):
    lines = """
if "RANK" in os.environ:
    add(ones, ones, out); print(os.environ["TORCH_COMPILE_DEBUG_DIR"][-5:])
else:
    os.system(f"RANK=0 {sys.executable} train.py; RANK=1 {sys.executable} train.py")
"""
    assert recorded(tmp_path, lines).stdout == "rank0\nrank1\n"
    assert [Path(launch.file).parts[-3] for launch in launches(tmp_path)] == ["rank0", "rank1"]


def test_another_sitecustomize_still_runs(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("print('theirs')\nMARK = 5")
    result = recorded(
        tmp_path, "import sitecustomize; print(sitecustomize.MARK); scale(ones, 2)", site=tmp_path / "site"
    )
    assert (result.stdout.split()[-2:], len(kept(tmp_path))) == (["theirs", "5"], 1)


def test_an_import_hook_of_the_old_kind_does_not_stop_the_program(tmp_path):
    (tmp_path / "site").mkdir()
    finder = "import sys\nclass Old:\n    def find_module(self, name, path=None): pass\nsys.meta_path.insert(1, Old())"
    (tmp_path / "site" / "sitecustomize.py").write_text(finder)
    assert (recorded(tmp_path, "scale(ones, 2)", site=tmp_path / "site").returncode, len(kept(tmp_path))) == (0, 1)


def test_a_run_with_no_kernel_says_so_and_is_a_gap(tmp_path):
    result = subprocess.run([*command(tmp_path, "")["args"][:-2], "true"], cwd=tmp_path, capture_output=True, text=True)
    assert "no fused kernel could be hooked" in result.stderr
    shutil.copytree(DATA / "pytorch" / "outer_product", tmp_path / "run" / "model")
    assert run("verify", tmp_path / "run").status == 3


def test_bad_arguments_are_refused_before_anything_runs(tmp_path):
    (tmp_path / "old").write_text("")
    assert "is not empty" in refusal("record", "-o", tmp_path, "--", "true")
    assert "is not a command" in refusal("record", "-o", tmp_path / "new", "--", "no-such-command")
    assert run("record", "-o", tmp_path / "new", "--launch", "a:3-2", "--", "true").status == 2
    assert os.listdir(tmp_path) == ["old"]


def test_the_recorder_is_python_3_9_and_imports_only_its_library():
    tree = ast.parse(Path(recorder.__file__).read_text(), feature_version=(3, 9))
    names = {own.module for own in ast.walk(tree) if isinstance(own, ast.ImportFrom)}
    names |= {alias.name for own in ast.walk(tree) if isinstance(own, ast.Import) for alias in own.names}
    assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names
