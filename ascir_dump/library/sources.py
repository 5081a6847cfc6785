"""What the library's functions work on: a path, a kernel, or a graph."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from numbers import Integral

from ascir_dump import readers
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.discover import Found, discover
from ascir_dump.compiles.kernels import DumpFile, KernelFiles
from ascir_dump.compiles.parallel import Workers
from ascir_dump.compiles.selection import at_stage, keep_kernels, no_dumps
from ascir_dump.documents.evidence import TimedRequest
from ascir_dump.documents.request import Request
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.launches.settings import Settings
from ascir_dump.library.graphs import dump_of, graph_of
from ascir_dump.model import AscGraph
from ascir_dump.model.chips import Target

Path = str | os.PathLike[str]


class Kernel:
    """One compile of one kernel. Its files are read when they are first asked for."""

    def __init__(self, files: KernelFiles) -> None:
        self._files = files
        self.folder = files.folder

    def __repr__(self) -> str:
        return f"<Kernel {self.name}>"

    @cached_property
    def name(self) -> str:
        return Compile(self._files, "first").name

    @cached_property
    def _compile(self) -> Compile:
        compile = Compile(self._files, "all")
        if compile.unreadable:
            raise compile.unreadable[0].error
        return compile

    @cached_property
    def _graphs(self) -> dict[CompileDump, AscGraph]:
        return {dump: graph_of(dump.facts.dump) for dump in self._compile.dumps}

    @property
    def stages(self) -> list[AscGraph]:
        """Every dump, in the order of writing."""
        return list(self._graphs.values())

    @property
    def candidates(self) -> list[AscGraph]:
        """The final ones, by schedule result, group and candidate."""
        return [self._graphs[dump] for dump in self._compile.finals]

    def at(self, stage: str | int) -> list[AscGraph]:
        """What `--stage` would pick."""
        return [self._graphs[dump] for dump in at_stage(self._compile, str(stage))]


Source = Path | Kernel | AscGraph


def kernels(*paths: Path, kernel: str | None = None) -> list[Kernel]:
    """The kernels in these folders and below them. `kernel` picks as `--kernel` does."""
    found = discover([os.fspath(path) for path in paths] or ["."])
    if found.unreadable or not found.kernels:
        raise found.unreadable[0].error if found.unreadable else no_dumps(found)
    keep_kernels([kernel] if kernel else [], found)
    return list(map(Kernel, found.kernels))


def request_for(
    source: Source,
    sizes: Bindings | None = None,
    target: Target | None = None,
    log: Path | None = None,
    stage: str | None = None,
    workers: int = 1,
) -> Request:
    if not isinstance(sizes or {}, Mapping) or not all(
        isinstance(n, Integral) and n > 0 for n in (sizes or {}).values()
    ):
        raise InputError("sizes must map names to positive whole numbers")
    settings = Settings.given(
        {name: int(n) for name, n in (sizes or {}).items()}, target or Target(), None if log is None else os.fspath(log)
    )
    return Request(
        _found(source), settings, Workers(workers), source.name if isinstance(source, AscGraph) else None, stage
    )


def timed_request_for(
    source: Source,
    sizes: Bindings | None = None,
    target: Target | None = None,
    log: Path | None = None,
    profile: Path | None = None,
    workers: int = 1,
) -> TimedRequest:
    """With the logs and profiles that lie in the source's folder. `profile` is a file or a folder."""
    request = request_for(source, sizes, target, log, workers=workers)
    if profile is not None:
        path = os.fspath(profile)
        if not (tables := discover([path]).profiles if os.path.isdir(path) else [path]):
            raise InputError("holds no op_summary_*.csv or kernel_details.csv", file=path)
        request.found.paths.append(path)
        request.found.profiles += tables
    return TimedRequest(request.found, request.settings, request.workers, graph=request.settings.graph)


def _found(source: Source) -> Found:
    """A graph that is still what its file holds brings along that file's neighbours, as on the command line."""
    if isinstance(source, Kernel):
        return Found([source.folder], [source._files])
    if isinstance(source, str | os.PathLike):
        return discover([os.fspath(source)])
    if not isinstance(source, AscGraph):
        raise InputError(f"expected a path, a Kernel or an AscGraph, and found a {type(source).__name__}")
    if (file := source.origin.file) and os.path.isfile(file):
        with suppress(InputError):
            if [dump.graph for dump in readers.read(file) if dump.graph.name == source.name] == [source]:
                return discover([file])
    dump = dump_of(source)
    return Found([dump.file], [KernelFiles(source.name, "", [DumpFile(dump.file)], whole=False, loaded=(dump,))])
