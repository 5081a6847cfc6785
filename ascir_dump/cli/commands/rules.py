import click

from ascir_dump.checks.rule import known_rule
from ascir_dump.cli import options
from ascir_dump.cli.terminal import Terminal
from ascir_dump.views.terminal.check import rule_lines, rule_list

_EXAMPLES = """\b
Examples:
  ascir-dump rules
  ascir-dump rules storage-overlap
"""


@click.command("rules", epilog=_EXAMPLES)
@click.argument("name", metavar="[RULE]", required=False)
@options.terminal
def command(name: str | None, terminal: Terminal) -> None:
    """List the rules of `check`, or explain one."""
    terminal.show(rule_list() if name is None else rule_lines(known_rule(name)), "report")
