"""One kernel's dumps, read into a tree, with each VectorFunc's body attached to its caller."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ascir_dump.analysis.facts import Facts
from ascir_dump.compare.matching import Matching
from ascir_dump.compiles.files import SCRIPT, DumpFile, KernelFiles, kernel_name
from ascir_dump.compiles.inventory import Unreadable
from ascir_dump.errors import SCRIPT_CUT_OFF, InputError
from ascir_dump.model import Dump, Stage, labels, names
from ascir_dump.words import clip

Scope = Literal["all", "given", "finals", "first", "ends", "line"]
"""How much of a kernel to read. "given" adds the parents and bodies of the files that the user gave.

"ends" adds the first and the final dumps to a file that was given, and of a folder takes only those. "line" adds all
the ancestors of such a file.
"""


WRITTEN_AT_FAILURE = (
    "its compile failed with the debug flag off, and dumps that are written then do not show the earlier stages"
)


@dataclass(eq=False)
class CompileDump:
    """One graph of a compile."""

    facts: Facts
    given: bool = True
    subkernel: int = 0
    parent: "CompileDump | None" = field(default=None, repr=False)
    unreadable_parent: str | None = None
    """The file that it was really made from, if that could not be read and `parent` is further up."""
    children: list["CompileDump"] = field(default_factory=list, repr=False)
    part: bool = False
    """Whether it is one of several sub-graphs, from before they are joined."""
    written_at_failure: bool = False
    """Whether it holds its graph's state at a failure. Its parent is then no earlier state of it."""

    @property
    def file(self) -> str:
        return self.facts.dump.file

    @property
    def name(self) -> str:
        return self.facts.graph.name

    @property
    def label(self) -> str | None:
        return self.facts.dump.label

    @property
    def is_body(self) -> bool:
        return self.facts.graph.is_subgraph

    @property
    def ancestors(self) -> Iterator["CompileDump"]:
        """Its parent, the parent of that, and so on."""
        dump = self.parent
        while dump:
            yield dump
            dump = dump.parent

    @property
    def root(self) -> "CompileDump":
        """Its earliest ancestor, or itself."""
        return [self, *self.ancestors][-1]

    @property
    def bodies(self) -> list["CompileDump"]:
        return [child for child in self.children if child.facts in self.facts.bodies.values()]

    @property
    def final(self) -> bool:
        """Whether it is a final candidate. A dump that a failure wrote can be one under an earlier label."""
        last = all(child.is_body for child in self.children)
        return self.label == labels.FINAL or (self.facts.stage == Stage.ALLOCATED and last)

    @property
    def finals(self) -> list["CompileDump"]:
        """The final candidates that descend from it, or itself."""
        return [self] if self.final else [final for child in self.children for final in child.finals]

    @cached_property
    def matching(self) -> Matching | None:
        """Which of its parent's nodes is which of its own. A body is no later stage of its caller."""
        is_next_stage = not (self.is_body or self.written_at_failure)
        return Matching(self.parent.facts, self.facts) if self.parent and is_next_stage else None


