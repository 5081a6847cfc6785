"""What torch_npu wrote, against its labels."""

import json

import numpy as np
import pytest

import ascir_dump
from tests.support import CORPUS, run

TORCH_NPU = CORPUS / "torch_npu"
INDEX = json.loads((TORCH_NPU / "index.json").read_text())["folders"] if CORPUS.is_dir() else []
each_folder = pytest.mark.parametrize("folder", [f for f in INDEX if f["kernels"]], ids=lambda folder: folder["folder"])


def scripts(folder, verdict=None):
    kernels = (kernel for kernel in folder["kernels"] if verdict in (None, kernel["verdict"]))
    return [TORCH_NPU / folder["folder"] / kernel["script"] for kernel in kernels]


@each_folder
def test_each_script_prints_its_views(folder):
    for path in scripts(folder):
        for flags in ([], ["-v"]):
            result = run("show", path, *flags)
            assert (result.status, "VIEW 2" in result.out, "# !!" in result.out) == (0, True, False), path


@each_folder
def test_a_sound_script_has_no_error(folder):
    for path in scripts(folder, "sound"):
        for flags in ([], ["--arch", "3510" if folder["soc"] == "A5" else "2201"]):
            assert run("check", path, *flags).status == 0, path


@each_folder
def test_a_sound_script_runs_and_gives_the_same_in_each_form(folder):
    for path in scripts(folder, "sound"):
        assert run("run", path).status == 0, path
        expected = ascir_dump.run(ascir_dump.loads(path.read_text())).arrays
        for form in ("json", "py"):
            again = ascir_dump.loads(run("convert", path, "--to", form).out)
            np.testing.assert_equal(ascir_dump.run(again).arrays, expected, f"{path} as {form}")


@each_folder
def test_verify_gives_each_kernel_its_label(folder):
    """A kernel that reads a wrong transposed copy is unverified."""
    found = {kernel.kernel: kernel for kernel in ascir_dump.verify(TORCH_NPU / folder["folder"]).kernels}
    wrong = [label["name"] for label in folder["kernels"] if label["verdict"] == "wrong"]
    for label in folder["kernels"]:
        kernel = found[label["name"]]
        if label["verdict"] != "sound":
            assert kernel.verdict == "differs", kernel.kernel
            assert not label["nodes"] or set(label["nodes"]) & set(kernel.faults[0].nodes), kernel.kernel
        elif any(name.startswith("autofused_transpose_") for name in wrong):
            assert kernel.verdict != "differs", kernel.kernel
        else:
            assert kernel.verdict == "agrees", kernel.kernel
