"""Choose tile and block sizes that the host could choose too: the buffers fit UB, and the chip has the cores."""

from collections.abc import Mapping
from typing import Literal

from ascir_dump.expr import Bindings
from ascir_dump.interpreter.generated.code import KernelCode
from ascir_dump.interpreter.generated.machine.tensors import round_up
from ascir_dump.interpreter.generated.tilings import Split, Tiling, TilingDataBuilder
from ascir_dump.interpreter.inputs.sizes import with_a_tail
from ascir_dump.model.chips import CHIPS, Chip
from ascir_dump.model.names import PARTIAL_RESULTS
from ascir_dump.readers.cpp.source import CandidateFunction

Style = Literal["tails", "whole", "aligned", "ones"]
"""
"tails": several tiles along each axis and three or more trips a core, and the last of each runs short.
"whole": tiles as large as fit. "aligned": multiples of 8, as the solver prefers. "ones": the least.
"""

_MOST_REDUCED_TILES = 12
_PIECES = 4
_TRIPS = 3  # so that each of two slots is used again


def choose_tilings(
    code: KernelCode,
    candidates: Mapping[CandidateFunction, Bindings],
    sizes: Bindings,
    style: Style = "whole",
    sampled: bool = False,
) -> dict[CandidateFunction, Tiling]:
    """Completes the tiling data of each candidate of a launch, from the fields that `candidates` gives it."""
    found, sizes = {}, dict(sizes)
    for candidate, fields in candidates.items():
        few = sampled and code.runs_in_full(candidate, list(candidates))
        tiling = _tiling(code.builder(candidate), {**sizes, **fields}, style, CHIPS[code.source.arch], few)
        found[candidate] = tiling
        if tiling.partial_results:
            sizes[PARTIAL_RESULTS] = tiling.partial_results
    return found


def _tiling(builder: TilingDataBuilder, given: Bindings, style: Style, chip: Chip, few_tiles: bool) -> Tiling:
    """Where not even tiles of 1 fit, it gives those. `few_tiles` is for a candidate that must run in full."""
    most: dict[str, int] = {}
    # Arch 3510's Compare takes an operand of 32 bytes for a scalar. One short row is that, so we never make one up.
    least, cores = 2 if builder.compares_rows else 1, chip.cores

    def choose(split: Split) -> int:
        if split.is_block:
            return _block(split.length, style, cores)
        size = max(_tile(split.length, style, few_tiles), least)
        if (
            builder.reduces and size * _MOST_REDUCED_TILES < split.length
        ):  # it stores nothing until it has seen them all
            size = round_up(-(-split.length // _MOST_REDUCED_TILES), 8 if style == "aligned" else 1)
        return min(size, split.length, most.get(split.field, chip.ub_bytes))

    while (tiling := builder.tiling(given, choose)).ub_bytes > chip.ub_bytes:
        tiles = {s.field: tiling.fields[s.field] for s in tiling.splits if not s.is_block and s.field not in given}
        largest = max(tiles, key=tiles.__getitem__, default=None)
        if largest is None or tiles[largest] == 1:
            return tiling
        share = max(min(chip.ub_bytes / tiling.ub_bytes, 0.75), 0.5 if len(tiles) > 1 else 0)
        most[largest] = max(int(tiles[largest] * share), 1)
    if tiling.cores > chip.cores:  # phase 1 of a reduce shares its cores with the kept tiles
        cores = max(chip.cores * chip.cores // tiling.cores, 1)
        return builder.tiling(given, choose)
    return tiling


def _tile(whole: int, style: Style, few: bool) -> int:
    if style == "whole":
        return whole
    if style == "aligned":
        return round_up(max(whole // 2, 1), 8) if few else 8 if whole <= 64 else 32
    if style == "ones":
        return whole if few and whole > _PIECES else 1
    pieces = _PIECES - 1 if few else _PIECES
    return with_a_tail(whole, max(-(-whole // pieces), 2)) if whole > _PIECES else 1 + (whole == 3)


def _block(whole: int, style: Style, cores: int) -> int:
    """Where the cores are sampled, the last should come to its tail soon."""
    least = max(-(-whole // cores), min(_TRIPS if style == "tails" else 2, whole - 1), 1)
    if least <= _TRIPS:
        return with_a_tail(whole, least)
    return min(range(least, least + min(least, 64)), key=lambda size: max(whole % size or size, _TRIPS))
