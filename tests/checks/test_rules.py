"""For each rule of one dump: an edit that makes it fire, alone and on the right node, and a near miss."""

from typing import NamedTuple

import pytest

import ascir_dump
from ascir_dump.checks import RULES
from tests.checks.test_foreseeing import COVERED as FORESEEN
from tests.checks.test_script_rules import CASES as IN_SCRIPTS
from tests.scripts import script
from tests.support import CACHED, DATA, EXAMPLES, Draft, run, unscheduled

FULL = (50, 192)
ANY_DTYPE = ("--ignore", "dtype-not-on-chip")


def final():
    return Draft.of()


def reduce():
    return Draft.of(EXAMPLES / "reduce.json")


def body():
    return Draft.of(EXAMPLES / "subgraph.json", "bias_gelu_0_B0Y0_S0G0C0_VfSubgraph_0")


def product():
    return unscheduled(
        ("x", "Data", [], FULL),
        ("w", "Data"),
        ("load_x", "Load", ["x"], FULL),
        ("load_w", "Load", ["w"], FULL),
        ("mul", "Mul", ["load_x", "load_w"], FULL),
        ("store", "Store", ["mul"], FULL),
        ("out", "Output", ["store"]),
    )


def gather():
    draft = unscheduled(
        ("table", "Data"),
        ("rows", "Data", [], None, {"dtype": "i32"}),
        ("load", "Load", ["table"], FULL),
        ("pick", "Gather", ["table", "rows"], FULL),
        ("out", "Output", ["pick", "load"]),
    )
    draft.node("pick")["attrs"] = {"axis": 0, "negative_index_support": False}
    return draft


def transpose(last=192):
    return unscheduled(
        ("x", "Data"),
        ("load", "Load", ["x"], (5, 7, last), {"axes": ["b", "a", "c"], "repeats": [7, 5, last]}),
        ("turn", "Transpose", ["load"], (5, 7, last)),
        ("store", "Store", ["turn"], (5, 7, last)),
        ("out", "Output", ["store"]),
        axes=(("a", 5), ("b", 7), ("c", last)),
    )


def sample(name):
    return lambda: Draft.of(DATA / "inputs" / name)


def reversing(order):
    """Give the final graph's tensors four vectorized axes, which the Transpose takes in `order`."""

    def edit(g):
        g["axes"] += [{"name": name, "size": 2} for name in ("p", "q")]
        for own in g["nodes"][2:8]:
            out = own["outputs"][0]
            for key, more in (("axes", "pq"), ("repeats", (2, 2)), ("strides", (0, 0))):
                out[key] += more
            out["vectorized_axes"] += "pq"
            out["vectorized_strides"] += (0, 0)
        g.node("relu")["op"] = "Transpose"
        g.mem("add").update(queue=None, buffer={"id": 5}, reuse_id=None)
        for key in ("axes", "repeats", "strides"):
            g.y("relu")[key][2:] = [g.y("relu")[key][2 + position] for position in order]

    return edit


def scalar_broadcast():
    return unscheduled(
        ("s", "Scalar"),
        ("spread", "Broadcast", ["s"], (50, 1)),
        ("small", "Abs", ["spread"], (50, 1)),
        ("other", "Broadcast", ["s"], FULL),
        ("large", "Neg", ["other"], FULL),
        ("out", "Output", ["small", "large", "other"]),
    )


def scalar_into(op, port):
    def edit(g):
        g["nodes"].insert(0, {"name": "s", "op": "Scalar"})
        g.node("relu").update(op=op, inputs=["s", "add"] if port == 0 else ["add", "s"])
        g.y("relu")["dtype"] = g.y("store")["dtype"] = g.y("out")["dtype"] = "u8"
        g.mem("add").update(queue=None, buffer={"id": 5}, reuse_id=None)

    return edit


def retyped(dtype):
    def edit(g):
        for own in g["nodes"]:
            own.setdefault("outputs", [{}])[0]["dtype"] = dtype
        g.node("relu")["op"] = "Broadcast"
        g.mem("add").update(queue=None, buffer={"id": 5}, reuse_id=None)

    return edit


