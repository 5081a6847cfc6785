"""The calls that reduce a tile of padded rows, along them (`AR`) or across them (`RA`)."""

import numpy as np

from ascir_dump.engines import Array, ops
from ascir_dump.engines.arithmetic import widened
from ascir_dump.engines.cpp.calls.table import Call, means, scalar, u32
from ascir_dump.engines.cpp.machine.tensors import Element, Extents, Tensor
from ascir_dump.engines.cpp.machine.ub import elements_to_end, slot_of
from ascir_dump.errors import KernelFaultError, require

_KINDS = ("Min", "Max", "Sum", "Prod", "Any", "All", "Mean")
_REDUCES = {f"Reduce{op}{end}": op for op in _KINDS if op != "Mean" for end in ("", "Extend")}
_REDUCES |= {"ReduceSumInt32": "Sum", "ArgMaxExtend": "ArgMax"}


def _identity(op: str, element: Element) -> Array:
    if op not in ("Min", "Max"):
        return scalar(int(op in ("Prod", "All")), element)
    if element.numpy.kind in "iu":
        bounds = np.iinfo(element.numpy)
        return scalar(bounds.max if op == "Min" else bounds.min, element)
    return scalar(np.inf if op == "Min" else -np.inf, element)


@means("ReduceInit")
def _pad_with_identity(call: Call, x: Tensor, rows: int, pitch: int, used: int, inner: int) -> None:
    """Fills the columns beyond a tail, and the padding after the innermost axis: once a row, or after each run."""
    rows, pitch, used, inner = map(u32, (rows, pitch, used, inner))
    padded = x.element.up(inner)
    if used >= pitch and padded == inner:
        return
    require(0 <= call.number(1) < len(_KINDS))
    identity, slot = _identity(_KINDS[call.number(1)], x.element), slot_of(x)
    shape = rows, max(pitch, padded)
    tile = slot.writable(x, shape, (pitch, 1))
    tile[:, used:pitch] = identity
    if call.template(2) == "true":
        tile[:, inner:padded] = identity
    elif padded > inner:
        tile[:, np.arange(shape[1]) % padded >= inner] = identity


def _rows(x: Tensor, shape: Extents) -> Array:
    require(len(shape) == 2)
    rows, length = map(u32, shape)
    if not rows or not length:
        raise KernelFaultError("reduces a tile that has no elements")
    return x.read((rows, length), (x.element.up(length), 1))


def _dim(call: Call) -> int:
    require(("AR" in call.templates) != ("RA" in call.templates))
    return 1 if "AR" in call.templates else 0


@means(*_REDUCES)
def _reduce(call: Call, to: Tensor, x: Tensor, shape: Extents, is_padded: object = True) -> None:
    dim = _dim(call)
    totals = ops.reduce(_REDUCES[call.name], _rows(x, shape), [dim]).squeeze(dim)
    if call.templates[-1] == "true":
        slot_of(x).reused_at = x.offset, call.frame.core.line
    to.write(totals, totals.shape[:1])


@means("ArgMaxWithValueExtend")
def _arg_max_with_value(call: Call, to: Tensor, maxima: Tensor, x: Tensor, shape: Extents, is_padded: object) -> None:
    tile = _rows(x, shape)
    positions, values = (ops.reduce(op, tile, [_dim(call)]).reshape(-1) for op in ("ArgMax", "Max"))
    to.write(positions, positions.shape)
    maxima.write(values, values.shape)


@means("UpdateMaxIndexAndValue")
def _keep_the_greater(
    call: Call, index: Tensor, value: Tensor, best_index: Tensor, best_value: Tensor, offset: float, count: int
) -> None:
    """Updates an ArgMax. The count is rounded up for the values' type, and may overrun the slots of the indexes."""
    require(index.element == best_index.element and value.element == best_value.element)
    shape = (u32(count),)
    greater = widened(value.read(shape)) > widened(best_value.read(shape))
    indexes = np.where(greater, index.read(shape) + offset, best_index.read(shape))
    best_value.write(np.where(greater, value.read(shape), best_value.read(shape)), shape)
    kept = indexes[: elements_to_end(best_index)]
    best_index.write(kept, kept.shape)


@means("SoftmaxARFullLoadExtend")
def _softmax(call: Call, to: Tensor, x: Tensor, shape: Extents) -> None:
    weights = ops.softmax(_rows(x, shape), 1)
    to.write(weights, weights.shape[:2], (to.element.up(weights.shape[1]), 1))
