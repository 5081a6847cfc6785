"""The `trace` document: a kernel's loops with their bounds, and how often each node runs."""

from functools import cached_property

from pydantic import Field

from ascir_dump.analysis.bindings import amount, own_bindings, pending, refuse_unknown, set_hint, unbound
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import cannot_run
from ascir_dump.analysis.loops.calls import CallCounter, Loops
from ascir_dump.analysis.loops.cost_model import CostModel, Estimate
from ascir_dump.analysis.loops.indices import Indices
from ascir_dump.analysis.loops.nest import Loop, walk
from ascir_dump.analysis.loops.walk import Step, Unroller
from ascir_dump.documents.request import LaunchesDocument, Request
from ascir_dump.documents.values import Count, counted
from ascir_dump.errors import InputError
from ascir_dump.expr import UNKNOWN, Bindings, minimum
from ascir_dump.model import Chip, Record
from ascir_dump.model.axes import INNER


class Split(Record):
    """An axis of `size` is cut into `pieces` of `piece`, the last of which has `last`."""

    axis: str
    outer: str
    inner: str
    across_cores: bool
    size: Count
    pieces: Count
    piece: Count
    last: Count


class LoopTrace(Record):
    axis: str
    depth: int
    block: bool = Field(description="Not a `for`: each core takes one trip.")
    trips: Count
    first_node: int


class InputAxes(Record):
    """What happens to the axes of one graph input downstream, as the cost model sees it."""

    name: str
    broadcast: list[str]
    reduce: list[str]
    non_reduce: list[str]


class NodeTrace(Record):
    name: str
    index: int
    op: str
    operands: list[int | None] = Field(description="The nodes that it reads. null: unconnected or dangling.")
    loops: list[str]
    cached: str | None = Field(description="Why the cost model takes it for cached.")
    estimated_calls: int | float | None
    estimated_formula: str | None
    estimated_reason: str | None
    calls: int | None
    calls_formula: str | None
    calls_reason: str | None
    guard: str | None = Field(description="Why the kernel skips some calls, or may.")


class GraphTrace(Record):
    kernel: str
    graph: str
    file: str
    set: dict[str, int]
    unbound: list[str]
    core: int
    cores: Count
    splits: list[Split]
    loops: list[LoopTrace]
    inputs: list[InputAxes]
    nodes: list[NodeTrace]
    unrolled: list[Step] | None
    notes: list[str]
    warnings: list[str] = Field(description="Why it cannot run at these sizes.")


class TraceDocument(LaunchesDocument):
    """What `ascir-dump trace --json` prints."""

    graphs: list[GraphTrace]


def trace_document(request: Request, core: int, max_trip_count: int | None) -> TraceDocument:
    """Traces the picked graphs at each launch. With `max_trip_count`, each run is also unrolled."""
    picked = request.pick("final")
    refuse_unknown(request.settings.bindings, (name for dump in picked.dumps for name in dump.facts.symbols))
    traces = [
        Tracer(dump.facts, launch.sizes(dump), core).trace(picked.kernel.name, launch.chips(dump), max_trip_count)
        for launch, dumps in request.launches(picked)
        for dump in dumps
    ]
    return TraceDocument(graphs=traces, left_out=picked.kernel.omissions(), **request.coverage)


