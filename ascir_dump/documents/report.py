"""The report: the summary, and all that the other commands say of each kernel."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from ascir_dump.analysis.bindings import own_bindings
from ascir_dump.compiles import CompileDump, Kernel, KernelFiles, Launch, Source, Unverified
from ascir_dump.documents.chain import ChainLink
from ascir_dump.documents.check import CheckDocument
from ascir_dump.documents.explain import CodeLine, Explainer, Explanation, code_lines
from ascir_dump.documents.list import KernelRow, kernel_row
from ascir_dump.documents.memory import GraphMemory, dump_memory
from ascir_dump.documents.passes import DumpStep, KernelPasses, kernel_passes, steps
from ascir_dump.documents.request import Request
from ascir_dump.documents.summary import Examined, SummaryDocument, survey
from ascir_dump.documents.tiling.build import KernelTiling
from ascir_dump.documents.tiling.schema import TilingDocument
from ascir_dump.model import Stage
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


class KernelReport(NamedTuple):
    kernel: Kernel
    tiling: KernelTiling
    row: KernelRow
    check: CheckDocument
    numbers: KernelVerdict | None
    chain: list[ChainLink]
    details: Details | None
    """Its dumps and candidates. None where there is no room for them."""


_Page = TypeVar("_Page")


class Report(NamedTuple, Generic[_Page]):
    pages: list[_Page]
    """What the view has made of each kernel. Nothing more is kept of it."""
    summary: SummaryDocument
    tiling: TilingDocument
    of_logs: CheckDocument
    """What belongs to no kernel, such as a failed compile whose graph is not here."""
    gaps: list[Unverified]


def report_pages(request: Request, verify: bool, view: Callable[[KernelReport], _Page]) -> Report[_Page]:
    work = partial(_page, with_details=_with_room(request.inventory.kernels), view=view)
    summary, tiling, of_logs, pages = survey(request, work, verify)
    of_logs = of_logs.model_copy(update={"unreadable": summary.unreadable, "skipped": summary.skipped})
    return Report(pages, summary, tiling, of_logs, request.inventory.gaps)


def _with_room(kernels: Sequence[KernelFiles]) -> frozenset[str]:
    """Gives the first file of each kernel that there is room for."""
    kept, used = set(), 0
    for kernel in kernels:
        if used < DUMP_BYTES:
            kept.add(kernel.files[0].path)
            with suppress(OSError):
                used += sum(os.path.getsize(file.path) for file in kernel.files)
    return frozenset(kept)


def _page(examined: Examined, with_details: Collection[str], view: Callable[[KernelReport], _Page]) -> _Page:
    """Makes the page of one kernel, with its dumps at the sizes of the first logged launch, if there is one."""
    kernel, check, numbers, tiling, found = examined
    launch = next((launch for launch in kernel.logged() if launch.is_complete), kernel.usual)
    details = None
    if found.faults or kernel.files.files[0].path in with_details:
        details = Details(_dumps(kernel, kernel.with_tiles(launch)), kernel_passes(kernel, launch, check))
    row = kernel_row(kernel, launch.bindings, check)
    return view(KernelReport(kernel, tiling, row, check, numbers, found.summary.chain, details))


def _dumps(kernel: Kernel, launch: Launch) -> Iterator[DumpSurvey]:
    for dump, step in zip(kernel.dumps, steps(kernel), strict=True):
        facts, sizes, candidate = dump.facts, launch.sizes(dump), launch.candidate_of(dump)
        explainer = Explainer(facts, kernel.name, sizes, launch.chips(dump))
        yield DumpSurvey(
            dump,
            step,
            own_bindings(sizes, facts.symbols),
            candidate.source if candidate and facts.stage != Stage.UNSCHEDULED else None,
            [explainer.explain(index) for index in range(len(facts.nodes))],
            dump_memory(dump, launch) if facts.stage == Stage.ALLOCATED else None,
            code_lines(kernel.code, dump),
        )
