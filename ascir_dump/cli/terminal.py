"""Writing to the user: escaping, colour, the pager, and progress."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TextIO

import click

from ascir_dump.errors import InputError
from ascir_dump.views.terminal.tables import wrapped
from ascir_dump.words import printable

_FILES_WORTH_A_BAR = 40
_PIPED_WIDTH = 80
_MOST_COLOURED_LINES = 20_000  # beyond this, colouring would take seconds


def message(text: str) -> None:
    with suppress(OSError):  # there is nowhere left to say that this failed
        click.echo(printable(text), err=True)


def write(text: str) -> None:
    if sys.stdout is None:
        raise InputError("cannot write the output: standard output is closed")
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        failure = output_failed(error)
        if not isinstance(error, BrokenPipeError):  # which is how `| head` says that it has enough
            raise failure from None


def output_failed(error: OSError) -> InputError:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again as it exits
    return InputError(f"cannot write the output: {error.strerror}")


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


@dataclass(frozen=True)
class Terminal:
    color: bool | None = None
    pager: bool = True
    as_json: bool = False

    @property
    def limit(self) -> int | None:
        """The width that lines must fit into. Piped output has none, and stays whole."""
        return max(shutil.get_terminal_size().columns, 60) if _is_terminal(sys.stdout) else None

    @property
    def width(self) -> int:
        """The room for a chart. It is fixed when piped, so that the output is the same on every run."""
        return self.limit or _PIPED_WIDTH

    def show(self, lines: Sequence[str], syntax: str = "") -> None:
        """Prints results. `syntax` names the colouring in `colours.py`."""
        lines = [line if line.isprintable() else printable(line) for line in lines]
        if syntax == "report" and (limit := self.limit):
            lines = [part for line in lines for part in wrapped(line, limit)]
        attached = _is_terminal(sys.stdout)
        by_default = attached and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        if syntax and (by_default and len(lines) <= _MOST_COLOURED_LINES if self.color is None else self.color):
            from ascir_dump.cli.colours import coloured

            lines = coloured(lines, syntax)
        text = "\n".join([*lines, ""])
        if attached and self.pager and len(lines) >= shutil.get_terminal_size().lines:
            os.environ.setdefault("LESS", "FRX")
            with suppress(BrokenPipeError):
                click.echo_via_pager(text.removesuffix("\n"), color=True)
        else:
            write(text)


@contextmanager
def progress(total: int) -> Iterator[Callable[[int], None]]:
    """Shows a bar for that many files, if there is a terminal to show it on."""
    if not _is_terminal(sys.stderr) or total < _FILES_WORTH_A_BAR:
        yield lambda files: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # No refresh thread: worker processes are forked while the bar is up.
    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task(f"Reading {total:,} files", total=total)
        yield lambda files: bar.update(task, advance=files, refresh=True)
