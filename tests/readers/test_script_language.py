"""A builder script means what Python makes of it. Each right value comes from running the same statements."""

import pytest

import ascir_dump
from ascir_dump import limits
from tests.readers.test_scripts import HEAD
from tests.support import refusal

LINE = HEAD.count("\n") + 1


def loaded(statements):
    return ascir_dump.loads(f"{HEAD}{statements}\n")


def refused_at(statements):
    with pytest.raises(ascir_dump.InputError) as raised:
        loaded(statements)
    return raised.value.line - LINE


PYTHON = [
    "n: int = 7\nm: int\nsizes = [n]",
    "n = 7\nn += 2\nn *= 3\nn -= 1\nn //= 4\nsizes = [n]",
    "a = b = 5\nsizes = [a, b, 17 % a, 17 // b, a**2, -a + 9, 10 / a]",
    "(a, b), c = [2, 3], 4\nsizes = [c, b, a]",
    "sizes = [2, 3] + [4] * 3",
    "sizes = [2] * 100",
    "all = [2, 3, 4]\nsizes = [all[0], all[2], all[-1], all[-3]]",
    "sizes = []\nfor n in [2, 3]:\n    for m in (4, 5):\n        sizes = sizes + [n * m]",
    "sizes = []\nfor n, m in enumerate(list([7, 9])):\n    sizes += [n + m]",
    "sizes = []\nfor a, b, c in zip([1, 2], [3, 4, 5], reversed([6, 7])):\n    sizes += [a, b, c]",
    "sizes = [1]\ntry:\n    sizes += [2]\nexcept OSError:\n    sizes = [9]\n"
    "else:\n    sizes += [3]\nfinally:\n    sizes += [4]",
    "n = 2\nclass Inner:\n    n = 3\n    pass\nassert n\nsizes = [n]",
    "def f(a, /, b, c=4, d=5, *, e=6, g):\n    return [a, b, c, d, e, g]\n"
    "sizes = f(2, 3, g=7) + f(1, 2, 3, 4, e=8, g=9)",
    "n = 2\ndef f():\n    n = 3\n    return n\n    return 4\nsizes = [f(), n]",
    "def f(n):\n    def g():\n        return n + 1\n    return g()\nsizes = [f(2), f(5)]",
    "sizes = [2, 3]\nprint(sizes, str(sizes))",
    "sizes = [max(2, 9, 4), min(8, 3), max(1, 5), min(6, 7, 2)]",
    "sizes = [2**64 // 2**61, (10**29 * 9) // 10**29]",
    "sizes = [2]\nfor n in range(3):\n    other = n\nif other:\n    other = 0",
]


@pytest.mark.parametrize("statements", PYTHON, ids=range(len(PYTHON)))
def test_a_list_of_sizes_is_the_one_that_python_makes(statements):
    exec(statements, names := {"print": lambda *_: None})
    assert [size.formula.as_int for size in loaded(f"{statements}\nx.y.size = sizes").nodes[0].outputs[0].repeats] == (
        names["sizes"]
    )


@pytest.mark.parametrize(
    "size",
    ["s0 + 3", "3 - s0 + 30", "s0 * s0", "s0 // 4", "s0 % 4", "s0**2", "2**s0", "s0 / 7", "0.5 * s0", "-s0 + 20"],
)
def test_arithmetic_on_a_size_is_that_on_its_value(size):
    assert loaded(f"x.y.size = [{size}]").nodes[0].outputs[0].repeats[0].at({"s0": 14}).as_int == eval(size, {"s0": 14})


def test_the_functions_of_sizes():
    sizes = "ascir.Ceiling(s0 / 4), ascir.Floor(s0 / 4), ascir.Pow(s0, 2), ascir.Rational(3, 2) * s0, Max(s0, 3, 20)"
    repeats = loaded(f"x.y.size = [{sizes}]").nodes[0].outputs[0].repeats
    assert [size.at({"s0": 14}).as_int for size in repeats] == [4, 3, 196, 21, 20]


