"""The listeners of `run`: one keeps the tensors that the user asks for, and one finds the first NaN and inf."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.interpreter.arithmetic import Array, is_integer, widened
from ascir_dump.interpreter.geometry import Tile, Value
from ascir_dump.interpreter.runner import Listener
from ascir_dump.interpreter.tiled.run import TiledRun
from ascir_dump.model import Node
from ascir_dump.model.dataflow import Edge


class Kept(NamedTuple):
    values: Array
    dtype: str | None


class Probe(Listener):
    """Keeps the tensors of the nodes that have these names."""

    def __init__(self, wanted: Collection[str]) -> None:
        self.wanted = wanted
        self.tensors: dict[str, Kept] = {}

    def keeps(self, facts: Facts, index: int) -> bool:
        return facts.nodes[index].name in self.wanted or index in facts.bodies

    def on_tensor(self, facts: Facts, index: int, values: list[Value]) -> None:
        if (node := facts.nodes[index]).name in self.wanted:
            for port, value in enumerate(values):
                whole = np.broadcast_to(value.array, tuple(value.shape.values()))
                self.tensors[_name(node, port)] = Kept(whole, node.outputs[port].dtype)

    def on_tile(self, run: TiledRun, edge: Edge, tile: Tile, values: Array) -> None:
        """Puts a tensor together from its tiles as they are read. A Store holds what it reads."""
        self._add_tile(run, edge.producer, edge.output or 0, tile, values)
        if run.facts.nodes[edge.consumer].kind == "store":
            self._add_tile(run, edge.consumer, 0, tile, values)

    def _add_tile(self, run: TiledRun, index: int, port: int, tile: Tile, values: Array) -> None:
        if (node := run.facts.nodes[index]).name not in self.wanted:
            return
        name, shape = _name(node, port), {} if node.kind == "buffer" else run.geometry.shape(index, port)
        if name not in self.tensors:
            self.tensors[name] = Kept(np.zeros(tuple(shape.values()), values.dtype), node.outputs[port].dtype)
        whole = self.tensors[name].values
        values, *indexes = np.broadcast_arrays(values, *run.geometry.root_indexes(tile, shape))
        inside = np.all([index < extent for index, extent in zip(indexes, whole.shape, strict=True)], axis=0)
        whole[tuple(index[inside] for index in indexes)] = values[inside] if indexes else values.flat[0]


class NotFiniteSearch(Listener):
    """Finds the first node that gives a "NaN", and the first that gives an "inf"."""

    def __init__(self) -> None:
        self.first: dict[str, Node] = {}

    def on_tensor(self, facts: Facts, index: int, values: list[Value]) -> None:
        for value in values:
            self._look_at(facts.nodes[index], value.array)

    def on_tile(self, run: TiledRun, edge: Edge, tile: Tile, values: Array) -> None:
        self._look_at(run.facts.nodes[edge.producer], values)

    def _look_at(self, node: Node, values: Array) -> None:
        if is_integer(values) or node.kind in ("buffer", "store", "broadcast"):
            return
        if not np.isfinite(widened(values).sum()):  # which takes no memory
            for kind, test in (("NaN", np.isnan), ("inf", np.isinf)):
                if kind not in self.first and test(values).any():
                    self.first[kind] = node


def _name(node: Node, port: int) -> str:
    return node.name if len(node.outputs) == 1 else node.output_name(port)
