"""What is said of a kernel. The terminal, the JSON, the library and the page all show these."""

import math
from typing import Literal

from pydantic import Field

from ascir_dump.model.fields import Record
from ascir_dump.readers.inductor.source_lines import SourceLine

Outcome = Literal["agrees", "differs", "unverified"]


CellValue = int | float | Literal["nan", "inf", "-inf"]
"""The value of a cell. JSON has no numbers for the last three."""


def cell_value(value: float) -> CellValue:
    if math.isfinite(value):
        return value
    return "nan" if math.isnan(value) else "inf" if value > 0 else "-inf"


class WrongCell(Record):
    """The first cell that differs, in the first buffer that does."""

    buffer: str
    index: list[int]
    found: CellValue | None = Field(description="null: the cell is not written.")
    expected: CellValue | None = Field(description="null: the cell should not be written.")
    differing: int
    compared: int
    picture: list[str] = Field(description="The buffer in rows: `#` differs, `.` agrees, a space was not compared.")


class NumericFault(Record):
    file: str = Field(description="The script, the output code, or the first dump that computes something else.")
    line: int | None
    stage: str
    graph: str
    nodes: list[str] = Field(description="At most 3, the likeliest first.")
    message: str
    level: str = Field(description="The link of the chain that breaks, such as front-end or tiled.")
    cell: WrongCell | None
    set: dict[str, int] = Field(description="The sizes that show it.")
    only_if: str | None = Field(description="A condition on the sizes, where one was found.")
    also_in: list[str] = Field(description="Other dumps that the same stage broke at the same node.")
    candidates: list[str] = Field(description="The final files that inherit it.")
    all_candidates: int
    run: list[str] = Field(description="The arguments of a command that shows it.")
    slice: list[str] | None = Field(description="Those of one that cuts the wrong output out of the first dump.")
    code: str | None = Field(None, description="The text of that line, where it is a call.")
    inputs: str | None = Field(None, description="Which inputs show it, if the usual ones do not.")
    source_lines: list[SourceLine] = Field([], description="The user's own code that the kernel comes from.")


class Unverified(Record):
    file: str
    reason: str


class PrecisionLoss(Record):
    file: str
    stage: str
    nodes: list[str] = Field(description="Those that this stage made compute in a narrow float.")
    buffer: str
    error: CellValue = Field(
        description="The 90th percentile of its relative error, with each node rounded to its dtype."
    )
    first_stage_error: CellValue


class KernelVerdict(Record):
    kernel: str
    verdict: Outcome
    levels: list[str] = Field(description="The links of the chain that were run in full.")
    verified: int = Field(description="The dumps that were run and judged. A body counts with its caller.")
    dumps: int
    set: dict[str, int] = Field(description="The shape that it was run at.")
    launches: list[dict[str, int]] = Field(description="With a log, the shape of each launch that was judged.")
    sampled: bool = Field(description="Whether only some of the cells were computed.")
    faults: list[NumericFault]
    unverified: list[Unverified]
    warnings: list[PrecisionLoss]
    notes: list[str]


class WorstCell(Record):
    index: list[int]
    found: CellValue | None = Field(description="null: the cell is not written.")
    expected: CellValue | None = Field(description="null: the cell should not be written.")


class Comparison(Record):
    """A cell agrees if |found - expected| <= atol + rtol × |expected|. NaN agrees with NaN."""

    name: str
    against: str = Field(description="The file of the expected array, or of the first stage.")
    rtol: float
    atol: float
    compared: int
    differing: int
    worst: WorstCell | None
    pattern: str | None