def loads(count):
    """Each has a queue of its own, beside the two that the graph has."""

    def edit(g):
        for number in range(count):
            g.copy_of("load_x", after="load_x", name=f"more_{number}")
            g.mem(f"more_{number}").update(tensor_id=20 + number, queue={"id": 10 + number})
            g.node("out")["inputs"].append(f"more_{number}")

    return edit


def two_broadcasts(repeat):
    def edit(g):
        for name in ("cast_0", "add_0"):
            g.node(name).update(op="Broadcast", inputs=g.node(name)["inputs"][:1])
            g.y(name)["dtype"] = "f16"
        g.y("Store_add_00")["dtype"] = "f16"
        g.node("add_0")["inputs"] = ["Load_load_01"]
        g.node("Output_add_00")["inputs"].append("cast_0")
        g["nodes"].remove(g.node("Load_broadcast_00"))
        for node in g["nodes"][2:-1]:
            node["outputs"][0]["repeats"][3] = 264
        for name in ("Load_load_01", "cast_0"):
            g.y(name)["repeats"][3], g.y(name)["strides"][3] = repeat, int(repeat > 1)

    return edit


def hoisted(shares):
    """The Broadcast is made outside the loop, and the Relu's storage may be its own."""

    def edit(g):
        for name in ("load_bias", "spread"):
            g.node(name).update(exec_condition="no_cache", loop_axis="z0TB")
        g.copy_of("add", after="add", name="abs", op="Tanh", inputs=["add"])
        g.mem("abs").update(tensor_id=20, queue=None, reuse_id=None, buffer={"id": 1 if shares else 7})
        g.node("relu")["inputs"] = ["abs"]

    return edit


def both(*edits):
    return lambda g: [edit(g) for edit in edits]


def node(name, **fields):
    return lambda g: g.node(name).update(fields)


def y(name, **fields):
    return lambda g: g.y(name).update(fields)


def mem(name, **fields):
    return lambda g: g.mem(name).update(fields)


def item(name, field, position, value):
    return lambda g: g.y(name)[field].__setitem__(position, value)


def extra(**fields):
    return lambda g: g["nodes"].append({"name": "extra", "attrs": {"index": 5}, **fields})


def axis(name, **fields):
    return lambda g: g.axis(name).update(fields)


def columns(count):
    def edit(g):
        g.axis("z1")["size"] = count
        g.y("x").update(axes=[], repeats=[], strides=[])
        g.y("bias").update(axes=[], repeats=[], strides=[])
        for own in g["nodes"][2:8]:
            out = own["outputs"][0]
            out["repeats"][3], out["dtype"] = count, "i8"
            out["vectorized_strides"][0] = out["vectorized_strides"][0] and count
        for name in ("x", "bias"):
            g.y(name)["dtype"] = "i8"

    return edit


class Case(NamedTuple):
    rule: str
    graph: object
    fault: object
    on: str | None
    near_miss: object
    flags: tuple = ()


