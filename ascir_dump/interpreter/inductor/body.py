"""Run the body of one loop nest, at many points of its loops at once."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ascir_dump.interpreter.arithmetic import REAL, Arithmetic, Array, is_float, numpy_dtype
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.interpreter.inductor import meanings
from ascir_dump.interpreter.inductor.meanings import OperandError, as_array
from ascir_dump.readers.inductor.loop_body import Result, Step
from ascir_dump.readers.inductor.loop_ir import SchedulerNode

Load = Callable[[str, Array], Array]
"""The cells of a buffer at these addresses."""
Watcher = Callable[[Array], None]


def computed_as(values: Any, dtype: str, arithmetic: Arithmetic) -> Array:
    """The inductor computes small floats in float32, and rounds to them only as it stores."""
    if dtype == "i1":
        return np.asarray(np.asarray(values) != 0)
    is_small = is_float(dtype) and dtype != "f64"
    return arithmetic.convert(np.asarray(values), "f32" if is_small else dtype)


class BodyRun:
    def __init__(
        self,
        node: SchedulerNode,
        variables: Mapping[str, Any],
        load: Load,
        arithmetic: Arithmetic,
        watcher: Watcher | None = None,
    ) -> None:
        """`variables` has the sizes, and an array for each loop. The reduced loops have the last dimensions."""
        self.node = node
        self.variables = dict(variables)
        self.load = load
        self.arithmetic = arithmetic
        self.watcher = watcher
        self.shape = np.broadcast_shapes(*(variables[name].shape for name in node.body.ranges))
        self.stores: dict[str, tuple[Array, Array]] = {}
        """The addresses and the values, by buffer."""

    def run(self, name: str = "body", mask: Array | None = None) -> Any:
        """A value is dropped after its last use."""
        block = self.node.body.blocks[name]
        last_uses = {used: step for step in block.steps for used in _results(step.arguments)}
        values: dict[Result, Any] = {}
        for step in block.steps:
            try:
                value = self._step(step, [_looked_up(argument, values) for argument in step.arguments], mask)
            except OperandError:
                raise CannotRunError(f"{self._place(step)}: `{step.method}` cannot take these operands") from None
            for used in _results(step.arguments):
                if last_uses[used] is step and used not in _results(block.returns):
                    values.pop(used, None)
            values[Result(step.result)] = value
            if self.watcher and isinstance(value, np.ndarray) and step.method != "get_index":
                self.watcher(value)
        return None if name == "body" else _looked_up(block.returns, values)

    def _place(self, step: Step) -> str:
        return f"line {step.line} of the loop IR"

    def _step(self, step: Step, arguments: list[Any], mask: Array | None) -> Any:
        match step.method, arguments:
            case "get_index", [str(name)] if name in self.node.body.indexes:
                return as_array(self.node.body.indexes[name].at(self.variables))
            case "set_indirect", [str(name), np.ndarray() as value]:
                if ((value < 0) & (True if mask is None else mask)).any():
                    raise CannotRunError(f"{self._place(step)} takes a negative index, and not the size of its axis")
                self.variables[name] = value.astype(np.int64)
            case "load", [buffer, addresses]:
                return self._load(buffer, _addresses(addresses), mask)
            case "store" | "store_reduction", [buffer, addresses, value, *mode]:
                if any(isinstance(x, np.ndarray | tuple) for x in mode) or _addresses(addresses).min() < 0:
                    raise OperandError
                if any(mode) or mask is not None or buffer in self.stores:
                    how = f"its mode is {mode[0]}" if any(mode) else "it is masked, or the second to its buffer"
                    raise CannotRunError(f"we cannot run the inductor's store in {self._place(step)}: {how}")
                self.stores[buffer] = _addresses(addresses), as_array(value)
            case "constant" | "index_expr" | "value_expr" | "to_dtype", [value, str(dtype), *_]:
                return computed_as(as_array(value), dtype, self.arithmetic)
            case "trunc_to_int" | "floor_to_int" | "ceil_to_int" | "round_to_int", [value, str(dtype)]:
                return computed_as(meanings.pointwise(step.method.partition("_")[0], [value]), dtype, self.arithmetic)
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
                return meanings.pointwise(op, arguments)
        return None

    def _load(self, buffer: str, addresses: Array, mask: Array | None) -> Array:
        """Where the mask is off, an address may lie outside the buffer, and nothing is read."""
        if mask is None:
            return self.load(buffer, addresses)
        addresses, mask = np.broadcast_arrays(addresses, mask)
        read = self.load(buffer, addresses[mask])
        values = np.zeros(addresses.shape, read.dtype)
        values[mask] = read
        return values

    def _reduction(self, dtype: str, kind: str, parts: tuple[Any, ...]) -> Any:
        """It folds every reduced loop, also those along which the value does not vary."""
        dims = range(len(self.shape) - len(self.node.reduced), len(self.shape))
        result = meanings.reduction(kind, [np.broadcast_to(as_array(part), self.shape) for part in parts], dims)
        if not isinstance(result, tuple):
            return computed_as(result, dtype, self.arithmetic)
        return tuple(part if part.dtype.kind == "i" else computed_as(part, dtype, self.arithmetic) for part in result)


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
