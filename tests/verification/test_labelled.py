"""Real compiles whose faults were found by hand, or planted. All that a finding says has to be true."""

import json
import re
from itertools import filterfalse
from os.path import basename
from pathlib import Path

import numpy as np
import pytest

import ascir_dump
from tests.support import DATA, copied, only, run

FOLDER = DATA / "labelled"
LABELS = json.loads((FOLDER / "labels.json").read_text())
TWO_STEPS = FOLDER / "sub_kernels"


def verified(*args):
    return run("verify", *args, "--json").json["kernels"]


def line_of(fault):
    return Path(fault["file"]).read_text().splitlines()[fault["line"] - 1]


def assert_that_its_command_shows_the_cell(fault):
    shown, cell = run(*fault["run"], "--json"), fault["cell"]
    assert shown.status == 1
    assert next(filter(None, (own["differing"] for own in shown.json["first_stage"]))) == cell["differing"]
    assert 0 < cell["differing"] <= cell["compared"] and cell["found"] != cell["expected"]
    if len(marks := "".join(cell["picture"])) == cell["compared"]:
        assert marks.count("#") == cell["differing"]


@pytest.mark.parametrize(("name", "label"), LABELS["stages"].items(), ids=LABELS["stages"])
def test_a_fault_of_the_compiler_is_found_in_its_dump_and_node(name, label):
    [kernel] = verified(FOLDER / "stages" / name)
    fault = kernel["faults"][0]
    assert (kernel["verdict"], basename(fault["file"])) == ("differs", label["file"])
    assert fault["nodes"][0] in label["nodes"] and fault["nodes"][0] in line_of(fault)
    assert fault["stage"] in label["file"] and fault["graph"] in label["file"]
    assert fault["all_candidates"] == len(list((FOLDER / "stages" / name).glob("*AutoFuseAfterOptimize*")))
    assert 0 < len(fault["candidates"]) <= fault["all_candidates"]
    assert run(*fault["slice"]).status == 0
    if "phase" not in name:
        assert_that_its_command_shows_the_cell(fault)


def test_a_fault_that_needs_a_tiled_row_is_gone_with_a_whole_one():
    folder = FOLDER / "stages" / "argmax-stale-broadcast"
    [fault] = verified(folder)[0]["faults"]
    assert fault["only_if"] == "z1t_size < 77"
    assert [(tiles["sizes"]["z1t_size"], tiles["wrong"]) for tiles in fault["tiles"]] == [(77, False)]
    assert run("run", fault["file"], "--tiled", "--set", "z0t_size=4,z1t_size=77,z0Tb_size=3").status == 0


@pytest.mark.parametrize(("name", "label"), LABELS["code"].items(), ids=LABELS["code"])
@pytest.mark.parametrize("seed", [0, 5])
def test_generated_code_is_wrong_only_where_it_was_changed(name, label, seed):
    [kernel] = verified(FOLDER / "code" / name, "--seed", seed)
    if not label:
        assert (kernel["states"]["kernel"], kernel["faults"], kernel["code_warnings"]) == ("agrees", [], [])
        return
    [fault] = kernel["faults"]
    assert fault["line"] in label["lines"] and fault["code"] == line_of(fault).strip()
    assert fault["nodes"][0] in label["nodes"] and [fault["generated"]["candidate"]] == label["candidates"]
    assert (fault["generated"]["builds"], fault["generated"]["graph_is_right"]) == (True, True)
    assert_that_its_command_shows_the_cell(fault)


@pytest.mark.parametrize("name", ["cats", "corners", "matmuls", "transposes"])
def test_every_kernel_of_a_sound_model_agrees(name):
    folder = only(FOLDER / "torch_npu", f"{name}-*")
    assert [kernel["verdict"] for kernel in verified(folder)] == ["agrees"] * len(list(folder.rglob("asc_graph.py")))


def test_means_of_columns_that_are_spread_along_the_wrong_axis():
    """Of 8 by 8 cells, only those on the diagonal get their own mean."""
    [fault] = verified(only(FOLDER / "torch_npu", "minus_column_means-*"))[0]["faults"]
    assert fault["nodes"][0] == "graph_hint/broadcast" and fault["nodes"][0] in line_of(fault)
    assert (fault["cell"]["index"], fault["cell"]["differing"], fault["cell"]["compared"]) == ([0, 1], 56, 64)
    assert [[mark == "." for mark in row] for row in fault["cell"]["picture"]] == np.eye(8, dtype=bool).tolist()
    assert [line["code"] for line in fault["source_lines"]] == ["return x - x.mean(0)[:, None]"]


@pytest.mark.parametrize("dump", ["00001", "00007", "00010", "00018", "00025", "00026", "00028", "00029", "00031"])
def test_a_dump_of_one_of_two_sub_kernels_is_run_with_the_other(dump):
    x, weights = np.random.default_rng(0).normal(size=(2, 6, 21)).astype(np.float32)
    found = ascir_dump.run(only(TWO_STEPS, f"*_{dump}_*"), [x, weights[0]], {"s0": 6, "s1": 21}).arrays["out0"]
    np.testing.assert_allclose(found, x / np.sqrt((x * x).sum(1, keepdims=True) + 1e-6) * weights[0], rtol=1e-5)


@pytest.mark.parametrize("options", [(), ("--set", "s0=40,s1=3000")])
def test_two_sub_kernels_agree_in_every_dump(options):
    [kernel] = verified(TWO_STEPS, *options)
    assert (kernel["verdict"], kernel["verified"]) == ("agrees", len(list(TWO_STEPS.iterdir())))


def test_the_shapes_of_a_concats_parts_follow_from_their_reads_where_the_fragment_lacks_them(tmp_path):
    def is_a_part(line):
        return line.startswith("#   %") and "aten.cat" not in line

    folder = copied(only(FOLDER / "torch_npu", "cats-*"), tmp_path / "model")
    scripts = [
        path for path in folder.rglob("asc_graph.py") if not re.search("_(slice|t|transpose)_", path.parent.name)
    ]
    for path in scripts:
        path.write_text("".join(filterfalse(is_a_part, path.read_text().splitlines(True))))
    assert [kernel["verdict"] for kernel in verified(*scripts)] == ["agrees"] * len(scripts)
