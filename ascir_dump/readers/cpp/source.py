"""One kernel's C++: its functions, its candidates, and how the entry reaches them. Each is worked out on demand."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.model.names import HEADER_FILE
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.dispatch import CASE_KEY, Keys, Route, routes_from
from ascir_dump.readers.cpp.functions import Function, Preprocessed, find_functions, outer_variables, preprocess
from ascir_dump.readers.cpp.tiling_data import ROOT, Header, read_header, read_initializer, value_of, values_in
from ascir_dump.readers.inductor.artifacts import Artifact, artifacts_in
from ascir_dump.readers.positions import parse_python
from ascir_dump.readers.source import code_text
from ascir_dump.words import quote

_ID = re.compile(r"_s(\d{1,6})_g(\d{1,6})_c(\d{1,6})$")
_STRUCT = re.compile(r"AscGraph(\d{1,6})ScheduleResult(\d{1,6})G(\d{1,6})TilingData")
_CUBE_LIBRARY = re.compile(r"mat_mul_v3|AutoFusionVector")


class CandidateFunction(NamedTuple):
    """A candidate's C++, with the numbers of its final dump. The keys that lead to it may be other numbers."""

    result: int
    group: int
    case: int
    function: Function

    @property
    def subkernel(self) -> int:
        return _place_by_struct(self.struct)[0]

    @property
    def result_key(self) -> str:
        """The field of the tiling data that picks its schedule result."""
        return f"graph{self.subkernel}_tiling_key"

    @property
    def id(self) -> str:
        return f"S{self.result}G{self.group}C{self.case}"

    @property
    def struct(self) -> str:
        """The type of its tiling data."""
        return self.function.struct

    @property
    def axis_sizes(self) -> dict[str, str]:
        """The field of the tiling data that is each axis's size: a symbol of the shape, or a tile or block size."""
        return {
            name.removesuffix("_axis_size"): declaration.value.name
            for name, declaration in self.function.declarations.items()
            if name.endswith("_axis_size") and isinstance(declaration.value, syntax.Member)
        }

    @property
    def size_names(self) -> list[str]:
        return list(self.axis_sizes.values())


Groups = list[list[CandidateFunction]]


