"""One launch of a kernel that has its final dumps: what each candidate uses and wastes."""

from collections.abc import Iterable

from ascir_dump.analysis.bindings import amount, set_hint
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.pytorch.kernel import source_lines
from ascir_dump.compiles.schedules import ScheduleResult, can_run, candidate_ids
from ascir_dump.documents.tiling.schema import CandidateTiling, LaunchTiling, ShortestTransfer
from ascir_dump.documents.tiling.wastes import Use, largest_wastes, waste_fields
from ascir_dump.expr import Bindings, substitute, total
from ascir_dump.launches.footprint import least_bytes
from ascir_dump.launches.messages import Solve
from ascir_dump.launches.plan import Plan, later_launches
from ascir_dump.launches.settings import Settings
from ascir_dump.launches.traffic import Traffic
from ascir_dump.model.chips import TILING_MARGIN
from ascir_dump.model.names import without_candidate_id
from ascir_dump.model.stages import Stage
from ascir_dump.words import all_of


def least_traffic(compile: Compile, shape: Bindings) -> tuple[int | None, int | None]:
    """The bytes that it must read, and those that it must write."""
    firsts = [root.facts for root in compile.roots]
    if not firsts or any(facts.stage != Stage.UNSCHEDULED for facts in firsts):
        return None, None
    read, written = (sum_if_known(least_bytes(facts, shape, side) for facts in firsts) for side in (False, True))
    return read, written


def modelled(solve: Solve) -> dict[str, object]:
    """The fields of a candidate that the cost model fills."""
    busiest = max(solve.cycles, key=solve.cycles.__getitem__, default=None)
    return {"cost": solve.cost, "cycles": solve.cycles, "bound_by": busiest}


def zero_faults(candidates: list[CandidateTiling]) -> list[str]:
    return [
        f"{c.id} was given {all_of(f'{name}=0' for name in c.zero_sizes)}, so it cannot compute its part of the output"
        for c in candidates
        if c.zero_sizes and c.chosen
    ]


def launch_tiling(compile: Compile, plan: Plan, settings: Settings) -> LaunchTiling:
    read, written = least_traffic(compile, plan.shape)
    uses = {dump: _use(dump, plan) for dump, sizing in plan.sizings.items() if sizing.source and not sizing.zeros}
    ids, candidates = candidate_ids(compile), []
    for result in plan.results:
        for dump in (dump for group in result.groups for dump in group.candidates):
            if not (dump.given and settings.graph in (None, dump.name)):
                continue
            sizing = plan.sizings[dump]
            entry = CandidateTiling(
                file=dump.file,
                id=str(ids[dump]),
                title=without_candidate_id(compile.suffix(dump)),
                chosen=dump in plan.winners if plan.outcome in ("chosen", "failed") else None,
                fits=sizing.fits,
                sizes=sizing.sizes,
                sizes_from=sizing.source,
                alternatives=sizing.alternatives,
                zero_sizes=sizing.zeros,
                remark=sizing.remark,
                missing_bytes=sizing.missing_bytes,
            )
            candidates.append(_with_use(entry, dump, result, plan, uses, (read, written)) if dump in uses else entry)
    surely = can_run(plan.results, lambda dump: bool(plan.sizings[dump].fits))
    perhaps = plan.outcome != "failed" and can_run(plan.results, lambda dump: plan.sizings[dump].fits is not False)
    logged = plan.logged
    notes = [*plan.notes, *later_launches(plan.left_out)]
    if logged and plan.lacking:
        notes.append(
            f"the log does not give the shape. For the bytes, add --log {logged.file} {set_hint(plan.lacking)}"
        )
    return LaunchTiling(
        source_lines=source_lines(compile),
        kernel=compile.name,
        set=plan.shape,
        arch=plan.chip.arch,
        cores=plan.chip.cores,
        ub_limit=plan.chip.ub_bytes - TILING_MARGIN,
        outcome=plan.outcome,
        file=logged.file if logged else None,
        log_line=logged.line if logged else None,
        count=logged.count if logged and logged.line else None,
        runs=(surely or None) if perhaps else False,
        least_read_bytes=read,
        least_written_bytes=written,
        result_costs={
            f"S{result.number}": cost
            for position, result in enumerate(result for result in plan.results if result.subkernel == 0)
            if logged and (cost := logged.result_costs.get((0, position))) is not None
        },
        candidates=candidates,
        faults=zero_faults(candidates),
        notes=notes,
    )


