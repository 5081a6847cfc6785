"""A launch as its log or its source alone tells it. Its first graph, if that is here, adds the least traffic."""

from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.pytorch.kernel import source_lines
from ascir_dump.documents.tiling.launch import least_traffic, modelled, zero_faults
from ascir_dump.documents.tiling.schema import CandidateTiling, LaunchTiling
from ascir_dump.documents.tiling.wastes import idle_cores_waste, waste_fields
from ascir_dump.launches.code import cases_of
from ascir_dump.launches.matching import arch_by_ub, refuse_if_mixed_up
from ascir_dump.launches.messages import Case, LoggedLaunch
from ascir_dump.launches.settings import Settings
from ascir_dump.launches.sources import LaunchOutcome
from ascir_dump.readers.cpp.source import KernelSource


def bare_tiling(
    launch: LoggedLaunch, settings: Settings, compile: Compile | None, source: KernelSource | None
) -> LaunchTiling:
    refuse_if_mixed_up(launch)
    shape, target = launch.known_shape or dict(settings.bindings), settings.target
    cores = launch.cores or target.cores
    winners = _winners(launch)
    outcome: LaunchOutcome = "chosen" if winners else "failed" if launch.failures and launch.ended else "cut off"
    ids = {case: candidate.id for case, candidate in cases_of(source).items()} if source else {}
    candidates = [_candidate(launch, case, ids, winners, outcome, cores) for case in _cases(launch)]
    read, written = least_traffic(compile, shape) if compile else (None, None)
    return LaunchTiling(
        kernel=compile.name if compile else launch.kernel,
        source_lines=source_lines(compile) if compile else [],
        set=shape,
        arch=source.arch if source else arch_by_ub(launch) or target.arch,
        cores=cores,
        ub_limit=launch.ub_limit,
        outcome=outcome,
        file=launch.file,
        log_line=launch.line,
        count=launch.count if launch.line else None,
        runs=None if outcome == "cut off" else outcome == "chosen",
        least_read_bytes=read,
        least_written_bytes=written,
        result_costs={f"S{result}": cost for (part, result), cost in launch.result_costs.items() if part == 0},
        candidates=candidates,
        faults=zero_faults(candidates),
        notes=[],
    )


def _winners(launch: LoggedLaunch) -> list[Case]:
    """Empty unless the launch shows that it has made all its choices. With one group, it chooses no result."""
    groups = dict.fromkeys(case.group for case in (*launch.solves, *launch.failures, *launch.winners.values()))
    is_whole = launch.ended or not launch.started
    results = launch.results or ({0: 0} if is_whole and list(groups) == [(0, 0, 0)] else {})
    chosen = [launch.winners.get(group) for group in groups if results.get(group.subkernel) == group.result]
    winners = [case for case in chosen if case is not None and case in launch.solves]
    return winners if len(winners) == len(chosen) else []


def _cases(launch: LoggedLaunch) -> list[Case]:
    """One for each candidate: of its two solves, the winning or else the cheaper one."""
    by_candidate = {case._replace(second_order=False): case for case in (*launch.failures, *launch.preferred_last)}
    return [by_candidate[candidate] for candidate in sorted(by_candidate)]


def _candidate(
    launch: LoggedLaunch,
    case: Case,
    ids: dict[Case, str],
    winners: list[Case],
    outcome: LaunchOutcome,
    available: int | None,
) -> CandidateTiling:
    solve = launch.solves.get(case)
    entry = CandidateTiling(
        file=launch.file,
        has_dump=False,
        id=ids.get(case._replace(second_order=False), f"S{case.group.result}G{case.group.group}C{case.position}"),
        title=f"of graph {case.group.subkernel}" if case.group.subkernel else "",
        chosen=None if outcome == "cut off" else case in winners,
        fits=solve is not None,
        sizes={},
        sizes_from=None,
        remark=None if solve else "the solver failed",
        missing_bytes=None,
    )
    if solve is None:
        return entry
    # A record's tiling data has the fields of all candidates of a group, and the losers' may be 0.
    is_shared = launch.from_tiling_data and launch.line is not None
    sizes = {name: n for name, n in solve.sizes.items() if n or not is_shared}
    cores, ub_bytes = solve.values.get("block_dim"), solve.values.get("ub_size")
    is_alone = winners == [case]  # of several groups, only the dumps tell whether they share the cores
    fields: dict[str, object] = {
        "sizes": sizes,
        "sizes_from": "log" if launch.line else "source",
        "zero_sizes": launch.zero_sizes(solve, sizes),
        "cores": cores,
        "ub_bytes": ub_bytes,
        "unused_ub_bytes": max(launch.ub_limit - ub_bytes, 0) if launch.ub_limit and ub_bytes else None,
    }
    if is_alone and cores and available:
        fields |= {"idle_cores": max(available - cores, 0), **waste_fields(idle_cores_waste(cores, available))}
    return entry.model_copy(update=fields | modelled(solve))
