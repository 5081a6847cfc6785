"""A kernel's script as one runner: its graphs in turn, wired as its FusedGraph says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ascir_dump.compiles.programs import wired_program
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.engines import Listener, Memory, Port, Program
from ascir_dump.engines.graph.runner import GraphOutputs
from ascir_dump.engines.kernel import KernelRunner
from ascir_dump.expr import Bindings
from ascir_dump.model import Node, dtypes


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


@dataclass(frozen=True)
class Script:
    programs: Sequence[Program]
    seed: int

    def run(
        self, sizes: Bindings, memory: Memory, rounds: bool, listener: Listener | None = None
    ) -> dict[Port, GraphOutputs]:
        """For each buffer that it writes, the run of the graph that does so. A large graph is sampled."""
        run = KernelRunner(self.programs, rounds=rounds, seed=self.seed).run(sizes, memory, listener)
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
        return [ScriptNode(p, index) for p in self.programs for index, own in p.ports.items() if own == port]

    def loads(self, port: Port) -> Iterator[ScriptNode]:
        for program, index in self.declarations(port):
            readers = program.facts.flow.consumers(index)
            yield from (ScriptNode(program, i) for i in readers if program.facts.nodes[i].kind == "load")

    def stores(self, port: Port) -> list[ScriptNode]:
        return [ScriptNode(p, index) for p in self.programs for index in p.stores_to(port)]

    def named(self, names: Sequence[str]) -> list[ScriptNode]:
        return [ScriptNode(p, i) for name in names for p in self.programs for i in p.facts.flow.named.get(name, ())]


def script_of(kernel: PyTorchKernel, seed: int) -> Script:
    return Script([wired_program(graph.facts) for graph in kernel.graphs], seed)
