"""A line that cannot be read is refused with its number, in each form of file. One that can says what it says."""

import json
import re

import pytest

import ascir_dump
from tests.readers.test_forms import FLAT, PROTO
from tests.support import FORMS, Draft

TEXTS = {path.name: path.read_text(encoding="utf-8") for path in FORMS.iterdir()}
VERBOSE = TEXTS["verbose.txt"]


def line_of_the_error(text):
    with pytest.raises(ascir_dump.InputError) as raised:
        ascir_dump.loads(text)
    return raised.value.line


def line_of(part, text):
    return text[: text.index(part)].count("\n") + 1


@pytest.mark.parametrize(
    ("form", "old", "new"),
    [
        ("verbose.txt", "  s1: VAR", "  s1 VAR"),
        ("verbose.txt", "z1(1) : ORIGINAL", "z1(1) : OTHER"),
        ("verbose.txt", "z1(1) : ORIGINAL", "z1 : ORIGINAL"),
        ("verbose.txt", ".exec_condition = cache", ".exec_condition = never_cache"),
        ("verbose.txt", ".x = {bias.y}", ".x = {bias}"),
        ("verbose.txt", ".x = {bias.y}", ".x = {bias.y"),
        ("verbose.txt", ".x = {bias.y}", ".x = {"),
        ("verbose.txt", ".x = {bias.y}", ".z = {bias.y}"),
        ("verbose.txt", ".repeats = (1, 1, 1, s1)", ".repeats = (1, 1, 1, s1 +)"),
        ("verbose.txt", ".strides = (0, 0, 0, 1)", ".repeats = (0, 0, 0, 1)"),
        ("verbose.txt", ".mem = UB[tensor_id=3,", ".mem = L9[tensor_id=3,"),
        ("verbose.txt", ".mem = UB[tensor_id=3,", ".mem = UB[tensor=3,"),
        ("verbose.txt", ".mem = UB[tensor_id=3,", ".mem = UB[tensor_id=three,"),
        ("verbose.txt", "depth=2, pos=VECIN]", "depth=2, pos=LEFT]"),
        ("verbose.txt", "depth=2, pos=VECIN]", "depth=2]"),
        ("verbose.txt", "depth=2, pos=VECIN]", "pos=VECIN]"),
        ("verbose.txt", ".tmp_buf = {{id=", ".tmp_buf = {{number="),
        ("verbose.txt", "Axis:", "Sizes:"),
        ("flat-9.0.txt", ".api.unit = MTE2", ".api.other = MTE2"),
        ("flat-8.5.txt", ".y.vectorized_strides = {}", ".y.other = {}"),
        ("graph.pbtxt", "loop_axis: -1", "loop_axis: none"),
    ],
)
def test_a_line_that_cannot_be_read(form, old, new):
    text = "a line of a log\n\n" + TEXTS[form]
    assert line_of_the_error(text.replace(old, new, 1)) == line_of(old, text)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("one\ntwo\nGraph: g\n", 3),
        ("one\ntwo\nSizes:\nAxis:\nNodes:\n", 3),
        ("one\nGraph: g\nSizes:\n  s0: VAR\n\n", 4),
        ("one\nGraph: g\nSizes:\nAxis:\nNodes:", 2),
        ("one\n> Graph: g\n> Sizes:\n> Nodes:\n", 3),
        ("one\nVIEW 1: Loop Execution\n\nVIEW 1: Loop Execution\n" + VERBOSE, 2),
        (FLAT.removesuffix("at32\n"), line_of("out: Output", FLAT)),
        (FLAT + "    .", FLAT.count("\n") + 1),
        ("\n" + PROTO.partition("graph_name")[0], PROTO.count("\n")),
        ("\n\n" + PROTO[PROTO.index("asc_node") :], 3),
        ("\n" + PROTO.replace('size: "4"', 'size: "4 +"'), 2),
        (PROTO.replace("{ dtype: 27 }", '{ repeats: "+" }'), line_of("asc_node", PROTO)),
        ('\nop {\n attr {\n key: "ascgraph"\n value { }\n }\n}\n', 4),
        ('\nop {\n attr {\n key: "ascgraph"\n value { s: "\\377" }\n }\n}\n', 4),
        ('\nop {\n attr {\n key: "ascgraph"\n value { s: "asc_node { }" }\n }\n}\n', 4),
        ('\n{"compute_graph": 3}', 2),
        ('\n{"compute_graph": "asc_node { }"}', 2),
        ('{"format": 1, "name": "g", "nodes": [],\n "infer": 1}', 2),
        ('{"name": "g", "nodes": [],\n "format": true}', 2),
        ('{"name": "g", "nodes": [],\n "format": 0}', 2),
        ('{"format": 1,\n "graphs": []}', 2),
        ('{"format": 1,\n "graphs": {"name": "g"}}', 2),
        ('{"format": 1, "name": "g",\n "graphs": [{"name": "g", "nodes": []}]}', 2),
        ('{"format": 1, "graphs": [{"name": "g", "nodes": []},\n {"name": "h",\n "nodes": 2}]}', 3),
        ('{"format": 1, "name": "g",\n "nodes": []\n}}', 3),
        ('{"format": 1, "name": "g",\n "nodes": [', 2),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_file_that_cannot_be_read(text, line):
    assert line_of_the_error(text) == line


