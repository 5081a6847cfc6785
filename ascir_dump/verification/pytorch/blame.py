"""Find the node at which a script leaves its loop IR.

The two have other axes, and no names in common. So a node is matched to a step by the fingerprint of its values, which
neither a transpose nor a broadcast changes.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles import Finding
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.engines import Array, Listener, Memory, Mismatch, Port, Strided, Value
from ascir_dump.engines.arithmetic import widened
from ascir_dump.engines.loop_ir.runner import InductorRunner, buffers_by_port
from ascir_dump.engines.memory import Source, Table
from ascir_dump.model.names import OUTPUT_CODE
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.readers.inductor.output_code import KernelCall
from ascir_dump.verification.blame import Fingerprint, fingerprint, is_among
from ascir_dump.verification.faults import wrong_cell
from ascir_dump.verification.pytorch.comparison import ScriptRun
from ascir_dump.verification.pytorch.script import Script, ScriptNode
from ascir_dump.verification.verdicts import NumericFault
from ascir_dump.words import listing

_MOST_KEPT = 2**18
_MOST_TRIED_ALONE = 8  # inputs


def described_fault(
    kernel: PyTorchKernel, finding: Finding[ScriptNode], call: KernelCall | None = None
) -> NumericFault:
    """It lies at the call, or else at the finding's first node."""
    nodes, script, level = list(dict.fromkeys(finding.nodes))[:3], kernel.script, "call" if call else "front-end"
    return NumericFault(
        file=kernel.folder.file(OUTPUT_CODE) if call and kernel.folder else script.file,
        line=call.line if call else nodes[0].line if nodes else script.line,
        stage=level,
        graph=nodes[0].program.facts.graph.name if nodes else script.graph.name,
        nodes=[node.name for node in nodes],
        message=finding.message,
        level=level,
        cell=finding.mismatch and wrong_cell(finding.mismatch),
        set={name: finding.sizes[name] for name in kernel.symbols if name in finding.sizes},
        run=["explain", script.file, nodes[0].name] if nodes and not call else [],
        code=call.text if call else None,
        inputs=finding.inputs,
        source_lines=kernel.source_of(call) if call else kernel.source_lines,
    )


class _Seen(Listener):
    """The fingerprints of both sides' values, and the script's small tensors. All of them may be too many to keep."""

    def __init__(self, script: Script) -> None:
        self.programs = {program.facts: program for program in script.programs}
        self.steps: list[Fingerprint] = []
        self.nodes: dict[ScriptNode, Fingerprint] = {}
        self.arrays: dict[ScriptNode, Array] = {}

    def on_tensor(self, facts: Facts, index: int, values: list[Value]) -> None:
        if facts in self.programs:  # and not a body
            node, array = ScriptNode(self.programs[facts], index), values[0].array
            self.nodes[node] = fingerprint(array)
            if array.size <= _MOST_KEPT:
                self.arrays[node] = array.copy()

    def on_step(self, values: Array) -> None:
        self.steps.append(fingerprint(values))


