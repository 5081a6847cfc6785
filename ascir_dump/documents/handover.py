"""What is handed on: a graph from before tiling, or a slice of it that has been checked."""

from typing import NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.lookup import find_node
from ascir_dump.checks import Finding, RuleContext, check_graph
from ascir_dump.compiles.compile import CompileDump
from ascir_dump.errors import InputError
from ascir_dump.model import AscGraph
from ascir_dump.model.chips import Target
from ascir_dump.model.stages import Stage
from ascir_dump.rewrites.slicing import sliced


class Slice(NamedTuple):
    graph: AscGraph
    inherited: list[Finding]
    """The errors that it has from the whole graph. They may be what it is to reproduce."""


def refuse_if_tiled(dump: CompileDump, what: str) -> None:
    if dump.facts.stage != Stage.UNSCHEDULED:
        earlier = [other.file for other in dump.ancestors if other.facts.stage == Stage.UNSCHEDULED]
        use = earlier[-1] if earlier else "the kernel's first dump, ascgraph_00000_*.txt"
        raise InputError(f"is {dump.facts.stage} already, and {what} starts before tiling: use {use}", file=dump.file)


def checked_slice(dump: CompileDump, node: str, depth: int | None) -> Slice:
    refuse_if_tiled(dump, "a slice")
    graph = sliced(dump.facts, find_node(dump.facts, node), depth)
    known = {finding.rule for finding in _errors(dump.facts.graph)} if (errors := _errors(graph)) else set()
    if new := [finding for finding in errors if finding.rule not in known]:
        problem = f"this slice would be ill-formed ({new[0].rule}: {new[0].message})"
        raise InputError(f"{problem}; try another --depth", file=dump.file)
    return Slice(graph, errors)


def _errors(graph: AscGraph) -> list[Finding]:
    facts = Facts(graph)
    findings, _ = check_graph(RuleContext(CompileDump(facts), {}, Target().chips(facts.arch)), graph.name)
    return [finding for finding in findings if finding.severity == "error"]
