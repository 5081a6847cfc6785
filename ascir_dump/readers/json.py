"""JSON text: `graph.json`, which may be written by hand, the compiler's envelope, and the files that we store."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ascir_dump.errors import InputError
from ascir_dump.expr import Expr
from ascir_dump.model import AscGraph, Axis, Buffer, Input, Mem, Node, Queue, SizeVar, Tensor, TmpBuffer, ops
from ascir_dump.model.dataflow import Dataflow
from ascir_dump.model.dump import Dump
from ascir_dump.model.graph import dense_strides
from ascir_dump.model.ops import Trait
from ascir_dump.readers.infer import with_dtypes
from ascir_dump.readers.positions import LineCounter
from ascir_dump.readers.source import code_text
from ascir_dump.words import did_you_mean, quote

Path = Sequence[int | str]
_Content = TypeVar("_Content", bound=BaseModel)

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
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
_NEXT_OBJECT = re.compile(r'(?:\A|^|(?<=\}))[ \t]*(?=\{\s*")', re.MULTILINE)
_LEFTOVER = re.compile(r'[ \t]*[^\s{]|\s*(?:[\]},"]|\{\s*\Z)')


class JsonPlaces:
    """The line of each value in a JSON document, which Python's parser does not keep."""

    def __init__(self, text: str, start: int, line: LineCounter) -> None:
        self._text, self._start, self._line = text, start, line
        self._known: dict[int, dict[int | str, int]] = {}

    def line(self, path: Path) -> int:
        """Gives the line of the value at `path`, or of the nearest value around it that exists."""
        return self._line(self._offset(path))

    def item_lines(self, path: Path) -> tuple[int, ...]:
        return tuple(map(self._line, self._children(self._offset(path)).values()))

    def _offset(self, path: Path) -> int:
        offset = self._start
        for step in path:
            if step not in self._children(offset):
                break
            offset = self._children(offset)[step]
        return offset

    def _children(self, start: int) -> dict[int | str, int]:
        if start not in self._known:
            children = self._known[start] = {}
            at = self._skip(start + 1)
            while self._text[start] in "[{" and self._text[at] not in "]}":
                key: int | str = len(children)
                if self._text[start] == "{":
                    key, at = _DECODER.raw_decode(self._text, at)
                    at = self._skip(at)
                children[key] = at
                at = self._skip(_DECODER.raw_decode(self._text, at)[1])
        return self._known[start]

    def _skip(self, at: int) -> int:
        between = _BETWEEN.match(self._text, at)
        return between.end() if between else at


def _inferred(dump: Dump) -> AscGraph:
    """Fills in the views and dtypes that a graph with `"infer": true` leaves out."""
    graph, flow = dump.graph, Dataflow(dump.graph)
    nodes = list(graph.nodes)

    def refusal(index: int, problem: str) -> InputError:
        return InputError(f"nodes[{index}]: {problem}", dump.line_of(index))

    for index, port in flow.dangling:
        source = nodes[index].inputs[port]
        hint = did_you_mean(source.node if source else "", flow.named)
        raise refusal(index, f"input {port} of `{nodes[index].name}` is no node's output; {hint}")
    for index in flow.producers_first:
        operands = [nodes[edge.producer].outputs[edge.output or 0] for edge in flow.sources(index) if edge]
        try:
            nodes[index] = _completed(nodes[index], operands, graph)
        except InputError as error:
            raise refusal(index, error.message) from None
    typed = with_dtypes(graph.model_copy(update={"nodes": tuple(nodes)}), range(len(nodes)))
    for index, node in enumerate(typed.nodes):
        if not all(y.dtype for y in node.outputs):
            problem = f"the dtype of `{node.name}` does not follow from its inputs: give it"
            if node.op not in ops.OPS:
                problem += f". We know no op {quote(node.op)}; {did_you_mean(node.op, ops.OPS)}"
            raise refusal(index, problem)
    return typed


def _completed(node: Node, operands: list[Tensor], graph: AscGraph) -> Node:
    outputs = []
    for y in node.outputs:
        if operands and "dtype" not in y.model_fields_set:
            y = y.model_copy(update={"dtype": None})
        outputs.append(_with_view(node, y, operands, graph) if node.kind != "buffer" or y.repeats else y)
    axes = node.axes if "axes" in node.model_fields_set or not outputs else outputs[0].axes
    return node.model_copy(update={"axes": axes, "outputs": tuple(outputs)})


def _with_view(node: Node, y: Tensor, operands: list[Tensor], graph: AscGraph) -> Tensor:
    given, shaped = y.model_fields_set, [x for x in operands if x.axes]
    if node.op == "Transpose" and "axes" not in given:
        raise InputError(f"the axes of `{node.name}` do not follow from its input: give them")
    usual = node.axes or (shaped[0].axes if shaped else tuple(axis.name for axis in graph.axes))
    axes = y.axes if "axes" in given else usual
    repeats = y.repeats if "repeats" in given else tuple(_repeat(node, axis, shaped, graph) for axis in axes)
    as_its_data = node.kind == "load" and shaped and (shaped[0].axes, shaped[0].repeats) == (axes, repeats)
    strides = y.strides if "strides" in given else shaped[0].strides if as_its_data else dense_strides(repeats)
    return y.model_copy(update={"axes": axes, "repeats": repeats, "strides": strides})


