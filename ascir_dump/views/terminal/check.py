"""The report of `check`."""

from collections import Counter
from os.path import basename

from ascir_dump.checks import Finding, Unchecked
from ascir_dump.documents.check import CheckDocument, TracedFault
from ascir_dump.views.terminal.tables import paragraphs
from ascir_dump.words import count, listing

_MOST_REASONS = 3


def check_lines(report: CheckDocument) -> list[str]:
    return paragraphs([*map(fault_lines, report.faults), _unchecked(report.unchecked), [summary(report)]])


def _place(finding: Finding) -> str:
    return f"{finding.file}:{finding.line}" if finding.line else finding.file


def fault_lines(fault: TracedFault) -> list[str]:
    finding = fault.first
    return [
        f"{fault.severity}[{finding.rule}]: {finding.message}",
        f"  --> {_place(finding)}",
        *(f"   | {line}" for line in finding.evidence),
        *(f"   = note: {note}" for note in spread(fault)),
        f"   = help: {finding.help}",
    ]


def spread(fault: TracedFault) -> list[str]:
    """How far a fault reaches beyond the dump in which it began."""
    notes = [f"it may have begun in {basename(fault.or_in)}, which could not be read"] if fault.or_in else []
    if fault.later_dumps:
        notes.append(f"{count(fault.later_dumps, 'later dump still shows', 'later dumps still show')} it")
    if fault.becomes_error:
        notes.append(f"a warning at this stage, it is an error from {basename(_place(fault.becomes_error))}")
    finals = count(fault.all_candidates, "final candidate")
    if fault.candidates:
        notes.append(f"inherited by {len(fault.candidates)} of {finals}: {listing(fault.candidates, 3)}")
    elif fault.all_candidates:
        notes.append(f"none of the {finals} still shows it")
    return notes


def _unchecked(doubts: list[Unchecked]) -> list[str]:
    by_rule: dict[str, dict[str, str]] = {}
    for doubt in doubts:
        by_rule.setdefault(doubt.rule, {}).setdefault(doubt.reason, doubt.graph)
    lines = []
    for rule, reasons in by_rule.items():
        lines += [f"unchecked[{rule}]: {graph}: {reason}" for reason, graph in list(reasons.items())[:_MOST_REASONS]]
        if len(reasons) > _MOST_REASONS:
            lines.append(f"unchecked[{rule}]: and {len(reasons) - _MOST_REASONS} more, which --json lists")
    return lines


def tally(faults: list[TracedFault]) -> list[str]:
    """`2 errors`, `1 warning`: whichever there are."""
    severities = Counter(fault.severity for fault in faults)
    return [count(severities[kind], kind) for kind in ("error", "warning") if severities[kind]]


def summary(report: CheckDocument) -> str:
    found = " and ".join(tally(report.faults))
    parts = [f"{found or 'No findings'} in {count(report.graphs, 'graph')}" if report.graphs else "Nothing was checked"]
    if report.unchecked:
        parts.append(f"{count(len(report.unchecked), 'question')} left unchecked")
    if report.unreadable:
        parts.append(f"{count(len(report.unreadable), 'file')} could not be read")
    return "; ".join(parts) + "."
