"""What only some releases of the compiler accept, and how a script shows which it is for."""

import pytest

from tests.pytorch_folders import edit
from tests.scripts import script, traceback
from tests.support import FORMS, copied, only, run

TO_BYTES = "l = Load(x); c = Cast(l) :u8"


def for_later(text):
    return text.replace("x = ascir", "g.sched.axis = [a, b]\nx = ascir", 1)


def report(text, *flags):
    return run("check", "-", "--json", *flags, stdin=text).json


def findings(text, arch="3510"):
    return [(finding["rule"], finding["severity"]) for finding in report(text, "--arch", arch)["findings"]]


@pytest.mark.parametrize("nodes", [TO_BYTES, "l = Load(x); e = Expm1(l)", "l = Load(x) :i1; q = Any(l) [6,1]"])
def test_what_only_a_later_compiler_accepts_is_a_warning_unless_the_script_is_for_one(nodes):
    text = script(nodes, route="bare")
    assert findings(text) == [("needs-later-cann", "warning")]
    assert findings(for_later(text)) == []


def test_what_no_release_accepts_stays_an_error():
    assert findings(script(TO_BYTES, route="bare"), "2201") == [("script-dtype-refused", "error")]


def test_for_torch_npu_a_refused_dtype_is_a_warning_and_a_missing_op_an_error():
    assert findings(for_later(script(TO_BYTES)), "2201") == [("script-dtype-refused", "warning")]
    assert findings(for_later(script("l = Load(x); f = Floor(l)")), "2201") == [("op-not-on-chip", "error")]


@pytest.mark.parametrize(("change", "arch"), [(str, "3510"), (for_later, "2201")])
def test_a_failed_compile_settles_it(change, arch):
    log = traceback("RuntimeError: Infer dtype failed for c Cast;", change(script(TO_BYTES)))
    assert findings(log, arch)[0] == ("script-dtype-refused", "error")


def test_in_a_script_for_a_later_compiler_what_we_do_not_know_is_no_error():
    text = script("l = Load(x); e = Mish(l) :f32; q = Abs(e) {fast = 1}")
    assert {("op-not-bound", "error"), ("attribute-not-bound", "error")} <= set(findings(text))
    assert findings(for_later(text)) == [("unknown-op", "warning")]
    assert "attribute-not-bound" in [doubt["rule"] for doubt in report(for_later(text))["unchecked"]]


@pytest.mark.parametrize(("arch", "doubts"), [("9201", 0), ("9202", 0), ("9300", 2)])
def test_a_later_arch(arch, doubts):
    platform = f"ascir.utils.set_platform('{arch}', 1, 1, 'Ascend960')\ng = "
    found = report(script("l = Load(x); s = Sin(l)").replace("g = ", platform, 1))
    assert (found["findings"], len(found["unchecked"])) == ([], doubts)


def test_the_proto_has_the_graphs_loop_order_too():
    text = (FORMS / "graph.pbtxt").read_text().replace("asc_graph_attr {", "asc_graph_attr { sched { axis: 1 }", 1)
    graph = run("convert", "-", "--to", "json", stdin=text).json
    assert {tuple(node["axes"]) for node in graph["nodes"] if node["op"] == "Load"} == {(graph["axes"][1]["name"],)}


def test_a_dump_is_for_the_compiler_that_its_first_stage_shows(tmp_path):
    folder = copied("row_sum", tmp_path / "row_sum")

    def rules():
        return {finding["rule"] for finding in run("check", folder, "--arch", "3510", "--json").json["findings"]}

    edit(only(folder, "*S2G0C0*"), ("ops.Sum", "ops.Prod"), ("f32", "i32"))
    assert "needs-later-cann" in rules()
    edit(only(folder, "*_00000_*"), ("ops.Abs", "ops.Expm1"))
    assert "needs-later-cann" not in rules()
