"""Judge each candidate of a kernel's C++, together with one from each other group of its schedule result."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from ascir_dump.expr import Bindings
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.generated.errors import CodeError
from ascir_dump.interpreter.generated.machine.core import NAN_BYTE
from ascir_dump.interpreter.runner import Budget
from ascir_dump.model.chips import CHIPS
from ascir_dump.model.ops import Trait
from ascir_dump.readers.cpp.source import CandidateFunction
from ascir_dump.verification.generated.blame import Culprit, culprit_of
from ascir_dump.verification.generated.trial import CppCheck, FailedLaunch, TestLaunch, TilingStrategy

_LARGE_BYTE = 0x7B  # a large number of every type, for the calls that take a NaN for false
_MOST_CORES = 512  # far more than a chip has: a launch with too many still shows what the code computes
_PLANS = [
    TilingStrategy("tails", NAN_BYTE, Budget(400, 800, sure_cores=2, least_trips=4), steps_to_cover=3000),
    TilingStrategy("whole", _LARGE_BYTE, Budget(200, 600, sure_cores=1), steps_to_cover=100_000),
    TilingStrategy("aligned", 0, Budget(100, sure_cores=1)),
    TilingStrategy("ones", NAN_BYTE, Budget(100, sure_cores=1)),
]
_LARGE_PLANS = [_PLANS[0]._replace(steps_to_cover=100_000), _PLANS[1]]
_REAL = TilingStrategy("whole", NAN_BYTE, Budget(20_000, 50_000), steps_to_cover=200_000)
_REAL_AND_LARGE = _REAL._replace(budget=Budget(1000, least_trips=4))
_REAL_WITH_FEW_CELLS = _REAL._replace(budget=Budget(1000, sure_cores=16, least_trips=4))


class CandidatesCheck:
    def __init__(
        self,
        cpp: CppCheck,
        real: Mapping[CandidateFunction, Bindings],
        workspaces: Bindings,
        only_real: bool,
        thorough: bool,
    ) -> None:
        """`real` has the tiling data of a launch, and `workspaces` its sizes of those."""
        self.cpp = cpp
        self.real = real
        self.workspaces = workspaces
        self.only_real = only_real
        self.agreeing: set[CandidateFunction] = set()
        self.culprits: list[Culprit] = []
        self.not_run: dict[CandidateFunction, CannotRunError] = {}
        self.too_large: set[CandidateFunction] = set()
        """Those that need too much UB or too many cores at this shape, so that no launch has them."""
        self.warnings: dict[int, str] = {}
        """By line."""
        self._ran_in_full: set[CandidateFunction] = set()
        self._real_agrees = self._real_was_cut_short = False
        self._plans = (_LARGE_PLANS if cpp.is_large else _PLANS)[: None if thorough else 1]

    def judge(self, wanted: Collection[CandidateFunction], unusable: Collection[CandidateFunction]) -> None:
        """The `unusable` are known to be wrong, and would cast blame on their partners."""
        self.judge_real(self.real, self.workspaces, unusable)
        self._real_agrees = bool(self.real) and set(self.real) <= self.agreeing - self.wrong
        if self.only_real:
            return
        self.agreeing.clear()
        for groups in self.cpp.code.source.results:
            while candidates := self._next_candidates(groups, wanted, unusable):
                self._judge(candidates, self._chosen_trials(candidates))
            if any(self.too_large.issuperset(group) for group in groups):
                self.too_large.update(candidate for group in groups for candidate in group)

    def judge_real(
        self, real: Mapping[CandidateFunction, Bindings], workspaces: Bindings, unusable: Collection[CandidateFunction]
    ) -> None:
        """Runs the candidates of one launch with its tiling data."""
        if real and not set(real) & {*unusable, *self.wrong, *self.not_run}:
            self._judge(list(real), self._real_trials(real, workspaces))

    def judge_again(self, cpp: CppCheck, unusable: Collection[CandidateFunction]) -> None:
        """Those that have agreed, on other inputs and at one tiling."""
        self.cpp, self._plans = cpp, _PLANS[:1]
        self.judge(set(self.agreeing), unusable)

    @property
    def wrong(self) -> set[CandidateFunction]:
        return {candidate for culprit in self.culprits for candidate in culprit.candidates}

    @property
    def sampled(self) -> bool:
        """Whether a real launch, or every launch of some candidate that agrees, left out cores or trips."""
        return self._real_was_cut_short or not self.agreeing - self.wrong <= self._ran_in_full

    def _next_candidates(
        self,
        groups: list[list[CandidateFunction]],
        wanted: Collection[CandidateFunction],
        unusable: Collection[CandidateFunction],
    ) -> list[CandidateFunction]:
        """One candidate from each group, unjudged ones first. Empty if all are judged, or a group has no sound one."""
        out = {*unusable, *self.wrong, *self.not_run, *self.too_large}
        usable = [[candidate for candidate in group if candidate not in out] for group in groups]
        fresh = [[c for c in group if c in wanted and c not in self.agreeing] for group in usable]
        if not all(usable) or not any(fresh):
            return []
        return [(new or old)[0] for new, old in zip(fresh, usable, strict=True)]

    def _real_trials(self, real: Mapping[CandidateFunction, Bindings], workspaces: Bindings) -> Iterator[TestLaunch]:
        """After a reduce, a few cores write so few cells that they may be right by luck."""
        plan = _REAL
        if self.cpp.is_large:
            reduces = self.cpp.baseline.program.facts.has(Trait.COLLAPSES)
            plan = _REAL_WITH_FEW_CELLS if reduces else _REAL_AND_LARGE
        yield replace(self.cpp.trial(real, plan, workspaces), is_real=True)

    def _chosen_trials(self, candidates: Sequence[CandidateFunction]) -> Iterator[TestLaunch]:
        tried, too_large, room = [], set(), CHIPS[self.cpp.code.source.arch].ub_bytes
        for plan in self._plans:
            trial = self.cpp.trial({candidate: {} for candidate in candidates}, plan, {})
            tilings = trial.runner.tilings
            too_large = {c for c, own in tilings.items() if own.ub_bytes > room or own.cores > _MOST_CORES}
            if not too_large and (chosen := [tiling.chosen for tiling in tilings.values()]) not in tried:
                tried.append(chosen)
                yield trial
                if self.cpp.is_large and trial.runner.in_full:
                    return
        if not tried:
            self.too_large |= too_large

    def _judge(self, candidates: Sequence[CandidateFunction], trials: Iterator[TestLaunch]) -> None:
        try:
            failure = self._first_failure(trials)
        except CannotRunError as error:
            self.not_run |= dict.fromkeys(self._at_fault(candidates, error), error)
            return
        if failure:
            hit = True if failure.trial.is_real else False if self._real_agrees else None
            self.culprits.append(culprit_of(self.cpp, failure)._replace(in_real_launch=hit))
        elif self.too_large.isdisjoint(candidates):
            self.agreeing.update(candidates)

    def _first_failure(self, trials: Iterator[TestLaunch]) -> FailedLaunch | None:
        for trial in trials:
            if isinstance(outcome := self.cpp.outcome(trial), FailedLaunch):
                return outcome
            self.warnings |= outcome.warnings
            if not outcome.sampled:
                self._ran_in_full.update(trial.runner.tilings)
            elif trial.is_real:
                self._real_was_cut_short = True
        return None

    def _at_fault(self, candidates: Sequence[CandidateFunction], error: CannotRunError) -> Sequence[CandidateFunction]:
        owners = self.cpp.code.source.owners(error.line) if isinstance(error, CodeError) and error.line else []
        return [candidate for candidate in candidates if candidate in owners] or candidates
