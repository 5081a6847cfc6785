"""Whether the loops reach each cell of the outputs, and reach it once. That follows from the axes, at any size."""

import math
from collections.abc import Iterator

from ascir_dump.analysis.loops.walk import Walk
from ascir_dump.analysis.shapes import moving_axes
from ascir_dump.interpreter.errors import IllFormedError
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.interpreter.program import Program
from ascir_dump.words import count


def needed_blocks(walk: Walk) -> dict[str, int]:
    """For each axis that is spread over the cores, the blocks that its parents fill."""
    blocks = {axis for path in set(walk.paths) for axis in path if walk.is_block(axis)}
    return {axis: walk.trips(axis, {}) or 1 for axis in sorted(blocks)}


def surplus_blocks(walk: Walk, program: Program) -> Iterator[IllFormedError]:
    for axis, needed in needed_blocks(walk).items():
        if (declared := walk.sizes.get(axis, 0)) > needed:
            problem = f"{axis} has {declared:,} blocks and work for {needed:,}, so several cores write the same cells"
            yield IllFormedError(problem, *program.facts.names(program.stores))


def unreached_cells(walk: Walk, program: Program, geometry: Geometry) -> Iterator[IllFormedError]:
    """The Stores that leave out a part of their tensor."""
    for store in program.stores:
        if reason := _why_unreached(walk, store, geometry):
            name = program.facts.nodes[store].name
            yield IllFormedError(f"`{name}` never writes some of its cells: {reason}", name)


def _why_unreached(walk: Walk, store: int, geometry: Geometry) -> str | None:
    y, path, indexes = walk.facts.nodes[store].outputs[0], walk.paths[store], dict[str, int]()
    for axis in path:
        trips = walk.trips(axis, indexes) or 1
        if walk.is_block(axis) and (cores := walk.cores or 1) < trips:
            return f"{axis} has {count(cores, 'block')}, and there is work for {trips:,}"
        walk.fix(indexes, axis, 0)
    for axis, _ in moving_axes(y):
        repeat = y.repeat(axis)
        if axis not in (*indexes, *y.vectorized_axes) and repeat and math.ceil(geometry.number(repeat)) > 1:
            return f"no loop around it runs over {axis}"
    guard = walk.guards[store]
    if guard.reason and not y.single and guard.taken(1, 0) is False and (walk.trips(path[-1], indexes) or 1) > 1:
        return f"it is skipped on later trips of {path[-1]}"
    return None
