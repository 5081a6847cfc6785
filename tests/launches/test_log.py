"""Logs as they come, and the commands that take one. The right answers are in the example logs' own lines."""

import json
import random
import re

import pytest

from ascir_dump import limits
from tests.support import EXAMPLES, copied, only, refusal, run

KERNEL = EXAMPLES / "softmax" / "autofused_softmax"
WIDE, TALL = EXAMPLES / "softmax" / "4x8192.log", EXAMPLES / "softmax" / "4096x1024.log"
WIDE_SIZES, TALL_SIZES = {"z1t_size": 688, "z0z1Tb_size": 1}, {"z0t_size": 10, "z0Tb_size": 9}


def launches(text, *options, folder=KERNEL):
    return run("tiling", folder, "--log", "-", "--json", *options, stdin=text).json["launches"]


def winners(text, *options):
    return [[c["sizes"] for c in launch["candidates"] if c["chosen"]] for launch in launches(text, *options)]


def test_a_launch_with_its_winner_and_its_loser():
    [launch] = launches(WIDE.read_text())
    loser, winner = launch["candidates"]
    assert (launch["set"], launch["arch"], launch["cores"]) == ({"s0": 4, "s1": 8192}, "3510", 48)
    assert (winner["chosen"], winner["sizes"], winner["cores"], winner["ub_bytes"]) == (True, WIDE_SIZES, 48, 21_952)
    assert (winner["bound_by"], round(winner["cycles"]["AIV_VEC"])) == ("AIV_MTE2", 823)
    assert (loser["chosen"], round(loser["cost"]), loser["wastes"]) == (False, 3365, ["uses 4 of 48 cores"])
    assert launch["least_read_bytes"] == winner["read_bytes"] == winner["written_bytes"] == 4 * 8192 * 4


def test_launches_that_are_alike_are_counted_and_set_picks_one():
    text = WIDE.read_text() * 3 + TALL.read_text() + WIDE.read_text()
    assert [(launch["count"], launch["set"]["s0"]) for launch in launches(text)] == [(4, 4), (1, 4096)]
    assert winners(text, "--set", "s0=4096") == [[TALL_SIZES]]


@pytest.mark.parametrize("seed", range(5))
def test_threads_may_interleave_among_other_lines(seed):
    rng = random.Random(seed)
    queues = [
        re.sub(r"\][0-9]+ ", "]1 ", WIDE.read_text()).splitlines(),
        re.sub(r"\][0-9]+ ", "]2 ", TALL.read_text()).splitlines(),
        ["[INFO] RUNTIME [api.cc:7]1 Launch:[stream 3] Among friends \xff" + "x" * 3000] * 60,
    ]
    lines = [queue.pop(0) for queue in rng.sample([queue for queue in queues for _ in queue], sum(map(len, queues)))]
    assert sorted(winners("\n".join(lines).encode("latin-1")), key=str) == [[TALL_SIZES], [WIDE_SIZES]]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: re.sub(r"(?m)^.*?:(?=\[softmax)", "2027-01-01T10:00:00Z rank0 | ", text),
        lambda text: text.replace("[PROF]", " [PROF]").replace(".\n", "\n"),
        lambda text: re.sub(r".*(Start|End) GetTiling.*\n", "", text),
        lambda text: re.sub(
            r"(Among the templates, tiling case .) of \w+", r"\1", re.sub(r".*Set hardware.*\n", "", text)
        ),
    ],
    ids=["CRLF", "another prefix", "spaces and no full stops", "no start or end", "CANN 8.5"],
)
def test_other_spellings_of_a_log(change):
    assert winners(change(WIDE.read_text() + TALL.read_text())) == [[WIDE_SIZES], [TALL_SIZES]]


def test_a_launch_that_is_cut_off_anywhere_is_told_as_that_or_is_right():
    text = WIDE.read_text()
    outcomes = set()
    for piece in [text[:end] for end in range(400, len(text), 97)] + [text[start:] for start in range(0, 7000, 197)]:
        result = run("tiling", KERNEL, "--log", "-", "--json", stdin=piece)
        for launch in result.json["launches"] if result.status != 2 else ():
            chosen = [c["sizes"] for c in launch["candidates"] if c["chosen"] is not False]
            assert chosen == [WIDE_SIZES] if launch["outcome"] == "chosen" else len(chosen) == 2
            assert launch["set"] in ({}, {"s0": 4, "s1": 8192})
            outcomes.add(launch["outcome"])
        assert "not from the compile" not in result.err
    assert outcomes == {"chosen", "cut off"}
    assert "is cut off" in refusal("memory", KERNEL, "--log", "-", stdin=text[:5000])


def record(**data):
    fields = 'operator="softmax_rows" graph=0 result=0 group=0 case_id=1 tiling_key=1 sub_case_tag=""'
    pipes, tiling = (json.dumps(json.dumps(value)) for value in ({"AIV_VEC": 9.5}, data))
    return f"schema=1 {fields} pipe_estimates={pipes} tiling_repr={tiling}"


