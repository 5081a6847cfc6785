"""The files that are made from the source. `python -m tests.generated` writes them."""

import json

from pydantic import TypeAdapter

from ascir_dump.analysis.explanation import ExplainDocument
from ascir_dump.analysis.memory import MemoryDocument
from ascir_dump.analysis.trace import TraceDocument
from ascir_dump.compare.audit import CheckDocument
from ascir_dump.compare.pairing import DiffDocument
from ascir_dump.compare.passes import PassesDocument
from ascir_dump.model.graph_file import GraphFile, GraphsFile
from ascir_dump.views.rules import rules_page
from tests.support import ROOT

DOCUMENTS = {
    "graph": GraphFile | GraphsFile,
    "memory": MemoryDocument,
    "trace": TraceDocument,
    "explain": ExplainDocument,
    "check": CheckDocument,
    "passes": PassesDocument,
    "diff": DiffDocument,
}


def schema(name):
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **TypeAdapter(DOCUMENTS[name]).json_schema()}


def files():
    texts = {f"schemas/{name}.schema.json": json.dumps(schema(name), indent=2) + "\n" for name in DOCUMENTS}
    return texts | {"docs/rules.md": rules_page()}


if __name__ == "__main__":
    for path, text in files().items():
        (ROOT / path).write_text(text, encoding="utf-8")
