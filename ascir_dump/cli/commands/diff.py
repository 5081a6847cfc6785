import os
from functools import partial
from typing import Any

import click

from ascir_dump import readers
from ascir_dump.analysis.facts import Facts
from ascir_dump.cli import options
from ascir_dump.cli.files import open_graphs
from ascir_dump.cli.folders import Answer, prints_answer, settings_of, workers
from ascir_dump.cli.terminal import Terminal
from ascir_dump.compiles import Settings
from ascir_dump.compiles.scan import scan
from ascir_dump.compiles.selection import keep_kernels, no_dumps
from ascir_dump.documents.diff import DiffDocument, diff_files, diff_runs
from ascir_dump.documents.request import Request
from ascir_dump.errors import InputError
from ascir_dump.views.terminal.diff import file_diff_lines, folder_diff_lines

_EXAMPLES = """\b
Examples:
  ascir-dump diff ascgraph_00006_*.txt ascgraph_00007_*.txt
  ascir-dump diff good_run/ bad_run/
"""


@click.command("diff", epilog=_EXAMPLES)
@click.argument("a")
@click.argument("b")
@options.shared("graph", "kernel", *options.SIZES)
@prints_answer
def command(a: str, b: str, graph: str | None, kernel: tuple[str, ...], terminal: Terminal, **sizes: Any) -> Answer:
    """Compare two graphs, or two runs, by meaning.

    For two runs of a model it leads with the kernels, bytes and times, and the findings that came and went. Renumbered
    ids, renamed axes, and whatever one format does not record are no difference. The exit status is 1 if they differ.
    """
    folders = [path for path in (a, b) if os.path.isdir(path)]
    if len(folders) == 1:
        other = b if a in folders else a
        problem = "is a file" if other == "-" or os.path.exists(other) else "does not exist"
        raise InputError(f"{problem}, and {folders[0]} is a folder: give two files or two folders", file=other)
    if graph is not None if folders else kernel:
        raise click.UsageError("--kernel picks from a folder, and --graph from a file")
    document = _runs(a, b, kernel, settings_of(sizes)) if folders else _files(a, b, graph)
    view = partial(folder_diff_lines, width=terminal.width) if folders else file_diff_lines
    examined = document.changes or document.compared
    return Answer(document, lambda: view(document) if examined else [], document.differs)


def _runs(a: str, b: str, kernels: tuple[str, ...], settings: Settings) -> DiffDocument:
    sides = scan([a]), scan([b])
    for side in sides:
        if not (side.kernels or (side.failures and side.models)):
            raise no_dumps(side)
    return diff_runs(*(Request(side, settings, workers()) for side in keep_kernels(kernels, *sides)))


def _files(a: str, b: str, graph_name: str | None) -> DiffDocument:
    """Compares two files. Where only one of them holds several graphs, --graph picks from that one."""
    sides = [open_graphs(a, None), open_graphs(b, None)]
    several = any(len(graphs) > 1 for graphs in sides)
    return diff_files(*(_picked(graphs, graph_name) if len(graphs) > 1 or not several else graphs for graphs in sides))


def _picked(graphs: list[Facts], name: str | None) -> list[Facts]:
    return [Facts(dump) for dump in readers.pick([facts.dump for facts in graphs], name)]
