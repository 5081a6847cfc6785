"""Which buffer of the loop IR each input of a script stands for, and which kernels copy those buffers first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles.pytorch.folder import ModelFolder
from ascir_dump.compiles.pytorch.storage import FollowedCall
from ascir_dump.errors import InputError
from ascir_dump.model.names import OUTPUT_CODE, short_hash
from ascir_dump.readers.inductor.index import Index, Layout
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.readers.inductor.output_code import Copy, KernelCall
from ascir_dump.readers.inductor.wrapper import Route


class Transposer(NamedTuple):
    """A kernel that copies a transposed input, as one call runs it."""

    facts: Facts
    sizes: dict[str, Index]
    """Its own sizes, in terms of PyTorch's."""
    allocation: Layout | None
    """The layout of the copy, in terms of its own sizes."""


class Wiring(NamedTuple):
    loop_ir: LoopIr
    """The loop IR, with its buffers numbered as the script's inputs."""
    copies: dict[int, Copy]
    """The inputs that get a transposed copy of their buffer."""


def by_first_load(script: Facts, loop_ir: LoopIr) -> LoopIr | None:
    """Numbers the buffers by the Data that torch_npu makes at each first load. None if it has made more than one."""
    numbers = [node.argument or 0 for node in script.of_op("Data", "ScalarData").values()]
    if sorted(numbers) != list(range(len(loop_ir.loaded))):
        return None
    return loop_ir.numbered(name for _, name in sorted(zip(numbers, loop_ir.loaded, strict=True)))


def by_arguments(call: KernelCall, positions: Sequence[int], loop_ir: LoopIr, followed: FollowedCall) -> LoopIr | None:
    """Numbers the buffers by the arguments at these positions. None unless they are what the loop IR loads."""
    names: list[str] = []
    for position in positions:
        pointer = followed.arguments[position]
        there = [name for name in loop_ir.loaded if pointer and followed.buffers.get(name) == pointer]
        if not there:
            return None
        names.append(min(there, key=lambda name: (name != call.arguments[position].name, name in names)))
    return loop_ir.numbered(names) if set(names) == set(loop_ir.loaded) else None


def copies_in(call: KernelCall, route: Route) -> dict[int, Copy]:
    operands = (call.arguments[position] for position in route.pointers)
    return {number: operand.copy for number, operand in enumerate(operands) if operand.copy}


def transposers(copies: dict[int, Copy], folder: ModelFolder | None) -> Iterator[tuple[int, Transposer]]:
    """Follows each copy through its Python function and its wrapper."""
    for number, (name, sizes) in copies.items():
        assert folder and folder.output_code
        code = folder.output_code
        function, wrapper = code.pre_kernels[name], code.wrapper(name)
        if len(sizes) + 1 == len(function.parameters) and len(function.arguments) == len(wrapper.parameters):
            given = dict(zip(function.parameters[1:], sizes, strict=True))
            routes = {tuple(function.arguments[position] for position in route.pointers) for route in wrapper.routes}
            passed = {size: given.get(function.arguments[position], "") for size, position in wrapper.routes[0].sizes}
            if routes == {(function.parameters[0], function.result)} and all(passed.values()):
                meanings = {size: code.meaning(text) for size, text in passed.items()}
                yield number, Transposer(folder.script_of(name), meanings, function.allocation)
                continue
        raise InputError(f"we cannot follow its call of {short_hash(name)}", file=folder.file(OUTPUT_CODE))
