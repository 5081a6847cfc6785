from dataclasses import replace

import click

from ascir_dump.checks.rule import known_rule
from ascir_dump.cli import options
from ascir_dump.cli.folders import Answer, prints_answer, with_request
from ascir_dump.cli.terminal import Terminal
from ascir_dump.documents.check import check_document
from ascir_dump.documents.request import Request
from ascir_dump.views.terminal.check import check_lines

_EXAMPLES = """\b
Examples:
  ascir-dump check console.log ~/ascend/log/debug/plog
  ascir-dump check asc_graph.py --arch 2201
  ascir-dump check autofuse_compile_debug/ --arch 2201
  ascir-dump check graph.json --set s0=1024,z0t_size=16 --strict
"""


@click.command("check", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--ignore", metavar="RULE", multiple=True, help="Switch a rule off.")
@click.option("--strict", is_flag=True, help="Let warnings fail too.")
@click.option("-v", "--verbose", is_flag=True, help="List all that was left unchecked or skipped.")
@with_request("log", *options.SIZES, "graph")
@prints_answer
def command(request: Request, ignore: tuple[str, ...], strict: bool, verbose: bool, terminal: Terminal) -> Answer:
    """Explain a compile that failed, foresee one, or find which stage broke a graph.

    PATH may be a script, a dump, a log, a folder of them, or - for standard input.

    Only what can be proved is a finding; the rest is listed as unchecked. The exit status is 1 if there is an error,
    and 3 if a run seems to have failed and nothing tells why.
    """
    ignored = frozenset(known_rule(name.strip()).name for group in ignore for name in group.split(","))
    request.settings = replace(request.settings, ignored=ignored)
    report = check_document(request)
    failed = any(strict or fault.severity == "error" for fault in report.faults)
    status = 1 if failed else 3 if report.has_gaps else 0
    has_news = report.graphs or report.logs or report.has_gaps
    return Answer(report, lambda: check_lines(report, verbose) if has_news else [], status)
