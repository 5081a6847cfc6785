"""Run every rule on a graph, keep one fault for each cause, and trace it to the dump in which it began."""

from collections.abc import Container

from pydantic import Field

from ascir_dump.checks.rule import INPUT, RULES, Rule, RuleContext, Topic, Unsure
from ascir_dump.compiles import CompileDump, Finding
from ascir_dump.compiles.finding import Severity
from ascir_dump.failures.record import Phase
from ascir_dump.model import Chip, Record
from ascir_dump.readers.inductor.source_lines import SourceLine

# A finding explains later ones on the same nodes: those of its own topic, and of the topics that rely on it.
_RELIES_ON: dict[Topic, tuple[Topic, ...]] = {
    "chip": ("dtypes",),
    "fusion": ("wiring", "axes", "chip"),
    "shapes": ("axes",),
    "access": ("axes", "shapes"),
    "caching": ("wiring", "shapes"),
    "storage": ("wiring", "caching"),
    "history": ("wiring", "axes", "shapes", "dtypes"),
}
_INDEPENDENT: tuple[Topic, ...] = ("capacity",)
_MAY_BE_LIFTED = "the compilers that we know refuse it; torch_npu wrote this script for a later one, which may allow it"


class Logged(Record):
    """What the compiler said, and where."""

    file: str
    line: int
    message: str


class RuleFault(Record):
    rule: str
    severity: Severity
    file: str
    line: int | None
    kernel: str
    graph: str
    nodes: list[str]
    message: str
    help: str
    evidence: list[str]
    source_lines: list[SourceLine] = Field([], description="The user's own code that the kernel comes from.")
    began: str | None = Field(None, description="The file in which this fault first shows, if that is another.")
    phase: Phase | None = Field(None, description="The phase in which the compile failed.")
    logged: Logged | None = None
    cause_known: bool | None = Field(None, description="false: the message is unknown, or the graph does not fit it.")
    fixed_by: str | None = Field(None, description="The commit of graph-autofusion that has mended the cause.")
    notes: list[str] = []  # noqa: RUF012


class Unchecked(Record):
    rule: str
    kernel: str
    graph: str
    reason: str
    file: str


def explains(cause: Rule, effect: Rule) -> bool:
    if cause.topic == effect.topic:
        return cause is effect or cause.topic not in _INDEPENDENT
    return cause.topic in _RELIES_ON.get(effect.topic, ())


def check_graph(
    context: RuleContext, kernel: str, ignored: Container[str] = ()
) -> tuple[list[RuleFault], list[Unchecked]]:
    """Runs the rules on a graph. Those that are `ignored` do not run, so that they hide no finding of another."""
    graph, dump = context.facts.graph, context.facts.dump
    faults: list[tuple[Rule, Finding[int]]] = []
    doubts: dict[tuple[str, str], None] = {}
    refusals: dict[Chip, tuple[Rule, Finding[int], str]] = {}
    for rule in RULES.values():
        reached = context.reached(rule.since)
        if reached is False or rule.name in ignored or not set(rule.needs).isdisjoint(graph.unrecorded):
            continue
        for verdict in rule.check(context):
            if isinstance(verdict, Unsure):
                doubts[rule.name, verdict.reason] = None
                for chip, fault in verdict.faults if reached and rule.topic == "chip" else ():
                    refusals.setdefault(chip, (rule, fault, verdict.reason))
            elif reached:
                faults.append((rule, verdict))
            elif rule.since == INPUT:
                doubts[rule.name, f"{verdict.message}: a fault in an input, and the file names no stage"] = None
            else:
                doubts[rule.name, f"{verdict.message}: legal before {rule.since}, and the file names no stage"] = None
    if len(refusals) == len(context.chips):
        faults.append(_on_no_chip(refusals))
        for rule, _, reason in refusals.values():
            doubts.pop((rule.name, reason), None)
    findings = [
        RuleFault(
            rule=rule.name,
            severity=_severity(context, rule, fault),
            file=dump.file,
            line=dump.line_of(fault.nodes[0] if fault.nodes else None),
            kernel=kernel,
            graph=graph.name,
            nodes=list(dict.fromkeys([*context.facts.names(fault.nodes), *fault.gone])),
            message=fault.message,
            help=fault.help or rule.remedy,
            evidence=[*fault.evidence, *([_MAY_BE_LIFTED] if _may_be_lifted(context, rule) else [])],
        )
        for rule, fault in _causes(context, faults)
    ]
    unchecked = [Unchecked(rule=r, kernel=kernel, graph=graph.name, reason=why, file=dump.file) for r, why in doubts]
    return sorted(findings, key=lambda finding: finding.line or 0), unchecked


