"""The rules that foresee a failed compile: for each, a script that breaks it, and a near miss that does not."""

import random
from itertools import permutations
from typing import NamedTuple

import pytest

from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from tests.scripts import script
from tests.support import EXAMPLES, copied, only, run


class Case(NamedTuple):
    rule: str
    node: str | None
    bad: str
    change: tuple[str, str]
    """What turns its nodes, its axes, its arch or its route into the near miss."""
    axes: str = "a=6 b=8"
    arch: str = "2201"
    route: str = "inductor"


TABLE = "t = Data() @ab [6,8]; i = Data() :i32 @c [4]"
GATHER = "r = Gather(t, i) :f32 @cb {axis = 0}"
ABC, FIVE = "a=6 b=8 c=4", "a=2 b=3 c=4 d=5 e=6"
TEN = " ".join(f"{axis}=2" for axis in "abcdefhijk")
CENTRED = "l = Load(x); m = Mean(l) [6,1]; w = Broadcast(m) @ab; s = Sub(l, w)"
HALVES = "l = Load(x); s = Split(l) [6,4] [6,4]"
TWO_INDICES = "t = Data() @ab [6,8]; i = Data() :i32 @cd [4,5]; r = Gather(t, i) :f32 @cdb {axis = 0}"
UNEQUAL = "l = Load(x); s = Split(l) [6,3] [6,5]; n = Neg(s.1) [6,5]"
CASES = [
    Case("op-not-bound", "e", "l = Load(x); e = Expm2(l)", ("Expm2", "Expm1"), arch="3510"),
    Case("name-not-defined", "l", "l = Load(x) [6,s9]; e = Exp(l) @ab", ("s9", "8")),
    Case("name-not-defined", "l", "l = Load(x) [6,2*FloorDiv(8)]; e = Exp(l) @ab", ("2*FloorDiv(8)", "8")),
    Case("operand-count-mismatch", "m", "l = Load(x); m = Mul(l)", ("Mul(l)", "Mul(l, l)")),
    Case("unsupported-op", "u", "u = Unsupported(); l = Load(x); m = Mul(l, u)", ("(l, u)", "(l, l)"), arch="3510"),
    Case("op-not-on-chip", "q", "l = Load(x); q = Square(l)", ("Square(l)", "Mul(l, l)"), arch="3510"),
    Case("dtype-mismatch", "m", "l = Load(x); k = Load(y) :f16; m = Mul(l, k)", (" :f16", "")),
    Case("script-dtype-refused", "m", "l = Load(x) :i64; m = Add(l, l)", ("2201", "3510")),
    Case("script-dtype-refused", "x", "l = Load(x) :i1", ("i1", "u8")),
    Case("script-dtype-refused", "c", "l = Load(x); c = Cast(l)", ("Cast(l)", "Cast(l) :f16")),
    Case("script-dtype-refused", "d", "l = Load(x); c = Cast(l) :f16; d = Cast(c) :f16", ("inductor", "bare")),
    Case(
        "script-dtype-refused", "c", "l = Load(x); q = Gt(l, l); c = Cast(q) :f32", ("l, l)", "l, l) :u8"), arch="3510"
    ),
    Case("script-dtype-refused", "r", "l = Load(x) :f16; r = RoundToInt(l) :u8", ("inductor", "bare"), arch="3510"),
    Case("script-dtype-refused", "m", "l = Load(x) :bf16; m = Add(l, l)", ("2201", "3510"), route="bare"),
    Case("needs-later-cann", "w", "k = Scalar() :i64 {value = '1'}; w = Broadcast(k)", ("inductor", "bare")),
    Case(
        "casts-merge-into-missing-cast",
        "c",
        "l = Load(x) :f16; c = Cast(l) :f32; d = Cast(c) :bf16",
        ("d = Cast(c)", "n = Abs(c); d = Cast(n)"),
    ),
    Case("scalar-not-finite", "k", "k = Scalar() :i32 {value = '-inf'}; w = Broadcast(k)", ("i32", "f16")),
    Case(
        "scalar-operand-not-allowed", "e", "k = Scalar() {value = '1'}; e = Exp(k)", ("bare", "inductor"), route="bare"
    ),
    Case("missing-attribute", "r", "l = Load(x); r = LeakyRelu(l)", ("u(l)", "u(l) {negative_slope = 0.1}")),
    Case("missing-attribute", "r", "l = Load(x); r = Axpy(l, l)", ("l, l)", "l, l) {alpha = 2}")),
    Case("gather-axis-out-of-range", "r", f"{TABLE}; {GATHER}".replace("= 0", "= 2"), ("= 2", "= 0"), ABC),
    Case(
        "operand-without-shape", "r", f"t = Data(); i = Data() :i32 @c [4]; {GATHER}", ("t = Data()", TABLE[:20]), ABC
    ),
    Case("operand-without-shape", "s", "x = Data(); s = Sum(x) [6,1]", ("x = Data()", "x = Load(y)")),
    Case("view-lacks-axis", "s", "l = Load(x); s = Sum(l) @a", ("@a", "[6,1]")),
    Case("missing-broadcast", "e", "l = Load(x) [6,1]; e = Exp(l) [6,8]", ("Exp(l)", "Broadcast(l)")),
    Case(
        "reduces-disagree",
        "s",
        "l = Load(x); s = Sum(l) [6,1]; p = Store(s); o = Output(p); m = Max(l) [1,8]",
        ("[1,8]", "[6,1]"),
    ),
    Case(
        "full-reduce-not-alone",
        "k",
        "k = Load(y) @b; p = Store(k); o = Output(p); l = Load(x) @a; s = Sum(l) [1]",
        ("@b", "@a"),
    ),
    Case("full-reduce-not-alone", "s", "l = Load(x); s = Sum(l) [1,1]", ("a=6 b=1", "a=1 b=6"), "a=6 b=1"),
    Case(
        "gather-not-fusable",
        "r",
        f"{TABLE}; j = Load(y) :i32 @c; n = Abs(j); {GATHER}".replace("t, i", "t, n"),
        ("t, n", "t, i"),
        ABC,
    ),
    Case("gather-not-fusable", "u", f"{TABLE}; {GATHER}; u = Transpose(r) @bc", ("Transpose(r) @bc", "Abs(r)"), ABC),
    Case(
        "concat-of-concat",
        "d",
        "l = Load(x) [6,2]; c = Concat(l, l) [6,4]; d = Concat(c, c) [6,8]",
        ("Concat(c, c)", "Concat(l, l, l, l)"),
    ),
    Case(
        "split-not-fusable",
        "s",
        "l = Load(x); e = Exp(l); s = Split(e) [6,4] [6,4]; m = Mul(s.0, s.1)",
        ("Split(e)", "Split(l)"),
        arch="3510",
    ),
    Case(
        "split-not-fusable",
        "c",
        f"{HALVES}; c = Concat(s.0, s.1) [6,8]; d = Concat(s.1, s.0); m = Mul(c, d)",
        ("(c, d)", "(c, c)"),
        arch="3510",
    ),
    Case("empty-piece", "k", "l = Load(x); k = Load(y) [6,0]; c = Concat(l, k) [6,8]", ("l, k)", "l)")),
    Case(
        "empty-piece",
        "s",
        "l = Load(x); s = Split(l) [6,0] [6,8]; e = Exp(s.1)",
        ("[6,0] [6,8]", "[6,4] [6,4]"),
        arch="3510",
    ),
    Case("pieces-disagree", "c", "l = Load(x) [6,4]; k = Load(y) [5,4]; c = Concat(l, k) [6,8]", ("5,4", "6,4")),
    Case("transpose-moves-nothing", "t", "l = Load(x) @ba; t = Transpose(l) @ab", ("a=1", "a=2"), "a=1 b=8"),
    Case("transpose-of-dynamic-rows", "t", "l = Load(x) @bac; t = Transpose(l) @abc", ("s0", "4"), "a=6 b=8 c=s0"),
    Case(
        "transpose-of-dynamic-rows", "t", "l = Load(x) @bacd; t = Transpose(l) @abcd", ("s0", "4"), "a=6 b=8 c=s0 d=2"
    ),
    Case("transpose-not-on-chip", "t", "l = Load(x) @baedc; t = Transpose(l) @abcde", ("2201", "3510"), FIVE),
    Case("transpose-not-on-chip", "t", "l = Load(x) @decba; t = Transpose(l) @abcde", ("decba", "cdeba"), FIVE),
    Case("broadcast-not-on-chip", "w", "l = Load(x) [2,1,4,1,6]; w = Broadcast(l) @abcde", ("2201", "3510"), FIVE),
    Case(
        "broadcast-not-on-chip",
        "w",
        "l = Load(x) [1,2,1,2,1,2,1,2,1,2]; w = Broadcast(l) @abcdefhijk",
        ("[1,2", "[2,2"),
        TEN,
        "3510",
    ),
    Case("reduce-of-gather", "s", f"{TABLE}; {GATHER}; s = Sum(r) [4,1]", ("Sum(r) [4,1]", "Abs(r)"), ABC),
    Case("reduce-of-gather", "s", f"{TWO_INDICES}; s = Sum(r) [4,5,1]", ("[4,5,1]", "[4,1,8]"), f"{ABC} d=5"),
    Case("reduce-of-gather", "s", f"{TWO_INDICES}; s = Sum(r) [1,1,8]", ("[1,1,8]", "[1,5,8]"), f"{ABC} d=5"),
    Case(
        "concat-of-reduce",
        "m",
        "l = Load(x) @ab; m = Sum(l) [6,1]; n = Max(l) [6,1]; k = Concat(m, n) @ac [6,2]",
        ("@ac", "@ab"),
        "a=6 b=8 c=2",
    ),
    Case(
        "comparison-after-matmul",
        "q",
        "l = Load(x); k = Load(y); m = MatMul(l, k) :f32; q = Gt(m, m) :u8",
        ("Gt(m, m) :u8", "Add(m, m)"),
    ),
    Case(
        "store-to-two-outputs",
        "s",
        "l = Load(x); s = Store(l); o = Output(s); p = Output(s); e = Exp(l)",
        ("p = Output(s)", "t = Store(l); p = Output(t)"),
    ),
    Case("split-not-fusable", "s", f"{UNEQUAL}; c = Concat(n, s.0) [6,8]", ("n, s.0", "s.0, n"), arch="3510"),
    Case("row-too-long", "m", CENTRED, ("b=8192", "b=4096"), "a=6 b=8192"),
    Case("row-too-long", "m", CENTRED, ("16384", "12000"), "a=6 b=16384", "3510"),
    Case("row-too-long", "s", "l = Load(x); s = Softmax(l)", ("Softmax", "Exp"), "a=6 b=99999", "3510"),
]
COVERED = {case.rule for case in CASES} | {"unknown-platform", "candidate-defined-twice", "compile-failed"}


