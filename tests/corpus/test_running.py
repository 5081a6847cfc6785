"""`run` against NumPy and PyTorch, and `verify` against known faults and sound compiles."""

import json
from dataclasses import replace
from os.path import basename

import numpy as np
import pytest

from ascir_dump.compiles.kernel import Kernel
from ascir_dump.compiles.scan import scan
from ascir_dump.documents.run.build import RunOptions, _RunBuilder
from tests import mutants
from tests.corpus.data import CASES, FAULTY, STRIDED_LOADS
from tests.support import CORPUS, run

NUMBERS = CORPUS / "numbers"
WRONG = json.loads((NUMBERS / "wrong" / "cases.json").read_text()) if CORPUS.is_dir() else []


def assert_gives_the_truth(folder, choose, tiled):
    """Gives how many dumps it has run. The compile is read once for all of them."""
    truth, bounds = dict(np.load(folder / "truth.npz")), json.loads((folder / "truth.json").read_text())
    compile = Kernel(scan([str(folder / "bad" if (folder / "bad").is_dir() else folder)]).kernels[0], "all")
    request = RunOptions(truth, level="tiled" if tiled else "logical")
    for dump in (dumps := choose(compile)):
        found = (
            _RunBuilder(compile, [dump], replace(compile.usual, given=bounds["bindings"]), request).result([]).arrays
        )
        assert sorted(found) == sorted(name for name in truth if name.startswith("out")), dump.file
        for name, values in found.items():
            expected = truth[name].astype(np.float64).ravel()
            atol = bounds["atol_times_max_abs"] * np.abs(expected[np.isfinite(expected)]).max(initial=0)
            np.testing.assert_allclose(
                values.astype(np.float64).ravel(), expected, bounds["rtol"], atol, True, dump.file
            )
    return len(dumps)


def test_each_first_dump_gives_the_truth():
    folders = [path.parent for path in NUMBERS.glob("*/*/truth.npz")]
    assert sum(assert_gives_the_truth(folder, lambda compile: compile.roots[:1], False) for folder in folders) == 194


def test_each_sound_final_candidate_gives_the_truth_tile_by_tile():
    def is_wrong(dump):
        return any(name in dump.file for name in STRIDED_LOADS) and "_S1G0" in dump.name

    def runnable(compile):
        return [dump for dump in compile.finals if "IndirectLoad" not in dump.facts.ops and not is_wrong(dump)]

    folders = [*NUMBERS.glob("good/*"), *NUMBERS.glob("subkernels/*")]
    assert sum(assert_gives_the_truth(folder, runnable, True) for folder in folders) == 852


def test_the_inductors_scripts_give_what_eager_pytorch_does():
    statuses = {}
    for arrays in CORPUS.glob("inductor/kernels/*/io.npz"):
        statuses[arrays.parent.name] = run("run", arrays.with_name("asc_graph.py"), "--expect", arrays).status
    assert len(statuses) > 35
    assert {name: status for name, status in statuses.items() if status} == {"embed": 2, "rmsnorm_dyn": 2}


def first_fault(folder):
    result = run("verify", folder, "--json")
    assert result.status == 1
    return result.json["kernels"][0]["faults"][0]


@pytest.mark.parametrize("case", WRONG, ids=lambda case: case["name"])
def test_a_wrong_compile_is_caught_at_its_dump_and_node(case):
    fault = first_fault(NUMBERS / "wrong" / case["name"] / "bad")
    assert basename(fault["file"]) == case["first_bad_file"]
    assert set(fault["nodes"]) & set(case["nodes"])


@pytest.mark.parametrize("case", WRONG, ids=lambda case: case["name"])
def test_the_run_command_of_a_finding_shows_the_fault(case):
    fault = first_fault(NUMBERS / "wrong" / case["name"] / "bad")
    result = run(*fault["run"])
    assert "differs from the first stage" in result.out or fault["message"] in result.err


@pytest.mark.parametrize(
    ("name", "seq"),
    [
        ("broadcast-lost-before-reduce", 8),
        ("casts-merged-across-sign", 2),
        ("concat-shifts-input-load", 5),
        ("vf-consumer-before-load", 10),
        ("reduce-output-padded", 6),
        ("vf-mixed-tails", 11),
        ("scalar-broadcast-shared", 8),
        ("split-pieces-connected", 10),
    ],
)
def test_the_historical_faults_that_change_numbers_are_caught(name, seq):
    fault, [case] = first_fault(FAULTY / name / "bad"), [case for case in CASES if case["name"] == name]
    assert basename(fault["file"]).startswith(f"ascgraph_{seq:05}")
    assert set(fault["nodes"]) & set(case["nodes"])


@pytest.mark.parametrize(
    ("folder", "wrong"),
    [
        ("numbers/good", [f"{name}/ascgraph_00013" for name in STRIDED_LOADS]),
        ("numbers/subkernels", []),
        ("inductor/model", []),
        (
            "runs",
            [
                "softmax-3510/ascgraph_00008",
                "floor_div_mul_less_equal_select-3510/ascgraph_00019",
                "fma_int8-3510/ascgraph_00003",
            ],
        ),
    ],
)
def test_there_is_no_false_alarm(folder, wrong):
    kernels = run("verify", CORPUS / folder, "--json").json["kernels"]
    files = [fault["file"] for kernel in kernels for fault in kernel["faults"]]
    assert len(files) == len(wrong) and all(part in file for part, file in zip(wrong, files, strict=True))
    assert sum(kernel["verified"] for kernel in kernels) >= 0.99 * sum(kernel["dumps"] for kernel in kernels)
    assert sum(kernel["verdict"] == "unverified" for kernel in kernels) == (16 if folder == "runs" else 0)
    assert [warning for kernel in kernels for warning in kernel["warnings"]] == []


def test_planted_faults_are_caught_and_mostly_at_their_node(tmp_path):
    outcomes = list(mutants.outcomes(sorted(NUMBERS.glob("good/*")), tmp_path, per_kind=30, seed=1))
    caught = [outcome for outcome in outcomes if outcome.caught]
    assert len(outcomes) == 180 and len(caught) >= 0.95 * len(outcomes)
    assert sum(outcome.at_the_node for outcome in caught) >= 0.9 * len(caught)
