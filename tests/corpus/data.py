"""The corpus's files. Each dump is read once for all tests."""

import json
from functools import cache

import ascir_dump
from tests.support import CORPUS

RUNS = sorted(CORPUS.glob("runs/*/*"))
FORMATS = sorted(CORPUS.glob("formats/*/*"))
FAULTY = CORPUS / "faulty"
CASES = json.loads((FAULTY / "cases.json").read_text()) if CORPUS.is_dir() else []

STRIDED_LOADS = ("rand004_transpose-2201", "rand034_transpose-2201")
"""In numbers/good, yet wrong: they have the Load of kernels/wrong/r100_transpose-2201, whose C++ shows the fault."""

load = cache(ascir_dump.load)


def finals():
    """Each final dump, with what the compiler computed of it."""
    found = [
        (run / name, expected)
        for run in RUNS
        for name, expected in json.loads(
            (CORPUS / "expected" / run.parent.name / f"{run.name}.json").read_text()
        ).items()
    ]
    assert len(found) == 470
    return found
