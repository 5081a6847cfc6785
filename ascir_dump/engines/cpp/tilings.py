"""The tiling data of one candidate. The host's tiling code is not run: the candidate's own code tells what is legal.

Its first lines give the size of each axis that a tile or block size splits, and comments give each buffer's bytes.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from ascir_dump.analysis.memory.ub_bytes import SMALLEST_SCRATCH
from ascir_dump.engines.cpp.language.expressions import SCRATCH, Variable
from ascir_dump.engines.cpp.language.statements import Routine, definition_of
from ascir_dump.engines.cpp.machine.core import Core, Device, Routines
from ascir_dump.engines.cpp.machine.tensors import BLOCK, round_up
from ascir_dump.errors import CodeError, KernelFaultError
from ascir_dump.expr import Bindings
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.source import CandidateFunction
from ascir_dump.readers.cpp.syntax import Binary, Call, Declaration, Member, Name


class Split(NamedTuple):
    """A size that the host is free to choose, from 1 to `length`."""

    field: str
    length: int
    is_block: bool
    """Whether it counts the trips of a core. If not, it is a tile size."""


Chooser = Callable[[Split], int]


class GivenBuffer(NamedTuple):
    name: str
    line: int
    size: int
    slots: int
    needed: int
    """The bytes by the formula in the kernel's comment, or 0."""


class Tiling(NamedTuple):
    fields: dict[str, Any]
    """The candidate's struct."""
    splits: list[Split]
    ub_bytes: int
    partial_results: int | None
    """The rows that phase 2 gets, if this is phase 1 of a multi-core reduce."""
    given: list[GivenBuffer]
    """The queues and buffers whose bytes were not ours to work out."""
    blocks: int
    """The cores that it has work for."""

    @property
    def cores(self) -> int:
        return int(self.fields["block_dim"])

    @property
    def chosen(self) -> dict[str, int]:
        return {split.field: self.fields[split.field] for split in self.splits}


class LazyFields(dict[str, int]):
    """Tiling data that gets each missing field when it is first read."""

    def __init__(self, given: Bindings, ask: Callable[[str], int]) -> None:
        super().__init__(given)
        self.ask = ask

    def __missing__(self, field: str) -> int:
        self[field] = self.ask(field)
        return self[field]


class _Buffer(NamedTuple):
    """A queue or a buffer whose bytes the host gives."""

    name: str
    slots: str
    """The variable that has their number. Empty for a buffer."""
    field: str
    line: int


