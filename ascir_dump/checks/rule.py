"""What a rule is given, what it yields, and how it is registered."""

import inspect
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from ascir_dump.analysis.bindings import set_hint
from ascir_dump.compiles import CompileDump, Finding
from ascir_dump.compiles.finding import Severity
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings, Expr, Formula, equal, substitute
from ascir_dump.model import Chip, Stage
from ascir_dump.model.labels import FIRST_LABELS, LABELS, UNFOLD_LABELS
from ascir_dump.model.ops import JULY, OPS, Op
from ascir_dump.words import did_you_mean, quote

Topic = Literal[
    "wiring", "axes", "dtypes", "chip", "fusion", "shapes", "access", "caching", "storage", "capacity", "history"
]

INPUT = "the input"
"""A value of `since`: the rule holds for the graph that the compiler is given, and for no later one."""


class Unsure(NamedTuple):
    """Something that a rule could neither prove nor rule out."""

    reason: str
    faults: Sequence[tuple[Chip, Finding[int]]] = ()
    """The fault on each chip that has it, if only the chip is in doubt."""


Verdicts = Iterator[Finding[int] | Unsure]


@dataclass
class RuleContext:
    """A graph under examination, with the sizes and the chips that it is judged for."""

    dump: CompileDump
    bindings: Bindings
    chips: list[Chip]
    passed_over: Container[str] = ()
    """The archs on which the tiling code has another candidate to pick, should this one not fit."""
    failed: bool = False
    """Whether a log tells that its compile has failed."""
    traced: Callable[[], Bindings] = dict
    """Gives the sizes at which PyTorch traced the model, and so first calls the kernel."""

    def __post_init__(self) -> None:
        dump, self.facts = self.dump, self.dump.facts
        self.nodes, self.flow, self.label, self.subgraph = self.facts.nodes, self.facts.flow, dump.label, dump.is_body
        self.parent = dump.parent.facts if dump.parent and (dump.is_body or not dump.written_at_failure) else None
        """The graph that it was made from, if that is at hand."""
        self.july = self.failed and not self.is_later
        """Whether to judge by the compiler of July 2026. Only a compile that has failed speaks for so old a one."""

    @property
    def is_later(self) -> bool:
        """Whether it, or the input that it was made from, shows a compiler after July 2026."""
        return self.facts.is_later or self.dump.root.facts.is_later

    @property
    def ops(self) -> Mapping[str, Op]:
        """The op table of the releases that it is judged for."""
        return JULY if self.july else OPS

    def value(self, size: Expr | Formula) -> Formula:
        return size.at(self.bindings) if isinstance(size, Expr) else substitute(size, self.bindings)

    def equal(self, a: Expr | Formula, b: Expr | Formula) -> bool | None:
        return True if a is b else equal(self.value(a), self.value(b))

    def unsure(self, question: str, *sizes: Expr | Formula) -> Unsure:
        values = [self.value(size) for size in sizes]
        symbols = sorted(frozenset().union(*(value.symbols for value in values)))
        if symbols and all(value.known for value in values):
            return Unsure(f"whether {question}: {set_hint(symbols)} would settle it")
        return Unsure(f"whether {question}: a size has no value")

    def if_unequal(self, a: Expr | Formula, b: Expr | Formula, fault: Finding[int]) -> Finding[int] | Unsure:
        """Gives the fault if the two sizes provably differ, and else the doubt whether they do."""
        return fault if self.equal(a, b) is False else self.unsure(f"{self.value(a)} = {self.value(b)}", a, b)

    def on_chips(self, problem: str, faults: Mapping[Chip, Finding[int]]) -> Verdicts:
        """Yields a finding if every possible chip fails, in the words for the last, and else a doubt if one does."""
        failing = list(faults)
        if len(failing) == len(self.chips):
            yield faults[failing[-1]]
        elif failing:
            reason = f"{problem} on {failing[0].arch} only: --arch {failing[0].arch} would settle it"
            yield Unsure(reason, list(faults.items()))

    def on_platform(self, platform: str, problem: str, fault: Finding[int]) -> Verdicts:
        return self.on_chips(problem, {chip: fault for chip in self.chips if chip.platform == platform})

    def live(self, op: str | None = None) -> list[int]:
        """The nodes, or those of one op, that reach a Store. The compiler starts by removing the others."""
        return [index for index in self.facts.of_op(op) if index in self.facts.live] if op else sorted(self.facts.live)

    @cached_property
    def is_input(self) -> bool | None:
        """Whether no pass has reshaped it yet. None if its file does not say."""
        if self.facts.stage > Stage.UNSCHEDULED or self.subgraph:
            return False
        return self.facts.dump.script or (None if self.label is None else self.label in FIRST_LABELS)

    def reached(self, since: Stage | str) -> bool | None:
        """Whether the graph has come that far. Before tiling only the file's label shows it; None if that does not."""
        if since == INPUT:
            return self.is_input
        if isinstance(since, Stage):
            return self.facts.stage >= since
        if self.facts.stage > Stage.UNSCHEDULED:
            return True
        known = (dump.label for dump in (self.dump, *self.dump.ancestors) if dump.label in LABELS)
        if self.label in UNFOLD_LABELS or (self.facts.dump.script and self.dump.children):
            return False
        label = next(known, None)
        return None if label is None else LABELS.index(label) >= LABELS.index(since)


Check = Callable[[RuleContext], Verdicts]


@dataclass(frozen=True)
class Rule:
    name: str
    severity: Severity
    topic: Topic
    since: Stage | str
    remedy: str
    check: Check
    needs: Sequence[str]

    @property
    def paragraphs(self) -> list[str]:
        """The paragraphs of its documentation: what the defect is, and then what is exempt."""
        return [" ".join(paragraph.split()) for paragraph in self._text.split("\n\n")[:-1]]

    @property
    def examples(self) -> list[str]:
        """The last lines of its documentation: one for a bad graph, and one for a good one."""
        return self._text.rpartition("\n\n")[2].splitlines()

    @property
    def _text(self) -> str:
        return inspect.cleandoc(self.check.__doc__ or "")


RULES: dict[str, Rule] = {}


def rule(
    severity: Severity, topic: Topic, *, remedy: str, since: Stage | str = Stage.UNSCHEDULED, needs: Sequence[str] = ()
) -> Callable[[Check], Check]:
    """Registers a function as a rule: `axis_cycle` becomes `axis-cycle`, and its docstring the documentation.

    `since` is the stage, or the dump label, from which the rule holds. `needs` names the parts of a graph without which
    it cannot judge: see `AscGraph.unrecorded`.
    """

    def register(check: Check) -> Check:
        name = check.__name__.replace("_", "-")
        RULES[name] = Rule(name, severity, topic, since, remedy, check, needs)
        return check

    return register


def known_rule(name: str) -> Rule:
    if name not in RULES:
        raise InputError(f"there is no rule {quote(name)}; {did_you_mean(name, RULES)}")
    return RULES[name]
