"""The report of `tiling`."""

from collections import Counter
from collections.abc import Callable, Iterable
from os.path import basename

from ascir_dump.documents.tiling.schema import CandidateTiling, LaunchTiling, TilingDocument
from ascir_dump.model.names import short_hash
from ascir_dump.views.terminal.cells import from_lines
from ascir_dump.views.terminal.coverage import with_coverage
from ascir_dump.views.terminal.tables import number, paragraphs, table
from ascir_dump.views.terminal.times import PIPES, profile_lines, ranking_lines, unfused_lines
from ascir_dump.words import bindings_text, count, listing

_MOST_NOTES = 4
SOURCES = {
    "log": "from the log",
    "source": "constants in its source",
    "predicted": "predicted",
    "either": "one of the solver's solutions",
    "largest": "the largest that fit",
    "set": "as set",
}
_COUNTED = "Bytes are counted from the dumps, and cycles are the cost model's."
NOT_MEASURED = f"{_COUNTED} Nothing here is a measured time."


def tiling_lines(document: TilingDocument, limit: int | None, more: str | None = None) -> list[str]:
    """Shows the ranking, and then each launch. `more` is a command that shows launches, to be named in their place."""
    ranking, profile = document.ranking, document.profile
    places = {kernel.kernel: place for place, kernel in enumerate(ranking)}
    launches = sorted(document.launches, key=lambda launch: places[launch.kernel])
    parts = [
        profile_lines(profile, has_kernels=profile is not None and len(ranking) > profile.other_fused),
        unfused_lines(document.unfused_ops, limit),
    ]
    if document.ranked_by and (profile or len(ranking) > 1 or not launches):
        parts.insert(0, ranking_lines(ranking, document.ranked_by, limit))
    times_said = Counter(note for launch in launches for note in launch.notes)
    shared = [note for note, times in times_said.items() if times == len(launches) > 1]
    if more:
        parts.append([*_by_kernels("wrong", launches, _faults), *_by_kernels("warning", launches, _warnings)])
        own = _by_kernels("note", launches, lambda launch: (note for note in launch.notes if note not in shared))
    else:
        several_logs, own = len({launch.file for launch in launches if launch.log_line}) > 1, []
        for launch in launches:
            parts += _launch_parts(launch, several_logs, limit)
            parts.append([f"note: {note}" for note in launch.notes if note not in shared])
    notes = [*own, *(f"note: {note}" for note in document.notes)]
    if len(notes) > _MOST_NOTES + 1:
        notes[_MOST_NOTES - 1 : -1] = [f"note: {len(notes) - _MOST_NOTES} more notes, which --json lists"]
    ending = [*(f"note: {note}" for note in shared), *notes]
    if launches and not more:
        ending.append(f"{_COUNTED} Only the profile's figures are measured." if profile else NOT_MEASURED)
    lines = with_coverage(paragraphs([*parts, ending]), document) if any(parts) else []
    return paragraphs([lines, ["For the candidates, tiles and wastes of one kernel:", f"  {more}"]]) if more else lines


def _by_kernels(
    label: str, launches: list[LaunchTiling], texts_of: Callable[[LaunchTiling], Iterable[str]]
) -> list[str]:
    """Says each text once, after the kernels that it holds for."""
    kernels: dict[str, dict[str, None]] = {}
    for launch in launches:
        for text in texts_of(launch):
            kernels.setdefault(text, {})[short_hash(launch.kernel)] = None
    return [f"{label}: {listing(names, 1)}: {text}" for text, names in kernels.items()]


def _faults(launch: LaunchTiling) -> list[str]:
    no_fit = outcome_text(launch) if launch.runs is False else None
    at = f"at {bindings_text(launch.set)}, " if launch.set else ""
    return [f"{at}{fault}" for fault in (no_fit, *launch.faults) if fault]


def _warnings(launch: LaunchTiling) -> list[str]:
    cut_off = outcome_text(launch) if launch.outcome == "cut off" else None
    return [warning for warning in (cut_off, *launch.warnings) if warning]


def launch_heading(launch: LaunchTiling) -> str:
    at = f" at {bindings_text(launch.set)}" if launch.set else ""
    return f"{short_hash(launch.kernel)}{at}"


def launch_facts(launch: LaunchTiling, names_log: bool = False) -> list[str]:
    chip = [
        launch.arch and f"arch {launch.arch}",
        launch.cores and f"{launch.cores} cores",
        launch.ub_limit and f"{launch.ub_limit:,} B of UB",
    ]
    clauses = [", ".join(map(str, filter(None, chip)))]
    if launch.count:
        log = basename(launch.file) if names_log and launch.file else "the log"
        clauses.append(f"{count(launch.count, 'launch', 'launches')}, from line {launch.log_line} of {log}")
    facts = ["; ".join(filter(None, clauses))]
    least = launch.least_read_bytes, launch.least_written_bytes
    if least != (None, None):
        facts.append(f"it must read {number(least[0])} B and write {number(least[1])} B")
    return facts


