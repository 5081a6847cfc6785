import copy
import random
import shutil

import pytest

import ascir_dump
from tests.random_graphs import random_graph
from tests.support import CACHED, EXAMPLES, GRAPH, Draft, only, refusal, run

COMPILE = EXAMPLES / "bias_gelu"


def messages(a, b):
    return [change.message for change in ascir_dump.diff(a.graph, b.graph)]


def renumbered(draft, rng):
    draft = copy.deepcopy(draft)
    tensor, queue, buffer, reuse = (rng.sample(range(100), 100) for _ in range(4))
    rng.shuffle(draft["axes"])
    for node in draft["nodes"]:
        node["attrs"] = dict(reversed(node.get("attrs", {}).items()))
        for tmp in node.get("tmp_buffers", []):
            tmp["id"] = buffer[tmp["id"]]
        for y in node.get("outputs", []):
            y["repeats"] = [f"2 * ({repeat}) / 2" for repeat in y.get("repeats", [])]
            mem = y.get("mem") or {}
            for holder, key, table in (
                (mem, "tensor_id", tensor),
                (mem, "reuse_id", reuse),
                (mem.get("queue"), "id", queue),
                (mem.get("buffer"), "id", buffer),
            ):
                if holder and key in holder:
                    holder[key] = table[holder[key]]
    return draft


@pytest.mark.parametrize("seed", range(40))
def test_renumbering_is_no_difference(seed):
    rng = random.Random(seed)
    draft = random_graph(rng) if seed > 3 else Draft.of([GRAPH, EXAMPLES / "reduce.json"][seed % 2])
    assert messages(draft, renumbered(draft, rng)) == []


def one_field_edits(node):
    """Each field of the node, as (holder, key, another value)."""
    y = node["outputs"][0]
    mem = y["mem"]
    yield node, "op", "Erf"
    yield node, "name", "renamed"
    yield node, "attrs", node.get("attrs", {}) | {"offset": {"expression": 77}}
    yield node, "axes", node["axes"][::-1]
    yield node, "loop_axis", node["axes"][-1]
    yield node, "exec_condition", "no_cache" if "exec_condition" in node else CACHED
    yield node, "tmp_buffers", [*node.get("tmp_buffers", []), {"id": 9, "size": 1}]
    yield node["inputs"], 0, node["name"]
    yield y, "dtype", "i64"
    yield y, "axes", y["axes"][::-1]
    yield y, "vectorized_axes", y["axes"][:1] + y["vectorized_axes"][1:]
    for key in ("repeats", "strides", "vectorized_strides"):
        yield from ((y[key], position, f"{size} + 1") for position, size in enumerate(y[key]))
    for tmp in node.get("tmp_buffers", []):
        yield from ((tmp, key, value) for key, value in (("size", 3), ("life_cycle", 2), ("id", -1)))
    yield mem, "position", "unknown"
    yield mem, "hardware", "unknown"
    yield mem, "tensor_id", 0
    if "queue" in mem:
        yield from ((mem["queue"], key, 5) for key in ("buf_num", "depth"))
        yield mem["queue"], "id", 0 if mem["queue"]["id"] else 1
    if "buffer" in mem:
        yield mem["buffer"], "id", 0


@pytest.mark.parametrize(
    "path", [GRAPH, EXAMPLES / "reduce.json", only(COMPILE, "*S0G0C2*")], ids=lambda path: path.name
)
def test_any_one_field_edit_is_a_difference_on_that_node(path):
    draft = Draft.of(path)
    before = draft.graph
    for index, node in enumerate(draft["nodes"]):
        for number in range(len(list(one_field_edits(node))) if "loop_axis" in node else 0):
            edited = copy.deepcopy(draft)
            holder, key, value = list(one_field_edits(edited["nodes"][index]))[number]
            holder[key] = value
            changes = ascir_dump.diff(before, edited.graph)
            assert any(node["name"] in change.nodes for change in changes), (node["name"], key, value)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda g: g.rename("add", "sum"), ["add renamed to sum"]),
        (
            lambda g: g.node("add")["inputs"].reverse(),
            ["add: input 0 load_x.y → spread.y", "add: input 1 spread.y → load_x.y"],
        ),
        (lambda g: g.move("load_x", "load_bias"), ["load_x moved: it now runs before load_bias, spread"]),
        (lambda g: g.node("store").update(loop_axis="z0TB"), ["store: moved from loop z0Tb to z0TB"]),
        (
            lambda g: g.mem("relu").update(reuse_id=3),
            [
                "relu.y now shares a slot with add.y",
                "UB 10,688 B → 11,520 B (+832) at the smallest tile, and in general changes by 832*z0t_size",
            ],
        ),
        (lambda g: g.axis("z1").update(size=101), ["axis z1 size 100 → 101"]),
        (
            lambda g: g.mem("load_x")["queue"].update(buf_num=1),
            [
                "load_x: buf_num 2 → 1",
                "UB 10,688 B → 10,272 B (-416) at the smallest tile, and in general changes by -416*z0t_size",
            ],
        ),
    ],
)
def test_changes_are_told_in_the_compilers_terms(edit, expected):
    edited = Draft.of()
    edit(edited)
    assert messages(Draft.of(), edited) == expected


def test_renamed_nodes_are_told_apart_by_their_consumers():
    before = Draft.of(EXAMPLES / "subgraph.json", "bias_gelu_0_B0Y0_S0G0C0_VfSubgraph_0")
    after = copy.deepcopy(before)
    for number, node in enumerate(after["nodes"][:4]):
        after.rename(node["name"], f"n{number}")
    after["nodes"][0]["attrs"], after["nodes"][1]["attrs"] = after["nodes"][1]["attrs"], after["nodes"][0]["attrs"]
    assert {change.kind for change in ascir_dump.diff(before.graph, after.graph)} == {"renamed", "attribute"}


def test_what_a_split_does_to_every_tensor_is_said_once_and_hides_nothing():
    before, after = (Draft.of(only(COMPILE, pattern)) for pattern in ("*BeforeAutoSchedule*", "*B0Y0_AfterDoTiling*"))
    kinds = [change.kind for change in ascir_dump.diff(before.graph, after.graph)]
    assert kinds == ["axis-split", "axis-split", "cached", "vectorized", "vectorized", "vectorized", "graph"]
    after.y("gelu_0")["repeats"][3] = 7
    assert "gelu_0: shape (z0: s0, z1: s1) → (z0: s0, z1: 7)" in messages(before, after)


def test_two_compiles_are_paired_by_name_and_stage_and_not_by_counter(tmp_path):
    for path in COMPILE.iterdir():
        shutil.copy(path, tmp_path / path.name.replace("ascgraph_000", "ascgraph_007"))
    assert run("diff", COMPILE, tmp_path) == (0, "No differences in 13 pairs of graphs.\n", "")
    only(tmp_path, "*inline*").unlink()
    result = run("diff", COMPILE, tmp_path, "--json")
    assert (result.status, [change["kind"] for change in result.json["changes"]]) == (1, ["only-in-a"])


def test_two_compiles_lead_with_the_stage_that_first_differs():
    result = run("diff", EXAMPLES / "wrap_bytes" / "good", EXAMPLES / "wrap_bytes" / "bad")
    assert result.out.startswith("1 of 1 kernel changed; 1 new error.\n")
    assert "First difference in ascgraph_00002_wrap_bytes_AfterDtypeConsistency_0.txt\n" in result.out
    assert "as_unsigned: dtype u8 → i16" in result.out


def test_a_file_and_a_folder():
    assert "two files or two folders" in refusal("diff", GRAPH, COMPILE)
