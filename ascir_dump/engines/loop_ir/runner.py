"""The loop IR of a kernel as a runner. Of a large one, only the cells that are asked for are computed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from ascir_dump import limits
from ascir_dump.engines import Arithmetic, Array, Cells, Listener, Memory, Outputs, Port, Strided, Write
from ascir_dump.engines.graph.runner import IN_FULL, MOST_ELEMENTS
from ascir_dump.engines.loop_ir.body import BodyRun, Load, computed_as
from ascir_dump.engines.memory import NO_NODE, BadReadError, along, indexes_at, is_one_to_one, last_writes, values_at
from ascir_dump.engines.shortening import first_of
from ascir_dump.errors import CannotRunError, InputError
from ascir_dump.expr import Bindings
from ascir_dump.readers.inductor.loop_ir import STORES, LoopIr, SchedulerNode

_ELEMENTS_AT_ONCE = 2**20
_NO_CELLS = Cells(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64))


def buffers_by_port(loop_ir: LoopIr) -> dict[Port, str]:
    """The inputs, and then the outputs."""
    inputs = {Port("in", number): name for number, name in enumerate(loop_ir.inputs)}
    return inputs | {Port("out", number): name for number, name in enumerate(loop_ir.outputs)}


@dataclass(frozen=True)
class InductorRunner:
    """Runs loop IR. Buffers are numbered as in the kernel's script, and the sizes are PyTorch's, such as s77."""

    loop_ir: LoopIr
    rounds: bool = False
    casts: Arithmetic | None = None
    """How it rounds where it names a narrow float, as eager PyTorch does. The inductor rounds only as it stores."""
    most_elements: int = MOST_ELEMENTS
    """The most elements that it holds at once. It does not cut a reduce into parts."""

    def run(self, sizes: Bindings, memory: Memory, listener: Listener | None = None) -> "LoopOutputs":
        with _running():
            return LoopOutputs(self, sizes, memory, listener or Listener())


@contextmanager
def _running() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        place = f"line {error.line} of the loop IR" if error.line else "the loop IR"
        raise CannotRunError(f"{place} cannot be run: {error.message}") from None
    except RecursionError:
        raise CannotRunError("it is too large to run in full, and has too many loop nests to sample") from None


class LoopOutputs(Outputs):
    def __init__(self, runner: InductorRunner, sizes: Bindings, memory: Memory, listener: Listener) -> None:
        self.loop_ir, self.listener = runner.loop_ir, listener
        self.sizes, self.memory, self.arithmetic = sizes, memory, Arithmetic(runner.rounds)
        self.casts, self.most_elements = runner.casts, runner.most_elements
        self.elements_left = limits.RUN_ELEMENTS
        self.stores: dict[str, _Store] = {}
        nests = [_Nest(node, sizes, dict(self.loop_ir.part)) for node in self.loop_ir.nodes]
        self.sampled = any(nest.points > IN_FULL for nest in nests)
        for nest in nests:
            load = partial(self._load, list(self.stores.values()))
            for step in (step for step in nest.node.steps if step.method in STORES):
                self.stores[step.arguments[0]] = _Store(self, nest, step.arguments[0], load)
        self._outputs = {Port("out", number): self.stores[name] for number, name in enumerate(self.loop_ir.outputs)}
        super().__init__([store.write(port) for port, store in self._outputs.items()], self.sampled)

    def count(self, port: Port) -> int:
        return self._outputs[port].count if port in self._outputs else 0

    def ends(self, port: Port) -> Array:
        return self._outputs[port].ends

    def _others(self, port: Port, wanted: Array) -> tuple[Array, Array]:
        with _running():
            return self._outputs[port].lookup(wanted)

    def _load(self, earlier: Sequence["_Store"], name: str, addresses: Array) -> Array:
        """Reads a buffer. Each cell is what the last of the earlier stores left there, or else what came in."""
        dtype = self.loop_ir.dtype(name)
        stores = [store for store in earlier if name in (store.name, store.storage)]
        if not stores:
            return computed_as(self.arithmetic.convert(self._given(name, addresses), dtype), dtype, self.arithmetic)
        wanted, back = np.unique(addresses, return_inverse=True)
        values, missing = np.zeros(wanted.shape, self.arithmetic.held_as(dtype)), np.ones(wanted.shape, np.bool_)
        for store in reversed(stores):
            stored, found = store.lookup(wanted)
            values[missing & found] = stored[missing & found]
            missing &= ~found
        if missing.any():
            values[missing] = self._given(name, wanted[missing])
        return computed_as(values[back].reshape(addresses.shape), dtype, self.arithmetic)

    def _given(self, name: str, addresses: Array) -> Array:
        if not addresses.size:
            return np.zeros(addresses.shape)
        if name not in self.loop_ir.inputs:
            raise CannotRunError(f"the loop IR reads element {addresses.flat[0]:,} of {name}, which it has not written")
        try:
            return self.memory(Port("in", self.loop_ir.inputs.index(name))).read(addresses)
        except BadReadError as error:
            raise CannotRunError(f"the loop IR {error.of(name)}") from None


class _Nest:
    def __init__(self, node: SchedulerNode, sizes: Bindings, part: Mapping[int, int]) -> None:
        self.node = node
        extents = {variable: size.as_int(sizes) for variable, size in node.body.ranges.items()}
        if min(extents.values(), default=1) < 1:
            raise CannotRunError(f"a loop of {node.name} is empty at these sizes")
        for start in range(len(extents)) if part else ():  # the last loops, if they are as long as such a reduce
            variables, lengths = list(extents)[start:], list(extents.values())[start:]
            if math.prod(lengths) in part and variables == (node.reduced or variables):
                extents |= zip(variables, first_of(lengths, part[math.prod(lengths)]), strict=True)
                break
        self.points = math.prod(extents.values())
        if self.points >= 2**48:
            raise CannotRunError(f"{node.name} is too large to run")
        self.reduced = {variable: extents.pop(variable) for variable in node.reduced}
        self.kept = extents


class _Store:
    """What one loop nest writes to one buffer."""

    def __init__(self, run: LoopOutputs, nest: _Nest, name: str, load: Load) -> None:
        self.run, self.nest, self.name, self.load = run, nest, name, load
        self.storage = run.loop_ir.storage(name)
        self.place = self._strided() if run.sampled else None
        """Where its cells lie, if the run is sampled and they are strided. A cell can then be computed alone."""
        self.cells = self._in_full() if self.place is None else _NO_CELLS
        """All its cells; or, with a place, those that were last asked for."""

    @property
    def count(self) -> int:
        return math.prod(self.place.distinct.shape) if self.place else self.cells.addresses.size

    @property
    def ends(self) -> Array:
        """The addresses of its corners, or of all its cells if those are at hand."""
        if self.place is None:
            return self.cells.addresses
        moves = [(n - 1) * stride for n, stride in zip(self.place.shape, self.place.strides, strict=True)]
        return np.unique([self.place.offset + move for move in (0, *moves, sum(moves))])

    def _strided(self) -> Strided | None:
        node, kept = self.nest.node, self.nest.kept
        index = node.index_of(next(s for s in node.steps if s.method in STORES and s.arguments[0] == self.name))
        if index is None or not index.is_linear(kept) or not index.symbols <= {*kept, *self.run.sizes}:
            return None
        origin = {**self.run.sizes, **dict.fromkeys(kept, 0)}
        offset = index.as_int(origin)
        strides = tuple(index.as_int(origin | {variable: 1}) - offset for variable in kept)
        place = Strided(offset, tuple(kept.values()), strides)
        return place if min(strides, default=0) >= 0 and is_one_to_one(place.distinct) else None

    def _in_full(self) -> Cells:
        kept = self.nest.kept
        self._spend(self.nest.points)
        points = {variable: along(np.arange(n), dim, len(kept)) for dim, (variable, n) in enumerate(kept.items())}
        addresses, values = self._computed(points)
        return last_writes([(addresses, values, NO_NODE)])

    def _spend(self, elements: int) -> None:
        self.run.elements_left -= elements
        if elements > self.run.most_elements or self.run.elements_left < 0:
            raise CannotRunError(f"it is too large: even a sample of {self.name} takes {elements:,} elements or more")

    def _computed(self, points: Mapping[str, Array]) -> tuple[Array, Array]:
        """The addresses and the values at these indexes of the kept loops, both flat."""
        run, reduced = self.run, self.nest.reduced
        rank = max((index.ndim for index in points.values()), default=0) + len(reduced)
        variables = {name: index.reshape(index.shape + (1,) * len(reduced)) for name, index in points.items()}
        for dim, (name, extent) in enumerate(reduced.items(), rank - len(reduced)):
            variables[name] = along(np.arange(extent), dim, rank)
        body = BodyRun(self.nest.node, {**run.sizes, **variables}, self.load, run.arithmetic, run.casts, run.listener)
        with np.errstate(all="ignore"):
            body.run()
            addresses, values = np.broadcast_arrays(*body.stores[self.name])
            stored = (run.casts or run.arithmetic).convert(values.ravel(), run.loop_ir.dtype(self.name))
        return addresses.ravel(), stored

    def lookup(self, wanted: Array) -> tuple[Array, Array]:
        if self.place is not None:
            indexes, inside = indexes_at(self.place, wanted)
            if not inside.any():
                return np.zeros(wanted.shape), inside
            if self.cells is _NO_CELLS or not values_at(self.cells, wanted[inside])[1].all():
                self.cells = self._at([index[inside] for index in indexes], int(inside.sum()))
        return values_at(self.cells, wanted)

    def _at(self, indexes: list[Array], count: int) -> Cells:
        each = math.prod(self.nest.reduced.values())
        step, parts = max(_ELEMENTS_AT_ONCE // each, 1), []
        for start in range(0, count, step):
            points = {name: index[start : start + step] for name, index in zip(self.nest.kept, indexes, strict=True)}
            self._spend(min(step, count - start) * each)
            parts.append((*self._computed(points), NO_NODE))
        return last_writes(parts)

    def write(self, port: Port) -> Write:
        """All its cells, or its corners as a sample."""
        if self.place is not None:
            self.lookup(self.ends)
        return Write(NO_NODE, port, self.cells.addresses, self.cells.values)
