"""One launch of a kernel: what each candidate uses and wastes, by its final dump or else by the log alone."""

from collections.abc import Iterable

from ascir_dump.analysis.bindings import amount, set_hint
from ascir_dump.compiles import Candidate, Compile, Kernel, Launch
from ascir_dump.compiles.schedules import can_run
from ascir_dump.costs.wastes import Bytes, Traffic, Use, idle_cores_waste, largest_wastes, least_bytes, waste_fields
from ascir_dump.documents.tiling.schema import CandidateTiling, LaunchTiling, ShortestTransfer
from ascir_dump.expr import Bindings, substitute, total
from ascir_dump.model import TILING_MARGIN, Stage, Target
from ascir_dump.model.names import without_candidate_id
from ascir_dump.readers.tiling_log.messages import LoggedCase
from ascir_dump.words import all_of


def least_traffic(compile: Compile, shape: Bindings) -> Bytes:
    """The bytes that it must read, and those that it must write."""
    firsts = [root.facts for root in compile.roots]
    if not firsts or any(facts.stage != Stage.UNSCHEDULED for facts in firsts):
        return None, None
    read, written = (sum_if_known(least_bytes(facts, shape, side) for facts in firsts) for side in (False, True))
    return read, written


def launch_tiling(kernel: Kernel, launch: Launch) -> LaunchTiling:
    least, logged, target = least_traffic(kernel, launch.shape), launch.logged, launch.target
    uses = {c.case: _use(c, launch) for c in launch.candidates if c.final and c.source and not c.zeros}
    entries = []
    for candidate in launch.candidates:
        if candidate.final is None:
            entries.append(_entry(candidate, launch).model_copy(update=_as_logged(candidate, launch)))
        elif candidate.final.given and kernel.settings.graph in (None, candidate.final.name):
            figures = _as_counted(candidate, launch, uses, least) if candidate.case in uses else {}
            entries.append(_entry(candidate, launch).model_copy(update=figures))
    if kernel.finals:
        chip = launch.chips()[0]
        target = Target(chip.arch, chip.ub_bytes, chip.cores)
    elif kernel.code and not kernel.code.source.unusable:
        target = target._replace(arch=kernel.code.source.arch)
    notes = launch.notes + launch.later_launches
    if logged and launch.lacking:
        hint = f"--log {logged.file} {set_hint(launch.lacking)}"
        notes.append(f"the log does not give the shape. For the bytes, add {hint}")
    costs = logged.result_costs if logged else {}
    return LaunchTiling(
        source_lines=kernel.source_lines,
        kernel=kernel.name,
        set=launch.shape,
        arch=target.arch,
        cores=target.cores,
        ub_limit=target.ub_size and target.ub_size - TILING_MARGIN,
        outcome=launch.outcome,
        file=logged.file if logged else None,
        log_line=logged.line if logged else None,
        count=logged.count if logged and logged.line else None,
        runs=_can_run(launch),
        least_read_bytes=least[0],
        least_written_bytes=least[1],
        result_costs={
            c.id.partition("G")[0]: costs[0, c.case.group.result]
            for c in launch.candidates
            if c.case.group.subkernel == 0 and (0, c.case.group.result) in costs
        },
        candidates=entries,
        faults=[
            f"{c.id} was given {all_of(f'{name}=0' for name in c.zeros)}, so it cannot compute its part of the output"
            for c in launch.winners
            if c.zeros
        ],
        notes=notes,
    )


def _can_run(launch: Launch) -> bool | None:
    fits = {candidate.final: candidate.fits for candidate in launch.candidates}
    if launch.outcome == "failed" or not can_run(launch.results, lambda dump: fits[dump] is not False):
        return False
    surely = can_run(launch.results, lambda dump: bool(fits[dump])) if launch.results else launch.outcome == "chosen"
    return surely or None


