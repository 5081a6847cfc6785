"""All that the commands say of one kernel, gathered for the report."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from ascir_dump.analysis.bindings import own_bindings
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.kernels import KernelFiles
from ascir_dump.compiles.selection import no_dumps
from ascir_dump.documents.chain import ChainLink, chain_of
from ascir_dump.documents.check import CheckDocument, check_launches, check_logs
from ascir_dump.documents.evidence import TimedRequest
from ascir_dump.documents.explain.code import code_lines, usable_code
from ascir_dump.documents.explain.explainer import Explainer
from ascir_dump.documents.explain.schema import CodeLine, Explanation
from ascir_dump.documents.list import KernelRow, kernel_row
from ascir_dump.documents.memory.build import dump_memory
from ascir_dump.documents.memory.schema import GraphMemory
from ascir_dump.documents.passes import DumpStep, KernelPasses, kernel_passes, steps
from ascir_dump.documents.profile import ProfileSummary, profile_summary
from ascir_dump.documents.request import Gathered
from ascir_dump.documents.tiling.kernel import KernelTiling, kernel_tiling
from ascir_dump.documents.tiling.ranking import ranked_kernel
from ascir_dump.documents.tiling.schema import RankedKernel
from ascir_dump.documents.verify import FILES_A_BATCH
from ascir_dump.errors import InputError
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
    code: JoinedCode | None


class Survey(NamedTuple):
    compile: Compile
    tiling: KernelTiling
    row: KernelRow
    check: CheckDocument
    numbers: KernelVerdict | None
    chain: list[ChainLink]
    details: Details | None
    """None where there is no room for them."""


class _Job(NamedTuple):
    judging: Settings
    showing: Settings
    log_is_named: bool
    verify: bool
    roomy: Collection[str]


_Page = TypeVar("_Page")


class Report(NamedTuple, Generic[_Page]):
    gathered: Gathered[_Page]
    """Only what the view has made of each kernel is kept."""
    ranks: list[RankedKernel]
    """In the order of the pages."""
    profile: ProfileSummary | None
    of_logs: CheckDocument
    """It has the failed compiles whose graph is not here."""


def report_pages(request: TimedRequest, verify: bool, view: Callable[[Survey], _Page]) -> Report[_Page]:
    """Only the log of --log narrows what is judged, as in `check` and `verify`. Any other log is shown."""
    found, settings = request.found, request.settings
    job = _Job(
        replace(settings, log=request.log_option), settings, request.log_is_named, verify, _with_room(found.kernels)
    )
    both: Gathered[tuple[_Page, KernelTiling]] = Gathered([], list(found.unreadable), found.skipped, {})
    if found.kernels or not found.failures:
        both = request.gather(partial(_page, job=job, view=view), settings.scope, FILES_A_BATCH)
    pages, tilings = [page for page, _ in both.parts], [tiling for _, tiling in both.parts]
    of_logs = check_logs(request, both.unreadable)
    if not (pages or of_logs.faults or both.unreadable):
        raise no_dumps(found)
    if pages and request.log_option and not any(launch.log_line for own in tilings for launch in own.launches):
        raise settings.no_launch()
    profile = request.profile(names := [tiling.name for tiling in tilings])
    unreadable = [*both.unreadable, *(profile.unreadable if profile else ())]
    ranks = [ranked_kernel(tiling, profile, settings.target.cores) for tiling in tilings]
    return Report(Gathered(pages, unreadable, both.skipped, {}), ranks, profile_summary(profile, names), of_logs)


def _with_room(kernels: Sequence[KernelFiles]) -> frozenset[str]:
    """The first file of each kernel that there is room for."""
    kept, used = set(), 0
    for kernel in kernels:
        if used < DUMP_BYTES:
            kept.add(kernel.files[0].path)
            with suppress(OSError):
                used += sum(os.path.getsize(file.path) for file in kernel.files)
    return frozenset(kept)


def _page(compile: Compile, job: _Job, view: Callable[[Survey], _Page]) -> tuple[_Page, KernelTiling]:
    tiling, launch = kernel_tiling(compile, job.showing, job.log_is_named), _first_launch(compile, job.showing)
    check, numbers, details = check_launches(compile, job.judging)[1], None, None
    if job.verify:
        from ascir_dump.verification.kernel import verify_kernel  # which imports NumPy

        numbers = verify_kernel(compile, job.judging, real=job.showing)
    code = usable_code(compile)
    has_findings = check.faults or (numbers and (numbers.faults or numbers.warnings or numbers.code_warnings))
    if has_findings or compile.files.files[0].path in job.roomy:
        details = Details(
            _dumps(compile, launch.with_tiles(compile), code), kernel_passes(compile, launch, check), code
        )
    row = kernel_row(compile, replace(job.judging, bindings=launch.shape), check)
    chain = chain_of(compile, code, check, numbers)
    return view(Survey(compile, tiling, row, check, numbers, chain, details)), tiling


def _first_launch(compile: Compile, settings: Settings) -> Settings:
    """It gives the sizes that the dumps are shown at. Why a log does not fit them is among the tiling's notes."""
    with suppress(InputError):
        if plan := next((plan for plan in settings.plans(compile) if plan.is_whole), None):
            return replace(settings, plan=plan)
    return replace(settings, log=None)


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
