"""Our JSON, read by the standard library."""

import json

import pytest

import ascir_dump
from tests.small_graphs import graph, loaded, stored


@pytest.mark.parametrize("character", ["\x1b", "\x7f", "\x9b", "\xa0", "\u2028", "\u202e", "\ufeff"], ids=ascii)
def test_a_character_that_cannot_be_printed_is_escaped_and_reads_back(character):
    draft = graph({"z0": 4}, loaded("x"), stored("x"))
    draft["name"] = f"a{character}bc"
    text = ascir_dump.to_json(draft.graph)
    assert character not in text and json.loads(text)["name"] == draft["name"]
