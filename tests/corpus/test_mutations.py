"""One fault of each kind that a final graph can have, planted in real ones."""

import random

import pytest

import ascir_dump
from ascir_dump.checks import RULES
from ascir_dump.model import ops
from tests.corpus.data import finals, load
from tests.support import CACHED, ROOT, Draft


def unary(graph, node):
    """An uncached elementwise node over more than one element, whose operand is like it."""
    if node.op not in ("Abs", "Exp", "Gelu", "Relu", "Sigmoid", "Tanh", "Erf") or node.outputs[0].single:
        return False
    [source] = (other for other in graph.nodes if other.name == node.inputs[0].node)
    return len(source.outputs) == 1 and not source.cached and not node.cached


def op(*names):
    return lambda graph, node: node.op in names and bool(node.outputs[0].axes or node.kind == "buffer")


def without(host, *names):
    return lambda graph, node: host(graph, node) and not any(other.op in names for other in graph.nodes)


def tiled_load(graph, node):
    y = node.outputs[0]
    moves = any(axis.endswith("t") and not y.stride(axis).is_zero for axis in y.vectorized_axes)
    return node.op == "Load" and moves and not node.cached and "Cube" not in node.name


def row_reduce(graph, node):
    return node.op in ("Sum", "Max") and [stride.text for stride in node.outputs[0].vectorized_strides] == ["1", "0"]


def in_queue(position):
    return lambda graph, node: (mem := node.outputs[0].mem) and mem.queue and mem.position == position


def cached_buffer(graph, node):
    readers = [other for other in graph.nodes if any(source.node == node.name for source in other.inputs)]
    return node.cached and node.outputs[0].mem.buffer and not any(reader.cached for reader in readers)


def second(name, **fields):
    """Adds a node. The fault is still to be reported on the host."""
    return lambda g, node, y: g["nodes"].append({"name": name or node["name"], "attrs": {"index": 9}, **fields})


def scalar_operand(g, node, y):
    g["nodes"].insert(0, {"name": "planted", "op": "Scalar", "outputs": [{"dtype": y.get("dtype", "f32")}]})
    g["nodes"].append({"name": "sink", "op": "Output", "inputs": node["inputs"], "attrs": {"index": 9}})
    node["inputs"] = ["planted"]


def unread(g, node, y):
    for other in g["nodes"]:
        other["inputs"] = [
            node["inputs"][0] if source == node["name"] else source for source in other.get("inputs", [])
        ]


def held_scratch(g, node, y):
    g.node(node["inputs"][0])["tmp_buffers"] = [{"id": 99, "size": 32, "life_cycle": 0}]
    node["tmp_buffers"] = [{"id": 99, "size": 32}]


def alias(g, node, y):
    second("planted", op="Data", outputs=[{"dtype": "u64", "mem": y["mem"]}])(g, node, y)


def other_position(g, node, y):
    source = g.y(node["inputs"][0])
    y["mem"].update(buffer={"id": 99}, queue=None, position="vecout")
    source["mem"].update(buffer={"id": 99}, queue=None, position="vecin")


def more_queues(g, node, y):
    for number in range(14):
        planted = g.copy_of(node["name"], after=node["name"], name=f"planted_{number}")
        planted["outputs"][0]["mem"].update(tensor_id=500 + number, queue={"id": 500 + number})
        g["nodes"][-1]["inputs"].append(planted["name"])


def longer(y):
    y["repeats"][-1] = f"{y['repeats'][-1]} + 8"


def longer_everywhere(g, node, y):
    axis = y["axes"][-1]
    for out in (out for other in g["nodes"] for out in other.get("outputs", [])):
        if axis in out.get("axes", []) and out["repeats"][out["axes"].index(axis)] != 1:
            out["repeats"][out["axes"].index(axis)] = f"{g.axis(axis)['size']} + 8"


def late_scratch(g, node, y):
    last = [other for other in g["nodes"] if "loop_axis" in other][-1]
    last["tmp_buffers"] = [{"id": y["mem"]["buffer"]["id"], "size": 32}]


