"""The tiling data of a static kernel, which is solved during the compile and written into its source."""

from typing import Any, NamedTuple

from ascir_dump.expr import Bindings
from ascir_dump.readers.cpp.dispatch import CASE_KEY, RESULT_KEY
from ascir_dump.readers.cpp.source import CandidateFunction, KernelSource
from ascir_dump.readers.cpp.tiling_data import ROOT, value_of


class ConstantTiling(NamedTuple):
    winners: dict[CandidateFunction, Bindings]
    """With their fields. Empty if the host sets the tiling data at each launch, or if a group has no winner."""
    workspaces: Bindings


def constant_tiling(source: KernelSource) -> ConstantTiling:
    """Finds the candidates to which the constant keys lead."""
    root = constant_fields(source)
    winners: dict[CandidateFunction, Bindings] = {}
    for candidate, (result, case) in source.keys.items() if root else ():
        nested = next((root.get(route.struct) for route in source.routes[candidate]), None)
        fields = root if candidate.struct == ROOT else nested or _in_header(source, candidate.struct)
        is_known = isinstance(fields, dict) and None not in fields.values()
        if is_known and (root.get(RESULT_KEY, 0), fields.get(CASE_KEY)) == (result, case):
            winners[candidate] = _numbers(fields)
    results = {winner.result for winner in winners}
    if len(winners) != sum(len(groups) for groups in source.results if groups[0][0].result in results):
        winners = {}
    return ConstantTiling(winners, {name: n for name, n in _numbers(root).items() if name.startswith("workspace")})


def constant_fields(source: KernelSource) -> dict[str, Any]:
    """The values of the kernel's own struct. GE makes constants of the header's fields, and PyTorch an initializer."""
    return source.initializer or _in_header(source, ROOT)


def _in_header(source: KernelSource, struct: str) -> dict[str, Any]:
    return {name: value_of(field.value) for name, field in source.header.get(struct, {}).items() if field.value}


def _numbers(struct: dict[str, Any]) -> dict[str, int]:
    return {name: n for name, n in struct.items() if isinstance(n, int)}
