"""`verify` on real compiles, and on faults that are planted in them."""

import json
import shutil
from os.path import basename

import pytest

from tests import mutants
from tests.support import EXAMPLES, GRAPH, Draft, copied, only, run, unscheduled

SOUND = [
    "bias_gelu",
    "row_sum",
    "concat_then_scale",
    "square_transpose",
    "embedding_scale",
    "dense_relu",
    "wrap_bytes/good",
]


def verify(*args, stdin=None):
    [kernel] = run("verify", *args, "--json", stdin=stdin).json["kernels"]
    return kernel


def edit(folder, pattern, change):
    """`change` gets the dump as a graph.json."""
    path = only(folder, pattern)
    change(draft := Draft.of(path))
    path.write_text(draft.text)
    return path


@pytest.mark.parametrize("name", SOUND)
@pytest.mark.parametrize("seed", [0, 1])
def test_a_sound_compile_agrees_in_every_dump(name, seed):
    kernel = verify(EXAMPLES / name, "--seed", seed)
    assert (kernel["verdict"], kernel["verified"]) == ("agrees", len(list((EXAMPLES / name).iterdir())))
    assert kernel["warnings"] == []


def test_the_softmax_that_is_normalised_tile_by_tile():
    assert run("verify", EXAMPLES / "softmax").status == 1
    [fault] = verify(EXAMPLES / "softmax")["faults"]
    assert "00009" in fault["file"] and fault["nodes"][0] == "graph0/truediv_0_softmax"
    assert (fault["level"], fault["only_if"]) == ("tiled", "z1t_size < s1")
    assert [basename(file)[9:14] for file in fault["candidates"]] == ["00013"]


@pytest.mark.parametrize("folder", ["softmax", "wrap_bytes/bad"])
def test_the_run_command_of_a_finding_gives_its_wrong_cell(folder):
    [fault] = verify(EXAMPLES / folder, "--seed", 3)["faults"]
    shown, (row, column) = run(*fault["run"], "--json").json, fault["cell"]["index"]
    assert shown["first_stage"][0]["differing"] == fault["cell"]["differing"]
    assert row == 0 and shown["outputs"][0]["first"][column] == pytest.approx(fault["cell"]["found"], rel=1e-5)


def test_a_fault_is_reported_once_at_its_first_dump():
    [fault] = verify(EXAMPLES / "wrap_bytes" / "bad")["faults"]
    assert (fault["stage"], fault["nodes"][0], fault["level"]) == ("AfterDtypeConsistency", "as_unsigned", "logical")
    assert fault["cell"]["found"] + fault["cell"]["expected"] == 256


def test_set_verifies_the_users_own_shape_and_tiles():
    assert verify(EXAMPLES / "softmax", "--set", "s0=4,s1=64,z1t_size=64")["verdict"] == "agrees"
    [fault] = verify(EXAMPLES / "softmax", "--set", "s0=4,s1=64,z1t_size=48")["faults"]
    assert (fault["set"]["s1"], fault["set"]["z1t_size"]) == (64, 48)


def test_a_large_shape_is_sampled_and_its_faults_are_still_found():
    sizes = "--set", "s0=3000000,s1=4096"
    assert "only a sample" in run("verify", EXAMPLES / "row_sum", *sizes).out
    assert verify(EXAMPLES / "row_sum", *sizes)["verdict"] == "agrees"
    assert verify(EXAMPLES / "softmax", *sizes)["faults"][0]["nodes"][0] == "graph0/truediv_0_softmax"


@pytest.mark.parametrize(("sizes", "sampled"), [("s0=3,s1=8", False), ("s0=900,s1=8,z0t_size=1,z1t_size=8", True)])
def test_a_dump_of_which_no_tiled_run_was_complete_is_a_sample(sizes, sampled):
    kernel = verify(EXAMPLES / "bias_gelu", "--set", sizes)
    assert (kernel["verdict"], kernel["sampled"]) == ("agrees", sampled)


def test_what_cannot_fit_is_unverified():
    for example, length in (("row_sum", 4_000_000_000), ("softmax", 17_000_000)):
        result = run("verify", EXAMPLES / example, "--set", f"s1={length}")
        assert result.status == 2 and "too large" in result.out


def test_the_same_seed_gives_the_same_report():
    first, again, other = (run("verify", EXAMPLES / "softmax", "--seed", seed).out for seed in (1, 1, 2))
    assert first == again != other


def test_against_compares_with_any_other_graph(tmp_path):
    draft = Draft.of()
    assert verify("-", "--against", GRAPH, stdin=draft)["verdict"] == "agrees"
    draft.node("add")["op"] = "Sub"
    assert verify("-", "--against", GRAPH, stdin=draft)["faults"][0]["nodes"][0] == "add"
    assert verify(EXAMPLES / "wrap_bytes" / "good", "--against", EXAMPLES / "wrap_bytes" / "bad")["verdict"] == "agrees"


def test_a_result_that_has_lost_a_group_leaves_cells_unwritten(tmp_path):
    folder = copied("concat_then_scale", tmp_path / "k")
    for file in folder.glob("*group_concat_1_*"):
        file.unlink()
    assert verify(folder)["verdict"] == "unverified"
    for counter, file in enumerate(sorted(folder.iterdir())):  # as if the compiler had never written them
        file.rename(folder / f"ascgraph_{counter:05}{file.name[14:]}")
    [fault] = verify(folder)["faults"]
    assert "never written" in fault["message"] and fault["cell"]["found"] is None


def test_a_wrong_phase_2_is_blamed_and_not_its_partner(tmp_path):
    folder = copied("row_sum", tmp_path / "k")
    path = edit(folder, "*S1G1C0*", lambda draft: next(n for n in draft["nodes"] if n["op"] == "Sum").update(op="Max"))
    assert [fault["file"] for fault in verify(folder)["faults"]] == [str(path)]


