"""Builder scripts: the compiler's `py_code_*.py` and the inductor's `asc_graph.py`. They are parsed, never run."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from ascir_dump.errors import SCRIPT_CUT_OFF, InputError
from ascir_dump.model import AscGraph
from ascir_dump.model.chips import LATER_ARCHS, platform_of
from ascir_dump.model.dump import Dump
from ascir_dump.readers.positions import parse_python
from ascir_dump.readers.script.assemble import assemble
from ascir_dump.readers.script.follow import Follower

_GENERATED = "# Python code to construct AscGraph"
_INDUCTOR = "# --------------------graph"
_FROM_2024 = (
    "is in the dialect of the 2024 front end (autofuse_old_ascir), whose sizes are lists of factors; "
    "compile the model with a later torchair"
)


def read_script(text: str) -> list[Dump]:
    if re.search(r"^[^#\n]*\bSizeExpr\(\[", text, re.MULTILINE):
        raise InputError(_FROM_2024)
    compiles = "Autofuser(" in text
    follower, module = Follower(len(text), whole=compiles), _parse(text)
    try:
        follower.module(module)
    except (RecursionError, MemoryError):
        raise InputError("the script is nested too deeply to follow", follower.api.line) from None
    dumps = assemble(follower.api.graphs, follower.api.nodes)
    if not dumps:
        raise InputError("is a Python script that builds no graph")
    if _ends_early(text, last := dumps[-1].graph):
        if _GENERATED in text or _INDUCTOR in text or not last.nodes:
            raise InputError(SCRIPT_CUT_OFF, follower.api.line)
        # One that is written by hand may not be finished yet, and can still be looked at.
        dumps[-1] = replace(dumps[-1], graph=last.model_copy(update={"unrecorded": ("end",)}))
    aten = dict.fromkeys(
        op for ops in re.findall(r"Original ATen: \[(.*)\]", text) for op in re.findall(r"[\w.]+", ops)
    )
    preprocessed = bool(re.search(r"\bgraph_type *= *1\b", text))
    platform = follower.api.platform
    later = platform in LATER_ARCHS or any(graph.schedule for graph in follower.api.graphs)
    later |= any(function.definition.name == "ModularIndexing" for function in follower.functions)  # torch_npu 2.15
    dumps = [replace(d, compiles=compiles, preprocessed=preprocessed, platform=platform, later=later) for d in dumps]
    arch, loop_ir = platform_of(platform or ""), tuple(_docstrings(module))
    return [replace(dump, script=True, arch=arch, aten_ops=tuple(aten), loop_ir=loop_ir) for dump in dumps]


def _docstrings(module: ast.Module) -> Iterator[tuple[int, str]]:
    for statement in module.body:
        match statement:
            case ast.Expr(ast.Constant(str(text))) if "<Node %" in text:
                yield statement.lineno, text


def _ends_early(text: str, graph: AscGraph) -> bool:
    """A script that goes on to compile its graph is whole, whatever the graph is like."""
    if "Autofuser(" in text and graph.nodes:
        return False
    if _INDUCTOR in text and ".infer_dtypes()" not in text:
        return True
    outputs = [node for node in graph.nodes if node.op in ("Output", "Workspace") and node.inputs]
    if not outputs or (_GENERATED in text and not (graph.nodes[-1].op == "Output" and graph.nodes[-1].attrs)):
        return True
    last = graph.nodes[-1]
    is_read = any(source and source.node == last.name for node in graph.nodes for source in node.inputs)
    return ".infer_dtypes()" not in text and not is_read and last not in outputs


def _parse(text: str) -> ast.Module:
    """Log or shell lines may stand before the first import and after code generation: no graph is built there."""
    first = re.search(r"^[ \t]*(?:import \w|from [\w.]+ import )", text, re.MULTILINE)
    last = max((m.end() for m in re.finditer(r"\.codegen\(.*\)", text)), default=None)
    start = first.start() if first else 0
    if re.search(r"\bascir\b", text[:start]) and "Graph(" in text[:start]:
        start = 0
    if last is not None and re.search(r"\bascir\.|\.(?:attr|[xy]\d*)\b", text[last:]):
        last = None
    try:
        return parse_python(text)
    except InputError:
        return parse_python("\n" * text.count("\n", 0, start) + text[start:last])
