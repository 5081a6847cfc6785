"""The level `call`: whether each call in `output_code.py` hands the kernel what the loop IR works on.

A kernel goes tile by tile, on many cores. So only the step that writes a cell can be sure to read it in time.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascir_dump.compiles import Finding
from ascir_dump.compiles.pytorch.folder import SCHEDULE, ModelFolder
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.compiles.pytorch.storage import FollowedCall, Pointer
from ascir_dump.engines import Geometry, Port, Strided
from ascir_dump.engines.loop_ir.runner import buffers_by_port
from ascir_dump.engines.memory import addresses, indexes_at, span
from ascir_dump.errors import CannotRunError
from ascir_dump.model import dtypes
from ascir_dump.model.names import OUTPUT_CODE
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.readers.inductor.output_code import KernelCall, Route
from ascir_dump.verification.levels.front_end import disagreement
from ascir_dump.verification.pytorch.blame import described_fault
from ascir_dump.verification.pytorch.comparison import ScriptCheck, shapes_to_try
from ascir_dump.verification.pytorch.script import Script, ScriptNode, script_of
from ascir_dump.verification.trial import LevelResult, Trial
from ascir_dump.words import bindings_text, count, listing

_MOST_ADDRESSES = 2**22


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
    """It waits for the script to be right for the loop IR in its docstring. Calls that go wrong alike are one fault."""
    kernel, folder, front_end = trial.kernel.pytorch, trial.kernel.files.model, trial.state("front-end")
    if not (trial.is_first and kernel and folder) or trial.against is not None or trial.kernel.settings.graph:
        return LevelResult(is_there=False)
    result, file = LevelResult(), folder.file(OUTPUT_CODE)
    if folder.output_code is None and OUTPUT_CODE not in folder.problems:
        result.cannot_tell(
            folder.path, f"its calls are not judged: there is no {OUTPUT_CODE}, as after a compile that stopped"
        )
        return result
    if front_end != "agrees":
        return LevelResult(is_there=front_end != "absent", is_complete=False, inherits=front_end == "differs")
    with result.judging(file):
        _refuse_holes(folder, kernel)
        script = script_of(kernel, trial.seed)
        judged: list[object] = [(kernel.loop_ir and kernel.loop_ir.computation, kernel.sizes and kernel.sizes.meanings)]
        for call in kernel.calls or ():
            with result.judging(file):
                if (finding := _first_finding(kernel, script, call, folder, judged)) is None:
                    continue
                if kernel.script.from_torch_npu:
                    raise CannotRunError(f"we cannot follow how torch_npu wires the call in line {call.line}")
                fault = described_fault(kernel, finding, call)
                result.faults += [] if any(other.nodes == fault.nodes for other in result.faults) else [fault]
    return result


def _refuse_holes(folder: ModelFolder, kernel: PyTorchKernel) -> None:
    calls, followed = kernel.calls, folder.followed_calls
    for name in (name for name in (OUTPUT_CODE, SCHEDULE) if name in folder.problems):
        raise folder.problems[name]
    if not calls:
        raise CannotRunError(f"{OUTPUT_CODE} does not call it")
    if folder.schedule is None:
        raise CannotRunError(f"{SCHEDULE} is missing, and only that says what each call works on")
    if not all(call.line in folder.loop_irs and call.line in followed for call in calls):
        raise CannotRunError(f"the kernels of {SCHEDULE} are not those that {OUTPUT_CODE} calls")


def _first_finding(
    kernel: PyTorchKernel, script: Script, call: KernelCall, folder: ModelFolder, judged: list[object]
) -> Finding[ScriptNode] | None:
    parameters = kernel.wrapper.parameters
    if len(call.arguments) != len(parameters):
        given = count(len(call.arguments), "argument")
        return Finding(
            (), f"it passes {given}, and the kernel's C++ wrapper takes {len(parameters)}: {listing(parameters)}"
        )
    for route in kernel.wrapper.routes:
        check = _CallCheck(kernel, script, call, route, folder.loop_irs[call.line], folder.followed_calls[call.line])
        if finding := next(check.findings(judged), None):
            return finding
    return None


@dataclass
class _CallCheck:
    """One call, along one way through the wrapper."""

    kernel: PyTorchKernel
    script: Script
    call: KernelCall
    route: Route
    loop_ir: LoopIr
    followed: FollowedCall

    def __post_init__(self) -> None:
        self.sizes = self.kernel.sizes_of(self.call, self.route)
        self.buffers = buffers_by_port(self.loop_ir)
        self.pointers: dict[Port, Pointer] = {}

    def findings(self, judged: list[object]) -> Iterator[Finding[ScriptNode]]:
        """Only the first counts: each check relies on those before it."""
        yield from self._counts()
        yield from self._buffers()
        if (key := (self.loop_ir.computation, self.sizes.meanings)) not in judged:
            judged.append(key)
            yield from self._numbers()
        traced = {name: meaning.as_int(self.sizes.traced) for name, meaning in self.sizes.meanings.items()}
        accesses = {port: [self._access(node, port, traced) for node in self._users(port)] for port in self.buffers}
        yield from self._bounds(accesses, traced)
        yield from self._aliases(accesses)

    def _counts(self) -> Iterator[Finding[ScriptNode]]:
        inputs, outputs = (len(self.script.ports(kind)) for kind in ("in", "out"))
        takes = f"the kernel takes {count(inputs, 'input')} and {count(outputs, 'output')}"
        if len(self.route.pointers) != inputs + outputs:
            yield Finding((), f"the C++ wrapper hands over {count(len(self.route.pointers), 'tensor')}, and {takes}")
        if (len(self.loop_ir.inputs), len(self.loop_ir.outputs)) != (inputs, outputs):
            yield Finding((), f"its loop IR works on {listing(self.buffers.values())}, and {takes}")
        if lacking := [name for name in self.kernel.symbols if name not in self.sizes.meanings]:
            yield Finding((), f"the C++ wrapper does not hand {listing(lacking)} to the tiling code")

    def _buffers(self) -> Iterator[Finding[ScriptNode]]:
        for (port, name), position in zip(self.buffers.items(), self.route.pointers, strict=True):
            nodes, argument = self.script.declarations(port), self.call.arguments[position].text
            gets = f"{port} gets {argument}, through the wrapper's {self.kernel.wrapper.parameters[position]}"
            pointer, right = self.followed.arguments[position], self.followed.buffers.get(name)
            if pointer is None and self.call.arguments[position].name:
                yield Finding(nodes, f"{gets}, and that name holds no tensor by then")
            if pointer is None or right is None:
                raise CannotRunError(f"we cannot follow {argument if right else name} to line {self.call.line}")
            if pointer != right:
                verb = "reads" if port.kind == "in" else "writes"
                yield Finding(nodes, f"{gets}, and the loop IR {verb} {self.loop_ir.storage(name)} there")
            if port.kind == "in" and name in self.followed.overwritten:
                other, line = self.followed.overwritten[name]
                yield Finding(nodes, f"{port} is {name}, and the call in line {line} has put {other} in its memory")
            self.pointers[port] = pointer

    def _numbers(self) -> Iterator[Finding[ScriptNode]]:
        """Equal kernels share one script. This call has another loop IR than the first, or other sizes."""
        named = {name for meaning in self.sizes.meanings.values() for name in meaning.symbols}
        if unknown := sorted(named - {*self.sizes.traced, *self.loop_ir.symbols}):
            raise CannotRunError(f"we cannot follow the size {unknown[0]} to line {self.call.line}")
        shapes = shapes_to_try(self.loop_ir, self.sizes, {})
        if finding := disagreement(ScriptCheck(self.script, self.loop_ir), shapes):
            sizes = ", ".join(f"{name}={meaning}" for name, meaning in self.sizes.meanings.items())
            start = f"with {sizes}, the kernel" if sizes else "the kernel"
            yield finding._replace(message=f"{start} does not compute this call's loop IR: {finding.message}")

    def _users(self, port: Port) -> list[ScriptNode]:
        return list(self.script.loads(port)) if port.kind == "in" else self.script.stores(port)

    def _access(self, node: ScriptNode, port: Port, sizes: dict[str, int]) -> Access:
        geometry = Geometry(node.program.facts, sizes)
        if (place := geometry.strided(node.number)) is None:
            raise CannotRunError(f"`{node.name}` has not one stride for each axis")
        place = place._replace(offset=place.offset + self.pointers[port].offset)
        return Access(node, tuple(geometry.shape(node.number)), place)

    def _bounds(self, accesses: dict[Port, list[Access]], sizes: dict[str, int]) -> Iterator[Finding[ScriptNode]]:
        for port, name in self.buffers.items():
            if (layout := self.followed.layouts.get(self.pointers[port].base)) is None:
                raise CannotRunError(f"we do not know how large {name} is in line {self.call.line}")
            widths = [dtypes.bits(dtype) or 8 for dtype in (layout.dtype, self.loop_ir.dtype(name))]
            room = layout.elements(self.sizes.traced) * widths[0] // widths[1]
            for access in accesses[port]:
                low, high = span(access.place)
                if low < 0 or high >= room:
                    touches = f"`{access.node.name}` touches element {low if low < 0 else high:,}"
                    at = f", at {bindings_text(sizes)}" if sizes else ""
                    yield Finding(
                        [access.node], f"{touches} of the memory of {name}, which has {room:,}{at}", sizes=sizes
                    )

    def _aliases(self, accesses: dict[Port, list[Access]]) -> Iterator[Finding[ScriptNode]]:
        outputs = [port for port in self.buffers if port.kind == "out"]
        shared = [
            (read, written)
            for read in self.buffers.keys() - set(outputs)
            for written in outputs
            if self.pointers[read].storage == self.pointers[written].storage
        ]
        for read, written in sorted(shared):
            source, target = self.buffers[read], self.loop_ir.storage(self.buffers[written])
            if self.pointers[read].base != self.pointers[written].base:
                raise CannotRunError(f"{source} may be a view of {target}, and the folder does not say where it starts")
            if source in self.loop_ir.read_after_change:
                continue
            for load, store in ((load, store) for load in accesses[read] for store in accesses[written]):
                if overtakes(store, load, self.script):
                    alias = "" if source == target else f", through {source}, which shares its memory"
                    problem = f"`{store.node.name}` writes cells of {target} that `{load.node.name}` still has to read"
                    yield Finding([load.node, store.node], f"{problem}{alias}")
