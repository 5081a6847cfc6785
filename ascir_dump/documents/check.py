"""Check whole compiles: every dump, each against its parent, and each fault traced to where it began."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from ascir_dump.checks import RULES, Finding, RuleContext, Unchecked, check_graph
from ascir_dump.checks.findings import explains
from ascir_dump.compiles.compile import Compile, CompileDump, Unreadable
from ascir_dump.expr import Bindings
from ascir_dump.model.chips import Target
from ascir_dump.model.fields import Record


class TracedFault(Record):
    """One fault, however many dumps show it."""

    first: Finding
    or_in: str | None = Field(description="The dump before, if it could not be read: it may have begun there.")
    later_dumps: int
    becomes_error: Finding | None = Field(description="Where a fault that began as a warning first is an error.")
    candidates: list[str] = Field(description="The final candidates that have it.")
    all_candidates: int

    @property
    def severity(self) -> str:
        return "error" if self.becomes_error else self.first.severity


class CheckDocument(Record):
    """What `ascir-dump check --json` prints. `findings` has every occurrence, and `faults` each fault once."""

    format: Literal[1] = 1
    graphs: int
    findings: list[Finding]
    faults: list[TracedFault]
    unchecked: list[Unchecked]
    unreadable: list[Unreadable]


@dataclass(frozen=True)
class Settings:
    bindings: Bindings = field(default_factory=dict)
    target: Target = field(default_factory=Target)
    ignored: frozenset[str] = frozenset()
    graph: str | None = None


Occurrences = dict[CompileDump, list[Finding]]
"""Those of one fault, in the order of the dumps."""


class _Tracker:
    """Tells a fault that a dump inherits from one that begins in it. Later on it may well trip another rule."""

    def __init__(self) -> None:
        self.faults: list[Occurrences] = []
        self._by_node: dict[tuple[CompileDump, str], dict[str, Occurrences]] = {}
        self._by_rule: dict[tuple[str, str], Occurrences] = {}  # for siblings, which one stage broke alike

    def add(self, member: CompileDump, finding: Finding, related: bool) -> Finding:
        """`related`: the graphs are stages of one compile, not just neighbours in a file."""
        key = finding.rule, finding.nodes[0] if finding.nodes else finding.message
        inherited = (
            fault
            for ancestor in member.ancestors
            for node in finding.nodes
            for cause, fault in self._by_node.get((ancestor, node), {}).items()
            if explains(RULES[cause], RULES[finding.rule])
        )
        fault = next(inherited, None) or (self._by_rule.get(key) if related else None)
        if fault is None or next(iter(fault)) is member:
            self.faults.append(fault := {})
            self._by_rule.setdefault(key, fault)
        else:
            finding = finding.model_copy(update={"began": next(iter(fault)).file})
        fault.setdefault(member, []).append(finding)
        for node in finding.nodes:
            self._by_node.setdefault((member, node), {})[finding.rule] = fault
        return finding


def audit(family: Compile, settings: Settings) -> CheckDocument:
    chips = settings.target.chips(family.proves_3510)
    related = bool(family.kernel.names)
    members = [member for member in family.members if settings.graph in (None, member.facts.graph.name)]
    by_name = {member.facts.graph.name: member.facts for member in family.members if member.facts.graph.name}
    tracker = _Tracker()
    findings: list[Finding] = []
    unchecked: dict[tuple[str, str, str], Unchecked] = {}
    for member in members:
        parent = member.parent.facts if member.parent else by_name.get(member.facts.graph.name.rpartition("_VfSub")[0])
        found, doubts = check_graph(RuleContext(member.facts, settings.bindings, chips, parent))
        findings += [tracker.add(member, finding, related) for finding in found if finding.rule not in settings.ignored]
        for doubt in doubts:
            if doubt.rule not in settings.ignored:
                unchecked.setdefault((doubt.rule, doubt.reason, "" if related else doubt.graph), doubt)
    finals = [member for member in members if member.final and related and len(members) > 1]
    return CheckDocument(
        graphs=len(members),
        findings=findings,
        faults=[_traced(fault, finals) for fault in tracker.faults],
        unchecked=list(unchecked.values()),
        unreadable=family.unreadable,
    )


def _traced(fault: Occurrences, finals: list[CompileDump]) -> TracedFault:
    everything = [finding for findings in fault.values() for finding in findings]
    first = everything[0]
    # What a stage did to the meaning of a graph stays done, although no later dump shows it.
    lasting = RULES[first.rule].topic == "history"
    holders = {final: [final, *final.children, *(final.ancestors if lasting else ())] for final in finals}
    return TracedFault(
        first=first,
        or_in=next(iter(fault)).unreadable_parent,
        later_dumps=len(fault) - 1,
        becomes_error=next((f for f in everything if f.severity == "error" and first.severity != "error"), None),
        candidates=[final.facts.graph.name for final in finals if any(holder in fault for holder in holders[final])],
        all_candidates=len(finals),
    )


def merged(documents: Iterable[CheckDocument]) -> CheckDocument:
    parts = list(documents)
    return CheckDocument(
        graphs=sum(part.graphs for part in parts),
        findings=[finding for part in parts for finding in part.findings],
        faults=[fault for part in parts for fault in part.faults],
        unchecked=[doubt for part in parts for doubt in part.unchecked],
        unreadable=[file for part in parts for file in part.unreadable],
    )
