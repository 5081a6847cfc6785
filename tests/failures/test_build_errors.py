"""An error of the C++ compiler leads to its call and its node, and C++ that cannot build is told with no log."""

import pytest

from tests.failures.test_search import findings, written
from tests.scripts import KERNEL, script
from tests.support import copied, only, run

ROUTINE = "template <typename T>\ninline __aicore__ void ArgMaxWithValueExtend(T a) {\n  Odd(a);\n}\n"
FILE = "/t/argmax_dyn_op_kernel.cpp"


@pytest.fixture
def code(tmp_path):
    return only(copied("argmax", tmp_path / "k"), "**/*.cpp")


def call_in(code):
    lines = enumerate(code.read_text().split("\n"), 1)
    return next((n, text.strip()) for n, text in lines if text.lstrip().startswith("ArgMaxWithValueExtend<"))


@pytest.mark.parametrize("form", ["at the call", "with its number", "in a header", "in the pasted library"])
def test_a_build_error_leads_to_its_call_and_its_node(form, code):
    code.write_text(ROUTINE + code.read_text())
    line, call = call_in(code)
    log = {
        "at the call": f"{FILE}:9001:3: error: no matching function\n  {call}\n",
        "with its number": f"{FILE}:9001:3: error: no matching function\n 9001 |   {call}\n",
        "in a header": "/Ascend/tikcpp/impl/a.h:7:3: error: static assertion failed\n  static_assert(no);\n  ^\n"
        f"{FILE}:9001:3: note: in instantiation of function template specialization 'ArgMaxWithValueExtend<half>' "
        f"requested here\n  {call}\n",
        "in the pasted library": f"{FILE}:3:3: error: no matching function\n  Odd(a);\n",
    }[form]
    [finding] = findings(written(code.parent, run=log))
    assert (finding["phase"], finding["nodes"][0].rpartition("/")[2][:6]) == ("build", "argmax")
    assert f"{code}:{line}: {call}" in finding["evidence"]
    assert ("library's routine ArgMaxWithValueExtend" in str(finding["evidence"])) == form.startswith("in ")


def test_with_only_the_script_the_call_names_the_op(tmp_path):
    log = f"/t/{KERNEL}_op_kernel.cpp:9:1: error: no matching function\n  CastExtend(local_3[0], local_2[0]);\n"
    [finding] = findings(written(tmp_path, script=script("l = Load(x); e = Exp(l); c = Cast(e) :f16"), run=log))
    assert finding["nodes"] == ["c"]


def test_check_tells_the_cpp_that_verify_finds_unbuildable(code):
    assert findings(code.parent) == []
    line, call = call_in(code)
    code.write_text(code.read_text().replace(call, call.replace("local_", "local_77", 1), 1))
    [finding], [fault] = findings(code.parent), run("verify", code.parent, "--json").json["kernels"][0]["faults"]
    assert (finding["phase"], finding["logged"]["line"]) == ("build", line) == ("build", fault["line"])
    assert "would not build: local_77" in finding["message"]
