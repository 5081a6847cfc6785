"""The level `device`: whether each recorded launch has the outputs that the loop IR gives on its inputs.

Where it has not, each earlier link is run on those inputs, and the fault goes to the first that differs.
"""

from ascir_dump.analysis.code_lines import ORDERS_PIPES
from ascir_dump.compiles import Finding, Launch
from ascir_dump.engines.memory import Table
from ascir_dump.errors import IllFormedError
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.recording import RecordedLaunch
from ascir_dump.verification.faults import wrong_cell
from ascir_dump.verification.levels import LEVELS
from ascir_dump.verification.pytorch.blame import described_fault, explained
from ascir_dump.verification.pytorch.device import DeviceCheck
from ascir_dump.verification.pytorch.recorded import BoundLaunch
from ascir_dump.verification.trial import LevelResult, Trial
from ascir_dump.verification.verdicts import NumericFault, RecordedAt
from ascir_dump.words import all_of, listing

_OF_THE_COMPILER = [level for level in LEVELS if level.link.is_compiled]
_MOST_ROUTINES = 12


def judge(trial: Trial) -> LevelResult:
    """Judges the recorded launches in their order, up to the first that is wrong."""
    launches = sorted(trial.kernel.files.recorded, key=lambda launch: launch.order) if trial.judges_pytorch else []
    result = LevelResult(is_there=bool(launches))
    for launch in launches:
        with result.judging(launch.file):
            if fault := _fault_in(launch, trial, result):
                _hand_to_its_level(fault.model_copy(update={"launch": _place(launch)}), trial, result)
                break
    return result


def _place(launch: RecordedLaunch) -> RecordedAt:
    return RecordedAt(file=launch.file, number=launch.number, order=launch.order)


def _fault_in(recorded: RecordedLaunch, trial: Trial, result: LevelResult) -> NumericFault | None:
    # What a wrong call hands over is not what the loop IR works on, so no run can show more.
    if fault := next((found for found in trial.faults if found.level == "call" and found.line == recorded.line), None):
        return fault
    launch = BoundLaunch(trial.kernel.pytorch, recorded)
    check = DeviceCheck(launch, trial.seed)
    if finding := check.changed_input():
        return _of_the_compiler(launch, trial) or _of_the_device(finding, launch, trial)
    try:
        mismatch = check.mismatch()
    except IllFormedError as error:
        nodes = check.run.script.named(error.nodes, error.file) if check.run else []
        return described_fault(launch.kernel, Finding(nodes, str(error), sizes=launch.sizes))
    result.sampled |= check.sampled
    if check.run is None and launch.kernel.loop_ir:
        result.notes.append("its launches are compared with its script, as their arguments are not the loop IR's")
    if mismatch is None:
        known = {found.kind for found in result.not_finite}
        result.not_finite += [found for found in check.own_not_finite(_place(recorded)) if found.kind not in known]
        return None
    finding = Finding[str]((), "the device gave wrong numbers for the inputs of this launch", mismatch=mismatch)
    return _of_the_script(check) or _of_the_compiler(launch, trial) or _of_the_device(finding, launch, trial)


def _of_the_script(check: DeviceCheck) -> NumericFault | None:
    if check.run is None or check.script_mismatch is None:
        return None
    return described_fault(check.launch.kernel, explained(check.run, check.script_mismatch))


def _of_the_compiler(launch: BoundLaunch, first: Trial) -> NumericFault | None:
    """Runs the stages and the C++: the candidates that a log shows to have run at these sizes, or else all."""
    kernel = first.kernel
    logged = (each for each in kernel.logged() if each.is_complete and each.bindings.items() >= launch.sizes.items())
    same = next(logged, None) or Launch(kernel, launch.sizes, kernel.settings.target)
    inputs = {port: Table(cells) for port, cells in launch.inputs.items()}
    trial = first.apart(same, same.winning_dumps or first.dumps, inputs)
    trial.judge(_OF_THE_COMPILER)
    return next((fault.model_copy(update={"run": []}) for fault in trial.faults), None)


def _of_the_device(finding: Finding[str], launch: BoundLaunch, trial: Trial) -> NumericFault:
    kernel, file = launch.kernel, launch.launch.file
    is_in_an_output = finding.mismatch is not None and finding.mismatch.port.kind == "out"
    return NumericFault(
        file=file,
        line=None,
        stage="device",
        graph=kernel.script.graph.name,
        nodes=[],
        message=finding.message,
        level="device",
        cell=finding.mismatch and wrong_cell(finding.mismatch),
        set=launch.sizes,
        run=["run", kernel.script.file, "--input", file, "--expect", file] if is_in_an_output else [],
        source_lines=kernel.source_of(launch.call) if launch.call else [],
        notes=_suspects(trial),
    )


def _suspects(trial: Trial) -> list[str]:
    """Says where the fault can lie, by the links that could be run, and what the kernel asks of the chip."""
    kernel, where = trial.kernel, "no earlier link differs, so the fault lies in the chip's library or the hardware"
    if kernel.code is None or trial.state("kernel") not in ("agrees", "differs"):
        ops = sorted({node.op for root in kernel.roots for _, node in root.facts.compute if node.kind != "buffer"})
        return [where, f"its C++ was not run, and is not ruled out; it calls the routines for {all_of(ops)}"]
    calls = (call for f in kernel.code.source.functions if f.role in ("candidate", "vector") for call in f.calls)
    routines = {call.bare_name for call in calls if isinstance(call.callee, syntax.Name)} - set(ORDERS_PIPES)
    return [where, f"the kernel calls {listing(sorted(routines), _MOST_ROUTINES)}"]


def _hand_to_its_level(fault: NumericFault, trial: Trial, result: LevelResult) -> None:
    """Adds a fault to its level. If that has found one on seeded inputs too, it only adds the launch to it."""
    if fault.level == "device":
        result.faults.append(fault)
        return
    result.inherits = True
    results = trial.results[fault.level]
    known = [(earlier.faults, at) for earlier in results for at in range(len(earlier.faults))]
    alike = [(faults, at) for faults, at in known if (faults[at].file, faults[at].line) == (fault.file, fault.line)]
    if alike or known:
        faults, at = (alike or known)[0]
        faults[at] = faults[at].model_copy(update={"launch": fault.launch})
    else:
        results.append(LevelResult(faults=[fault]))
