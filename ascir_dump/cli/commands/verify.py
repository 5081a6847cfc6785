import click

from ascir_dump.cli import options
from ascir_dump.cli.folders import find, finish, workers
from ascir_dump.cli.terminal import Terminal
from ascir_dump.compiles.discover import discover
from ascir_dump.documents.verify import VerifyRequest, verify_document
from ascir_dump.launches.settings import Settings
from ascir_dump.views.terminal.verify import verify_lines

_EXAMPLES = """\b
Examples:
  ascir-dump verify autofuse_compile_debug/
  ascir-dump verify autofuse_compile_debug/ --kernel autofused_softmax --log plog.txt
  ascir-dump verify after_my_change/ --against before/ascgraph_00000_*.txt
"""


@click.command("verify", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--against", metavar="FILE", help="Compare with this graph, and not with each kernel's first dump.")
@options.seed
@options.log
@options.settings
@options.graph
@options.kernel
@options.as_json
@options.terminal
def command(
    paths: tuple[str, ...],
    against: str | None,
    seed: int,
    settings: Settings,
    graph_name: str | None,
    kernels: tuple[str, ...],
    as_json: bool,
    terminal: Terminal,
) -> None:
    """Run every stage on numbers, and name the first that computes something else.

    It picks sizes, tile sizes and inputs, unless --set gives them. The exit status is 1 if a dump is wrong, and 2 if
    none could be judged.
    """
    found = find(paths, kernels)
    request = VerifyRequest(seed, None if against is None else discover([against]))
    document = verify_document(found, settings.among(found, graph_name), workers(found), request)
    wrong = any(kernel.faults for kernel in document.kernels)
    finish(document, lambda: verify_lines(document) if document.kernels else [], terminal, as_json, wrong)
    if not any(kernel.verified for kernel in document.kernels):
        raise click.exceptions.Exit(2)
