"""The `list` document: one row for each kernel."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from pydantic import Field

from ascir_dump.analysis import arguments
from ascir_dump.analysis.feasibility import ub_bytes
from ascir_dump.analysis.shapes import reduced_axes
from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.schedules import schedule_results
from ascir_dump.documents.check import CheckDocument, check_compile
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.documents.values import KernelArgument, described
from ascir_dump.errors import InputError
from ascir_dump.launches.settings import Settings
from ascir_dump.model import ops
from ascir_dump.model.fields import Record
from ascir_dump.words import did_you_mean, quote

Order = Literal["name", "nodes", "ub"]


class KernelRow(Record):
    kernel: str
    folder: str
    ops: list[str] = Field(description="Every op that any of its stages has.")
    main_ops: list[str] = Field(description="Those of its first stage that compute or rearrange, in node order.")
    aten_ops: list[str] = Field(description="What the comments of its asc_graph.py name.")
    reduces: list[str] = Field(description="The axes that its first stage reduces, each with its size.")
    inputs: list[KernelArgument]
    outputs: list[KernelArgument]
    nodes: int = Field(description="In its first stage.")
    dumps: int
    candidates: int
    workspace: bool = Field(description="Whether any of its stages uses one.")
    ub_bytes: int | None = Field(description="The least with which it can run, with every size that is not set at 1.")
    errors: int
    warnings: int
    unchecked: int


class ListDocument(FolderDocument):
    """What `ascir-dump list --json` prints."""

    kernels: list[KernelRow]
    hidden: int = Field(description="The kernels that --op left out.")


def list_document(request: Request, wanted_ops: Sequence[str] = (), order: Order | None = None) -> ListDocument:
    """With several `wanted_ops`, a kernel must have them all."""
    gathered = request.gather(partial(_checked_row, settings=request.settings))
    known = {op.lower(): op for op in [*ops.OPS, *(op for row in gathered.parts for op in row.ops)]}
    for op in wanted_ops:
        if op.lower() not in known:
            raise InputError(f"--op: there is no op {quote(op)}; {did_you_mean(op, known.values())}")
    rows = [row for row in gathered.parts if all(known[op.lower()] in row.ops for op in wanted_ops)]
    if order == "name":
        rows.sort(key=lambda row: row.kernel)
    elif order is not None:
        rows.sort(key=lambda row: row.nodes if order == "nodes" else row.ub_bytes or 0, reverse=True)
    hidden = len(gathered.parts) - len(rows)
    return ListDocument(kernels=rows, hidden=hidden, unreadable=gathered.unreadable, skipped=gathered.skipped)


def _checked_row(compile: Compile, settings: Settings) -> KernelRow:
    return kernel_row(compile, settings, check_compile(compile, settings))


def kernel_row(compile: Compile, settings: Settings, report: CheckDocument) -> KernelRow:
    roots = [root.facts for root in compile.roots or compile.given[:1]]
    main = [node.op for facts in roots for _, node in facts.compute if node.kind not in ("load", "store")]
    every = dict.fromkeys([*main, *sorted({op for dump in compile.dumps for op in dump.facts.ops})])
    reduced = {
        f"{name}={axis.size.at(settings.bindings)}": None
        for facts in roots
        for index, _ in facts.compute
        for name in reduced_axes(facts, index)
        if (axis := facts.axes.get(name))
    }
    errors = sum(fault.severity == "error" for fault in report.faults)
    return KernelRow(
        kernel=compile.name,
        folder=compile.files.folder,
        ops=list(every),
        main_ops=list(dict.fromkeys(main)),
        aten_ops=list(roots[0].dump.aten_ops),
        reduces=list(reduced),
        inputs=described(roots[0], arguments.inputs(roots[0]), settings.bindings),
        outputs=described(roots[-1], arguments.outputs(roots[-1]), settings.bindings),
        nodes=sum(len(facts.nodes) for facts in roots),
        dumps=len(compile.examined),
        candidates=len(compile.finals),
        workspace="Workspace" in every,
        ub_bytes=_least_ub(compile, settings),
        errors=errors,
        warnings=len(report.faults) - errors,
        unchecked=report.questions,
    )


def _least_ub(compile: Compile, settings: Settings) -> int | None:
    """Groups and sub-kernels run in turn, so the largest counts; among candidates and results, the smallest."""
    needs = {dump: ub_bytes(dump.facts, settings.bindings) for dump in compile.finals}
    if not needs or None in needs.values():
        return None
    by_subkernel: dict[int, list[int]] = {}
    for result in schedule_results(compile):
        least = max(min(needs[dump] or 0 for dump in group.candidates) for group in result.groups)
        by_subkernel.setdefault(result.subkernel, []).append(least)
    return max(map(min, by_subkernel.values()))
