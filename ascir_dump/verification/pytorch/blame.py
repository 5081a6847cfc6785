"""Find the node at which a script leaves its loop IR.

The two have other axes, and no names in common. So a node is matched to a step by the fingerprint of its values, which
neither a transpose nor a broadcast changes.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles import Finding
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.engines import Array, Listener, Memory, Mismatch, Port, Strided, Value, ops
from ascir_dump.engines.arithmetic import widened
from ascir_dump.engines.loop_ir.runner import InductorRunner, buffers_by_port
from ascir_dump.engines.memory import Source, Table
from ascir_dump.errors import CannotRunError, IllFormedError, InputError
from ascir_dump.expr import Bindings
from ascir_dump.model.names import OUTPUT_CODE, short_hash
from ascir_dump.readers.inductor.index import Index
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.readers.inductor.output_code import KernelCall
from ascir_dump.verification.blame import Fingerprint, fingerprint, is_among
from ascir_dump.verification.faults import wrong_cell
from ascir_dump.verification.pytorch.comparison import ScriptCheck, ScriptRun
from ascir_dump.verification.pytorch.script import Script, ScriptNode
from ascir_dump.verification.trial import LevelResult
from ascir_dump.verification.verdicts import NumericFault
from ascir_dump.words import all_of, listing

_MOST_KEPT = 2**18
_LONGEST_INDEX = 80
_MOST_TRIED_ALONE = 8  # inputs


def disagreement(script: Script, shapes: Sequence[Bindings], result: LevelResult) -> Finding[ScriptNode] | None:
    """Compares a script with its loop IR at these sizes, and explains the first difference."""
    # Around a stub the graph may look ill-formed, and the op is what has to be named.
    # An Unsupported counts only if it is read, and then the run names it.
    if unknown := sorted({op for program in script.programs for op in program.facts.ops} - ops.KNOWN - {"Unsupported"}):
        raise CannotRunError(f"the script has {all_of(unknown)}, which we cannot run")
    if finding := next(_other_buffers(script), None):
        return finding
    comparison = ScriptCheck(script)
    try:
        trial = comparison.first_wrong(shapes)
    except IllFormedError as error:
        return Finding(script.named(error.nodes, error.file), str(error), sizes=comparison.sizes)
    if trial is None or trial.mismatch is None:
        comparison.add_doubts(result)
        return None
    finding, outside = explained(trial, trial.mismatch), next(_loads_outside(script, trial.sizes), None)
    return finding._replace(nodes=outside.nodes, message=outside.message) if outside else finding


def explained(trial: ScriptRun, mismatch: Mismatch) -> Finding[ScriptNode]:
    loop_ir = trial.script.loop_ir
    if changed := loop_ir.read_after_change:
        raise CannotRunError(f"the loop IR loads {changed[0]} after changing it, and a graph cannot express that order")
    finding = Blame(trial, mismatch).finding()
    shape: tuple[int, ...] = ()
    with suppress(InputError, LookupError):
        layout = loop_ir.layouts[buffers_by_port(loop_ir)[mismatch.port]]
        shape = layout.at(trial.sizes)[0] if layout.owns and layout.is_in_c_order(trial.sizes) else ()
    mismatch = mismatch._replace(shape=shape)
    return finding._replace(sizes=trial.sizes, mismatch=mismatch, inputs=str(trial.values) or None)


def _other_buffers(script: Script) -> Iterator[Finding[ScriptNode]]:
    """Yields the nodes that take a buffer in another dtype than the loop IR, and so see other numbers."""
    for port, name in buffers_by_port(script.loop_ir).items():
        right = script.loop_ir.dtype(name)
        for node in script.declarations(port) if port.kind == "in" else script.stores(port):
            is_widened = node.node.op == "ScalarData" and node.dtype == "f32" and right in ("f16", "bf16")
            if node.dtype not in (None, right) and (node.dtype, right) != ("u8", "i1") and not is_widened:
                yield Finding([node], f"`{node.name}` takes {port} as {node.dtype}, and {name} is {right}")


def _loads_outside(script: Script, sizes: Bindings) -> Iterator[Finding[ScriptNode]]:
    """Yields the Loads that leave the buffer which the loop IR describes. That needs no loop body."""
    for port, name in buffers_by_port(script.loop_ir).items():
        if port.kind == "in" and (layout := script.loop_ir.layouts.get(name)) and layout.owns:
            for load in script.loads(port):
                yield from script.outside(load, sizes, 0, layout.elements(sizes), name)


def own_finding(kernel: PyTorchKernel, finding: Finding[ScriptNode] | None) -> Finding[ScriptNode] | None:
    """Gives the finding if it lies in this kernel. If it lies in one that is judged with it, we cannot tell."""
    other = finding.nodes[0].program.facts.dump.kernel if finding and finding.nodes else None
    if finding and (other != kernel.name if other else kernel.loop_ir is None):
        raise CannotRunError(f"it can be judged only with {short_hash(other or 'its reader')}, which is wrong")
    return finding


def described_fault(
    kernel: PyTorchKernel, finding: Finding[ScriptNode], call: KernelCall | None = None
) -> NumericFault:
    """Describes a fault. It lies at the call, if one is given, or else at the finding's first node."""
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
        source_lines=kernel.source_of(call) if call else [],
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
        self.script, self.loop_ir = trial.script, trial.script.loop_ir
        trial.script.run(trial.sizes, trial.memory, trial.rounds, self.seen)
        expected = InductorRunner(self.loop_ir, trial.rounds).run(trial.sizes, trial.memory, self.seen)
        expected.lookup(mismatch.port, mismatch.found.addresses)

    def finding(self) -> Finding[ScriptNode]:
        """Finds the nodes at fault, the likeliest first, and says what is wrong with the first."""
        port, loop_ir = self.mismatch.port, self.loop_ir
        if not (stores := self.script.stores(port)):
            return Finding([], f"the script has no {port}, where the loop IR stores {loop_ir.outputs[int(port.key)]}")
        if (self.mismatch.written != self.mismatch.due).any():
            return Finding(stores, self._other_cells(stores[0], port))
        if reader := next(self._misread_copies(), None):
            return Finding([reader], f"`{reader.name}` does not read its transposed copy in the order of its cells")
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
        if len(movers := self._movers(first or stores[-1])) == 1 and not self._are_permuted(loads):
            problem = f"`{movers[0].name}` ({movers[0].node.op}) puts the right values in other cells than the loop IR"
            return Finding([*movers, first or stores[0], *loads], problem)
        if first:
            return Finding([first, *(loads or self._operands(first))], self._other_values(first))
        return Finding([*stores, *loads], f"the loop IR's values reach `{stores[0].name}`, and end up in other cells")

    def _misread_copies(self) -> Iterator[ScriptNode]:
        """Yields the Loads of a transposed copy that go through it otherwise than its Store does."""
        script, sizes = self.script, self.trial.sizes
        for copy in (port for program in script.transposers for port in program.writes):
            written = script.place(script.stores(copy)[0], sizes)
            for load in script.loads(copy):
                if written and (read := script.place(load, sizes)) and _moves(read) != _moves(written):
                    yield load

    def _movers(self, node: ScriptNode) -> list[ScriptNode]:
        """Finds the nodes above this one that lay values out anew: a Concat, or a Broadcast of a reduce."""
        facts = node.program.facts
        after_reduce = facts.flow.downstream(facts.of_kind("reduce"))
        movers = facts.of_op("Concat").keys() | (facts.of_op("Broadcast").keys() & after_reduce)
        return [ScriptNode(node.program, index) for index in movers & facts.flow.upstream([node.number])]

    def _are_permuted(self, loads: list[ScriptNode]) -> bool:
        """Whether one of these Loads does not go through its buffer in order."""
        places = (self.script.place(load, self.trial.sizes) for load in loads)
        return not all(place and place.distinct.is_in_c_order for place in places)

    def _is_matched(self, node: ScriptNode) -> bool:
        return node not in self.seen.nodes or is_among(self.seen.nodes[node], self.seen.steps)

    def _matches_by_chance(self, node: ScriptNode) -> bool:
        """Whether a match proves little: masks need only be true equally often, and x plus a wrong 0 matches x."""
        values, operands = self.seen.arrays.get(node), self._operands(node)
        if len(node.node.inputs) > 1 and self.seen.nodes.get(node) in map(self.seen.nodes.get, operands):
            return True
        return values is not None and np.unique(widened(values)).size <= 2 < values.size

    def _operands(self, node: ScriptNode) -> list[ScriptNode]:
        """Gives a node's producers. For a Load, those are the Stores of earlier graphs that it reads."""
        program = node.program
        if node.node.kind == "load":
            return self.script.stores(program.source_port(node.number))
        return [ScriptNode(program, index) for index in program.facts.flow.producers(node.number)]

    def _first_unmatched(self, store: ScriptNode) -> ScriptNode | None:
        """Finds the first node above a Store that no step matches. All that leads to a matched node is right."""
        reached = [store]
        for node in reached:
            if not self._is_matched(node) or self._matches_by_chance(node):
                reached += [operand for operand in self._operands(node) if operand not in reached]
        unmatched = {node for node in reached if not self._is_matched(node)}
        in_order = (ScriptNode(program, index) for program in self.script.programs for index in program.order)
        return next((node for node in in_order if node in unmatched), None)

    def _misread(self) -> list[ScriptNode]:
        """Finds the Loads of each input that shows the fault while all other inputs are constant."""
        trial = self.trial

        def differs(varying: Port | None) -> bool:
            return replace(trial, memory=partial(_constant_but, varying, trial.memory)).mismatch is not None

        ports = [] if differs(None) else trial.script.ports("in")[:_MOST_TRIED_ALONE]
        return [load for port in filter(differs, ports) for load in trial.script.loads(port)]

    def _other_cells(self, node: ScriptNode, port: Port) -> str:
        loop_ir, verb = self.loop_ir, "reads" if node.node.kind == "load" else "writes"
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
                return self._wrong_cast(node, before[at], after[at])
        return f"`{node.name}` ({op}) is the first node whose values differ from PyTorch's"

    def _wrong_cast(self, cast: ScriptNode, before: float, after: float) -> str:
        operand, result = (f"{x:.0f}" if x.is_integer() else f"{x:.6g}" for x in (before, after))
        targets = [step.arguments[1:2] for step in self.loop_ir.steps if step.method == "to_dtype"]
        if cast.dtype == "u8" and after == 0 and ("i1",) in targets and ("u8",) not in targets:
            return f"`.bool()` became a cast to uint8 (`{cast.name}`): {operand} gives False, and PyTorch gives True"
        return f"`{cast.name}`, a Cast to {cast.dtype}, turns {operand} into {result}, and PyTorch does not"


def _moves(place: Strided) -> tuple[int, list[tuple[int, int]]]:
    return place.offset, [(n, stride) for n, stride in zip(place.shape, place.strides, strict=True) if n > 1]


def _constant_but(varying: Port | None, memory: Memory, port: Port) -> Source:
    return memory(port) if port == varying else Table(memory(port).read(Strided(0, (1,), (1,))))


def _accesses(loop_ir: LoopIr, buffer: str) -> str:
    """Words where the loop IR reads or writes a buffer, such as `arg0_1[4*p0 + p1]`."""
    steps = ((node, step) for node in loop_ir.nodes for step in node.steps if step.arguments[:1] == (buffer,))
    return listing(dict.fromkeys(_access(buffer, node.index_of(step)) for node, step in steps), 2)


def _access(buffer: str, index: Index | None) -> str:
    return f"{buffer}[{index}]" if index and len(index.text) <= _LONGEST_INDEX else f"a view of {buffer}"
