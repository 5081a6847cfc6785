"""Graphviz export, and the placing of nodes."""

import json
import os
import shutil
import subprocess

import pytest

from ascir_dump.views.html.placement import place
from tests.support import EXAMPLES, Draft, run


def laid_out(draft):
    if not shutil.which("dot") and not os.environ.get("CI"):
        pytest.skip("Graphviz is not installed")
    source = run("convert", "-", "--to", "dot", stdin=draft).out
    return json.loads(subprocess.check_output(["dot", "-Tjson"], input=source.encode()))["objects"]


def texts(drawn):
    return [step["text"] for step in drawn["_ldraw_"] if step["op"] == "T"]


@pytest.mark.parametrize("name", ['a "b" /c', "back\\", "\\N\\l", "<b>&amp;</b>", '"]; x [label="y', "加"])
def test_graphviz_shows_a_name_as_it_is(name):
    draft = Draft.of()
    draft.rename("add", name)
    draft["name"] = name
    assert [f"[5] {name}", "Add"] in map(texts, laid_out(draft))


def test_there_is_a_cluster_for_each_loop():
    clusters = [drawn for drawn in laid_out(Draft.of(EXAMPLES / "reduce.json")) if drawn["name"].startswith("cluster")]
    assert [(*texts(cluster), len(cluster["nodes"])) for cluster in clusters] == [
        ("cores: z0Tz1TTB", 4),
        ("for z1Ttb", 3),
    ]


def test_graphviz_draws_a_cycle_and_a_dangling_input():
    draft = Draft.of()
    draft.node("add")["inputs"] = ["add", "ghost"]
    assert ["ghost?", "missing"] in map(texts, laid_out(draft))


def test_placement_copes_with_self_loops_back_edges_and_isolated_nodes():
    placed = place((0, 1, 2, 3, 4), frozenset({(0, 1), (1, 1), (1, 2), (2, 0), (0, 2)}))
    assert len(set(placed.nodes)) == 5
    assert placed.nodes[0][1] < placed.nodes[1][1] < placed.nodes[2][1]
    assert placed.routes.keys() == {(0, 1), (1, 2), (0, 2)}
