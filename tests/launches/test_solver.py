"""Predicted sizes against the compiler's balanced mode, worked through here by trying every tile size."""

import math
import random
from collections.abc import Callable
from typing import NamedTuple

import pytest

import ascir_dump
from tests.support import DATA, EXAMPLES, Draft, only

CORES, MARGIN = 48, 256
UB_BYTES = {"2201": 196_608, "3510": 253_952}
SHARES = {"2201": (0.1, 0.4), "3510": (0.01, 1)}
"""Of the UB and of the cores."""

ROW_SUM = Draft.of(only(EXAMPLES / "row_sum", "*S2G0C0*")).graph
SOFTMAX = Draft.of(only(EXAMPLES / "softmax" / "autofused_softmax", "*S0G0C1_AutoFuseAfterOptimize*")).graph


def ceil(a, b):
    return -(-a // b)


def padded(elements):
    """The bytes of that many f32, in whole blocks."""
    return 32 * ceil(elements, 8)


class Problem(NamedTuple):
    """A kernel with one tiled axis. The functions take the tile size."""

    length: int
    multiple: int
    ub_bytes: Callable[[int], int]
    trips: Callable[[int], int]
    shortest_transfer: Callable[[int], int]


def row_sum(rows, columns):
    """Two slots in, two slots out, one buffer, and two of scratch."""

    def ub_bytes(tile):
        block = tile * padded(columns)
        return 3 * block + 2 * padded(tile) + max(8192, block + 32) + max(8192, padded(tile))

    return Problem(rows, 1, ub_bytes, lambda tile: ceil(rows, tile), lambda tile: 4 * tile)


def softmax(rows, columns):
    """Two slots in, two slots out, one buffer, and one of scratch."""

    def ub_bytes(tile):
        return 5 * padded(tile) + max(8192, padded(tile) + 32)

    return Problem(columns, 8, ub_bytes, lambda tile: rows * ceil(columns, tile), lambda tile: 4 * tile)


def balanced_tile(problem, arch):
    budget, (ub_share, core_share), trips = UB_BYTES[arch] - MARGIN, SHARES[arch], problem.trips
    fitting = [tile for tile in range(1, problem.length + 1) if problem.ub_bytes(tile) <= budget]
    worthwhile = [tile for tile in fitting if problem.ub_bytes(tile) > math.ceil(ub_share * budget)]
    worthwhile = [tile for tile in worthwhile if arch == "2201" or problem.shortest_transfer(tile) >= 128]
    high = fitting[-1]
    low = min(worthwhile, default=high)
    block, wanted = ceil(trips(high), CORES), math.floor(core_share * CORES)
    if low == high or ceil(trips(high), block) >= wanted:
        return high

    def cores(tile):
        return ceil(trips(tile), ceil(trips(tile), CORES))

    tile = max((tile for tile in range(low, high) if ceil(trips(tile), block) >= wanted), default=low - 1)
    return tile if tile and cores(tile) > cores(tile + 1) else tile + 1


def solved(problem, arch):
    """The tile is rounded, and then lowered as far as that takes no more cores. Gives it and the block size."""
    tile, step, trips = balanced_tile(problem, arch), problem.multiple, problem.trips
    if 4 * tile > (512 if tile == problem.length else 64):
        tile -= tile % step
    block = ceil(trips(tile), CORES)
    lower = (own for own in range(step, tile + 1, step) if ceil(trips(own), block) == ceil(trips(tile), block))
    return next(lower, tile), block


def candidate(graph, rows, columns, arch, **options):
    [launch] = ascir_dump.tiling(graph, {"s0": rows, "s1": columns}, arch, cores=CORES, **options).launches
    return launch.candidates[0]


def shapes(seed):
    rng = random.Random(seed)
    return [(round(2 ** rng.uniform(0, 14)), round(2 ** rng.uniform(0, 13))) for _ in range(25)]


@pytest.mark.parametrize("arch", ["2201", "3510"])
def test_the_sizes_of_a_tile_of_rows(arch):
    for shape in shapes(seed=0):
        found = candidate(ROW_SUM, *shape, arch)
        assert found.sizes_from == "predicted"
        assert (found.sizes["z0t_size"], found.sizes["z0Tb_size"]) == solved(row_sum(*shape), arch), shape


def test_the_sizes_of_a_tile_within_a_row():
    shortest_transfer, whole_short_row, rounded_row = (1, 500), (4800, 127), (4800, 129)
    for shape in [shortest_transfer, whole_short_row, rounded_row, *shapes(seed=1)]:
        found = candidate(SOFTMAX, *shape, "3510")
        assert (found.sizes["z1t_size"], found.sizes["z0z1Tb_size"]) == solved(softmax(*shape), "3510"), shape


def test_a_candidate_fits_up_to_the_last_byte_before_the_margin():
    least = row_sum(10, 100).ub_bytes(1) + MARGIN
    exact, short = (candidate(ROW_SUM, 10, 100, "2201", ub_size=size) for size in (least, least - 1))
    assert (exact.fits, exact.sizes["z0t_size"], exact.unused_ub_bytes) == (True, 1, 0)
    assert (short.fits, short.missing_bytes) == (False, 1)


def column_sum():
    """The row sum with two tiles, of an input that lies transposed: z0 is then the last axis."""
    draft = Draft.of(only(EXAMPLES / "row_sum", "*S0G0C0*"))
    for name in ("load_0", "abs_0"):
        draft.y(name)["strides"] = ["z0Tb_size * z0t_size", "z0t_size", 1, "s0 * z1t_size", "s0"]
        draft.y(name).update(vectorized_axes=["z1t", "z0t"], vectorized_strides=["8 * Ceiling(z0t_size / 8)", 1])
    for name in ("sum_0", "store_0"):
        draft.y(name).update(vectorized_axes=["z1t", "z0t"], vectorized_strides=[0, 1])
    draft.node("sum_0")["tmp_buffers"] = []
    return draft.graph


@pytest.mark.parametrize(("arch", "long_row"), [("2201", 512 // 4), ("3510", 128 // 4)])
def test_a_short_last_axis_is_tiled_before_the_reduced_one(arch, long_row):
    """What comes first takes the UB. After the reduced axis, no more than one block of the last is left."""
    short, long = (candidate(column_sum(), row, 100_000, arch).sizes["z0t_size"] for row in (long_row - 1, long_row))
    assert short == long_row - 1 and long <= 8


def test_what_an_nddma_repeats_is_no_broadcast_to_the_solver():
    [launch] = ascir_dump.tiling(DATA / "tiling" / "nddma_broadcast.json", {"s0": 8}, "3510", cores=CORES).launches
    assert launch.candidates[0].sizes == {"z1t_size": 5, "z2t_size": 63, "z1Tz0z2Tb_size": 8}


def test_an_axis_along_which_an_operand_in_ub_has_stride_0_is_tiled_first():
    draft = Draft.of(DATA / "tiling" / "nddma_broadcast.json")
    draft.y("load_b")["vectorized_strides"] = [32, 0, 1]
    [launch] = ascir_dump.tiling(draft.graph, {"s0": 8}, "3510", cores=CORES).launches
    assert launch.candidates[0].sizes["z1t_size"] == 1 and launch.candidates[0].sizes["z2t_size"] > 250


def phases(folder, shape, arch="2201"):
    [launch] = ascir_dump.tiling(folder, shape, arch, cores=CORES).launches
    return [own for own in launch.candidates if "_phase_" in own.title]


def test_where_the_two_solves_of_phase_1_differ_neither_is_called_predicted():
    """The sizes are those that the compiler's tiling code logged."""
    first, second = phases(DATA / "tiling" / "l2_norm", {"s0": 4096})
    solutions = [(sizes["z2t_size"], sizes["z1t_size"]) for sizes in (first.sizes, *first.alternatives)]
    assert (first.sizes_from, second.sizes_from, solutions) == ("either", "either", [(8, 1366), (9, 734)])
    assert [sizes["Rm_org_size"] for sizes in (second.sizes, *second.alternatives)] == [3, 6]


@pytest.mark.parametrize("arch", ["2201", "3510"])
def test_phase_1_takes_the_least_block_that_keeps_it_within_the_cores(arch):
    for rows, columns in shapes(seed=2)[:12]:
        first, second = phases(EXAMPLES / "row_sum", {"s0": rows, "s1": 100 * columns}, arch)
        assert first.sizes_from in ("predicted", "either") or (first.fits, second.sizes_from) == (False, None)
        if first.fits:
            kept, trips = ceil(rows, first.sizes["z0t_size"]), ceil(100 * columns, first.sizes["z1t_size"])
            assert first.sizes["z1Tt_size"] == ceil(trips, CORES // kept) and first.cores <= CORES


def test_on_3510_phase_1_wants_a_core_for_each_128_bytes_that_it_keeps():
    few, many = (phases(EXAMPLES / "row_sum", {"s0": rows, "s1": 20_000}, "3510")[0] for rows in (2, 16))
    assert few.cores < 8 and many.cores >= 24
