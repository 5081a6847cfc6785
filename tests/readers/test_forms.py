"""The flat dumps, protobuf text and embedded graphs."""

import json

import pytest

import ascir_dump
from tests.support import EXAMPLES, FORMS, only, refusal, run


@pytest.mark.parametrize("form", ["plain.txt", "flat-9.0.txt", "flat-8.5.txt", "graph.pbtxt"])
def test_each_form_is_the_same_graph(form):
    assert run("--view", "loops", FORMS / form).out == run("--view", "loops", FORMS / "verbose.txt").out
    assert run("diff", FORMS / form, FORMS / "verbose.txt").status == 0


def test_a_derived_buf_num_is_the_real_one_and_is_said_to_be_derived():
    result = run("--view", "memory", FORMS / "flat-9.0.txt")
    assert result.out == run("--view", "memory", FORMS / "verbose.txt").out
    assert "buf_num: it is derived" in result.err
    assert run("convert", FORMS / "flat-9.0.txt").json["derived"] == ["buf_num"]


FLAT = """Graph: g
Sizes:
Axis:
Nodes:
  x: Data (0)
    .y: float32
  parts: Split (1)
    .exec_condition = cache_block_split_fused_brc_axis
    .ir_attr =  {.alpha = f: 0.5, .note = s: "a, .b = c".n = i: 2}
    .x = x.y
    .y0: bfloat16
        .mem = UB[tensor_id=1, que_id=0, reuse_id=0, depth=2, pos=VECOUT]
    .y1: int8_t
  out: Output (2)
    .x = parts.y
    .y: float32
"""


def test_what_9_0_does_not_record_stays_unknown():
    printed = run("-v", "-", stdin=FLAT).out
    assert ".x = {parts.y[?]}" in printed
    assert "Queue 0 [TPosition::VECOUT, buf_num=?, depth=2]" in printed
    [graph] = run("memory", "-", "--json", stdin=FLAT).json["graphs"]
    assert (graph["queues"][0]["slots"], graph["total_bytes"]) == (None, None)


def test_flat_attributes_and_dtypes():
    parts = ascir_dump.loads(FLAT).nodes[1]
    assert parts.attrs == {"alpha": 0.5, "note": "a, .b = c", "n": 2}
    assert [y.dtype for y in parts.outputs] == ["bf16", "i8"]


PROTO = """asc_graph_attr {
  axis { name: "z0" size: "8" align: 1 some_later_field { a: "b" } }
  axis { id: 5 name: "z1" size: "4" align: "-1" }
}
asc_node {
  attr { name: "x" sched { loop_axis: -1 } }
  outputs { attr { dtype: 27 } }
  ir_def { type: "Data" }
}
asc_node {
  input_src { src_node_name: "x_split_1" }
  attr { name: "load" sched { axis: 0 axis: 5 axis: 6 } ir_attr_def { attr { key: "alpha" value { f: 0.1 } } } }
  outputs { attr { mem { alloc_type: 4 position: 1 hardware: 1 } que { depth: 2 buf_num: 2 } buf { id: 9 } } }
  ir_def { type: "Load" }
}
graph_name: "g"
"""


def test_an_absent_field_is_zero():
    data, load = ascir_dump.loads(PROTO).nodes
    mem = load.outputs[0].mem
    assert (load.loop_axis, load.axes) == ("z0", ("z0", "z1", "unknown"))
    assert (mem.queue.id, mem.tensor_id, mem.reuse_id, mem.buffer) == (0, 0, 0, None)
    assert (data.outputs[0].dtype, load.outputs[0].dtype, load.attrs) == ("bf16", "f32", {"alpha": 0.1})


def test_a_node_that_is_stored_under_its_old_name_gets_the_one_that_its_reader_uses():
    graph = ascir_dump.loads(PROTO)
    assert graph.nodes[0].name == "x_split_1" and "names" in graph.derived
    assert ascir_dump.loads(PROTO.replace("x_split_1", "ghost")).nodes[0].name == "x"


def test_embedded_graphs():
    ge = f'name: "fused"\nop {{\n attr {{\n key: "ascgraph"\n value {{ s: {json.dumps(PROTO)} }}\n }}\n}}\n'
    for text in (ge, f"graph {{\n{ge}}}\n", json.dumps({"compute_graph": ge})):
        assert ascir_dump.loads(text) == ascir_dump.loads(PROTO)


def test_graph_picks_one_of_several():
    path = FORMS / "onnx_two_graphs.pbtxt"
    assert run(path).out.count("End of Dump") == 2
    assert run(path, "--graph", "row_sum").out.count("func @row_sum(") == 1
    assert "did you mean softmax?" in refusal(path, "--graph", "softmx")


@pytest.mark.parametrize(
    ("text", "instead"),
    [
        ('ir_version: 6\ngraph {\n  node {\n    op_type: "ge:Data"\n  }\n}\n', "ascgraph_*.txt"),
        (
            "====\nGraph: k_S0G0C0\n====\n\nApiParams:\n  [0] x : Data\n",
            "ascgraph_*_k_S0G0C0_AutoFuseAfterOptimize_0.txt",
        ),
    ],
)
def test_a_neighbour_that_is_no_graph_names_the_file_to_open(text, instead):
    assert instead in refusal("-", stdin=text)


def test_the_compilers_script_is_its_input_graph():
    dump = only(EXAMPLES / "bias_gelu", "*AutoFuseBeforeOptimize*")
    assert run(FORMS / "builder.py").out == run(dump).out
