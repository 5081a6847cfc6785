import os

import click

from ascir_dump.analysis.facts import Facts
from ascir_dump.cli import options
from ascir_dump.cli.files import open_graphs, report_unreadable
from ascir_dump.cli.terminal import Terminal
from ascir_dump.compiles.kernels import compiles_under
from ascir_dump.documents.diff import diff_compiles, diff_files
from ascir_dump.errors import InputError
from ascir_dump.readers import pick
from ascir_dump.views.terminal.diff import file_diff_lines, folder_diff_lines
from ascir_dump.writers.json_text import document_json

_EXAMPLES = """\b
Examples:
  ascir-dump diff ascgraph_00006_*.txt ascgraph_00007_*.txt
  ascir-dump diff good_run/ bad_run/
"""


@click.command(epilog=_EXAMPLES)
@click.argument("a")
@click.argument("b")
@options.graph
@options.kernel
@options.as_json
@options.terminal
def diff(a: str, b: str, graph_name: str | None, kernel_name: str | None, as_json: bool, terminal: Terminal) -> None:
    """Compare two graphs, or two compiles, by meaning.

    Renumbered ids, and whatever one format does not record, are no difference. The exit status is 1 if they differ.
    """
    folders = [path for path in (a, b) if os.path.isdir(path)]
    options.for_kind_of_path(bool(folders), kernel_name, graph_name)
    if len(folders) == 1:
        other = b if a in folders else a
        problem = "is a file" if other == "-" or os.path.exists(other) else "does not exist"
        raise InputError(f"{problem}, and {folders[0]} is a folder: give two files or two folders", file=other)
    if folders:
        document = diff_compiles(compiles_under(a, kernel_name), compiles_under(b, kernel_name))
    else:
        sides = [open_graphs(a, None), open_graphs(b, None)]
        several = any(len(graphs) > 1 for graphs in sides)
        document = diff_files(*(_picked(g, graph_name) if len(g) > 1 or not several else g for g in sides))

    if as_json:
        terminal.show(document_json(document))
    elif document.changes or not document.unreadable:
        terminal.show((folder_diff_lines if folders else file_diff_lines)(document), "report")
    report_unreadable(document.unreadable)
    if document.changes:
        raise click.exceptions.Exit(1)


def _picked(graphs: list[Facts], name: str | None) -> list[Facts]:
    return [Facts(dump) for dump in pick([facts.dump for facts in graphs], name)]
