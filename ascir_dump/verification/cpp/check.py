"""Judge each candidate of one version of a kernel's C++, over every shape and launch that it is tried at."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from ascir_dump.compiles import Compile, CompileDump, Finding, Launch, Unverified
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.engines import Budget
from ascir_dump.engines.arithmetic import is_float
from ascir_dump.engines.cpp.code import KernelCode
from ascir_dump.engines.cpp.machine.core import NAN_BYTE
from ascir_dump.engines.cpp.runner import Tilings, choose_tilings
from ascir_dump.engines.geometry import Shape
from ascir_dump.engines.shortening import Axes
from ascir_dump.errors import CannotRunError, CodeError
from ascir_dump.expr import Bindings
from ascir_dump.model import CHIPS, Trait
from ascir_dump.readers.cpp.source import CandidateFunction, KernelSource, constant_fields, constant_tiling
from ascir_dump.verification.baseline import Baseline, Reference
from ascir_dump.verification.cpp.blame import Culprit, culprit_of, culprit_of_error, described_faults
from ascir_dump.verification.cpp.launches import CppCheck, FailedLaunch, TestLaunch, TilingStrategy
from ascir_dump.verification.cpp.parts import Part, Parts
from ascir_dump.verification.logical import Judge
from ascir_dump.verification.trial import PART_OF_ITS_LOOPS, LevelResult
from ascir_dump.verification.verdicts import CodeWarning, NumericFault
from ascir_dump.words import count, listing

_LARGE_BYTE = 0x7B  # a large number of every type, for the calls that take a NaN for false
_MOST_CORES = 512  # far more than a chip has: a launch with too many still shows what the code computes
_PLANS = [
    TilingStrategy("tails", NAN_BYTE, Budget(400, 800, sure_cores=2, least_trips=4), steps_to_cover=3000),
    TilingStrategy("whole", _LARGE_BYTE, Budget(200, 600, sure_cores=1), steps_to_cover=100_000),
    TilingStrategy("aligned", 0, Budget(100, sure_cores=1)),
    TilingStrategy("ones", NAN_BYTE, Budget(100, sure_cores=1)),
]
_SHORT_PLANS = _PLANS[:2]
_LARGE_PLANS = [_PLANS[0]._replace(steps_to_cover=100_000), _PLANS[1]]
_REAL = TilingStrategy("whole", NAN_BYTE, Budget(20_000, 50_000), steps_to_cover=200_000)
_REAL_AND_LARGE = _REAL._replace(budget=Budget(1000, least_trips=4))
_REAL_WITH_FEW_CELLS = _REAL._replace(budget=Budget(1000, sure_cores=16, least_trips=4))
_BRIEFLY = Budget(300, sure_cores=2, least_trips=3)
_FEW_CELLS = 8
_LARGE_INTEGER = 2**30
_LONGEST_REAL_REDUCE = 2**14
Large = tuple[Reference, Axes, Bindings]
"""The first graph of a large kernel, with its axes and its shape."""


class CandidatesCheck:
    """What one version of the C++ does at one shape."""

    def __init__(self, joined: JoinedCode, unusable: Collection[CandidateFunction], thorough: bool) -> None:
        """The `unusable` are known to be wrong, and would cast blame on their partners."""
        self.joined, self.unusable, self.thorough = joined, unusable, thorough
        self.agreeing: set[CandidateFunction] = set()
        self.culprits: list[Culprit] = []
        self.not_run: dict[CandidateFunction, CannotRunError] = {}
        self.too_large: set[CandidateFunction] = set()
        """Those that need too much UB or too many cores at this shape, so that no launch has them."""
        self.warnings: dict[int, str] = {}
        """By line."""
        self._ran_in_full: set[CandidateFunction] = set()
        self._real_agrees = self._real_was_cut_short = False
        self.is_shortened = False
        self.is_covered = False
        """Whether other runs show that the real launch's candidates leave out no cell."""

    def judge(self, cpp: CppCheck, wanted: Collection[CandidateFunction], is_again: bool = False) -> None:
        """Runs these candidates at tiles of our choice. `is_again` is for other inputs, which get one tiling."""
        plans = _LARGE_PLANS if cpp.is_large else _SHORT_PLANS if cpp.baseline.cut else _PLANS
        plans = plans if self.thorough and not is_again else plans[:1]
        self.agreeing.difference_update(wanted)
        for groups in self.joined.source.results:
            while candidates := self._next_candidates(groups, wanted):
                self._judge(cpp, candidates, self._chosen_trials(cpp, candidates, plans))
            if any(self.too_large.issuperset(group) for group in groups):
                self.too_large.update(candidate for group in groups for candidate in group)

    def judge_real(self, cpp: CppCheck, real: Tilings, workspaces: Bindings) -> None:
        """Runs the candidates of one launch with its tiling data."""
        if real and not set(real) & {*self.unusable, *self.wrong, *self.not_run}:
            self._judge(cpp, list(real), self._real_trials(cpp, real, workspaces))
            self._real_agrees = set(real) <= self.agreeing - self.wrong

    @contextmanager
    def trying(self, candidates: Iterable[CandidateFunction]) -> Iterator[None]:
        """If their reference cannot be run in here, they are not."""
        try:
            yield
        except CannotRunError as error:
            self.not_run |= dict.fromkeys(candidates, error)

    def judge_limits(self, code: KernelCode, real: Tilings, sizes: Bindings) -> None:
        """Holds real tiling data to the UB, and to the kernel's own formula for each queue and buffer."""
        room = CHIPS[code.source.arch].ub_bytes
        with suppress(CannotRunError):
            for candidate, tiling in choose_tilings(code, real, sizes).items():
                problems = [
                    (own.line, f"gives {own.name} {own.size:,} B, and the kernel's own formula asks for {own.needed:,}")
                    for own in tiling.given
                    if own.size < own.needed
                ]
                if (total := sum(own.size * own.slots for own in tiling.given)) > room:
                    largest = max(tiling.given, key=lambda own: own.size * own.slots)
                    problems.append((largest.line, f"reserves {total:,} B, and the UB has {room:,}"))
                if tiling.cores < tiling.blocks:
                    cores = f"starts {count(tiling.cores, 'core')} for {tiling.blocks:,} blocks"
                    problems.append((candidate.function.line, f"{cores}, so some cells are never written"))
                for line, problem in problems[:1]:
                    finding = Finding[str]((), f"the tiling data {problem}", line=line, sizes=tiling.chosen)
                    self.culprits.append(Culprit(finding, [candidate], builds=True, in_real_launch=True))

    @property
    def wrong(self) -> set[CandidateFunction]:
        return {candidate for culprit in self.culprits for candidate in culprit.candidates}

    @property
    def sampled(self) -> bool:
        """Whether a real launch, or every launch of some candidate that agrees, left out cores or trips."""
        return self.is_shortened or self._real_was_cut_short or not self.agreeing - self.wrong <= self._ran_in_full

    def _next_candidates(
        self, groups: list[list[CandidateFunction]], wanted: Collection[CandidateFunction]
    ) -> list[CandidateFunction]:
        """One candidate from each group, unjudged ones first. Empty if all are judged, or a group has no sound one."""
        out = {*self.unusable, *self.wrong, *self.not_run, *self.too_large}
        usable = [[candidate for candidate in group if candidate not in out] for group in groups]
        fresh = [[c for c in group if c in wanted and c not in self.agreeing] for group in usable]
        if not all(usable) or not any(fresh):
            return []
        return [(new or old)[0] for new, old in zip(fresh, usable, strict=True)]

    def _real_trials(self, cpp: CppCheck, real: Tilings, workspaces: Bindings) -> Iterator[TestLaunch]:
        """After a reduce, a few cores write so few cells that they may be right by luck."""
        plan, reduces = _REAL, cpp.baseline.program.facts.has(Trait.COLLAPSES)
        if cpp.is_large:
            plan = _REAL_WITH_FEW_CELLS if reduces else _REAL_AND_LARGE
        if self.is_covered and (cpp.is_large or cpp.baseline.cut):
            plan = plan._replace(budget=_BRIEFLY if cpp.is_large and not reduces else plan.budget, steps_to_cover=2000)
        yield replace(cpp.trial(real, plan, workspaces), is_real=True)

    def _chosen_trials(
        self, cpp: CppCheck, candidates: Sequence[CandidateFunction], plans: Sequence[TilingStrategy]
    ) -> Iterator[TestLaunch]:
        tried, too_large, room = [], set(), CHIPS[self.joined.source.arch].ub_bytes
        for plan in plans:
            trial = cpp.trial({candidate: {} for candidate in candidates}, plan, {})
            tilings = trial.runner.tilings
            too_large = {c for c, own in tilings.items() if own.ub_bytes > room or own.cores > _MOST_CORES}
            if not too_large and (chosen := [tiling.chosen for tiling in tilings.values()]) not in tried:
                tried.append(chosen)
                yield trial
                if cpp.is_large and trial.runner.in_full:
                    return
        if not tried:
            self.too_large |= too_large

    def _judge(self, cpp: CppCheck, candidates: Sequence[CandidateFunction], trials: Iterator[TestLaunch]) -> None:
        try:
            failure = self._first_failure(cpp, trials)
        except CannotRunError as error:
            self.not_run |= dict.fromkeys(self._at_fault(candidates, error), error)
            return
        if failure:
            hit = True if failure.trial.is_real else False if self._real_agrees else None
            self.culprits.append(culprit_of(cpp, failure)._replace(in_real_launch=hit))
        elif self.too_large.isdisjoint(candidates):
            self.agreeing.update(candidates)

    def _first_failure(self, cpp: CppCheck, trials: Iterator[TestLaunch]) -> FailedLaunch | None:
        for trial in trials:
            if isinstance(outcome := cpp.outcome(trial), FailedLaunch):
                return outcome
            self.warnings |= outcome.warnings
            self.is_shortened |= bool(cpp.baseline.cut)
            if not outcome.sampled:
                self._ran_in_full.update(trial.runner.tilings)
            elif trial.is_real:
                self._real_was_cut_short = True
        return None

    def _at_fault(self, candidates: Sequence[CandidateFunction], error: CannotRunError) -> Sequence[CandidateFunction]:
        owners = self.joined.source.owners(error.line) if isinstance(error, CodeError) and error.line else []
        return [candidate for candidate in candidates if candidate in owners] or candidates


