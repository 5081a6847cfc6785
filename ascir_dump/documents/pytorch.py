"""The part of `list` that comes from PyTorch's files: graphs, calls, source lines, buffers and unfused ops."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

from pydantic import Field

from ascir_dump.compiles.inventory import Inventory
from ascir_dump.compiles.kernel import Kernel
from ascir_dump.compiles.pytorch.folder import Direction
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.errors import InputError
from ascir_dump.model.fields import Record
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.readers.inductor.source_lines import SourceLine


class Model(Record):
    folder: str
    direction: Direction | None
    stopped: bool = Field(description="Whether its compile ended before the output code was written.")


class SourceFile(Record):
    file: str
    lines: list[int]


class CallSite(Record):
    line: int | None = Field(description="In output_code.py. null: there is none, and this is the first call.")
    source_lines: list[SourceLine]


class ModelBuffer(Record):
    argument: str = Field(description="Such as in0 or out1.")
    name: str = Field(description="As in output_code.py.")
    dtype: str
    shape: list[str] | None = Field(description="null: the loop IR does not show it.")
    strides: list[str] | None = Field(description="In elements.")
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
        use.buffers = _buffers(pytorch.loop_ir) if pytorch.loop_ir and not pytorch.why_buffers_are_unknown else []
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
    use.calls = None if calls is None else len(calls)
    if calls:
        use.rank = calls[0].line
        use.call_sites = [CallSite(line=call.line, source_lines=kernel.source_of(call)) for call in calls]
    elif kernel.script.loop_ir:
        use.rank = int(found[1]) if (found := re.search(r"%buf(\d{1,9})%", kernel.script.loop_ir[0][1])) else 0
        use.call_sites = [CallSite(line=None, source_lines=first)]


def _buffers(loop_ir: LoopIr) -> list[ModelBuffer]:
    named = [(f"in{number}", name, name) for number, name in enumerate(loop_ir.inputs)]
    named += [(f"out{number}", name, loop_ir.storage(name)) for number, name in enumerate(loop_ir.outputs)]
    buffers = []
    for argument, name, storage in named:
        layout = loop_ir.layouts.get(name)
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
    """A compile may stop before its first kernel. Then only its schedule shows that it began."""
    folders = {*(kernel.model for kernel in inventory.kernels), *(model for model in inventory.models if model.stopped)}
    ordered = sorted(filter(None, folders), key=lambda folder: _compile_order(folder.path))
    return [Model(folder=folder.path, direction=folder.direction, stopped=folder.stopped) for folder in ordered]


def _compile_order(folder: str) -> tuple[str, int, str]:
    """A folder's name ends in a counter of the process."""
    counter = re.search(r"\.(\d{1,9})$", folder)
    return os.path.dirname(folder), int(counter[1]) if counter else 0, folder


def unfused_ops(inventory: Inventory) -> list[Unfused]:
    by_reason: dict[str, Counter[str]] = {}
    for fallback in (fallback for file in inventory.files.values() for fallback in file.contents.fallbacks):
        by_reason.setdefault(fallback.reason, Counter())[fallback.op] += fallback.times
    groups = sorted(by_reason.items(), key=lambda group: group[1].total(), reverse=True)
    return [Unfused(reason=reason, ops=dict(ops.most_common())) for reason, ops in groups]
