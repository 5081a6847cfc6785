"""Run the graphs of one kernel one after another, as a launch does."""

from collections.abc import Collection, Mapping
from functools import partial

from ascir_dump import limits
from ascir_dump.analysis.feasibility import phase_2_sizes
from ascir_dump.expr import Bindings
from ascir_dump.interpreter.arithmetic import REAL, Arithmetic
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.interpreter.inputs import sampling
from ascir_dump.interpreter.inputs.sizes import tile_sizes
from ascir_dump.interpreter.logical import LogicalRun
from ascir_dump.interpreter.memory import Buffer, Port, Write, Written, span
from ascir_dump.interpreter.probe import Kept, Probe
from ascir_dump.interpreter.program import Program
from ascir_dump.interpreter.tiled.run import TiledRun, why_not_tiled
from ascir_dump.interpreter.tiled.ub import Hazard
from ascir_dump.model import Node
from ascir_dump.model.names import reduce_phase


class Launch:
    def __init__(
        self,
        inputs: Mapping[Port, Buffer],
        sizes: Bindings,
        tiled: bool,
        wanted: Collection[str] = (),
        arithmetic: Arithmetic = REAL,
    ) -> None:
        """`wanted` names the nodes whose tensors are kept."""
        self.inputs = inputs
        self.sizes = dict(sizes)
        """The given ones, and those that follow from phase 1 of a multi-core reduce."""
        self.tiled = tiled
        self.wanted = wanted
        self.arithmetic = arithmetic
        self.geometries: dict[Program, Geometry] = {}
        self.writes: dict[Port, list[Write]] = {}
        self.dtypes: dict[Port, str | None] = {}
        self.tensors: dict[str, Kept] = {}
        self.not_finite: dict[str, Node] | None = None
        """Where it is set before the run, the first nodes that yield NaN and inf are searched for. That takes time."""
        self.float_errors = False
        self.hazards: list[Hazard] = []
        self._workspaces: dict[Port, Written] = {}

    def memory(self, port: Port) -> Buffer:
        if port in self.inputs:
            return self.inputs[port]
        if port not in self.writes:
            raise CannotRunError(f"it reads {port}, and no dump that writes that lies beside it")
        if port not in self._workspaces:
            self._workspaces[port] = Written(self.writes[port])
        return self._workspaces[port]

    def run(self, program: Program, tiles: Bindings) -> None:
        facts = program.facts
        geometry = Geometry(facts, tile_sizes(facts, {**tiles, **self.sizes}))
        if (elements := sampling.largest(program, geometry, {})) > sampling.IN_FULL:
            geometry = Geometry(facts, tile_sizes(facts, {**tiles, **self.sizes}, "fast"))
        if (elements := max(elements, *map(geometry.end, program.stores))) > limits.RUN_ELEMENTS:
            raise CannotRunError(f"it needs an array of {elements:,} elements; the limit is {limits.RUN_ELEMENTS:,}")
        self.geometries[program] = geometry
        probe = Probe(facts, self.wanted, self.tensors, self.not_finite)
        if self.tiled and not why_not_tiled(program):
            writes = self._tile_by_tile(program, geometry, probe)
        else:
            order = program.needed_for([*program.order, *filter(probe.keeps, range(len(facts.nodes)))])
            run = LogicalRun(program, geometry, self.memory, self.arithmetic)
            writes = run.run(order, probe)
            self.float_errors |= bool(run.float_errors)
        for write in writes:
            self.writes.setdefault(write.port, []).append(write)
            self.dtypes[write.port] = facts.nodes[write.node].outputs[0].dtype
            self._workspaces.pop(write.port, None)
        if reduce_phase(facts.graph.name) == 1:
            self.sizes |= phase_2_sizes(facts, geometry.bindings)

    def _tile_by_tile(self, program: Program, geometry: Geometry, probe: Probe) -> list[Write]:
        run, writes = TiledRun(program, geometry, self.memory, self.arithmetic), []
        if (calls := run.walk.most_calls) > limits.RUN_CALLS:
            raise CannotRunError(f"it makes {calls:,} calls with these tiles; the limit is {limits.RUN_CALLS:,}")
        for core in range(run.cores):
            writes += run.run_core(core, watcher=partial(probe.see_tile, run))[0]
        self.hazards += run.hazards[:1]
        return writes

    def end(self, port: Port) -> int:
        return max(span(write.place)[1] for write in self.writes[port]) + 1