CASES = [
    Case("duplicate-name", final, extra(name="x", op="Data"), "x", both(*[extra(name="w", op="Workspace")] * 2)),
    Case("dangling-input", final, node("add", inputs=["ghost", "spread"]), "add", extra(op="Workspace", inputs=[None])),
    Case(
        "dataflow-cycle", final, node("add", inputs=["relu", "spread"]), "add", node("add", inputs=["spread", "load_x"])
    ),
    Case("operand-count-mismatch", final, node("relu", op="Add"), "relu", node("out", inputs=["store", "store"])),
    Case("use-before-definition", final, lambda g: g.move("relu", "add"), "relu", lambda g: g.move("load_x", "spread")),
    Case("load-not-from-memory", product, node("w", op="Scalar"), "load_w", node("w", op="Workspace")),
    Case(
        "store-not-to-memory",
        product,
        node("out", op="Abs", outputs=product().node("mul")["outputs"]),
        "store",
        node("out", op="Workspace"),
    ),
    Case("unused-result", final, extra(op="Scalar"), "extra", extra(op="Data")),
    Case("unsupported-op", final, both(extra(op="Unsupported")), "extra", extra(op="ScalarData")),
    Case("unknown-op", product, node("mul", op="Multiply"), "mul", node("mul", op="Zeta")),
    Case("missing-argument-index", final, node("x", attrs={}), "x", node("x", attrs={"index": 1})),
    Case(
        "unknown-axis",
        final,
        item("add", "axes", 0, "z9"),
        "add",
        lambda g: g["axes"].append({"name": "z9", "size": 2}),
    ),
    Case("axis-cycle", final, axis("z0T", **{"from": ["z0TB"]}), None, axis("z0TB", **{"from": ["z0T", "z0"]})),
    Case("repeated-axis", product, node("mul", axes=["z0", "z0"]), "mul", node("mul", axes=["z1", "z0"])),
    Case("axis-id-out-of-place", final, axis("z1", id=7), None, axis("z1", id=1)),
    Case("view-length-mismatch", product, y("mul", strides=[1]), "mul", y("x", strides=[1])),
    Case(
        "vectorized-axes-invalid", final, y("add", vectorized_axes=["z0", "z1"]), "add", y("x", vectorized_axes=["z0t"])
    ),
    Case("loop-axis-not-scheduled", final, node("add", loop_axis="z0T"), "add", node("x", loop_axis="z0T")),
    Case("loop-axis-vectorized", final, node("store", loop_axis="z0t"), "store", node("store", loop_axis="z0TB")),
    Case(
        "invalid-size",
        product,
        item("mul", "strides", 0, "invalid expression"),
        "mul",
        y("w", strides=["invalid expression"]),
    ),
    Case("undeclared-size", final, item("add", "strides", 0, "s9"), "add", item("add", "strides", 0, "s0")),
    Case("dtype-mismatch", final, y("add", dtype="f16"), "add", y("out", dtype="f16")),
    Case(
        "unusable-dtype",
        final,
        both(
            node("relu", op="Cast"),
            mem("add", queue=None, buffer={"id": 5}),
            y("relu", dtype="f64"),
            y("store", dtype="f64"),
        ),
        "relu",
        both(
            node("relu", op="Cast"),
            mem("add", queue=None, buffer={"id": 5}),
            y("relu", dtype="i1"),
            y("store", dtype="i1"),
        ),
    ),
    Case(
        "aliased-dtypes-differ",
        final,
        extra(op="Data", outputs=[{"dtype": "f16", "mem": {"tensor_id": 0}}]),
        "extra",
        extra(op="Data", outputs=[{"mem": {"tensor_id": 0}}]),
    ),
    Case("index-not-integer", gather, y("rows", dtype="i16"), "pick", y("rows", dtype="i64")),
    Case("table-not-an-input", gather, node("pick", inputs=["load", "rows"]), "pick", node("pick", op="IndirectLoad")),
    Case("scalar-operand-not-allowed", final, scalar_into("Gt", 0), "relu", scalar_into("Gt", 1)),
    Case(
        "shape-mismatch",
        final,
        both(item("add", "repeats", 3, 1), item("add", "strides", 3, 0)),
        "add",
        both(item("load_x", "repeats", 3, 1), item("load_x", "strides", 3, 0)),
    ),
    Case(
        "extent-conflict", product, y("load_w", repeats=[50, 160]), "mul", y("load_w", repeats=[50, 1], strides=[1, 0])
    ),
    Case("repeat-not-axis-size", product, axis("z1", size=200), "load_x", axis("z1", size="96 * 2")),
    Case(
        "operand-extent-mismatch",
        product,
        both(y("mul", repeats=[50, 1], strides=[1, 0]), y("store", repeats=[50, 1], strides=[1, 0])),
        "mul",
        both(node("mul", op="Sum", inputs=["load_x"]), y("mul", repeats=[50, 1], strides=[1, 0])),
    ),
    Case(
        "scalar-broadcast-shared",
        scalar_broadcast,
        node("large", inputs=["spread"]),
        "large",
        both(node("large", inputs=["spread"]), y("large", repeats=[50, 1], strides=[1, 0])),
    ),
    Case("vector-function-mixed-extents", body, two_broadcasts(1), "add_0", two_broadcasts(264)),
    Case(
        "reduce-output-padded",
        reduce,
        y("sum_0", vectorized_strides=[8, 0]),
        "sum_0",
        y("abs_0", vectorized_strides=[8, 1]),
    ),
    Case(
        "stride-on-single-element",
        final,
        item("load_bias", "strides", 0, 100),
        "load_bias",
        item("bias", "strides", 0, 100),
    ),
    Case(
        "access-out-of-bounds",
        product,
        node("load_x", attrs={"offset": 1}),
        "load_x",
        node("load_w", attrs={"offset": 1}),
    ),
    Case(
        "access-out-of-bounds",
        product,
        y("out", axes=["z0", "z1"], repeats=[49, 192], strides=[192, 1]),
        "store",
        y("out", axes=["z0", "z1"], repeats=[51, 192], strides=[192, 1]),
    ),
    Case("cached-load-varies", final, node("load_x", exec_condition=CACHED), "load_x", node("load_bias", op="Nddma")),
    Case(
        "cached-result-goes-stale",
        final,
        node("load_bias", exec_condition="no_cache"),
        "spread",
        both(node("load_bias", exec_condition="no_cache"), y("load_bias", repeats=[1] * 4, strides=[0] * 4)),
    ),
    Case("storage-unassigned", final, mem("spread", buffer={"id": -1}), "spread", mem("spread", buffer={"id": 9})),
    Case("positions-mixed", final, mem("add", position="vecin"), "add", mem("add", queue={"id": 0})),
    Case("tensor-id-shared", final, mem("add", tensor_id=5), "add", mem("bias", tensor_id=0)),
    Case("storage-overlap", final, node("relu", op="Tanh"), "relu", node("relu", op="Exp")),
    Case(
        "storage-overlap",
        final,
        mem("add", queue={"id": 1}),
        "add",
        node("spread", tmp_buffers=[{"id": 0, "size": 8}] * 2),
    ),
    Case(
        "storage-overlap",
        reduce,
        node("abs_0", tmp_buffers=[{"id": 1, "size": 8}]),
        "abs_0",
        node("abs_0", tmp_buffers=[{"id": 0, "size": 8}]),
    ),
    Case("overwritten-within-loop", final, hoisted(shares=True), "abs", hoisted(shares=False)),
    Case(
        "cached-tensor-not-alone",
        final,
        node("relu", tmp_buffers=[{"id": 1, "size": 8}]),
        "spread",
        node("relu", tmp_buffers=[{"id": 0, "size": 8}]),
    ),
    Case(
        "queue-without-slots",
        final,
        mem("load_x", queue={"id": 1, "buf_num": 0}),
        "load_x",
        mem("load_x", queue={"id": 1, "depth": 1}),
    ),
    Case("ub-overflow", final, columns(45_000), "load_x", columns(40_000), ANY_DTYPE),
    Case("oversized-tensor", final, columns(65_537), "load_bias", columns(65_536), ("--ub-size", 10**6, *ANY_DTYPE)),
    Case("op-not-on-chip", product, node("mul", op="Atan2"), "mul", node("mul", op="Pow"), ("--arch", "2201")),
    Case("dtype-not-on-chip", final, retyped("i64"), "add", retyped("i32"), ("--arch", "2201")),
    Case("missing-attribute", gather, node("pick", attrs={"axis": 0}), "pick", node("pick"), ("--arch", "3510")),
    Case("transpose-not-on-chip", final, reversing((3, 2, 1, 0)), "relu", reversing((0, 2, 1, 3)), ("--arch", "2201")),
    Case("missing-shape", product, node("mul", outputs=[{}]), "mul", node("x", outputs=[{}])),
    Case("transpose-changes-extent", transpose, y("load", repeats=[1, 5, 192], strides=[0, 192, 1]), "turn", y("load")),
    Case(
        "scalar-not-a-number",
        scalar_broadcast,
        node("s", attrs={"value": "True"}),
        "s",
        node("s", attrs={"value": "-1.5e-3"}),
    ),
    Case(
        "fractional-axis-size",
        product,
        lambda g: g["axes"].append({"name": "half", "size": "(w + 1) / 2"}),
        None,
        lambda g: g["axes"].append({"name": "half", "size": "w / 2"}),
        ("--set", "w=16"),
    ),
    Case(
        "workspace-written-twice",
        sample("one_name_two_results.json"),
        node("park1"),
        "shelf",
        node("park1", attrs={"offset": 6}),
    ),
    Case(
        "strided-store-from-packed-ub",
        sample("comb_write.json"),
        y("put"),
        "put",
        y("put", vectorized_strides=[128, 8]),
        ("--arch", "3510"),
    ),
    Case(
        "cube-input-without-strides",
        sample("cube_bias.json"),
        y("bias"),
        "bias",
        y("bias", axes=["r", "c"], repeats=[1, 64], strides=[0, 1]),
    ),
    Case("too-many-queues", final, loads(3), "load_x", loads(2), ("--arch", "2201")),
    Case("too-many-queues", final, loads(13), "load_x", loads(12)),
]


