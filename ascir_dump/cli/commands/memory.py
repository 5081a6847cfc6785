import os

import click

from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.cli import options
from ascir_dump.cli.files import families, open_graphs, report_unreadable
from ascir_dump.cli.terminal import Terminal
from ascir_dump.compiles.compile import Unreadable
from ascir_dump.compiles.kernels import compiles_under, no_dumps
from ascir_dump.documents.memory import GraphMemory, MemoryDocument, candidates, graph_memory
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.model.chips import Target
from ascir_dump.views.terminal.memory import folder_lines, memory_lines
from ascir_dump.views.terminal.tables import paragraphs
from ascir_dump.words import did_you_mean, quote
from ascir_dump.writers.json_text import document_json

_EXAMPLES = """\b
Examples:
  ascir-dump memory graph.json --set s0=1024,z0t_size=16
  ascir-dump memory graph.json --set s0=1024 --fit z0t_size --arch 2201
  ascir-dump memory autofuse_compile_debug/
"""


@click.command(epilog=_EXAMPLES)
@click.argument("path")
@options.bindings
@click.option("--fit", metavar="NAME", help="Find the largest value of this tile size that fits.")
@options.target
@options.graph
@options.kernel
@options.as_json
@options.terminal
def memory(
    path: str,
    bindings: Bindings,
    fit: str | None,
    target: Target,
    graph_name: str | None,
    kernel_name: str | None,
    as_json: bool,
    terminal: Terminal,
) -> None:
    """Show what each queue and buffer costs, and whether it all fits.

    On a folder, one row for each final candidate. The exit status is 1 if a graph does not fit.
    """
    graphs: list[GraphMemory] = []
    symbols: list[str] = []
    unreadable: list[Unreadable] = []
    node_names: list[list[str]] = []
    folder = os.path.isdir(path)
    options.for_kind_of_path(folder, kernel_name, None)
    if folder:
        for family in families(compiles_under(path, kernel_name), finals_only=True):
            graphs += candidates(family, bindings, target, fit) or candidates(family, bindings, target, latest=True)
            symbols += family.symbols
            unreadable += family.unreadable
        if not graphs and not unreadable:
            raise no_dumps(path)
        if graph_name is not None and graph_name not in (names := [graph.graph for graph in graphs]):
            raise InputError(f"no candidate is named {quote(graph_name)}; {did_you_mean(graph_name, names)}", file=path)
        graphs = [graph for graph in graphs if graph_name in (None, graph.graph)]
    else:
        for facts in open_graphs(path, graph_name):
            graphs.append(graph_memory(facts, bindings, target.chips(facts.proves_3510), fit))
            symbols += facts.symbols
            node_names.append([node.name for node in facts.nodes])
    if any(graph.allocated for graph in graphs):
        refuse_unknown(bindings, symbols)
        refuse_unknown([fit] if fit is not None else [], symbols, "--fit")

    if as_json:
        terminal.show(document_json(MemoryDocument(graphs=graphs)))
    elif folder:
        terminal.show(folder_lines(graphs), "report")
    else:
        parts = (memory_lines(graph, names, terminal.width) for graph, names in zip(graphs, node_names, strict=True))
        terminal.show(paragraphs(parts), "report")
    report_unreadable(unreadable)
    if any(graph.fits is False or (graph.fit and graph.fit.impossible) for graph in graphs):
        raise click.exceptions.Exit(1)
