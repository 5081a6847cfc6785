"""What the inductor's pointwise ops and reductions compute, in terms of the ops of a graph wherever there is one."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ascir_dump.interpreter import ops
from ascir_dump.interpreter.arithmetic import Array
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.readers.inductor.op_names import OTHER_NAMES

_MOST_DEGREES = 100

_GRAPH_OPS = {op.lower(): op for op in ops.ELEMENTWISE} | OTHER_NAMES


def _graph_op(op: str, *operands: Any) -> Array:
    return ops.apply(op, [np.asarray(x) for x in operands])[0]


def _chebyshev(op: str, x: Array, n: Array) -> Array:
    """A graph has the degree as an attribute, and the inductor as an operand."""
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
"""The ops whose operands are not those of a graph's op, by their names without underscores."""


def pointwise(op: str, operands: Sequence[Any]) -> Array | tuple[Array, ...]:
    name = op.replace("_", "")
    if name not in _OTHERS and name not in _GRAPH_OPS:
        raise CannotRunError(f"we do not know what the inductor's op `{op}` computes")
    arrays = [np.asarray(x) for x in operands]
    if name in _OTHERS:
        return np.asarray(_OTHERS[name](*arrays))
    meaning = _GRAPH_OPS[name]
    if isinstance(ufunc := ops.ELEMENTWISE[meaning], np.ufunc) and len(arrays) != ufunc.nin:
        raise TypeError  # NumPy would write to the operand that is too many
    if meaning in ("Sign", "Neg", "Sub") and arrays[0].dtype == np.bool_:
        arrays[0] = arrays[0].astype(np.int8)
    results = ops.apply(meaning, arrays)
    return results[0] if len(results) == 1 else tuple(results)


_REDUCES = {"sum": "Sum", "prod": "Prod", "max": "Max", "min": "Min", "any": "Any"}


def reduction(kind: str, value: Any, dims: Sequence[int]) -> Array | tuple[Array, ...]:
    """`value` is an array or a tuple of them, in full along `dims`. Those stay, with one element."""

    def total(x: Array) -> Array:
        return ops.reduce("Sum", x, dims)

    match kind.split("_"):
        case [name] if name in _REDUCES:
            return ops.reduce(_REDUCES[name], value, dims)
        case ["xor", "sum"]:
            return np.asarray(np.bitwise_xor.reduce(value, axis=tuple(dims), keepdims=True))
        case ["argmax" | "argmin" as name, *wanted] if wanted in ([], ["value"], ["with", "value"]):
            extreme, position = _extreme(name, value, dims)
            if wanted == ["with", "value"]:
                return extreme, position
            return extreme if wanted else position
        case ["welford", "reduce" | "combine" as form]:
            means, squares, weights = value if form == "combine" else (value, np.zeros_like(value), np.ones_like(value))
            weight = total(weights)
            mean = total(means * weights) / weight
            return mean, total(squares + weights * (means - mean) ** 2), weight
        case ["online", "softmax", "reduce"]:
            highest = ops.reduce("Max", value, dims)
            return highest, total(_graph_op("Exp", np.where(value == highest, 0, value - highest)))
    raise CannotRunError(f"we do not know what the inductor's reduction `{kind}` computes")


def _extreme(name: str, value: Any, dims: Sequence[int]) -> tuple[Array, Array]:
    """The value, and its first position. Where the loops were reordered, each value comes with its true position."""
    x, positions = value if isinstance(value, tuple) else (value, None)
    extreme = ops.reduce("Max" if name == "argmax" else "Min", x, dims)
    is_extreme = (x == extreme) | (x != x)
    if positions is None:
        return extreme, ops.reduce("ArgMax", is_extreme, dims)
    return extreme, ops.reduce("Min", np.where(is_extreme, positions, math.prod(x.shape)), dims)
