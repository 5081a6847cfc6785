"""What the page has of every kernel, whether or not there is room for its dumps: its row and its faults."""

from collections.abc import Iterator
from os.path import basename

from ascir_dump.checks.findings import TracedFault
from ascir_dump.compiles import CompileDump
from ascir_dump.documents.check import CheckDocument
from ascir_dump.documents.faults import numeric_title, rule_title
from ascir_dump.documents.report import KernelReport
from ascir_dump.model.names import short_hash
from ascir_dump.verification.verdicts import (
    CodeWarning,
    KernelVerdict,
    NumericFault,
    OwnNotFinite,
    PrecisionLoss,
    WrongCell,
)
from ascir_dump.views.html.chain import chain_link, is_partial
from ascir_dump.views.html.paths import ModelPaths
from ascir_dump.views.html.places import Json, Places
from ascir_dump.views.terminal import check, verify
from ascir_dump.views.terminal import list as listed
from ascir_dump.views.terminal.tables import dump_title
from ascir_dump.words import file_and_line, printable

_BLANK: Json = {"evidence": [], "notes": [], "commands": [], "dump": None, "node": None, "line": None}
NOT_RUN = "The numbers were not checked, because of --no-verify."


def _fault_items(survey: KernelReport, places: Places) -> list[Json]:
    """Lists a failed compile first, and then the other errors."""
    items = []
    if numbers := survey.numbers:
        items += [_numeric(numbers, own, places) for own in numbers.faults]
        items += [_lost_precision(warning, places) for warning in numbers.warnings]
        items += map(_own_not_finite, numbers.not_finite)
        items += map(_doubtful_line, numbers.code_warnings)
    for fault in survey.check.faults:
        items.append(_rule_item(fault, places.position(fault.first.file, fault.first.graph), places.paths))
    return [
        _BLANK | item for item in sorted(items, key=lambda item: (not item.get("phase"), item["severity"] != "error"))
    ]


def _first(nodes: list[str]) -> str | None:
    return printable(nodes[0]) if nodes else None


def _rule_item(fault: TracedFault, dump: int | None, paths: ModelPaths) -> Json:
    first = fault.first
    said = first.logged if first.logged and first.logged.message else None
    return _BLANK | {
        "severity": fault.severity,
        "title": rule_title(fault),
        "phase": first.phase,
        "rule": first.rule,
        "message": first.message,
        "where": f"{basename(first.file)}:{first.line}" if first.line and (first.phase or dump is None) else None,
        "evidence": [*first.evidence, *([f"{basename(said.file)}:{said.line}: {said.message}"] if said else [])],
        "notes": [*first.notes, *check.spread(fault)],
        "help": paths.text(first.help),
        "dump": dump,
        "node": _first(first.nodes),
    }


def _numeric(kernel: KernelVerdict, fault: NumericFault, places: Places) -> Json:
    """Words a fault of `verify`. One in a file that is no graph is shown at its first candidate."""
    homes = (places.position(file, fault.graph) for file in (fault.file, *fault.candidates))
    is_in_graph = places.dump(fault.file) is not None
    return {
        "severity": "error",
        "title": numeric_title(fault),
        "message": fault.message,
        "where": None if is_in_graph else file_and_line(basename(fault.file), fault.line),
        "evidence": list(filter(None, [verify.statement_text(kernel, fault), verify.seen_text(fault)])),
        "picture": fault.cell and _picture(fault.cell),
        "notes": verify.fault_notes(fault),
        "help": fault.help,
        "tiles": verify.tile_notes(fault),
        "commands": [places.paths.command(command) for command in (fault.run, fault.slice) if command],
        "dump": next((home for home in homes if home is not None), None),
        "node": _first(fault.nodes),
        "line": fault.line if fault.generated else None,
    }


def _picture(cell: WrongCell) -> Json:
    return {"buffer": cell.buffer, "rows": cell.picture, "share": f"{cell.differing:,} of {cell.compared:,}"}


def _lost_precision(warning: PrecisionLoss, places: Places) -> Json:
    return {
        "severity": "warning",
        "title": "lost precision",
        "message": warning.message,
        "dump": places.position(warning.file),
        "node": _first(warning.nodes),
    }


def _own_not_finite(own: OwnNotFinite) -> Json:
    return {"severity": "warning", "title": own.title, "message": own.message, "node": _first([own.node])}


def _doubtful_line(warning: CodeWarning) -> Json:
    return {
        "severity": "warning",
        "title": "generated code may be wrong",
        "message": warning.message,
        "where": f"{basename(warning.file)}:{warning.line}",
        "line": warning.line,
    }


def node_marks(survey: KernelReport, places: Places) -> dict[CompileDump, list[Json]]:
    """Gives each dump's findings, with their nodes."""
    marks: dict[CompileDump, list[Json]] = {}
    for finding in survey.check.findings:
        if dump := places.dump(finding.file, finding.graph):
            text = f"{finding.severity}[{finding.rule}]: {finding.message}"
            mark = {"severity": finding.severity, "text": text, "nodes": _named(dump, finding.nodes)}
            marks.setdefault(dump, []).append(mark)
    for fault in survey.numbers.faults if survey.numbers else ():
        text = "; ".join(filter(None, [f"{numeric_title(fault)}: {fault.message}", verify.seen_text(fault)]))
        for dump, nodes in _wrong_dumps(fault, places).items():
            is_own = fault.generated or dump.file in (fault.file, *fault.also_in)
            said = text if is_own else f"inherited from {dump_title(fault.file)}: {text}"
            marks.setdefault(dump, []).append({"severity": "error", "text": said, "nodes": nodes})
    return marks


