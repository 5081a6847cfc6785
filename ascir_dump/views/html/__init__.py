"""The offline HTML report: one file, with its data, style and script inside."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable
from importlib.resources import files
from string import Template

from ascir_dump import __version__
from ascir_dump.compiles.problems import Unreadable
from ascir_dump.documents.report import Survey
from ascir_dump.views.html.data import page_data
from ascir_dump.words import printable

_SCRIPTS = ("dom.js", "graph.js", "memory.js", "page.js")


def _asset(name: str) -> str:
    return (files(__name__) / name).read_text(encoding="utf-8")


def report_html(title: str, surveys: Iterable[Survey], unreadable: list[Unreadable]) -> str:
    """The page's policy lets it run its own script and nothing else, and reach no network."""
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    data = json.dumps(page_data(surveys, unreadable), separators=(",", ":"))
    return Template(_asset("page.html")).substitute(
        title=html.escape(printable(title)),
        version=__version__,
        style=_asset("page.css"),
        data=data.replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
