"""The three views in the compiler's frame."""

from typing import Literal

from ascir_dump.analysis.facts import Facts
from ascir_dump.views.dump.loops import loop_view
from ascir_dump.views.dump.memory import layout_view
from ascir_dump.views.dump.structure import structure_view
from ascir_dump.views.dump.style import Style

View = Literal["loops", "structure", "memory"]

_TITLES: dict[View, str] = {"loops": "Loop Execution", "structure": "Graph Structure", "memory": "Memory Layout"}


def view_lines(facts: Facts, view: View, style: Style, verbose: bool) -> list[str]:
    """One view's body."""
    if view == "structure":
        return [text for text, _ in structure_view(facts, style, verbose)]
    return [text for text, _ in (loop_view if view == "loops" else layout_view)(facts, style)]


def dump_lines(facts: Facts, style: Style, verbose: bool) -> list[str]:
    thick, thin = "=" * 80, "-" * 80
    lines = [thick, f"Graph: {facts.graph.name}", thick, ""]
    for number, (view, title) in enumerate(_TITLES.items(), 1):
        if view != "memory" or (verbose and not facts.graph.is_subgraph):
            lines += [thin, f"VIEW {number}: {title}", thin, *view_lines(facts, view, style, verbose), ""]
    lines += [thick, "End of Dump", thick]
    return [*lines, ""] if style.last_line_empty else lines
