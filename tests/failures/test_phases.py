"""A failure outside the compiler is told as the front end's, the set-up's or the device's, and nothing else is one."""

import shlex
import shutil

import pytest

from ascir_dump.readers import logs
from tests.failures.test_search import SAVED, findings, written
from tests.scripts import KERNEL, logged, script, traceback
from tests.support import DATA, EXAMPLES, only, run

SOUND = script("l = Load(x); e = Exp(l)")
INDUCTOR = "torch._inductor.exc.InductorError: "
BUILD_FAILED = traceback(f"{INDUCTOR}RuntimeError: Failed to build ascend kernel: '/c/{KERNEL}/asc_kernel.py'")
INIT_FAILED = traceback(f"RuntimeError: NPU kernel /c/{KERNEL}/kernel init failed")
SEGFAULT = "Segmentation fault (core dumped)\n"


def on_device(kernel, error="aivec error exception, core id is 7, error code = 0x800000"):
    lines = logged(f"there is an {error}", f"Aicore kernel execute failed, task_id=1, fault kernel_name={kernel}_0")
    return lines.replace(" GE(", " RUNTIME(") + traceback("RuntimeError: NPU function error: error code is 507035")


def sound_model(folder):
    return shutil.copytree(next((EXAMPLES / "pytorch").rglob("model__0_*")), folder)


def kernels(folder):
    return run("list", folder, "--json").json["kernels"]


def threads(*files):
    frames = "".join(f'  File "{file}", line 3 in run\n' for file in files)
    return f"Fatal Python error: Segmentation fault\n\nCurrent thread 0x1 (most recent call first):\n{frames}{SEGFAULT}"


FAILURES = {
    "wrapped": (traceback(f"{INDUCTOR}KeyError: 'buf3'"), "front-end", "KeyError: 'buf3'", False),
    "with no message": (traceback(f"{INDUCTOR}AssertionError: "), "front-end", "AssertionError", False),
    "on the next line": (
        traceback("torch._dynamo.exc.BackendCompilerFailed: backend='inductor' raised:\nOddThing: no way"),
        "front-end",
        "OddThing: no way",
        False,
    ),
    "an op": (
        traceback(f"{INDUCTOR}NotImplementedError: Asc op 'erfinv' is not implemented yet"),
        "front-end",
        "`erfinv`",
        True,
    ),
    "GE": (
        logged("ranks differ", "inference failed, node:enc/crop, type:Slice") + logged("no", source="graph_manager.cc"),
        "front-end",
        "`enc/crop` (Slice)",
        False,
    ),
    "a module": (
        'Traceback (most recent call last):\n  File "/c/asc_tilling.py", line 1, in <module>\n'
        f"ModuleNotFoundError: No module named 'scipy'\n{BUILD_FAILED}",
        "set-up",
        "`scipy`",
        True,
    ),
    "by its frame": (
        'Traceback (most recent call last):\n  File "/lib/torch_npu/_inductor/npu.py", line 1, in load\n'
        + "    load(name, index)\n" * 30
        + "KeyError: 3\n",
        "front-end",
        "KeyError: 3",
        False,
    ),
    "a header": (
        f"/t/{KERNEL}_op_kernel.cpp:9:10: fatal error: 'a/b.h' file not found\n{BUILD_FAILED}",
        "set-up",
        "header a/b.h",
        True,
    ),
    "a header, by gcc": (
        f"/t/{KERNEL}_tiling_func.cpp:9:10: fatal error: a/b.h: No such file or directory\n{BUILD_FAILED}",
        "set-up",
        "header a/b.h",
        True,
    ),
    "a symbol": (
        f"Kernel load failed for {KERNEL}, dlerror: k.so: undefined symbol: _ZN2ge\n{INIT_FAILED}",
        "set-up",
        "_ZN2ge",
        True,
    ),
    "a library": (
        f"kernel load failed, dlerror: libgraph.so: cannot open shared object file\n{INIT_FAILED}",
        "set-up",
        "library libgraph.so",
        True,
    ),
    "init alone": (INIT_FAILED, "tiling", "does not say why", False),
    "GE's kernel": (traceback("ValueError: codegen generate kernel fail"), "codegen", "does not say why", False),
    "GE's host": (traceback("ValueError: codegen generate host fail"), "codegen", "does not say why", False),
    "the device": (on_device(KERNEL), "device", "vector core 7: it read or wrote outside global memory", True),
    "an AI Core": (on_device(KERNEL, "aicore error exception, core id is 2, error code = 0x1"), "device", "2", False),
    "bash": ("run.sh: line 3: 4711 Segmentation fault      (core dumped) python a.py\n", "crash", "crashed", False),
    "torchrun": ("    traceback : Signal 11 (SIGSEGV) received by PID 7\n", "crash", "crashed", False),
    "after a progress bar": ("7%|#  | 7/99 [00:01<00:09]Bus error (core dumped)\n", "crash", "crashed", False),
    "spawn": (traceback("ProcessExitedException: process 0 terminated with signal SIGSEGV"), "crash", "crashed", False),
    "zsh": ("zsh: segmentation fault  python a.py\n", "crash", "crashed", False),
    "generated code": (
        f"  File \"/tmp/ab/c{'a' * 51}.py\", line 9, in call\nNameError: name 'ks0' is not defined\n",
        "front-end",
        "ks0",
        False,
    ),
    "a full disk": (traceback(f"{INDUCTOR}OSError: [Errno 28] No space left on device"), "set-up", "disk", True),
    "Python's headers": (
        traceback(f"{INDUCTOR}CppCompileError: C++ compile error") + "a.cpp:1:9: fatal error: Python.h: No such file\n",
        "set-up",
        "Python's headers",
        True,
    ),
    "Slurm": ("srun: error: node3: task 0: Aborted (core dumped)\n", "crash", "crashed", False),
    "Python's threads": (threads("/lib/torch_npu/_inductor/a.py", "train.py"), "crash", "crashed", False),
}


