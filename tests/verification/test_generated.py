"""The `kernel` level, on real generated C++ with small edits."""

import random
import re
import shlex
import shutil

import numpy as np
import pytest

import ascir_dump
from tests.code_mutants import KINDS, mutant
from tests.support import DATA, EXAMPLES, only, refusal, run

SOURCES = {
    "rms": EXAMPLES / "rms_norm_kernel",
    "argmax": EXAMPLES / "argmax",
    **{folder.name: folder for folder in (DATA / "kernels").iterdir()},
}
RESET = ("static int64_t accumulated_offset = 0;", "int64_t accumulated_offset = z1T * t->z1t_size;")


@pytest.fixture
def edited(tmp_path):
    def edit(name, *changes):
        """A copy, with each old text replaced where it first stands. Gives the folder and the last changed line."""
        folder, line = shutil.copytree(SOURCES[name], tmp_path / name), None
        code = only(folder, "*kernel.*")
        for old, new in [RESET, *changes] if name == "argmax" else changes:
            text = code.read_text()
            line = text[: text.index(old)].count("\n") + 1
            code.write_text(text.replace(old, new, 1))
        return folder, line

    return edit


def verdict(folder, **options):
    [kernel] = ascir_dump.verify(folder, **options).kernels
    return kernel


@pytest.mark.parametrize(("name", "candidates"), [("rms", 2), ("rms_norm_2201", 1), ("all_static", 3), ("cat_dyn", 5)])
def test_sound_kernels_agree(name, candidates):
    kernel = verdict(SOURCES[name])
    assert (kernel.verdict, kernel.levels[-1], kernel.candidates_run) == ("agrees", "kernel", candidates)


def test_a_kernel_that_agrees_needs_no_tiled_run(edited):
    assert verdict(edited("argmax")[0]).levels == ["logical", "kernel"]


def test_the_counter_that_is_never_reset():
    [fault] = verdict(SOURCES["argmax"]).faults
    assert (fault.level, fault.line, fault.nodes[0], fault.generated.candidate) == ("kernel", 147, "argmax_0", "S0G0C0")
    assert (fault.generated.graph_is_right, fault.cell.buffer) == (True, "out0")
    assert fault.candidates == [str(only(SOURCES["argmax"], "*S0G0C0*"))]
    again = run(*fault.run, "--json")
    assert (again.status, again.json["level"], again.json["set"]) == (1, "kernel", fault.set)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("z0t_actual_size, z1t_actual_size, (t->s1", "z0t_actual_size - 1, z1t_actual_size, (t->s1", "`load_0` leaves"),
        ("/(1) - z1t_actual_size);", "/(1) - z1t_actual_size + 0 * 8) ;", None),
        ("* (int64_t)t->z1t_size + 0]", "* (int64_t)t->z1t_size * 0]", "`load_0` gives"),
        ("local_3, 1, z0t_actual_size, 0, 0);", "local_3, 1, z0t_actual_size - 1, 0, 0);", "are never written"),
        (
            "local_3, 1, z0t_actual_size, 0, 0);",
            "local_3[4], 1, z0t_actual_size, 0, 0);",
            "`store_0` is given the right",
        ),
        ("q0_buf = q0.DeQue<uint8_t>();", "q0_buf = q0.DeQue<uint8_t>(); q0.DeQue<uint8_t>();", "q0, which is empty"),
        ("uint32_t first = 1 * t->z0t_size;", "uint32_t first = 1 * t->z9t_size;", "has no field z9t_size"),
    ],
)
def test_the_blame_falls_on_the_edited_line(edited, old, new, words):
    folder, line = edited("argmax", (old, new))
    faults = verdict(folder).faults
    assert [(fault.line, words in fault.message) for fault in faults] == ([(line, True)] if words else [])


def test_an_entry_that_swaps_two_arguments(edited):
    folder, line = edited("clip", ("c0(data_0, data_1, data_2,", "c0(data_0, data_2, data_1,"))
    [fault] = verdict(folder).faults
    assert (fault.line, fault.message.endswith("is given in1, and should read in2")) == (line, True)


