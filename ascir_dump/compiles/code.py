"""A kernel's generated C++, read, with each candidate joined to its final dump."""

from functools import partial
from typing import NamedTuple

from ascir_dump.analysis.code_lines import nodes_by_line
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.launch import Launch
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.model.chips import platform_of
from ascir_dump.model.names import candidate_id, plain_spelling
from ascir_dump.readers.cpp.functions import VECTOR_FUNCTION
from ascir_dump.readers.cpp.source import CandidateFunction, KernelSource, read_kernel


class JoinedCode(NamedTuple):
    source: KernelSource
    finals: dict[CandidateFunction, CompileDump]
    """The final dump of each candidate that has one here."""
    builds: list[KernelSource]
    """The source, and the same C++ with each other constant tiling that PyTorch has built it with."""

    def logged_sizes(self, launch: Launch) -> dict[CandidateFunction, Bindings]:
        """Gives the candidates that ran, with their tile sizes, for a kernel that has no dumps to know them by."""
        by_id = {(candidate.subkernel, candidate.id): candidate for candidate in self.source.candidates}
        ran = {(winner.case.group.subkernel, winner.id): winner.sizes for winner in launch.winners}
        return {by_id[key]: sizes for key, sizes in ran.items() if key in by_id}

    def nodes_by_line(self, line: int) -> dict[int, str]:
        """Gives the node of each call, in the candidates that have this line and a final dump."""
        finals = ((self.finals[c].facts, c.function) for c in self.source.owners(line) if c in self.finals)
        return {at: facts.nodes[i].name for facts, code in finals for at, i in nodes_by_line(facts, code).items()}

    def nodes_at(self, line: int) -> tuple[str, ...]:
        """Finds the node that a line belongs to. A line that is no call prepares the next one."""
        function = self.source.function_at(line)
        if function and function.role == "vector":
            return (function.name.removeprefix(VECTOR_FUNCTION),)
        if function is None or function.role != "candidate" or line == function.line:
            return ()
        return tuple(name for at, name in self.nodes_by_line(line).items() if at >= line)[:1]


class CodeVersions(NamedTuple):
    """The versions of a kernel's C++, and the files that cannot be used. A stub or a repeat is in neither."""

    usable: list[JoinedCode]
    problems: list[InputError]


def read_code(compile: Compile, arch: str | None) -> CodeVersions:
    """Reads each version of a kernel's C++. `arch` is the chip that the user has named."""
    versions: dict[tuple[str, str], JoinedCode] = {}
    problems, readers = [], [partial(read_kernel, path) for path in compile.files.code]
    if model := compile.files.model:
        readers.append(partial(model.code_of, compile.name))
    for read in readers:
        try:
            if (source := read()) is None:
                continue
            if (known := versions.get(key := (source.text.strip(), source.header_text.strip()))) is None:
                versions[key] = _joined(compile, source, arch)
            elif source.tiling_repr and all(build.tiling_repr != source.tiling_repr for build in known.builds):
                known.builds.append(source)
        except InputError as error:
            problems.append(error)
    return CodeVersions(list(versions.values()), problems)


def _joined(compile: Compile, source: KernelSource, arch: str | None) -> JoinedCode:
    """Joins each candidate to its final dump: by its id, or else by its name, which is its graph's in snake case."""
    joined = JoinedCode(source, {}, [source])
    if source.unusable:
        return joined
    if (platform := platform_of(arch or compile.likely_arch or "")) not in (None, source.arch):
        raise InputError(f"is for arch {source.arch}, and the kernel's graphs are for {platform}", file=source.file)
    by_name = {plain_spelling(final.name): final for final in compile.finals}
    by_id = {(final.subkernel, str(candidate_id(final.name))): final for final in compile.finals}
    for candidate in source.candidates:
        name = plain_spelling(candidate.function.name)
        if final := by_id.get((candidate.subkernel, candidate.id)) or by_name.get(name):
            if not name.endswith(plain_spelling(compile.suffix(final))):
                problem = f"is from another compile than the dumps: its {candidate.id} is not {final.name}"
                raise InputError(problem, candidate.function.line, source.file)
            joined.finals[candidate] = final
    return joined
