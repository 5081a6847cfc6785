"""The registers and masks of a vector function.

A loop there runs all of its trips at once where it can. A register then has a leading dimension for each loop.
The dimension before its lanes is for the cores that run as one.
"""

from typing import Any

import numpy as np

from ascir_dump.engines import Array
from ascir_dump.engines.cpp.machine.tensors import BLOCK, Element, Tensor
from ascir_dump.engines.cpp.machine.ub import Slot, slot_of
from ascir_dump.errors import require

REGISTER = 256
"""The bytes of a register, and the bits of a mask."""


class Register:
    __slots__ = ("_cell", "element")

    def __init__(self, element: Element, cell: list[Array]) -> None:
        """A view of the one array that `cell` holds. A reference of another type shares the cell."""
        self.element = element
        self._cell = cell

    def retyped(self, element: Element) -> "Register":
        return Register(element, self._cell)

    def lanes(self, dtype: np.dtype[Any]) -> Array:
        return self._cell[0].view(dtype)

    def set(self, lanes: Array) -> None:
        require(lanes.ndim and lanes.shape[-1] * lanes.itemsize == REGISTER)
        self._cell[0] = np.ascontiguousarray(lanes)

    def keep_last_trip(self) -> None:
        self._cell[0] = _last_trip(self._cell[0])


class Mask:
    """A mask register. An element at byte p of a register is active if bit p is set."""

    __slots__ = ("_lanes", "is_full")

    def __init__(self, lanes: Array) -> None:
        self.set(lanes)

    def set(self, lanes: Array) -> None:
        """Takes a truth value for each element, of whatever width fills the register."""
        self._lanes = lanes
        self.is_full = bool(lanes.all())

    def lanes(self, size: int) -> Array:
        """Which elements of that many bytes are active."""
        width = REGISTER // self._lanes.shape[-1]
        if size >= width:
            return self._lanes[..., :: size // width]
        finer = np.zeros((*self._lanes.shape[:-1], REGISTER // size), np.bool_)
        finer[..., :: width // size] = self._lanes
        return finer

    def covers(self, size: int) -> bool:
        """Whether all elements of that many bytes are active."""
        return self.is_full and size * self._lanes.shape[-1] >= REGISTER

    def keep_last_trip(self) -> None:
        self.set(_last_trip(self._lanes))


def _last_trip(lanes: Array) -> Array:
    return np.asarray(lanes[(-1,) * (lanes.ndim - 2)])


def load(source: Tensor, size: int, aligned: bool = True) -> Array:
    """Reads that many bytes from the address of each trip. Far beyond a slot, all reads find the same junk."""
    slot, offsets = slot_of(source), np.asarray(source.offset, np.int64)
    _refuse_starts(slot, offsets, "loads a register", aligned)
    windows = _windows(slot, size)
    return np.asarray(windows[np.minimum(offsets, len(windows) - 1)[None]][0])


def store(to: Tensor, lanes: Array, active: Array, aligned: bool = True) -> None:
    """Writes the active lanes of each trip, in the order of the trips."""
    slot, offsets, size = slot_of(to), np.asarray(to.offset, np.int64), lanes.itemsize
    _refuse_starts(slot, offsets, "stores a register", aligned)
    slot.reused_at = None
    if active.all() and lanes.shape[:-2] == offsets.shape:
        slot.refuse_overrun(int(offsets.max()) + lanes.shape[-1] * size, "writes")
        _windows(slot, lanes.shape[-1] * size)[offsets] = np.ascontiguousarray(lanes).view(np.uint8)
        return
    elements = slot.bytes.view(lanes.dtype)
    places = offsets[..., None, None] // size + np.arange(lanes.shape[-1])
    cores, positions, lanes, active = np.broadcast_arrays(np.arange(len(elements))[:, None], places, lanes, active)
    if (positions := positions[active]).size:
        slot.refuse_overrun((int(positions.max()) + 1) * size, "writes")
        elements[cores[active], positions] = lanes[active]


def _windows(slot: Slot, size: int) -> Array:
    """A view of the slot that has, for each address and each core, the bytes from there on."""
    memory = slot.bytes
    cores, length = memory.shape
    return np.ndarray((length - size + 1, cores, size), np.uint8, memory, 0, (1, length, 1))


def _refuse_starts(slot: Slot, offsets: Array, verb: str, aligned: bool) -> None:
    bits = int(np.bitwise_or.reduce(offsets, axis=None))
    if bits < 0 or (aligned and bits % BLOCK):
        for offset in offsets.flat:
            slot.refuse_start(int(offset), verb, BLOCK if aligned else 1)
