"""The command line: the one place that knows about terminals and exit codes."""

import errno
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from ascir_dump import __version__
from ascir_dump.cli.terminal import message, output_failed
from ascir_dump.errors import InputError
from ascir_dump.words import did_you_mean, quote

# Each is `command` in the module of that name, which is imported only when it runs.
_GROUPS = {
    "For your model": ("record", "summary", "report", "check", "verify", "tiling", "list", "diff"),
    "For one graph": ("show", "explain", "run", "memory", "trace"),
    "For work on the compiler": ("passes", "slice", "convert", "rules"),
}
_COMMANDS = [name for names in _GROUPS.values() for name in names]
_INTERRUPTED = 130  # what a shell reports for Ctrl-C

_EXAMPLES = """\b
Examples:
  ascir-dump record -o DIR -- COMMAND    run a model, and keep its launches
  ascir-dump DIR                         what is wrong, and what to change
  ascir-dump -v FILE                     the loop, structure and memory views
  ascir-dump report DIR -o report.html   all of it in one offline page

FILE is a text dump, protobuf text, a builder script or graph.json; - is standard input.

Exit status: 0 all was examined, and is fine; 1 a fault; 2 unusable input; 3 no fault, but not all could be judged.
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in _COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:7}", _command(name).get_short_help_str(limit=200)) for name in names])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*_COMMANDS, "--help", "-h", "--version"):
            args = _with_command(args)
        elif args and _is_a_lone_folder(args):
            args = ["summary", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            message(f"error: {error}")
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


def _command(name: str) -> click.Command:
    command: click.Command = import_module(f"{__name__}.commands.{name}").command
    return command


def _is_a_lone_folder(args: list[str]) -> bool:
    """Whether the first word is a folder, such as `run`, and the command of that name would lack its operand."""
    is_whole = args[0] in ("rules", "tiling") or "--help" in args or "-h" in args
    return os.path.isdir(args[0]) and not is_whole and _operands("summary", args) == args[:1]


def _with_command(args: list[str]) -> list[str]:
    """Puts a command first: `summary` for a folder, and `show` for files. Their parsers say what is an operand."""
    operands = _operands("summary" if any(map(os.path.isdir, args)) else "show", args)
    named = next((word for word in operands if word in _COMMANDS and not os.path.exists(word)), None)
    if named is not None:
        return [named, *args[: args.index(named)], *args[args.index(named) + 1 :]]
    if len(operands) > 1 and operands[0].isalpha() and not os.path.exists(operands[0]):
        hint = did_you_mean(operands[0], _COMMANDS)
        raise click.UsageError(f"{quote(operands[0])} is no command and no file; {hint}")
    return ["summary" if any(map(os.path.isdir, operands)) else "show", *args]


def _operands(command: str, args: list[str]) -> list[str]:
    parsed = _command(command).make_context(command, list(args), resilient_parsing=True, ignore_unknown_options=True)
    return [word for word in parsed.params["paths"] or () if word == "-" or not word.startswith("-")]


@click.group(
    cls=_Commands,
    epilog=_EXAMPLES,
    subcommand_metavar="FILE | DIR | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="ascir-dump", message="%(prog)s %(version)s")
def cli() -> None:
    """Print, check and debug ASCIR graphs, the IR of the AutoFuse compiler, with no CANN and no NPU.

    A FILE alone is `show FILE`, and a DIR alone is `summary DIR`. Each command has a --help of its own.
    """


def _internal_error(error: Exception) -> NoReturn:
    """Tells of a bug of ours, and exits with 2. Python would exit with 1, which says that a fault was found."""
    import traceback
    from concurrent.futures import BrokenExecutor

    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    what = "out of memory" if isinstance(error, MemoryError) else f"a bug in ascir-dump: {error!r} at {where}"
    if isinstance(error, BrokenExecutor):
        what = "a worker process was killed, perhaps for lack of memory; --kernel takes fewer kernels at a time"
    message(f"error: {what}. Nothing was judged.")
    sys.exit(2)


def main() -> None:
    gc.set_threshold(1_000_000)  # seldom, as graphs are many small objects; a batch of kernels is freed as it ends
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        cli(prog_name="ascir-dump")
    except OSError as error:  # click's own output, such as --help
        if error.errno not in (errno.ENOSPC, errno.EBADF):
            _internal_error(error)
        message(f"error: {output_failed(error)}")
        sys.exit(2)
    except Exception as error:
        _internal_error(error)
    finally:
        gc.freeze()  # or the interpreter would search every object for cycles as it exits
