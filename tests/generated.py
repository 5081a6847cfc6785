"""The files that are made from the source. `python -m tests.generated` writes them."""

import json
import textwrap
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from ascir_dump.documents.check import CheckDocument
from ascir_dump.documents.diff import DiffDocument
from ascir_dump.documents.explain import ExplainDocument
from ascir_dump.documents.list import ListDocument
from ascir_dump.documents.memory import MemoryDocument
from ascir_dump.documents.passes import PassesDocument
from ascir_dump.documents.run.schema import RunDocument
from ascir_dump.documents.summary import SummaryDocument
from ascir_dump.documents.tiling.schema import TilingDocument
from ascir_dump.documents.trace import TraceDocument
from ascir_dump.documents.verify import VerifyDocument
from ascir_dump.model import AscGraph
from ascir_dump.model.fields import Record
from ascir_dump.views.terminal.check import by_topic, since
from tests.support import ROOT

_Infer = Annotated[bool, Field(description="Whether dtypes and views that are left out follow from a node's inputs.")]


class GraphFile(AscGraph):
    """A graph.json that holds one graph."""

    format: Literal[1]
    infer: _Infer = False


class GraphsFile(Record):
    """A graph.json that holds several graphs."""

    format: Literal[1]
    infer: _Infer = False
    graphs: tuple[AscGraph, ...]


DOCUMENTS = {
    "graph": GraphFile | GraphsFile,
    "memory": MemoryDocument,
    "trace": TraceDocument,
    "explain": ExplainDocument,
    "check": CheckDocument,
    "passes": PassesDocument,
    "diff": DiffDocument,
    "list": ListDocument,
    "run": RunDocument,
    "summary": SummaryDocument,
    "tiling": TilingDocument,
    "verify": VerifyDocument,
}


def schema(name):
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **TypeAdapter(DOCUMENTS[name]).json_schema()}


def rules_page():
    lines = ["# Rules", "", "What [`check`](check.md) looks for. `python -m tests.generated` writes this page."]
    for title, rules in by_topic():
        lines += ["", f"## {title}"]
        for rule in rules:
            facts = f"*{rule.severity.capitalize()}, {since(rule)}.* Remedy: {rule.remedy}."
            lines += ["", f"### {rule.name}", "", *textwrap.wrap(" ".join(rule.paragraphs), 120)]
            lines += ["", "```", *rule.examples, "```", "", facts]
    return "\n".join([*lines, ""])


def files():
    texts = {f"schemas/{name}.schema.json": json.dumps(schema(name), indent=2) + "\n" for name in DOCUMENTS}
    return texts | {"docs/rules.md": rules_page()}


if __name__ == "__main__":
    for path, text in files().items():
        (ROOT / path).write_text(text, encoding="utf-8")
