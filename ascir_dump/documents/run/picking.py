"""What `run` is to run: which graphs, which launch of the log, and whether their generated C++."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.compiles.partners import is_group
from ascir_dump.compiles.selection import Picked, one_of_each_subkernel, only_kernel
from ascir_dump.documents.request import Request
from ascir_dump.errors import InputError
from ascir_dump.launches.launch import Launch
from ascir_dump.model import labels
from ascir_dump.words import bindings_text, listing


def pick_graphs(request: Request) -> tuple[Picked, str | None]:
    """With no final dumps, --stage names a candidate of the C++, and is handed on."""
    files, settings = only_kernel(request.inventory), request.settings
    has_finals = any(file.name and file.name.label == labels.FINAL for file in files.files)
    if (files.code or files.model) and not has_finals and re.fullmatch(r"([SGC][0-9]+)+", settings.stage or ""):
        request.settings = replace(settings, stage=None)
        return request.pick("first", "all"), settings.stage
    return request.pick("first", "all"), None


def code_to_run(
    picked: Picked, stage: str | None, level: str | None, nodes: Sequence[str]
) -> tuple[JoinedCode | None, list[str]]:
    """The C++ is the default for a candidate or a launch. Where it is here and is not taken, a note says why."""
    required = level == "kernel" or stage is not None
    is_candidate = picked.kernel.only_logged or all(dump.final for dump in picked.dumps)
    if not required and (level or nodes or not is_candidate):
        return None, []
    file = picked.dumps[0].file
    if nodes or level not in (None, "kernel"):
        raise InputError("a candidate's C++ gives only its outputs: leave out --node, --whole and --tiled", file=file)
    code, problems = picked.kernel.code, picked.kernel.code_versions.problems
    if code and code.source.unusable:
        problems = [InputError(f"cannot be run: {code.source.unusable}", file=code.source.file)]
    if problems and required:
        raise problems[0]
    if problems:
        return None, [f"its generated C++ is not used: {problems[0]}"]
    if required and code is None:
        problem = "has no generated C++ here: give its asc_kernel.py, output_code.py or *_op_kernel.cpp too"
        raise InputError(problem, file=file)
    return code, []


def launch_of(request: Request, picked: Picked) -> tuple[list[CompileDump], Launch]:
    """The dumps that were picked, those that the log has run with them, and their launch. There is one run."""
    (launch, dumps), *others = (
        request.launches(picked) if request.settings.log else [(picked.kernel.usual, picked.dumps)]
    )
    if others and request.log:
        shapes = listing((f"({bindings_text(own.bindings)})" for own in (launch, *(other for other, _ in others))), 4)
        problem = f"has {len(others) + 1} launches of the kernel, at {shapes}: pick one with --set"
        raise InputError(problem, file=request.log.file)
    if dumps is picked.dumps:
        dumps = one_of_each_subkernel(picked)
    if dumps[0].is_body:
        caller = f": run {dumps[0].parent.file}" if dumps[0].parent else ""
        raise InputError(f"is the body of a VectorFunc, and runs only through its caller{caller}", file=dumps[0].file)
    ran = launch.winning_dumps
    own = [winner for winner in ran if winner in dumps[0].finals]
    partners = [winner for winner in ran if winner not in (*own, *dumps)] if own and is_group(dumps[0]) else []
    return [*dumps, *partners], launch
