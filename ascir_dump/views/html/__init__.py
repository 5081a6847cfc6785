"""The offline HTML report: one file, with its data, style and script inside."""

import base64
import hashlib
import html
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from ascir_dump import __version__
from ascir_dump.documents.check import merged
from ascir_dump.documents.report import Report
from ascir_dump.documents.verify import VerifyDocument
from ascir_dump.views.html.kernels import KernelPage
from ascir_dump.views.html.paths import ModelPaths
from ascir_dump.views.html.rows import NOT_RUN, check_doubts, failure_row, time_cells
from ascir_dump.views.terminal import check, verify
from ascir_dump.views.terminal.times import profile_lines
from ascir_dump.words import count, listing, printable

_SCRIPTS = (
    "dom model following route overview verdict chain tree heading code listings graph node memory candidates "
    "search page"
)


def left_out(pages: Sequence[KernelPage]) -> str | None:
    number = sum(page.details is None for page in pages)
    said = f"The dumps of {count(number, 'kernel')} with no findings are left out, to keep this page small."
    return f"{said} `ascir-dump report --kernel NAME` shows any of them." if number else None


def report_html(report: Report[KernelPage], paths: ModelPaths) -> str:
    """The page's policy lets it run its own script and nothing else, and reach no network."""
    pages, unreadable, skipped = report.pages, report.of_logs.unreadable, report.of_logs.skipped
    ranks, profile = {printable(rank.kernel): rank for rank in report.tiling.ranking}, report.tiling.profile
    rows = [
        page.overview
        | time_cells(ranks[page.overview["name"]], profile is not None)
        | {"hasDumps": page.details is not None}
        for page in pages
    ]
    rows += map(failure_row, report.of_logs.faults)
    numbers = [page.numbers for page in pages if page.numbers]
    of_numbers = (
        f"Numbers: {verify.summary(VerifyDocument(seed=0, kernels=numbers, unverified=report.gaps))}"
        if numbers
        else NOT_RUN
    )
    model = {
        "verdict": check.summary(merged([report.of_logs, *(page.check for page in pages)], unreadable, skipped)),
        "numbersVerdict": of_numbers if pages else "",
        "unreadable": [f"{paths.path(file.file)}: {paths.text(file.message)}" for file in unreadable],
        "doubts": [
            *map(paths.text, check_doubts(report.of_logs)),
            *(f"unverified: {paths.path(gap.file)} {gap.reason}" for gap in report.gaps),
            *([f"skipped: {count(len(skipped), 'file')} with no graph that we read"] if skipped else []),
        ],
        "hasGaps": bool(report.gaps),
        "leftOut": left_out(pages),
        "kernels": rows,
        "profile": list(map(paths.text, profile_lines(profile, has_kernels=bool(pages)))),
    }
    blocks = {"model": json.dumps(model)} | {
        f"kernel-{n}": page.details for n, page in enumerate(pages) if page.details
    }
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split())
    names = (row["shortName"] for row in rows)
    return Template(_asset("page.html")).substitute(
        title=html.escape(printable(listing(names) if len(rows) == 1 else count(len(rows), "kernel"))),
        version=__version__,
        style=_asset("page.css"),
        data="\n".join(_data_block(name, text) for name, text in blocks.items()),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return (files(__name__) / "assets" / name).read_text(encoding="utf-8")


def _data_block(name: str, text: str) -> str:
    escaped = text.replace("<", "\\u003c")
    return f'<script id="{name}" type="application/json">{escaped}</script>'
