"""Real architectures at real sizes, with the compiler's C++."""

import json

import pytest

import ascir_dump
from tests.summaries import assert_is_check_and_verify, rows_at_80_columns
from tests.support import CORPUS, run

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


@pytest.mark.parametrize("model", INDEX, ids=lambda model: model["folder"])
def test_the_script_alone_shows_whether_the_compiler_refuses_it(model):
    for path in (MODELS / model["folder"]).rglob("asc_graph.py"):
        findings = ascir_dump.check_all(ascir_dump.load(path), arch=model["folder"][-4:]).findings
        refusals = [
            own for own in findings if own.rule in ("row-too-long", "needs-later-cann") or own.severity == "error"
        ]
        is_wrong = any(own["name"] == path.parent.name and own["truth"] == "wrong" for own in model["kernels"])
        assert is_wrong or bool(refusals) == (path.parent / "compile.log").exists(), path


@pytest.mark.parametrize("model", INDEX, ids=lambda model: model["folder"])
def test_the_summary_is_check_and_verify_on_one_screen(model, monkeypatch):
    monkeypatch.chdir(MODELS)
    if assert_is_check_and_verify(model["folder"])["faults"]:
        assert rows_at_80_columns(run(model["folder"]).out) <= 40


def test_the_cpp_of_a_wrong_stage_inherits_its_fault():
    [kernel] = run(CORPUS / "pytorch/built/deepfm-f32-master-2201", "--kernel", "d76673", "--json").json["kernels"]
    assert [link["state"] for link in kernel["chain"]] == ["agrees", "agrees", "wrong", "inherits"]


def test_a_rule_and_the_build_error_that_it_foresees_are_one_cause():
    text = run(MODELS / "flux_block-static-real-3510", "--kernel", "20ce23").out
    assert "2 errors, from 1 cause." in text and "try: compute the value once" in text
