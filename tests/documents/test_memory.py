"""The numbers here are worked out by hand.

`graph.json` has rows of 100 f32, padded to 104, so a tile of t rows takes 416 t bytes. Two queues have two slots of
that and a buffer has one; the bias row takes 416 and the scratch space 8192. The total is 2080 t + 8608.
"""

import random

import pytest

from tests.support import EXAMPLES, FORMS, GRAPH, Draft, refusal, run


def memory(*args, stdin=None):
    [graph] = run("memory", *args, "--json", stdin=stdin).json["graphs"]
    return graph


def test_bytes_and_padding():
    graph = memory(GRAPH, "--set", "z0t_size=10")
    assert [(q["slot_bytes"], q["slots"], q["bytes"]) for q in graph["queues"]] == [
        (416, 1, 416),
        *[(4160, 2, 8320)] * 2,
    ]
    assert [(buffer["id"], buffer["bytes"]) for buffer in graph["buffers"]] == [(0, 8192), (1, 4160)]
    assert graph["total_bytes"] == 29408
    assert graph["padding_bytes"] == 16 + 5 * 10 * 16


def test_without_sizes_there_is_a_formula_and_the_smallest_tile():
    graph = memory(GRAPH)
    assert (graph["total_bytes"], graph["total_formula"]) == (None, "2080*z0t_size + 8608")
    assert (graph["smallest_total_bytes"], graph["unbound"], graph["fits"]) == (10688, ["z0t_size"], None)


def test_inputs_that_share_a_slot_are_added_up_and_reuse_takes_the_larger():
    draft = Draft.of()
    draft.mem("load_bias").update(queue={"id": 1}, reuse_id=2)
    assert memory("-", "--set", "z0t_size=10", stdin=draft)["queues"][0]["slot_bytes"] == 4160 + 416
    draft.mem("load_bias").update(reuse_id=0)
    queue = memory("-", "--set", "z0t_size=10", stdin=draft)["queues"][0]
    assert (queue["slot_bytes"], queue["sized_by"]) == (4160, ["load_x.y"])


def test_scratch_blocks_and_reserve():
    draft = Draft.of()
    draft.node("spread")["tmp_buffers"] = [{"id": 0, "size": 9000}, {"id": 0, "size": 1}, {"id": -1, "size": 50000}]
    draft.node("add")["op"], draft.node("relu")["op"] = "Gt", "Rsqrt"
    graph = memory("-", "--set", "z0t_size=10", stdin=draft)
    assert graph["buffers"][0]["bytes"] == 9001
    assert [block["cause"] for block in graph["blocks"]] == ["load_x feeds Gt", "Rsqrt"]
    assert graph["total_bytes"] == 29408 - 8192 + 9001 + 2 * 32 + 8192


def test_a_dtype_of_four_bits():
    draft = Draft.of()
    draft.y("spread")["dtype"] = "DT_INT4"
    assert memory("-", "--set", "z0t_size=10", stdin=draft)["buffers"][1]["bytes"] == 544  # 520, rounded up


@pytest.mark.parametrize(
    ("tile", "arch", "status"),
    [
        (90, ["--arch", "2201"], 0),
        (91, ["--arch", "2201"], 1),
        (91, [], 0),
        (118, [], 1),
        (91, ["--ub-size", 197888], 0),
    ],
)
def test_the_exit_status_says_whether_it_provably_does_not_fit(tile, arch, status):
    result = run("memory", GRAPH, "--set", f"z0t_size={tile}", *arch)
    assert result.status == status
    assert ("--arch would settle it" in result.out) == (tile == 91 and not arch)


