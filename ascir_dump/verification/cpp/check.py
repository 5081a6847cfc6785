"""Judge each candidate of one version of a kernel's C++, over every shape and launch that it is tried at."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from ascir_dump.compiles import Compile, CompileDump, Finding, Unverified
from ascir_dump.compiles.code import JoinedCode
from ascir_dump.engines import Budget
from ascir_dump.engines.arithmetic import is_float
from ascir_dump.engines.cpp.code import KernelCode
from ascir_dump.engines.cpp.machine.core import NAN_BYTE
from ascir_dump.engines.cpp.runner import Tilings, choose_tilings
from ascir_dump.errors import CannotRunError, CodeError
from ascir_dump.expr import Bindings
from ascir_dump.model import CHIPS, Trait
from ascir_dump.readers.cpp.source import CandidateFunction, KernelSource, constant_fields, constant_tiling
from ascir_dump.verification.baseline import Baseline
from ascir_dump.verification.cpp.blame import Culprit, culprit_of, culprit_of_error, described_faults
from ascir_dump.verification.cpp.launches import CppCheck, FailedLaunch, TestLaunch, TilingStrategy
from ascir_dump.verification.cpp.parts import Parts
from ascir_dump.verification.trial import PART_OF_ITS_LOOPS, Case, LevelResult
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
_Real = tuple[Tilings, Bindings]
"""The tiling data of a real launch: that of each candidate, and the sizes of the workspace's tensors."""


class CandidatesCheck:
    """What one version of the C++ does at one shape."""

    def __init__(self, joined: JoinedCode, unusable: Collection[CandidateFunction], thorough: bool) -> None:
        """Leaves out the `unusable` candidates, which are known to be wrong and would cast blame on their partners."""
        self.joined, self.unusable, self.thorough = joined, unusable, thorough
        self.agreeing: set[CandidateFunction] = set()
        self.culprits: list[Culprit] = []
        self.not_run: dict[CandidateFunction, CannotRunError] = {}
        self.too_large: set[CandidateFunction] = set()
        """The candidates that need too much UB or too many cores at this shape, so that no launch has them."""
        self.warnings: dict[int, str] = {}
        """The warning for each line that has one."""
        self._ran_in_full: set[CandidateFunction] = set()
        self._real_agrees = self._real_was_cut_short = False
        self.is_shortened = False
        self.is_covered = False
        """Whether other runs show that the real launch's candidates leave out no cell."""

    def judge(self, cpp: CppCheck, wanted: Collection[CandidateFunction], is_again: bool = False) -> None:
        """Runs these candidates at tiles of our choice. `is_again` is for other inputs, which get one tiling."""
        plans = _LARGE_PLANS if cpp.is_large else _SHORT_PLANS if cpp.baseline.part else _PLANS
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
    def trying(self, candidates: Collection[CandidateFunction]) -> Iterator[None]:
        """Catches what cannot be run, and notes it for the candidates that have its line, or else for all of these."""
        try:
            yield
        except CannotRunError as error:
            owners = self.joined.source.owners(error.line) if isinstance(error, CodeError) and error.line else []
            self.not_run |= dict.fromkeys([c for c in candidates if c in owners] or candidates, error)

    def judge_limits(self, code: KernelCode, real: Tilings, sizes: Bindings) -> None:
        """Checks real tiling data against the UB, and against the kernel's own formula for each queue and buffer."""
        room = CHIPS[code.source.arch].ub_bytes
        usable = {candidate: fields for candidate, fields in real.items() if candidate not in self.unusable}
        with suppress(CannotRunError):
            for candidate, tiling in choose_tilings(code, usable, sizes).items():
                total = sum(given.size * given.slots for given in tiling.given)
                if small := next((given for given in tiling.given if given.size < given.needed), None):
                    line, asked = small.line, f"the kernel's own formula asks for {small.needed:,}"
                    problem = f"gives {small.name} {small.size:,} B, and {asked}"
                elif total > room:
                    line = max(tiling.given, key=lambda given: given.size * given.slots).line
                    problem = f"reserves {total:,} B, and the UB has {room:,}"
                elif tiling.cores < tiling.blocks:
                    line, cores = candidate.function.line, count(tiling.cores, "core")
                    problem = f"starts {cores} for {tiling.blocks:,} blocks, so some cells are never written"
                else:
                    continue
                finding = Finding[str]((), f"the tiling data {problem}", line=line, sizes=tiling.chosen)
                self.culprits.append(Culprit(finding, [candidate], in_real_launch=True))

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
        """Yields the real launch. After a reduce it runs more cores, as a few cells may be right by luck."""
        plan, reduces = _REAL, cpp.baseline.program.facts.has(Trait.COLLAPSES)
        if cpp.is_large:
            plan = _REAL_WITH_FEW_CELLS if reduces else _REAL_AND_LARGE
        if self.is_covered and (cpp.is_large or cpp.baseline.part):
            plan = plan._replace(budget=_BRIEFLY if cpp.is_large and not reduces else plan.budget, steps_to_cover=2000)
        yield replace(cpp.trial(real, plan, workspaces), is_real=True)

    def _chosen_trials(
        self, cpp: CppCheck, candidates: Sequence[CandidateFunction], plans: Sequence[TilingStrategy]
    ) -> Iterator[TestLaunch]:
        tried, too_large, room = [], set(), CHIPS[self.joined.source.arch].ub_bytes
        for plan in plans:
            trial = cpp.trial({candidate: {} for candidate in candidates}, plan, {})
            tilings = trial.runner.tilings
            too_large = {c for c, tiling in tilings.items() if tiling.ub_bytes > room or tiling.cores > _MOST_CORES}
            if not too_large and (chosen := [tiling.chosen for tiling in tilings.values()]) not in tried:
                tried.append(chosen)
                yield trial
                if cpp.is_large and trial.runner.in_full:
                    return
        if not tried:
            self.too_large |= too_large

    def _judge(self, cpp: CppCheck, candidates: Sequence[CandidateFunction], trials: Iterator[TestLaunch]) -> None:
        with self.trying(candidates):
            for trial in trials:
                if isinstance(outcome := cpp.outcome(trial), FailedLaunch):
                    is_affected = True if trial.is_real else False if self._real_agrees else None
                    self.culprits.append(culprit_of(cpp, outcome)._replace(in_real_launch=is_affected))
                    return
                self.warnings |= outcome.warnings
                self.is_shortened |= bool(cpp.baseline.part)
                if not outcome.sampled:
                    self._ran_in_full.update(candidates)
                elif trial.is_real:
                    self._real_was_cut_short = True
            if self.too_large.isdisjoint(candidates):
                self.agreeing.update(candidates)


