"""The `list` document: one row for each kernel, and what PyTorch's folder says of the model."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from pydantic import Field

from ascir_dump.analysis import arguments
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import ub_bytes
from ascir_dump.analysis.shapes import reduced_axes
from ascir_dump.compiles import Inventory, Kernel
from ascir_dump.compiles.matching import name_in_log
from ascir_dump.compiles.pytorch.folder import Direction
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.compiles.schedules import schedule_results
from ascir_dump.costs.profile import Measured, ProfileSummary, measured, profile_summary, time_share
from ascir_dump.costs.unfused import UnfusedOp, ranked_unfused
from ascir_dump.documents.check import CheckDocument, check_launch
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.documents.values import KernelArgument, described
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.model import Record, ops
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.readers.inductor.source_lines import SourceLine
from ascir_dump.words import did_you_mean, quote

Order = Literal["name", "nodes", "ub", "time", "launches"]


class Model(Record):
    folder: str
    direction: Direction | None
    stopped: bool = Field(description="Whether its compile ended before the output code was written.")


class SourceFile(Record):
    file: str
    lines: list[int]


class CallSite(Record):
    line: int | None = Field(description="Its line in output_code.py. null: with no such file, the first call.")
    source_lines: list[SourceLine]


class ModelBuffer(Record):
    argument: str = Field(description="Such as in0 or out1.")
    name: str = Field(description="As in output_code.py.")
    dtype: str
    shape: list[str] | None = Field(description="null: the loop IR does not show it.")
    strides: list[str] | None = Field(description="The strides, in elements.")
    in_place: bool = Field(description="Whether it is written into a buffer that was there before.")


class Unfused(Record):
    reason: str
    ops: dict[str, int] = Field(description="How often each was left to the library, the most frequent first.")


@dataclass
class Use:
    """How a model uses one kernel."""

    model: str | None = None
    calls: int | None = None
    source: list[SourceFile] = field(default_factory=list)
    call_sites: list[CallSite] = field(default_factory=list)
    buffers: list[ModelBuffer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rank: int = 0
    """Lower for a kernel that the same graph calls earlier."""

    @property
    def position(self) -> tuple[bool, tuple[str, int, str], int]:
        return self.model is None, _compile_order(self.model or ""), self.rank


def use_of(kernel: Kernel) -> Use:
    use = Use()
    if (pytorch := kernel.pytorch) is None:
        return use
    try:
        use.buffers = _buffers(*pytorch.wirings[0]) if pytorch.wirings else []
    except InputError as error:
        use.notes.append(str(error))
    if pytorch.folder:
        use.model = pytorch.folder.path
        _add_calls(use, pytorch)
        use.notes += map(str, pytorch.folder.problems.values())
    return use


def _add_calls(use: Use, kernel: PyTorchKernel) -> None:
    first, calls = kernel.source_of(), kernel.calls
    by_file = groupby(first, lambda origin: origin.file)
    use.source = [SourceFile(file=file, lines=sorted({origin.line for origin in own})) for file, own in by_file]
    use.calls = kernel.times_called
    if calls:
        use.rank = calls[0].line
        use.call_sites = [CallSite(line=call.line, source_lines=kernel.source_of(call)) for call in calls]
    elif kernel.script.loop_ir:
        use.rank = int(found[1]) if (found := re.search(r"%buf(\d{1,9})%", kernel.script.loop_ir[0][1])) else 0
        use.call_sites = [CallSite(line=None, source_lines=first)]


def _buffers(loop_ir: LoopIr, copies: Collection[int]) -> list[ModelBuffer]:
    """Describes the buffers of a call. A transposed copy has the name of its source, and no shape."""
    named = [(f"in{number}", name, name) for number, name in enumerate(loop_ir.inputs)]
    named += [(f"out{number}", name, loop_ir.storage(name)) for number, name in enumerate(loop_ir.outputs)]
    buffers = []
    for number, (argument, name, storage) in enumerate(named):
        layout = None if number in copies else loop_ir.layouts.get(name)
        buffers.append(
            ModelBuffer(
                argument=argument,
                name=storage,
                dtype=loop_ir.dtype(name),
                shape=[size.text for size in layout.shape] if layout else None,
                strides=[size.text for size in layout.strides] if layout else None,
                in_place=storage != name,
            )
        )
    return buffers


def models(inventory: Inventory) -> list[Model]:
    """Lists the compiled graphs, with those whose compile stopped before their first kernel."""
    folders = {*(kernel.model for kernel in inventory.kernels), *(model for model in inventory.models if model.stopped)}
    ordered = sorted(filter(None, folders), key=lambda folder: _compile_order(folder.path))
    return [Model(folder=folder.path, direction=folder.direction, stopped=folder.stopped) for folder in ordered]


def _compile_order(folder: str) -> tuple[str, int, str]:
    """Gives the sort key of a folder, whose name ends in a counter of the process."""
    counter = re.search(r"\.(\d{1,9})$", folder)
    return os.path.dirname(folder), int(counter[1]) if counter else 0, folder


def unfused_ops(inventory: Inventory) -> list[Unfused]:
    by_reason: dict[str, Counter[str]] = {}
    for fallback in (fallback for file in inventory.files.values() for fallback in file.contents.fallbacks):
        by_reason.setdefault(fallback.reason, Counter())[fallback.op] += fallback.times
    groups = sorted(by_reason.items(), key=lambda group: group[1].total(), reverse=True)
    return [Unfused(reason=reason, ops=dict(ops.most_common())) for reason, ops in groups]


class KernelRow(Record):
    kernel: str
    folder: str
    ops: list[str] = Field(description="Every op that any of its stages has.")
    main_ops: list[str] = Field(description="The ops of its first stage that compute or rearrange, in order.")
    aten_ops: list[str] = Field(description="What the comments of its asc_graph.py name.")
    reduces: list[str] = Field(description="The axes that its first stage reduces, each with its size.")
    inputs: list[KernelArgument]
    outputs: list[KernelArgument]
    nodes: int = Field(description="The nodes of its first stage.")
    dumps: int
    candidates: int
    workspace: bool = Field(description="Whether any of its stages uses one.")
    ub_bytes: int | None = Field(description="The least with which it can run, with every size that is not set at 1.")
    errors: int
    warnings: int
    unchecked: int
    model: str | None = Field(description="The folder of the PyTorch graph that it is a part of.")
    calls: int | None = Field(description="How often that graph calls it. null: there is no output_code.py to tell.")
    source: list[SourceFile] = Field(description="The user's own code that its first call comes from.")
    call_sites: list[CallSite]
    buffers: list[ModelBuffer] = Field(description="What its inputs and outputs are in its first call.")
    measured: Measured | None = Field(None, description="null: there is no profile, or it was not launched in it.")
    time_share: float | None = Field(None, description="Its share of the whole profile.")
    logged_launches: int | None = Field(None, description="null: no tiling log has its name.")


class OtherKernel(Record):
    """A kernel that a profile or a log names, and whose graph is not here."""

    kernel: str
    measured: Measured | None
    time_share: float | None
    logged_launches: int | None


class ListDocument(FolderDocument):
    """What `ascir-dump list --json` prints."""

    kernels: list[KernelRow]
    other_kernels: list[OtherKernel]
    profile: ProfileSummary | None
    hidden: int = Field(description="The kernels that --op left out.")
    models: list[Model] = Field(description="The graphs that PyTorch compiled, in that order.")
    unfused: list[Unfused] = Field(description="From the Fallback lines of a log, by reason.")
    unfused_ops: list[UnfusedOp] = Field([], description="From the output code. The most bytes first.")
    notes: list[str] = Field(description="What could not be read of PyTorch's files, and times that stand twice.")


_SIZES: dict[Order, Callable[[KernelRow], float]] = {
    "nodes": lambda row: row.nodes,
    "ub": lambda row: row.ub_bytes or 0,
    "time": lambda row: row.measured.total_us if row.measured else -1,
    "launches": lambda row: row.measured.launches if row.measured else 0,
}


def list_document(request: Request, wanted_ops: Sequence[str] = (), order: Order | None = None) -> ListDocument:
    """Lists the kernels that have all of `wanted_ops`. With no `order`, a model's kernels go by their calls."""
    parts = [] if request.has_only_times else request.gather(_listed)
    names, inventory, log = [row.kernel for row, _ in parts], request.inventory, request.log
    profile, without_graphs = request.times(names)
    if order in ("time", "launches") and profile is None:
        raise InputError(
            f"--sort {order} needs a profile: add an op_summary_*.csv or a kernel_details.csv to the paths"
        )
    every = [
        row.model_copy(
            update={"measured": measured(profile, row.kernel), "time_share": time_share(profile, row.kernel)}
        )
        for row, _ in sorted(parts, key=lambda part: part[1].position)
    ]
    others = [
        OtherKernel(
            kernel=name,
            measured=measured(profile, name),
            time_share=time_share(profile, name),
            logged_launches=log.count(name) if log and name in log.launches else None,
        )
        for name in without_graphs
    ]
    known = {op.lower(): op for op in [*ops.OPS, *(op for row in every for op in row.ops)]}
    for op in wanted_ops:
        if op.lower() not in known:
            raise InputError(f"--op: there is no op {quote(op)}; {did_you_mean(op, known.values())}")
    rows = [row for row in every if all(known[op.lower()] in row.ops for op in wanted_ops)]
    if order == "name":
        rows.sort(key=lambda row: row.kernel)
    elif order is not None:
        rows.sort(key=_SIZES[order], reverse=True)
    notes = [note for _, use in parts for note in use.notes]
    notes += [f"{gap.file} {gap.reason}" for gap in inventory.absent_scripts]
    timed = [row.kernel for row in rows if row.measured or row.logged_launches]
    if len(set(timed)) < len(timed):
        notes.append("a kernel that is in several graphs is shown in each with all its launches; `tiling` has it once")
    return ListDocument(
        kernels=rows,
        other_kernels=sorted(others, key=lambda other: -(other.time_share or 0)),
        profile=profile_summary(profile, names),
        hidden=len(every) - len(rows),
        models=models(inventory),
        unfused=unfused_ops(inventory),
        unfused_ops=ranked_unfused(inventory.models),
        notes=list(dict.fromkeys(notes)),
        **request.coverage,
    )


