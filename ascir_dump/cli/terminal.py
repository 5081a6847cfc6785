"""Writing to the user: escaping, colour, the pager, and progress."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import click

from ascir_dump.errors import InputError
from ascir_dump.words import printable

_T = TypeVar("_T")

_PIPED_WIDTH = 80
_MOST_COLOURED_LINES = 20_000  # beyond this, colouring would take seconds


def message(text: str) -> None:
    click.echo(printable(text), err=True)


@dataclass(frozen=True)
class Terminal:
    color: bool | None = None
    pager: bool = True

    @property
    def width(self) -> int:
        """Fixed when piped, so that the output is the same on every run."""
        return max(shutil.get_terminal_size().columns, 60) if sys.stdout.isatty() else _PIPED_WIDTH

    def show(self, lines: Sequence[str], syntax: str = "") -> None:
        """Print results. `syntax` names the colouring in `colours.py`."""
        lines = [line if line.isprintable() else printable(line) for line in lines]
        attached = sys.stdout.isatty()
        by_default = attached and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        if syntax and (by_default and len(lines) <= _MOST_COLOURED_LINES if self.color is None else self.color):
            from ascir_dump.cli.colours import coloured

            lines = coloured(lines, syntax)
        text = "\n".join([*lines, ""])
        try:
            if attached and self.pager and len(lines) >= shutil.get_terminal_size().lines:
                os.environ.setdefault("LESS", "FRX")
                click.echo_via_pager(text.removesuffix("\n"), color=True)
            else:
                sys.stdout.write(text)
                sys.stdout.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again as it exits
            if not isinstance(error, BrokenPipeError):  # which is how `| head` says that it has enough
                raise InputError(f"cannot write the output: {error.strerror}") from None


def progress(items: Iterable[tuple[_T, int]], total: int, verb: str) -> Iterator[_T]:
    """Pass on the items, each of which is worth so many files, under a progress bar if there is a terminal."""
    if not sys.stderr.isatty() or total < 100:
        yield from (item for item, _ in items)
        return
    from rich.console import Console
    from rich.progress import Progress

    # No refresh thread: worker processes are forked while the bar is up.
    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task(f"{verb} {total:,} files", total=total)
        for item, files in items:
            bar.update(task, advance=files, refresh=True)
            yield item
