"""What a graph leaves in its buffers, to compare other graphs with. A large one computes only the cells asked for."""

import math

import numpy as np

from ascir_dump.interpreter.arithmetic import EXACT, Array
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.interpreter.inputs import sampling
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
    cells_by_port,
    is_one_to_one,
    values_at,
)
from ascir_dump.interpreter.program import Program

_LONGEST_BUFFER = 2**25


class Reference:
    def __init__(self, program: Program, geometry: Geometry, memory: Memory, seed: int) -> None:
        self.program = program
        self.geometry = geometry
        self.memory = memory
        self.picks = sampling.sample(program, geometry, seed)
        self.writes: list[Write] = LogicalRun(program, geometry, memory, EXACT, self.picks).run()
        self.cells: dict[Port, Cells] = cells_by_port(self.writes)
        """All that it writes; of a large graph, a sample."""
        self._buffers: dict[Port, Written] = {}

    def count(self, port: Port) -> int:
        """How many cells of the buffer it writes."""
        if not self.picks:
            return self.cells[port].addresses.size if port in self.cells else 0
        places = {self._strided(store) for store, ports in self.program.stores.items() if port in ports}
        return sum(math.prod(place.distinct.shape) for place in places)

    def lookup(self, port: Port, wanted: Array) -> tuple[Array, Array]:
        """The values at these addresses, and which of those it writes."""
        if port not in self.cells:
            return np.zeros(wanted.shape), np.zeros(wanted.shape, np.bool_)
        cells = self.cells[port]
        if wanted.shape == cells.addresses.shape and np.array_equal(wanted, cells.addresses):
            return cells.values, np.ones(wanted.shape, np.bool_)
        if self.picks:
            return self._compute(port, wanted)
        return values_at(cells, wanted)

    def source(self, port: Port) -> Source:
        """A Workspace that it writes, for another graph to read."""
        if self.picks or self.cells[port].addresses[-1] > _LONGEST_BUFFER:
            return _OnDemand(self, port)
        if port not in self._buffers:
            self._buffers[port] = Written([write for write in self.writes if write.port == port])
        return self._buffers[port]

    def _strided(self, store: int) -> Strided:
        whole = self.geometry.strided(store)
        if whole is None or min(whole.strides, default=0) < 0:
            raise CannotRunError("it is too large to run in full, and its Stores are too irregular to sample")
        return whole

    def _compute(self, port: Port, wanted: Array) -> tuple[Array, Array]:
        values, found = np.zeros(wanted.shape, self.cells[port].values.dtype), np.zeros(wanted.shape, np.bool_)
        free = sampling.free_roots(self.program, self.geometry)
        for store in (store for store, ports in self.program.stores.items() if port in ports):
            indexes, inside = _indexes_at(self._strided(store), wanted)
            if not inside.any():
                continue
            own = zip(self.geometry.shape(store).items(), indexes, strict=True)
            picks = {root: np.unique(index[inside]) for (root, extent), index in own if root in free and extent > 1}
            picks = {**self.picks, **picks}
            order, writes = self.program.needed_for([store]), []
            for part in sampling.in_parts(self.program, self.geometry, picks):
                writes += LogicalRun(self.program, self.geometry, self.memory, EXACT, part).run(order)
            cells = cells_by_port(write for write in writes if write.node == store)[port]
            values[inside], found[inside] = values_at(cells, wanted[inside])
        return values, found


def _indexes_at(place: Strided, wanted: Array) -> tuple[list[Array], Array]:
    """For each dimension, the index of the element that lies at each address; and where there is one."""
    moving = place.distinct
    if not is_one_to_one(moving):
        raise CannotRunError("it is too large to run in full, and a Store writes cells twice")
    rest, inside = wanted - place.offset, wanted >= place.offset
    indexes = [np.full(wanted.shape, extent - 1) for extent in place.shape]
    for dim in sorted(range(len(place.shape)), key=lambda dim: -place.strides[dim]):
        if moving.shape[dim] > 1:
            indexes[dim], rest = np.divmod(rest, place.strides[dim])
            inside &= indexes[dim] < place.shape[dim]
    return indexes, inside & (rest == 0)


class _OnDemand:
    def __init__(self, reference: Reference, port: Port) -> None:
        self.reference = reference
        self.port = port

    def read(self, place: Place) -> Array:
        wanted = addresses(place)
        values, written = self.reference.lookup(self.port, wanted.ravel())
        if not written.all():
            raise BadReadError(f"element {wanted.ravel()[~written][0]:,}, which nothing has written")
        return values.reshape(wanted.shape)
