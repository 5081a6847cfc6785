"""What the commands that take a folder share: one pass over the kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, Literal, NamedTuple, TypeVar

from pydantic import Field

from ascir_dump.analysis.bindings import refuse_unknown
from ascir_dump.compiles.compile import Compile, Scope
from ascir_dump.compiles.discover import Found
from ascir_dump.compiles.kernels import KernelFiles
from ascir_dump.compiles.parallel import Workers
from ascir_dump.compiles.problems import Skipped, Unreadable
from ascir_dump.compiles.selection import no_dumps
from ascir_dump.expr import Bindings
from ascir_dump.model.fields import Record

_Part = TypeVar("_Part")


class FolderDocument(Record):
    """Each file under the paths that were given is in the result, or is listed here, or is a known by-product."""

    format: Literal[1] = 1
    unreadable: list[Unreadable] = Field([], description="The files and folders that should have been read.")
    skipped: list[Skipped] = Field([], description="The files that hold no graph.")


@dataclass
class Gathered(Generic[_Part]):
    parts: list[_Part]
    """One for each kernel of which anything could be read."""
    unreadable: list[Unreadable]
    skipped: list[Skipped]
    symbols: list[str]

    def checked(self, bindings: Bindings) -> "Gathered[_Part]":
        if self.parts:
            refuse_unknown(bindings, self.symbols)
        return self


class _Outcome(NamedTuple, Generic[_Part]):
    parts: list[_Part]
    unreadable: list[Unreadable]
    symbols: list[str]


def gather(
    found: Found, work: Callable[[Compile], _Part], workers: Workers, scope: Scope = "given", batch: int = 50
) -> Gathered[_Part]:
    """Read each kernel, and keep only what `work` makes of it. `work` must be picklable."""
    gathered: Gathered[_Part] = Gathered([], list(found.unreadable), found.skipped, [])
    symbols: dict[str, None] = {}
    for outcome in workers.map(partial(_outcome, work, scope), found.kernels, lambda k: len(k.files), batch):
        gathered.parts += outcome.parts
        gathered.unreadable += outcome.unreadable
        symbols.update(dict.fromkeys(outcome.symbols))
    if not (gathered.parts or gathered.unreadable):
        raise no_dumps(found)
    gathered.symbols = list(symbols)
    return gathered


def _outcome(work: Callable[[Compile], _Part], scope: Scope, files: KernelFiles) -> _Outcome[_Part]:
    compile = Compile(files, scope)
    return _Outcome([work(compile)] if compile.given else [], compile.unreadable, compile.symbols)
