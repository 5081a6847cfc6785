"""Reduces across tiles, offsets and queue slots in a tiled run, against NumPy."""

import numpy as np
import pytest

import ascir_dump
from tests.support import EXAMPLES, Draft, only

# Both leave a short last tile and a short last core.
ROWS_IN_PIECES = "*S0G0C0*", {"z0t_size": 2, "z1t_size": 5, "z0Tb_size": 3}
WHOLE_ROWS = "*S2G0C0*", {"z0t_size": 2, "z0Tb_size": 3}


def reduced_rows(op, dtype, x, candidate, tiles):
    """By a candidate of the row sum, with another reduce. It takes the absolute values first."""
    draft = Draft.of(only(EXAMPLES / "row_sum", candidate))
    draft.node("sum_0")["op"] = op
    for name in ("sum_0", "store_0", "sums"):
        draft.y(name)["dtype"] = dtype
    result = ascir_dump.run(draft.graph, [x], tiles, tiled=True)
    assert (result.document.level, result.document.hazards) == ("tiled", [])
    return result.arrays["out0"].ravel()


@pytest.mark.parametrize("tiling", [ROWS_IN_PIECES, WHOLE_ROWS], ids=["in pieces", "whole"])
@pytest.mark.parametrize(("op", "reduce"), [("Mean", np.mean), ("Max", np.max), ("Min", np.min), ("Prod", np.prod)])
def test_a_reduce_takes_in_each_tile_of_its_row_once(op, reduce, tiling):
    x = np.random.default_rng(0).uniform(0.5, 2, (9, 23)).astype(np.float32)
    np.testing.assert_allclose(reduced_rows(op, "f32", x, *tiling), reduce(x, axis=1), rtol=1e-5)


@pytest.mark.parametrize("tiling", [ROWS_IN_PIECES, WHOLE_ROWS], ids=["in pieces", "whole"])
def test_an_argmax_gives_the_first_maximum_of_the_whole_row(tiling):
    x = np.random.default_rng(0).integers(0, 9, (9, 23)).astype(np.float32)
    x[0, [7, 17]] = 20  # a tie between two tiles
    x[1, [2, 12]] = 20, 15  # a lesser peak after a low tile
    x[2, 22] = 20  # in the short tile
    np.testing.assert_array_equal(reduced_rows("ArgMax", "i64", x, *tiling), x.argmax(axis=1))


# examples/graph.json is relu(x + bias). Here one core makes 6 trips, with a row on each.
X, BIAS = np.split(np.random.default_rng(0).uniform(1, 2, (7, 100)).astype(np.float32), [6])


def right_trips(draft, bias=BIAS):
    """The trips whose row is NumPy's, and the reads of UB that found something else."""
    result = ascir_dump.run(draft.graph, [X, bias], {"s0": 6, "z0t_size": 1, "z0Tb_size": 6}, tiled=True)
    right = (result.arrays["out0"] == X + BIAS).all(axis=1)
    return np.flatnonzero(right).tolist(), result.document.hazards


def test_a_load_starts_at_its_offset():
    draft = Draft.of()
    draft.node("bias")["outputs"] = [{}]
    draft.node("load_bias")["attrs"] = {"offset": {"expression": 3}}
    assert right_trips(draft, np.append([0, 0, 0], BIAS)) == ([0, 1, 2, 3, 4, 5], [])


@pytest.mark.parametrize(("slots", "trips"), [(1, [0, 1, 2, 3, 4, 5]), (2, [0, 2, 4]), (3, [0, 3])])
def test_a_queue_moves_on_to_its_next_slot_even_when_the_load_is_skipped(slots, trips):
    """The bias is loaded on trip 0 only, so it is found only when that slot comes round again."""
    draft = Draft.of()
    draft.node("spread")["exec_condition"] = "no_cache"
    draft.mem("load_bias")["queue"]["buf_num"] = slots
    found, hazards = right_trips(draft)
    assert found == trips and bool(hazards) == (slots > 1)


def with_both_loads_in_one_queue(slots, share_a_slot):
    draft = Draft.of()
    draft.move("load_x", before="spread")
    for name, reuse_id in (("load_bias", 0), ("load_x", 0 if share_a_slot else 1)):
        draft.mem(name).update(queue={"id": 0, "buf_num": slots}, reuse_id=reuse_id)
    for name in ("load_bias", "spread"):
        draft.node(name)["exec_condition"] = "no_cache"
    return draft


@pytest.mark.parametrize(("slots", "share_a_slot"), [(2, False), (1, True)])
def test_two_loads_take_a_slot_each_or_lie_end_to_end_in_one(slots, share_a_slot):
    assert right_trips(with_both_loads_in_one_queue(slots, share_a_slot)) == ([0, 1, 2, 3, 4, 5], [])


def test_with_one_slot_the_second_load_overwrites_the_first():
    trips, [hazard] = right_trips(with_both_loads_in_one_queue(slots=1, share_a_slot=False))
    assert trips == [] and "load_x" in hazard and "load_bias" in hazard


@pytest.mark.parametrize("tiling", [ROWS_IN_PIECES, WHOLE_ROWS], ids=["in pieces", "whole"])
def test_an_argmin_gives_the_first_minimum_of_the_whole_row(tiling):
    x = np.random.default_rng(0).integers(1, 9, (9, 23)).astype(np.float32)
    x[0, [7, 17]] = x[1, 22] = 0
    np.testing.assert_array_equal(reduced_rows("Argmin", "i64", x, *tiling), x.argmin(axis=1))


@pytest.mark.parametrize(("port", "reduce"), [(0, np.max), (1, np.argmax)])
def test_an_argmax_with_its_value_builds_up_both(port, reduce):
    draft = Draft.of(only(EXAMPLES / "row_sum", ROWS_IN_PIECES[0]))
    y = draft.y("sum_0")
    other = y | {"mem": {"tensor_id": 99, "position": "veccalc", "buffer": {"id": 99}}}
    draft.node("sum_0").update(op="ArgmaxWithValue", outputs=[other, y] if port else [y, other])
    draft.node("store_0")["inputs"] = [{"node": "sum_0", "output": port}]
    x = np.random.default_rng(0).uniform(0, 9, (9, 23)).astype(np.float32)
    result = ascir_dump.run(draft.graph, [x], ROWS_IN_PIECES[1], tiled=True)
    np.testing.assert_array_equal(result.arrays["out0"].ravel(), reduce(x, axis=1))


@pytest.mark.parametrize("tiled", [False, True])
def test_an_arange_counts_on_across_tiles_and_cores(tiled):
    draft = Draft.of(only(EXAMPLES / "row_sum", ROWS_IN_PIECES[0]))
    draft.node("load_0").update(op="Arange", inputs=[], attrs={"base": {"expression": "s1"}, "step": {"expression": 2}})
    draft["nodes"].remove(draft.node("x"))
    result = ascir_dump.run(draft.graph, [], {"s0": 9, "s1": 23} | ROWS_IN_PIECES[1], tiled=tiled)
    expected = (23 + 2 * np.arange(9 * 23)).reshape(9, 23).sum(axis=1)
    np.testing.assert_array_equal(result.arrays["out0"].ravel(), expected)
