"""What the page has of every kernel, whether or not there is room for its dumps."""

from os.path import basename

from ascir_dump.compiles.pytorch.folder import ModelFolder
from ascir_dump.documents.report import Survey
from ascir_dump.model.names import short_hash
from ascir_dump.views.html.faults import fault_items
from ascir_dump.views.html.places import Places
from ascir_dump.views.html.tables import Json
from ascir_dump.views.terminal import check, verify
from ascir_dump.views.terminal import list as listed
from ascir_dump.views.terminal.tables import dump_title
from ascir_dump.words import printable

NOT_RUN = "The numbers were not checked, because of --no-verify."


def kernel_row(survey: Survey, places: Places) -> Json:
    row, numbers = survey.row, survey.numbers
    origins = dict.fromkeys(origin for site in row.call_sites for origin in site.source_lines)
    return {
        "name": printable(row.kernel),
        "shortName": printable(short_hash(row.kernel)),
        "folder": printable(places.path(row.folder)),
        "source": [{"file": basename(own.file), "line": own.line, "code": printable(own.code)} for own in origins],
        "direction": (ModelFolder(row.model).direction if row.model else None) or "",
        "findings": listed.findings(row),
        "counts": {"errors": row.errors, "warnings": row.warnings, "unchecked": row.unchecked},
        "numbers": numbers.verdict if numbers else "not run",
        "arch": survey.compile.arch or "",
        "nodes": row.nodes,
        "candidates": row.candidates,
        "workspace": row.workspace,
        "ub": row.ub_bytes,
        "signature": listed.signature(row),
        "ops": "; ".join(filter(None, [listed.operations(row), listed.aten(row)])),
        "allOps": row.ops,
        "nodeNames": " ".join(printable(node.name) for root in survey.compile.roots for node in root.facts.nodes),
        "verdict": check.summary(survey.check),
        "numbersVerdict": verify.kernel_summary(numbers) if numbers else NOT_RUN,
        "chain": [
            {
                "title": link.title,
                "state": link.state,
                "text": link.text,
                "dump": places.position(link.files[0]) if link.files else None,
            }
            for link in survey.chain
        ],
        "faults": fault_items(survey, places),
        "doubts": _doubts(survey),
    }


def _doubts(survey: Survey) -> list[str]:
    doubts = [f"unchecked: {doubt.rule}: {doubt.graph}: {doubt.reason}" for doubt in survey.check.unchecked]
    doubts += [f"note: {note}" for note in survey.check.notes]
    if numbers := survey.numbers:
        doubts += [f"unverified: {dump_title(entry.file)}: {entry.reason}" for entry in numbers.unverified]
        doubts += [f"note: {note}" for note in verify.kernel_notes(numbers)]
    return doubts
