"""Builder scripts: the compiler's `py_code_*.py` and the inductor's `asc_graph.py`. They are parsed, never run."""

import ast
import re
import textwrap
import warnings

from ascir_dump.errors import InputError, NotAGraphError
from ascir_dump.model.dump import Dump
from ascir_dump.readers.script.follow import Follower

_GENERATED = "# Python code to construct AscGraph"


def read_script(text: str) -> list[Dump]:
    follower = Follower(len(text))
    try:
        follower.module(_parse(text))
    except (RecursionError, MemoryError):
        raise InputError("the script is nested too deeply to follow", follower.line) from None
    dumps = follower.api.dumps()
    if not dumps:
        raise NotAGraphError("is a Python script that builds no graph")
    nodes = dumps[-1].graph.nodes
    if _GENERATED in text and "Autofuser(" not in text and not (nodes and nodes[-1].op == "Output" and nodes[-1].attrs):
        raise InputError("the script is cut off: it ends before the graph's last Output", follower.line)
    return dumps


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
        return _module(text)
    except InputError:
        return _module("\n" * text.count("\n", 0, start) + text[start:last])


def _module(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(textwrap.dedent(text))
    except (SyntaxError, ValueError) as error:
        problem = error.msg if isinstance(error, SyntaxError) else error
        raise InputError(f"is not valid Python: {problem}", getattr(error, "lineno", None)) from None
