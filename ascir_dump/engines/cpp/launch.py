"""One launch of a kernel: every core runs the entry, and then the candidates that the entry calls for it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ascir_dump.engines import Array, Memory, Port, Strided, Write
from ascir_dump.engines.arithmetic import widened
from ascir_dump.engines.cpp.code import KernelCode
from ascir_dump.engines.cpp.machine.core import Core, Device, SampleCompleteError, Waiting
from ascir_dump.engines.cpp.machine.gm import WORKSPACE, WORKSPACE_BYTES, Argument, Input, Output, Workspace
from ascir_dump.engines.cpp.machine.tensors import Tensor, element
from ascir_dump.engines.cpp.tilings import Tiling
from ascir_dump.errors import CodeError, KernelFaultError, TooLongError
from ascir_dump.readers.cpp.dispatch import CASE_KEY, SIDE_BY_SIDE
from ascir_dump.readers.cpp.source import CandidateFunction
from ascir_dump.words import all_of

_MOST_WORKSPACES = 2**10


class Writer(NamedTuple):
    barriers: int
    """The barriers that the core has passed."""
    core: int


class CodeLaunch:
    def __init__(
        self, code: KernelCode, tilings: Mapping[CandidateFunction, Tiling], given: Mapping[str, int], chip: Device
    ) -> None:
        """Sets it up. `tilings` has one candidate of each group, and `given` may have the `workspaceN` fields."""
        self.code = code
        self.tilings = tilings
        self.chip = chip
        self.writes: list[Write] = []
        """The writes to outputs. The `node` of each is its line."""
        self.writers: list[Writer] = []
        """Who made each of those writes."""
        self.workspace_writes: list[Write] = []
        self._core = Core(chip, 0)
        self._barriers = 0
        self._fields = dict.fromkeys(name for function in code.source.dispatchers for name in function.fields)
        self._workspaces, self._workspace_bytes = self._lay_out_workspace(given)
        self._names = {candidate.function.name for candidate in tilings}
        self._first_cores: dict[CandidateFunction, int] = {}
        chip.cores = max(1, *(tiling.cores for tiling in tilings.values()))
        chip.tiling, chip.key = self._tiling_data(), self._key()

    def _lay_out_workspace(self, given: Mapping[str, int]) -> tuple[dict[str, int], int]:
        """Gives the fields `workspaceN`, and the bytes of the whole."""
        names = [name for name in self._fields if name.startswith("workspace")]
        if not self.code.has_open_workspace:
            sizes = {name: given.get(name, WORKSPACE_BYTES) for name in names}
            return sizes, sum(sizes.values())
        offsets = {name: given.get(name, number * WORKSPACE_BYTES) for number, name in enumerate(names)}
        return offsets, _MOST_WORKSPACES * WORKSPACE_BYTES

    def _tiling_data(self) -> dict[str, Any]:
        """Builds the kernel's struct. With only one group, that group's fields stand directly in it."""
        groups = (name for name in self._fields if name.endswith("_tiling_data"))
        root: dict[str, Any] = {name: {CASE_KEY: 0, "block_dim": 0, "ub_size": 0} for name in groups}
        root |= self._workspaces
        side_by_side = any(SIDE_BY_SIDE in function.callees for function in self.code.source.dispatchers)
        first_core = 0
        for candidate, tiling in self.tilings.items():
            shifted = side_by_side and "ub_size" in candidate.function.fields
            fields = {"ub_size": first_core % self.chip.cores if shifted else 0, **tiling.fields}
            root[candidate.result_key], fields[CASE_KEY] = self.code.source.keys[candidate]
            self._first_cores[candidate] = fields["ub_size"] if shifted else 0
            first_core += tiling.cores
            struct = self.code.call_of(candidate).struct
            root |= {struct: fields} if struct else fields
        return root

    def cores_of(self, candidate: CandidateFunction, blocks: Sequence[int]) -> list[int]:
        return [(self._first_cores[candidate] + block) % self.chip.cores for block in blocks]

    def bind(self, arguments: Sequence[Argument], memory: Memory) -> list[Any]:
        """The entry's arguments: tensors or two lists of them, the workspace and, unless static, the tiling data."""
        parameters, junk, byte = self.code.routine(self.code.entry.name).parameters, self.chip.junk, element("u8")
        tiling = [] if parameters and parameters[-1].key == "workspace" else [self.chip.tiling]
        tensors = parameters[: -1 - len(tiling)]
        values: list[Any] = [
            Tensor(Input(a, memory) if a.port.kind == "in" else Output(a, junk, self._record), 0, byte)
            for a in arguments
        ]
        if [parameter.key for parameter in tensors] == ["inputs", "outputs"]:
            inputs = sum(argument.port.kind == "in" for argument in arguments)
            values = [values[:inputs], values[inputs:]]
        if len(values) != len(tensors):
            problem = f"the entry takes {len(tensors)} inputs and outputs, and the graph has {len(values)}"
            raise CodeError(problem, self.code.entry.line)
        for position, parameter in enumerate(tensors):
            if parameter.dtype:
                scalar = values[position].retyped(element(arguments[position].dtype))
                values[position] = widened(scalar.read((), ())).item()
        return [*values, Tensor(Workspace(self._workspace_bytes, junk, self._record), 0, byte), *tiling]

    def _record(self, port: Port, place: Strided, values: Array) -> None:
        write = Write(self._core.line, port, place, values)
        if port is WORKSPACE:
            self.workspace_writes.append(write)
        else:
            self.writes.append(write)
            self.writers.append(Writer(self._barriers, self._core.index))

    def plan(
        self, values: Sequence[Any], cores: Mapping[CandidateFunction, Sequence[int]]
    ) -> list[tuple[Core, Waiting]]:
        """Orders the calls of candidates, by sub-kernel and barrier. `cores` are those that are to run each."""
        wanted = {candidate.function.name: set(indexes) for candidate, indexes in cores.items()}
        calls, strays = [], []
        for index in sorted(set().union(*wanted.values())):
            core = Core(self.chip, index)
            self.code.routine(self.code.entry.name)(core, values)
            while core.waiting:
                call = core.waiting.pop(0)
                if call.function not in self._names:
                    strays.append(call.line)
                if index in wanted.get(call.function, ()):
                    calls.append((core, call))
        for candidate, indexes in cores.items():
            if indexes and all(call.function != candidate.function.name for _, call in calls):
                problem = f"is not reached, though the tiling data names {candidate.id}"
                raise KernelFaultError(problem, self.code.call_of(candidate).line)
        if strays:
            raise KernelFaultError("calls a candidate that the tiling data does not name", strays[0])
        subkernels = {candidate.function.name: candidate.subkernel for candidate in cores}
        return sorted(calls, key=lambda pair: (subkernels[pair[1].function], pair[1].barriers))

    def _key(self) -> int:
        """The key of GE's branch for this combination of candidates. The tiling data lacks it, so the calls tell."""
        routes = self.code.source.routes
        common = set.intersection(*({route.keys.combination for route in routes[c]} for c in self.tilings))
        if not common:
            ids = all_of(candidate.id for candidate in self.tilings)
            raise CodeError(f"the entry has no branch that calls {ids}", self.code.entry.line)
        return min(key or 0 for key in common)

    def run(self, core: Core, call: Waiting) -> None:
        self._core, self._barriers = core, call.barriers
        core.line, core.ub_bytes, barriers = call.line, 0, core.barriers
        self.chip.routine(call.function)(core, call.arguments)
        if core.barriers != barriers:
            raise CodeError(
                "we cannot run a barrier inside a candidate", self.code.routine(call.function).function.line
            )

    def run_in_step(self, calls: Sequence[tuple[Core, Waiting]]) -> bool:
        """Runs one candidate's calls on several cores as one. If they part or fail, it undoes that, and gives False."""
        before = len(self.writes)
        try:
            self.run(Core(self.chip, 0, in_step=[core.index for core, _ in calls]), calls[0][1])
        except TooLongError:
            raise
        except CodeError:
            del self.writes[before:], self.writers[before:]
            return False
        return True

    def run_for(self, core: Core, call: Waiting, steps: int, stores: int) -> bool:
        """Runs a call for that many steps, and until a Store has run that many times. Gives whether it ended."""
        before, enough = len(self.writes), self.chip.steps + steps

        def has_done_enough() -> bool:
            if self.chip.steps <= enough or len(self.writes) < before + stores:
                return False
            return max(Counter(write.node for write in self.writes[before:]).values()) >= stores

        self.chip.has_done_enough = has_done_enough
        try:
            self.run(core, call)
        except SampleCompleteError:
            return False
        finally:
            self.chip.has_done_enough = None
        return True
