"""For `run`: pick candidates of the generated C++, and run them as the entry would."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.generated.code import KernelCode
from ascir_dump.interpreter.generated.errors import CodeError, KernelFaultError
from ascir_dump.interpreter.generated.graphs import entry_arguments, layout_of, with_kept_elements
from ascir_dump.interpreter.generated.runner import GeneratedRunner
from ascir_dump.interpreter.generated.tilings import constant_tiling
from ascir_dump.interpreter.kernel import KernelRun
from ascir_dump.interpreter.memory import Memory
from ascir_dump.interpreter.program import Program
from ascir_dump.launches.code import code_launches
from ascir_dump.launches.settings import Settings
from ascir_dump.readers.cpp.source import Candidate, KernelSource
from ascir_dump.verification.generated.blame import culprit_of_error
from ascir_dump.words import bindings_text, did_you_mean, listing, quote


class Pick(NamedTuple):
    tiles: dict[Candidate, Bindings]
    """One candidate of each group, in running order, with what is known of its tiling data."""
    candidate: Candidate
    """The one that was asked for."""
    sizes: Bindings
    """Of the shape, and of the workspace's tensors."""


class GeneratedRun(NamedTuple):
    run: KernelRun
    tile_sizes: dict[str, int]
    faults: list[str]
    warnings: list[str]


def pick_candidates(code: JoinedCode, dumps: Sequence[CompileDump], stage: str | None, settings: Settings) -> Pick:
    """Those of these final dumps, or the one that `stage` names; then the real launch's; then the first of each group."""
    source, shape = code.source, settings.shape
    named = [
        candidate
        for dump in dumps
        for candidate, final in code.finals.items()
        if final in dump.finals[:1] and dump.parent
    ]
    if stage is not None:
        named = [_with_id(source, stage)]
    real, workspaces = constant_tiling(source)
    if settings.log and not code.finals:
        shape, real = _logged(source, settings)
    first = next(iter((*named, *real, *source.candidates)))
    groups = next(groups for groups in source.results if groups[0][0].result == first.result)
    team = [next(c for c in (*named, *real, *group) if c in group) for group in groups]
    tiles = {c: {**real.get(c, {}), **(settings.sizes(code.finals[c]) if c in code.finals else shape)} for c in team}
    if set(team) != set(real) or any(name in real[c] for c in team for name in settings.shape):
        tiles = {c: _without_derived(own) for c, own in tiles.items()}
        workspaces = {}
    return Pick(tiles, first, {**workspaces, **shape})


def _without_derived(fields: Bindings) -> Bindings:
    """Once a tile size or a partner is another, the buffers and the cores have to be worked out anew."""
    return {name: n for name, n in fields.items() if not re.fullmatch(r"[qb]\d+_size|block_dim|ub_size", name)}


def _with_id(source: KernelSource, stage: str) -> Candidate:
    parts = set(re.findall(r"[SGC][0-9]+", stage))
    found = [c for c in source.candidates if parts and parts <= set(re.findall(r"[SGC][0-9]+", c.id))]
    if len(found) != 1:
        ids = [candidate.id for candidate in found or source.candidates]
        hint = f"pick one of {listing(ids)}" if found else did_you_mean(stage, ids)
        raise InputError(f"{quote(stage)} does not name one candidate of {source.name}; {hint}", file=source.file)
    return found[0]


def _logged(source: KernelSource, settings: Settings) -> tuple[Bindings, dict[Candidate, Bindings]]:
    assert settings.log
    launches = [launch for launch in code_launches(source, settings.log) if launch.winners]
    if not launches:
        raise settings.no_launch()
    if len(launches) > 1:
        shapes = listing((f"({bindings_text(launch.shape)})" for launch in launches), 4)
        problem = f"has {len(launches)} launches of the kernel, at {shapes}: pick one with --set"
        raise InputError(problem, file=settings.log.file)
    return {**launches[0].shape, **settings.bindings}, launches[0].winners


def run_generated(
    code: JoinedCode, pick: Pick, first: Program, sizes: Mapping[str, int], memory: Memory
) -> GeneratedRun:
    """A fault that stops it leaves no outputs."""
    team, sizes, file = list(pick.tiles), {**pick.sizes, **sizes}, code.source.file
    tile_sizes: dict[str, int] = {}
    try:
        kernel = KernelCode(code.source)
        for error in kernel.build_errors():
            raise error
        arguments = entry_arguments(first, sizes)
        runner = GeneratedRunner(kernel, arguments, team, pick.tiles, layout=partial(layout_of, code))
        tilings = runner.tilings(with_kept_elements(code, team, first.facts, sizes))
        for tiling in (tilings[pick.candidate], *tilings.values()):
            tile_sizes = tile_sizes | tiling.chosen | tile_sizes
        outputs = runner.run_with(tilings, sizes, memory)
    except KernelFaultError as error:
        fault = f"{file}:{error.line}: {culprit_of_error(code, error).message}"
        return GeneratedRun(KernelRun([], sizes), tile_sizes, [fault], [])
    except CodeError as error:
        error.file = file
        raise
    run, written = KernelRun([], sizes), {write.port for write in outputs.writes}
    run.writes = outputs.writes
    run.dtypes = {argument.port: argument.dtype for argument in arguments if argument.port in written}
    unwritten = [f"{port} is never written" for port in first.results if port not in run.dtypes]
    warnings = [f"line {line} {message}" for line, message in outputs.warnings.items()]
    return GeneratedRun(run, tile_sizes, unwritten, warnings)
