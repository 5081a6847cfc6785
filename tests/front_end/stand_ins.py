"""Quick stand-ins for a built kernel, which a training run launches a thousand times."""

import numpy as np
import torch

from ascir_dump.analysis.facts import Facts
from ascir_dump.engines import Geometry, Port, Program
from ascir_dump.engines.graph.runner import LogicalRunner
from ascir_dump.engines.memory import Buffer, addresses
from ascir_dump.readers import read
from tests.front_end import host


class EngineKernel(host.Kernel):
    """Computes its script with our own engine."""

    def __init__(self, script, graph):
        super().__init__(script, graph)
        self.program = None

    def __call__(self, *arguments):
        self.program = self.program or Program(Facts(read(str(self.script))[0]))
        given = dict(zip(self.parameters, arguments, strict=False))
        sizes = {name: given[name] for name in self.sizes}
        self.compute([given[name] for name in self.inputs], [given.get(name) for name in self.outputs], sizes)

    def compute(self, inputs, outputs, sizes):
        memory = {Port("in", n): Buffer(np.array(host.as_array(own))) for n, own in enumerate(inputs)}
        for write in LogicalRunner(self.program, rounds=True).run(sizes, memory.__getitem__).writes:
            if (tensor := outputs[write.port.key]) is not None:
                where, values = np.broadcast_arrays(addresses(write.place), write.values)
                values = values.astype(np.float32 if tensor.is_floating_point() else np.int64)
                host.memory(tensor)[torch.from_numpy(where.copy())] = torch.from_numpy(values).to(tensor.dtype)


_DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "i64": torch.int64, "i32": torch.int32}
_OPS = {"TrueDiv": torch.div, "Ln": torch.log, "LogicalNot": torch.logical_not}
_OPS |= dict.fromkeys(["Where", "Select"], lambda mask, a, b: torch.where(mask.bool(), a, b))
_REDUCES = {"Sum": torch.sum, "Max": torch.amax, "Min": torch.amin}


class EagerKernel(EngineKernel):
    """Computes each node of a static script with one op of eager PyTorch, and so rounds and costs as that does."""

    steps = None

    def compute(self, inputs, outputs, sizes):
        self.steps = self.steps or [(index, self._step(index)) for index in self.program.order]
        values = {}
        for index, step in self.steps:
            values[index] = step(values, inputs, outputs)

    def _step(self, index):
        facts = self.program.facts
        node, sources = facts.nodes[index], [edge.producer for edge in facts.flow.sources(index)]
        dtype = _DTYPES.get(node.outputs[0].dtype, torch.bool)
        place = Geometry(facts, {}).strided(index) if node.kind in ("load", "store") else None

        def view(tensor):
            return tensor.as_strided(place.shape, place.strides, tensor.storage_offset() + place.offset)

        if node.op in ("Data", "ScalarData"):
            return lambda values, inputs, outputs: torch.as_tensor(inputs[node.argument])
        if node.op == "Scalar":
            constant = torch.tensor(float(str(node.attrs["value"]))).to(dtype)
            return lambda *_: constant
        if node.op == "Load":
            return lambda values, *_: view(values[sources[0]])
        if node.op == "Store":
            numbers = [facts.nodes[output].argument for output in facts.flow.consumers(index)]
            return lambda values, _, outputs: [
                view(outputs[n].detach()).copy_(values[sources[0]]) for n in numbers if outputs[n] is not None
            ]
        if node.op in ("Broadcast", "Transpose", "Output"):
            x, y = facts.flow.operand(index), node.outputs[0]
            order = [x.axes.index(axis) for axis in y.axes] if x.axes and y.axes else None
            shape = [repeat.formula.as_int for repeat in y.repeats]
            return lambda values, *_: (
                (values[sources[0]].permute(order) if order else values[sources[0]]).expand(shape) if shape else None
            )
        if node.op in _REDUCES:
            dims = [dim for dim, repeat in enumerate(node.outputs[0].repeats) if repeat.is_one]
            return lambda values, *_: _REDUCES[node.op](values[sources[0]], dims, keepdim=True)
        op = (lambda x: x.to(dtype)) if node.op == "Cast" else _OPS.get(node.op) or getattr(torch, node.op.lower())
        return lambda values, *_: op(*(values[source] for source in sources))
