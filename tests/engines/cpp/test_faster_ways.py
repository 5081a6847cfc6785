"""Cores that run as one, trips that run at once, and Stores that run alone give what plain C++ does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ascir_dump.engines.cpp.code import KernelCode
from ascir_dump.engines.cpp.machine.gm import Argument
from ascir_dump.engines.cpp.runner import GeneratedRunner, choose_tilings
from ascir_dump.engines.memory import Buffer, Port
from ascir_dump.engines.runner import Budget
from ascir_dump.readers.cpp.source import KernelSource
from tests.engines.cpp.snippets import kernel_text, launch, numbers
from tests.engines.cpp.test_launch import BODY, OUT, SIZES, TENSORS, X, tiling
from tests.engines.cpp.test_vectors import ZEROS, A, over, vector_function

ROWS, CORES = A.reshape(3, 64), 6
LOAD, STORE = "M::LoadAlign(r, a + i * lanes);", "M::StoreAlign(d + i * lanes, r, m);"
INNER = "uint16_t two = 2; for (uint16_t j = 0; j < two; j++) { M::Adds(s, r, 1.0f, all); }"
LOOPS = {
    "a statement after an inner loop": (f"{LOAD} {INNER} M::StoreAlign(d + i * lanes, s, m);", ROWS + 1),
    "an inner loop that builds up": (f"{LOAD} {INNER.replace('(s,', '(r,')} {STORE}", ROWS + 1 + 1),
    "a branch": (f"{LOAD} if (i == 1) {{ M::Neg(r, r, m); }} {STORE}", ROWS * [[1], [-1], [1]]),
    "a store before its load": (f"{STORE} {LOAD}", [ZEROS[:64], *ROWS[:2]]),
    "a store of the last result": (f"M::StoreAlign(d + i * lanes, s, m); {LOAD} M::Abs(s, r, m);", None),
    "a number that builds up": (f"at += 64; M::LoadAlign(r, a + 192 - at); {STORE}", ROWS[::-1]),
    "a number from the index": (f"int row = 2 - i; M::LoadAlign(r, a + row * lanes); {STORE}", ROWS[::-1]),
    "backwards": (f"M::LoadAlign(r, a + (2 - i) * lanes); {STORE}", ROWS[::-1]),
    "one place": (f"{LOAD} M::StoreAlign(d, r, m);", [ROWS[2], ZEROS[:64], ZEROS[:64]]),
    "two masks from one counter": (f"m = M::UpdateMask<float>(left); {LOAD} {STORE}", ROWS * [[1], [0], [0]]),
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_of_a_vector_function(name):
    body, expected = LOOPS[name]
    start = "int at = 0; M::Duplicate(r, 0.0f); M::Duplicate(s, 0.0f);"
    expected = [ZEROS[:64], *abs(ROWS[:2])] if expected is None else expected
    assert_array_equal(vector_function(start + over(192, body), d=ZEROS, a=A), np.ravel(expected))


@pytest.mark.parametrize(
    ("head", "rows"),
    [
        ("uint16_t i = 0; i < none; i++", []),
        ("uint16_t i = 0; i < one; i++", [0]),
        ("uint16_t i = 1; i < three; i++", [1, 2]),
        ("uint16_t i = 0; i < three; i += 2", [0, 2]),
        ("uint16_t i = 0; i <= one; i++", [0, 1]),
        ("uint16_t i = 0; i < 2; i++", [0, 1]),
    ],
)
def test_the_head_of_a_loop_says_which_trips_it_makes(head, rows):
    body = f"uint16_t none = 0, one = 1, three = 3, lanes = 64; m = all; for ({head}) {{ {LOAD} {STORE} }}"
    assert_array_equal(vector_function(body, d=ZEROS, a=A).reshape(3, 64), ROWS * np.isin([[0], [1], [2]], rows))


@pytest.mark.parametrize(("count", "trips", "rest"), [(150, 3, 0), (150, 2, 22), (128, 2, 0), (129, 2, 1)])
def test_a_loop_leaves_its_last_mask_and_the_rest_of_its_counter(count, trips, rest):
    loop = over(count, "").replace("(left + lanes - 1) / lanes", str(trips))
    after = "M::StoreAlign(d, r, m); m = M::UpdateMask<float>(left); M::StoreAlign(d + 64, r, m);"
    after += "m = M::UpdateMask<float>(left); M::StoreAlign(d + 128, r, m);"
    left = vector_function(f"M::Duplicate(r, 1.0f); {loop} {after}", d=ZEROS).reshape(3, 64)
    assert left.sum(axis=1).tolist() == [min(count - 64 * (trips - 1), 64), rest, 0]


def on_each_core(statements):
    """Each of 6 cores has its index in `c`, and a tile of 8 in `a`."""
    body = f"""const int64_t z0TB_loop_size = {CORES}; int block_dim = GetBlockIdx();
    const int z0TB = block_dim % z0TB_loop_size; int c = z0TB;
    TBuf<TPosition::VECCALC> b; tpipe.InitBuffer(b, 64); LocalTensor<float> a = b.Get<float>(); {statements}"""
    return kernel_text(body, *TENSORS)


@pytest.mark.parametrize(
    "start",
    [
        *("c + 3", "3 + c", "c * 5", "c * c", "50 - c", "c * 3 - c", "c * 7 / 2", "60 / (c + 1)", "c % 2", "c & 6"),
        *("3 & c", "4", "(c < 2) + c", "(c <= 2) + c", "(c > 2) + c", "(c >= 2) + c", "(c == 2) + c", "(c != 2) + c"),
        *("(c < 0) + c", "(c <= 4) + c", "(c > 4) + c", "(c >= 0) + c", "(c == 9) + c", "(c != 9) + c", "c << 1"),
        "9 + (c - 3) / 2",
    ],
)
def test_each_core_works_at_its_own_place(start):
    copy = f"DataCopyPadExtend(a, global_0[{start}], 1, 8, 0, 0); DataCopyPadExtend(global_1[8 * c], a, 1, 8, 0, 0);"
    starts = [eval(start.replace("(c - 3) / 2", "int((c - 3) / 2)"), {"c": c}) for c in range(CORES)]
    found = launch(on_each_core(copy), *TENSORS).cells[OUT].values
    assert_array_equal(found.reshape(CORES, 8), [X[int(first) :][:8] for first in starts])


@pytest.mark.parametrize("condition", ["c", "c + 1", "c < 3", "c - c", "!c", "c >= 0 && c != 1", "c == 1 || c == 4"])
def test_each_core_takes_its_own_branch(condition):
    fill = f"Duplicate(a, 2.0f, 8); if ({condition}) {{ Duplicate(a, 3.0f, 8); }}"
    found = launch(on_each_core(f"{fill} DataCopyPadExtend(global_1[c], a, 1, 1, 0, 0);"), *TENSORS).cells[OUT].values
    in_python = condition.replace("&&", "and").replace("||", "or").replace("!c", "not c")
    assert found.tolist() == [3 if eval(in_python, {"c": c}) else 2 for c in range(CORES)]


def test_where_all_cores_write_one_cell_the_last_wins():
    copy = "DataCopyPadExtend(a, global_0[8 * c], 1, 8, 0, 0); if (c < 5) DataCopyPadExtend(global_1, a, 1, 8, 0, 0);"
    assert_array_equal(launch(on_each_core(copy), *TENSORS).cells[OUT].values, X[32:40])


def row(at):
    return f"DataCopyPadExtend(global_1[100 * c + {at}], a, 1, 2, 0, 0);"


@pytest.mark.parametrize(
    ("statements", "cells"),
    [
        ("DataCopyPadExtend(global_1[100 * c], a, 2, 2, 0, 3);", [0, 1, 5, 6]),
        ("DataCopyPadExtend(global_1[100 * c], a, 1, 1, 0, 0, {2, 3, 0, 8, 0, 40});", [0, 2, 10, 12, 20, 22]),
        (f"DataCopyPadExtend(global_1[100 * c], a, 0, 2, 0, 0); {row(7)}", [7, 8]),
        (f"int n = 1; int m = 3; n += m; {{ {row('n')} }}", [4, 5]),
        (f"int n = 2; if (n > 2) {{ Abs(a, a, 8); }} else {{ {row(9)} }}", [9, 10]),
        (f"int n = 2; int m = 1; if (m > 2) {{ {row(0)} }} else if (n == 2) {{ {row(5)} }}", [5, 6]),
        (f"int n = 1; {row(0)} if (n) {{ return; }} {row(5)}", [0, 1]),
        (f"int n = 0, m = 4, k = 2; for (int i = 0; i < k; i++) {{ {row('n')} n = m; m += 9; }}", [0, 1, 4, 5]),
        (
            f"int n = 0, m = 0, k = 3; for (int i = 0; i < k; i++) {{ n += m; {row('n')} m = m + 2; }}",
            [0, 1, 2, 3, 6, 7],
        ),
    ],
    ids=range(9),
)
def test_the_stores_alone_mark_the_cells_that_the_whole_code_writes(statements, cells):
    code = KernelCode(KernelSource("", on_each_core(statements)))
    arguments = [Argument(port, "f32", X.size) for port in (Port("in", 0), OUT)]
    runner = GeneratedRunner(code, arguments, choose_tilings(code, {code.source.candidates[0]: {}}, {}))
    expected = [100 * core + cell for core in range(CORES) for cell in cells]
    for run in (runner.run({}, lambda _: Buffer(X)), runner.stored_cells({}, lambda _: Buffer(X), 10_000)):
        assert (run.cells[OUT].addresses.tolist(), run.sampled) == (expected, False)


@pytest.mark.parametrize("trips", [1, 2, 3])
def test_a_core_that_is_cut_short_still_makes_its_least_trips(trips):
    sizes = SIZES | {"z0t_size": 10, "z0Tb_size": 50}
    run = launch(kernel_text(BODY, *TENSORS), *TENSORS, sizes, budget=Budget(1, sure_cores=1, least_trips=trips))
    assert run.sampled and run.cells[OUT].addresses.tolist() == list(range(500, 500 + 10 * trips))


@pytest.mark.parametrize("size", [5, 8, 12, 36, 64, 65, 1000, 4096, 100_000])
def test_each_style_of_tiles_is_what_its_name_says(size):
    tails, whole, aligned, ones = (tiling(style, s0=size).chosen for style in ("tails", "whole", "aligned", "ones"))
    tiles = -(-size // tails["z0t_size"])
    assert size % tails["z0t_size"] and tiles >= 3 and tiles > tails["z0Tb_size"] >= min(3, tiles - 1)
    assert whole["z0t_size"] == size or 196_608 // 2 <= 4 * whole["z0t_size"] <= 196_608
    assert (aligned["z0t_size"] % 8 == 0 or aligned["z0t_size"] == size < 8) and ones["z0t_size"] == 1


def test_an_output_and_the_workspace_can_be_read_back():
    body = """GlobalTensor<float> w; w.SetGlobalBuffer((float*)((uint8_t*)(workspace) + (workspace1)));
        global_1.SetValue(0, 5.0f); w.SetValue(1, global_1.GetValue(0) + 1);
        global_1.SetValue(999, w.GetValue(1) + 1); w.SetValue(500, global_1.GetValue(999) + global_1.GetValue(0));
        global_1.SetValue(1, w.GetValue(500) + w.GetValue(1)); global_1.SetValue(2, w.GetValue(2));"""
    text = kernel_text(body, *TENSORS).replace("workspace, const", "workspace, uint64_t workspace1, const")
    found = launch(text.replace("workspace, &t", "workspace, t.workspace1, &t"), *TENSORS).cells[OUT]
    assert_array_equal([found.addresses, found.values], [[0, 1, 2, 999], [5, 18, np.nan, 7]])


def test_a_scalar_argument_of_the_entry_has_the_value_of_its_input():
    tensors = {"x": numbers(1)}, {"out": numbers(1)}
    text = kernel_text("out.SetValue(0, 2 * x_address);", *tensors).replace("GM_ADDR x_address", "float x_address")
    text = text.replace("x.SetGlobalBuffer((__gm__ float*)x_address);", "")
    assert launch(text, *tensors).cells[OUT].values == 2 * numbers(1)
