"""Watch a launch, and find the first call whose result is not its node's tensor. That takes the final dumps."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascir_dump.analysis.code_lines import nodes_by_line, tensor_variables
from ascir_dump.compiles.finding import Finding
from ascir_dump.interpreter.arithmetic import Array, widened
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.generated.graphs import tile_layout
from ascir_dump.interpreter.generated.machine.core import Frame, TileLayout
from ascir_dump.interpreter.generated.machine.gm import WORKSPACE, Input
from ascir_dump.interpreter.generated.machine.tensors import Tensor
from ascir_dump.interpreter.generated.machine.ub import slot_of
from ascir_dump.interpreter.generated.runner import GeneratedOutputs
from ascir_dump.interpreter.geometry import Tile
from ascir_dump.interpreter.kernel import KernelMemory
from ascir_dump.interpreter.memory import cells_by_port
from ascir_dump.interpreter.outputs import LogicalOutputs, LogicalRunner
from ascir_dump.interpreter.program import Program
from ascir_dump.interpreter.runner import Listener
from ascir_dump.model.ops import Trait
from ascir_dump.readers.cpp.source import CandidateFunction
from ascir_dump.verification.blame import CapturedTensors
from ascir_dump.verification.compare import compare, differing, rounded_in
from ascir_dump.verification.generated.trial import CppCheck, TestLaunch

_WIDEST_GAP = 64  # elements


class _FoundError(Exception):
    def __init__(self, finding: Finding[str]) -> None:
        self.finding = finding


def first_wrong_call(cpp: CppCheck, trial: TestLaunch) -> Finding[str] | None:
    """None if every tile in UB is right, and every Store to the workspace."""
    around, watchers = KernelMemory(cpp.baseline.inputs, trial.sizes), {}
    for candidate, tiling in trial.runner.tilings.items():
        program = Program(cpp.joined.finals[candidate].facts)
        sizes = {name: value for name, value in tiling.fields.items() if name in program.facts.symbols}
        logical = LogicalRunner(program, rounds=True, seed=cpp.baseline.seed).run(sizes, around)
        watchers[candidate.function.name] = _CallChecker(candidate, logical, cpp.code.call_of(candidate).line)
        for port in program.writes:
            around.take_from(logical, port)
    stores = (_wrong_workspace(watcher, cpp.run(trial)) for watcher in watchers.values() if watcher.workspaces)
    try:
        cpp.run(trial, _ByFunction(watchers))
    except _FoundError as found:
        earlier = (store for store in stores if store and (store.line or 0) < (found.finding.line or 0))
        return next(earlier, found.finding)
    return next(filter(None, stores), None)


def _wrong_workspace(watcher: "_CallChecker", run: GeneratedOutputs) -> Finding[str] | None:
    for store, port in watcher.workspaces.items():
        lines = [line for line, node in watcher.nodes.items() if watcher.workspaces.get(node) == port]
        cells = cells_by_port(write for write in run.workspace_writes if write.node in lines).get(WORKSPACE)
        if lines and compare(port, cells, watcher.logical, watcher.tolerance, cover=not watcher.logical.sampled):
            name = watcher.facts.nodes[store].name
            problem = f"`{name}` writes its tiles to other cells of the workspace than it should"
            return Finding([name], problem, line=lines[0])
    return None


@dataclass
class _ByFunction(Listener):
    listeners: Mapping[str, Listener]

    def on_statement(self, frame: Frame) -> None:
        if frame.function in self.listeners:
            self.listeners[frame.function].on_statement(frame)


class _CallChecker(Listener):
    """Compares the operands of each call of one candidate with the tensors of its final dump."""

    def __init__(self, candidate: CandidateFunction, logical: LogicalOutputs, entry_line: int) -> None:
        self.logical = logical
        self.entry_line = entry_line
        self.program, self.facts = logical.program, logical.program.facts
        self.tensors = CapturedTensors(logical)
        self.tolerance = rounded_in([self.facts])
        self.nodes = nodes_by_line(self.facts, candidate.function)
        self.variables = {tensor: name for name, tensor in tensor_variables(self.facts).items()}
        stores = self.program.stores.items()
        self.workspaces = {store: port for store, ports in stores for port in ports if port.kind == "workspace"}
        self._calls: list[tuple[int, int]] = []
        """The line and the node of each call that this core has made."""
        self._core: object = None
        self._was_right: dict[tuple[int, int], bool] = {}
        self._is_after_call = False

    def on_statement(self, frame: Frame) -> None:
        if frame.core is not self._core:
            self._core, self._calls, self._was_right, self._is_after_call = frame.core, [], {}, False
        last = self._calls[-1][1] if self._calls else None
        if self._is_after_call and last is not None:
            for port in range(len(self.facts.nodes[last].outputs)):
                self._was_right[last, port] = self._difference(frame, last, port) is None
        node = self.nodes.get(frame.core.line)
        self._is_after_call = node is not None
        if node is None:
            return
        if node != last:
            self._check_operands(frame, node)
        self._calls.append((frame.core.line, node))

    def _check_operands(self, frame: Frame, reader: int) -> None:
        for edge in self.program.sources(reader):
            producer, port = edge.producer, edge.output or 0
            if self.facts.nodes[producer].op == "Data":
                self._check_argument(frame, producer, reader)
            elif (difference := self._difference(frame, producer, port)) is not None:
                raise _FoundError(self._cause(frame, producer, port, reader, difference))

    def _check_argument(self, frame: Frame, data: int, reader: int) -> None:
        mem, port = self.facts.nodes[data].outputs[0].mem, self.program.ports[data]
        tensor = frame.get(f"global_{mem.tensor_id}") if mem else None
        if isinstance(tensor, Tensor) and isinstance(tensor.storage, Input) and tensor.storage.argument.port != port:
            name, given = self.facts.nodes[reader].name, tensor.storage.argument.port
            problem = f"`{name}` is given {given}, and should read {port}"
            raise _FoundError(Finding([name], problem, line=self.entry_line))

    def _difference(self, frame: Frame, node: int, port: int) -> "_Difference | None":
        """None if the tile is right, or if we cannot tell."""
        y, tensor = self.facts.nodes[node].outputs[port], frame.get(self.variables.get((node, port), ""))
        if not isinstance(tensor, Tensor) or node not in self.tensors.values or not (layout := tile_layout(y, frame)):
            return None
        if y.single and f"{self.variables[node, port]}_ub_scalar" in frame and self._was_right.get((node, port)):
            return None  # it is saved in a variable, and its slot may be used again
        with suppress(CannotRunError):
            found = tensor.read(list(layout.extents.values()), list(layout.strides.values()))
            outer = (axis for axis in self.facts.paths[node] if axis not in layout.extents)
            loops = {axis: frame[axis] for axis in outer if isinstance(frame.get(axis), int)}
            if (expected := self.tensors.in_tile(node, port, Tile(loops, layout.extents))) is not None:
                expected = np.broadcast_to(expected, found.shape)
                if (wrong := differing(found, expected, self.tolerance)).any():
                    return _Difference(tensor, layout, found, expected, wrong)
        return None

    def _cause(self, frame: Frame, producer: int, port: int, reader: int, difference: "_Difference") -> Finding[str]:
        name, read_by = nodes = self.facts.names((producer, reader))
        own = [position for position, (_, node) in enumerate(self._calls) if node == producer]
        if not own:
            line = next((line for line, node in self.nodes.items() if node == producer), frame.core.line)
            return Finding(nodes, f"`{name}` has not been computed when `{read_by}` reads it", line=line)
        line = self._calls[own[-1]][0]
        if slot_of(difference.tensor).is_free:
            problem = f"`{read_by}` reads `{name}` after its slot was freed"
            return Finding([read_by, name], problem, line=frame.core.line)
        if self.facts.nodes[producer].has(Trait.COLLAPSES):
            problem = f"`{name}` has not reduced its tiles to the right result when `{read_by}` reads it"
            return Finding(nodes, problem, line=line)
        if not self._was_right.get((producer, port)):
            return Finding(nodes, f"`{name}` {difference.described(read_by, frame.core.chip.junk)}", line=line)
        for at, node in reversed(self._calls[own[-1] + 1 :]):
            other = frame.get(self.variables.get((node, 0), ""))
            if isinstance(other, Tensor) and _start(other) == _start(difference.tensor):
                writer = self.facts.nodes[node].name
                return Finding([writer, *nodes], f"`{writer}` overwrites `{name}` before `{read_by}` reads it", line=at)
        return Finding(nodes, f"`{name}` no longer holds this tile's values when `{read_by}` reads it", line=line)


def _start(tensor: Tensor) -> tuple[int, int]:
    return id(tensor.storage), tensor.offset


class _Difference(NamedTuple):
    tensor: Tensor
    layout: TileLayout
    found: Array
    expected: Array
    wrong: Array

    def described(self, reader: str, junk: int) -> str:
        """The rest of a sentence about the node that has just computed it."""
        position = np.unravel_index(int(self.wrong.argmax()), self.wrong.shape)
        if moved := self._other_stride(position):
            return moved.format(reader=reader)
        if set(self.found[self.wrong].tobytes()) == {junk}:
            return f"leaves {np.count_nonzero(self.wrong):,} of the {self.wrong.size:,} elements of a tile unwritten"
        found, expected = (widened(np.asarray(values[position])).item() for values in (self.found, self.expected))
        return f"gives {found:.6g} for element {list(map(int, position))} of a tile, and should give {expected:.6g}"

    def _other_stride(self, position: tuple[np.intp, ...]) -> str | None:
        """If the right values are there, at other distances along the axis where the first goes wrong."""
        moving = [dim for dim, index in enumerate(position) if index]
        if len(moving) != 1 or position[moving[0]] != 1:
            return None
        dim, strides, size = moving[0], list(self.layout.strides.values()), self.tensor.element.size
        for stride in range(1, strides[dim] + _WIDEST_GAP):
            moved = [stride if other == dim else own for other, own in enumerate(strides)]
            first = (0,) * dim
            if np.array_equal(self.tensor.read(self.expected.shape, moved)[first], self.expected[first]):
                what = "elements" if strides[dim] == 1 else "rows"
                taken = "packed" if strides[dim] == 1 else f"{strides[dim] * size:,} B apart"
                return f"puts its {what} {stride * size:,} B apart in UB, and `{{reader}}` reads them {taken}"
        return None
