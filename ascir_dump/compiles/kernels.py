"""Sort the files of a folder into kernels, and name those. This goes by names, so that no dump is parsed twice."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from ascir_dump.compiles.lineages import Lineage, NamedFile, sort_dumps
from ascir_dump.compiles.neighbours import SCRIPT, head
from ascir_dump.compiles.parents import parents, sub_graphs
from ascir_dump.model import labels, names
from ascir_dump.model.dump import Dump
from ascir_dump.model.names import DumpName

if TYPE_CHECKING:
    from ascir_dump.failures.record import Failure


class DumpFile(NamedTuple):
    path: str
    name: DumpName | None = None
    """None for a file that the compiler did not name."""
    parent: int | None = None
    """The position of the file that it was made from, or of its nearest ancestor that was dumped."""
    subkernel: int = 0
    given: bool = True
    """False for a file that lies beside those which the user named."""
    part: bool = False
    """Whether it holds one of several sub-graphs, from before they are joined."""


@dataclass(frozen=True)
class KernelFiles:
    """The dumps of one compile of one kernel, in the order of writing, or a file that stands alone."""

    name: str | None
    """None where only the file's content can tell."""
    folder: str
    files: list[DumpFile]
    graphs: tuple[str, ...] = ()
    """The name of each sub-kernel's first graph. Nearly all kernels have one."""
    whole: bool = True
    """False if the user named some of its files, and not its folder."""
    loaded: tuple[Dump, ...] = ()
    """What stands for its first file: a graph that the library was given, or the script inside a traceback."""
    piped: bytes | None = None
    """The content of its first file, where that is standard input."""
    failures: tuple["Failure", ...] = ()
    """What the logs tell of its compile, if that failed."""
    code: tuple[str, ...] = ()
    """The files that may hold its generated C++, the likeliest first."""

    def narrowed_to(self, paths: Collection[str]) -> "KernelFiles":
        return replace(self, files=[file._replace(given=file.path in paths) for file in self.files], whole=False)

    @property
    def missing_counters(self) -> list[range]:
        """Each dump of a compile has the counter after the last one's."""
        counters = sorted({file.name.seq for file in self.files if file.name})
        return [range(low + 1, high) for low, high in pairwise(counters) if high > low + 1]

    @property
    def forced(self) -> bool:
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


def lone_file(path: str) -> KernelFiles:
    folder, file = os.path.split(path)
    fused = re.search(r"""FusedGraph\(\s*["']([^"'\\\n]+)["']""", head(path)) if file == SCRIPT else None
    name = fused[1] if fused else None
    return KernelFiles(name, folder, [DumpFile(path)], whole=False)


def kernel_name(graph: str, folder: str, shares_folder: bool = False) -> str:
    """The name that a user knows from the profiler is that of the fused graph, which the compiler gives to a folder."""
    above, own = os.path.split(os.path.abspath(folder))
    if shares_folder or names.is_process_folder(own) or not own:
        return graph
    fused = names.is_process_folder(os.path.basename(above)) or names.is_fused_kernel(own)
    if fused or not names.is_placeholder(graph):
        return own if fused else graph
    return os.path.basename(above) if own in ("dump", "dumps") else own


def kernels_in(folder: str, files: Iterable[str]) -> list[KernelFiles]:
    named = {file: _dump_name(os.path.join(folder, file)) for file in sorted(files)}
    groups = sort_dumps(NamedFile(os.path.join(folder, file), name) for file, name in named.items() if name)
    kernels = [_kernel(folder, lineages, shares_folder=len(groups) > 1) for lineages in groups]
    return kernels + [lone_file(os.path.join(folder, file)) for file, name in named.items() if name is None]


def join_scripts(kernels: list[KernelFiles]) -> list[KernelFiles]:
    """A kernel's `asc_graph.py` and its dumps lie in different folders. The script becomes their first stage."""
    scripts: dict[str | None, list[int]] = {}
    for position, kernel in enumerate(kernels):
        if kernel.name and not kernel.graphs:
            scripts.setdefault(kernel.name, []).append(position)
    joined: dict[int, KernelFiles] = dict(enumerate(kernels))
    for position, kernel in enumerate(kernels):
        if kernel.graphs and kernel.whole and scripts.get(kernel.name):
            joined[position] = with_script(joined.pop(scripts[kernel.name].pop(0)), kernel)
    return list(joined.values())


def with_script(script: KernelFiles, dumps: KernelFiles) -> KernelFiles:
    files = [file._replace(parent=0 if file.parent is None else file.parent + 1) for file in dumps.files]
    return replace(
        script,
        name=script.name or dumps.name,
        folder=dumps.folder,
        files=script.files + files,
        graphs=dumps.graphs,
        whole=dumps.whole,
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
        own = [dump.name for dump in lineage.dumps]
        parts = sub_graphs(own)
        for position, (dump, parent) in enumerate(zip(lineage.dumps, parents(own), strict=True)):
            above = None if parent is None else start + parent
            files.append(DumpFile(dump.path, dump.name, above, subkernel, part=position in parts))
    name = kernel_name(lineages[0].graph, folder, shares_folder)
    return KernelFiles(name, folder, files, tuple(lineage.graph for lineage in lineages))
