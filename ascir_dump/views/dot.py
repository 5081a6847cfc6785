"""How a dataflow graph is drawn, in the report too, and the graph for Graphviz with a cluster for each loop."""

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.loops.nest import Loop, walk
from ascir_dump.model import Edge, Node
from ascir_dump.words import clip, printable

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
    """Labels an edge with its dtype, and with which output it is where there are several."""
    tensor = facts.flow.tensor(edge)
    several = len(facts.nodes[edge.producer].outputs) > 1
    port = f"#{'?' if edge.output is None else edge.output} " if several else ""
    return port + (tensor.dtype if tensor and tensor.dtype else "?")


def _string(*lines: str) -> str:
    """Quotes lines for Graphviz, which reads backslash escapes and HTML entities inside a string."""
    escaped = (
        printable(clip(line, 500)).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'


def dot_lines(facts: Facts) -> list[str]:
    def node(index: int, indent: str) -> str:
        own = facts.nodes[index]
        label = _string(f"[{index}] {own.name}", f"{own.op} (cached)" if own.cached else own.op)
        return f'{indent}n{index} [label={label}, fillcolor="{COLOURS[family(own)]}"];'

    lines = [f"digraph {_string(facts.graph.name)} {{", '  node [shape=box, style="rounded,filled"];']
    lines += [node(index, "  ") for index in range(len(facts.nodes)) if index not in facts.statements]
    for depth, item in walk(facts.nest):
        indent = "  " * (depth + 1)
        if isinstance(item, Loop):
            title = f"{'cores:' if facts.axes.type(item.axis) == 'block_outer' else 'for'} {item.axis}"
            lines += [f"{indent}subgraph cluster_{len(lines)} {{", f"{indent}  label={_string(title)}; labeljust=l;"]
        else:
            lines.append(f"{indent}}}" if item is None else node(item, indent))
    for edge in facts.flow.edges:
        lines.append(f"  n{edge.producer} -> n{edge.consumer} [label={_string(edge_label(facts, edge))}];")
    for number, (index, port) in enumerate(facts.flow.dangling):
        source = facts.nodes[index].inputs[port]
        label = _string(f"{source.node if source else ''}?", "missing")
        lines.append(f"  missing{number} [label={label}, style=dashed, color=red];")
        lines.append(f"  missing{number} -> n{index} [style=dashed, color=red];")
    return [*lines, "}"]
