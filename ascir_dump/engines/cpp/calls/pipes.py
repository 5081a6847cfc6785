"""The calls that compute no tensor: those that work out sizes, hand out memory, or tell a core who it is."""

import math
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from ascir_dump.engines.arithmetic import widened
from ascir_dump.engines.cpp.calls.table import Call, field, means, scalar, u32
from ascir_dump.engines.cpp.machine.registers import REGISTER
from ascir_dump.engines.cpp.machine.tensors import BLOCK, Tensor, element, round_up
from ascir_dump.engines.cpp.machine.ub import ELEMENTS_A_STEP, Slot, elements_to_end, slot_of
from ascir_dump.errors import CodeError, KernelFaultError, require

CONSTANTS = {"ONE_BLK_SIZE": BLOCK, "ONE_REPEAT_BYTE_SIZE": REGISTER, "VECTOR_REG_WIDTH": REGISTER}
CONSTANTS |= {"MIX": 0, "AIC": 1, "AIV": 2, "g_coreType": 2}  # the kernels that we run are on vector cores
_MOST_RESERVED = 2**25  # bytes, of all the cores that run as one
_MOST_SLOTS = 64


class ScalarFunction(NamedTuple):
    meaning: Callable[..., Any]
    dtype: str | None = None
    """The type of its result, or None for the common type of its arguments."""


def _nonzero(divisor: Any) -> Any:
    if divisor == 0:
        raise KernelFaultError("divides by zero")
    return divisor


def _power(a: Any, b: Any) -> Any:
    require(a > 0 or (b % 1 == 0 and (a < 0 or b >= 0)))
    return a**b if isinstance(b, int) and 0 <= b <= 64 else math.pow(a, b)


_FUNCTIONS = {
    "Rational": ScalarFunction(lambda a, b: a / _nonzero(b), "f32"),
    "Ceiling": ScalarFunction(lambda x: x if isinstance(x, int) else math.ceil(x - 1e-6), "u64"),
    "Floor": ScalarFunction(lambda x: math.floor(x), "i64"),
    "ConvertToUint32": ScalarFunction(lambda x: x if isinstance(x, int) else math.floor(x + 0.5), "u32"),
    "SizeAlign": ScalarFunction(lambda n, multiple: round_up(int(n), _nonzero(int(multiple))), "u32"),
    "GetVecLen": ScalarFunction(lambda: REGISTER, "u32"),
    "Max": ScalarFunction(lambda first, *others: max((first, *others))),
    "Min": ScalarFunction(lambda first, *others: min((first, *others))),
    "Sum": ScalarFunction(lambda first, *others: sum((first, *others))),
    "Mod": ScalarFunction(lambda a, b: a % _nonzero(b)),
    "Pow": ScalarFunction(_power),
}


@cache
def scalar_function(name: str, templates: tuple[str, ...]) -> ScalarFunction | None:
    """Finds a function of numbers. Some of these names also stand for calls on tensors; the arguments tell which."""
    if name == "BlkAlign" and templates:
        up = element(templates[0]).up
        return ScalarFunction(lambda count: up(int(count)), "u32")
    if name == "AfInfinity" and templates:
        return ScalarFunction(lambda: math.inf, element(templates[0]).dtype)
    if name == "NumericLimits::QuietNaN" and templates:
        return ScalarFunction(lambda: math.nan, element(templates[0]).dtype)
    return _FUNCTIONS.get(name)


