"""The offline HTML report: one file, with its data, style and script inside."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from ascir_dump import __version__
from ascir_dump.documents.report import Report
from ascir_dump.views.html.kernels import KernelPage
from ascir_dump.views.html.model import model_data
from ascir_dump.views.html.paths import ModelPaths
from ascir_dump.words import count, printable

_SCRIPTS = (
    "dom model following route overview verdict chain tree heading code listings graph node memory candidates "
    "search page"
)


def report_html(report: Report[KernelPage], paths: ModelPaths, anonymize: bool) -> str:
    """Puts the page together. Its policy lets it run its own script and nothing else, and reach no network."""
    model = model_data(report, paths, anonymize)
    rows = model["kernels"]
    blocks = {"model": json.dumps(model)} | {
        f"kernel-{n}": page.details for n, page in enumerate(report.pages) if page.details
    }
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split())
    return Template(_asset("page.html")).substitute(
        title=html.escape(printable(rows[0]["shortName"] if len(rows) == 1 else count(len(rows), "kernel"))),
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
