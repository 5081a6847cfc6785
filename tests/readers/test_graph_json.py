import json

import pytest

from tests.support import DATA, EXAMPLES, FORMS, GRAPH, Draft, refusal, run


@pytest.mark.parametrize("path", [*FORMS.iterdir(), *EXAMPLES.glob("*.json")], ids=lambda path: path.name)
def test_convert_keeps_all_that_was_read(path):
    converted = run("convert", path).out
    assert run("-v", "-", stdin=converted).out == run("-v", path).out
    assert run("convert", "-", stdin=converted).out == converted


def test_defaults_are_left_out():
    assert run("convert", EXAMPLES / "minimal.json").json == json.loads((EXAMPLES / "minimal.json").read_text())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"op": "Relu"', '"opp": "Relu"', "nodes[6].opp: unknown key; did you mean op?"),
        ('"op": "Relu"', '"op": 7', "nodes[6].op: expected a string, found '7'"),
        ('"op": "Relu", ', "", "nodes[6].op: this key is required"),
        ('"vecout"', '"out"', "nodes[6].outputs[0].mem.position: expected 'gm', 'vecin'"),
        ('"size": 8192', '"size": "8192 +"', "nodes[3].tmp_buffers[0].size: the size expression '8192 +' ends where"),
        ('"size": 8192', '"size": true', "expected a size"),
        ('"buffer": {"id": 1}', '"buffer": {"id": 1}, "queue": {"id": 1}', "a queue or a buffer, not both"),
        ('"format": 1', '"format": 2', 'expected "format": 1'),
        ('"name": "bias_relu",', '"name": "bias_relu",,', "bad JSON at column"),
    ],
)
def test_a_wrong_field_is_named_with_its_line(old, new, message, tmp_path):
    text = GRAPH.read_text()
    path = tmp_path / "g.json"
    path.write_text(text.replace(old, new))
    said = refusal(path)
    line = text[: text.index(old)].count("\n") + 1
    assert message in said
    assert said.startswith((f"error: {path}:{line}: ", f"error: {path}:{line - 1}: " if not new else "?"))


def test_a_key_given_twice_is_not_silently_dropped():
    assert "'op' twice" in refusal("-", stdin=GRAPH.read_text().replace('"op": "Relu"', '"op": "Relu", "op": "Abs"'))


@pytest.mark.parametrize("text", ["[]", '{"a": 1}', '[\n{"format": 1, "name": "g", "nodes": []}\n]', "{}"])
def test_json_that_is_no_graph(text):
    assert "<stdin>" in refusal("-", stdin=text)


def test_attribute_values_keep_their_kind():
    draft = Draft.of()
    draft.node("relu")["attrs"] = {
        "a": 1,
        "b": True,
        "c": 0.1,
        "d": 'é"',
        "e": {"expression": "s0"},
        "f": {"raw": "list { }"},
    }
    lines = [line.strip().partition(" = ")[2] for line in draft.text.splitlines() if ".ir_attr." in line][2:8]
    assert lines == ["i: 1", "b: true", "f: 0.1", r's: "\303\251\""', 'expression: "s0"', "list { }"]
    assert Draft(run("convert", "-", stdin=draft.text).json).node("relu")["attrs"] == draft.node("relu")["attrs"]


@pytest.mark.parametrize("path", sorted((DATA / "format_1").glob("*.json")), ids=lambda path: path.stem)
def test_a_file_that_release_0_1_0_wrote_prints_as_it_did_and_is_written_back_whole(path):
    assert run("-v", path).out == path.with_suffix(".txt").read_text(encoding="utf-8")
    assert run("convert", path).json == json.loads(path.read_text(encoding="utf-8"))
