"""Whether the tiles of a real launch meet a fault. The softmax is wrong exactly where a row takes several tiles."""

import pytest

from tests.support import EXAMPLES, run

SOFTMAX = EXAMPLES / "softmax" / "autofused_softmax"


@pytest.mark.parametrize("length", [24, 700, 8192, 80000])
def test_the_predicted_tiles(length):
    [fault] = run("verify", SOFTMAX, "--set", f"s0=4,s1={length}", "--json").json["kernels"][0]["faults"]
    [tiles] = fault["tiles"]
    assert (tiles["sizes_from"], tiles["wrong"]) == ("predicted", tiles["sizes"]["z1t_size"] < length)


def test_with_no_shape_nothing_is_said():
    assert run("verify", SOFTMAX, "--json").json["kernels"][0]["faults"][0]["tiles"] == []


@pytest.mark.parametrize(("rows", "wrong"), [(8, False), (96, True)])
def test_a_fault_of_generated_code(rows, wrong):
    """This ArgMax does not reset its offset, so it is wrong on a core that takes several tiles of rows."""
    [fault] = run("verify", EXAMPLES / "argmax", "--set", f"s0={rows},s1=20000", "--json").json["kernels"][0]["faults"]
    [tiles] = fault["tiles"]
    assert tiles["wrong"] == (tiles["sizes"]["z0Tb_size"] > 1) == wrong


def test_run_compares_enough_cells_of_a_large_reduce():
    sizes = "s0=96,s1=20000,z1t_size=10016,z0t_size=1,z0Tb_size=2"
    assert run("run", EXAMPLES / "argmax", "--stage", "S0G0C0", "--generated", "--set", sizes).status == 1
