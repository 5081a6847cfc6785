import os

import click

from ascir_dump.cli import options
from ascir_dump.cli.folders import Answer, prints_answer, with_request
from ascir_dump.cli.terminal import Terminal
from ascir_dump.documents.memory import memory_document
from ascir_dump.documents.request import Request
from ascir_dump.views.terminal.coverage import with_coverage
from ascir_dump.views.terminal.memory import folder_lines, memory_lines
from ascir_dump.views.terminal.tables import paragraphs

_EXAMPLES = """\b
Examples:
  ascir-dump memory graph.json --set s0=1024,z0t_size=16
  ascir-dump memory graph.json --set s0=1024 --fit z0t_size --arch 2201
  ascir-dump memory autofuse_compile_debug/
"""


@click.command("memory", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--fit", metavar="NAME", multiple=True, callback=options.once, help="Find the largest value of this size that fits."
)
@with_request("log", *options.SIZES, "graph")
@prints_answer
def command(request: Request, fit: str | None, terminal: Terminal) -> Answer:
    """Show what each queue and buffer costs, and whether it all fits.

    On a folder, one row for each final candidate; with --log, those that ran. The exit status is 1 if a graph does not
    fit, and the tiling code has no other to pick.
    """
    document = memory_document(request, fit)

    def lines() -> list[str]:
        if os.path.isdir(request.inventory.paths[0]) and not request.settings.log:
            return with_coverage(folder_lines(document.graphs, terminal.limit), document)
        return with_coverage(paragraphs(memory_lines(graph, terminal.width) for graph in document.graphs), document)

    return Answer(document, lines, any(graph.fails for graph in document.graphs))
