"""Why a kernel cannot run at the sizes that a user gave."""

from ascir_dump.analysis.bindings import at_smallest
from ascir_dump.analysis.facts import Facts
from ascir_dump.expr import Bindings, substitute
from ascir_dump.model.axes import INNER
from ascir_dump.model.chips import Chip


def ub_bytes(facts: Facts, bindings: Bindings) -> int | None:
    """The least that it can need: every size that is not bound counts as 1."""
    return at_smallest(substitute(facts.budget.total, bindings))


def tile_symbols(facts: Facts) -> list[str]:
    """The tile and block sizes, which the tiling code chooses, in the order of their axes."""
    return list(dict.fromkeys(name for axis in facts.axes.of_type(*INNER) for name in sorted(axis.size.symbols)))


def too_many_cores(facts: Facts, bindings: Bindings, chips: list[Chip]) -> list[str]:
    most = max(chip.cores for chip in chips)
    holder = f"arch {chips[0].arch} has" if len(chips) == 1 else "any chip has"
    cores = max((axis.size.at(bindings).whole or 0 for axis in facts.axes.of_type("block_outer")), default=0)
    if cores <= most or facts.cube_tiled:
        return []
    return [f"these sizes cannot run: they need {cores:,} cores, and the most that {holder} is {most}"]


def _too_large(facts: Facts, bindings: Bindings, chips: list[Chip]) -> list[str]:
    needed, most = ub_bytes(facts, bindings), max(chip.ub_bytes for chip in chips)
    holder = "the chip" if len(chips) == 1 else "the largest chip"
    if needed is None or needed <= most:
        return []
    return [f"these sizes cannot run: they need {needed:,} B of UB, and {holder} has {most:,} B"]


def cannot_run(facts: Facts, bindings: Bindings, chips: list[Chip]) -> list[str]:
    return too_many_cores(facts, bindings, chips) + _too_large(facts, bindings, chips)
