"""Real architectures at real sizes, with the compiler's C++."""

import json

import pytest

import ascir_dump
from tests.support import CORPUS

MODELS = CORPUS / "models"
INDEX = json.loads((MODELS / "index.json").read_text())["folders"] if CORPUS.is_dir() else []


@pytest.mark.parametrize("model", INDEX, ids=lambda model: model["folder"])
def test_the_kernels_that_are_called_wrong_are_the_labelled_ones(model):
    kernels = ascir_dump.verify(MODELS / model["folder"]).kernels
    assert {kernel.kernel for kernel in kernels} == {kernel["name"] for kernel in model["kernels"]}
    wrong = {kernel["name"] for kernel in model["kernels"] if kernel["truth"] == "wrong"}
    assert {kernel.kernel for kernel in kernels if kernel.verdict == "differs"} == wrong
    reasons = [entry.reason for kernel in kernels for entry in kernel.unverified]
    assert [reason for reason in reasons if "is missing" in reason or "another compile" in reason] == []
