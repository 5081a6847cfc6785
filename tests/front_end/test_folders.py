"""The commands, on what the front end has just written. All of these kernels are sound."""

import re

import pytest
import torch
from torch.utils._pytree import tree_leaves

from tests.support import run

TOLERANCES = {torch.float32: 1e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}
"""Eager PyTorch rounds after each op, and a fused kernel need not."""


def test_the_model_gives_eager_numbers_when_we_run_its_kernels(folder, scripts):
    if (error := folder / "error.txt").exists():
        pytest.fail(error.read_text(), pytrace=False)
    results = torch.load(folder / "results.pt")
    for found, expected in zip(tree_leaves(results["compiled"]), tree_leaves(results["eager"]), strict=True):
        tolerance = TOLERANCES.get(expected.dtype, 0)
        torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)


def test_each_script_prints_its_views(scripts):
    for script in scripts:
        result = run(script, "--verbose")
        assert result.status == 0, result
        assert re.findall(r"^VIEW \d", result.out, re.MULTILINE) == ["VIEW 1", "VIEW 2", "VIEW 3"]
        for op, name in re.findall(r"(?<=ascir\.ops\.)(\w+)\('(graph_hint/\w+)'", script.read_text()):
            assert f"{name} : ascir.ops.{op}" in result.out


def test_each_script_runs_on_seeded_inputs(scripts):
    for script in scripts:
        result = run("run", script, "--json")
        assert result.status == 0 and result.json["outputs"], result


@pytest.mark.parametrize("form", ["json", "py"])
def test_each_script_reads_back_with_no_difference(scripts, form):
    for script in scripts:
        converted = run("convert", script, "--to", form)
        assert converted.status == 0, converted
        changes = run("diff", script, "-", "--json", stdin=converted.out).json["changes"]
        assert [change for change in changes if change["kind"] != "order"] == [], script


def test_list_has_each_kernel(folder, scripts):
    kernels = run("list", folder / "torch_compile_debug", "--json").json["kernels"]
    assert sorted(kernel["kernel"] for kernel in kernels) == sorted(script.parent.name for script in scripts)


def test_check_finds_no_fault(folder, scripts, arch):
    """It may warn of a dtype that only a later compiler can have for this chip."""
    result = run("check", folder / "torch_compile_debug", "--arch", arch, "--json")
    assert result.status == 0, result
    assert [finding for finding in result.json["findings"] if finding["rule"] != "script-dtype-refused"] == []


def test_every_kernel_agrees(folder, scripts):
    result = run("verify", folder / "torch_compile_debug", "--json")
    assert result.status == 0 and len(result.json["kernels"]) == len(scripts), result
