"""Each edit that we advise takes what was wrong out of the kernels that the real front end writes."""

import subprocess
import sys
from collections import Counter

import pytest

import ascir_dump
from ascir_dump.failures.cures import Cure
from tests.front_end import wheels
from tests.support import ROOT

TOGETHER = {
    Cure.LEAVE_OUT: ["Exp"],
    Cure.COMPARE: ["Cast"],
    Cure.FLOOR: ["Floor"],
    Cure.BREAK: ["Sum", "TrueDiv"],
    Cure.SMALL_KERNELS: ["Sum", "Sub"],
    Cure.COMPUTE_ONCE: ["Output", "Output"],
}
BY_OPTION = {Cure.NO_CAT: ["Concat"], Cure.NO_MATMUL: ["MatMul"], Cure.NO_GATHER: ["IndirectLoad"]}


@pytest.fixture(scope="module")
def compile(tmp_path_factory, pytestconfig):
    def compile(release, chip, *options):
        folder = tmp_path_factory.mktemp("cures")
        wheels.unpack(wheels.download(release, pytestconfig.cache.mkdir("wheels")), chip, folder / "front_end")
        command = [sys.executable, "-m", "tests.front_end.cures", folder / "front_end", folder, *options]
        subprocess.run(command, cwd=ROOT, check=True)
        return folder

    return compile


def has_kernel_with(ops, folder):
    assert folder.is_dir()
    graphs = map(ascir_dump.load, folder.rglob("asc_graph.py"))
    return any(Counter(ops) <= Counter(node.op for node in graph.nodes) for graph in graphs)


def test_each_edit_of_the_model_changes_its_kernel(compile):
    folder = compile(wheels.RELEASES[0], "A2")
    for cure, ops in TOGETHER.items():
        before, after = (has_kernel_with(ops, folder / f"{cure.name}-{when}-static") for when in ("before", "after"))
        assert (before, after) == (True, False), cure


def test_each_option_keeps_its_op_unfused(compile):
    folders = [compile(wheels.RELEASES[-1], "A5", *options) for options in (["gather"], ["nocat", "nomatmul"])]
    for cure, ops in BY_OPTION.items():
        assert [has_kernel_with(ops, folder / f"{cure.name}-static") for folder in folders] == [True, False], cure