class Compile:
    """The tree of a kernel's dumps. It skips the files that cannot be read, and those that are out of scope."""

    def __init__(self, files: KernelFiles, scope: Scope = "given") -> None:
        self.files = files
        self.written_at_failure = files.written_at_failure
        self.dumps: list[CompileDump] = []
        self.unreadable: list[Unreadable] = []
        wanted = _wanted(files, scope)
        nearest: list[list[CompileDump]] = []  # for each file: its graphs, or those of its nearest ancestor
        failed: set[int | None] = set()
        for position, file in enumerate(files.files):
            above = [] if file.parent is None else nearest[file.parent]
            lost = files.files[file.parent].path if file.parent is not None and file.parent in failed else None
            graphs = self._read(file) if position in wanted else []
            if position in wanted and not graphs:
                failed.add(position)
            nearest.append([self._add(graph, file, above, lost) for graph in graphs] or above)
        self._attach_bodies()

    def _read(self, file: DumpFile) -> list[Dump]:
        try:
            graphs = self.files.model.graphs_in(file) if self.files.model else file.read()
            if graphs[-1].script and "end" in graphs[-1].graph.unrecorded:
                raise InputError(SCRIPT_CUT_OFF, graphs[-1].node_lines[-1])
            return graphs
        except InputError as error:
            if file.given or (file.name and file.name.label == labels.SUBGRAPH):
                self.unreadable.append(Unreadable(file=error.file or file.path, line=error.line, message=error.message))
            return []

    def _add(self, graph: Dump, file: DumpFile, above: list[CompileDump], lost: str | None) -> CompileDump:
        parent = next((dump for dump in above if dump.name == graph.graph.name), above[0] if above else None)
        dump = CompileDump(Facts(graph), file.given, file.subkernel, parent, lost, part=file.part)
        dump.written_at_failure = self.written_at_failure and file.name is not None
        self.dumps.append(dump)
        if parent:
            parent.children.append(dump)
        return dump

    def _attach_bodies(self) -> None:
        bodies = {dump.name: dump for dump in self.dumps if dump.is_body}
        for dump in [dump for dump in self.dumps if "VectorFunc" in dump.facts.ops]:
            children = {child.name: child for child in dump.children}
            for index, node in dump.facts.of_op("VectorFunc").items():
                wanted = names.body_name(node.name)
                if body := children.get(wanted) or bodies.get(wanted) or self._beside(wanted):
                    dump.facts.bodies[index] = body.facts
                    if body.parent is None:
                        body.parent = dump
                        dump.children.append(body)

    def _beside(self, body: str) -> CompileDump | None:
        """Finds the body of a graph whose own file was renamed, among the files beside it."""
        if self.files.graphs or not os.path.isfile(self.files.files[0].path):
            return None
        folder, wanted = self.files.folder, f"_{names.normal_name(body)}_"
        with suppress(OSError):
            for name in sorted(os.listdir(folder or ".")):
                file = DumpFile(os.path.join(folder, name), given=False)
                if wanted in f"_{names.normal_name(name)}_" and os.path.isfile(file.path):
                    for graph in self._read(file):
                        if graph.graph.name == body:
                            return self._add(graph, file, [], None)
        return None

    @cached_property
    def given(self) -> list[CompileDump]:
        return [dump for dump in self.dumps if dump.given]

    @cached_property
    def examined(self) -> list[CompileDump]:
        """The graphs that the user gave, and their bodies."""
        bodies = {body for dump in self.given for body in dump.bodies}
        return [dump for dump in self.dumps if dump.given or dump in bodies]

    @cached_property
    def finals(self) -> list[CompileDump]:
        """The final dumps, by sub-kernel, schedule result, group and candidate."""
        finals = [dump for dump in self.dumps if dump.final]
        return sorted(finals, key=lambda dump: (dump.subkernel, names.candidate_id(dump.name) or ()))

    @cached_property
    def roots(self) -> list[CompileDump]:
        """The first graph of each sub-kernel; of a lone file, each graph."""
        roots = [dump for dump in self.dumps if dump.parent is None and not dump.is_body]
        roots = [root for root in roots if not root.part] or roots
        if not self.is_tree or any(root.facts.dump.script for root in roots):
            return roots
        return list({root.subkernel: root for root in reversed(roots)}.values())[::-1]

    @property
    def is_tree(self) -> bool:
        """Whether its graphs are stages of a compile, and not just neighbours in a file."""
        return bool(self.files.graphs)

    @cached_property
    def arch(self) -> str | None:
        """The arch that a dump or a failure proves. One compile is for one chip, so that holds for all its dumps."""
        named = [file.name for file in self.files.files if file.name]
        if any(name.label in (labels.LOOPED, labels.SUBGRAPH) for name in named):
            return "3510"
        if any(names.has_2201_variant(name.graph) for name in named):
            return "2201"
        proved = {failure.arch for failure in self.files.failures} - {None}
        proved = proved or {dump.facts.arch for dump in self.dumps} - {None}
        return proved.pop() if len(proved) == 1 else None

    @property
    def likely_arch(self) -> str | None:
        """The proven arch, or else 2201 for a complete compile that lacks the BeforePartition dumps of 3510."""
        tiled = any(file.name and file.name.label == labels.TILING for file in self.files.files)
        return self.arch or ("2201" if tiled and not self.files.missing_counters else None)

    def arch_of(self, dump: CompileDump) -> str | None:
        return (self.arch if self.is_tree or self.files.failures else None) or dump.facts.arch

    @cached_property
    def name(self) -> str:
        """The name that its user knows it by."""
        if self.files.name is not None:
            # The file's name may have had to simplify what the first dump spells out.
            spelled = [dump.name for dump in self.dumps if dump.label in labels.INPUT_LABELS][:1]
            simplified = spelled and names.normal_name(spelled[0]) == names.normal_name(self.files.name)
            return spelled[0] if simplified else self.files.name
        path, first = self.files.files[0].path, self.dumps[0].facts.dump if self.dumps else None
        if first and first.kernel:
            return first.kernel
        if first and (path == "-" or os.path.basename(path) == SCRIPT):
            return kernel_name(first.graph.name, self.files.folder, shares_folder=path == "-")
        return os.path.basename(path)

    def stem(self, dump: CompileDump) -> str:
        """What the names of this dump and of its relatives start with."""
        return names.kernel_stem(self.files.graphs[dump.subkernel]) if self.is_tree else ""

    def suffix(self, dump: CompileDump) -> str:
        """What tells the dump's graph from the kernel's others. Sub-kernels keep their whole names."""
        if len(self.files.graphs) != 1:
            return dump.name
        return "" if dump.label in labels.TRUNK_LABELS else names.own_suffix(dump.name, self.stem(dump))

    def title(self, dump: CompileDump) -> str:
        """Gives a dump's title, such as `00007 AfterDoTiling 0_B0Y0`."""
        name, suffix = dump.facts.dump.name, self.suffix(dump)
        if name is None:
            return f"{os.path.basename(dump.file)} {dump.name}"
        if dump.is_body:
            return f"{name.seq:05} {names.body_title(dump.name)}"
        return f"{name.seq:05} {name.label} {f'group {suffix}' if suffix.isdigit() else clip(suffix, 60)}".rstrip()

    @cached_property
    def symbols(self) -> list[str]:
        return list(dict.fromkeys(name for dump in self.examined for name in dump.facts.symbols))


def _wanted(kernel: KernelFiles, scope: Scope) -> set[int]:
    """The positions of the files to read."""
    files = dict(enumerate(kernel.files))
    if scope == "all":
        return set(files)
    if scope == "first":
        return {position for position, file in files.items() if file.parent is None}
    given = {position for position, file in files.items() if file.given}
    if scope == "line":
        for position in sorted(files, reverse=True):
            if position in given and (parent := files[position].parent) is not None:
                given.add(parent)
        return given
    named = {position: file.name for position, file in files.items() if file.name}
    if scope in ("finals", "ends"):
        finals = {position for position, name in named.items() if name.label == labels.FINAL}
        if not all(names.candidate_id(named[position].graph) for position in finals):
            return set(files)  # CANN 8.5: only the tree tells which group a candidate is of
        wanted = finals if kernel.is_folder and finals else given
        return wanted | finals | _wanted(kernel, "first") if scope == "ends" else wanted
    bodies = {p for p, name in named.items() if name.label == labels.SUBGRAPH and files[p].parent in given}
    return given | bodies | {parent for position in given if (parent := files[position].parent) is not None}
