"""The calls of a vector function, on arch 3510's registers. An inactive lane of a result is 0."""

from typing import Any

import numpy as np

from ascir_dump.engines import REAL, Array, ops
from ascir_dump.engines.cpp.calls.elementwise import OPS_BY_CALL, comparison
from ascir_dump.engines.cpp.calls.table import Call, means, scalar
from ascir_dump.engines.cpp.machine.registers import REGISTER, Mask, Register, load, store
from ascir_dump.engines.cpp.machine.tensors import Element, Tensor
from ascir_dump.errors import CodeError, expect, require

TRIP = "<trip>"
"""The frame's key for the index of the innermost loop, while that runs all of its trips at once."""

_NAMES = "Abs Neg Exp Ln Sqrt Relu Not Add Sub Mul Div Max Min And Or Xor LeakyRelu ShiftLeft ShiftRight"
_BY_LANE = {f"Reg::{name}{end}": OPS_BY_CALL[name] for name in _NAMES.split() for end in ("", "s")}
_UNSIGNED: dict[int, np.dtype[Any]] = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
_LANES = np.arange(REGISTER)


@means("Reg::CreateMask")
def _create_mask(call: Call) -> Mask:
    lanes, pattern = REGISTER // call.element(0).size, (*call.templates, "ALL")[1]
    return Mask(_LANES[:lanes] < (lanes if pattern == "ALL" else call.number(1, "VL")))


@means("Reg::UpdateMask")
def _update_mask(call: Call, count: int) -> Mask:
    """Gives the mask for `count` elements, and takes a register's worth off the variable that it is given."""
    lanes, variable = REGISTER // call.element(0).size, expect(call.variables[0], str)
    if (trips := call.frame.get(TRIP)) is None:
        call.frame[variable] = max(count - lanes, 0)
        return Mask(_LANES[:lanes] < count)
    call.frame[variable] = max(count - lanes * trips.size, 0)
    return Mask(_LANES[:lanes] < (count - lanes * trips)[..., None, None])


def _distribution(call: Call) -> tuple[str, int]:
    """The mode of a load or a store, and its bytes: `DIST_UNPACK_B16` gives ("UNPACK", 2)."""
    name = next((name for name in call.templates if name.startswith("DIST_")), "DIST_NORM")
    kind, _, bits = name.removeprefix("DIST_").partition("_B")
    require(bits in ("", "8", "16", "32", "64"))
    return kind, int(bits or 8) // 8


