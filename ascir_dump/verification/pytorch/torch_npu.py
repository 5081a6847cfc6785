"""Where a kernel of torch_npu departs from those of torchair, which the comparison with the loop IR relies on."""

from ascir_dump.compiles.pytorch.kernel import PyTorchKernel
from ascir_dump.interpreter.errors import CannotRunError


def refuse_unlike_torchair(kernel: PyTorchKernel) -> None:
    """Raise if a difference from the loop IR may come of how torch_npu wires a kernel, and so proves no fault."""
    if not (kernel.script.from_torch_npu and kernel.loop_ir):
        return
    nodes = kernel.script.graph.nodes
    inputs = [node.argument for node in nodes if node.op in ("Data", "ScalarData")]
    outputs = [node for node in nodes if node.op == "Output"]
    if inputs != list(range(len(kernel.loop_ir.inputs))) or len(outputs) != len(kernel.loop_ir.outputs):
        raise CannotRunError("we do not know which buffer torch_npu hands to each of its inputs and outputs")
    if kernel.calls is None or (kernel.folder and kernel.folder.has_transposing_kernels):
        raise CannotRunError("torch_npu may hand it a transposed copy of an input, which we do not follow")
