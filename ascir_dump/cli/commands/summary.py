import click

from ascir_dump.cli import options
from ascir_dump.cli.folders import Answer, prints_answer, with_request
from ascir_dump.cli.terminal import Terminal
from ascir_dump.documents.request import Request
from ascir_dump.documents.summary import read_baseline, summary_document
from ascir_dump.views.terminal.summary import summary_lines

_EXAMPLES = """\b
Examples:
  ascir-dump run/
  ascir-dump torch_compile_debug/ console.log kernel_details.csv
  ascir-dump run/ --json > known.json
  ascir-dump next_run/ --baseline known.json
"""


@click.command("summary", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--baseline",
    metavar="FILE",
    multiple=True,
    callback=options.once,
    help="An earlier --json. What it lists does not fail the run.",
)
@with_request("log", *options.SIZES, "graph")
@prints_answer
def command(request: Request, baseline: str | None, terminal: Terminal) -> Answer:
    """Say what is wrong, in which line, and what to change.

    This is `check` and `verify` together, on one screen. With a folder among the paths, the word `summary` can be left
    out. The exit status is 1 for a fault, and 3 if there is none but something could not be judged.
    """
    document = summary_document(request, None if baseline is None else read_baseline(baseline))
    has_news = document.kernels or document.faults or document.gaps
    return Answer(
        document, lambda: summary_lines(document, request, terminal.width) if has_news else [], document.status
    )
