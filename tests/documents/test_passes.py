import shutil
from os.path import basename

from ascir_dump.compiles.files import kernels_in
from tests.support import EXAMPLES, only, refusal, run

COMPILE = EXAMPLES / "bias_gelu"
START = "AutoFuseBeforeRemoveDanglingNodes"


def counters(folder):
    dumps = run("passes", folder, "--json").json["dumps"]
    return {int(basename(d["file"])[9:14]): d["parent"] and int(basename(d["parent"])[9:14]) for d in dumps}


def test_the_family_tree():
    assert counters(COMPILE) == {0: None, 1: 0, 2: 1, 3: 2, 4: 3, 5: 4, 6: 5, 7: 6, 8: 6, 9: 7, 10: 8, 11: 7, 12: 7}


def test_missing_parents_are_bridged(tmp_path):
    for seq in (1, 6, 12):
        shutil.copy(only(COMPILE, f"ascgraph_{seq:05}_*"), tmp_path)
    assert counters(tmp_path) == {1: None, 6: 1, 12: 6}


def test_any_level_of_the_tree_with_its_neighbours(tmp_path):
    folder = shutil.copytree(COMPILE, tmp_path / "autofuse_compile_debug" / "ascgen_dump_pid_7" / "fused")
    for name in ("ge_onnx_00001_x.pbtxt", "py_code_x.py", "api_param_00000_x.txt", "log.txt"):
        (folder / name).write_text("not a graph")
    for level in (tmp_path, folder.parent, folder):
        result = run("passes", level)
        assert (result.status, result.err) == (0, "") and result.out.startswith("Kernel fused: 13 dumps")


def kernels(*names):
    files = [f"ascgraph_{seq:05}_{name}_0.txt" for seq, name in names]
    return {(kernel.name, *(file.name.seq for file in kernel.files)) for kernel in kernels_in("", files)}


def test_kernels_whose_names_extend_each_other_and_whose_counters_restart():
    names = [(0, f"a_{START}"), (0, f"a_0_{START}"), (1, "a_0_BeforeAutoSchedule"), (1, "a_0_AfterMergeAxis")]
    assert kernels(*names, (2, "a_0_0_BeforeAutoSchedule")) == {("a", 0, 1), ("a_0", 0, 1, 2)}


def test_one_kernel_compiled_twice():
    names = [(0, f"k_{START}"), (1, "k_0_BeforeAutoSchedule"), (2, f"k_{START}"), (3, "k_0_BeforeAutoSchedule")]
    assert kernels(*names) == {("k", 0, 1), ("k", 2, 3)}


def test_a_name_that_changes_on_the_way():
    long = "3d.conv-" + "x" * 70
    names = [
        "inner_AfterDeserialize",
        f"{long}_{START}",
        f"{long[:60]}_AfterGraphPass",
        f"t_3d_conv_{'x' * 52}_0_B0Y0_AfterDoTiling",
    ]
    assert kernels(*enumerate(names)) == {(long, 0, 1, 2, 3)}


def test_each_step_says_what_changed_and_the_others_are_folded():
    out = run("passes", COMPILE).out
    assert "00007 AfterDoTiling 0_B0Y0 (cores over z0, tiles z0): z0 split into z0T × z0t, z0T into z0TB × z0Tb" in out
    assert "# unchanged in 00002 AfterDtypeConsistency" in out


def test_a_finding_is_marked_where_it_first_appears():
    lines = run("passes", EXAMPLES / "wrap_bytes" / "bad").out.splitlines()
    [marked] = [number for number, line in enumerate(lines) if "✗" in line]
    assert "00002 AfterDtypeConsistency" in lines[marked - 1]


def test_a_dropped_tiling(tmp_path):
    folder = shutil.copytree(COMPILE, tmp_path / "run")
    only(folder, "*S0G0C1*").unlink()
    assert "dropped: 00008 AfterDoTiling 0_B0Y1" in run("passes", folder).out


def test_many_kernels_get_a_line_each(tmp_path):
    for number in range(3):
        shutil.copytree(COMPILE, tmp_path / str(number))
    shutil.copytree(EXAMPLES / "wrap_bytes" / "bad", tmp_path / "bad")
    assert "4 kernels. `list` shows what each computes, and --kernel NAME opens one." in run("passes", tmp_path).out
    assert run("passes", tmp_path, "--kernel", "wrap_bytes").out.count("Kernel ") == 1
    assert "did you mean wrap_bytes" in refusal(tmp_path, "--kernel", "warp_bytes")


def test_a_file_that_the_compiler_did_not_name_is_a_kernel_of_its_own():
    assert "flat-9.0.txt" in run("passes", EXAMPLES / "forms").out
    assert run("passes", EXAMPLES / "forms", "--kernel", "flat-9.0.txt").out.startswith("Kernel flat-9.0.txt: 1 dump")


def test_one_nodes_history():
    out = run("passes", EXAMPLES / "wrap_bytes" / "bad", "--node", "unsigned").out
    for event in (
        "appears as [2] Cast(load_0)",
        "AfterDtypeConsistency: dtype u8 → i16",
        "fused into wrap_bytes_0_B0Y2",
    ):
        assert event in out
    assert "removed; add_0 now reads load_1" in run("passes", COMPILE, "--node", "broadcast_0").out
    assert "did you mean gelu_0" in refusal("passes", COMPILE, "--node", "gelu0")
