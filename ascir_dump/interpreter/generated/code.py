"""A kernel's generated functions, each translated when it is first needed."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ascir_dump.interpreter.generated.errors import BuildError, CodeError
from ascir_dump.interpreter.generated.language.expressions import FUNCTION, Variable
from ascir_dump.interpreter.generated.language.functions import Routine
from ascir_dump.interpreter.generated.language.stores import only_stores
from ascir_dump.interpreter.generated.tilings import Sizer
from ascir_dump.readers.cpp.source import Candidate, Function, KernelSource

_ONE_CORE_ONLY = re.compile(r"Concat|Split|Gather|ArgMax|Laguerre|Legendre|etValue|CompareExtend<\w+, [A-Z]")
_IN_WORKSPACE = re.compile(r"SetGlobalBuffer\(.*\bworkspace\b")


class EntryCall(NamedTuple):
    line: int
    struct: str
    """The field of the tiling data that it passes. Empty for the whole."""
    barrier_follows: bool


class KernelCode(Mapping[str, Routine]):
    def __init__(self, source: KernelSource) -> None:
        if source.unusable or source.entry is None:
            raise CodeError(source.unusable or "it has no entry function")
        self.source = source
        self.entry = source.entry
        self._functions = {function.name: function for function in (*reversed(source.functions), source.entry)}
        self._routines: dict[Function, Routine] = {}
        self._only_stores: dict[Candidate, Routine] = {}
        self._sizers: dict[Candidate, Sizer] = {}

    @cached_property
    def _outer(self) -> dict[str, Variable]:
        """A constant of the library has no value here, so a line that computes with one cannot be run."""
        constants = {name: Variable(name) for name in self.source.library_constants if not name.isupper()}
        return constants | dict.fromkeys(self._functions, FUNCTION)

    def __getitem__(self, name: str) -> Routine:
        return self._routine(self._functions[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)

    def _routine(self, function: Function) -> Routine:
        if function not in self._routines:
            self._routines[function] = Routine(function, self._outer)
        return self._routines[function]

    def only_stores(self, candidate: Candidate) -> Routine:
        if candidate not in self._only_stores:
            cut = only_stores(self[candidate.function.name].definition)
            self._only_stores[candidate] = Routine(candidate.function, self._outer, cut)
        return self._only_stores[candidate]

    def sizer(self, candidate: Candidate) -> Sizer:
        if candidate not in self._sizers:
            self._sizers[candidate] = Sizer(candidate)
        return self._sizers[candidate]

    def call_of(self, candidate: Candidate) -> EntryCall:
        """The entry's first."""
        before, found, rest = self.entry.text.partition(f" {candidate.function.name}(")
        if not found:
            raise CodeError(f"the entry never calls {candidate.id}", self.entry.line)
        arguments, _, after = rest.partition(");")
        struct = arguments.rpartition("&t")[2].strip(". ")
        return EntryCall(self.entry.line + before.count("\n"), struct, after.lstrip().startswith("SyncAll"))

    def feeds_others(self, candidate: Candidate) -> bool:
        """Groups hand tensors on in the workspace, or in an output."""
        return self.call_of(candidate).barrier_follows or bool(_IN_WORKSPACE.search(candidate.function.text))

    def may_run_in_step(self, candidate: Candidate) -> bool:
        """Several of its cores as one: if its calls can all take their tiles side by side, and it only reads inputs."""
        return not self.feeds_others(candidate) and not _ONE_CORE_ONLY.search(candidate.function.text)

    def build_errors(self) -> Iterator[BuildError]:
        """The first of each function. The device compiler would stop there, whichever candidate is to run."""
        for function in (*self.source.functions, self.entry):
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
            function, fields = candidate.function, self.source.header.get(candidate.struct)
            if fields and (name := next((name for name in self.sizer(candidate).fields if name not in fields), None)):
                line = function.line + function.text.partition(f"t->{name}")[0].count("\n")
                yield BuildError(f"{candidate.struct} has no field {name}", line)
