import re

import pytest

import ascir_dump
from tests.support import FORMS, GRAPH, ROOT, run


def test_the_library_gives_what_the_commands_print():
    graph = ascir_dump.load(GRAPH)
    assert ascir_dump.render(graph, verbose=True) == run("-v", GRAPH).out
    assert ascir_dump.to_json(graph) == run("convert", GRAPH).out


def test_load_does_not_pick_among_several_graphs():
    with pytest.raises(ascir_dump.InputError, match="softmax, row_sum"):
        ascir_dump.load(FORMS / "onnx_two_graphs.pbtxt")


@pytest.mark.parametrize("arguments", [{"sizes": {"s9": 1}}, {"sizes": {"s0": 0}}, {"arch": "910"}])
def test_check_refuses_what_the_command_would(arguments):
    with pytest.raises(ascir_dump.InputError):
        ascir_dump.check(ascir_dump.load(GRAPH), **arguments)


def test_the_documented_example_prints_what_it_says(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    code, printed = re.findall(
        r"```\w*\n(.*?)```", (ROOT / "docs" / "library.md").read_text(encoding="utf-8"), re.DOTALL
    )
    exec(code, {})
    assert capsys.readouterr().out == printed
