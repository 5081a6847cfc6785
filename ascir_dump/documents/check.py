"""The `check` document: every dump checked, each against its parent, and each fault traced to where it began."""

from collections.abc import Iterable, Sequence
from functools import partial
from os.path import basename
from typing import TYPE_CHECKING

from pydantic import Field

from ascir_dump import limits
from ascir_dump.checks import RuleContext, RuleFault, Unchecked, check_graph
from ascir_dump.checks.origins import TracedFault, Tracker, traced
from ascir_dump.checks.rules.binding import COMPILE_FAILED
from ascir_dump.compiles.compile import FORCED, Compile
from ascir_dump.compiles.problems import Skipped, Unreadable
from ascir_dump.compiles.pytorch.kernel import source_lines
from ascir_dump.compiles.schedules import passed_over
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.errors import InputError
from ascir_dump.launches.settings import Settings
from ascir_dump.model.names import owner_name, short_name
from ascir_dump.words import count, listing, quote

if TYPE_CHECKING:
    from ascir_dump.failures.record import Failure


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
    def questions(self) -> int:
        """What several rules leave open for one reason is one question."""
        return len({(doubt.file, doubt.graph, doubt.reason) for doubt in self.unchecked})


def check_document(request: Request) -> CheckDocument:
    settings = request.settings
    request.found.unreadable += (unread := request.found.unread_logs)
    request.found.skipped = [file for file in request.found.skipped if all(file.file != log.file for log in unread)]
    of_logs = check_logs(request)
    if not request.found.kernels and of_logs.logs and (of_logs.faults or not of_logs.unchecked):
        return merged([of_logs], request.found.unreadable, request.found.skipped)
    gathered = request.gather(partial(check_launches, settings=settings), settings.scope)
    if gathered.parts and not any(launched for launched, _ in gathered.parts):
        raise settings.no_launch()
    of_logs = check_logs(request, gathered.unreadable) if gathered.unreadable else of_logs
    failed_first = sorted(
        (part for _, part in gathered.parts), key=lambda part: not any(f.phase for f in part.findings)
    )
    document = merged([of_logs, *failed_first], gathered.unreadable, gathered.skipped)
    if settings.graph is not None and not (document.graphs or document.unreadable):
        raise InputError(f"no graph is named {quote(settings.graph)}", file=request.found.paths[0])
    return document


def check_logs(request: Request, unreadable: Sequence[Unreadable] = ()) -> CheckDocument:
    """What the logs tell that belongs to no kernel here: failures whose graph is missing, and errors that are none."""
    found = request.found
    failed = {failure.file for kernel in found.kernels for failure in kernel.failures}
    failed |= {failure.file for failure in found.failures}
    lost = {file.file for file in unreadable}
    unread = (kernel for kernel in found.kernels if all(file.path in lost for file in kernel.files))
    findings = _failures(
        [*found.failures, *(failure for kernel in unread for failure in kernel.failures)], None, request.settings
    )
    notes, unchecked = [], []
    for log in found.searched:
        if log.left_out:
            notes.append(f"{log.file} has {count(log.left_out, 'later error')} past the limit, not read")
        if log.file not in failed and log.stray and not found.picked:
            error = quote(log.stray.text or basename(log.stray.source))
            reason = f"what the error at line {log.stray.line}, {error}, comes from: no compile ends there"
            name = basename(log.file)
            unchecked.append(Unchecked(rule=COMPILE_FAILED, kernel=name, graph=name, reason=reason, file=log.file))
        elif log.harmless and not log.parts:
            notes.append(f"{log.file} has {count(log.harmless, '[ERROR] line')} that compiles which succeed print too")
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


def check_launches(compile: Compile, settings: Settings) -> tuple[bool, CheckDocument]:
    """Whether it has a launch, and what any of them shows. A fault that several show is given once."""
    launches = settings.launches(compile, limits.LAUNCHES)
    rest = (check_compile(compile, launch) for launch in launches or [settings])
    first = next(rest)
    if not launches:
        first.notes.append(f"{compile.name} has no launch in the log, and is checked with no sizes")
    first.notes.extend(launches[0].omissions if launches else ())
    for other in rest:
        first.findings.extend(finding for finding in other.findings if finding not in first.findings)
        first.unchecked.extend(question for question in other.unchecked if question not in first.unchecked)
        first.faults.extend(fault for fault in other.faults if fault not in first.faults)
        first.notes.extend(note for note in other.notes if note not in first.notes)
    return bool(launches), first


