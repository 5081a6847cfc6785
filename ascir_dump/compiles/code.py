"""A kernel's generated C++, read, with each candidate joined to its final dump."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ascir_dump.compiles.code_files import kernel_named_by, names_in_code, script_beside
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.errors import InputError
from ascir_dump.model.names import candidate_id, is_kernel_script, plain_spelling
from ascir_dump.readers.cpp.files import read_kernels
from ascir_dump.readers.cpp.source import Candidate, KernelSource


class JoinedCode(NamedTuple):
    source: KernelSource
    finals: dict[Candidate, CompileDump]
    """Of the candidates whose final dump is here."""
    builds: list[KernelSource]
    """The source, and the same C++ with each other constant tiling that PyTorch has built it with."""


def code_of(compile: Compile) -> JoinedCode | None:
    """None if it has no C++ here, or only a stub. It raises an InputError for a file that cannot be used."""
    names = names_in_code(compile.name, *(root.name for root in compile.roots))
    for path in compile.files.code:
        for source in _kernels_in(path):
            is_placed = not source.owner and (kernel_named_by(path) in names or script_beside(path))
            if is_placed or plain_spelling(source.name) in names:
                source = replace(source, has_sub_kernels=True) if len(compile.roots) > 1 else source
                finals = {} if source.unusable else _finals(compile, source)
                return JoinedCode(source, finals, [source, *_other_builds(source, compile.files.code)])
    return None


def _other_builds(source: KernelSource, paths: Sequence[str]) -> list[KernelSource]:
    others = [path for path in paths if source.tiling_repr and is_kernel_script(path) and path != source.file]
    return [other for path in others for other in _kernels_in(path) if other.text == source.text]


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
    by_name = {plain_spelling(final.name): final for final in compile.finals}
    by_id = {str(candidate_id(final.name)): final for final in compile.finals}
    finals = {c: by_id.get(c.id) or by_name.get(plain_spelling(c.function.name)) for c in source.candidates}
    for candidate, final in finals.items():
        if final and not plain_spelling(candidate.function.name).endswith(plain_spelling(compile.suffix(final))):
            problem = f"is from another compile than the dumps: its {candidate.id} is not {final.name}"
            raise InputError(problem, candidate.function.line, source.file)
    return {candidate: final for candidate, final in finals.items() if final}
