"""A recorded launch in the terms of its kernel: the memory at each port, the sizes, and the loop IR of its call."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from ascir_dump.compiles.programs import joined_program, wired_program
from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.compiles.pytorch.wiring import copies_in
from ascir_dump.engines import REAL, Array, Port, Program
from ascir_dump.engines.arithmetic import numpy_dtype
from ascir_dump.engines.loop_ir.runner import buffers_by_port
from ascir_dump.engines.memory import Buffer
from ascir_dump.errors import CannotRunError, InputError
from ascir_dump.model.names import OUTPUT_CODE, short_hash
from ascir_dump.readers.inductor.index import dtype_of_torch
from ascir_dump.readers.inductor.loop_ir import LoopIr
from ascir_dump.readers.recording import NumberArgument, RecordedLaunch, TensorArgument
from ascir_dump.words import count


class BoundLaunch:
    def __init__(self, kernel: PyTorchKernel | None, launch: RecordedLaunch) -> None:
        if kernel is None or kernel.name != launch.kernel:
            raise InputError(f"is a launch of {short_hash(launch.kernel)}: give that kernel's script", file=launch.file)
        if not (kernel.folder and kernel.folder.output_code):
            raise InputError(f"needs the {OUTPUT_CODE} that calls its kernel, to tell its arguments", file=launch.file)
        self.kernel, self.launch, self.route = kernel, launch, kernel.wrapper.routes[0]
        programs = [wired_program(graph.facts, {}) for graph in kernel.graphs]
        self.program: Program = joined_program(programs) if programs[1:] else programs[0]
        """Its script as one graph."""
        ports = sorted({port for port in self.program.ports.values() if port.kind != "workspace"})
        if len(launch.arguments) != len(kernel.wrapper.parameters) or len(ports) != len(self.route.pointers):
            problem = f"has {count(len(launch.arguments), 'argument')}, which do not fit the script and its wrapper"
            raise InputError(problem, file=launch.file)
        self.positions = dict(zip(ports, self.route.pointers, strict=True))
        self.outputs = [port for port in ports if port.kind == "out"]
        self.call = next((call for call in kernel.calls or () if call.line == launch.line), None)
        self._memories = launch.memories()

    def tensor(self, port: Port) -> TensorArgument | None:
        argument = self.launch.arguments[self.positions[port]]
        return argument if isinstance(argument, TensorArgument) else None

    def before(self, port: Port) -> Array | None:
        """Gives the memory as the launch found it. That of an output is kept only for a first or a picked launch."""
        return self._cells(port, "before")

    def after(self, port: Port) -> Array:
        for when in ("after", "before"):
            if (cells := self._cells(port, when)) is not None:
                return cells
        raise InputError(f"lacks the memory of {port}", file=self.launch.file)

    def _cells(self, port: Port, when: str) -> Array | None:
        tensor, data = self.tensor(port), self._memories.get(f"{self.positions[port]}.{when}")
        if tensor is None or data is None:
            return None
        dtype = numpy_dtype(dtype_of_torch(tensor.dtype))
        if data.dtype != np.uint8 or data.ndim != 1 or data.size % dtype.itemsize or not data.size:
            raise InputError(f"has no whole array of {tensor.dtype} for {port}", file=self.launch.file)
        return data.view(dtype)

    @cached_property
    def inputs(self) -> dict[Port, Array]:
        return {port: self._input(port) for port in self.positions if port.kind == "in"}

    def _input(self, port: Port) -> Array:
        if (cells := self.before(port)) is not None:
            return cells
        nodes = (self.program.facts.nodes[index] for index, its in self.program.ports.items() if its == port)
        return REAL.convert(np.array([self._number(self.positions[port])]), next(nodes).outputs[0].dtype)

    def _number(self, position: int) -> float:
        argument = self.launch.arguments[position]
        if not isinstance(argument, NumberArgument) or argument.number is None:
            raise InputError(f"lacks the value of its argument {position + 1}", file=self.launch.file)
        return argument.number

    def memory(self, port: Port) -> Buffer:
        if port not in self.inputs:
            raise CannotRunError(f"the launch has no {port}")
        return Buffer(self.inputs[port])

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The values of the script's sizes."""
        return {name: int(self._number(position)) for name, position in self.route.sizes}

    def overlaps_an_output(self, port: Port) -> bool:
        """Whether the memory of another argument that the kernel writes reaches into its own."""
        storage, start, end = self._span(port)
        others = (self._span(output) for output in self.outputs if output != port and self.tensor(output))
        return any(other == storage and low < end and start < high for other, low, high in others)

    def _span(self, port: Port) -> tuple[int, int, int]:
        tensor, cells = self.tensor(port), self.after(port)
        assert tensor
        return tensor.storage, tensor.offset * cells.itemsize, tensor.offset * cells.itemsize + cells.nbytes

    @cached_property
    def loop_ir(self) -> tuple[LoopIr, dict[str, int]] | None:
        """The loop IR of its call, with the values of PyTorch's sizes. None if that loads other arguments."""
        calls = [self.call] if self.call else self.kernel.calls or []
        if not calls or any(copies_in(call, self.route) for call in calls):
            return None
        for loop_ir in self._loop_irs():
            with suppress(InputError):
                if (sizes := self._sizes_for(loop_ir)).keys() >= set(loop_ir.symbols):
                    return loop_ir, sizes
        return None

    def _loop_irs(self) -> Iterator[LoopIr]:
        kernel, call = self.kernel, self.call
        with suppress(InputError):
            if call and kernel.folder and (scheduled := kernel.folder.loop_irs.get(call.line)):
                yield from filter(None, [kernel.as_called(call, self.route) or kernel.as_written(scheduled)])
        yield from (wiring.loop_ir for wiring in kernel.wirings[:1])

    def _sizes_for(self, loop_ir: LoopIr) -> dict[str, int]:
        """Finds PyTorch's sizes. Each is passed to the kernel, or is a length or a stride of one of its tensors."""
        sizes: dict[str, int] = {}
        for port, name in buffers_by_port(loop_ir).items():
            layout, tensor = loop_ir.layouts.get(name), self.tensor(port) if port in self.positions else None
            if layout and tensor and len(layout.shape) == len(tensor.shape):
                pairs = zip((*layout.strides, *layout.shape), (*tensor.strides, *tensor.shape), strict=False)
                sizes |= {size.text: value for size, value in pairs}
        meanings = self.kernel.sizes_of(self.call or (self.kernel.calls or [])[0], self.route).meanings
        sizes |= {meaning.text: self.sizes[name] for name, meaning in meanings.items()}
        return {name: value for name, value in sizes.items() if name.isidentifier()} | self.sizes