@pytest.mark.parametrize(
    ("name", "text"),
    [("f'{x.name}_{2 + 3}'", "x_5"), ("g.name + '/' + z0.name", "g/z0"), ("f'a{\"b\"}c'", "abc")],
)
def test_a_name_may_be_put_together(name, text):
    assert loaded(f"ascir.ops.Abs({name}, g)").nodes[1].name == text


REFUSED = [
    "ascir.ops.Abs(f'{3:03}', g)",
    "ascir.ops.Abs(f'{\"a\"!r}', g)",
    "ascir.ops.Abs(f'{1.5}', g)",
    "ascir.ops.Abs('a', g, 'more')",
    "ascir.ops.Split('a', g, 0)",
    f"ascir.ops.Split('a', g, {limits.OUTPUTS + 1})",
    "ascir.ops.Abs('a', g).x = 'text'",
    "ascir.ops.Abs('a', g).x = ascir.ops.Split('s', g, 2)",
    "x.y.size = [[2, 3][2]]",
    "x.y.size = [[2, 3][-3]]",
    "y = x.y[1]",
    "y = ascir.ops.Split('a', g, 2).y[2]",
    "y = ascir.ops.Split('a', g, 2).y[-1]",
    "a, b = [2, 3, 4]",
    "a, b, c = [2, 3]",
    "a, b = x",
    "table['x'] = x",
    "holder.x = x",
    "x.y.size = 2",
    "x.y.size = [2.5]",
    "x.y.size = [2] * 101",
    "x.y.size = [2] * 100 + [2]",
    "x.y.size = [1 // 0]",
    "x.y.size = [2**65 // 2**60]",
    "x.y.size = [10**30 // 10**29]",
    "x.y.size = [ascir.Ceiling(s0, 2)]",
    "x.y.size = [ascir.Mod(s0)]",
    "x.y.size = [ascir.Max()]",
    "x.y.size = [x + 1]",
    "x.y.axis = [s0]",
    "x.y.dtype = 'float32'",
    "x.attr.ir_attr.index = [1]",
    "x.attr.sched.axis.append(z0)",
    "g.set_axis_map({z0: [z0, z0]})",
    "g.set_axis_map({z0: []})",
    "g.create_size('no name')",
    "return 2",
    "def f(a): pass\nf(1, 2)",
    "def f(**more): pass\nf()",
    "def f(a): pass\nf(**other)",
    "sizes = [2]\nif unknown: sizes = [3]\nx.y.size = sizes",
    "sizes = same = [2]\nchange(same)\nx.y.size = sizes",
    "sizes = same = [2]\nsame[0] = 3\nx.y.size = sizes",
    "n = 2\nwith unknown as n: pass\nx.y.size = [n]",
    "for n in enumerate([2], [3]): x.y.size = [1]",
    "for n in zip([2], unknown): x.y.size = [1]",
    "for n in [*unknown]: x.y.size = [1]",
    "sizes = [2, 3]\nfor n in sizes: change(sizes)",
    "def reversed(items): return items\nfor n in reversed([2]): x.y.size = [n]",
    "h = ascir.HintGraph('h')\nascir.ops.Abs('a')",
    "h = ascir.HintGraph('h')\nascir.ops.Abs('a', h).x = x.y",
]


@pytest.mark.parametrize("statements", REFUSED, ids=range(len(REFUSED)))
def test_what_cannot_be_followed_is_refused_at_its_line(statements):
    assert refused_at(statements) == statements.count("\n")


def test_an_error_in_a_function_has_its_own_line_and_one_after_the_call_that_of_the_call():
    assert refused_at("def f():\n    n = 1\n    x.y.size = n\nf()") == 2
    assert refused_at("def other():\n    return ascir.HintGraph('h')\nascir.ops.Abs('a', other()).x = x.y") == 2


