import click

from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.cli import options
from ascir_dump.cli.files import open_graphs
from ascir_dump.cli.terminal import Terminal
from ascir_dump.documents.trace import TraceDocument, Tracer
from ascir_dump.expr import Bindings
from ascir_dump.views.terminal.tables import paragraphs
from ascir_dump.views.terminal.trace import trace_lines
from ascir_dump.writers.json_text import document_json

_EXAMPLES = """\b
Examples:
  ascir-dump trace graph.json --set s0=1000,z0t_size=16,z0Tb_size=5
  ascir-dump trace graph.json --set s0=1000,z0t_size=16,z0Tb_size=5 --core 12 --unroll
"""


@click.command(epilog=_EXAMPLES)
@click.argument("file")
@options.bindings
@click.option("--core", type=click.IntRange(0, 2**62), default=0, metavar="N", help="The core to follow. Default: 0.")
@click.option("--unroll", is_flag=True, help="Print the core's run as straight-line code.")
@click.option(
    "--max-trip-count", type=click.IntRange(0), default=64, metavar="N", help="The longest loop to unroll. Default: 64."
)
@options.graph
@options.as_json
@options.terminal
def trace(
    file: str,
    bindings: Bindings,
    core: int,
    unroll: bool,
    max_trip_count: int,
    graph_name: str | None,
    as_json: bool,
    terminal: Terminal,
) -> None:
    """Show real trip counts, and how often each node runs."""
    graphs = open_graphs(file, graph_name)
    refuse_unknown(bindings, (name for facts in graphs for name in facts.symbols))
    traces = [Tracer(facts, bindings, core).trace(max_trip_count if unroll else None) for facts in graphs]
    if as_json:
        terminal.show(document_json(TraceDocument(graphs=traces)))
    else:
        terminal.show(paragraphs(map(trace_lines, traces, graphs)), "report")
