"""Sound compiles that look odd."""

import pytest

import ascir_dump
from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles.schedules import read_workspaces
from ascir_dump.engines.program import Program
from tests.small_graphs import graph, node, stored
from tests.support import DATA, only, run
from tests.verification.test_stages import verify

SOUND = DATA / "verdicts"


def test_sub_graphs_that_are_joined_around_a_concat():
    kernel = verify(SOUND / "sub_graphs")
    assert (kernel["verdict"], kernel["verified"], kernel["dumps"]) == ("agrees", 8, 14)
    assert "its sub-graphs (6 dumps) are not run" in kernel["notes"][0]
    assert run("check", SOUND / "sub_graphs", "--strict").status == 0


@pytest.mark.parametrize("pattern", ["*mean_unit_axis*", "*r157_concat2*"], ids=["mean", "saved scalar"])
def test_tile_by_tile_it_gives_what_it_does_as_a_whole(pattern):
    result = run("run", only(SOUND / "finals", pattern), "--json")
    assert (result.status, result.json["level"], result.json["first_stage"][0]["differing"]) == (0, "tiled", 0)


def test_a_merged_reduce_loop_loads_again_each_time_its_tiles_start_over():
    """The 984 bytes are those that the generated kernel reads."""
    sizes = {"z0t_size": 2, "z2t_size": 8, "z0Tb_size": 1}
    [launch] = ascir_dump.tiling(SOUND / "merged_reduce_loop.json", sizes, "2201").launches
    assert launch.candidates[0].read_bytes == 984


def fill(value):
    scalar = node("value", "Scalar", attrs={"value": value})
    return graph({"z0": 9}, scalar, node("spread", "Broadcast", "value", repeats=[9]), stored("spread")).graph


def test_a_fill_is_rightly_constant():
    verdicts = [ascir_dump.verify(fill(value), against=fill("2")).kernels[0].verdict for value in "23"]
    assert verdicts == ["agrees", "differs"]


def test_a_fill_takes_a_file_with_no_inputs():
    arrays = {"out0": [2.0] * 9}
    assert ascir_dump.run(fill("2"), arrays, expect=arrays).document.status == 0


@pytest.mark.parametrize(("name", "read"), [("fused_workspacegraph1_hint/data", "out3"), ("fused_workspace0", None)])
def test_a_workspace_that_is_named_after_a_data_is_the_output_of_its_index(name, read):
    source = node(name, "Workspace", attrs={"index": 3}, dtype="f32")
    facts = Facts(graph({"z0": 4}, source, node("x", "Load", name, axes=["z0"], repeats=[4]), stored("x")).graph)
    assert [str(port) for port in Program(facts).reads] == [read or f"Workspace `{name}`"]
    assert read_workspaces(facts) == (set() if read else {name})
