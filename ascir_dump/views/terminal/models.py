"""The start of `diff` for two runs of a model: its totals, and the findings that came and went."""

from collections.abc import Iterator
from itertools import groupby

from ascir_dump.documents.faults import Fault
from ascir_dump.documents.models import ModelDiff, ModelTotals
from ascir_dump.views.terminal.summary import cause_lines, gap_lines
from ascir_dump.views.terminal.tables import paragraphs
from ascir_dump.views.terminal.times import microseconds
from ascir_dump.words import all_of, count


def model_lines(models: ModelDiff, width: int) -> list[str]:
    lacking = all_of(dict.fromkeys(fault.link for fault in models.unseen))
    findings = [
        *_findings("New in B", models.came, width),
        *_findings("Gone in B", models.went, width),
        *_findings(f"In A, and not judged in B ({lacking})", models.unseen, width),
    ]
    gaps = ["New in B, and not judged:", *gap_lines(models.new_gaps, width)] if models.new_gaps else []
    return paragraphs([list(_totals(models.a, models.b)), *(findings or [["No finding came or went."]]), gaps])


def _totals(a: ModelTotals, b: ModelTotals) -> Iterator[str]:
    calls = "" if a.calls is None or b.calls is None else f", in {a.calls:,} → {count(b.calls, 'call')}"
    yield f"{a.kernels:,} → {count(b.kernels, 'kernel')}{calls}"
    if stopped := [name for name, side in (("A", a), ("B", b)) if side.stopped]:
        yield f"? bytes that they must move: a compile stopped in {all_of(stopped)}, so kernels may be missing"
    elif not (a.not_counted or b.not_counted):
        yield f"{a.bytes:,} → {b.bytes:,} bytes that they must move{_change(a.bytes, b.bytes)}"
    else:
        x, y = (f"at least {side.bytes:,}" if side.not_counted else f"{side.bytes:,}" for side in (a, b))
        yield f"{x} → {y} bytes that they must move" if a.bytes or b.bytes else "? bytes that they must move"
        yield f"  the shape or the calls are not known of {a.not_counted:,} → {count(b.not_counted, 'kernel')}"
    if (old := a.profile) and (new := b.profile):
        launches = f"{old.launches:,} → {count(new.launches, 'launch', 'launches')}"
        yield f"{_times(old.total_us, new.total_us)} in all {launches}"
        yield f"{_times(old.total_us - old.not_fused_us, new.total_us - new.not_fused_us)} in fused kernels"
    elif a.profile or b.profile:
        yield f"? us: only {'A' if a.profile else 'B'} has a profile"


def _times(before: float, after: float) -> str:
    return f"{microseconds(before)} → {microseconds(after)} us{_change(before, after)}"


def _change(before: float, after: float) -> str:
    return f" ({after / before - 1:+.1%})" if before and after != before else ""


def _findings(heading: str, faults: list[Fault], width: int) -> Iterator[list[str]]:
    for position, (_, alike) in enumerate(groupby(faults, lambda fault: fault.cause)):
        yield [*([] if position else [f"{heading}:"]), *cause_lines(list(alike), width)]