class Blame:
    def __init__(self, trial: ScriptRun, mismatch: Mismatch) -> None:
        self.trial, self.mismatch, self.seen = trial, mismatch, _Seen(trial.script)
        trial.script.run(trial.sizes, trial.memory, trial.rounds, self.seen)
        expected = InductorRunner(trial.loop_ir, trial.rounds).run(trial.sizes, trial.memory, self.seen)
        expected.lookup(mismatch.port, mismatch.found.addresses)

    def finding(self) -> Finding[ScriptNode]:
        """The nodes, the likeliest first, and what is wrong with the first."""
        port, loop_ir = self.mismatch.port, self.trial.loop_ir
        stores = self.trial.script.stores(port)
        if not stores:
            return Finding(
                [], f"the script has no {port}, and the loop IR stores {loop_ir.outputs[int(port.key)]} as that"
            )
        if (self.mismatch.written != self.mismatch.due).any():
            return Finding(stores, self._other_cells(stores[0], port))
        first = self._first_unmatched(stores[-1])
        if first and first.node.kind == "load":
            return Finding([first], self._other_cells(first, first.program.source_port(first.number)))
        if first and len(first.node.inputs) < 2 and first.node.kind != "reduce":
            return Finding([first], self._other_values(first))
        # The right values have met in the wrong way. That is the fault of this node, or of an address.
        loads = self._misread()
        if len(loads) == 1 and len(loop_ir.inputs) > 1:
            source = loads[0].program.source_port(loads[0].number)
            return Finding([*loads, first or stores[0]], self._other_cells(loads[0], source))
        if first:
            return Finding([first, *(loads or self._operands(first))], self._other_values(first))
        return Finding([*stores, *loads], f"the loop IR's values reach `{stores[0].name}`, and end up in other cells")

    def _is_matched(self, node: ScriptNode) -> bool:
        return node not in self.seen.nodes or is_among(self.seen.nodes[node], self.seen.steps)

    def _matches_by_chance(self, node: ScriptNode) -> bool:
        """Masks need only be true equally often. And a sum of x and a wrong 0 matches the step that gives x."""
        values, operands = self.seen.arrays.get(node), self._operands(node)
        if len(node.node.inputs) > 1 and self.seen.nodes.get(node) in map(self.seen.nodes.get, operands):
            return True
        return values is not None and np.unique(widened(values)).size <= 2 < values.size

    def _operands(self, node: ScriptNode) -> list[ScriptNode]:
        """Those of a Load are the Stores of earlier graphs that it reads."""
        program = node.program
        if node.node.kind == "load":
            return self.trial.script.stores(program.source_port(node.number))
        return [ScriptNode(program, index) for index in program.facts.flow.producers(node.number)]

    def _first_unmatched(self, store: ScriptNode) -> ScriptNode | None:
        """Of the nodes that no step matches, from the Store up. A match ends a branch: what leads to it is right."""
        reached = [store]
        for node in reached:
            if not self._is_matched(node) or self._matches_by_chance(node):
                reached += [operand for operand in self._operands(node) if operand not in reached]
        unmatched = {node for node in reached if not self._is_matched(node)}
        programs = self.trial.script.programs
        in_order = (ScriptNode(program, index) for program in programs for index in program.order)
        return next((node for node in in_order if node in unmatched), None)

    def _misread(self) -> list[ScriptNode]:
        """The Loads of each input that shows the fault while all others are constant. Then no other address matters."""
        trial = self.trial

        def differs(varying: Port | None) -> bool:
            return replace(trial, memory=partial(_constant_but, varying, trial.memory)).mismatch is not None

        ports = [] if differs(None) else trial.script.ports("in")[:_MOST_TRIED_ALONE]
        return [load for port in filter(differs, ports) for load in trial.script.loads(port)]

    def _other_cells(self, node: ScriptNode, port: Port) -> str:
        loop_ir, verb = self.trial.loop_ir, "reads" if node.node.kind == "load" else "writes"
        if (name := buffers_by_port(loop_ir).get(port)) is None:
            return f"`{node.name}` {verb} cells of {port} that the loop IR does not"
        return f"`{node.name}` {verb} other cells than the loop IR, which {verb} {_accesses(loop_ir, name)}"

    def _other_values(self, node: ScriptNode) -> str:
        op, arrays = node.node.op, self.seen.arrays
        result, operands = arrays.get(node), [arrays.get(x) for x in self._operands(node)]
        if op == "Scalar" and result is not None:
            return f"`{node.name}` is {widened(result).item():.9g} in {node.dtype}, and no constant of the loop IR is"
        if op == "Cast" and result is not None and operands[0] is not None and operands[0].shape == result.shape:
            before, after = (widened(x).ravel().astype(np.float64) for x in (operands[0], result))
            if (changed := np.flatnonzero((before != after) & np.isfinite(before))).size:
                at = changed[np.abs(after[changed]).argmin()]
                change = " into ".join(f"{x:.0f}" if x.is_integer() else f"{x:.6g}" for x in (before[at], after[at]))
                return f"`{node.name}`, a Cast to {node.dtype}, turns {change}, and the loop IR does otherwise"
        return f"`{node.name}` ({op}) is the first node whose values no step of the loop IR has"


def _constant_but(varying: Port | None, memory: Memory, port: Port) -> Source:
    return memory(port) if port == varying else Table(memory(port).read(Strided(0, (1,), (1,))))


def _accesses(loop_ir: LoopIr, buffer: str) -> str:
    """`arg0_1[4*p0 + p1]`"""
    steps = ((node, step) for node in loop_ir.nodes for step in node.steps if step.arguments[:1] == (buffer,))
    return listing(dict.fromkeys(f"{buffer}[{node.index_of(step) or '?'}]" for node, step in steps), 2)
