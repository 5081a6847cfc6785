"""Choose tile and block sizes that the host could choose too: the buffers fit UB, and the chip has the cores."""

import random
import re
from typing import Literal

from ascir_dump.expr import Bindings
from ascir_dump.interpreter.generated.tilings import Sizer, Split, Tiling
from ascir_dump.interpreter.inputs.sizes import with_a_tail
from ascir_dump.model.chips import Chip

Style = Literal["tails", "whole", "aligned", "ones"]
"""
"tails": several tiles along each axis and three or more trips a core, and the last of each runs short.
"whole": tiles as large as fit. "aligned": multiples of 8, as the solver prefers. "ones": the least.
"""

# Arch 3510's routine takes an operand of 32 bytes for a scalar. One short row is that, so we never make up such a tile.
_COMPARES_ROWS = re.compile(r"CompareExtend<\w+, 2,")
_PIECES = 4
_TRIPS = 3  # so that each of two slots is used again


def choose_tiling(sizer: Sizer, given: Bindings, style: Style, chip: Chip, seed: int = 0) -> Tiling:
    """Where not even tiles of 1 fit, it gives those."""
    most: dict[str, int] = {}
    least = 2 if _COMPARES_ROWS.search(sizer.candidate.function.text) else 1

    def choose(split: Split) -> int:
        if split.is_block:
            return _block(split.whole, style, chip.cores)
        size = max(_tile(split.whole, style, f"{seed} {split.field}"), min(least, split.whole))
        return min(size, most.get(split.field, chip.ub_bytes))

    while (tiling := sizer.tiling(given, choose)).ub_bytes > chip.ub_bytes:
        tiles = {s.field: tiling.fields[s.field] for s in tiling.splits if not s.is_block and s.field not in given}
        largest = max(tiles, key=tiles.__getitem__, default=None)
        if largest is None or tiles[largest] == 1:
            break
        most[largest] = tiles[largest] // 2
    return tiling


def _tile(whole: int, style: Style, seed: str) -> int:
    if style == "whole":
        return whole
    if style == "ones":
        return 1
    if style == "aligned":
        return min(random.Random(seed).choice((8, 8, 16, 32)), whole)
    return with_a_tail(whole, max(whole // _PIECES, min(whole - 1, 2), 1)) if whole > _PIECES else 1 + (whole == 3)


def _block(whole: int, style: Style, cores: int) -> int:
    fewest = -(-whole // cores)
    if style == "whole":
        return max(fewest, -(-whole // 2))
    return with_a_tail(whole, max(fewest, min(_TRIPS, whole - 1), 1))
