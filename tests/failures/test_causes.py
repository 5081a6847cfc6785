"""Each message leads to its cause, and to the nodes of the script that bring it about."""

import re

import pytest

from ascir_dump.checks import RULES
from ascir_dump.failures.causes import CAUSES
from tests.scripts import KERNEL, logged, script, traceback
from tests.support import DATA, EXAMPLES, copied, only, run

PLAIN = "l = Load(x); e = Exp(l)"
LAST_WORDS = {"schedule": "Optimize fail ret -1.", "codegen": "Assert Codegen generate kernel failed or abort failed"}


def build_error(message, code=""):
    error = f"/t/{KERNEL}_op_kernel.cpp:9:1: error: {message}"
    return f"CompileError: Device compile failed with code 1\nstderr: {error}\n  {code}\n"


def undeclared(name):
    return build_error(f"use of undeclared identifier '{name}'")


def chain(phase, *messages, **header):
    return logged(*messages, LAST_WORDS[phase], **header)


def explain(tmp_path, nodes, log, *flags, **how):
    (tmp_path / "asc_graph.py").write_text(script(nodes, **how))
    (tmp_path / "run.log").write_text(log)
    result = run("check", tmp_path, "--json", *flags)
    assert result.status == 1
    return result.json["findings"][0]


def test_the_table_names_real_rules_and_gives_a_way_out():
    for cause in CAUSES:
        assert set(cause.rules.split()) <= RULES.keys()
        assert cause.way_out or cause.fix or cause.phase in ("front-end", "device")
        assert re.compile(cause.message)


SCALAR = "k = Scalar() {value = '1'}"
MENDED = {
    "0b321362": ("l = Load(x); d = Exp(l); e = Abs(l)", chain("schedule", "No valid tiling cases for it"), "d"),
    "b89bed91": (f"{SCALAR}; c = Cast(k) :f16", chain("schedule", "Assert (i != attr.axis.end()) failed"), "c"),
    "1bef13a8": (
        f"{SCALAR}; l = Load(x) [6,3]; p = Mul(l, k); m = Load(y) [6,5]; q = Mul(m, k); c = Concat(p, q) [6,8]",
        chain("codegen", "Node Mul[q]: 3 and 5 are not equal or broadcastable"),
        "k",
    ),
    "1ebdb7b2": (
        "l = Load(x); s = Split(l) [6,4] [6,4]; m = Mul(s.0, s.1)",
        chain("schedule", "", "Failed to generate score func"),
        "s",
    ),
    "baed5053": ("l = Load(x) [6,4]; c = Concat(l, l) [6,8]", chain("schedule", "Only expand concat_dim axis"), "c"),
    "619a4da5": (
        "l = Load(x); m = MatMul(l, l) :f32; e = Mul(m, l)",
        chain("schedule", "[L] should not be empty."),
        "x",
    ),
    "e932e34d": (
        "k = ScalarData(); w = Broadcast(k)",
        "TypeError: graph AscBackend should has 0 input but given 1",
        "k",
    ),
    "51a6f2f3": ("k = ScalarData(); w = Broadcast(k)", undeclared("scalar_2"), "k"),
    "e43bf7be": ("j = ScalarData(); k = ScalarData(); c = Cast(k) :f16", undeclared("local_blk_tensor_of_k"), "k"),
    "90b88adb": ("j = Scalar() {value = '1'}; k = Scalar() {value = 'nan'}; w = Broadcast(k)", undeclared("nan"), "k"),
    "a49a7662": (
        "l = Load(x); s = Mean(l) [6,1]; w = Broadcast(s) @ab; m = Mean(w) [6,1]",
        undeclared("reduce_dim_a"),
        "m",
    ),
}


@pytest.mark.parametrize("fix", sorted(cause.fix for cause in CAUSES if cause.fix))
def test_a_mended_fault_asks_for_an_upgrade(fix, tmp_path):
    nodes, log, guilty = MENDED[fix]
    finding = explain(tmp_path, nodes, log)
    assert (finding["fixed_by"], finding["nodes"]) == (fix, [guilty])
    assert finding["help"].startswith("upgrade CANN")


def test_the_graph_tells_the_causes_of_one_message_apart(tmp_path):
    log = chain("schedule", "No valid tiling cases for graph: [graph_hint_0].")
    nested = "l = Load(x) [6,2]; c = Concat(l, l) [6,4]; d = Concat(c, c) [6,8]"
    assert explain(tmp_path, nested, log)["rule"] == "concat-of-concat"
    assert explain(tmp_path, "l = Load(x); t = Transpose(l)", log)["rule"] == "transpose-moves-nothing"
    unproved = explain(tmp_path, PLAIN, log)
    assert (unproved["rule"], unproved["cause_known"], unproved["nodes"]) == ("compile-failed", False, [])


def test_with_no_script_the_candidate_that_the_log_names_shows_the_cause(tmp_path):
    folder = copied("dense_relu", tmp_path / "k")
    final = only(folder, "*S0G0C0*")
    final.write_text(final.read_text().replace("Relu", "LeakyRelu"))
    log = chain("codegen", "Failed to get LeakyRelu negative_slope attr", "Graph: dense_relu_1_B0Y0_S0G0C0 is invalid")
    (folder / "run.log").write_text(log)
    [finding] = run("check", folder, "--json").json["findings"]
    assert (finding["rule"], finding["file"]) == ("missing-attribute", str(only(folder, "*00000*")))


@pytest.mark.parametrize(
    ("nodes", "log", "guilty"),
    [
        (f"{SCALAR}; s = Sum(k) [6,1]", "Segmentation fault", "s"),
        (
            "l = Load(x); k = Load(y) [6,Floor(n/2)]",
            "File \"asc_graph.py\", line 3\nNameError: name 'Floor' is not defined",
            "k",
        ),
    ],
)
def test_a_cause_that_no_rule_proves_still_has_its_node(nodes, log, guilty, tmp_path):
    assert explain(tmp_path, nodes, log, axes="a=6 b=n")["nodes"][0] == guilty


