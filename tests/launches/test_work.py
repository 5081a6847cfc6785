"""The trips and bytes that `tiling` reports, against counts made by hand or with NumPy."""

import numpy as np
import pytest

import ascir_dump
from ascir_dump.analysis.facts import Facts
from ascir_dump.costs.wastes import least_bytes
from tests.small_graphs import graph, loaded, node, stored
from tests.support import EXAMPLES, Draft


def candidate(draft, rows, tile, block):
    [launch] = ascir_dump.tiling(draft.graph, {"s0": rows, "z0t_size": tile, "z0Tb_size": block}).launches
    return launch.candidates[0]


@pytest.mark.parametrize("rows", [5, 20, 21, 37, 40, 41, 52])
def test_the_last_core_gets_the_tiles_that_are_left(rows):
    tiles = range(0, rows, 4)
    cores = [tiles[start : start + 5] for start in range(0, len(tiles), 5)]
    found = candidate(Draft.of(), rows, tile=4, block=5)
    assert (found.cores, found.last_core_share) == (len(cores), len(cores[-1]) / len(cores[0]))


@pytest.mark.parametrize(("dtype", "size"), [("i8", 1), ("f16", 2), ("i64", 8)])
def test_bytes_go_by_the_dtype(dtype, size):
    """Each of the 2 cores reads the bias, of 100 elements, once."""
    draft = Draft.of()
    for own in draft["nodes"]:
        draft.y(own["name"])["dtype"] = dtype
    found = candidate(draft, rows=40, tile=4, block=5)
    assert (found.read_bytes, found.written_bytes) == ((40 + 2) * 100 * size, 40 * 100 * size)
    assert (found.shortest_transfer.node, found.shortest_transfer.bytes) == ("load_bias", 100 * size)


@pytest.mark.parametrize(("table", "picks"), [(1000, 5), (3, 50)])
def test_a_gather_must_read_its_picks_or_its_whole_table(table, picks):
    """A row has 18 f32. The indexes are not counted."""
    [launch] = ascir_dump.tiling(EXAMPLES / "embedding_scale", {"s0": table, "s1": picks}).launches
    assert launch.least_read_bytes == min(table, picks) * 18 * 4


@pytest.mark.parametrize("last", [9, 14, 30])
def test_what_is_read_both_forwards_and_backwards_counts_once(last):
    backwards = node("backwards", "Load", "x_data", attrs={"offset": {"expression": last}}, strides=[-1])
    draft = graph({"z0": 10}, loaded("x"), backwards, node("sum", "Add", "x", "backwards"), stored("sum"))
    touched = np.union1d(np.arange(10), last - np.arange(10))
    assert least_bytes(Facts(draft.graph), {}, written=False) == 4 * touched.size
