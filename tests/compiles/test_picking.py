"""Which dump, candidate or array is meant, where names do not say it."""

import re
import shutil

import numpy as np
import pytest

import ascir_dump
from tests.support import DATA, EXAMPLES, GRAPH, copied, only, refusal, run

SPLIT = DATA / "labelled" / "split"
TILES = "--set", "z0t_size=2,z0Tb_size=3"


@pytest.mark.parametrize("folder", [SPLIT, EXAMPLES / "row_sum", EXAMPLES / "bias_gelu"], ids=lambda path: path.name)
def test_candidates_whose_names_have_no_ids_get_those_that_the_compiler_gave(folder, tmp_path):
    def ids(folder):
        shape = {} if folder.name == "split" else {"s0": 40, "s1": 50}
        return [candidate.id for candidate in ascir_dump.tiling(folder, shape, "3510").launches[0].candidates]

    (bare := tmp_path / folder.name).mkdir()
    for path in folder.glob("*.txt"):
        name, text = (re.sub(r"_S\dG\dC\d", "", own) for own in (path.name, path.read_text()))
        (bare / name).write_text(text)
    assert ids(bare) == ids(folder) == re.findall(r"S\dG\dC\d", str(sorted(folder.glob("*AfterOptimize*.txt"))))


@pytest.mark.parametrize("stage", ["S0G0C0", "S1G0C0", "S1G0C2", "S1G1C1"])
@pytest.mark.parametrize("level", ["tiled", "generated"])
def test_each_candidate_of_a_split_gives_its_pieces(stage, level):
    x = np.random.default_rng(0).normal(size=(9, 13)).astype(np.float16)
    arrays = ascir_dump.run(SPLIT, [x], stage=stage, **{level: True}).arrays
    np.testing.assert_array_equal(np.hstack([arrays["out0"].reshape(9, 3), arrays["out1"].reshape(9, 10)]), abs(x))


def test_a_split_and_its_groups_agree_at_every_level():
    [kernel] = ascir_dump.verify(SPLIT).kernels
    assert (kernel.verdict, kernel.candidates_run) == ("agrees", len(list(SPLIT.glob("*AfterOptimize*"))))


def test_a_renamed_dump_finds_the_body_beside_it(tmp_path):
    folder, x = copied("wrap_bytes/good", tmp_path / "k"), np.resize(np.arange(100, dtype=np.int8), 44 * 128)
    [final] = (path for path in folder.glob("*AutoFuseAfterOptimize*") if "Subgraph" not in path.name)
    np.testing.assert_array_equal(ascir_dump.run(final.rename(folder / "mine.txt"), [x]).arrays["out0"], x)


def test_a_choice_that_names_nothing_or_several_says_what_there_is(tmp_path):
    first = only(EXAMPLES / "row_sum", "*00000*")
    assert "row_sum" in refusal("run", first, "--graph", "row_sun")
    assert "--stage" in refusal("run", first, "--stage", "S0G0C0")
    for name in ("left", "right"):
        shutil.copytree(EXAMPLES / "row_sum", tmp_path / name)
    assert "left" in (message := refusal("run", tmp_path)) and "right" in message


def test_a_numbered_file_goes_before_an_archive_and_may_be_one(tmp_path):
    x, bias = np.split(np.random.default_rng(0).normal(size=(8, 100)).astype(np.float32), [7])
    np.savez(both := tmp_path / "both.npz", in0=x, in1=-bias)
    np.savez(one := tmp_path / "one.npz", anything=bias)
    np.savez(several := tmp_path / "several.npz", in0=-x, in1=bias)
    np.save(right := tmp_path / "right.npy", np.maximum(x + bias, 0))

    def given(*items):
        return "run", GRAPH, *TILES, "--expect", right, *(word for item in items for word in ("--input", item))

    assert run(*given(both)).status == 1
    for items in ((both, f"1={one}"), (f"in1={several}", both), (f"0={both}", f"1={several}")):
        assert run(*given(*items)).status == 0
    assert "twice" in refusal(*given(both, several)) and "twice" in refusal(*given(both, f"1={one}", f"1={several}"))
    assert "in2" in refusal(*given(both, f"2={several}"))
