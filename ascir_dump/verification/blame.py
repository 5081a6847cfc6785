"""Which node of a wrong dump is at fault."""

from functools import cached_property

import numpy as np

from ascir_dump.analysis.loops.walk import Point
from ascir_dump.compare.graphs import diff_matched
from ascir_dump.compare.matching import Matching
from ascir_dump.compiles.finding import Finding
from ascir_dump.interpreter.arithmetic import Array
from ascir_dump.interpreter.geometry import Value, array_shape
from ascir_dump.interpreter.inputs import sampling
from ascir_dump.interpreter.logical import LogicalRun
from ascir_dump.interpreter.memory import Strided
from ascir_dump.interpreter.outputs import LogicalOutputs
from ascir_dump.interpreter.tiled.indexes import root_indexes
from ascir_dump.interpreter.tiled.run import TiledRun
from ascir_dump.model.dataflow import Edge
from ascir_dump.model.names import body_input_name
from ascir_dump.model.ops import Trait
from ascir_dump.verification.compare import UNROUNDED, differing

_MOST_KEPT = 2**26  # elements, in all the tensors of one graph
_MEANING = ("op", "attribute", "offset", "stride", "shape", "rewired", "dtype", "added")


class Tensors:
    """Every tensor of one logical run. None are kept of a graph that is too large for that."""

    def __init__(self, run: LogicalOutputs) -> None:
        self.program, self.picks = run.program, run.picks
        self.values: dict[int, list[Value]] = {}
        self.in_bodies: dict[int, dict[int, list[Value]]] = {}
        nodes = len(run.program.order) + sum(len(body.nodes) for body in run.program.facts.bodies.values())
        if sampling.largest(run.program, run.geometry, run.picks) * nodes <= _MOST_KEPT:
            LogicalRun(run.program, run.geometry, run.memory, run.arithmetic, run.picks).run(watcher=self)

    def keeps(self, index: int) -> bool:
        return True

    def see(self, index: int, values: list[Value], in_body: dict[int, list[Value]]) -> None:
        self.values[index], self.in_bodies[index] = values, in_body

    def in_full(self, value: Value) -> Array:
        return np.broadcast_to(value.array, array_shape(value.shape, self.picks))

    @cached_property
    def fingerprints(self) -> Array:
        return np.array([fingerprint(value.array) for values in self.values.values() for value in values])

    def has_one_like(self, array: Array) -> bool:
        return bool(self.values) and bool((np.abs(self.fingerprints - fingerprint(array)) < 1e-9).all(axis=1).any())


def fingerprint(values: Array) -> list[float]:
    """Means of bounded functions, which no reordering or broadcast changes."""
    with np.errstate(all="ignore"):
        bounded = np.nan_to_num(np.arcsinh(values.astype(np.float64)), nan=0.37, posinf=1.3, neginf=-1.7)
    return [float(np.tanh(bounded).mean()), float(np.sin(3 * bounded + 1).mean()), float(np.cos(7 * bounded).mean())]


