"""Our own `graph.json`, and the messages for one that is wrong."""

import json
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ascir_dump.errors import InputError
from ascir_dump.model import AscGraph, Axis, Buffer, Input, Mem, Node, Queue, SizeVar, Tensor, TmpBuffer
from ascir_dump.model.dump import Dump
from ascir_dump.readers.json.lines import JsonPlaces, Path
from ascir_dump.readers.json.short import completed
from ascir_dump.words import did_you_mean, quote

_MODELS: dict[str, type[BaseModel]] = {
    "sizes": SizeVar,
    "axes": Axis,
    "nodes": Node,
    "inputs": Input,
    "tmp_buffers": TmpBuffer,
    "outputs": Tensor,
    "mem": Mem,
    "queue": Queue,
    "buffer": Buffer,
}
_EXPECTED = {
    "string_type": "a string",
    "int_type": "an integer",
    "tuple_type": "a list",
    "dict_type": "an object",
    "model_type": "an object",
}


def read_graph_json(document: dict[str, Any], places: JsonPlaces) -> list[Dump]:
    if not document.keys() & {"nodes", "graphs"} and not document.keys() >= {"format", "name"}:
        raise InputError('is JSON but no graph: expected the keys "format", "name" and "nodes"', places.line(()))
    version = document.pop("format", None)
    if version != 1 or version is True:
        found = "there is none" if version is None else f"found {quote(json.dumps(version))}"
        raise InputError(f'format: expected "format": 1, the one this release reads; {found}', places.line(["format"]))
    if not isinstance(infer := document.pop("infer", False), bool):
        raise InputError("infer: expected true or false", places.line(["infer"]))
    dumps = _dumps(document, places)
    return [replace(dump, graph=completed(dump)) for dump in dumps] if infer else dumps


def _dumps(document: dict[str, Any], places: JsonPlaces) -> list[Dump]:
    if "graphs" not in document:
        return [_dump(document, (), places)]
    graphs = document.pop("graphs")
    if document or not isinstance(graphs, list) or not graphs:
        raise InputError('graphs: expected a list of graphs, with no other key than "format"', places.line(["graphs"]))
    return [_dump(graph, ("graphs", i), places) for i, graph in enumerate(graphs)]


def _dump(fields: Any, path: tuple[int | str, ...], places: JsonPlaces) -> Dump:
    try:
        graph = AscGraph.model_validate(fields, by_name=False)
    except ValidationError as failure:
        # A misspelt key is also a missing one, and the former is the better message.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        place = (*path, *error["loc"])
        raise InputError(f"{_spell(place)}: {_problem(error)}", places.line(place)) from None
    if any(node.op == "IndexExpr" for node in graph.nodes):
        nodes = (_with_position(node, own, graph) for node, own in zip(graph.nodes, fields["nodes"], strict=True))
        graph = graph.model_copy(update={"nodes": tuple(nodes)})
    return Dump(graph, places.line(path), places.item_lines((*path, "nodes")))


def _with_position(node: Node, fields: dict[str, Any], graph: AscGraph) -> Node:
    """Release 0.3.0 wrote an IndexExpr's position in the size list as `{"expression": number}`. It still means that."""
    match node.op, fields:
        case "IndexExpr", {"attrs": {"expr": {"expression": int(position)}}} if 0 <= position < len(graph.sizes):
            return node.model_copy(update={"attrs": {**node.attrs, "expr": position}})
    return node


def _spell(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def _problem(error: ErrorDetails) -> str:
    kind, context = error["type"], error.get("ctx", {})
    if kind == "extra_forbidden":
        *above, key = [step for step in error["loc"] if isinstance(step, str)]
        model = _MODELS[above[-1]] if above else AscGraph
        known = [field.alias or name for name, field in model.model_fields.items()]
        return f"unknown key; {did_you_mean(key, known)}"
    if kind == "missing":
        return "this key is required, and missing"
    if kind == "too_long":
        return f"has more than the limit of {context['max_length']:,} entries"
    if kind in _EXPECTED or kind == "literal_error":
        return f"expected {_EXPECTED.get(kind) or context['expected']}, found {quote(json.dumps(error['input']))}"
    return error["msg"].removeprefix("Value error, ")
