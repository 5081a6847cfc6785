"""The level `call`: whether each call in `output_code.py` hands the kernel what the loop IR works on.

A kernel goes tile by tile, on many cores. So only the step that writes a cell can be sure to read it in time.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from ascir_dump.compiles import Finding
from ascir_dump.compiles.programs import wired_program
from ascir_dump.compiles.pytorch.folder import SCHEDULE
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.compiles.pytorch.storage import FollowedCall, Pointer
from ascir_dump.compiles.pytorch.wiring import Wiring, copies_in
from ascir_dump.engines import Geometry, Port, Strided
from ascir_dump.engines.loop_ir.runner import buffers_by_port
from ascir_dump.engines.memory import addresses, indexes_at, span
from ascir_dump.errors import CannotRunError
from ascir_dump.expr import Bindings
from ascir_dump.model import dtypes
from ascir_dump.model.names import OUTPUT_CODE
from ascir_dump.readers.inductor.index import Sizes
from ascir_dump.readers.inductor.output_code import KernelCall
from ascir_dump.readers.inductor.wrapper import Route
from ascir_dump.verification.pytorch.blame import described_fault, disagreement, own_finding
from ascir_dump.verification.pytorch.comparison import shapes_to_try
from ascir_dump.verification.pytorch.script import Script, ScriptNode, script_of, with_meanings
from ascir_dump.verification.trial import LevelResult, Trial
from ascir_dump.words import count, listing

_MOST_ADDRESSES = 2**22
_Known = dict[str, Finding[ScriptNode] | None]
"""What the numbers of earlier calls have shown."""


class Access(NamedTuple):
    """A Load or a Store, with its place counted from the start of the memory."""

    node: ScriptNode
    axes: tuple[str, ...]
    place: Strided

    @property
    def steps(self) -> tuple[int, dict[str, int]]:
        moving = zip(self.axes, self.place.strides, strict=True)
        return self.place.offset, {axis: stride for axis, stride in moving if stride}


def overtakes(store: Access, load: Access, script: Script) -> bool:
    first, second = (script.programs.index(access.node.program) for access in (load, store))
    (low, high), (start, end) = span(load.place), span(store.place)
    if first < second or high < start or end < low or (first == second and load.steps == store.steps):
        return False
    read = load.place.distinct
    if math.prod(read.shape) <= _MOST_ADDRESSES:
        return _meets(store, load, read, first == second)
    corner = max(int(_MOST_ADDRESSES ** (1 / len(read.shape))), 1)
    if _meets(store, load, read._replace(shape=tuple(min(n, corner) for n in read.shape)), first == second):
        return True
    names = f"`{store.node.name}` and `{load.node.name}`"
    raise CannotRunError(f"{names} share memory, and are too large to tell whether they share cells")


def _meets(store: Access, load: Access, read: Strided, in_one_graph: bool) -> bool:
    """Whether one of these cells is written, by another step than the one that reads it."""
    written_at, clash = indexes_at(store.place, addresses(read))
    if not in_one_graph:
        return bool(clash.any())
    read_at = dict(zip(load.axes, np.indices(read.shape, sparse=True), strict=True))
    same_step = np.ones(clash.shape, np.bool_)
    for axis, index in zip(store.axes, written_at, strict=True):
        if (axis in load.steps[1]) != (axis in store.steps[1]):
            return bool(clash.any())
        if axis in store.steps[1]:
            same_step &= index == read_at[axis]
    return bool((clash & ~same_step).any())


def judge(trial: Trial) -> LevelResult:
    """Judges each call, if the script agrees with its own loop IR. Calls that go wrong alike are one fault."""
    kernel, folder, front_end = trial.kernel.pytorch, trial.kernel.files.model, trial.state("front-end")
    if not (trial.judges_pytorch and kernel and folder):
        return LevelResult(is_there=False)
    result, file = LevelResult(), folder.file(OUTPUT_CODE)
    if folder.output_code is None and OUTPUT_CODE not in folder.problems:
        reason = f"its calls are not judged: there is no {OUTPUT_CODE}, as after a compile that stopped"
        result.cannot_tell(folder.path, reason)
        return result
    if folder.output_code and kernel.name in folder.output_code.pre_kernels:
        return LevelResult(is_there=False)  # its calls are a part of those that read its copies
    if front_end != "agrees":
        return LevelResult(is_there=front_end != "absent", is_complete=False, inherits=front_end == "differs")
    with result.judging(file):
        if OUTPUT_CODE in folder.problems:
            raise folder.problems[OUTPUT_CODE]
        if not kernel.calls:
            raise CannotRunError(f"{OUTPUT_CODE} does not call it")
        judged: _Known = {_key(kernel.wirings[0], kernel.sizes): None} if len(kernel.wirings) == 1 else {}
        for call in kernel.calls:
            with result.judging(file):
                if finding := own_finding(kernel, judged_call(kernel, call, trial.seed, judged, result)):
                    fault = described_fault(kernel, finding, call)
                    result.faults += [] if any(other.nodes == fault.nodes for other in result.faults) else [fault]
    return result


def judged_call(
    kernel: PyTorchKernel, call: KernelCall, seed: int, known: _Known | None, result: LevelResult
) -> Finding[ScriptNode] | None:
    """Gives the first fault of a call. With no `known`, only its numbers are judged."""
    folder = kernel.folder
    assert folder
    followed, parameters = folder.followed_calls, kernel.wrapper.parameters
    for name in (name for name in (OUTPUT_CODE, SCHEDULE) if name in folder.problems):
        raise folder.problems[name]
    if folder.schedule is None:
        raise CannotRunError(f"{SCHEDULE} is missing, and only that says what each call works on")
    if call.line not in folder.loop_irs or call.line not in followed:
        raise CannotRunError(f"the kernels of {SCHEDULE} are not those that {OUTPUT_CODE} calls")
    if len(call.arguments) != len(parameters):
        takes = f"the kernel's C++ wrapper takes {len(parameters)}: {listing(parameters)}"
        return Finding((), f"it passes {count(len(call.arguments), 'argument')}, and {takes}")
    if call.undefined and known is not None:
        return Finding((), f"it passes {call.undefined[0]}, which {OUTPUT_CODE} never defines, and raises a NameError")
    scheduled = folder.loop_irs[call.line]
    for route in kernel.wrapper.routes:
        ways = filter(None, [kernel.as_called(call, route), kernel.as_written(scheduled)])
        finding = Finding[ScriptNode]((), f"it does not pass what its loop IR loads: {listing(scheduled.loaded)}")
        for loop_ir in {way.numbering: way for way in ways}.values():
            wiring = Wiring(loop_ir, copies_in(call, route))
            check = _CallCheck(kernel, script_of(kernel, wiring, seed), call, route, followed[call.line], result)
            if (first := next(check.findings(known), None)) is None:
                break
            finding = first
        else:
            return finding
    return None


def _key(wiring: Wiring, sizes: Sizes | None) -> str:
    """Gives a key that is equal for two calls that give the same numbers."""
    return repr((wiring.loop_ir.computation, wiring.copies, sizes and sorted(sizes.meanings.items())))


@dataclass
class _CallCheck:
    """One call, along one way through the wrapper."""

    kernel: PyTorchKernel
    script: Script
    call: KernelCall
    route: Route
    followed: FollowedCall
    result: LevelResult

    def __post_init__(self) -> None:
        self.loop_ir = self.script.loop_ir
        self.sizes = self.kernel.sizes_of(self.call, self.route)
        self.buffers = buffers_by_port(self.loop_ir)
        self.pointers: dict[Port, Pointer] = {}

    def findings(self, known: _Known | None) -> Iterator[Finding[ScriptNode]]:
        """Yields the faults of the call. Only the first counts, as each check relies on those before it."""
        yield from self._counts()
        if known is None:
            yield from filter(None, [self._numbers()])
            return
        yield from self._buffers()
        if (key := _key(Wiring(self.loop_ir, copies_in(self.call, self.route)), self.sizes)) not in known:
            known[key] = self._numbers()
        if finding := known[key]:
            sizes = ", ".join(f"{name}={meaning}" for name, meaning in self.sizes.meanings.items())
            start = f"with {sizes}, the kernel" if sizes else "the kernel"
            yield finding._replace(message=f"{start} does not compute this call's loop IR: {finding.message}")
        traced = with_meanings(self.sizes.traced, self.sizes.meanings)
        yield from self._bounds(traced)
        yield from self._aliases(traced)

    def _counts(self) -> Iterator[Finding[ScriptNode]]:
        ports = {port for graph in self.kernel.graphs for port in wired_program(graph.facts, {}).ports.values()}
        inputs, outputs = (sum(port.kind == kind for port in ports) for kind in ("in", "out"))
        takes = f"the kernel takes {count(inputs, 'input')} and {count(outputs, 'output')}"
        if len(self.route.pointers) != inputs + outputs:
            yield Finding((), f"the C++ wrapper hands over {count(len(self.route.pointers), 'tensor')}, and {takes}")
        if (len(self.loop_ir.inputs), len(self.loop_ir.outputs)) != (inputs, outputs):
            yield Finding((), f"its loop IR works on {listing(self.buffers.values())}, and {takes}")
        if lacking := [name for name in self.kernel.symbols if name not in self.sizes.meanings]:
            yield Finding((), f"the C++ wrapper does not hand {listing(lacking)} to the tiling code")

    def _buffers(self) -> Iterator[Finding[ScriptNode]]:
        for (port, name), position in zip(self.buffers.items(), self.route.pointers, strict=True):
            argument = self.call.arguments[position]
            nodes = [node for node in self.script.declarations(port) if node.program not in self.script.transposers]
            gets = f"{port} gets {argument.text}, through the wrapper's {self.kernel.wrapper.parameters[position]}"
            pointer, right = self.followed.arguments[position], self.followed.buffers.get(name)
            if pointer is None and argument.name:
                yield Finding(nodes, f"{gets}, and that name holds no tensor by then")
            if pointer is None or right is None:
                raise CannotRunError(f"we cannot follow {argument.text if right else name} to line {self.call.line}")
            if pointer != right:
                verb = "reads" if port.kind == "in" else "writes"
                yield Finding(nodes, f"{gets}, and the loop IR {verb} {self.loop_ir.storage(name)} there")
            if port.kind == "in" and name in self.followed.overwritten:
                other, line = self.followed.overwritten[name]
                yield Finding(nodes, f"{port} is {name}, and the call in line {line} has put {other} in its memory")
            if changed := self.followed.stale.get(argument.text):
                yield Finding(nodes, f"{gets}, a copy of {name} from before the call in line {changed} changed that")
            self.pointers[port] = pointer

    def _numbers(self) -> Finding[ScriptNode] | None:
        """Compares the script with this call's loop IR and sizes. Equal kernels share the script of the first."""
        named = {name for meaning in self.sizes.meanings.values() for name in meaning.symbols}
        if unknown := sorted(named - {*self.sizes.traced, *self.loop_ir.symbols}):
            raise CannotRunError(f"we cannot follow the size {unknown[0]} to line {self.call.line}")
        return disagreement(self.script, shapes_to_try(self.loop_ir, self.sizes, {}), self.result)

    def _users(self, port: Port) -> list[ScriptNode]:
        return list(self.script.loads(port)) if port.kind == "in" else self.script.stores(port)

    def _accesses(self, port: Port, sizes: Bindings) -> Iterator[Access]:
        for node in self._users(port):
            if (place := self.script.place(node, sizes)) is None:
                raise CannotRunError(f"`{node.name}` does not have one stride for each axis")
            axes = Geometry(node.program.facts, self.script.sizes_of(node.program, sizes)).shape(node.number)
            yield Access(node, tuple(axes), place._replace(offset=place.offset + self.pointers[port].offset))

    def _bounds(self, sizes: Bindings) -> Iterator[Finding[ScriptNode]]:
        for port, name in self.buffers.items():
            if (layout := self.followed.layouts.get(self.pointers[port].base)) is None:
                raise CannotRunError(f"we do not know how large {name} is in line {self.call.line}")
            widths = [dtypes.bits(dtype) or 8 for dtype in (layout.dtype, self.loop_ir.dtype(name))]
            room = layout.elements(self.sizes.traced) * widths[0] // widths[1]
            for node in self._users(port):
                yield from self.script.outside(node, sizes, self.pointers[port].offset, room, name)
        for program, transposer in self.script.transposers.items():
            room = transposer.allocation.elements(self.script.sizes_of(program, sizes)) if transposer.allocation else 0
            for load in (load for copy in program.writes for load in self.script.loads(copy)):
                yield from self.script.outside(load, sizes, 0, room, "its transposed copy")

    def _aliases(self, sizes: Bindings) -> Iterator[Finding[ScriptNode]]:
        outputs = [port for port in self.buffers if port.kind == "out"]
        for read, written in sorted(product(self.buffers.keys() - set(outputs), outputs)):
            if self.pointers[read].storage != self.pointers[written].storage:
                continue
            source, target = self.buffers[read], self.loop_ir.storage(self.buffers[written])
            if self.pointers[read].base != self.pointers[written].base:
                raise CannotRunError(f"{source} may be a view of {target}, and the folder does not say where it starts")
            if source in self.loop_ir.read_after_change:
                continue
            for load, store in product(self._accesses(read, sizes), self._accesses(written, sizes)):
                if overtakes(store, load, self.script):
                    alias = "" if source == target else f", through {source}, which shares its memory"
                    problem = f"`{store.node.name}` writes cells of {target} that `{load.node.name}` still has to read"
                    yield Finding([load.node, store.node], f"{problem}{alias}")
