"""The numbers in a profile's cells, in each spelling that a spreadsheet gives them."""

import pytest

from ascir_dump.readers.profiles import read_profile


@pytest.fixture
def table(tmp_path):
    def read(*rows, delimiter=";", more=()):
        lines = [("Name", "Duration(us)", *more), *rows]
        (file := tmp_path / "table.csv").write_text("\n".join(map(delimiter.join, lines)), encoding="utf-8")
        return read_profile(str(file), {"a": "a", "b": "b"}.get)

    return read


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        (["0", "0.5", "0.25"], 0.75),
        (["0", "0,5", "0,25"], 0.75),
        (["0,0", "0,5"], 0.5),
        (["+0.5", "0.25"], 0.75),
        ([".5", "2.", "1e3", "2.5E-1"], 1002.75),
        ([",5", "1,5e2"], 150.5),
        (["1,250"], 1.25),
        (["1,250", "2.5"], 1252.5),
        (["1.250", "2,5"], 1252.5),
        (["1.250"], 1.25),
        (["1 234 567,5", "1'000"], 1_235_567.5),
        (["1\xa0234.5", "0.000"], 1234.5),
    ],
)
def test_the_durations_add_up(cells, total, table):
    found = table(*(("a", cell) for cell in cells), *(("other", cell) for cell in cells))
    for timing in (found.kernels["a"], found.rest):
        assert (timing.launches, timing.total_us) == (len(cells), total)


def test_cores_and_pipes_leave_out_the_cells_that_have_no_value(table):
    rows = [("a", "8", "1", "0.5", "0"), ("a", "4", "0", "N/A", "0"), ("a", "2", "N/A", "0.25", "0")]
    timing = table(*rows, ("a", "1", "65536", "-", "0"), more=("Block Dim", "aiv_vec_ratio", "aiv_mte2_ratio")).kernels
    assert (timing["a"].cores, timing["a"].busy_us) == ({1}, {"AIV_VEC": 4.5})


def test_a_pipe_that_worked_for_less_than_a_microsecond_counts(table):
    assert table(("a", "1", "0.25"), more=["aiv_vec_time(us)"]).kernels["a"].busy_us == {"AIV_VEC": 0.25}


def test_a_row_may_lack_the_cells_that_we_do_not_need(table):
    rows = [("a", "1", "2", "x", "y"), ("a", "2", "4", "x"), ("a", "4", "8"), ("a", "8"), ("b", "1", "2", "", "", " ")]
    found = table(*rows, ("a",), more=("Block Dim", "Other", "More"))
    assert (found.kernels["a"].total_us, found.kernels["a"].cores, found.kernels["b"].launches) == (7, {2, 4, 8}, 1)
    assert (found.unused_rows, found.first_unused_line) == (2, 5)
