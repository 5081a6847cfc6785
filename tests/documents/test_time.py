"""`list` and `tiling` with profiles and logs among their paths. The figures are those of `examples/slow`."""

import gzip
import re

import pytest

import ascir_dump
from ascir_dump.documents.tiling.build import KernelTiling, ranked
from ascir_dump.views.terminal.times import ranking_lines
from tests.support import DATA, EXAMPLES, copied, refusal, run

SLOW, PYTORCH = EXAMPLES / "slow", EXAMPLES / "pytorch"
LOG, PROFILE = SLOW / "plog.txt", SLOW / "op_summary_invented.csv"
NAMES = ["dequantize_wide", "gelu_backward", "softmax_backward"]
DUMPS = [SLOW / name for name in reversed(NAMES)]
CAST = "autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add"


@pytest.fixture
def profile_of(tmp_path):
    def write(*rows, name="kernel_details.csv", more=""):
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n".join(["Name,Duration(us),Block Dim" + more, *rows]))
        return file

    return write


def ranking(*args):
    document = run("tiling", *args, "--json").json
    return document["ranked_by"], document["ranking"]


def test_list_has_launches_times_and_shares_and_sorts_by_them():
    document = run("list", *DUMPS, PROFILE, LOG, "--sort", "time", "--json").json
    rows = [(row["kernel"], row["measured"], row["logged_launches"]) for row in document["kernels"]]
    assert rows == [
        (name, {"launches": 2, "total_us": us}, 1) for name, us in zip(NAMES, (5400, 416, 125), strict=True)
    ]
    assert document["kernels"][0]["time_share"] == 5400 / 7541
    assert (document["profile"]["not_fused_us"], document["skipped"]) == (1600, [])
    text = run("list", SLOW).out
    assert "5,400.0 us in 2 launches, 71.6% of the profile" in text and "21.2%  not in fused kernels" in text
    assert "needs a profile" in refusal("list", *DUMPS, "--sort", "time")


def test_names_with_a_tiling_key_and_fused_kernels_that_are_not_here(profile_of):
    profile = profile_of(f"{CAST}_1,2,1", f"{CAST},3,1", "autofused_other,10,1", "MatMul,5,1")
    document = run("list", PYTORCH, profile, "--sort", "launches", "--json").json
    assert [row["measured"] for row in document["kernels"]] == [{"launches": 2, "total_us": 5}, None, None]
    assert [(other["kernel"], other["time_share"]) for other in document["other_kernels"]] == [("autofused_other", 0.5)]
    assert [document["profile"][key] for key in ("kernels_us", "other_fused_us", "not_fused_us")] == [5, 10, 5]
    assert [row["kernel"] for row in ranking(PYTORCH, profile)[1][:2]] == ["autofused_other", CAST]


def test_a_profile_with_none_of_the_kernels_says_so(profile_of):
    for command in ("list", "tiling"):
        assert "has none of these kernels" in run(command, PYTORCH, profile_of("autofused_other,1,1")).out
        assert "has no fused kernel" in run(command, profile_of("MatMul,1,1")).out


def test_picking_a_kernel_keeps_its_share_of_the_whole():
    document = run("tiling", SLOW, "--kernel", "gelu", "--json").json
    assert [(row["kernel"], row["time_share"]) for row in document["ranking"]] == [("gelu_backward", 416 / 7541)]
    assert document["profile"]["not_fused_us"] == 1600


def test_the_two_tables_of_one_run_count_once_and_those_of_two_runs_add_up(profile_of, tmp_path):
    profile_of(f"{CAST},3,1", name="a/ASCEND_PROFILER_OUTPUT/kernel_details.csv")
    profile_of(f"{CAST},3,1", f"{CAST},9,1", name="a/PROF_1/mindstudio_profiler_output/op_summary_1.csv")
    profile_of(f"{CAST},3,1", name="copy.csv")
    profile_of(f"{CAST},4,1", name="b/op_summary_2.csv")
    (tmp_path / "op_statistic.csv").write_text("OP Type,Total Time(us)\nAdd,4\n")
    document = run("list", tmp_path, "--json").json
    assert (document["profile"]["total_us"], len(document["profile"]["notes"]), len(document["skipped"])) == (7, 3, 1)


def test_a_profile_that_cannot_be_read_is_an_error_with_its_line(profile_of, tmp_path):
    profile_of("MatMul,slow,1")
    for command in ("list", "tiling"):
        result = run(command, SLOW / NAMES[0], LOG, tmp_path)
        assert result.status == 2 and "kernel_details.csv:2: expected a duration" in result.err


