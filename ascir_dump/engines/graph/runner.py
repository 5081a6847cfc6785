"""A graph as a runner of whole tensors. Constants cannot be shrunk, so a large graph is sampled."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ascir_dump.engines import Cells, Memory, Port, Strided, Write
from ascir_dump.engines.arithmetic import REAL, Arithmetic, Array
from ascir_dump.engines.geometry import Geometry, Picks, Shape, array_shape
from ascir_dump.engines.graph.run import LogicalRun
from ascir_dump.engines.inputs.sizes import tile_sizes
from ascir_dump.engines.memory import BadReadError, Place, Source, Written, addresses, indexes_at, span
from ascir_dump.engines.program import Program
from ascir_dump.engines.runner import Listener, Outputs
from ascir_dump.errors import CannotRunError, IllFormedError
from ascir_dump.expr import Bindings
from ascir_dump.model import Node

IN_FULL = 2**18
"""The most elements that the tensors of a graph may have for it to run without sampling."""
MOST_ELEMENTS = 2**24 + 2**20
_MOST_WRITTEN = 2**23  # cells, which are kept with their addresses
_MOST_PRODUCTS = 2**33  # of a MatMul
_LONGEST_BUFFER = 2**25


def _shapes(program: Program, geometry: Geometry) -> list[Shape]:
    nodes = program.facts.nodes
    computing = (index for index in program.order if nodes[index].kind != "buffer")
    found = (geometry.shape(index, port) for index in computing for port in range(len(nodes[index].outputs)))
    return list({id(shape): shape for shape in found}.values())


def root_extents(program: Program, geometry: Geometry) -> dict[str, set[int]]:
    """The extents that the tensors have along each root, and 1."""
    extents: dict[str, set[int]] = {}
    for shape in _shapes(program, geometry):
        for root, extent in shape.items():
            extents.setdefault(root, {1}).add(extent)
    return extents


def needs_whole_operands(node: Node) -> bool:
    return node.kind in ("cube", "gather") or node.op == "Bucketize"


def largest(program: Program, geometry: Geometry, picks: Picks) -> int:
    return max(math.prod(array_shape(shape, picks)) for shape in _shapes(program, geometry))


def free_roots(program: Program, geometry: Geometry) -> Shape:
    """The roots along which each index can be computed alone: none that is reduced, joined, split or renamed."""
    facts, extents = program.facts, root_extents(program, geometry)
    whole = {root for root, found in extents.items() if len(found) != 2} | {facts.axes.partial_results}
    for index in (index for index in program.order if facts.nodes[index].kind != "buffer"):
        node, shape = facts.nodes[index], geometry.shape(index)
        sources = (edge for edge in program.sources(index) if facts.nodes[edge.producer].kind != "buffer")
        for operand in (geometry.shape(edge.producer, edge.output or 0) for edge in sources):
            if node.kind == "cube" and _names_its_inner_axis(program, geometry, index):
                whole.update(operand.keys() - shape.keys())
            elif needs_whole_operands(node):
                whole.update(shape, operand)
            elif not operand.keys() <= shape.keys():
                whole.update(shape.keys() ^ operand.keys())
            whole.update(root for root, extent in operand.items() if extent > shape.get(root, 1))
            if node.kind == "concat":
                whole.update(root for root in shape if operand.get(root, 1) < shape[root])
        if node.op == "Softmax":
            whole.update(list(shape)[-1:])
    return {root: max(found) for root, found in extents.items() if root not in whole}


def _names_its_inner_axis(program: Program, geometry: Geometry, matmul: int) -> bool:
    """Whether its operands are loaded along the result's own rows and columns, and one further axis."""
    result, loads = geometry.shape(matmul), program.facts.flow.producers(matmul)[:2]
    inner = {frozenset(geometry.shape(load).keys() - result.keys()) for load in loads}
    return all(program.facts.nodes[load].kind == "load" for load in loads) and inner == {frozenset("k")}


def sample(program: Program, geometry: Geometry, seed: int) -> Picks:
    """Picks both ends of each free root and a random few; or nothing, if the graph is small enough to run in full."""
    if largest(program, geometry, {}) <= IN_FULL:
        return {}
    free = free_roots(program, geometry)
    picks: Picks = {}
    for count in (32, 8, 4, 2, 1):
        picks = {root: _some(extent, count, seed) for root, extent in free.items() if extent > count}
        if largest(program, geometry, picks) <= IN_FULL // 4:
            break
    refuse_if_too_large(program, geometry, picks)
    return picks


