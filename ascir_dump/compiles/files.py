"""Sort the files that hold graphs into kernels, and name those. This goes by names, as far as they tell."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from ascir_dump import readers
from ascir_dump.compiles.inventory import File, Inventory, head
from ascir_dump.compiles.lineages import Lineage, NamedFile, parents, sort_dumps, sub_graphs
from ascir_dump.errors import InputError
from ascir_dump.model import Dump, labels, names
from ascir_dump.model.names import DumpName

if TYPE_CHECKING:
    from ascir_dump.compiles.pytorch.folder import ModelFolder
    from ascir_dump.failures.record import Failure
    from ascir_dump.readers.recording import RecordedLaunch

SCRIPT = "asc_graph.py"


class DumpFile(NamedTuple):
    path: str
    name: DumpName | None = None
    """What its name tells. None for a file that the compiler did not name."""
    parent: int | None = None
    """The position of the file that it was made from, or of its nearest ancestor that was dumped."""
    subkernel: int = 0
    given: bool = True
    """Whether the user gave it, and it does not just lie beside a file that they named."""
    part: bool = False
    """Whether it holds one of several sub-graphs, from before they are joined."""
    loaded: tuple[Dump, ...] = ()
    """Its graphs, where they have been read: for their names, by the library, or from a traceback."""
    piped: bytes | None = None

    def read(self) -> list[Dump]:
        return list(self.loaded) or readers.read(self.path, self.piped)


@dataclass(frozen=True)
class KernelFiles:
    """The dumps of one compile of one kernel, in the order of writing, or a file that stands alone."""

    name: str | None
    """The kernel's name. None where only the file's content can tell."""
    folder: str
    files: list[DumpFile]
    graphs: tuple[str, ...] = ()
    """The name of each sub-kernel's first graph. Nearly all kernels have one."""
    is_folder: bool = True
    """Whether the user gave its folder, and not just some of its files."""
    failures: tuple["Failure", ...] = ()
    """What the logs tell of its compile, if that failed."""
    code: tuple[str, ...] = ()
    """The files of its generated C++: those that the user named first, and then the nearest."""
    model: "ModelFolder | None" = None
    """The folder of the PyTorch graph that calls it."""
    recorded: tuple["RecordedLaunch", ...] = ()

    def with_first_read(self) -> "KernelFiles":
        """Keeps the graphs of its first file. What is wrong with that file is told when the kernel is read."""
        first, *rest = self.files
        with suppress(InputError):
            first = first._replace(loaded=tuple(first.read()))
        return replace(self, files=[first, *rest])

    @property
    def script_names(self) -> list[str | None]:
        """What its script and the script's folder call it. Empty if it has only dumps."""
        return [] if self.files[0].name else [self.name, os.path.basename(os.path.dirname(self.files[0].path))]

    @property
    def script_folders(self) -> list[str]:
        """The folder of its first file and, if that file is a link, the folder that it leads to."""
        path = self.files[0].path
        return [os.path.dirname(path), *([os.path.dirname(os.path.realpath(path))] if os.path.islink(path) else [])]

    @property
    def graph_names(self) -> list[str]:
        return [*self.graphs, *(dump.graph.name for dump in self.files[0].loaded)]

    def narrowed_to(self, paths: Collection[str]) -> "KernelFiles":
        return replace(self, files=[file._replace(given=file.path in paths) for file in self.files], is_folder=False)

    @property
    def missing_counters(self) -> list[range]:
        """The gaps in the counters of its dumps. In a complete compile each follows the one before."""
        counters = sorted({file.name.seq for file in self.files if file.name})
        return [range(low + 1, high) for low, high in pairwise(counters) if high > low + 1]

    @property
    def written_at_failure(self) -> bool:
        """Whether a failure wrote its dumps, with the debug flag off. Each then holds its graph's last state.

        Such a set has one dump for each graph that was alive, and so none of the stages that change a graph in place.
        """
        named = [file.name for file in self.files if file.name]
        if len(named) < 2 or self.missing_counters or any(names.is_from_8_5(name.graph) for name in named):
            return False
        found = {name.label for name in named}
        first = min(named).label == labels.BEFORE_OPTIMIZE
        between = found - {*labels.INPUT_LABELS[:3], labels.FINAL, labels.SUBGRAPH}
        return first and bool(between) and between.isdisjoint(labels.IN_PLACE_LABELS)

    @property
    def clash(self) -> str | None:
        """Why these files cannot all come from one run. The counter never repeats within one."""
        seen: dict[object, str] = {}
        for file in self.files:
            if file.name:
                key = (file.name.seq, file.name.graph) if file.name.label == labels.SUBGRAPH else file.name.seq
                if seen.setdefault(key, file.path) != file.path:
                    both = f"{os.path.basename(seen[key])} and {os.path.basename(file.path)} have one counter"
                    return f"holds dumps of two runs of {self.name} ({both}): give each run a folder of its own"
        return None


def place_graphs(inventory: Inventory, files: list[File]) -> Inventory:
    """Sorts the graphs into kernels. A named dump brings its kernel along, for its parent and its bodies."""
    found: dict[str, list[str]] = {}
    named: dict[str, list[str]] = {}
    lone, kernels, clashes = [], [], []
    for file in files:
        if file.is_found:
            found.setdefault(file.folder, []).append(file.name)
        elif names.dump_name(file.name) and os.path.isfile(file.path):
            named.setdefault(file.folder, []).append(file.name)
        else:
            lone.append(lone_file(file.path, file.contents.piped))
    for kernel in (kernel for folder in found for kernel in kernels_in(folder, found[folder])):
        if clash := kernel.clash:
            clashes += [File(kernel.folder).broken(clash), *(File(file.path).unrelated() for file in kernel.files)]
        else:
            kernels.append(kernel)
    kernels += [*lone, *(kernel for folder in named for kernel in _kernels_around(folder, named[folder]))]
    paths = (file.path for kernel in kernels for file in kernel.files)
    return inventory.using(paths, kernels=tuple(_join_scripts(kernels))).with_files(clashes)


