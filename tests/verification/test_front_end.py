"""The level `front-end`: real faults of the front end, faults planted in sound scripts, and what cannot be judged."""

import random

import pytest

from tests.pytorch_folders import (
    ADAM,
    BOOL_CAST,
    FOLDERS,
    OUTER,
    SCRIPTS,
    copy_of,
    edit,
    edited,
    fault,
    reason,
    verdict,
)
from tests.support import EXAMPLES, only, run

RMS_NORM = SCRIPTS / "big_rmsnorm.py"
GRAPHS = SCRIPTS / "sum_of_graphs.py"
BIAS = only(FOLDERS / "transposed_bias", "*/asc_graph.py")
STEP = only(ADAM, "*_sqrt_*/asc_graph.py")
PRODUCT = only(OUTER, "*/asc_graph.py")


def test_a_sound_folder_agrees_at_both_levels():
    result = run("verify", ADAM, OUTER, FOLDERS / "transposed_bias", "--json")
    assert result.status == 0
    assert [(k["verdict"], k["levels"]) for k in result.json["kernels"]] == [("agrees", ["front-end", "call"])] * 4
    assert result.json["kernels"][2]["set"] == {"ks0": 4, "ks1": 7}


@pytest.mark.parametrize(("script", "sampled"), [(GRAPHS, False), (RMS_NORM, True), (PRODUCT, False)])
def test_a_script_alone_is_enough(script, sampled, tmp_path):
    kernel = verdict(copy_of(script, tmp_path))
    assert (kernel["verdict"], kernel["levels"], kernel["sampled"]) == ("agrees", ["front-end"], sampled)


@pytest.mark.parametrize(
    ("path", "node", "line", "words"),
    [
        (BOOL_CAST, "graph_hint/cast", 72, "`.bool()` became a cast to uint8"),
        (EXAMPLES / "token_mask", "graph_hint/cast", 77, "turns 16777217 into 16777216"),
        (SCRIPTS / "half_scalar.py", "graph0_hint/scalar", 61, "is inf in f16"),
        (SCRIPTS / "merge_heads.py", "graph0_hint/load", 52, "ModularIndexing(p2, 1, 4)"),
    ],
)
def test_a_real_fault_is_found_at_its_node(path, node, line, words):
    found = fault(path)
    assert (found["level"], found["nodes"][0], found["line"]) == ("front-end", node, line)
    assert words in found["message"]


PLANTED = {
    "another op": (STEP, "ascir.ops.Sub(", "ascir.ops.Add(", "sub"),
    "another constant": (STEP, "value = '0.999'", "value = '0.9991'", "scalar"),
    "another epsilon": (RMS_NORM, "value = '1e-06'", "value = '2e-06'", "scalar"),
    "an offset": (PRODUCT, "load1.attr.ir_attr.offset = 0", "load1.attr.ir_attr.offset = 1", "load1"),
    "a stride that is right at the traced size": (PRODUCT, "store.y.strides = [ks1,", "store.y.strides = [7,", "store"),
    "a transposed store": (PRODUCT, "store.y.strides = [ks1, 1]", "store.y.strides = [1, ks0]", "store"),
    "a load in another order": (BIAS, "load1.y.strides = [12, 1]", "load1.y.strides = [1, 5]", "load1"),
    "an input of another dtype": (
        PRODUCT,
        "data1.y.dtype = ascir.dtypes.float32",
        "data1.y.dtype = ascir.dtypes.int32",
        "data1",
    ),
    "a fault in the first of two graphs": (GRAPHS, "ascir.ops.Sum(", "ascir.ops.Max(", "sum"),
    "graphs that are wired wrongly": (GRAPHS, "graph0.x = [input0, input1]", "graph0.x = [input0, input2]", "load1"),
    "an extent that cannot be stretched": (PRODUCT, "mul.y.size = [ks0, ks1]", "mul.y.size = [ks0, 1]", "mul"),
    "a constant that is no number": (STEP, "value = '0.999'", "value = 'True'", "scalar"),
    "an attribute that is not bound": (PRODUCT, "mul.x2 =", "mul.dst_type = 1\nmul.x2 =", "mul"),
}


@pytest.mark.parametrize("kind", PLANTED)
def test_a_planted_fault_is_found_at_its_node(kind, tmp_path):
    script, old, new, node = PLANTED[kind]
    path = (
        edited(OUTER, tmp_path, "*/asc_graph.py", (old, new))
        if script == PRODUCT
        else edited(script, tmp_path, "", (old, new))
    )
    found = fault(path)
    assert found["level"] == "front-end"
    assert found["nodes"][0].partition("/")[2].startswith(node), found