def test_bytes_that_are_no_utf_8(tmp_path):
    (path := tmp_path / "dump.txt").write_bytes(b"\n\none\n\xff\ntwo\n")
    with pytest.raises(ascir_dump.InputError) as raised:
        ascir_dump.load(path)
    assert raised.value.line == 4


@pytest.mark.parametrize(
    ("written", "inputs"),
    [
        ("nil, bias.y", [None, ("bias", 0)]),
        ("bias.y, , x.y[2]", [("bias", 0), None, ("x", 2)]),
        ("bias.y[?], ", [("bias", None), None]),
        ("nil, nil", []),
    ],
)
def test_an_input_may_be_missing(written, inputs):
    node = ascir_dump.loads(VERBOSE.replace(".x = {bias.y}", f".x = {{{written}}}")).nodes[1]
    assert [own and (own.node, own.output) for own in node.inputs] == inputs


@pytest.mark.parametrize("form", ["flat-9.0.txt", "flat-8.5.txt"])
def test_each_form_has_the_storage_and_the_loops_of_the_verbose_dump(form):
    def facts(text):
        nodes = [node for node in ascir_dump.loads(text).nodes if node.kind != "buffer"]
        scratch = [[own.size for own in node.tmp_buffers] for node in nodes]
        return scratch, [(node.name, node.inputs, node.loop_axis, node.exec_condition, node.outputs) for node in nodes]

    assert facts(TEXTS[form]) == facts(VERBOSE)


def flat_8_5(*nodes):
    """Each node is its name, its op, its inputs as they are spelled, and the labels of its outputs."""
    lines = ["Graph: g", "Sizes:", "Axis:", "Nodes:"]
    for index, (name, op, inputs, labels) in enumerate(nodes):
        lines += [f"{name}: {op} ({index})", ".api:", ".compute_type = invalid", *(f".x = {own}" for own in inputs)]
        lines += [f".{label}.dtype = float32" for label in labels]
    return "\n".join(lines) + "\n\n"


@pytest.mark.parametrize(
    ("outputs", "spelled", "port"),
    [(2, "cut.y", 0), (2, "cut.", 1), (3, "cut.y", 0), (3, "cut.", None), (1, "cut.y", 0)],
)
def test_8_5_names_an_input_after_the_readers_own_output(outputs, spelled, port):
    text = flat_8_5(("cut", "Split", [], [f"y{n}" for n in range(outputs)]), ("out", "Output", ["nil", spelled], ["y"]))
    missing, source = ascir_dump.loads(text).nodes[1].inputs
    assert (missing, source.node, source.output) == (None, "cut", port)


def test_a_dtype_that_we_lack_is_a_cut_only_at_the_very_end_of_a_dump():
    whole = flat_8_5(("cut", "Data", [], ["y0", "y1"]))
    assert ascir_dump.loads(whole.replace("float32", "float31")).nodes[0].outputs[1].dtype == "float31"
    assert ascir_dump.loads(re.sub(r"\bf16\b", "float31", VERBOSE)).nodes[-1].outputs[0].dtype == "float31"
    with pytest.raises(ascir_dump.InputError, match="dtype"):
        ascir_dump.loads(whole.removesuffix("at32\n\n"))


def test_protobuf_text_has_no_value_for_a_number_outside_its_enum():
    def axis_type(number):
        return ascir_dump.loads(PROTO.replace('size: "8"', f'size: "8" axis_type: {number}')).axes[0].type

    assert [axis_type(number) for number in (-1, 0, 1, 99)] == ["unknown", "original", "block_outer", "unknown"]
    assert [axis.id for axis in ascir_dump.loads(PROTO).axes] == [None, 5]
    assert ascir_dump.loads(PROTO.replace("alloc_type: 4", "tensor_id: -1")).nodes[1].outputs[0].mem.tensor_id is None


def test_an_output_is_renamed_with_the_store_that_was_cloned():
    out = 'asc_node { input_src { src_node_name: "load_split_2" } attr { name: "out" } ir_def { type: "Output" } }\n'
    graph = ascir_dump.loads(PROTO.replace("graph_name", out + "graph_name"))
    assert [node.name for node in graph.nodes] == ["x_split_1", "load_split_2", "out_split_2"]


def test_an_envelope_may_hold_a_bare_graph():
    assert ascir_dump.loads(json.dumps({"compute_graph": PROTO})) == ascir_dump.loads(PROTO)


def test_every_field_of_a_tensors_storage_is_read():
    draft = Draft.of()
    draft.mem("load_x").update(tensor_id=17, reuse_id=5, queue={"id": 4, "buf_num": 3, "depth": 6}, hardware="gm")
    draft.node("spread")["tmp_buffers"] = [{"id": 7, "size": "2 * s0", "life_cycle": 3}, {"id": 8, "size": 32}]
    assert ascir_dump.to_json(ascir_dump.loads(draft.text)) == ascir_dump.to_json(draft.graph)
