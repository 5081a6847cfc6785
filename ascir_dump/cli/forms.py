"""Write graphs in the form that an option or the output's suffix names."""

import os
from collections.abc import Iterable, Sequence

import click

from ascir_dump.analysis.facts import Facts
from ascir_dump.cli.files import write_file
from ascir_dump.cli.options import Command
from ascir_dump.cli.terminal import Terminal
from ascir_dump.model import AscGraph
from ascir_dump.rewrites.anonymizing import anonymized
from ascir_dump.views.dot import dot_lines
from ascir_dump.writers.json_text import graph_json
from ascir_dump.writers.script import script_lines

_SUFFIXES = {".dot": "dot", ".gv": "dot", ".py": "py"}


def form_options(command: Command) -> Command:
    forms = click.Choice(["json", "py", "dot"])
    for option in (
        click.option("--anonymize", is_flag=True, help="Give everything in the graph a neutral name."),
        click.option("-o", "--output", metavar="OUT", default="-", help="The file to write. Default: standard output."),
        click.option("--to", "form", type=forms, help="The form to write. Default: by the suffix of OUT, or json."),
    ):
        command = option(command)
    return command


def form_of(given: str | None, output: str) -> str:
    return given or _SUFFIXES.get(os.path.splitext(output)[1].lower(), "json")


def write_graphs(
    graphs: Sequence[AscGraph],
    form: str,
    anonymize: bool,
    output: str,
    inputs: Iterable[str],
    terminal: Terminal,
    from_pytorch: bool = False,
) -> None:
    graphs = anonymized(graphs) if anonymize else graphs
    if form == "py":
        lines = script_lines(graphs[0], from_pytorch)
    elif form == "dot":
        lines = [line for graph in graphs for line in dot_lines(Facts(graph))]
    else:
        lines = graph_json(graphs)
    if output == "-":
        terminal.show(lines)
    else:
        write_file(output, "\n".join([*lines, ""]), inputs)
