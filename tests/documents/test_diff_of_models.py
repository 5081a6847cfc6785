"""`diff` of two runs of a model: its totals, and the findings that came and went."""

import re
import shutil

from tests.pytorch_folders import ADAM, EXAMPLE, edit
from tests.summaries import with_hash
from tests.support import DATA, EXAMPLES, copied, only, run

TOKEN_MASK = EXAMPLES / "token_mask"


def test_it_leads_with_the_kernels_and_their_bytes():
    models = run("diff", EXAMPLE, TOKEN_MASK, "--json").json["models"]
    cells = 6 * 9  # of f32 and i32 in, and f32 out
    assert (models["a"]["kernels"], models["b"]["kernels"], models["b"]["bytes"]) == (3, 1, cells * 12)
    first, second, *_ = run("diff", EXAMPLE, TOKEN_MASK).out.splitlines()
    assert first.startswith("3 → 1 kernel") and f"{models['a']['bytes']:,} → 648 bytes" in second


def test_a_kernel_counts_with_each_of_its_calls(tmp_path):
    twice = copied("token_mask", tmp_path / "twice")
    shutil.copytree(TOKEN_MASK, twice / "again")
    models = run("diff", TOKEN_MASK, twice, "--json").json["models"]
    assert (models["b"]["calls"], models["b"]["bytes"]) == (2, 2 * models["a"]["bytes"])


def test_findings_come_and_go_by_source_line():
    result = run("diff", TOKEN_MASK, EXAMPLE)
    came, went = result.out.split("Gone in B:")
    assert result.status == 1 and "from snippets.py:38" in came and "from snippets.py:46" in went


def test_a_finding_that_has_moved_is_no_change(tmp_path):
    moved = with_hash(copied("token_mask", tmp_path / "model"), "7" * 32)
    edit(moved / "fx_graph_transformed.py", ("snippets.py:46", "snippets.py:91"))
    result = run("diff", TOKEN_MASK, moved)
    assert result.status == 0 and "No finding came or went." in result.out


def test_a_fault_that_no_graph_shows_is_a_difference(tmp_path):
    swapped = shutil.copytree(ADAM, tmp_path / "model")
    edit(swapped / "output_code.py", ("(arg0_1, buf0, buf3, arg0_1)", "(arg0_1, buf3, buf0, arg0_1)"))
    result = run("diff", ADAM, swapped, "--json")
    assert (result.status, result.json["changes"]) == (1, [])
    assert [fault["kind"] for fault in result.json["models"]["came"]] == ["call"]


def test_a_fault_of_a_link_that_b_lacks_is_not_gone(tmp_path):
    for name in ("token_mask", "argmax"):
        copied(name, tmp_path / name)
    models = run("diff", tmp_path, TOKEN_MASK, "--json").json["models"]
    assert (models["went"], [fault["kernel"] for fault in models["unseen"]]) == ([], ["argmax_dyn"])
    assert "not judged in B (the C++)" in run("diff", tmp_path, TOKEN_MASK).out


def test_two_profiles_give_the_time_which_is_no_difference(tmp_path):
    faster = copied("slow", tmp_path / "faster")
    edit(faster / "op_summary_invented.csv", ("2710.5", "710.5"))
    result = run("diff", EXAMPLES / "slow", faster)
    assert result.status == 0 and f"7,541.0 → 5,541.0 us ({-2000 / 7541:.1%})" in result.out
    (faster / "op_summary_invented.csv").rename(tmp_path / "elsewhere.csv")
    shutil.copytree(TOKEN_MASK, faster / "model")
    assert "only A has a profile" in run("diff", EXAMPLES / "slow", faster).out


def test_bytes_that_are_not_known_are_no_number(tmp_path):
    stopped = copied("token_mask", tmp_path / "stopped")
    (stopped / "output_code.py").unlink()
    text = run("diff", TOKEN_MASK, stopped).out
    assert "? bytes that they must move: a compile stopped in B" in text and "not judged" in text
    dynamic = DATA / "torch_npu" / "two_copies"
    assert "not known of 0 → 2 kernels" in run("diff", TOKEN_MASK, dynamic).out


def test_a_run_that_crashed_before_its_first_kernel_can_be_compared(tmp_path):
    crashed = copied("token_mask", tmp_path / "crashed")
    shutil.rmtree(only(crashed, "autofused_*"))
    (crashed / "output_code.py").unlink()
    shutil.copy(EXAMPLES / "failed" / "plog.log", crashed)
    models = run("diff", TOKEN_MASK, crashed, "--json").json["models"]
    assert (len(models["came"]), len(models["went"]), len(models["unseen"])) == (1, 0, 1)


def test_a_kernel_that_only_copies_counts_with_its_calls():
    model = DATA / "torch_npu" / "two_copies"
    lines = next(model.rglob("output_code.py")).read_text().split("def call(")[1]
    totals = run("diff", model, model, "--json").json["models"]["a"]
    assert totals["calls"] == len(re.findall(r"autofused_\w+\(", lines)) == 3
