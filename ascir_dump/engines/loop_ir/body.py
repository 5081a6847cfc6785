"""Run the body of one loop nest, at many points at once. Its ops mean what a graph's do, wherever there is one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ascir_dump.engines import REAL, Arithmetic, Array, Listener, ops
from ascir_dump.engines.arithmetic import is_float, is_integer, numpy_dtype
from ascir_dump.errors import CannotRunError, InputError
from ascir_dump.readers.inductor.loop_body import OTHER_NAMES, Result, Step
from ascir_dump.readers.inductor.loop_ir import SchedulerNode

_MOST_DEGREES = 100

_GRAPH_OPS = {op.lower(): op for op in ops.ELEMENTWISE} | OTHER_NAMES
Load = Callable[[str, Array], Array]
"""The cells of a buffer at these addresses."""


class OperandError(CannotRunError):
    """Raised for operands that a step's op does not take. Whoever runs the step says which it is."""


def as_array(operand: object) -> Array:
    """Gives an operand that must be real numbers as an array."""
    if isinstance(operand, int) and 2**64 <= abs(operand) < 2**1000:
        operand = float(operand)
    if isinstance(operand, tuple) or (array := np.asarray(operand)).dtype.kind not in "biufV":
        raise OperandError
    return array


def _graph_op(op: str, *operands: Any) -> Array:
    return ops.apply(op, [np.asarray(x) for x in operands])[0]


def _chebyshev(op: str, x: Array, n: Array) -> Array:
    """A Chebyshev polynomial whose degree is an operand. A graph has it as an attribute."""
    if (degrees := np.unique(np.trunc(n))).size > _MOST_DEGREES or not np.isfinite(degrees).all():
        raise CannotRunError("a Chebyshev polynomial has too many degrees")
    values = (ops.apply(op, [x], degree)[0] for degree in degrees)
    return np.select([np.trunc(n) == degree for degree in degrees], list(values))


_OTHERS: dict[str, Callable[..., Any]] = {
    "ldexp": lambda x, n: x * _graph_op("Exp2", n),
    "atan2": lambda y, x: _graph_op("Atan2", x, y),
    "polygamma": lambda n, x: _graph_op("PolyGamma", x, n),
    **{op.lower(): partial(_chebyshev, op) for op in ops.ELEMENTWISE if "Chebyshev" in op},
}
"""The ops whose operands are not those of a graph's op, by their names without underscores. Each takes two."""


def pointwise(op: str, operands: Sequence[Any]) -> Array | tuple[Array, ...]:
    name = op.replace("_", "")
    if name not in _OTHERS and name not in _GRAPH_OPS:
        raise CannotRunError(f"we do not know what the inductor's op `{op}` computes")
    arrays = list(map(as_array, operands))
    if not (len(arrays) == 2 if name in _OTHERS else ops.takes(_GRAPH_OPS[name], arrays)):
        raise OperandError
    if name in _OTHERS:
        return np.asarray(_OTHERS[name](*arrays))
    meaning = _GRAPH_OPS[name]
    if meaning in ("Sign", "Neg", "Sub") and arrays[0].dtype == np.bool_:
        arrays[0] = arrays[0].astype(np.int8)
    results = ops.apply(meaning, arrays)
    return results[0] if len(results) == 1 else tuple(results)


_REDUCES = {"sum": "Sum", "prod": "Prod", "max": "Max", "min": "Min", "any": "Any"}


def reduction(kind: str, values: Sequence[Array], dims: Sequence[int]) -> Array | tuple[Array, ...]:
    """Folds one value, or the parts of one. They are in full along `dims`. Those stay, with one element."""

    def total(x: Array) -> Array:
        return ops.reduce("Sum", x, dims)

    match kind.split("_"), values:
        case [name], [x] if name in _REDUCES:
            return ops.reduce(_REDUCES[name], x, dims)
        case ["xor", "sum"], [x] if is_integer(x):
            return np.asarray(np.bitwise_xor.reduce(x, axis=tuple(dims), keepdims=True))
        case ["argmax" | "argmin" as name, *wanted], [_] | [_, _] if wanted in ([], ["value"], ["with", "value"]):
            extreme, position = _extreme(name, dims, *values)
            if wanted == ["with", "value"]:
                return extreme, position
            return extreme if wanted else position
        case ["welford", "reduce"], [x]:
            return reduction("welford_combine", [x, np.zeros_like(x), np.ones_like(x)], dims)
        case ["welford", "combine"], [means, squares, weights]:
            weight = total(weights)
            mean = total(means * weights) / weight
            return mean, total(squares + weights * (means - mean) ** 2), weight
        case ["online", "softmax", "reduce"], [x] if x.dtype != np.bool_:
            highest = ops.reduce("Max", x, dims)
            return highest, total(_graph_op("Exp", np.where(x == highest, 0, x - highest)))
    raise CannotRunError(f"we do not know what the inductor's reduction `{kind}` computes")