def test_a_wrong_tiling_that_no_final_graph_inherits_is_only_a_note(tmp_path):
    folder = copied("square_transpose", tmp_path / "k")
    edit(folder, "*00007*", lambda draft: draft.node("sub_0")["inputs"].reverse())
    kernel = verify(folder)
    assert kernel["verdict"] == "agrees" and "but its final candidates do not" in kernel["notes"][0]


def test_lost_precision_is_a_warning_and_no_fault(tmp_path):
    folder = copied("row_sum", tmp_path / "k")
    edit(folder, "*00003*", lambda draft: draft.y("abs_0").update(dtype="bf16"))
    kernel = verify(folder)
    assert kernel["faults"] == [] and [warning["nodes"] for warning in kernel["warnings"]] == [["abs_0"]]


@pytest.mark.parametrize(("factor", "verdict"), [("2.0", "agrees"), ("60000.0", "differs")])
def test_a_narrower_float_may_round_and_may_not_overflow(factor, verdict, tmp_path):
    for dtype in ("f32", "f16"):
        draft = unscheduled(
            ("data", "Data", (), None),
            ("load", "Load", ["data"], (5, 7)),
            ("cast", "Cast", ["load"], (5, 7), {"dtype": dtype}),
            ("factor", "Scalar", (), None, {"dtype": dtype}),
            ("mul", "Mul", ["cast", "factor"], (5, 7), {"dtype": dtype}),
            ("back", "Cast", ["mul"], (5, 7)),
            ("store", "Store", ["back"], (5, 7)),
            ("output", "Output", ["store"], None),
        )
        draft.node("factor")["attrs"] = {"value": factor}
        (tmp_path / f"{dtype}.json").write_text(draft.text)
    kernel = verify(tmp_path / "f16.json", "--against", tmp_path / "f32.json")
    assert kernel["verdict"] == verdict
    assert all("mul" in fault["nodes"] and "overflows" in fault["message"] for fault in kernel["faults"])


def test_a_missing_body_is_unverified_and_never_agrees(tmp_path):
    folder = copied("wrap_bytes/good", tmp_path / "k")
    only(folder, "*Subgraph__*").unlink()
    kernel = verify(folder)
    assert kernel["verdict"] == "unverified" and "the body of" in kernel["unverified"][0]["reason"]


def test_a_file_that_cannot_be_read_is_unverified(tmp_path):
    folder = copied("bias_gelu", tmp_path / "k")
    only(folder, "*00003*").write_text("")
    assert verify(folder)["verdict"] == "unverified" and run("verify", folder).status == 2


@pytest.mark.parametrize(
    ("op", "inputs", "repeats", "reason"),
    [
        ("Sub", ["load", "load"], (50, 192), "is constant"),
        ("Welford", ["load"], (50, 192), "we do not know what Welford computes"),
        ("Abs", ["load"], (50, 96), "the first stage is ill-formed"),
    ],
)
def test_agreement_that_would_say_nothing_is_unverified(op, inputs, repeats, reason, tmp_path):
    draft = unscheduled(
        ("x", "Data", [], (50, 192)),
        ("load", "Load", ["x"], (50, 192)),
        ("step", op, inputs, repeats),
        ("store", "Store", ["step"], repeats),
        ("out", "Output", ["store"]),
    )
    (path := tmp_path / "g.json").write_text(json.dumps(draft))
    kernel = verify(path, "--against", shutil.copy(path, tmp_path / "same.json"))
    assert kernel["verdict"] == "unverified" and reason in kernel["unverified"][0]["reason"]


def test_planted_faults_are_caught_at_their_node(tmp_path):
    outcomes = list(mutants.outcomes([EXAMPLES / name for name in SOUND if name != "dense_relu"], tmp_path, 6, seed=0))
    assert {outcome.kind for outcome in outcomes} == {kind.__name__ for kind in mutants.KINDS}
    assert [outcome for outcome in outcomes if not outcome.at_the_node] == []


def test_a_graph_with_nothing_to_be_compared_with_is_no_pass():
    result = run("verify", EXAMPLES / "rms_norm.json")
    assert result.status == 2 and "no other stage" in result.out


def test_the_first_dump_of_a_compile_is_not_compared_with_itself():
    assert verify(only(EXAMPLES / "row_sum", "*00000*"))["verdict"] == "unverified"


@pytest.mark.parametrize(
    ("example", "gone", "reason"),
    [
        ("wrap_bytes/bad", "*0000[01]_*", "its dumps before 00002 AfterDtypeConsistency are missing"),
        ("softmax/autofused_softmax", "*00013*", "no final dump is here to show whether that is mended"),
        ("bias_gelu", "*AfterOptimize*", "the last stage is missing"),
    ],
)
def test_dumps_that_are_missing_at_either_end_leave_it_unverified(example, gone, reason, tmp_path):
    for file in (folder := copied(example, tmp_path / "k")).glob(gone):
        file.unlink()
    assert reason in " ".join(entry["reason"] for entry in verify(folder)["unverified"])


def test_a_verdict_names_the_tile_sizes_that_it_was_held_to():
    assert "z1t_size=64" in run("verify", EXAMPLES / "softmax", "--set", "s1=64,z1t_size=64").out


def test_a_candidate_that_no_ub_can_hold_is_run_as_whole_tensors_only():
    kernel = verify(EXAMPLES / "bias_gelu", "--set", "s0=2,s1=3000000")
    assert kernel["verdict"] == "agrees" and "far too large for any UB" in kernel["notes"][0]
