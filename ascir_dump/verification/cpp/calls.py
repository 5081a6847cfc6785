"""Watch a launch, and find the first call whose result is not its node's tensor, or a loop with a wrong count.

With no dumps, nothing tells how a tile lies in UB. The suspect is then the graph's first node that has values which
no call has ever left there.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascir_dump.analysis.code_lines import nodes_by_line, tensor_variables
from ascir_dump.compiles import Finding
from ascir_dump.engines import REAL, Array, Listener, Program, Tile
from ascir_dump.engines.arithmetic import widened
from ascir_dump.engines.cpp.machine.core import Frame, TileLayout
from ascir_dump.engines.cpp.machine.gm import WORKSPACE, Input
from ascir_dump.engines.cpp.machine.tensors import Tensor
from ascir_dump.engines.cpp.machine.ub import Slot, elements_to_end, slot_of
from ascir_dump.engines.cpp.runner import GeneratedOutputs
from ascir_dump.engines.graph.runner import LogicalOutputs, LogicalRunner
from ascir_dump.engines.kernel import KernelMemory
from ascir_dump.engines.memory import cells_by_port
from ascir_dump.errors import CannotRunError
from ascir_dump.model import Trait
from ascir_dump.model.ops import COMPARISONS
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.functions import VECTOR_FUNCTION
from ascir_dump.readers.cpp.source import CandidateFunction, KernelSource
from ascir_dump.verification.blame import CapturedTensors
from ascir_dump.verification.compare import compare, differing, rounded_in
from ascir_dump.verification.cpp.launches import CppCheck, TestLaunch, tile_layout
from ascir_dump.words import count

_WIDEST_GAP = 64  # elements
_MOST_KEPT = 2**23  # elements
_SPELLED = {"Load": "datacopy", "Maximum": "max", "Minimum": "min", "Mean": "muls", "Select": "where"}
_SPELLED |= dict.fromkeys(COMPARISONS, "compare")


class _FoundError(Exception):
    def __init__(self, finding: Finding[str]) -> None:
        self.finding = finding


def first_wrong_call(cpp: CppCheck, trial: TestLaunch) -> Finding[str] | None:
    """Finds the first call that leaves a wrong tile in UB, or stores wrong cells to the workspace."""
    around, watchers = KernelMemory(cpp.baseline.inputs, trial.sizes), {}
    for candidate, tiling in trial.runner.tilings.items():
        program = cpp.baseline.shortened(Program(cpp.joined.finals[candidate].facts))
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
        """Compares a tile in UB with its node's tensor. It gives None if they agree, or if we cannot tell."""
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
        made = [position for position, (_, node) in enumerate(self._calls) if node == producer]
        if not made:
            line = next((line for line, node in self.nodes.items() if node == producer), frame.core.line)
            return Finding(nodes, f"`{name}` has not been computed when `{read_by}` reads it", line=line)
        line = self._calls[made[-1]][0]
        if slot_of(difference.tensor).is_free:
            problem = f"`{read_by}` reads `{name}` after its slot was freed"
            return Finding([read_by, name], problem, line=frame.core.line)
        if self.facts.nodes[producer].has(Trait.COLLAPSES):
            problem = f"`{name}` has not reduced its tiles to the right result when `{read_by}` reads it"
            return Finding(nodes, problem, line=line)
        if not self._was_right.get((producer, port)):
            return Finding(nodes, f"`{name}` {difference.described(read_by, frame.core.chip.junk)}", line=line)
        for at, node in reversed(self._calls[made[-1] + 1 :]):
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
        """Gives the rest of a sentence about the node that has just computed it."""
        position = np.unravel_index(int(self.wrong.argmax()), self.wrong.shape)
        if moved := self._other_stride(position, reader):
            return moved
        if set(self.found[self.wrong].tobytes()) == {junk}:
            return f"leaves {np.count_nonzero(self.wrong):,} of the {self.wrong.size:,} elements of a tile unwritten"
        found, expected = (widened(np.asarray(values[position])).item() for values in (self.found, self.expected))
        return f"gives {found:.6g} for element {list(map(int, position))} of a tile, and should give {expected:.6g}"

    def _other_stride(self, position: tuple[np.intp, ...], reader: str) -> str | None:
        """Words the fault if the right values are there, but at other distances along one axis."""
        moving = [dim for dim, index in enumerate(position) if index]
        if len(moving) != 1 or position[moving[0]] != 1:
            return None
        dim, strides, size = moving[0], list(self.layout.strides.values()), self.tensor.element.size
        for stride in range(1, strides[dim] + _WIDEST_GAP):
            moved = [stride if other == dim else step for other, step in enumerate(strides)]
            first = (0,) * dim
            if np.array_equal(self.tensor.read(self.expected.shape, moved)[first], self.expected[first]):
                what = "elements" if strides[dim] == 1 else "rows"
                taken = "packed" if strides[dim] == 1 else f"{strides[dim] * size:,} B apart"
                return f"puts its {what} {stride * size:,} B apart in UB, and `{reader}` reads them {taken}"
        return None


