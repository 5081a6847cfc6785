"""One launch of a kernel: what each candidate uses and wastes, by its final dump or else by the log alone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ascir_dump.analysis.arguments import numbered
from ascir_dump.analysis.bindings import amount, set_hint
from ascir_dump.compiles import Candidate, Compile, Kernel, Launch
from ascir_dump.compiles.schedules import can_run
from ascir_dump.costs.wastes import (
    Bytes,
    Moved,
    ReadAgain,
    Traffic,
    Use,
    idle_cores_waste,
    largest_wastes,
    least_bytes,
    least_bytes_of_each,
    sum_if_known,
    waste_fields,
)
from ascir_dump.documents.tiling.schema import CandidateTiling, LaunchTiling, ShortestTransfer
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings, substitute, total
from ascir_dump.model import TILING_MARGIN, Stage, Target
from ascir_dump.model.names import without_candidate_id
from ascir_dump.readers.tiling_log.messages import LoggedCase
from ascir_dump.words import all_of

_NOTICEABLE = 1.05  # less would be shown as 1 time


def least_traffic(compile: Compile, shape: Bindings) -> Bytes:
    """Counts the bytes that it must read, and those that it must write."""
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
            figures = _as_counted(kernel, candidate, launch, uses, least) if candidate.case in uses else {}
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
        faults=list(_faults(kernel, launch)),
        warnings=[_negative_cost_warning(entry) for entry in entries if entry.negative_costs],
        notes=notes,
    )


def _faults(kernel: Kernel, launch: Launch) -> Iterator[str]:
    """Yields what is wrong with the winners' sizes. The UB is judged only if the chip is more than an assumption."""
    knows_chip = (launch.logged and launch.logged.ub_limit) or kernel.arch or kernel.settings.target.arch
    for winner in launch.winners:
        if winner.zeros:
            zeros = all_of(f"{name}=0" for name in winner.zeros)
            yield f"{winner.id} was given {zeros}, so it cannot compute its part of the output"
        used, size = winner.solve.values.get("ub_size", 0) if winner.solve else 0, launch.chips()[0].ub_bytes
        if knows_chip and size - TILING_MARGIN < used <= size:
            yield (
                f"{winner.id} uses {used:,} B of the UB's {size:,} B, and the last {TILING_MARGIN} B are reserved. "
                "Compilers from June 2026 on keep them free"
            )


def _negative_cost_warning(entry: CandidateTiling) -> str:
    figures = ", ".join(f"{cycles:,.0f} cycles {part}" for part, cycles in entry.negative_costs.items())
    outcome = "a faster candidate may have lost to it" if entry.runs else "its true cost is higher"
    return f"the compiler's cost model gives {entry.id} a negative cost ({figures}), so {outcome}"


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
    entry = CandidateTiling(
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
    )
    bound_by = None if entry.negative_costs else max(cycles, key=cycles.__getitem__, default=None)
    return entry.model_copy(update={"bound_by": bound_by})


def _as_logged(candidate: Candidate, launch: Launch) -> dict[str, object]:
    """Gives the figures of a candidate with no dump. Only dumps tell whether several groups share the cores."""
    values, (_, ub_size, available) = candidate.solve.values if candidate.solve else {}, launch.target
    cores, ub_bytes = values.get("block_dim"), values.get("ub_size")
    unused = max(ub_size - TILING_MARGIN - ub_bytes, 0) if ub_size and ub_bytes else None
    figures: dict[str, object] = {"cores": cores, "ub_bytes": ub_bytes, "unused_ub_bytes": unused}
    if launch.winners == [candidate] and cores and available:
        figures |= {"idle_cores": max(available - cores, 0), **waste_fields(idle_cores_waste(cores, available))}
    return figures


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


def _as_counted(
    kernel: Kernel, candidate: Candidate, launch: Launch, uses: dict[LoggedCase, Use], least: Bytes
) -> dict[str, object]:
    """Gives the figures from its dump. Each other group counts with its winner, or its first candidate with sizes."""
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
    read_again = (
        [] if moved[0] in (None, least[0]) else _read_again(kernel, launch, list(filter(None, groups_run_with)))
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
        "read_again": read_again,
        "written_bytes": use.written_bytes,
        "workspace_bytes": sum_if_known(
            transfer.bytes for transfer in use.transfers if transfer.writes and transfer.workspace
        ),
        "shortest_transfer": shortest and ShortestTransfer(node=use.name(shortest), bytes=shortest.run_bytes or 0),
    }
    if candidate.fits:
        traffic = Moved(moved, least, read_again, alone=len(groups_run_with) == 1)
        fields |= waste_fields(largest_wastes(use, chip, cores, traffic))
    return fields


def _read_again(kernel: Kernel, launch: Launch, groups: Sequence[Use]) -> list[ReadAgain]:
    """Finds the inputs of which these groups read more than they must. Several graphs number theirs each anew."""
    if len(kernel.roots) != 1 or (first := kernel.roots[0].facts).stage != Stage.UNSCHEDULED:
        return []
    nodes = {number: first.nodes[index].name for index, number in numbered(first, "Data").items()}
    found = []
    for number, least in least_bytes_of_each(first, launch.shape, written=False).items():
        read = sum(transfer.bytes or 0 for use in groups for transfer in use.transfers if transfer.input == number)
        if least and read >= least * _NOTICEABLE:
            name = _buffer_text(kernel, number) or f"`{nodes[number]}`"
            found.append(ReadAgain(input=number, name=name, times=read / least, extra_bytes=read - least))
    return sorted(found, key=lambda again: -again.extra_bytes)


def _buffer_text(kernel: Kernel, number: int) -> str | None:
    """Describes an input as PyTorch knows it in the kernel's first call: `primals_4, bf16[4096]`."""
    with suppress(InputError, LookupError):
        if kernel.pytorch:
            loop_ir = kernel.pytorch.wirings[0].loop_ir
            layout = loop_ir.layouts[name := loop_ir.inputs[number]]
            return f"{name}, {layout.dtype}[{','.join(size.text for size in layout.shape)}]"
    return None