def outcome_text(launch: LaunchTiling) -> str | None:
    if launch.outcome == "cut off":
        return "cannot tell which candidate ran: the log of this launch is cut off"
    if launch.runs is not False:
        return None
    misses = [candidate for candidate in launch.candidates if candidate.missing_bytes]
    closest = min(misses, key=lambda candidate: candidate.missing_bytes or 0, default=None)
    by = f": the closest, {closest.id}, misses by {closest.missing_bytes:,} B" if closest else ""
    return f"{'tiling failed, as ' if launch.outcome else ''}nothing fits{by}"


def candidate_rows(launch: LaunchTiling) -> list[list[str]]:
    rows = [["", "candidate", "cores", "UB bytes", "read", "written", "cost"]]
    for c in launch.candidates:
        counts = [number(n) if c.sizes_from else "-" for n in (c.cores, c.ub_bytes, c.read_bytes, c.written_bytes)]
        if not c.has_dump:  # only its dump tells what it moves
            counts[2:] = "", ""
        cost = "" if c.cost is None else f"{c.cost:,.0f}"
        rows.append(["ran" if c.chosen else "", f"{c.id} {c.title}".strip(), *counts, cost])
    return rows


def candidate_facts(candidate: CandidateTiling, in_full: bool) -> list[str]:
    """Words what is known of a candidate. The first line has its sizes, or why it has none."""
    c = candidate
    if c.sizes_from is None:
        return [f"does not fit: {c.remark}" if c.fits is False else str(c.remark)]
    lines = [f"{bindings_text(c.sizes) or 'no sizes to choose'} ({SOURCES[c.sizes_from]})"]
    lines += [f"or {bindings_text(sizes)}, if the cost model prefers that" for sizes in c.alternatives]
    if c.remark and (c.fits is False or c.sizes):
        lines.append(f"does not fit: {c.remark}" if c.fits is False else f"not predicted: {c.remark}")
    if in_full and c.cycles:
        pipes = ", ".join(f"{PIPES.get(pipe, pipe)} {cycles:,.0f}" for pipe, cycles in c.cycles.items())
        bound = f"bound by {PIPES.get(c.bound_by, c.bound_by)} ({c.bound_by})" if c.bound_by else "a cost is negative"
        lines.append(f"{bound}; cycles: {pipes}")
    if in_full:
        lines.append(", ".join(_spare(c)))
        lines += [f"reads {again}: {again.extra_bytes:,} B more than it must" for again in c.read_again]
    return list(filter(None, lines))


def _spare(c: CandidateTiling) -> list[str]:
    facts = [count(c.idle_cores, "idle core")] if c.idle_cores else []
    if c.last_core_share is not None and c.last_core_share < 1:
        facts.append(f"the last core has {c.last_core_share:.0%} of the others' work")
    if c.unused_ub_bytes:
        facts.append(f"{c.unused_ub_bytes:,} B of UB unused")
    if c.padding_share and c.padding_share >= 0.005:
        facts.append(f"{c.padding_share:.0%} padding")
    if c.workspace_bytes:
        facts.append(f"{c.workspace_bytes:,} B to Workspaces")
    return facts + ([f"shortest transfer {c.shortest_transfer.bytes:,} B"] if c.shortest_transfer else [])


def _launch_parts(launch: LaunchTiling, names_log: bool, limit: int | None) -> list[list[str]]:
    heading = [f"Kernel {launch_heading(launch)}", *from_lines(launch.source_lines)]
    heading += [f"  {fact}" for fact in launch_facts(launch, names_log)]
    heading += [f"  {text}" for text in filter(None, [outcome_text(launch)])]
    rows = table(candidate_rows(launch), right=range(2, 7), limit=limit)
    if len(launch.result_costs) > 1:
        rows.append(f"  cost of each result: {', '.join(f'{s} {n:,.0f}' for s, n in launch.result_costs.items())}")
    details = []
    for candidate in sorted(launch.candidates, key=lambda candidate: not candidate.chosen):
        if launch.outcome and not launch.log_line and not candidate.chosen:
            continue  # a static kernel's source says nothing of the others
        first, *rest = candidate_facts(candidate, in_full=candidate.chosen is not False)
        rest += [f"⚠ {waste}" for waste in candidate.wastes]
        details += [f"  {candidate.id}{' ran' if candidate.chosen else ''}: {first}", *(f"    {line}" for line in rest)]
    faults = [f"wrong: {fault}" for fault in launch.faults]
    return [heading, rows, details, [*faults, *(f"warning: {warning}" for warning in launch.warnings)]]
