"""The level `call`: real faults around a kernel, and faults planted in sound output code."""

import random

import pytest

from ascir_dump.engines.memory import Strided, addresses
from ascir_dump.verification.levels.calls import Access, overtakes
from ascir_dump.verification.pytorch.script import Script, ScriptNode
from tests.pytorch_folders import ADAM, FOLDERS, OUTER, copy_of, edit, edited, fault, reason, verdict
from tests.support import only

ALIAS = FOLDERS / "alias"
SHARED = FOLDERS / "shared_wrapper"
CODE, SCHEDULE = "output_code.py", "ir_post_fusion.txt"
CALL = "(arg1_1, arg3_1, buf0, s97, s52)"


@pytest.fixture
def thrice(tmp_path):
    """One kernel that is called three times, twice in place."""
    return edited(SHARED, tmp_path, CODE, ("2(buf3)", "2(buf3, buf3)"), ("2(buf6)", "2(buf6, buf6)"))


def test_calls_in_place_agree(thrice):
    assert (kernel := verdict(thrice))["levels"] == ["front-end", "call"]
    assert kernel["verdict"] == "agrees"


def test_a_size_keeps_its_meaning_where_pytorch_gives_it_a_second_name(tmp_path):
    folder = edited(OUTER, tmp_path, CODE, ("    s52 = arg2_1\n", "    s52 = arg2_1\n    s3 = s52\n"))
    assert verdict(folder)["verdict"] == "agrees"


def test_a_call_with_too_few_arguments_is_one_fault_with_its_own_source_line():
    found = fault(SHARED)
    assert (found["level"], [origin["line"] for origin in found["source_lines"]]) == ("call", [191])
    assert (SHARED / CODE).read_text().split("\n")[found["line"] - 1].endswith("(buf3)")
    assert "passes 1 argument" in found["message"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (CALL, "(arg3_1, arg1_1, buf0, s97, s52)", "in0 gets arg3_1"),
        (CALL, "(arg1_1, arg3_1, arg3_1, s97, s52)", "out0 gets arg3_1"),
        (CALL, "(arg1_1, reinterpret_tensor(arg3_1, (7,), (1,), 1), buf0, s97, s52)", "in1 gets reinterpret_tensor"),
        (CALL, "(arg1_1, arg3_1, buf0, s52, s97)", "with ks0=s52, ks1=s97"),
        (CALL, "(arg1_1, arg3_1, buf0, s97, 7)", "with ks0=s97, ks1=7"),
        ("        auto *asc_input1 = in_ptr1;", "        auto *asc_input1 = in_ptr0;", "in1 gets arg1_1"),
        ("asc_input0, asc_input1, asc_output0, workspace, &", "asc_input0, asc_output0, workspace, &", "2 tensors"),
        ("queue2(in_ptr0, in_ptr1,", "queue2(in_ptr1, in_ptr0,", "in0 gets arg3_1"),
        ("tiling_fn(ks0, ks1,", "tiling_fn(ks1, ks0,", "with ks0=s52, ks1=s97"),
        ("empty_strided_cpu((s97, s52),", "empty_strided_cpu((s97, s52 - 1),", "element 27 of the memory of buf0"),
        ("(s52, 1), torch.float32)", "(s52, 1), torch.float16)", "which has 14"),
        ("    s52 = arg2_1\n", "    s52 = arg2_1\n    del arg1_1\n", "holds no tensor"),
    ],
)
def test_a_planted_fault(old, new, words, tmp_path):
    found = fault(edited(OUTER, tmp_path, CODE, (old, new)))
    assert (found["level"], found["file"].endswith(CODE)) == ("call", True)
    assert words in found["message"]


def test_a_call_whose_loop_ir_is_not_the_scripts(thrice):
    first, _, rest = (thrice / SCHEDULE).read_text().partition("class op3_loop_body")
    (thrice / SCHEDULE).write_text(f"{first}class op3_loop_body{rest.replace('2.0', '3.0', 1)}")
    found = fault(thrice)
    assert (found["nodes"], found["code"].endswith("(buf3, buf3)")) == (["graph_hint/scalar"], True)


def test_memory_that_is_reused_while_its_buffer_is_still_needed(tmp_path):
    reuse = ("buf3 = empty_strided_cpu((), (), torch.float32)", "buf3 = reinterpret_tensor(arg3_1, (), (), 0)")
    found = verdict(edited(ADAM, tmp_path, CODE, reuse), "--kernel", "sqrt")["faults"][0]
    assert "in0 is arg3_1, and the call in line" in found["message"]


