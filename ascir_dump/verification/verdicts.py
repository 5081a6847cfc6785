"""What is said of a kernel. The terminal, the JSON, the library and the page all show these."""

import math
from typing import Literal

from pydantic import Field

from ascir_dump.compiles import Source, Unverified
from ascir_dump.model import Record
from ascir_dump.readers.inductor.source_lines import SourceLine
from ascir_dump.words import count

Outcome = Literal["agrees", "differs", "unverified"]
LevelState = Literal["agrees", "differs", "inherits", "not judged", "absent"]


CellValue = int | float | Literal["nan", "inf", "-inf"]
"""The value of a cell. JSON has no numbers for the last three."""


def cell_value(value: float) -> CellValue:
    if math.isfinite(value):
        return value
    return "nan" if math.isnan(value) else "inf" if value > 0 else "-inf"


def value_text(value: CellValue, digits: int = 4) -> str:
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def cell_text(buffer: str, index: list[int], found: CellValue | None, expected: CellValue | None) -> str:
    """Words a wrong cell, with as many digits as it takes to show the difference. None: it is not written."""
    digits = 4
    while found is not None and expected is not None and value_text(found, digits) == value_text(expected, digits):
        if (digits := digits + 1) == 17:
            break
    has = "not written" if found is None else value_text(found, digits)
    should = "not be written" if expected is None else f"be {value_text(expected, digits)}"
    return f"{buffer}[{', '.join(map(str, index))}] is {has}, and should {should}"


class WrongCell(Record):
    """The first cell that differs, in the first buffer that does."""

    buffer: str
    index: list[int]
    found: CellValue | None = Field(description="null: the cell is not written.")
    expected: CellValue | None = Field(description="null: the cell should not be written.")
    differing: int
    compared: int
    picture: list[str] = Field(
        description="The buffer in rows: `#` differs, `.` agrees, a space was not compared. A large one is scaled down."
    )

    @property
    def text(self) -> str:
        share = f"{self.differing:,} of {count(self.compared, 'cell')} {'differs' if self.differing == 1 else 'differ'}"
        return f"{cell_text(self.buffer, self.index, self.found, self.expected)}; {share}"


class FaultInCode(Record):
    """The details of a fault in the generated C++."""

    candidate: str | None = Field(description="The candidate that has the line, such as S0G0C1.")
    builds: bool = Field(description="false: the device compiler would refuse the line.")
    other_lines: list[int] = Field(description="Where other candidates have the same fault.")
    graph_is_right: bool | None = Field(description="Whether the candidate's final dump is right. null: it is missing.")
    in_real_launch: bool | None = Field(
        description="Whether the launch of the log or of constant tiling data is affected. null: there is none."
    )
    reads_junk: bool = Field(description="Whether the wrong cell comes from bytes that were freed or never written.")
    in_library: bool = Field(description="Whether the call is right, and the chip's routine gives other numbers.")


class TilesTried(Record):
    """A candidate that is wrong at some tile sizes, tried again at those of a real launch."""

    candidate: str = Field(description="Its final file.")
    sizes: dict[str, int]
    sizes_from: Source
    wrong: bool | None = Field(description="null: it could not be run.")
    sampled: bool = Field(description="Whether only some of the cells were computed.")


class RecordedAt(Record):
    """A launch that `record` has kept."""

    file: str
    number: int = Field(description="Its place among the launches of its kernel, from 1.")
    order: int = Field(description="Its place among those of all kernels in its process.")

    @property
    def text(self) -> str:
        return f"launch {self.number:,} of this kernel, which is launch {self.order:,} of the run"


class OwnNotFinite(Record):
    """A NaN or an inf that first appears in a launch, and that PyTorch's own loop IR gives too."""

    kind: str = Field(description="NaN, inf or -inf.")
    op: str = Field(description="The op that makes it, in PyTorch's words where we can tell them.")
    node: str
    launch: RecordedAt
    source_lines: list[SourceLine]

    @property
    def title(self) -> str:
        return f"the model's own {self.kind}"

    @property
    def message(self) -> str:
        return f"`{self.op}` makes the first {self.kind}, in {self.launch.text}"


