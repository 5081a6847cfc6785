import click

from ascir_dump.cli import options
from ascir_dump.cli.files import write_file
from ascir_dump.cli.folders import end, find
from ascir_dump.cli.terminal import message
from ascir_dump.compiles.parallel import Workers
from ascir_dump.documents.gather import FolderDocument, gather
from ascir_dump.documents.report import Survey
from ascir_dump.documents.settings import Settings
from ascir_dump.views.html import report_html
from ascir_dump.words import count, listing

_EXAMPLES = """\b
Examples:
  ascir-dump report autofuse_compile_debug/ -o report.html
  ascir-dump report graph.json --set s0=1024,z0t_size=16 -o report.html
"""


@click.command("report", epilog=_EXAMPLES)
@click.argument("path")
@click.option("-o", "--output", metavar="OUT.html", required=True, help="The file to write; - for standard output.")
@options.log
@options.settings
@options.graph
@options.kernel
def command(path: str, output: str, settings: Settings, graph_name: str | None, kernels: tuple[str, ...]) -> None:
    """Write a graph or a whole compile as one offline HTML page."""
    found = find([path], kernels)
    read = gather(found, lambda compile: compile, Workers()).checked(settings.bindings)
    if read.parts:
        surveys = (Survey(compile, settings.among(found, graph_name)) for compile in read.parts)
        page = report_html(listing((compile.name for compile in read.parts), 3), surveys, read.unreadable)
        write_file(output, page, found.inputs)
        if output != "-":
            message(f"wrote {output}: {count(sum(len(compile.dumps) for compile in read.parts), 'graph')}")
    end(FolderDocument(unreadable=read.unreadable))
