import click

from ascir_dump.cli import options
from ascir_dump.cli.folders import with_request
from ascir_dump.cli.forms import form_of, form_options, write_graphs
from ascir_dump.cli.terminal import Terminal, message
from ascir_dump.compiles.selection import only_graph
from ascir_dump.documents.request import Request
from ascir_dump.rewrites.slicing import checked_slice, is_from_pytorch

_EXAMPLES = """\b
Examples:
  ascir-dump slice ascgraph_00000_*.txt sum_0 -o reproducer.py
  ascir-dump slice autofused_softmax/ truediv_0 --depth 2 --anonymize -o small.json
"""


@click.command("slice", epilog=_EXAMPLES)
@click.argument("paths", metavar="FILE")
@click.argument("node")
@click.option("--depth", type=click.IntRange(0), metavar="N", help="How many steps back to keep. Default: all.")
@form_options
@with_request("graph", "stage")
@options.terminal
def command(
    request: Request, node: str, depth: int | None, form: str | None, output: str, anonymize: bool, terminal: Terminal
) -> None:
    """Cut a node and what feeds it out of a graph, as a whole graph.

    Of a kernel's folder it takes the first stage. The node's result is output 0.
    """
    dump = only_graph(picked := request.pick("first", "line"))
    graph, inherited = checked_slice(dump, node, depth)
    write_graphs(
        [graph],
        form_of(form, output),
        anonymize,
        output,
        request.inventory.inputs,
        terminal,
        is_from_pytorch(picked.kernel),
    )
    for finding in inherited:
        message(f"note: like the whole graph, the slice has the error {finding.rule}: {finding.message}")