def test_rows_at_other_distances_than_their_reader_takes(edited):
    folder, line = edited("argmax", ("((8 * Ceiling((Rational(1 , 8) * t->z1t_size))))/(1) - z1t_actual_size);", "0);"))
    [fault] = verdict(folder, sizes={"s0": 20, "s1": 200}).faults
    assert fault.line == line
    assert re.fullmatch(
        r"`load_0` puts its rows \d+ B apart in UB, and `argmax_0` reads them \d+ B apart", fault.message
    )


def test_two_live_tensors_in_one_place(edited):
    [fault] = verdict(edited("clip", (" + local_9_size * 4;", ";"))[0]).faults
    assert "DataCopyPadExtend(local_10" in fault.code
    assert re.fullmatch(r"`load_\d` overwrites `load_\d` before `\w+` reads it", fault.message)


@pytest.mark.parametrize(("count", "junk"), [("local_7_actual_size - 1", True), ("local_7_actual_size", False)])
def test_whether_the_wrong_cell_comes_from_what_ub_held(edited, count, junk):
    clip = ("scalar_5, scalar_6, tmp_buf_0, local_7_actual_size", f"scalar_5, scalar_{5 + junk}, tmp_buf_0, {count}")
    [fault] = verdict(edited("clip", clip)[0]).faults
    assert fault.generated.reads_junk is junk


def test_a_fault_that_the_graph_has_too_is_told_once(edited):
    kernel = verdict(shutil.copytree(DATA / "verdicts" / "column_load", edited("column_load")[0], dirs_exist_ok=True))
    assert ([fault.level for fault in kernel.faults], kernel.levels[-1]) == (["tiled"], "kernel")


def test_a_candidate_that_fits_no_chip_is_left_out():
    kernel = verdict(SOURCES["argmax"], sizes={"s0": 2, "s1": 100_000})
    assert any("S1G0C0 was not run" in note for note in kernel.notes)


def test_a_reduce_to_one_cell_is_tried_on_other_inputs(edited):
    """A tile that is skipped shows only if the maximum lies in it."""
    folder, _ = edited("argmax")
    code, again = only(folder, "*.cpp"), []
    text = code.read_text()
    for tile in (1, 2):
        code.write_text(text.replace("UpdateMaxIndexAndValue<", f"if (z1T != {tile}) UpdateMaxIndexAndValue<"))
        faults = verdict(folder, sizes={"s0": 1, "s1": 40}).faults
        again += [run(*fault.run).status for fault in faults if "--seed" in fault.run]
    assert set(again) == {1}


def test_a_freed_operand(edited):
    early = ("q0_buf = q0.DeQue<uint8_t>();", "q0_buf = q0.DeQue<uint8_t>(); q0.FreeTensor(q0_buf);")
    [fault] = verdict(edited("argmax", early)[0]).faults
    assert fault.message == "`argmax_0` reads `load_0` after its slot was freed"


def test_with_no_dumps_the_values_tell_the_line(edited):
    folder, line = edited("rms_norm_2201", ("(float)32.0, tmp_buf_0", "(float)31.0, tmp_buf_0"))
    [fault] = verdict(folder).faults
    assert (fault.line, fault.candidates, fault.generated.graph_is_right) == (line, ["S0G0C0"], None)
    assert run(*fault.run).status == 1


def test_a_cast_through_a_narrower_float_shows(edited):
    """Its error is only four times that of the f16 output's own rounding."""
    cast = "CastExtend(local_7[0], local_6[0], tmp_buf_0, local_6_actual_size);"
    narrow = "LocalTensor<bfloat16_t> n = local_6.ReinterpretCast<bfloat16_t>();"
    there_and_back = (
        f"{cast} {narrow} CastExtend(n, local_7, local_6_actual_size); CastExtend(local_7, n, local_6_actual_size);"
    )
    assert verdict(edited("rms_norm_2201", (cast, there_and_back))[0]).verdict == "differs"


