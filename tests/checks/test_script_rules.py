"""The rules that hold in a script only: an edit that makes each fire on the right node, and a near miss."""

import pytest

from tests.pytorch_folders import SCRIPTS, edited
from tests.support import run

GAPS = [(f"{node}.y.strides = [120, 24, 1]", f"{node}.y.strides = [150, 30, 1]") for node in ("load", "cast")]
CASES = {
    "attribute-not-bound": [("cast.x = load.y", "cast.x = load.y\ncast.attr.ir_attr.dst_type = 1")],
    "cast-changes-extent": [
        ("load.y.size = [2, 5, 24]", "load.y.size = [2, 5, 1]"),
        (GAPS[0][0], "load.y.strides = [5, 1, 0]"),
    ],
    "computed-with-gaps": GAPS,
}


def findings(tmp_path, changes):
    found = run("check", edited(SCRIPTS / "sum_of_graphs.py", tmp_path, "", *changes), "--json").json["findings"]
    return {(finding["rule"], finding["nodes"][0]) for finding in found if finding["graph"] == "graph0_hint"}


@pytest.mark.parametrize("rule", CASES)
def test_a_rule_fires(rule, tmp_path):
    assert findings(tmp_path, CASES[rule]) == {(rule, "graph0_hint/cast")}


def test_a_load_may_have_gaps(tmp_path):
    assert findings(tmp_path, GAPS[:1]) == set()


def test_verify_does_not_pass_a_layout_that_whole_tensors_hide():
    result = run("verify", SCRIPTS / "cast_strides.py")
    assert result.status == 1 and "has its Load's stride" in result.out
