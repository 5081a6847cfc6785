"""`run` on a PyTorch kernel: its traced sizes, its tensors' strides, and a script of several graphs."""

import numpy as np
import pytest

import ascir_dump
from tests.pytorch_folders import FOLDERS, OUTER, SCRIPTS, edited
from tests.support import run

BIAS = FOLDERS / "transposed_bias"
GRAPHS = SCRIPTS / "sum_of_graphs.py"
chance = np.random.default_rng(0)


def normal(*shape, dtype=np.float16):
    return chance.normal(size=shape).astype(dtype)


def test_the_traced_sizes_are_the_default():
    assert run("run", OUTER, "--json").json["set"] == {"ks0": 4, "ks1": 7}
    assert run("run", OUTER, "--set", "ks0=9", "--json").json["set"] == {"ks0": 9, "ks1": 7}


def test_arrays_give_other_sizes():
    a, b = normal(3, dtype=np.float32), normal(11, dtype=np.float32)
    assert np.array_equal(ascir_dump.run(OUTER, [a, b]).arrays["out0"], np.outer(a, b))


def test_an_array_of_the_tensors_shape_is_laid_out_by_its_strides(tmp_path):
    x, bias = normal(3, 4, 5), normal(5, 3, 4)
    np.savez(tmp_path / "io.npz", in0=x, in1=bias, out0=x.transpose(2, 0, 1) + bias)
    assert run("run", BIAS, "--expect", tmp_path / "io.npz").status == 0
    assert np.array_equal(ascir_dump.run(BIAS, [x, bias]).arrays["out0"], x.transpose(2, 0, 1) + bias)


def test_a_transposed_input_is_laid_out_too_and_a_flat_array_is_the_buffer_itself():
    w = normal(6, 6, dtype=np.float32)
    for view in (w.T.copy(), w.ravel()):
        assert np.array_equal(ascir_dump.run(FOLDERS / "alias", [w, view]).arrays["out0"], (w + w.T) / 2)


def test_a_transposed_tensor_of_dynamic_shape_may_be_given_either_way(tmp_path):
    layout = "size=[s97, s52], stride=[s52, 1]"
    changes = (
        (layout, layout.replace("[s52, 1]", "[1, s97]")),
        ("store.y.strides = [ks1, 1]", "store.y.strides = [1, ks0]"),
    )
    folder = edited(OUTER, tmp_path, "*/asc_graph.py", *changes)
    a, b = normal(3, dtype=np.float32), normal(11, dtype=np.float32)
    for expected in (np.outer(a, b), np.outer(b, a)):
        np.savez(tmp_path / "io.npz", in0=a, in1=b, out0=expected)
        assert run("run", folder, "--expect", tmp_path / "io.npz").status == 0


def test_a_wrong_cell_has_the_tensors_index(tmp_path):
    x, bias = normal(3, 4, 5), normal(5, 3, 4)
    wrong = x.transpose(2, 0, 1) + bias
    wrong[4, 1, 2] += 1
    np.savez(tmp_path / "io.npz", in0=x, in1=bias, out0=wrong)
    [comparison] = run("run", BIAS, "--expect", tmp_path / "io.npz", "--json").json["expected"]
    assert (comparison["differing"], comparison["worst"]["index"]) == (1, [4, 1, 2])


def test_a_script_of_several_graphs_runs_whole():
    x, mask, count = normal(2, 5, 24), normal(2, 5), normal(2, 1) + 4
    found = ascir_dump.run(GRAPHS, [x, mask, count]).arrays
    assert list(found) == ["out0"]
    assert found["out0"] == pytest.approx((x.astype(float) * mask[..., None]).sum(1) / count, abs=2e-3)


def test_one_of_its_graphs_numbers_its_own_buffers(tmp_path):
    total, count = normal(2, 24), normal(2, 1) + 4
    graph = ascir_dump.load(GRAPHS, "graph1_hint")
    assert np.array_equal(ascir_dump.run(graph, [total, count]).arrays["out0"], total / count)
    np.savez(tmp_path / "io.npz", in0=total, in1=count, out0=total / count)
    assert run("run", GRAPHS, "--graph", "graph1_hint", "--expect", tmp_path / "io.npz").status == 0
