import click

from ascir_dump.cli import options
from ascir_dump.cli.folders import Answer, prints_answer, with_request
from ascir_dump.cli.terminal import Terminal
from ascir_dump.documents.request import Request
from ascir_dump.documents.trace import trace_document
from ascir_dump.views.terminal.coverage import with_coverage
from ascir_dump.views.terminal.tables import paragraphs
from ascir_dump.views.terminal.trace import trace_lines

_EXAMPLES = """\b
Examples:
  ascir-dump trace graph.json --set s0=1000,z0t_size=16,z0Tb_size=5
  ascir-dump trace graph.json --set s0=1000,z0t_size=16,z0Tb_size=5 --core 12 --unroll
  ascir-dump trace autofuse_compile_debug/ --kernel autofused_add --stage C1
"""


@click.command("trace", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--core", type=click.IntRange(0, 2**62), default=0, metavar="N", help="The core to follow. Default: 0.")
@click.option("--unroll", is_flag=True, help="Print the core's run as straight-line code.")
@click.option(
    "--max-trip-count", type=click.IntRange(0), default=64, metavar="N", help="The longest loop to unroll. Default: 64."
)
@with_request("log", *options.SIZES, "graph", "stage")
@prints_answer
def command(request: Request, core: int, unroll: bool, max_trip_count: int, terminal: Terminal) -> Answer:
    """Show real trip counts, and how often each node runs.

    Of a kernel's folder it takes the final candidates, or what --stage names.
    """
    document = trace_document(request, core, max_trip_count if unroll else None)
    return Answer(document, lambda: with_coverage(paragraphs(map(trace_lines, document.graphs)), document))
