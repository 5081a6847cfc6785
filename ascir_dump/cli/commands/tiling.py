import click

from ascir_dump.cli import options
from ascir_dump.cli.folders import Answer, prints_answer, with_request
from ascir_dump.cli.terminal import Terminal
from ascir_dump.documents.request import Request
from ascir_dump.documents.tiling.build import tiling_document
from ascir_dump.documents.tiling.schema import TilingDocument
from ascir_dump.views.terminal.commands import next_command
from ascir_dump.views.terminal.tiling import tiling_lines

_EXAMPLES = """\b
Examples:
  ascir-dump tiling torch_compile_debug/ autofuse_compile_debug/ kernel_details.csv
  ascir-dump tiling autofuse_compile_debug/ --log plog.txt
  ascir-dump tiling ~/ascend/log/debug/plog/ --kernel softmax
  ascir-dump tiling autofused_softmax/ --set s0=4096,s1=1000 --cores 48
"""


@click.command("tiling", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1)
@with_request("log", *options.SIZES, "graph")
@prints_answer
def command(request: Request, terminal: Terminal) -> Answer:
    """Rank the kernels by time, and show which candidate ran, with which tiles, and what it wastes.

    A PATH may hold dumps, PyTorch's debug folder, tiling logs and profiles. Several kernels are only ranked:
    --kernel shows their launches. With no log, those are every candidate at the shape of --set. The exit status is 1
    if no candidate fits, or if one ran with a size of 0 or in the UB's reserved bytes.
    """
    if not (request.inventory.paths or request.settings.log):
        raise click.UsageError("give a PATH, or a log with --log")
    document = tiling_document(request)
    failed = any(launch.runs is False or launch.faults for launch in document.launches)
    return Answer(document, lambda: tiling_lines(document, terminal.limit, _more(request, document)), failed)


def _more(request: Request, document: TilingDocument) -> str | None:
    """Spells the command that shows the costliest kernel's launches. None where this one is to show them itself."""
    launched = {launch.kernel for launch in document.launches}
    is_model = len(request.inventory.kernels or document.ranking) > 1
    if request.queries or not (is_model and document.ranked_by and launched):
        return None
    return next_command(request, "tiling", next(row.kernel for row in document.ranking if row.kernel in launched))