def _repeat(node: Node, axis: str, operands: list[Tensor], graph: AscGraph) -> Expr:
    """Gives the repeat of its largest operand. A Broadcast, and a Load of a Data with no shape, cover the axis."""
    if node.has(Trait.COLLAPSES) or node.kind in ("concat", "split", "gather", "cube"):
        raise InputError(f"the repeats of `{node.name}` do not follow from its inputs: give them")
    repeats = [] if node.kind == "broadcast" else list(filter(None, (x.repeat(axis) for x in operands)))
    sizes = [known.size for known in graph.axes if known.name == axis]
    if not (repeats or sizes):
        raise InputError(f"`{node.name}` names the axis {axis}, which the graph lacks")
    return min(repeats or sizes, key=lambda repeat: repeat.is_one)


def _read_graph_json(document: dict[str, Any], places: JsonPlaces) -> list[Dump]:
    if not document.keys() & {"nodes", "graphs"} and not document.keys() >= {"format", "name"}:
        raise InputError('is JSON but no graph: expected the keys "format", "name" and "nodes"', places.line(()))
    version = document.pop("format", None)
    if version != 1 or version is True:
        found = "there is none" if version is None else f"found {quote(json.dumps(version))}"
        raise InputError(f'format: expected "format": 1, the one this release reads; {found}', places.line(["format"]))
    if not isinstance(infer := document.pop("infer", False), bool):
        raise InputError("infer: expected true or false", places.line(["infer"]))
    dumps = _dumps(document, places)
    return [replace(dump, graph=_inferred(dump)) for dump in dumps] if infer else dumps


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
        nodes = (_with_position(node, given, graph) for node, given in zip(graph.nodes, fields["nodes"], strict=True))
        graph = graph.model_copy(update={"nodes": tuple(nodes)})
    return Dump(graph, places.line(path), places.item_lines((*path, "nodes")))


def _with_position(node: Node, fields: dict[str, Any], graph: AscGraph) -> Node:
    """Reads an IndexExpr's `{"expression": number}` as a position in the size list, as release 0.3.0 wrote it."""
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


def read_json(text: str, start: int) -> list[Dump]:
    """Reads the objects from `start` on. Lines between them, such as a shell's, are passed over."""
    dumps: list[Dump] = []
    line = LineCounter(text)
    if text[:start].rstrip().endswith(("[", ",", ":")) and text.lstrip().startswith(("[", "{")):
        _decode(text, len(text) - len(text.lstrip()))
        raise InputError('expected a JSON object with "format" and "nodes" or "graphs"', 1)
    while True:
        start = text.index("{", start)
        document, end = _decode(text, start)
        if _LEFTOVER.match(text, end):
            raise InputError("bad JSON: more follows the brace that closes the document", line(end))
        if "compute_graph" in document:
            dumps += _read_envelope(document["compute_graph"], line(start))
        else:
            dumps += _read_graph_json(document, JsonPlaces(text, start, line))
        following = _NEXT_OBJECT.search(text, end)
        if following is None:
            return dumps
        start = following.start()


def _decode(text: str, start: int) -> tuple[Any, int]:
    try:
        return json.JSONDecoder(object_pairs_hook=_object).raw_decode(text, start)
    except json.JSONDecodeError as error:
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        message = f"bad JSON at column {error.colno}: {problem[0].lower()}{problem[1:]}"
        raise InputError(message + (": is the file cut off?" if cut else ""), error.lineno) from None
    except RecursionError:
        raise InputError("bad JSON: nested too deeply") from None
    except ValueError:
        raise InputError("bad JSON: a number has too many digits") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        key = next(key for key, times in Counter(key for key, _ in pairs).items() if times > 1)
        owner = f" named {quote(str(fields['name']))}" if "name" in fields else ""
        raise InputError(f"bad JSON: an object{owner} has the key {quote(key)} twice")
    return fields


def _read_envelope(compute_graph: object, line: int) -> list[Dump]:
    from ascir_dump.readers.proto import read_embedded, read_graph_defs, read_quoted

    if not isinstance(compute_graph, str):
        raise InputError("compute_graph: expected protobuf text in a string", line)
    bare = compute_graph.lstrip().startswith(("asc_graph_attr", "asc_node"))
    return read_quoted(read_graph_defs if bare else read_embedded, compute_graph, "compute_graph", line)


def read_stored(
    kind: type[_Content], path: str, what: str, text: str | None = None, extra: Literal["ignore"] | None = None
) -> _Content:
    """Reads a file that we wrote, which messages call `what`. `text` is its JSON, if that is not the whole file."""
    try:
        return kind.model_validate_json(code_text(path) if text is None else text, extra=extra)
    except ValidationError as error:
        if any(problem["loc"] == ("format",) and problem["type"] == "literal_error" for problem in error.errors()):
            raise InputError("is in a later format than 1: upgrade ascir-dump", file=path) from None
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"is not {what}: {place}{': ' if place else ''}{first['msg']}", file=path) from None
