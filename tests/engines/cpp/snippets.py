"""Run a few lines of C++ as the one candidate of a kernel."""

import ml_dtypes
import numpy as np

from ascir_dump.engines.cpp.code import KernelCode
from ascir_dump.engines.cpp.machine.gm import Argument
from ascir_dump.engines.cpp.machine.tensors import element
from ascir_dump.engines.cpp.runner import GeneratedRunner, choose_tilings
from ascir_dump.engines.memory import Buffer, Port, Written
from ascir_dump.readers.cpp.source import KernelSource

TYPES = {
    **{np.dtype(f"{sign}int{bits}"): f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    np.dtype(np.float16): "half",
    np.dtype(np.float32): "float",
    np.dtype(ml_dtypes.bfloat16): "bfloat16_t",
}


def numbers(count, dtype=np.float32, seed=0):
    return (np.random.default_rng([seed, count]).uniform(-9, 9, count)).astype(dtype)


def kernel_text(body, inputs, outputs, before=""):
    """`inputs` and `outputs` map names of tensors in GM to arrays of their type."""
    tensors = inputs | outputs
    parameters = "".join(f"GM_ADDR {name}_address, " for name in tensors)
    arguments = "".join(f"{name}_address, " for name in tensors)
    setup = "".join(
        f" GlobalTensor<{TYPES[x.dtype]}> {name}; {name}.SetGlobalBuffer((__gm__ {TYPES[x.dtype]}*){name}_address);"
        for name, x in tensors.items()
    )
    return (
        f"{before}inline __aicore__ void k_s0_g0_c0({parameters}GM_ADDR workspace, const AutofuseTilingData *t) {{"
        f"{setup} TPipe tpipe;\n{body}\n}}\n"
        f'extern "C" __global__ __aicore__ void k({parameters}GM_ADDR workspace, AutofuseTilingData t) {{\n'
        f"  k_s0_g0_c0({arguments}workspace, &t);\n}}\n"
    )


def launch(text, inputs, outputs, sizes=None, header="", **options):
    code = KernelCode(KernelSource("k.cpp", text, header))
    ports = [(Port("in", n), x) for n, x in enumerate(inputs.values())]
    ports += [(Port("out", n), x) for n, x in enumerate(outputs.values())]
    arguments = [Argument(port, element(TYPES[x.dtype]).dtype, x.size) for port, x in ports]
    tilings = choose_tilings(code, {candidate: {} for candidate in code.source.candidates}, sizes or {})
    runner = GeneratedRunner(code, arguments, tilings, **{"most_steps": 50_000, **options})
    return runner.run(sizes or {}, {port: Buffer(x) for port, x in ports}.get)


def in_gm(body, inputs, output, before="", sizes=None, **options):
    """What the lines leave in `out`. They start at line 2, unless something stands before the candidate."""
    run = launch(kernel_text(body, inputs, {"out": output}, before), inputs, {"out": output}, sizes, **options)
    return Written(run.writes, output.size).cells if run.writes else None


def in_ub(body, arch="2201", before="", **arrays):
    """Each array is a LocalTensor of that name, in a buffer of its own. Gives them as the lines leave them."""
    inputs, outputs = ({f"{name}_{end}": x.ravel() for name, x in arrays.items()} for end in ("in", "out"))
    mode = "<float, PaddingMode::Normal>" if arch == "3510" else ""
    loads = "".join(
        f" TBuf<TPosition::VECCALC> {name}_buf; tpipe.InitBuffer({name}_buf, {x.nbytes});"
        f" LocalTensor<{TYPES[x.dtype]}> {name} = {name}_buf.Get<{TYPES[x.dtype]}>();"
        f" DataCopyPadExtend{mode}({name}, {name}_in, 1, {x.size}, 0, 0);"
        for name, x in {**arrays, "tmp_buf_0": np.zeros(64, np.uint8)}.items()
    ).rpartition(" DataCopyPadExtend")[0]
    stores = "".join(f" DataCopyPadExtend({name}_out, {name}, 1, {x.size}, 0, 0);" for name, x in arrays.items())
    run = launch(kernel_text(f"{loads} {body}\n{stores}", inputs, outputs, before), inputs, outputs)
    return {name: run.cells[Port("out", n)].values.reshape(x.shape) for n, (name, x) in enumerate(arrays.items())}
