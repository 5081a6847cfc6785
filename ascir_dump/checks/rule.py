"""What a rule is given, what it yields, and how it is registered."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ascir_dump.analysis.bindings import set_hint
from ascir_dump.analysis.facts import Facts
from ascir_dump.expr import Bindings, Expr, Formula, equal, substitute
from ascir_dump.model.chips import Chip
from ascir_dump.model.labels import LABELS
from ascir_dump.model.stages import Stage

Severity = Literal["error", "warning"]
Topic = Literal["wiring", "axes", "dtypes", "shapes", "access", "caching", "storage", "capacity", "history"]


class Fault(NamedTuple):
    nodes: Sequence[int]
    """The node at fault first, then the others that the message is about. Empty for a fault in the axis table."""
    message: str
    help: str | None = None
    evidence: Sequence[str] = ()
    severity: Severity | None = None
    also_affects: Sequence[int] = ()
    """Further nodes that look wrong only because of this fault."""
    gone: Sequence[str] = ()
    """Nodes that the message is about, and that this graph no longer has."""


class Unsure(NamedTuple):
    """Something that a rule could neither prove nor rule out."""

    reason: str


Verdicts = Iterator[Fault | Unsure]


class RuleContext:
    """A graph under examination. `parent` is the dump that it was made from, if that is at hand."""

    def __init__(self, facts: Facts, bindings: Bindings, chips: list[Chip], parent: Facts | None = None) -> None:
        self.facts = facts
        self.bindings = bindings
        self.chips = chips
        self.parent = parent
        self.nodes = facts.nodes
        self.flow = facts.flow
        self.label = facts.dump.label
        self.subgraph = facts.graph.is_subgraph

    def value(self, size: Expr | Formula) -> Formula:
        return size.at(self.bindings) if isinstance(size, Expr) else substitute(size, self.bindings)

    def equal(self, a: Expr | Formula, b: Expr | Formula) -> bool | None:
        return True if a is b else equal(self.value(a), self.value(b))

    def unsure(self, question: str, *sizes: Expr | Formula) -> Unsure:
        values = [self.value(size) for size in sizes]
        symbols = sorted(frozenset().union(*(value.symbols for value in values)))
        settles = symbols and all(value.known for value in values)
        return Unsure(
            f"whether {question}: {set_hint(symbols) + ' would settle it' if settles else 'a size has no value'}"
        )

    def unsure_if_equal(self, a: Expr | Formula, b: Expr | Formula) -> Unsure:
        return self.unsure(f"{self.value(a)} = {self.value(b)}", a, b)

    def on_chips(self, fails: Callable[[Chip], bool], problem: str, fault: Callable[[Chip], Fault]) -> Verdicts:
        """A finding needs every chip that it may be to fail. It is worded for the last, which allows the most."""
        failing = [chip for chip in self.chips if fails(chip)]
        if len(failing) == len(self.chips):
            yield fault(failing[-1])
        elif failing:
            yield Unsure(f"{problem} on {failing[0].arch} only: --arch {failing[0].arch} would settle it")

    def reached(self, since: Stage | str) -> bool | None:
        """Before tiling the content does not show how far a graph has come. Only the file's label does."""
        if isinstance(since, Stage):
            return self.facts.stage >= since
        if self.facts.stage > Stage.UNSCHEDULED:
            return True
        return LABELS.index(self.label) >= LABELS.index(since) if self.label in LABELS else None


Check = Callable[[RuleContext], Verdicts]


@dataclass(frozen=True)
class Rule:
    name: str
    severity: Severity
    topic: Topic
    since: Stage | str
    remedy: str
    check: Check

    @property
    def paragraphs(self) -> list[str]:
        """What the defect is, then what is exempt."""
        return [" ".join(paragraph.split()) for paragraph in inspect.cleandoc(self.check.__doc__ or "").split("\n\n")]


RULES: dict[str, Rule] = {}


def rule(
    name: str, severity: Severity, topic: Topic, *, remedy: str, since: Stage | str = Stage.UNSCHEDULED
) -> Callable[[Check], Check]:
    """`since` is the stage, or the dump label, from which the rule holds."""

    def register(check: Check) -> Check:
        RULES[name] = Rule(name, severity, topic, since, remedy, check)
        return check

    return register
