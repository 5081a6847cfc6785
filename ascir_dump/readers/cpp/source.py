"""Find the generated functions of each kernel in a file. The library's lines around them are never parsed."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.model.names import KERNEL_SCRIPT
from ascir_dump.readers.cpp.header import ROOT, Header, read_header
from ascir_dump.readers.cpp.initializer import read_initializer
from ascir_dump.readers.source import code_text

HEADER_FILE = "autofuse_tiling_data.h"
VECTOR_FUNCTION = "VFCall"
SUB_KERNELS = "it is made of several sub-kernels"

_START = re.compile(
    rf"\ninline (?:__aicore__|__simd_vf__) void ({VECTOR_FUNCTION}\w+|\w+(?=\(.*TilingData \*t\)))\("
    r'|\n(?:extern "C" )?__global__ __aicore__ void (\w+)\('
)
_CASE = re.compile(r"_s\d+_g\d+_c(\d{1,6})$")
_STRUCT = re.compile(r"\b((?:\w*?ScheduleResult(\d{1,6})G(\d{1,6})|\w*)TilingData) \*t\)")
_STRING = re.compile(r"""\n(?:(\w+)_artifacts\[['"])?(tiling_def|device_impl)(?:['"]\])? = r?('''|\"\"\")""")
_LIBRARY_CONSTANT = re.compile(r"\n(?:#define (\w+)|(?:static |inline )*const(?:expr)? [\w: ]{1,200} (\w+) ?[={])")
_AXIS_SIZE = re.compile(r"_axis_size = t->(\w+)")
_ONLY_ON_3510 = ("PaddingMode::", "MicroAPI::", "DataCopyNddma")


class Function(NamedTuple):
    name: str
    line: int
    """In the user's file."""
    text: str

    @property
    def last_line(self) -> int:
        return self.line + self.text.count("\n")


class Candidate(NamedTuple):
    result: int
    group: int
    case: int
    struct: str
    """The type of its tiling data."""
    function: Function

    @property
    def id(self) -> str:
        return f"S{self.result}G{self.group}C{self.case}"

    @property
    def size_names(self) -> list[str]:
        """The fields of the tiling data that give an axis its size: the shape's symbols, and tile and block sizes."""
        return _AXIS_SIZE.findall(self.function.text)


@dataclass(frozen=True, eq=False)
class KernelSource:
    file: str
    name: str
    functions: tuple[Function, ...]
    """The candidates and the vector functions, in the order of the file."""
    entry: Function | None
    header: Header
    """Empty where there is none."""
    library_constants: frozenset[str]
    unusable: str | None
    """Why it cannot be run."""
    initializer: dict[str, Any]
    """The tiling data, where the inductor has made a constant of it."""

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The struct that each takes tells its group. Release 8.5 does not number them, so there their order does."""
        found: list[Candidate] = []
        for function in self.functions:
            if not function.name.startswith(VECTOR_FUNCTION) and (
                struct := _STRUCT.search(function.text.partition("\n")[0])
            ):
                result, group = map(int, struct.groups("0")[1:])
                numbered = _CASE.search(function.name)
                case = int(numbered[1]) if numbered else sum(other.struct == struct[1] for other in found)
                found.append(Candidate(result, group, case, struct[1], function))
        return found

    @cached_property
    def results(self) -> list[list[list[Candidate]]]:
        """For each schedule result its groups, and for each group its candidates."""
        ordered = sorted(self.candidates, key=lambda candidate: (candidate.result, candidate.group))
        return [
            [list(group) for _, group in groupby(result, key=lambda candidate: candidate.group)]
            for _, result in groupby(ordered, key=lambda candidate: candidate.result)
        ]

    @cached_property
    def size_names(self) -> list[str]:
        return [name for candidate in self.candidates for name in candidate.size_names]

    @cached_property
    def arch(self) -> str:
        """The two chips have libraries of their own, which shows in every Load and Store."""
        return "3510" if any(sign in function.text for function in self.functions for sign in _ONLY_ON_3510) else "2201"

    def vector_functions_in(self, text: str) -> list[Function]:
        """Those that it calls."""
        return [f for f in self.functions if f.name.startswith(VECTOR_FUNCTION) and f"{f.name}(" in text]

    def function_at(self, line: int) -> Function | None:
        return next((f for f in (*self.functions, self.entry) if f and f.line <= line <= f.last_line), None)

    def text_at(self, line: int) -> str:
        function = self.function_at(line)
        return function.text.split("\n")[line - function.line].strip() if function else ""

    def owners(self, line: int) -> list[Candidate]:
        """The candidates that a line is part of: their own, their vector functions', and the entry's call of them."""
        function, text = self.function_at(line), self.text_at(line)
        if function is None:
            return []
        if function is self.entry:
            return [candidate for candidate in self.candidates if text.startswith(f"{candidate.function.name}(")]
        return [c for c in self.candidates if f" {function.name}(" in c.function.text]


def read_kernels(path: str) -> list[KernelSource]:
    """The kernels of an `asc_kernel.py`, an `output_code.py` or a C++ file. A stub of PyTorch's CPU mode is none."""
    text = code_text(path)
    if os.path.basename(path) == KERNEL_SCRIPT and not any(
        own[2] == "device_impl" for own in _STRING.finditer("\n" + text)
    ):
        raise InputError("has no device_impl, so it may be cut off", file=path)
    if path.endswith(".py"):
        return _in_python(path, text)
    header = os.path.join(os.path.dirname(path), HEADER_FILE)
    name = os.path.basename(path).removesuffix(".cpp").removesuffix("_op_kernel")
    return [kernel_in(text, code_text(header) if os.path.isfile(header) else "", path, name)]


def _in_python(path: str, text: str) -> list[KernelSource]:
    kernels, headers = [], {}
    text, position, line = "\n" + text, 0, 0
    while start := _STRING.search(text, position):
        owner, field, quotes = start.groups("")
        end = text.find(quotes, start.end())
        string = text[start.end() : end if end >= 0 else None]
        line += text.count("\n", position, start.end())
        if field == "tiling_def":
            headers[owner] = string
        elif "[STUB]" not in string:
            kernels.append(kernel_in(string, headers.get(owner, ""), path, owner, line))
        line += string.count("\n")
        position = start.end() + len(string)
    return kernels


def kernel_in(text: str, header: str, file: str, name: str = "", first_line: int = 1) -> KernelSource:
    """`name` counts where there is no entry to name the kernel."""
    functions, entry = [], None
    text, position, line = "\n" + text, 0, first_line - 1
    while (start := _START.search(text, position)) and (end := text.find("\n}", start.end())) >= 0:
        line += text.count("\n", position, start.start() + 1)
        function = Function(start[1] or start[2], line, text[start.start() + 1 : end + 2])
        line, position = function.last_line, end + 2
        if start[1]:
            functions.append(function)
        else:
            entry = function
    unusable = None
    if "mat_mul_v3" in text or "AutoFusionVector" in text:
        unusable = "it is a MatMul kernel, which calls the cube library"
    elif entry is None:
        unusable = "it has no entry function, so it may be cut off"
    elif "t.graph1_" in entry.text:
        unusable = SUB_KERNELS
    elif all(function.name.startswith(VECTOR_FUNCTION) for function in functions):
        unusable = "it has no candidate's function"
    constants = frozenset(macro or constant for macro, constant in _LIBRARY_CONSTANT.findall(text))
    name = entry.name if entry else name
    initializer = read_initializer(text.partition(f"constexpr {ROOT} t =")[2])
    return KernelSource(file, name, tuple(functions), entry, read_header(header), constants, unusable, initializer)
