"""Real failed compiles: each is explained from its folder, and foreseen from its script where it can be."""

import json
from functools import cache

import pytest

from ascir_dump.analysis.facts import Facts
from ascir_dump.checks import RuleContext, check_graph
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.model import ops
from ascir_dump.model.chips import CHIPS
from ascir_dump.readers import read_text
from tests.scripts import script
from tests.support import CORPUS, run

FAILED = CORPUS / "failed"
INDEX = json.loads((FAILED / "index.json").read_text()) if CORPUS.is_dir() else []
SWEPT = ("f32", "f16", "bf16", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "i1")
each_case = pytest.mark.parametrize("case", INDEX, ids=lambda case: case["name"])


def names_the_node(finding, case):
    return not case["nodes"] or bool(set(finding["nodes"][:3]) & set(case["nodes"]))


@cache
def all_at_once():
    return run("check", FAILED / "cases", "--json").json["findings"]


@each_case
def test_a_folder_gives_the_phase_and_the_node_once(case):
    result = run("check", FAILED / "cases" / case["name"], "--json")
    [finding] = result.json["findings"]
    assert (result.status, finding["phase"], finding["cause_known"]) == (1, case["phase"], True)
    assert names_the_node(finding, case)
    assert bool(finding["fixed_by"]) == case["origin"].startswith("fix undone")
    assert finding in all_at_once()


@each_case
def test_the_console_alone_gives_the_phase(case):
    [finding] = run("check", "-", "--json", stdin=(FAILED / "cases" / case["name"] / "compile.log").read_text()).json[
        "findings"
    ]
    assert finding["phase"] == case["phase"]


@each_case
def test_the_script_foresees_it_and_the_mended_one_is_clean(case):
    if case["foreseeable"]:
        report = run("check", FAILED / "cases" / case["name"] / "asc_graph.py", "--arch", case["arch"], "--json").json
        assert any(found["severity"] == "error" and names_the_node(found, case) for found in report["findings"])
    for flags in ([], ["--arch", case["arch"]]):
        assert run("check", FAILED / "fixed" / f"{case['name']}.py", *flags).status == 0


def test_compiles_that_succeeded_have_no_failure():
    for log in FAILED.glob("succeeded/*.log"):
        assert run("check", log, log.with_suffix(".py"), "--arch", log.stem[-4:]).status == 0
        assert run("check", log).status == 0


def refuses(arch, op, row, route):
    inputs, _, output = row.partition(">")
    loads = [f"l{port} = Load(x{port}) :{dtype}" for port, dtype in enumerate(inputs.split(","))]
    operands = ", ".join(f"l{port}" for port in range(len(loads)))
    [dump] = read_text(script("; ".join([*loads, f"n = {op}({operands}) :{output}"]), route=route))
    found, _ = check_graph(
        RuleContext(CompileDump(Facts(dump)), {}, [CHIPS[arch]], failed=True), "", {"missing-attribute"}
    )
    return any(finding.rule in ("script-dtype-refused", "dtype-not-on-chip", "op-not-on-chip") for finding in found)


@pytest.mark.parametrize("arch", CHIPS)
def test_the_dtypes_of_scripts_are_those_that_the_compiler_took(arch):
    measured = json.loads((CORPUS.parent / "dtypes-from-scripts.json").read_text())["arch"][arch]
    for name, rows in measured.items():
        op = ops.JULY[name]
        if op.kind not in ("elementwise", "reduce", "broadcast", "transpose") or "accepted" not in rows:
            continue
        tried = [f"{','.join([dtype] * len(op.inputs))}>{dtype}" for dtype in SWEPT]
        late = rows.get("passes_inference_then_refused", ())
        bare = rows["without_inference"]
        for route, accepted, refused in (
            ("inductor", rows["accepted"], [*late, *(row for row in tried if row not in rows["accepted"])]),
            ("bare", bare["accepted"], bare.get("refused_in_codegen", ())),
        ):
            assert [row for row in accepted if refuses(arch, name, row, route)] == [], (name, route)
            assert [row for row in refused if not refuses(arch, name, row, route)] == [], (name, route)


def test_the_one_dump_of_a_script_of_two_graphs_is_no_wrong_stage():
    [kernel] = run("verify", CORPUS / "failed" / "cases" / "stack_after_reshape", "--json").json["kernels"]
    assert (kernel["verdict"], kernel["faults"]) == ("unverified", [])
