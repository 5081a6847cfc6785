"""One version of a kernel's C++, over every shape and launch that it is tried at."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.inventory import Unverified
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.generated.code import KernelCode
from ascir_dump.interpreter.generated.errors import CodeError
from ascir_dump.launches.launch import Launch
from ascir_dump.model.ops import Trait
from ascir_dump.readers.cpp.constants import constant_fields, constant_tiling
from ascir_dump.readers.cpp.source import CandidateFunction, KernelSource
from ascir_dump.verification.baseline import Baseline, Reference
from ascir_dump.verification.generated.blame import culprit_of_error
from ascir_dump.verification.generated.check import CandidatesCheck
from ascir_dump.verification.generated.findings import described_faults
from ascir_dump.verification.generated.trial import CppCheck
from ascir_dump.verification.logical import Judge
from ascir_dump.verification.trial import LevelResult
from ascir_dump.verification.verdicts import CodeWarning, NumericFault
from ascir_dump.words import listing

_FEW_CELLS = 8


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

    def run(self, judge: Judge, dumps: Sequence[CompileDump], launch: Launch) -> CandidatesCheck:
        """Runs the candidates that come from these dumps."""
        finals, source = self.joined.finals, self.joined.source
        given = {final for dump in dumps for final in dump.finals}
        everything = not self.compile.finals or given == set(self.compile.finals)
        wanted = [candidate for candidate in source.candidates if everything or finals.get(candidate) in given]
        (real, workspaces), only_real = self._real_launch(judge, launch), bool(judge.tiles)
        results = {candidate.result for candidate in wanted}
        needed = {*real, *(candidate for candidate in finals if candidate.result in results and not only_real)}
        unusable = self._wrong | {c for c in needed if c in finals and judge.verdict(finals[c]).finding}
        thorough, self._has_run = not self._has_run, True
        check = CandidatesCheck(CppCheck(self.joined, self.code, judge.baseline), real, workspaces, only_real, thorough)
        check.judge(wanted, unusable)
        for build in self.joined.builds[1:] if thorough and not only_real else ():
            check.judge_real(*self._constant_launch(build), unusable)
        for baseline in _other_inputs(judge.baseline) if thorough else ():
            check.judge_again(CppCheck(self.joined, self.code, baseline), unusable)
        self._wanted |= set(real if only_real else wanted) - self._wrong - check.too_large
        self._wrong |= check.wrong
        self._judged |= check.agreeing | check.wrong
        return check

    def add_results(self, runs: list[CandidatesCheck], earlier: list[NumericFault], result: LevelResult) -> None:
        """Adds what the runs of one launch have shown, without the faults that are known already."""
        file, culprits = self.joined.source.file, [*self._untold, *(own for run in runs for own in run.culprits)]
        self._untold = []
        result.faults += described_faults(self.compile, self.joined, culprits, earlier)
        result.candidates += self._judged
        result.sampled |= any(run.sampled for run in runs[:1])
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

    def _real_launch(self, judge: Judge, launch: Launch) -> tuple[dict[CandidateFunction, Bindings], Bindings]:
        """From the log, or else from constant tiling data. A dump that the user named replaces its group's winner."""
        if not judge.tiles:
            return constant_tiling(self.joined.source)
        if not self.compile.finals:
            return self.joined.logged_sizes(launch), {}
        by_final = {final: candidate for candidate, final in self.joined.finals.items()}
        ran = {(c.result, c.group): (c, tiles) for dump, tiles in judge.tiles.items() if (c := by_final.get(dump))}
        result = next(iter(ran), (0, 0))[0]
        return dict(ran[group] for group in sorted(ran) if group[0] == result), {}

    def _constant_launch(self, build: KernelSource) -> tuple[dict[CandidateFunction, Bindings], Bindings]:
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
    """A reduce to a few cells can be right by luck: the maximum may lie in the one tile that is looked at."""
    cells = min(map(baseline.outputs.count, baseline.program.results))
    if cells < _FEW_CELLS and baseline.program.facts.has(Trait.COLLAPSES) and not baseline.outputs.sampled:
        reference = Reference(baseline.case.runner, baseline.program, baseline.dump)
        for seed in range(baseline.seed + 1, baseline.seed + 1 + _FEW_CELLS // 2 // cells):
            with suppress(CannotRunError):
                yield Baseline(reference, baseline.shape, seed)
