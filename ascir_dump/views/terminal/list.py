"""`list`: a few lines for each kernel, or a row where a terminal is wide enough and PyTorch has nothing to add."""

from collections.abc import Iterator
from itertools import groupby

from ascir_dump.costs.unfused import UnfusedOp
from ascir_dump.documents.list import KernelRow, ListDocument, Model, ModelBuffer, OtherKernel, Unfused
from ascir_dump.documents.values import KernelArgument
from ascir_dump.model.names import short_hash
from ascir_dump.readers.inductor.source_lines import SourceLine
from ascir_dump.views.terminal.cells import source_table
from ascir_dump.views.terminal.coverage import left_out, skipped_lines
from ascir_dump.views.terminal.tables import cells, number, paragraphs, table, wrapped
from ascir_dump.views.terminal.times import UNFUSED_TITLE, bytes_cell, microseconds, percent, profile_lines, unfused_key
from ascir_dump.words import clip, count, listing

_TIME_HEADINGS = ["us", "share", "launches", "logged"]
_HEADINGS = [
    "kernel",
    *_TIME_HEADINGS,
    "nodes",
    "candidates",
    "workspace",
    "least UB",
    "findings",
    "inputs → outputs",
    "ops",
]


def list_lines(document: ListDocument, width: int) -> list[str]:
    rows = document.kernels
    profiled = document.profile is not None
    parts = [
        table([_HEADINGS, *(_cells(row, profiled) for row in rows)], right=(1, 2, 3, 4, 5, 6, 8), indent="")
        if rows
        else []
    ]
    if document.models or any(row.buffers for row in rows):
        parts = list(_by_model(document, width))
    elif any(cells(line) > width for line in parts[0]):
        parts = [[line for row in rows for line in _stacked(row, profiled, width)]]
    parts += [_others(document.other_kernels, width), profile_lines(document.profile, bool(rows or document.hidden))]
    last = [count(len(rows), "kernel")]
    if rows and all(row.calls is not None for row in rows):
        last[0] += f", {count(sum(row.calls or 0 for row in rows), 'call')}"
    if others := len(document.other_kernels):
        last = (
            [*last, f"{others:,} more with no graph here"]
            if rows
            else [f"{count(others, 'kernel')} with no graph here"]
        )
    if document.hidden:
        last.append(f"{document.hidden} more left out by --op")
    last += left_out(document.unreadable, document.skipped)
    notes = [f"note: {note}" for note in document.notes]
    parts += [
        _unfused_ops(document.unfused_ops, width),
        _unfused(document.unfused),
        [*notes, *skipped_lines(document.skipped), "; ".join(last) + "."],
    ]
    return [part for line in paragraphs(parts) for part in wrapped(line, width)]


def _by_model(document: ListDocument, width: int) -> Iterator[list[str]]:
    models = {model.folder: model for model in document.models}
    for folder, rows in groupby(document.kernels, lambda row: row.model):
        if folder in models:
            yield _heading(models[folder], width)
        elif models:
            yield ["Kernels of no PyTorch graph:"]
        yield from (_stacked(row, document.profile is not None, width) for row in rows)
    shown = {row.model for row in document.kernels}
    yield from (_heading(model, width) for model in document.models if model.stopped and model.folder not in shown)


def _heading(model: Model, width: int) -> list[str]:
    title = f"{model.direction.capitalize()} graph" if model.direction else "Graph"
    lines = [f"{title} {clip(model.folder, width - len(title) - 1)}"]
    if model.stopped:
        lines.append("  Its compile stopped: there is no output_code.py, so kernels may be missing.")
    return lines


def _unfused_ops(ops: list[UnfusedOp], width: int) -> list[str]:
    lines = []
    for op in ops:
        lines.append(f"  {op.op}, {count(op.calls, 'call')}, bytes: {bytes_cell(op.bytes, op.traced)}")
        lines += [f"    {line}" for line in source_table(op.source_lines, width - 4)]
    return [UNFUSED_TITLE, *lines, *unfused_key(ops)] if ops else []


