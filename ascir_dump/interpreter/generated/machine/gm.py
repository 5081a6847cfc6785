"""Global memory: the kernel's inputs, which come from any source, and the buffers that it writes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ascir_dump.interpreter.arithmetic import REAL, Array
from ascir_dump.interpreter.generated.errors import CodeError, KernelFaultError
from ascir_dump.interpreter.generated.machine.lockstep import OutOfStepError
from ascir_dump.interpreter.generated.machine.tensors import PACKED, Extents, Tensor, element, reach, view
from ascir_dump.interpreter.memory import BadReadError, Memory, Place, Port, Strided

WORKSPACE_BYTES = 2**28
"""The size that we give each workspace tensor, and the most that is read back from any buffer."""

WORKSPACE = Port("workspace", "workspace")
"""All of its tensors. A write's place is counted from the start of its own."""

Recorder = Callable[[Port, Strided, Array], None]


class Argument(NamedTuple):
    """One input or output of the entry."""

    port: Port
    dtype: str
    elements: int | None
    """None: the graph does not show where it ends."""


def _place(argument: Argument, start: Tensor, shape: Extents, strides: Extents, verb: str) -> Strided:
    size, port = element(argument.dtype).size, argument.port
    if start.element.size != size or start.offset % size:
        raise KernelFaultError(f"{verb} {port} as {start.element.dtype}, and it holds {argument.dtype}")
    first = start.offset // size
    last = first + reach(shape, strides) - 1
    if first < 0:
        raise KernelFaultError(f"{verb} element {first:,} of {port}, before its start")
    if argument.elements is not None and last >= argument.elements:
        raise KernelFaultError(f"{verb} element {last:,} of {port}, which has {argument.elements:,}")
    return Strided(first, tuple(shape), tuple(strides))


class Input:
    in_ub = False

    def __init__(self, argument: Argument, memory: Memory) -> None:
        self.argument = argument
        self.memory = memory

    def read(self, start: Tensor, shape: Extents, strides: Extents) -> Array:
        return self._at(start, _place(self.argument, start, shape, strides, "reads"))

    def pick(self, start: Tensor, positions: Array) -> Array:
        """Scattered elements of what may be a very large table."""
        low, high = int(positions.min()), int(positions.max())
        first = _place(self.argument, start[low], (high - low + 1,), PACKED, "reads").offset
        return self._at(start, positions.astype(np.int64) + (first - low))

    def _at(self, start: Tensor, place: Place) -> Array:
        port, dtype, _ = self.argument
        try:
            values = self.memory(port).read(place)
        except BadReadError as error:
            raise KernelFaultError(f"reads, of {port}, {error}") from None
        return REAL.convert(values, dtype).view(start.element.numpy)

    def write(self, start: Tensor, values: Array, shape: Extents, strides: Extents) -> None:
        raise KernelFaultError(f"writes to {self.argument.port}, which is an input")


class _Contents:
    """The bytes of a buffer that the kernel writes. Most are never read back, so they are laid out only on demand."""

    def __init__(self, junk: int) -> None:
        self.junk = junk
        self.pending: list[tuple[Tensor, Array, Extents, Extents]] = []
        self.end = 0
        self._bytes: Array = np.empty(0, np.uint8)

    def extend_to(self, start: Tensor, shape: Extents, strides: Extents) -> None:
        self.end = max(self.end, start.offset + reach(shape, strides) * start.element.size)

    def read(self, start: Tensor, shape: Extents, strides: Extents) -> Array:
        self.extend_to(start, shape, strides)
        if self.end > self._bytes.size:
            if self.end > WORKSPACE_BYTES:
                raise CodeError(f"it reads back from a buffer of {self.end:,} B, which is too large for us")
            grown = np.full(min(max(self.end, 2 * self._bytes.size), WORKSPACE_BYTES), self.junk, np.uint8)
            grown[: self._bytes.size] = self._bytes
            self._bytes = grown
        for at, values, extents, steps in self.pending:
            view(self._bytes, at.offset, at.element, extents, steps)[...] = values
        self.pending.clear()
        return view(self._bytes, start.offset, start.element, shape, strides)

    def write(self, start: Tensor, values: Array, shape: Extents, strides: Extents) -> None:
        self.extend_to(start, shape, strides)
        self.pending.append((start, values, shape, strides))


class Output:
    in_ub = False

    def __init__(self, argument: Argument, junk: int, record: Recorder) -> None:
        self.argument = argument
        self.record = record
        self._contents = _Contents(junk)

    def read(self, start: Tensor, shape: Extents, strides: Extents) -> Array:
        _place(self.argument, start, shape, strides, "reads")
        return self._contents.read(start, shape, strides)

    def write(self, start: Tensor, values: Array, shape: Extents, strides: Extents) -> None:
        if values.ndim > len(shape):
            raise OutOfStepError("the cores write the same cells")
        place, values = _place(self.argument, start, shape, strides, "writes"), np.copy(values)
        self._contents.write(start, values, shape, strides)
        self.record(self.argument.port, place, values.view(element(self.argument.dtype).numpy))


class Workspace:
    """Its tensors lie one after another. Those that we lay out are far apart, so each has contents of its own."""

    in_ub = False

    def __init__(self, size: int, junk: int, record: Recorder) -> None:
        self.record = record
        self.size = size
        self.junk = junk
        self._tensors: dict[int, _Contents] = {}

    def read(self, start: Tensor, shape: Extents, strides: Extents) -> Array:
        contents, start = self._find(start, shape, strides, "reads")
        return contents.read(start, shape, strides)

    def write(self, start: Tensor, values: Array, shape: Extents, strides: Extents) -> None:
        contents, start = self._find(start, shape, strides, "writes")
        values = values.copy()
        contents.write(start, values, shape, strides)
        self.record(WORKSPACE, Strided(start.offset // start.element.size, tuple(shape), tuple(strides)), values)

    def _find(self, start: Tensor, shape: Extents, strides: Extents, verb: str) -> tuple[_Contents, Tensor]:
        end = start.offset + reach(shape, strides) * start.element.size
        if start.offset < 0 or end > self.size:
            byte = start.offset if start.offset < 0 else end - 1
            raise KernelFaultError(f"{verb} byte {byte:,} of the workspace, which has {self.size:,}")
        number, offset = divmod(start.offset, WORKSPACE_BYTES)
        if number not in self._tensors:
            self._tensors[number] = _Contents(self.junk)
        return self._tensors[number], Tensor(self, offset, start.element)
