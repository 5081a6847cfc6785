"""The page's times, against those of `tiling`."""

import shutil

import pytest
from playwright.sync_api import expect

from ascir_dump.model.names import short_hash
from ascir_dump.views.terminal.times import PIPES
from tests.support import EXAMPLES, copied, only, run
from tests.views.html.pages import column

SLOW = EXAMPLES / "slow"


def assert_as_tiling(page, *paths):
    """Each timed kernel of the ranking has one timed row, with its figures."""
    titles = ("Kernel", "Measured time", "Launches", "GB/s", "Bound by", "Cores")
    rows = [row for row in zip(*(column(page, title) for title in titles), strict=True) if " us" in row[1]]
    ranking = [kernel for kernel in run("tiling", *paths, "--json").json["ranking"] if kernel["measured"]]
    assert len(rows) == len(ranking) > 1
    for kernel in ranking:
        [(_, time, launches, rate, pipe, cores)] = [
            row for row in rows if short_hash(kernel["kernel"]) in row[0].split()
        ]
        assert time.split() == [f"{kernel['measured']['total_us']:,.1f}", "us", f"{kernel['time_share']:.1%}"]
        assert int(launches) == kernel["measured"]["launches"]
        assert pipe == f"{PIPES[kernel['bound_by']]} {kernel['bound_share']:.0%}"
        assert int(cores.split()[0]) == kernel["cores"]
        if kernel["bytes_per_second"] is None:
            assert rate == "?"
        else:
            assert float(rate.replace(",", "")) * 1e9 == pytest.approx(kernel["bytes_per_second"], rel=0.05)


def test_the_figures_are_those_of_tiling(report):
    page = report(SLOW)
    assert_as_tiling(page, SLOW)
    page.locator("#kernels .name a").first.click()
    expect(page.locator("#chain .measured")).to_contain_text("71.6% of the profile, 37.3 GB/s, bound by loads 96%")


def test_the_slowest_kernel_comes_first_even_with_no_dumps(report, tmp_path):
    folder = copied("slow", tmp_path / "slow")
    shutil.rmtree(folder / "dequantize_wide")
    table = only(folder, "*.csv")
    table.write_text(table.read_text().replace("dequantize_wide", "autofused_gone"))
    page = report(folder)
    assert_as_tiling(page, folder)
    expect(page.locator("#kernels tbody").first).to_contain_text("autofused_gone")
    expect(page.locator("#kernels tbody").first).to_contain_text("Only the profile has this kernel")
    page.locator("#kernels .name a").first.click()
    expect(page.locator("#chain .measured")).to_contain_text("5,400.0 us")
    assert "autofused_gone" not in run("report", folder, "--anonymize", "-o", "-").out


def test_a_kernel_that_is_here_twice_is_timed_once(report, tmp_path):
    folder = copied("slow", tmp_path / "slow")
    shutil.copytree(folder / "gelu_backward", folder / "again" / "gelu_backward")
    times = column(report(folder), "Measured time")
    assert sum("416.0 us" in time for time in times) == times.count("in its other row") == 1


def test_it_says_where_measured_and_computed_cores_differ(report, tmp_path):
    expect(report(SLOW).locator(".cores")).to_have_count(0)
    folder = copied("slow", tmp_path / "slow")
    only(folder, "*.csv").write_text("Op Name,Task Duration(us),Block Dim\ndequantize_wide,100,7\n")
    page = report(folder)
    said = "7 cores were measured, but its tiles (from the log) use 2"
    expect(page.locator("#kernels .cores")).to_contain_text(said)
    page.locator("#kernels .name a").first.click()
    expect(page.locator("#candidates .cores")).to_contain_text(said)
