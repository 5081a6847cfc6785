"""The `check` document: every dump checked, each against its parent, and each fault traced to where it began."""

from collections.abc import Iterable, Sequence
from functools import partial

from pydantic import Field

from ascir_dump import limits
from ascir_dump.checks import Finding, RuleContext, Unchecked, check_graph
from ascir_dump.checks.origins import TracedFault, Tracker, traced
from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.problems import Skipped, Unreadable
from ascir_dump.compiles.pytorch.kernel import source_lines
from ascir_dump.compiles.schedules import passed_over
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.errors import InputError
from ascir_dump.launches.settings import Settings
from ascir_dump.model.names import owner_name, short_name
from ascir_dump.words import listing, quote


class CheckDocument(FolderDocument):
    """What `ascir-dump check --json` prints. `findings` has every occurrence, and `faults` each fault once."""

    graphs: int
    compiles: int = Field(description="The kernels of which more than one stage was checked.")
    findings: list[Finding]
    faults: list[TracedFault]
    unchecked: list[Unchecked]
    notes: list[str]

    @property
    def questions(self) -> int:
        """What several rules leave open for one reason is one question."""
        return len({(doubt.file, doubt.graph, doubt.reason) for doubt in self.unchecked})


def check_document(request: Request) -> CheckDocument:
    settings = request.settings
    gathered = request.gather(partial(check_launches, settings=settings), settings.scope)
    if gathered.parts and not any(launched for launched, _ in gathered.parts):
        raise settings.no_launch()
    document = merged([part for _, part in gathered.parts], gathered.unreadable, gathered.skipped)
    if settings.graph is not None and not (document.graphs or document.unreadable):
        raise InputError(f"no graph is named {quote(settings.graph)}", file=request.found.paths[0])
    return document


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
    dumps = [dump for dump in compile.examined if settings.graph in (None, dump.name, owner_name(dump.name))]
    spare = passed_over(compile, settings.shape, settings.chips(compile))
    tracker = Tracker()
    findings: list[Finding] = []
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
        unreadable=list(unreadable),
        skipped=list(skipped),
    )