def test_the_outputs_and_inputs_of_a_node_go_by_their_numbers():
    graph = loaded(
        "cut = ascir.ops.Split('cut', g, 3)\ncut.x = x.y[0]\na, b, c = cut.y\n"
        "w = ascir.ops.Where('w')\nw.x3 = cut.y1\nw.x1 = cut.y[2]\nw.x2 = b\n"
        "j = ascir.ops.Concat('j')\nj.x = [a, a, a, a]\nj.x = [c, x]\n"
        "o = ascir.ops.Other('o')\no.x2 = cut.y3"
    )
    inputs = {node.name: [own and (own.node, own.output) for own in node.inputs] for node in graph.nodes}
    assert inputs["w"] == [("cut", 2), ("cut", 1), ("cut", 0)] and inputs["j"] == [("cut", 2), ("x", 0)]
    assert inputs["o"] == [None, ("cut", 2)] and [len(node.outputs) for node in graph.nodes] == [1, 3, 1, 1, 1]


def test_what_is_read_off_one_node_can_be_given_to_another():
    graph = loaded(
        "z1 = g.create_axis(name='z1', size=8)\nx.attr.sched.axis = [z1, z0]\n"
        "x.y.axis, x.y.size, x.y.strides = [z0, z1], [s0, 8], [8, 1]\n"
        "a = ascir.ops.Load('a')\na.x = x\na.attr.sched.axis = x.attr.sched.axis\na.attr.sched.loop_axis = z0\n"
        "a.y.axis, a.y.repeats, a.y.strides, a.y.dtype = x.y.axis, x.y.size, x.y.strides, x.y.dtype\n"
        "a.y.offset = 2 * s0"
    )
    data, load = graph.nodes
    assert (load.axes, load.loop_axis, load.outputs) == (("z1", "z0"), "z0", data.outputs)
    assert load.offset.at({"s0": 5}).as_int == 10


def test_one_node_may_infer_its_dtype_alone():
    graph = loaded("a = ascir.ops.Abs('a')\na.x = x\nb = ascir.ops.Abs('b')\nb.x = a\na.infer_dtype()")
    assert [node.outputs[0].dtype for node in graph.nodes] == ["f16", "f16", None]


def test_an_attribute_has_the_kind_that_the_binding_gives_it():
    statements = "a = ascir.ops.LeakyRelu('a', g)\na.attr.ir_attr.negative_slope = 2\nx.attr.ir_attr.index = 3"
    data, leaky = loaded(statements).nodes
    assert (repr(data.attrs["index"]), repr(leaky.attrs["negative_slope"])) == ("3", "2.0")


@pytest.mark.parametrize(
    "start",
    [
        "import autofuse.pyautofuse.ascir as a",
        "import autofuse.pyautofuse\na = autofuse.pyautofuse.ascir",
        "from autofuse import pyautofuse as p\na = p.ascir",
        "from autofuse.pyautofuse import Autofuser, ascir as a",
    ],
)
def test_the_module_may_be_imported_in_any_way(start):
    graph = ascir_dump.loads(f"{start}\ng = a.HintGraph()\na.ops.Data('x', g)\na.utils.dump(g)\n")
    assert (graph.name, graph.nodes[0].outputs[0].dtype) == ("graph", "f32")


def test_a_script_that_only_names_the_class_builds_no_graph():
    assert "no graph" in refusal("-", stdin="from autofuse.pyautofuse.ascir import HintGraph\n")


def test_a_numbered_output_counts_from_1():
    lines = ["cut = ascir.ops.Split('cut', g, 4)"]
    for n in range(1, 5):
        lines += [f"own = ascir.ops.Abs('abs{n}', g)", f"own.x = cut.y{n}"]
    assert [node.inputs[0].output for node in loaded("\n".join(lines)).nodes[-4:]] == [0, 1, 2, 3]
