"""What `run` is to run: which graphs, which launch of the log, and whether their generated C++."""

import re
from collections.abc import Sequence

from ascir_dump.compiles.code import JoinedCode, code_of
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.compiles.partners import is_group
from ascir_dump.compiles.selection import Picked, one_of_each_subkernel, only_kernel, pick
from ascir_dump.documents.request import Request
from ascir_dump.errors import InputError
from ascir_dump.launches.settings import Settings
from ascir_dump.model import labels
from ascir_dump.words import bindings_text, listing


def pick_graphs(request: Request) -> tuple[Picked, str | None]:
    """With no final dumps, --stage names a candidate of the C++, and is handed on."""
    files = only_kernel(request.found)
    has_finals = any(file.name and file.name.label == labels.FINAL for file in files.files)
    if files.code and not has_finals and re.fullmatch(r"([SGC][0-9]+)+", request.stage or ""):
        return pick(request.found, request.settings.graph, None, "first", "all"), request.stage
    return request.pick("first", "all"), None


def code_to_run(
    picked: Picked, stage: str | None, settings: Settings, level: str | None, nodes: Sequence[str]
) -> tuple[JoinedCode | None, list[str]]:
    """The C++ is the default for a candidate or a launch. Where it is here and is not taken, a note says why."""
    required = level == "kernel" or stage is not None
    is_candidate = settings.log is not None or all(dump.final for dump in picked.dumps)
    if not required and (level or nodes or not is_candidate):
        return None, []
    file = picked.dumps[0].file
    if nodes or level not in (None, "kernel"):
        raise InputError("a candidate's C++ gives only its outputs: leave out --node, --whole and --tiled", file=file)
    try:
        code = code_of(picked.compile)
        if code and code.source.unusable:
            raise InputError(f"cannot be run: {code.source.unusable}", file=code.source.file)
    except InputError as error:
        if required:
            raise
        return None, [f"its generated C++ is not used: {error}"]
    if required and code is None:
        problem = "has no generated C++ here: give its asc_kernel.py, output_code.py or *_op_kernel.cpp too"
        raise InputError(problem, file=file)
    return code, []


def launch_of(picked: Picked, settings: Settings) -> tuple[list[CompileDump], Settings]:
    """The dumps that were picked, those that the log has run with them, and their sizes."""
    (launch, dumps), *others = settings.chosen(picked)
    if others and settings.log:
        shapes = listing((f"({bindings_text(own.shape)})" for own in (launch, *(other for other, _ in others))), 4)
        raise InputError(
            f"has {len(others) + 1} launches of the kernel, at {shapes}: pick one with --set", file=settings.log.file
        )
    if dumps is picked.dumps:
        dumps = one_of_each_subkernel(picked)
    if dumps[0].is_body:
        caller = f": run {dumps[0].parent.file}" if dumps[0].parent else ""
        raise InputError(f"is the body of a VectorFunc, and runs only through its caller{caller}", file=dumps[0].file)
    ran = launch.plan.winners if launch.plan else []
    own = [winner for winner in ran if winner in dumps[0].finals]
    partners = [winner for winner in ran if winner not in (*own, *dumps)] if own and is_group(dumps[0]) else []
    return [*dumps, *partners], launch