def test_the_records_of_newer_compilers_alone_whole_or_in_chunks():
    whole = record(s0=4, s1=8192, ub_size=253_696, **WIDE_SIZES)
    chunks = [f"[ATT][FINAL_TILING_CHUNK] id=7 seq={n} data={json.dumps(whole[n * 90 :][:90])}" for n in range(4)]
    cut = "\n".join(
        ['[ATT][FINAL_TILING_BEGIN] id=7 operator="softmax_rows"', *chunks, "[ATT][FINAL_TILING_END] id=7\n"]
    )
    for text in (f"[ATT][FINAL_TILING] {whole}\n" * 2, cut):
        [launch] = launches(text)
        winner = launch["candidates"][1]
        assert (winner["chosen"], winner["sizes"], winner["ub_bytes"]) == (True, WIDE_SIZES, 21_952)
        assert (launch["set"], winner["bound_by"]) == ({"s0": 4, "s1": 8192}, "AIV_VEC")


def test_a_record_belongs_to_the_launch_before_it():
    text = WIDE.read_text() + f"[INFO] [a.cpp:1]6469 Emit:[ATT][FINAL_TILING] {record(**WIDE_SIZES)}\n"
    assert [(launch["count"], launch["outcome"]) for launch in launches(text * 2)] == [(2, "chosen")]


def test_a_case_is_a_position_among_the_candidates_that_are_left(tmp_path):
    folder = copied(KERNEL, tmp_path / "k")
    for file in folder.glob("*S0G0C1*"):
        file.with_name(file.name.replace("S0G0C1", "S0G0C4")).write_text(file.read_text().replace("S0G0C1", "S0G0C4"))
        file.unlink()
    assert [c["id"] for c in launches(WIDE.read_text(), folder=folder)[0]["candidates"] if c["chosen"]] == ["S0G0C4"]


def test_logs_that_cannot_be_used():
    other = WIDE.read_text().replace("ub_size is 21952", "ub_size is 30000")
    assert "<stdin>:1: this launch of softmax_rows is not from" in refusal("tiling", KERNEL, "--log", "-", stdin=other)
    assert "is not from the compile" in refusal("tiling", EXAMPLES / "row_sum", "--log", WIDE)
    assert "ASCEND_GLOBAL_LOG_LEVEL=1" in refusal("tiling", KERNEL, "--log", "-", stdin="[INFO] hello\n")
    assert "has no launch of the kernel at s0=5" in refusal("tiling", KERNEL, "--log", WIDE, "--set", "s0=5")
    another = WIDE.read_text().replace("softmax_rows", "autofused_other")
    assert "it has autofused_other" in refusal("tiling", KERNEL, "--log", "-", stdin=another)


def test_a_failed_launch_says_by_how_much_the_closest_candidate_misses():
    text = "".join(line for line in WIDE.read_text().splitlines(True) if "PROF" not in line).replace("253696", "8000")
    text = re.sub(r"(?m)^(.*\])(Set hardware.*)$", r"\1\2\n\1Failed to execute axes reorder solver.", text)
    assert "has no launch of the kernel" in refusal("tiling", KERNEL, "--log", "-", stdin=text)
    result = run("tiling", KERNEL, "--log", "-", stdin=text.replace("softmax_rows", "autofused_softmax"))
    assert result.status == 1 and f"the closest, S0G0C1, misses by {5 * 32 + 8192 - 8000} B" in result.out


def test_launches_past_the_limit_are_counted(monkeypatch):
    monkeypatch.setattr(limits, "LAUNCHES", 1)
    [launch] = launches(WIDE.read_text() + TALL.read_text())
    assert "1 later launch at another shape" in launch["notes"][-1]


def test_verify_judges_what_ran_at_the_sizes_that_it_ran_with():
    result = run("verify", KERNEL, "--log", WIDE, "--json")
    [fault] = result.json["kernels"][0]["faults"]
    assert (result.status, fault["set"]) == (1, {"s0": 4, "s1": 8192, **WIDE_SIZES})
    assert run("verify", KERNEL, "--log", TALL, "--json").json["kernels"][0]["verdict"] == "agrees"


def test_the_other_commands_take_the_winner_and_its_sizes_from_the_log():
    sizes, winner = {"s0": 4, "s1": 8192, **WIDE_SIZES}, str(only(KERNEL, "*00013*AfterOptimize*"))
    [memory] = run("memory", KERNEL, "--log", WIDE, "--json").json["graphs"]
    assert (memory["total_bytes"], [c["arch"] for c in memory["capacities"]]) == (21_952, ["3510"])
    [trace] = run("trace", KERNEL, "--log", WIDE, "--json").json["graphs"]
    [node] = run("explain", KERNEL, "load_0", "--log", WIDE, "--json").json["nodes"]
    ran = run("run", KERNEL, "--log", WIDE, "--tiled", "--json").json
    assert [(entry["file"], entry["set"]) for entry in (memory, trace, node, ran)] == [(winner, sizes)] * 4
    assert ran["first_stage"][0]["differing"] == 4 * 8192
    assert run("check", KERNEL, "--log", WIDE, "--json").json["unchecked"] == []


def test_a_loser_that_is_named_has_its_own_sizes():
    [memory] = run("memory", only(KERNEL, "*00012*AfterOptimize*"), "--log", WIDE, "--json").json["graphs"]
    assert (memory["total_bytes"], memory["chosen"]) == (196_640, False)


def test_the_log_wins_over_the_options_for_the_chip_and_says_so():
    [launch] = launches(WIDE.read_text(), "--cores", 20, "--arch", 2201)
    assert (launch["arch"], launch["cores"]) == ("3510", 48)
    assert "--cores 20 is not used: the log says 48" in launch["notes"]
