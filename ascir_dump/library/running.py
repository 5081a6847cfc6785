"""The commands that compute. Only these import NumPy."""

import os
from collections.abc import Sequence

from ascir_dump.documents.run.build import RunOptions, RunResult, run_document
from ascir_dump.documents.summary import SummaryDocument, read_baseline, summary_document
from ascir_dump.documents.verify import VerifyDocument, verify_document
from ascir_dump.engines.inputs.arrays import Arrays
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.library.sources import Path, Source, request_for
from ascir_dump.model import Target
from ascir_dump.verification.baseline import Function


def run(
    source: Source,
    inputs: Arrays = (),
    sizes: Bindings | None = None,
    *,
    expect: Arrays = (),
    rtol: float | None = None,
    atol: float | None = None,
    nodes: Sequence[str] = (),
    tiled: bool | None = None,
    generated: bool = False,
    stage: str | None = None,
    log: Path | None = None,
    seed: int = 0,
    magnitude: int | None = None,
) -> RunResult:
    """Computes the outputs, from `inputs` or else from seeded ones."""
    names = [nodes] if isinstance(nodes, str) else nodes
    level = "kernel" if generated else None if tiled is None else "tiled" if tiled else "logical"
    options = RunOptions(inputs, expect, names, level, _checked(seed), rtol, atol, magnitude)
    return run_document(request_for(source, sizes, log=log, stage=stage), options)


def _checked(seed: int) -> int:
    if not isinstance(seed, int) or seed < 0:
        raise InputError("seed must be a whole number from 0 on")
    return seed


def verify(
    source: Source,
    sizes: Bindings | None = None,
    *,
    against: Source | Function | None = None,
    log: Path | None = None,
    seed: int = 0,
    workers: int = 1,
) -> VerifyDocument:
    """Runs each link on numbers. A function as `against` is called in this process."""
    request = request_for(source, sizes, log=log, workers=1 if callable(against) else workers)
    return verify_document(
        request, _checked(seed), against if against is None or callable(against) else request_for(against)
    )


def summary(
    source: Source,
    sizes: Bindings | None = None,
    arch: str | None = None,
    *,
    log: Path | None = None,
    profile: Path | None = None,
    baseline: Path | None = None,
    workers: int = 1,
) -> SummaryDocument:
    """Checks and verifies all that is there. `baseline` is a file with an earlier summary's JSON."""
    known = None if baseline is None else read_baseline(os.fspath(baseline))
    return summary_document(request_for(source, sizes, Target(arch), log, workers=workers, profile=profile), known)
