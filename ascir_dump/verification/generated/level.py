"""All that is found of one kernel's C++, over every shape and launch that it is tried at."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from ascir_dump.compiles.code import JoinedCode
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.generated.code import KernelCode
from ascir_dump.interpreter.generated.errors import CodeError
from ascir_dump.interpreter.generated.runner import GeneratedRunner
from ascir_dump.launches.code import code_launches
from ascir_dump.launches.settings import Settings
from ascir_dump.model.ops import Trait
from ascir_dump.readers.cpp.constants import constant_fields, constant_tiling
from ascir_dump.readers.cpp.source import Candidate, KernelSource
from ascir_dump.verification.baseline import Baseline, Reference
from ascir_dump.verification.generated.blame import Culprit, culprit_of_error
from ascir_dump.verification.generated.check import CandidatesCheck
from ascir_dump.verification.generated.findings import described_faults
from ascir_dump.verification.generated.trial import Bench
from ascir_dump.verification.logical import Judge
from ascir_dump.verification.verdicts import CodeWarning, KernelVerdict, Unverified
from ascir_dump.words import listing

_FEW_CELLS = 8


class KernelLevel:
    def __init__(self, compile: Compile, joined: JoinedCode) -> None:
        self.compile = compile
        self.joined = joined
        self.code = KernelCode(joined.source)
        self.culprits: list[Culprit] = [culprit_of_error(joined, error) for error in self.code.build_errors()]
        self.unverified = list(_doubts_of_tiling_data(joined))
        self.warnings: dict[int, CodeWarning] = {}
        self.notes: list[str] = []
        self.agreeing: set[Candidate] = set()
        self._logged: dict[Candidate, Bindings] | None = None
        """The launch that is being judged, where there are no dumps for the judge to know it by."""
        self._has_judged = False
        """After the first shape, each candidate gets one tiling."""
        self._left_out: set[Candidate] = set()

    def judge(self, judge: Judge, dumps: Sequence[CompileDump]) -> set[CompileDump]:
        """Run the candidates that come from these dumps. Gives the final dumps of those that agree."""
        finals, source = self.joined.finals, self.joined.source
        given = {final for dump in dumps for final in dump.finals}
        everything = not self.compile.finals or given == set(self.compile.finals)
        wanted = [candidate for candidate in source.candidates if everything or finals.get(candidate) in given]
        unusable = {c for culprit in self.culprits for c in culprit.candidates or source.candidates}
        (real, workspaces), logged = self._real_launch(judge), bool(judge.tiles)
        results = {candidate.result for candidate in wanted}
        needed = {*real, *(candidate for candidate in finals if candidate.result in results and not logged)}
        unusable |= {c for c in needed if c in finals and judge.verdict(finals[c]).finding}
        thorough, self._has_judged = not self._has_judged, True
        check = CandidatesCheck(Bench(self.joined, self.code, judge.baseline), real, workspaces, logged, thorough)
        check.judge(wanted, unusable)
        for build in self.joined.builds[1:] if thorough and not logged else ():
            check.judge_real(*self._constant_launch(build), unusable)
        for baseline in _other_inputs(judge.baseline) if thorough else ():
            check.judge_again(Bench(self.joined, self.code, baseline), unusable)
        self._take(check, [c for c in (real if logged else wanted) if c not in unusable or not self._is_blamed(c)])
        judge.cut_short |= check.sampled
        return {finals[candidate] for candidate in check.agreeing - check.wrong if candidate in finals}

    def judge_log(self, settings: Settings, verify: Callable[[Bindings], None]) -> list[str]:
        """With no dumps, only the C++ tells which candidates a log means. Gives why some launches are not judged."""
        reasons = []
        for launch in code_launches(self.joined.source, settings.log) if settings.log else ():
            if launch.winners:
                self._logged = launch.winners
                verify({**launch.shape, **settings.bindings})
            else:
                reasons.append(f"the tiling at line {launch.line} has failed or is cut off")
        return reasons

    def _is_blamed(self, candidate: Candidate) -> bool:
        return any(candidate in culprit.candidates or not culprit.candidates for culprit in self.culprits)

    def _real_launch(self, judge: Judge) -> tuple[dict[Candidate, Bindings], Bindings]:
        """From the log, or else from constant tiling data. A dump that the user named replaces its group's winner."""
        if self._logged is not None:
            return self._logged, {}
        if not judge.tiles:
            return constant_tiling(self.joined.source)
        by_final = {final: candidate for candidate, final in self.joined.finals.items()}
        ran = {(c.result, c.group): (c, tiles) for dump, tiles in judge.tiles.items() if (c := by_final.get(dump))}
        result = next(iter(ran), (0, 0))[0]
        return dict(ran[group] for group in sorted(ran) if group[0] == result), {}

    def _constant_launch(self, build: KernelSource) -> tuple[dict[Candidate, Bindings], Bindings]:
        """The launch that another build of the same C++ makes."""
        winners, workspaces = constant_tiling(build)
        own = dict(zip(build.candidates, self.joined.source.candidates, strict=True))
        return {own[candidate]: fields for candidate, fields in winners.items()}, workspaces

    def _take(self, check: CandidatesCheck, wanted: list[Candidate]) -> None:
        file = self.joined.source.file
        self.culprits += check.culprits
        self.agreeing |= check.agreeing
        self._left_out |= set(wanted) - check.agreeing - check.wrong - check.too_large
        reasons: dict[str, list[str]] = {}
        for candidate, error in check.not_run.items():
            at = f" (line {error.line})" if isinstance(error, CodeError) and error.line else ""
            reasons.setdefault(str(error), []).append(f"{candidate.id}{at}")
        self.unverified += [
            Unverified(file=file, reason=f"{listing(ids, 3)} cannot be run: {reason}")
            for reason, ids in reasons.items()
        ]
        if check.too_large:
            ids = listing(sorted(candidate.id for candidate in check.too_large))
            self.notes.append(f"the C++ of {ids} was not run: at this shape, no tiling fits the chip")
        for line, message in check.warnings.items():
            self.warnings[line] = CodeWarning(file=file, line=line, message=f"this line {message}")

    def added_to(self, verdict: KernelVerdict) -> KernelVerdict:
        """Without the faults that an earlier link of the chain has already shown."""
        faults = [*verdict.faults, *described_faults(self.compile, self.joined, self.culprits, verdict.faults)]
        judged = self.agreeing.union(*(culprit.candidates for culprit in self.culprits))
        unverified = list({entry.reason: entry for entry in self.unverified}.values())
        if self._left_out - judged and not (faults or unverified):
            ids = listing(sorted(candidate.id for candidate in self._left_out - judged), 3)
            unverified.append(Unverified(file=self.joined.source.file, reason=f"{ids} had no partner that can be run"))
        is_whole = bool(judged or self.culprits) and not unverified and self._left_out <= judged
        changes = {
            "verdict": "differs" if faults else "unverified" if unverified else verdict.verdict,
            "levels": [*verdict.levels, GeneratedRunner.name] if is_whole else verdict.levels,
            "candidates_run": len(judged),
            "faults": faults,
            "unverified": [*verdict.unverified, *unverified],
            "code_warnings": list(self.warnings.values()),
            "notes": [*verdict.notes, *dict.fromkeys(self.notes)],
        }
        return verdict.model_copy(update=changes)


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
