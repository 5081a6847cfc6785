"""The names that `import ascir_dump` offers."""

import os

from ascir_dump import readers
from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.analysis.facts import Facts
from ascir_dump.checks import Finding, RuleContext, Unchecked, check_graph
from ascir_dump.compare.changes import Change
from ascir_dump.compare.graphs import diff_graphs
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.model import AscGraph
from ascir_dump.model.chips import CHIPS, Target
from ascir_dump.model.dump import Dump
from ascir_dump.views.dump.frame import dump_lines
from ascir_dump.views.dump.style import COMPILER, OURS
from ascir_dump.words import listing
from ascir_dump.writers.graph_json import graph_json

__all__ = ["AscGraph", "InputError", "check", "diff", "load", "load_all", "loads", "render", "to_json"]


def load(path: str | os.PathLike[str], graph: str | None = None) -> AscGraph:
    """The graph in a file of any form. Where the file holds several, `graph` names the one to take."""
    return _only(readers.read(os.fspath(path)), graph)


def loads(text: str, graph: str | None = None) -> AscGraph:
    """As `load`, from text."""
    return _only(readers.read_text(text), graph)


def load_all(path: str | os.PathLike[str]) -> list[AscGraph]:
    """Every graph in a file."""
    return [dump.graph for dump in readers.read(os.fspath(path))]


def render(graph: AscGraph, verbose: bool = False, as_compiler: bool = False) -> str:
    """The views, as `show` prints them."""
    return "\n".join([*dump_lines(Facts(graph), COMPILER if as_compiler else OURS, verbose), ""])


def to_json(*graphs: AscGraph) -> str:
    """The text of a `graph.json`."""
    return "\n".join([*graph_json(graphs), ""])


def check(
    graph: AscGraph, sizes: Bindings | None = None, arch: str | None = None
) -> tuple[list[Finding], list[Unchecked]]:
    """What is provably wrong with one graph, and what could not be checked."""
    facts = Facts(graph)
    refuse_unknown(sizes or {}, facts.symbols, "sizes")
    if not all(isinstance(value, int) and value > 0 for value in (sizes or {}).values()):
        raise InputError("sizes must be positive whole numbers")
    if arch is not None and arch not in CHIPS:
        raise InputError(f"arch must be one of the strings {listing(CHIPS)}")
    return check_graph(RuleContext(CompileDump(facts), sizes or {}, Target(arch).chips(facts.arch)), graph.name)


def diff(a: AscGraph, b: AscGraph) -> list[Change]:
    """How two graphs differ in meaning."""
    return diff_graphs(Facts(a), Facts(b))


def _only(dumps: list[Dump], name: str | None) -> AscGraph:
    chosen = readers.pick(dumps, name)
    if len(chosen) > 1:
        names = listing(dump.graph.name for dump in chosen)
        raise InputError(f"holds {len(chosen)} graphs ({names}): name one, or use load_all", file=chosen[0].file)
    return chosen[0].graph