class NumericFault(Record):
    file: str = Field(description="The script, the output code, the first dump that differs, the C++, or a launch.")
    line: int | None
    stage: str
    graph: str
    nodes: list[str] = Field(description="At most 3, the likeliest first.")
    message: str
    level: str = Field(
        description="The link of the chain that breaks: front-end, call, logical, tiled, kernel or device."
    )
    cell: WrongCell | None
    set: dict[str, int] = Field(description="The sizes that show it.")
    only_if: str | None = Field(None, description="A condition on the sizes, where one was found.")
    also_in: list[str] = Field([], description="Other dumps that the same stage broke at the same node.")
    candidates: list[str] = Field([], description="The final files that inherit it; with no dumps, their ids.")
    all_candidates: int = 0
    run: list[str] = Field(description="The arguments of a command that shows it.")
    slice: list[str] | None = Field(None, description="The arguments that write the first dump as a script.")
    tiles: list[TilesTried] = Field([], description="Whether real tile sizes are affected, if the shape is known.")
    generated: FaultInCode | None = Field(None, description="More about a fault in the C++.")
    code: str | None = Field(None, description="The text of that line, where it is a call or C++.")
    inputs: str | None = Field(None, description="Which inputs show it, if the usual ones do not.")
    source_lines: list[SourceLine] = Field([], description="The user's own code that the kernel comes from.")
    help: str | None = Field(None, description="What to change in the model, for a kernel from PyTorch.")
    launch: RecordedAt | None = Field(None, description="The first recorded launch that shows it.")
    notes: list[str] = Field([], description="Where a fault on the device can lie.")


class PrecisionLoss(Record):
    file: str
    stage: str
    nodes: list[str] = Field(description="The nodes that compute in a narrow float from this stage on.")
    buffer: str
    error: CellValue = Field(description="The 90th percentile of its relative error, if each node rounds to its dtype.")
    first_stage_error: CellValue

    @property
    def message(self) -> str:
        now, before = value_text(self.error, 2), value_text(self.first_stage_error, 2)
        return f"{self.buffer} has a relative error of {now}, and had {before} in the first stage"


class CodeWarning(Record):
    """A line of the C++ that may be wrong, depending on a routine of the vendor's."""

    file: str
    line: int
    message: str


class KernelVerdict(Record):
    kernel: str
    verdict: Outcome
    levels: list[str] = Field([], description="The links of the chain that were run in full.")
    states: dict[str, LevelState] = Field({}, description="Each level's state. inherits: an earlier one is wrong.")
    candidates_run: int = Field(0, description="The candidates whose generated C++ was run and judged.")
    verified: int = Field(description="The dumps that were run and judged. A body counts with its caller.")
    dumps: int
    set: dict[str, int] = Field(description="The shape that it was run at.")
    launches: list[dict[str, int]] = Field(description="The shape of each logged launch that was judged.")
    only_logged: bool = Field(False, description="Whether only logged launches were judged, as with --log.")
    sampled: bool = Field(description="Whether only some of the cells were computed.")
    faults: list[NumericFault]
    unverified: list[Unverified]
    warnings: list[PrecisionLoss]
    code_warnings: list[CodeWarning] = Field([], description="The lines of the C++ that may be wrong.")
    not_finite: list[OwnNotFinite] = Field([], description="The NaNs and infs that the model itself makes.")
    notes: list[str]


class WorstCell(Record):
    index: list[int]
    found: CellValue | None = Field(description="null: the cell is not written.")
    expected: CellValue | None = Field(description="null: the cell should not be written.")


class Comparison(Record):
    """One buffer, compared. A cell agrees if |found - expected| <= atol + rtol × |expected|, or if both are NaN."""

    name: str
    against: str = Field(description="The file of the expected array, or of the first stage.")
    rtol: float
    atol: float
    compared: int
    differing: int
    worst: WorstCell | None
    pattern: str | None
