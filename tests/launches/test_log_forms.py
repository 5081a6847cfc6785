"""Logs that lack lines, and tiling data that is no log at all."""

import json
import random
import re
import shutil

import pytest

from ascir_dump.compiles.kernel import Settings
from ascir_dump.compiles.scan import scan
from ascir_dump.documents.request import read_logs
from ascir_dump.readers import logs
from ascir_dump.readers.cpp.tiling_data import read_initializer
from tests.launches.test_log import KERNEL, TALL, TALL_SIZES, WIDE, WIDE_SIZES, launches, winners
from tests.support import DATA, EXAMPLES, copied, only, refusal, run

TWINS, TWINS_LOG = DATA / "tiling" / "equal_groups" / "twins", DATA / "tiling" / "equal_groups" / "plog.txt"


def lines_with(pattern, text):
    return "".join(line for line in text.splitlines(True) if re.search(pattern, line))


def ran(launch):
    return {c["id"]: c["sizes"] for c in launch["candidates"] if c["chosen"]}


def test_a_log_of_prof_lines_has_the_winners_and_asks_for_the_shape():
    text = lines_with("PROF", WIDE.read_text() * 2 + TALL.read_text())
    assert [(launch["count"], launch["set"]) for launch in launches(text)] == [(2, {}), (1, {})]
    assert winners(text) == [[WIDE_SIZES], [TALL_SIZES]]
    assert winners(text, "--set", "s0=4,s1=8192") == [[WIDE_SIZES]]
    assert "this shape needs" in refusal("tiling", KERNEL, "--log", "-", "--set", "s0=8,s1=8192", stdin=text)
    assert "does not give its shape: add --set s0=N,s1=N" in refusal("memory", KERNEL, "--log", "-", stdin=text)
    assert run("verify", KERNEL, "--log", "-", "--json", stdin=text).json["kernels"][0]["verdict"] == "unverified"


def test_a_forced_case_is_whole_unless_it_is_cut_off():
    text = lines_with(r"GetTiling\.|case 1 of Asc|g0_1\.", WIDE.read_text())
    assert "Among" not in text and winners(text) == [[WIDE_SIZES]]
    assert [launch["outcome"] for launch in launches(lines_with("^(?!.*End Get)", text))] == ["cut off"]


@pytest.mark.parametrize("kept", ["", "PROF"], ids=["whole", "PROF lines"])
def test_equal_groups_share_a_solution_though_their_axes_have_other_names(kept, tmp_path):
    later = only(folder := shutil.copytree(TWINS, tmp_path / "twins"), "*S0G1C0*")
    later.write_text(later.read_text().replace("z0", "z5"))
    [launch] = launches(lines_with(kept, TWINS_LOG.read_text()), folder=folder)
    assert ran(launch) == {"S0G0C0": {"z0t_size": 4096, "z0Tb_size": 1}, "S0G1C0": {"z5t_size": 4096, "z5Tb_size": 1}}


def test_groups_that_are_solved_a_second_time_are_no_further_groups():
    lines = TWINS_LOG.read_text().splitlines(True)
    again = lines_with("^(?!.*Among)", "".join(lines[1:-3])).replace("z0t_size is 4096", "z0t_size is 2048")
    [launch] = run("tiling", "--log", "-", "--json", stdin="".join([*lines[:-3], again, *lines[-3:]])).json["launches"]
    assert {id: sizes["z0t_size"] for id, sizes in ran(launch).items()} == {"S0G0C0": 2048, "S0G1C0": 2048}


@pytest.mark.parametrize("paths", [[KERNEL], []], ids=["with dumps", "alone"])
def test_a_size_of_0_is_a_fault_if_it_ran(paths):
    winner = WIDE.read_text().replace("z1t_size is 688", "z1t_size is 0")
    result = run("tiling", *paths, "--log", "-", stdin=winner)
    assert result.status == 1 and "wrong: S0G0C1 was given z1t_size=0" in result.out
    loser = WIDE.read_text().replace("z0t_size is 1", "z0t_size is 0")
    result = run("tiling", *paths, "--log", "-", stdin=loser)
    assert result.status == 0 and "z0t_size=0" in result.out


