"""The unified buffer: the slots of bytes that queues and buffers hand out."""

import math
from collections.abc import Sequence

import numpy as np

from ascir_dump.engines import Array
from ascir_dump.engines.cpp.machine.core import Core
from ascir_dump.engines.cpp.machine.tensors import BLOCK, Extents, Storage, Tensor, reach, round_up, view
from ascir_dump.errors import KernelFaultError

ELEMENTS_A_STEP = 4096
READABLE_BEYOND = 512
"""The bytes after a slot that are held with it. A register is loaded whole, wherever its tensor ends."""

_MOST_BYTES = 2**24  # of one core: far more than any UB


class Slot(Storage):
    """One slot of a queue. It reads as junk while free; AllocTensor brings its contents back for cached loads."""

    def __init__(self, core: Core, owner: str, size: int) -> None:
        self.core = core
        self.owner = owner
        self.size = size
        self.is_free = True
        self.reused_at: tuple[int, int] | None = None
        """The offset of an operand that a reduce may have used as scratch, and the line of that reduce."""
        self._bytes = self._junk(size + READABLE_BEYOND)

    def _junk(self, size: int) -> Array:
        junk = np.empty((self.core.width or 1, size), np.uint8)
        junk.fill(self.core.chip.junk)
        return junk

    @property
    def bytes(self) -> Array:
        """Its bytes, with a row for each core."""
        return self._junk(self._bytes.shape[1]) if self.is_free else self._bytes

    def read(self, start: Tensor, shape: Extents, strides: Extents) -> Array:
        memory, end = self.bytes, self.end_of(start, shape, strides, "reads")
        if self.reused_at and self.reused_at[0] == start.offset:
            warning = f"reads again what the reduce at line {self.reused_at[1]} may have used as scratch"
            self.core.chip.warnings.setdefault(self.core.line, warning)
        if end > memory.shape[1]:
            memory = np.concatenate([memory, self._junk(round_up(end - memory.shape[1], BLOCK))], axis=1)
        return self._view(memory, start, shape, strides)

    def write(self, start: Tensor, values: Array, shape: Extents, strides: Extents) -> None:
        if self.reused_at and self.reused_at[0] == start.offset:
            self.reused_at = None
        same_for_all_cores = self.core.width and values.ndim == len(shape)
        self.writable(start, shape, strides)[...] = values[..., None] if same_for_all_cores else values

    def writable(self, start: Tensor, shape: Extents, strides: Extents) -> Array:
        self.end_of(start, shape, strides, "writes")
        return self._view(self.bytes, start, shape, strides)

    def _view(self, memory: Array, start: Tensor, shape: Extents, strides: Extents) -> Array:
        if self.core.width:
            apart = memory.shape[1] // start.element.size
            shape, strides = (*shape, self.core.width), (*strides, apart)
        return view(memory, start, shape, strides)

    def refuse_overrun(self, end: int, verb: str) -> None:
        if end > self.size:
            raise KernelFaultError(f"{verb} {end - self.size:,} B beyond the end of {self}")

    def refuse_start(self, offset: int, verb: str, alignment: int = BLOCK) -> None:
        if offset < 0:
            raise KernelFaultError(f"{verb} {-offset:,} B before the start of {self}")
        if offset % alignment:
            raise KernelFaultError(f"{verb} at byte {offset:,} of {self.owner}, which is not {BLOCK}-byte aligned")

    def end_of(self, start: Tensor, shape: Extents, strides: Extents, verb: str) -> int:
        """Checks an access, and gives its end. A read may run beyond the slot, and one element needs no alignment."""
        offset: int = start.offset
        if offset % BLOCK or offset < 0:
            self.refuse_start(offset, verb, BLOCK if shape else 1)
        end = offset + reach(shape, strides) * start.element.size
        if end > self.size and (verb == "writes" or end > _MOST_BYTES):
            self.refuse_overrun(end, verb)
        if (elements := math.prod(shape)) > ELEMENTS_A_STEP:
            if elements > _MOST_BYTES:
                raise KernelFaultError(f"{verb} {elements:,} elements in {self}")
            self.core.chip.spend(elements // ELEMENTS_A_STEP)
        return end

    def __str__(self) -> str:
        return f"its {self.size:,} B of {self.owner}"


def slot_of(tensor: Tensor) -> Slot:
    if not isinstance(tensor.storage, Slot):
        raise KernelFaultError("takes a tensor that has no memory in UB")
    return tensor.storage


def elements_to_end(tensor: Tensor) -> int:
    """The size of a tensor, which runs to the end of its slot."""
    return int(max(slot_of(tensor).size - tensor.offset, 0) // tensor.element.size)


def clobber_scratch(scratch: Tensor, operands: Sequence[Tensor]) -> None:
    """Spoils the start of the scratch, unless a result lies there. How much of it a routine uses is unknown."""
    slot = slot_of(scratch)
    if all(operand.storage is not slot for operand in operands):
        slot.bytes[:, scratch.offset : scratch.offset + BLOCK] = slot.core.chip.junk
