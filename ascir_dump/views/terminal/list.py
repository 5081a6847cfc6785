"""`list`: a row for each kernel. Where a terminal is too narrow for that, each takes a few lines."""

from itertools import groupby

from ascir_dump.documents.list import KernelRow, ListDocument
from ascir_dump.documents.values import KernelArgument
from ascir_dump.model.names import short_hash
from ascir_dump.views.terminal.coverage import left_out, skipped_lines
from ascir_dump.views.terminal.tables import cells, number, paragraphs, table
from ascir_dump.words import count, listing

_HEADINGS = ["kernel", "nodes", "candidates", "workspace", "least UB", "findings", "inputs → outputs", "ops"]


def list_lines(document: ListDocument, limit: int | None) -> list[str]:
    rows = document.kernels
    lines = table([_HEADINGS, *map(_cells, rows)], right=(1, 2, 4), indent="") if rows else []
    if limit is not None and any(cells(line) > limit for line in lines):
        lines = [line for row in rows for line in _stacked(row)]
    last = [count(len(rows), "kernel")]
    if document.hidden:
        last.append(f"{document.hidden} more left out by --op")
    last += left_out(document.unreadable, document.skipped)
    return paragraphs([lines, [*skipped_lines(document.skipped), "; ".join(last) + "."]])


def _cells(row: KernelRow) -> list[str]:
    return [
        row.kernel,
        str(row.nodes),
        str(row.candidates) if row.candidates else "",
        "yes" if row.workspace else "",
        number(row.ub_bytes) if row.candidates else "",
        findings(row),
        signature(row),
        "; ".join(filter(None, [operations(row), aten(row)])),
    ]


def _stacked(row: KernelRow) -> list[str]:
    facts = [count(row.nodes, "node")]
    if row.candidates:
        facts += [count(row.candidates, "candidate"), f"UB from {number(row.ub_bytes)} B"]
    if row.workspace:
        facts.append("workspace")
    found = findings(row)
    details = [
        signature(row),
        operations(row),
        aten(row),
        ", ".join([*facts, "no findings" if found == "0" else found]),
    ]
    return [f"Kernel {short_hash(row.kernel)}", *(f"  {detail}" for detail in details if detail)]


def findings(row: KernelRow) -> str:
    found = [count(number, noun) for number, noun in ((row.errors, "error"), (row.warnings, "warning")) if number]
    return ", ".join([*found, f"{row.unchecked} unchecked"] if row.unchecked else found) or "0"


def signature(row: KernelRow) -> str:
    return f"{_arguments(row.inputs)} → {_arguments(row.outputs)}"


def _arguments(arguments: list[KernelArgument]) -> str:
    runs = [(text, len(list(run))) for text, run in groupby(map(str, arguments))]
    return listing((text if times == 1 else f"{times} × {text}" for text, times in runs), 4) or "nothing"


def operations(row: KernelRow) -> str:
    reduces = f" (reduces {', '.join(row.reduces)})" if row.reduces else ""
    return (listing(row.main_ops, 8) or "a copy") + reduces


def aten(row: KernelRow) -> str:
    return f"ATen: {listing((op.removeprefix('aten.') for op in row.aten_ops), 10)}" if row.aten_ops else ""
