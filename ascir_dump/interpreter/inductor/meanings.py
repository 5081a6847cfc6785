"""What the inductor's pointwise ops and reductions compute, in terms of the ops of a graph wherever there is one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ascir_dump.interpreter import ops
from ascir_dump.interpreter.arithmetic import Array, is_integer
from ascir_dump.interpreter.errors import CannotRunError
from ascir_dump.readers.inductor.op_names import OTHER_NAMES

_MOST_DEGREES = 100

_GRAPH_OPS = {op.lower(): op for op in ops.ELEMENTWISE} | OTHER_NAMES


class OperandError(CannotRunError):
    """A step has operands that its op does not take. Whoever runs the step says which it is."""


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
    return extreme, ops.reduce("Min", np.where(is_extreme, positions, np.int64(x.size)), dims)
