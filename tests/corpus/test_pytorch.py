"""PyTorch's debug folders against their labels."""

import json
from functools import cache

import pytest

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
