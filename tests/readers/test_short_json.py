"""A hand-written graph.json with `"infer": true`."""

import json

import numpy as np
import pytest

import ascir_dump
from tests.support import EXAMPLES, Draft, refusal

PATH = EXAMPLES / "rms_norm.json"


def short():
    return Draft(json.loads(PATH.read_text()))


def test_it_is_well_formed_and_computes_what_it_says():
    x, w = np.random.default_rng(0).normal(size=(2, 5, 7))
    assert ascir_dump.check(ascir_dump.load(PATH))[0] == []
    expected = x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6) * w[0]
    np.testing.assert_allclose(ascir_dump.run(PATH, [x, w[0]]).arrays["out0"], expected, 1e-5)


def test_dtypes_and_views_follow_from_the_inputs():
    draft = short()
    for name in ("x", "w", "eps"):
        draft.y(name)["dtype"] = "f16"
    full = Draft(json.loads(ascir_dump.to_json(draft.graph)))
    assert full.y("factor") == {"dtype": "f16", "axes": ["z0", "z1"], "repeats": ["s0", 1], "strides": [1, 0]}
    assert full.y("load_w")["strides"] == [0, 1] and full.y("store")["strides"] == ["s1", 1]
    assert "infer" not in full and full.graph == draft.graph


def test_without_the_key_nothing_is_filled_in():
    draft = short()
    del draft["infer"]
    assert draft.graph.nodes[2].outputs[0].axes == ()


@pytest.mark.parametrize(("op", "missing"), [("Sum", "repeats"), ("Cast", "dtype"), ("Transpose", "axes")])
def test_what_does_not_follow_is_asked_for(op, missing):
    draft = short()
    draft.node("factor")["op"] = op
    assert f"<stdin>:1: nodes[6]: the {missing} of `factor`" in refusal("show", "-", stdin=draft)


def test_a_misspelt_input_is_named_as_the_cause():
    draft = short()
    draft.node("mean")["inputs"] = ["sqare"]
    assert "input 0 of `mean` is no node's output; did you mean square" in refusal("show", "-", stdin=draft)
