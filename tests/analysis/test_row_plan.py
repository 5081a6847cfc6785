"""The predicted memory plan has the bytes that the compiler of July 2026 logs as `min_ub_usage`."""

import pytest

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.fit import whole_rows
from ascir_dump.analysis.memory.row_plan import planned_bytes
from ascir_dump.readers import read_text
from tests.scripts import script

LOGGED = {
    "one row": ("l = Load(x); m = Sum(l) [6,1]; w = Broadcast(m) @ab; s = Sub(l, w)", 106560),
    "a cached weight": (
        "l = Load(x); q = Mul(l, l); m = Sum(q) [6,1]; w = Broadcast(m) @ab; s = Mul(l, w); "
        "k = Load(y) [1,4096]; v = Broadcast(k) @ab; t = Mul(s, v)",
        139296,
    ),
    "two Loads of one op": (
        "l = Load(x); k = Load(y); p = Add(l, k); m = Max(p) [6,1]; w = Broadcast(m) @ab; s = Sub(p, w); e = Exp(s)",
        155648,
    ),
    "Casts": (
        "l = Load(x) :bf16; c = Cast(l) :f32; k = Load(y) :bf16; d = Cast(k) :f32; p = Mul(c, d); "
        "m = Sum(p) [6,1]; w = Broadcast(m) @ab; s = Mul(c, w); u = Add(s, d); h = Cast(u) :bf16",
        123008,
    ),
    "four inputs": (
        "l = Load(x); e = Exp(l); k = Load(y); p = Mul(e, k); m = Sum(p) [6,1]; w = Broadcast(m) @ab; "
        "j = Load(z); s = Mul(w, j); i = Load(f); u = Add(s, i); t = Add(u, e)",
        155712,
    ),
}


def planned(nodes):
    facts = Facts(read_text(script(nodes, "a=6 b=4096", "bare"))[0])
    return planned_bytes(facts, whole_rows(facts)[0], 4096)


@pytest.mark.parametrize("name", LOGGED)
def test_the_plan_lacks_only_what_is_smaller_than_a_row(name):
    nodes, logged = LOGGED[name]
    assert 0 <= logged - planned(nodes) < 4096


def test_an_op_whose_needs_we_do_not_know_has_no_plan():
    assert planned("l = Load(x); s = Softmax(l)") is None


def test_each_op_that_works_in_place_needs_no_storage_of_its_own():
    nodes = "l = Load(x); e = Exp(l); q = {}(e); m = Sum(q) [6,1]; w = Broadcast(m) @ab; s = Sub(l, w)"
    assert planned(nodes.format("LogicalNot")) == planned(nodes.format("Abs")) < planned(nodes.format("Tanh"))
