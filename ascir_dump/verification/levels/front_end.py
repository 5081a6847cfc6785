"""The level `front-end`: whether a script computes what the inductor's loop IR says."""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations, product

from ascir_dump.compiles import CompileDump, Finding
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.engines import Program
from ascir_dump.errors import CannotRunError
from ascir_dump.model.names import OUTPUT_CODE, short_hash
from ascir_dump.readers.inductor.index import Index, Sizes
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.verification.levels.calls import judged_call
from ascir_dump.verification.pytorch.blame import described_fault, disagreement, own_finding
from ascir_dump.verification.pytorch.comparison import shapes_to_try
from ascir_dump.verification.pytorch.script import ScriptNode, script_of
from ascir_dump.verification.trial import LevelResult, Trial

_MOST_NAMINGS = 120
_NO_GRAPH = ("attribute-not-bound", "scalar-not-a-number")
"""The rules without which a script has no meaning to compare."""
_OF_LAYOUT = ("transpose-changes-extent", "cast-changes-extent", "computed-with-gaps")
"""The rules without which a script may be right as whole tensors, and wrong as its tiles lie in UB."""


def judge(trial: Trial) -> LevelResult:
    result, kernel = LevelResult(is_there=False), trial.kernel.pytorch
    if not trial.judges_pytorch:
        return result
    for cut in (dump for dump in trial.kernel.given if dump.facts.dump.loop_ir and not dump.facts.dump.kernel):
        result.is_there = True
        result.cannot_tell(cut.file, "the script is cut off before its FusedGraph, which tells what its buffers are")
    if kernel is None:
        return result
    result.is_there, folder = True, kernel.folder
    with result.judging(kernel.script.file):
        finding = next(_broken_rules(_NO_GRAPH, kernel.graphs), None)
        if finding is None and kernel.loop_ir:
            finding = _compared(kernel, trial, result) or next(_broken_rules(_OF_LAYOUT, kernel.graphs), None)
        elif finding is None and folder and (call := folder.first_to_use(kernel.name)):
            reader = PyTorchKernel([CompileDump(folder.script_of(call.kernel))], folder)
            result.notes.append(f"it copies a transposed input of {short_hash(call.kernel)}, and is judged with that")
            finding = own_finding(kernel, judged_call(reader, call, trial.seed, None, result))
        elif finding is None:
            result.is_there = False
            later = kernel.script.from_torch_npu
            lacking = "a kernel that only transposes has none" if later else "front ends before 26.0 write none"
            result.notes.append(f"its script has no loop IR to compare it with, as {lacking}")
        result.faults += [described_fault(kernel, finding)] if finding else []
    result.dumps += kernel.graphs if result.was_run else []
    result.notes += folder.unread_sources if folder and result.faults and not kernel.source_lines else []
    return result


def _compared(kernel: PyTorchKernel, trial: Trial, result: LevelResult) -> Finding[ScriptNode] | None:
    """Compares the script with its loop IR. If no file pairs their sizes or inputs, one pairing that agrees will do."""
    findings = []
    for wiring in kernel.wirings:
        for sizes in _namings(kernel, wiring.loop_ir):
            shapes = shapes_to_try(wiring.loop_ir, sizes, trial.launch.given)
            if (finding := disagreement(script_of(kernel, wiring, trial.seed), shapes, result)) is None:
                result.shape = {name: shapes[0][name] for name in kernel.symbols}
                return None
            findings.append(finding)
    if not findings or (kernel.from_torch_npu and not kernel.calls):
        raise CannotRunError(f"only its call in {OUTPUT_CODE} tells what torch_npu hands to each of its inputs")
    return own_finding(kernel, findings[0])


def _namings(kernel: PyTorchKernel, loop_ir: LoopIr) -> list[Sizes]:
    ours, theirs = kernel.symbols, loop_ir.symbols
    if kernel.sizes and (ours or not theirs):
        return [kernel.sizes]
    if len(ours) != len(theirs) or math.factorial(len(ours)) > _MOST_NAMINGS:
        raise CannotRunError("neither benchmark.py nor output_code.py says which of PyTorch's sizes the script uses")
    return [Sizes(dict(zip(ours, map(Index, names), strict=True)), {}) for names in permutations(theirs)]


def _broken_rules(names: Sequence[str], graphs: Sequence[CompileDump]) -> Iterator[Finding[ScriptNode]]:
    from ascir_dump.checks import RULES, RuleContext  # which only a script needs

    for graph, name in product(graphs, names):
        for fault in RULES[name].check(RuleContext(graph, {}, [])):
            if isinstance(fault, Finding):
                yield Finding([ScriptNode(Program(graph.facts), index) for index in fault.nodes], fault.message)