@dataclass(frozen=True, eq=False)
class KernelSource:
    file: str
    text: str
    header_text: str = ""
    first_line: int = 1
    """Where `text` starts in the file."""
    owner: str = ""
    """The kernel that an `output_code.py` has it for."""
    tiling_repr: str = ""
    """The initializer that the build writes into the entry of a static kernel."""

    @cached_property
    def _preprocessed(self) -> Preprocessed:
        return preprocess(self.text, self.first_line)

    @cached_property
    def functions(self) -> list[Function]:
        """The generated functions, in the order of the file."""
        return list(find_functions(self.text, self._preprocessed, self.first_line))

    @cached_property
    def entry(self) -> Function | None:
        return next((function for function in reversed(self.functions) if function.role == "entry"), None)

    @property
    def dispatchers(self) -> list[Function]:
        """The entry, and the packed functions that hold a part of its dispatch."""
        return [function for function in self.functions if function.role == "packed" or function is self.entry]

    @property
    def name(self) -> str:
        return self.owner or (self.entry.name if self.entry else "")

    @cached_property
    def _header(self) -> Header | InputError:
        try:
            return read_header(self.header_text)
        except InputError as error:
            return error

    @property
    def header(self) -> Header:
        """The structs of the tiling data. Empty if there is no header, or if we cannot read it."""
        return {} if isinstance(self._header, InputError) else self._header

    @property
    def header_problem(self) -> str | None:
        return self._header.message if isinstance(self._header, InputError) else None

    @cached_property
    def outer_names(self) -> set[str]:
        """The macros, and the variables that are declared outside of all functions."""
        return {*self._preprocessed.macros, *outer_variables(self._preprocessed.code)}

    @cached_property
    def initializer(self) -> dict[str, Any]:
        """The tiling data, where the inductor has made a constant of it."""
        declared = self.entry.declarations.get(syntax.TILING_DATA) if self.entry else None
        if declared and isinstance(declared.value, syntax.Braces):
            return values_in(declared.value)
        return read_initializer(self.tiling_repr) if self.tiling_repr else {}

    @cached_property
    def unusable(self) -> str | None:
        """Why it cannot be run."""
        if _CUBE_LIBRARY.search(self._preprocessed.code):
            return "it is a MatMul kernel, which calls the cube library"
        if self.entry is None:
            return "it has no entry function, so it may be cut off or lack a `}`"
        if any(function.role == "entry" and function.name != self.entry.name for function in self.functions):
            return "it has several entry functions"
        if not self.candidates:
            return "it has no candidate's function"
        for condition in self._preprocessed.undecided:
            if any(f.line <= condition.last_line and condition.line <= f.last_line for f in self.functions):
                return f"we cannot tell whether {quote(condition.text)} at line {condition.line} holds in its build"
        return None

    @cached_property
    def candidates(self) -> list[CandidateFunction]:
        """The candidates, with the ids in their names. Without distinct ids, as in 8.5, they go by struct and order."""
        functions = [function for function in self.functions if function.role == "candidate"]
        ids = [numbers.groups() for function in functions if (numbers := _ID.search(function.name))]
        if len({(numbers, f.struct) for numbers, f in zip(ids, functions, strict=False)}) == len(functions) == len(ids):
            return [CandidateFunction(int(s), int(g), int(c), f) for (s, g, c), f in zip(ids, functions, strict=True)]
        found, earlier = [], Counter[str]()
        for function in functions:
            _, result, group = _place_by_struct(function.struct)
            found.append(CandidateFunction(result, group, earlier[function.struct], function))
            earlier[function.struct] += 1
        return found

    @property
    def is_from_8_5(self) -> bool:
        return not any(_ID.search(candidate.function.name) for candidate in self.candidates)

    @cached_property
    def routes(self) -> dict[CandidateFunction, list[Route]]:
        """The calls of each candidate. One that the entry never calls has none."""
        by_name: dict[str, list[Route]] = defaultdict(list)
        if self.entry:
            for route in routes_from(self.entry, self.functions):
                by_name[route.callee].append(route)
        return {candidate: by_name[candidate.function.name] for candidate in self.candidates}

    @cached_property
    def subkernels(self) -> list[list[Groups]]:
        """The candidates, nested by sub-kernel, then by schedule result, then by group."""
        ordered = sorted(self.candidates, key=lambda c: (c.subkernel, c.result, c.group))
        return [
            [
                [list(group) for _, group in groupby(result, key=lambda candidate: candidate.group)]
                for _, result in groupby(subkernel, key=lambda candidate: candidate.result)
            ]
            for _, subkernel in groupby(ordered, key=lambda candidate: candidate.subkernel)
        ]

    @cached_property
    def results(self) -> list[Groups]:
        """The groups that one launch may run: those of a schedule result of each sub-kernel. Each result is in one."""
        numbers = range(max(map(len, self.subkernels), default=0))
        return [[group for sub in self.subkernels for group in sub[min(n, len(sub) - 1)]] for n in numbers]

    def groups_with(self, candidate: CandidateFunction) -> Groups:
        return next(groups for groups in self.results if any(candidate in group for group in groups))

    @cached_property
    def keys(self) -> dict[CandidateFunction, tuple[int, int]]:
        """The key of each candidate's result, and its own. Where the entry tests none, the host sets the position."""
        found = {}
        for result, groups in (numbered for results in self.subkernels for numbered in enumerate(results)):
            for case, candidate in (numbered for group in groups for numbered in enumerate(group)):
                tested = next((route.keys for route in self.routes[candidate]), Keys())
                found[candidate] = (
                    result if tested.result is None else tested.result,
                    case if tested.case is None else tested.case,
                )
        return found

    @cached_property
    def arch(self) -> str:
        """The arch that it is for. The two chips have different libraries, which shows in every Load and Store."""
        if any(function.role == "vector" for function in self.functions):
            return "3510"
        calls = next((candidate.function.calls for candidate in self.candidates if candidate.function.calls), [])
        return "3510" if any(_is_of_3510(call.callee) for call in calls) else "2201"

    def vector_functions(self, names: set[str]) -> list[Function]:
        return [function for function in self.functions if function.role == "vector" and function.name in names]

    def function_at(self, line: int) -> Function | None:
        return next((function for function in self.functions if function.line <= line <= function.last_line), None)

    def actions_at(self, line: int) -> list[syntax.Action]:
        """The actions of the statements that start at this line."""
        function = self.function_at(line)
        return [action for start, action in function.statements if start == line] if function else []

    def calls_at(self, line: int) -> list[syntax.Call]:
        """The statements at this line that are a call and nothing else."""
        return [action.what for action in self.actions_at(line) if isinstance(action.what, syntax.Call)]

    def text_at(self, line: int) -> str:
        function = self.function_at(line)
        return function.text_at(line) if function else ""

    def owners(self, line: int) -> list[CandidateFunction]:
        """The candidates that a line is part of: their own, their vector functions', and the entry's call of them."""
        function = self.function_at(line)
        if function is None:
            return []
        if function.role == "vector":
            return [candidate for candidate in self.candidates if function.name in candidate.function.callees]
        if function.role == "candidate":
            return [candidate for candidate in self.candidates if candidate.function is function]
        return [candidate for candidate, routes in self.routes.items() if any(route.line == line for route in routes)]


