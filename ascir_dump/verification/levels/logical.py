"""The level `logical`: whether each dump, run as whole tensors, computes what the first graph does."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import takewhile

import numpy as np

from ascir_dump.analysis.bindings import at_smallest
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.ub_bytes import elements
from ascir_dump.compiles import CompileDump, Kernel
from ascir_dump.compiles.schedules import group_of, groups_run_with, is_group, schedule_results
from ascir_dump.engines import REAL, Array, Port
from ascir_dump.engines.graph.runner import LogicalOutputs
from ascir_dump.errors import IllFormedError
from ascir_dump.model import CHIPS, Stage, dtypes, labels
from ascir_dump.model.names import reduce_phase
from ascir_dump.verification.faults import add_faults, described_fault
from ascir_dump.verification.logical import Judge, missing_from_result, newly_narrow, unfilled_output
from ascir_dump.verification.trial import PART_OF_ITS_LOOPS, Case, LevelResult, Trial
from ascir_dump.verification.verdicts import PrecisionLoss, cell_value
from ascir_dump.words import listing

_TIMES_WORSE, _NOISE = 4, 2e-6


def rounding_errors(run: LogicalOutputs) -> dict[Port, float]:
    """Gives how far each output is off when each node rounds to its dtype."""
    rounded = run.rerun(REAL).cells
    outputs = (port for port in run.cells if port.kind == "out")
    return {port: _relative_error(rounded[port].values, run.cells[port].values) for port in outputs}


def _relative_error(found: Array, exact: Array) -> float:
    """Gives the 90th percentile of the relative error, over the cells that are finite and not 0."""
    counted = np.isfinite(exact) & (exact != 0)
    with np.errstate(all="ignore"):
        errors = np.abs(found[counted].astype(np.float64) / exact[counted] - 1)
    return float(np.sort(np.where(np.isnan(errors), np.inf, errors))[errors.size * 9 // 10]) if errors.size else 0.0


def precision_losses(judge: Judge, dumps: list[CompileDump]) -> Iterator[PrecisionLoss]:
    """Yields the dumps that agree, but round much more than the first stage. Each branch is warned of once."""
    first, warned = judge.baseline.graph, set[CompileDump]()
    if first is None:
        return
    first_errors = cache(partial(rounding_errors, first))
    for dump in dumps:
        new = newly_narrow(dump.facts, dump.parent.facts if dump.parent else first.program.facts)
        if not new or warned.intersection(dump.ancestors):
            continue
        for port, error in rounding_errors(judge.run(dump)).items():
            if dump not in warned and error > _TIMES_WORSE * first_errors().get(port, 0) + _NOISE:
                warned.add(dump)
                yield PrecisionLoss(
                    file=dump.file,
                    stage=dump.label or str(dump.facts.stage),
                    nodes=new,
                    buffer=str(port),
                    error=cell_value(error),
                    first_stage_error=cell_value(first_errors().get(port, 0)),
                )


def judge(trial: Trial) -> LevelResult:
    kernel, result = trial.kernel, LevelResult(is_there=any(case.has_stages for case in trial.cases))
    for case in trial.cases:
        if case.has_stages or trial.code_checks or trial.state("front-end") == "absent":
            _judge_case(case, result)
    if trial.is_first:
        # Beside the C++, one dump stands for the script.
        is_whole = trial.cases and not trial.launch.logged and not (trial.code_checks and len(kernel.dumps) == 1)
        for reason in _missing_dumps(kernel) if is_whole else ():
            result.cannot_tell(kernel.files.folder, reason)
        for file in kernel.unreadable:
            result.cannot_tell(file.file, f"it cannot be read: {file.message}")
    return result


def _judge_case(case: Case, result: LevelResult) -> None:
    first, kernel = case.reference.program.facts, case.trial.kernel
    if case.problem:
        state = "is ill-formed" if isinstance(case.problem, IllFormedError) else "cannot be run"
        result.cannot_tell(first.dump.file, f"the first stage {state}: {case.problem}")
        return
    judge = case.judge
    result.shape |= {name: value for name, value in judge.baseline.shape.items() if name in first.symbols}
    result.shape |= {name: value for name, value in case.sizes.items() if name in kernel.symbols and not case.tiles}
    for reason in judge.baseline.unverified_reasons:
        result.cannot_tell(first.dump.file, reason)
    if not (case.has_stages or case.trial.code_checks):
        reason = "there is no other stage to compare it with: give the compiler's dumps, or run `verify --against FILE`"
        result.cannot_tell(first.dump.file, reason)
        return
    if why := _why_not_first(case):
        result.cannot_tell(first.dump.file, why)
    for dump in case.dumps:
        if (caller := dump.parent if dump.is_body else dump) is None or caller not in case.dumps:
            result.cannot_tell(dump.file, "it is the body of a VectorFunc whose caller is not here")
        elif (why := judge.verdict(caller).unverified_reason) is None:
            result.dumps.append(dump)
        elif not dump.is_body:
            result.cannot_tell(dump.file, why)
    add_faults(case, lambda case, dump: case.judge.verdict(dump), result)
    _check_results(case, judge, result)
    if kernel.files.missing_counters and (kernel.only_logged or not kernel.files.is_folder):
        _check_cover(case, result)
    result.warnings += precision_losses(judge, case.sound)
    result.sampled |= judge.sampled or bool(judge.baseline.part)
    result.notes += [PART_OF_ITS_LOOPS] if judge.baseline.part and case.has_stages else []


def _why_not_first(case: Case) -> str | None:
    kernel, root = case.trial.kernel, case.root
    if case.reference.dump and (is_group(root) or root.facts.stage > Stage.UNSCHEDULED):
        return "the kernel's first stage is not here, so later dumps are compared with this one"
    if case.reference.dump and kernel.is_tree and root.label not in (None, *labels.FIRST_LABELS):
        return f"its dumps before {kernel.title(root)} are missing, so a fault in those does not show"
    return None


def _check_results(case: Case, judge: Judge, found: LevelResult) -> None:
    """Checks that the groups of each schedule result together write every cell that the first stage does."""
    kernel = case.trial.kernel
    if not (kernel.is_tree and kernel.files.is_folder) or kernel.unreadable or is_group(case.root):
        return
    for result in [] if any(_missing_dumps(kernel)) else schedule_results(kernel):
        members = [next((d for d in g.candidates if d in case.dumps), g.candidates[0]) for g in result.groups]
        if not all(member in case.dumps and judge.verdict(member).agrees for member in members):
            continue
        if (finding := missing_from_result(judge, members)) is None:
            continue
        if lost := [dump for dump in kernel.dumps if dump.label == labels.GROUP and not dump.finals]:
            reason = f"the final dumps of this group are missing, so result S{result.number} is incomplete"
            for dump in lost:
                found.cannot_tell(dump.file, reason)
        elif kernel.dumps[-1] in members and any(reduce_phase(member.name) for member in members):
            reason = f"result S{result.number} leaves cells unwritten, but its last final dump may be missing"
            found.cannot_tell(kernel.dumps[-1].file, reason)
        else:
            finals = [candidate for group in result.groups for candidate in group.candidates]
            found.faults.append(described_fault(judge, members[:1], finding, finals))


def _check_cover(case: Case, result: LevelResult) -> None:
    """Checks that each dump and its partners fill the outputs. With dumps missing, we cannot tell who should."""
    for dump in case.sound:
        with result.judging(dump.file):
            runs = [case.judge.run(member) for member in groups_run_with(case.trial.kernel, dump)]
            if port := unfilled_output(case.judge, runs):
                reason = f"it leaves cells of {port} unwritten, and a dump that writes them may be missing"
                result.cannot_tell(dump.file, reason)


def _missing_dumps(kernel: Kernel) -> Iterator[str]:
    """Yields a sentence for each kind of missing dump. A gap in the ids is none: the compiler drops candidates."""
    if not (kernel.is_tree and kernel.files.is_folder):
        return
    if not kernel.finals:
        yield "the last stage is missing, so memory was not checked"
        return
    if runs := kernel.files.missing_counters:
        spans = (f"{run[0]:05} to {run[-1]:05}" if run[1:] else f"{run[0]:05}" for run in runs)
        yield f"dumps are missing between the others: {listing(spans, 3)}"
    if kernel.code and not kernel.code.source.unusable:
        if lacking := [c.id for c in kernel.code.source.candidates if c not in kernel.code.finals]:
            yield f"its C++ has {listing(lacking, 3)}, whose final dump is missing"
    elif last := _unfinished_tiling(kernel):
        yield f"the final dump that follows {kernel.title(last)} is missing"


def _unfinished_tiling(kernel: Kernel) -> CompileDump | None:
    """Finds the last tiling, if it should have a final dump. The counters do not show that the last dumps are gone.

    The compiler drops a candidate that cannot fit UB, and a whole schedule result if a group of it has none left.
    """
    tilings = [dump for dump in reversed(kernel.dumps) if dump.label in (labels.TILING, labels.LOOPED)]
    unfinished = list(takewhile(lambda dump: not dump.finals, tilings))
    in_empty_groups = [dump for dump in unfinished if not (group_of(dump) or dump).finals]
    if not unfinished or any(_may_not_fit(dump.facts) for dump in (unfinished[0], *in_empty_groups)):
        return None
    return unfinished[0]


def _may_not_fit(tiled: Facts) -> bool:
    """Whether two slots for each tensor take half of the UB at the smallest tiles. Scratch may take the other half."""
    tensors = (y for _, node in tiled.compute if node.kind != "store" for y in node.outputs)
    bits = sum((at_smallest(elements(y)) or 0) * (dtypes.bits(y.dtype) or 0) for y in tensors)
    return 2 * bits // 8 > min(chip.ub_bytes for chip in CHIPS.values()) // 2
