"""All that the commands say of one kernel, gathered for the report."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from ascir_dump.analysis.bindings import own_bindings
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.kernels import KernelFiles
from ascir_dump.documents.chain import ChainLink, chain_of
from ascir_dump.documents.check import CheckDocument, check_launches
from ascir_dump.documents.explain.code import code_lines, usable_code
from ascir_dump.documents.explain.explainer import Explainer
from ascir_dump.documents.explain.schema import CodeLine, Explanation
from ascir_dump.documents.list import KernelRow, kernel_row
from ascir_dump.documents.memory.build import dump_memory
from ascir_dump.documents.memory.schema import GraphMemory
from ascir_dump.documents.passes import DumpStep, KernelPasses, kernel_passes, steps
from ascir_dump.documents.request import Gathered, Request
from ascir_dump.documents.tiling.launch import launch_tiling
from ascir_dump.documents.tiling.schema import LaunchTiling
from ascir_dump.documents.verify import FILES_A_BATCH
from ascir_dump.launches.settings import Settings
from ascir_dump.launches.sources import Source
from ascir_dump.model.stages import Stage
from ascir_dump.verification.verdicts import KernelVerdict

DUMP_BYTES = 32 * 2**20
"""The dumps of kernels with no findings go into a page until their files add up to this."""


class DumpSurvey(NamedTuple):
    dump: CompileDump
    step: DumpStep
    sizes: dict[str, int]
    tiles_from: Source | None
    explanations: list[Explanation]
    memory: GraphMemory | None
    code: dict[int, list[CodeLine]]


class Details(NamedTuple):
    dumps: Iterator[DumpSurvey]
    """Each is worked out as it is taken, so that they are not all in memory."""
    passes: KernelPasses
    tilings: list[LaunchTiling]
    code: JoinedCode | None


class Survey(NamedTuple):
    compile: Compile
    launched: bool
    row: KernelRow
    check: CheckDocument
    numbers: KernelVerdict | None
    chain: list[ChainLink]
    details: Details | None
    """None where there is no room for them."""


_Page = TypeVar("_Page")


def report_pages(request: Request, verify: bool, view: Callable[[Survey], _Page]) -> Gathered[_Page]:
    """Only what `view` makes of each kernel is kept."""
    work = partial(_page, settings=request.settings, verify=verify, roomy=_with_room(request.found.kernels), view=view)
    return request.gather(work, request.settings.scope, FILES_A_BATCH)


def _with_room(kernels: Sequence[KernelFiles]) -> frozenset[str]:
    """The first file of each kernel that there is room for."""
    kept, used = set(), 0
    for kernel in kernels:
        if used < DUMP_BYTES:
            kept.add(kernel.files[0].path)
            with suppress(OSError):
                used += sum(os.path.getsize(file.path) for file in kernel.files)
    return frozenset(kept)


def _page(
    compile: Compile, settings: Settings, verify: bool, roomy: Collection[str], view: Callable[[Survey], _Page]
) -> _Page:
    """Of several launches in a log, the first gives the sizes that the dumps are shown at."""
    plans = settings.plans(compile)
    plan = next((plan for plan in plans if plan.outcome != "cut off"), None)
    launch = replace(settings, plan=plan) if plan else replace(settings, log=None)
    check, numbers, details = check_launches(compile, settings)[1], None, None
    if verify:
        from ascir_dump.verification.kernel import verify_kernel  # which imports NumPy

        numbers = verify_kernel(compile, settings)
    if check.faults or (numbers and (numbers.faults or numbers.warnings)) or compile.files.files[0].path in roomy:
        sized, code = launch.with_tiles(compile), usable_code(compile)
        tilings = [launch_tiling(compile, plan, settings) for plan in plans or filter(None, [sized.plan])]
        details = Details(_dumps(compile, sized, code), kernel_passes(compile, launch, check), tilings, code)
    row = kernel_row(compile, replace(settings, bindings=launch.shape), check)
    return view(Survey(compile, bool(plans), row, check, numbers, chain_of(compile, check, numbers), details))


def _dumps(compile: Compile, settings: Settings, code: JoinedCode | None) -> Iterator[DumpSurvey]:
    for dump, step in zip(compile.dumps, steps(compile), strict=True):
        facts, sizes = dump.facts, settings.sizes(dump)
        explainer = Explainer(facts, compile.name, sizes, settings.chips(compile, dump))
        sizing = settings.sizing(dump)
        yield DumpSurvey(
            dump,
            step,
            own_bindings(sizes, facts.symbols),
            sizing.source if sizing and facts.stage != Stage.UNSCHEDULED else None,
            [explainer.explain(index) for index in range(len(facts.nodes))],
            dump_memory(compile, dump, settings) if facts.stage == Stage.ALLOCATED else None,
            code_lines(code, dump),
        )
