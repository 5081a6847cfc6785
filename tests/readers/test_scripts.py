import pytest

import ascir_dump
from tests.support import FORMS, refusal, run

HEAD = """from autofuse.pyautofuse import ascir
g = ascir.HintGraph("g")
s0 = g.create_size("s0")
z0 = g.create_axis("z0", s0)
x = ascir.ops.Data("x", g)
x.y.dtype = ascir.dtypes.float16
"""


def test_the_inductors_script_infers_dtypes_and_leaves_out_the_fused_wrapper():
    graph = ascir_dump.load(FORMS / "asc_graph.py")
    assert (graph.name, len(graph.nodes)) == ("graph0_hint", 9)
    assert {node.outputs[0].dtype for node in graph.nodes} == {"f16"}


def test_a_dtype_that_the_op_table_does_not_decide_is_unknown():
    script = HEAD + 'c = ascir.ops.Cast("c")\nc.x = x.y\na = ascir.ops.Abs("a")\na.x = c.y\n'
    assert [node.outputs[0].dtype for node in ascir_dump.loads(script + "g.infer_dtypes()").nodes] == [
        "f16",
        None,
        None,
    ]
    assert [node.outputs[0].dtype for node in ascir_dump.loads(script).nodes] == ["f16", None, None]


@pytest.mark.parametrize(
    ("source", "size"),
    [
        ("s0 * 96", "(96 * s0)"),
        ("ascir.SizeExpr(1)", "1"),
        ("ascir.SizeExpr(3) * 4 + 2**3", "20"),
        ("s0 - 1", "(-1 + s0)"),
        ("ascir.Max(s0, 8)", "Max(8, s0)"),
        ("Min(s0, 8)", "Min(8, s0)"),
        ("ascir.Mod(s0, 8) + s0 % 8", "(2 * Mod(s0, 8))"),
        ("z0.size * s0", "(s0 * s0)"),
    ],
)
def test_size_arithmetic(source, size):
    assert ascir_dump.loads(f'{HEAD}g.create_axis("z1", {source})').axes[1].size.text == size


@pytest.mark.parametrize("call", ["", 'if __name__ == "__main__":\n    main()\n'])
def test_graphs_built_inside_functions(call, tmp_path):
    path = tmp_path / "s.py"
    path.write_text(
        "import autofuse.pyautofuse as af\n"
        "def build(name, op_name='x'):\n"
        "    g = af.ascir.HintGraph(name)\n"
        "    af.ascir.ops.Data(f'{name}/{op_name}', g)\n"
        "    return g\n"
        "def main():\n"
        "    print(build('a'), build('b', op_name='y'))\n" + call
    )
    assert [(graph.name, graph.nodes[0].name) for graph in ascir_dump.load_all(path)] == [("a", "a/x"), ("b", "b/y")]


@pytest.mark.parametrize(
    "statement",
    [
        'for i in range(3): ascir.ops.Abs("a", g)',
        "if unknown: x.y.size = [1]",
        "helpers.decorate(g)",
        'setattr(x.y, "size", [1])',
        'exec("x.y.size = [1]")',
        "x.y.size = [compute()]",
        "x.y.size = [s for s in [s0]]",
        "x.y.colour = 3",
        "g.apply_split(x, z0)",
        "nodes = {'x': x}",
        "del x",
        "ascir.ops.Abs('a', g).x = missing.y",
        "dims = [s0]; dims.append(4); x.y.size = dims",
        "dims = [s0]; rows = [dims]; rows[0][0] = 4; x.y.size = dims",
        "x.y.size = [1]; x.y.size[0] = 2",
        "x.y.size = [1]; x.y.size.append(2)",
    ],
)
def test_what_builds_the_graph_in_another_way_is_an_error_with_its_line(statement):
    assert refusal("-", stdin=HEAD + statement).startswith("error: <stdin>:7: cannot follow ")


def test_a_list_that_grows_in_place_grows_under_each_of_its_names():
    script = f"{HEAD}def widen(sizes):\n    sizes += [4]\ndims = [s0]\nwiden(dims)\nx.y.size = dims"
    assert [size.text for size in ascir_dump.loads(script).nodes[0].outputs[0].repeats] == ["s0", "4"]


def test_a_script_is_never_run(tmp_path):
    witness = tmp_path / "ran"
    script = f"{HEAD}import os\nos.system('touch {witness}')\nwith open('{witness}', 'w') as f:\n    f.write('x')\n"
    assert run("-", stdin=script).status == 0
    assert not witness.exists()


def test_a_syntax_error_has_its_line():
    assert "<stdin>:7: is not valid Python" in refusal("-", stdin=HEAD + "x.y.size = [1,")


SPLIT = HEAD + 'cut = ascir.ops.Split("cut", g, 3)\ncut.x = x.y\nwidths = [2, 3, 4]\n'


@pytest.mark.parametrize(
    ("loop", "widths"),
    [
        ("for y in cut.y:\n    y.size = [5]", ["5", "5", "5"]),
        ("outputs = cut.y\nfor y in outputs:\n    y.size = [5]", ["5", "5", "5"]),
        ("for n, y in enumerate(cut.y):\n    y.size = [n + 1]", ["1", "2", "3"]),
        ("for y, n in zip(cut.y, reversed(widths)):\n    y.size = [n]", ["4", "3", "2"]),
        ("for n in range(len(cut.y)):\n    cut.y[n].size = [widths[n]]", ["2", "3", "4"]),
    ],
)
def test_a_loop_over_a_nodes_outputs_is_followed(loop, widths):
    assert [y.repeats[0].text for y in ascir_dump.loads(SPLIT + loop).nodes[1].outputs] == widths


def test_a_size_expression_of_nothing_is_one():
    assert ascir_dump.loads(f'{HEAD}g.create_axis("z1", ascir.SizeExpr())').axes[1].size.text == "1"


@pytest.mark.parametrize(
    "line",
    [
        "store.y.offset = 8*at.y + 1",
        "store.y.offset = at.y",
        "store.y.offset = ascir.SizeExpr(8)*tmp0",
        "store.y.strides = [at.y]",
        "at.ir_attr.mode = None",
        "at.ir_attr.size = [s0, 2]",
        "at.x2 = 'atomic_add'",
        "at.x2 = None",
    ],
)
def test_a_script_with_a_stub_scatter_opens(line):
    scatter = 'at = ascir.ops.indirect_indexing("at", g)\nat.x1 = x.y\nstore = ascir.ops.Store("store", g)\n'
    assert [node.op for node in ascir_dump.loads(HEAD + scatter + line).nodes] == ["Data", "indirect_indexing", "Store"]


def test_the_2024_dialect_gets_one_message_that_names_it(tmp_path):
    for number in range(5):
        (tmp_path / f"{number}.py").write_text(f'{HEAD}g.create_axis("z1", ascir.SizeExpr([9]))')
    assert "2024 front end" in refusal("check", tmp_path)


def test_the_graphs_loop_order_replaces_that_of_each_node_but_the_buffers():
    script = f"""{HEAD}z1 = g.create_axis("z1", 8)
g.sched.axis = [z1, z0]
g.sched.loop_axis = z0
a = ascir.ops.Load("a")
a.x = x.y
b = ascir.ops.Abs("b")
b.x = a.y
b.attr.sched.axis = [z0]
"""
    nodes = ascir_dump.loads(script).nodes
    assert [(node.axes, node.loop_axis) for node in nodes] == [((), None), (("z1", "z0"), None), (("z1", "z0"), None)]
