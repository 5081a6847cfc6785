from os.path import basename

import pytest

import ascir_dump
from tests.corpus.data import CASES, FAULTY, RUNS, finals
from tests.support import CORPUS, run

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
