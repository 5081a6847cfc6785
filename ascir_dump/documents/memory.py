"""The `memory` document: a graph's budget at given sizes, against a chip."""

from typing import Literal

from pydantic import Field

from ascir_dump.analysis.bindings import amount, at_smallest, own_bindings, pending, unbound
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.fit import Fit, fit
from ascir_dump.analysis.memory.pinning import pinned
from ascir_dump.analysis.memory.storage import Tenant
from ascir_dump.analysis.memory.ub_bytes import Cost, Extra, decisive, tenant_claim
from ascir_dump.compiles.compile import Compile
from ascir_dump.expr import UNKNOWN, Bindings, Formula, maximum, substitute, total
from ascir_dump.model.chips import WRONG_ARCH, Chip, Target
from ascir_dump.model.fields import Record
from ascir_dump.model.labels import FINAL
from ascir_dump.model.names import candidate_id
from ascir_dump.model.stages import Stage


class Sized(Record):
    bytes: int | None
    formula: str | None = Field(description="Where `bytes` needs a size that is not set.")
    smallest_bytes: int | None = Field(description="With every size that is not set at 1.")


class TenantMemory(Sized):
    name: str
    node: int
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
    file: str
    kernel: str | None
    result: int | None
    group: int | None
    candidate: int | None
    allocated: bool
    set: dict[str, int]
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
    notes: list[str]


class MemoryDocument(Record):
    """What `ascir-dump memory --json` prints."""

    format: Literal[1] = 1
    graphs: list[GraphMemory]


def graph_memory(
    facts: Facts, bindings: Bindings, chips: list[Chip], fit_name: str | None = None, kernel: str | None = None
) -> GraphMemory:
    """With `fit_name`, the numbers are those at the fitted value."""
    allocated = facts.stage == Stage.ALLOCATED
    values = own_bindings(bindings, facts.symbols)
    fitted = fit(facts, fit_name, values, chips) if allocated and fit_name in facts.symbols and fit_name else None
    if fitted:
        values.pop(fitted.name, None)
        values |= {fitted.name: fitted.largest} if fitted.largest else {}

    budget = facts.budget
    costs = budget.costs if allocated else []
    whole = substitute(budget.total, values) if allocated else UNKNOWN
    padding = substitute(total(cost.padding for cost in costs), values) if whole.known else UNKNOWN
    capacities = [Capacity(arch=c.arch, ub_bytes=c.ub_bytes, fits=_fits(facts, whole, c)) for c in chips]
    verdicts = {capacity.fits for capacity in capacities}
    sizer = _Sizer(facts, values)
    place = candidate_id(facts.graph.name)
    return GraphMemory(
        graph=facts.graph.name,
        file=facts.dump.file,
        kernel=kernel,
        result=place.result if place else None,
        group=place.group if place else None,
        candidate=place.candidate if place else None,
        allocated=allocated,
        set=values,
        unbound=unbound([whole, *(substitute(cost.slot, values) for cost in costs)], facts.symbols),
        queues=[sizer.queue(cost) for cost in costs if cost.container.kind == "queue"],
        buffers=[sizer.container(cost) for cost in costs if cost.container.kind == "buffer"],
        blocks=_extras(budget.blocks if allocated else []),
        reserve=_extras(budget.reserve if allocated else []),
        total_bytes=amount(whole),
        total_formula=pending(whole),
        smallest_total_bytes=at_smallest(whole),
        padding_bytes=amount(padding),
        capacities=capacities,
        fits=verdicts.pop() if len(verdicts) == 1 else None,
        incomplete=facts.cube_tiled,
        fit=fitted,
        notes=_notes(facts) + ([WRONG_ARCH] if facts.proves_3510 and chips[-1].arch != "3510" else []),
    )


def _fits(facts: Facts, whole: Formula, chip: Chip) -> bool | None:
    smallest = at_smallest(whole)
    if smallest is not None and smallest > chip.ub_bytes:
        return False
    return True if whole.value is not None and not facts.cube_tiled else None


def _extras(extras: list[Extra]) -> list[ExtraMemory]:
    return [ExtraMemory(bytes=extra.bytes, cause=extra.cause) for extra in extras]


def _notes(facts: Facts) -> list[str]:
    if facts.graph.is_subgraph:
        return [f"a subgraph is not allocated: its operands' storage is in the {FINAL} dump of its parent"]
    if facts.stage != Stage.ALLOCATED:
        return [f"this graph is {facts.stage} and not allocated yet: queues and buffers come with the {FINAL} dumps"]
    notes = [*filter(None, [facts.budget.doubt]), *facts.graph.derivations]
    if facts.cube_tiled:
        notes.append(
            "this kernel has a cube op, whose tiles are sized by data that no dump holds: they are not counted"
        )
    return notes


class _Sizer:
    def __init__(self, facts: Facts, values: Bindings) -> None:
        self.storage = facts.storage
        self.values = values
        self.pinned = pinned(facts)
        self._sized: dict[Formula, Sized] = {}

    def sized(self, formula: Formula) -> Sized:
        if formula not in self._sized:
            size = substitute(formula, self.values)
            self._sized[formula] = Sized(bytes=amount(size), formula=pending(size), smallest_bytes=at_smallest(size))
        return self._sized[formula]

    def container(self, cost: Cost) -> ContainerMemory:
        claims = [(claim, substitute(claim.bytes, self.values)) for claim in cost.claims]
        slot = maximum(*(size for _, size in claims)) if claims and cost.slot.known else UNKNOWN
        sized_by = [" + ".join(t.name for t in c.tenants) or "the scratch minimum" for c in decisive(claims, slot)]
        leaders = {t: c.tenants[0].name for c in cost.claims if len(c.tenants) > 1 for t in c.tenants}
        return ContainerMemory(
            **dict(self.sized(cost.bytes)),
            id=cost.container.id,
            position=cost.container.position,
            sized_by=sized_by,
            padding_bytes=amount(substitute(cost.padding, self.values)),
            tenants=[self.tenant(tenant, leaders.get(tenant)) for tenant in cost.container.tenants],
        )

    def queue(self, cost: Cost) -> QueueMemory:
        slot = self.sized(cost.slot)
        fields = dict(self.container(cost))
        return QueueMemory(**fields, slots=amount(cost.slots), slot_bytes=slot.bytes, slot_formula=slot.formula)

    def tenant(self, tenant: Tenant, leader: str | None) -> TenantMemory:
        earlier = self.storage.taken_over(tenant)
        return TenantMemory(
            **vars(self.sized(tenant_claim(tenant).bytes)),
            name=tenant.name,
            node=tenant.index,
            scratch=tenant.tmp is not None,
            first=tenant.first,
            last=tenant.last if tenant.certain else None,
            shares_with=leader,
            in_place_of=earlier.name if earlier else None,
            pinned=self.pinned.get(tenant),
        )


def candidates(
    family: Compile, bindings: Bindings, target: Target, fit: str | None = None, latest: bool = False
) -> list[GraphMemory]:
    """By schedule result, group and candidate. With `latest`, just the last graph that the compile got to."""
    members = family.members[-1:] if latest else [member for member in family.members if member.final]
    members.sort(key=lambda member: candidate_id(member.facts.graph.name) or ())
    chips = target.chips(family.proves_3510)
    return [graph_memory(member.facts, bindings, chips, fit, family.name) for member in members]
