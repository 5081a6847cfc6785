"""A kernel's generated C++, read, with each candidate joined to its final dump."""

import os
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ascir_dump.compiles.code_files import kernel_named_by, names_in_code, script_beside
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.errors import InputError
from ascir_dump.model.names import candidate_id, normal_name
from ascir_dump.readers.cpp.source import SUB_KERNELS, Candidate, KernelSource, read_kernels


class JoinedCode(NamedTuple):
    source: KernelSource
    finals: dict[Candidate, CompileDump]
    """Of the candidates whose final dump is here."""


def code_of(compile: Compile) -> JoinedCode | None:
    """None if it has no C++ here, or only a stub. It raises an InputError for a file that cannot be used."""
    names = names_in_code(compile.name, *(root.name for root in compile.roots))
    for path in compile.files.code:
        for source in _kernels_in(path):
            if normal_name(source.name) in names or kernel_named_by(path) in names or script_beside(path):
                if len(compile.roots) > 1:
                    source = replace(source, unusable=SUB_KERNELS)
                return JoinedCode(source, {} if source.unusable else _finals(compile, source))
    return None


def _kernels_in(path: str) -> list[KernelSource]:
    if not path.endswith(".py"):
        return read_kernels(path)
    try:
        status = os.stat(path)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=path) from None
    return _read_once(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=256)
def _read_once(path: str, changed: int, size: int) -> list[KernelSource]:
    """An `output_code.py` holds all kernels of a model."""
    return read_kernels(path)


def _finals(compile: Compile, source: KernelSource) -> dict[Candidate, CompileDump]:
    """A candidate's name is its graph's in snake case. Where a long name was cut, its id still tells."""
    by_name = {_letters(final.name): final for final in compile.finals}
    by_id = {str(candidate_id(final.name)): final for final in compile.finals}
    finals = {c: by_id.get(c.id) or by_name.get(_letters(c.function.name)) for c in source.candidates}
    for candidate, final in finals.items():
        if final and not _letters(candidate.function.name).endswith(_letters(compile.suffix(final))):
            problem = f"is from another compile than the dumps: its {candidate.id} is not {final.name}"
            raise InputError(problem, candidate.function.line, source.file)
    return {candidate: final for candidate, final in finals.items() if final}


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()