def _kernels_around(folder: str, given: list[str]) -> list[KernelFiles]:
    beside = []
    with suppress(OSError):
        beside = [entry.name for entry in os.scandir(folder or ".") if names.dump_name(entry.name) and entry.is_file()]
    wanted = {os.path.join(folder, name) for name in given}
    kernels: list[KernelFiles] = []
    for kernel in kernels_in(folder, {*beside, *given}):
        named = [file.path for file in kernel.files if file.path in wanted]
        if named and kernel.clash:
            kernels += map(lone_file, named)
        elif named:  # to name all of its dumps, as `DIR/*` does, is to give its folder
            kernels.append(kernel if 1 < len(named) == len(kernel.files) else kernel.narrowed_to(wanted))
    return kernels


def lone_file(path: str, piped: bytearray | None = None) -> KernelFiles:
    folder, file = os.path.split(path)
    is_script = file.startswith(SCRIPT.removesuffix(".py"))
    fused = re.search(r"""FusedGraph\(\s*["']([^"'\\\n]+)["']""", head(path)) if is_script else None
    dump = DumpFile(path, piped=None if piped is None else bytes(piped))
    return KernelFiles(fused[1] if fused else None, folder, [dump], is_folder=False)


def kernel_name(graph: str, folder: str, shares_folder: bool = False) -> str:
    """Gives the name that the profiler shows: that of the fused graph, which the compiler gives to a folder."""
    above, base = os.path.split(os.path.realpath(folder))
    if shares_folder or names.is_process_folder(base) or not base:
        return graph
    fused = names.is_process_folder(os.path.basename(above)) or names.is_fused_kernel(base)
    if fused or not names.is_placeholder(graph):
        return base if fused else graph
    return os.path.basename(above) if base in ("dump", "dumps") else base


def kernels_in(folder: str, files: Iterable[str]) -> list[KernelFiles]:
    named = {file: _dump_name(os.path.join(folder, file)) for file in sorted(files)}
    groups = sort_dumps(NamedFile(os.path.join(folder, file), name) for file, name in named.items() if name)
    kernels = [_kernel(folder, lineages, shares_folder=len(groups) > 1) for lineages in groups]
    return kernels + [lone_file(os.path.join(folder, file)) for file, name in named.items() if name is None]


def _join_scripts(kernels: list[KernelFiles]) -> list[KernelFiles]:
    """Makes each script the first stage of its dumps, which lie in another folder."""
    scripts: dict[str | None, list[int]] = {}
    for position, kernel in enumerate(kernels):
        if not kernel.graphs and (kernel.name or kernel.files[0].path.endswith(".py")):
            scripts.setdefault(kernel.name, []).append(position)
    joined: dict[int, KernelFiles] = dict(enumerate(kernels))
    for position, kernel in enumerate(kernels):
        if kernel.graphs and kernel.is_folder and scripts.get(kernel.name):
            joined[position] = with_script(joined.pop(scripts[kernel.name].pop(0)), kernel)
    for bare in scripts.get(None, ()):
        if unjoined := [position for position, kernel in joined.items() if kernel.is_folder and kernel.files[0].name]:
            script = joined[bare] = joined[bare].with_first_read()
            fitting = [position for position in unjoined if _may_start_with(joined[position], script)]
            if len(fitting) == 1:
                joined[fitting[0]] = dumps = joined[fitting[0]].with_first_read()
                if _node_names(dumps) == _node_names(script):
                    joined[fitting[0]] = with_script(joined.pop(bare), dumps)
    return list(joined.values())


def _may_start_with(dumps: KernelFiles, script: KernelFiles) -> bool:
    """Whether the dumps have the graph names of a script. With no FusedGraph, it has no other name."""
    is_script = all(dump.script for dump in script.files[0].loaded)
    return is_script and list(map(names.normal_name, script.graph_names)) == list(map(names.normal_name, dumps.graphs))


def _node_names(kernel: KernelFiles) -> set[str]:
    return {node.name for dump in kernel.files[0].loaded for node in dump.graph.nodes}


def with_script(script: KernelFiles, dumps: KernelFiles) -> KernelFiles:
    files = [file._replace(parent=0 if file.parent is None else file.parent + 1) for file in dumps.files]
    return replace(
        script,
        name=script.name or dumps.name,
        folder=dumps.folder,
        files=script.files + files,
        graphs=dumps.graphs,
        is_folder=dumps.is_folder,
        code=script.code or dumps.code,
        failures=script.failures + dumps.failures,
    )


def _dump_name(path: str) -> DumpName | None:
    name = names.dump_name(file := os.path.basename(path))
    if name and (not name.known or names.is_shortened(file)) and (graph := re.search(r"Graph: (.*)", head(path))):
        return names.dump_name(file, graph[1].strip())
    return name


def _kernel(folder: str, lineages: list[Lineage], shares_folder: bool) -> KernelFiles:
    files: list[DumpFile] = []
    for subkernel, lineage in enumerate(lineages):
        start = len(files)
        dump_names = [dump.name for dump in lineage.dumps]
        parts = sub_graphs(dump_names)
        for position, (dump, parent) in enumerate(zip(lineage.dumps, parents(dump_names), strict=True)):
            above = None if parent is None else start + parent
            files.append(DumpFile(dump.path, dump.name, above, subkernel, part=position in parts))
    name = kernel_name(lineages[0].graph, folder, shares_folder)
    return KernelFiles(name, folder, files, tuple(lineage.graph for lineage in lineages))
