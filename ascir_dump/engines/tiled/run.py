"""Run a graph core by core and tile by tile, through the UB, and prove that its loops reach each cell once."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ascir_dump import limits
from ascir_dump.analysis.loops.calls import is_read_as_scalar
from ascir_dump.analysis.loops.nest import planned_paths
from ascir_dump.analysis.loops.walk import Point, Walk
from ascir_dump.analysis.shapes import moving_axes
from ascir_dump.engines import ops
from ascir_dump.engines.arithmetic import Arithmetic, Array
from ascir_dump.engines.geometry import Geometry, Tile
from ascir_dump.engines.graph.runner import GraphOutputs
from ascir_dump.engines.inputs.sizes import tile_sizes
from ascir_dump.engines.memory import Memory, Strided, Write, is_one_to_one
from ascir_dump.engines.nodes import Body, GraphRun, joined_root
from ascir_dump.engines.program import Program
from ascir_dump.engines.runner import Budget, Listener
from ascir_dump.engines.tiled.calls import Layouts, Tails, TiledReduce
from ascir_dump.engines.tiled.ub import SlotContents, Ub, Variable, reread, variables
from ascir_dump.errors import CannotRunError, IllFormedError
from ascir_dump.expr import Bindings
from ascir_dump.model import Edge, Trait
from ascir_dump.words import count

_MOST_CALLS = 200_000


def _why_unreached(walk: Walk, store: int, geometry: Geometry) -> str | None:
    y, path, indexes = walk.facts.nodes[store].outputs[0], walk.paths[store], dict[str, int]()
    for axis in path:
        trips = walk.trips(axis, indexes) or 1
        if walk.is_block(axis) and (cores := walk.cores or 1) < trips:
            return f"{axis} has {count(cores, 'block')}, and there is work for {trips:,}"
        walk.fix(indexes, axis, 0)
    for axis, _ in moving_axes(y):
        repeat = y.repeat(axis)
        if axis not in (*indexes, *y.vectorized_axes) and repeat and math.ceil(geometry.number(repeat)) > 1:
            return f"no loop around it runs over {axis}"
    guard = walk.guards[store]
    if guard.reason and not y.single and guard.taken(1, 0) is False and (walk.trips(path[-1], indexes) or 1) > 1:
        return f"it is skipped on later trips of {path[-1]}"
    return None


class _Plan(NamedTuple):
    """What a node's calls have in common, as long as the tails stay the same."""

    reads: list[Strided]
    writes: list[Strided]
    plain: bool
    """Whether no two elements that it writes share a cell."""
    in_gm: Strided | None


class _Call:
    """One node, ready to be called."""

    def __init__(self, run: "TiledRun", index: int) -> None:
        facts = run.facts
        self.index = index
        self.node = node = facts.nodes[index]
        in_gm = node.kind in ("load", "gather") or node.op == "Arange"
        self.has_view = in_gm or node.kind == "store"
        """Whether its strides count: they give addresses in global memory, or an Arange's positions."""
        self.edges = [] if in_gm else run.program.sources(index)
        self.results = [] if node.kind == "store" else [run.variables[index, port] for port in range(len(node.outputs))]
        homes = facts.storage.homes
        self.scratch = [home for tenant, home in homes.items() if tenant.tmp and tenant.index == index]
        self.in_place = node.has(Trait.IN_PLACE) or node.has(Trait.IN_PLACE_ON_3510)
        self.saves = all(y.single for y in node.outputs) and is_read_as_scalar(facts, index)
        self.reads_saved = node.has(Trait.READS_SAVED_SCALAR) and node.kind != "store"
        depths = [len(run.walk.paths[reader]) for reader in facts.flow.consumers(index)]
        self.slot_before_loop = node.kind != "store" and max(depths, default=0) < len(run.walk.paths[index])
        y = node.outputs[0]
        if self.has_view:
            view = zip(y.axes, y.strides, strict=True)
            loops = ((axis, stride) for axis, stride in view if axis not in y.vectorized_axes and not stride.is_zero)
            self.gm_strides = [] if in_gm and y.single else [(axis, run.geometry.as_int(s)) for axis, s in loops]
            self.offset = run.geometry.as_int(node.offset)
        self.plans: dict[tuple[int, ...], _Plan] = {}
        self.reduce = TiledReduce(run.walk, run.geometry, run.layouts.dims, index) if node.kind == "reduce" else None
        self.elementwise: Body | ops.Elementwise | None = None
        if node.op == "VectorFunc":
            self.elementwise = Body(facts, index, run.arithmetic)
        elif node.op in ops.ELEMENTWISE:
            self.elementwise = ops.Elementwise(node, run.arithmetic)


