"""PyTorch's debug folders against their labels."""

import json
import shutil
from functools import cache

import pytest

import ascir_dump
from ascir_dump.compiles import Launch
from ascir_dump.compiles.programs import wired_program
from ascir_dump.verification.cpp.picked import pick_candidates, run_generated
from tests.recordings import write_launch
from tests.support import CORPUS, run

PYTORCH = CORPUS / "pytorch"
FOLDERS = json.loads((PYTORCH / "index.json").read_text())["folders"] if CORPUS.is_dir() else {}
GOOD = [name for name in FOLDERS if name.startswith("good/") and "2024" not in name]
WRONG = [name for name in FOLDERS if name.startswith("wrong/")]
FOR_CHECK = ("wrong/cast-strides", "wrong/cast-shape", "wrong/transpose-broadcast", "wrong/half-cast")


@cache
def document(command, folder):
    return run(command, PYTORCH / folder, "--json")


@pytest.mark.parametrize("folder", GOOD)
def test_sound_kernels_agree_and_the_others_are_unverified(folder):
    found = {k["kernel"]: (k["verdict"], k["levels"]) for k in document("verify", folder).json["kernels"]}
    sound = ("unverified", ["front-end"]) if "compile_failed" in FOLDERS[folder] else ("agrees", ["front-end", "call"])
    labels = FOLDERS[folder]["kernels"]
    assert found == {k["name"]: sound if k["verdict"] == "sound" else ("unverified", []) for k in labels}


@pytest.mark.parametrize("folder", GOOD + WRONG)
def test_source_lines_and_calls(folder):
    listed = document("list", folder).json
    found = {row["kernel"]: (row["source"], row["calls"]) for row in listed["kernels"]}
    assert found == {k["name"]: (k["source"], k.get("calls")) for k in FOLDERS[folder]["kernels"]}
    assert any(model["stopped"] for model in listed["models"]) == ("compile_failed" in FOLDERS[folder])
    assert (listed["skipped"], listed["notes"]) == ([], [])
    assert folder in WRONG or not any(row["errors"] for row in listed["kernels"])


@pytest.mark.parametrize("folder", WRONG)
def test_a_wrong_kernel_is_found_at_its_node(folder):
    [label] = FOLDERS[folder]["kernels"]
    if folder in FOR_CHECK:
        assert any(label["node"] in finding["nodes"][:3] for finding in document("check", folder).json["findings"])
        assert document("verify", folder).status == (0 if folder == "wrong/half-cast" else 1)
        return
    result = document("verify", folder)
    [fault] = result.json["kernels"][0]["faults"]
    assert (result.status, label["node"] in (None, *fault["nodes"])) == (1, True)
    assert [origin["line"] for origin in fault["source_lines"]] in (label["source"][0]["lines"], [191])


def test_the_kernels_of_a_later_pytorch_agree():
    kernels = run("verify", CORPUS / "inductor" / "torch_compile_debug", "--json").json["kernels"]
    assert [(kernel["verdict"], kernel["levels"]) for kernel in kernels] == [("agrees", ["front-end", "call"])] * 15


def test_dumps_are_joined_by_kernel():
    kernels = document("verify", "built/llama-f16-infer-master-2201").json["kernels"]
    assert [kernel["levels"][:3] for kernel in kernels] == [["front-end", "call", "logical"]] * 8
    assert all(kernel["dumps"] > 5 for kernel in kernels)


def on_the_cpp(kernel, sizes, memory):
    """Stands in for the device with a run of the kernel's generated code."""
    pick = pick_candidates(kernel.code, [], None, Launch(kernel, sizes, kernel.settings.target))
    return run_generated(kernel.code, pick, wired_program(kernel.roots[0].facts, {}), sizes, memory)


@pytest.mark.parametrize("name", ["deepfm-f32-master-2201", "deepfm-f32-master-3510", "adam-f32-master-2201"])
def test_a_launch_of_wrong_cpp_goes_to_its_link_and_one_of_sound_cpp_agrees(name, tmp_path):
    folder = shutil.copytree(CORPUS / "pytorch" / "built" / name, tmp_path / "run", copy_function=shutil.copyfile)
    folder.chmod(0o700)
    before = ascir_dump.verify(folder).kernels
    for kernel in before:
        write_launch(folder, kernel.kernel, device=on_the_cpp)
    for old, new in zip(before, ascir_dump.verify(folder).kernels, strict=True):
        assert [(fault.level, fault.line) for fault in new.faults] == [
            (fault.level, fault.line) for fault in old.faults
        ]
        is_shared = sum(kernel.kernel == old.kernel for kernel in before) > 1  # only one of them has the launch
        assert is_shared or new.states["device"] == ("inherits" if old.faults else "agrees")


def test_a_fault_of_the_library_names_the_routines_that_the_cpp_calls(tmp_path):
    built = CORPUS / "pytorch" / "built" / "outer_product-dyn-master-2201"
    (folder := shutil.copytree(built, tmp_path / "run", copy_function=shutil.copyfile)).chmod(0o700)
    write_launch(folder, device=on_the_cpp, spoil=lambda after: after["out0"].__setitem__(3, 99))
    [fault] = ascir_dump.verify(folder).kernels[0].faults
    assert (fault.level, "Mul" in fault.notes[1], "not ruled out" in fault.notes[1]) == ("device", True, False)
