import random

import pytest

import ascir_dump
from tests.random_graphs import damaged, random_graph
from tests.support import FORMS, GRAPH, run

COMMANDS = [
    ("show", "-v"),
    ("check",),
    ("memory",),
    ("trace", "--unroll"),
    ("report", "-o", "-"),
    ("convert", "--to", "dot"),
]


@pytest.mark.parametrize("seed", range(10))
def test_a_graph_survives_text_to_model_to_json_to_model_to_text(seed):
    rng = random.Random(seed)
    for _ in range(30):
        draft = random_graph(rng)
        read = ascir_dump.loads(draft.text)
        assert read == draft.graph
        assert ascir_dump.render(ascir_dump.loads(ascir_dump.to_json(read)), verbose=True) == draft.text


@pytest.mark.parametrize("seed", range(5))
def test_every_command_copes_with_a_graph_that_makes_no_sense(seed):
    rng = random.Random(seed)
    for _ in range(12):
        draft = random_graph(rng)
        sizes = rng.choice([[], ["--set", "s0=100,t_size=8"]])
        for command, *flags in COMMANDS:
            result = run(command, "-", *flags, *sizes * (command not in ("show", "convert")), stdin=draft)
            assert result.status < 2 and result.out, result.err


@pytest.mark.filterwarnings("ignore:invalid escape sequence")  # from protobuf, on a damaged string
@pytest.mark.parametrize("path", [*sorted(FORMS.iterdir()), GRAPH], ids=lambda path: path.name)
def test_damage_gives_a_result_or_a_message_and_never_a_traceback(path):
    rng = random.Random(path.name)
    text = path.read_text(encoding="utf-8")
    for _ in range(100):
        command, *flags = rng.choice(COMMANDS)
        result = run(command, "-", *flags, stdin=damaged(text, rng))
        assert result.out if result.status < 2 else result.err.startswith("error: <stdin>")