def check(text, *flags):
    return run("check", "-", "--json", *flags, stdin=text).json


def errors(nodes, axes="a=6 b=8", arch=None, route="inductor"):
    found = check(script(nodes, axes, route), *(["--arch", arch] if arch else []))["findings"]
    return [finding for finding in found if finding["severity"] == "error"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.rule)
def test_a_rule_fires_alone(case):
    [error] = errors(case.bad, *case[4:])
    assert error["rule"] == case.rule
    assert case.node in error["nodes"][:3]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.rule)
def test_the_near_miss_has_no_error(case):
    assert errors(*(text.replace(*case.change) for text in (case.bad, *case[4:]))) == []


def test_a_product_is_no_platform():
    text = script("l = Load(x)").replace("g = ", "ascir.utils.set_platform('Ascend950PR', 1, 1)\ng = ", 1)
    [error] = check(text)["findings"]
    assert (error["rule"], error["help"]) == ("unknown-platform", "pass '3510' to set_platform")
    assert check(text.replace("Ascend950PR", "3510"))["findings"] == []


def test_an_output_must_have_the_dtype_that_the_chip_infers():
    text = script("l = Load(x); q = Gt(l, l)").replace("g.infer", "out.y.dtype = ascir.dtypes.uint8\ng.infer")
    assert check(text, "--arch", "2201")["findings"] == []
    [error] = check(text, "--arch", "3510")["findings"]
    assert (error["nodes"], error["notes"]) == (["out", "q"], ["to mend the graph itself: declare the comparison u8"])


