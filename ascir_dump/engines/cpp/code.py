"""A kernel's generated functions, each translated when it is first needed."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from ascir_dump.engines.cpp.language.expressions import CANDIDATE, FUNCTION, Variable
from ascir_dump.engines.cpp.language.shortcuts import only_stores
from ascir_dump.engines.cpp.language.statements import Routine
from ascir_dump.engines.cpp.machine.tensors import dtype_named
from ascir_dump.engines.cpp.tilings import TilingDataBuilder
from ascir_dump.errors import BuildError, CodeError
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.dispatch import Route
from ascir_dump.readers.cpp.source import CandidateFunction, KernelSource

_ONE_CORE_ONLY = re.compile(r"Concat|Split|Gather|ArgMax|Laguerre|Legendre|[GS]etValue")
_GENERATORS_NAME = re.compile(
    r"(?:local|global|scalar|vreg|preg|sreg|tmp_buf)_\d+\w*|[qb]\d+(?:_\w+)?|k?s\d+|workspace\d*"
    r"|\w+_(?:axis|loop|tail|actual)_size|reduce_dim_\w+|nan|inf"
)
"""The names that only the code generator gives to variables. `nan` and `inf` are how it prints those numbers."""


class KernelCode:
    def __init__(self, source: KernelSource) -> None:
        if source.unusable or source.entry is None:
            raise CodeError(source.unusable or "it has no entry function")
        self.source = source
        self.entry = source.entry
        self._functions = {function.name: function for function in reversed(source.functions)}
        self.routine = cache(self._routine)
        self.only_stores = cache(self._only_stores)
        self.builder = cache(self._builder)

    @cached_property
    def _outer(self) -> dict[str, Variable]:
        """What every function can see: the others, and the type of each field of the tiling data."""
        fields = (field for struct in self.source.header.values() for field in struct.values())
        types = {f".{field.name}": Variable(field.name, dtype_named(field.type.name)) for field in fields}
        functions = {name: CANDIDATE if f.role == "candidate" else FUNCTION for name, f in self._functions.items()}
        return {name: field for name, field in types.items() if field.dtype not in (None, "u32")} | functions

    def _routine(self, name: str) -> Routine:
        return Routine(self._functions[name], self._outer, is_own=self._is_own)

    def _only_stores(self, name: str) -> Routine:
        """The function, cut down to its Stores if it is a candidate."""
        full = self.routine(name)
        is_candidate = full.function.role == "candidate"
        return Routine(full.function, self._outer, only_stores(full.definition)) if is_candidate else full

    def _builder(self, candidate: CandidateFunction) -> TilingDataBuilder:
        return TilingDataBuilder(candidate, self._outer, self.routine)

    def _is_own(self, name: str) -> bool:
        """Whether the file shows that the name is the kernel's own, so that no header would declare it."""
        if name in self.source.outer_names:
            return False
        functions = self.source.functions
        is_parameter = any(parameter.name == name for function in functions for parameter in function.tree.parameters)
        is_declared = is_parameter or any(name in function.declarations for function in functions)
        is_field = any(name in struct for struct in self.source.header.values())
        return is_declared or is_field or bool(_GENERATORS_NAME.fullmatch(name))

    def call_of(self, candidate: CandidateFunction) -> Route:
        """The entry's first call of it."""
        if not self.source.routes[candidate]:
            for function in self.source.dispatchers:
                self.routine(function.name)  # one that we cannot read says so
            raise CodeError(f"the entry never calls {candidate.id}", self.entry.line)
        return self.source.routes[candidate][0]

    def feeds_others(self, candidate: CandidateFunction) -> bool:
        """Whether a later group may read what it writes, in the workspace or in an output."""
        is_followed = self.call_of(candidate).barrier_follows or candidate.subkernel < len(self.source.subkernels) - 1
        return is_followed or any(_workspace_addresses(candidate))

    def runs_in_full(self, candidate: CandidateFunction, candidates: Sequence[CandidateFunction]) -> bool:
        """Whether it must not be sampled: a later group reads what it writes, or it may have an endless loop."""
        feeds_others = candidate != candidates[-1] and self.feeds_others(candidate)
        return feeds_others or not self.routine(candidate.function.name).always_ends

    @cached_property
    def has_open_workspace(self) -> bool:
        """Whether the tiling data lacks the sizes of the workspace's tensors, and so does not tell where it ends.

        From 9.0 to July 2026 `workspaceN` is a size, and the kernel sums them. Later it is an offset, and 8.5 has none.
        """
        for candidate in self.source.candidates:
            for address in _workspace_addresses(candidate):
                match address:
                    case syntax.Cast(_, syntax.Binary("+", _, syntax.Name())):
                        return True
        return self.source.is_from_8_5

    def may_run_in_step(self, candidate: CandidateFunction) -> bool:
        """Whether several cores may run it as one. Its calls must take tiles side by side, and it reads only inputs."""
        if len(self.source.subkernels) > 1:
            return False
        return not self.feeds_others(candidate) and not any(map(_is_for_one_core, candidate.function.calls))

    def build_errors(self) -> Iterator[BuildError]:
        """The first error of each function. The device compiler would stop there, whichever candidate is to run."""
        for function in self.source.functions:
            first = self._functions[function.name]
            try:
                if first is not function:
                    raise BuildError(f"{function.name} is defined twice, first at line {first.line}", function.line)
                self.routine(function.name)
            except BuildError as error:
                yield error
            except CodeError:
                continue  # that is told when it is run
        for candidate in self.source.candidates:
            read, declared = candidate.function.fields, self.source.header.get(candidate.struct)
            if declared and (name := next((name for name in read if name not in declared), None)):
                yield BuildError(f"{candidate.struct} has no field {name}", read[name])


def _workspace_addresses(candidate: CandidateFunction) -> Iterator[syntax.Expression]:
    for call in candidate.function.calls:
        if call.callee.name == "SetGlobalBuffer":
            yield from (x for x in call.arguments[:1] if syntax.Name("workspace") in syntax.parts_of(x))


def _is_for_one_core(call: syntax.Call) -> bool:
    """Whether the call cannot run for several cores. 2201's Compare by rows has 2 template arguments, 3510's 3."""
    by_rows = call.bare_name == "CompareExtend" and len(call.callee.templates) == 2
    return by_rows or bool(_ONE_CORE_ONLY.search(call.bare_name))
