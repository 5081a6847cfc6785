"""The level `front-end`: whether a script computes what the inductor's loop IR says."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations

from ascir_dump.checks.rule import RULES, RuleContext, Unsure
from ascir_dump.compiles import CompileDump, Finding
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.engines import Mismatch, ops
from ascir_dump.engines.loop_ir.runner import buffers_by_port
from ascir_dump.errors import CannotRunError, IllFormedError, InputError
from ascir_dump.expr import Bindings
from ascir_dump.readers.inductor.index import Index, Sizes
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.verification.pytorch.blame import Blame, described_fault
from ascir_dump.verification.pytorch.comparison import ScriptCheck, ScriptRun, shapes_to_try
from ascir_dump.verification.pytorch.script import Script, ScriptNode, script_of
from ascir_dump.verification.trial import LevelResult, Trial
from ascir_dump.words import all_of

_MOST_NAMINGS = 120
_NO_GRAPH = ("attribute-not-bound", "scalar-not-a-number")
"""A script that breaks one of these rules has no meaning to compare."""
_OF_LAYOUT = ("transpose-changes-extent", "cast-changes-extent", "computed-with-gaps")
"""One that breaks one of these may be right as whole tensors, and is wrong as its tiles lie in UB."""


def judge(trial: Trial) -> LevelResult:
    result, kernel = LevelResult(is_there=False), trial.kernel.pytorch
    if not trial.is_first or trial.against is not None or trial.kernel.settings.graph is not None:
        return result
    for cut in (dump for dump in trial.kernel.given if dump.facts.dump.loop_ir and not dump.facts.dump.kernel):
        result.is_there = True
        result.cannot_tell(cut.file, "the script is cut off before its FusedGraph, which tells what its buffers are")
    if kernel is None:
        return result
    result.is_there, script = True, script_of(kernel, trial.seed)
    with result.judging(kernel.script.file):
        finding = next(_broken_rules(_NO_GRAPH, kernel.graphs, script), None)
        if finding is None and kernel.loop_ir is None:
            result.is_there = False
            later = kernel.script.from_torch_npu
            lacking = "a kernel that only transposes has none" if later else "front ends before 26.0 write none"
            result.notes.append(f"its script has no loop IR to compare it with, as {lacking}")
        elif finding is None and kernel.loop_ir:
            finding = _compared(kernel, script, kernel.loop_ir, trial.launch.given, result)
            finding = finding or next(_broken_rules(_OF_LAYOUT, kernel.graphs, script), None)
        result.faults += [described_fault(kernel, finding)] if finding else []
    result.dumps += kernel.graphs if result.was_run else []
    result.notes += kernel.folder.unread_sources if kernel.folder else []
    return result


def _compared(
    kernel: PyTorchKernel, script: Script, loop_ir: LoopIr, given: Bindings, result: LevelResult
) -> Finding[ScriptNode] | None:
    """Where no file ties the script's sizes to PyTorch's, it is right if it is so under any naming."""
    findings = []
    for sizes in _namings(kernel, loop_ir):
        shapes, comparison = shapes_to_try(loop_ir, sizes, given), ScriptCheck(script, loop_ir)
        if (finding := disagreement(comparison, shapes)) is None:
            result.shape, result.sampled = {name: shapes[0][name] for name in kernel.symbols}, comparison.sampled
            for reason in comparison.unverified_reasons:
                result.cannot_tell(kernel.script.file, reason)
            return None
        findings.append(finding)
    if doubt := kernel.why_buffers_are_unknown:
        raise CannotRunError(doubt)
    return findings[0]


def _namings(kernel: PyTorchKernel, loop_ir: LoopIr) -> list[Sizes]:
    own, theirs = kernel.symbols, loop_ir.symbols
    if kernel.sizes and (own or not theirs):
        return [kernel.sizes]
    if len(own) != len(theirs) or math.factorial(len(own)) > _MOST_NAMINGS:
        raise CannotRunError("neither benchmark.py nor output_code.py says which of PyTorch's sizes each of its own is")
    return [Sizes(dict(zip(own, map(Index, names), strict=True)), {}) for names in permutations(theirs)]


def disagreement(comparison: ScriptCheck, shapes: Sequence[Bindings]) -> Finding[ScriptNode] | None:
    script, loop_ir = comparison.script, comparison.loop_ir
    # Around a stub the graph may look ill-formed, and the op is what has to be named.
    # An Unsupported counts only if it is read, and then the run names it.
    if unknown := sorted({op for program in script.programs for op in program.facts.ops} - ops.KNOWN - {"Unsupported"}):
        raise CannotRunError(f"the script has {all_of(unknown)}, which we cannot run")
    if finding := next(_other_buffers(script, loop_ir), None):
        return finding
    try:
        trial = comparison.first_wrong(shapes)
    except IllFormedError as error:
        return Finding(script.named(error.nodes), str(error), sizes=shapes[0])
    return _explained(trial, trial.mismatch) if trial and trial.mismatch else None


def _explained(trial: ScriptRun, mismatch: Mismatch) -> Finding[ScriptNode]:
    if changed := trial.loop_ir.read_after_change:
        raise CannotRunError(f"the loop IR loads {changed[0]} after changing it, and a graph has no order of its own")
    finding = Blame(trial, mismatch).finding()
    shape: tuple[int, ...] = ()
    with suppress(InputError, LookupError):
        layout = trial.loop_ir.layouts[buffers_by_port(trial.loop_ir)[mismatch.port]]
        shape = layout.at(trial.sizes)[0] if layout.owns and layout.is_in_c_order(trial.sizes) else ()
    return finding._replace(
        sizes=trial.sizes, mismatch=mismatch._replace(shape=shape), inputs=str(trial.values) or None
    )


def _broken_rules(names: Sequence[str], graphs: Sequence[CompileDump], script: Script) -> Iterator[Finding[ScriptNode]]:
    for graph, program in zip(graphs, script.programs, strict=True):
        context = RuleContext(graph, {}, [])
        for name in names:
            for fault in (fault for fault in RULES[name].check(context) if not isinstance(fault, Unsure)):
                yield Finding([ScriptNode(program, index) for index in fault.nodes], fault.message)


def _other_buffers(script: Script, loop_ir: LoopIr) -> Iterator[Finding[ScriptNode]]:
    """The same bytes are other numbers in another dtype."""
    for port, name in buffers_by_port(loop_ir).items():
        right = loop_ir.dtype(name)
        for node in script.declarations(port) if port.kind == "in" else script.stores(port):
            if node.dtype not in (None, right) and (node.dtype, right) != ("u8", "i1"):
                yield Finding([node], f"`{node.name}` takes {port} as {node.dtype}, and {name} is {right}")
