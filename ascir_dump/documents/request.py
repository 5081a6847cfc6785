"""What a command is asked to work on, and its one pass over the kernels. The CLI and the library both build this."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import Field

from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.compiles import CompileDump, Inventory, Kernel, KernelFiles, Launch, Settings, Skipped, Unreadable
from ascir_dump.compiles.compile import Scope
from ascir_dump.compiles.inventory import File, look_through
from ascir_dump.compiles.parallel import Workers
from ascir_dump.compiles.scan import with_failures
from ascir_dump.compiles.selection import Picked, keep_kernels, names_matching, no_dumps, only_kernel, pick
from ascir_dump.errors import InputError
from ascir_dump.model import Record
from ascir_dump.readers.logs import NO_TILING_LINES, has_a_logs_name, log_texts
from ascir_dump.words import bindings_text, listing

if TYPE_CHECKING:
    from ascir_dump.costs.profile import Profile
    from ascir_dump.readers.tiling_log.launches import TilingLog

_NOT_NAMED = "is a log, and is not read where sizes or a chip are given: add it to the paths"
_Part = TypeVar("_Part")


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
    from ascir_dump.readers.tiling_log.launches import LogReader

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


class FolderDocument(Record):
    """Each file under the paths that were given is in the result, or is listed here, or is a known by-product."""

    format: Literal[1] = 1
    unreadable: list[Unreadable] = Field([], description="The files and folders that should have been read.")
    skipped: list[Skipped] = Field([], description="The files that hold no graph.")


class LaunchesDocument(FolderDocument):
    left_out: list[str] = Field([], description="The launches of the log that are not here, and why.")


class Request:
    def __init__(
        self, inventory: Inventory, settings: Settings, workers: Workers | None = None, queries: Sequence[str] = ()
    ) -> None:
        """Keeps the kernels that the `queries` of --kernel name, and the logs that the settings allow."""
        settings.target.checked()
        inventory = with_logs_picked(inventory, settings)
        self.has_only_times = not inventory.kernels and bool(
            inventory.profiles or inventory.launch_logs or settings.log
        )
        """Whether it has a profile or a tiling log, and no graph."""
        self.inventory = inventory if self.has_only_times else keep_kernels(queries, inventory)[0]
        self.settings, self.workers, self.queries = settings, workers or Workers(), queries
        self.unreadable = inventory.unreadable
        """The files that cannot be read. More are added as the kernels are."""
        self.symbols: dict[str, None] = {}
        """The sizes that the kernels have, once they are read."""

    def find_logged_failures(self) -> None:
        """Adds the failed compiles in the files of --log. That takes a pass over them, which only a verdict needs."""
        known = {os.path.realpath(log.file) for log in self.inventory.searched}
        paths = filter(os.path.isfile, _log_files(self.settings.log) if self.settings.log else ())
        searched = (look_through(path).errors for path in paths if os.path.realpath(path) not in known)
        self.inventory = with_failures(self.inventory, list(filter(None, searched)))

    @cached_property
    def log(self) -> "TilingLog | None":
        return read_logs(self.inventory, self.settings)

    @property
    def coverage(self) -> dict[str, Any]:
        """The fields of a `FolderDocument`. Only to a verdict is an open file more than a skipped one."""
        left_open = [Skipped(file=file.path, reason=file.reason) for file in self.inventory.open]
        return {"unreadable": self.unreadable, "skipped": self.inventory.skipped + left_open}

    def pick(self, default: str, scope: Scope | None = None) -> Picked:
        """Reads the one kernel, for a command that works on single graphs."""
        kernel = Kernel(only_kernel(self.inventory), scope or self._scope, self.settings, self.log)
        self.unreadable += kernel.unreadable
        return pick(kernel, default)

    @property
    def _scope(self) -> Scope:
        """A log knows a candidate by its position among all the final dumps."""
        return "all" if self.log else "given"

    def gather(
        self, work: Callable[[Kernel], _Part], scope: Scope | None = None, batch: int = 50, check_sizes: bool = True
    ) -> list[_Part]:
        """Reads each kernel, and keeps only what `work` makes of it, if any of it can be read. That must pickle."""
        parts: list[_Part] = []
        read = partial(_worked_on, work, scope or self._scope, self.settings, self.log)
        for own, unreadable, symbols in self.workers.map(read, self.inventory.kernels, lambda k: len(k.files), batch):
            parts += own
            self.unreadable += unreadable
            self.symbols.update(dict.fromkeys(symbols))
        if not (parts or self.unreadable):
            raise no_dumps(self.inventory)
        if parts and check_sizes:
            refuse_unknown(self.settings.bindings, self.symbols)
        return parts

    def launches(self, picked: Picked) -> list[tuple[Launch, list[CompileDump]]]:
        """Gives each launch with its dumps: those that the user named, or else the candidates that ran."""
        if not (launches := picked.kernel.launches()):
            raise self.no_launch()
        return [(launch, picked.dumps if picked.named else launch.winning_dumps or picked.dumps) for launch in launches]

    def no_launch(self) -> InputError:
        assert self.log
        at = f" at {bindings_text(self.settings.bindings)}" if self.settings.bindings else ""
        has = f"; it has {listing(self.log.launches, 3)}" if self.log.launches else ""
        return InputError(f"has no launch{' of the kernel' if self.log.kernels else ''}{at}{has}", file=self.log.file)

    def times(self, kernels: Sequence[str]) -> "tuple[Profile | None, list[str]]":
        """Gives the profile of these kernels, and the names that only it has. A log's count where no graph is here."""
        from ascir_dump.costs.profile import read_profiles

        logged, profile = list(self.log.launches) if self.log and self.has_only_times else [], None
        if self.inventory.profiles:
            profile = read_profiles(self.inventory.profiles, [*logged, *(self.inventory.dropped or ()), *kernels])
            self.unreadable += profile.unreadable
        names, here = dict.fromkeys([*logged, *(profile.kernels if profile else ())]), set(kernels)
        others = [name for name in names if name not in here]
        if self.queries:
            source = self.log.file if self.log else self.inventory.paths[0]
            others = names_matching(self.queries, others, source) if self.has_only_times else []
        return profile, others


def _worked_on(
    work: Callable[[Kernel], _Part], scope: Scope, settings: Settings, log: "TilingLog | None", files: KernelFiles
) -> tuple[list[_Part], list[Unreadable], list[str]]:
    kernel = Kernel(files, scope, settings, log)
    return [work(kernel)] if kernel.given else [], kernel.unreadable, kernel.symbols
