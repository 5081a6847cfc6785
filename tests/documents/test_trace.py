"""The numbers here are worked out by hand."""

import random
from collections import Counter

import pytest

from tests.support import CACHED, EXAMPLES, GRAPH, Draft, only, refusal, run, unscheduled

MERGED = only(EXAMPLES / "bias_gelu", "*B0Y1_S0G0C1*")
REDUCE = EXAMPLES / "reduce.json"


def trace(source, sizes, *args):
    path, stdin = ("-", source) if isinstance(source, dict) else (source, None)
    [graph] = run("trace", path, *(["--set", sizes] if sizes else []), *args, "--json", stdin=stdin).json["graphs"]
    return graph


def counts(graph, key="calls"):
    return {node["name"]: node[key] for node in graph["nodes"]}


def test_the_last_tile_and_the_last_core_run_short():
    graph = trace(GRAPH, "s0=1000,z0t_size=16,z0Tb_size=5", "--core", 12)
    assert graph["cores"]["value"] == 13
    assert [(s["pieces"]["value"], s["last"]["value"]) for s in graph["splits"]] == [(63, 8), (13, 3)]
    assert (counts(graph)["add"], counts(graph, "estimated_calls")["add"]) == (3, 5)
    assert (counts(graph)["spread"], counts(graph, "estimated_calls")["spread"]) == (1, 1)


def test_a_core_that_is_not_used():
    assert "cores 0 to 12" in refusal("trace", GRAPH, "--set", "s0=1000,z0t_size=16,z0Tb_size=5", "--core", 13)


def with_cached_load():
    draft = Draft.of(MERGED)
    draft.node("load_1")["exec_condition"] = CACHED
    return draft


@pytest.mark.parametrize(("core", "calls"), [(0, 2), (1, 2), (2, 2), (3, 2), (6, 1)])
def test_a_cache_is_refreshed_when_the_tile_loop_starts_over(core, calls):
    """4 tiles a row and 6 trips a core: core 1 has trips 6 to 11, and loads on 6 and 8. Core 6 has 36 to 39."""
    graph = trace(with_cached_load(), "s0=10,s1=100,z1t_size=32,z0z1Tb_size=6", "--core", core)
    assert counts(graph)["load_1"] == calls
    assert counts(graph, "estimated_calls")["load_1"] == 1.5


@pytest.mark.parametrize(("core", "calls"), [(0, 4), (3, 4), (4, 1), (9, 1), (10, 4)])
def test_the_tails_of_a_reduce_across_cores(core, calls):
    """17 tiles of a row go to 5 cores, 4 at a time."""
    graph = trace(REDUCE, "s0=100,s1=1000,z0t_size=8,z1t_size=60,z1Tt_size=4", "--core", core)
    assert graph["cores"]["value"] == 65
    assert list(counts(graph).values()) == [calls, calls, calls, 1]


@pytest.mark.parametrize(("slots", "tiles", "calls"), [(1, 5, 1), (2, 5, 2), (2, 1, 1), (None, 5, None)])
def test_a_single_element_is_loaded_on_the_first_trip_and_perhaps_the_second(slots, tiles, calls):
    draft = Draft.of()
    draft.node("load_bias")["exec_condition"] = "no_cache"
    draft.y("load_bias")["repeats"] = [1, 1, 1, 1]
    draft.mem("load_bias")["queue"]["buf_num"] = slots
    node = trace(draft, f"s0=1000,z0t_size=16,z0Tb_size={tiles}")["nodes"][0]
    assert node["calls"] == calls and "single element" in node["calls_reason"]


def test_unbound_sizes_give_null_and_a_formula():
    node = trace(GRAPH, "z0Tb_size=5")["nodes"][3]
    assert (node["estimated_calls"], node["calls"], node["calls_formula"]) == (5, None, "Min(5, Ceiling(s0/z0t_size))")


def test_a_graph_with_no_loops_has_no_counts():
    graph = trace(EXAMPLES / "minimal.json", "s0=8")
    assert set(counts(graph).values()) == set(counts(graph, "estimated_calls").values()) == {None}


