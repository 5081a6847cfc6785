import click

from ascir_dump.cli import options
from ascir_dump.cli.files import open_graphs
from ascir_dump.cli.forms import form_of, form_options, write_graphs
from ascir_dump.cli.terminal import Terminal
from ascir_dump.model import AscGraph

_EXAMPLES = """\b
Examples:
  ascir-dump convert ascgraph_00009_*.txt -o graph.json
  ascir-dump convert ascgraph_00000_*.txt --anonymize -o compile_it.py
  ascir-dump convert graph.json --to dot | dot -Tsvg -o graph.svg
"""


@click.command("convert", epilog=_EXAMPLES)
@click.argument("file")
@form_options
@options.graph
@options.terminal
def command(file: str, form: str | None, output: str, anonymize: bool, graph: str | None, terminal: Terminal) -> None:
    """Write a graph as graph.json, as a script that the compiler can run, or for Graphviz."""
    form = form_of(form, output)
    if form == "py":
        first, from_pytorch = _unscheduled(file, graph)
        write_graphs([first], form, anonymize, output, [file], terminal, from_pytorch)
    else:
        write_graphs([facts.graph for facts in open_graphs(file, graph)], form, anonymize, output, [file], terminal)


def _unscheduled(file: str, graph: str | None) -> tuple[AscGraph, bool]:
    """Reads the graph for a script, and whether it is PyTorch's. That takes the file's neighbours."""
    from ascir_dump.compiles.kernel import Settings
    from ascir_dump.compiles.scan import scan
    from ascir_dump.compiles.selection import only_graph
    from ascir_dump.documents.request import Request
    from ascir_dump.rewrites.slicing import is_from_pytorch, refuse_if_tiled

    dump = only_graph(picked := Request(scan([file]), Settings(graph=graph)).pick("first", "line"))
    refuse_if_tiled(dump, "a script")
    return dump.facts.graph, is_from_pytorch(picked.kernel)