def test_cells_of_a_large_output_that_are_not_written(tmp_path):
    path = copy_of(RMS_NORM, tmp_path)
    loop_ir, _, graph = path.read_text().partition("graph_hint = ")
    rows = graph.partition('"a0", ')[2].partition(")")[0]
    graph = graph.replace(f'"a0", {rows}', '"a0", 1000').replace(f"size = [{rows},", "size = [1000,")
    path.write_text(f"{loop_ir}graph_hint = {graph}")
    assert fault(path)["cell"]["found"] is None


def test_an_output_that_the_script_lacks(tmp_path):
    weak = "buf7.users = [NodeUser(node=SchedulerNode(name='op8')"
    path = edited(only(ADAM, "*copy__pow*/asc_graph.py"), tmp_path, "", (weak, weak.replace("op8", "op9")))
    assert "the script has no out3" in fault(path)["message"]


def test_a_constant_that_is_only_rounded_to_f16_is_no_fault(tmp_path):
    assert verdict(edited(SCRIPTS / "half_scalar.py", tmp_path, "", ("65536.0", "0.1")))["verdict"] == "agrees"


def test_set_gives_the_sizes():
    assert verdict(OUTER, "--set", "ks1=300")["set"] == {"ks0": 4, "ks1": 300}


def test_the_sizes_come_from_the_call_where_the_benchmark_is_empty(tmp_path):
    only(folder := copy_of(OUTER, tmp_path), "*/benchmark.py").write_text("")
    assert verdict(folder)["set"] == {"ks0": 4, "ks1": 7}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("ops.mul(load,", "ops.nextpower(load,", "the inductor's op `nextpower`"),
        ("ascir.ops.Mul(", "ascir.ops.index_expr(", "the script has index_expr"),
        ("mul = ops.mul(load, load_1)", "mul = ops.mul(load, load_1", "line 43: is not valid Python"),
        ("mul = ops.mul(load, load_1)", "mul = __import__('os').getcwd()", "line 43: unexpected line"),
        ("        return store\n", "", "cut off"),
        ("index1 = p1", "index1 = p1**99999", "cannot be worked out"),
        ("index1 = p1", "index1 = " + "(" * 500 + "p1" + ")" * 500, "too many nested"),
        ("p1: s52}", "p1: 10**17*s52}", "too large"),
        ("op0.sizes = ([s97, s52], [])", "", "which of its loops are reduced"),
    ],
)
def test_a_loop_ir_that_cannot_be_run_is_unverified(old, new, words, tmp_path):
    assert words in reason(edited(OUTER, tmp_path, "*/asc_graph.py", (old, new)))


def test_an_output_that_is_never_finite_is_unverified(tmp_path):
    path = edited(STEP, tmp_path, "", ("ops.constant(0.9,", "ops.constant(nan,"), ("value = '0.9'", "value = 'nan'"))
    assert "not finite" in reason(path)


def test_one_reason_of_many_kernels_is_said_once(tmp_path):
    for number in range(4):
        (tmp_path / str(number)).mkdir()
        edit(copy_of(PRODUCT, tmp_path / str(number)), ("ops.mul(load,", "ops.nextpower(load,"))
    assert run("verify", tmp_path).out.count("nextpower") == 1


def test_line_ends_and_byte_order_marks_change_nothing(tmp_path):
    for file in (file for file in copy_of(OUTER, tmp_path).rglob("*") if file.is_file()):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert verdict(tmp_path)["levels"] == ["front-end", "call"]


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_folder_gets_an_answer(seed, tmp_path):
    chance, folder = random.Random(seed), copy_of([OUTER, FOLDERS / "alias"][seed % 2], tmp_path)
    file = chance.choice(sorted(file for file in folder.rglob("*") if file.is_file()))
    words = file.read_text().split(" ")
    for _ in range(chance.randint(1, 6)):
        words[chance.randrange(len(words))] = chance.choice([*chance.sample(words, 3), "", "0,", "10**30", "None,"])
    file.write_text(" ".join(words[: chance.choice([None, None, chance.randrange(len(words))])]))
    for command in ("verify", "list"):
        result = run(command, folder)  # a bug of ours is raised here as an exception
        assert result.status in (0, 1, 2, 3) and (result.out or result.err)


