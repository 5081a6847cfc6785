"""The launches of a kernel that has its generated C++ here, and no dumps. A log knows a candidate by its position."""

from collections.abc import Iterator
from typing import NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.launches.logfile import TilingLog
from ascir_dump.launches.messages import GroupId, LoggedLaunch
from ascir_dump.model.names import PHASE_2_SIZES, normal_name
from ascir_dump.readers.cpp.source import Candidate, KernelSource


class CodeLaunch(NamedTuple):
    line: int
    shape: Bindings
    winners: dict[Candidate, Bindings]
    """With their tile sizes. Empty if the launch has failed or is cut off."""


def code_launches(source: KernelSource, log: TilingLog) -> Iterator[CodeLaunch]:
    for kernel, launches in log.launches.items():
        if normal_name(kernel) == normal_name(source.name):
            for launch in launches:
                _refuse_another_compile(source, launch, log.file)
                yield CodeLaunch(launch.line, launch.shape, {} if launch.mixed_up else _winners(source, launch))


def _refuse_another_compile(source: KernelSource, launch: LoggedLaunch, file: str) -> None:
    fields = {name for struct in source.header.values() for name in struct}
    if fields and (unknown := [name for name in launch.shape if name not in fields]):
        problem = f"this launch of {launch.kernel} is not from the compile of {source.file}"
        raise InputError(f"{problem}: that has no size {unknown[0]}", launch.line, file)


def _winners(source: KernelSource, launch: LoggedLaunch) -> dict[Candidate, Bindings]:
    results = source.results
    result = launch.results.get(0, 0 if len(results) == 1 else len(results))
    winners: dict[Candidate, Bindings] = {}
    for number, group in enumerate(results[result] if result < len(results) else ()):
        case = launch.winners.get(GroupId(0, result, number))
        if case is None or case.position >= len(group) or case not in launch.solves:
            return {}
        values = launch.solves[case].values.items()
        winners[group[case.position]] = {name: n for name, n in values if _is_tiling_input(name)}
    return winners


def _is_tiling_input(name: str) -> bool:
    return name in PHASE_2_SIZES or (name.endswith(("t_size", "b_size")) and name != "ub_size")
