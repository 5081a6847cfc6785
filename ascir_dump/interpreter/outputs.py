"""A graph as a runner of whole tensors, and what it leaves. A large one computes only the cells asked for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ascir_dump.expr import Bindings
from ascir_dump.interpreter.arithmetic import Arithmetic, Array
from ascir_dump.interpreter.errors import CannotRunError, IllFormedError
from ascir_dump.interpreter.geometry import Geometry, Picks, Shape, array_shape
from ascir_dump.interpreter.inputs import sampling
from ascir_dump.interpreter.inputs.sizes import tile_sizes
from ascir_dump.interpreter.logical import LogicalRun
from ascir_dump.interpreter.memory import (
    BadReadError,
    Cells,
    Memory,
    Place,
    Port,
    Source,
    Strided,
    Write,
    Written,
    addresses,
    indexes_at,
    span,
)
from ascir_dump.interpreter.program import Program
from ascir_dump.interpreter.runner import Listener, Outputs

_LONGEST_BUFFER = 2**25


class GraphOutputs(Outputs):
    """Of one graph, from either of its engines."""

    def __init__(self, program: Program, geometry: Geometry, writes: Sequence[Write], sampled: bool) -> None:
        super().__init__(writes, sampled)
        self.program = program
        self.geometry = geometry
        self.hazards: list[IllFormedError] = []
        """Faults that did not stop the run: a read of what is not there, or cells written twice or never."""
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
    """With one, a large graph is sampled."""
    name = "logical"

    def run(self, sizes: Bindings, memory: Memory, listener: Listener | None = None) -> "LogicalOutputs":
        program, facts = self.program, self.program.facts
        geometry = Geometry(facts, tile_sizes(facts, sizes))
        picks = {} if self.seed is None else sampling.sample(program, geometry, self.seed)
        run = LogicalRun(program, geometry, memory, Arithmetic(self.rounds), picks, listener)
        kept = [index for index in range(len(facts.nodes)) if listener.keeps(facts, index)] if listener else []
        run.run(program.needed_for([*program.order, *kept]) if kept else None)
        return LogicalOutputs(run)


class LogicalOutputs(GraphOutputs):
    def __init__(self, run: LogicalRun) -> None:
        super().__init__(run.program, run.geometry, run.writes, bool(run.picks))
        self.memory, self.arithmetic, self.picks = run.outside, run.arithmetic, run.picks
        self.float_errors = bool(run.float_errors)

    def rerun(self, arithmetic: Arithmetic, listener: Listener | None = None) -> "LogicalOutputs":
        run = LogicalRun(self.program, self.geometry, self.memory, arithmetic, self.picks, listener)
        run.run()
        return LogicalOutputs(run)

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
        """Each cell may need a whole row that is joined or reduced. Then only some of the rows are taken."""
        keep = np.ones(cells.addresses.shape, np.bool_)
        for store in self.program.stores_to(port) if self.sampled else ():
            indexes, inside = indexes_at(self._strided(store), cells.addresses)
            picks = self._picks_for(store, indexes, inside) if inside.any() else {}
            by_root = dict(zip(self.geometry.shape(store), indexes, strict=True))
            for root in sorted(picks.keys() & by_root.keys(), key=lambda root: -len(picks[root])):
                if (excess := sampling.largest(self.program, self.geometry, picks) // sampling.MOST_ELEMENTS) > 0:
                    picks[root] = np.union1d(picks[root][:: excess + 1], picks[root][-1:])
                    keep &= ~inside | np.isin(by_root[root], picks[root])
        return cells if keep.all() else Cells(*(array[keep] for array in cells))

    def _picks_for(self, store: int, indexes: list[Array], inside: Array) -> dict[str, Array]:
        free = sampling.free_roots(self.program, self.geometry)
        own = zip(self.geometry.shape(store).items(), indexes, strict=True)
        wanted = {root: np.unique(index[inside]) for (root, extent), index in own if root in free and extent > 1}
        return {**self.picks, **wanted}

    def _others(self, port: Port, wanted: Array) -> tuple[Array, Array]:
        """Part by part, so that no more is held than the cells that are wanted."""
        if not self.sampled:
            return super()._others(port, wanted)
        values, found = np.zeros(wanted.shape, self.cells[port].values.dtype), np.zeros(wanted.shape, np.bool_)
        for store in self.program.stores_to(port):
            indexes, inside = indexes_at(self._strided(store), wanted)
            if not inside.any():
                continue
            order, shape = self.program.needed_for([store]), self.geometry.shape(store)
            for part in sampling.in_parts(self.program, self.geometry, self._picks_for(store, indexes, inside)):
                writes = LogicalRun(self.program, self.geometry, self.memory, self.arithmetic, part).run(order)
                stored = np.broadcast_to(next(w.values for w in writes if w.node == store), array_shape(shape, part))
                here, positions = _positions_in(part, shape, indexes, inside)
                values[here], found[here] = stored[positions], True
        return values, found


def _positions_in(picks: Picks, shape: Shape, indexes: list[Array], inside: Array) -> tuple[Array, tuple[Array, ...]]:
    """Which of the wanted elements are among the picks, and where they lie in the array of those."""
    picked = [picks.get(root) if extent > 1 else None for root, extent in shape.items()]
    for own, index in zip(picked, indexes, strict=True):
        inside = inside if own is None else inside & (index >= own[0]) & (index <= own[-1])
    pairs = zip(picked, indexes, strict=True)
    return inside, tuple(index[inside] if own is None else np.searchsorted(own, index[inside]) for own, index in pairs)


class _OnDemand:
    def __init__(self, outputs: Outputs, port: Port) -> None:
        self.outputs = outputs
        self.port = port

    def read(self, place: Place) -> Array:
        wanted = addresses(place)
        values, written = self.outputs.lookup(self.port, wanted.ravel())
        if not written.all():
            raise BadReadError(f"element {wanted.ravel()[~written][0]:,}, which nothing has written")
        return values.reshape(wanted.shape)
