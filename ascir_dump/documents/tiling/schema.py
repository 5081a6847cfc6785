"""The fields of the `tiling` document."""

from pydantic import Field

from ascir_dump.documents.request import FolderDocument
from ascir_dump.launches.sources import LaunchOutcome, Source
from ascir_dump.model.fields import Record
from ascir_dump.readers.inductor.source_lines import SourceLine


class ShortestTransfer(Record):
    node: str
    bytes: int = Field(description="Those that follow each other in global memory, in a whole tile.")


class CandidateTiling(Record):
    """No field is a measured time."""

    file: str
    id: str = Field(description="Its schedule result, group and candidate, as in `S0G0C1`.")
    title: str
    chosen: bool | None = Field(description="null: there is no log, or it is cut off.")
    fits: bool | None
    sizes: dict[str, int]
    sizes_from: Source | None
    remark: str | None = Field(description="Why it has no sizes, or none that are predicted.")
    missing_bytes: int | None = Field(description="Of UB, if it does not fit.")
    cores: int | None = None
    idle_cores: int | None = Field(None, description="Groups that run side by side are counted together.")
    last_core_share: float | None = Field(None, description="The last core's trips over those of the others.")
    ub_bytes: int | None = None
    unused_ub_bytes: int | None = None
    padding_share: float | None = Field(None, description="Of `ub_bytes`.")
    read_bytes: int | None = Field(None, description="From global memory, by all cores, with Workspaces.")
    written_bytes: int | None = None
    workspace_bytes: int | None = Field(None, description="The part of `written_bytes` that goes to Workspaces.")
    shortest_transfer: ShortestTransfer | None = None
    cost: float | None = Field(None, description="The cost model's cycles, from the log.")
    cycles: dict[str, float] = Field({}, description="The same for each pipe.")
    bound_by: str | None = None
    wastes: list[str] = Field([], description="The one or two largest, in words.")


class LaunchTiling(Record):
    kernel: str
    source_lines: list[SourceLine] = Field(description="The user's own code that the kernel comes from.")
    set: dict[str, int]
    arch: str
    cores: int
    ub_limit: int = Field(description="The UB size less the solver's margin.")
    outcome: LaunchOutcome | None = Field(description="null: there is no log.")
    log_line: int | None
    count: int | None = Field(description="How many launches in the log are like this one.")
    runs: bool | None = Field(description="Whether some result has a candidate that fits in each of its groups.")
    least_read_bytes: int | None = Field(description="The distinct bytes that the first stage reads.")
    least_written_bytes: int | None
    result_costs: dict[str, float] = Field(description="The logged cost of each schedule result, by its `S`.")
    candidates: list[CandidateTiling]
    notes: list[str]


class TilingDocument(FolderDocument):
    """What `ascir-dump tiling --json` prints."""

    launches: list[LaunchTiling]
    notes: list[str] = Field(description="The kernels that have no entry, and why.")
