import click

from ascir_dump.cli import options
from ascir_dump.cli.folders import find, finish, workers
from ascir_dump.cli.terminal import Terminal
from ascir_dump.documents.tiling.build import tiling_document
from ascir_dump.launches.settings import Settings
from ascir_dump.views.terminal.tiling import tiling_lines

_EXAMPLES = """\b
Examples:
  ascir-dump tiling autofuse_compile_debug/ --log plog.txt
  ascir-dump tiling autofused_softmax/ --set s0=4096,s1=1000 --cores 48
"""


@click.command("tiling", epilog=_EXAMPLES)
@click.argument("path")
@options.log
@options.settings
@options.graph
@options.kernel
@options.as_json
@options.terminal
def command(
    path: str, settings: Settings, graph_name: str | None, kernels: tuple[str, ...], as_json: bool, terminal: Terminal
) -> None:
    """Show which candidate ran, with which tiles, and what it wastes.

    With no --log, every candidate at the shape of --set. The exit status is 1 if no candidate fits.
    """
    found = find([path], kernels)
    document = tiling_document(found, settings.among(found, graph_name), workers(found))
    failed = any(launch.runs is False for launch in document.launches)
    finish(document, lambda: tiling_lines(document, terminal.limit), terminal, as_json, failed)