def sum_if_known(counts: Iterable[int | None]) -> int | None:
    values = list(counts)
    return None if None in values else sum(filter(None, values))


def _use(dump: CompileDump, plan: Plan) -> Use:
    facts, sizes = dump.facts, plan.shape | plan.sizings[dump].sizes
    traffic = Traffic(facts, sizes)
    walk, transfers = traffic.walk, traffic.transfers()
    blocks = [
        facts.axes.splits[axis.name] for axis in facts.axes.of_type("block_inner") if axis.name in facts.axes.splits
    ]
    spread, block = (walk.trips(blocks[0].whole, {}), walk.sizes.get(blocks[0].inner)) if blocks else (1, 1)
    ub = amount(substitute(facts.budget.total, sizes))
    solve = plan.sizings[dump].solve
    return Use(
        facts=facts,
        cores=walk.cores or (solve.values.get("block_dim") if solve else None),
        trips=min(spread, block) if spread and block else None,
        last_trips=(spread - 1) % block + 1 if spread and block else None,
        ub_bytes=solve.values.get("ub_size", ub) if solve else ub,
        padding_bytes=ub and amount(substitute(total(cost.padding for cost in facts.budget.costs), sizes)),
        transfers=transfers,
        read_bytes=sum_if_known(transfer.bytes for transfer in transfers if not transfer.writes),
        written_bytes=sum_if_known(transfer.bytes for transfer in transfers if transfer.writes),
    )


def _with_use(
    entry: CandidateTiling,
    dump: CompileDump,
    result: ScheduleResult,
    plan: Plan,
    uses: dict[CompileDump, Use],
    least: tuple[int | None, int | None],
) -> CandidateTiling:
    """Each other group of its result counts with its winner, or else with its first candidate that has sizes."""
    use, solve, budget = uses[dump], plan.sizings[dump].solve, plan.chip.ub_bytes - TILING_MARGIN
    groups_run_with = [
        next((uses[d] for d in (dump, *plan.winners, *group.candidates) if d in group.candidates and d in uses), None)
        for group in result.groups
    ]
    cores = sum_if_known(other and other.cores for other in groups_run_with) if plan.side_by_side(result) else use.cores
    moved = (
        sum_if_known(other and other.read_bytes for other in groups_run_with),
        sum_if_known(other and other.written_bytes for other in groups_run_with),
    )
    shortest = use.shortest
    fields: dict[str, object] = {
        "cores": use.cores,
        "idle_cores": None if cores is None else max(plan.chip.cores - cores, 0),
        "last_core_share": use.last_trips / use.trips if use.trips and use.last_trips else None,
        "ub_bytes": use.ub_bytes,
        "unused_ub_bytes": None if use.ub_bytes is None else max(budget - use.ub_bytes, 0),
        "padding_share": use.padding_share,
        "read_bytes": use.read_bytes,
        "written_bytes": use.written_bytes,
        "workspace_bytes": sum_if_known(
            transfer.bytes for transfer in use.transfers if transfer.writes and transfer.workspace
        ),
        "shortest_transfer": shortest and ShortestTransfer(node=use.name(shortest), bytes=shortest.run_bytes or 0),
    }
    if entry.fits:
        fields |= waste_fields(largest_wastes(use, plan.chip, cores, moved, least, alone=len(groups_run_with) == 1))
    return entry.model_copy(update=fields | (modelled(solve) if solve else {}))
