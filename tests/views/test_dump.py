import pytest

from tests.support import EXAMPLES, FORMS, Draft, run

REAL_DUMPS = sorted(EXAMPLES.glob("**/ascgraph_*.txt"))


def test_as_compiler_rebuilds_the_real_dumps():
    assert len(REAL_DUMPS) > 30
    for path in REAL_DUMPS:
        text = path.read_text(encoding="utf-8")
        assert run("--as-compiler", *["-v"] * ("VIEW 3" in text), path).out == text, path


def test_a_plain_dump_gets_its_memory_layout_but_no_invented_mem_lines():
    verbose = (FORMS / "verbose.txt").read_text(encoding="utf-8")
    printed = run("-v", FORMS / "plain.txt").out
    assert printed.partition("VIEW 3")[2] == verbose.partition("VIEW 3")[2]
    assert "GM[" not in printed


def test_a_store_after_a_reduce_is_not_put_in_a_second_block_loop():
    ours, theirs = (run("--view", "loops", *flag, EXAMPLES / "reduce.json").out for flag in ([], ["--as-compiler"]))
    assert (ours.count("for %z0Tz1TTB"), theirs.count("for %z0Tz1TTB")) == (1, 2)


def test_each_output_of_a_split_is_shown():
    out = run("-v", EXAMPLES / "split.json").out
    assert "%2:2 = ascir.ops.Split(%1) → vector<z0t_sizex24xf32>, vector<z0t_sizex40xf32>" in out
    assert "Abs(%2#0)" in out and "Abs(%2#1)" in out
    assert "Buffer 1:\n  [2] split_0.y[1]\n" in out


def test_an_operand_with_dot_y_in_its_name():
    draft = Draft.of()
    draft.rename("add", "net.yolo/add")
    assert "Relu(%4)" in run("-", stdin=draft).out
    assert "Relu(%net)" in run("--as-compiler", "-", stdin=draft).out


def test_a_queue_is_headed_with_its_own_position_and_slots():
    assert "Queue 2 [TPosition::VECOUT, buf_num=2, depth=2]" in run("-v", "-", stdin=Draft.of()).out
    assert "Queue 2 [TPosition::VECCALC, buf_num=1, depth=2]" in run("-v", "--as-compiler", "-", stdin=Draft.of()).out


def test_a_scalar_with_no_value():
    draft = Draft(format=1, name="g", nodes=[{"name": "s", "op": "Scalar"}])
    assert "%1 = ?  # @s" in run("-", stdin=draft).out
    assert "%1 = 0.0f  # @s" in run("--as-compiler", "-", stdin=draft).out


@pytest.mark.parametrize(
    ("edit", "mark"),
    [
        (lambda g: g.node("add").update(inputs=["relu", "spread"]), "dataflow cycle through add, relu"),
        (lambda g: g.node("add").update(inputs=["ghost", "spread"]), "input 0 reads `ghost`, which does not exist"),
        (lambda g: g.node("relu").update(inputs=[{"node": "add", "output": 3}]), "input 0 reads output 3 of `add`"),
        (lambda g: g.node("add").update(loop_axis="z9"), "unknown axis z9"),
        (lambda g: g.node("add").update(op="Frob"), "unknown op Frob"),
        (lambda g: g.y("add").update(dtype="f33"), "unknown dtype f33"),
        (lambda g: g.y("add").update(strides=["invalid expression"] * 4), "a size is an invalid expression"),
        (lambda g: g.axis("z0T").update({"from": ["z0", "z0TB"]}), "axis cycle: z0T, z0TB derive from each other"),
    ],
)
def test_a_broken_graph_prints_with_the_gap_marked_and_reads_back(edit, mark):
    draft = Draft.of()
    edit(draft)
    result = run("-v", "-", stdin=draft)
    assert result.status == 0
    assert result.out.count(f"# !! {mark}") == 2
    assert run("-v", "-", stdin=result.out).out == result.out
    assert "!!" not in run("-v", "--as-compiler", "-", stdin=draft).out


def test_view_prints_one_body_alone():
    whole = run("-v", FORMS / "verbose.txt").out
    for view in ("loops", "structure", "memory"):
        body = run("-v", "--view", view, FORMS / "verbose.txt").out
        assert f"---\n{body}\n" in whole
        assert "VIEW" not in body
