"""Launches of real tiling functions. The right answers are their tiling data, in `chosen.json`, and their own lines."""

import json
import re
from os.path import basename

import pytest

import ascir_dump
from tests.launches.test_log import WIDE, launches
from tests.support import DATA, refusal, run

FOLDER = DATA / "launches"
LAUNCHES = [
    pytest.param(file.parent, launch, id=f"{file.parent.name}-{launch['log']}")
    for file in sorted(FOLDER.glob("*/chosen.json"))
    for launch in json.loads(file.read_text())
]
PRODUCT, STENCIL = FOLDER / "prod_row-2201", FOLDER / "stencil_slices-3510"
PHASE_2 = ("Rm_org_size", "A_org_size")


def tiles(winners):
    return [({k: n for k, n in w["sizes"].items() if k not in PHASE_2}, w["cores"], w["ub_bytes"]) for w in winners]


def chosen(launch):
    return [candidate for candidate in launch["candidates"] if candidate["chosen"]]


def by_id(launch):
    return {candidate["id"]: candidate for candidate in launch["candidates"]}


@pytest.mark.parametrize(("folder", "real"), LAUNCHES)
def test_the_log_gives_the_winners_and_the_shape_alone_predicts_no_other_sizes(folder, real):
    [logged] = launches((folder / real["log"]).read_text(), folder=folder)
    assert logged["set"] == real["shape"] and tiles(chosen(logged)) == tiles(real["winners"])
    assert [(basename(c["file"]), c["sizes"]) for c in chosen(logged)] == [
        (winner["file"], winner["sizes"]) for winner in real["winners"]
    ]
    [planned] = ascir_dump.tiling(folder / "dumps", real["shape"], folder.name[-4:], cores=48).launches
    for ours, theirs in zip(planned.candidates, logged["candidates"], strict=True):
        if theirs["sizes_from"]:
            assert ours.fits is not False
            assert ours.sizes_from not in ("predicted", "either") or theirs["sizes"] in (ours.sizes, *ours.alternatives)
    sources = {basename(candidate.file): candidate.sizes_from for candidate in planned.candidates}
    assert all(sources[w["file"]] in ("predicted", "either") for w in real["winners"] if w["predictable"])


@pytest.mark.parametrize(("folder", "real"), LAUNCHES)
def test_a_log_has_the_same_winners_without_its_dumps(folder, real):
    [launch] = run("tiling", folder / real["log"], "--json").json["launches"]
    assert (tiles(chosen(launch)), launch["set"], launch["count"]) == (tiles(real["winners"]), real["shape"], 1)
    assert (launch["arch"], launch["cores"], launch["outcome"]) == (folder.name[-4:], 48, "chosen")
    costs = re.findall(r"The value of graph0_result(\d) is ([\d.]+)", (folder / real["log"]).read_text())
    assert list(launch["result_costs"].values()) == [float(cost) for _, cost in costs]


@pytest.mark.parametrize("name", ["prod_row-2201", "concat_rows_dyn-2201", "channel_mean-3510"])
def test_the_prof_lines_of_two_launches_have_the_winners_of_both(name):
    real = json.loads((FOLDER / name / "chosen.json").read_text())[0]
    lines = [line for line in (FOLDER / name / real["log"]).read_text().splitlines(True) if "[PROF]" in line]
    [launch] = launches("".join(lines) * 2, folder=FOLDER / name)
    assert (tiles(chosen(launch)), launch["count"]) == (tiles(real["winners"]), 2)


def test_a_log_of_another_compile_is_refused():
    for folder, other in ((PRODUCT, STENCIL), (STENCIL, PRODUCT), (STENCIL, FOLDER / "concat_rows_dyn-2201")):
        assert refusal("tiling", folder, "--log", min(other.glob("*.log")))


def two_solves(first, second, winner="0"):
    """A launch in which phase 1 has these costs in its two orders. Its group chooses `winner`, or is cut off."""
    text = (PRODUCT / "s0-2_s1-1000000.log").read_text()
    for case, cost in (("0", first), ("R0", second)):
        text = text.replace(f"32657.605581 in graph0_result1_g0_{case}.", f"{cost} in graph0_result1_g0_{case}.")
    before, choice, after = text.partition("tiling case 0 of graph0_result1_g0 is")
    return before + choice.replace("case 0", f"case {winner}") + after if winner else before.rpartition("\n")[0] + "\n"


@pytest.mark.parametrize(
    ("first", "second", "winner", "shown"),
    [(100, 200, None, 100), (200, 100, None, 100), (200, 100, "0", 200), (100, 200, "R0", 200)],
)
@pytest.mark.parametrize("paths", [[PRODUCT, "--log", "-"], ["-"]], ids=["with dumps", "alone"])
def test_of_two_solves_the_winning_or_else_the_cheaper_one_is_shown(first, second, winner, shown, paths):
    [launch] = run("tiling", *paths, "--json", stdin=two_solves(first, second, winner)).json["launches"]
    assert by_id(launch)["S1G0C0"]["cost"] == shown


@pytest.mark.parametrize(
    ("own", "others", "outscored"), [(-1, 0, True), (0, 1, True), (0, 0, False), (1, 1, False), (1, 0, False)]
)
def test_only_a_higher_score_explains_why_a_candidate_was_not_solved(own, others, outscored):
    lines = (STENCIL / "s0-100000_s1-30.log").read_text().splitlines(True)
    text = "".join(line for line in lines if not re.search(r"_g0_2\.|params for tiling case 2", line))
    text = re.sub(r"(case(\d) of \w+ score is) 0", lambda m: f"{m[1]} {own if m[2] == '2' else others}", text)
    [launch] = launches(text, folder=STENCIL)
    unsolved = by_id(launch)["S0G0C2"]
    assert (unsolved["sizes"], unsolved["fits"], "score" in unsolved["remark"]) == ({}, True, outscored)


def test_the_prof_lines_of_a_second_sub_kernel_belong_to_the_same_launch():
    lines = [line for line in (PRODUCT / "s0-2_s1-1000000.log").read_text().splitlines(True) if "[PROF]" in line]
    text = "".join(lines) + "".join(lines).replace("graph0_", "graph1_")
    [launch] = run("tiling", "--log", "-", "--json", stdin=text * 2).json["launches"]
    assert ([winner["cores"] for winner in chosen(launch)], launch["count"]) == ([44, 1, 44, 1], 2)


def test_a_solver_that_found_no_split_over_the_cores():
    lines = [line for line in WIDE.read_text().splitlines(True) if "PROF" not in line]
    text = re.sub(r"(?m)^(.*\])(Set hardware.*)$", r"\1\2\n\1multicore tiling failed.", "".join(lines))
    [launch] = launches(text.replace("softmax_rows", "autofused_softmax"))
    assert {"cores" in own["remark"] for own in launch["candidates"] if own["remark"]} == {True}
