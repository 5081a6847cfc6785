"""The fields of the `tiling` document."""

from typing import Literal

from pydantic import Field

from ascir_dump.compiles import Source
from ascir_dump.compiles.launch import LaunchOutcome
from ascir_dump.costs.profile import Measured, ProfileSummary
from ascir_dump.costs.unfused import UnfusedOp
from ascir_dump.costs.wastes import ReadAgain
from ascir_dump.documents.request import FolderDocument
from ascir_dump.model import Record
from ascir_dump.readers.inductor.source_lines import SourceLine

RankedBy = Literal["time", "cost", "bytes"]
ShapeSource = Literal["static", "log", "set", "traced"]


class ShortestTransfer(Record):
    node: str
    bytes: int = Field(description="The bytes that are adjacent in global memory, in a whole tile.")


class CandidateTiling(Record):
    """One candidate in one launch. No field is a measured time."""

    file: str = Field(description="Its final dump. With none, the log or the source that names it.")
    has_dump: bool = True
    id: str = Field(description="Its schedule result, group and candidate, as in `S0G0C1`.")
    title: str
    chosen: bool | None = Field(description="null: there is no log, or it is cut off.")
    fits: bool | None
    runs: bool = Field(False, description="Whether it is chosen or, with no log, the only one that fits.")
    sizes: dict[str, int]
    sizes_from: Source | None
    alternatives: list[dict[str, int]] = Field([], description="With `either`: the solver's other solutions.")
    zero_sizes: list[str] = Field([], description="The sizes that the tiling code has set to 0.")
    remark: str | None = Field(description="Why it has no sizes, or none that are predicted.")
    missing_bytes: int | None = Field(description="The UB that it lacks, if it does not fit.")
    cores: int | None = None
    idle_cores: int | None = Field(None, description="Groups that run side by side are counted together.")
    last_core_share: float | None = Field(None, description="The last core's trips over those of the others.")
    ub_bytes: int | None = None
    unused_ub_bytes: int | None = None
    padding_share: float | None = Field(None, description="The share of `ub_bytes` that is padding.")
    read_bytes: int | None = Field(None, description="What all cores read from global memory, with Workspaces.")
    read_again: list[ReadAgain] = Field([], description="Counted over its whole result. The most bytes first.")
    written_bytes: int | None = None
    workspace_bytes: int | None = Field(None, description="The part of `written_bytes` that goes to Workspaces.")
    shortest_transfer: ShortestTransfer | None = None
    cost: float | None = Field(None, description="The cost model's cycles, from the log.")
    cycles: dict[str, float] = Field({}, description="The same for each pipe.")
    bound_by: str | None = Field(None, description="The pipe with the most cycles. null also if a cost is negative.")
    wastes: list[str] = Field([], description="The one or two largest, in words.")
    waste_weight: float = Field(0, description="The largest waste's weight. It is for sorting, and is no time.")

    @property
    def negative_costs(self) -> dict[str, float]:
        """The cycles that are below 0, by what they are of: a pipe, or else all."""
        pipes = {f"of {pipe}": cycles for pipe, cycles in self.cycles.items() if cycles < 0}
        return pipes or ({"in all": self.cost} if self.cost and self.cost < 0 else {})


class LaunchTiling(Record):
    kernel: str
    source_lines: list[SourceLine] = Field(description="The user's own code that the kernel comes from.")
    set: dict[str, int]
    arch: str | None = Field(description="null, here and in the next two: there are no dumps, and nothing tells it.")
    cores: int | None
    ub_limit: int | None = Field(description="The UB size less the solver's margin.")
    outcome: LaunchOutcome | None = Field(description="null: there is no log, and no constant tiling data.")
    file: str | None = Field(description="The log, or the source of a static kernel.")
    log_line: int | None
    count: int | None = Field(description="How many launches in the log are like this one.")
    runs: bool | None = Field(description="Whether some result has a candidate that fits in each of its groups.")
    least_read_bytes: int | None = Field(description="The distinct bytes that the first stage reads.")
    least_written_bytes: int | None
    result_costs: dict[str, float] = Field(description="The logged cost of each schedule result, by its `S`.")
    candidates: list[CandidateTiling]
    faults: list[str] = Field(description="What is wrong with the sizes of the candidates that ran.")
    warnings: list[str] = Field([], description="The negative costs. They may slow it down, and change no result.")
    notes: list[str]

    @property
    def winners(self) -> list[CandidateTiling]:
        return [candidate for candidate in self.candidates if candidate.runs]


class RankedKernel(Record):
    """One kernel, of however many graphs. Cores and wastes that are not measured are those of its costliest launch."""

    kernel: str
    source_lines: list[SourceLine]
    calls: int | None = Field(description="Its calls in all of PyTorch's graphs.")
    measured: Measured | None
    time_share: float | None = Field(description="Its share of the whole profile.")
    cost: float | None = Field(description="The cycles of all its launches in the log. null also if one is negative.")
    least_bytes: int | None = Field(description="What one launch must read and write. null also for several shapes.")
    shape_from: ShapeSource | None
    bytes_per_second: float | None = Field(description="`least_bytes` over the measured time of a launch.")
    cores: int | None = Field(description="From a profile, the most that a launch has used.")
    cores_from: Literal["profile"] | Source | None
    available_cores: int | None
    bound_by: str | None = Field(description="The busiest pipe, such as AIV_MTE2.")
    bound_from: Literal["profile", "cost model"] | None
    bound_share: float | None = Field(description="The share of its time in which that pipe was busy.")
    winners: list[str] = Field(description="The ids of the candidates that run, where that is known.")
    wastes: list[str]
    waste_weight: float
    wastes_from: Literal["profile"] | Source | None


class TilingDocument(FolderDocument):
    """What `ascir-dump tiling --json` prints."""

    launches: list[LaunchTiling]
    ranking: list[RankedKernel] = Field(description="Every kernel, the one that takes the most first.")
    ranked_by: RankedBy | None = Field(description="`bytes` is `least_bytes` times `calls`. null: nothing is known.")
    profile: ProfileSummary | None
    unfused_ops: list[UnfusedOp] = Field([], description="The one that moves the most bytes first.")
    notes: list[str] = Field(description="The kernels that have no launch, or no dumps, and why.")
