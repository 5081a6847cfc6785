"""The figures in the wastes of a candidate and their weights, worked out by hand for relu(x + bias) in rows of 100."""

import re

import numpy as np
import pytest

from ascir_dump.analysis.facts import Facts
from ascir_dump.costs.wastes import least_bytes
from tests.launches.test_log import KERNEL, TALL, WIDE
from tests.small_graphs import graph, node, stored
from tests.support import DATA, GRAPH, refusal, run

MARGIN = 256


def candidate(rows, tile, block, cores, ub_size):
    sizes = f"s0={rows},z0t_size={tile},z0Tb_size={block}"
    result = run("tiling", GRAPH, "--set", sizes, "--cores", cores, "--ub-size", ub_size, "--json")
    return result.json["launches"][0]["candidates"][0]


def on_a_full_ub(rows, tile, block, cores, times=1):
    return candidate(rows, tile, block, cores, times * candidate(rows, tile, block, cores, 10**7)["ub_bytes"] + MARGIN)


def numbers(text):
    return [float(number) for number in re.findall(r"\b[0-9]+(?:\.[0-9]+)?", text.replace(",", ""))]


@pytest.mark.parametrize(("used", "cores"), [(1, 2), (3, 4), (5, 40)])
def test_idle_cores(used, cores):
    found = on_a_full_ub(50 * used, 50, 1, cores)
    assert (found["idle_cores"], found["unused_ub_bytes"]) == (cores - used, 0)
    assert [numbers(waste) for waste in found["wastes"]] == [[used, cores]]
    assert found["waste_weight"] == pytest.approx(1 - used / cores)


def test_one_idle_core_in_ten_is_not_worth_saying():
    found = on_a_full_ub(450, 50, 1, 10)
    assert (found["idle_cores"], found["wastes"], found["waste_weight"]) == (1, [], 0)


@pytest.mark.parametrize(("cores", "last", "trips"), [(2, 1, 4), (3, 2, 10)])
def test_a_last_core_with_little_to_do(cores, last, trips):
    found = on_a_full_ub(50 * ((cores - 1) * trips + last), 50, trips, cores)
    assert [numbers(waste) for waste in found["wastes"]] == [[last, trips]]
    assert found["waste_weight"] == pytest.approx((trips - last) / (trips * cores))


@pytest.mark.parametrize(("times", "percent", "trips"), [(2, 50, 5), (4, 25, 2), (50, 2, 10), (200, 1, 3)])
def test_a_ub_that_is_mostly_unused(times, percent, trips):
    found = on_a_full_ub(20 * trips, 20, trips, 1, times)
    assert found["unused_ub_bytes"] == (times - 1) * found["ub_bytes"]
    assert [numbers(waste) for waste in found["wastes"]] == [[percent, trips]]
    assert found["waste_weight"] == pytest.approx((1 - 1 / times) * (1 - 1 / trips) / 2)


def test_a_core_with_one_tile_has_no_use_for_more_ub():
    assert on_a_full_ub(50, 50, 1, 1, times=10)["wastes"] == []


def test_transfers_of_one_row_fall_short_of_512_bytes():
    found = on_a_full_ub(40, 1, 1, 40)
    read, written = 80 * 400, 40 * 400
    assert (found["read_bytes"], found["written_bytes"]) == (read, written)
    assert [numbers(waste) for waste in found["wastes"]] == [[400]]
    assert found["waste_weight"] == pytest.approx(0.8 * (1 - 400 / 512))


def test_only_the_two_largest_wastes_are_told():
    found = on_a_full_ub(50, 10, 4, 20, times=20)
    assert [numbers(waste) for waste in found["wastes"]] == [[2, 20], [1, 4]]


def test_a_kernels_row_sums_its_launches_and_describes_the_costliest():
    def document(text):
        return run("tiling", KERNEL, "--log", "-", "--json", stdin=text).json

    wide, tall = (document(log.read_text())["ranking"][0] for log in (WIDE, TALL))
    assert (wide["least_bytes"], wide["shape_from"], wide["cores_from"]) == (2 * 4 * 8192 * 4, "log", "log")
    even = int(tall["cost"] // wide["cost"])
    for times, costliest in ((even, tall), (even + 1, wide)):
        [row] = document(WIDE.read_text() * times + TALL.read_text())["ranking"]
        assert row["cost"] == pytest.approx(times * wide["cost"] + tall["cost"]) and row["least_bytes"] is None
        assert [row[key] for key in ("cores", "winners")] == [costliest[key] for key in ("cores", "winners")]


@pytest.mark.parametrize(
    ("shape", "strides"),
    [((5, 3), (1, 1)), ((5, 3), (2, 1)), ((5, 3), (3, 1)), ((4, 5), (4, 2)), ((4, 5), (3, 2)), ((3, 2, 4), (6, 3, 1))],
)
def test_windows_that_overlap_count_each_element_once(shape, strides):
    axes = {f"z{n}": extent for n, extent in enumerate(shape)}
    windows = node("windows", "Load", "x", strides=list(strides))
    draft = graph(axes, node("x", "Data", attrs={"index": 0}), windows, stored("windows"))
    touched = np.unique(np.tensordot(strides, np.indices(shape), 1))
    assert least_bytes(Facts(draft.graph), {}, written=False) == 4 * touched.size


def test_a_profile_gives_the_rate_the_share_and_the_busiest_pipe(tmp_path):
    rows = ["Name,Duration(us),Block Dim,aiv_vec_time(us),aiv_mte2_time(us)", "MatMul,20,8,0,0", "MatMul,,8,0,0"]
    rows += ["autofused_softmax,4,48,1,3", "autofused_softmax,6,48,3,4", "autofused_other,10,12,1,1"]
    (table := tmp_path / "kernel_details.csv").write_text("\n".join(rows) + "\n")
    document = run("tiling", KERNEL, table, "--log", WIDE, "--cores", 48, "--json").json
    ours, other = sorted(document["ranking"], key=lambda row: row["cores"], reverse=True)
    assert (ours["time_share"], ours["bound_by"], ours["bound_share"]) == (0.25, "AIV_MTE2", 0.7)
    assert ours["bytes_per_second"] == pytest.approx(2 * 4 * 8192 * 4 / 5e-6)
    assert (other["waste_weight"], other["wastes_from"], other["available_cores"]) == (0.75, "profile", 48)
    times = [
        document["profile"][key] for key in ("launches", "total_us", "kernels_us", "other_fused_us", "not_fused_us")
    ]
    assert times == [4, 40, 10, 10, 20] and f"{table}:3" in document["profile"]["notes"][0]


def test_more_cores_than_there_are_outweigh_all_else():
    found = on_a_full_ub(500, 50, 1, 4)
    assert (found["cores"], found["idle_cores"]) == (10, 0)
    assert numbers(found["wastes"][0]) == [10, 4]


def test_sizes_are_not_called_predicted_for_the_solver_of_8_5():
    [launch] = run("tiling", DATA / "releases" / "names_8_5", "--set", "s0=100,s1=64", "--json").json["launches"]
    assert {(own["sizes_from"], "8.5" in own["remark"]) for own in launch["candidates"]} == {("largest", True)}


def test_two_launches_whose_lines_are_mixed_up_are_refused():
    wide, tall = (re.sub(r"\][0-9]+ ", "]1 ", log.read_text()).splitlines(True) for log in (WIDE, TALL))
    shape = [line for line in tall if "4096" in line and "s0" in line]
    assert refusal("tiling", KERNEL, "--log", "-", stdin="".join([*wide[:5], *shape, *wide[5:]]))