@pytest.mark.parametrize(
    ("args", "largest", "limit"),
    [
        (["--set", "s0=1000", "--arch", "2201"], 90, "ub"),  # (196608 - 256 - 8608) / 2080 = 90.3
        (["--set", "s0=1000", "--arch", "3510"], 117, "ub"),
        (["--set", "s0=1000", "--ub-size", 8608 + 256 + 2080 * 7], 7, "ub"),
        (["--set", "s0=1000", "--ub-size", 8608 + 255 + 2080 * 7], 6, "ub"),
        (["--set", "s0=40"], 40, "axis"),
        (["--set", "s0=1000"], None, "ub"),
        (["--arch", "2201"], None, None),
    ],
)
def test_fit(args, largest, limit):
    fit = memory(GRAPH, "--fit", "z0t_size", *args)["fit"]
    assert (fit["name"], fit["largest"], fit["limited_by"]) == ("z0t_size", largest, limit)


def test_when_nothing_fits():
    result = run("memory", GRAPH, "--fit", "z0t_size", "--set", "s0=9", "--ub-size", 10700)
    assert result.status == 1 and "nothing fits" in result.out


@pytest.mark.parametrize("seed", range(20))
def test_the_fitted_value_fits_and_the_next_does_not(seed):
    rng = random.Random(seed)
    path, ub = EXAMPLES / "reduce.json", rng.randrange(40_000, 300_000)
    name, other = rng.sample(["z0t_size", "z1t_size"], 2)
    sizes = f"s0=1000000,s1=1000000,{other}={rng.randint(1, 60)}"
    largest = memory(path, "--set", sizes, "--fit", name, "--ub-size", ub)["fit"]["largest"]
    fitted, larger = (
        memory(path, "--set", f"{sizes},{name}={value}")["total_bytes"] for value in (largest, largest + 1)
    )
    assert fitted <= ub - 256 < larger


@pytest.mark.parametrize("value", ["s0=0", "s0=-4", "s0=1.5", "s0=", "s0", "s0=1,s0=2"])
def test_a_bad_size_is_refused(value):
    result = run("memory", GRAPH, "--set", value)
    assert result.status == 2 and "--set" in result.err and "s0" in result.err


def test_an_unknown_size_lists_the_known_ones():
    assert "s0, z0t_size, z0Tb_size" in refusal("memory", GRAPH, "--set", "s7=4")
    assert "--fit" in refusal("memory", GRAPH, "--fit", "tile")


def test_what_the_file_does_not_record_is_null():
    graph = memory(FORMS / "flat-8.5.txt", "--set", "s1=100,z0t_size=4")
    assert graph["queues"][0]["bytes"] == 416
    assert (graph["buffers"][0]["bytes"], graph["total_bytes"], graph["fits"]) == (None, None, None)


def test_an_indirect_load_makes_the_total_uncertain():
    draft = Draft.of()
    draft.node("load_x").update(op="IndirectLoad", inputs=["x", "bias"])
    graph = memory("-", "--set", "z0t_size=1", stdin=draft)
    assert graph["total_bytes"] is None and "uncertain" in graph["notes"][0]


def test_a_graph_that_is_not_allocated_names_the_stage_that_is():
    assert "AutoFuseAfterOptimize" in run("memory", EXAMPLES / "minimal.json").out


def test_a_folder_has_a_row_for_each_candidate():
    graphs = run("memory", EXAMPLES / "bias_gelu", "--json").json["graphs"]
    assert [(g["kernel"], g["result"], g["group"], g["candidate"]) for g in graphs] == [
        ("bias_gelu", 0, 0, c) for c in range(4)
    ]


def test_the_chart_of_a_long_graph_stays_within_80_columns():
    draft, last = Draft.of(), "add"
    for number in range(200):
        last = draft.copy_of("add", after=last, name=f"a_rather_long_name_{number}", op="Abs", inputs=[last])["name"]
    draft.node("relu")["inputs"] = [last]
    chart = run("memory", "-", stdin=draft).out.partition("Lifetimes")[2]
    assert max(map(len, chart.splitlines())) <= 80
    assert chart.count("▶") == 201 + 1  # each hand-over, and the legend