def _named(dump: CompileDump, names: list[str]) -> list[int]:
    return [index for name in names for index in dump.facts.flow.named.get(name, ())]


def _wrong_dumps(fault: NumericFault, places: Places) -> dict[CompileDump, list[int]]:
    """Finds the dumps from a fault's first to the candidates that inherit it, each with the nodes that have it."""
    finals = [dump for file in fault.candidates if (dump := places.dump(file))]
    found = {final: _named(final, fault.nodes[:1]) for final in finals}
    for origin in filter(None, (places.dump(file, fault.graph) for file in (fault.file, *fault.also_in))):
        found |= _followed(origin, _named(origin, fault.nodes[:1]), finals)
    for dump in list(found):
        for index, facts in dump.facts.bodies.items():
            body = places.dump(facts.dump.file)
            if body and (nodes := _named(body, fault.nodes[:1])):
                found[body], found[dump] = nodes, sorted({*found[dump], index})
    return found


def _followed(
    dump: CompileDump, nodes: list[int], finals: list[CompileDump]
) -> Iterator[tuple[CompileDump, list[int]]]:
    yield dump, nodes
    for child in dump.children:
        if child.matching and any(final in finals for final in child.finals):
            fates = map(child.matching.fate, nodes)
            yield from _followed(child, [new for fate in fates if fate.kind != "removed" for new in fate.nodes], finals)


def kernel_row(survey: KernelReport, places: Places) -> Json:
    row, numbers, faults = survey.row, survey.numbers, _fault_items(survey, places)
    origins = dict.fromkeys(origin for site in row.call_sites for origin in site.source_lines)
    return {
        "name": printable(row.kernel),
        "shortName": printable(short_hash(row.kernel)),
        "folder": printable(places.paths.path(row.folder)),
        "source": [{"file": basename(own.file), "line": own.line, "code": printable(own.code)} for own in origins],
        "direction": (survey.kernel.files.model and survey.kernel.files.model.direction) or "",
        "findings": listed.findings(row),
        "counts": {"errors": row.errors, "warnings": row.warnings, "unchecked": row.unchecked},
        "numbers": numbers.verdict if numbers else "not run",
        "arch": survey.kernel.arch or "",
        "nodes": row.nodes,
        "candidates": row.candidates,
        "workspace": row.workspace,
        "ub": row.ub_bytes,
        "signature": listed.signature(row),
        "ops": "; ".join(filter(None, [listed.operations(row), listed.aten(row)])),
        "allOps": row.ops,
        "nodeNames": " ".join(printable(node.name) for root in survey.kernel.roots for node in root.facts.nodes),
        "verdict": check.summary(survey.check),
        "numbersVerdict": places.paths.text(verify.kernel_summary(numbers)) if numbers else NOT_RUN,
        "tone": _tone(survey, faults),
        "chain": [chain_link(link, faults, places) for link in survey.chain],
        "faults": faults,
        "doubts": list(map(places.paths.text, _doubts(survey))),
    }


def _tone(survey: KernelReport, faults: list[Json]) -> str:
    if faults and faults[0]["severity"] == "error":
        return "error"
    if faults or not (survey.numbers and survey.numbers.verdict == "agrees"):
        return "warning"
    return "partial" if is_partial(survey.chain) else "good"


def failure_row(fault: TracedFault, paths: ModelPaths) -> Json:
    """Gives the row of a compile that failed, and of which there is only the log."""
    return profiled_row(printable(fault.first.kernel)) | {
        "tone": "error",
        "findings": "1 error",
        "counts": {"errors": 1, "warnings": 0, "unchecked": 0},
        "verdict": "1 error.",
        "numbersVerdict": "",
        "faults": [_rule_item(fault, None, paths)],
    }


def profiled_row(name: str) -> Json:
    """Gives the row of a kernel that has no files here."""
    blank: Json = dict.fromkeys(["folder", "direction", "arch", "signature", "ops", "nodeNames", "findings"], "")
    blank |= dict.fromkeys(["nodes", "candidates", "workspace", "ub", "time", "cores", "launchCount", "verdict"])
    blank |= dict.fromkeys(["source", "allOps", "chain", "doubts", "winners", "wastes", "faults"], ())
    return blank | {
        "name": name,
        "shortName": short_hash(name),
        "tone": "partial",
        "counts": {"errors": 0, "warnings": 0, "unchecked": 0},
        "numbers": "not run",
        "numbersVerdict": "Only the profile has this kernel. With no dumps, it was not checked.",
    }


def check_doubts(document: CheckDocument) -> list[str]:
    doubts = [f"unchecked: {doubt.rule}: {doubt.graph}: {doubt.reason}" for doubt in document.unchecked]
    return doubts + [f"note: {note}" for note in document.notes]


def _doubts(survey: KernelReport) -> list[str]:
    doubts = check_doubts(survey.check)
    if numbers := survey.numbers:
        doubts += [f"unverified: {dump_title(entry.file)}: {entry.reason}" for entry in numbers.unverified]
        doubts += [f"note: {note}" for note in verify.kernel_notes(numbers)]
    return doubts + [f"tiling: {note}" for note in survey.tiling.notes]
