import random
from os.path import basename

import pytest

import ascir_dump
from tests.corpus.data import CASES, FAULTY, RUNS, finals
from tests.support import CACHED, CORPUS, Draft, run

NEED_FACTS_THAT_NO_DUMP_HOLDS = ("concat-input-reused", "unsupported-dtype")


@pytest.mark.parametrize("arch", [None, "2201", "3510"])
def test_no_false_alarm(arch):
    folders = [folder for folder in (*RUNS, *CORPUS.glob("formats/*")) if folder.name.endswith(arch or "")]
    folders += [good for case in CASES if arch in (None, case["arch"]) for good in FAULTY.glob(f"{case['name']}/good")]
    result = run("check", "--json", *folders, CORPUS / "folders", *(["--arch", arch] if arch else []))
    assert (result.status, result.json["findings"]) == (0, [])
    assert result.json["graphs"] > 1000


def test_no_false_alarm_but_overflow_at_the_compilers_bindings():
    for path, expected in finals():
        for at in expected["at"]:
            graph = ascir_dump.load(path)
            sizes = {name: value for name, value in at["set"].items() if name in path.read_text(encoding="utf-8")}
            found, _ = ascir_dump.check(graph, sizes, arch=path.parent.name[-4:])
            assert {finding.rule for finding in found} <= {"ub-overflow", "oversized-tensor"}, path


@pytest.mark.parametrize(
    "case", [c for c in CASES if c["name"] not in NEED_FACTS_THAT_NO_DUMP_HOLDS], ids=lambda c: c["name"]
)
def test_a_real_fault_is_found_once_and_where_it_began(case):
    bad = FAULTY / case["name"] / "bad"
    [fault] = run("check", bad, "--arch", case["arch"], "--json").json["faults"]
    assert basename(fault["first"]["file"]) == case["first_bad_file"]
    assert set(fault["first"]["nodes"]) & set(case["nodes"])
    if case["visible_in"] == "one dump":
        alone = run("check", bad / case["first_bad_file"], "--arch", case["arch"], "--json").json["findings"]
        assert [finding["rule"] for finding in alone] == [fault["first"]["rule"]]


def overlap(g, node, y):
    """Scratch space that is held for the whole kernel, and a second node's in the same buffer."""
    g.node(node["inputs"][0])["tmp_buffers"] = [{"id": 99, "size": 32, "life_cycle": 0}]
    node["tmp_buffers"] = [{"id": 99, "size": 32}]


# Each is planted on a unary elementwise node.
PLANTS = {
    "dangling-input": lambda g, node, y: node.update(inputs=["ghost"]),
    "dataflow-cycle": lambda g, node, y: node.update(inputs=[node["name"]]),
    "use-before-definition": lambda g, node, y: g.move(node["name"], node["inputs"][0]),
    "operand-count-mismatch": lambda g, node, y: node["inputs"].append(node["inputs"][0]),
    "duplicate-name": lambda g, node, y: g["nodes"].append({"name": node["name"], "op": "Workspace"}),
    "unknown-op": lambda g, node, y: node.update(op="Frob"),
    "load-not-from-memory": lambda g, node, y: node.update(op="Load"),
    "unknown-axis": lambda g, node, y: node["axes"].append("z99"),
    "repeated-axis": lambda g, node, y: node["axes"].append(node["axes"][0]),
    "view-length-mismatch": lambda g, node, y: y["strides"].pop(),
    "vectorized-axes-invalid": lambda g, node, y: y.update(vectorized_axes=[], vectorized_strides=[]),
    "loop-axis-not-scheduled": lambda g, node, y: node.update(loop_axis=None),
    "loop-axis-vectorized": lambda g, node, y: node.update(loop_axis=y["vectorized_axes"][-1]),
    "undeclared-size": lambda g, node, y: node.update(tmp_buffers=[{"size": "s99"}]),
    "dtype-mismatch": lambda g, node, y: y.update(dtype="u64"),
    "shape-mismatch": lambda g, node, y: y.update(repeats=[f"{repeat} + 1" for repeat in y["repeats"]]),
    "storage-unassigned": lambda g, node, y: y.pop("mem"),
    "tensor-id-shared": lambda g, node, y: y["mem"].update(tensor_id=g.mem(node["inputs"][0])["tensor_id"]),
    "storage-overlap": overlap,
    "ub-overflow": lambda g, node, y: node.update(tmp_buffers=[{"id": 99, "size": 300_000}]),
    "cached-result-goes-stale": lambda g, node, y: node.update(exec_condition=CACHED),
}


@pytest.mark.parametrize("rule", PLANTS)
def test_a_planted_fault_is_reported_on_its_node(rule):
    planted = 0
    for path, _ in random.Random(rule).sample(finals(), 150):
        draft = Draft.of(path)
        ops = {node["op"] for node in draft["nodes"]}
        hosts = [n for n in draft["nodes"] if n["op"] in ("Abs", "Exp", "Gelu", "Relu", "Sigmoid", "Tanh", "Erf")]
        hosts = [
            n for n in hosts if isinstance(n["inputs"][0], str) and "exec_condition" not in draft.node(n["inputs"][0])
        ]
        hosts = [n for n in hosts if set(n["outputs"][0]["repeats"]) != {1}]
        if hosts and not (rule.startswith("cached") and ops & {"Sum", "Max", "Mean"}):
            PLANTS[rule](draft, hosts[0], hosts[0]["outputs"][0])
            found, _ = ascir_dump.check(draft.graph)
            assert any(finding.rule == rule and hosts[0]["name"] in finding.nodes for finding in found), (path, found)
            assert len(found) <= 2, (path, found)
            planted += 1
    assert planted >= 10