def broadcast_then_sum():
    """A bias row is broadcast along z0, which the Sum keeps, while it reduces z1."""
    axes = ["z0T", "z1T", "z0t", "z1t"]
    draft = unscheduled(
        ("x", "Data"), ("load", "Load", ["x"]), ("spread", "Broadcast", ["load"]), ("sum", "Sum", ["spread"])
    )
    draft["axes"] = [{"name": "z0", "size": 60}, {"name": "z1", "size": 80}]
    for name, size in (("z0", 60), ("z1", 80)):
        draft["axes"] += [
            {"name": f"{name}T", "type": "tile_outer", "from": [name], "size": f"Ceiling({size} / {name}t_size)"},
            {"name": f"{name}t", "type": "tile_inner", "from": [name], "size": f"{name}t_size"},
        ]
    for name, repeats in (("load", [1, "z1t_size"]), ("spread", ["z0t_size", "z1t_size"]), ("sum", ["z0t_size", 1])):
        strides = [0 if repeat == 1 else 1 for repeat in repeats]
        view = {"axes": axes[2:], "repeats": repeats, "strides": strides}
        draft.node(name).update(axes=axes, loop_axis="z1T")
        draft.y(name).update(view, vectorized_axes=axes[2:], vectorized_strides=strides)
    return draft


def test_the_conditional_case_of_the_cost_model():
    draft = broadcast_then_sum()
    assert trace(draft, "")["inputs"] == [{"name": "x", "broadcast": ["z0"], "reduce": ["z1"], "non_reduce": ["z0"]}]
    assert counts(trace(draft, "z0t_size=10,z1t_size=80"), "estimated_calls") == {"load": 1, "spread": 1, "sum": 6}
    assert counts(trace(draft, "z0t_size=10,z1t_size=40"), "estimated_calls") == {"load": 12, "spread": 12, "sum": 12}
    load = trace(draft, "z0t_size=10")["nodes"][0]
    assert load["estimated_calls"] is None and "if Ceiling(80/z1t_size) = 1" in load["estimated_formula"]


def test_under_a_reduce_the_way_to_a_broadcast_is_cached_only_if_the_reduce_loop_has_one_trip():
    draft = broadcast_then_sum()
    for node in draft["nodes"][1:]:
        node["axes"] = ["z0", *node["axes"]]
    load, _, total = trace(draft, "z0t_size=10,z1t_size=40")["nodes"]
    assert (load["calls"], total["calls"]) == (60 * 6 * 2, 60 * 6 * 2)
    load = trace(draft, "z0t_size=10")["nodes"][0]
    assert load["calls"] is None and "has one trip" in load["calls_reason"]


def test_a_billion_trips_are_counted_and_not_unrolled():
    draft = Draft.of()
    for node in draft["nodes"][4:8]:
        node["loop_axis"] = "z0t"
    sizes = "s0=4000000003,z0t_size=4,z0Tb_size=2000000000"
    assert counts(trace(draft, sizes))["add"] == 4_000_000_003
    out = run("trace", "-", "--set", sizes, "--unroll", stdin=draft).out
    assert "for %z0Tb in 1000000001 {  # not unrolled: more trips than --max-trip-count 64" in out


def test_the_unrolled_output_is_bounded():
    out = run(
        "trace", GRAPH, "--set", "s0=900000,z0t_size=1,z0Tb_size=900000", "--unroll", "--max-trip-count", 10**9
    ).out
    assert "would pass the limit" in out and len(out.splitlines()) < 100


def test_an_inner_loop_is_unrolled_inside_one_that_stays():
    out = run(
        "trace", "-", "--set", "z0t_size=1,z1t_size=40", "--unroll", "--max-trip-count", 2, stdin=broadcast_then_sum()
    )
    assert "for %z0T in 60 {" in out.out and out.out.count("= Sum(") == 2


@pytest.mark.parametrize("seed", range(25))
def test_calls_is_the_number_of_lines_in_the_unrolled_run(seed):
    rng = random.Random(seed)
    source = rng.choice([with_cached_load(), Draft.of(), Draft.of(REDUCE)])
    sizes = ",".join(
        f"{name}={rng.randint(1, 9) if 'size' in name else rng.randint(1, 60)}" for name in source["sizes"]
    )
    core = rng.randrange(trace(source, sizes)["cores"]["value"])
    lines = run("trace", "-", "--set", sizes, "--core", core, "--unroll", stdin=source).out.splitlines()
    assert Counter(line.split()[1] for line in lines if line.startswith("  [")) == counts(
        trace(source, sizes, "--core", core)
    )