class TiledRun(GraphRun):
    def __post_init__(self) -> None:
        super().__post_init__()
        facts, program, geometry = self.facts, self.program, self.geometry
        if reason := program.why_not_tiled:
            raise CannotRunError(reason)
        paths = None if facts.has_loops else planned_paths(facts.nodes, facts.flow, facts.axes)
        self.walk = Walk(facts, geometry.bindings, paths)
        for axis in {axis for path in set(self.walk.paths) for axis in path}:
            geometry.size(axis)  # which refuses a loop that has no size
        self._needed_blocks = {axis: self.walk.trips(axis, {}) or 1 for axis in self.walk.blocks}
        self.cores = min(self.walk.cores or 1, max(self._needed_blocks.values(), default=1))
        """The cores that have work of their own."""
        self.layouts = Layouts(facts, geometry, program.platform)
        self.variables = variables(facts, geometry)
        self._tiles = [axis for axis in self.layouts.dims if axis in facts.axes.splits]
        self._one = (1,) * len(self.layouts.dims)
        live = [(index, facts.nodes[index]) for index in program.order]
        constants = (index for index, node in live if node.kind == "buffer" and not node.has(Trait.PARAMETER))
        self._constants = {index: self.constant(index).reshape(self._one) for index in constants}
        self._calls = {index: _Call(self, index) for index, node in live if node.kind != "buffer"}
        self._reduces = {index: call.reduce for index, call in self._calls.items() if call.reduce}
        self.ub = Ub()
        self.saved: dict[Variable, Array] = {}
        self.hazards = list(self._loop_hazards())
        self.guessed: str | None = None
        """A node that has been run, though the dump leaves open whether its guard lets it."""
        self.calls = self.elements = 0
        """The work so far."""
        self.moved: Counter[int] = Counter()
        """The elements that each Load and Store has moved so far."""

    def run_core(self, core: int, enough: Callable[[], bool] = lambda: False) -> tuple[list[Write], bool]:
        """Gives one core's writes, and whether it ran to the end. `enough` is asked before each trip of its block."""
        self.ub, self.saved, self.writes = Ub(), {}, []
        finished = True
        with np.errstate(all="ignore"):
            for event in self.walk.events(core):
                if event.kind == "calls":
                    self._straight_line(event.nodes, event.point)
                elif event.kind != "trip":
                    raise CannotRunError("one of its loops has no trip count")
                elif enough() and len(event.point.loops) <= 2 and self.writes:
                    finished = False
                    break
        self.hazards += self.ub.hazards[:1]
        return self.writes, finished

    def _straight_line(self, nodes: Sequence[int], point: Point) -> None:
        tails = tuple(self.walk.trips(axis, point.indexes) or self.geometry.size(axis) for axis in self._tiles)
        for call in filter(None, map(self._calls.get, nodes)):
            for variable in call.results:
                self.ub.take_slot(variable, advance=not (call.slot_before_loop and point.trips[-1]))
            if (runs := self.walk.runs(call.index, point)) is None:
                self.guessed = call.node.name
            if runs is not False:
                if tails not in call.plans:
                    call.plans[tails] = self._plan(call, dict(zip(self._tiles, tails, strict=True)))
                self._make(call, call.plans[tails], point)
        if point.last and self._reduces:
            self._end_of_loop(nodes)

    def _plan(self, call: _Call, tails: Tails) -> _Plan:
        layouts, y = self.layouts, call.node.outputs[0]
        reads = [
            Strided(0, self._one, self._one) if e.producer in self._constants else layouts.read(e, tails)
            for e in call.edges
        ]
        writes = [layouts.written(call.index, port, tails) for port in range(len(call.results))]
        in_gm = layouts.in_gm(y, tails) if call.has_view else None
        if (elements := max(math.prod(layout.shape) for layout in (*reads, *writes))) > limits.TILE_ELEMENTS:
            problem = f"a tile of `{call.node.name}` has {elements:,} elements"
            raise CannotRunError(f"{problem}; the limit is {limits.TILE_ELEMENTS:,}")
        return _Plan(reads, writes, all(map(is_one_to_one, writes)), in_gm)

    def _make(self, call: _Call, plan: _Plan, point: Point) -> None:
        ub = self.ub
        for container in call.scratch:
            ub.use_as_scratch(container, call.node.name)
        if not call.in_place and call.edges:
            for variable in call.results:
                ub.clobber(variable)
        operands = [self._read(call, edge, layout) for edge, layout in zip(call.edges, plan.reads, strict=True)]
        if self.listener:
            for edge, layout, values in zip(call.edges, plan.reads, operands, strict=True):
                tile = Tile(point.indexes, dict(zip(self.layouts.dims, layout.shape, strict=True)))
                self.listener.on_tile(self, edge, tile, values)
        try:
            results = self._compute(call, operands, plan, point)
        except ValueError:
            raise IllFormedError(f"the tiles that `{call.node.name}` reads differ in shape", call.node.name) from None
        for variable, layout, values in zip(call.results, plan.writes, results, strict=False):
            if values.shape != layout.shape:
                if any(length not in (1, extent) for length, extent in zip(values.shape, layout.shape, strict=False)):
                    raise IllFormedError(f"`{call.node.name}` gives more elements than its tile has", call.node.name)
                values = np.broadcast_to(values, layout.shape)
            stored = values if plan.plain else reread(SlotContents(layout, values), layout)[0]
            ub.write(variable, SlotContents(layout, stored))
            self.elements += values.size
            if call.saves:
                self.saved[variable] = values
        self.calls += 1

    def _read(self, call: _Call, edge: Edge, layout: Strided) -> Array:
        if edge.producer in self._constants:
            return self._constants[edge.producer]
        variable = self.variables.get((edge.producer, edge.output or 0))
        if variable is None:
            raise IllFormedError(f"`{call.node.name}` reads global memory with no Load", call.node.name)
        if call.reads_saved and variable in self.saved:
            return self.saved[variable]
        contents = self.ub.held(variable)
        if contents and contents.layout == layout:
            return contents.values
        dtype = self.facts.flow.dtype(edge) or "f32"
        return self.ub.read(variable, layout, call.node.name, np.zeros(self._one, self.arithmetic.held_as(dtype)))

    def _compute(self, call: _Call, operands: list[Array], plan: _Plan, point: Point) -> list[Array]:
        if call.elementwise:
            return call.elementwise(operands)
        if call.reduce:
            return [self.converted(call.index, x, port) for port, x in enumerate(call.reduce(operands[0], point))]
        if plan.in_gm is None:
            return self._concat(call, operands, plan) if call.node.op == "Concat" else self._split(call, operands, plan)
        start = call.offset + sum(point.indexes.get(axis, 0) * stride for axis, stride in call.gm_strides)
        place = Strided(start, plan.in_gm.shape, plan.in_gm.strides)
        if call.node.op != "Arange":
            self.moved[call.index] += math.prod(place.distinct.shape)
        return [self.store(call.index, place, operands[0]) if operands else self.load(call.index, place)]

    def _joined_dim(self, call: _Call, pieces: list[Strided], whole: Strided) -> int:
        shapes = [dict(zip(self.layouts.dims, layout.shape, strict=True)) for layout in (*pieces, whole)]
        return self.layouts.dims.index(joined_root(call.node, shapes[:-1], shapes[-1]))

    def _concat(self, call: _Call, operands: list[Array], plan: _Plan) -> list[Array]:
        dim, whole = self._joined_dim(call, plan.reads, plan.writes[0]), plan.writes[0].shape
        shapes = ((*whole[:dim], layout.shape[dim], *whole[dim + 1 :]) for layout in plan.reads)
        return [self.converted(call.index, np.concatenate(list(map(np.broadcast_to, operands, shapes)), dim))]

    def _split(self, call: _Call, operands: list[Array], plan: _Plan) -> list[Array]:
        dim = self._joined_dim(call, plan.writes, plan.reads[0])
        ends = np.cumsum([layout.shape[dim] for layout in plan.writes])
        return np.split(np.broadcast_to(operands[0], plan.reads[0].shape), ends[:-1], dim)

    def _end_of_loop(self, nodes: Sequence[int]) -> None:
        """Divides the result of a loop's last node, if two axes are tiled and the loop's first reduce is a Mean."""
        reduce = next(filter(None, map(self._reduces.get, nodes)), None)
        if reduce and reduce.divides_after_loop and (last := self._calls.get(nodes[-1])):
            for variable in last.results:
                if contents := self.ub.held(variable):
                    mean = self.converted(last.index, contents.values / reduce.count)
                    self.ub.write(variable, contents._replace(values=mean))

    def _loop_hazards(self) -> Iterator[IllFormedError]:
        """Finds a body's Stores outside its innermost loop, which write one element, and blocks with no work."""
        for body in self.facts.bodies.values():
            depth = max((len(path) for path in body.paths), default=0)
            for index, node in body.compute:
                if node.kind == "store" and 0 < len(body.paths[index]) < depth and not node.outputs[0].single:
                    problem = f"`{node.name}` is in the loop {node.loop_axis} of its body, and not in the innermost"
                    nodes = *body.names(body.flow.producers(index)), node.name
                    yield IllFormedError(f"{problem}, so it writes its tile wrongly", *nodes)
        for axis, needed in self._needed_blocks.items():
            if (declared := self.walk.sizes.get(axis, 0)) > needed:
                problem = f"{axis} has {declared:,} blocks and work for {needed:,}"
                stores = self.facts.names(self.program.stores)
                yield IllFormedError(f"{problem}, so several cores write the same cells", *stores)

    def unreached_cells(self) -> Iterator[IllFormedError]:
        """Finds the Stores that leave out a part of their tensor."""
        for store in self.program.stores:
            if reason := _why_unreached(self.walk, store, self.geometry):
                name = self.facts.nodes[store].name
                yield IllFormedError(f"`{name}` never writes some of its cells: {reason}", name)


