"""The profiler's tables, as it writes them and as spreadsheets save them again."""

import csv
import io
import random
import tracemalloc

import pytest

from ascir_dump.errors import InputError
from ascir_dump.readers.profiles import read_profile

HEADER = ["Start Time(us)", "Op Name", "Task Duration(us)", "Block Dim", "Input Shapes", "aiv_mte2_ratio"]
ROWS = [
    ["17900.000\t", "fused", "2.250", "4", '"14,32;32"', "0.5"],
    ["17901.000\t", "MatMul", "20.000", "2", "N/A", "N/A"],
    ["17902.000\t", "fused", "1200.750", "8", '"14,64;64"', "0.25"],
]


def saved(rows, **options):
    csv.writer(stream := io.StringIO(), **{"lineterminator": "\n", **options}).writerows(rows)
    return stream.getvalue()


def with_numbers(change):
    return [HEADER, *([*row[:2], change(row[2]), *row[3:5], change(row[5])] for row in ROWS)]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (file := tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_profile(str(file), lambda name: name if name.startswith("fused") else None)

    return read


PLAIN = saved([HEADER, *ROWS])
FORMS = {
    "as written": PLAIN,
    "PyTorch's names": PLAIN.replace("Op Name", "Name").replace("Task ", "").replace("Block Dim", "Block Num"),
    "a mark and CRLF": "\ufeff" + saved([row[1:] for row in (HEADER, *ROWS)], lineterminator="\r\n"),
    "other order": saved(row[::-1] for row in (HEADER, *ROWS)),
    "all quoted": saved([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "tabs": saved([HEADER, *ROWS], delimiter="\t"),
    "semicolons": saved([HEADER, *ROWS], delimiter=";"),
    "decimal commas": saved(with_numbers(lambda n: n.replace(".", ",")), delimiter=";"),
    "quoted decimal commas": saved(with_numbers(lambda n: n.replace(".", ","))),
    "thousands": PLAIN.replace("1200.750", '"1,200.750"'),
    "thousands and commas": saved(with_numbers(lambda n: n.replace(".", ",").replace("1200", "1.200")), delimiter=";"),
    "percent": PLAIN.replace("0.25\n", "25%\n"),
    "titles and empty rows": "My run,,\n\n" + PLAIN.replace("\n", "\n,,,,,\n\n"),
    "joined files": saved([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "cells that end in a tab": saved([cell + "\t" for cell in row] for row in (HEADER, *ROWS)),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_each_form_gives_the_same(read, text):
    table = read(text)
    timing = table.kernels["fused"]
    assert (timing.launches, timing.total_us, timing.cores) == (2, 1203, {4, 8})
    assert (timing.shapes, timing.busy_us) == ({"14,32;32", "14,64;64"}, {"AIV_MTE2": 2.25 / 2 + 1200.75 / 4})
    assert (table.rest.launches, table.rest.total_us, table.unused_rows) == (1, 20, 0)


def test_pipes_by_their_times_and_a_table_with_no_other_column(read):
    assert read("Name,Duration(us),aiv_vec_time(us)\nfused,8,6\n").kernels["fused"].busy_us == {"AIV_VEC": 6}
    assert read("Name,Duration(us)\nfused,8\n").kernels["fused"].total_us == 8


@pytest.mark.parametrize("row", [",Total,1223,,,", ",,5,,,", "1,fused,N/A,4,N/A,0.5", "17903.000\t,fused,12"])
def test_a_row_that_is_no_whole_launch_is_counted_apart(read, row):
    table = read(PLAIN + row)
    assert (table.kernels["fused"].total_us, table.rest.total_us) == (1203, 20)
    assert (table.unused_rows, table.first_unused_line) == (1, 5)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("title\n" + PLAIN.replace("20.000", "fast"), 4, "expected a duration in microseconds, and found 'fast'"),
        (PLAIN.replace("20.000", "nan"), 3, "found 'nan'"),
        (PLAIN.replace("20.000", "-3"), 3, "found '-3'"),
        (PLAIN.replace("20.000", "20,5"), 3, "has 7 cells, and the header 6"),
        ('Name,Duration(us)\nfused,"1,250"\n', 2, "whether the comma in '1,250' marks decimals or thousands"),
        ("Name;Duration(us)\nfused;2,5\nfused;2.5\n", 3, "found '2.5'"),
        (PLAIN.replace("(us)", "(ms)"), None, "no columns `Op Name` and `Task Duration(us)`"),
        (PLAIN.encode("utf-16"), None, "is UTF-16"),
        (PLAIN + '1,"fused' + "x" * 200_000, None, "a quote that is never closed"),
        ("", None, "is not a table of launches"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_names_its_cause(read, text, line, words):
    with pytest.raises(InputError) as raised:
        read(text)
    assert words in raised.value.message and raised.value.line == line and raised.value.file.endswith("table.csv")


@pytest.mark.parametrize("seed", range(3))
def test_the_totals_are_the_sums_of_the_rows(read, seed):
    rng = random.Random(seed)
    rows = [(rng.choice(["fused_a", "fused_b", "Cast"]), rng.randrange(9999) / 8, rng.random()) for _ in range(700)]
    table = read(saved([("Name", "Duration(us)", "aiv_vec_ratio"), *rows]))
    for name, timing in {**table.kernels, "Cast": table.rest}.items():
        own = [row for row in rows if row[0] == name]
        assert (timing.launches, timing.total_us) == (len(own), sum(row[1] for row in own))
        assert name == "Cast" or timing.busy_us["AIV_VEC"] == pytest.approx(sum(row[1] * row[2] for row in own))


def test_memory_does_not_grow_with_the_rows(tmp_path):
    """Each of a run's collective operations has a name of its own."""
    peaks = []
    for rows in (21_000, 45_000):
        lines = (f"hcom_{n},1,{n}\nfused,1,{n}\n" for n in range(rows))
        (file := tmp_path / "table.csv").write_text("Name,Duration(us),Input Shapes\n" + "".join(lines))
        tracemalloc.start()
        read_profile(str(file), {"fused": "fused"}.get)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]
