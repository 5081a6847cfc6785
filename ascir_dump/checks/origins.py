"""Trace each fault to the dump in which it began, and to the final candidates that have it."""

from pydantic import Field

from ascir_dump.checks.findings import RuleFault, explains
from ascir_dump.checks.rule import INPUT, RULES
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.model.fields import Record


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
    def severity(self) -> str:
        return "error" if self.becomes_error else self.first.severity


Occurrences = dict[CompileDump, list[RuleFault]]
"""Those of one fault, in the order of the dumps."""


class Tracker:
    """Tells a fault that a dump inherits from one that begins in it. Later on it may well trip another rule."""

    def __init__(self) -> None:
        self.faults: list[Occurrences] = []
        self._by_node: dict[tuple[CompileDump, str], dict[str, Occurrences]] = {}
        self._by_rule: dict[tuple[str, str], Occurrences] = {}  # for siblings, which one stage broke alike

    def add(self, dump: CompileDump, finding: RuleFault, related: bool) -> RuleFault:
        """`related`: the graphs are stages of one compile, not just neighbours in a file."""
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
