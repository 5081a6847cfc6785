import os

import click

from ascir_dump.cli import options
from ascir_dump.cli.files import open_graphs, write_file
from ascir_dump.cli.terminal import Terminal
from ascir_dump.views.dot import dot_lines
from ascir_dump.writers.graph_json import graph_json

_SUFFIXES = {".dot": "dot", ".gv": "dot"}

_EXAMPLES = """\b
Examples:
  ascir-dump convert ascgraph_00009_*.txt -o graph.json
  ascir-dump convert graph.json --to dot | dot -Tsvg -o graph.svg
"""


@click.command("convert", epilog=_EXAMPLES)
@click.argument("file")
@click.option(
    "--to",
    "form",
    type=click.Choice(["json", "dot"]),
    help="The form to write. Default: by the suffix of OUT, or json.",
)
@click.option("-o", "--output", metavar="OUT", default="-", help="The file to write. Default: standard output.")
@options.graph
@options.terminal
def command(file: str, form: str | None, output: str, graph_name: str | None, terminal: Terminal) -> None:
    """Write a graph as graph.json, or for Graphviz."""
    graphs = open_graphs(file, graph_name)
    if (form or _SUFFIXES.get(os.path.splitext(output)[1].lower())) == "dot":
        lines = [line for facts in graphs for line in dot_lines(facts)]
    else:
        lines = graph_json([facts.graph for facts in graphs])
    if output == "-":
        terminal.show(lines)
    else:
        write_file(output, "\n".join([*lines, ""]), inputs=[file])