@pytest.mark.parametrize("form", ["as it is", "CRLF and a BOM", "a CI job", "Slurm", "mpirun", "docker", "grep -n"])
@pytest.mark.parametrize("name", FAILURES)
def test_each_failure_is_told_once_with_its_phase(name, form, tmp_path):
    text, phase, words, is_known = FAILURES[name]
    result = run("check", written(tmp_path, script=SOUND, run=SAVED[form](text)), "--json")
    [finding] = result.json["findings"]
    assert (result.status, finding["phase"], finding["cause_known"]) == (1, phase, is_known)
    assert words in finding["message"]
    assert not finding["nodes"]


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_is_found_wherever_a_block_of_the_log_ends(name, monkeypatch):
    text, noise = FAILURES[name][0], "step 1, the default loss\n" * 400
    [whole] = findings("-", stdin=noise + text + noise)
    for size in (len(noise) + len(text) // 3, len(noise) + len(text) - 30, 997):
        monkeypatch.setattr(logs, "_BLOCK", size)
        assert findings("-", stdin=f"[INFO] x\n{noise[25:]}{text}{noise}") == [whole]


def test_a_script_that_lies_near_is_not_blamed_for_the_front_end(tmp_path):
    [finding] = findings(written(tmp_path, script=SOUND, run=FAILURES["wrapped"][0]))
    assert (finding["kernel"], finding["file"]) == ("run.log", str(tmp_path / "run.log"))


@pytest.mark.parametrize(
    "text",
    [
        "INFO 01-02 10:14:00 [async_llm.py:420] Aborted request cmpl-1234.\n",
        "ERROR: Unexpected segmentation fault encountered in worker.\n"
        + traceback("RuntimeError: DataLoader worker (pid 9) is killed by signal: Segmentation fault. "),
        "WARNING Failed to import from vllm._C with ModuleNotFoundError(\"No module named 'vllm._C'\")\n",
        'V0103 [__output_code] std::cerr << "kernel load failed, dlerror: " << dlerror() << std::endl;\n',
        "prompt: 'Why do I get Segmentation fault (core dumped) in C?'\n",
        "registered a handler for SIGSEGV\n",
    ],
)
def test_other_words_of_a_run_are_no_failed_compile(text, tmp_path):
    assert run("check", written(tmp_path, script=SOUND, run=text)).status == 0


def test_a_crash_outside_a_compile_is_neither_its_fault_nor_a_pass(tmp_path):
    elsewhere = written(tmp_path / "a", script=SOUND, run=threads("/lib/cv2/read.py", "train.py"))
    finished = written(sound_model(tmp_path / "b"), run=SEGFAULT)
    for result in (run("check", elsewhere), run("check", finished)):
        assert (result.status, "no compile was running" in result.out) == (3, True)


def test_an_exception_that_comes_out_of_the_compiled_model_is_no_pass(tmp_path):
    frames = "".join(
        f'  File "{file}", line 9, in call\n' for file in (f"/tmp/ab/c{'a' * 51}.py", "/lib/torch/_ops.py")
    )
    text = f"Traceback (most recent call last):\n{frames}torch.OutOfMemoryError: NPU out of memory\n"
    result = run("check", written(tmp_path, script=SOUND, run=text))
    assert (result.status, result.out.count("NPU out of memory")) == (3, 1)


def stopped(tmp_path):
    """The example's model, as if the front end had stopped at the kernel that it calls last."""
    folder = sound_model(tmp_path / "debug")
    code = only(folder, "**/output_code.py")
    name = code.read_text().rpartition("\n    autofused_")[2].partition("(")[0]
    [kernel] = [own for own in kernels(folder) if own["kernel"] == f"autofused_{name}"]
    code.unlink()
    (code.parent / kernel["kernel"] / "asc_graph.py").unlink()
    return folder, set(kernel["source"][0]["lines"])


def test_a_compile_that_stopped_is_no_pass_and_its_log_gives_the_lines(tmp_path):
    folder, lines = stopped(tmp_path)
    assert run("check", folder).status == 3
    [finding] = findings(written(folder, run=FAILURES["wrapped"][0]))
    assert set() < {line["line"] for line in finding["source_lines"]} <= lines


@pytest.mark.parametrize("stack", ["before", "after"])
def test_the_console_alone_gives_the_line_that_pytorch_quotes(stack):
    frames = '  File "train.py", line 9, in step\n    net(x)\n  File "net.py", line 31, in forward\n    y = x[i]\n'
    if stack == "after":
        text = traceback(f"{INDUCTOR}LoweringException: KeyError: 3") + f"Found from : \n{frames}"
    else:
        text = f"Error in codegen for ComputedBuffer(\n  stack_traces = {{,\n{frames}  }}\n{FAILURES['wrapped'][0]}"
    [finding] = findings("-", stdin=text)
    assert finding["source_lines"] == [{"file": "net.py", "line": 31, "function": "forward", "code": "y = x[i]"}]


def test_a_model_that_pytorch_cannot_trace_is_not_called_blameless():
    [finding] = findings("-", stdin=traceback("torch._dynamo.exc.TorchRuntimeError: sizes 3 and 4 differ"))
    assert (finding["phase"], "no fault of your model" in finding["help"]) == ("front-end", False)


def test_the_device_names_its_kernel_and_a_command_that_runs(tmp_path):
    folder = sound_model(tmp_path / "debug")
    kernel = kernels(folder)[1]
    [finding] = findings(written(folder, run=on_device(kernel["kernel"])))
    assert (finding["kernel"], len(finding["source_lines"])) == (kernel["kernel"], len(kernel["source"][0]["lines"]))
    [verdict] = run(*shlex.split(finding["help"].split("`")[1])[1:], "--json").json["kernels"]
    assert verdict["kernel"] == kernel["kernel"]


def test_a_kernel_of_the_vendor_is_not_taken_for_a_fused_one(tmp_path):
    [finding] = findings(written(tmp_path, script=SOUND, run=on_device("GatherV2_1f3a")))
    assert (finding["kernel"], "no fused kernel" in finding["help"]) == ("GatherV2_1f3a_0", True)


def test_an_op_that_the_compiler_lacks_is_the_set_up_where_torch_npu_wrote_it(tmp_path):
    error = traceback("AttributeError: module 'ops' has no attribute 'Arange'")
    folder = written(tmp_path, run=error)
    (folder / "asc_graph.py").write_text(next((DATA / "torch_npu").rglob("asc_graph.py")).read_text())
    assert findings(folder)[0]["phase"] == "set-up"