def _extreme(name: str, dims: Sequence[int], x: Array, positions: Array | None = None) -> tuple[Array, Array]:
    """The value, and its first position. Where the loops were reordered, each value comes with its true position."""
    extreme = ops.reduce("Max" if name == "argmax" else "Min", x, dims)
    is_extreme = np.asarray((x == extreme) | (x != x))
    if positions is None:
        return extreme, ops.reduce("ArgMax", is_extreme, dims)
    return extreme, ops.reduce("Min", np.where(is_extreme, positions, np.int64(2**63 - 1)), dims)


def computed_as(values: Any, dtype: str, arithmetic: Arithmetic) -> Array:
    """The values as the inductor holds this dtype. It computes small floats in float32, and rounds as it stores."""
    if dtype == "i1":
        return np.asarray(np.asarray(values) != 0)
    is_small = is_float(dtype) and dtype != "f64"
    return arithmetic.convert(np.asarray(values), "f32" if is_small else dtype)


@dataclass
class BodyRun:
    node: SchedulerNode
    variables: dict[str, Any]
    """The sizes, and an array for each loop. The reduced loops have the last dimensions."""
    load: Load
    arithmetic: Arithmetic
    casts: Arithmetic | None
    listener: Listener
    stores: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    """The addresses and the values, by buffer."""

    def run(self, name: str = "body", mask: Array | None = None) -> Any:
        """Runs one block, and gives its result. A value is dropped after its last use."""
        block = self.node.body.blocks[name]
        last_uses = {used: step for step in block.steps for used in _results(step.arguments)}
        values: dict[Result, Any] = {}
        for step in block.steps:
            try:
                value = self._step(step, [_looked_up(argument, values) for argument in step.arguments], mask)
            except OperandError:
                problem = f"`{step.method}` cannot take these operands"
                raise CannotRunError(f"line {step.line} of the loop IR: {problem}") from None
            for used in _results(step.arguments):
                if last_uses[used] is step and used not in _results(block.returns):
                    values.pop(used, None)
            values[Result(step.result)] = value
            if isinstance(value, np.ndarray) and step.method != "get_index":
                self.listener.on_step(value)
        return None if name == "body" else _looked_up(block.returns, values)

    def _step(self, step: Step, arguments: list[Any], mask: Array | None) -> Any:
        match step.method, arguments:
            case "get_index", [str(name)] if name in self.node.body.indexes:
                return as_array(self.node.body.indexes[name].at(self.variables))
            case "set_indirect", [str(name), np.ndarray() as value]:
                self.variables[name] = self._in_its_axis(step, name, value.astype(np.int64), mask)
            case "load", [buffer, addresses]:
                return self._load(buffer, _addresses(addresses), mask)
            case "store" | "store_reduction", [buffer, addresses, value, *mode]:
                if any(isinstance(x, np.ndarray | tuple) for x in mode) or _addresses(addresses).min() < 0:
                    raise OperandError
                if any(mode) or mask is not None or buffer in self.stores:
                    how = f"its mode is {mode[0]}" if any(mode) else "it is masked, or the second to its buffer"
                    raise CannotRunError(f"we cannot run the store in line {step.line} of the loop IR: {how}")
                self.stores[buffer] = _addresses(addresses), as_array(value)
            case "to_dtype", [value, str(dtype), *_]:
                return self._cast(as_array(value), dtype)
            case "constant" | "index_expr" | "value_expr", [value, str(dtype), *_]:
                return computed_as(as_array(value), dtype, self.arithmetic)
            case "trunc_to_int" | "floor_to_int" | "ceil_to_int" | "round_to_int", [value, str(dtype)]:
                return computed_as(pointwise(step.method.partition("_")[0], [value]), dtype, self.arithmetic)
            case "to_dtype_bitcast", [value, str(dtype), str(source)]:
                bits = REAL.convert(as_array(value), source)
                if bits.itemsize != numpy_dtype(dtype).itemsize:
                    raise OperandError
                return computed_as(bits.view(numpy_dtype(dtype)), dtype, self.arithmetic)
            case "reduction", [str(dtype), _, str(kind), value]:
                return self._reduction(dtype, kind, value if isinstance(value, tuple) else (value,))
            case "getitem", [tuple(values), int(position)] if -len(values) <= position < len(values):
                return values[position]
            case "masked_subblock", [block, condition, other]:
                condition = as_array(condition).astype(np.bool_)
                value = as_array(self.run(block, condition if mask is None else mask & condition))
                return np.where(condition, value, as_array(other).astype(value.dtype))
            case "check_bounds" | "device_assert_async", _:
                pass
            case op, _:
                return pointwise(op, arguments)
        return None

    def _cast(self, values: Array, dtype: str) -> Array:
        return computed_as(self.casts.convert(values, dtype) if self.casts else values, dtype, self.arithmetic)

    def _in_its_axis(self, step: Step, name: str, index: Array, mask: Array | None) -> Array:
        """Checks an indirect index against its axis. A negative one counts from the end."""
        used, length = np.where(True if mask is None else mask, index, 0), self._length_of_axis(name)
        if length is None and used.min() < 0:
            raise CannotRunError(f"line {step.line} of the loop IR takes a negative index on an axis of unknown size")
        if length and not -length <= used.min() <= used.max() < length:
            raise CannotRunError(f"line {step.line} of the loop IR takes an index outside its axis of {length:,}")
        return np.where(index < 0, index + (length or 0), index)

    def _length_of_axis(self, name: str) -> int | None:
        """The length of the table's dimension that has this index's stride. The text does not state it."""
        for load in (step for step in self.node.steps if step.method == "load"):
            index, layout = self.node.index_of(load), self.node.layouts.get(load.arguments[0])
            if index and layout and name in index.symbols and index.is_linear([name]):
                sizes = {symbol: value for symbol, value in self.variables.items() if isinstance(value, int)}
                origin = {**dict.fromkeys(index.symbols, 0), **sizes}
                stride = index.as_int(origin | {name: 1}) - (offset := index.as_int(origin))
                with suppress(InputError):  # a size that no loop has
                    lengths = [n for n, step in zip(*layout.at(sizes), strict=True) if step == stride and n > 1]
                    return lengths[0] if len(lengths) == 1 and offset < stride else None
        return None

    def _load(self, buffer: str, addresses: Array, mask: Array | None) -> Array:
        """Loads where the mask is on. Elsewhere an address may lie outside the buffer, and nothing is read."""
        if mask is None:
            return self.load(buffer, addresses)
        addresses, mask = np.broadcast_arrays(addresses, mask)
        read = self.load(buffer, addresses[mask])
        self.listener.on_step(read)
        values = np.zeros(addresses.shape, read.dtype)
        values[mask] = read
        return values

    def _reduction(self, dtype: str, kind: str, parts: tuple[Any, ...]) -> Any:
        """Folds every reduced loop, also those along which the value does not vary."""
        shape = np.broadcast_shapes(*(self.variables[name].shape for name in self.node.body.ranges))
        dims = range(len(shape) - len(self.node.reduced), len(shape))
        result = reduction(kind, [np.broadcast_to(as_array(part), shape) for part in parts], dims)
        if not isinstance(result, tuple):
            return self._cast(result, dtype)
        return tuple(part if part.dtype.kind == "i" else self._cast(part, dtype) for part in result)


def _addresses(operand: object) -> Array:
    if (index := as_array(operand)).dtype.kind != "i":
        raise OperandError
    return index.astype(np.int64, copy=False)


def _results(argument: Any) -> list[Result]:
    if isinstance(argument, tuple):
        return [result for part in argument for result in _results(part)]
    return [argument] if isinstance(argument, Result) else []


def _looked_up(argument: Any, values: Mapping[Result, Any]) -> Any:
    if isinstance(argument, tuple):
        return tuple(_looked_up(part, values) for part in argument)
    return values.get(argument) if isinstance(argument, Result) else argument
