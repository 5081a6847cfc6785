"""The final candidates of a kernel."""

from ascir_dump.analysis.memory import GraphMemory, graph_memory
from ascir_dump.compare.reading import Family
from ascir_dump.expr import Bindings
from ascir_dump.model.candidates import place_of
from ascir_dump.model.chips import Target


def candidates(
    family: Family, bindings: Bindings, target: Target, fit: str | None = None, latest: bool = False
) -> list[GraphMemory]:
    """By schedule result, group and candidate. With `latest`, just the last graph that the compile got to."""
    members = family.members[-1:] if latest else [member for member in family.members if member.final]
    members.sort(key=lambda member: place_of(member.facts.graph.name) or ())
    chips = target.chips(family.proves_3510)
    return [graph_memory(member.facts, bindings, chips, fit, family.name) for member in members]