def test_a_routine_of_the_library_that_gives_other_numbers_is_a_fault(edited):
    """On arch 2201, Where takes its first operand only where the mask is exactly 1."""
    cast = "CastExtend(local_7[0], local_6[0], tmp_buf_0, local_6_actual_size);"
    mask = "LocalTensor<uint8_t> m = local_6.ReinterpretCast<uint8_t>(); Duplicate(m, 2, local_6_actual_size);"
    folder, line = edited(
        "rms_norm_2201", (cast, f"{cast} {mask} Where(local_7, m, local_7, 0.0f, local_6_actual_size);")
    )
    [fault] = verdict(folder).faults
    assert (fault.line, "Where" in fault.message, fault.generated.in_library) == (line, True, True)
    assert "the fault is in the chip's library" in run("verify", folder).out
    assert run("run", folder, "--generated").status == 1


def test_two_cores_that_write_one_cell(edited):
    store = "q1.FreeTensor(q1_buf);"
    stray = f"if (block_dim == 0) {{ global_1.SetValue(t->s0 - 1, -5); }} {store}"
    folder, _ = edited("argmax", (store, stray))
    assert "from two cores" in verdict(folder).faults[0].message


def test_a_missing_barrier(edited):
    [fault] = verdict(edited("all_static", ("SyncAll();", ""))[0]).faults
    assert fault.candidates == ["S1G0C0", "S1G1C0"]
    assert fault.generated.in_real_launch is False


@pytest.mark.parametrize(
    ("size", "words"),
    [
        (512, "gives q0 512 B, and the kernel's own formula asks for 768"),
        (736, "gives q0 736 B"),
        (2**18, "the UB has"),
    ],
)
def test_a_fault_of_the_constant_tiling_data(edited, size, words):
    folder, _ = edited("all_static")
    header = folder / "autofuse_tiling_data.h"
    header.write_text(header.read_text().replace("q0_size = 768", f"q0_size = {size}", 1))
    [fault] = verdict(folder).faults
    assert (words in fault.message, fault.generated.in_real_launch) == (True, True)


def test_a_group_that_the_entry_does_not_reach(edited):
    folder, line = edited("cat_dyn", ("t.graph0_result1_g1_tiling_data, 1)", "t.graph0_result1_g1_tiling_data, 0)"))
    [fault] = verdict(folder).faults
    assert (fault.line, fault.candidates) == (line + 1, ["S1G1C1"])


def test_groups_that_run_side_by_side_are_given_different_first_cores(edited):
    folder, _ = edited("cat_dyn")
    code = only(folder, "*.cpp")
    code.write_text(code.read_text().replace("block_dim - block_offset :", "0 :"))
    assert verdict(folder).verdict == "differs"


def test_a_function_that_is_defined_twice(edited):
    folder, line = edited(
        "cat_dyn", ("cat_dyn_group_concat_0_b0_y2_s1_g0_c1(GM", "cat_dyn_group_concat_0_b0_y0_s1_g0_c0(GM")
    )
    fault = verdict(folder).faults[0]
    assert (fault.line, fault.generated.builds, fault.run) == (line, False, [])
    assert "is defined twice" in fault.message


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("RsqrtExtend(", "InverseRoot(", "we do not know what InverseRoot does"),
        ("a0Tb++", "a0Tb += 0", "has not ended"),
        ("TPipe tpipe;", "TPipe tpipe; goto end;", "not C++ that we can read"),
        ('extern "C" __global__', "// cut", "may be cut off"),
    ],
)
def test_what_cannot_be_run_is_unverified(edited, old, new, words):
    result = run("verify", edited("rms_norm_2201", (old, new))[0], "--json")
    [kernel] = result.json["kernels"]
    assert (result.status, "kernel" in kernel["levels"]) == (3, False)
    assert words in kernel["unverified"][0]["reason"]


def test_a_transpose_on_2201_needs_no_final_dump(edited):
    folder, _ = edited("permute")
    assert verdict(folder).candidates_run == 3
    only(folder, "*AfterOptimize*").unlink()
    assert (verdict(folder).verdict, verdict(folder).candidates_run) == ("agrees", 3)


def test_cpp_of_another_compile_is_not_taken(edited):
    folder, _ = edited("argmax")
    code = only(folder, "*.cpp")
    code.write_text(code.read_text().replace("_b0_y0_r1_", "_b0_y1_r0_"))
    assert "from another compile" in verdict(folder).unverified[0].reason


