"""What is said of an array: its range and its first values."""

import math
from typing import NamedTuple

import numpy as np

from ascir_dump.documents.run.schema import ArraySummary
from ascir_dump.interpreter.arithmetic import Array, widened
from ascir_dump.interpreter.kernel import KernelRun
from ascir_dump.interpreter.memory import Port, Written
from ascir_dump.verification.verdicts import cell_value

_FIRST = 6


class Result(NamedTuple):
    """An output, or a node's tensor."""

    values: Array
    dtype: str | None
    written: Array | None = None
    """None: all."""


def result_of(run: KernelRun, port: Port, shape: tuple[int, ...]) -> Result:
    buffer = Written(run.writes_to(port), math.prod(shape))
    written = None if buffer.mask is None or buffer.mask.all() else buffer.mask.reshape(shape)
    return Result(buffer.cells.reshape(shape), run.dtypes[port], written)


def summary(name: str, result: Result) -> ArraySummary:
    cells = widened(result.values if result.written is None else result.values[result.written])
    with np.errstate(all="ignore"):
        ends, nan, inf = [cells.min(), cells.max()], 0, 0
        if not np.isfinite(ends).all():
            nan, inf, finite = int(np.isnan(cells).sum()), int(np.isinf(cells).sum()), cells[np.isfinite(cells)]
            ends = [finite.min(), finite.max()] if finite.size else []
    return ArraySummary(
        name=name,
        dtype=result.dtype,
        shape=list(result.values.shape),
        unwritten=result.values.size - cells.size,
        min=ends[0].item() if ends else None,
        max=ends[1].item() if ends else None,
        nan=nan,
        inf=inf,
        first=[cell_value(value) for value in cells.flat[:_FIRST].tolist()],
    )
