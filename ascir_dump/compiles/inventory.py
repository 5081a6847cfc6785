"""What a command was given: each file in one of three states, and the kernels that the files make up."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain, dropwhile
from typing import TYPE_CHECKING, Any, Literal, Self

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.model import Record
from ascir_dump.model.names import OUTPUT_CODE, short_hash
from ascir_dump.readers import logs
from ascir_dump.readers.logs import Fallback, read_fallbacks
from ascir_dump.readers.signs import Signs
from ascir_dump.readers.source import looks_like_a_graph
from ascir_dump.words import listing

if TYPE_CHECKING:
    from ascir_dump.compiles.files import KernelFiles
    from ascir_dump.compiles.pytorch.folder import ModelFolder
    from ascir_dump.failures.record import Failure
    from ascir_dump.failures.search import SearchedLog

_HEAD_BYTES = 2**20
_NO_LOGS = (".py", ".cpp", ".h", ".json", ".csv", ".html")
_GENERATED = Signs(b"AutofuseTilingData")
_OF_THE_FRONT_END = Signs(b"Fallback ", b"] Lowered ", b"\nLowered ", b"[LowerSummary]")
_ENTRY = re.compile(rb"__global__\s+__aicore__\s+void\s+(\w+)")


@dataclass
class Contents:
    has_graph: bool = False
    has_script: bool = False
    entry: str | None = None
    """The name of the generated kernel whose entry function it has."""
    is_log: bool = False
    has_launches: bool = False
    is_front_end_log: bool = False
    fallbacks: list[Fallback] = field(default_factory=list)
    errors: "SearchedLog | None" = None
    """The compiler's errors in it, if it has any."""
    piped: bytearray | None = None
    """What came through a pipe, which can be read only once. It ends soon after the limit on a file's size."""
    problem: InputError | None = None


def look_through(path: str) -> Contents:
    contents = Contents(is_log=logs.has_a_logs_name(path), piped=None if os.path.isfile(path) else bytearray())
    try:
        blocks = dropwhile(lambda block: not contents.is_log, _noted(path, contents))
        if first := next(blocks, None):
            from ascir_dump.failures.search import search

            searched = search(first.file, chain([first], blocks))
            contents.errors = searched if searched.parts or searched.harmless or searched.foreign else None
    except InputError as error:
        contents.problem, contents.piped = error, contents.piped or None
    return contents


def _noted(path: str, contents: Contents) -> Iterator[logs.Block]:
    """Yields the blocks of a file, each after noting what it shows. Of a binary file, the first is enough."""
    from ascir_dump.readers.tiling_log.launches import has_tiling_lines

    is_large = path.endswith(".gz") or (contents.piped is None and os.path.getsize(path) > limits.FILE_BYTES)
    is_generated = False
    for block in logs.log_blocks(path):
        text = block.text
        if contents.piped is not None:
            is_large = len(contents.piped) > limits.FILE_BYTES
            contents.piped += b"" if is_large else text
        if not is_large or (block.line == 1 and not path.endswith(".gz")):
            contents.has_graph = contents.has_graph or looks_like_a_graph(text)
            contents.has_script |= contents.has_graph and b"ascir.HintGraph(" in text
            is_generated |= _GENERATED.are_in(text)
            if is_generated and (entry := _ENTRY.search(text)):
                contents.entry = entry[1].decode()
        if not path.endswith(_NO_LOGS):
            contents.is_log = contents.is_log or logs.looks_like_a_log(text)
            if _OF_THE_FRONT_END.are_in(text):
                contents.fallbacks += read_fallbacks(text)
                contents.is_front_end_log |= bool(contents.fallbacks) or b"] Lowered " in text or b"[LowerSum" in text
        contents.has_launches = contents.has_launches or (contents.is_log and has_tiling_lines(text))
        if block.line == 1 and not contents.is_log and contents.piped is None and logs.is_no_text(text):
            return
        if contents.is_log:
            logs.refuse_utf16(block.file, text)
        yield block


def head(path: str) -> str:
    """The start of a file, for a look at the names in it. Whatever is wrong with it shows when it is read."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8", errors="replace") as stream:
            return stream.read(_HEAD_BYTES)
    return ""


class Unreadable(Record):
    file: str
    line: int | None = None
    message: str

    @property
    def error(self) -> InputError:
        return InputError(self.message, self.line, self.file)

    def __str__(self) -> str:
        return str(self.error)


class Skipped(Record):
    file: str
    reason: str


class Unverified(Record):
    file: str
    reason: str


@dataclass(frozen=True)
class File:
    path: str
    is_named: bool = False
    """Whether the user gave its own path."""
    is_found: bool = False
    """Whether it lies in a folder that the user gave."""
    contents: Contents = field(default_factory=Contents)
    """What a look through it has shown. Empty where its name has told what it is."""
    state: Literal["used", "unrelated", "open"] = "open"
    """Every file starts open, and stays so if it is of a kind that we judge and nothing takes it."""
    reason: str = ""
    """Why it is open or unrelated. Empty for the compiler's by-products, which are passed over with no mention."""
    is_broken: bool = False

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    def looked_through(self) -> Self:
        return replace(self, contents=look_through(self.path))

    def used(self) -> Self:
        return replace(self, state="used", reason="")

    def unrelated(self, reason: str = "") -> Self:
        return replace(self, state="unrelated", reason=reason)

    def broken(self, reason: str) -> Self:
        return replace(self, state="open", reason=reason, is_broken=True)


