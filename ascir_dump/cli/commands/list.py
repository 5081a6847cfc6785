from typing import get_args

import click

from ascir_dump.cli import options
from ascir_dump.cli.folders import Answer, prints_answer, with_request
from ascir_dump.cli.terminal import Terminal
from ascir_dump.documents.list import Order, list_document
from ascir_dump.documents.request import Request
from ascir_dump.views.terminal.list import list_lines

_EXAMPLES = """\b
Examples:
  ascir-dump list torch_compile_debug/ autofuse_compile_debug/
  ascir-dump list autofuse_compile_debug/ --op Transpose --sort ub
  ascir-dump list torch_compile_debug/ kernel_details.csv --sort time
  ascir-dump list torch_compile_debug/ stdout.log --kernel model.py:41
"""


@click.command("list", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--op", "ops", metavar="OP", multiple=True, help="Only the kernels that have this op in some stage.")
@click.option("--sort", "order", type=click.Choice(get_args(Order)), help="By name, or the largest first.")
@with_request(*options.SIZES)
@prints_answer
def command(request: Request, ops: tuple[str, ...], order: Order | None, terminal: Terminal) -> Answer:
    """List the kernels of a model: calls, measured times, source lines, buffers, ops and findings."""
    document = list_document(request, ops, order)
    read = document.kernels or document.hidden or document.other_kernels or document.profile
    return Answer(document, lambda: list_lines(document, terminal.width) if read else [])