def _on_no_chip(refusals: dict[Chip, tuple[Rule, Finding[int], str]]) -> tuple[Rule, Finding[int]]:
    """Makes one fault for a graph that each chip refuses for a reason of its own."""
    (rule, fault, _), *rest = refusals.values()
    others = [other for _, other, _ in rest]
    evidence = [*(f"and on the other chip: {other.message}" for other in others), *fault.evidence]
    return rule, fault._replace(nodes=[node for each in (fault, *others) for node in each.nodes], evidence=evidence)


def _severity(context: RuleContext, rule: Rule, fault: Finding[int]) -> Severity:
    """Gives a fault's severity. The nodes around an IndirectLoad may be exempt, for reasons that no dump records."""
    if "IndirectLoad" in context.facts.ops and rule.topic != "chip":
        return "warning"
    return "warning" if _may_be_lifted(context, rule) else fault.severity or rule.severity


def _may_be_lifted(context: RuleContext, rule: Rule) -> bool:
    """Whether torch_npu's compiler may allow it. Releases change dtypes and limits, and seldom a chip's ops."""
    changes = rule.topic in ("chip", "fusion") and rule.name != "op-not-on-chip"
    return changes and context.dump.root.facts.dump.from_torch_npu and not context.failed


def _causes(context: RuleContext, faults: list[tuple[Rule, Finding[int]]]) -> list[tuple[Rule, Finding[int]]]:
    """Drops the faults that an earlier one explains. Errors go first, so that a warning never hides one."""
    blamed: dict[int, dict[str, Rule]] = {}
    kept = []
    for rule, fault in sorted(faults, key=lambda pair: _severity(context, *pair) != "error"):
        if not any(explains(cause, rule) for node in fault.nodes for cause in blamed.get(node, {}).values()):
            kept.append((rule, fault))
            for node in (*fault.nodes, *fault.also_affects):
                blamed.setdefault(node, {})[rule.name] = rule
    return kept


class TracedFault(Record):
    """One fault, however many dumps show it."""

    first: RuleFault
    unreadable_parent: str | None = Field(
        alias="or_in", description="The dump before, if it could not be read: it may have begun there."
    )
    later_dumps: int
    becomes_error: RuleFault | None = Field(description="Where a fault that began as a warning first is an error.")
    candidates: list[str] = Field(description="The final candidates that have it.")
    all_candidates: int

    @property
    def severity(self) -> Severity:
        return "error" if self.becomes_error else self.first.severity


Occurrences = dict[CompileDump, list[RuleFault]]
"""The findings of one fault, in the order of the dumps."""


class Tracker:
    """Tells a fault that a dump inherits from one that begins in it. Later on it may well trip another rule."""

    def __init__(self) -> None:
        self.faults: list[Occurrences] = []
        self._by_node: dict[tuple[CompileDump, str], dict[str, Occurrences]] = {}
        self._by_rule: dict[tuple[str, str], Occurrences] = {}  # for siblings, which one stage broke alike

    def add(self, dump: CompileDump, finding: RuleFault, related: bool) -> RuleFault:
        """Files a finding under its fault. `related` says that the graphs are stages of one compile."""
        key = finding.rule, finding.nodes[0] if finding.nodes else finding.message
        inherited = (
            fault
            for ancestor in dump.ancestors
            for node in finding.nodes
            for cause, fault in self._by_node.get((ancestor, node), {}).items()
            if explains(RULES[cause], RULES[finding.rule])
        )
        fault = next(inherited, None) or (self._by_rule.get(key) if related else None)
        if fault is None or next(iter(fault)) is dump:
            self.faults.append(fault := {})
            self._by_rule.setdefault(key, fault)
        else:
            finding = finding.model_copy(update={"began": next(iter(fault)).file})
        fault.setdefault(dump, []).append(finding)
        for node in finding.nodes:
            self._by_node.setdefault((dump, node), {})[finding.rule] = fault
        return finding


def traced(fault: Occurrences, finals: list[CompileDump]) -> TracedFault:
    everything = [finding for findings in fault.values() for finding in findings]
    first = everything[0]
    # What a stage did to the meaning of a graph stays done, although no later dump shows it.
    lasting = RULES[first.rule].topic == "history" or RULES[first.rule].since == INPUT
    holders = {final: [final, *final.children, *(final.ancestors if lasting else ())] for final in finals}
    return TracedFault(
        first=first,
        unreadable_parent=next(iter(fault)).unreadable_parent,
        later_dumps=sum(not dump.written_at_failure for dump in list(fault)[1:]),
        becomes_error=next((f for f in everything if f.severity == "error" and first.severity != "error"), None),
        candidates=[final.name for final in finals if any(holder in fault for holder in holders[final])],
        all_candidates=len(finals),
    )
