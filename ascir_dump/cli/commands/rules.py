import click

from ascir_dump.checks import RULES, Rule
from ascir_dump.cli import options
from ascir_dump.cli.terminal import Terminal
from ascir_dump.errors import InputError
from ascir_dump.views.terminal.rules import rule_lines, rule_list
from ascir_dump.words import did_you_mean, quote

_EXAMPLES = """\b
Examples:
  ascir-dump rules
  ascir-dump rules storage-overlap
"""


@click.command(epilog=_EXAMPLES)
@click.argument("name", metavar="[RULE]", required=False)
@options.terminal
def rules(name: str | None, terminal: Terminal) -> None:
    """List the rules of `check`, or explain one."""
    terminal.show(rule_list() if name is None else rule_lines(known_rule(name)), "report")


def known_rule(name: str) -> Rule:
    if name not in RULES:
        raise InputError(f"there is no rule {quote(name)}; {did_you_mean(name, RULES)}")
    return RULES[name]
