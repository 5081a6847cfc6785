"""The command line: the one place that knows about terminals and exit codes."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from ascir_dump import __version__
from ascir_dump.cli.terminal import message
from ascir_dump.errors import InputError
from ascir_dump.words import did_you_mean, quote

# Each is the function of that name in the module of that name, which is imported only when the command runs.
_COMMANDS = ("show", "convert", "memory", "trace", "explain", "check", "rules", "passes", "diff", "report")

_EXAMPLES = """\b
Examples:
  ascir-dump -v FILE                       the loop, structure and memory views
  ascir-dump check DIR                     what is wrong, and which stage broke it
  ascir-dump DIR                           the stages of a compile, and what each changed
  ascir-dump memory FILE --set s0=1024     where the on-chip memory went
  ascir-dump report DIR -o report.html     all of it in one offline page

FILE is a text dump, protobuf text, a builder script or graph.json; - is standard input.

Exit status: 0 fine; 1 an error found, a difference, or a graph that does not fit; 2 unusable input or usage.
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.commands.{cmd_name}"), cmd_name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """With no command, a folder means `passes` and anything else `show`."""
        if args and args[0] not in (*_COMMANDS, "--help", "-h", "--version"):
            args = _with_command(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            message(f"error: {error}")
            ctx.exit(2)


def _with_command(args: list[str]) -> list[str]:
    words = [arg for before, arg in zip(["", *args], args, strict=False) if before not in _TAKE_A_VALUE]
    operands = [word for word in words if word == "-" or not word.startswith("-")]
    if operands and operands[0] in _COMMANDS and not os.path.exists(operands[0]):
        at = args.index(operands[0])
        return [args[at], *args[:at], *args[at + 1 :]]
    if len(operands) > 1 and operands[0].isalpha() and not os.path.exists(operands[0]):
        raise click.UsageError(
            f"{quote(operands[0])} is no command and no file; {did_you_mean(operands[0], _COMMANDS)}"
        )
    return ["passes" if operands and os.path.isdir(operands[0]) else "show", *args]


_TAKE_A_VALUE = {"--view", "--graph", "--kernel", "--node", "--set", "--arch", "--ub-size"}


@click.group(
    cls=_Commands,
    epilog=_EXAMPLES,
    subcommand_metavar="FILE | DIR | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="ascir-dump", message="%(prog)s %(version)s")
def cli() -> None:
    """Print, check and debug ASCIR graphs, the IR of the AutoFuse compiler, with no CANN and no NPU.

    A FILE alone is `show FILE`, and a DIR alone is `passes DIR`. Each command has a --help of its own.
    """


def main() -> None:
    gc.set_threshold(10_000, 2, 2)  # seldom, as graphs are many small objects; but thoroughly, to free whole kernels
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        cli(prog_name="ascir-dump")
    finally:
        gc.freeze()  # or the interpreter would search every object for cycles as it exits
