"""The nodes that whole tensors and tiles run alike: constants, those that touch global memory, and VectorFuncs."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.engines import ops
from ascir_dump.engines.arithmetic import Arithmetic, Array, is_integer
from ascir_dump.engines.geometry import Geometry, Shape, Value
from ascir_dump.engines.memory import BadReadError, Memory, Place, Port, Source, Strided, Write, addresses, span
from ascir_dump.engines.program import Program
from ascir_dump.engines.runner import Listener
from ascir_dump.errors import CannotRunError, IllFormedError
from ascir_dump.expr import Expr, parse
from ascir_dump.model import Node

_ADDED_AXIS = "indirect_load_single_outer"
"""The scheduler puts this axis of size 1 in front where an IndirectLoad's `axis` is 0, and leaves `axis` as it is."""


@dataclass(eq=False)
class GraphRun:
    """One run of a graph. Its subclasses cut the tensors up, and say at which place a node works."""

    program: Program
    geometry: Geometry
    memory: Memory
    arithmetic: Arithmetic
    listener: Listener | None = None

    def __post_init__(self) -> None:
        self.facts = self.program.facts
        self.writes: list[Write] = []

    def source(self, port: Port) -> Source:
        return self.memory(port)

    def converted(self, index: int, values: Array, port: int = 0) -> Array:
        return self.arithmetic.convert(values, self.facts.nodes[index].outputs[port].dtype)

    def read(self, index: int, port: Port, place: Place) -> Array:
        try:
            return self.source(port).read(place)
        except BadReadError as error:
            name = self.facts.nodes[index].name
            raise IllFormedError(f"`{name}` {error.of(port)}", name) from None

    def constant(self, index: int) -> Array:
        """The one number that a Scalar, ScalarData or IndexExpr stands for."""
        node = self.facts.nodes[index]
        if node.op == "Scalar":
            return ops.scalar(node, self.arithmetic)
        if node.op == "ScalarData":
            return self.converted(index, self.read(index, self.program.ports[index], Strided(0, (), ())))
        return self.converted(index, np.asarray(self._index_expr(node)))

    def load(self, index: int, place: Place) -> Array:
        """The values of a Load, a Gather or an Arange at this place of its view."""
        node = self.facts.nodes[index]
        if node.op == "Arange":
            values = np.asarray(self._size(node, "base") + self._size(node, "step") * addresses(place))
        elif node.op == "Gather":
            values = self._gather(index, addresses(place))
        else:
            values = self.read(index, self.program.source_port(index), place)
        return self.converted(index, values)

    def store(self, index: int, place: Place, values: Array) -> Array:
        name, values = self.facts.nodes[index].name, self.converted(index, values)
        if (low := span(place)[0]) < 0:
            raise IllFormedError(f"`{name}` writes element {low:,}, before the start of its buffer", name)
        self.writes += [Write(index, port, place, values) for port in self.program.stores.get(index, ())]
        return values

    def _gather(self, index: int, positions: Array) -> Array:
        """Computes `take(table, indexes, axis)` at these positions of its result. Both operands are dense Data."""
        node, table = self.facts.nodes[index], operand_extents(self.geometry, index, 0)
        dim = indexed_dim(node, len(table))
        rest, inner = np.divmod(positions, math.prod(table[dim + 1 :]))
        outer, slot = np.divmod(rest, math.prod(operand_extents(self.geometry, index, 1)))
        rows = _in_range(node, self.read(index, self.program.source_port(index, 1), slot), table[dim])
        place = (outer * table[dim] + rows) * math.prod(table[dim + 1 :]) + inner
        return self.read(index, self.program.source_port(index, 0), place)

    def _index_expr(self, node: Node) -> int:
        """The value of its `expr`, which is a size. Up to July 2026 it is the position of one in the size list."""
        position, sizes = node.attrs.get("expr"), self.facts.graph.sizes
        if isinstance(position, Expr):
            return self._size(node, "expr")
        if not isinstance(position, int) or not 0 <= position < len(sizes):
            raise CannotRunError(f"`{node.name}` names no entry of this dump's size list")
        return self.geometry.as_int(sizes[position].value or parse(sizes[position].name))

    def _size(self, node: Node, attribute: str) -> int:
        size = node.attrs.get(attribute)
        value = self.geometry.number(size) if isinstance(size, Expr) else size
        if not isinstance(value, int) or abs(value) >= 2**63:
            raise CannotRunError(f"the attribute {attribute} of `{node.name}` is missing, or is not an integer")
        return value


def joined_root(node: Node, pieces: list[Shape], whole: Shape) -> str:
    """The axis along which the pieces of a Concat or Split add up to the whole. No attribute names it."""
    roots = [root for root, extent in whole.items() if sum(piece.get(root, 1) for piece in pieces) == extent]
    if not roots or not pieces:
        raise IllFormedError(f"the pieces of `{node.name}` do not add up to the whole along any axis", node.name)
    return roots[-1]


