"""Global memory: flat buffers, the places in them that a node touches, and the cells that a run has written."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np

from ascir_dump.engines.arithmetic import Array, widened
from ascir_dump.errors import CannotRunError


class Port(NamedTuple):
    """One buffer: an input or output by its number, or a Workspace by its name."""

    kind: Literal["in", "out", "workspace"]
    key: int | str

    def __str__(self) -> str:
        return f"Workspace `{self.key}`" if self.kind == "workspace" else f"{self.kind}{self.key}"


class Strided(NamedTuple):
    """A regular place in a buffer: element `i` of an array of this shape lies at `offset + i · strides`."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def distinct(self) -> "Strided":
        """The same cells, with one element along each dimension whose stride is 0."""
        shape = tuple(n if stride else 1 for n, stride in zip(self.shape, self.strides, strict=True))
        return self._replace(shape=shape)

    @property
    def is_in_c_order(self) -> bool:
        dims = zip(self.shape, self.strides, dense(self.shape).strides, strict=True)
        return all(extent == 1 or stride == packed for extent, stride, packed in dims)


Place = Strided | Array
"""Where the elements of an array lie in a buffer: by strides, or as the address of each."""


def dense(shape: tuple[int, ...]) -> Strided:
    """All of a buffer, in C order."""
    return Strided(0, shape, tuple(math.prod(shape[dim + 1 :]) for dim in range(len(shape))))


def addresses(place: Place) -> Array:
    if not isinstance(place, Strided):
        return place
    found = np.full((1,) * len(place.shape), place.offset)
    for dim, (extent, stride) in enumerate(zip(place.shape, place.strides, strict=True)):
        if extent != 1:
            found = found + along(np.arange(extent) * stride, dim, len(place.shape))
    return found


def along(values: Array, dim: int, rank: int) -> Array:
    """A list of values as an array of that rank, which varies in one dimension."""
    return values.reshape((1,) * dim + (-1,) + (1,) * (rank - dim - 1))


def span(place: Place) -> tuple[int, int]:
    """The lowest and the highest address."""
    if not isinstance(place, Strided):
        return int(place.min()), int(place.max())
    low = high = place.offset
    for extent, stride in zip(place.shape, place.strides, strict=True):
        if stride > 0:
            high += (extent - 1) * stride
        else:
            low += (extent - 1) * stride
    return low, high


def is_one_to_one(place: Strided) -> bool:
    """Whether each stride clears all that the smaller ones reach, so that no two elements share a cell."""
    reach = 0
    for stride, extent in sorted(zip(map(abs, place.strides), place.shape, strict=True)):
        if extent > 1 and stride <= reach:
            return False
        reach += (extent - 1) * stride
    return True


def indexes_at(place: Strided, wanted: Array) -> tuple[list[Array], Array]:
    """Finds the element at each address. Gives its index in each dimension, and a mask of those that exist."""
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


def view(cells: Array, place: Strided) -> Array:
    size = cells.itemsize
    return np.ndarray(place.shape, cells.dtype, cells, place.offset * size, [stride * size for stride in place.strides])


class BadReadError(Exception):
    """A read of cells that are not there. Its arguments say which cells those are, and what is wrong."""

    def of(self, buffer: object) -> str:
        return f"reads {self.args[0]} of {buffer}, {self.args[1]}"


class Source(Protocol):
    def read(self, place: Place) -> Array: ...


Memory = Callable[[Port], Source]


class Buffer:
    """Cells that are all there, as a user's input is."""

    def __init__(self, cells: Array) -> None:
        self.cells = np.ascontiguousarray(cells).reshape(-1)

    def read(self, place: Place) -> Array:
        low, high = span(place)
        if low < 0 or high >= self.cells.size:
            raise BadReadError(f"element {low if low < 0 else high:,}", f"which has {self.cells.size:,}")
        return view(self.cells, place) if isinstance(place, Strided) else self.cells[place]


class Table(Buffer):
    """An endless input, which repeats its cells. So a seeded input needs no memory, however large it is."""

    def read(self, place: Place) -> Array:
        low, high = span(place)
        if low >= 0 and high < self.cells.size and isinstance(place, Strided):
            return view(self.cells, place)
        if isinstance(place, Strided) and place.strides[-1:] == (1,) and place.shape[-1] <= self.cells.size:
            starts = addresses(Strided(place.offset, place.shape[:-1], place.strides[:-1])) % self.cells.size
            return np.asarray(view(self._twice, Strided(0, (self.cells.size, place.shape[-1]), (1, 1)))[starts])
        return np.asarray(self.cells[addresses(place) % self.cells.size])

    @cached_property
    def _twice(self) -> Array:
        """Its cells twice over, so that a row that wraps around lies in one piece."""
        return np.tile(self.cells, 2)


class Write(NamedTuple):
    """What one Store, or one call of it, writes. `values` may have 1 in a dimension in which they do not vary."""

    node: int
    """The Store, or NO_NODE where no graph has written it."""
    port: Port
    place: Place
    values: Array