def test_a_record_with_an_initializer_whole_or_in_chunks():
    data = "AutofuseTilingData{\n  .s0 = 4,\n  .s1 = 8192,\n  .z0t_size = 0,\n  .z1t_size = 688,\n  .z0z1Tb_size = 1\n}"
    fields = 'operator="softmax_rows" graph=0 result=0 group=0 case_id=1'
    chunks = "".join(f"[A][FINAL_TILING_CHUNK] id=7 seq={n} data={json.dumps(data[n * 60 :][:60])}\n" for n in (0, 1))
    for text in (
        f"[A][FINAL_TILING] {fields} tiling_repr={json.dumps(data)}\n",
        f"[A][FINAL_TILING_BEGIN] id=7 {fields}\n{chunks}[A][FINAL_TILING_END] id=7\n",
    ):
        for result in (run("tiling", *paths, "--log", "-", "--json", stdin=text) for paths in ([KERNEL], [])):
            [launch] = result.json["launches"]
            assert (launch["set"], ran(launch), result.status) == ({"s0": 4, "s1": 8192}, {"S0G0C1": WIDE_SIZES}, 0)


def test_initializers():
    text = "T{.a = 1U, .g = {.b = 2, .list = {1, 2}}, .h = H{.c = 3}, .k.d = 4, .x = 1.5}"
    assert read_initializer(text) == {"a": 1, "g": {"b": 2, "list": {}}, "h": {"c": 3}, "k": {"d": 4}, "x": None}
    assert read_initializer("T{.a = 1, .b = 68") == {}


@pytest.mark.parametrize("seed", range(3))
def test_counts_and_lines_do_not_depend_on_clocks_noise_or_blocks(seed, tmp_path, monkeypatch):
    rng, text, firsts, counts = random.Random(seed), "", {}, {4: 0, 4096: 0}
    monkeypatch.setattr(logs, "_BLOCK", rng.choice([900, 20_000, 1 << 19]))
    for rows, log in rng.choices([(4, WIDE), (4096, TALL)], k=30):
        text += "[INFO] Among others\n" * rng.randrange(3)
        firsts.setdefault(rows, text.count("\n") + 1)
        counts[rows] += 1
        text += log.read_text().replace("[INFO]", f"[INFO] 10:{rng.randrange(60):02}:07.{rng.randrange(999)}")
    (file := tmp_path / "plog").write_text(text)
    found = read_logs(scan([]), Settings(log=str(file))).launches["softmax_rows"]
    assert [(own.shape["s0"], own.line, own.count) for own in found] == [
        (s0, n, counts[s0]) for s0, n in firsts.items()
    ]


def test_a_static_kernel_has_its_winner_in_its_header():
    folder = DATA / "kernels" / "all_static"
    header = (folder / "autofuse_tiling_data.h").read_text()
    [launch] = run("tiling", folder, "--json").json["launches"]
    [winner] = [c for c in launch["candidates"] if c["chosen"]]
    assert (winner["sizes_from"], launch["count"]) == ("source", None)
    assert winner["sizes"] and all(f" {name} = {n};" in header for name, n in winner["sizes"].items())


def test_a_static_kernel_of_pytorch_has_it_in_an_initializer_and_its_key_is_a_position(tmp_path):
    file = copied(EXAMPLES / "rms_norm_kernel", tmp_path / "kernel") / "asc_kernel.py"
    data = "constexpr AutofuseTilingData t = AutofuseTilingData{\n .block_dim = 7,\n .tiling_key = 1,\n"
    data += " .a0t_size = 2,\n .a0Tb_size = 1,\n };\n  if (t.tiling_key == 0)"
    file.write_text(file.read_text().replace("if (t.tiling_key == 0)", data).replace("_g0_c1", "_g0_c3"))
    [launch] = run("tiling", file.parent, "--json").json["launches"]
    assert (ran(launch), launch["candidates"][0]["cores"]) == ({"S0G0C3": {"a0t_size": 2, "a0Tb_size": 1}}, 7)
