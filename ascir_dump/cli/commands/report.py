from functools import partial

import click

from ascir_dump.cli import options
from ascir_dump.cli.files import write_file
from ascir_dump.cli.folders import end, with_request
from ascir_dump.cli.terminal import message
from ascir_dump.documents.report import report_pages
from ascir_dump.documents.request import Request
from ascir_dump.views.html import report_html
from ascir_dump.views.html.kernels import kernel_page
from ascir_dump.views.html.model import left_out
from ascir_dump.views.html.paths import ModelPaths
from ascir_dump.words import count

_EXAMPLES = """\b
Examples:
  ascir-dump report autofuse_compile_debug/ --log plog.txt -o report.html
  ascir-dump report torch_compile_debug/ kernel_details.csv -o report.html
  ascir-dump report graph.json --set s0=1024,z0t_size=16 -o report.html
  ascir-dump report torch_compile_debug/ --anonymize -o to_send.html
"""
_HOLDS = (
    "the page holds your graphs with their names, and any source lines, loop IR, C++ and log lines; "
    "--anonymize keeps only the graphs, renamed"
)
_HOLDS_ANONYMIZED = "the page still holds your kernels' ops, shapes, constants and times, and the values of wrong cells"


@click.command("report", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="OUT.html", required=True, help="The file to write; - for standard output.")
@click.option("--no-verify", is_flag=True, help="Do not run the stages on numbers.")
@click.option("--anonymize", is_flag=True, help="Use neutral names, and leave out source lines, C++ and log lines.")
@with_request("log", *options.SIZES, "graph")
def command(request: Request, output: str, no_verify: bool, anonymize: bool) -> None:
    """Write a graph, a compile or a whole model as one offline HTML page."""
    paths = ModelPaths(request.inventory, request.settings.log)
    report = report_pages(request, not no_verify, partial(kernel_page, paths=paths, anonymize=anonymize))
    pages = report.pages
    if pages or report.summary.faults or report.summary.gaps:
        write_file(output, report_html(report, paths, anonymize), request.inventory.inputs)
        if output != "-":
            message(f"wrote {output}: {count(sum(page.check.graphs for page in pages), 'graph')}")
        message(f"note: {_HOLDS_ANONYMIZED if anonymize else _HOLDS}")
        if note := left_out(pages):
            message(f"note: {note}")
    end(report.of_logs.unreadable)
