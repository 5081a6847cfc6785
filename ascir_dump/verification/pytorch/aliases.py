"""Whether a kernel that writes the memory which it reads can destroy a cell before its last use.

A kernel goes tile by tile, on many cores. So only the step that writes a cell can be sure to read it in time.
"""

import math
from typing import NamedTuple

import numpy as np

from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.memory import Strided, addresses, indexes_at, span
from ascir_dump.verification.pytorch.script import Script, ScriptNode

_MOST_ADDRESSES = 2**22


class Access(NamedTuple):
    """A Load or a Store, with its place counted from the start of the memory."""

    node: ScriptNode
    axes: tuple[str, ...]
    place: Strided

    @property
    def steps(self) -> tuple[int, dict[str, int]]:
        moving = zip(self.axes, self.place.strides, strict=True)
        return self.place.offset, {axis: stride for axis, stride in moving if stride}


def overtakes(store: Access, load: Access, script: Script) -> bool:
    first, second = (script.programs.index(access.node.program) for access in (load, store))
    (low, high), (start, end) = span(load.place), span(store.place)
    if first < second or high < start or end < low or (first == second and load.steps == store.steps):
        return False
    read = load.place.distinct
    if math.prod(read.shape) <= _MOST_ADDRESSES:
        return _meets(store, load, read, first == second)
    corner = max(int(_MOST_ADDRESSES ** (1 / len(read.shape))), 1)
    if _meets(store, load, read._replace(shape=tuple(min(n, corner) for n in read.shape)), first == second):
        return True
    names = f"`{store.node.name}` and `{load.node.name}`"
    raise CannotRunError(f"{names} share memory, and are too large to tell whether they share cells")


def _meets(store: Access, load: Access, read: Strided, in_one_graph: bool) -> bool:
    """Whether one of these cells is written, by another step than the one that reads it."""
    written_at, clash = indexes_at(store.place, addresses(read))
    if not in_one_graph:
        return bool(clash.any())
    read_at = dict(zip(load.axes, np.indices(read.shape, sparse=True), strict=True))
    same_step = np.ones(clash.shape, np.bool_)
    for axis, index in zip(store.axes, written_at, strict=True):
        if (axis in load.steps[1]) != (axis in store.steps[1]):
            return bool(clash.any())
        if axis in store.steps[1]:
            same_step &= index == read_at[axis]
    return bool((clash & ~same_step).any())
