"""Run a VectorFunc's body. It has only elementwise ops, so it works alike on whole tensors and on tiles."""

from collections.abc import Sequence

from ascir_dump.analysis.facts import Facts
from ascir_dump.interpreter import ops
from ascir_dump.interpreter.arithmetic import Arithmetic, Array
from ascir_dump.interpreter.errors import CannotRunError, IllFormedError
from ascir_dump.interpreter.program import Program


class Body:
    """Its Data or Scalar with `index` i is input i of the caller, and its Output with `index` j is output j."""

    def __init__(self, caller: Facts, index: int, arithmetic: Arithmetic) -> None:
        self.caller = caller.nodes[index]
        if index not in caller.bodies:
            raise CannotRunError(f"the body of `{self.caller.name}` is not beside this dump, or cannot be read")
        self.facts = caller.bodies[index]
        self.arithmetic = arithmetic
        nodes, program = self.facts.nodes, Program(self.facts)
        by_port = {node.argument: index for index, node in enumerate(nodes) if node.op == "Output"}
        if not all(port in by_port for port in range(len(self.caller.outputs))):
            raise IllFormedError(f"the body of `{self.caller.name}` does not write all its outputs", self.caller.name)
        self.outputs = [by_port[port] for port in range(len(self.caller.outputs))]
        self.order = program.needed_for(self.outputs)
        self.sources = {index: program.sources(index) for index in self.order}
        computing = (index for index in self.order if nodes[index].kind not in ("buffer", "load", "store"))
        self.ops = {index: ops.Elementwise(nodes[index], arithmetic) for index in computing}

    def values(self, operands: Sequence[Array]) -> dict[int, list[Array]]:
        """The results of each of its nodes. Loads, Stores and Outputs only pass values on."""
        values: dict[int, list[Array]] = {}
        for index in self.order:
            inputs = [values[edge.producer][edge.output or 0] for edge in self.sources[index]]
            values[index] = self.ops[index](inputs) if index in self.ops else inputs or [self._input(index, operands)]
        return values

    def __call__(self, operands: Sequence[Array]) -> list[Array]:
        return self.results(self.values(operands))

    def results(self, values: dict[int, list[Array]]) -> list[Array]:
        results = zip(self.outputs, self.caller.outputs, strict=True)
        return [self.arithmetic.convert(values[index][0], y.dtype) for index, y in results]

    def _input(self, index: int, operands: Sequence[Array]) -> Array:
        node = self.facts.nodes[index]
        if node.argument is None and node.op == "Scalar":
            return ops.scalar(node, self.arithmetic)
        if node.argument is None or node.argument >= len(operands):
            raise IllFormedError(f"`{node.name}` stands for no input of `{self.caller.name}`", node.name)
        return operands[node.argument]
