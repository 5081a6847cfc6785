"""Make the request of a command from its arguments, print its document, and set the exit status."""

import functools
from collections.abc import Callable
from typing import Any

import click

from ascir_dump.cli import options
from ascir_dump.cli.options import Command
from ascir_dump.cli.terminal import Terminal, message, progress
from ascir_dump.compiles import Settings
from ascir_dump.compiles.parallel import Workers, usable_cores
from ascir_dump.compiles.scan import scan
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.model import Target
from ascir_dump.views.terminal.coverage import unreadable_lines
from ascir_dump.writers.json_text import document_json


def with_request(*names: str) -> Callable[[Command], Command]:
    """Adds --kernel and these shared options. With the argument `paths`, they are passed on as `request`."""

    def decorate(command: Command) -> Command:
        @options.shared("kernel", *names)
        @functools.wraps(command)
        def built(paths: str | tuple[str, ...], kernel: tuple[str, ...], **rest: Any) -> Any:
            settings = settings_of({name: rest.pop(name) for name in names})
            inventory = scan([paths] if isinstance(paths, str) else paths)
            return command(request=Request(inventory, settings, workers(), kernel), **rest)

        return built

    return decorate


def settings_of(given: dict[str, Any]) -> Settings:
    target = Target(given.get("arch"), given.get("ub_size"), given.get("cores"))
    return Settings(given.get("set", {}), target, given.get("graph"), given.get("stage"), given.get("log"))


def workers() -> Workers:
    return Workers(usable_cores(), progress)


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
    for line in unreadable_lines(document.unreadable):
        message(line)
    if document.unreadable or failed:
        raise click.exceptions.Exit(2 if document.unreadable else 1)
