"""The unified buffer: slots of bytes, and the queues and buffers that hand them out."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from ascir_dump.interpreter.arithmetic import Array
from ascir_dump.interpreter.generated.errors import CodeError, KernelFaultError
from ascir_dump.interpreter.generated.machine.core import Core
from ascir_dump.interpreter.generated.machine.tensors import BLOCK, Element, Extents, Tensor, reach, round_up, view

ELEMENTS_A_STEP = 4096
READABLE_BEYOND = 512
"""The bytes after a slot that are held with it. A register is loaded whole, wherever its tensor ends."""

_FORGIVEN = BLOCK  # real slots count the padding of their last row, and the formulas in the comments do not
_MOST_BYTES = 2**24  # of one core: far more than any UB
_MOST_RESERVED = 2**25  # of all the cores that run as one
_MOST_SLOTS = 64


class Slot:
    """While it is free, it reads as junk. Its contents come back with AllocTensor, which cached loads rely on."""

    in_ub = True

    def __init__(self, core: Core, owner: str, size: int) -> None:
        self.core = core
        self.owner = owner
        self.size = size
        self.is_free = False
        self.reused_at: tuple[int, int] | None = None
        """The offset of an operand that a reduce may have used as scratch, and the line of that reduce."""
        self._bytes = self._junk(size + READABLE_BEYOND)

    def _junk(self, size: int) -> Array:
        junk = np.empty((self.core.width or 1, size), np.uint8)
        junk.fill(self.core.chip.junk)
        return junk

    @property
    def bytes(self) -> Array:
        """A row for each core."""
        return self._junk(self._bytes.shape[1]) if self.is_free else self._bytes

    def read(self, start: Tensor, shape: Extents, strides: Extents | None) -> Array:
        memory, end = self.bytes, self.end_of(start, shape, strides, "reads")
        if self.reused_at and self.reused_at[0] == start.offset:
            warning = f"reads again what the reduce at line {self.reused_at[1]} may have used as scratch"
            self.core.chip.warnings.setdefault(self.core.line, warning)
        if end > memory.shape[1]:
            memory = np.concatenate([memory, self._junk(round_up(end - memory.shape[1], BLOCK))], axis=1)
        return self._view(memory, start, shape, strides)

    def write(self, start: Tensor, values: Array, shape: Extents, strides: Extents | None) -> None:
        if self.reused_at and self.reused_at[0] == start.offset:
            self.reused_at = None
        same_for_all_cores = self.core.width and values.ndim == len(shape)
        self.writable(start, shape, strides)[...] = values[..., None] if same_for_all_cores else values

    def writable(self, start: Tensor, shape: Extents, strides: Extents | None) -> Array:
        self.end_of(start, shape, strides, "writes")
        return self._view(self.bytes, start, shape, strides)

    def _view(self, memory: Array, start: Tensor, shape: Extents, strides: Extents | None) -> Array:
        if self.core.width:
            apart = memory.shape[1] // start.element.size
            shape, strides = (*shape, self.core.width), (*((1,) if strides is None else strides), apart)
        return view(memory, start.offset, start.element, shape, strides)

    def refuse_overrun(self, end: int, verb: str) -> None:
        if end > self.size + _FORGIVEN:
            raise KernelFaultError(f"{verb} {end - self.size:,} B beyond the end of {self}")

    def refuse_start(self, offset: int, verb: str, alignment: int = BLOCK) -> None:
        if offset < 0:
            raise KernelFaultError(f"{verb} {-offset:,} B before the start of {self}")
        if offset % alignment:
            raise KernelFaultError(f"{verb} at byte {offset:,} of {self.owner}, which is not {BLOCK}-byte aligned")

    def end_of(self, start: Tensor, shape: Extents, strides: Extents | None, verb: str) -> int:
        """Of a legal access. A read may run on beyond the slot, and a single element needs no alignment."""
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
    """A tensor's size runs to the end of its slot."""
    return int(max(slot_of(tensor).size - tensor.offset, 0) // tensor.element.size)


def clobber_scratch(scratch: Tensor, operands: Sequence[Tensor]) -> None:
    """How much of its scratch a routine uses is unknown, so only the start goes. A reduce's result may lie there."""
    slot = slot_of(scratch)
    if all(operand.storage is not slot for operand in operands):
        slot.bytes[:, scratch.offset : scratch.offset + BLOCK] = slot.core.chip.junk


class Queue:
    """A TQue or a TQueBind. A TBuf is one with a single slot, which is never free."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.slots: list[Slot] = []
        self._next = 0
        self._queued: deque[Tensor] = deque()

    def reserve(self, core: Core, size: int, slots: int | None) -> None:
        size, count = round_up(size, BLOCK), 1 if slots is None else slots
        core.ub_bytes += size * count
        if core.ub_bytes * (core.width or 1) > _MOST_RESERVED or count > _MOST_SLOTS:
            raise CodeError(f"it reserves {count:,} × {size:,} B for {self.name}, which no UB has room for")
        core.chip.spend(size * count // (16 * ELEMENTS_A_STEP))
        self.slots = [Slot(core, self.name, size) for _ in range(count)]
        for slot in self.slots:
            slot.is_free = slots is not None

    def whole(self, element: Element) -> Tensor:
        if not self.slots:
            raise KernelFaultError(f"uses {self.name}, which InitBuffer has given no memory")
        return Tensor(self.slots[0], 0, element)

    def allocate(self, element: Element) -> Tensor:
        for _ in self.slots:
            slot, self._next = self.slots[self._next], (self._next + 1) % len(self.slots)
            if slot.is_free:
                slot.is_free = False
                return Tensor(slot, 0, element)
        raise KernelFaultError(f"finds no free slot in {self.name}, which has {len(self.slots)}")

    def push(self, tensor: Tensor) -> None:
        self._own(tensor, "queues")
        self._queued.append(tensor)

    def pop(self, element: Element) -> Tensor:
        if not self._queued:
            raise KernelFaultError(f"takes a tensor from {self.name}, which is empty")
        return self._queued.popleft().retyped(element)

    def free(self, tensor: Tensor) -> None:
        self._own(tensor, "frees").is_free = True

    def _own(self, tensor: Tensor, verb: str) -> Slot:
        if (slot := slot_of(tensor)) not in self.slots:
            raise KernelFaultError(f"{verb} a slot of {slot.owner} in {self.name}")
        return slot