def findings(case, edit):
    draft = case.graph()
    edit(draft)
    return run("check", "-", "--json", *case.flags, stdin=draft).json["findings"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.rule)
def test_the_rule_fires_alone(case):
    [finding] = findings(case, case.fault)
    assert finding["rule"] == case.rule
    assert case.on in finding["nodes"] if case.on else not finding["nodes"]
    assert finding["line"] and finding["help"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.rule)
def test_the_near_miss_is_clean(case):
    assert findings(case, case.near_miss) == []


NEED_A_FILE = {"incomplete-dump", "vector-function-ports", "transpose-of-dynamic-rows"}  # in test_coverage.py
NEED_A_FILE |= {"strided-load-into-packed-ub"}  # in verification/test_false_passes.py


def test_every_rule_has_a_bad_and_a_good_example():
    for rule in RULES.values():
        assert [line[:6] for line in rule.examples] == ["Bad:  ", "Good: "], rule.name


def test_every_rule_has_a_case():
    across_stages = {name for name, rule in RULES.items() if rule.topic == "history"}  # in test_check.py
    assert {case.rule for case in CASES} | across_stages | NEED_A_FILE | IN_SCRIPTS.keys() | FORESEEN == RULES.keys()


def test_a_subgraph_may_read_an_output_that_it_does_not_write():
    draft = product()
    draft.node("w")["op"] = "Output"
    assert ascir_dump.check(draft.graph)[0] == []
    draft.node("w")["inputs"] = ["x"]
    assert [finding.rule for finding in ascir_dump.check(draft.graph)[0]] == ["load-not-from-memory"]


