"""The dumps that a compile has written, and that its folder lacks. A fault in one of those would not show."""

from ascir_dump.compiles.compile import Compile
from ascir_dump.model import labels
from ascir_dump.words import listing


def missing_dumps(compile: Compile) -> list[str]:
    """A sentence for each kind of hole. A gap in the candidates' ids alone is none: the compiler drops some."""
    if not (compile.is_tree and compile.files.whole):
        return []
    if not compile.finals:
        return ["it has no final candidate here, so no queue or buffer was put to the test"]
    reasons = []
    if runs := compile.files.missing_counters:
        spans = (f"{run[0]:05} to {run[-1]:05}" if run[1:] else f"{run[0]:05}" for run in runs)
        reasons.append(f"dumps are missing between the others: {listing(spans, 3)}")
    tilings = [dump for dump in compile.dumps if dump.label in (labels.TILING, labels.LOOPED)]
    if tilings and not tilings[-1].finals:  # the counters do not show that the last dumps are gone
        reasons.append(f"the final dump that follows {compile.title(tilings[-1])} is missing")
    return reasons