def test_cells_that_no_core_writes_show_in_a_large_kernel(edited):
    folder, _ = edited("argmax", ("z0Tb < z0Tb_loop_size;", "z0Tb < z0Tb_loop_size - (z0TB == 5);"))
    kernel = verdict(folder, sizes={"s0": 20_000, "s1": 64})
    assert kernel.sampled
    assert "never written" in kernel.faults[0].message


@pytest.mark.parametrize(("rows", "length", "sampled"), [(3, 8, False), (5000, 40, True)])
def test_a_launch_of_which_some_cores_did_not_run_is_a_sample(rows, length, sampled, edited):
    """At both shapes, the whole tensors are small enough to be computed in full."""
    kernel = verdict(edited("argmax")[0], sizes={"s0": rows, "s1": length})
    assert (kernel.verdict, kernel.levels, kernel.sampled) == ("agrees", ["logical", "kernel"], sampled)


def test_a_long_reduce_is_blamed_on_a_part_of_its_loops():
    [fault] = verdict(SOURCES["argmax"], sizes={"s0": 96, "s1": 20_000}).faults
    assert (fault.line, fault.nodes[0], fault.run) == (147, "argmax_0", [])


def test_a_loop_count_without_its_tail_trip_is_the_cause(edited):
    folder, line = edited("clip", ("z0z1T_axis_size + (z0z1t_tail_size > 0);", "z0z1T_axis_size;"))
    [fault] = verdict(folder).faults
    trips, needed = map(
        int, re.search(r"the loop over z0z1T makes (\d+) trips? and needs (\d+)", fault.message).groups()
    )
    assert (fault.line, needed - trips) == (line, 1)


def log_of(launches, tmp_path):
    """Each launch of argmax is its rows and their tile."""
    lines = []
    for rows, tile in launches:
        values = {"z0t_size": tile, "z1t_size": 8, "z0Tb_size": 2, "ub_size": 1000, "block_dim": 1}
        lines += [
            "Start GetTiling.",
            f"Set input params for tiling case 0 of AscGraph0ScheduleResult0G0. s0 = {rows}. s1 = 40.",
            *(f"[PROF]The value of {name} is {value} in graph0_result0_g0_0." for name, value in values.items()),
            "[PROF]Among the templates, tiling case 0 of graph0_result0_g0 is the best choice.",
            "[PROF]Among all schedule results, graph0_result0 is the best choice.",
            "End GetTiling.",
        ]
    (tmp_path / "plog.txt").write_text("".join(f"[INFO] [a.cpp:1]1 GetTiling:[argmax_dyn]{line}\n" for line in lines))
    return tmp_path / "plog.txt"


@pytest.fixture
def no_dumps(tmp_path):
    later = shutil.ignore_patterns("*_0000[1-9]_*", "*_00010_*")
    return shutil.copytree(SOURCES["argmax"], tmp_path / "alone", ignore=later)


def test_a_log_names_the_launch_even_with_no_dumps(no_dumps, tmp_path):
    assert verdict(no_dumps, log=log_of([(8, 8)], tmp_path)).verdict == "agrees"
    [fault] = verdict(no_dumps, log=(log := log_of([(8, 4)], tmp_path))).faults
    assert (fault.generated.in_real_launch, fault.set["z0t_size"]) == (True, 4)
    assert run("run", no_dumps, "--log", log).status == 1


def test_of_many_launches_one_of_another_kind_is_run(no_dumps, tmp_path):
    """The fault of argmax shows only with a second tile of rows."""
    one_tile = [(rows, rows) for rows in range(1, 41)]
    kernel = verdict(no_dumps, log=log_of(one_tile, tmp_path))
    assert (kernel.verdict, kernel.sampled, "32 of its 40 logged" in kernel.notes[0]) == ("agrees", True, True)
    for last in ((7, 4), (8, 4)):
        assert verdict(no_dumps, log=log_of([*one_tile, last], tmp_path)).verdict == "differs"


@pytest.mark.parametrize("kind", KINDS)
def test_mutants_get_a_verdict(edited, kind):
    folder, _ = edited("rms")
    code, chance = folder / "asc_kernel.py", random.Random(0)
    text = code.read_text()
    statuses = []
    for _ in range(6):
        code.write_text(mutant(text, kind, chance)[0])
        statuses.append(ascir_dump.verify(folder).status)
    assert 1 in statuses
    assert set(statuses) <= {0, 1}