class CodeCheck:
    def __init__(self, compile: Compile, joined: JoinedCode) -> None:
        self.compile = compile
        self.joined = joined
        self.code = KernelCode(joined.source)
        self._untold = [culprit_of_error(joined, error) for error in self.code.build_errors()]
        self._wrong = {c for culprit in self._untold for c in culprit.candidates or joined.source.candidates}
        self._judged = {candidate for culprit in self._untold for candidate in culprit.candidates}
        self._wanted: set[CandidateFunction] = set()
        self._has_run = False
        """After the first shape, each candidate gets one tiling."""

    def run(
        self,
        judge: Judge,
        dumps: Sequence[CompileDump],
        launch: Launch,
        large: Large | None,
        is_wrong: Callable[[CompileDump], bool],
    ) -> CandidatesCheck:
        """Runs the candidates that come from these dumps."""
        finals, source = self.joined.finals, self.joined.source
        given = {final for dump in dumps for final in dump.finals}
        everything = not self.compile.finals or given == set(self.compile.finals)
        wanted = [candidate for candidate in source.candidates if everything or finals.get(candidate) in given]
        (real, workspaces), only_real = self._real_launch(judge, launch), bool(judge.tiles)
        beside = (other for candidate in wanted for group in source.groups_with(candidate) for other in group)
        needed = {*real, *(() if only_real else beside)}
        unusable = self._wrong | {c for c in needed if c in finals and is_wrong(finals[c])}
        thorough, self._has_run = not self._has_run, True
        check = CandidatesCheck(self.joined, unusable, thorough)
        check.is_covered = self._judged.issuperset(real) or not only_real
        builds = self.joined.builds[1:] if thorough and not only_real else ()
        launches = [(real, workspaces), *map(self._constant_launch, builds)]
        for tilings, _ in launches:
            check.judge_limits(
                self.code, {c: own for c, own in tilings.items() if c not in unusable}, judge.baseline.shape
            )
        if large:
            self._run_large(check, judge.baseline, Parts(source, *large), launches, [] if only_real else wanted)
        else:
            cpp = CppCheck(self.joined, self.code, judge.baseline)
            for tilings, sizes in launches:
                check.judge_real(cpp, tilings, sizes)
            check.judge(cpp, [] if only_real else wanted)
            for baseline in _other_inputs(judge.baseline) if thorough else ():
                again = CppCheck(self.joined, self.code, baseline)
                check.judge_real(again, real, workspaces)
                check.judge(again, set() if only_real else set(check.agreeing), is_again=True)
        self._wanted |= set(real if only_real else wanted) - self._wrong - check.too_large
        self._wrong |= check.wrong
        self._judged |= check.agreeing | check.wrong
        return check

    def _run_large(
        self,
        check: CandidatesCheck,
        usual: Baseline,
        parts: Parts,
        launches: Sequence[tuple[Tilings, Bindings]],
        wanted: Sequence[CandidateFunction],
    ) -> None:
        """A real launch is sampled at its own size, and so is a shape that was set. A long reduce is run in part."""

        def on(cut: Shape) -> CppCheck:
            return CppCheck(
                self.joined, self.code, usual if cut == usual.cut == {} else parts.baseline(cut, usual.seed)
            )

        for real, workspaces in (launch for launch in launches if launch[0]):
            is_long = parts.axes.reduce_length > _LONGEST_REAL_REDUCE or (parts.axes.reduced and len(real) > 1)
            with check.trying(real):
                cpp = on(parts.around(real) if is_long else {})
                if cpp.baseline.cut:
                    real = {
                        c: {k: n for k, n in own.items() if re.search("[tT]b?_size$", k)} for c, own in real.items()
                    }
                check.judge_real(cpp, real, {} if cpp.baseline.cut else workspaces)
        is_fixed = parts.axes.has_long_reduce or not parts.reference.program.facts.symbols
        for cut, candidates in parts.of(wanted) if is_fixed else [Part({}, list(wanted))]:
            with check.trying(candidates):
                check.judge(on(cut), candidates)

    def add_results(self, runs: list[CandidatesCheck], earlier: list[NumericFault], result: LevelResult) -> None:
        """Adds what the runs of one launch have shown, without the faults that are known already."""
        file, culprits = self.joined.source.file, [*self._untold, *(own for run in runs for own in run.culprits)]
        self._untold = []
        result.faults += described_faults(self.compile, self.joined, culprits, earlier)
        result.candidates += self._judged
        result.sampled |= any(run.sampled for run in runs[:1])
        result.notes += [PART_OF_ITS_LOOPS] if any(run.is_shortened for run in runs) else []
        result.unverified += _doubts_of_tiling_data(self.joined)
        reasons: dict[str, dict[str, None]] = {}
        for candidate, error in (pair for run in runs for pair in run.not_run.items()):
            at = f" (line {error.line})" if isinstance(error, CodeError) and error.line else ""
            reasons.setdefault(str(error), {})[f"{candidate.id}{at}"] = None
        for reason, ids in reasons.items():
            result.cannot_tell(file, f"{listing(ids, 3)} cannot be run: {reason}")
        for run in runs:
            warnings = run.warnings.items()
            result.code_warnings += [
                CodeWarning(file=file, line=at, message=f"this line {text}") for at, text in warnings
            ]
            if run.too_large:
                reason = f"the C++ of {_ids(run.too_large)} was not run: at this shape, no tiling fits the chip"
                if run is runs[0] and not (run.agreeing or self._wrong):
                    result.cannot_tell(file, reason)
                else:
                    result.notes.append(reason)
        left_out = self._wanted - self._judged
        result.inherits |= bool(earlier and (left_out or culprits))
        result.is_complete &= bool(self._judged or self._wrong) and not left_out
        if left_out and not (earlier or result.faults or result.unverified):
            result.cannot_tell(file, f"{_ids(left_out)} had no partner that can be run")

    def _real_launch(self, judge: Judge, launch: Launch) -> tuple[Tilings, Bindings]:
        """From the log, or else from constant tiling data. A dump that the user named replaces its group's winner."""
        if not judge.tiles:
            return constant_tiling(self.joined.source)
        if not self.compile.finals:
            return self.joined.logged_sizes(launch), {}
        by_final = {final: candidate for candidate, final in self.joined.finals.items()}
        ran = {
            (c.subkernel, c.result, c.group): (c, own) for dump, own in judge.tiles.items() if (c := by_final.get(dump))
        }
        results = {subkernel: result for subkernel, result, _ in reversed(ran)}
        return dict(ran[group] for group in sorted(ran) if group[1] == results[group[0]]), {}

    def _constant_launch(self, build: KernelSource) -> tuple[Tilings, Bindings]:
        """The launch that another build of the same C++ makes."""
        winners, workspaces = constant_tiling(build)
        own = dict(zip(build.candidates, self.joined.source.candidates, strict=True))
        return {own[candidate]: fields for candidate, fields in winners.items()}, workspaces