def check_compile(compile: Compile, settings: Settings) -> CheckDocument:
    """A kernel's findings. If its compile failed, that comes first, and stands for all that follows from its cause."""
    report = _check_dumps(compile, settings)
    if compile.forced and not compile.files.failures:
        reason = f"{FORCED}; give its log too, to learn why it failed"
        doubt = Unchecked(rule=COMPILE_FAILED, kernel=compile.name, graph="", reason=reason, file=compile.files.folder)
        report.unchecked.append(doubt)
    if not (failures := _failures(compile.files.failures, compile, settings)):
        return report
    return _led_by(failures, report, {dump.file for dump in compile.dumps if dump.parent is None})


def _led_by(failures: list[RuleFault], report: CheckDocument, inputs: set[str]) -> CheckDocument:
    """Another fault of the input is the next to stop the compile. One that begins later follows from a known cause."""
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
        note = f"--ignore {COMPILE_FAILED} shows {count(hidden, 'more finding')} in later dumps"
        failures[0] = failures[0].model_copy(update={"notes": [*failures[0].notes, note]})
    kept = [finding for finding in report.findings if any(_is_of(finding, fault.first) for fault in others)]
    faults = [*map(_untraced, failures), *others]
    unchecked = [] if explained else report.unchecked
    return report.model_copy(update={"findings": [*failures, *kept], "faults": faults, "unchecked": unchecked})


def _is_of(finding: RuleFault, first: RuleFault) -> bool:
    return finding == first or (finding.began == first.file and finding.nodes[:1] == first.nodes[:1])


def _failures(failures: Sequence["Failure"], compile: Compile | None, settings: Settings) -> list[RuleFault]:
    """Ranks that fail alike are told once."""
    if not failures or COMPILE_FAILED in settings.ignored:
        return []
    from ascir_dump.checks.failed import failure_finding

    chips, origins = (settings.chips(compile), source_lines(compile)) if compile else ([], [])
    findings: dict[object, RuleFault] = {}
    for failure in sorted(failures, key=lambda failure: not failure.logged):
        finding = failure_finding(failure, compile, chips).model_copy(update={"source_lines": origins})
        repeats = not failure.logged and compile and any(other.phase == finding.phase for other in findings.values())
        if not repeats:
            findings.setdefault((finding.kernel if failure.kernel else "", finding.message), finding)
    return list(findings.values())


def _untraced(finding: RuleFault) -> TracedFault:
    return TracedFault(
        first=finding, unreadable_parent=None, later_dumps=0, becomes_error=None, candidates=[], all_candidates=0
    )


def _check_dumps(compile: Compile, settings: Settings) -> CheckDocument:
    dumps = [dump for dump in compile.examined if settings.graph in (None, dump.name, owner_name(dump.name))]
    spare = passed_over(compile, settings.shape, settings.chips(compile))
    tracker = Tracker()
    findings: list[RuleFault] = []
    unchecked: dict[tuple[str, str, str], Unchecked] = {}
    for dump in dumps:
        context = RuleContext(dump, settings.sizes(dump), settings.chips(compile, dump), spare.get(dump, ()))
        found, doubts = check_graph(context, compile.name, settings.ignored)
        if found and (origins := source_lines(compile)):
            found = [finding.model_copy(update={"source_lines": origins}) for finding in found]
        findings += [tracker.add(dump, finding, compile.is_tree) for finding in found]
        for doubt in doubts:
            unchecked.setdefault((doubt.rule, doubt.reason, "" if compile.is_tree else doubt.graph), doubt)
    staged = compile.is_tree and sum(not dump.is_body for dump in dumps) > 1
    finals = [dump for dump in dumps if dump.final and staged]
    too_large = listing(short_name(dump.name) for dump in compile.finals if dump in spare)
    note = f"{compile.name}: the tiling code passes over {too_large}, too large for the UB at this shape"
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
