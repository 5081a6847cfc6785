"""The level `tiled`: whether each final graph that is right as whole tensors is so tile by tile, too."""

from ascir_dump.compiles import CompileDump
from ascir_dump.model import Stage, labels
from ascir_dump.verification.faults import add_faults
from ascir_dump.verification.logical import AGREES, Verdict
from ascir_dump.verification.tiled import has_huge_tiles, tiled_verdict
from ascir_dump.verification.trial import Case, LevelResult, Trial


def judge(trial: Trial) -> LevelResult:
    result = LevelResult(is_there=False, is_complete=trial.results["logical"][-1].was_run)

    def verdict(case: Case, dump: CompileDump) -> Verdict:
        if case.magnitude or not _is_due(case, dump):
            return AGREES
        huge = "at this shape their tiles are far too large for any UB" if has_huge_tiles(case.judge, dump) else None
        if reason := trial.programs[dump].why_not_tiled or huge:
            result.notes.append(f"some dumps were run as whole tensors only: {reason}")
            return AGREES
        tiled, result.is_there = tiled_verdict(case.judge, dump), True
        if case.suspects is None:
            result.sampled |= case.judge.cut_short
            if tiled.unverified_reason:
                result.cannot_tell(dump.file, tiled.unverified_reason)
        return tiled

    for case in trial.cases:
        if case.has_stages:
            add_faults(case, verdict, result)
    return result


def _is_due(case: Case, dump: CompileDump) -> bool:
    """Whether it is a last tiling that is right as whole tensors, and whose C++ has not been shown to agree."""
    kernel = case.trial.kernel
    is_last = dump.final or (dump.label == labels.LOOPED and not dump.children)
    if dump.facts.stage == Stage.UNSCHEDULED or not (is_last or not kernel.files.is_folder or not kernel.finals):
        return False
    as_code = (run.joined.finals.get(candidate) for run in case.code_runs for candidate in run.agreeing - run.wrong)
    return case.judge.verdict(dump).agrees and dump not in as_code
