"""A kernel's graphs as one runner, which takes them in turn, and the listeners that `run` gives it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ascir_dump import limits
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import phase_2_sizes
from ascir_dump.engines.arithmetic import Array, is_integer, widened
from ascir_dump.engines.geometry import Geometry, Tile, Value
from ascir_dump.engines.graph import runner
from ascir_dump.engines.graph.runner import GraphOutputs, LogicalRunner
from ascir_dump.engines.inputs.sizes import tile_sizes
from ascir_dump.engines.memory import Memory, Port, Source, Written, span
from ascir_dump.engines.program import Program
from ascir_dump.engines.runner import Listener, Outputs
from ascir_dump.engines.tiled.run import TiledRun, TiledRunner
from ascir_dump.errors import CannotRunError
from ascir_dump.expr import Bindings
from ascir_dump.model import Edge, Node
from ascir_dump.model.names import reduce_phase


class Kept(NamedTuple):
    values: Array
    dtype: str | None


class Probe(Listener):
    """Keeps the tensors of the nodes that have these names."""

    def __init__(self, wanted: Collection[str]) -> None:
        self.wanted = wanted
        self.tensors: dict[str, Kept] = {}

    def keeps(self, facts: Facts, index: int) -> bool:
        return facts.nodes[index].name in self.wanted or index in facts.bodies

    def on_tensor(self, facts: Facts, index: int, values: list[Value]) -> None:
        if (node := facts.nodes[index]).name in self.wanted:
            for port, value in enumerate(values):
                whole = np.broadcast_to(value.array, tuple(value.shape.values()))
                self.tensors[_name(node, port)] = Kept(whole, node.outputs[port].dtype)

    def on_tile(self, run: TiledRun, edge: Edge, tile: Tile, values: Array) -> None:
        """Puts a tensor together from its tiles as they are read. A Store holds what it reads."""
        self._add_tile(run, edge.producer, edge.output or 0, tile, values)
        if run.facts.nodes[edge.consumer].kind == "store":
            self._add_tile(run, edge.consumer, 0, tile, values)

    def _add_tile(self, run: TiledRun, index: int, port: int, tile: Tile, values: Array) -> None:
        if (node := run.facts.nodes[index]).name not in self.wanted:
            return
        name, shape = _name(node, port), {} if node.kind == "buffer" else run.geometry.shape(index, port)
        if name not in self.tensors:
            self.tensors[name] = Kept(np.zeros(tuple(shape.values()), values.dtype), node.outputs[port].dtype)
        whole = self.tensors[name].values
        values, *indexes = np.broadcast_arrays(values, *run.geometry.root_indexes(tile, shape))
        inside = np.all([index < extent for index, extent in zip(indexes, whole.shape, strict=True)], axis=0)
        whole[tuple(index[inside] for index in indexes)] = values[inside] if indexes else values.flat[0]


class NotFiniteSearch(Listener):
    """Finds the first node that gives each kind of value. `kinds` has their names, each with a test for it."""

    def __init__(self, kinds: Mapping[str, Callable[[Array], Array]]) -> None:
        self.kinds = kinds
        self.first: dict[str, Node] = {}

    def on_tensor(self, facts: Facts, index: int, values: list[Value]) -> None:
        for value in values:
            self._look_at(facts.nodes[index], value.array)

    def on_tile(self, run: TiledRun, edge: Edge, tile: Tile, values: Array) -> None:
        self._look_at(run.facts.nodes[edge.producer], values)

    def _look_at(self, node: Node, values: Array) -> None:
        if is_integer(values) or node.kind in ("buffer", "store", "broadcast"):
            return
        if not np.isfinite(widened(values).sum()):  # which takes no memory
            for kind, test in self.kinds.items():
                if kind not in self.first and test(values).any():
                    self.first[kind] = node


def _name(node: Node, port: int) -> str:
    return node.name if len(node.outputs) == 1 else node.output_name(port)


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
        """The given sizes, and those that follow from phase 1 of a multi-core reduce."""
        self.dtypes = {w.port: p.program.facts.nodes[w.node].outputs[0].dtype for p in parts for w in p.writes}
        """The dtype of each buffer that is written."""

    def end(self, port: Port) -> int:
        return max(span(write.place)[1] for write in self.writes_to(port)) + 1


@dataclass(frozen=True)
class KernelRunner:
    programs: Sequence[Program]
    """The graphs, in running order."""
    name: str = "logical"
    """The engine: "logical", or "tiled" for those of the programs that can be run so."""
    rounds: bool = True
    tiles: Mapping[Program, Bindings] = field(default_factory=dict)
    seed: int | None = None
    """The seed with which a large graph is sampled. With none, a graph that is too large is refused."""

    def run(self, sizes: Bindings, memory: Memory, listener: Listener | None = None) -> KernelRun:
        kernel_memory, parts = KernelMemory(memory, sizes), []
        for program in self.programs:
            with program.locating_errors():
                bound: Bindings = kernel_memory.sizes_with(self.tiles.get(program, {}))
                if self.seed is None:
                    bound = runnable_sizes(program, bound)
                parts.append(self._runner(program).run(bound, kernel_memory, listener))
            for port in program.writes:
                kernel_memory.take_from(parts[-1], port)
        return KernelRun(parts, kernel_memory.sizes)

    def _runner(self, program: Program) -> LogicalRunner | TiledRunner:
        if self.name == TiledRunner.name and not program.why_not_tiled:
            return TiledRunner(program, self.rounds)
        return LogicalRunner(program, self.rounds, self.seed)


def runnable_sizes(program: Program, given: Bindings) -> Bindings:
    """Adds tile sizes to the given sizes: few and large tiles for a large graph. Refuses one that is too large."""
    geometry = Geometry(program.facts, tile_sizes(program.facts, given))
    elements = runner.largest(program, geometry, {})
    if (cells := max(elements, *map(geometry.end, program.stores))) > limits.RUN_ELEMENTS:
        raise CannotRunError(f"it needs an array of {cells:,} elements; the limit is {limits.RUN_ELEMENTS:,}")
    return tile_sizes(program.facts, given, "fast") if elements > runner.IN_FULL else geometry.bindings