def test_a_write_to_what_is_read_through_a_transposed_view():
    found = fault(ALIAS)
    assert (found["level"], found["nodes"]) == ("call", ["graph_hint/load1", "graph_hint/store"])


def test_the_same_read_from_a_copy_is_sound(tmp_path):
    folder = edited(ALIAS, tmp_path, SCHEDULE, ("    buf0.aliases = ['arg0_1']\n", ""))
    assert verdict(folder)["verdict"] == "agrees"


@pytest.mark.parametrize(("offset", "outcome"), [(36, "agrees"), (30, "differs")])
def test_a_view_that_lies_beside_what_is_written_is_sound(offset, outcome, tmp_path):
    folder = edited(
        ALIAS, tmp_path, CODE, ("buf1 = buf0", f"buf1 = reinterpret_tensor(buf0, (6, 6), (1, 6), {offset})")
    )
    edit(
        folder / SCHEDULE,
        (
            "arg0_1_layout = FixedLayout('cpu', torch.float32, size=[6,",
            "arg0_1_layout = FixedLayout('cpu', torch.float32, size=[12,",
        ),
    )
    assert verdict(folder)["verdict"] == outcome


def test_a_view_that_starts_at_an_unknown_place_is_unverified(tmp_path):
    assert "may be a view" in reason(edited(ALIAS, tmp_path, SCHEDULE, ("aten.t.default", "aten.slice.Tensor")))


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        (CODE, "    return (buf0, )", "", "is cut off"),
        (CODE, "def call(args):", "def call(args", "is not valid Python"),
        (CODE, "launch_fn(", "start(", "launches no kernel"),
        (SCHEDULE, "op0: SchedulerNode", "op0: Other", "has no scheduler node"),
    ],
)
def test_a_hole_leaves_the_level_unverified(file, old, new, words, tmp_path):
    folder = edited(OUTER, tmp_path, file, (old, new))
    assert words in reason(folder)
    assert verdict(folder)["levels"] == ["front-end"]


def test_a_missing_schedule_is_a_hole_and_so_is_missing_output_code(tmp_path):
    only(folder := copy_of(OUTER, tmp_path), SCHEDULE).unlink()
    assert "ir_post_fusion.txt is missing" in reason(folder)
    only(folder, CODE).unlink()
    assert "there is no output_code.py" in reason(folder)


def test_a_reshape_of_a_tensor_in_c_order_is_a_view_of_it(tmp_path):
    assert "still has to read" in fault(edited(ALIAS, tmp_path, SCHEDULE, ("aten.t.", "aten.reshape.")))["message"]


def test_a_buffer_that_was_changed_in_place_may_be_read_again(tmp_path):
    folder = copy_of(ADAM, tmp_path)
    call = next(line for line in (folder / CODE).read_text().split("\n") if "(arg0_1, buf0," in line)
    edit(folder / CODE, (call, f"{call}\n{call}"))
    first, _, rest = (folder / SCHEDULE).read_text().partition("\n\n\n")
    (folder / SCHEDULE).write_text("\n\n\n".join([first, first, rest]))
    assert verdict(folder, "--kernel", "830ee7")["verdict"] == "agrees"


@pytest.mark.parametrize("seed", range(40))
def test_a_store_overtakes_a_load_if_another_step_reads_its_cell(seed):
    chance = random.Random(seed)
    views = [(0, (4, 1)), (0, (1, 4)), (0, (8, 1)), (1, (4, 1)), (0, (8, 2)), (1, (8, 2)), (16, (4, 1))]
    rows, graphs = chance.choice([1, 3]), chance.choice([(0, 0), (0, 0), (0, 1), (1, 0)])
    places = [Strided(offset, (rows, 4), strides) for offset, strides in chance.choices(views, k=2)]
    load, store = (Access(ScriptNode(graph, 0), ("i", "j"), place) for graph, place in zip(graphs, places, strict=True))
    read, written = (addresses(place).ravel().tolist() for place in places)
    clashes = [(a, b) for a, cell in enumerate(read) for b, other in enumerate(written) if cell == other]
    expected = any(a != b for a, b in clashes) if graphs == (0, 0) else bool(clashes) and graphs == (1, 0)
    assert overtakes(store, load, Script([0, 1], None, 0)) == expected


def test_a_call_that_passes_a_name_which_is_never_defined(tmp_path):
    found = fault(edited(OUTER, tmp_path, CODE, (CALL, "(arg1_1, arg3_1, buf0, s97, width)")))
    assert (found["level"], "width" in found["message"]) == ("call", True)