def deeper_readers(g, node, y):
    late_scratch(g, node, y)
    for other in g["nodes"][: g["nodes"].index(node) + 1]:
        if "loop_axis" in other:
            other.update(loop_axis=other["axes"][0], exec_condition="no_cache")


def far_from_the_end(graph, node):
    if not cached_buffer(graph, node):
        return False
    last = [other for other in graph.nodes if other.loop_axis][-1]
    return all(source.node != node.name for source in last.inputs)


def constant_row(graph, node):
    last = node.outputs[0].repeats[-1:] if node.op in ("Add", "Mul", "Sub") else ()
    return (
        bool(last)
        and (last[0].formula.value or 0) > 1
        and not any(n.op in ("Concat", "Broadcast", "VectorFunc") for n in graph.nodes)
    )


def one_column_from_here(g, node, y):
    for later in g["nodes"][g["nodes"].index(node) :]:
        for out in later["outputs"] if "loop_axis" in later else ():
            out["repeats"][-1], out["strides"][-1] = 1, 0


def all_f64(g, node, y):
    for other in g["nodes"]:
        for out in other.setdefault("outputs", [{}]):
            out["dtype"] = "f64"


def stride_on_reduced_axis(g, node, y):
    y["strides"][y["axes"].index(y["vectorized_axes"][-1])] = 8


def oversized(g, node, y):
    y["repeats"][y["axes"].index(y["vectorized_axes"][0])], y["vectorized_strides"][0] = 1, 70_000


def with_columns(host):
    return without(lambda graph, node: host(graph, node) and not node.outputs[0].repeats[-1].is_one, *PIECES)


REDUCES = tuple(name for name, op in ops.OPS.items() if ops.Trait.COLLAPSES in op.traits)
PIECES = ("Concat", "Split", "Gather", "RemovePad", "MatMul")
PLANTS = {
    "duplicate-name": (unary, second(None, op="Workspace")),
    "dangling-input": (unary, lambda g, node, y: node.update(inputs=["ghost"])),
    "dataflow-cycle": (unary, lambda g, node, y: node.update(inputs=[node["name"]])),
    "operand-count-mismatch": (unary, lambda g, node, y: node["inputs"].append(node["inputs"][0])),
    "use-before-definition": (unary, lambda g, node, y: g.move(node["name"], node["inputs"][0])),
    "load-not-from-memory": (unary, lambda g, node, y: node.update(op="Load")),
    "store-not-to-memory": (unary, lambda g, node, y: node.update(op="Store")),
    "unsupported-op": (op("Scalar"), lambda g, node, y: node.update(op="Unsupported")),
    "unused-result": (unary, unread),
    "unknown-op": (unary, lambda g, node, y: node.update(op="Frob")),
    "missing-argument-index": (op("Data", "Output"), lambda g, node, y: node.pop("attrs")),
    "unknown-axis": (unary, lambda g, node, y: node["axes"].append("z99")),
    "repeated-axis": (unary, lambda g, node, y: node["axes"].append(node["axes"][0])),
    "view-length-mismatch": (unary, lambda g, node, y: y["strides"].pop()),
    "vectorized-axes-invalid": (unary, lambda g, node, y: y.update(vectorized_axes=[], vectorized_strides=[])),
    "loop-axis-not-scheduled": (unary, lambda g, node, y: node.update(loop_axis=None)),
    "loop-axis-vectorized": (unary, lambda g, node, y: node.update(loop_axis=y["vectorized_axes"][-1])),
    "invalid-size": (unary, lambda g, node, y: node.update(tmp_buffers=[{"size": "invalid expression"}])),
    "undeclared-size": (unary, lambda g, node, y: node.update(tmp_buffers=[{"size": "s99"}])),
    "dtype-mismatch": (unary, lambda g, node, y: y.update(dtype="u64")),
    "unusable-dtype": (op("Cast"), all_f64),
    "aliased-dtypes-differ": (op("Data"), alias),
    "index-not-integer": (op("Gather"), lambda g, node, y: g.y(node["inputs"][1]).update(dtype="f32")),
    "table-not-an-input": (op("Gather"), lambda g, node, y: g.node(node["inputs"][0]).update(op="Workspace")),
    "scalar-operand-not-allowed": (unary, scalar_operand),
    "shape-mismatch": (unary, lambda g, node, y: y.update(repeats=[f"{repeat} + 1" for repeat in y["repeats"]])),
    "extent-conflict": (with_columns(op("Store")), lambda g, node, y: longer(y)),
    "repeat-not-axis-size": (with_columns(unary), longer_everywhere),
    "operand-extent-mismatch": (constant_row, one_column_from_here),
    "reduce-output-padded": (row_reduce, lambda g, node, y: y.update(vectorized_strides=[8, 0])),
    "stride-on-single-element": (without(row_reduce, *PIECES), stride_on_reduced_axis),
    "access-out-of-bounds": (tiled_load, lambda g, node, y: node.update(attrs={"offset": -1})),
    "cached-load-varies": (without(tiled_load, *REDUCES), lambda g, node, y: node.update(exec_condition=CACHED)),
    "cached-result-goes-stale": (without(unary, *REDUCES), lambda g, node, y: node.update(exec_condition=CACHED)),
    "storage-unassigned": (unary, lambda g, node, y: y.pop("mem")),
    "positions-mixed": (unary, other_position),
    "tensor-id-shared": (unary, lambda g, node, y: y["mem"].update(tensor_id=g.mem(node["inputs"][0])["tensor_id"])),
    "storage-overlap": (unary, held_scratch),
    "overwritten-within-loop": (far_from_the_end, deeper_readers),
    "cached-tensor-not-alone": (far_from_the_end, late_scratch),
    "queue-without-slots": (in_queue("vecout"), lambda g, node, y: y["mem"]["queue"].update(depth=0)),
    "ub-overflow": (unary, lambda g, node, y: node.update(tmp_buffers=[{"id": 99, "size": 300_000}])),
    "oversized-tensor": (unary, oversized),
    "too-many-queues": (in_queue("vecin"), more_queues),
}


