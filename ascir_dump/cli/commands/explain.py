import click

from ascir_dump.cli import options
from ascir_dump.cli.folders import Answer, prints_answer, with_request
from ascir_dump.cli.terminal import Terminal
from ascir_dump.documents.explain import explain_document
from ascir_dump.documents.request import Request
from ascir_dump.views.terminal.coverage import with_coverage
from ascir_dump.views.terminal.explain import explain_lines
from ascir_dump.views.terminal.tables import paragraphs

_EXAMPLES = """\b
Examples:
  ascir-dump explain graph.json load_x --set s0=1000,z0t_size=16
  ascir-dump explain graph.json %3
  ascir-dump explain autofuse_compile_debug/ sum_0 --kernel autofused_sum --stage S0G0C0
"""


@click.command("explain", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.argument("node")
@with_request("log", *options.SIZES, "graph", "stage")
@prints_answer
def command(request: Request, node: str, terminal: Terminal) -> Answer:
    """Show everything about one node.

    NODE is a name, a unique ending of one, an index from VIEW 2, or %N from VIEW 1. Of a kernel's folder it takes the
    last dump of each branch that has the node, or what --stage names.
    """
    document = explain_document(request, node)
    parts = (explain_lines(explanation, terminal.width, document.source_lines) for explanation in document.nodes)
    return Answer(document, lambda: with_coverage(paragraphs(parts), document))
