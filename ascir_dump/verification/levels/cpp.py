"""The level `kernel`: whether each candidate of each version of the C++ computes what the first graph does."""

from ascir_dump.verification.trial import LevelResult, Trial


def judge(trial: Trial) -> LevelResult:
    """Runs the C++. One that cannot be run is a gap. A kernel that has none, or only a stub, has no such level."""
    versions, problems = trial.kernel.code_versions
    result = LevelResult(is_there=bool(versions or problems))
    for error in problems:
        at = f" at line {error.line}" if error.line else ""
        result.cannot_tell(error.file or "", f"its C++ cannot be used{at}: it {error.message}")
    for source in (version.source for version in versions if version.source.unusable):
        result.cannot_tell(source.file, f"its C++ cannot be run: {source.unusable}")
    cases = trial.code_cases if trial.code_checks else []
    for reason in filter(None, (case.problem for case in cases)):
        result.cannot_tell(trial.kernel.roots[0].file, f"its sub-kernels cannot be run together: {reason}")
    for position, check in enumerate(trial.code_checks):
        check.add_results([case.code_runs[position] for case in cases if case.code_runs], trial.faults, result)
    return result
