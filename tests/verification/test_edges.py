"""Faults that show only with certain values or dtypes, and what a finding says about them."""

import numpy as np
import pytest

import ascir_dump
from tests.pytorch_folders import OUTER, copy_of, fault, verdict
from tests.recordings import write_launch
from tests.small_graphs import graph, loaded, node, stored
from tests.support import DATA, copied
from tests.verification.test_front_end import chain
from tests.verification.test_stages import edit, verify


@pytest.mark.parametrize("bound", [5, 1000, -70_000, 2**20])
def test_an_integer_bound_that_is_off_by_one(bound, tmp_path):
    op = "Minimum" if bound > 0 else "Maximum"
    steps = [f"c = ops.constant({bound}, torch.int64)", f"y = ops.{op.lower()}(x, c)"]
    assert verdict(chain(tmp_path, "int64", steps, [(op, "int64", bound)]))["verdict"] == "agrees"
    assert fault(chain(tmp_path, "int64", steps, [(op, "int64", bound + 1)]))["nodes"] == ["scalar1"]


def test_integers_that_are_wrong_only_near_a_constant(tmp_path):
    """Usual integers are far below the bound, and the large ones far above it."""
    steps = ["c = ops.constant(1000, torch.int64)", "m = ops.eq(x, c)", "y = ops.to_dtype(m, torch.int64)"]
    nodes = [("Minimum", "int64", 0), ("Maximum", "int64", 0)]
    assert fault(chain(tmp_path, "int64", steps, nodes))["cell"]["expected"] == 1


def test_a_wrong_0_is_blamed_although_the_sum_with_it_matches_a_step(tmp_path):
    steps = ["c = ops.constant(3.0, torch.float32)", "a = ops.abs(x)", "b = ops.add(a, c)", "y = ops.sqrt(b)"]
    nodes = [("Abs", "float32"), ("Add", "float32", 0.0), ("Sqrt", "float32")]
    assert fault(chain(tmp_path, "float32", steps, nodes))["nodes"][0] == "scalar2"


@pytest.mark.parametrize(("dtype", "per_block"), [("f32", 8), ("f16", 16)])
def test_on_2201_a_strided_load_leaves_a_block_for_each_element(dtype, per_block, tmp_path):
    def retyped(draft):
        for own in draft["nodes"]:
            draft.y(own["name"])["dtype"] = dtype

    folder = copied(DATA / "verdicts" / "column_load", tmp_path / "k")
    for path in list(folder.iterdir()):
        edit(folder, path.name, retyped)
    assert f"strides {per_block}" in verify(folder)["faults"][0]["message"]


def test_a_loss_of_precision_names_only_the_nodes_that_are_narrow(tmp_path):
    through_f16 = node("down", "Cast", "x", dtype="f16"), node("size", "Abs", "down")
    stages = {
        "AutoFuseBeforeOptimize": [node("y", "Abs", "x")],
        "AfterDtypeConsistency": [*through_f16, node("up", "Cast", "size", dtype="f32"), node("y", "Abs", "up")],
    }
    for number, (stage, steps) in enumerate(stages.items()):
        text = graph({"z0": 50}, loaded("x"), *steps, stored("y")).text
        (tmp_path / f"ascgraph_0000{number}_g_{stage}_0.txt").write_text(text)
    [warning] = verify(tmp_path)["warnings"]
    assert set(warning["nodes"]) == {"down", "size"}


@pytest.mark.parametrize(("steps", "right"), [(1, "agrees"), (100, "differs")])
def test_a_device_may_round_an_f16_the_other_way(steps, right, tmp_path):
    def nudge(after):
        cells = after["out0"].astype(np.float16)
        after["out0"][:] = (cells.view(np.int16) + steps).view(np.float16)

    folder = copy_of(OUTER, tmp_path)
    for path in (path for path in folder.rglob("*") if path.is_file()):
        path.write_text(path.read_text().replace("float32", "float16").replace("f32[", "f16["))
    write_launch(folder, spoil=nudge)
    assert verdict(folder)["states"]["device"] == right


def test_each_output_of_a_node_in_a_body_goes_to_its_own_reader(tmp_path):
    def exponents(draft):
        draft.node("mag").update(op="Frexp", outputs=[draft.y("mag") | {"dtype": dtype} for dtype in ("f32", "i32")])
        draft.node("mag_cast_to_store_0")["inputs"] = [{"node": "mag", "output": 1}]

    folder, x = copied("wrap_bytes/good", tmp_path / "k"), np.resize(np.arange(100, dtype=np.int8), (44, 128))
    edit(folder, "*Subgraph__*", exponents)
    [final] = (path for path in folder.glob("*AutoFuseAfterOptimize*") if "Subgraph" not in path.name)
    np.testing.assert_array_equal(ascir_dump.run(final, [x]).arrays["out0"], np.frexp(x)[1])


def test_each_slot_of_a_queue_counts_against_the_ub(tmp_path):
    """One slot of 140,000 B fits on either chip, and two do not."""
    header = copied(DATA / "kernels" / "all_static", tmp_path / "k") / "autofuse_tiling_data.h"
    header.write_text(header.read_text().replace("q0_size = 768", "q0_size = 140000", 1))
    assert [fault["level"] for fault in verify(header.parent)["faults"]] == ["kernel"]
