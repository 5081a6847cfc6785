"""Real architectures at real sizes, with the compiler's C++."""

import json

import pytest

import ascir_dump
from tests.support import CORPUS

MODELS = CORPUS / "models"
INDEX = json.loads((MODELS / "index.json").read_text())["folders"] if CORPUS.is_dir() else []


@pytest.mark.parametrize("model", INDEX, ids=lambda model: model["folder"])
def test_each_kernel_that_compiled_gets_its_label_with_its_cpp_run(model):
    kernels = ascir_dump.verify(MODELS / model["folder"]).kernels
    assert {kernel.kernel for kernel in kernels} == {kernel["name"] for kernel in model["kernels"]}
    wrong = {kernel["name"] for kernel in model["kernels"] if kernel["truth"] == "wrong"}
    assert {kernel.kernel for kernel in kernels if kernel.verdict == "differs"} == wrong
    sound = {kernel["name"] for kernel in model["kernels"] if kernel["truth"] == "no known fault"}
    assert sound <= {kernel.kernel for kernel in kernels if kernel.verdict == "agrees" and "kernel" in kernel.levels}
