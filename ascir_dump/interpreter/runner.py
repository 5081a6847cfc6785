"""What all engines have in common: a kernel takes sizes and buffers, and leaves cells in other buffers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from ascir_dump.expr import Bindings
from ascir_dump.interpreter.arithmetic import Array
from ascir_dump.interpreter.memory import Cells, Memory, Port, Write, cells_by_port, values_at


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
        """Those of these cells that it can be asked for at a fair cost."""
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


class Runner(Protocol):
    """One way to run one kernel. Any runner can be compared with any other."""

    @property
    def name(self) -> str:
        """The link of the chain that it stands for, such as "logical" or "tiled"."""

    @property
    def rounds(self) -> bool:
        """Whether floats are rounded to their dtypes. That decides the tolerance."""

    def run(self, sizes: Bindings, memory: Memory) -> Outputs:
        """It raises IllFormedError for a fault that stops the run, and CannotRunError where we cannot tell."""
