"""Constants are folded into strides and offsets, so a large graph cannot be shrunk. Only some indexes are computed."""

import math
import random

import numpy as np

from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.geometry import Geometry, Picks, Shape, array_shape
from ascir_dump.interpreter.program import Program

IN_FULL = 2**18
"""A graph whose tensors have no more elements than this is not sampled."""
MOST_ELEMENTS = 2**24 + 2**20
_MOST_WRITTEN = 2**23  # cells, which are kept with their addresses
_MOST_PRODUCTS = 2**33  # of a MatMul


def shapes(program: Program, geometry: Geometry) -> list[Shape]:
    nodes = program.facts.nodes
    found = (
        geometry.shape(i, port)
        for i in program.order
        if nodes[i].kind != "buffer"
        for port in range(len(nodes[i].outputs))
    )
    return list({id(shape): shape for shape in found}.values())


def largest(program: Program, geometry: Geometry, picks: Picks) -> int:
    return max(math.prod(array_shape(shape, picks)) for shape in shapes(program, geometry))


def free_roots(program: Program, geometry: Geometry) -> Shape:
    """The roots along which each index can be computed alone: none that is reduced, joined, split or renamed."""
    facts = program.facts
    extents: dict[str, set[int]] = {}
    for shape in shapes(program, geometry):
        for root, extent in shape.items():
            extents.setdefault(root, {1}).add(extent)
    whole = {root for root, found in extents.items() if len(found) != 2} | {facts.axes.partial_results}
    for index in (index for index in program.order if facts.nodes[index].kind != "buffer"):
        node, shape = facts.nodes[index], geometry.shape(index)
        sources = (edge for edge in program.sources(index) if facts.nodes[edge.producer].kind != "buffer")
        for operand in (geometry.shape(edge.producer, edge.output or 0) for edge in sources):
            if node.kind in ("cube", "gather") or node.op == "Bucketize":
                whole.update(shape, operand)
            elif not operand.keys() <= shape.keys():
                whole.update(shape.keys() ^ operand.keys())
            whole.update(root for root, extent in operand.items() if extent > shape.get(root, 1))
            if node.kind == "concat":
                whole.update(root for root in shape if operand.get(root, 1) < shape[root])
        if node.op == "Softmax":
            whole.update(list(shape)[-1:])
    return {root: max(found) for root, found in extents.items() if root not in whole}


def sample(program: Program, geometry: Geometry, seed: int) -> Picks:
    """Both ends of each free root and a random few. Nothing, if the graph is small enough to run in full."""
    if largest(program, geometry, {}) <= IN_FULL:
        return {}
    free = free_roots(program, geometry)
    picks: Picks = {}
    for count in (32, 8, 4, 2, 1):
        picks = {root: _some(extent, count, seed) for root, extent in free.items() if extent > count}
        if largest(program, geometry, picks) <= IN_FULL // 4:
            break
    refuse_if_too_large(program, geometry, picks)
    return picks


def _some(extent: int, count: int, seed: int) -> np.ndarray:
    between = random.Random(seed + extent).sample(range(1, extent - 1), max(count - 2, 0))
    return np.array(sorted([extent - 1, 0, *between][:count]))


def refuse_if_too_large(program: Program, geometry: Geometry, picks: Picks) -> None:
    if (elements := largest(program, geometry, picks)) > MOST_ELEMENTS:
        raise CannotRunError(f"it is too large: even a sample of it needs tensors of {elements:,} elements")
    if (cells := sum(math.prod(array_shape(geometry.shape(store), picks)) for store in program.stores)) > _MOST_WRITTEN:
        raise CannotRunError(f"it is too large: even a sample of it writes {cells:,} cells")
    for index in (index for index in program.order if program.facts.nodes[index].kind == "cube"):
        involved = (index, *program.facts.flow.producers(index)[:2])
        if math.prod(math.prod(geometry.shape(i).values()) for i in involved) > _MOST_PRODUCTS**2:
            raise CannotRunError(f"`{program.facts.nodes[index].name}` multiplies matrices that are too large")


def in_parts(program: Program, geometry: Geometry, picks: Picks) -> list[Picks]:
    """The picks, cut along their longest root so that each part takes little memory."""
    elements, root = largest(program, geometry, picks), max(picks, key=lambda root: len(picks[root]))
    count = min(-(-elements // (4 * IN_FULL)), len(picks[root])) if elements <= 16 * MOST_ELEMENTS else 1
    parts: list[Picks] = [{**picks, root: part} for part in np.array_split(picks[root], count)]
    refuse_if_too_large(program, geometry, parts[0])
    return parts
