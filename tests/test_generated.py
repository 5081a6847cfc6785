import json

import jsonschema
import pytest

from tests import generated
from tests.support import EXAMPLES, GRAPH, ROOT, run


@pytest.mark.parametrize("path", generated.files())
def test_a_generated_file_is_not_stale(path):
    assert (ROOT / path).read_text(encoding="utf-8") == generated.files()[path], "run python -m tests.generated"


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.json")), ids=lambda path: path.name)
def test_the_examples_follow_the_schema(path):
    jsonschema.validate(json.loads(path.read_text()), generated.schema("graph"))


def test_the_schema_refuses_an_unknown_key():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"format": 1, "name": "g", "nodes": [], "colour": 1}, generated.schema("graph"))


@pytest.mark.parametrize(
    "args",
    [
        ("memory", GRAPH, "--fit", "z0t_size"),
        ("trace", GRAPH, "--unroll"),
        ("explain", GRAPH, "load_x"),
        ("check", EXAMPLES),
        ("list", EXAMPLES),
        ("tiling", EXAMPLES / "row_sum", "--set", "s0=9,s1=90000"),
        ("tiling", EXAMPLES / "slow"),
        ("run", EXAMPLES / "softmax", "--stage", "C1", "--tiled"),
        ("verify", EXAMPLES),
        ("passes", EXAMPLES / "wrap_bytes" / "bad"),
        ("diff", EXAMPLES / "wrap_bytes" / "good", EXAMPLES / "wrap_bytes" / "bad"),
    ],
    ids=lambda args: args[0],
)
def test_a_json_document_follows_its_schema(args):
    document = run(*args, "--json").json
    assert document["format"] == 1
    jsonschema.validate(document, generated.schema(args[0]))
