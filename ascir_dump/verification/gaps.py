"""The dumps that a compile has written, and that its folder lacks. A fault in one of those would not show."""

from itertools import takewhile

from ascir_dump.analysis.bindings import at_smallest
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.ub_bytes import elements
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.schedules import group_of
from ascir_dump.model import dtypes, labels
from ascir_dump.model.chips import CHIPS
from ascir_dump.words import listing


def missing_dumps(compile: Compile, code: JoinedCode | None = None) -> list[str]:
    """A sentence for each kind of hole. A gap in the candidates' ids alone is none: the compiler drops some."""
    if not (compile.is_tree and compile.files.whole):
        return []
    if not compile.finals:
        return ["it has no final candidate here, so no queue or buffer was put to the test"]
    reasons = []
    if runs := compile.files.missing_counters:
        spans = (f"{run[0]:05} to {run[-1]:05}" if run[1:] else f"{run[0]:05}" for run in runs)
        reasons.append(f"dumps are missing between the others: {listing(spans, 3)}")
    lacks_a_final = not code or len(code.finals) < len(code.source.candidates)
    if lacks_a_final and (last := _unfinished_tiling(compile)):
        reasons.append(f"the final dump that follows {compile.title(last)} is missing")
    return reasons


def _unfinished_tiling(compile: Compile) -> CompileDump | None:
    """Finds the last tiling, if it should have a final dump. The counters do not show that the last dumps are gone.

    The compiler drops a candidate that cannot fit UB, and a whole schedule result if a group of it has none left.
    """
    tilings = [dump for dump in reversed(compile.dumps) if dump.label in (labels.TILING, labels.LOOPED)]
    unfinished = list(takewhile(lambda dump: not dump.finals, tilings))
    in_empty_groups = [dump for dump in unfinished if not (group_of(dump) or dump).finals]
    if not unfinished or any(_may_not_fit(dump.facts) for dump in (unfinished[0], *in_empty_groups)):
        return None
    return unfinished[0]


def _may_not_fit(tiled: Facts) -> bool:
    """Whether two slots for each tensor take half of the UB at the smallest tiles. Scratch may take the other half."""
    tensors = (y for _, node in tiled.compute if node.kind != "store" for y in node.outputs)
    bits = sum((at_smallest(elements(y)) or 0) * (dtypes.bits(y.dtype) or 0) for y in tensors)
    return 2 * bits // 8 > min(chip.ub_bytes for chip in CHIPS.values()) // 2
