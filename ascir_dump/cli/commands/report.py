import os
import sys

import click

from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.cli import options
from ascir_dump.cli.files import families, open_graphs, report_unreadable, write_file
from ascir_dump.cli.terminal import message
from ascir_dump.compiles.compile import Compile
from ascir_dump.compiles.kernels import compiles_under, no_dumps
from ascir_dump.documents.check import Settings
from ascir_dump.documents.report import Survey
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.model.chips import Target
from ascir_dump.views.html import report_html
from ascir_dump.words import count, listing

_MOST_KERNELS = 20

_EXAMPLES = """\b
Examples:
  ascir-dump report autofuse_compile_debug/ -o report.html
  ascir-dump report graph.json --set s0=1024,z0t_size=16 -o report.html
"""


@click.command(epilog=_EXAMPLES)
@click.argument("path")
@click.option("-o", "--output", metavar="OUT.html", required=True, help="The file to write; - for standard output.")
@options.bindings
@options.target
@options.graph
@options.kernel
def report(
    path: str, output: str, bindings: Bindings, target: Target, graph_name: str | None, kernel_name: str | None
) -> None:
    """Write a graph or a whole compile as one offline HTML page."""
    options.for_kind_of_path(os.path.isdir(path), kernel_name, graph_name)
    if os.path.isdir(path):
        kernels = compiles_under(path, kernel_name)
        if len(kernels) > _MOST_KERNELS:
            names = listing(dict.fromkeys(kernel.name for kernel in kernels))
            problem = f"holds {len(kernels)} kernels, and a page takes {_MOST_KERNELS}"
            narrower = "" if kernel_name else f", or --kernel with one of {names}"
            raise InputError(f"{problem}: give a folder further down{narrower}", file=path)
        read = list(families(kernels))
    else:
        read = [Compile.of_graphs(path, open_graphs(path, graph_name))]
    unreadable = [file for family in read for file in family.unreadable]
    if not any(family.members for family in read):
        report_unreadable(unreadable)
        raise no_dumps(path)
    refuse_unknown(bindings, (name for family in read for name in family.symbols))

    read = [family for family in read if family.members or family.unreadable]
    read.sort(key=lambda family: not family.members)
    settings = Settings(bindings, target)
    page = report_html(listing((family.name for family in read), 3), (Survey(family, settings) for family in read))
    if output == "-":
        sys.stdout.write(page)
    else:
        write_file(output, page, inputs=[file for family in read for file in family.kernel.files])
        message(f"wrote {output}: {count(sum(len(family.members) for family in read), 'graph')}")
    report_unreadable(unreadable)