def _ids(candidates: set[CandidateFunction]) -> str:
    return listing(sorted(candidate.id for candidate in candidates))


def _doubts_of_tiling_data(joined: JoinedCode) -> Iterator[Unverified]:
    """Yields what may make a real launch differ from ours.

    The host's code counts the results, and the candidates of a group, from 0.
    """
    source = joined.source
    if source.header_problem:
        yield Unverified(file=source.file, reason=f"its tiling header cannot be used: {source.header_problem}")
    for group in (group for groups in source.results for group in groups):
        for candidate in group:
            result, case = source.keys[candidate]
            if result >= len(source.results) or case >= len(group):
                key = case if case >= len(group) else result
                reason = f"the entry calls {candidate.id} for key {key}, and we know of no host code that sets it"
                yield Unverified(file=source.file, reason=reason)
    for build in joined.builds:
        if (build.tiling_repr or constant_fields(build)) and not constant_tiling(build).winners:
            reason = "its constant tiling data leads to no candidate, or has a value that is no plain number"
            yield Unverified(file=build.file, reason=reason)


def _other_inputs(baseline: Baseline) -> Iterator[Baseline]:
    """Yields integers that no f32 holds, and other seeds for a reduce to a few cells, which can be right by luck."""
    cells, facts = min(map(baseline.outputs.count, baseline.program.results)), baseline.program.facts
    reference = Reference(baseline.case.runner, baseline.program, baseline.dump)
    dtypes = {need.dtype for need in baseline.inputs.needs.values()}
    if "i32" in dtypes and not any(y.dtype and is_float(y.dtype) for node in facts.nodes for y in node.outputs):
        with suppress(CannotRunError):
            yield Baseline(reference, baseline.shape, baseline.seed, _LARGE_INTEGER)
    if cells < _FEW_CELLS and baseline.program.facts.has(Trait.COLLAPSES) and not baseline.outputs.sampled:
        for seed in range(baseline.seed + 1, baseline.seed + 1 + _FEW_CELLS // 2 // cells):
            with suppress(CannotRunError):
                yield Baseline(reference, baseline.shape, seed)
