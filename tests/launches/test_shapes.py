"""`tiling` with no log: sizes, and bytes against formulas and against the tiled runner."""

import itertools
import math
import random

import numpy as np
import pytest

from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.scan import scan
from ascir_dump.costs.wastes import Traffic, View, distinct_elements
from ascir_dump.engines.arithmetic import EXACT
from ascir_dump.engines.geometry import Geometry
from ascir_dump.engines.memory import Table
from ascir_dump.engines.program import Program
from ascir_dump.engines.tiled.run import TiledRun
from tests.support import EXAMPLES, GRAPH, Draft, refusal, run

SOFTMAX = EXAMPLES / "softmax"


def launch(path, sizes, *options, stdin=None):
    [found] = run("tiling", path, "--set", sizes, "--cores", 48, "--json", *options, stdin=stdin).json["launches"]
    return found


@pytest.mark.parametrize(("log", "shape"), [("4x8192.log", "s0=4,s1=8192"), ("4096x1024.log", "s0=4096,s1=1024")])
def test_the_predicted_sizes_are_those_that_the_real_solver_logged(log, shape):
    logged = run("tiling", SOFTMAX, "--log", SOFTMAX / log, "--json").json["launches"][0]["candidates"]
    predicted = launch(SOFTMAX, shape)["candidates"]
    assert [(c["sizes"], c["ub_bytes"]) for c in predicted] == [(c["sizes"], c["ub_bytes"]) for c in logged]
    assert {(c["sizes_from"], c["chosen"]) for c in predicted} == {("predicted", None)}


def test_where_the_cost_model_decides_the_sizes_are_the_largest_that_fit():
    [candidate] = launch(GRAPH, "s0=100000", "--arch", "2201")["candidates"]
    largest = run("memory", GRAPH, "--set", "s0=100000", "--fit", "z0t_size", "--arch", "2201", "--json").json
    assert (candidate["sizes_from"], candidate["sizes"]["z0t_size"]) == (
        "largest",
        largest["graphs"][0]["fit"]["largest"],
    )
    assert candidate["cores"] <= 48


def test_phase_2_follows_from_phase_1():
    _, first, second, _ = launch(EXAMPLES / "row_sum", "s0=2,s1=1000000")["candidates"]
    partial_results = math.ceil(1_000_000 / (first["sizes"]["z1t_size"] * first["sizes"]["z1Tt_size"]))
    assert (second["sizes"]["Rm_org_size"], second["sizes"]["A_org_size"]) == (partial_results, 2)
    assert first["workspace_bytes"] == second["read_bytes"] == partial_results * 2 * 4
    assert (first["sizes_from"], second["sizes_from"]) == ("predicted", "predicted")


def test_a_candidate_that_does_not_fit_and_a_kernel_of_which_none_does():
    rows, tiles = launch(SOFTMAX, "s0=2,s1=100000")["candidates"]
    assert (rows["fits"], rows["sizes_from"], rows["missing_bytes"], tiles["fits"]) == (False, None, 2_146_336, True)
    assert run("tiling", SOFTMAX, "--set", "s0=2,s1=9", "--ub-size", 4096).status == 1


def test_a_shape_is_asked_for():
    assert "needs a shape: --log FILE, or --set s1=N" in refusal("tiling", SOFTMAX, "--set", "s0=4")


def test_billions_of_elements_are_counted_through_the_cache_guard():
    """Each of the 40 cores loads the bias once, as z0T never starts over."""
    found = launch(GRAPH, "s0=4000000003,z0t_size=10,z0Tb_size=10000001")
    [candidate] = found["candidates"]
    assert (candidate["sizes_from"], candidate["cores"], candidate["written_bytes"]) == ("set", 40, 4_000_000_003 * 400)
    assert (found["least_read_bytes"], candidate["read_bytes"]) == (None, 4_000_000_043 * 400)
    assert launch(SOFTMAX, "s0=4000000003,s1=1000")["least_read_bytes"] == 4_000_000_003 * 4000


def test_the_wastes_in_words():
    draft = Draft.of()
    draft.node("load_bias")["exec_condition"] = "no_cache"
    [candidate] = launch("-", "s0=4800,z0t_size=1,z0Tb_size=100", stdin=draft)["candidates"]
    assert candidate["read_bytes"] == 2 * 4800 * 400 and candidate["shortest_transfer"]["bytes"] == 400
    by_rows = launch(EXAMPLES / "bias_gelu", "s0=4800,s1=8")["candidates"][1]
    assert any("moves only" in waste for waste in by_rows["wastes"])


def test_memory_compares_a_folders_candidates_at_these_sizes():
    graphs = run("memory", SOFTMAX, "--set", "s0=4,s1=8192", "--cores", 48, "--json").json["graphs"]
    assert [(graph["total_bytes"], graph["sizes_from"]) for graph in graphs] == [
        (196_640, "predicted"),
        (21_952, "predicted"),
    ]


LEFT_OUT = ("dense_relu", "dequantize_wide")  # a cube kernel, and one whose constant rows are too long to run here
FINALS = [f for f in sorted(EXAMPLES.rglob("*AfterOptimize*")) if not any(name in f.name for name in LEFT_OUT)] + [
    GRAPH
]


@pytest.mark.parametrize("file", FINALS, ids=lambda file: file.name[9:50])
def test_the_closed_form_counts_what_the_tiled_runner_moves(file):
    facts, rng = Compile(scan([str(file)]).kernels[0]).given[0].facts, random.Random(file.name)
    for _ in range(4):
        sizes = {name: rng.randint(1, 9) if "_size" in name else rng.randint(1, 20) for name in facts.symbols}
        sizes |= {name: 700 for name in sizes if name == "z0z1t_size"}
        tiled = TiledRun(Program(facts), Geometry(facts, sizes), lambda port: Table(np.zeros(7, np.int64)), EXACT)
        for core in range(tiled.cores):
            tiled.run_core(core)
        traffic = Traffic(facts, sizes)
        assert {t.node: traffic.elements(t.node) for t in traffic.transfers()} == tiled.moved, sizes


@pytest.mark.parametrize("seed", range(100))
def test_the_distinct_elements_of_slices_of_one_array(seed):
    rng, array = random.Random(seed), np.arange(9 * 11 * 13).reshape(9, 11, 13)
    slices = [
        array[tuple(slice(rng.randint(0, 3), rng.randint(4, n), rng.randint(1, 3)) for n in array.shape)]
        for _ in range(rng.randint(1, 4))
    ]
    views = {
        View(
            int(part.flat[0]),
            tuple((s // part.itemsize, n) for s, n in zip(part.strides, part.shape, strict=True) if n > 1),
        )
        for part in slices
    }
    assert distinct_elements(views) == len(set(itertools.chain(*(part.flat for part in slices))))


def test_a_stencil_over_billions_of_elements():
    rows, pitch = 10**6, 10**4
    views = [View(offset, ((pitch, rows - 2), (1, pitch - 2))) for offset in (1, pitch, pitch + 2, 2 * pitch + 1)]
    assert distinct_elements(views) == rows * pitch - 4