class Queue:
    """A TQue or a TQueBind. A TBuf is one with a single slot, which is never free."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.slots: list[Slot] = []
        self.next = 0
        self.queued: deque[Tensor] = deque()

    def slot_of(self, tensor: Tensor, verb: str) -> Slot:
        if (slot := slot_of(tensor)) not in self.slots:
            raise KernelFaultError(f"{verb} a slot of {slot.owner} in {self.name}")
        return slot


@means(".InitBuffer")
def _init_queue(call: Call, pipe: object, queue: Queue, slots: int, size: int) -> None:
    core, size, count = call.frame.core, round_up(u32(size), BLOCK), slots & 0xFF
    core.ub_bytes += size * count
    if core.ub_bytes * (core.width or 1) > _MOST_RESERVED or count > _MOST_SLOTS:
        raise CodeError(f"it reserves {count:,} × {size:,} B for {queue.name}, which no UB has room for")
    core.chip.spend(size * count // (16 * ELEMENTS_A_STEP))
    queue.slots = [Slot(core, queue.name, size) for _ in range(count)]


@means(".InitBuffer")
def _init_buffer(call: Call, pipe: object, buffer: Queue, size: int) -> None:
    _init_queue(call, pipe, buffer, 1, size)
    buffer.slots[0].is_free = False


@means(".Get")
def _get(call: Call, buffer: Queue) -> Tensor:
    if not buffer.slots:
        raise KernelFaultError(f"uses {buffer.name}, which InitBuffer has given no memory")
    return Tensor(buffer.slots[0], 0, call.element(0))


@means(".AllocTensor")
def _alloc_tensor(call: Call, queue: Queue) -> Tensor:
    for _ in queue.slots:
        slot = queue.slots[queue.next % len(queue.slots)]
        queue.next += 1
        if slot.is_free:
            slot.is_free = False
            return Tensor(slot, 0, call.element(0))
    raise KernelFaultError(f"finds no free slot in {queue.name}, which has {len(queue.slots)}")


@means(".EnQue")
def _enqueue(call: Call, queue: Queue, tensor: Tensor) -> None:
    queue.slot_of(tensor, "queues")
    queue.queued.append(tensor)


@means(".DeQue")
def _dequeue(call: Call, queue: Queue) -> Tensor:
    if not queue.queued:
        raise KernelFaultError(f"takes a tensor from {queue.name}, which is empty")
    return queue.queued.popleft().retyped(call.element(-1))


@means(".FreeTensor")
def _free_tensor(call: Call, queue: Queue, tensor: Tensor) -> None:
    queue.slot_of(tensor, "frees").is_free = True


@means(".ReinterpretCast")
def _reinterpret_cast(call: Call, tensor: Tensor) -> Tensor:
    return tensor.retyped(call.element(0))


@means(".GetPhyAddr")
def _address(call: Call, tensor: Tensor, offset: int = 0) -> Tensor:
    return tensor[offset]


@means(".GetSize")
def _size(call: Call, tensor: Tensor) -> int:
    return elements_to_end(tensor)


@means(".SetGlobalBuffer")
def _set_global_buffer(call: Call, tensor: Tensor, address: Tensor, size: object = 0) -> None:
    tensor.storage, tensor.offset = address.storage, address.offset


@means(".GetValue")
def _get_value(call: Call, tensor: Tensor, position: int) -> Any:
    return widened(tensor[position].read((), ())).item()


@means(".SetValue")
def _set_value(call: Call, tensor: Tensor, position: int, value: float) -> None:
    tensor[position].write(scalar(value, tensor.element), (), ())


@means(".GetDataPtr")
def _listed_tensor(call: Call, tensors: list[Tensor], position: int) -> Tensor:
    require(u32(position) < len(tensors))
    return tensors[u32(position)]


@means("GetBlockIdx")
def _core(call: Call) -> Any:
    return call.frame.core.index


@means("GetBlockNum")
def _cores(call: Call) -> int:
    return call.frame.core.chip.cores


@means("SyncAll")
def _barrier(call: Call) -> None:
    call.frame.core.barriers += 1


@means("TILING_KEY_IS")
def _key_is(call: Call, key: int) -> bool:
    return call.frame.core.chip.key == key


@means("MatchTilingKeyAndBlockDim")
def _is_for_this_core(call: Call, group: dict[str, int], key: int) -> Any:
    """Whether this core runs this candidate. Groups that run side by side keep their first core in `ub_size`."""
    core = call.frame.core
    if field(group, "tiling_key") != key:
        return False
    return (core.index - field(group, "ub_size")) % core.chip.cores < field(group, "block_dim")
