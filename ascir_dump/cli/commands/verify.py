import click

from ascir_dump.cli import options
from ascir_dump.cli.folders import Answer, prints_answer, with_request
from ascir_dump.cli.terminal import Terminal
from ascir_dump.compiles import Settings
from ascir_dump.compiles.scan import scan
from ascir_dump.documents.request import Request
from ascir_dump.documents.verify import verify_document
from ascir_dump.views.terminal.verify import verify_lines

_EXAMPLES = """\b
Examples:
  ascir-dump verify autofuse_compile_debug/
  ascir-dump verify autofuse_compile_debug/ --kernel autofused_softmax --log plog.txt
  ascir-dump verify after_my_change/ --against before/ascgraph_00000_*.txt
"""


@click.command("verify", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--against", metavar="PATH", help="Compare with this graph, or with the kernels of this folder.")
@options.seed
@with_request("log", *options.SIZES, "graph")
@prints_answer
def command(request: Request, against: str | None, seed: int, terminal: Terminal) -> Answer:
    """Run every stage on numbers, and name the first that computes something else.

    It picks sizes, tile sizes and inputs, unless --set gives them. The exit status is 1 if a dump is wrong, 2 if
    nothing could be judged, and 3 if something could not.
    """
    reference = None if against is None else Request(scan([against]), Settings())
    document = verify_document(request, seed, reference)
    return Answer(document, lambda: verify_lines(document) if document.kernels else [], document.status)
