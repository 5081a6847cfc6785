"""`run` against NumPy."""

import pickle
import random
import shutil

import ml_dtypes
import numpy as np
import pytest

from tests.support import DATA, EXAMPLES, FORMS, GRAPH, Draft, only, refusal, run, unscheduled

RNG = np.random.default_rng(0)
X, BIAS = RNG.normal(size=(37, 100)).astype(np.float32), RNG.normal(size=100).astype(np.float32)
RELU = np.maximum(X + BIAS, 0)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("io.npz", in0=X, in1=BIAS, out0=RELU)


def outputs(path, inputs, *options, stdin=None, status=0):
    np.savez("in.npz", **{f"in{number}": array for number, array in enumerate(inputs)})
    result = run("run", path, "--input", "in.npz", "-o", "out.npz", *options, stdin=stdin)
    assert result.status == status, result.err
    return dict(np.load("out.npz"))


def stages(folder):
    """Each dump as whole tensors, and each that has tiles tile by tile too."""
    files = [file for file in sorted((EXAMPLES / folder).glob("ascgraph_*")) if "Subgraph" not in file.name]
    return [(file, "--whole") for file in files] + [
        (file, "--tiled") for file in files if "TILE_IN" in file.read_text()
    ]


@pytest.mark.parametrize("name", ["embedding_scale", "square_transpose", "concat_then_scale"])
def test_every_stage_gives_the_answers_that_numpy_worked_out(name):
    truth = np.load(DATA / "truth" / f"{name}.npz")
    for file, *options in stages(name):
        found = outputs(file, [truth[key] for key in sorted(truth) if key.startswith("in")], *options)
        np.testing.assert_allclose(found["out0"], truth["out0"], 1e-5, 1e-5, err_msg=file.name)


def test_a_reduce_across_cores_runs_with_its_partner_at_every_stage():
    for file, *options in stages("row_sum"):
        np.testing.assert_allclose(
            outputs(file, [X], *options)["out0"].ravel(), np.abs(X).sum(1), 1e-5, err_msg=file.name
        )


@pytest.mark.parametrize("seed", range(12))
def test_any_tile_sizes_give_the_same_sum(seed):
    rng = random.Random(seed)
    x = RNG.normal(size=(rng.randint(1, 20), rng.randint(1, 60))).astype(np.float32)
    sizes = ",".join(
        f"{name}={rng.randint(1, 9)}" for name in ("z0t_size", "z1t_size", "z1Tt_size", "Rmt_size", "At_size")
    )
    found = outputs(EXAMPLES / "row_sum", [x], "--stage", "S1G1", "--tiled", "--set", sizes)
    np.testing.assert_allclose(found["out0"].ravel(), np.abs(x).sum(1), 1e-5)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


def test_a_softmax_that_tiles_its_own_axis_normalises_each_tile():
    options = "--stage", "C1", "--set", "z1t_size=64"
    np.testing.assert_allclose(outputs(EXAMPLES / "softmax", [X], *options, "--whole")["out0"], softmax(X / 2), 1e-5)
    by_tile = np.hstack([softmax(X[:, :64] / 2), softmax(X[:, 64:] / 2)])
    np.testing.assert_allclose(outputs(EXAMPLES / "softmax", [X], *options, status=1)["out0"], by_tile, 1e-5)


def test_a_matmul_runs_with_the_group_after_it():
    x, w = RNG.normal(size=(32, 48)).astype(np.float16), RNG.normal(size=(64, 48)).astype(np.float16)
    expected = np.maximum(x.astype(np.float64) @ w.T, 0)
    for file in (EXAMPLES / "dense_relu").iterdir():
        np.testing.assert_allclose(outputs(file, [x, w])["out0"], expected, 2e-3, 2e-3)


def test_every_form_of_a_graph_gives_the_same_numbers():
    names = ["verbose.txt", "plain.txt", "graph.pbtxt", "flat-9.0.txt", "flat-8.5.txt", "builder.py"]
    sizes = run("run", EXAMPLES / "bias_gelu", "--json").json
    firsts = [run("run", FORMS / name, "--json").json["outputs"][0]["first"] for name in names]
    assert all(first == pytest.approx(sizes["outputs"][0]["first"], rel=1e-2) for first in firsts)