@dataclass(frozen=True)
class Inventory:
    paths: tuple[str, ...]
    files: Mapping[str, File] = field(default_factory=dict)
    """The files by path, also those that a given file brings along, such as a dump's parent."""
    kernels: tuple["KernelFiles", ...] = ()
    models: tuple["ModelFolder", ...] = ()
    """The folders of PyTorch's graphs that were given whole."""
    failures: tuple["Failure", ...] = ()
    """The failed compiles whose graph is not here. The others are with their kernels."""
    recorded_runs: tuple[str, ...] = ()
    """The file in each recording that tells how its run has ended."""
    failed_runs: Mapping[str, int] = field(default_factory=dict)
    """The exit status of each recorded run that has failed, by the file that tells it."""
    profiles: tuple[str, ...] = ()
    dropped: tuple[str, ...] | None = None
    """The names of the kernels that --kernel has left out. None without that option."""

    def with_files(self, files: Iterable[File], **changes: Any) -> "Inventory":
        """Gives an inventory in which these files are added, or have their new states."""
        return replace(self, files={**self.files, **{file.path: file for file in files}}, **changes)

    def using(self, paths: Iterable[str], **changes: Any) -> "Inventory":
        """Marks these files as used. One that is here under another spelling stays one file."""
        real = cache(os.path.realpath)
        known = {(real(file.folder), file.name): file for file in self.files.values()}
        files = (known.get((real(file.folder), file.name), file) for file in map(File, paths))
        return self.with_files(map(File.used, files), **changes)

    @property
    def unreadable(self) -> list[Unreadable]:
        """The open files that are an error: those that cannot be read, and those that the user named."""
        files = (file for file in self.files.values() if file.state == "open" and (file.is_broken or file.is_named))
        return [Unreadable(file=file.path, message=file.reason) for file in files]

    @property
    def open(self) -> list[File]:
        """The open files that are no error."""
        return [file for file in self.files.values() if file.state == "open" and not (file.is_broken or file.is_named)]

    @property
    def skipped(self) -> list[Skipped]:
        files = (file for file in self.files.values() if file.state == "unrelated" and file.reason)
        return [Skipped(file=file.path, reason=file.reason) for file in files]

    @property
    def searched(self) -> list["SearchedLog"]:
        """The logs that have errors of the compiler."""
        return [file.contents.errors for file in self.files.values() if file.contents.errors]

    @property
    def launch_logs(self) -> list[File]:
        """The logs that have lines of the tiling code."""
        return [file for file in self.files.values() if file.contents.has_launches and file.state == "used"]

    @property
    def inputs(self) -> list[str]:
        """The files that a command may have read, and so must not write over."""
        files = self.files.values()
        return [file.path for file in files if file.state != "unrelated" or not file.reason or file.contents.is_log]

    @property
    def gaps(self) -> list[Unverified]:
        """The gaps that belong to no kernel, and so reach no kernel's verdict."""
        gaps = [Unverified(file=file.path, reason=file.reason) for file in self.open]
        for file in self.files.values():
            if file.contents.has_graph and file.contents.entry and not file.contents.is_log:
                gaps.append(Unverified(file=file.path, reason="also holds C++: put that into a file of its own"))
        for failure in self.failures:
            what = "run" if failure.phase == "device" or failure.elsewhere else "compile"
            of = f" of {short_hash(failure.kernel)}" if failure.kernel else ""
            reason = f"tells of a failed {what}{of}: `check` explains it"
            gaps.append(Unverified(file=failure.file, reason=reason))
        for model in self.models:
            if model.stopped and not any(kernel.model is model for kernel in self.kernels):
                reason = f"has no {OUTPUT_CODE}, as after a compile that stopped"
                gaps.append(Unverified(file=model.path, reason=reason))
        return gaps + self.absent_scripts

    @cached_property
    def absent_scripts(self) -> list[Unverified]:
        """The kernels that a model calls and its folder lacks. To tell that, each `output_code.py` is read."""
        found = []
        for model in self.models:
            scripts = {name for kernel in self.kernels if kernel.model is model for name in kernel.script_names}
            if absent := [short_hash(name) for name in model.kernels if name not in scripts]:
                reason = f"calls {listing(absent, 3)}, with no script beside it, as after a cache hit"
                found.append(Unverified(file=model.file(OUTPUT_CODE), reason=reason))
            elif not scripts and (problem := model.problems.get(OUTPUT_CODE)):
                found.append(Unverified(file=model.file(OUTPUT_CODE), reason=problem.message))
        return found
