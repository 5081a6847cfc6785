"""`run --expect` passes only what it has compared, as the user saved it."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors import deserialize
from safetensors.numpy import save_file

import ascir_dump
from tests.small_graphs import graph, loaded, node, stored
from tests.support import EXAMPLES, refusal, run

X = np.array([1.5, -2.25, 300], ml_dtypes.bfloat16)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def doubled(dtype):
    return graph({"z0": 3}, loaded("x", dtype=dtype), node("twice", "Add", "x", "x"), stored("twice"), stored("x", 1))


def status(dtype, file="io.npz", **arrays):
    if arrays:
        np.savez(file, **arrays)
    return run("run", "-", "--expect", file, stdin=doubled(dtype)).status


@pytest.mark.parametrize(("dtype", "value"), [("i32", 2**30 + 7), ("f16", 45_000.0)])
def test_the_reference_is_not_cast_to_the_graphs_dtype(dtype, value):
    x = np.array([1, 2, value])
    assert (status(dtype, in0=x, out0=2 * x), status(dtype, in0=x // 4, out0=2 * (x // 4))) == (1, 0)


@pytest.mark.parametrize("saved_as", [np.int16, np.uint16, "V2"])
def test_bf16_is_read_from_its_bits(saved_as):
    assert status("bf16", in0=X.view(saved_as), out0=(X + X).view(saved_as), out1=X.astype(np.float32)) == 0


def test_untyped_bf16_is_no_f16():
    assert status("f16", in0=X.view("V2"), out1=X.astype(np.float32)) == 0


def test_safetensors_open_and_a_pytorch_file_says_how_to_save_it(tmp_path):
    save_file({"in0": X, "out0": X + X}, "io.safetensors")
    save_file({"in0": X, "out0": X}, "off.safetensors")
    assert (status("bf16", "io.safetensors"), status("bf16", "off.safetensors")) == (0, 1)
    (tmp_path / "cut.safetensors").write_bytes((tmp_path / "io.safetensors").read_bytes()[:-3])
    assert "cannot be read as safetensors" in refusal("run", "-", "--expect", "cut.safetensors", stdin=doubled("bf16"))
    assert "safetensors.torch.save_file" in refusal("run", "-", "--input", "io.pt", stdin=doubled("bf16"))


@pytest.mark.parametrize(
    ("dtype", "held_as", "saved_as"),
    [
        ("f16", np.float16, "F16"),
        ("i1", np.bool_, "BOOL"),
        ("bf16", ml_dtypes.bfloat16, "BF16"),
        ("DT_FLOAT8_E4M3FN", ml_dtypes.float8_e4m3fn, "F8_E4M3"),
        ("DT_FLOAT8_E5M2", ml_dtypes.float8_e5m2, "F8_E5M2"),
    ],
)
def test_safetensors_are_read_and_written_in_their_own_dtype(dtype, held_as, saved_as):
    save_file({"in0": (x := np.array([1.5, 0, -3]).astype(held_as))}, "in.safetensors")
    assert run("run", "-", "--input", "in.safetensors", "-o", "out.safetensors", stdin=doubled(dtype)).status == 0
    tensors = dict(deserialize(Path("out.safetensors").read_bytes()))
    assert tensors["out1"] == {"dtype": saved_as, "shape": [3], "data": x.tobytes()}
    assert run("run", "-", "--input", "in.safetensors", "--expect", "out.safetensors", stdin=doubled(dtype)).status == 0


def test_a_tensor_of_a_dtype_that_we_lack_is_refused_only_if_it_is_used():
    def save(plain, lacking):
        first = {"dtype": "BF16", "shape": [3], "data_offsets": [0, 6]}
        second = {"dtype": "F8_E4M3FNUZ", "shape": [3], "data_offsets": [6, 9]}
        header = json.dumps({plain: first, lacking: second}).encode()
        Path("io.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + X.tobytes() + bytes(3))

    save("in0", "scales")
    assert run("run", "-", "--input", "io.safetensors", stdin=doubled("bf16")).status == 0
    save("scales", "in0")
    assert "of the type F8_E4M3FNUZ" in refusal("run", "-", "--input", "io.safetensors", stdin=doubled("bf16"))


@pytest.mark.parametrize(("name", "expected"), [("out1", 0), ("out_1", 3), ("out2", 3), ("in1", 0)])
def test_an_array_that_nothing_uses_beside_an_output_with_none_is_no_pass(name, expected):
    x = np.arange(3.0)
    assert status("f32", in0=x, out0=2 * x, **{name: x}) == expected


def test_an_input_that_does_not_fit_its_dtype_gets_a_note():
    notes = ascir_dump.run(doubled("i8").graph, [[1, 2, 300]]).document.notes
    assert notes == ["in0 holds 300, which is changed to fit the graph's i8"]


def test_a_launch_is_run_tile_by_tile_and_a_wrong_one_fails():
    softmax = EXAMPLES / "softmax"
    statuses = [run("run", softmax, "--log", softmax / "4x8192.log", *how).status for how in ([], ["--whole"])]
    assert statuses == [1, 0]
