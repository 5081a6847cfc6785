"""The summary on one screen: what was checked, the faults by cause, the costliest kernels, and the next command."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from os.path import basename

from ascir_dump.documents.chain import LinkState
from ascir_dump.documents.faults import Entry, Fault, steady
from ascir_dump.documents.request import Request
from ascir_dump.documents.summary import LinkCounts, SummaryDocument
from ascir_dump.documents.tiling.schema import RankedKernel
from ascir_dump.model.names import short_hash
from ascir_dump.verification.levels import level_named
from ascir_dump.views.terminal.cells import cut, source_table
from ascir_dump.views.terminal.commands import next_command
from ascir_dump.views.terminal.coverage import left_out
from ascir_dump.views.terminal.tables import cells, paragraphs, table, wrapped
from ascir_dump.views.terminal.times import microseconds, percent
from ascir_dump.words import all_of, count, file_and_line

_MOST_LINES = 40
STATES: dict[LinkState, tuple[str, str]] = {
    "agrees": ("agrees", "agree"),
    "wrong": ("wrong", "wrong"),
    "inherits": ("inherits the fault", "inherit the fault"),
    "failed": ("failed", "failed"),
    "not built": ("not built", "not built"),
    "not judged": ("not judged", "not judged"),
    "absent": ("not here", "not here"),
}
"""What is said of one kernel in each state of a link, and of several."""
_MOST_SOURCE_LINES = 3
_MOST_GAPS = 2
_COSTLIEST = 3
_SHORT_CAUSES = 3
"""So many errors are at least named, before a second one is told in full."""


def summary_lines(document: SummaryDocument, request: Request, width: int) -> list[str]:
    """Tells as many causes in full as fit into `_MOST_LINES` rows of this width, and names others."""
    new = (fault for fault in document.faults if not fault.known)
    causes = [list(faults) for _, faults in groupby(new, lambda fault: fault.cause)]
    above = _checked_lines(document)
    below = [
        _open_gaps(document, request, width),
        _time_lines(document, request, width),
        _last_lines(document, request, width),
    ]
    in_full = list(_causes_in_full(causes[:_MOST_LINES], document, request, width))
    in_short = [_cause_in_short(faults, document, request) for faults in causes[:_MOST_LINES]]
    for full, short in _layouts(len(in_full), sum(faults[0].severity == "error" for faults in causes)):
        rest = len(causes) - full - short
        more = [f"… and {count(rest, 'more cause')}, which `check` and `verify` list"] if rest else []
        lines = paragraphs([above, *in_full[:full], [*chain(*in_short[full : full + short]), *more], *below])
        if sum(math.ceil(cells(part) / width) or 1 for line in lines for part in wrapped(line, width)) <= _MOST_LINES:
            break
    return lines


def _layouts(causes: int, errors: int) -> Iterator[tuple[int, int]]:
    """Yields how many causes to tell in full and in short, the most telling first. The worst is always told."""
    for full in range(causes, 0, -1) or [0]:
        least = max(min(errors - full, causes - full, _SHORT_CAUSES), 0) if full > 1 else 0
        yield from ((full, short) for short in range(causes - full, least - 1, -1))


def heading(document: SummaryDocument) -> str:
    """Says what is here: `36 kernels from torch_npu, for arch 2201`."""
    if not (kernels := document.kernels):
        return "No fused kernel has its files here"
    front_ends = {kernel.front_end for kernel in kernels if kernel.front_end}
    archs = sorted({kernel.arch for kernel in kernels if kernel.arch})
    source = f" from {all_of(sorted(front_ends - {'PyTorch'} or front_ends))}" if front_ends else ""
    return f"{count(len(kernels), 'kernel')}{source}" + (f", for arch {all_of(archs)}" if archs else "")


def link_text(link: LinkCounts) -> str:
    """Counts the kernels at a link: `32 agree, 2 wrong, 2 not built`."""
    if link.states.keys() == {"absent"}:
        return "not here"
    return ", ".join(count(link.states[state], *words) for state, words in STATES.items() if state in link.states)


def _checked_lines(document: SummaryDocument) -> list[str]:
    return [heading(document), *table([[link.title, link_text(link)] for link in document.links])]


def _where(entries: Sequence[Entry]) -> str:
    """Names the one kernel or file, or counts them."""
    kernels = dict.fromkeys(entry.kernel for entry in entries if entry.kernel)
    places = kernels or dict.fromkeys(basename(entry.file.rstrip("/")) for entry in entries)
    return count(len(places), "kernel" if kernels else "file") if len(places) > 1 else short_hash(next(iter(places)))


def _title(faults: list[Fault]) -> str:
    return f"{'✗' if faults[0].severity == 'error' else '⚠'} {faults[0].title}, in {_where(faults)}"


def cause_lines(faults: list[Fault], width: int) -> list[str]:
    """Tells faults with one cause by the first of them, and the source lines of all."""
    first = faults[0]
    said = [cut(first.message, 3 * width), *(cut(text, width - len("  | ")) for text in first.evidence[:1])]
    return [_title(faults), *_source_lines(faults, width), *(f"  | {text}" for text in said)]


def _causes_in_full(
    causes: list[list[Fault]], document: SummaryDocument, request: Request, width: int
) -> Iterator[list[str]]:
    last_help = None
    for faults in causes:
        first, lines = faults[0], cause_lines(faults, width)
        foreseeing = (fault for fault in faults if fault.command == "check" and first.phase == "build")
        help = next(foreseeing, first).help  # the rule that foresees a build error knows the edit
        if help:
            lines.append(f"  = try: {'the same as above' if help == last_help else cut(help, 4 * width)}")
        last_help = help
        yield [*lines, f"  = more: {_more(first, document, request)}"]


def _source_lines(faults: list[Fault], width: int) -> list[str]:
    """Shows the user's lines, those of the most faults first. With none, it shows the place in the compiler's file."""
    origins = Counter(origin for fault in faults for origin in fault.source_lines)
    if not origins:
        return [f"  at {file_and_line(basename(faults[0].file), faults[0].line)}"]
    shown = [origin for origin, _ in origins.most_common(_MOST_SOURCE_LINES - (len(origins) > _MOST_SOURCE_LINES))]
    rest = [count(len(origins) - len(shown), "more line")] if len(origins) > len(shown) else []
    return [f"  from {line}" for line in (*source_table(shown, width - len("  from ")), *rest)]


def _cause_in_short(faults: list[Fault], document: SummaryDocument, request: Request) -> list[str]:
    origins = [origin for fault in faults for origin in fault.source_lines]
    place = f", from {basename(origins[0].file)}:{origins[0].line}" if origins else ""
    return [_title(faults) + place, f"  = more: {_more(faults[0], document, request)}"]


def _more(entry: Entry, document: SummaryDocument, request: Request) -> str:
    """Gives the command that tells more."""
    return next_command(request, entry.command, entry.kernel if len(document.kernels) > 1 else None)


def _open_gaps(document: SummaryDocument, request: Request, width: int) -> list[str]:
    """Tells the gaps that are neither known nor due to a failure. Beside an error, they get one line."""
    errors = [fault for fault in document.faults if fault.severity == "error" and not fault.known]
    explained = {fault.kernel or fault.file for fault in errors if fault.phase}
    if not (gaps := [gap for gap in document.gaps if not gap.known and (gap.kernel or gap.file) not in explained]):
        return []
    lines = gap_lines(gaps, width)
    if errors:
        return [cut(lines[0], width) if len(lines) == 1 else f"? {count(len(gaps), 'gap')}, which `verify` lists"]
    return [*lines, f"  = more: {next_command(request, gaps[0].command)}"] if document.kernels else lines


def gap_lines(gaps: list[Entry], width: int) -> list[str]:
    """Tells the commonest reasons, and counts the others."""
    alike: dict[str, list[Entry]] = {}
    for gap in gaps:
        alike.setdefault(steady(gap.message, loosely=True), []).append(gap)
    groups = sorted(alike.values(), key=len, reverse=True)
    lines = [cut(f"? not judged, {_where(own)}: {own[0].message}", 2 * width) for own in groups[:_MOST_GAPS]]
    rest = len(groups[_MOST_GAPS:])
    return [*lines, f"? not judged, for {count(rest, 'more reason')}"] if rest else lines


def _time_lines(document: SummaryDocument, request: Request, width: int) -> list[str]:
    lines = [cut(f"⚠ {fault}", 2 * width) for fault in [*document.launch_faults, *document.launch_warnings][:1]]
    if (profile := document.profile) and profile.other_fused and not profile.kernels:
        lines.append("The profile has none of these kernels: it may be of another model or compile.")
    elif profile:
        timed = [kernel for kernel in document.ranking[:_COSTLIEST] if kernel.measured]
        total = f"of {microseconds(profile.total_us)} us measured"
        lines.append(f"The costliest fused kernels, {total}:" if timed else "The profile has no fused kernel.")
        lines += _cost_lines(timed, width)
    return [*lines, f"  = more: {next_command(request, 'tiling')}"] if lines else []


def _cost_lines(kernels: list[RankedKernel], width: int) -> list[str]:
    """Puts each waste beside its kernel or, if they do not all fit, below it."""
    rows = [
        [f"{microseconds(own.measured.total_us)} us", percent(own.time_share), short_hash(own.kernel), _waste(own)]
        for own in kernels
        if own.measured
    ]
    if all(cells(line) <= width for line in table(rows, right=(0, 1))):
        return table(rows, right=(0, 1))
    aligned = table([row[:-1] for row in rows], right=(0, 1), limit=width)
    return [line for first, row in zip(aligned, rows, strict=True) for line in (first, cut(f"    {row[-1]}", width))]


def _waste(kernel: RankedKernel) -> str:
    """Says what it wastes, after its first source line. Only its tiles, or a profile's cores, can tell that."""
    place = "".join(f"{basename(origin.file)}:{origin.line}: " for origin in kernel.source_lines[:1])
    unknown = "no large waste" if kernel.winners else "its tiles are not known, so neither is what it wastes"
    return place + next(iter(kernel.wastes), unknown)


