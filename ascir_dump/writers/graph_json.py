"""`graph.json`: one graph, or a list of them."""

from collections.abc import Sequence

from ascir_dump.model.graph import AscGraph
from ascir_dump.writers.json_text import json_lines


def graph_json(graphs: Sequence[AscGraph]) -> list[str]:
    """The lines of `graph.json`. Defaults are left out."""
    bodies = [graph.model_dump(mode="json", exclude_defaults=True) for graph in graphs]
    for node in (node for body in bodies for node in body.get("nodes", ()) if node["op"] == "IndexExpr"):
        match node:
            case {"attrs": {"expr": {"expression": int(value)} as expr}}:
                expr["expression"] = str(value)  # a number there is read as a position in the size list
    return json_lines({"format": 1, **bodies[0]} if len(bodies) == 1 else {"format": 1, "graphs": bodies})