class Tracer:
    def __init__(self, facts: Facts, bindings: Bindings, core: int = 0) -> None:
        self.facts = facts
        self.values = own_bindings(bindings, facts.symbols)
        self.run = CallCounter(facts, self.values, core)
        self.model = CostModel(facts, self.values)
        if (cores := self.run.cores.as_int) is not None and core >= cores:
            raise InputError(f"--core {core} is not used: at these sizes {facts.graph.name} has cores 0 to {cores - 1}")

    @cached_property
    def no_run(self) -> str | None:
        """Why the dump does not say how this graph runs."""
        facts = self.facts
        if facts.graph.is_subgraph:
            return "a subgraph runs within one call of its VectorFunc: trace its parent"
        if facts.cube_tiled:
            return "the loops of a cube kernel follow tiling data that no dump holds"
        if "loop_axes" in facts.graph.unrecorded:
            return "this form does not record the nodes' loop axes"
        if not facts.has_loops:
            return "only a later stage chooses the loops"
        return None

    def trace(self, kernel: str, chips: list[Chip], max_trip_count: int | None = None) -> GraphTrace:
        """Counts the loops and calls of the graph. With `max_trip_count`, the run is also unrolled."""
        facts, model = self.facts, self.model
        looped = facts.has_loops and not facts.graph.is_subgraph
        sizes = [facts.axes.by_name[a].size for path in set(facts.paths) for a in path if a in facts.axes.by_name]
        needed = [self.run.cores, *(size.at(self.values) for size in sizes)]
        return GraphTrace(
            kernel=kernel,
            graph=facts.graph.name,
            file=facts.dump.file,
            set=self.values,
            unbound=unbound(needed, facts.symbols) if looped else [],
            core=self.run.core,
            cores=counted(self.run.cores if looped else UNKNOWN),
            splits=self._splits(),
            loops=self._loops() if looped else [],
            inputs=[
                InputAxes(
                    name=facts.nodes[index].name,
                    broadcast=model.axes_of(index, model.broadcast),
                    reduce=model.axes_of(index, model.reduced),
                    non_reduce=model.axes_of(index, model.kept),
                )
                for index in model.data
                if looped
            ],
            nodes=[self.node(index) for index, _ in facts.compute],
            unrolled=None if max_trip_count is None or self.no_run else Unroller(self.run, max_trip_count).steps(),
            notes=[self.no_run] if self.no_run else [],
            warnings=cannot_run(facts, self.values, chips),
        )

    def node(self, index: int) -> NodeTrace:
        node = self.facts.nodes[index]
        lost = node.loop_axis is not None and node.loop_axis not in (node.axes or ())
        doubt = self.no_run or ("its loop axis is not among its axes" if lost else None)
        if doubt or self.facts.follows_cube:
            estimate = Estimate(UNKNOWN, doubt or "the cost model does not count the nodes of a cube kernel")
        else:
            estimate = self.model.estimate(index)
        calls = UNKNOWN if doubt else self.run.calls(index)
        guard = None if doubt else self.run.guards.of(index).reason
        reason = doubt or guard
        if calls.value is None and not reason:
            reason = f"needs {set_hint(sorted(calls.symbols))}" if calls.symbols else "a loop's trips cannot be counted"
        value = estimate.calls.value
        return NodeTrace(
            name=node.name,
            index=index,
            op=node.op,
            operands=[edge and edge.producer for edge in self.facts.flow.sources(index)],
            loops=list(self.facts.paths[index]),
            cached=None if doubt else self.model.cached.get(index),
            estimated_calls=value if value is None or isinstance(value, int) else float(value),
            estimated_formula=estimate.conditional or pending(estimate.calls),
            estimated_reason=estimate.reason,
            calls=amount(calls),
            calls_formula=pending(calls),
            calls_reason=reason,
            guard=guard,
        )

    def _splits(self) -> list[Split]:
        tree = self.facts.axes
        indices = Indices(tree, self.values, {})
        splits = []
        for inner in tree.of_type(*INNER):
            if outer := tree.other_half(inner):
                size, pieces, piece = indices.size(inner.parents[0]), indices.size(outer.name), indices.size(inner.name)
                splits.append(
                    Split(
                        axis=inner.parents[0],
                        outer=outer.name,
                        inner=inner.name,
                        across_cores=inner.type == "block_inner",
                        size=counted(size),
                        pieces=counted(pieces),
                        piece=counted(piece if piece.value is None or size.value is None else minimum(piece, size)),
                        last=counted(size - (pieces - 1) * piece),
                    )
                )
        return splits

    def _loops(self) -> list[LoopTrace]:
        loops = []
        scopes: list[Loops] = [{}]
        for depth, item in walk(self.facts.nest):
            if isinstance(item, Loop):
                scopes[depth + 1 :] = [self.run.enter(item.axis, scopes[depth])]
                first = next(inner for _, inner in walk(item.body) if isinstance(inner, int))
                trips = counted(self.run.trips(item.axis, scopes[depth]))
                block = self.run.is_block(item.axis)
                loops.append(LoopTrace(axis=item.axis, depth=depth, block=block, trips=trips, first_node=first))
        return loops