def _entry(candidate: Candidate, launch: Launch) -> CandidateTiling:
    final, solve, subkernel = candidate.final, candidate.solve, candidate.case.group.subkernel
    part = f"of graph {subkernel}" if subkernel else ""
    cycles = solve.cycles if solve else {}
    return CandidateTiling(
        file=final.file if final else launch.logged.file if launch.logged else "",
        has_dump=final is not None,
        id=candidate.id,
        title=without_candidate_id(launch.compile.suffix(final)) if final else part,
        chosen=candidate.chosen if launch.outcome in ("chosen", "failed") else None,
        fits=candidate.fits,
        runs=candidate in launch.winners,
        sizes=candidate.sizes,
        sizes_from=candidate.source,
        alternatives=candidate.alternatives,
        zero_sizes=candidate.zeros,
        remark=candidate.remark,
        missing_bytes=candidate.missing_bytes,
        cost=solve.cost if solve else None,
        cycles=cycles,
        bound_by=max(cycles, key=cycles.__getitem__, default=None),
    )


def _as_logged(candidate: Candidate, launch: Launch) -> dict[str, object]:
    """The figures of a candidate that has no dump. Of several groups, only those tell whether they share the cores."""
    values, (_, ub_size, available) = candidate.solve.values if candidate.solve else {}, launch.target
    cores, ub_bytes = values.get("block_dim"), values.get("ub_size")
    unused = max(ub_size - TILING_MARGIN - ub_bytes, 0) if ub_size and ub_bytes else None
    figures: dict[str, object] = {"cores": cores, "ub_bytes": ub_bytes, "unused_ub_bytes": unused}
    if launch.winners == [candidate] and cores and available:
        figures |= {"idle_cores": max(available - cores, 0), **waste_fields(idle_cores_waste(cores, available))}
    return figures


def sum_if_known(counts: Iterable[int | None]) -> int | None:
    values = list(counts)
    return None if None in values else sum(filter(None, values))


def _use(candidate: Candidate, launch: Launch) -> Use:
    assert candidate.final
    facts, sizes, solve = candidate.final.facts, launch.shape | candidate.sizes, candidate.solve
    traffic = Traffic(facts, sizes)
    walk, transfers = traffic.walk, traffic.transfers()
    blocks = [
        facts.axes.splits[axis.name] for axis in facts.axes.of_type("block_inner") if axis.name in facts.axes.splits
    ]
    spread, block = (walk.trips(blocks[0].parent, {}), walk.sizes.get(blocks[0].inner)) if blocks else (1, 1)
    ub = amount(substitute(facts.budget.total, sizes))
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


def _as_counted(candidate: Candidate, launch: Launch, uses: dict[LoggedCase, Use], least: Bytes) -> dict[str, object]:
    """The figures that its dump gives. Each other group counts with its winner, or its first candidate with sizes."""
    use, chip = uses[candidate.case], launch.chips()[0]
    result = next(own for own in launch.results if any(candidate.final in group.candidates for group in own.groups))
    preferred = [own for own in (candidate, *launch.winners, *launch.candidates) if own.case in uses]
    groups_run_with = [
        next((uses[own.case] for own in preferred if own.final in group.candidates), None) for group in result.groups
    ]
    cores = use.cores
    if launch.side_by_side(result):
        cores = sum_if_known(other and other.cores for other in groups_run_with)
    moved = (
        sum_if_known(other and other.read_bytes for other in groups_run_with),
        sum_if_known(other and other.written_bytes for other in groups_run_with),
    )
    shortest = use.shortest
    fields: dict[str, object] = {
        "cores": use.cores,
        "idle_cores": None if cores is None else max(chip.cores - cores, 0),
        "last_core_share": use.last_trips / use.trips if use.trips and use.last_trips else None,
        "ub_bytes": use.ub_bytes,
        "unused_ub_bytes": None if use.ub_bytes is None else max(chip.ub_bytes - TILING_MARGIN - use.ub_bytes, 0),
        "padding_share": use.padding_share,
        "read_bytes": use.read_bytes,
        "written_bytes": use.written_bytes,
        "workspace_bytes": sum_if_known(
            transfer.bytes for transfer in use.transfers if transfer.writes and transfer.workspace
        ),
        "shortest_transfer": shortest and ShortestTransfer(node=use.name(shortest), bytes=shortest.run_bytes or 0),
    }
    if candidate.fits:
        fields |= waste_fields(largest_wastes(use, chip, cores, moved, least, alone=len(groups_run_with) == 1))
    return fields
