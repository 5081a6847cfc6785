"""The launches of a kernel that has its generated C++ here. A log knows a candidate by its keys."""

from collections.abc import Iterator
from typing import NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.launches.logfile import TilingLog
from ascir_dump.launches.messages import Case, GroupId, LoggedLaunch
from ascir_dump.model.names import plain_spelling
from ascir_dump.readers.cpp.constants import constant_tiling
from ascir_dump.readers.cpp.source import Candidate, KernelSource


class CodeLaunch(NamedTuple):
    line: int | None
    shape: Bindings
    winners: dict[Candidate, Bindings]
    """With their tile sizes. Empty if the launch has failed or is cut off."""


def code_launches(source: KernelSource, log: TilingLog) -> Iterator[CodeLaunch]:
    for kernel, launches in log.launches.items():
        if plain_spelling(kernel) == plain_spelling(source.name):
            for launch in launches:
                _refuse_another_compile(source, launch, log.file)
                yield CodeLaunch(launch.line, launch.shape, {} if launch.mixed_up else _winners(source, launch))


def _refuse_another_compile(source: KernelSource, launch: LoggedLaunch, file: str) -> None:
    fields = {name for struct in source.header.values() for name in struct}
    if fields and (unknown := [name for name in launch.shape if name not in fields]):
        problem = f"this launch of {launch.kernel} is not from the compile of {source.file}"
        raise InputError(f"{problem}: that has no size {unknown[0]}", launch.line, file)


def cases_of(source: KernelSource) -> dict[Case, Candidate]:
    return {Case(GroupId(0, result, own.group), case): own for own, (result, case) in source.keys.items()}


def static_launch(source: KernelSource) -> LoggedLaunch | None:
    """What every launch of a kernel with constant tiling data is like."""
    winners, _ = constant_tiling(source)
    launch = LoggedLaunch(source.name, source.file, line=None)
    for case, candidate in cases_of(source).items():
        if fields := winners.get(candidate):
            own = {*candidate.size_names, "block_dim"}
            launch.take_tiling_data(case, {name: n for name, n in fields.items() if name in own or "_org_" in name})
    if len(winners) == 1:  # with several groups, it may be the index of a core
        launch.ub_limit = next(iter(winners.values())).get("ub_size")
    return launch if winners else None


def _winners(source: KernelSource, launch: LoggedLaunch) -> dict[Candidate, Bindings]:
    cases = cases_of(source)
    result = launch.results.get(0, 0 if len(source.results) == 1 else None)
    winners: dict[Candidate, Bindings] = {}
    for group in sorted({case.group for case in cases if case.group.result == result}):
        case = launch.winners.get(group)
        if case is None or case not in launch.solves or Case(group, case.position) not in cases:
            return {}
        candidate, solve = cases[Case(group, case.position)], launch.solves[case]
        if earlier := launch.shared.get(case.group):
            solve = solve.renamed(cases.get(Case(earlier, case.position), candidate).size_names, candidate.size_names)
        winners[candidate] = solve.sizes
    return winners
