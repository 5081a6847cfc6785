"""Judge each candidate of a kernel's C++, together with one from each other group of its schedule result."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from ascir_dump.expr import Bindings
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.generated.choices import Style
from ascir_dump.interpreter.generated.errors import CodeError
from ascir_dump.interpreter.generated.machine.core import NAN_BYTE
from ascir_dump.interpreter.generated.runner import Budget
from ascir_dump.model.chips import CHIPS
from ascir_dump.readers.cpp.source import Candidate
from ascir_dump.verification.generated.blame import Culprit, culprit_of
from ascir_dump.verification.generated.trial import Bench, Trial

_LARGE_BYTE = 0x7B  # a large number of every type, for the calls that take a NaN for false
_TRIALS: list[tuple[Style, int, Budget]] = [
    ("tails", NAN_BYTE, Budget(1500, 2000)),
    ("whole", _LARGE_BYTE, Budget(30_000, 60_000)),
    ("aligned", 0, Budget(300, 0)),
    ("ones", NAN_BYTE, Budget(300, 0)),
]
_REAL = Budget(100_000, 200_000)
_OF_LARGE_SHAPES = Budget(1000, 0)


class CandidatesCheck:
    def __init__(self, bench: Bench, real: Mapping[Candidate, Bindings], workspaces: Bindings, only_real: bool) -> None:
        """`real` has the tiling data of a launch, and `workspaces` its sizes of those."""
        self.bench = bench
        self.real = real
        self.workspaces = workspaces
        self.only_real = only_real
        self.agreeing: set[Candidate] = set()
        self.culprits: list[Culprit] = []
        self.not_run: dict[Candidate, CannotRunError] = {}
        self.too_large: set[Candidate] = set()
        """Those that fit no UB at this shape, so that no launch has them."""
        self._real_agrees = False

    def judge(self, wanted: Collection[Candidate], unusable: Collection[Candidate]) -> None:
        """The `unusable` are known to be wrong, and would cast blame on their partners."""
        if self.real and not set(self.real) & set(unusable):
            self._judge(list(self.real), self._real_trials())
            self._real_agrees = bool(self.agreeing)
        if self.only_real:
            return
        self.agreeing.clear()
        candidates = sorted(self.bench.code.source.candidates, key=lambda c: (c.result, c.group))
        for _, result in groupby(candidates, key=lambda candidate: candidate.result):
            groups = [list(group) for _, group in groupby(result, key=lambda candidate: candidate.group)]
            while team := self._next_team(groups, wanted, unusable):
                self._judge(team, self._chosen_trials(team))

    @property
    def wrong(self) -> set[Candidate]:
        return {candidate for culprit in self.culprits for candidate in culprit.candidates}

    def _next_team(
        self, groups: list[list[Candidate]], wanted: Collection[Candidate], unusable: Collection[Candidate]
    ) -> list[Candidate]:
        """With as many as possible that are not yet judged. Empty if there is none, or a group has no sound one."""
        out = {*unusable, *self.wrong, *self.not_run, *self.too_large}
        usable = [[candidate for candidate in group if candidate not in out] for group in groups]
        fresh = [[c for c in group if c in wanted and c not in self.agreeing] for group in usable]
        if not all(usable) or not any(fresh):
            return []
        return [(new or old)[0] for new, old in zip(fresh, usable, strict=True)]

    def _real_trials(self) -> Iterator[Trial]:
        budget = _OF_LARGE_SHAPES if self.bench.baseline.outputs.sampled else _REAL
        trial = self.bench.trial(list(self.real), "whole", NAN_BYTE, budget, self.real, self.workspaces)
        yield replace(trial, is_real=True)

    def _chosen_trials(self, team: Sequence[Candidate]) -> Iterator[Trial]:
        tried, room = [], CHIPS[self.bench.code.source.arch].ub_bytes
        for style, junk, budget in _TRIALS:
            budget = _OF_LARGE_SHAPES if self.bench.baseline.outputs.sampled else budget
            trial = self.bench.trial(team, style, junk, budget, {}, {})
            if too_large := {candidate for candidate, tiling in trial.tilings.items() if tiling.ub_bytes > room}:
                self.too_large |= too_large
                return
            if (chosen := [tiling.chosen for tiling in trial.tilings.values()]) not in tried:
                tried.append(chosen)
                yield trial

    def _judge(self, team: Sequence[Candidate], trials: Iterator[Trial]) -> None:
        try:
            failure = next(filter(None, map(self.bench.failure, trials)), None)
        except CannotRunError as error:
            self.not_run |= dict.fromkeys(self._at_fault(team, error), error)
            return
        if failure:
            hit = True if failure.trial.is_real else False if self._real_agrees else None
            self.culprits.append(replace(culprit_of(self.bench, failure), in_real_launch=hit))
        elif self.too_large.isdisjoint(team):
            self.agreeing.update(team)

    def _at_fault(self, team: Sequence[Candidate], error: CannotRunError) -> Sequence[Candidate]:
        owners = self.bench.code.source.owners(error.line) if isinstance(error, CodeError) and error.line else []
        return [candidate for candidate in team if candidate in owners] or team
