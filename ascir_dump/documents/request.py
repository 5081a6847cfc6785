"""What a command is asked to work on, and its one pass over the kernels. The CLI and the library both build this."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, Literal, NamedTuple, TypeVar

from pydantic import Field

from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.compiles.compile import Compile, Scope
from ascir_dump.compiles.discover import Found
from ascir_dump.compiles.kernels import KernelFiles
from ascir_dump.compiles.parallel import Workers
from ascir_dump.compiles.problems import Skipped, Unreadable
from ascir_dump.compiles.selection import Picked, no_dumps, pick
from ascir_dump.launches.settings import Settings
from ascir_dump.model.fields import Record

_Part = TypeVar("_Part")


class FolderDocument(Record):
    """Each file under the paths that were given is in the result, or is listed here, or is a known by-product."""

    format: Literal[1] = 1
    unreadable: list[Unreadable] = Field([], description="The files and folders that should have been read.")
    skipped: list[Skipped] = Field([], description="The files that hold no graph.")


class LaunchesDocument(FolderDocument):
    left_out: list[str] = Field([], description="The launches of the log that are not here, and why.")


@dataclass
class Gathered(Generic[_Part]):
    parts: list[_Part]
    """One for each kernel of which anything could be read."""
    unreadable: list[Unreadable]
    skipped: list[Skipped]
    symbols: dict[str, None]


class _Outcome(NamedTuple, Generic[_Part]):
    parts: list[_Part]
    unreadable: list[Unreadable]
    symbols: list[str]


class Request:
    def __init__(
        self, found: Found, settings: Settings, workers: Workers, graph: str | None = None, stage: str | None = None
    ) -> None:
        self.found, self.workers, self.stage = found, workers, stage
        kernels = (*(kernel.name or "" for kernel in found.kernels), *found.dropped)
        self.settings = replace(settings, graph=graph, kernels=kernels)

    def pick(self, default: str, scope: Scope | None = None) -> Picked:
        """For a command that works on one kernel."""
        return pick(self.found, self.settings.graph, self.stage, default, scope or self.settings.scope)

    def gather(
        self, work: Callable[[Compile], _Part], scope: Scope = "given", batch: int = 50, check_sizes: bool = True
    ) -> Gathered[_Part]:
        """Read each kernel, and keep only what `work` makes of it. `work` must be picklable."""
        found = self.found
        gathered: Gathered[_Part] = Gathered([], list(found.unreadable), found.skipped, {})
        for outcome in self.workers.map(partial(_outcome, work, scope), found.kernels, lambda k: len(k.files), batch):
            gathered.parts += outcome.parts
            gathered.unreadable += outcome.unreadable
            gathered.symbols.update(dict.fromkeys(outcome.symbols))
        if not (gathered.parts or gathered.unreadable):
            raise no_dumps(found)
        if gathered.parts and check_sizes:
            refuse_unknown(self.settings.bindings, gathered.symbols)
        return gathered


def _outcome(work: Callable[[Compile], _Part], scope: Scope, files: KernelFiles) -> _Outcome[_Part]:
    compile = Compile(files, scope)
    return _Outcome([work(compile)] if compile.given else [], compile.unreadable, compile.symbols)