# `run` and `explain`


def test_run_takes_the_users_arrays():
    x = np.random.default_rng(0).standard_normal((14, 32)).astype(np.float16)
    wide = x.astype(np.float32)
    expected = wide / np.sqrt((wide**2).mean(1, keepdims=True) + 1e-6) * wide[0]
    arrays, document = ascir_dump.run(SOURCES["rms"], [x, x[0]], {"a0t_size": 3}, stage="C1", expect=[expected])
    assert (document.level, document.candidates, document.set["a0t_size"], document.status) == (
        "kernel",
        ["S0G0C1"],
        3,
        0,
    )
    np.testing.assert_allclose(arrays["out0"], expected, rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "level"),
    [
        ("", "logical"),
        ("--generated", "kernel"),
        ("--stage S1G0C0", "kernel"),
        ("--stage S1G0C0 --tiled", "tiled"),
        ("--stage S1G0C0 --node load_0", "tiled"),
    ],
)
def test_run_takes_the_link_nearest_to_the_device(options, level):
    assert run("run", SOURCES["argmax"], *shlex.split(options), "--json").json["level"] == level


def test_run_takes_the_constant_tiling_data_and_the_partners():
    assert run("run", SOURCES["all_static"], "--generated", "--json").json["set"] == {
        "z1t_size": 30,
        "z0t_size": 6,
        "z1Tb_size": 1,
    }
    assert run("run", SOURCES["all_static"], "--stage", "S1G1C0", "--json").json["candidates"] == ["S1G1C0", "S1G0C0"]


def test_run_falls_back_where_the_cpp_cannot_be_run(edited):
    folder, line = edited("argmax", ("ReduceInit<", "NewInit<"))
    document = run("run", folder, "--stage", "S0G0C0", "--json").json
    assert (document["level"], "NewInit" in document["notes"][0]) == ("tiled", True)
    assert f":{line}: cannot be run" in refusal("run", folder, "--stage", "S0G0C0", "--generated")


def test_run_tells_a_fault_that_stops_it(edited):
    folder, line = edited("rms_norm_2201", ("1, 32, 0, 0);", "1, 33, 0, 0);"))
    result = run("run", folder, "--generated")
    assert result.status == 1
    assert f"asc_kernel.py:{line}: this line writes 32 B beyond the end of its 64 B of q0" in result.out


def test_run_refuses_what_is_not_there():
    assert "has no generated C++ here" in refusal("run", EXAMPLES / "row_sum", "--generated")
    assert "known: S0G0C0, S0G0C1" in refusal("run", SOURCES["rms"], "--stage", "C9")
    assert "leave out --node" in refusal("run", SOURCES["argmax"], "--generated", "--node", "load_0")


def test_explain_shows_a_nodes_lines():
    lines = {
        name: [
            line["line"]
            for line in run("explain", SOURCES["argmax"], name, "--stage", "S0G0C0", "--json").json["nodes"][0]["code"]
        ]
        for name in ("load_0", "argmax_0", "store_0")
    }
    text = only(SOURCES["argmax"], "*.cpp").read_text().split("\n")
    calls = {
        name: [text[line - 1].strip().partition("(")[0].partition("<")[0] for line in own]
        for name, own in lines.items()
    }
    assert calls == {
        "load_0": ["DataCopyPadExtend"],
        "argmax_0": [
            "ReduceInit",
            "ArgMaxWithValueExtend",
            "DataCopyExtend",
            "DataCopyExtend",
            "UpdateMaxIndexAndValue",
        ],
        "store_0": ["DataCopyPadExtend"],
    }


def test_a_fault_that_only_one_tile_of_all_rows_shows_is_found(edited):
    rows = "(int64_t)a0Tb * (int64_t)(32 * t->a0t_size)"
    folder, _ = edited("rms", (f"{rows} + ", f"{rows} - (t->a0t_size == 14) + "))
    [fault] = verdict(folder).faults
    assert (fault.level, fault.set["a0t_size"]) == ("kernel", 14)