def chain(tmp_path, dtype, steps, nodes):
    """A script over 500 elements. `steps` make y of x. Each of `nodes` is an op, its dtype, and its scalar if any."""
    text = PRODUCT.read_text()
    head = text[: text.index("op0.sizes")]
    lines = [
        f"{name}_layout = FixedLayout('cpu', torch.{dtype}, size=[500], stride=[1])" for name in ("arg0_1", "buf0")
    ]
    lines += ["op0.sizes = ([500], [])", "class op0_loop_body:", "    var_ranges = {p0: 500}", "    index0 = p0"]
    body = [
        "at = self.get_index('index0')",
        "x = ops.load('arg0_1', at)",
        *steps,
        "done = ops.store('buf0', at, y, None)",
    ]
    lines += ["    def body(self, ops):", *(f"        {step}" for step in body), "        return done", "'''"]
    lines += ["g = ascir.HintGraph('g')", "a = g.create_axis('a', 500)", "last = ascir.ops.Data('data', g)"]
    lines.append(f"last.y.dtype = ascir.dtypes.{dtype}")
    for number, (op, own, *scalar) in enumerate([("Load", dtype), *nodes, ("Store", dtype)]):
        lines += [f"node = ascir.ops.{op}('{op.lower()}{number}', g)", "node.x = last.y", "last = node"]
        lines += [
            "node.y.axis = [a]",
            "node.y.size = [500]",
            "node.y.strides = [1]",
            f"node.y.dtype = ascir.dtypes.{own}",
        ]
        for value in scalar:
            lines += [f"c = ascir.ops.Scalar('scalar{number}', g)", f"c.attr.ir_attr.value = '{value}'"]
            lines += [f"c.y.dtype = ascir.dtypes.{own}", "node.x2 = c.y"]
    lines += ["out = ascir.ops.Output('out', g)", "out.x = last.y", "g.infer_dtypes()", "ascir.FusedGraph('kernel')"]
    (path := tmp_path / "chain.py").write_text(head.replace("size=[s97, s52], stride=[s52, 1]", "") + "\n".join(lines))
    return path


def test_a_bound_that_usual_inputs_never_reach(tmp_path):
    steps = ["c = ops.constant(127.0, torch.float32)", "y = ops.minimum(x, c)"]
    assert verdict(chain(tmp_path, "float32", steps, [("Minimum", "float32", 127.0)]))["verdict"] == "agrees"
    found = fault(chain(tmp_path, "float32", steps, [("Minimum", "float32", 255.0)]))
    assert (found["nodes"], found["inputs"]) == (["scalar1"], "with inputs from -510 to 510")


def test_an_f32_that_passes_through_f16(tmp_path):
    nodes = [("Cast", "float16"), ("Cast", "float32")]
    assert fault(chain(tmp_path, "float32", ["y = ops.identity(x)"], nodes))["nodes"] == ["cast1"]


def test_rounding_to_f16_is_a_fault_however_few_cells_it_spoils(tmp_path):
    scale = ["c = ops.constant(10.1, torch.float16)", "scaled = ops.mul(x, c)", "y = ops.floor(scaled)"]
    assert fault(chain(tmp_path, "float16", scale, [("Mul", "float16", 10.1), ("Floor", "float16")]))["nodes"]
    no_floor = [*scale[:2], "y = ops.identity(scaled)"]
    assert verdict(chain(tmp_path, "float16", no_floor, [("Mul", "float16", 10.1)]))["verdict"] == "agrees"
    shift = ["c = ops.constant(1000.0, torch.float16)", "far = ops.add(x, c)", "y = ops.sub(far, c)"]
    found = fault(chain(tmp_path, "float16", shift, [("Add", "float16", 1000.0), ("Sub", "float16", 1000.0)]))
    assert found["nodes"][0] == "add1"


def test_a_fault_has_the_source_line_of_its_node_alone(tmp_path):
    folder = edited(ADAM, tmp_path, "*_sqrt_*/asc_graph.py", ("'1e-08'", "'0.5'"))
    assert [line["line"] for line in fault(folder, "--kernel", "1dcabf")["source_lines"]] == [273]


def test_a_script_that_is_ill_formed_only_at_other_sizes_is_told_with_those(tmp_path):
    change = "broadcast1.y.size = [ks0, ks1]", "broadcast1.y.size = [ks0, 7]"
    assert fault(edited(OUTER, tmp_path, "*/asc_graph.py", change))["set"]["ks1"] == 9
