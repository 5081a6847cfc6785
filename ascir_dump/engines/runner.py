"""What all engines have in common: a kernel takes sizes and buffers, and leaves cells in other buffers."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.engines.arithmetic import Array
from ascir_dump.engines.geometry import Tile, Value
from ascir_dump.engines.memory import Cells, Memory, Port, Write, cells_by_port, values_at
from ascir_dump.expr import Bindings
from ascir_dump.model import Edge

if TYPE_CHECKING:
    from ascir_dump.engines.cpp.machine.core import Frame
    from ascir_dump.engines.tiled.run import TiledRun


class Outputs:
    """What a run has written. An engine that samples may compute the other cells when they are asked for."""

    def __init__(self, writes: Sequence[Write], sampled: bool = False) -> None:
        self.writes = writes
        self.sampled = sampled
        """Whether these are only some of the kernel's writes."""

    @cached_property
    def cells(self) -> dict[Port, Cells]:
        return cells_by_port(self.writes)

    def writes_to(self, port: Port) -> list[Write]:
        return [write for write in self.writes if write.port == port]

    def count(self, port: Port) -> int:
        """How many cells of the buffer are written."""
        return self.cells[port].addresses.size if port in self.cells else 0

    def affordable(self, port: Port, cells: Cells) -> Cells:
        """Picks the cells that it can be asked for at a fair cost."""
        return cells

    def lookup(self, port: Port, wanted: Array) -> tuple[Array, Array]:
        """The values at these addresses, and which of those are written."""
        if port not in self.cells:
            return np.zeros(wanted.shape), np.zeros(wanted.shape, np.bool_)
        cells = self.cells[port]
        if wanted.shape == cells.addresses.shape and np.array_equal(wanted, cells.addresses):
            return cells.values, np.ones(wanted.shape, np.bool_)
        return self._others(port, wanted)

    def _others(self, port: Port, wanted: Array) -> tuple[Array, Array]:
        return values_at(self.cells[port], wanted)


class Listener:
    """Watches a run. Each engine calls the method for what it computes; override those that you need."""

    def on_tensor(self, facts: Facts, index: int, values: list[Value]) -> None:
        """Called when a node has computed its whole tensors. The nodes of a body come before their VectorFunc."""

    def keeps(self, facts: Facts, index: int) -> bool:
        """Whether it holds on to this node's whole tensors, so that they must be computed and not written over."""
        return False

    def on_tile(self, run: "TiledRun", edge: Edge, tile: Tile, values: Array) -> None:
        """Called when a call of a tiled run has read this operand."""

    def on_step(self, values: Array) -> None:
        """Called when a step of the loop IR has computed these values."""

    def on_statement(self, frame: "Frame") -> None:
        """Called before a core runs a statement of the C++."""


class Budget(NamedTuple):
    """How much of a launch to run: in calls of a tiled graph, or in steps of the C++."""

    of_one_core: int
    of_all_cores: int = 0
    """The limit for the whole launch. The cores beyond the `sure_cores` run only within it."""
    sure_cores: int = 3
    least_trips: int = 2
    """The trips that a core of the C++ makes, however long they take."""
    elements: float = math.inf
    """The elements that the calls of a tiled run may give before it stops."""

    def sure_among(self, cores: int) -> list[int]:
        """The cores that always run: the last for its tails, the second for its start and its caches, the first."""
        wanted = dict.fromkeys([cores - 1, 1, 0, *range(self.sure_cores)])
        return [core for core in wanted if 0 <= core < max(cores, 1)][: self.sure_cores]


class Runner(Protocol):
    """One way to run one kernel."""

    @property
    def rounds(self) -> bool:
        """Whether floats are rounded to their dtypes. That decides the tolerance."""

    def run(self, sizes: Bindings, memory: Memory, listener: Listener | None = None) -> Outputs:
        """Runs it. Raises IllFormedError for a fault that stops the run, and CannotRunError where we cannot tell."""
