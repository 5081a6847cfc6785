"""Which wrong-looking cells of a run in real dtypes the graph's own rounding explains."""

import numpy as np
import pytest

from ascir_dump.analysis.facts import Facts
from ascir_dump.engines.graph.runner import LogicalRunner
from ascir_dump.engines.memory import Buffer, Cells, Port
from ascir_dump.engines.program import Program
from ascir_dump.verification.compare import RoundedComparison
from tests.support import unscheduled

OUT = Port("out", 0)
SHAPE = (50, 192)
X, LARGE = np.random.default_rng(0).uniform(1, 2, (2, *SHAPE)).astype(np.float16) * np.float16([[[1]], [[100]]])


def comparison():
    """Of `(x + large) - large` in f16, which loses most digits of x."""
    half = {"dtype": "f16"}
    draft = unscheduled(
        *((f"data_{n}", "Data", (), None, half) for n in (0, 1)),
        *((f"load_{n}", "Load", [f"data_{n}"], SHAPE, half) for n in (0, 1)),
        ("add", "Add", ["load_0", "load_1"], SHAPE, half),
        ("sub", "Sub", ["add", "load_1"], SHAPE, half),
        ("store", "Store", ["sub"], SHAPE, half),
        ("output", "Output", ["store"], None, half),
    )
    inputs = {Port("in", 0): Buffer(X), Port("in", 1): Buffer(LARGE)}
    return RoundedComparison(LogicalRunner(Program(Facts(draft.graph))).run({}, inputs.get))


@pytest.mark.parametrize(
    ("values", "is_wrong"),
    [(X, False), (X + LARGE - LARGE, False), (X + 1, True)],
    ids=["exact", "rounded at each node", "further off than rounding goes"],
)
def test_cancellation_excuses_only_what_rounding_can_do(values, is_wrong):
    cells = Cells(np.arange(X.size), values.ravel(), np.zeros(X.size, int))
    assert (comparison().mismatch(OUT, cells, cover=True) is not None) == is_wrong
