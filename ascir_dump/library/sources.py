"""What the library's functions work on: a path, a kernel, or a graph."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Integral

from ascir_dump import readers
from ascir_dump.compiles import Compile, CompileDump, Inventory, KernelFiles, Settings
from ascir_dump.compiles.files import DumpFile
from ascir_dump.compiles.parallel import Workers
from ascir_dump.compiles.scan import scan
from ascir_dump.compiles.selection import at_stage, keep_kernels, no_dumps
from ascir_dump.documents.request import Request
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.library.graphs import dump_of, graph_of
from ascir_dump.model import AscGraph, Target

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
        """Gives the graphs that `--stage` would pick."""
        return [self._graphs[dump] for dump in at_stage(self._compile, str(stage))]


Source = Path | Kernel | AscGraph


def kernels(*paths: Path, kernel: str | None = None) -> list[Kernel]:
    """Finds the kernels in these folders and below them. `kernel` picks as `--kernel` does."""
    found = scan([os.fspath(path) for path in paths] or ["."])
    if found.unreadable or not found.kernels:
        raise no_dumps(found)
    return list(map(Kernel, keep_kernels([kernel] if kernel else [], found)[0].kernels))


def request_for(
    source: Source,
    sizes: Bindings | None = None,
    target: Target | None = None,
    log: Path | None = None,
    stage: str | None = None,
    workers: int = 1,
    profile: Path | None = None,
) -> Request:
    """Makes the request that the command line would. `profile` is a file or a folder."""
    if not isinstance(sizes or {}, Mapping) or not all(
        isinstance(n, Integral) and n > 0 for n in (sizes or {}).values()
    ):
        raise InputError("sizes must map names to positive whole numbers")
    bindings, graph = {name: int(n) for name, n in (sizes or {}).items()}, None
    more = [] if profile is None else [os.fspath(profile)]
    if isinstance(source, AscGraph):
        graph, source = source.name, _file_of(source) or source
    inventory = _inventory(source, more)
    if more and not (inventory.profiles or inventory.unreadable):
        raise InputError("holds no op_summary_*.csv or kernel_details.csv", file=more[0])
    settings = Settings(bindings, target or Target(), graph, stage, None if log is None else os.fspath(log))
    return Request(inventory, settings, Workers(workers))


def _file_of(graph: AscGraph) -> str | None:
    """Gives the file that still holds this graph, so that its neighbours are read too."""
    if (file := graph.origin.file) and os.path.isfile(file):
        with suppress(InputError):
            if [dump.graph for dump in readers.read(file) if dump.graph.name == graph.name] == [graph]:
                return file
    return None


def _inventory(source: Source, more: list[str]) -> Inventory:
    if isinstance(source, str | os.PathLike):
        return scan([os.fspath(source), *more])
    if isinstance(source, Kernel):
        files, path = source._files, source.folder
    elif isinstance(source, AscGraph):
        dump = dump_of(source)
        files, path = KernelFiles(source.name, "", [DumpFile(dump.file, loaded=(dump,))], is_folder=False), dump.file
    else:
        raise InputError(f"expected a path, a Kernel or an AscGraph, and found a {type(source).__name__}")
    return replace(scan(more), paths=(path, *more), kernels=(files,))
