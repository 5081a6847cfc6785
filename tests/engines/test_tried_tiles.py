"""The tile sizes at which a dump is tried. Each style has to have what its kind of fault needs."""

import math

import pytest

from ascir_dump.analysis.facts import Facts
from ascir_dump.engines.inputs.sizes import tile_sizes
from tests.support import EXAMPLES, Draft, only

ROWS = Facts(Draft.of().graph)
PHASE_1 = Facts(Draft.of(only(EXAMPLES / "row_sum", "*S1G0C0*")).graph)


@pytest.mark.parametrize("rows", [1, 7, 37, 90])
def test_a_whole_tile_has_the_whole_axis(rows):
    assert tile_sizes(ROWS, {"s0": rows}, "whole") == {"s0": rows, "z0t_size": rows, "z0Tb_size": 1}
    found = tile_sizes(PHASE_1, {"s0": rows, "s1": 50}, "whole")
    assert (found["z0t_size"], found["z1t_size"]) == (rows, 50)


@pytest.mark.parametrize("rows", [13, 37, 40, 100])
def test_tails_have_a_short_last_tile_and_a_short_last_block(rows):
    found = tile_sizes(ROWS, {"s0": rows})
    tiles = math.ceil(rows / found["z0t_size"])
    assert rows % found["z0t_size"] and tiles > found["z0Tb_size"] >= 3 and tiles % found["z0Tb_size"]


@pytest.mark.parametrize("columns", [37, 64, 100])
def test_phase_1_has_several_partial_results_of_several_tiles_each(columns):
    found = tile_sizes(PHASE_1, {"s0": 5, "s1": columns})
    assert math.ceil(columns / found["z1t_size"]) > found["z1Tt_size"] > 1


def test_random_tiles_go_by_the_seed_and_stay_within_the_axis():
    found = [tile_sizes(ROWS, {"s0": 12}, "random", seed)["z0t_size"] for seed in [*range(100)] * 2]
    assert found[:100] == found[100:] and set(found) == set(range(2, 13))


def test_no_tile_has_more_elements_than_was_asked():
    assert tile_sizes(ROWS, {"s0": 10**6}, "whole", elements=1000)["z0t_size"] == 1000 // 100
