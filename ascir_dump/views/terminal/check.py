"""The report of `check`, and the list of its rules."""

import textwrap
from collections import Counter
from itertools import groupby
from os.path import basename

from ascir_dump.checks import RULES, Rule, RuleFault, Unchecked
from ascir_dump.checks.findings import TracedFault
from ascir_dump.checks.rule import INPUT
from ascir_dump.documents.check import CheckDocument
from ascir_dump.model import Stage
from ascir_dump.model.names import short_hash, short_name
from ascir_dump.views.terminal.cells import from_lines
from ascir_dump.views.terminal.coverage import left_out, skipped_lines
from ascir_dump.views.terminal.tables import paragraphs, table
from ascir_dump.words import clip, count, file_and_line, listing

_MOST_REASONS = 3
_LONGEST_QUOTE = 240
_TOPICS = {
    "wiring": "Names, edges and order",
    "axes": "Axes and sizes",
    "dtypes": "Dtypes",
    "chip": "What the chip accepts",
    "fusion": "What one kernel can hold",
    "shapes": "Shapes",
    "access": "Global memory",
    "caching": "Caching",
    "storage": "Queues and buffers",
    "capacity": "Capacity",
    "history": "Across stages",
}


def check_lines(report: CheckDocument, verbose: bool = False) -> list[str]:
    notes = [f"note: {note}" for note in report.notes]
    passed = [*notes, *_unchecked(report.unchecked, verbose), *skipped_lines(report.skipped, None if verbose else "-v")]
    last = summary(report)
    if report.compiles and not report.faults:
        last += " The numbers were not checked: `verify` does that."
    return paragraphs([*map(fault_lines, report.faults), passed, [last]])


def _place(finding: RuleFault) -> str:
    return file_and_line(finding.file, finding.line)


def fault_lines(fault: TracedFault) -> list[str]:
    finding = fault.first
    return [
        f"{fault.severity}[{finding.rule}]: {finding.message}",
        *from_lines(finding.source_lines),
        f"  --> {_place(finding)}",
        *(f"   | {line}" for line in finding.evidence),
        *_logged(finding),
        *([] if finding.kernel == basename(finding.file) else [f"   = kernel: {finding.kernel}"]),
        *(f"   = note: {note}" for note in (*finding.notes, *spread(fault))),
        f"   = help: {finding.help}",
    ]


def _logged(finding: RuleFault) -> list[str]:
    if not (said := finding.logged) or not said.message:
        return []
    place = "" if (said.file, said.line) == (finding.file, finding.line) else f"{basename(said.file)}:{said.line}: "
    return [f"   = log: {place}{clip(said.message, _LONGEST_QUOTE)}"]


def spread(fault: TracedFault) -> list[str]:
    """Says how far a fault reaches beyond the dump in which it began."""
    notes = []
    if fault.unreadable_parent:
        notes.append(f"it may have begun in {basename(fault.unreadable_parent)}, which could not be read")
    if fault.later_dumps:
        notes.append(f"{count(fault.later_dumps, 'later dump still shows', 'later dumps still show')} it")
    if fault.becomes_error:
        notes.append(f"a warning at this stage, it is an error from {basename(_place(fault.becomes_error))}")
    finals = count(fault.all_candidates, "final candidate")
    if fault.candidates:
        notes.append(f"inherited by {len(fault.candidates)} of {finals}: {listing(map(short_name, fault.candidates))}")
    elif fault.all_candidates:
        notes.append(f"none of the {finals} still shows it")
    return notes


def _unchecked(doubts: list[Unchecked], verbose: bool) -> list[str]:
    """Gives a line for each reason, with the rules that it holds up and the kernels that it applies to."""
    rules: dict[tuple[str, str, str], dict[str, None]] = {}
    for doubt in doubts:
        where = doubt.graph if doubt.kernel == basename(doubt.file) else short_hash(doubt.kernel)
        rules.setdefault((doubt.file, where, doubt.reason), {})[doubt.rule] = None
    by_rules: dict[str, dict[str, dict[str, None]]] = {}
    for (_, where, reason), names in rules.items():
        by_rules.setdefault(", ".join(names), {}).setdefault(reason, {})[where] = None
    lines = []
    for heading, reasons in by_rules.items():
        shown = list(reasons.items())[: None if verbose else _MOST_REASONS]
        for reason, places in shown:
            lines.append(f"unchecked[{heading}]: {listing(places, len(places) if verbose else 2)}: {reason}")
        if len(reasons) > len(shown):
            lines.append(f"unchecked[{heading}]: and {len(reasons) - len(shown)} more, which -v lists")
    return lines


def tally(faults: list[TracedFault]) -> list[str]:
    """Counts the faults by severity: `2 errors`, `1 warning`."""
    severities = Counter(fault.severity for fault in faults)
    return [count(severities[kind], kind) for kind in ("error", "warning") if severities[kind]]


def summary(report: CheckDocument) -> str:
    found = " and ".join(tally(report.faults))
    checked = [count(number, noun) for number, noun in ((report.graphs, "graph"), (report.logs, "log")) if number]
    parts = [f"{found or 'No findings'} in {' and '.join(checked)}" if checked else "Nothing was checked"]
    if report.unchecked:
        parts.append(f"{count(report.questions, 'question')} left unchecked")
    return "; ".join(parts + left_out(report.unreadable, report.skipped)) + "."


def by_topic() -> list[tuple[str, list[Rule]]]:
    ordered = sorted(RULES.values(), key=lambda rule: list(_TOPICS).index(rule.topic))
    return [(_TOPICS[topic], list(rules)) for topic, rules in groupby(ordered, key=lambda rule: rule.topic)]


def since(rule: Rule) -> str:
    if rule.since == INPUT:
        return "for the compiler's input"
    if isinstance(rule.since, str):
        return f"from {rule.since} on"
    return "at every stage" if rule.since == Stage.UNSCHEDULED else f"once the graph is {rule.since}"


def rule_list() -> list[str]:
    topics = by_topic()
    rows = [[r.name, r.severity, r.paragraphs[0].split(". ")[0].rstrip(".")] for _, rules in topics for r in rules]
    aligned = iter(table(rows))
    return [line for title, rules in topics for line in ("", title, *(next(aligned) for _ in rules))][1:]


def rule_lines(rule: Rule) -> list[str]:
    texts = [textwrap.wrap(text, 80) for text in (*rule.paragraphs, f"It holds {since(rule)}.")]
    return paragraphs([[f"{rule.severity}[{rule.name}]"], *texts, rule.examples, [f"help: {rule.remedy}"]])
