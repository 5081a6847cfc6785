"""A kernel's generated functions, each translated when it is first needed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from ascir_dump.engines.cpp.language.expressions import CANDIDATE, FUNCTION, Variable
from ascir_dump.engines.cpp.language.shortcuts import only_stores
from ascir_dump.engines.cpp.language.statements import Routine
from ascir_dump.engines.cpp.machine.tensors import dtype_named
from ascir_dump.engines.cpp.tilings import TilingDataBuilder
from ascir_dump.errors import BuildError, CodeError
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.dispatch import Route
from ascir_dump.readers.cpp.functions import Function
from ascir_dump.readers.cpp.source import CandidateFunction, KernelSource

_ONE_CORE_ONLY = re.compile(r"Concat|Split|Gather|ArgMax|Laguerre|Legendre|[GS]etValue")
_GENERATORS_NAME = re.compile(
    r"(?:local|global|scalar|vreg|preg|sreg|tmp_buf)_\d+\w*|[qb]\d+(?:_\w+)?|k?s\d+|workspace\d*"
    r"|\w+_(?:axis|loop|tail|actual)_size|reduce_dim_\w+|nan|inf"
)
"""Only the code generator names a variable so. `nan` and `inf` are how it prints those numbers."""


class KernelCode(Mapping[str, Routine]):
    def __init__(self, source: KernelSource) -> None:
        if source.unusable or source.entry is None:
            raise CodeError(source.unusable or "it has no entry function")
        self.source = source
        self.entry = source.entry
        self._functions = {function.name: function for function in reversed(source.functions)}
        self._routines: dict[Function, Routine] = {}
        self._only_stores: dict[CandidateFunction, Routine] = {}
        self._sizers: dict[CandidateFunction, TilingDataBuilder] = {}

    @cached_property
    def _outer(self) -> dict[str, Variable]:
        """What every function can see: the others, and the type of each field of the tiling data."""
        fields = (field for struct in self.source.header.values() for field in struct.values())
        types = {f".{field.name}": Variable(field.name, dtype_named(field.type.name)) for field in fields}
        functions = {name: CANDIDATE if own.role == "candidate" else FUNCTION for name, own in self._functions.items()}
        return {name: field for name, field in types.items() if field.dtype not in (None, "u32")} | functions

    def __getitem__(self, name: str) -> Routine:
        return self._routine(self._functions[name])

    def __contains__(self, name: object) -> bool:
        return name in self._functions

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)

    def _routine(self, function: Function) -> Routine:
        if function not in self._routines:
            self._routines[function] = Routine(function, self._outer, is_own=self._is_own)
        return self._routines[function]

    def _is_own(self, name: str) -> bool:
        """Whether the file shows that the name is the kernel's own, so that no header would declare it."""
        if name in self.source.outer_names:
            return False
        functions = self.source.functions
        is_parameter = any(parameter.name == name for own in functions for parameter in own.tree.parameters)
        is_declared = is_parameter or any(name in function.declarations for function in functions)
        is_field = any(name in struct for struct in self.source.header.values())
        return is_declared or is_field or bool(_GENERATORS_NAME.fullmatch(name))

    def only_stores(self, candidate: CandidateFunction) -> Routine:
        if candidate not in self._only_stores:
            cut = only_stores(self[candidate.function.name].definition)
            self._only_stores[candidate] = Routine(candidate.function, self._outer, cut)
        return self._only_stores[candidate]

    def builder(self, candidate: CandidateFunction) -> TilingDataBuilder:
        if candidate not in self._sizers:
            self._sizers[candidate] = TilingDataBuilder(candidate, self._outer)
        return self._sizers[candidate]

    def call_of(self, candidate: CandidateFunction) -> Route:
        """The entry's first call of it."""
        if not self.source.routes[candidate]:
            for function in self.source.dispatchers:
                self._routine(function)  # one that we cannot read says so
            raise CodeError(f"the entry never calls {candidate.id}", self.entry.line)
        return self.source.routes[candidate][0]

    def feeds_others(self, candidate: CandidateFunction) -> bool:
        """Groups hand tensors on in the workspace, or in an output."""
        is_followed = self.call_of(candidate).barrier_follows or candidate.subkernel < len(self.source.subkernels) - 1
        return is_followed or bool(self._in_workspace[candidate])

    def runs_in_full(self, candidate: CandidateFunction, candidates: Sequence[CandidateFunction]) -> bool:
        """What a later group may read must all be written. And to cut a core short would hide an endless loop."""
        feeds_others = candidate != candidates[-1] and self.feeds_others(candidate)
        return feeds_others or not self[candidate.function.name].always_ends

    @cached_property
    def _in_workspace(self) -> dict[CandidateFunction, list[syntax.Expression]]:
        """The addresses of each candidate's tensors in the workspace."""
        return {
            candidate: [
                address
                for call in candidate.function.calls
                if call.callee.name == "SetGlobalBuffer"
                for address in call.arguments[:1]
                if syntax.Name("workspace") in syntax.parts_of(address)
            ]
            for candidate in self.source.candidates
        }

    @cached_property
    def has_open_workspace(self) -> bool:
        """Whether the tiling data lacks the sizes of the workspace's tensors, and so does not tell where it ends.

        From 9.0 to July 2026 `workspaceN` is a size, and the kernel sums them. Later it is an offset, and 8.5 has none.
        """
        if self.source.is_from_8_5:
            return True
        for addresses in self._in_workspace.values():
            for address in addresses:
                match address:
                    case syntax.Cast(_, syntax.Binary("+", _, syntax.Name())):
                        return True
        return False

    def may_run_in_step(self, candidate: CandidateFunction) -> bool:
        """Several of its cores as one: if its calls can all take their tiles side by side, and it only reads inputs."""
        if len(self.source.subkernels) > 1:
            return False
        return not self.feeds_others(candidate) and not any(map(_is_for_one_core, candidate.function.calls))

    def build_errors(self) -> Iterator[BuildError]:
        """The first of each function. The device compiler would stop there, whichever candidate is to run."""
        for function in self.source.functions:
            first = self._functions[function.name]
            try:
                if first is not function:
                    raise BuildError(f"{function.name} is defined twice, first at line {first.line}", function.line)
                self._routine(function)
            except BuildError as error:
                yield error
            except CodeError:
                continue  # that is told when it is run
        for candidate in self.source.candidates:
            read, declared = candidate.function.fields, self.source.header.get(candidate.struct)
            if declared and (name := next((name for name in read if name not in declared), None)):
                yield BuildError(f"{candidate.struct} has no field {name}", read[name])


def _is_for_one_core(call: syntax.Call) -> bool:
    """Arch 2201's Compare by rows has a type and a mode for template arguments, and 3510's a number between them."""
    by_rows = call.bare_name == "CompareExtend" and len(call.callee.templates) == 2
    return by_rows or bool(_ONE_CORE_ONLY.search(call.bare_name))
