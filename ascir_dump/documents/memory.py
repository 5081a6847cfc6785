"""The `memory` document: a graph's UB use at given sizes, against a chip."""

from functools import partial

from pydantic import Field

from ascir_dump.analysis import arguments
from ascir_dump.analysis.bindings import amount, at_smallest, own_bindings, pending, refuse_unknown, unbound
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import too_many_cores
from ascir_dump.analysis.memory.fit import Fit, fit, pinned
from ascir_dump.analysis.memory.storage import Tenant
from ascir_dump.analysis.memory.ub_bytes import Cost, Extra, decisive, tenant_claim
from ascir_dump.compiles import CompileDump, Kernel, Launch, Source
from ascir_dump.compiles.schedules import candidate_ids, passed_over
from ascir_dump.documents.request import LaunchesDocument, Request
from ascir_dump.documents.values import KernelArgument, described
from ascir_dump.errors import InputError
from ascir_dump.expr import UNKNOWN, Bindings, Formula, maximum, substitute, total
from ascir_dump.model import Chip, Record, Stage
from ascir_dump.model.chips import wrong_arch
from ascir_dump.model.labels import FINAL
from ascir_dump.model.names import candidate_id, without_candidate_id
from ascir_dump.words import did_you_mean, quote


class Sized(Record):
    bytes: int | None
    formula: str | None = Field(description="Where `bytes` needs a size that is not set.")
    smallest_bytes: int | None = Field(description="The bytes with every size that is not set at 1.")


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


def memory_document(request: Request, fit_name: str | None = None) -> MemoryDocument:
    """Sizes the final candidates of each compile or, if it has none, the last graph that it got to."""
    settings = request.settings
    work = partial(_kernel_memory, fit_name=fit_name)
    parts = request.gather(work, "ends" if request.log else "finals", check_sizes=False)
    graphs = [graph for own, _ in parts for graph in own]
    if parts and not graphs:
        raise request.no_launch()
    if graphs and settings.graph not in (None, *(names := [graph.graph for graph in graphs])):
        hint = did_you_mean(str(settings.graph), names)
        raise InputError(f"no graph is named {quote(str(settings.graph))}; {hint}", file=request.inventory.paths[0])
    if any(graph.allocated for graph in graphs):
        refuse_unknown(settings.bindings, request.symbols)
        refuse_unknown([] if fit_name is None else [fit_name], request.symbols, "--fit")
    return MemoryDocument(
        graphs=[graph for graph in graphs if settings.graph in (None, graph.graph)],
        left_out=[omission for _, omissions in parts for omission in omissions],
        **request.coverage,
    )


def _kernel_memory(kernel: Kernel, fit_name: str | None) -> tuple[list[GraphMemory], list[str]]:
    graphs = []
    for launch in kernel.launches():
        if kernel.files.is_folder and kernel.finals:
            own = candidates(kernel, launch if fit_name else kernel.with_tiles(launch), fit_name)
            graphs += [graph for graph in own if graph.chosen and not kernel.settings.graph] or own
        else:
            dumps = kernel.given[-1:] if kernel.files.is_folder else kernel.given
            graphs += [dump_memory(dump, launch, fit_name) for dump in dumps]
    return graphs, kernel.omissions()


def dump_memory(dump: CompileDump, launch: Launch, fit_name: str | None = None) -> GraphMemory:
    graph = graph_memory(dump.facts, launch.compile.name, launch.sizes(dump), launch.chips(dump), fit_name)
    if (candidate := next((candidate for candidate in launch.candidates if candidate.final is dump), None)) is None:
        return graph
    source, chosen = candidate.source, candidate.chosen if launch.logged else None
    notes = graph.notes + launch.notes if source in ("predicted", "either", "largest") else graph.notes
    return graph.model_copy(
        update={"sizes_from": None if source == "set" else source, "chosen": chosen, "notes": notes}
    )


def candidates(kernel: Kernel, launch: Launch, fit_name: str | None = None) -> list[GraphMemory]:
    """Sizes the final candidates, in the order of result, group and candidate."""
    shape = {name: value for name, value in launch.bindings.items() if name != fit_name}
    spare, graphs = passed_over(kernel, shape, launch.chips()), []
    for dump, place in candidate_ids(kernel).items():
        graph = dump_memory(dump, launch, fit_name)
        in_compile = {"passed_over": dump in spare, "title": without_candidate_id(kernel.suffix(dump))}
        graphs.append(graph.model_copy(update=in_compile | place._asdict()) if kernel.is_tree else graph)
    return graphs


def graph_memory(
    facts: Facts, kernel: str, bindings: Bindings, chips: list[Chip], fit_name: str | None = None
) -> GraphMemory:
    """Sizes one graph. With `fit_name`, the numbers are those at the fitted value."""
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
        title=without_candidate_id(facts.graph.name),
        file=facts.dump.file,
        kernel=kernel,
        result=place.result if place else None,
        group=place.group if place else None,
        candidate=place.candidate if place else None,
        allocated=allocated,
        nodes=len(facts.nodes),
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
        passed_over=False,
        inputs=described(facts, arguments.inputs(facts), values),
        outputs=described(facts, arguments.outputs(facts), values),
        notes=[*_notes(facts), *too_many_cores(facts, values, chips), *filter(None, [wrong_arch(facts.arch, chips)])],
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
    if facts.dump.flat and (spared := facts.budget.cast_blocks):
        notes.append(f"a compiler before 9.1 needs {spared} B less: it sets no block aside for the operand of a Cast")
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
            node_name=tenant.node.name,
            scratch=tenant.tmp is not None,
            first=tenant.first,
            last=tenant.last if tenant.certain else None,
            shares_with=leader,
            in_place_of=earlier.name if earlier else None,
            pinned=self.pinned.get(tenant),
        )