def _unfused(groups: list[Unfused]) -> list[str]:
    lines = []
    for group in groups:
        ops = (f"{op.removesuffix('.default')}×{times}" for op, times in group.ops.items())
        lines += [f"Not fused ({group.reason}):", f"  {', '.join(ops)}"]
    return lines


def _others(kernels: list[OtherKernel], width: int) -> list[str]:
    rows = [["kernel", *_TIME_HEADINGS], *([short_hash(other.kernel), *_time_cells(other)] for other in kernels)]
    return ["Kernels whose graphs are not here:", *table(rows, right=range(1, 5), limit=width)] if kernels else []


def _time_cells(row: KernelRow | OtherKernel, profiled: bool = False) -> list[str]:
    logged = "" if row.logged_launches is None else f"{row.logged_launches:,}"
    if row.measured is None:
        return ["", "", "0" if profiled else "", logged]
    return [microseconds(row.measured.total_us), percent(row.time_share), f"{row.measured.launches:,}", logged]


def _time_facts(row: KernelRow, profiled: bool) -> list[str]:
    facts = ["not launched in the profile"] if profiled else []
    if row.measured:
        share = "" if row.time_share is None else f", {percent(row.time_share)} of the profile"
        launches = count(row.measured.launches, "launch", "launches")
        facts = [f"measured: {microseconds(row.measured.total_us)} us in {launches}{share}"]
    if row.logged_launches:
        facts.append(f"{count(row.logged_launches, 'launch', 'launches')} in the tiling log")
    return facts


def _cells(row: KernelRow, profiled: bool) -> list[str]:
    return [
        row.kernel,
        *_time_cells(row, profiled),
        str(row.nodes),
        str(row.candidates) if row.candidates else "",
        "yes" if row.workspace else "",
        number(row.ub_bytes) if row.candidates else "",
        findings(row),
        signature(row),
        "; ".join(filter(None, [operations(row), aten(row)])),
    ]


def _stacked(row: KernelRow, profiled: bool, width: int) -> list[str]:
    facts = [count(row.nodes, "node")]
    if row.candidates:
        facts += [count(row.candidates, "candidate"), f"UB from {number(row.ub_bytes)} B"]
    if row.workspace:
        facts.append("workspace")
    found = findings(row)
    details = [
        *_time_facts(row, profiled),
        *_sources(row, width - 2),
        *(_buffers(row.buffers) or [signature(row)]),
        operations(row),
        aten(row),
        ", ".join([*facts, "no findings" if found == "0" else found]),
    ]
    calls = "" if row.calls is None else f", {count(row.calls, 'call')}"
    return [f"Kernel {short_hash(row.kernel)}{calls}", *(f"  {detail}" for detail in details if detail)]


def _sources(row: KernelRow, width: int) -> list[str]:
    """Lists the source lines. Calls that come from the same lines share them."""
    numbers: dict[tuple[SourceLine, ...], list[int]] = {}
    for position, site in enumerate(row.call_sites, 1):
        numbers.setdefault(tuple(site.source_lines), []).append(position)
    if len(numbers) == 1:
        return source_table(row.call_sites[0].source_lines, width)
    lines = []
    for origins, calls in numbers.items():
        lines.append(f"{'call' if len(calls) == 1 else 'calls'} {listing(calls)}:")
        lines += [f"  {line}" for line in source_table(origins, width - 2) or ["PyTorch recorded no source line"]]
    return lines


def _buffers(buffers: list[ModelBuffer]) -> list[str]:
    rows = []
    for buffer in buffers:
        tensor = f"{buffer.dtype}[{'?' if buffer.shape is None else ','.join(buffer.shape)}]"
        strides = f"strides ({','.join(buffer.strides)})" if buffer.strides else ""
        rows.append([buffer.argument, buffer.name, tensor, strides, "in place" if buffer.in_place else ""])
    return table(rows, indent="")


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
