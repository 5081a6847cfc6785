"""The ops that read at the positions which another tensor holds."""

import math
from contextlib import suppress

import numpy as np

from ascir_dump.interpreter.arithmetic import Array, is_integer
from ascir_dump.interpreter.errors import CannotRunError, IllFormedError
from ascir_dump.interpreter.geometry import Geometry, Shape, Value
from ascir_dump.interpreter.memory import Memory
from ascir_dump.interpreter.program import Program
from ascir_dump.model import Node

_ADDED_AXIS = "indirect_load_single_outer"
"""The scheduler puts this axis of size 1 in front where an IndirectLoad's `axis` is 0, and leaves `axis` as it is."""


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


def gather(program: Program, geometry: Geometry, memory: Memory, index: int, positions: Array) -> Array:
    """`take(table, indexes, axis)`, at these positions of its dense result. Both operands are dense Data nodes."""
    node, table = program.facts.nodes[index], operand_extents(geometry, index, 0)
    dim = indexed_dim(node, len(table))
    rest, inner = np.divmod(positions, math.prod(table[dim + 1 :]))
    outer, slot = np.divmod(rest, math.prod(operand_extents(geometry, index, 1)))
    rows = _in_range(node, program.read(index, memory, program.source_port(index, 1), slot), table[dim])
    place = (outer * table[dim] + rows) * math.prod(table[dim + 1 :]) + inner
    return program.read(index, memory, program.source_port(index, 0), place)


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
        raise IllFormedError(f"the indexes of `{node.name}` are no integers", node.name)
    least = -length if node.attrs.get("negative_index_support") else 0
    if (outside := (indexes < least) | (indexes >= length)).any():
        problem = f"`{node.name}` gets the index {indexes[outside].flat[0]}, out of the range {least} to {length - 1}"
        raise IllFormedError(problem, node.name)
    return indexes.astype(np.int64) % length
