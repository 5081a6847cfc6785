"""Sort the files of a folder into kernels. This goes by their names alone, so that no file is read twice."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ascir_dump.compiles.discover import graph_files
from ascir_dump.compiles.parents import parents
from ascir_dump.errors import InputError
from ascir_dump.model.labels import INPUT_LABELS, SUBGRAPH, TEMPLATE_LABELS, TRUNK_LABELS
from ascir_dump.model.names import GROUP_SUFFIX, TEMPLATE_SUFFIX, DumpName, dump_name, kernel_stem, normal_name
from ascir_dump.words import did_you_mean, quote


@dataclass(eq=False)
class Kernel:
    """The dumps of one compile of one kernel, in the order of writing, or a file that stands alone."""

    name: str
    folder: str
    files: list[str] = field(default_factory=list)
    names: list[DumpName] = field(default_factory=list)
    """One for each file; none if the file was not named by the compiler."""
    optional: bool = False
    """Found in a folder under a name of its own, so it need not be a graph."""

    def add(self, file: str, name: DumpName) -> None:
        self.files.append(os.path.join(self.folder, file))
        self.names.append(name)

    @property
    def parents(self) -> list[int | None]:
        return parents(self.names) if self.names else [None] * len(self.files)


def lone_file(path: str, optional: bool = False) -> Kernel:
    return Kernel(os.path.basename(path), os.path.dirname(path), [path], optional=optional)


def kernels_under(root: str) -> Iterator[Kernel]:
    return (kernel for folder, files in graph_files(root) for kernel in kernels_in(folder, files))


def kernels_of(paths: Iterable[str]) -> Iterator[Kernel]:
    """Folders and files, each once. Dumps that are named from one folder still form their family."""
    dumps: dict[str, list[str]] = {}
    for path in {os.path.normpath(path): path for path in paths}.values():
        folder, name = os.path.split(path)
        if os.path.isdir(path):
            yield from kernels_under(path)
        elif dump_name(name):
            dumps.setdefault(folder, []).append(name)
        else:
            yield lone_file(path)
    for folder, names in dumps.items():
        yield from kernels_in(folder, names)


def count_files(paths: Iterable[str]) -> int:
    total = 0
    for path in paths:
        if not (found := sum(len(names) for _, names in graph_files(path)) if os.path.isdir(path) else 1):
            raise no_dumps(path)
        total += found
    return total


def compiles_under(root: str, kernel_name: str | None = None) -> list[Kernel]:
    """The kernels that the compiler dumped. Only where there are none do other graph files count."""
    found = list(kernels_under(root))
    kernels = [kernel for kernel in found if kernel.names] or found
    if not kernels:
        raise no_dumps(root)
    if kernel_name is None:
        return kernels
    if chosen := [kernel for kernel in kernels if kernel_stem(kernel.name) == kernel_stem(kernel_name)]:
        return chosen
    hint = did_you_mean(kernel_name, (kernel.name for kernel in kernels))
    raise InputError(f"no kernel is named {quote(kernel_name)}; {hint}", file=root)


def no_dumps(root: str) -> InputError:
    return InputError("holds no dumps: expected ascgraph_*.txt files in it or below it", file=root)


def kernels_in(folder: str, files: list[str]) -> list[Kernel]:
    named = {file: name for file in files if (name := dump_name(file))}
    sorter = _Sorter(folder)
    for file, name in sorted(named.items(), key=lambda item: (item[1].seq, item[1].label == SUBGRAPH, item[0])):
        sorter.place(file, name)
    others = [
        lone_file(os.path.join(folder, f), optional=not f.startswith("ascgraph_")) for f in files if f not in named
    ]
    return sorter.kernels + others


class _Sorter:
    """Kernels can share a folder. The counter runs on from one to the next, or starts again, so it is only a hint."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.kernels: list[Kernel] = []
        self.by_stem: dict[str, list[Kernel]] = {}
        self.deserialized: list[Kernel] = []  # so far they have only the dumps of their inner graphs, named otherwise

    def place(self, file: str, name: DumpName) -> None:
        kernel = self._continued_by(name)
        if kernel is None:
            kernel = self._start(name)
        kernel.add(file, name)

    def _continued_by(self, name: DumpName) -> Kernel | None:
        if name.label == "AfterDeserialize":
            return self._waiting(name)
        if name.label in INPUT_LABELS:
            earlier = TRUNK_LABELS[: TRUNK_LABELS.index(name.label)]
            matches = [k for k in self.by_stem.get(kernel_stem(name.graph), ()) if k.names[-1].label in earlier]
            return max(matches, key=lambda kernel: kernel.names[-1].seq, default=None)

        graph = normal_name(name.graph)
        templates = name.label in TEMPLATE_LABELS
        options = []
        for end in [*(i for i, letter in enumerate(graph) if letter == "_"), len(graph)]:
            grammatical = bool(GROUP_SUFFIX.match(graph, end) or (templates and TEMPLATE_SUFFIX.match(graph, end)))
            for kernel in self.by_stem.get(graph[:end], ()):
                follows = kernel.names[-1].seq == name.seq - (name.label != SUBGRAPH)
                options.append(((grammatical, follows, end, kernel.names[0].seq), kernel))
        if not options:
            return self._renamed(name)
        return max(options, key=lambda option: option[0])[1]

    def _renamed(self, name: DumpName) -> Kernel | None:
        """A name with no letters or digits, or a group called `merged_<n>`, leaves only the counter to go by."""
        if not name.graph.startswith(("merged_", "_", "t_")):
            return None
        before = name.seq - (name.label != SUBGRAPH)
        return next((kernel for kernel in reversed(self.kernels) if kernel.names[-1].seq == before), None)

    def _waiting(self, name: DumpName) -> Kernel | None:
        matches = [kernel for kernel in self.deserialized if kernel.names[-1].seq == name.seq - 1]
        return max(matches, key=lambda kernel: len(os.path.commonprefix([kernel.name, name.graph])), default=None)

    def _start(self, name: DumpName) -> Kernel:
        stem = name.graph
        if name.label not in TRUNK_LABELS:
            ungrouped = name.label in TEMPLATE_LABELS and name.label != "phase2graph_construct"
            stem = (TEMPLATE_SUFFIX if ungrouped else GROUP_SUFFIX).sub("", stem, count=1)
        kernel = self._waiting(name)
        if kernel:
            self.deserialized.remove(kernel)
            kernel.name = stem
        else:
            self.kernels.append(kernel := Kernel(stem, self.folder))
        if name.label == "AfterDeserialize":
            self.deserialized.append(kernel)
        else:
            self.by_stem.setdefault(kernel_stem(stem), []).append(kernel)
        return kernel
