"""A kernel's script as one runner: the kernels that copy its inputs, and then its own graphs in turn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ascir_dump.compiles import Finding
from ascir_dump.compiles.programs import wired_program
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.compiles.pytorch.wiring import Transposer, Wiring, transposers
from ascir_dump.engines import Geometry, Listener, Memory, Port, Program, Strided
from ascir_dump.engines.graph.runner import GraphOutputs
from ascir_dump.engines.kernel import KernelRunner
from ascir_dump.engines.memory import span
from ascir_dump.expr import Bindings
from ascir_dump.model import Node, dtypes
from ascir_dump.readers.inductor.index import Index
from ascir_dump.readers.inductor.loop_ir import LoopIr


class ScriptNode(NamedTuple):
    program: Program
    number: int

    @property
    def node(self) -> Node:
        return self.program.facts.nodes[self.number]

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def line(self) -> int | None:
        return self.program.facts.dump.line_of(self.number)

    @property
    def dtype(self) -> str | None:
        return self.node.outputs[0].dtype if self.node.outputs else None


def with_meanings(sizes: Bindings, meanings: Mapping[str, Index]) -> dict[str, int]:
    """Adds a script's sizes to the sizes of PyTorch's that they stand for."""
    return {**sizes, **{name: meaning.as_int(sizes) for name, meaning in meanings.items()}}


@dataclass(frozen=True)
class Script:
    programs: Sequence[Program]
    loop_ir: LoopIr
    """What it should compute, with the buffers numbered as its own."""
    seed: int
    transposers: Mapping[Program, Transposer] = field(default_factory=dict)
    """The first of the programs. Each writes a Workspace, which takes the place of an input."""

    def sizes_of(self, program: Program, sizes: Bindings) -> Bindings:
        return with_meanings(sizes, self.transposers[program].sizes) if program in self.transposers else sizes

    def run(
        self, sizes: Bindings, memory: Memory, rounds: bool, listener: Listener | None = None
    ) -> dict[Port, GraphOutputs]:
        """Runs it, and gives the run of the graph that writes each buffer. A large graph is sampled."""
        copying = {program: self.sizes_of(program, sizes) for program in self.transposers}
        run = KernelRunner(self.programs, rounds=rounds, tiles=copying, seed=self.seed).run(sizes, memory, listener)
        return {port: part for part in run.parts for port in part.program.writes}

    def rounds_below(self, widest: str) -> bool:
        """Whether it holds some value in a float that is narrower than this, or than its integer, before a Store."""
        for program in self.programs:
            facts = program.facts
            for index, node in enumerate(facts.nodes):
                dtype, operand = ScriptNode(program, index).dtype, facts.flow.operand(index)
                moves = node.kind in ("load", "store") or node.op in ("Data", "Output", "Broadcast", "Transpose")
                if moves or not dtype or not dtypes.is_any_float(dtype):
                    continue
                if node.op == "Cast" and not (operand and operand.dtype and dtypes.is_any_float(operand.dtype)):
                    return True
                is_stored = node.op == "Cast" and all(facts.nodes[i].op == "Store" for i in facts.flow.consumers(index))
                if not (is_stored or dtypes.holds(dtype, widest)):
                    return True
        return False

    def ports(self, kind: str) -> list[Port]:
        return sorted({port for program in self.programs for port in program.ports.values() if port.kind == kind})

    def declarations(self, port: Port) -> list[ScriptNode]:
        """The Data and Output nodes that stand for a buffer."""
        return [ScriptNode(p, index) for p in self.programs for index in p.ports if p.ports[index] == port]

    def loads(self, port: Port) -> Iterator[ScriptNode]:
        for program, index in self.declarations(port):
            readers = program.facts.flow.consumers(index)
            yield from (ScriptNode(program, i) for i in readers if program.facts.nodes[i].kind == "load")

    def stores(self, port: Port) -> list[ScriptNode]:
        return [ScriptNode(p, index) for p in self.programs for index in p.stores_to(port)]

    def named(self, names: Sequence[str], file: str | None) -> list[ScriptNode]:
        programs = [program for program in self.programs if file in (None, program.facts.dump.file)]
        return [ScriptNode(p, i) for name in names for p in programs for i in p.facts.flow.named.get(name, ())]

    def place(self, node: ScriptNode, sizes: Bindings) -> Strided | None:
        """Gives the cells that a Load or a Store touches."""
        return Geometry(node.program.facts, self.sizes_of(node.program, sizes)).strided(node.number)

    def outside(
        self, node: ScriptNode, sizes: Bindings, start: int, room: int, name: str
    ) -> Iterator[Finding[ScriptNode]]:
        """Yields a finding if a Load or a Store leaves a memory of `room` elements. Its buffer begins at `start`."""
        low, high = (start + end for end in span(self.place(node, sizes) or Strided(0, (), ())))
        if low < 0 or high >= room:
            touches = f"`{node.name}` touches element {low if low < 0 else high:,}"
            yield Finding([node], f"{touches} of the memory of {name}, which has {room:,}", sizes=sizes)


def script_of(kernel: PyTorchKernel, wiring: Wiring, seed: int) -> Script:
    """Makes a kernel's script ready to run. Where several inputs stand for one buffer, all read the first's port."""
    inputs = wiring.loop_ir.inputs
    ports = {Port("in", number): Port("in", inputs.index(name)) for number, name in enumerate(inputs)}
    first = {}
    for number, transposer in transposers(wiring.copies, kernel.folder):
        port, copy = Port("in", number), Port("workspace", f"copy for in{number}")
        first[Program(transposer.facts, {Port("in", 0): ports.get(port, port), Port("out", 0): copy})] = transposer
        ports[port] = copy
    return Script(
        [*first, *(wired_program(graph.facts, ports) for graph in kernel.graphs)], wiring.loop_ir, seed, first
    )
