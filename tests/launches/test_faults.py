"""Launches in the UB's reserved bytes, and negative costs."""

import pytest

from tests.support import EXAMPLES, run

SLOW = EXAMPLES / "slow"
LOG = (SLOW / "plog.txt").read_text()
UB = 192 * 1024


def tiling(log, *args):
    return run("tiling", *args, "--log", "-", stdin=log)


def using(used, limit=UB):
    """The log, with that many bytes of UB for gelu_backward."""
    return LOG.replace("ub_size = 196352", f"ub_size = {limit}").replace("ub_size is 194336", f"ub_size is {used}")


@pytest.mark.parametrize(("used", "status"), [(UB - 256, 0), (UB - 224, 1), (UB, 1)])
def test_the_last_256_bytes_are_reserved(used, status):
    result = tiling(using(used), "--kernel", "gelu", "--json")
    [launch] = result.json["launches"]
    assert (result.status, len(launch["faults"])) == (status, status)
    assert (launch["arch"], launch["ub_limit"]) == ("2201", UB - 256)


def test_the_same_bytes_are_no_fault_on_a_larger_or_an_unknown_chip():
    assert tiling(using(UB, limit=253_696)).status == 0
    no_limits = "".join(line for line in using(UB).splitlines(True) if "Set hardware" not in line)
    assert (tiling(no_limits).status, tiling(no_limits, "--arch", "2201").status) == (0, 1)


def test_a_dump_confirms_a_launch_in_the_reserved_bytes():
    """Each element of its tile takes 40 B, and 64 B are fixed."""
    used = 40 * 4912 + 64
    result = tiling(using(used).replace("z0z1t_size is 4856", "z0z1t_size is 4912"), SLOW / "gelu_backward")
    assert result.status == 1 and f"wrong: S0G0C0 uses {used:,} B" in result.out


def test_a_fault_is_shown_below_the_ranking_with_its_kernel():
    result = tiling(using(UB))
    assert result.status == 1 and "wrong: gelu_backward: at s0=4096, s1=4096, S0G0C0 uses 196,608 B" in result.out


def test_a_shape_that_does_not_fit_is_shown_below_the_ranking():
    result = run("tiling", SLOW, "--set", "s0=512,s1=4096", "--ub-size", 1024)
    assert result.status == 1 and "\nwrong: gelu_backward: at s0=512, s1=4096, nothing fits" in result.out


@pytest.mark.parametrize("dumps", [[], [SLOW / "gelu_backward", SLOW / "softmax_backward"]])
@pytest.mark.parametrize("figure", ["AIV_MTE2 is 179102", "data is 368853"])
def test_a_negative_cost_is_flagged_and_ranks_nothing(dumps, figure):
    log = LOG.replace(figure, figure.replace("is ", "is -"))
    result = tiling(log, *dumps)
    assert result.status == 0 and "warning: gelu_backward: the compiler's cost model" in result.out
    assert "gives S0G0C0 a negative cost" in tiling(log, *dumps, "--kernel", "gelu").out
    rows = {row["kernel"]: row for row in tiling(log, *dumps, "--json").json["ranking"]}
    assert (rows["gelu_backward"]["cost"], rows["gelu_backward"]["bound_by"]) == (None, None)
    assert round(rows["softmax_backward"]["cost"]) == 107_666


def test_a_losers_negative_cost_leaves_the_winners_alone():
    log = (EXAMPLES / "softmax" / "4x8192.log").read_text().replace("AIV_MTE2 is 3365", "AIV_MTE2 is -3365")
    document = tiling(log, "--json").json
    [warning] = document["launches"][0]["warnings"]
    assert "S0G0C0" in warning and "may have lost" not in warning and round(document["ranking"][0]["cost"]) == 1144
