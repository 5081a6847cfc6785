"""Which step of the loop IR a node of a script stands for."""

from ascir_dump.compiles.kernel import Kernel
from ascir_dump.compiles.pytorch.steps import steps_of_nodes
from ascir_dump.compiles.scan import scan
from tests.support import EXAMPLES, only


def test_each_node_has_the_step_that_computes_its_expression():
    """The kernel has `0.9 ** (x + 1)` and `0.999 ** (x + 1)`, which only their constants tell apart."""
    script = only(EXAMPLES / "pytorch", "**/autofused_add_copy__pow*/asc_graph.py")
    kernel = Kernel(scan([str(script)]).kernels[0]).pytorch
    [(graph, steps)] = steps_of_nodes(kernel.graphs, kernel.loop_ir).items()
    lines, facts = script.read_text().split("\n"), graph.facts
    powers = [index for index, node in enumerate(facts.nodes) if node.op == "Pow"]
    for index in powers:
        [step] = steps[index]
        [scalar] = (
            facts.nodes[i]
            for i in facts.flow.upstream(facts.flow.producers(index)[:1])
            if facts.nodes[i].op == "Scalar"
        )
        assert "ops.pow" in lines[step.line - 1] and f"constant({scalar.attrs['value']}," in lines[step.line - 2]
    assert len(powers) == 2
    assert {facts.nodes[index].op for index in range(len(facts.nodes)) if index not in steps} <= {"Broadcast"}