def _last_lines(document: SummaryDocument, request: Request, width: int) -> list[str]:
    kernels = document.kernels
    limits = {
        "only a sample of the cells was computed": sum(kernel.sampled for kernel in kernels),
        "`check` leaves a question open": sum(kernel.unchecked > 0 for kernel in kernels),
    }
    clauses = [f"{text} in {count(number, 'kernel')}" for text, number in limits.items() if number]
    clauses += left_out(document.unreadable, document.skipped)
    lines = [cut(f"note: {note}", 2 * width) for note in document.notes[:1]]
    lines += [f"note: {'; '.join(clauses)}"] if clauses else []
    return [*lines, verdict(document), f"next: {_next_step(document, request)}"]


def verdict(document: SummaryDocument) -> str:
    """Sums up in one sentence: `2 errors and 1 warning, from 2 causes.`"""
    if not (document.kernels or document.faults):
        return "Nothing could be judged."
    entries = [*document.faults, *document.gaps]
    severities = Counter(fault.severity for fault in document.faults if not fault.known)
    new = "new " if document.gone or any(entry.known for entry in entries) else ""
    found = [count(severities[kind], f"{new}{kind}") for kind in ("error", "warning") if severities[kind]]
    found += [f"{count(len(document.launch_faults), 'fault')} in the tiling"] if document.launch_faults else []
    is_partial = document.status != 0 or any("absent" in link.states for link in document.links)
    clauses = [all_of(found) or f"No {new}fault{' in what was checked' if is_partial else ''}"]
    causes = len({fault.cause for fault in document.faults if not fault.known})
    if causes < severities.total():
        clauses[0] += f", from {count(causes, 'cause')}"
    if document.status == 3:
        clauses.append("not all could be judged")
    known: dict[str, Sequence[Entry]] = {"fault": document.faults, "gap": document.gaps}
    if counts := [count(n, noun) for noun, own in known.items() if (n := sum(entry.known for entry in own))]:
        clauses.append(f"known from the baseline: {all_of(counts)}")
    if document.gone:
        clauses.append(f"gone since the baseline: {count(document.gone, 'fault')}")
    return "; ".join(clauses) + "."


def _next_step(document: SummaryDocument, request: Request) -> str:
    """Suggests `record` to a PyTorch user with no fault and no recording, and the page to all others."""
    is_recorded = any(link.title == level_named("device").link.title for link in document.links)
    if document.status == 0 and not is_recorded and any(kernel.front_end for kernel in document.kernels):
        return "ascir-dump record -o DIR -- python train.py  # to check real launches"
    return f"{next_command(request, 'report')} -o report.html"