def test_a_missing_op_is_not_told_as_a_dtype(tmp_path):
    log = "TypeError: Infer dtype failed for c Cos; input_dtypes: [DT_FLOAT] is not supported now"
    finding = explain(tmp_path, "l = Load(x); c = Cos(l)", log)
    assert (finding["phase"], finding["rule"], finding["nodes"]) == ("input", "op-not-on-chip", ["c"])


def test_of_two_refusals_the_one_that_was_met_comes_first(tmp_path):
    log = "TypeError: Infer dtype failed for m Add; input_dtypes: [DT_INT64, DT_INT64] is not supported now"
    nodes = "l = Load(x); c = Cos(l); k = Load(y) :i64; m = Add(k, k)"
    assert explain(tmp_path, nodes, log, "--arch", "2201")["nodes"] == ["m"]
    assert "op-not-on-chip" in run("check", tmp_path, "--arch", "2201").out


@pytest.mark.parametrize(
    ("spelled", "nodes"),
    [
        ("node:e", ["e"]),
        ("node = e", ["e"]),
        ("Node Exp[e_split_1]", ["e"]),
        ("node [e]", ["e"]),
        ("for e Exp;", ["e"]),
        ("node:Cast_put", ["e", "put"]),
        ("node:l_broadcast", ["l"]),
    ],
)
def test_an_unknown_message_gives_its_phase_its_text_and_its_node(spelled, nodes, tmp_path):
    finding = explain(
        tmp_path, PLAIN, chain("codegen", "", "Cannot get const int value", f"a new trouble {spelled}", "caller")
    )
    assert (finding["phase"], finding["nodes"], finding["cause_known"]) == ("codegen", nodes, False)
    assert finding["logged"]["message"] == f"a new trouble {spelled}"
    assert "unknown" in finding["message"]


def test_an_unknown_build_error_names_the_node_in_its_line(tmp_path):
    finding = explain(tmp_path, PLAIN, build_error("no matching function", "Copy(x, 3);"))
    assert (finding["phase"], finding["nodes"], finding["evidence"]) == ("build", ["x"], ["Copy(x, 3);"])


def test_an_unknown_exception_names_the_node_at_its_line(tmp_path):
    line = script(PLAIN).splitlines().index("e.x = l.y") + 1
    log = f'Traceback (most recent call last):\n  File "/m/asc_graph.py", line {line}, in <module>\nValueError: odd\n'
    finding = explain(tmp_path, PLAIN, log)
    assert (finding["phase"], finding["nodes"]) == ("input", ["e"])


def test_a_chain_through_the_tiling_generator_is_of_that_phase(tmp_path):
    log = logged("odd", source="autofuse/att/gen_model_info.cpp") + chain("codegen")
    assert (
        explain(tmp_path, PLAIN, log + traceback("TypeError: Codegen generate kernel failed or abort"))["phase"]
        == "tiling"
    )


def test_the_console_alone_asks_for_the_plog_unless_the_graph_shows_the_cause(tmp_path):
    log = traceback("RuntimeError: Optimize fail")
    assert "plog" in explain(tmp_path, PLAIN, log)["help"]
    assert explain(tmp_path, "l = Load(x); t = Transpose(l)", log)["nodes"] == ["t"]


@pytest.mark.parametrize(
    ("sign", "arch"),
    [
        (logged("x", source="platformv1.cpp"), "2201"),
        (logged("x", source="a/vf_loop.cpp"), "3510"),
        ("args: soc_version='Ascend910_9391'\n", "2201"),
        (logged("Unknown npu arch: 3510"), "3510"),
    ],
)
def test_the_arch_comes_from_the_log(sign, arch, tmp_path):
    finding = explain(
        tmp_path,
        "l = Load(x); s = Softmax(l)",
        sign + chain("schedule", "all templates are filtered"),
        axes="a=2 b=99999",
    )
    assert finding["evidence"][0].endswith({"2201": "196,608 B", "3510": "253,952 B"}[arch])


def test_the_arch_comes_from_the_kernels_source(tmp_path):
    (tmp_path / "asc_kernel.py").write_text("jit_compile(['--soc_version=Ascend910B3'])\n")
    finding = explain(tmp_path, "l = Load(x); c = Cos(l)", "Segmentation fault (core dumped)")
    assert (finding["phase"], finding["rule"]) == ("crash", "op-not-on-chip")


@pytest.mark.parametrize(
    ("case", "limit"), [("layernorm_8192", "up to about 3,904 elements"), ("rmsnorm_dynamic", "s1 fits up to 7,832")]
)
def test_a_kernel_too_large_is_given_the_size_that_fits(case, limit):
    [finding] = run("check", DATA / "failed" / case, "--arch", "2201", "--json").json["findings"]
    assert finding["nodes"] == ["graph_hint/mean"]
    assert limit in finding["evidence"][-1]


def test_a_build_error_names_ges_kernel_in_snake_case(tmp_path):
    for number in (0, 1):
        name = f"autofuse_pointwise_{number}_Abs_Add"
        for file in (EXAMPLES / "row_sum").glob("ascgraph_*"):
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / file.name.replace("row_sum", name)).write_text(file.read_text().replace("row_sum", name))
    (tmp_path / "log").write_text(build_error("odd").replace(KERNEL, "autofuse_pointwise_1__abs__add"))
    [finding] = run("check", tmp_path, "--json").json["findings"]
    assert (finding["phase"], finding["kernel"]) == ("build", "autofuse_pointwise_1_Abs_Add")