def _listed(kernel: Kernel) -> tuple[KernelRow, Use]:
    use = use_of(kernel)
    row = kernel_row(kernel, kernel.usual.bindings, check_launch(kernel, kernel.usual), use)
    if kernel.log and (name := name_in_log(kernel, kernel.log)) is not None:
        row = row.model_copy(update={"logged_launches": kernel.log.count(name)})
    return row, use


def kernel_row(kernel: Kernel, sizes: Bindings, report: CheckDocument, use: Use | None = None) -> KernelRow:
    use = use or use_of(kernel)
    roots = [root.facts for root in kernel.roots or kernel.given[:1]]
    main = [node.op for facts in roots for _, node in facts.compute if node.kind not in ("load", "store")]
    every = dict.fromkeys([*main, *sorted({op for dump in kernel.dumps for op in dump.facts.ops})])
    reduced = {
        f"{name}={axis.size.at(sizes)}": None
        for facts in roots
        for index, _ in facts.compute
        for name in reduced_axes(facts, index)
        if (axis := facts.axes.get(name))
    }
    errors = sum(fault.severity == "error" for fault in report.faults)
    return KernelRow(
        kernel=kernel.name,
        folder=kernel.files.folder,
        ops=list(every),
        main_ops=list(dict.fromkeys(main)),
        aten_ops=list(roots[0].dump.aten_ops),
        reduces=list(reduced),
        inputs=_arguments(roots, "in", sizes),
        outputs=_arguments(roots, "out", sizes),
        nodes=sum(len(facts.nodes) for facts in roots),
        dumps=len(kernel.examined),
        candidates=len(kernel.finals),
        workspace="Workspace" in every,
        ub_bytes=_least_ub(kernel, sizes),
        errors=errors,
        warnings=len(report.faults) - errors,
        unchecked=report.questions,
        model=use.model,
        calls=use.calls,
        source=use.source,
        call_sites=use.call_sites,
        buffers=use.buffers,
    )


