"""What is said of an array: its range and first values, and how it differs from another."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ascir_dump.documents.run.schema import ArraySummary, Comparison, WorstCell
from ascir_dump.documents.values import cell_value
from ascir_dump.interpreter import tolerance
from ascir_dump.interpreter.arithmetic import Array, is_integer, widened
from ascir_dump.interpreter.geometry import Geometry
from ascir_dump.interpreter.launch import Launch
from ascir_dump.interpreter.memory import Port, Written
from ascir_dump.interpreter.program import Program
from ascir_dump.model import Tensor, dtypes

_FIRST = 6


class Result(NamedTuple):
    """An output, or a node's tensor."""

    values: Array
    dtype: str | None
    written: Array | None = None
    """None: all."""


def result_of(launch: Launch, port: Port, shape: tuple[int, ...]) -> Result:
    buffer = Written(launch.writes[port], math.prod(shape))
    written = None if buffer.mask is None or buffer.mask.all() else buffer.mask.reshape(shape)
    return Result(buffer.cells.reshape(shape), launch.dtypes[port], written)


def summary(name: str, result: Result) -> ArraySummary:
    cells = widened(result.values if result.written is None else result.values[result.written])
    with np.errstate(all="ignore"):
        ends, nan, inf = [cells.min(), cells.max()], 0, 0
        if not np.isfinite(ends).all():
            nan, inf, finite = int(np.isnan(cells).sum()), int(np.isinf(cells).sum()), cells[np.isfinite(cells)]
            ends = [finite.min(), finite.max()] if finite.size else []
    return ArraySummary(
        name=name,
        dtype=result.dtype,
        shape=list(result.values.shape),
        unwritten=result.values.size - cells.size,
        min=ends[0].item() if ends else None,
        max=ends[1].item() if ends else None,
        nan=nan,
        inf=inf,
        first=[cell_value(value) for value in cells.flat[:_FIRST].tolist()],
    )


class Comparer:
    def __init__(
        self, launch: Launch, firsts: Sequence[Program], rtol: float | None, atol: float | None, tiles_known: bool
    ) -> None:
        """The dtypes of the first stages count too, as a pass may drop a Cast that rounds."""
        self.launch = launch
        self.rtol, self.atol = rtol, atol
        self.tiles_known = tiles_known
        graphs = [graph for p in (*launch.geometries, *firsts) for graph in (p.facts, *p.facts.bodies.values())]
        used = {y.dtype for graph in graphs for _, node in graph.compute for y in node.outputs}
        self.floats = {dtype for dtype in used if dtype and dtypes.is_any_float(dtype)}
        if not launch.arithmetic.rounds:
            self.floats = {"f64"}

    def compare(self, port: Port, found: Result, expected: Result, against: str, cover: bool = False) -> Comparison:
        """On the cells that the graph writes. With `cover`, it must write just those that are expected."""
        values, right = widened(found.values), widened(expected.values)
        usual = tolerance.for_dtypes(() if is_integer(values) else self.floats, right, self.rtol)
        allowed = usual if self.atol is None else usual._replace(atol=self.atol)
        written, due = (
            np.broadcast_to(True if r.written is None else r.written, right.shape) for r in (found, expected)
        )
        misplaced = written != due if cover else written & ~due
        wrong = tolerance.differing(values, right, allowed) & written | misplaced
        worst = None
        if wrong.any():
            at = int(misplaced.argmax()) if misplaced.any() else tolerance.worst(values, right, wrong)
            worst = WorstCell(
                index=list(map(int, np.unravel_index(at, right.shape))),
                found=cell_value(values.flat[at].item()) if written.flat[at] else None,
                expected=cell_value(right.flat[at].item()) if due.flat[at] else None,
            )
        return Comparison(
            name=str(port),
            against=against,
            rtol=allowed.rtol,
            atol=allowed.atol,
            compared=int(np.count_nonzero(written | misplaced)),
            differing=int(np.count_nonzero(wrong)),
            worst=worst,
            pattern=self._pattern(port, wrong) if worst else None,
        )

    def _pattern(self, port: Port, wrong: Array) -> str | None:
        clauses = [tolerance.pattern(wrong), *(self._in_tiles(port, np.flatnonzero(wrong)) if self.tiles_known else ())]
        return "; ".join(dict.fromkeys(filter(None, clauses))) or None

    def _in_tiles(self, port: Port, wrong: Array) -> list[str]:
        clauses = []
        for program, geometry in self.launch.geometries.items():
            for node in (program.facts.nodes[store] for store, ports in program.stores.items() if port in ports):
                for axis in node.outputs[0].vectorized_axes:
                    split, stride = geometry.tree.splits.get(axis), node.outputs[0].stride(axis)
                    if split is None or stride is None or geometry.whole(stride) < 1:
                        continue
                    length = geometry.size(split.whole)
                    hit = _index_along(wrong - geometry.whole(node.offset), node.outputs[0], axis, geometry) % length
                    if clause := tolerance.tile_pattern(hit, length, geometry.size(axis)):
                        clauses.append(f"{clause} of {split.whole}")
        return clauses


def _index_along(addresses: Array, y: Tensor, axis: str, geometry: Geometry) -> Array:
    """The index, on the axis that a tile is cut from, of the element at each address."""
    strides = {own: geometry.whole(stride) for own, stride in zip(y.axes, y.strides, strict=True)}
    outer = geometry.tree.splits[axis].outer
    for pitch in sorted((s for own, s in strides.items() if s > strides[axis] and own != outer), reverse=True):
        if pitch >= strides[axis] * geometry.size(geometry.tree.splits[axis].whole):
            addresses = addresses % pitch
    return np.asarray(addresses // strides[axis])
