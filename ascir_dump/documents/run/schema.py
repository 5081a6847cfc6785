"""The fields of the `run` document, and what is said of an array."""

import math
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from ascir_dump.engines import Array, Port
from ascir_dump.engines.arithmetic import widened
from ascir_dump.engines.kernel import KernelRun
from ascir_dump.engines.memory import Written
from ascir_dump.model import Record
from ascir_dump.verification.verdicts import CellValue, Comparison, cell_value

_FIRST = 6


class ArraySummary(Record):
    name: str
    dtype: str | None
    shape: list[int]
    unwritten: int = Field(description="The cells that nothing wrote. The other fields leave them out.")
    min: CellValue | None = Field(description="The least finite cell.")
    max: CellValue | None
    nan: int
    inf: int
    first: list[CellValue]


class NotFinite(Record):
    kind: Literal["NaN", "inf"]
    node: str = Field(description="The first that yields it.")
    op: str


class RunDocument(Record):
    """What `ascir-dump run --json` prints."""

    format: Literal[1] = 1
    kernel: str
    file: str
    graph: str
    level: str = Field(description="How it was run: logical, tiled or kernel.")
    candidates: list[str] = Field([], description="At the kernel level: the one that was picked, then its partners.")
    set: dict[str, int]
    seed: int | None = Field(description="null: the inputs are the user's.")
    partners: list[str] = Field(description="The other groups and sub-kernels that ran with it.")
    outputs: list[ArraySummary]
    nodes: list[ArraySummary]
    not_finite: list[NotFinite]
    hazards: list[str] = Field(
        description="Faults of a tiled or generated run, such as a read of UB that is overwritten."
    )
    expected: list[Comparison] = Field(description="The comparisons with the arrays of --expect.")
    first_stage: list[Comparison] = Field(description="The comparisons with the kernel's first dump, if it is here.")
    unverified: list[str] = Field(description="What was to be compared, and could not be.")
    notes: list[str]

    @property
    def status(self) -> int:
        """The command's exit status."""
        if self.hazards or any(comparison.differing for comparison in (*self.expected, *self.first_stage)):
            return 1
        return 3 if self.unverified and self.expected else 0


class Result(NamedTuple):
    """An output, or a node's tensor."""

    values: Array
    dtype: str | None
    written: Array | None = None
    """Mask of the cells that were written. None: all."""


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
