"""What the page shows of one dump. The texts are those of the terminal views; the script only arranges them."""

from os.path import basename

from ascir_dump.analysis.facts import Facts
from ascir_dump.compare.matching import Matching
from ascir_dump.documents.explain import Explanation
from ascir_dump.documents.memory import ContainerMemory, GraphMemory
from ascir_dump.documents.passes import fate_in_words
from ascir_dump.documents.report import DumpSurvey
from ascir_dump.model import Node
from ascir_dump.views.dot import edge_label, family
from ascir_dump.views.dump.loops import loop_view
from ascir_dump.views.dump.structure import structure_view
from ascir_dump.views.dump.style import OURS
from ascir_dump.views.html.placement import Point, place
from ascir_dump.views.html.places import Json, Reword, Tables, reworded
from ascir_dump.views.terminal import memory
from ascir_dump.views.terminal.explain import detail_lines, stored_text
from ascir_dump.views.terminal.tiling import SOURCES
from ascir_dump.words import bindings_text, printable

_EXPLAIN_WIDTH = 84
_EVERYWHERE = ("vectorized",)  # tiling does this to every node, so marking it would single out none


def dump_data(survey: DumpSurvey, shown: Facts, tables: Tables, reword: Reword) -> Json:
    """Gives the data of one dump. `shown` is its graph, under the names that the page has for its parts."""
    facts, step = survey.dump.facts, survey.step
    marks = {name: "changed" for change in step.changes if change.kind not in _EVERYWHERE for name in change.nodes}
    marks |= {name: "added" for change in step.changes if change.kind == "added" for name in change.nodes}
    return {
        "file": basename(step.file),
        "graph": step.graph,
        "title": step.title,
        "summary": step.summary,
        "at": _sizes_text(survey),
        "changes": tables.block(reword(change.message) for change in step.changes),
        "marks": [{"node": i, "mark": marks[node.name]} for i, node in enumerate(facts.nodes) if node.name in marks],
        "nodes": tables.share(list(map(_node, shown.nodes))),
        "fates": tables.share(reworded(_fates(survey.dump.matching), reword) if survey.dump.matching else []),
        "drawing": tables.share(_drawing(shown)),
        "loops": tables.view(loop_view(shown, OURS._replace(bodies_in_order=True))),
        "structure": tables.view(structure_view(shown, OURS, verbose=True)),
        "explain": tables.share([tables.block(detail_lines(e, _EXPLAIN_WIDTH)[1:]) for e in survey.explanations]),
        "memory": survey.memory and _memory(survey.memory, _sizes_text(survey)),
    }


def _node(node: Node) -> Json:
    tensors = [printable(node.output_name(port)) for port in range(len(node.outputs))]
    return {"name": printable(node.name), "op": node.op, "family": family(node), "tensors": tensors}


def _sizes_text(survey: DumpSurvey) -> str:
    tiles = f" (tiles: {SOURCES[survey.tiles_from]})" if survey.tiles_from not in (None, "set") else ""
    return f"at {bindings_text(survey.sizes)}{tiles}" if survey.sizes else ""


def _fates(matching: Matching) -> list[Json]:
    """Tells what became of each node of the parent that does not simply keep its name."""
    fates = []
    for old, node in enumerate(matching.a.nodes):
        fate = matching.fate(old)
        if fate.kind != "kept" or matching.b.nodes[fate.nodes[0]].name != node.name:
            successors = [] if fate.kind == "removed" else fate.nodes
            fates.append(
                {"old": old, "kind": fate.kind, "nodes": successors, "text": printable(fate_in_words(matching, old))}
            )
    return fates


def caller_data(call: Explanation) -> Json:
    """Gives what a body cannot show of itself: its caller, the loops around it, and where its results live."""
    return {
        "node": printable(call.name),
        "index": call.index,
        "loops": call.run.loops if call.run else [],
        "results": [f"output {port}: {stored_text(y.storage)}" for port, y in enumerate(call.results) if y.storage],
    }


def _point(point: Point) -> Json:
    return {"x": point[0], "y": point[1]}


def _drawing(facts: Facts) -> Json:
    flow = facts.flow
    placed = place(tuple(flow.producers_first), frozenset((edge.producer, edge.consumer) for edge in flow.edges))
    routes = {link: list(map(_point, points)) for link, points in placed.routes.items()}
    return {
        "boxes": [
            _point(at) | {"inputs": len(node.inputs)} for at, node in zip(placed.nodes, facts.nodes, strict=True)
        ],
        "edges": [
            {
                "from": edge.producer,
                "to": edge.consumer,
                "input": edge.input,
                "label": edge_label(facts, edge),
                "via": routes.get((edge.producer, edge.consumer)),
            }
            for edge in flow.edges
        ],
        "dangling": [
            {"to": index, "input": port, "name": source.node}
            for index, port in flow.dangling
            if (source := facts.nodes[index].inputs[port])
        ],
    }


def _memory(graph: GraphMemory, at: str) -> Json:
    smallest = f"at the smallest tile ({', '.join(graph.unbound)} = 1)" if graph.unbound else ""
    return graph.model_dump(include={"smallest_total_bytes", "blocks", "reserve", "notes"}) | {
        "at": " and ".join(filter(None, (at, smallest))) or "with constant sizes",
        "chips": [c.model_dump() | {"text": memory.usage(graph, c)} for c in memory.distinct_chips(graph.capacities)],
        "containers": [_container(container) for container in (*graph.queues, *graph.buffers)],
    }


def _container(container: ContainerMemory) -> Json:
    tenants = [
        own.model_dump(exclude={"bytes", "formula"}) | {"name": printable(own.name), "label": printable(own.node_name)}
        for own in container.tenants
    ]
    return container.model_dump(exclude={"tenants"}) | {"title": memory.container_title(container), "tenants": tenants}