def test_with_no_arch_only_what_no_chip_compiles_is_an_error():
    assert errors("l = Load(x); c = Cos(l)") == []
    [both] = errors("l = Load(x) :f16; m = Mean(l) [6,1]")
    assert "the chips do not accept" in both["message"]
    [each] = errors("l = Load(x); c = Cos(l); m = ArgMax(c) [6,1]")
    assert set(each["nodes"]) == {"c", "m"}


def test_the_dtypes_around_a_stub_are_not_judged():
    assert errors("l = Load(x) :i64; s = index_expr(l) :f16; m = Add(l, s)", arch="2201") == []


def test_one_refused_dtype_is_one_finding():
    [error] = errors("l = Load(x) :i64; m = Add(l, l); n = Neg(m)", arch="2201")
    assert error["nodes"] == ["m", "n"]


def test_a_cast_is_offered_a_way_round():
    [error] = errors("l = Load(x) :i64; c = Cast(l) :f32", arch="2201")
    assert "cast to i32 first" in error["notes"][0]


def test_rows_near_the_limit_are_no_pass():
    for arch, length in (("2201", 7168), ("3510", 8192)):
        report = check(script(CENTRED, f"a=6 b={length}"), "--arch", arch)
        assert (report["findings"], [doubt["rule"] for doubt in report["unchecked"]]) == ([], ["row-too-long"])
    [error] = errors(CENTRED, "a=6 b=20000", "3510")
    assert "no row of more than 15,872 elements fits" in error["evidence"][1]
    [error] = errors(CENTRED, "a=6 b=20000", "2201")
    assert error["evidence"] == [
        f"they need about {24 * 20000 + 8192:,} B, and arch 2201 has 196,608 B",
        f"rows of up to about {(196608 - 8192) // 24:,} elements fit",
    ]


