"""The summary: what `check`, `verify` and `tiling` say of some folders, from one pass over their kernels."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Generic, Literal, NamedTuple, TypeVar

from pydantic import Field

from ascir_dump.checks.advice import is_from_pytorch
from ascir_dump.checks.rules.binding import COMPILE_FAILED
from ascir_dump.compiles import Kernel, Unverified
from ascir_dump.costs.profile import ProfileSummary
from ascir_dump.documents.chain import ChainLink, LinkState, chain_of
from ascir_dump.documents.check import CheckDocument, check_and
from ascir_dump.documents.faults import Entry, Fault, by_cause, code_of, not_among, numeric_faults, rule_faults
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.documents.tiling.build import KernelTiling, kernel_tiling, tiling_of
from ascir_dump.documents.tiling.schema import RankedKernel, TilingDocument
from ascir_dump.documents.verify import FILES_A_BATCH
from ascir_dump.errors import InputError
from ascir_dump.model import Record
from ascir_dump.model.names import short_hash, without_hash
from ascir_dump.readers.inductor.source_lines import SourceLine
from ascir_dump.readers.json import read_stored
from ascir_dump.verification.levels import LINKS
from ascir_dump.verification.verdicts import KernelVerdict, Outcome

_Page = TypeVar("_Page")
_NO_KERNEL = "holds no kernel, and its logs show no failed compile"


class KernelSummary(Record):
    kernel: str
    folder: str
    front_end: Literal["torch_npu", "torchair", "PyTorch"] | None = Field(description="null: it is not PyTorch's.")
    arch: str | None = Field(description="null: no file tells it.")
    verdict: Outcome = Field(description="The verdict of `verify`.")
    errors: int = Field(description="The errors of `check`, and the faults of `verify`.")
    warnings: int
    unchecked: int = Field(description="The questions that `check` has left open.")
    sampled: bool = Field(description="Whether only some of its cells were computed.")
    chain: list[ChainLink]
    source_lines: list[SourceLine]


class LinkCounts(Record):
    title: str
    states: dict[LinkState, int] = Field(description="How many kernels have each state at this link.")


class SummaryDocument(FolderDocument):
    """What `ascir-dump DIR --json` prints, and `--baseline` reads."""

    status: int = Field(description="The exit status.")
    kernels: list[KernelSummary]
    links: list[LinkCounts]
    faults: list[Fault] = Field(description="The errors and the warnings, by cause, worst first.")
    gaps: list[Entry] = Field(description="What is here or is promised, and could not be judged.")
    gone: int = Field(description="How many faults of the baseline are no longer found. 0 with --kernel.")
    notes: list[str] = Field(description="What the logs have that is no failed compile.")
    ranking: list[RankedKernel] = Field(description="The ranking of `tiling`.")
    profile: ProfileSummary | None
    launch_faults: list[str] = Field(description="The faults that `tiling` finds. They do not set the status.")
    launch_warnings: list[str]


class Baseline(Record):
    """The part of an earlier summary that says what is known."""

    format: Literal[1]
    faults: list[Fault]
    gaps: list[Entry]


def read_baseline(path: str) -> Baseline:
    return read_stored(Baseline, path, "what `ascir-dump DIR --json` prints", extra="ignore")


class Found(NamedTuple):
    """What the summary keeps of one kernel."""

    summary: KernelSummary
    faults: list[Fault]
    gaps: list[Entry]


class Examined(NamedTuple):
    kernel: Kernel
    check: CheckDocument
    numbers: KernelVerdict | None
    tiling: KernelTiling
    found: Found


class Survey(NamedTuple, Generic[_Page]):
    summary: SummaryDocument
    tiling: TilingDocument
    of_logs: CheckDocument
    pages: list[_Page]


def summary_document(request: Request, baseline: Baseline | None = None, verify: bool = True) -> SummaryDocument:
    return survey(request, _no_page, verify, baseline).summary


def _no_page(examined: Examined) -> None:
    return None


def survey(
    request: Request, page_of: Callable[[Examined], _Page], verify: bool, baseline: Baseline | None = None
) -> Survey[_Page]:
    """Examines each kernel, and keeps its part of the summary and what `page_of` makes of it."""
    _ = request.inventory.absent_scripts  # which reads each model's output code, once for all workers
    _, of_logs, parts = check_and(request, partial(_examine, verify, page_of), "all", FILES_A_BATCH)
    found, tiling = [own for own, _, _ in parts], tiling_of(request, [own for _, own, _ in parts])
    faults = by_cause([*rule_faults(of_logs, None), *(fault for own in found for fault in own.faults)])
    gaps = [*_gaps(of_logs, request.inventory.gaps, None), *(gap for own in found for gap in own.gaps)]
    if not (found or faults or gaps or request.unreadable):
        raise InputError(_NO_KERNEL, file=request.inventory.paths[0])
    kernels, gone = [own.summary for own in found], []
    if baseline:
        if not (request.queries or request.unreadable):
            gone = [fault for fault in not_among(baseline.faults, faults) if would_show(fault, kernels)]
        faults, gaps = _with_known(faults, baseline.faults), _with_known(gaps, baseline.gaps)
    fails = any(fault.severity == "error" and not fault.known for fault in faults)
    summary = SummaryDocument(
        status=2 if request.unreadable else 1 if fails else 0 if all(gap.known for gap in gaps) else 3,
        kernels=kernels,
        links=list(_link_counts([link for kernel in kernels for link in kernel.chain])),
        faults=faults,
        gaps=gaps,
        gone=len(gone),
        notes=of_logs.notes,
        ranking=tiling.ranking,
        profile=tiling.profile,
        launch_faults=[f"{short_hash(own.kernel)}: {text}" for own in tiling.launches for text in own.faults],
        launch_warnings=[f"{short_hash(own.kernel)}: {text}" for own in tiling.launches for text in own.warnings],
        unreadable=request.unreadable,
        skipped=request.inventory.skipped,
    )
    return Survey(summary, tiling, of_logs, [page for _, _, page in parts])


def _examine(
    verify: bool, page_of: Callable[[Examined], _Page], kernel: Kernel, check: CheckDocument
) -> tuple[Found, KernelTiling, _Page]:
    tiling, numbers, faults = kernel_tiling(kernel), None, list[Fault]()
    unverified = [Unverified(file=kernel.files.folder, reason="its numbers were not checked, because of --no-verify")]
    if verify:
        from ascir_dump.verification.driver import verify_kernel  # which imports NumPy

        numbers = verify_kernel(kernel)
        faults += numeric_faults(numbers, kernel.source_lines)
        unverified = numbers.unverified
    chain = chain_of(kernel, check, numbers)
    faults += rule_faults(check, kernel.name, chain)
    errors, code = sum(fault.severity == "error" for fault in faults), kernel.code
    summary = KernelSummary(
        kernel=kernel.name,
        folder=kernel.files.folder,
        front_end=_front_end(kernel),
        arch=kernel.arch or (code.source.arch if code and not code.source.unusable else None),
        verdict=numbers.verdict if numbers else "unverified",
        errors=errors,
        warnings=len(faults) - errors,
        unchecked=check.questions,
        sampled=bool(numbers and numbers.sampled),
        chain=chain,
        source_lines=kernel.source_lines,
    )
    found = Found(summary, faults, _gaps(check, unverified, kernel))
    return found, tiling, page_of(Examined(kernel, check, numbers, tiling, found))


def _front_end(kernel: Kernel) -> Literal["torch_npu", "torchair", "PyTorch"] | None:
    if not is_from_pytorch(kernel):
        return None
    return "PyTorch" if kernel.pytorch is None else "torch_npu" if kernel.pytorch.from_torch_npu else "torchair"


def _gaps(check: CheckDocument, unverified: Iterable[Unverified], kernel: Kernel | None) -> list[Entry]:
    """Lists what makes `check` or `verify` exit with 3. A reason that holds for many files of a kernel is one gap."""
    name, lines = (kernel.name, kernel.source_lines) if kernel else (None, [])
    gap = partial(Entry, kernel=name, source_lines=lines)
    doubts = (doubt for doubt in check.unchecked if doubt.rule == COMPILE_FAILED)
    gaps = [gap(kind="unexplained", command="check", file=own.file, message=own.reason) for own in doubts]
    gaps += [gap(kind="unverified", command="verify", file=own.file, message=own.reason) for own in unverified]
    distinct: dict[tuple[str, str], Entry] = {}
    for own in gaps:
        distinct.setdefault((own.kernel or own.file, own.message), own)
    return list(distinct.values())


_Entry = TypeVar("_Entry", bound=Entry)


def _with_known(entries: Sequence[_Entry], known: Sequence[Entry]) -> list[_Entry]:
    new = set(map(id, not_among(entries, known)))
    return [entry if id(entry) in new else entry.model_copy(update={"known": True}) for entry in entries]


def would_show(fault: Fault, kernels: Sequence[KernelSummary]) -> bool:
    """Whether these kernels were judged where another run has this fault. If not, they may still have it."""

    def was_judged(kernel: KernelSummary) -> bool:
        return any(link.title == fault.link and link.state in ("agrees", "wrong", "failed") for link in kernel.chain)

    name, code = without_hash(fault.kernel or ""), code_of(fault.source_lines)
    alike = [own for own in kernels if without_hash(own.kernel) == name or code & code_of(own.source_lines)]
    return fault.link is None or (all(map(was_judged, alike)) and any(map(was_judged, kernels)))


def _link_counts(links: list[ChainLink]) -> Iterator[LinkCounts]:
    for title in (link.title for link in LINKS):
        if states := Counter(link.state for link in links if link.title == title):
            yield LinkCounts(title=title, states=dict(states))
