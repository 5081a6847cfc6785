"""What kind each size of a kernel is, and why it cannot run at the values that a user gave."""

import math

from ascir_dump.analysis.bindings import at_smallest
from ascir_dump.analysis.facts import Facts
from ascir_dump.expr import Bindings, evaluate, product, substitute
from ascir_dump.model import Chip
from ascir_dump.model.axes import INNER
from ascir_dump.model.names import PHASE_2_SIZES


def ub_bytes(facts: Facts, bindings: Bindings) -> int | None:
    """The fewest bytes of UB that it can need: every size that is not bound counts as 1."""
    return at_smallest(substitute(facts.budget.total, bindings))


def tile_symbols(facts: Facts) -> list[str]:
    """The tile and block sizes, which the tiling code chooses, in the order of their axes."""
    return list(dict.fromkeys(name for axis in facts.axes.of_type(*INNER) for name in sorted(axis.size.symbols)))


def too_many_cores(facts: Facts, bindings: Bindings, chips: list[Chip]) -> list[str]:
    most = max(chip.cores for chip in chips)
    holder = f"arch {chips[0].arch} has" if len(chips) == 1 else "any chip has"
    cores = max((axis.size.at(bindings).as_int or 0 for axis in facts.axes.of_type("block_outer")), default=0)
    if cores <= most or facts.cube_tiled:
        return []
    return [f"these sizes cannot run: they need {cores:,} cores, and the most that {holder} is {most}"]


def cannot_run(facts: Facts, bindings: Bindings, chips: list[Chip]) -> list[str]:
    reasons = too_many_cores(facts, bindings, chips)
    needed, most = ub_bytes(facts, bindings), max(chip.ub_bytes for chip in chips)
    if needed is not None and needed > most:
        holder = "the chip" if len(chips) == 1 else "the largest chip"
        reasons.append(f"these sizes cannot run: they need {needed:,} B of UB, and {holder} has {most:,} B")
    return reasons


def shape_symbols(facts: Facts) -> list[str]:
    """The sizes that the caller of a kernel gives it."""
    tiles = tile_symbols(facts)
    return [name for name in facts.symbols if name not in tiles]


def phase_2_sizes(phase_1: Facts, sizes: Bindings) -> dict[str, int]:
    """The sizes of a reduce's phase 2, from the tile sizes of phase 1. Untiled, that has one partial result."""
    blocks = phase_1.axes.partial_results
    for index in phase_1.of_op("Workspace"):
        if y := phase_1.flow.operand(index):
            kept = product(repeat.formula for axis, repeat in zip(y.axes, y.repeats, strict=False) if axis != blocks)
            values = evaluate(phase_1.axes.by_name[blocks].size.formula, sizes) if blocks else 1, evaluate(kept, sizes)
            return {name: math.ceil(value) for name, value in zip(PHASE_2_SIZES, values, strict=True) if value}
    return {}
