"""The fields of the `run` document."""

from typing import Literal

from pydantic import Field

from ascir_dump.model.fields import Record
from ascir_dump.verification.verdicts import CellValue, Comparison


class ArraySummary(Record):
    name: str
    dtype: str | None
    shape: list[int]
    unwritten: int = Field(description="The cells that nothing wrote. The other fields leave them out.")
    min: CellValue | None = Field(description="Of the finite cells.")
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
    expected: list[Comparison] = Field(description="With the arrays of --expect.")
    first_stage: list[Comparison] = Field(description="With the kernel's first dump, if it lies beside this one.")
    unverified: list[str] = Field(description="What was to be compared, and could not be.")
    notes: list[str]

    @property
    def status(self) -> int:
        """The command's exit status."""
        if self.hazards or any(comparison.differing for comparison in (*self.expected, *self.first_stage)):
            return 1
        return 3 if self.unverified and self.expected else 0