def _place_by_struct(struct: str) -> tuple[int, ...]:
    """The sub-kernel, the result and the group that a type of tiling data is named for."""
    numbers = _STRUCT.fullmatch(struct)
    return tuple(map(int, numbers.groups())) if numbers else (0, 0, 0)


def _is_of_3510(callee: syntax.Name | syntax.Member) -> bool:
    has_padding_mode = not {"Normal", "Compact"}.isdisjoint(callee.templates)
    return has_padding_mode or not {"MicroAPI", "Reg", "DataCopyNddma"}.isdisjoint(callee.name.split("::"))


class ConstantTiling(NamedTuple):
    winners: dict[CandidateFunction, Bindings]
    """Each winner's fields. Empty if the host sets the tiling data at each launch, or if a group has no winner."""
    workspaces: Bindings


def constant_tiling(source: KernelSource) -> ConstantTiling:
    """Finds the candidates to which the constant keys lead."""
    if not (root := constant_fields(source)):
        return ConstantTiling({}, {})
    winners: dict[CandidateFunction, Bindings] = {}
    for candidate, (result, case) in source.keys.items():
        nested = next((root.get(route.struct) for route in source.routes[candidate]), None)
        fields = root if candidate.struct == ROOT else nested or _in_header(source, candidate.struct)
        is_known = isinstance(fields, dict) and None not in fields.values()
        if is_known and (root.get(candidate.result_key, 0), fields.get(CASE_KEY)) == (result, case):
            winners[candidate] = _numbers(fields)

    def has_a_winner(result: Groups) -> bool:
        return any(winners.keys() & group for group in result)

    chosen = [list(filter(has_a_winner, results)) for results in source.subkernels]
    if not all(chosen) or len(winners) != sum(len(groups) for results in chosen for groups in results):
        winners = {}
    return ConstantTiling(winners, {name: n for name, n in _numbers(root).items() if name.startswith("workspace")})


def constant_fields(source: KernelSource) -> dict[str, Any]:
    """The values of the kernel's own struct. GE makes constants of the header's fields, and PyTorch an initializer."""
    return source.initializer or _in_header(source, ROOT)


def _in_header(source: KernelSource, struct: str) -> dict[str, Any]:
    return {name: value_of(field.value) for name, field in source.header.get(struct, {}).items() if field.value}


def _numbers(struct: dict[str, Any]) -> dict[str, int]:
    return {name: n for name, n in struct.items() if isinstance(n, int)}


def read_kernel(path: str) -> KernelSource | None:
    """Reads an `asc_kernel.py` or a C++ file. None for a stub of PyTorch's CPU mode."""
    text = code_text(path)
    if not (path.endswith(".py") or re.search(r"^device_impl *=", text, re.MULTILINE)):
        header = os.path.join(os.path.dirname(path), HEADER_FILE)
        return KernelSource(path, text, code_text(header) if os.path.isfile(header) else "")
    try:
        parts = artifacts_in(parse_python(text), text.split("\n")).get("", {})
    except InputError as error:
        raise InputError(f"{error.message}, so it may be cut off", error.line, path) from None
    if "device_impl" not in parts:
        raise InputError("has no device_impl, so it may be cut off", file=path)
    return kernel_in(path, "", parts)


def kernel_in(path: str, owner: str, parts: dict[str, Artifact]) -> KernelSource | None:
    """Puts a kernel together from its strings. A stub says that it is one, in what it prints or in its only comment."""
    nothing = Artifact("", 0)
    code, header, tiling = (parts.get(name, nothing) for name in ("device_impl", "tiling_def", "tiling_repr"))
    if code is nothing or "[STUB]" in code.text or code.text.lstrip().startswith("// cpu stub"):
        return None
    return KernelSource(path, code.text, header.text, code.line, owner, tiling.text)
