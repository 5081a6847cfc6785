"""The report of `tiling`."""

from ascir_dump.documents.tiling.schema import CandidateTiling, LaunchTiling, TilingDocument
from ascir_dump.views.terminal.coverage import with_coverage
from ascir_dump.views.terminal.source import from_lines
from ascir_dump.views.terminal.tables import number, paragraphs, table
from ascir_dump.words import bindings_text, count, listing

PIPES = {"AIV_MTE2": "loads", "AIV_MTE3": "stores", "AIV_VEC": "vector ops"}
SOURCES = {"log": "from the log", "predicted": "predicted", "largest": "the largest that fit", "set": "as set"}
NOT_MEASURED = "Bytes are counted from the dumps, and cycles are the cost model's. Nothing here is a measured time."


def tiling_lines(document: TilingDocument, limit: int | None) -> list[str]:
    parts = [part for launch in document.launches for part in _launch_parts(launch, limit)]
    notes = [f"note: {listing(document.notes, 3)}"] if document.notes else []
    return with_coverage(paragraphs([*parts, [*notes, NOT_MEASURED]]), document) if parts else []


def launch_heading(launch: LaunchTiling) -> str:
    at = f" at {bindings_text(launch.set)}" if launch.set else ""
    return f"{launch.kernel}{at}"


def launch_facts(launch: LaunchTiling) -> list[str]:
    facts = [f"arch {launch.arch}, {launch.cores} cores, {launch.ub_limit:,} B of UB"]
    if launch.count:
        facts[0] += f"; {count(launch.count, 'launch', 'launches')}, from line {launch.log_line} of the log"
    least = number(launch.least_read_bytes), number(launch.least_written_bytes)
    return [*facts, f"it must read {least[0]} B and write {least[1]} B"]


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
        cost = "" if c.cost is None else f"{c.cost:,.0f}"
        rows.append(["ran" if c.chosen else "", f"{c.id} {c.title}".strip(), *counts, cost])
    return rows


def candidate_facts(candidate: CandidateTiling, in_full: bool) -> list[str]:
    """The first is its sizes, or why it has none."""
    c = candidate
    if c.sizes_from is None:
        return [f"does not fit: {c.remark}" if c.fits is False else str(c.remark)]
    lines = [f"{bindings_text(c.sizes) or 'no sizes to choose'} ({SOURCES[c.sizes_from]})"]
    if c.remark and (c.fits is False or c.sizes):
        lines.append(f"does not fit: {c.remark}" if c.fits is False else f"not predicted: {c.remark}")
    if in_full and c.cycles:
        pipes = ", ".join(f"{PIPES.get(pipe, pipe)} {cycles:,.0f}" for pipe, cycles in c.cycles.items())
        lines.append(f"bound by {PIPES.get(str(c.bound_by), c.bound_by)} ({c.bound_by}); cycles: {pipes}")
    if in_full:
        lines.append(", ".join(_spare(c)))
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


def _launch_parts(launch: LaunchTiling, limit: int | None) -> list[list[str]]:
    heading = [f"Kernel {launch_heading(launch)}", *from_lines(launch.source_lines)]
    heading += [f"  {fact}" for fact in launch_facts(launch)]
    heading += [f"  {text}" for text in filter(None, [outcome_text(launch)])]
    rows = table(candidate_rows(launch), right=range(2, 7), limit=limit)
    if len(launch.result_costs) > 1:
        rows.append(f"  cost of each result: {', '.join(f'{s} {n:,.0f}' for s, n in launch.result_costs.items())}")
    details = []
    for candidate in sorted(launch.candidates, key=lambda candidate: not candidate.chosen):
        first, *rest = candidate_facts(candidate, in_full=candidate.chosen is not False)
        rest += [f"⚠ {waste}" for waste in candidate.wastes]
        details += [f"  {candidate.id}{' ran' if candidate.chosen else ''}: {first}", *(f"    {line}" for line in rest)]
    return [heading, rows, details, [f"note: {note}" for note in launch.notes]]
