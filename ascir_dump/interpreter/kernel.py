"""A whole kernel: its graphs as programs that agree on their buffers, and a runner that takes them in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ascir_dump import limits
from ascir_dump.analysis.feasibility import phase_2_sizes
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.interpreter.inputs import sampling
from ascir_dump.interpreter.inputs.sizes import tile_sizes
from ascir_dump.interpreter.memory import Memory, Port, Source, Written, span
from ascir_dump.interpreter.outputs import GraphOutputs, LogicalRunner
from ascir_dump.interpreter.program import Program
from ascir_dump.interpreter.runner import Listener, Outputs
from ascir_dump.interpreter.tiled.runner import TiledRunner
from ascir_dump.model.names import reduce_phase


class KernelMemory:
    """What a graph reads: the kernel's inputs and other graphs' Workspaces. The sizes of phase 2 come with those."""

    def __init__(self, inputs: Memory, sizes: Bindings) -> None:
        self.inputs = inputs
        self.sizes = dict(sizes)
        self.writers: dict[Port, list[GraphOutputs]] = {}
        self._sources: dict[Port, Source] = {}
        self._of_phase_2: dict[str, int] = {}

    def take_from(self, writer: GraphOutputs, port: Port) -> None:
        self.writers.setdefault(port, []).append(writer)
        self._sources.pop(port, None)
        if reduce_phase(writer.program.facts.graph.name) == 1:
            self._of_phase_2 = phase_2_sizes(writer.program.facts, writer.geometry.bindings)
            self.sizes |= {**writer.geometry.bindings, **self._of_phase_2}

    def sizes_with(self, tiles: Bindings) -> dict[str, int]:
        return {**self.sizes, **tiles, **self._of_phase_2}

    def __call__(self, port: Port) -> Source:
        if port not in self.writers:
            return self.inputs(port)
        if port not in self._sources:
            first, *more = writers = self.writers[port]
            writes = [write for writer in writers for write in writer.writes_to(port)]
            self._sources[port] = Written(writes) if more else first.source(port)
        return self._sources[port]


class KernelRun(Outputs):
    def __init__(self, parts: Sequence[GraphOutputs], sizes: Bindings) -> None:
        super().__init__([write for part in parts for write in part.writes], any(part.sampled for part in parts))
        self.parts = parts
        self.sizes = sizes
        """The given ones, and those that follow from phase 1 of a multi-core reduce."""
        self.dtypes = {w.port: p.program.facts.nodes[w.node].outputs[0].dtype for p in parts for w in p.writes}
        """Of each buffer that is written."""

    def end(self, port: Port) -> int:
        return max(span(write.place)[1] for write in self.writes_to(port)) + 1


@dataclass(frozen=True)
class KernelRunner:
    programs: Sequence[Program]
    """In running order."""
    name: str = "logical"
    """Or "tiled", for those of the programs that can be run so."""
    rounds: bool = True
    tiles: Mapping[Program, Bindings] = field(default_factory=dict)
    seed: int | None = None
    """With one, a large graph is sampled. With none, one that is too large is refused."""

    def run(self, sizes: Bindings, memory: Memory, listener: Listener | None = None) -> KernelRun:
        kernel_memory, parts = KernelMemory(memory, sizes), []
        for program in self.programs:
            with program.locating_errors():
                own: Bindings = kernel_memory.sizes_with(self.tiles.get(program, {}))
                if self.seed is None:
                    own = runnable_sizes(program, own)
                parts.append(self._runner(program).run(own, kernel_memory, listener))
            for port in program.writes:
                kernel_memory.take_from(parts[-1], port)
        return KernelRun(parts, kernel_memory.sizes)

    def _runner(self, program: Program) -> LogicalRunner | TiledRunner:
        if self.name == TiledRunner.name and not program.why_not_tiled:
            return TiledRunner(program, self.rounds)
        return LogicalRunner(program, self.rounds, self.seed)


def runnable_sizes(program: Program, given: Bindings) -> Bindings:
    """With tile sizes: few and large ones for a large graph. One that is too large is refused."""
    geometry = Geometry(program.facts, tile_sizes(program.facts, given))
    elements = sampling.largest(program, geometry, {})
    if (cells := max(elements, *map(geometry.end, program.stores))) > limits.RUN_ELEMENTS:
        raise CannotRunError(f"it needs an array of {cells:,} elements; the limit is {limits.RUN_ELEMENTS:,}")
    return tile_sizes(program.facts, given, "fast") if elements > sampling.IN_FULL else geometry.bindings
