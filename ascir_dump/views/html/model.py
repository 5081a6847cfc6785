"""What the page shows of the whole model: its banner, and the table of its kernels."""

from collections import defaultdict
from collections.abc import Sequence

from ascir_dump.documents.check import merged
from ascir_dump.documents.report import Report
from ascir_dump.documents.verify import VerifyDocument
from ascir_dump.views.html import anonymous
from ascir_dump.views.html.chain import link_counts
from ascir_dump.views.html.kernels import KernelPage
from ascir_dump.views.html.paths import ModelPaths, without_folders
from ascir_dump.views.html.places import Json, reworded
from ascir_dump.views.html.rows import NOT_RUN, check_doubts, failure_row, profiled_row
from ascir_dump.views.html.times import time_cells
from ascir_dump.views.terminal import check, summary, verify
from ascir_dump.views.terminal.times import profile_lines
from ascir_dump.words import count, printable

_TIMED_ELSEWHERE = {"time": None, "timeText": "", "launchCount": None, "rateText": "", "isTimedElsewhere": True}


def left_out(pages: Sequence[KernelPage]) -> str | None:
    number = sum(page.details is None for page in pages)
    said = f"The dumps of {count(number, 'kernel')} with no findings are left out, to keep this page small."
    return f"{said} `ascir-dump report --kernel NAME` shows any of them." if number else None


def model_data(report: Report[KernelPage], paths: ModelPaths, anonymize: bool) -> Json:
    pages, of_logs, profile = report.pages, report.of_logs, report.tiling.profile
    numbers = VerifyDocument(seed=0, kernels=[page.numbers for page in pages if page.numbers], unverified=report.gaps)
    of_numbers = f"Numbers: {verify.summary(numbers)}" if numbers.kernels else NOT_RUN
    rows = _rows(report, paths, anonymize)
    unreadable = [f"could not be read: {paths.path(own.file)}: {paths.text(own.message)}" for own in of_logs.unreadable]
    doubts = [
        *map(paths.text, check_doubts(of_logs)),
        *(f"unverified: {paths.path(gap.file)} {paths.text(gap.reason)}" for gap in report.gaps),
        *([f"skipped: {count(len(of_logs.skipped), 'file')} with no graph that we read"] if of_logs.skipped else []),
    ]
    if anonymize:
        unreadable, doubts = anonymous.only_kinds(unreadable), anonymous.only_kinds(doubts)
        profile = profile and profile.model_copy(update={"files": [anonymous.HIDDEN], "notes": []})
    banner = {
        "headline": f"{summary.heading(report.summary)}. {summary.verdict(report.summary)}",
        "tone": _tone(report),
        "links": list(map(link_counts, report.summary.links)),
        "verdict": check.summary(merged([of_logs, *(own.check for own in pages)], of_logs.unreadable, of_logs.skipped)),
        "numbersVerdict": of_numbers if pages else "",
        "unreadable": unreadable,
        "doubts": doubts,
        "leftOut": left_out(pages),
        "profile": list(map(paths.text, profile_lines(profile, has_kernels=bool(pages)))),
    }
    return {**reworded(banner, without_folders), "kernels": rows}


def _tone(report: Report[KernelPage]) -> str:
    tones = {page.overview["tone"] for page in report.pages}
    if "error" in tones or report.summary.status == 1:
        return "error"
    if "warning" in tones or report.summary.status:
        return "warning"
    return "good" if tones == {"good"} else "partial"


def _rows(report: Report[KernelPage], paths: ModelPaths, anonymize: bool) -> list[Json]:
    """Lists the kernels that have files, the failures that have only a log, and the kernels that have only a time."""
    of_logs = anonymous.unquoted_check(report.of_logs) if anonymize else report.of_logs
    ranks, launches = {rank.kernel: rank for rank in report.tiling.ranking}, defaultdict(list)
    for launch in report.tiling.launches:
        launches[launch.kernel].append(launch)
    named = [(page.name, page.overview | {"hasDumps": page.details is not None}) for page in report.pages]
    named += [(own.first.kernel, reworded(failure_row(own, paths), without_folders)) for own in of_logs.faults]
    here = {name for name, _ in named}
    named += [(name, profiled_row(printable(name))) for name in ranks if name not in here]
    rows, timed = [], set()
    for name, row in named:
        cells = time_cells(ranks[name], launches[name], report.tiling.profile is not None) if name in ranks else {}
        rows.append(row | cells | (_TIMED_ELSEWHERE if name in timed and cells.get("time") else {}))
        timed.add(name)
    if not anonymize:
        return rows
    wastes = {old: new for page in report.pages for old, new in page.wastes.items()}
    return [anonymous.neutral_row(row, position, wastes) for position, row in enumerate(rows)]
