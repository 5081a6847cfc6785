"""The tiling data of a static kernel, which is solved during the compile and written into its source."""

from typing import Any

from ascir_dump.expr import Bindings
from ascir_dump.readers.cpp.header import ROOT
from ascir_dump.readers.cpp.source import Candidate, KernelSource


def constant_tiling(source: KernelSource) -> tuple[dict[Candidate, Bindings], Bindings]:
    """The winners with their fields, and the workspace's sizes. A key is a position among the candidates."""
    root = source.initializer or _in_header(source, ROOT)
    result = _numbers(root).get("graph0_tiling_key", 0)
    winners: dict[Candidate, Bindings] = {}
    for group in source.results[result] if result < len(source.results) else ():
        first = group[0]
        nested = root.get(f"graph0_result{first.result}_g{first.group}_tiling_data")
        fields = _numbers(root if first.struct == ROOT else nested or _in_header(source, first.struct))
        if (position := fields.get("tiling_key", len(group))) < len(group):
            winners[group[position]] = fields
    return winners, {name: size for name, size in _numbers(root).items() if name.startswith("workspace")}


def _in_header(source: KernelSource, struct: str) -> dict[str, Any]:
    """GE makes constants of the header's fields. The inductor writes an initializer instead."""
    return dict(_numbers(source.header.get(struct)))


def _numbers(struct: object) -> dict[str, int]:
    return {name: n for name, n in struct.items() if isinstance(n, int)} if isinstance(struct, dict) else {}
