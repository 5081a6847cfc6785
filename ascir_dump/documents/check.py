"""The `check` document: every dump checked, each against its parent, and each fault traced to where it began."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from os.path import basename
from typing import TYPE_CHECKING, TypeVar

from pydantic import Field

from ascir_dump import limits
from ascir_dump.checks import RuleContext, RuleFault, Unchecked, check_graph
from ascir_dump.checks.advice import advised
from ascir_dump.checks.findings import TracedFault, Tracker, traced
from ascir_dump.checks.rules.binding import COMPILE_FAILED
from ascir_dump.compiles import Inventory, Kernel, Launch, Skipped, Unreadable
from ascir_dump.compiles.compile import WRITTEN_AT_FAILURE, Scope
from ascir_dump.compiles.schedules import passed_over
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.model.names import owner_name, short_name
from ascir_dump.words import count, listing, quote

if TYPE_CHECKING:
    from ascir_dump.failures.record import Failure

_Part = TypeVar("_Part")


class CheckDocument(FolderDocument):
    """What `ascir-dump check --json` prints. `findings` has every occurrence, and `faults` each fault once."""

    graphs: int
    compiles: int = Field(description="The kernels of which more than one stage was checked.")
    findings: list[RuleFault]
    faults: list[TracedFault]
    unchecked: list[Unchecked]
    notes: list[str]
    logs: int = Field(0, description="The logs that have errors of the compiler.")

    @property
    def has_gaps(self) -> bool:
        """Whether a run may have failed, and nothing here tells why."""
        return any(doubt.rule == COMPILE_FAILED for doubt in self.unchecked)

    @property
    def questions(self) -> int:
        """What several rules leave open for one reason is one question."""
        return len({(doubt.file, doubt.graph, doubt.reason) for doubt in self.unchecked})


def check_document(request: Request) -> CheckDocument:
    return check_and(request, _nothing_more)[0]


def _nothing_more(kernel: Kernel, check: CheckDocument) -> None:
    return None


def check_and(
    request: Request, work: Callable[[Kernel, CheckDocument], _Part], scope: Scope | None = None, batch: int = 50
) -> tuple[CheckDocument, CheckDocument, list[_Part]]:
    """Checks each kernel, and lets `work` go on with it while it is in memory.

    Gives the whole document, the part of it that belongs to no kernel, and what `work` has made. A log that cannot be
    read is an error here, as it may hold a failure.
    """
    request.find_logged_failures()
    inventory, graph, of_logs = request.inventory, request.settings.graph, check_logs(request)
    unread = [log for log in inventory.open if log.contents.problem]
    request.inventory = inventory.with_files(log.broken(log.reason) for log in unread)
    request.unreadable = request.inventory.unreadable
    is_unexplained = any(log.stray or (log.foreign and not log.parts) for log in inventory.searched)
    logs_tell_all = of_logs.logs and (of_logs.faults or not is_unexplained)
    if not inventory.kernels and (logs_tell_all or inventory.failed_runs):
        return merged([of_logs], **request.coverage), of_logs, []
    parts = request.gather(partial(_checked, work), scope, batch)
    if parts and not any(launched for launched, _, _ in parts):
        raise request.no_launch()
    of_logs = check_logs(request) if request.unreadable else of_logs
    failed_first = sorted((own for _, own, _ in parts), key=lambda own: not any(f.phase for f in own.findings))
    document = merged([of_logs, *failed_first], **request.coverage)
    if graph is not None and not (document.graphs or document.unreadable):
        raise InputError(f"no graph is named {quote(graph)}", file=inventory.paths[0])
    return document, of_logs, [made for _, _, made in parts]


def _checked(work: Callable[[Kernel, CheckDocument], _Part], kernel: Kernel) -> tuple[bool, CheckDocument, _Part]:
    check = check_kernel(kernel)
    return bool(kernel.launches(limits.LAUNCHES)), check, work(kernel, check)


def check_logs(request: Request) -> CheckDocument:
    """Checks the logs for what belongs to no kernel: failures whose graph is missing, and harmless errors."""
    found = request.inventory
    failed = {failure.file for kernel in found.kernels for failure in kernel.failures}
    failed |= {failure.file for failure in found.failures}
    lost = {file.file for file in request.unreadable}
    unread = (kernel for kernel in found.kernels if all(file.path in lost for file in kernel.files))
    failures = [*found.failures, *(failure for kernel in unread for failure in kernel.failures)]
    told = [_with_lines(failure, found) for failure in failures if not failure.elsewhere]
    findings = _failures(told, None, request.settings.ignored)
    notes, unchecked = [], []
    for crash in (failure.messages[0] for failure in failures if failure.elsewhere):
        unchecked.append(_open(crash.file, f"why the process crashed at line {crash.line}: no compile was running"))
    if not (failed or any(kernel.written_at_failure for kernel in found.kernels)):
        reason = "why its compile stopped before output_code.py: give the console's text too"
        unchecked += [_open(model.path, reason) for model in found.models if model.stopped]
    for log in found.searched:
        if log.foreign and log.foreign != log.stray and log.file not in failed:
            said = quote(log.foreign.text)
            notes.append(f"{log.file}:{log.foreign.line} has an exception that is not from a compile: {said}")
        if log.left_out:
            notes.append(f"{log.file} has {count(log.left_out, 'later error')} past the limit, not read")
        if log.file not in failed and log.stray and found.dropped is None:
            error = quote(log.stray.text or basename(log.stray.source))
            reason = f"what the error at line {log.stray.line}, {error}, comes from: no compile ends there"
            unchecked.append(_open(log.file, reason))
        elif log.harmless and not log.parts:
            notes.append(f"{log.file} has {count(log.harmless, '[ERROR] line')} that compiles which succeed print too")
    for file, status in found.failed_runs.items():
        if not (failed or unchecked) and found.dropped is None:
            reason = f"why the run ended with status {status}: no log here shows a failed compile or kernel"
            unchecked.append(_open(file, reason))
    faults = list(map(_untraced, findings))
    return CheckDocument(
        graphs=0,
        compiles=0,
        findings=findings,
        faults=faults,
        unchecked=unchecked,
        notes=notes,
        logs=len(found.searched),
    )


def _with_lines(failure: "Failure", inventory: Inventory) -> "Failure":
    from ascir_dump.compiles.pytorch.stopped import lines_being_compiled

    return replace(failure, source_lines=tuple(lines_being_compiled(failure, inventory)))


def _open(file: str, reason: str) -> Unchecked:
    name = basename(os.path.abspath(file))
    return Unchecked(rule=COMPILE_FAILED, kernel=name, graph=name, reason=reason, file=file)


def check_kernel(kernel: Kernel) -> CheckDocument:
    """Checks a kernel at each of its launches. A fault that several show is given once."""
    launches = kernel.launches(limits.LAUNCHES)
    rest = (check_launch(kernel, launch) for launch in launches or [kernel.usual])
    first = next(rest)
    if not launches:
        first.notes.append(f"{kernel.name} has no launch in the log, and is checked with no sizes")
    first.notes.extend(kernel.omissions(limits.LAUNCHES))
    for other in rest:
        first.findings.extend(finding for finding in other.findings if finding not in first.findings)
        first.unchecked.extend(question for question in other.unchecked if question not in first.unchecked)
        first.faults.extend(fault for fault in other.faults if fault not in first.faults)
        first.notes.extend(note for note in other.notes if note not in first.notes)
    if kernel.files.failures or not (kernel.files.code or kernel.files.model):
        return first
    from ascir_dump.checks.build_errors import unbuildable

    foreseen = _failures(list(unbuildable(kernel)), kernel, kernel.settings.ignored)
    new = [fault for fault in foreseen if not any(own.rule == fault.rule for own in first.findings)]
    first.findings.extend(new)
    first.faults.extend(map(_untraced, new))
    return first


def check_launch(kernel: Kernel, launch: Launch) -> CheckDocument:
    """Checks one launch. A failed compile comes first, and stands for all that follows from its cause."""
    report = _check_dumps(kernel, launch)
    if kernel.written_at_failure and not kernel.files.failures:
        reason = f"{WRITTEN_AT_FAILURE}; give its log too, to learn why it failed"
        doubt = Unchecked(rule=COMPILE_FAILED, kernel=kernel.name, graph="", reason=reason, file=kernel.files.folder)
        report.unchecked.append(doubt)
    if not (failures := _failures(kernel.files.failures, kernel, kernel.settings.ignored)):
        return report
    has_compiled = all(failure.phase in ("set-up", "device") for failure in failures)
    return _led_by(failures, report, {dump.file for dump in kernel.dumps if dump.parent is None or has_compiled})


def _led_by(failures: list[RuleFault], report: CheckDocument, inputs: set[str]) -> CheckDocument:
    """Puts the failures first, keeps the other faults of the input, and hides those that follow from a cause."""
    nodes = {node for failure in failures for node in failure.nodes}
    explained = all(failure.cause_known for failure in failures)
    others, hidden = [], 0
    for fault in report.faults:
        first = fault.first
        if first.file not in inputs and explained:
            hidden += 1
        elif not (explained and nodes.intersection(first.nodes)) and all(
            first.message not in f.message for f in failures
        ):
            others.append(fault)
    if hidden:
        note = f"`check --ignore {COMPILE_FAILED}` shows {count(hidden, 'more finding')} in later dumps"
        failures[0] = failures[0].model_copy(update={"notes": [*failures[0].notes, note]})
    kept = [finding for finding in report.findings if any(_is_of(finding, fault.first) for fault in others)]
    faults = [*map(_untraced, failures), *others]
    unchecked = [] if explained else report.unchecked
    return report.model_copy(update={"findings": [*failures, *kept], "faults": faults, "unchecked": unchecked})


def _is_of(finding: RuleFault, first: RuleFault) -> bool:
    return finding == first or (finding.began == first.file and finding.nodes[:1] == first.nodes[:1])


def _failures(failures: Sequence["Failure"], kernel: Kernel | None, ignored: Collection[str]) -> list[RuleFault]:
    """Ranks that fail alike are told once."""
    if not failures or COMPILE_FAILED in ignored:
        return []
    from ascir_dump.checks.failed import failure_finding

    findings: dict[object, RuleFault] = {}
    for failure in sorted(failures, key=lambda failure: not failure.logged):
        finding = failure_finding(failure, kernel).model_copy(update={"source_lines": list(failure.source_lines)})
        finding = advised(finding, kernel) if kernel else finding
        repeats = not failure.logged and kernel and any(other.phase == finding.phase for other in findings.values())
        if not repeats:
            findings.setdefault((finding.kernel if failure.kernel else "", finding.message), finding)
    return list(findings.values())


def _untraced(finding: RuleFault) -> TracedFault:
    return TracedFault(
        first=finding, unreadable_parent=None, later_dumps=0, becomes_error=None, candidates=[], all_candidates=0
    )


def _check_dumps(kernel: Kernel, launch: Launch) -> CheckDocument:
    settings = kernel.settings
    dumps = [dump for dump in kernel.examined if settings.graph in (None, dump.name, owner_name(dump.name))]
    spare = passed_over(kernel, launch.bindings, launch.chips())
    tracker = Tracker()

    def traced_sizes() -> Bindings:
        return kernel.pytorch.traced if kernel.pytorch else {}

    findings: list[RuleFault] = []
    unchecked: dict[tuple[str, str, str], Unchecked] = {}
    for dump in dumps:
        context = RuleContext(dump, launch.sizes(dump), launch.chips(dump), spare.get(dump, ()), traced=traced_sizes)
        found, doubts = check_graph(context, kernel.name, settings.ignored)
        findings += [tracker.add(dump, advised(finding, kernel), kernel.is_tree) for finding in found]
        for doubt in doubts:
            unchecked.setdefault((doubt.rule, doubt.reason, "" if kernel.is_tree else doubt.graph), doubt)
    staged = kernel.is_tree and sum(not dump.is_body for dump in dumps) > 1
    finals = [dump for dump in dumps if dump.final and staged]
    too_large = listing(short_name(dump.name) for dump in kernel.finals if dump in spare)
    note = f"{kernel.name}: the tiling code passes over {too_large}, too large for the UB at this shape"
    return CheckDocument(
        graphs=len(dumps),
        compiles=int(staged),
        findings=findings,
        faults=[traced(fault, finals) for fault in tracker.faults],
        unchecked=list(unchecked.values()),
        notes=[note] if spare else [],
    )


def merged(
    parts: Sequence[CheckDocument], unreadable: Iterable[Unreadable], skipped: Iterable[Skipped]
) -> CheckDocument:
    return CheckDocument(
        graphs=sum(part.graphs for part in parts),
        compiles=sum(part.compiles for part in parts),
        findings=[finding for part in parts for finding in part.findings],
        faults=[fault for part in parts for fault in part.faults],
        unchecked=[doubt for part in parts for doubt in part.unchecked],
        notes=[note for part in parts for note in part.notes],
        logs=sum(part.logs for part in parts),
        unreadable=list(unreadable),
        skipped=list(skipped),
    )
