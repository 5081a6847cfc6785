"""Watch a run: keep the tensors that the user asks for, and note the first NaN and the first inf."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.walk import Point
from ascir_dump.interpreter.arithmetic import Array, is_integer, widened
from ascir_dump.interpreter.geometry import Value
from ascir_dump.interpreter.memory import Strided
from ascir_dump.interpreter.tiled.indexes import root_indexes
from ascir_dump.interpreter.tiled.run import TiledRun
from ascir_dump.model import Node
from ascir_dump.model.dataflow import Edge


class Kept(NamedTuple):
    values: Array
    dtype: str | None


@dataclass
class Sightings:
    """What the probes of a kernel's graphs have found."""

    wanted: Collection[str] = ()
    """The names of the nodes whose tensors are kept."""
    tensors: dict[str, Kept] = field(default_factory=dict)
    not_finite: dict[str, Node] | None = None
    """Where it is given, the first nodes that yield "NaN" and "inf" are searched for. That takes time."""


class Probe:
    def __init__(self, facts: Facts, sightings: Sightings) -> None:
        self.facts = facts
        self.wanted, self.tensors, self.first = sightings.wanted, sightings.tensors, sightings.not_finite

    def keeps(self, index: int) -> bool:
        return self.facts.nodes[index].name in self.wanted or (bool(self.wanted) and index in self.facts.bodies)

    def see(self, index: int, values: list[Value], in_body: dict[int, list[Value]]) -> None:
        inner = [(self.facts.bodies[index].nodes[i], own) for i, own in in_body.items()]
        for node, own in (*(pair for pair in inner if pair[0].kind != "buffer"), (self.facts.nodes[index], values)):
            for port, value in enumerate(own):
                self._look_at(node, value.array)
                if node.name in self.wanted:
                    whole = np.broadcast_to(value.array, tuple(value.shape.values()))
                    self.tensors[_name(node, port)] = Kept(whole, node.outputs[port].dtype)

    def see_tile(self, run: TiledRun, edge: Edge, point: Point, layout: Strided, values: Array) -> None:
        """A tensor is put together from its tiles as they are read. A Store holds what it reads."""
        producer, reader = self.facts.nodes[edge.producer], self.facts.nodes[edge.consumer]
        self._look_at(producer, values)
        seen = [(edge.producer, edge.output or 0), *([(edge.consumer, 0)] if reader.kind == "store" else [])]
        for index, port in seen:
            if (node := self.facts.nodes[index]).name not in self.wanted:
                continue
            shape = {} if node.kind == "buffer" else run.geometry.shape(index, port)
            if _name(node, port) not in self.tensors:
                empty = np.zeros(tuple(shape.values()), values.dtype)
                self.tensors[_name(node, port)] = Kept(empty, node.outputs[port].dtype)
            whole = self.tensors[_name(node, port)].values
            tile, *indexes = np.broadcast_arrays(values, *root_indexes(run, point, layout, shape))
            inside = np.all([index < extent for index, extent in zip(indexes, whole.shape, strict=True)], axis=0)
            whole[tuple(index[inside] for index in indexes)] = tile[inside] if indexes else tile.flat[0]

    def _look_at(self, node: Node, values: Array) -> None:
        if self.first is None or is_integer(values) or node.kind in ("buffer", "store", "broadcast"):
            return
        if not np.isfinite(widened(values).sum()):  # which takes no memory
            for kind, test in (("NaN", np.isnan), ("inf", np.isinf)):
                if kind not in self.first and test(values).any():
                    self.first[kind] = node


def _name(node: Node, port: int) -> str:
    return node.name if len(node.outputs) == 1 else node.output_name(port)