def indexed_dim(node: Node, rank: int) -> int:
    dim = node.attrs.get("axis")
    if not isinstance(dim, int) or not -rank <= dim < rank:
        raise CannotRunError(f"`{node.name}` has no attribute axis that names a dimension of its table")
    return dim % rank


def _extents(shape: Shape) -> list[int]:
    """Gives the dimensions that the attribute `axis` counts."""
    return [extent for root, extent in shape.items() if root != _ADDED_AXIS]


def operand_extents(geometry: Geometry, index: int, port: int) -> list[int]:
    edge = geometry.facts.flow.source(index, port)
    return _extents(geometry.shape(edge.producer)) if edge else []


def indirect_load(node: Node, table: Value, indexes: Value, shape: Shape) -> Array:
    """Computes `take_along_axis`, pairing the operands by position. A dimension of 1 is stretched to `shape`."""
    rows, picks = _in_full(table), _in_full(indexes)
    with suppress(ValueError):  # indexes of another shape give a result of that shape, which the caller refuses
        picks = np.broadcast_to(picks, _extents(shape))
    dim = indexed_dim(node, rows.ndim)
    if picks.ndim != rows.ndim or any(1 < rows.shape[k] < n for k, n in enumerate(picks.shape) if k != dim):
        raise IllFormedError(f"the table and the indexes of `{node.name}` differ in shape", node.name)
    used = rows[tuple(slice(None if k == dim else n) for k, n in enumerate(picks.shape))]
    return np.take_along_axis(used, _in_range(node, picks, rows.shape[dim]), dim)


def _in_full(value: Value) -> Array:
    return np.broadcast_to(value.array, list(value.shape.values())).reshape(_extents(value.shape))


def _in_range(node: Node, indexes: Array, length: int) -> Array:
    if not is_integer(indexes):
        raise IllFormedError(f"the indexes of `{node.name}` are not integers", node.name)
    least = -length if node.attrs.get("negative_index_support") else 0
    if (outside := (indexes < least) | (indexes >= length)).any():
        problem = f"`{node.name}` gets the index {indexes[outside].flat[0]}, out of the range {least} to {length - 1}"
        raise IllFormedError(problem, node.name)
    return indexes.astype(np.int64) % length


class Body:
    """The body of a VectorFunc. The `index` of a Data, Scalar or Output numbers the caller's input or output."""

    def __init__(self, caller: Facts, index: int, arithmetic: Arithmetic) -> None:
        self.caller = caller.nodes[index]
        if index not in caller.bodies:
            raise CannotRunError(f"the body of `{self.caller.name}` is not beside this dump, or cannot be read")
        self.facts = caller.bodies[index]
        self.arithmetic = arithmetic
        nodes, program = self.facts.nodes, Program(self.facts)
        by_port = {node.argument: index for index, node in enumerate(nodes) if node.op == "Output"}
        if not all(port in by_port for port in range(len(self.caller.outputs))):
            raise IllFormedError(f"the body of `{self.caller.name}` does not write all its outputs", self.caller.name)
        self.outputs = [by_port[port] for port in range(len(self.caller.outputs))]
        self.order = program.needed_for(self.outputs)
        self.sources = {index: program.sources(index) for index in self.order}
        computing = (index for index in self.order if nodes[index].kind not in ("buffer", "load", "store"))
        self.ops = {index: ops.Elementwise(nodes[index], arithmetic) for index in computing}

    def values(self, operands: Sequence[Array]) -> dict[int, list[Array]]:
        """The results of each of its nodes. Loads, Stores and Outputs only pass values on."""
        values: dict[int, list[Array]] = {}
        for index in self.order:
            inputs = [values[edge.producer][edge.output or 0] for edge in self.sources[index]]
            values[index] = self.ops[index](inputs) if index in self.ops else inputs or [self._input(index, operands)]
        return values

    def __call__(self, operands: Sequence[Array]) -> list[Array]:
        return self.results(self.values(operands))

    def results(self, values: dict[int, list[Array]]) -> list[Array]:
        results = zip(self.outputs, self.caller.outputs, strict=True)
        return [self.arithmetic.convert(values[index][0], y.dtype) for index, y in results]

    def _input(self, index: int, operands: Sequence[Array]) -> Array:
        node = self.facts.nodes[index]
        if node.argument is None and node.op == "Scalar":
            return ops.scalar(node, self.arithmetic)
        if node.argument is None or node.argument >= len(operands):
            raise IllFormedError(f"`{node.name}` does not match any input of `{self.caller.name}`", node.name)
        return operands[node.argument]