def test_a_dynamic_row_is_judged_at_its_traced_size(monkeypatch):
    assert errors(CENTRED, "a=6 b=s0", "2201") == []
    monkeypatch.setattr(PyTorchKernel, "traced", {"s0": 151_936})
    [error] = errors(CENTRED, "a=6 b=s0", "2201")
    assert "151,936 elements, as PyTorch traced them" in error["message"]


def test_2201_has_three_orders_of_four_axes_that_do_not_merge():
    refused = set()
    for order in map("".join, permutations("abcd")):
        if order != "abcd" and errors(f"l = Load(x) @{order}; t = Transpose(l) @abcd", "a=2 b=3 c=4 d=5", "2201"):
            refused.add(order)
    assert refused == {"badc", "bdac", "bdca", "cadb", "cbda", "dacb", "dbac", "dcba"}


@pytest.mark.parametrize("seed", range(10))
def test_a_plain_chain_of_f32_is_never_refused(seed):
    draw = random.Random(seed)
    nodes = ["n0 = Load(x)"]
    for n in range(1, draw.randint(2, 8)):
        op = draw.choice(["Exp(n{})", "Abs(n{})", "Add(n{}, n0)", "Maximum(n0, n{})"])
        nodes.append(f"n{n} = {op.format(n - 1)}")
    axes = f"a={draw.choice([1, 7, 's0'])} b={draw.choice([1, 100000, 's1'])}"
    assert errors("; ".join(nodes), axes, draw.choice(["2201", "3510", None]), draw.choice(["bare", "inductor"])) == []


def test_a_graph_that_two_results_share_is_defined_twice(tmp_path):
    folder = copied("dense_relu", tmp_path / "k")
    final = only(folder, "*S0G0C0*")
    text = final.read_text().replace("S0G0C0", "S0G0C0_S1G0C0")
    final.unlink()
    for counter, rules in ((1, []), (3, ["candidate-defined-twice"])):
        name = final.name.replace("S0G0C0", "S0G0C0_S1G0C0").replace("00001", f"0000{counter}")
        (folder / name).write_text(text)
        assert [finding["rule"] for finding in run("check", folder, "--json").json["findings"]] == rules


def test_the_example_is_foreseen():
    assert [run("check", EXAMPLES / "failed" / "asc_graph.py", "--arch", arch).status for arch in ("2201", "3510")] == [
        1,
        0,
    ]
