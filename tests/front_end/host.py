"""Stands in for a host with an NPU: `torch.compile` uses torch_npu's front end, and ascir-dump runs each kernel.

The front end reads its options when it is imported, so a process can have one release and one chip.
"""

import importlib
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import torch

import ascir_dump

_PACKAGE = "torch_npu._inductor.ascendc"
_ABSENT = ["_aclgraph_update_plan", "_aclgraph_update_plan.codegen", "cpp_builder", "ascendc.common.aoti_compat"]


def start(front_end, out, options=(), stand_in=None):
    """Loads the front end that `wheels.unpack` has left in a folder. Call it before anything imports the inductor."""
    os.environ |= {
        "TORCH_COMPILE_DEBUG": "1",
        "TORCHINDUCTOR_ASCENDC_DEBUG": ",".join(["cpu", *options]),
        "TORCHINDUCTOR_CACHE_DIR": str(out / "cache"),
        "TORCHINDUCTOR_FORCE_DISABLE_CACHES": "1",
    }
    os.environ.setdefault("TORCH_COMPILE_DEBUG_DIR", str(out))
    sys.path.insert(0, str(front_end))
    _stub_the_rest_of_torch_npu()
    importlib.import_module(_PACKAGE)._load_npu_passes()
    _launch_with(stand_in or Kernel)
    torch._inductor.config.compile_threads = 1
    torch._inductor.config.layout_optimization = False
    torch.backends.mkldnn.enabled = False


def _stub_the_rest_of_torch_npu():
    for name in _ABSENT:
        sys.modules[f"torch_npu._inductor.{name}"] = mock.Mock(__path__=[])
    matmul = SimpleNamespace(allow_hf32=False, cube_math_type=None)
    npu = SimpleNamespace(matmul=matmul, _get_deterministic_level=lambda: 0)
    importlib.import_module("torch_npu").npu = torch.npu = npu
    for op in ("npu_scatter_nd_update_", "npu_grouped_matmul"):
        torch.library.define(f"npu::{op}", "(Tensor x) -> Tensor")


def _launch_with(stand_in):
    codegen, compiler = (importlib.import_module(f"{_PACKAGE}.{name}") for name in ("codegen", "compiler"))
    define, kernels = codegen.codegen_kernel_def, {}

    def note_kernel(graph):
        script = Path(torch._inductor.virtualized.V.debug.filename(graph.name)) / "asc_graph.py"
        kernels[graph.name] = stand_in(script, graph)
        return define(graph)

    codegen.codegen_kernel_def = note_kernel
    compiler.async_compile = lambda executor, artifacts: kernels[artifacts["name"]]


class Kernel:
    """Takes the place of a built kernel. Which argument is which comes from the front end, and not from our readers.

    It cannot stand for a kernel that writes only a part of an argument, as in `x[1:3] = y`.
    """

    layout_check_log_path = None

    def __init__(self, script, graph):
        self.script = script
        self.parameters = [argument.name for argument in graph.args]
        self.inputs = list(graph.inputs_outer)
        parameter_of = dict(zip(graph.outputs, graph.outputs_outer, strict=True))
        self.outputs = [parameter_of.get(buffer) for buffer in graph.graph.outputs]
        self.sizes = [str(size) for size in graph.size_vars]

    def __call__(self, *arguments):
        given = dict(zip(self.parameters, arguments, strict=False))
        inputs = [as_array(given[name]) for name in self.inputs]
        sizes = {name: given[name] for name in self.sizes}
        # An Output node gives its buffer in the order of memory, which `out0` need not be in.
        nodes = [node for node in ascir_dump.load(self.script).nodes if node.op == "Output"]
        tensors = {node.name: given[name] for node in nodes if (name := self.outputs[node.argument])}
        arrays = ascir_dump.run(self.script, inputs, sizes, nodes=list(tensors)).arrays
        for name, tensor in tensors.items():
            tensor.copy_(torch.from_numpy(arrays[name]).flatten().as_strided(tensor.shape, tensor.stride()))


def memory(tensor):
    """Gives the elements from a tensor's first to its last, as they lie in memory."""
    length = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.detach().as_strided([length], [1])


def as_array(argument):
    if not isinstance(argument, torch.Tensor):
        return [argument]
    cells = memory(argument)
    return (cells.float() if cells.dtype == torch.bfloat16 else cells).numpy()
