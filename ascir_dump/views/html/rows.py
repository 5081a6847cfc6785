"""What the page has of every kernel, whether or not there is room for its dumps."""

from os.path import basename

from ascir_dump.checks.origins import TracedFault
from ascir_dump.documents.check import CheckDocument
from ascir_dump.documents.report import KernelReport
from ascir_dump.documents.tiling.schema import RankedKernel
from ascir_dump.model.names import short_hash
from ascir_dump.views.html.faults import fault_items, rule_item
from ascir_dump.views.html.places import Places
from ascir_dump.views.html.tables import Json
from ascir_dump.views.terminal import check, verify
from ascir_dump.views.terminal import list as listed
from ascir_dump.views.terminal.profile import microseconds, percent
from ascir_dump.views.terminal.tables import dump_title
from ascir_dump.words import printable

NOT_RUN = "The numbers were not checked, because of --no-verify."


def kernel_row(survey: KernelReport, places: Places) -> Json:
    row, numbers = survey.row, survey.numbers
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
        "chain": [
            {
                "title": link.title,
                "state": link.state,
                "text": places.paths.text(link.text),
                "dump": places.position(link.files[0]) if link.files else None,
            }
            for link in survey.chain
        ],
        "faults": fault_items(survey, places),
        "doubts": list(map(places.paths.text, _doubts(survey))),
    }


def failure_row(fault: TracedFault) -> Json:
    """Of a compile that failed, and of which there is only the log."""
    name = printable(fault.first.kernel)
    blank: Json = dict.fromkeys(["folder", "direction", "arch", "signature", "ops", "nodeNames", "numbersVerdict"], "")
    blank |= dict.fromkeys(["nodes", "candidates", "workspace", "ub", "time", "cores"])
    blank |= dict.fromkeys(["source", "allOps", "chain", "doubts", "winners", "wastes"], ())
    return blank | {
        "name": name,
        "shortName": short_hash(name),
        "findings": "1 error",
        "counts": {"errors": 1, "warnings": 0, "unchecked": 0},
        "numbers": "not run",
        "verdict": "1 error.",
        "faults": [rule_item(fault, None)],
    }


def time_cells(kernel: RankedKernel, has_profile: bool) -> Json:
    """A waste counts by the time of its kernel, or with no profile by its cost."""
    time = kernel.measured.total_us if kernel.measured else None
    predicted = " (predicted)" if kernel.cores_from == "predicted" else ""
    cores = " of ".join(str(n) for n in (kernel.cores, kernel.available_cores) if n)
    return {
        "time": time,
        "timeText": "" if time is None else f"{microseconds(time)} us",
        "timeShare": percent(kernel.time_share),
        "winners": kernel.winners,
        "cores": kernel.cores,
        "coresText": cores + predicted,
        "wastes": [text + (" (predicted)" if kernel.wastes_from == "predicted" else "") for text in kernel.wastes],
        "wasteWeight": kernel.waste_weight * ((time or 0) if has_profile else kernel.cost or 1),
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
