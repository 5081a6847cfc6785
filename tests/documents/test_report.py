"""The page's verdicts are those of the commands."""

import json
import re

from tests.support import EXAMPLES, copied, run


def assert_as_the_commands(folder, *options):
    page = run("report", folder, *options, "-o", "-").out
    rows = json.loads(re.search(r'<script id="model" type="application/json">(.*?)</script>', page)[1])["kernels"]
    verdicts = run("verify", folder, *options, "--json").json["kernels"]
    faults = run("check", folder, *options, "--json").json["faults"]
    assert {row["name"]: row["numbers"] for row in rows} == {own["kernel"]: own["verdict"] for own in verdicts}
    messages = [fault["message"] for own in verdicts for fault in own["faults"]]
    messages += [fault["first"]["message"] for fault in faults]
    assert sorted(fault["message"] for row in rows for fault in row["faults"]) == sorted(messages)
    return rows


def test_with_no_log():
    assert {row["numbers"] for row in assert_as_the_commands(EXAMPLES / "wrap_bytes")} == {"agrees", "differs"}


def test_with_several_launches_and_a_kernel_that_the_log_lacks(tmp_path):
    softmax = copied("softmax", tmp_path / "model" / "softmax")
    copied("row_sum", tmp_path / "model" / "row_sum")
    (log := tmp_path / "log").write_text("".join(path.read_text() for path in sorted(softmax.glob("*.log"))))
    rows = assert_as_the_commands(tmp_path / "model", "--log", log)
    assert [row["numbers"] for row in rows] == ["unverified", "differs"]


def test_a_log_that_lies_in_the_folder_hides_no_fault():
    [row] = assert_as_the_commands(EXAMPLES / "softmax")
    assert row["numbers"] == "differs" and row["winners"]
    assert row["faults"][0]["tiles"] == ["the logged tiles of S0G0C1 (z1t_size=688, z0z1Tb_size=1) are affected"]


def test_a_failed_compile():
    assert assert_as_the_commands(EXAMPLES / "failed")[0]["faults"][0]["phase"] == "input"