def first_lost_values(cpp: CppCheck, trial: TestLaunch) -> Finding[str] | None:
    if (exact := cpp.baseline.graph) is None or exact.sampled:
        return None
    results = _Results(cpp)
    if cpp.run(trial, results).sampled or results.kept > _MOST_KEPT:
        return None
    tensors, facts = CapturedTensors(exact.rerun(REAL)), exact.program.facts
    by_line = {line: np.unique(np.concatenate(parts)) for line, parts in sorted(results.by_line.items())}
    rtol, source = rounded_in([facts]).rtol / 2, cpp.code.source
    in_ub = np.unique(np.concatenate([np.zeros(0), *by_line.values()]))
    unexplained = {op: [line for line in by_line if _computes(source.calls_at(line), op)] for op in facts.ops}
    for index in exact.program.order:
        if index not in tensors.values or (node := facts.nodes[index]).kind in ("buffer", "store"):
            continue
        wanted, calls = np.unique(_finite(tensors.values[index][0].array)), unexplained[node.op]
        if calls and (lost := np.count_nonzero(~_are_among(wanted, in_ub, rtol))):
            shares = {line: round(float(_are_among(wanted, by_line[line], rtol).mean()), 1) for line in calls}
            message = f"{lost:,} of the {wanted.size:,} distinct values of `{node.name}` never appear in UB"
            return Finding([node.name], message, line=max(shares, key=shares.__getitem__))
        if explained := next((line for line in calls if _are_among(wanted, by_line[line], rtol).all()), None):
            calls.remove(explained)
    return None


def _computes(calls: Iterable[syntax.Call], op: str) -> bool:
    """Whether one of these calls is named after the op. A node that a pass has replaced has none, and is not missed."""
    stem = _SPELLED.get(op, op.lower().removesuffix("toint"))
    return any(call.bare_name.lower().removeprefix("reduce").startswith(stem) for call in calls)


def _finite(values: Array) -> Array:
    with np.errstate(all="ignore"):
        values = widened(values).astype(np.float64).ravel()
    return np.asarray(values[np.isfinite(values)])


def _are_among(wanted: Array, values: Array, rtol: float) -> Array:
    """Mask of the wanted values that lie near one of these sorted ones."""
    margin = rtol * np.abs(wanted)
    return np.asarray(np.searchsorted(values, wanted - margin) < np.searchsorted(values, wanted + margin, "right"))


class _Results(Listener):
    """Keeps what each statement has left in its destination."""

    def __init__(self, cpp: CppCheck) -> None:
        self.source = cpp.code.source
        self.by_line: dict[int, list[Array]] = {}
        self.kept = 0
        self._destinations: dict[int, str] = {}
        self._last: tuple[int, Tensor, int] | None = None

    def on_statement(self, frame: Frame) -> None:
        if frame.function.startswith(VECTOR_FUNCTION) or self.kept > _MOST_KEPT:
            return
        if self._last:
            line, tensor, elements = self._last
            self.by_line.setdefault(line, []).append(_finite(tensor.read((elements,))))
            self.kept += elements
        line, self._last = frame.core.line, None
        if line not in self._destinations:
            calls = (call for call in self.source.calls_at(line) if isinstance(call.callee, syntax.Name))
            self._destinations[line] = next((call.destination for call in calls), "")
        name = self._destinations[line]
        if isinstance(to := frame.get(name), Tensor) and isinstance(to.storage, Slot):
            self._last = line, to, min(frame.get(f"{name}_actual_size", _MOST_KEPT), elements_to_end(to))


class LoopCounts(Listener):
    """Finds a loop that makes another number of trips than its axis needs."""

    def __init__(self, source: KernelSource) -> None:
        statements = (statement for each in source.candidates for statement in each.function.statements)
        declared = ((line, action.what) for line, action in statements if isinstance(action.what, syntax.Declaration))
        counts = ((line, each.name) for line, each in declared if each.name.endswith("_loop_size"))
        self._axes = {line: name.removesuffix("_loop_size") for line, name in counts}
        self._last = 0
        self.wrong: Finding[str] | None = None
        """The first count that its axis does not have."""
        self.around: dict[int, str] = {}
        """The innermost loop around each line that has run."""

    def on_statement(self, frame: Frame) -> None:
        axis, line = self._axes.get(self._last, ""), self._last
        self._last, trips = frame.core.line, frame.get(f"{axis}_loop_size")
        if trips is not None and self.wrong is None and (needed := _needed(axis, frame)) not in (None, trips):
            problem = f"the loop over {axis} makes {count(trips, 'trip')} and needs {needed:,}"
            self.wrong = Finding((), problem, line=line)
        if self._last not in self.around:
            loop = next((name for name in reversed(frame) if f"{name}_loop_size" in frame), "")
            self.around[self._last] = loop and f"{loop} of {count(frame[f'{loop}_loop_size'], 'trip')}"


def _needed(axis: str, frame: Frame) -> int | None:
    """Gives the trips that an axis needs. The outer half of a split, such as z0T, must cover its parent."""
    whole, piece = frame.get(f"{axis[:-1]}_loop_size"), frame.get(f"{axis[:-1]}{axis[-1].lower()}_axis_size")
    if axis[-1] in "TB":
        return -(-whole // piece) if whole and piece and f"{axis}_tail_size" not in frame else None
    return frame.get(f"{axis}_actual_size")
