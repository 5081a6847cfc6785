"""What a command is asked to work on, and its one pass over the kernels. The CLI and the library both build this."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import Field

from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.compiles.compile import CompileDump, Scope
from ascir_dump.compiles.inventory import Inventory, Skipped, Unreadable
from ascir_dump.compiles.kernel import Kernel, Settings
from ascir_dump.compiles.kernels import KernelFiles
from ascir_dump.compiles.logs import read_logs, with_logs_picked
from ascir_dump.compiles.parallel import Workers
from ascir_dump.compiles.selection import Picked, keep_kernels, names_matching, no_dumps, only_kernel, pick
from ascir_dump.errors import InputError
from ascir_dump.launches.launch import Launch
from ascir_dump.model.fields import Record
from ascir_dump.words import bindings_text, listing

if TYPE_CHECKING:
    from ascir_dump.launches.logfile import TilingLog
    from ascir_dump.launches.profile import Profile

_Part = TypeVar("_Part")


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
        """`queries` are those of --kernel."""
        settings.target.checked()
        inventory = with_logs_picked(inventory, settings)
        self.has_only_times = not inventory.kernels and bool(
            inventory.profiles or inventory.launch_logs or settings.log
        )
        """Whether it has a profile or a tiling log, and no graph."""
        self.inventory = inventory if self.has_only_times else keep_kernels(queries, inventory)[0]
        self.settings, self.workers, self.queries = settings, workers or Workers(), queries
        self.unreadable = inventory.unreadable
        """It grows as the kernels are read."""
        self.symbols: dict[str, None] = {}
        """The sizes that the kernels have, once they are read."""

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
        """For each launch, the dumps to work on: those that the user named, or else the candidates that ran."""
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
        from ascir_dump.launches.profile import read_profiles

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
