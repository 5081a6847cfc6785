import os

import click

from ascir_dump.cli import options
from ascir_dump.cli.folders import Answer, prints_answer, with_request
from ascir_dump.cli.terminal import Terminal
from ascir_dump.documents.passes import history_document, passes_document
from ascir_dump.documents.request import Request
from ascir_dump.errors import InputError
from ascir_dump.views.terminal.coverage import with_coverage
from ascir_dump.views.terminal.passes import history_lines, kernel_lines, overview_lines, several_kernels
from ascir_dump.views.terminal.tables import paragraphs

_MOST_TREES = 3

_EXAMPLES = """\b
Examples:
  ascir-dump passes autofuse_compile_debug/
  ascir-dump passes autofuse_compile_debug/ --kernel softmax --node broadcast_0
"""


@click.command("passes", epilog=_EXAMPLES)
@click.argument("paths", metavar="DIR...", nargs=-1, required=True)
@click.option("--node", metavar="NAME", help="Follow one node through the stages.")
@with_request(*options.SIZES)
@prints_answer
def command(request: Request, node: str | None, terminal: Terminal) -> Answer:
    """Show what each stage of a compile changed, and its candidates.

    With more than three kernels, each gets one line, and --kernel opens one.
    """
    for path in request.inventory.paths:
        if not os.path.isdir(path):
            raise InputError("is not a folder" if os.path.exists(path) else "does not exist", file=path)
    if node is not None:
        history = history_document(request, node)
        return Answer(history, lambda: with_coverage(history_lines(history), history))
    in_full = len(request.inventory.kernels) <= _MOST_TREES or bool(request.queries)
    document, trees = passes_document(request, with_steps=in_full or terminal.as_json)

    def lines() -> list[str]:
        if in_full:
            text = paragraphs(kernel_lines(tree.kernel, tree.steps, terminal.limit) for tree in trees)
        else:
            text = overview_lines(document.kernels, terminal.limit)
        pointer = [several_kernels(len(trees))] if len(trees) > 1 else []
        return paragraphs([with_coverage(text, document), pointer])

    return Answer(document, lines)
