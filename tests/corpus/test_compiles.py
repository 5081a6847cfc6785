import re
from os.path import basename

import pytest

from ascir_dump.compiles.scan import scan
from tests.corpus.data import CASES, FAULTY, RUNS, load
from tests.support import CORPUS, only, run


def documented_parent(dumps, position):
    """The rule of docs/compiles.md, written out again, and on the names inside the files."""
    name, label = dumps[position]
    earlier = list(enumerate(dumps[:position]))[::-1]

    def latest(test):
        return next((i for i, dump in earlier if test(*dump)), None)

    if label == "_Subgraph_":
        return latest(lambda n, _: n == name.rpartition("_VfSubgraph_")[0])
    if re.search(r"_S\d+G\d+C\d+$", name):
        stem, found = name.rpartition("_")[0], latest(lambda n, _: n == name)
        for variant in ("", "_load_to_nddma", "_nddma", "_unaligned", "_inline", "_non_db"):
            stem = stem.removesuffix(variant)
            found = found if found is not None else latest(lambda *dump, stem=stem: dump == (stem, "AfterDoTiling"))
        return found if found is not None else latest(lambda *dump: dump == (stem, "BeforeAutoSchedule"))
    if label == "AfterDoTiling":
        return latest(lambda _, other: other == "BeforeAutoSchedule")
    if label in ("AfterDeserialize", "AutoFuseBeforeRemoveDanglingNodes"):
        return latest(lambda _, other: other == "AfterDeserialize")
    stems = [
        (len(n), i)
        for i, (n, other) in earlier
        if other not in ("BeforeAutoSchedule", "AfterDoTiling") and f"{name}_".startswith(f"{n}_")
    ]
    return max(stems, default=(0, None))[1]


def test_every_run_is_one_tree_by_the_documented_rule():
    for folder in RUNS:
        [kernel] = scan([str(folder)]).kernels
        dumps = [(load(file.path).name, file.name.label) for file in kernel.files]
        parents = [file.parent for file in kernel.files]
        assert parents.count(None) == 1, folder
        for position, parent in enumerate(parents):
            # chain_200 has two dumps only, and a long name is cut to 60 characters on the way.
            exempt = "chain_200" in folder.name or len(dumps[position][0]) == 60
            assert parent == documented_parent(dumps, position) or exempt, kernel.files[position]


def test_three_kernels_in_one_folder():
    kernels = run("passes", CORPUS / "folders" / "three-kernels", "--json").json["kernels"]
    assert {kernel["name"]: kernel["dumps"] for kernel in kernels} == {"bias_gelu": 13, "row_sum": 18, "softmax": 8}


@pytest.mark.parametrize("case", [c for c in CASES if (FAULTY / c["name"] / "good").is_dir()], ids=lambda c: c["name"])
def test_diff_leads_with_the_first_bad_file(case):
    folder = FAULTY / case["name"]
    changes = run("diff", folder / "good", folder / "bad", "--json").json["changes"]
    assert basename(changes[0]["file_b"]) == case["first_bad_file"]
    lead = run("diff", folder / "good", folder / "bad").out.partition("First difference")[2].partition("\n\n")[0]
    assert case["first_bad_file"] in lead and any(node in lead for node in case["nodes"])


@pytest.mark.parametrize(
    ("case", "counters", "value"),
    [("reduce-output-padded", (5, 6), "strides (8, 0)"), ("concat-shifts-input-load", (4, 5), "offset 1280")],
)
def test_a_change_shows_the_value_that_matters(case, counters, value):
    assert value in run("diff", *(only(FAULTY / case / "bad", f"ascgraph_{n:05}_*") for n in counters)).out


@pytest.mark.parametrize("folder", ["torch_compile_debug", "model"])
@pytest.mark.parametrize("command", ["list", "check", "passes", "memory", "diff", "report"])
def test_every_command_takes_a_real_model(command, folder):
    path = CORPUS / "inductor" / folder
    assert run(command, path, *{"diff": [path], "report": ["-o", "-"]}.get(command, [])).status == 0


def test_a_models_scripts_and_dumps_join():
    rows = run("list", *CORPUS.glob("inductor/[tm]*"), "--json").json["kernels"]
    assert all("autofused_" in row["kernel"] for row in rows)
    assert any(row["aten_ops"] and row["candidates"] for row in rows)


def test_subkernels_are_one_kernel():
    rows = run("list", CORPUS / "numbers" / "subkernels", "--json").json["kernels"]
    assert [row["candidates"] for row in rows] == [7, 7]


def test_merged_groups_hang_under_their_template():
    steps = run("passes", CORPUS / "numbers" / "good" / "many_groups-2201", "--json").json["dumps"]
    parents = {step["parent"] for step in steps if step["stage"] == "BeforeAutoSchedule"}
    assert [parent.endswith("AfterConvertConcatToStore_0.txt") for parent in parents] == [True]
