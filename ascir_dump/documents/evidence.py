"""The tiling logs and profiles among the paths or in their folders, for the commands that ask where the time goes."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ascir_dump.compiles.compile import Compile, Scope
from ascir_dump.compiles.discover import Found
from ascir_dump.compiles.parallel import Workers
from ascir_dump.compiles.problems import Skipped, Unreadable
from ascir_dump.compiles.selection import keep_kernels, names_matching
from ascir_dump.documents.request import Gathered, Request
from ascir_dump.errors import InputError
from ascir_dump.launches.logfile import NO_TILING_LINES, LogReader, TilingLog
from ascir_dump.launches.profile import Profile, read_profiles
from ascir_dump.launches.settings import Settings
from ascir_dump.readers.profiles import is_profile

_Part = TypeVar("_Part")

_NOT_NAMED = "is a log, and is not read where sizes, a chip or another log are given: add it to the paths"
_PROFILE_NAME = re.compile(r"(?:op_summary|kernel_details).*\.csv")


class TimedRequest(Request):
    """Its settings have the logs that were found, and its kernels and skipped files are without those."""

    def __init__(
        self, found: Found, settings: Settings, workers: Workers, queries: Sequence[str] = (), graph: str | None = None
    ) -> None:
        """`queries` are those of --kernel."""
        self.log_option = settings.log
        self.profile_files = _profile_files(found)
        logs = [log for log in dict.fromkeys(found.logs) if log not in self.profile_files]
        texts = [log for log in logs if log in found.no_graphs]
        no_graphs = {*texts, *self.profile_files}
        found.kernels = [kernel for kernel in found.kernels if kernel.files[0].path not in no_graphs]

        named = [log for log in logs if _is_named(log, found)]
        log = settings.log or _read_logs(named, found, settings, are_named=True)
        self.log_is_named = log is not None
        """Whether the user has pointed at it. Otherwise it need not be of these kernels."""
        lying = [file for file in logs if file not in named]
        if log is None and not (settings.bindings or any(settings.target)):  # these options ask "what if"
            log = _read_logs(lying, found, settings, are_named=False)
        else:
            found.skipped = [Skipped(file=f.file, reason=_NOT_NAMED) if f.file in lying else f for f in found.skipped]
        used = {os.path.abspath(file) for file in (*self.profile_files, *(log.files if log else ()))}
        reason = "is not read, as --log is given" if settings.log else NO_TILING_LINES
        told = {file.file for file in found.unreadable} | {searched.file for searched in found.searched}
        found.skipped = [file for file in found.skipped if file.file not in texts]
        found.skipped += [Skipped(file=file, reason=reason) for file in texts if file not in told]
        found.skipped = [file for file in found.skipped if os.path.abspath(file.file) not in used]

        self.queries = queries
        self.has_graphs = bool(found.kernels) or not (log or self.profile_files)
        if found.kernels:
            keep_kernels(queries, found)
        super().__init__(found, replace(settings, log=log), workers, graph)

    def gather(
        self, work: Callable[[Compile], _Part], scope: Scope = "given", batch: int = 50, check_sizes: bool = True
    ) -> Gathered[_Part]:
        """A log or a profile alone is enough."""
        found = self.found
        if not self.has_graphs:
            return Gathered([], list(found.unreadable), found.skipped, {})
        if not (found.kernels or found.unreadable) and (texts := [f for f in found.skipped if f.file in found.paths]):
            raise InputError(texts[0].reason, file=texts[0].file)
        return super().gather(work, scope, batch, check_sizes)

    @property
    def _logged_alone(self) -> list[str]:
        return list(self.settings.log.launches) if self.settings.log and not self.has_graphs else []

    def profile(self, kernels: Sequence[str]) -> Profile | None:
        """`kernels` are the names of those that were read. None if there is no profile."""
        names = [*self._logged_alone, *filter(None, self.found.dropped), *kernels]
        return read_profiles(self.profile_files, names) if self.profile_files else None

    def without_graphs(self, kernels: Sequence[str], profile: Profile | None) -> list[str]:
        """The kernels that only a profile or a log names. A log's count only where no graph was given."""
        names, here = dict.fromkeys([*self._logged_alone, *(profile.kernels if profile else ())]), set(kernels)
        others = [name for name in names if name not in here]
        if self.queries:
            source = self.settings.log.file if self.settings.log else self.found.paths[0]
            return [] if self.has_graphs else names_matching(self.queries, others, source)
        return others


def _profile_files(found: Found) -> list[str]:
    """A CSV file among the paths, or with a profile's name, is taken for one: reading it tells what is wrong."""
    files = [path for path in found.paths if os.path.isfile(path) and not path.endswith((".py", ".json", ".cpp"))]
    return [
        file
        for file in dict.fromkeys([*found.profiles, *files])
        if (file in found.profiles and (file in found.paths or _PROFILE_NAME.fullmatch(os.path.basename(file))))
        or is_profile(file)
    ]


def _is_named(log: str, found: Found) -> bool:
    """Itself, or by a folder that has no kernels."""
    folders = (os.path.join(path, "") for path in found.paths)
    return log in found.paths or any(
        log.startswith(folder) and not any(kernel.files[0].path.startswith(folder) for kernel in found.kernels)
        for folder in folders
    )


def _read_logs(files: list[str], found: Found, settings: Settings, are_named: bool) -> TilingLog | None:
    if not files:
        return None
    reader = LogReader(files[0], settings.bindings)
    for file in files:
        try:
            reader.read(file)
        except InputError as error:
            found.skipped = [other for other in found.skipped if other.file != file]
            found.unreadable = [other for other in found.unreadable if other.file != file]
            if are_named:
                found.unreadable.append(Unreadable(file=file, message=error.message))
            else:
                found.skipped.append(Skipped(file=file, reason=error.message))
    if log := reader.finish():
        log.file = log.files[0]
    return log
