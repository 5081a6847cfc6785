"""The level `front-end`: whether a script computes what the inductor's loop IR says."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations

from ascir_dump.checks.rule import RULES, RuleContext, Unsure
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.compiles.finding import Finding
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.interpreter import ops
from ascir_dump.interpreter.errors import CannotRunError, IllFormedError
from ascir_dump.interpreter.inductor.runner import buffers_by_port
from ascir_dump.interpreter.memory import Mismatch
from ascir_dump.readers.inductor.benchmark import Sizes
from ascir_dump.readers.inductor.index import Index
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.verification.pytorch.blame import Blame
from ascir_dump.verification.pytorch.comparison import Comparison, Trial
from ascir_dump.verification.pytorch.link import Link
from ascir_dump.verification.pytorch.script import Script, ScriptNode
from ascir_dump.verification.pytorch.trials import shapes_to_try
from ascir_dump.words import all_of

_MOST_NAMINGS = 120
_NO_GRAPH = ("attribute-not-bound", "scalar-not-a-number")
"""A script that breaks one of these rules has no meaning to compare."""
_OF_LAYOUT = ("transpose-changes-extent", "cast-changes-extent", "computed-with-gaps")
"""One that breaks one of these may be right as whole tensors, and is wrong as its tiles lie in UB."""


def verify_front_end(kernel: PyTorchKernel, script: Script, given: Bindings) -> Link:
    link = Link("front-end", kernel, kernel.script.file)
    with link.judging():
        if refused := next(_broken_rules(_NO_GRAPH, kernel.graphs, script), None):
            link.add_fault(refused)
        elif kernel.loop_ir is None:
            link.is_there = False
            later = kernel.script.from_torch_npu
            lacking = "a kernel that only transposes has none" if later else "front ends before 26.0 write none"
            link.notes.append(f"its script has no loop IR to compare it with, as {lacking}")
        else:
            _compare(link, script, kernel.loop_ir, given)
            if not link.faults and (broken := next(_broken_rules(_OF_LAYOUT, kernel.graphs, script), None)):
                link.add_fault(broken)
    return link


def _compare(link: Link, script: Script, loop_ir: LoopIr, given: Bindings) -> None:
    """Where no file ties the script's sizes to PyTorch's, it is right if it is so under any naming."""
    findings = []
    for sizes in _namings(link.kernel, loop_ir):
        shapes, comparison = shapes_to_try(loop_ir, sizes, given), Comparison(script, loop_ir)
        if (finding := disagreement(comparison, shapes)) is None:
            link.shape = {name: shapes[0][name] for name in link.kernel.symbols}
            link.sampled = comparison.sampled
            for reason in comparison.unverified_reasons:
                link.cannot_tell(reason)
            return
        findings.append(finding)
    if doubt := link.kernel.why_buffers_are_unknown:
        raise CannotRunError(doubt)
    link.add_fault(findings[0])


def _namings(kernel: PyTorchKernel, loop_ir: LoopIr) -> list[Sizes]:
    own, theirs = kernel.symbols, loop_ir.symbols
    if kernel.sizes and (own or not theirs):
        return [kernel.sizes]
    if len(own) != len(theirs) or math.factorial(len(own)) > _MOST_NAMINGS:
        raise CannotRunError("neither benchmark.py nor output_code.py says which of PyTorch's sizes each of its own is")
    return [Sizes(dict(zip(own, map(Index, names), strict=True)), {}) for names in permutations(theirs)]


def disagreement(comparison: Comparison, shapes: Sequence[Bindings]) -> Finding[ScriptNode] | None:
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


def _explained(trial: Trial, mismatch: Mismatch) -> Finding[ScriptNode]:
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