@pytest.mark.parametrize("options", [(), ("--tiled",), ("--tiled", "--set", "z0t_size=5,z0Tb_size=3")])
def test_the_arrays_settle_the_sizes_and_any_node_can_be_asked_for(options):
    found = outputs(GRAPH, [X, BIAS], "--node", "add", "--node", "spread", "--node", "store", "--node", "x", *options)
    assert found["out0"].dtype == np.float32
    for name, expected in (("out0", RELU), ("store", RELU), ("add", X + BIAS), ("spread", X * 0 + BIAS), ("x", X)):
        np.testing.assert_array_equal(found[name], expected)


def test_a_node_in_a_body_can_be_asked_for_without_its_prefix():
    found = outputs(EXAMPLES / "softmax", [X], "--stage", "C0", "--node", "mul_0")
    np.testing.assert_array_equal(found["graph0/mul_0"], X / 2)


def test_a_large_kept_tensor_is_not_written_over():
    x = RNG.normal(size=(1000, 100)).astype(np.float32)
    draft = Draft.of()
    draft.node("relu")["op"] = "Abs"
    np.testing.assert_array_equal(outputs("-", [x, BIAS], "--node", "add", stdin=draft)["add"], x + BIAS)


def test_single_arrays_raw_bytes_and_other_layouts_are_taken():
    np.save("x.npy", np.asfortranarray(X).astype(">f8"))
    BIAS.tofile("bias.bin")
    RELU.tofile("device.bin")
    result = run("run", GRAPH, "--input", "0=x.npy", "--input", "1=bias.bin", "--expect", "device.bin")
    assert result.status == 0 and "agrees: out0 with device.bin, in 3,700 cells" in result.out


def through(op, dtype, store=None):
    shape = (50, 192)
    return unscheduled(
        ("x", "Data", [], shape, {"dtype": dtype}),
        ("load", "Load", ["x"], shape, {"dtype": dtype}),
        ("step", op, ["load"], shape, {"dtype": dtype}),
        ("store", "Store", ["step"], shape, {"dtype": dtype, **(store or {})}),
        ("out", "Output", ["store"]),
    )


def test_bf16_is_rounded_and_saved_as_float32():
    x = RNG.normal(size=(50, 192)).astype(ml_dtypes.bfloat16)
    found = outputs("-", [x], stdin=through("Exp", "bf16"))["out0"]
    assert found.dtype == np.float32
    np.testing.assert_array_equal(found, np.exp(x.astype(np.float32)).astype(ml_dtypes.bfloat16).astype(np.float32))


def test_cells_that_are_never_written_are_0_and_are_not_compared():
    x, draft = RNG.normal(size=(50, 192)).astype(np.float32), through("Neg", "f32", {"strides": [200, 1]})
    found = outputs("-", [x], stdin=draft)["out0"]
    np.testing.assert_array_equal(found, np.pad(-x, [(0, 0), (0, 8)]))
    np.save("eager.npy", np.pad(-x, [(0, 0), (0, 8)], constant_values=7))
    result = run("run", "-", "--input", "in.npz", "--expect", "eager.npy", stdin=draft)
    assert result.status == 0 and "400 not written" in result.out


def test_it_names_the_first_node_that_yields_nan_or_inf():
    np.save("x.npy", np.linspace(-1, 0, 9600))
    document = run("run", "-", "--input", "x.npy", "--json", stdin=through("Ln", "f32")).json
    assert {(entry["kind"], entry["node"]) for entry in document["not_finite"]} == {("NaN", "step"), ("inf", "step")}
    assert (document["outputs"][0]["nan"], document["outputs"][0]["inf"]) == (9599, 1)


def compared(expected, *options):
    np.save("eager.npy", expected)
    result = run("run", GRAPH, "--input", "io.npz", "--expect", "0=eager.npy", "--json", *options)
    return result.status, result.json["expected"][0]


def test_expect_says_how_many_cells_differ_the_worst_and_the_pattern():
    off = RELU.copy()
    off[:, 96:] += 1
    off[5, 97] += 1
    status, found = compared(off)
    assert (status, found["differing"], found["worst"]["index"]) == (1, 37 * 4, [5, 97])
    assert found["pattern"] == "only columns 96 to 99"
    assert compared(off, "--atol", 2.5)[0] == 0
    assert (compared(RELU * 1.01)[0], compared(RELU * 1.01, "--rtol", 0.02)[0]) == (1, 0)


def test_expect_knows_the_last_tile_once_the_tile_sizes_are_given():
    off = RELU.copy()
    off[32:] = 9
    assert compared(off, "--whole")[1]["pattern"] == "only rows 32 to 36"
    assert "only the last tile of z0" in compared(off, "--set", "z0t_size=16,z0Tb_size=2")[1]["pattern"]


