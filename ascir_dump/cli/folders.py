"""Make the request of a command from its arguments, print its document, and set the exit status."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import click

from ascir_dump.cli import options
from ascir_dump.cli.options import Command
from ascir_dump.cli.terminal import Terminal, message, progress
from ascir_dump.compiles import Settings, Unreadable
from ascir_dump.compiles.parallel import Workers, usable_cores
from ascir_dump.compiles.scan import scan
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.model import Record, Target
from ascir_dump.views.terminal.coverage import unreadable_lines
from ascir_dump.writers.json_text import document_json


class Answer(NamedTuple):
    document: Record
    lines: Callable[[], list[str]]
    status: int = 0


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


def prints_answer(command: Callable[..., Answer]) -> Command:
    """Adds --json and the terminal's options. The command gets `terminal`, and its answer is printed."""

    @options.as_json
    @options.terminal
    @functools.wraps(command)
    def printed(terminal: Terminal, **rest: Any) -> None:
        document, lines, status = command(terminal=terminal, **rest)
        if terminal.as_json:
            terminal.show(document_json(document))
        elif text := lines():
            terminal.show(text, "report")
        end(document.unreadable if isinstance(document, FolderDocument) else [], status)

    return printed


def end(unreadable: list[Unreadable], status: int = 0) -> None:
    """Names the unreadable files, and exits: with 2 if there are any, and otherwise with `status`."""
    for line in unreadable_lines(unreadable):
        message(line)
    raise click.exceptions.Exit(2 if unreadable else int(status))
