"""Pick candidates of the generated C++ for `run`, and run them as the entry would."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ascir_dump.compiles import CompileDump, Launch
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.selection import id_parts
from ascir_dump.engines import Memory, Program
from ascir_dump.engines.cpp.code import KernelCode
from ascir_dump.engines.cpp.runner import GeneratedRunner, Tilings, choose_tilings
from ascir_dump.engines.kernel import KernelRun
from ascir_dump.errors import CodeError, InputError, KernelFaultError
from ascir_dump.expr import Bindings
from ascir_dump.readers.cpp.source import CandidateFunction, KernelSource, constant_tiling
from ascir_dump.verification.cpp.blame import culprit_of_error
from ascir_dump.verification.cpp.launches import copy_of, entry_arguments, with_kept_elements
from ascir_dump.words import did_you_mean, listing, quote

_DERIVED = re.compile(r"[qb]\d+_size|block_dim|ub_size|Rm_org_size")


class Pick(NamedTuple):
    tiles: Tilings
    """One candidate of each group, in running order, with what is known of its tiling data."""
    candidate: CandidateFunction
    """The one that was asked for."""
    workspaces: Bindings
    """The sizes of the workspace's tensors, where the real ones are known."""


class GeneratedRun(KernelRun):
    def __init__(self, sizes: Bindings) -> None:
        super().__init__([], sizes)
        self.tile_sizes: dict[str, int] = {}
        self.faults: list[str] = []
        self.warnings: list[str] = []


def pick_candidates(code: JoinedCode, dumps: Sequence[CompileDump], stage: str | None, launch: Launch) -> Pick:
    """Picks for each group the candidate of `stage` or of these dumps, else the real launch's, else the first."""
    source, shape = code.source, launch.bindings
    later = [dump.finals[0] for dump in dumps if dump.parent and dump.finals]
    named = [candidate for final in later for candidate in code.finals if code.finals[candidate] is final]
    if stage is not None:
        named = [_with_id(source, stage)]
    real, workspaces = constant_tiling(source)
    if launch.logged and not code.finals:
        real = code.logged_sizes(launch)
    first = next(iter((*named, *real, *source.candidates)))
    groups = source.groups_with(first)
    candidates = [next(c for c in (*named, *real, *group) if c in group) for group in groups]
    given = {c: launch.sizes(code.finals[c]) if c in code.finals else shape for c in candidates}
    tiles: Tilings = {c: {**real.get(c, {}), **given[c]} for c in candidates}
    changed = shape if code.finals else launch.given
    if real and (set(candidates) != set(real) or any(name in real[c] for c in candidates for name in changed)):
        return Pick({c: _without_derived(fields) for c, fields in tiles.items()}, first, {})
    return Pick(tiles, first, workspaces)


def _without_derived(fields: Bindings) -> Bindings:
    """Drops the buffer sizes and the cores, which must be worked out anew once a tile size or a partner changes."""
    return {name: value for name, value in fields.items() if not _DERIVED.fullmatch(name)}


def _with_id(source: KernelSource, stage: str) -> CandidateFunction:
    found = [c for c in source.candidates if id_parts(stage) and id_parts(stage) <= id_parts(c.id)]
    if len(found) != 1:
        ids = [candidate.id for candidate in found or source.candidates]
        hint = f"pick one of {listing(ids)}" if found else did_you_mean(stage, ids)
        raise InputError(f"{quote(stage)} does not name one candidate of {source.name}; {hint}", file=source.file)
    return found[0]


def run_generated(code: JoinedCode, pick: Pick, first: Program, sizes: Bindings, memory: Memory) -> GeneratedRun:
    """Runs the picked candidates. A fault that stops the run leaves no outputs."""
    candidates, file, run = list(pick.tiles), code.source.file, GeneratedRun(sizes)
    try:
        kernel = KernelCode(code.source)
        if refused := next(kernel.build_errors(), None):
            raise refused
        arguments = entry_arguments(first, sizes)
        tilings = choose_tilings(kernel, pick.tiles, with_kept_elements(code, candidates, first.facts, sizes))
        for tiling in (tilings[pick.candidate], *tilings.values()):
            run.tile_sizes |= {name: size for name, size in tiling.chosen.items() if name not in run.tile_sizes}
        runner = GeneratedRunner(kernel, arguments, tilings, layout=partial(copy_of, code))
        outputs = runner.run(pick.workspaces, memory)
    except KernelFaultError as error:
        run.faults.append(f"{file}:{error.line}: {culprit_of_error(code, error).finding.message}")
        return run
    except CodeError as error:
        error.file = file
        raise
    run.writes, written = outputs.writes, {write.port for write in outputs.writes}
    run.dtypes = {argument.port: argument.dtype for argument in arguments if argument.port in written}
    run.faults += [f"{port} is never written" for port in first.results if port not in written]
    run.warnings += [f"line {line} {message}" for line, message in outputs.warnings.items()]
    return run