class CodeCheck:
    """What one version of the C++ has done so far, in all cases."""

    def __init__(self, compile: Compile, joined: JoinedCode) -> None:
        self.compile, self.joined, self.code = compile, joined, KernelCode(joined.source)
        self._untold = [culprit_of_error(joined, error) for error in self.code.build_errors()]
        self._wrong = {c for culprit in self._untold for c in culprit.candidates or joined.source.candidates}
        self._judged = {candidate for culprit in self._untold for candidate in culprit.candidates}
        self._wanted: set[CandidateFunction] = set()
        self._has_run = False
        """Whether it has been run at some shape. After that, each candidate gets one tiling."""

    def run(self, case: Case, dumps: Sequence[CompileDump]) -> CandidatesCheck:
        """Runs the candidates that come from these dumps."""
        finals, source, baseline = self.joined.finals, self.joined.source, case.judge.baseline
        given = {final for dump in dumps for final in dump.finals}
        everything = not self.compile.finals or given == set(self.compile.finals)
        (real, workspaces), only_real = self._real_launch(case), bool(case.tiles)
        wanted = [] if only_real else [c for c in source.candidates if everything or finals.get(c) in given]
        needed = {*real, *(other for c in wanted for group in source.groups_with(c) for other in group)}
        unusable = self._wrong | {c for c in needed if c in finals and case.is_wrong(finals[c])}
        thorough, self._has_run = not self._has_run, True
        check = CandidatesCheck(self.joined, unusable, thorough)
        check.is_covered = self._judged.issuperset(real) or not only_real
        builds = self.joined.builds[1:] if thorough and not only_real else ()
        launches = [(real, workspaces), *map(self._constant_launch, builds)]
        for tilings, _ in launches:
            check.judge_limits(self.code, tilings, baseline.shape)
        if case.axes:
            self._run_large(check, case, Parts(source, case.axes), launches, wanted)
        else:
            cpp = CppCheck(self.joined, self.code, baseline)
            for tilings, sizes in launches:
                check.judge_real(cpp, tilings, sizes)
            check.judge(cpp, wanted)
            for other in _other_inputs(baseline) if thorough and not case.trial.inputs else ():
                again = CppCheck(self.joined, self.code, other)
                check.judge_real(again, real, workspaces)
                check.judge(again, set() if only_real else set(check.agreeing), is_again=True)
        self._wanted |= set(real if only_real else wanted) - self._wrong - check.too_large
        self._wrong |= check.wrong
        self._judged |= check.agreeing | check.wrong
        return check

    def _run_large(
        self, check: CandidatesCheck, case: Case, parts: Parts, launches: list[_Real], wanted: list[CandidateFunction]
    ) -> None:
        """Samples a real launch, or a shape that was set, at its own size. A long reduce is run in part."""
        for real, workspaces in (launch for launch in launches if launch[0]):
            is_long = parts.axes.reduce_length > _LONGEST_REAL_REDUCE or (parts.axes.reduced and len(real) > 1)
            with check.trying(real):
                if cut := parts.around(real) if is_long else {}:
                    real, workspaces = {c: _tile_sizes(fields) for c, fields in real.items()}, {}
                check.judge_real(CppCheck(self.joined, self.code, parts.baseline(case, cut)), real, workspaces)
        is_fixed = parts.axes.has_long_reduce or not case.reference.program.facts.symbols
        for cut, candidates in parts.of(wanted) if is_fixed else [({}, wanted)]:
            with check.trying(candidates):
                check.judge(CppCheck(self.joined, self.code, parts.baseline(case, cut)), candidates)

    def add_results(self, runs: list[CandidatesCheck], earlier: list[NumericFault], result: LevelResult) -> None:
        """Adds what the runs of one launch have shown, without the faults that are known already."""
        file, culprits = self.joined.source.file, [*self._untold, *(found for run in runs for found in run.culprits)]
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
            for line, text in run.warnings.items():
                result.code_warnings.append(CodeWarning(file=file, line=line, message=f"this line {text}"))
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
            result.cannot_tell(file, f"{_ids(left_out)} was not run, as another group of its result cannot be run")

    def _real_launch(self, case: Case) -> _Real:
        """Reads the launch from the log, or from constant tiling data. A named dump replaces its group's winner."""
        if not case.tiles:
            return constant_tiling(self.joined.source)
        if not self.compile.finals:
            return self.joined.logged_sizes(case.trial.launch), {}
        by_final = {final: candidate for candidate, final in self.joined.finals.items()}
        tilings = {by_final[dump]: sizes for dump, sizes in case.tiles.items() if dump in by_final}
        ran = {(c.subkernel, c.result, c.group): c for c in tilings}
        results = {subkernel: result for subkernel, result, _ in reversed(ran)}
        return {c: tilings[c] for _, c in sorted(ran.items()) if c.result == results[c.subkernel]}, {}

    def _constant_launch(self, build: KernelSource) -> _Real:
        """The launch that another build of the same C++ makes."""
        winners, workspaces = constant_tiling(build)
        same = dict(zip(build.candidates, self.joined.source.candidates, strict=True))
        return {same[candidate]: fields for candidate, fields in winners.items()}, workspaces


def _tile_sizes(fields: Bindings) -> Bindings:
    return {name: size for name, size in fields.items() if re.search("[tT]b?_size$", name)}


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
    dtypes = {need.dtype for need in baseline.inputs.needs.values()}
    if "i32" in dtypes and not any(y.dtype and is_float(y.dtype) for node in facts.nodes for y in node.outputs):
        with suppress(CannotRunError):
            yield Baseline(baseline.reference, baseline.shape, baseline.seed, _LARGE_INTEGER)
    if cells < _FEW_CELLS and facts.has(Trait.COLLAPSES) and not baseline.outputs.sampled:
        for seed in range(baseline.seed + 1, baseline.seed + 1 + _FEW_CELLS // 2 // cells):
            with suppress(CannotRunError):
                yield Baseline(baseline.reference, baseline.shape, seed)