NO_NODE = -1


def whole_buffer(port: Port, values: Array) -> Write:
    return Write(NO_NODE, port, dense((values.size,)), values.ravel())


class Written(Buffer):
    """A buffer that Stores fill, wholly or in part."""

    def __init__(self, writes: Sequence[Write], size: int = 0) -> None:
        """Lays the writes out in a buffer of at least `size` cells. They must not start below 0."""
        size = max([size, *(span(write.place)[1] + 1 for write in writes)])
        self.mask: Array | None = None
        """Which cells are written, or None if all are."""
        if len(writes) == 1 and _fills(writes[0], size):
            super().__init__(writes[0].values)
            return
        super().__init__(np.zeros(size, writes[0].values.dtype))
        self.mask = written_mask(writes, size)
        for write in writes:
            if isinstance(write.place, Strided) and is_one_to_one(write.place):
                view(self.cells, write.place)[...] = write.values
            else:
                self.cells[addresses(write.place)] = write.values

    def read(self, place: Place) -> Array:
        values = super().read(place)
        if self.mask is not None and not (written := Buffer(self.mask).read(place)).all():
            raise BadReadError(f"element {addresses(place)[~written].flat[0]:,}", "but nothing has written it")
        return values


def written_mask(writes: Sequence[Write], size: int) -> Array:
    """Which cells of a buffer of that size they write."""
    mask = np.zeros(size, np.bool_)
    for write in writes:
        if isinstance(write.place, Strided):
            view(mask, write.place)[...] = True
        else:
            mask[write.place] = True
    return mask


def _fills(write: Write, size: int) -> bool:
    """Whether its values, in C order, are the whole buffer."""
    place = write.place
    if not isinstance(place, Strided) or place.offset or write.values.shape != place.shape or write.values.size != size:
        return False
    return place.is_in_c_order


class Cells(NamedTuple):
    """What some writes leave in one buffer, in the order of the addresses."""

    addresses: Array
    values: Array
    nodes: Array
    """The Store that wrote each last."""


def cells_by_port(writes: Iterable[Write]) -> dict[Port, Cells]:
    parts: dict[Port, list[tuple[Array, Array, int]]] = {}
    for write in writes:
        where, values = addresses(write.place), write.values
        if values.shape != where.shape:
            where, values = np.broadcast_arrays(where, values)
        parts.setdefault(write.port, []).append((where.ravel(), values.ravel(), write.node))
    return {port: last_writes(of_port) for port, of_port in parts.items()}


def last_writes(parts: list[tuple[Array, Array, int]]) -> Cells:
    if len(parts) == 1:
        where, values, nodes = parts[0][0], parts[0][1], np.broadcast_to(parts[0][2], parts[0][0].shape)
    else:
        where, values = (np.concatenate(arrays) for arrays in zip(*(part[:2] for part in parts), strict=True))
        nodes = np.repeat([part[2] for part in parts], [part[0].size for part in parts])
    if (where[1:] > where[:-1]).all():
        return Cells(where, values, nodes)
    distinct, from_the_end = np.unique(where[::-1], return_index=True)
    return Cells(distinct, values[::-1][from_the_end], nodes[::-1][from_the_end])


def values_at(cells: Cells, wanted: Array) -> tuple[Array, Array]:
    """The values at these addresses, and which of those are written."""
    positions = np.minimum(np.searchsorted(cells.addresses, wanted), cells.addresses.size - 1)
    return cells.values[positions], cells.addresses[positions] == wanted


class Cell(NamedTuple):
    address: int
    found: float | None
    """The value of the run, or None if it has not written the cell."""
    expected: float | None
    """The value of the reference, or None if the cell should not be written."""
    store: int | None


class Mismatch(NamedTuple):
    """The cells of one buffer that were compared. Some of them differ."""

    port: Port
    found: Cells
    expected: Array
    written: Array
    """Which of them the run has written."""
    due: Array
    """Which of them the reference has."""
    wrong: Array
    shape: tuple[int, ...] = ()
    """The shape of the buffer, where that is known."""

    @property
    def first(self) -> Cell:
        return self._cell(int(self.wrong.argmax()))

    @property
    def worst(self) -> Cell:
        """A cell that only one side writes, or else the one that is furthest off."""
        if (misplaced := self.written != self.due).any():
            return self._cell(int(misplaced.argmax()))
        at = np.flatnonzero(self.wrong)
        with np.errstate(all="ignore"):
            gaps = np.abs(self.found.values[at].astype(np.float64) - self.expected[at].astype(np.float64))
        return self._cell(int(at[np.nan_to_num(gaps, nan=np.inf).argmax()]))

    def _cell(self, at: int) -> Cell:
        found, expected = (widened(values[at : at + 1]).item() for values in (self.found.values, self.expected))
        store = int(self.found.nodes[at])
        return Cell(
            int(self.found.addresses[at]),
            found if self.written[at] else None,
            expected if self.due[at] else None,
            None if store == NO_NODE else store,
        )