def test_an_output_that_nothing_writes_or_reads_lacks_its_input():
    draft = product()
    draft.copy_of("out", after="out", name="lost", inputs=[])
    assert [finding.rule for finding in ascir_dump.check(draft.graph)[0]] == ["operand-count-mismatch"]


def test_a_dead_node_in_a_script_of_torch_npu_leaves_no_question_open():
    text = script("l = Load(x); dead = Abs(l); n = Neg(l)")
    of_torch_npu = text.replace("x = ascir", "g.sched.axis = [a, b]\nx = ascir", 1)
    assert "unused-result" in run("check", "-", stdin=text).out
    assert "unused-result" not in run("check", "-", stdin=of_torch_npu).out


def test_a_graph_with_an_indirect_load_has_warnings_only():
    draft = gather()
    draft.node("pick").update(op="IndirectLoad", inputs=["load", "load"])
    found, _ = ascir_dump.check(draft.graph)
    assert {(f.rule, f.severity) for f in found} == {("index-not-integer", "warning")}


@pytest.mark.parametrize(("picks", "rules"), [(50, []), (49, ["repeat-not-axis-size"])])
def test_only_the_table_of_an_indirect_load_has_a_length_of_its_own(picks, rules):
    draft = unscheduled(
        ("table", "Data"),
        ("rows", "Data", [], None, {"dtype": "i32"}),
        ("load", "Load", ["table"], (7, 192)),
        ("scaled", "Abs", ["load"], (7, 192)),
        ("picks", "Load", ["rows"], (picks, 192), {"dtype": "i32"}),
        ("pick", "IndirectLoad", ["scaled", "picks"], FULL),
        ("store", "Store", ["pick"], FULL),
        ("out", "Output", ["store"]),
    )
    draft.node("pick")["attrs"] = {"axis": 0}
    assert [finding.rule for finding in ascir_dump.check(draft.graph, arch="3510")[0]] == rules