@means("Reg::LoadAlign", "Reg::DataCopy")
def _load(call: Call, to: Register, source: Tensor) -> None:
    """Loads a register. Release 8.5 calls both a load and a store DataCopy."""
    kind, size = _distribution(call)
    if kind == "NORM":
        to.set(load(source, REGISTER))
    elif kind == "BRC":
        to.set(load(source, size, aligned=False).view(_UNSIGNED[size]).repeat(REGISTER // size, axis=-1))
    elif kind in ("UNPACK", "UNPACK4"):
        times = 2 if kind == "UNPACK" else 4
        require(size * times in _UNSIGNED)
        to.set(load(source, REGISTER // times).view(_UNSIGNED[size]).astype(_UNSIGNED[size * times]))
    else:
        raise CodeError(f"we do not know how a register is loaded with DIST_{kind}")


@means("Reg::StoreAlign", "Reg::DataCopy")
def _store(call: Call, to: Tensor, source: Register, mask: Mask) -> None:
    kind, size = _distribution(call)
    if kind == "NORM":
        size = source.element.size
        store(to, source.lanes(_UNSIGNED[size]), mask.lanes(size))
    elif kind == "FIRST_ELEMENT":
        store(to, source.lanes(_UNSIGNED[size])[..., :1], np.ones(1, np.bool_), aligned=False)
    elif kind in ("PACK", "PACK4"):
        require(kept := size // (2 if kind == "PACK" else 4))
        store(to, source.lanes(_UNSIGNED[size]).astype(_UNSIGNED[kept]), mask.lanes(size))
    else:
        raise CodeError(f"we do not know how a register is stored with DIST_{kind}")


def _set_active(to: Register, lanes: Array, mask: Mask) -> None:
    if not mask.covers(lanes.itemsize):
        lanes = lanes.view(_UNSIGNED[lanes.itemsize]) * mask.lanes(lanes.itemsize)
    to.set(lanes)


def _lanes_of(operand: Register | float, element: Element) -> Array:
    return operand.lanes(element.numpy) if isinstance(operand, Register) else scalar(operand, element)


@means(*_BY_LANE)
def _by_lane(call: Call, to: Register, first: Register | float, *others: Register | float | Mask) -> None:
    """Applies an op to each lane. The last argument is the mask."""
    *operands, mask = first, *others
    values = [_lanes_of(expect(operand, Register | int | float), to.element) for operand in operands]
    require(ops.takes(_BY_LANE[call.name], values))
    (result,) = ops.apply(_BY_LANE[call.name], values)
    _set_active(to, REAL.convert(result, to.element.dtype), expect(mask, Mask))


@means("Reg::Duplicate")
def _duplicate(call: Call, to: Register, x: Register | float, mask: Mask | None = None) -> None:
    first = np.atleast_1d(_lanes_of(x, to.element))[..., :1]
    lanes = first.repeat(REGISTER // to.element.size, axis=-1)
    if mask is None:
        to.set(lanes)
    else:
        _set_active(to, lanes, mask)


@means("Reg::Arange")
def _arange(call: Call, to: Register, start: float | np.ndarray[Any, Any]) -> None:
    """Gives lane i the value start + i. In a loop that runs all of its trips at once, each has its own `start`."""
    starts = np.asarray(start)[..., None, None] if np.ndim(start) else start
    to.set(REAL.convert(starts + _LANES[: REGISTER // to.element.size], to.element.dtype))


@means("Reg::Cast")
def _cast(call: Call, to: Register, x: Register, mask: Mask) -> None:
    """Casts in lanes of the wider type, with the narrower at their low end. The traits' names do not tell the types."""
    new, old = call.element(0), call.element(1)
    size = max(new.size, old.size)
    values = REAL.convert(x.lanes(old.numpy)[..., :: size // old.size], new.dtype)
    _set_active(to, np.ascontiguousarray(values).view(_UNSIGNED[new.size]).astype(_UNSIGNED[size], copy=False), mask)


@means("Reg::Compare", "Reg::Compares", "Reg::CompareScalar")
def _compare(call: Call, to: Mask, x: Register, y: Register | float, mask: Mask) -> None:
    compared = call.element(0)
    (holds,) = ops.apply(comparison(call.template(1)), [_lanes_of(x, compared), _lanes_of(y, compared)])
    to.set(holds & mask.lanes(compared.size))


@means("Reg::Select")
def _select(call: Call, to: Register, a: Register, b: Register, mask: Mask) -> None:
    bits = _UNSIGNED[to.element.size]
    to.set(ops.apply("Where", [mask.lanes(bits.itemsize), a.lanes(bits), b.lanes(bits)])[0])


def _lower_half(lanes: Array) -> Array:
    return np.concatenate([lanes, np.zeros_like(lanes)], axis=-1)


@means("Reg::Pack")
def _pack(call: Call, to: Register, x: Register) -> None:
    new, old = _UNSIGNED[call.element(0).size], _UNSIGNED[call.element(1).size]
    to.set(_lower_half(x.lanes(old).astype(new)))


@means("Reg::UnPack")
def _unpack(call: Call, to: Register, x: Register) -> None:
    new, old = call.element(0), call.element(1)
    to.set(x.lanes(old.numpy)[..., : REGISTER // new.size].astype(new.numpy))


@means("Reg::MaskPack")
def _pack_mask(call: Call, to: Mask, x: Mask) -> None:
    to.set(_lower_half(x.lanes(2)))
