"""All that the commands say of one kernel, gathered for the report."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Generic, Literal, NamedTuple, TypeVar

from ascir_dump.analysis.bindings import own_bindings
from ascir_dump.compiles import CompileDump, Kernel, KernelFiles, Launch, Source, Unverified
from ascir_dump.costs.profile import ProfileSummary, profile_summary
from ascir_dump.documents.check import CheckDocument, check_kernel, check_logs
from ascir_dump.documents.explain import CodeLine, Explainer, Explanation, code_lines
from ascir_dump.documents.list import KernelRow, kernel_row
from ascir_dump.documents.memory import GraphMemory, dump_memory
from ascir_dump.documents.passes import DumpStep, KernelPasses, kernel_passes, steps
from ascir_dump.documents.request import Request
from ascir_dump.documents.tiling.build import KernelTiling, kernel_tiling, ranked_kernel
from ascir_dump.documents.tiling.schema import RankedKernel
from ascir_dump.documents.verify import FILES_A_BATCH
from ascir_dump.model import Stage
from ascir_dump.verification.levels import LEVELS, Link
from ascir_dump.verification.verdicts import KernelVerdict

DUMP_BYTES = 32 * 2**20
"""The dumps of kernels with no findings go into a page until their files add up to this."""


class ChainLink(NamedTuple):
    title: str
    state: Literal["agrees", "wrong", "not judged", "absent"]
    text: str
    """What agrees, the fault, why it was not judged, or how to get it."""
    files: list[str]


def chain_of(kernel: Kernel, check: CheckDocument, numbers: KernelVerdict | None) -> list[ChainLink]:
    """Where the compile has failed, the link of that phase is wrong."""
    failure, chain = next((fault.first for fault in check.faults if fault.first.phase), None), list[ChainLink]()
    for link in sorted({level.link for level in LEVELS}):
        own = _judged(link, link.files(kernel), check, numbers)
        if failure and failure.phase in link.phases:
            own = own._replace(state="wrong", text=failure.message)
        elif failure and not own.files and any(earlier.text == failure.message for earlier in chain):
            own = own._replace(text="Mend the compile first.")
        if link.how_to_get or own.state != "absent":
            chain.append(own)
    return chain


def _judged(link: Link, files: list[str], check: CheckDocument, numbers: KernelVerdict | None) -> ChainLink:
    if not files:
        return ChainLink(link.title, "absent", link.how_to_get, files)
    levels = [level.name for level in LEVELS if level.link is link]
    faults = [fault.message for fault in numbers.faults if fault.level in levels] if numbers else []
    errors = (fault.first for fault in check.faults if fault.severity == "error" and not fault.first.phase)
    if faults := faults + [error.message for error in errors if error.file in files]:
        return ChainLink(link.title, "wrong", faults[0], files)
    if numbers is None:
        return ChainLink(link.title, "not judged", "Nothing was run, because of --no-verify.", files)
    states = {numbers.states[level] for level in levels} - {"absent"}
    if states == {"agrees"}:
        return ChainLink(link.title, "agrees", link.agreement, files)
    reasons = [entry.reason for entry in numbers.unverified if entry.file in files]
    reasons += ["It builds on a link that is wrong."] if "inherits" in states else []
    reasons += [entry.reason for entry in numbers.unverified] if states else numbers.notes
    return ChainLink(link.title, "not judged", next(iter(reasons), "It was not run."), files)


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
    """None where there is no room for them."""


_Page = TypeVar("_Page")


class Report(NamedTuple, Generic[_Page]):
    pages: list[_Page]
    """Only what the view has made of each kernel is kept."""
    ranks: list[RankedKernel]
    """In the order of the pages."""
    profile: ProfileSummary | None
    of_logs: CheckDocument
    """It has the failed compiles whose graph is not here, and the files that were not read."""
    gaps: list[Unverified]


def report_pages(request: Request, verify: bool, view: Callable[[KernelReport], _Page]) -> Report[_Page]:
    request.find_logged_failures()
    inventory, both = request.inventory, []
    gaps = inventory.gaps
    if inventory.kernels or not inventory.failures:
        work = partial(_page, verify=verify, with_details=_with_room(inventory.kernels), view=view)
        both = request.gather(work, batch=FILES_A_BATCH)
    pages, tilings = [page for page, _ in both], [tiling for _, tiling in both]
    if pages and request.settings.log and not any(launch.log_line for own in tilings for launch in own.launches):
        raise request.no_launch()
    of_logs, names = check_logs(request), [tiling.name for tiling in tilings]
    profile, _ = request.times(names)
    ranks = [ranked_kernel(tiling, profile, request.settings.target.cores) for tiling in tilings]
    of_logs = of_logs.model_copy(update={"unreadable": request.unreadable, "skipped": inventory.skipped})
    return Report(pages, ranks, profile_summary(profile, names), of_logs, gaps)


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
    kernel: Kernel, verify: bool, with_details: Collection[str], view: Callable[[KernelReport], _Page]
) -> tuple[_Page, KernelTiling]:
    """The dumps are shown at the sizes of the first logged launch, if there is one."""
    tiling, check, numbers, details = kernel_tiling(kernel), check_kernel(kernel), None, None
    launch = next((launch for launch in kernel.logged() if launch.is_complete), kernel.usual)
    if verify:
        from ascir_dump.verification.driver import verify_kernel  # which imports NumPy

        numbers = verify_kernel(kernel)
    has_findings = check.faults or (
        numbers and (numbers.faults or numbers.warnings or numbers.code_warnings or numbers.not_finite)
    )
    if has_findings or kernel.files.files[0].path in with_details:
        details = Details(_dumps(kernel, kernel.with_tiles(launch)), kernel_passes(kernel, launch, check))
    row, chain = kernel_row(kernel, launch.bindings, check), chain_of(kernel, check, numbers)
    return view(KernelReport(kernel, tiling, row, check, numbers, chain, details)), tiling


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
