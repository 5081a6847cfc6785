"""How the solver rounds a tile, on both sides of each threshold. The right sizes come from trying every size."""

import json
import re

import pytest

import ascir_dump
from tests.launches.test_solver import (
    CORES,
    MARGIN,
    UB_BYTES,
    Problem,
    balanced_tile,
    candidate,
    ceil,
    column_sum,
    softmax,
    solved,
)
from tests.support import EXAMPLES, Draft, only


def power():
    """The softmax's candidate with a Pow in its place, which 2201 solves in balanced mode too."""
    draft = Draft.of(only(EXAMPLES / "softmax" / "autofused_softmax", "*S0G0C1_AutoFuseAfterOptimize*"))
    [node] = [node for node in draft["nodes"] if node["op"] == "Softmax"]
    node.update(op="Pow", inputs=node["inputs"] * 2)
    return draft.graph


def test_a_tile_is_rounded_down_to_8_elements_only_above_64_bytes(monkeypatch):
    """In so small a UB every tile is full enough, and a short row is cut into tiles of a few elements."""
    monkeypatch.setitem(UB_BYTES, "2201", 50_000)
    graph, tiles = power(), set()
    for columns in range(100, 400, 9):
        found = candidate(graph, 1, columns, "2201", ub_size=50_000).sizes
        assert (found["z1t_size"], found["z0z1Tb_size"]) == solved(softmax(1, columns), "2201"), columns
        tiles.add(balanced_tile(softmax(1, columns), "2201"))
    assert tiles >= set(range(7, 20))


def concat(rows, left):
    """Joins rows of `left` and of 40 - `left` f32."""
    text = json.dumps(Draft.of(only(EXAMPLES / "concat_then_scale", "*S0G0C0_AutoFuseAfterOptimize*")))
    text = re.sub(r'(?<=\()7\b|(?<=\[)7(?=, \d+\])|(?<="size": )7\b', str(rows), text)
    draft = Draft(json.loads(text))
    for name, width in (("load_0", left), ("tanh_0", left), ("load_1", 40 - left)):
        draft.y(name)["repeats"][-1] = width
    return draft.graph


@pytest.mark.parametrize(("left", "multiple"), [(16, 1), (8, 1), (12, 16), (15, 16)])
@pytest.mark.parametrize("rows", [500, 1000, 3000, 100_000])
def test_the_rows_of_a_concat_are_rounded_to_16_unless_they_are_whole_blocks_of_32_bytes(rows, left, multiple):
    graph = concat(rows, left)

    def at(sizes):
        return ascir_dump.tiling(graph, sizes, "3510", cores=CORES).launches[0].candidates[0]

    one, two = (at({"z0t_size": tile, "z0Tb_size": rows}).ub_bytes for tile in (1, 2))
    assert two < UB_BYTES["3510"] - MARGIN
    shortest = 4 * min(left, 40 - left)
    problem = Problem(rows, multiple, lambda n: one + (two - one) * (n - 1), lambda n: ceil(rows, n), shortest.__mul__)
    found = at({})
    assert (found.sizes_from, *found.sizes.values()) == ("predicted", *solved(problem, "3510"))


def test_a_short_last_axis_goes_first_only_where_more_than_256_bytes_are_reduced():
    """The UB has no room for all of both axes, so the one that goes first is the only one that is whole."""

    def sizes(reduced):
        [launch] = ascir_dump.tiling(column_sum(), {"s0": 100, "s1": reduced}, "2201", cores=1, ub_size=60_000).launches
        return launch.candidates[0].sizes

    assert sizes(256 // 4)["z1t_size"] == 256 // 4 and sizes(256 // 4 + 1)["z0t_size"] == 100