class StageBlame:
    """Walk back from a wrong Store through the nodes whose values the parent does not have, to where that begins."""

    def __init__(self, own: Tensors, parent: Tensors, matching: Matching) -> None:
        self.own, self.parent, self.matching = own, parent, matching
        self.facts = matching.b
        self._verdicts: dict[tuple[int, int], bool] = {}

    @cached_property
    def _changes(self) -> dict[str, list[str]]:
        """What the stage did to each node, of the things that can change its values."""
        changes: dict[str, list[str]] = {}
        for change in sorted(diff_matched(self.matching), key=lambda change: change.kind == "added"):
            if change.kind in _MEANING:
                for node in change.nodes:
                    changes.setdefault(node, []).append(change.detail)
        return changes

    def is_sound(self, index: int, port: int = 0) -> bool:
        if index not in self.own.values:
            return self.facts.nodes[index].kind == "buffer"
        if (index, port) not in self._verdicts:
            self._verdicts[index, port] = self._is_known(self.own.values[index][port], index, port)
        return self._verdicts[index, port]

    def _is_known(self, value: Value, index: int, port: int) -> bool:
        namesakes = self.parent.values.get(self.matching.origins.get(index, -1), [])
        if port >= len(namesakes):
            return self.parent.has_one_like(value.array)
        before = namesakes[port]
        new, old = self.own.in_full(value), self.parent.in_full(before)
        same_order = "".join(root for root in value.shape) == "".join(root for root in before.shape)
        if new.size == old.size and same_order and (not self.own.picks or value.shape == before.shape):
            return not differing(new.ravel(), old.ravel(), UNROUNDED).any()
        if self.own.picks or self.parent.picks:  # samples of other cells cannot be compared
            return self.facts.nodes[index].name not in self._changes and not self._unsound_operands(index)
        if new.size < old.size and value.array.size < before.array.size:  # a piece of it
            return bool(np.isin(_rounded(new), _rounded(old)).all())
        return self.parent.has_one_like(value.array)

    def _unsound_operands(self, index: int) -> list[int]:
        sources = filter(None, self.facts.flow.sources(index))
        found = [edge.producer for edge in sources if not self.is_sound(edge.producer, edge.output or 0)]
        return found + [store for store in self._workspace_writers(index) if not self.is_sound(store)]

    def _workspace_writers(self, index: int) -> list[int]:
        program = self.own.program
        read = {program.ports.get(producer) for producer in self.facts.flow.producers(index)}
        return [store for store, ports in program.stores.items() if read.intersection(ports) and store != index]

    def blame(self, store: int) -> Finding[str]:
        for index in self.own.program.order:  # in this order, no verdict needs a deep recursion
            self.is_sound(index)
        starts, seen, pending = [], {store}, [store]
        while pending:
            operands = self._unsound_operands(index := pending.pop())
            starts += [] if operands else [index]
            pending += [operand for operand in operands if operand not in seen]
            seen.update(operands)
        starts.sort(key=lambda index: (self.facts.nodes[index].name not in self._changes, index))
        names = [name for index in starts for name in self._inside(index)]
        # A piece of a Load has values that the parent has, even if it is the wrong piece.
        above = sorted(
            self.facts.flow.upstream([store]), key=lambda index: (self.facts.nodes[index].kind != "load", -index)
        )
        suspects = [
            *names,
            *(name for name in self.facts.names(above) if name in self._changes),
            self.facts.nodes[store].name,
        ]
        return Finding(
            tuple(dict.fromkeys(suspects)), self._message(names[0], starts[0] == store and self.is_sound(store))
        )

    def _message(self, name: str, misplaced: bool) -> str:
        what = "writes its values to other cells" if misplaced else "is the first node whose values differ"
        changes = self._changes.get(name, [])[:2]
        return f"`{name}` {what}" + (f"; this stage changed it: {'; '.join(changes)}" if changes else "")

    def _inside(self, index: int) -> list[str]:
        """The node's name; of a VectorFunc, after that of the first node in its body whose values are new."""
        node = self.facts.nodes[index]
        if node.kind == "vector-func" and self.own.values and not self.own.picks:
            body, values = self.facts.bodies[index], self.own.in_bodies[index]
            inner = (i for i, node in body.compute if i in values and node.kind not in ("load", "store"))
            first = body.names(i for i in inner if not self.parent.has_one_like(values[i][0].array))[:1]
            return [node.name, *first] if self._is_miswired(index) else [*first, node.name]
        return [node.name]

    def _is_miswired(self, index: int) -> bool:
        operands = self.facts.names(edge.producer for edge in self.own.program.sources(index))
        for node in self.facts.bodies[index].nodes:
            meant = [n for n, name in enumerate(operands) if node.name == body_input_name(name, node.argument)]
            if meant and node.argument not in meant:
                return True
        return False


def _rounded(values: Array) -> Array:
    return np.nan_to_num(values.astype(np.float32))


class TileBlame:
    """Compare each operand, as a call reads it, with the logical value of the same dump."""

    def __init__(self, tensors: Tensors) -> None:
        self.tensors = tensors
        self.facts = tensors.program.facts
        self.first: Edge | None = None
        self.guarded = False
        self.overrun: Finding[str] | None = None

    def __call__(self, run: TiledRun, edge: Edge, point: Point, layout: Strided, values: Array) -> None:
        if self.first or edge.producer not in self.tensors.values:
            return
        if (expected := self._logical_tile(run, edge, point, layout)) is not None:
            found, expected = np.broadcast_arrays(values, expected)
            if differing(found, expected, UNROUNDED).any():
                self.first, self.guarded = edge, bool(run.walk.guards[edge.producer].reason)

    def _logical_tile(self, run: TiledRun, edge: Edge, point: Point, layout: Strided) -> Array | None:
        """None where the tensor, or the sample of it, does not have these cells."""
        value, picks = self.tensors.values[edge.producer][edge.output or 0], self.tensors.picks
        indexes, where = root_indexes(run, point, layout, value.shape), []
        for (root, extent), index in zip(value.shape.items(), indexes, strict=True):
            if index.max() >= extent:
                name = self.facts.nodes[edge.producer].name
                problem = f"`{name}` has {extent:,} elements along {root}, and the loops around it run on past them"
                self.overrun = self.overrun or Finding((name,), problem)
                return None
            sampled = root in picks and extent > 1
            if sampled and not np.isin(index, picks[root]).all():
                return None
            where.append(np.searchsorted(picks[root], index) if sampled else index)
        return np.asarray(self.tensors.in_full(value)[tuple(where)])

    def blame(self, store: int) -> Finding[str]:
        """`store` is the one that wrote a wrong cell."""
        if self.first is None:
            name = self.facts.nodes[store].name
            return self.overrun or Finding((name,), f"`{name}` writes its tiles to other cells than it should")
        producer, reader = self.facts.nodes[self.first.producer], self.facts.nodes[self.first.consumer]
        y, tree = producer.outputs[0], self.facts.axes
        if producer.op == "Softmax" and y.vectorized_axes and y.vectorized_axes[-1] in tree.splits:
            problem = f"normalises each tile of {tree.splits[y.vectorized_axes[-1]].whole} alone"
        elif self.guarded:
            problem = f"is not computed again when it changes, so `{reader.name}` reads an earlier tile's values"
        elif producer.has(Trait.COLLAPSES):
            problem = f"has not reduced its tiles to the right result when `{reader.name}` reads it"
        else:
            problem = f"has other values in a tile than in the whole tensor, as `{reader.name}` reads it"
        return Finding((producer.name, reader.name), f"`{producer.name}` {problem}")