class TilingDataBuilder:
    def __init__(self, candidate: CandidateFunction, outer: Mapping[str, Variable], routine: Routines) -> None:
        """Reads which sizes are free. `outer` has the types of the fields."""
        self.candidate = candidate
        self._outer, self._routine = outer, routine
        function = candidate.function
        self._definition = definition_of(function)
        self._buffers = list(_buffers_in(function.statements))
        self._free: dict[str, tuple[str, str]] = {}
        """The axis of each tile or block size, and the variable that has the size which it splits."""
        self._cores: str | None = None
        self._scratch: set[str] = set()
        axis_sizes = candidate.axis_sizes
        for name, declaration in function.declarations.items():
            match declaration.value:
                case Binary("%", Name("block_dim"), Name(cores)):
                    self._cores = self._cores or cores
                case Binary("%", Name(whole)) if (axis := name.removesuffix("_tail_size")) in axis_sizes:
                    self._free[axis_sizes[axis]] = axis, whole
                case Call(Member(Name(buffer), "Get")) if SCRATCH.fullmatch(name):
                    self._scratch.add(buffer)
        self.reduces = any(call.bare_name.startswith(("Reduce", "ArgMax")) for call in function.calls)
        self._spare = BLOCK if any(call.bare_name == "ConfusionTranspose" for call in function.calls) else 0
        """The padding of a Transpose's last row, up to 16 elements. The host counts it, and the comments do not."""
        compares = (call.callee for call in function.calls if call.bare_name == "CompareExtend")
        self.compares_rows = any(callee.templates[1:2] == ("2",) for callee in compares)

    @cached_property
    def _sizes(self) -> Routine:
        """The statements that work out sizes, and the buffers' formulas from the comments, as a function."""
        outermost = (node for node in self._definition.body.statements if isinstance(node, syntax.Simple))
        statements = [node for node in outermost if _is_a_size(node.action.what)]
        for buffer in {buffer.field: buffer for buffer in self._buffers}.values():
            if formula := _formula(buffer, self.candidate.function.commented_out):
                statements.append(syntax.Simple(buffer.line, formula))
        body = syntax.Block(self.candidate.function.line, tuple(statements))
        return Routine(self.candidate.function, self._outer, syntax.Definition(self._definition.parameters[-1:], body))

    def tiling(self, given: Bindings, choose: Chooser) -> Tiling:
        """Completes the tiling data. `given` has the shape's symbols, and any fields that are to stay as they are."""

        def ask(field: str) -> int:
            if field not in self._free:
                raise CodeError(f"the size {field} has no value")
            return choose(split(field))

        def split(field: str) -> Split:
            axis, whole = self._free[field]
            return Split(field, max(frame[whole], 1), axis.endswith("b"))

        fields = LazyFields(given, ask)
        try:
            frame = self._sizes.frame(Core(Device("", self._routine, most_steps=10**6), 0), [fields])
            self._sizes.run(frame)
            splits = list(map(split, self._free))
            cores = frame[self._cores] if self._cores else 1
        except KernelFaultError as error:
            raise CodeError(f"we cannot work out its sizes: {error}", error.line) from None
        except KeyError as error:
            raise CodeError(f"we cannot work out {error.args[0]}", self.candidate.function.line) from None
        read = self.candidate.function.fields
        found: dict[str, Any] = {"block_dim": cores, **fields}
        found |= {name: None for name in read if "_tilingData_" in name}
        ub_bytes, known = 0, []
        for buffer, slots, field, line in self._buffers:
            if field in given:
                known.append(GivenBuffer(buffer, line, given[field], frame.get(slots, 1), frame.get(field, 0)))
            if field not in found:
                if field not in frame:
                    raise CodeError(f"no comment gives the size {field}", self.candidate.function.line)
                least = SMALLEST_SCRATCH if buffer in self._scratch else 0  # some routines count on that much
                found[field] = max(round_up(frame[field], BLOCK) + self._spare, least)
            ub_bytes += found[field] * frame.get(slots, 1)
        if lacking := [name for name in read if name not in found and name != "ub_size"]:
            raise CodeError(f"the size {lacking[0]} has no value", self.candidate.function.line)
        partial = next((frame[name] for name in frame if name.endswith("TT_loop_size")), None)
        return Tiling(found, splits, ub_bytes, partial, known, cores)


def _buffers_in(statements: list[syntax.Simple]) -> Iterator[_Buffer]:
    for line, action in statements:
        match action.what:
            case Call(Member(_, "InitBuffer"), (Name(buffer), *slots, Member(_, field))):
                yield _Buffer(buffer, syntax.root_name(slots[0]) if slots else "", field, line)


def _is_a_size(statement: object) -> bool:
    """Whether it declares a size that all trips share. A tensor's actual size is that of one trip."""
    if not (isinstance(statement, Declaration) and statement.is_const):
        return False
    is_of_a_trip = statement.name.startswith("local_") and statement.name.endswith("_actual_size")
    return statement.name.endswith(("_size", "_buf_num")) and not is_of_a_trip


def _formula(buffer: _Buffer, commented_out: list[syntax.Action]) -> syntax.Action | None:
    """Finds the last declaration of its bytes. For scratch, release 8.5 has only a call of InitBuffer with them."""
    in_a_call = None
    for action in reversed(commented_out):
        match action.what:
            case Declaration(name=buffer.field):
                return action
            case Call(_, (Name(buffer.name), size)):
                in_a_call = in_a_call or syntax.Action(Declaration(syntax.Type("uint32_t"), buffer.field, size))
    return in_a_call
