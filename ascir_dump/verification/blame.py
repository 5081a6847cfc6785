"""Find the node of a wrong dump that is at fault."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.compare.graphs import diff_matched
from ascir_dump.compare.matching import Matching
from ascir_dump.compiles import Finding
from ascir_dump.engines import Array, Listener, Tile, Value
from ascir_dump.engines.geometry import array_shape
from ascir_dump.engines.graph import runner
from ascir_dump.engines.graph.runner import LogicalOutputs
from ascir_dump.engines.tiled.run import TiledRun
from ascir_dump.errors import IllFormedError
from ascir_dump.model import Edge, Trait
from ascir_dump.model.names import body_input_name
from ascir_dump.verification.compare import UNROUNDED, differing

_MOST_KEPT = 2**26  # elements, in all the tensors of one graph
_MEANING = ("op", "attribute", "offset", "stride", "shape", "rewired", "dtype", "added")

Fingerprint = tuple[float, ...]


class CapturedTensors(Listener):
    """Every tensor of one logical run, or none if the graph is too large to keep them."""

    def __init__(self, run: LogicalOutputs) -> None:
        self.program, self.geometry, self.picks = run.program, run.geometry, run.picks
        self.values: dict[int, list[Value]] = {}
        self.by_graph = {run.program.facts: self.values}
        """The same for the graph and for each of its bodies."""
        nodes = len(run.program.order) + sum(len(body.nodes) for body in run.program.facts.bodies.values())
        if runner.largest(run.program, run.geometry, run.picks) * nodes <= _MOST_KEPT:
            run.rerun(run.arithmetic, self)

    def keeps(self, facts: Facts, index: int) -> bool:
        return True

    def on_tensor(self, facts: Facts, index: int, values: list[Value]) -> None:
        self.by_graph.setdefault(facts, {})[index] = values

    def in_full(self, value: Value) -> Array:
        return np.broadcast_to(value.array, array_shape(value.shape, self.picks))

    def in_tile(self, index: int, port: int, tile: Tile) -> Array | None:
        """Gives what a tile of this tensor should hold, or None if the sample does not have those cells."""
        value, where = self.values[index][port], []
        for (root, extent), at in zip(value.shape.items(), self.geometry.root_indexes(tile, value.shape), strict=True):
            if at.max(initial=0) >= extent:
                name = self.program.facts.nodes[index].name
                problem = f"`{name}` has {extent:,} elements along {root}, and the loops around it run on past them"
                raise IllFormedError(problem, name)
            sampled = root in self.picks and extent > 1
            if sampled and not np.isin(at, self.picks[root]).all():
                return None
            where.append(np.searchsorted(self.picks[root], at) if sampled else at)
        return np.asarray(self.in_full(value)[tuple(where)])

    @cached_property
    def _fingerprints(self) -> list[Fingerprint]:
        return [fingerprint(value.array) for values in self.values.values() for value in values]

    def has_one_like(self, array: Array) -> bool:
        return is_among(fingerprint(array), self._fingerprints)


def fingerprint(values: Array) -> Fingerprint:
    """Four means of the values, which no reordering or broadcast changes.

    Three are of bounded functions, in which every cell counts. The last, of magnitudes, tells tiny values apart.
    """
    with np.errstate(all="ignore"):
        scaled = np.arcsinh(values.astype(np.float64))
    magnitude = np.abs(scaled[np.isfinite(scaled)]).sum() / max(scaled.size, 1)
    bounded = np.nan_to_num(scaled, nan=0.37, posinf=1.3, neginf=-1.7)
    waves = np.tanh(bounded), np.sin(3 * bounded + 1), np.cos(7 * bounded)
    return (*(float(wave.mean()) for wave in waves), math.log(magnitude + 1e-300))


def is_among(wanted: Fingerprint, known: Sequence[Fingerprint]) -> bool:
    return bool(known) and bool((np.abs(np.array(known) - wanted) < 1e-9).all(axis=1).any())


class StageBlame:
    """Walks back from a wrong Store, through the nodes whose values the parent lacks, to the first of them."""

    def __init__(self, run: LogicalOutputs, parent: LogicalOutputs) -> None:
        self.tensors, self.parent, self.facts = CapturedTensors(run), CapturedTensors(parent), run.program.facts
        self.matching = Matching(parent.program.facts, self.facts)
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
        if index not in self.tensors.values:
            return self.facts.nodes[index].kind == "buffer"
        if (index, port) not in self._verdicts:
            self._verdicts[index, port] = self._is_known(self.tensors.values[index][port], index, port)
        return self._verdicts[index, port]

    def _is_known(self, value: Value, index: int, port: int) -> bool:
        namesakes = self.parent.values.get(self.matching.origins.get(index, -1), [])
        if port >= len(namesakes):
            return self.parent.has_one_like(value.array)
        before = namesakes[port]
        new, old = self.tensors.in_full(value), self.parent.in_full(before)
        same_order = "".join(value.shape) == "".join(before.shape)
        if new.size == old.size and same_order and (not self.tensors.picks or value.shape == before.shape):
            return not differing(new.ravel(), old.ravel(), UNROUNDED).any()
        if self.tensors.picks or self.parent.picks:  # samples of other cells cannot be compared
            return self.facts.nodes[index].name not in self._changes and not self._unsound_operands(index)
        if new.size < old.size and value.array.size < before.array.size:  # a piece of it
            return bool(np.isin(_rounded(new), _rounded(old)).all())
        return self.parent.has_one_like(value.array)

    def _unsound_operands(self, index: int) -> list[int]:
        sources = filter(None, self.facts.flow.sources(index))
        found = [edge.producer for edge in sources if not self.is_sound(edge.producer, edge.output or 0)]
        return found + [store for store in self._workspace_writers(index) if not self.is_sound(store)]

    def _workspace_writers(self, index: int) -> list[int]:
        program = self.tensors.program
        read = {program.ports.get(producer) for producer in self.facts.flow.producers(index)}
        return [store for store, ports in program.stores.items() if read.intersection(ports) and store != index]

    def blame(self, store: int) -> Finding[str]:
        for index in self.tensors.program.order:  # in this order, no verdict needs a deep recursion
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
        above = sorted(self.facts.flow.upstream([store]), key=lambda i: (self.facts.nodes[i].kind != "load", -i))
        changed = [name for name in self.facts.names(above) if name in self._changes]
        is_misplaced = starts[0] == store and self.is_sound(store)
        problem = "writes its values to other cells" if is_misplaced else "is the first node whose values differ"
        if changes := self._changes.get(names[0]):
            problem += f"; this stage changed it: {'; '.join(changes[:2])}"
        return Finding([*names, *changed, self.facts.nodes[store].name], f"`{names[0]}` {problem}")

    def _inside(self, index: int) -> list[str]:
        """Names the node, and for a VectorFunc also the first node in its body whose values are new."""
        node = self.facts.nodes[index]
        if node.kind == "vector-func" and self.tensors.values and not self.tensors.picks:
            body = self.facts.bodies[index]
            values = self.tensors.by_graph.get(body, {})
            inner = (i for i, node in body.compute if i in values and node.kind not in ("load", "store"))
            first = body.names(i for i in inner if not self.parent.has_one_like(values[i][0].array))[:1]
            return [node.name, *first] if self._is_miswired(index) else [*first, node.name]
        return [node.name]

    def _is_miswired(self, index: int) -> bool:
        operands = self.facts.names(edge.producer for edge in self.tensors.program.sources(index))
        for node in self.facts.bodies[index].nodes:
            meant = [n for n, name in enumerate(operands) if node.name == body_input_name(name, node.argument)]
            if meant and node.argument not in meant:
                return True
        return False


def _rounded(values: Array) -> Array:
    return np.nan_to_num(values.astype(np.float32))


class TileBlame(Listener):
    """Compares each operand, as a call reads it, with the whole tensor of the same dump."""

    def __init__(self, tensors: CapturedTensors) -> None:
        self.tensors = tensors
        self.facts = tensors.program.facts
        self.first: Edge | None = None
        self.guarded = False
        self.overrun: Finding[str] | None = None

    def on_tile(self, run: TiledRun, edge: Edge, tile: Tile, values: Array) -> None:
        if self.first or edge.producer not in self.tensors.values:
            return
        try:
            expected = self.tensors.in_tile(edge.producer, edge.output or 0, tile)
        except IllFormedError as error:
            self.overrun = self.overrun or Finding(error.nodes, str(error))
            return
        if expected is not None:
            found, expected = np.broadcast_arrays(values, expected)
            if differing(found, expected, UNROUNDED).any():
                self.first, self.guarded = edge, bool(run.walk.guards[edge.producer].reason)

    def blame(self, store: int) -> Finding[str]:
        """Names the first node that had a wrong tile, or else the Store that wrote the wrong cell."""
        if self.first is None:
            name = self.facts.nodes[store].name
            return self.overrun or Finding((name,), f"`{name}` writes its tiles to other cells than it should")
        producer, reader = self.facts.nodes[self.first.producer], self.facts.nodes[self.first.consumer]
        y, tree = producer.outputs[0], self.facts.axes
        if producer.op == "Softmax" and y.vectorized_axes and y.vectorized_axes[-1] in tree.splits:
            problem = f"normalises each tile of {tree.splits[y.vectorized_axes[-1]].parent} alone"
        elif self.guarded:
            problem = f"is not computed again when it changes, so `{reader.name}` reads an earlier tile's values"
        elif producer.has(Trait.COLLAPSES):
            problem = f"has not reduced its tiles to the right result when `{reader.name}` reads it"
        else:
            problem = f"has other values in a tile than in the whole tensor, as `{reader.name}` reads it"
        return Finding((producer.name, reader.name), f"`{producer.name}` {problem}")