@dataclass(frozen=True)
class TiledRunner:
    program: Program
    rounds: bool = False
    budget: Budget | None = None
    name = "tiled"

    def run(self, sizes: Bindings, memory: Memory, listener: Listener | None = None) -> GraphOutputs:
        geometry = Geometry(self.program.facts, tile_sizes(self.program.facts, sizes))
        run = TiledRun(self.program, geometry, memory, Arithmetic(self.rounds), listener)
        if self.budget is None and (calls := run.walk.most_calls) > limits.RUN_CALLS:
            problem = f"it makes {calls:,} calls with these tiles; the limit is {limits.RUN_CALLS:,}"
            raise CannotRunError(f"{problem}. Try `run --whole`")
        cores = list(_within(self.budget, run) if self.budget else map(run.run_core, range(run.cores)))
        complete = sum(finished for _, finished in cores) == run.cores
        outputs = GraphOutputs(self.program, geometry, [write for part, _ in cores for write in part], not complete)
        outputs.guessed = run.guessed
        outputs.hazards = [*run.hazards, *run.unreached_cells()][:1]
        return outputs


def _within(budget: Budget, run: TiledRun) -> Iterator[tuple[list[Write], bool]]:
    def spent(most: int, calls: int, elements: int) -> bool:
        if run.calls > _MOST_CALLS:
            raise CannotRunError(f"one core makes more than {_MOST_CALLS:,} calls before it stores anything")
        return run.calls - calls > most or run.elements - elements > budget.elements

    sure = budget.sure_among(run.cores)
    for core in sure:
        yield run.run_core(core, partial(spent, budget.of_one_core, run.calls, run.elements))
    for core in (core for core in range(run.cores) if core not in sure):
        if spent(budget.of_all_cores, 0, 0):
            return
        yield run.run_core(core, partial(spent, budget.of_one_core, 0, 0))
