"""Which file holds which kernel's C++."""

import shutil
import subprocess
import sys

import pytest

import ascir_dump
from ascir_dump.compiles.kernel import Kernel
from ascir_dump.compiles.scan import scan
from tests.support import EXAMPLES, ROOT, refusal

ARGMAX, RMS = EXAMPLES / "argmax", EXAMPLES / "rms_norm_kernel"
NAME = "autofused__to_copy_add_mean_mul_pow_rsqrt_afca3acf9c26fbbcec427bd41bdc6efa"


def code_files(*paths):
    codes = (Kernel(kernel, "all").code for kernel in scan(map(str, paths)).kernels)
    return [code and code.source.file for code in codes]


def compile_in(folder, cpp="argmax_dyn_op_kernel.cpp"):
    shutil.copytree(ARGMAX, folder / "dumps", ignore=shutil.ignore_patterns("*.cpp", "*.h"))
    if cpp:
        (folder / "device").mkdir()
        return str(shutil.copy(ARGMAX / "argmax_dyn_op_kernel.cpp", folder / "device" / cpp))
    return None


def test_compiles_of_one_name_each_get_their_own(tmp_path):
    files = [compile_in(tmp_path / "a"), compile_in(tmp_path / "b", cpp=None), compile_in(tmp_path / "c")]
    assert code_files(tmp_path) == files


def test_dumps_that_have_left_their_kernels_folder(tmp_path):
    file = compile_in(tmp_path, "autofused_argmax_dyn_op_kernel.cpp")
    assert code_files(tmp_path) == [file]


def test_a_plain_kernel_cpp_goes_by_its_entry(tmp_path):
    file = compile_in(tmp_path / "a", "kernel.cpp")
    shutil.copytree(EXAMPLES / "row_sum", tmp_path / "b")
    assert code_files(tmp_path) == [file, None]


def test_cpp_may_be_given_apart_and_is_of_no_use_alone(tmp_path):
    file = compile_in(tmp_path)
    assert code_files(tmp_path / "dumps", file) == [file]
    assert "whose graph is not here" in refusal("verify", file)
    shutil.copytree(EXAMPLES / "row_sum", tmp_path / "device" / "other")
    assert [gap.file for gap in scan([str(tmp_path / "device")]).gaps] == [file]


@pytest.mark.parametrize("given", ["", "asc_graph.py", "asc_kernel.py"])
def test_a_script_and_the_cpp_beside_it_bring_each_other(given):
    assert code_files(RMS / given) == [str(RMS / "asc_kernel.py")]


@pytest.mark.parametrize("given", ["", "output_code.py", f"{NAME}/asc_graph.py"])
def test_a_cached_kernel_is_found_in_the_output_code(tmp_path, given):
    (tmp_path / NAME).mkdir()
    shutil.copy(RMS / "asc_graph.py", tmp_path / NAME)
    text = (RMS / "asc_kernel.py").read_text().replace("device_impl = ", f"{NAME}_artifacts['device_impl'] = r")
    (tmp_path / "output_code.py").write_text(text + "\ndef call(args):\n    return ()\n")
    assert code_files(tmp_path / given) == [str(tmp_path / "output_code.py")]


@pytest.mark.parametrize(
    "arguments", [["list", ARGMAX], ["explain", EXAMPLES / "graph.json", "add"], ["verify", EXAMPLES / "row_sum"]]
)
def test_the_parser_is_imported_only_to_read_cpp(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "ascir_dump", *arguments]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    assert "ascir_dump.compiles" in imports
    assert "tree_sitter" not in imports


@pytest.mark.parametrize(
    ("graph", "code", "joined"),
    [
        ("autofuse_pointwise_0_Abs_Add", "autofuse_pointwise_0__abs__add", True),
        ("autofuse_reduce_12_ReduceSumD", "autofuse_reduce_12__reduce_sum_d", True),
        ("autofuse_pointwise_0_Abs_Add", "autofuse_pointwise_1__abs__add", False),
        ("fused_1_23", "fused_12_3", False),
    ],
)
def test_the_cpp_has_ges_name_in_snake_case(tmp_path, graph, code, joined):
    for file in ARGMAX.iterdir():
        name = graph if file.suffix == ".txt" else code
        (tmp_path / file.name.replace("argmax_dyn", name)).write_text(file.read_text().replace("argmax_dyn", name))
    assert ascir_dump.verify(tmp_path).kernels[0].candidates_run == (2 if joined else 0)
