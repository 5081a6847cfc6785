"""Whatever is wrong with a dump, `run` and `verify` give an answer or a refusal."""

import random

import pytest

from tests.random_graphs import damaged, random_graph
from tests.support import EXAMPLES, copied, run

FOLDERS = ["row_sum", "concat_then_scale", "embedding_scale", "dense_relu", "softmax/autofused_softmax", "bias_gelu"]


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_dump_in_a_compile(seed, tmp_path):
    rng = random.Random(seed)
    folder = copied(EXAMPLES / rng.choice(FOLDERS), tmp_path / "k")
    file = rng.choice(sorted(folder.iterdir()))
    file.write_text(damaged(file.read_text(), rng))
    for args in (("verify", folder), ("run", file), ("run", file, "--tiled")):
        result = run(*args)
        assert result.status in (0, 1) or result.err.startswith("error: ") or "unverified" in result.out


@pytest.mark.parametrize("seed", range(40))
def test_a_graph_that_makes_no_sense(seed):
    draft = random_graph(random.Random(seed))
    for args in (("verify", "-"), ("run", "-"), ("run", "-", "--tiled")):
        result = run(*args, stdin=draft)
        assert result.status in (0, 1) or result.err.startswith("error: ") or "unverified" in result.out
