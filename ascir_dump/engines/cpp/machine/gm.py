"""Global memory: the kernel's inputs, which come from any source, and the buffers that it writes."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ascir_dump.engines import REAL, Array, Memory, Port, Strided
from ascir_dump.engines.cpp.machine.core import OutOfStepError
from ascir_dump.engines.cpp.machine.tensors import PACKED, Extents, Storage, Tensor, element, reach, view
from ascir_dump.engines.memory import BadReadError, Place
from ascir_dump.errors import CodeError, KernelFaultError

WORKSPACE_BYTES = 2**28
"""The size that we give each workspace tensor, and the most that is read back from any buffer."""

WORKSPACE = Port("workspace", "workspace")
"""The port of all the workspace's tensors. A write's place is counted from the start of its own tensor."""

Recorder = Callable[[Port, Strided, Array], None]


class Argument(NamedTuple):
    """One input or output of the entry."""

    port: Port
    dtype: str
    elements: int | None
    """Its length, or None if the graph does not show where it ends."""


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


class Input(Storage):
    in_ub = False

    def __init__(self, argument: Argument, memory: Memory) -> None:
        self.argument = argument
        self.memory = memory

    def read(self, start: Tensor, shape: Extents, strides: Extents) -> Array:
        return self._at(start, _place(self.argument, start, shape, strides, "reads"))

    def pick(self, start: Tensor, positions: Array) -> Array:
        """Reads scattered elements of what may be a very large table."""
        low, high = int(positions.min()), int(positions.max())
        first = _place(self.argument, start[low], (high - low + 1,), PACKED, "reads").offset
        return self._at(start, positions.astype(np.int64) + (first - low))

    def _at(self, start: Tensor, place: Place) -> Array:
        port, dtype, _ = self.argument
        try:
            values = self.memory(port).read(place)
        except BadReadError as error:
            raise KernelFaultError(error.of(port)) from None
        return REAL.convert(values, dtype).view(start.element.numpy)

    def write(self, start: Tensor, values: Array, shape: Extents, strides: Extents) -> None:
        raise KernelFaultError(f"writes to {self.argument.port}, which is an input")


class _Written(Storage):
    """The bytes of a buffer that the kernel writes. Most are never read back, so they are laid out only on demand."""

    in_ub = False

    def __init__(self, junk: int) -> None:
        self.junk = junk
        self._pending: list[tuple[Tensor, Extents, Extents, Array]] = []
        self._bytes: Array = np.empty(0, np.uint8)

    def read(self, start: Tensor, shape: Extents, strides: Extents) -> Array:
        end = max([_end(start, shape, strides), *(_end(at, extents, steps) for at, extents, steps, _ in self._pending)])
        if end > self._bytes.size:
            if end > WORKSPACE_BYTES:
                raise CodeError(f"it reads back from a buffer of {end:,} B, which is too large for us")
            grown = np.full(min(max(end, 2 * self._bytes.size), WORKSPACE_BYTES), self.junk, np.uint8)
            grown[: self._bytes.size] = self._bytes
            self._bytes = grown
        for at, extents, steps, values in self._pending:
            view(self._bytes, at, extents, steps)[...] = values
        self._pending.clear()
        return view(self._bytes, start, shape, strides)

    def write(self, start: Tensor, values: Array, shape: Extents, strides: Extents) -> None:
        self._pending.append((start, shape, strides, values))


def _end(start: Tensor, shape: Extents, strides: Extents) -> int:
    return int(start.offset + reach(shape, strides) * start.element.size)


class Output(_Written):
    def __init__(self, argument: Argument, junk: int, record: Recorder) -> None:
        super().__init__(junk)
        self.argument = argument
        self.record = record

    def read(self, start: Tensor, shape: Extents, strides: Extents) -> Array:
        _place(self.argument, start, shape, strides, "reads")
        return super().read(start, shape, strides)

    def write(self, start: Tensor, values: Array, shape: Extents, strides: Extents) -> None:
        if values.ndim > len(shape):
            raise OutOfStepError("the cores write the same cells")
        place, values = _place(self.argument, start, shape, strides, "writes"), np.copy(values)
        super().write(start, values, shape, strides)
        self.record(self.argument.port, place, values.view(element(self.argument.dtype).numpy))


class Workspace(Storage):
    """The workspace. Its tensors lie one after another; those that we lay out are far apart, each with own bytes."""

    in_ub = False

    def __init__(self, size: int, junk: int, record: Recorder) -> None:
        self.record = record
        self.size = size
        self._tensors: dict[int, _Written] = defaultdict(lambda: _Written(junk))

    def read(self, start: Tensor, shape: Extents, strides: Extents) -> Array:
        return self._find(start, shape, strides, "reads").read(shape, strides)

    def write(self, start: Tensor, values: Array, shape: Extents, strides: Extents) -> None:
        start, values = self._find(start, shape, strides, "writes"), values.copy()
        start.write(values, shape, strides)
        self.record(WORKSPACE, Strided(start.offset // start.element.size, tuple(shape), tuple(strides)), values)

    def _find(self, start: Tensor, shape: Extents, strides: Extents, verb: str) -> Tensor:
        end = _end(start, shape, strides)
        if start.offset < 0 or end > self.size:
            byte = start.offset if start.offset < 0 else end - 1
            raise KernelFaultError(f"{verb} byte {byte:,} of the workspace, which has {self.size:,}")
        number, offset = divmod(start.offset, WORKSPACE_BYTES)
        return Tensor(self._tensors[number], offset, start.element)
