"""Writes a recorded launch for a kernel of a PyTorch folder, with our own engines in the place of the device."""

import numpy as np

from ascir_dump.compiles import Kernel
from ascir_dump.compiles.programs import wired_program
from ascir_dump.compiles.scan import scan
from ascir_dump.engines import REAL, Strided
from ascir_dump.engines.graph.runner import LogicalRunner
from ascir_dump.engines.loop_ir.runner import buffers_by_port
from ascir_dump.engines.memory import Buffer, span
from ascir_dump.recording import recorder

_TORCH = {"f32": "float32", "f16": "float16", "bf16": "bfloat16", "i64": "int64", "i32": "int32", "i1": "bool"}


def write_launch(folder, words="", number=1, inputs=None, spoil=None, device=None):
    """Takes the first kernel with these words in its name, at its traced sizes.

    `inputs` may change the memories before the launch, and `spoil` those after it. Both get them by port, as "in0".
    """
    kernel = Kernel(next(own for own in scan([str(folder)]).kernels if words in own.name), "all")
    pytorch = kernel.pytorch
    route, loop_ir, traced = pytorch.wrapper.routes[0], pytorch.wirings[0].loop_ir, pytorch.folder.output_code.traced
    arguments = [None] * len(pytorch.wrapper.parameters)
    for name, position in route.sizes:
        arguments[position] = {"value": str(pytorch.traced[name])}
    chance, before, positions = np.random.default_rng(number), {}, {}
    for (port, name), position in zip(buffers_by_port(loop_ir).items(), route.pointers, strict=True):
        dtype, (shape, strides) = loop_ir.dtype(name), loop_ir.layouts[name].at(traced)
        described = {"dtype": f"torch.{_TORCH[dtype]}", "shape": shape, "strides": strides}
        arguments[position], positions[str(port)] = {**described, "storage": position, "offset": 0}, position
        cells = REAL.convert(chance.uniform(0.5, 3, span(Strided(0, shape, strides))[1] + 1), dtype)
        before[str(port)] = next((before[own] for own in before if positions[own] == position), cells)
    if inputs:
        inputs(before)
    copies = {positions[port]: cells.copy() for port, cells in before.items()}
    after = {port: copies[position] for port, position in positions.items()}
    runner = LogicalRunner(wired_program(pytorch.graphs[0].facts, {}), rounds=True)
    with np.errstate(all="ignore"):
        run = (device or (lambda _, *rest: runner.run(*rest)))(
            kernel, pytorch.traced, lambda port: Buffer(before[str(port)])
        )
    for port, cells in run.cells.items():
        if port.kind == "out":
            after[str(port)][cells.addresses] = cells.values
    if spoil:
        spoil(after)
    memories = {f"{positions[port]}.before": cells.tobytes() for port, cells in before.items()}
    memories |= {f"{positions[port]}.after": cells.tobytes() for port, cells in after.items()}
    about = {"format": 1, "kernel": kernel.name, "model": None, "order": 10 * number, "number": number}
    about |= {"line": pytorch.calls[0].line, "reasons": ["first"], "arguments": arguments}
    path = folder / f"{kernel.name}_{number}.launch"
    recorder.write_whole(str(path), [recorder._header(about, memories), *memories.values()])
    return path