def test_every_kind_is_planted():
    of_the_axis_table = {"axis-cycle", "axis-id-out-of-place"}
    of_other_dumps = {"scalar-broadcast-shared", "vector-function-mixed-extents", "vector-function-ports"}
    of_other_dumps |= {"missing-shape", "transpose-changes-extent", "transpose-of-dynamic-rows", "incomplete-dump"}
    with_real_cases = {name for name, rule in RULES.items() if rule.topic == "chip"}  # in test_check.py
    with_real_cases |= {"fractional-axis-size", "scalar-not-a-number", "workspace-written-twice"}  # in tests/data
    with_real_cases |= {"strided-store-from-packed-ub", "strided-load-into-packed-ub", "cube-input-without-strides"}
    with_real_cases |= {"attribute-not-bound", "cast-changes-extent", "computed-with-gaps"}  # in test_pytorch.py
    across_stages = {name for name, rule in RULES.items() if rule.topic == "history"}
    in_scripts = (ROOT / "tests" / "checks" / "test_foreseeing.py").read_text()
    rest = RULES.keys() - PLANTS.keys() - of_the_axis_table - of_other_dumps - across_stages - with_real_cases
    assert [name for name in rest if f'"{name}"' not in in_scripts] == []


@pytest.mark.parametrize("rule", PLANTS)
def test_a_planted_fault_is_reported_on_its_node(rule):
    suits, plant = PLANTS[rule]
    hosts = [(path, node.name) for path, _ in finals() for node in load(path).nodes if suits(load(path), node)]
    if rule == "cached-result-goes-stale":  # what a VectorFunc gives is unknown without its body
        hosts = [(path, name) for path, name in hosts if all(node.op != "VectorFunc" for node in load(path).nodes)]
    assert len(hosts) >= 5
    for path, name in random.Random(rule).sample(hosts, min(len(hosts), 30)):
        draft = Draft.of(path)
        plant(draft, draft.node(name), draft.y(name))
        found, _ = ascir_dump.check(draft.graph)
        assert any(finding.rule == rule and name in finding.nodes for finding in found), (path, name, found)