def test_the_ranking_by_time_with_what_could_be_gained():
    by, (first, *rest) = ranking(*DUMPS, LOG, PROFILE)
    assert (by, [row["kernel"] for row in (first, *rest)]) == ("time", NAMES)
    least = 512 * 65536 * (1 + 2) + 65536 * 2 + 512 * 2
    assert first["bytes_per_second"] == pytest.approx(least / 2700e-6)
    assert (first["cores"], first["cores_from"], first["available_cores"]) == (2, "profile", 48)
    assert (first["bound_by"], first["bound_from"]) == ("AIV_MTE2", "profile")
    assert (first["bound_share"], first["wastes"][0]) == (pytest.approx(0.96), "uses 2 of 48 cores")
    assert re.findall(r"(?m)^Kernel (\w+)", run("tiling", *DUMPS, LOG, PROFILE, "--kernel", "*").out) == NAMES


def test_with_no_profile_the_ranking_is_by_the_cost_of_all_launches(tmp_path):
    last = "".join(line for line in LOG.read_text().splitlines(True) if "[softmax_backward]" in line)
    (log := tmp_path / "run.log").write_text(LOG.read_text() + 9 * last)
    by, rows = ranking(*DUMPS, log)
    assert (by, [row["kernel"] for row in rows]) == ("cost", [NAMES[0], NAMES[2], NAMES[1]])
    assert {(row["measured"], row["bytes_per_second"], row["bound_from"]) for row in rows} == {
        (None, None, "cost model")
    }
    assert "loads (m)" in run("tiling", *DUMPS, log).out


def test_scripts_alone_are_ranked_by_their_bytes():
    by, rows = ranking(PYTORCH)
    assert (by, [row["least_bytes"] for row in rows[1:]]) == ("bytes", [3 * 6 * 9 * 4, 4 * 4])
    assert rows[1]["source_lines"] and "3 kernels have no final dumps" in run("tiling", PYTORCH).out


def test_a_small_kernel_that_is_called_often_goes_before_a_larger_one():
    kernels = [KernelTiling("large", least_bytes=100, calls=1), KernelTiling("small", least_bytes=30, calls=4)]
    assert [row.kernel for row in ranked(kernels, None, None)[0]] == ["small", "large"]


def test_no_rate_is_given_where_the_launches_may_have_other_shapes(profile_of):
    def rate(*args):
        return ranking(*args)[1][0]["bytes_per_second"]

    kernel, traced = SLOW / "gelu_backward", DATA / "pytorch" / "outer_product"
    assert rate(kernel, LOG, profile_of("gelu_backward,100,48")) == pytest.approx(4096 * 4096 * 6 / 100e-6)
    assert rate(kernel, LOG, profile_of("gelu_backward,100,48", "gelu_backward,1,2")) is None
    assert rate(kernel, LOG, profile_of("gelu_backward,100,7")) is None
    shaped = profile_of("gelu_backward,100,48,4096", "gelu_backward,50,48,2048", more=",Input Shapes")
    assert rate(kernel, LOG, shaped) is None
    assert rate(kernel, profile_of("gelu_backward,100,48")) is None
    [row] = ranking(traced)[1]
    assert row["shape_from"] == "traced" and rate(traced, profile_of(f"{row['kernel']},1,1")) is None


def test_a_prediction_is_marked_and_gives_way_to_what_was_measured(profile_of):
    options = SLOW / "softmax_backward", "--set", "s0=6,s1=43", "--cores", 48, "--arch", 2201
    [row] = ranking(*options)[1]
    assert (row["cores"], row["cores_from"], row["wastes_from"]) == (3, "predicted", "predicted")
    [row] = ranking(*options, profile_of("softmax_backward,5,9"))[1]
    assert (row["wastes"], row["wastes_from"]) == (["uses 9 of 48 cores"], "profile")


def test_the_ranking_fits_80_columns_and_keeps_its_wastes():
    lines = ranking_lines(ascir_dump.tiling(SLOW).ranking, "time", 80)
    assert max(map(len, lines)) <= 80 and any("uses 2 of 48 cores" in line for line in lines)


