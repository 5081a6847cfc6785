import click

from ascir_dump.cli import options
from ascir_dump.cli.files import open_graphs
from ascir_dump.cli.terminal import Terminal, message
from ascir_dump.views.dump.frame import View, dump_lines, view_lines, why_no_memory
from ascir_dump.views.dump.style import COMPILER, OURS
from ascir_dump.views.terminal.tables import paragraphs

_EXAMPLES = """\b
Examples:
  ascir-dump ascgraph_00009_*.txt
  ascir-dump --view memory failure_dump.txt
  ascir-dump -v --as-compiler final_dump.txt | diff - final_dump.txt
"""


@click.command("show", epilog=_EXAMPLES)
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@click.option("-v", "--verbose", is_flag=True, help="Add the memory layout, as in the compiler's final dumps.")
@click.option("--view", type=click.Choice(["loops", "structure", "memory"]), help="Print this view's body alone.")
@click.option("--as-compiler", is_flag=True, help="Print exactly what the compiler would, mistakes included.")
@options.graph
@options.terminal
def command(
    paths: tuple[str, ...], verbose: bool, view: View | None, as_compiler: bool, graph: str | None, terminal: Terminal
) -> None:
    """Print the loop, structure and memory views of a graph."""
    style = COMPILER if as_compiler else OURS
    graphs = [facts for file in paths for facts in open_graphs(file, graph)]
    parts = []
    for facts in graphs:
        heading = [f"Graph: {facts.graph.name}"] if view == "memory" and len(graphs) > 1 else []
        parts.append(heading + (view_lines(facts, view, style, verbose) if view else dump_lines(facts, style, verbose)))
        if (view == "memory" or (verbose and not view)) and (note := why_no_memory(facts)):
            message(f"note: {facts.dump.file}: {note}")
        if view != "loops":
            for derivation in facts.graph.derivations:
                message(f"note: {facts.dump.file}: {derivation}")
    terminal.show(paragraphs(parts), "views")
