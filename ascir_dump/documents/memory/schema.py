"""The fields of the `memory` document."""

from pydantic import Field

from ascir_dump.analysis.memory.fit import Fit
from ascir_dump.documents.request import LaunchesDocument
from ascir_dump.documents.values import KernelArgument
from ascir_dump.launches.launch import Source
from ascir_dump.model.fields import Record


class Sized(Record):
    bytes: int | None
    formula: str | None = Field(description="Where `bytes` needs a size that is not set.")
    smallest_bytes: int | None = Field(description="With every size that is not set at 1.")


class TenantMemory(Sized):
    name: str
    node: int
    node_name: str
    scratch: bool
    first: int
    last: int | None = Field(description="null: the form does not record enough to tell.")
    shares_with: str | None = Field(description="The first tenant of the slot, if it lies there beside others.")
    in_place_of: str | None
    pinned: str | None = Field(description="Why it keeps its storage to the end of the kernel.")


class ContainerMemory(Sized):
    id: int
    position: str | None
    sized_by: list[str] = Field(description="The tenants that set its size. Several while the sizes leave it open.")
    padding_bytes: int | None
    tenants: list[TenantMemory]


class QueueMemory(ContainerMemory):
    slots: int | None
    slot_bytes: int | None
    slot_formula: str | None


class ExtraMemory(Record):
    bytes: int
    cause: str


class Capacity(Record):
    arch: str
    ub_bytes: int
    fits: bool | None = Field(description="While sizes are unbound, only false is certain.")


class GraphMemory(Record):
    graph: str
    title: str = Field(description="The graph's name, less what all of the kernel's graphs share.")
    file: str
    kernel: str
    result: int | None
    group: int | None
    candidate: int | None
    allocated: bool
    nodes: int
    set: dict[str, int]
    sizes_from: Source | None = Field(None, description="Where its tile sizes come from, if not all from --set.")
    chosen: bool | None = Field(None, description="Whether it ran, by the log.")
    unbound: list[str]
    queues: list[QueueMemory]
    buffers: list[ContainerMemory]
    blocks: list[ExtraMemory]
    reserve: list[ExtraMemory]
    total_bytes: int | None
    total_formula: str | None
    smallest_total_bytes: int | None
    padding_bytes: int | None
    capacities: list[Capacity]
    fits: bool | None = Field(description="null: it depends on the chip or on a size, or the total is not known.")
    incomplete: bool = Field(description="The kernel has a cube op, whose tiles are not in the total.")
    fit: Fit | None
    passed_over: bool = Field(description="It is too large at this shape, and the tiling code has another that fits.")
    inputs: list[KernelArgument]
    outputs: list[KernelArgument]
    notes: list[str]

    @property
    def fails(self) -> bool:
        return not self.passed_over and (self.fits is False or bool(self.fit and self.fit.impossible))


class MemoryDocument(LaunchesDocument):
    """What `ascir-dump memory --json` prints."""

    graphs: list[GraphMemory]
