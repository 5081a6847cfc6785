import re
from os.path import basename

import pytest

import ascir_dump
from ascir_dump.checks import RULES
from tests.corpus.data import CASES, FAULTY, RUNS, STRIDED_LOADS, finals
from tests.support import CORPUS, run

NEED_FACTS_THAT_NO_DUMP_HOLDS = ("concat-input-reused",)


@pytest.mark.parametrize("arch", [None, "2201", "3510"])
def test_no_false_alarm(arch):
    folders = [
        folder
        for folder in (*RUNS, *CORPUS.glob("formats/*"), *CORPUS.glob("numbers/[gs]*/*"))
        if folder.name.endswith(arch or "")
    ]
    folders += [good for case in CASES if arch in (None, case["arch"]) for good in FAULTY.glob(f"{case['name']}/good")]
    folders = [folder for folder in folders if folder.name not in STRIDED_LOADS]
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


@pytest.mark.parametrize("folder", sorted(CORPUS.glob("numbers/refused/*")), ids=lambda folder: folder.name)
def test_each_refusal_of_the_compiler_is_explained(folder):
    faults = run("check", folder, "--arch", folder.name[-4:], "--json").json["faults"]
    assert faults and all(RULES[fault["first"]["rule"]].topic == "chip" for fault in faults)
    if op := re.search(r"ir type:\[(\w+)\]|ASCIR\((\w+)\)", (folder / "error.txt").read_text()):
        assert any(f"does {op[1] or op[2]} on " in fault["first"]["message"] for fault in faults)


def test_the_body_beside_a_final_dump_is_checked():
    finals = FAULTY.glob("vf-mixed-tails/bad/*AutoFuseAfterOptimize*")
    assert "vector-function-mixed-extents" in run("check", *finals).out


def test_the_inductors_scripts_have_all_their_dtypes():
    scripts = [path for path in CORPUS.glob("inductor/**/asc_graph.py") if "unsupported_" not in path.read_text()]
    assert len(scripts) > 40
    for path in scripts:
        assert all(y.dtype for node in ascir_dump.load(path).nodes for y in node.outputs), path
