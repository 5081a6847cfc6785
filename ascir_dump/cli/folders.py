"""Finding the kernels that a command is given, and ending with what could not be read."""

from collections.abc import Callable, Sequence

import click

from ascir_dump.cli.terminal import Terminal, message, progress
from ascir_dump.compiles.discover import Found, discover
from ascir_dump.compiles.parallel import Workers, usable_cores
from ascir_dump.compiles.selection import keep_kernels
from ascir_dump.documents.gather import FolderDocument
from ascir_dump.launches.settings import Settings
from ascir_dump.writers.json_text import document_json


def find(paths: Sequence[str], kernels: Sequence[str]) -> Found:
    found = discover(paths)
    keep_kernels(kernels, found)
    return found


def workers(*sides: Found) -> Workers:
    """Only this process can read standard input."""
    return Workers(1 if any("-" in found.paths for found in sides) else usable_cores(), progress)


def finish(
    document: FolderDocument, lines: Callable[[], list[str]], terminal: Terminal, as_json: bool, failed: bool = False
) -> None:
    """Print the result, and exit. The rest of a folder is dealt with, but the status says if some was unusable."""
    if as_json:
        terminal.show(document_json(document))
    elif text := lines():
        terminal.show(text, "report")
    end(document, failed)


def end(document: FolderDocument, failed: bool = False) -> None:
    for file in document.unreadable:
        message(f"error: {file}")
    if document.unreadable or failed:
        raise click.exceptions.Exit(2 if document.unreadable else 1)


def files_read(found: Found, settings: Settings) -> list[str]:
    """Those that an output must not replace."""
    return [*found.paths, *found.inputs, *([settings.log.file] if settings.log else [])]
