"""What the Python binding of the compiler can build, and a graph made fit for it."""

from collections.abc import Sequence

from ascir_dump.errors import InputError
from ascir_dump.model import AscGraph, Node, ops
from ascir_dump.model.dataflow import Dataflow

INPUT_OPS = ("Data", "ScalarData")


def buildable(graph: AscGraph) -> AscGraph:
    """With an index on each input and output, and a Data for each Workspace or Output that another graph fills."""
    flow = Dataflow(graph)
    if flow.cycles or flow.dangling or graph.omissions:
        broken = "its nodes depend on each other in a cycle" if flow.cycles else "an input names no node"
        raise refusal((*graph.omissions, broken)[0])
    written = {node.name for node in graph.nodes if node.op == "Workspace" and any(node.inputs)}
    nodes = list(graph.nodes)
    for index, node in enumerate(nodes):
        if node.op in ops.UNBOUND:
            raise refusal(f"pyautofuse has no {node.op} (node `{node.name}`)")
        if not any(node.inputs) and (node.op == "Workspace" or (node.op == "Output" and flow.uses(index))):
            if node.name in written:
                raise refusal(f"pyautofuse cannot read back the Workspace `{node.name}`: use the kernel's first dump")
            nodes[index] = node.model_copy(update={"op": "Data", "inputs": (), "attrs": {}})
    for kinds in (INPUT_OPS, ("Output",)):
        free = max(numbers(nodes, kinds), default=-1) + 1
        for index, node in enumerate(nodes):
            if node.op in kinds and node.argument is None:
                nodes[index], free = node.model_copy(update={"attrs": node.attrs | {"index": free}}), free + 1
    return graph.model_copy(update={"nodes": tuple(nodes)})


def refusal(reason: str) -> InputError:
    return InputError(f"no script can build this graph: {reason}")


def numbers(nodes: Sequence[Node], kinds: Sequence[str]) -> list[int]:
    return [node.argument for node in nodes if node.op in kinds and node.argument is not None]


def keeps_its_numbers(graph: AscGraph) -> bool:
    """A graph that is scheduled by itself is numbered again from 0 on, so no index may be shared or left out."""
    return all(
        sorted(own := numbers(graph.nodes, kinds)) == list(range(len(own))) for kinds in (INPUT_OPS, ("Output",))
    )


def joining_order(flow: Dataflow) -> list[int]:
    """Producers first. Inputs and outputs go by their indexes, since the compiler counts them as they come."""
    nodes, order = flow.nodes, list(flow.producers_first)
    for kinds in (INPUT_OPS, ("Output",)):
        own = [index for index in order if nodes[index].op in kinds]
        if (by_number := sorted(own, key=lambda index: nodes[index].argument or 0)) != own:
            rest = [index for index in order if nodes[index].op not in kinds]
            order = [*by_number, *rest] if kinds == INPUT_OPS else [*rest, *by_number]
    return order
