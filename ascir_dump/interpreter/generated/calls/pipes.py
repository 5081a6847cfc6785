"""The calls that hand out memory, and those that tell a core who it is."""

from typing import Any

from ascir_dump.interpreter.arithmetic import widened
from ascir_dump.interpreter.generated.calls.table import Call, means, scalar, u32
from ascir_dump.interpreter.generated.machine.tensors import Tensor, element
from ascir_dump.interpreter.generated.machine.ub import Queue, elements_to_end


@means(".InitBuffer")
def _init_buffer(call: Call, pipe: object, queue: Queue, *slots_and_size: int) -> None:
    *slots, size = slots_and_size
    queue.reserve(call.frame.core, u32(size), slots[0] & 0xFF if slots else None)


@means(".Get")
def _get(call: Call, buffer: Queue) -> Tensor:
    return buffer.whole(element(call.templates[0]))


@means(".AllocTensor")
def _alloc_tensor(call: Call, queue: Queue) -> Tensor:
    return queue.allocate(element(call.templates[0]))


@means(".EnQue")
def _enqueue(call: Call, queue: Queue, tensor: Tensor) -> None:
    queue.push(tensor)


@means(".DeQue")
def _dequeue(call: Call, queue: Queue) -> Tensor:
    return queue.pop(element(call.templates[-1]))


@means(".FreeTensor")
def _free_tensor(call: Call, queue: Queue, tensor: Tensor) -> None:
    queue.free(tensor)


@means(".ReinterpretCast")
def _reinterpret_cast(call: Call, tensor: Tensor) -> Tensor:
    return tensor.retyped(element(call.templates[0]))


@means(".GetPhyAddr")
def _address(call: Call, tensor: Tensor, offset: int = 0) -> Tensor:
    return tensor[offset]


@means(".GetSize")
def _size(call: Call, tensor: Tensor) -> int:
    return elements_to_end(tensor)


@means(".SetGlobalBuffer")
def _set_global_buffer(call: Call, tensor: Tensor, address: Tensor, size: int = 0) -> None:
    tensor.storage, tensor.offset = address.storage, address.offset


@means(".GetValue")
def _get_value(call: Call, tensor: Tensor, position: int) -> Any:
    return widened(tensor[position].read((), ())).item()


@means(".SetValue")
def _set_value(call: Call, tensor: Tensor, position: int, value: float) -> None:
    tensor[position].write(scalar(value, tensor.element), (), ())


@means(".GetDataPtr")
def _listed_tensor(call: Call, tensors: list[Tensor], position: int) -> Tensor:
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
    """Groups that run side by side keep their first core in `ub_size`."""
    core = call.frame.core
    return group["tiling_key"] == key and (core.index - group["ub_size"]) % core.chip.cores < group["block_dim"]
