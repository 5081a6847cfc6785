"""What `--anonymize` must hide besides the names of nodes, and the numbers that it must keep."""

import json

import pytest

import ascir_dump
from tests.small_graphs import graph, loaded, node, stored
from tests.support import EXAMPLES, Draft, run


def scaled(factor="2.5"):
    scalar = node("factor", "Scalar", attrs={"value": factor})
    return graph({"z0": 2}, loaded("x"), scalar, node("scaled", "Mul", "x", "factor"), stored("scaled"))


def anonymous(draft):
    result = run("convert", "-", "--anonymize", stdin=draft)
    assert result.status == 0 and "Mul" in result.out
    return result.out


@pytest.mark.parametrize("value", ["secret/layer_3", {"raw": 'list { s: "secret" }'}], ids=["text", "list"])
def test_text_in_an_attribute_is_hidden(value):
    draft = scaled()
    draft.node("scaled")["attrs"] = {"source": value}
    assert "secret" not in anonymous(draft)


@pytest.mark.parametrize("factor", ["2.5", "-3", "1e+02", "inf"])
def test_a_number_that_is_written_as_text_stays(factor):
    found = ascir_dump.run(ascir_dump.loads(anonymous(scaled(factor))), [[1, 2]]).arrays["out0"]
    assert found.tolist() == [float(factor), 2 * float(factor)]


def test_a_number_at_the_end_of_a_graphs_name_is_the_users():
    draft = scaled()
    draft["name"] = "customer_4711"
    assert "4711" not in anonymous(draft)


def test_axes_sizes_ops_and_attributes_lose_their_names():
    text = (EXAMPLES / "graph.json").read_text().replace("z0", "secret_rows").replace("s0", "secret_batch")
    draft = Draft(json.loads(text))
    draft.node("relu").update(op="SecretOp", attrs={"secret_key": {"raw": "list { secret: 1 }"}})
    result = run("convert", "-", "--anonymize", stdin=draft)
    assert result.status == 0 and "secret" not in result.out.lower()


def test_the_names_that_the_compiler_derives_follow_their_axis():
    text = (EXAMPLES / "graph.json").read_text().replace("z0", "rows").replace("s0", "batch")
    hidden, plain = (
        ascir_dump.anonymize(own) for own in (ascir_dump.loads(text), ascir_dump.load(EXAMPLES / "graph.json"))
    )
    assert hidden == plain
