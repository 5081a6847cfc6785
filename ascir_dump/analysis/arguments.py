"""A kernel's inputs and outputs. Their own nodes often have no shape, so that is worked out from who uses them."""

import re
from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.shapes import Dim, contiguous_run, in_memory_order, reach
from ascir_dump.expr import ONE, UNKNOWN, ZERO, Bindings, Formula, evaluate, maximum, product
from ascir_dump.model import Tensor


class Argument(NamedTuple):
    number: int
    nodes: list[int]
    """The Data, ScalarData or Output nodes that stand for it."""
    dtype: str | None
    elements: Formula
    """The length of its buffer, as far as the graph shows it: up to the last element that it declares or touches."""
    shape: tuple[Formula, ...]
    """The shape of a view that covers the buffer, or else a flat one."""
    is_full: bool = True
    """Whether `elements` is all of the buffer. A view with gaps or an offset shows only that it is at least as long."""

    def extents(self, sizes: Bindings) -> tuple[int, ...]:
        """Its shape in numbers. That is empty unless the sizes settle every extent."""
        known = tuple(n for extent in self.shape if isinstance(n := evaluate(extent, sizes), int))
        return known if len(known) == len(self.shape) else ()


def numbered(facts: Facts, *ops: str) -> dict[int, int]:
    """The number of each node of these ops. Where none has an `index`, the compiler counts them in order."""
    indexes = [index for index in facts.of_op(*ops) if not _passes_on(facts, index)]
    given = {index: number for index in indexes if (number := facts.nodes[index].argument) is not None}
    unnumbered = (index for index in indexes if index not in given)
    return given | {index: n for n, index in enumerate(unnumbered, max(given.values(), default=-1) + 1)}


def _passes_on(facts: Facts, index: int) -> bool:
    """Whether it is an inner Output of joined sub-graphs. That feeds the kernel's own, and its `index` is stale."""
    return facts.nodes[index].op == "Output" and any(facts.nodes[i].op == "Output" for i in facts.flow.consumers(index))


def outputs_read_back(facts: Facts) -> dict[int, int]:
    """Finds the Workspaces through which a final graph reads an output of the kernel, with the number of that output.

    The compiler names such a one after the Data that it replaces, and a true Workspace between sub-graphs by a number.
    """
    return {
        index: node.argument
        for index, node in enumerate(facts.nodes)
        if node.op == "Workspace" and node.argument is not None and re.match(r"fused_workspace[^0-9]", node.name)
    }


def stored_into(facts: Facts, index: int) -> list[int]:
    """The nodes that fill an Output or a Workspace."""
    chain = facts.flow.upstream([index], through=lambda i: i == index or facts.nodes[i].op == "Output")
    outputs = [index, *sorted(i for i in chain if facts.nodes[i].op == "Output" and i != index)]
    return [i for output in outputs for i in facts.flow.producers(output) if i not in outputs]


def inputs(facts: Facts) -> list[Argument]:
    return _arguments(facts, numbered(facts, "Data", "ScalarData"))


def outputs(facts: Facts) -> list[Argument]:
    return _arguments(facts, numbered(facts, "Output"))


def _arguments(facts: Facts, numbers: dict[int, int]) -> list[Argument]:
    nodes: dict[int, list[int]] = {}
    for index, number in numbers.items():
        if facts.nodes[index].outputs:
            nodes.setdefault(number, []).append(index)
    return [_argument(facts, number, nodes[number]) for number in sorted(nodes)]


def _argument(facts: Facts, number: int, indexes: list[int]) -> Argument:
    first = facts.nodes[indexes[0]]
    if first.op == "ScalarData":
        return Argument(number, indexes, first.outputs[0].dtype, ONE, ())
    if first.op == "Output":  # its own dtype and view are often unset or stale
        users = [facts.nodes[user] for index in indexes for user in stored_into(facts, index)]
        views = [(user.outputs[0], user.offset.formula) for user in users if user.outputs]
    else:
        users = [facts.nodes[user] for index in indexes for user in facts.flow.consumers(index)]
        views = [(facts.nodes[index].outputs[0], ZERO) for index in indexes]
        views += [(user.outputs[0], user.offset.formula) for user in users if user.kind == "load" and user.outputs]
    dtype = views[0][0].dtype if views else None
    ends = [(y, offset + reach(y.repeats, y.strides)[1] + 1) for y, offset in views if y.repeats and y.ranks_agree]
    elements = maximum(*(end for _, end in ends)) if ends else UNKNOWN
    shapes = (_dense_shape(facts, y) for y, end in ends if end == elements)
    shape = next((shape for shape in shapes if shape is not None and product(shape) == elements), None)
    return Argument(number, indexes, dtype, elements, (elements,) if shape is None else shape, shape is not None)


def _dense_shape(facts: Facts, y: Tensor) -> tuple[Formula, ...] | None:
    """Its extents in memory order, with the halves of each split put together again."""
    view = zip(y.axes, y.repeats, y.strides, strict=True)
    dims = [Dim(axis, repeat.formula, stride.formula) for axis, repeat, stride in view]
    dims = [dim for dim in dims if dim.repeat == ONE or dim.stride != ZERO]
    if not contiguous_run(dims).contiguous:
        dims = in_memory_order([dim for dim in dims if dim.repeat != ONE])
    if not contiguous_run(dims).contiguous:
        return None
    extents: dict[tuple[str, ...], Formula] = {}
    for dim in dims:
        origins = tuple(facts.axes.origins(dim.axis))
        extents[origins] = extents.get(origins, ONE) * dim.repeat
    return tuple(extents.values()) if all(extent.integer for extent in extents.values()) else None
