"""Which logs give the kernels their launches: that of --log, or else all that were given or found."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from ascir_dump.compiles.contents import look_through
from ascir_dump.compiles.inventory import File, Inventory
from ascir_dump.compiles.kernel import Settings
from ascir_dump.errors import InputError
from ascir_dump.readers.logs import NO_TILING_LINES, has_a_logs_name, log_texts

if TYPE_CHECKING:
    from ascir_dump.launches.logfile import TilingLog

_NOT_NAMED = "is a log, and is not read where sizes or a chip are given: add it to the paths"


def with_logs_picked(inventory: Inventory, settings: Settings) -> Inventory:
    """Sets aside the logs whose launches are not wanted. Sizes and a chip that the user gives ask "what if"."""
    asks_what_if = settings.bindings or settings.target.ub_size or settings.target.cores
    if settings.log is None:
        unwanted = [log for log in inventory.launch_logs if asks_what_if and not _is_named(log, inventory)]
        return inventory.with_files(_without_launches(log, _NOT_NAMED) for log in unwanted)
    others = (_without_launches(log, "is not read, as --log is given") for log in inventory.launch_logs)
    return inventory.with_files(others).using(_log_files(settings.log))


def read_logs(inventory: Inventory, settings: Settings) -> "TilingLog | None":
    """Keeps only the launches whose sizes agree with those that are set."""
    files = list(map(File, _log_files(settings.log))) if settings.log else inventory.launch_logs
    if not (files or settings.log):
        return None
    from ascir_dump.launches.logfile import LogReader

    reader = LogReader(settings.log or files[0].path, settings.bindings)
    for file in files:
        reader.read(file.path, [bytes(file.contents.piped)] if file.contents.piped else log_texts(file.path))
    if (log := reader.finish()) is None and settings.log:
        raise InputError(NO_TILING_LINES, file=reader.log.file)
    if log:
        log.is_named = bool(settings.log) or all(_is_named(file, inventory) for file in files)
        log.kernels = (*(kernel.name or "" for kernel in inventory.kernels), *(inventory.dropped or ()))
    return log


def _without_launches(log: File, reason: str) -> File:
    contents = log.contents
    log = replace(log, contents=replace(contents, has_launches=False))
    return log if contents.errors or contents.is_front_end_log or contents.has_graph else log.unrelated(reason)


def _is_named(log: File, inventory: Inventory) -> bool:
    """Whether the user gave its path, or that of a folder with no kernels."""
    folders = (os.path.join(path, "") for path in inventory.paths)
    return log.is_named or any(
        log.path.startswith(folder) and not any(kernel.files[0].path.startswith(folder) for kernel in inventory.kernels)
        for folder in folders
    )


def _log_files(path: str) -> list[str]:
    """Lists the logs in and below a folder, in the order of their names."""
    if not os.path.isdir(path):
        return [path]
    below = filter(os.path.isfile, (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names))
    return sorted(file for file in below if has_a_logs_name(file) or look_through(file).has_launches)
