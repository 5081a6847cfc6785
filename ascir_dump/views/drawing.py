"""How a dataflow graph is drawn, in DOT and in the report alike: the colour of a node and the label of an edge."""

from ascir_dump.analysis.facts import Facts
from ascir_dump.model import Node
from ascir_dump.model.dataflow import Edge

COLOURS = {
    "argument": "#e3e6ea",
    "transfer": "#c5dcf7",
    "compute": "#c9ebcf",
    "reshape": "#f9e3ae",
    "reduce": "#e3d0f6",
    "unknown": "#f7c9c9",
}
_FAMILIES = {
    "buffer": "argument",
    **dict.fromkeys(("load", "store", "gather"), "transfer"),
    **dict.fromkeys(("elementwise", "vector-func", "cube"), "compute"),
    **dict.fromkeys(("broadcast", "transpose", "concat", "split"), "reshape"),
    "reduce": "reduce",
}


def family(node: Node) -> str:
    return _FAMILIES.get(node.kind, "unknown")


def edge_label(facts: Facts, edge: Edge) -> str:
    """The dtype, and which output it is where there are several."""
    tensor = facts.flow.tensor(edge)
    several = len(facts.nodes[edge.producer].outputs) > 1
    port = f"#{'?' if edge.output is None else edge.output} " if several else ""
    return port + (tensor.dtype if tensor and tensor.dtype else "?")
