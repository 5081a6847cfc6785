"""Files that are out of their place, that this release does not know, or that are too large."""

import os

import numpy as np
import pytest
from safetensors.numpy import save_file

from ascir_dump import limits
from tests.compiles.test_kernels import parents
from tests.pytorch_folders import OUTER, copy_of, edit, verdict
from tests.support import EXAMPLES, GRAPH, copied, only, refusal, run


@pytest.mark.parametrize("label", ["AfterDtypeConsistency", "AfterGraphPass", "AfterMergeAxis"])
def test_a_dump_of_an_unknown_pass_lies_between_its_neighbours(label, tmp_path):
    path = only(folder := copied("bias_gelu", tmp_path / "k"), f"*{label}*")
    path.rename(path.with_name(path.name.replace(label, "AfterNewPass")))
    assert parents(folder) == parents(EXAMPLES / "bias_gelu")


def test_only_one_of_two_equal_scripts_is_the_first_stage_of_a_compile(tmp_path):
    folder = copied("bias_gelu", tmp_path / "dumps")
    for name in ("one.py", "two.py"):
        (tmp_path / name).write_text(run("convert", only(folder, "*00000*"), "--to", "py").out)
    rows = run("list", folder, tmp_path / "one.py", tmp_path / "two.py", "--json").json["kernels"]
    assert sorted(row["dumps"] for row in rows) == [1, 1 + len(list(folder.iterdir()))]


def test_a_benchmark_in_other_symbols_than_the_loop_ir_gives_way_to_the_call(tmp_path):
    edit(only(folder := copy_of(OUTER, tmp_path), "*/benchmark.py"), ("s97", "s3"), ("s52", "s4"))
    kernel = verdict(folder)
    assert (kernel["verdict"], kernel["set"]) == ("agrees", verdict(OUTER)["set"])


def test_arrays_are_refused_before_they_fill_the_memory(tmp_path):
    save_file({"in0": np.ones(7, np.float32)}, file := tmp_path / "x.safetensors")
    os.truncate(file, 17 * limits.RUN_ELEMENTS)
    assert "limit" in refusal("run", GRAPH, "--input", file)
