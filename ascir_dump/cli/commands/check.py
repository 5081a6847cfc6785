import os

import click

from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.cli import options
from ascir_dump.cli.commands.rules import known_rule
from ascir_dump.cli.files import report_unreadable
from ascir_dump.cli.terminal import Terminal, progress
from ascir_dump.compiles.kernels import count_files, kernels_of, no_dumps
from ascir_dump.documents.batches import audit_in_batches
from ascir_dump.documents.check import Settings, merged
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.model.chips import Target
from ascir_dump.views.terminal.check import check_lines
from ascir_dump.words import quote
from ascir_dump.writers.json_text import document_json

_FILES_WORTH_A_POOL = 200

_EXAMPLES = """\b
Examples:
  ascir-dump check autofuse_compile_debug/ --arch 2201
  ascir-dump check graph.json --set s0=1024,z0t_size=16 --strict
"""


@click.command(epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--ignore", metavar="RULE", multiple=True, help="Switch a rule off.")
@click.option("--strict", is_flag=True, help="Let warnings fail too.")
@options.bindings
@options.target
@options.graph
@options.as_json
@options.terminal
def check(
    paths: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool,
    bindings: Bindings,
    target: Target,
    graph_name: str | None,
    as_json: bool,
    terminal: Terminal,
) -> None:
    """Find what is wrong in files or folders, and which stage broke it.

    Only what can be proved is a finding; the rest is listed as unchecked. The exit status is 1 if there is an error.
    """
    ignored = frozenset(known_rule(name.strip()).name for group in ignore for name in group.split(","))
    files = count_files(paths)
    parallel = files >= _FILES_WORTH_A_POOL and "-" not in paths
    work = audit_in_batches(kernels_of(paths), Settings(bindings, target, ignored, graph_name), parallel)
    batches = list(progress(((batch, batch.files) for batch in work), files, "Checking"))
    report = merged(batch.report for batch in batches)
    if report.graphs:
        refuse_unknown(bindings, (name for batch in batches for name in batch.symbols))
    elif graph_name is not None and not report.unreadable:
        raise InputError(f"no graph is named {quote(graph_name)}", file=paths[0])
    elif not report.unreadable:
        raise no_dumps(next(filter(os.path.isdir, paths)))

    if as_json:
        terminal.show(document_json(report))
    elif report.graphs:
        terminal.show(check_lines(report), "report")
    report_unreadable(report.unreadable)
    if any(strict or fault.severity == "error" for fault in report.faults):
        raise click.exceptions.Exit(1)