def test_a_log_alone_as_a_file_gzipped_or_in_a_folder_of_pieces(tmp_path):
    text = LOG.read_text()
    middle = text.index("\n", text.index("The value of ub_size")) + 1
    (plog := tmp_path / "plog").mkdir()
    (plog / "plog-7_001.log.gz").write_bytes(gzip.compress(text[:middle].encode()))
    (plog / "plog-7_002.log").write_text(text[middle:])
    for args in ([LOG], [plog], ["--log", plog], [*DUMPS, plog, "--cores", 48], [*DUMPS, "--log", plog]):
        [launch] = run("tiling", *args, "--kernel", "dequantize", "--json").json["launches"]
        [winner] = launch["candidates"]
        assert (winner["chosen"], winner["sizes"]) == (True, {"z1t_size": 7288, "z0z1Tb_size": 2556})
        assert (launch["set"], launch["arch"], winner["wastes"][0]) == ({"s0": 512}, "2201", "uses 2 of 48 cores")
    assert [other["logged_launches"] for other in run("list", LOG, "--json").json["other_kernels"]] == [1, 1, 1]


def test_a_named_log_that_is_of_no_use_is_an_error_and_one_that_lies_there_is_not(tmp_path):
    folder = copied("slow", tmp_path / "slow")
    (folder / "plog.txt").write_text(LOG.read_text().replace("ub_size is 95776", "ub_size is 5"))
    (folder / "old.log.gz").write_text("not gzipped")
    (folder / "quiet.log").write_text("[INFO] hello\n")
    result = run("tiling", folder)
    assert result.status == 0 and "a log is not used" in result.out and "old.log.gz cannot be read" in result.out
    assert "is not from the compile" in refusal("tiling", folder, folder / "plog.txt")
    assert "cannot be read" in refusal("tiling", folder / "old.log.gz")
    assert "ASCEND_GLOBAL_LOG_LEVEL=1" in refusal("tiling", folder / "quiet.log")


def test_a_log_that_lies_in_the_folder_narrows_no_verdict_and_no_what_if():
    folder = EXAMPLES / "softmax"
    assert [launch["outcome"] for launch in run("tiling", folder, "--json").json["launches"]] == ["chosen"] * 2
    [launch] = run("tiling", folder, "--set", "s0=4,s1=8192", "--json").json["launches"]
    assert launch["outcome"] is None
    assert "16 of 16 dumps run" in run("verify", folder).out


def test_the_library_gives_what_the_commands_print():
    assert ascir_dump.tiling(SLOW).model_dump(mode="json") == run("tiling", SLOW, "--json").json
    listed = ascir_dump.list_kernels(SLOW, sort="time").model_dump(mode="json")
    assert listed == run("list", SLOW, "--sort", "time", "--json").json
    [kernel] = ascir_dump.kernels(SLOW, kernel="gelu")
    for profile in (PROFILE, SLOW):
        assert ascir_dump.tiling(kernel, log=LOG, profile=profile).ranking[0].measured.total_us == 416
    with pytest.raises(ascir_dump.InputError, match="holds no op_summary"):
        ascir_dump.tiling(kernel, profile=PYTORCH)


@pytest.mark.parametrize("command", ["check", "verify"])
def test_a_named_log_and_profile_change_no_verdict(command):
    slow = EXAMPLES / "slow"
    result = run(command, EXAMPLES / "row_sum", slow / "plog.txt", slow / "op_summary_invented.csv", "--json")
    assert (result.status, result.json["skipped"]) == (0, [])


def test_with_no_shape_given_a_pytorch_kernel_is_tiled_at_its_traced_sizes(tmp_path):
    """Another kernel's dumps stand in for its own."""
    model = DATA / "pytorch" / "outer_product"
    [kernel] = ascir_dump.kernels(model)
    (dumps := tmp_path / "ascgen_dump_pid_1" / kernel.name).mkdir(parents=True)
    for file in (SLOW / "gelu_backward").iterdir():
        (dumps / file.name).write_text(re.sub(r"\bs([01])\b", r"ks\1", file.read_text()))
    [launch] = run("tiling", model, tmp_path, "--json").json["launches"]
    assert launch["set"] == run("run", model, "--json").json["set"] and "PyTorch traced" in launch["notes"][-1]


@pytest.mark.parametrize(("cores", "noted"), [(48, False), (7, True)])
def test_predicted_sizes_that_the_profile_contradicts_are_said_to_be_so(cores, noted, tmp_path):
    (table := tmp_path / "op_summary.csv").write_text(f"Op Name,Task Duration(us),Block Dim\ngelu_backward,5,{cores}\n")
    said = run("tiling", EXAMPLES / "slow" / "gelu_backward", table, "--set", "s0=4096,s1=4096").out
    assert ("are not those that ran" in said) == noted
