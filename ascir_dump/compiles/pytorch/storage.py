"""Follow a model's buffers through `output_code.py`: which names share memory, and what each call writes over.

The loop IR gives each buffer a name of its own. The output code puts many of them in one allocation, one after another.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from ascir_dump.readers.inductor.index import Layout
from ascir_dump.readers.inductor.loop_ir import Buffer, LoopIr, Schedule
from ascir_dump.readers.inductor.output_code import Deleted, KernelCall, Made, Operand, OutputCode, Renamed

_KEEP_THE_START = re.compile(r"aten\.(t|transpose|permute|view|_unsafe_view|expand|squeeze|unsqueeze|alias|detach)\.")


class Pointer(NamedTuple):
    """Where a tensor starts, at the traced sizes."""

    storage: str
    """The first name of its memory."""
    base: str
    """What `offset` counts from. That is the storage, unless a library has made a view that starts who knows where."""
    offset: int = 0


class FollowedCall(NamedTuple):
    arguments: list[Pointer | None]
    """Where each argument lies. None for a size, and for a name that is deleted or was never given a tensor."""
    buffers: dict[str, Pointer]
    """Where the buffers of its loop IR lie."""
    overwritten: dict[str, tuple[str, int]]
    """The buffers that it loads and that are gone by then, each with the one in its place and that call's line."""
    layouts: dict[str, Layout]
    """The layout of the base of each of the model's pointers."""
    stale: dict[str, int]
    """The transposed copies whose source has been changed since, with the line of that call."""


def follow_calls(code: OutputCode, schedule: Schedule | None, loop_irs: dict[int, LoopIr]) -> dict[int, FollowedCall]:
    follower, followed = _Follower(code, schedule or Schedule([], [])), {}
    for event in code.events:
        match event:
            case Made(name, allocation):
                follower.make(name, allocation)
            case Renamed(name, source) if pointer := follower.pointer(source):
                follower.bind(name, pointer)
                follower.copies |= {name: pointer} if source.copy else {}
            case Deleted(name):
                follower.live.discard(name)
            case KernelCall(line=line, arguments=arguments):
                followed[line] = follower.call(arguments, loop_irs.get(line, LoopIr([])), line)
    return followed


class _Follower:
    def __init__(self, code: OutputCode, schedule: Schedule) -> None:
        self.sizes = code.traced
        self.makers = {name: node for node in schedule.nodes for name in node.buffers}
        self.of_kernels = {name for kernel in schedule.kernels for name in kernel.buffers}
        self.layouts = {name: layout for node in schedule.nodes for name, layout in node.layouts.items()}
        self.homes: dict[str, Pointer] = {}
        """Where each name pointed last, deleted or not."""
        self.live: set[str] = set()
        self.tenants: dict[str, set[str]] = defaultdict(set)
        """The buffers whose values each storage holds."""
        self.overwritten: dict[str, tuple[str, int]] = {}
        self.copies: dict[str, Pointer] = {}
        """The source of each transposed copy, which is followed in its place."""
        self.stale: dict[str, int] = {}

    def buffer(self, name: str) -> Buffer:
        return self.makers[name].buffers[name] if name in self.makers else Buffer([], [], [])

    def pointer(self, operand: Operand) -> Pointer | None:
        if operand.name is None or operand.name not in self.live:
            return None
        start = self.homes[operand.name]
        return start._replace(offset=start.offset + operand.offset.as_int(self.sizes))

    def bind(self, name: str, pointer: Pointer) -> None:
        self.homes[name] = pointer
        self.live.add(name)
        if name not in self.of_kernels:
            self.tenants[pointer.storage].add(name)
        # A library's result is described under the name that it gets next.
        if name in self.layouts and not pointer.offset:
            self.layouts.setdefault(pointer.base, self.layouts[name])

    def make(self, name: str, allocation: Layout | None) -> None:
        viewed = next((other for other in self.buffer(name).aliases if other in self.homes), None)
        if allocation:
            self.layouts[name] = allocation
        if allocation or viewed is None:
            self.bind(name, Pointer(name, name))
        elif self._starts_with(name, viewed):
            self.bind(name, self.homes[viewed])
        else:
            self.bind(name, Pointer(self.homes[viewed].storage, name))

    def _starts_with(self, view: str, viewed: str) -> bool:
        """Whether a view starts where its tensor does. A reshape is sure to only if that lies in C order."""
        op = self.makers[view].field("node.kernel") or ""
        if "aten.reshape." in op and viewed in self.layouts:
            return self.layouts[viewed].is_in_c_order(self.sizes)
        return bool(_KEEP_THE_START.search(op))

    def home(self, name: str) -> Pointer | None:
        seen = set()
        while name not in seen and (mutated := self.buffer(name).mutations):
            seen.add(name)
            name = mutated[0]
        return self.homes.get(name)

    def call(self, arguments: list[Operand], loop_ir: LoopIr, line: int) -> FollowedCall:
        homes = {name: home for name in (*loop_ir.inputs, *loop_ir.outputs) if (home := self.home(name))}
        gone = {name: self.overwritten[name] for name in loop_ir.inputs if name in self.overwritten}
        stale = dict(self.stale)
        for name in loop_ir.outputs:
            if loop_ir.storage(name) != name:
                self.stale |= {copy: line for copy, source in self.copies.items() if source == homes.get(name)}
            if name in homes and name in loop_ir.layouts and loop_ir.layouts[name].owns:
                self.overwritten |= dict.fromkeys(self.tenants.pop(homes[name].storage, ()), (name, line))
            if name in homes:
                self.tenants[homes[name].storage].add(name)
        return FollowedCall(list(map(self.pointer, arguments)), homes, gone, self.layouts, stale)