def test_one_file_serves_both_options_even_if_it_is_given_once():
    assert run("run", GRAPH, "--expect", "io.npz", "--json").json["seed"] is None


def test_the_same_seed_gives_the_same_numbers():
    first, again, other = (run("run", GRAPH, "--seed", seed, "--json").json["outputs"] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"in0": X}, "no array is given for in1"),
        ({"in0": X, "in1": BIAS[:99]}, "in1 has 99 elements (99), and the graph needs 100"),
        ({"in0": X, "in1": np.zeros(101)}, "in1 has 101 elements"),
        ({"in0": X[:0], "in1": BIAS}, "in0 is empty"),
        ({"in0": X.ravel()[:150], "in1": BIAS}, "in0 has 150 elements"),
        ({"in0": X, "in1": np.array([{}] * 100)}, "pickled"),
        ({"in0": X, "in1": BIAS * 1j}, "not real numbers"),
        ({"arr_0": X}, "has no array named in0, in1, …; it has: arr_0"),
    ],
)
def test_unusable_arrays_are_refused(arrays, message):
    np.savez("bad.npz", **arrays)
    assert message in refusal("run", GRAPH, "--input", "bad.npz")


class Bomb:
    def __reduce__(self):
        return open, ("exploded", "w")


def test_a_pickle_is_never_loaded(tmp_path):
    (tmp_path / "x.npy").write_bytes(pickle.dumps(Bomb()))
    np.save("y.npy", np.array([Bomb()]))
    for file in ("x.npy", "y.npy"):
        assert "never loaded" in refusal("run", GRAPH, "--input", f"0={file}")
    assert not (tmp_path / "exploded").exists()


def test_a_damaged_or_missing_file_is_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes((tmp_path / "io.npz").read_bytes()[:500])
    (tmp_path / "odd.bin").write_bytes(b"12345")
    assert "cut.npz: is not a complete NumPy file" in refusal("run", GRAPH, "--input", "cut.npz")
    assert "none.npy: cannot be read" in refusal("run", GRAPH, "--input", "0=none.npy")
    assert "say which it is, as in 0=odd.bin" in refusal("run", GRAPH, "--input", "odd.bin")
    assert "the graph has no in7" in refusal("run", GRAPH, "--input", "io.npz", "--input", "7=odd.bin")


def test_an_index_out_of_range_is_an_error_at_its_node():
    np.savez("in.npz", in0=np.ones((5, 18)), in1=np.array([0, 5]))
    message = refusal("run", EXAMPLES / "embedding_scale", "--input", "in.npz")
    assert "`gather_0` gets the index 5, out of the range 0 to 4" in message


def test_sizes_that_the_arrays_leave_open_are_asked_for():
    np.save("flat.npy", X.ravel())
    assert "add --set s0=N,s1=N" in refusal("run", EXAMPLES / "row_sum", "--input", "flat.npy")
    assert run("run", EXAMPLES / "row_sum", "--input", "flat.npy", "--set", "s1=100", "--json").json["set"]["s0"] == 37


def test_what_cannot_be_run_is_refused_with_the_reason(tmp_path):
    assert "we do not know what Welford computes" in refusal("run", "-", stdin=through("Welford", "f32"))
    assert "it is not tiled yet" in refusal("run", EXAMPLES / "row_sum", "--tiled")
    assert "the limit is" in refusal("run", GRAPH, "--set", "s0=4000000000")
    assert "the limit is" in refusal(
        "run", EXAMPLES / "softmax", "--stage", "C1", "--tiled", "--set", "s0=9000,s1=999,z1t_size=1"
    )
    alone = shutil.copy(only(EXAMPLES / "row_sum", "*S1G1C0*"), tmp_path)
    assert "no dump that writes that lies beside it" in refusal("run", alone)


def test_an_input_is_never_written_over():
    assert "is the input" in refusal("run", GRAPH, "--input", "io.npz", "-o", "io.npz")


def test_what_could_pass_for_a_fault_or_for_a_pass_gets_a_note():
    np.savez("odd.npz", in0=X, in1=BIAS, in2=BIAS, out0=RELU.T, out1=RELU)
    notes = " ".join(run("run", GRAPH, "--expect", "odd.npz", "--whole").out.splitlines())
    for part in ("play no part", "in2 is not used", "out1 is not compared", "out0 is given as (100, 37)"):
        assert part in notes
    np.save("eager.npy", RELU)
    assert "no --input is given" in run("run", GRAPH, "--expect", "eager.npy").out
    assert "OUT.npz" in run("run", GRAPH, "-o", "x.npy").err