def _arguments(roots: list[Facts], kind: Literal["in", "out"], sizes: Bindings) -> list[KernelArgument]:
    """Lists the inputs or outputs as a script wires them. With none, the first graph reads, and the last writes."""
    if not roots[0].dump.wiring:
        roots = roots[:1] if kind == "in" else roots[-1:]
    found: dict[int, KernelArgument] = {}
    for facts in roots:
        own = arguments.inputs(facts) if kind == "in" else arguments.outputs(facts)
        for argument in described(facts, own, sizes):
            side, index = facts.dump.wiring.get((kind, argument.index), (kind, argument.index))
            if side == kind and isinstance(index, int):
                found.setdefault(index, argument.model_copy(update={"index": index}))
    return [found[index] for index in sorted(found)]


def _least_ub(kernel: Kernel, sizes: Bindings) -> int | None:
    """Gives the least UB: that of the largest group and sub-kernel, and of the smallest candidate and result."""
    needs = {dump: ub_bytes(dump.facts, sizes) for dump in kernel.finals}
    if not needs or None in needs.values():
        return None
    by_subkernel: dict[int, list[int]] = {}
    for result in schedule_results(kernel):
        least = max(min(needs[dump] or 0 for dump in group.candidates) for group in result.groups)
        by_subkernel.setdefault(result.subkernel, []).append(least)
    return max(map(min, by_subkernel.values()))
