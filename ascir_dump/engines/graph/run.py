"""The logical level: each tensor is one whole array. It runs any dump, and is blind to loops, layout and storage."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.engines import Port, Strided, Write, ops
from ascir_dump.engines.arithmetic import Array
from ascir_dump.engines.geometry import Picks, Shape, Value, array_shape, lined_up
from ascir_dump.engines.memory import BadReadError, Source, Written
from ascir_dump.engines.nodes import Body, GraphRun, indirect_load, joined_root
from ascir_dump.errors import CannotRunError, IllFormedError
from ascir_dump.model import Edge, Node, Trait


@dataclass(eq=False)
class LogicalRun(GraphRun):
    picks: Picks = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.float_errors: set[str] = set()
        """What NumPy has flagged, such as an overflow. A NaN or inf comes with one, unless it was read."""
        self._values: dict[int, list[Value]] = {}
        self._kept: list[Array] = []
        self._workspaces: dict[Port, Written] = {}

    def run(self, order: Collection[int] | None = None) -> list[Write]:
        """Runs these nodes, or all. A value is dropped after its last use, and a large one may be written over."""
        order = self.program.order if order is None else order
        uses = Counter(producer for index in order for producer in self.facts.flow.producers(index))
        with np.errstate(all="call", under="ignore", call=lambda kind, flag: self.float_errors.add(kind)):
            for index in order:
                if self.facts.nodes[index].op in ("Data", "Workspace", "Output"):
                    continue
                producers = self.facts.flow.producers(index)
                uses.subtract(producers)
                dying = [producer for producer in producers if not uses[producer]]
                self._values[index] = self._evaluate(index, self._spare(dying))
                self._tell(self.facts, index, self._values[index])
                for producer in dying:
                    self._values.pop(producer, None)
        return self.writes

    def _tell(self, facts: Facts, index: int, values: list[Value]) -> None:
        if self.listener:
            self.listener.on_tensor(facts, index, values)
            if self.listener.keeps(facts, index):
                self._kept += [value.array for value in values]

    def _spare(self, dying: list[int]) -> Array | None:
        """A large array that only a dying value refers to."""
        for array in (value.array for index in dying for value in self._values.get(index, ())):
            if array.size > 2**16 and array.flags.owndata:
                holders = [value.array for values in self._values.values() for value in values]
                holders += [*(write.values for write in self.writes), *self._kept]
                if sum(other is array or other.base is array for other in holders) == 1:
                    return array
        return None

    def source(self, port: Port) -> Source:
        if port not in self.program.writes:
            return self.memory(port)
        if port not in self._workspaces:
            if not (writes := [write for write in self.writes if write.port == port]):
                raise BadReadError("cells", "but nothing has written them yet")
            self._workspaces[port] = Written(writes)
        return self._workspaces[port]

    def _evaluate(self, index: int, spare: Array | None) -> list[Value]:
        node = self.facts.nodes[index]
        if node.kind == "buffer":
            return [Value(self.constant(index), {})]
        shape, edges = self.geometry.shape(index), self.program.sources(index)
        if node.op in ops.ELEMENTWISE:
            arrays = ops.Elementwise(node, self.arithmetic)([self._operand(edge, shape) for edge in edges], spare)
            return [Value(array, shape) for array in arrays]
        match node.kind, node.op:
            case "split", _:
                return self._split(index)
            case "vector-func", _:
                return self._vector_func(index)
            case "reduce", _:
                return self._reduce(index, shape)
            case "store", _:
                values = self._operand(edges[0], shape)
                result = self.store(index, self.geometry.place(index, self.picks), values)
            case "concat", _:
                result = self._concat(index, shape)
            case "cube", _:
                result = self._matmul(index, shape)
            case _, "IndirectLoad":
                if len(edges) != 2:
                    raise IllFormedError(f"`{node.name}` needs a table and indexes", node.name)
                table, indexes = map(self._loaded, edges)
                result = self._by_position(index, indirect_load(node, table, indexes, shape), shape)
            case _, "Bucketize":
                x, boundaries = self._operand(edges[0], shape), self._in_full(self._value(edges[1])).ravel()
                positions = np.searchsorted(boundaries, x, "right" if node.attrs.get("right") else "left")
                result = self.converted(index, positions)
            case _:
                result = self._load(index)
        return [Value(result, shape)]

    def _value(self, edge: Edge) -> Value:
        if edge.producer not in self._values:
            reader, source = self.facts.names((edge.consumer, edge.producer))
            raise IllFormedError(f"`{reader}` reads `{source}` with no Load", reader)
        return self._values[edge.producer][edge.output or 0]

    def _operand(self, edge: Edge, shape: Shape) -> Array:
        """The operand, lined up. An extent of 1 is stretched, as the scheduler expects when it drops a Broadcast."""
        value = self._value(edge)
        if value.shape is not shape:
            value = lined_up(value, shape)
            self._refuse_other_extents(edge, value.shape, shape)
        return value.array

    def _refuse_other_extents(self, edge: Edge, found: Shape, wanted: Shape, free: Collection[str] = ()) -> None:
        for root, extent in found.items():
            if extent not in (1, wanted.get(root)) and root not in free:
                reader, source = self.facts.names((edge.consumer, edge.producer))
                problem = f"`{reader}` has {wanted.get(root, 1):,} along {root}"
                raise IllFormedError(f"{problem}, and its operand `{source}` has {extent:,}", reader, source)

    def _in_full(self, value: Value) -> Array:
        """The array with every copy that a Broadcast stands for."""
        wanted = array_shape(value.shape, self.picks)
        return value.array if value.array.shape == wanted else np.broadcast_to(value.array, wanted)

    def _load(self, index: int) -> Array:
        node, view = self.facts.nodes[index], None
        if node.op == "Nddma" and self.facts.fused_with_cube:  # it has lost its strides, and those of its Data count
            view = self.facts.flow.operand(index)
            if view is None or not view.strides:
                raise CannotRunError(f"`{node.name}` uses the strides of its Data, but that has none")
        place = self.geometry.place(index, self.picks, view)
        return self.load(index, place.distinct if isinstance(place, Strided) else place)

    def _loaded(self, edge: Edge) -> Value:
        """An operand, or all of a Data that is read directly."""
        if edge.producer in self._values:
            return self._value(edge)
        shape, place = self.geometry.shape(edge.producer), self.geometry.place(edge.producer, {})
        return Value(self.read(edge.consumer, self.program.ports[edge.producer], place), shape)

    def _by_position(self, index: int, array: Array, shape: Shape) -> Array:
        """Gives the node's shape to the result of an op that ignores the names of axes."""
        wanted = array_shape(shape, self.picks)
        if [n for n in array.shape if n != 1] != [n for n in wanted if n != 1]:
            name = self.facts.nodes[index].name
            raise IllFormedError(f"`{name}` gives the shape {array.shape}, and has {tuple(shape.values())}", name)
        return self.converted(index, array.reshape(wanted))

    def _matmul(self, index: int, shape: Shape) -> Array:
        node = self.facts.nodes[index]
        operands = [self._in_full(self._loaded(edge)) for edge in self.program.sources(index)]
        try:
            return self._by_position(index, ops.matmul(node, *operands), shape)
        except (ValueError, TypeError):
            shapes = ", ".join(str(x.shape) for x in operands)
            raise IllFormedError(f"`{node.name}` cannot multiply the shapes {shapes}", node.name) from None

    def _concat(self, index: int, shape: Shape) -> Array:
        edges = self.program.sources(index)
        pieces = [lined_up(self._value(edge), shape) for edge in edges]
        root = joined_root(self.facts.nodes[index], [piece.shape for piece in pieces], shape)
        arrays = []
        for edge, piece in zip(edges, pieces, strict=True):
            self._refuse_other_extents(edge, piece.shape, shape, free=[root])
            arrays.append(self._in_full(Value(piece.array, shape | {root: piece.shape[root]})))
        return self.converted(index, np.concatenate(arrays, list(shape).index(root)))

    def _split(self, index: int) -> list[Value]:
        node, edge = self.facts.nodes[index], self.program.sources(index)[0]
        shapes = [self.geometry.shape(index, port) for port in range(len(node.outputs))]
        wholes = [lined_up(self._value(edge), shape) for shape in shapes]
        by_position = [dict(zip(shapes[0], shape.values(), strict=False)) for shape in shapes]
        dim = list(shapes[0]).index(joined_root(node, by_position, wholes[0].shape))
        pieces, start = [], 0
        for whole, shape in zip(wholes, shapes, strict=True):
            root = list(shape)[dim]
            self._refuse_other_extents(edge, whole.shape, shape, free=[root])
            array = self._in_full(whole)[(slice(None),) * dim + (slice(start, start + shape[root]),)]
            pieces.append(Value(array, shape))
            start += shape[root]
        return pieces

    def _vector_func(self, index: int) -> list[Value]:
        node = self.facts.nodes[index]
        shapes = [self.geometry.shape(index, port) for port in range(len(node.outputs))]
        common = {root: max(shape.get(root, 1) for shape in shapes) for shape in shapes for root in shape}
        operands = [self._operand(edge, common) for edge in self.program.sources(index)]
        body, results = Body(self.facts, index, self.arithmetic), []
        inner = body.values(operands)
        for i, arrays in inner.items():
            if body.facts.nodes[i].kind != "buffer":
                self._tell(body.facts, i, [Value(array, common) for array in arrays])
        for array, shape in zip(body.results(inner), shapes, strict=True):
            lengths = zip(common.items(), array.shape or (1,) * len(common), strict=True)
            varying = {root: extent if length > 1 else 1 for (root, extent), length in lengths}
            value = lined_up(Value(array if array.ndim else array.reshape((1,) * len(common)), varying), shape)
            if any(extent not in (1, shape.get(root)) for root, extent in value.shape.items()):
                raise IllFormedError(f"the body of `{node.name}` gives more elements than its output has", node.name)
            results.append(Value(value.array, shape))
        return results

    def _reduce(self, index: int, shape: Shape) -> list[Value]:
        node, edge = self.facts.nodes[index], self.program.sources(index)[0]
        partial = self.geometry.tree.partial_results if index in self.geometry.partial else None
        result = {root: extent for root, extent in shape.items() if root != partial}
        if node.op == "Softmax":
            x = self._in_full(Value(self._operand(edge, shape), shape))
            return [Value(self.converted(index, ops.softmax(x, -1) if shape else np.ones_like(x)), shape)]
        value = self._value(edge)
        value = lined_up(value, result | {root: 1 for root in value.shape if root not in result})
        reduced = [root for root, extent in value.shape.items() if extent > 1 and result.get(root, 1) == 1]
        self._refuse_other_extents(edge, value.shape, result, free=reduced)
        if partial:
            totals = [self._partial_results(node, value, reduced, partial)]
        else:
            x, dims = self._in_full(value), [list(value.shape).index(root) for root in reduced]
            totals = [ops.reduce(op, x, dims) for op in ops.reduces_of(node)]
        if node.op == "Mean":
            totals = [totals[0] / math.prod(value.shape[root] for root in reduced)]
        arrays = (total.reshape(total.shape[: len(shape)]) for total in totals)
        return [Value(self.converted(index, array, port), shape) for port, array in enumerate(arrays)]

    def _partial_results(self, node: Node, value: Value, reduced: list[str], partial: str) -> Array:
        """One result for each block of the reduced roots, in a new first dimension."""
        shape = dict(value.shape)
        if node.has(Trait.IGNORES_COPIES):  # so the scheduler may have dropped a Broadcast along such a root
            lost = [root for root in self.geometry.tree.origins(partial) if shape.get(root) == 1]
            shape |= {root: self.geometry.size(root) for root in lost}
            reduced = reduced + lost
        x = self._in_full(Value(value.array, shape))
        dims = [list(shape).index(root) for root in reduced]
        kept = [1 if dim in dims else length for dim, length in enumerate(x.shape)]
        rows = np.moveaxis(x, dims, range(-len(dims), 0)).reshape(math.prod(kept), -1)
        of_reduced = {root: shape[root] for root in reduced}
        blocks = np.broadcast_to(self.geometry.index(partial, of_reduced, {}), tuple(of_reduced.values())).ravel()
        lengths = np.bincount(blocks, minlength=self.geometry.size(partial))
        if node.op in ops.ARG_REDUCES or (not lengths.all() and node.has(Trait.IGNORES_COPIES)):
            raise CannotRunError(f"we do not know the partial results of `{node.name}`")
        by_block = np.split(rows[:, np.argsort(blocks, kind="stable")], np.cumsum(lengths)[:-1], axis=1)
        parts = [ops.reduce(node.op, block, [1]) for block in by_block]
        return np.stack(parts).reshape(len(parts), *kept)
