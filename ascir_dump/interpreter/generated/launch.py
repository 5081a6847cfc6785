"""One launch of a kernel: every core runs the entry, and then the candidates that the entry calls for it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ascir_dump.interpreter.arithmetic import Array, widened
from ascir_dump.interpreter.generated.code import KernelCode
from ascir_dump.interpreter.generated.errors import CodeError, KernelFaultError, TooLongError
from ascir_dump.interpreter.generated.machine.core import Chip, Core, EnoughError, Waiting
from ascir_dump.interpreter.generated.machine.gm import WORKSPACE, WORKSPACE_BYTES, Argument, Input, Output, Workspace
from ascir_dump.interpreter.generated.machine.tensors import Tensor, element
from ascir_dump.interpreter.generated.tilings import Tiling
from ascir_dump.interpreter.memory import Memory, Port, Strided, Write
from ascir_dump.readers.cpp.source import Candidate
from ascir_dump.words import all_of

_KEY = re.compile(r"TILING_KEY_IS\((\d{1,20})")
_WORKSPACE = re.compile(r"\bt\.(workspace\d+)")
_GROUP = re.compile(r"\bt\.(\w+_tiling_data)")


class Writer(NamedTuple):
    barriers: int
    """Those that it has passed."""
    core: int


class Launch:
    def __init__(
        self, code: KernelCode, tilings: Mapping[Candidate, Tiling], given: Mapping[str, int], chip: Chip
    ) -> None:
        """`tilings` has one candidate of each group. `given` may have the real sizes of the workspace's tensors."""
        self.code = code
        self.tilings = tilings
        self.chip = chip
        self.writes: list[Write] = []
        """The `node` of each is its line."""
        self.writers: list[Writer] = []
        """Of each of those."""
        self.workspace_writes: list[Write] = []
        self._core = Core(chip, 0)
        self._barriers = 0
        self._workspaces = {name: given.get(name, WORKSPACE_BYTES) for name in _WORKSPACE.findall(code.entry.text)}
        self._names = {candidate.function.name for candidate in tilings}
        self._first_cores: dict[Candidate, int] = {}
        chip.cores = max(1, *(tiling.cores for tiling in tilings.values()))
        chip.tiling, chip.key = self._tiling_data(), self._key()

    def _tiling_data(self) -> dict[str, Any]:
        """With one group in all, its fields stand in the kernel's own struct."""
        text = self.code.entry.text
        root: dict[str, Any] = {name: {"tiling_key": 0, "block_dim": 0, "ub_size": 0} for name in _GROUP.findall(text)}
        root |= self._workspaces
        side_by_side, first_core = "MatchTilingKeyAndBlockDim" in text, 0
        for candidate, tiling in self.tilings.items():
            shifted = side_by_side and "ub_size" in self.code.sizer(candidate).fields
            fields = {"ub_size": first_core % self.chip.cores if shifted else 0, **tiling.fields}
            self._first_cores[candidate] = fields["ub_size"] if shifted else 0
            first_core += tiling.cores
            root["graph0_tiling_key"] = candidate.result
            struct = self.code.call_of(candidate).struct
            root |= {struct: fields} if struct else fields
        return root

    def cores_of(self, candidate: Candidate, blocks: Sequence[int]) -> list[int]:
        return [(self._first_cores[candidate] + block) % self.chip.cores for block in blocks]

    def bind(self, arguments: Sequence[Argument], memory: Memory) -> list[Any]:
        """The entry takes the inputs, the outputs, the workspace and the tiling data. GE may pass two lists."""
        parameters, junk, byte = self.code[self.code.entry.name].parameters, self.chip.junk, element("u8")
        values: list[Any] = [
            Tensor(Input(a, memory) if a.port.kind == "in" else Output(a, junk, self._record), 0, byte)
            for a in arguments
        ]
        if [parameter.key for parameter in parameters[:-2]] == ["inputs", "outputs"]:
            inputs = sum(argument.port.kind == "in" for argument in arguments)
            values = [values[:inputs], values[inputs:]]
        if len(values) != len(parameters) - 2:
            problem = (
                f"the entry takes {max(len(parameters) - 2, 0)} inputs and outputs, and the graph has {len(values)}"
            )
            raise CodeError(problem, self.code.entry.line)
        for position, parameter in enumerate(parameters[:-2]):
            if parameter.dtype:
                values[position] = widened(
                    values[position].retyped(element(arguments[position].dtype)).read((), ())
                ).item()
        return [
            *values,
            Tensor(Workspace(sum(self._workspaces.values()), junk, self._record), 0, byte),
            self.chip.tiling,
        ]

    def _record(self, port: Port, place: Strided, values: Array) -> None:
        write = Write(self._core.line, port, place, values)
        if port is WORKSPACE:
            self.workspace_writes.append(write)
        else:
            self.writes.append(write)
            self.writers.append(Writer(self._barriers, self._core.index))

    def plan(self, values: Sequence[Any], cores: Mapping[Candidate, Sequence[int]]) -> list[tuple[Core, Waiting]]:
        """The calls of candidates, in an order that the barriers allow. `cores` are those that are to run each."""
        wanted = {candidate.function.name: set(own) for candidate, own in cores.items()}
        calls = []
        for index in sorted(set().union(*wanted.values())):
            core = Core(self.chip, index)
            self.code[self.code.entry.name](core, values)
            while core.waiting:
                call = core.waiting.pop(0)
                if call.function not in self._names:
                    raise KernelFaultError("calls a candidate that the tiling data does not name", call.line)
                if index in wanted.get(call.function, ()):
                    calls.append((core, call))
        for candidate, own in cores.items():
            if own and all(call.function != candidate.function.name for _, call in calls):
                problem = f"is not reached, though the tiling data names {candidate.id}"
                raise KernelFaultError(problem, self.code.call_of(candidate).line)
        return sorted(calls, key=lambda pair: pair[1].barriers)

    def _key(self) -> int:
        """GE has a branch for each combination of candidates. The tiling data lacks its key, so we go by its calls."""
        _, *parts = _KEY.split(self.code.entry.text)
        for key, branch in zip(parts[::2], parts[1::2], strict=True):
            if all(f" {name}(" in branch for name in self._names):
                return int(key)
        if parts:
            ids = all_of(candidate.id for candidate in self.tilings)
            raise CodeError(f"the entry has no branch that calls {ids}", self.code.entry.line)
        return 0

    def run(self, core: Core, call: Waiting) -> None:
        self._core, self._barriers = core, call.barriers
        core.line, core.ub_bytes, barriers = call.line, 0, core.barriers
        self.chip.routines[call.function](core, call.arguments)
        if core.barriers != barriers:
            raise CodeError("we cannot run a barrier inside a candidate", self.code[call.function].function.line)

    def run_in_step(self, calls: Sequence[tuple[Core, Waiting]]) -> bool:
        """The calls of one candidate on several cores, as one. If the cores part, or fail, nothing has been done."""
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
        """Stop it after that many steps, once some Store has run that many times. Gives whether it came to its end."""
        before, enough = len(self.writes), self.chip.steps + steps

        def has_done_enough() -> bool:
            if self.chip.steps <= enough or len(self.writes) < before + stores:
                return False
            return max(Counter(write.node for write in self.writes[before:]).values()) >= stores

        self.chip.has_done_enough = has_done_enough
        try:
            self.run(core, call)
        except EnoughError:
            return False
        finally:
            self.chip.has_done_enough = None
        return True