def _some(extent: int, count: int, seed: int) -> np.ndarray:
    between = random.Random(seed + extent).sample(range(1, extent - 1), max(count - 2, 0))
    return np.array(sorted([extent - 1, 0, *between][:count]))


def refuse_if_too_large(program: Program, geometry: Geometry, picks: Picks) -> None:
    if (elements := largest(program, geometry, picks)) > MOST_ELEMENTS:
        raise CannotRunError(f"it is too large: even a sample of it needs tensors of {elements:,} elements")
    if (cells := sum(math.prod(array_shape(geometry.shape(store), picks)) for store in program.stores)) > _MOST_WRITTEN:
        raise CannotRunError(f"it is too large: even a sample of it writes {cells:,} cells")
    for index in (index for index in program.order if program.facts.nodes[index].kind == "cube"):
        involved = (index, *program.facts.flow.producers(index)[:2])
        if math.prod(math.prod(array_shape(geometry.shape(i), picks)) for i in involved) > _MOST_PRODUCTS**2:
            raise CannotRunError(f"`{program.facts.nodes[index].name}` multiplies matrices that are too large")


def in_parts(program: Program, geometry: Geometry, picks: Picks) -> list[Picks]:
    """The picks, cut along their longest root so that each part takes little memory."""
    elements, root = largest(program, geometry, picks), max(picks, key=lambda root: len(picks[root]))
    count = min(-(-elements // (4 * IN_FULL)), len(picks[root])) if elements <= 16 * MOST_ELEMENTS else 1
    parts: list[Picks] = [{**picks, root: part} for part in np.array_split(picks[root], count)]
    refuse_if_too_large(program, geometry, parts[0])
    return parts


class GraphOutputs(Outputs):
    """What one graph has written, in either of its engines."""

    def __init__(self, program: Program, geometry: Geometry, writes: Sequence[Write], sampled: bool) -> None:
        super().__init__(writes, sampled)
        self.program = program
        self.geometry = geometry
        self.hazards: list[IllFormedError] = []
        """Faults that did not stop the run: a read of what is not there, or cells written twice or never."""
        self.guessed: str | None = None
        """A node whose guard a tiled run had to guess."""
        self.float_errors = False
        """Whether NumPy has flagged something, such as an overflow."""
        self._buffers: dict[Port, Written] = {}

    def source(self, port: Port) -> Source:
        """A Workspace that it writes, for another graph to read."""
        if port not in self._buffers:
            self._buffers[port] = Written(self.writes_to(port))
        return self._buffers[port]


@dataclass(frozen=True)
class LogicalRunner:
    program: Program
    rounds: bool = False
    seed: int | None = None
    """The seed with which a large graph is sampled. With none, it is run in full."""

    def run(self, sizes: Bindings, memory: Memory, listener: Listener | None = None) -> "LogicalOutputs":
        program, facts = self.program, self.program.facts
        geometry = Geometry(facts, tile_sizes(facts, sizes))
        picks = {} if self.seed is None else sample(program, geometry, self.seed)
        run = LogicalRun(program, geometry, memory, Arithmetic(self.rounds), listener, picks)
        kept = [index for index in range(len(facts.nodes)) if listener.keeps(facts, index)] if listener else []
        run.run(program.needed_for([*program.order, *kept]) if kept else None)
        return LogicalOutputs(run)


class LogicalOutputs(GraphOutputs):
    def __init__(self, run: LogicalRun) -> None:
        super().__init__(run.program, run.geometry, run.writes, bool(run.picks))
        self.memory, self.arithmetic, self.picks = run.memory, run.arithmetic, run.picks
        self.float_errors = bool(run.float_errors)

    def rerun(self, arithmetic: Arithmetic, listener: Listener | None = None) -> "LogicalOutputs":
        run = LogicalRun(self.program, self.geometry, self.memory, arithmetic, listener, self.picks)
        run.run()
        return LogicalOutputs(run)

    def watch(self, port: Port, wanted: Array, listener: Listener) -> None:
        """Computes these cells again, in the graph's own dtypes, for a listener to see."""
        for store in self.program.stores_to(port):
            picks = self._locate(store, wanted)[2] if self.sampled else {}
            run = LogicalRun(self.program, self.geometry, self.memory, REAL, listener, picks)
            run.run(self.program.needed_for([store]))

    def count(self, port: Port) -> int:
        if not self.sampled:
            return super().count(port)
        places = {self._strided(store) for store in self.program.stores_to(port)}
        return sum(math.prod(place.distinct.shape) for place in places)

    def source(self, port: Port) -> Source:
        far = max(span(write.place)[1] for write in self.writes_to(port)) > _LONGEST_BUFFER
        return _OnDemand(self, port) if self.sampled or far else super().source(port)

    def _strided(self, store: int) -> Strided:
        whole = self.geometry.strided(store)
        if whole is None or min(whole.strides, default=0) < 0:
            raise CannotRunError("it is too large to run in full, and its Stores are too irregular to sample")
        return whole

    def affordable(self, port: Port, cells: Cells) -> Cells:
        """Keeps the cells of only some rows, where each cell needs a whole row that is joined or reduced."""
        keep = np.ones(cells.addresses.shape, np.bool_)
        for store in self.program.stores_to(port) if self.sampled else ():
            indexes, inside, picks = self._locate(store, cells.addresses)
            by_root = dict(zip(self.geometry.shape(store), indexes, strict=True))
            for root in sorted(picks.keys() & by_root.keys(), key=lambda root: -len(picks[root])):
                if (excess := largest(self.program, self.geometry, picks) // MOST_ELEMENTS) > 0:
                    picks[root] = np.union1d(picks[root][:: excess + 1], picks[root][-1:])
                    keep &= ~inside | np.isin(by_root[root], picks[root])
        return cells if keep.all() else Cells(*(array[keep] for array in cells))

    def _locate(self, store: int, wanted: Array) -> tuple[list[Array], Array, dict[str, Array]]:
        """Gives the Store's indexes at these addresses, a mask of those that it writes, and picks that cover them."""
        indexes, inside = indexes_at(self._strided(store), wanted)
        free, picks = free_roots(self.program, self.geometry), dict(self.picks)
        for (root, extent), index in zip(self.geometry.shape(store).items(), indexes, strict=True):
            if root in free and extent > 1 and inside.any():
                picks[root] = _distinct(index[inside])
        return indexes, inside, picks

    def _others(self, port: Port, wanted: Array) -> tuple[Array, Array]:
        """Computes cells outside the sample, part by part, so that no more is held than the cells that are wanted."""
        if not self.sampled:
            return super()._others(port, wanted)
        values, found = np.zeros(wanted.shape, self.cells[port].values.dtype), np.zeros(wanted.shape, np.bool_)
        for store in self.program.stores_to(port):
            indexes, inside, picks = self._locate(store, wanted)
            if not inside.any():
                continue
            order, shape = self.program.needed_for([store]), self.geometry.shape(store)
            for part in in_parts(self.program, self.geometry, picks):
                writes = LogicalRun(self.program, self.geometry, self.memory, self.arithmetic, picks=part).run(order)
                stored = np.broadcast_to(next(w.values for w in writes if w.node == store), array_shape(shape, part))
                here, positions = _positions_in(part, shape, indexes, inside)
                values[here], found[here] = stored[positions], True
        return values, found


def _distinct(values: Array) -> Array:
    """The sorted distinct values. `np.unique` hashes, and is several times slower on indexes nearly in order."""
    values = np.sort(values)
    return np.asarray(values[np.diff(values, prepend=-1) > 0])


def _positions_in(picks: Picks, shape: Shape, indexes: list[Array], inside: Array) -> tuple[Array, tuple[Array, ...]]:
    """Which of the wanted elements are among the picks, and where they lie in the array of those."""
    picked = [picks.get(root) if extent > 1 else None for root, extent in shape.items()]
    pairs = list(zip(picked, indexes, strict=True))
    for kept, index in pairs:
        inside = inside if kept is None else inside & (index >= kept[0]) & (index <= kept[-1])
    return inside, tuple(at[inside] if kept is None else np.searchsorted(kept, at[inside]) for kept, at in pairs)


class _OnDemand:
    def __init__(self, outputs: Outputs, port: Port) -> None:
        self.outputs = outputs
        self.port = port

    def read(self, place: Place) -> Array:
        wanted = addresses(place)
        values, written = self.outputs.lookup(self.port, wanted.ravel())
        if not written.all():
            raise BadReadError(f"element {wanted.ravel()[~written][0]:,}", "but nothing has written it")
        return values.reshape(wanted.shape)
