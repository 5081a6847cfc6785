"""Folders of torch_npu at the levels `front-end` and `call`: sound as they are, and wrong after each edit."""

import re

import pytest

from tests.pytorch_folders import copy_of, edit, edited, reason
from tests.support import DATA, only, run

FOLDERS = DATA / "torch_npu"
CODE = "output_code.py"


def faults(folder):
    result = run("verify", folder, "--json")
    assert result.status == 1, result.out
    return [fault for kernel in result.json["kernels"] for fault in kernel["faults"]]


@pytest.mark.parametrize("name", sorted(folder.name for folder in FOLDERS.iterdir()))
def test_a_sound_folder_agrees(name):
    result = run("verify", FOLDERS / name, "--json")
    called = [kernel for kernel in result.json["kernels"] if "_transpose_" not in kernel["kernel"]]
    assert (result.status, {tuple(kernel["levels"]) for kernel in called}) == (0, {("front-end", "call")})


@pytest.mark.parametrize(
    ("name", "kernel", "old", "new", "node"),
    [
        ("cat_halves", "cat_slice", "[load.y, load1.y]", "[load1.y, load.y]", None),
        ("cat_halves", "cat_slice", "offset = 6", "offset = 5", None),
        ("cat_halves", "cat_slice", "offset = 6", "offset = 7", "load"),
        ("linear_relu", "addmm", "transpose_x2 = False", "transpose_x2 = True", None),
        ("linear_relu", "addmm", "ops.Relu(", "ops.Abs(", "relu"),
        ("host_scalars", "mul_add", "ops.Add(", "ops.Sub(", "add"),
        ("negative_rows", "neg_index", "ops.Neg(", "ops.Abs(", None),
        ("two_copies", "transpose_049b", "load.y.axis = [a1, a0, a2]", "load.y.axis = [a0, a2, a1]", None),
    ],
)
def test_an_edit_of_a_script_is_found(name, kernel, old, new, node, tmp_path):
    [found, *_] = faults(edited(FOLDERS / name, tmp_path, f"*{kernel}*/asc_graph.py", (old, new)))
    assert found["level"] == "front-end"
    assert node is None or found["nodes"][0] == f"graph_hint/{node}"


def test_a_load_that_leaves_its_buffer_is_a_fault_with_no_loop_body(tmp_path):
    folder = edited(FOLDERS / "cat_halves", tmp_path, "*cat_slice*/asc_graph.py", ("offset = 6", "offset = 7"))
    [found] = faults(folder)
    assert re.search(r"element 48\b", found["message"]), found["message"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("host_scalars", "arg3_1.item(), arg4_1.item(), buf0", "arg4_1.item(), arg3_1.item(), buf0"),
        ("host_scalars", "buf0, s27, s77)", "buf0, s27, s27)"),
        ("two_copies", "(arg1_1, buf_cse_t0, buf_cse_t1, buf0", "(buf_cse_t0, arg1_1, buf_cse_t1, buf0"),
    ],
)
def test_an_edit_of_a_call_is_found(name, old, new, tmp_path):
    assert faults(edited(FOLDERS / name, tmp_path, CODE, (old, new)))


def test_a_kernel_is_not_judged_without_the_script_of_its_copy(tmp_path):
    folder = copy_of(FOLDERS / "two_copies", tmp_path)
    only(folder, "*transpose_049b*/asc_graph.py").unlink()
    result = run("verify", folder, "--kernel", "e517c1", "--json")
    assert (result.status, result.json["kernels"][0]["verdict"]) == (2, "unverified")


def test_a_gradient_norm_is_judged_on_a_part_of_its_loop(tmp_path):
    folder = copy_of(only(DATA / "pytorch" / "gradient_norm", "*"), tmp_path)
    [kernel] = run("verify", folder, "--json").json["kernels"]
    assert (kernel["verdict"], kernel["sampled"], "a part of its loops" in kernel["notes"][0]) == ("agrees", True, True)
    edit(only(folder, "*/asc_graph.py"), ("ops.Sum(", "ops.Mean("))
    assert faults(folder)[0]["level"] == "front-end"


def test_a_matmul_whose_result_has_no_layout_is_unverified(tmp_path):
    folder = edited(FOLDERS / "linear_relu", tmp_path, "ir_post_fusion.txt", ("buf0.layout", "#"), ("buf0_layout", "#"))
    assert "does not say which buffer it writes" in reason(folder)


def test_a_copy_is_stale_once_a_call_has_changed_its_source(tmp_path):
    folder = copy_of(FOLDERS / "two_copies", tmp_path)
    call = next(line for line in (folder / CODE).read_text().split("\n") if "buf_cse_t1, buf0" in line)
    edit(folder / CODE, (call, f"{call.replace('buf0', 'arg1_1')}\n{call}"))
    plain = (schedule := folder / "ir_post_fusion.txt").read_text()
    in_place = plain.replace("    buf0.users", "    buf0.mutations = ['arg1_1']\n    buf0.users")
    in_place = re.sub(r"(buf0.layout = )FixedLayout", r"\1MutationLayoutSHOULDREMOVE", in_place)
    schedule.write_text(re.sub(r"\b(op|buf)0", r"\g<1>9", in_place) + "\n\n\n" + plain)
    assert any("a copy of arg1_1 from before the call" in fault["message"] for fault in faults(folder))
