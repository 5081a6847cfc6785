"""Read one kernel's files, going on past those that cannot be read."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ascir_dump import readers
from ascir_dump.analysis.facts import Facts
from ascir_dump.compiles.kernels import Kernel
from ascir_dump.errors import InputError, NotAGraphError
from ascir_dump.model.fields import Record
from ascir_dump.model.labels import FINAL, INPUT_LABELS, SUBGRAPH
from ascir_dump.model.stages import Stage


class Unreadable(Record):
    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return str(InputError(self.message, self.line, self.file))


@dataclass(eq=False)
class CompileDump:
    """One graph of a kernel's family."""

    facts: Facts
    parent: "CompileDump | None" = None
    unreadable_parent: str | None = None
    """The file that it was really made from, if that could not be read and `parent` is further up."""
    children: list["CompileDump"] = field(default_factory=list)

    @property
    def file(self) -> str:
        return self.facts.dump.file

    @property
    def ancestors(self) -> Iterator["CompileDump"]:
        """From its parent up."""
        member = self.parent
        while member:
            yield member
            member = member.parent

    @property
    def final(self) -> bool:
        """A failure dump can be allocated under an earlier label, and is then the last word on its graph."""
        dump = self.facts.dump
        last = all(child.facts.graph.is_subgraph for child in self.children)
        return dump.label == FINAL or (self.facts.stage == Stage.ALLOCATED and last)


class Compile:
    """`labels` restricts what is read; the tree then skips the rest."""

    def __init__(self, kernel: Kernel, labels: tuple[str, ...] | None = None) -> None:
        self.kernel = kernel
        self.members: list[CompileDump] = []
        self.unreadable: list[Unreadable] = []
        nearest: list[CompileDump | None] = []  # for each file: itself, or its nearest ancestor that was read
        for position, (file, above) in enumerate(zip(kernel.files, kernel.parents, strict=True)):
            parent = None if above is None else nearest[above]
            wanted = labels is None or not kernel.names or kernel.names[position].label in labels
            lost = None if above is None else kernel.files[above]
            lost = lost if any(problem.file == lost for problem in self.unreadable) else None
            read = [CompileDump(facts, parent, lost) for facts in self._read(file)] if wanted else []
            self.members += read
            if parent:
                parent.children += read
            nearest.append(read[0] if read else parent)

    @classmethod
    def of_graphs(cls, path: str, graphs: list[Facts]) -> "Compile":
        """The graphs of one file that is already read."""
        family = cls(Kernel(graphs[0].graph.name, os.path.dirname(path)))
        family.kernel.files.append(path)
        family.members = [CompileDump(facts) for facts in graphs]
        return family

    def _read(self, file: str) -> list[Facts]:
        try:
            return [Facts(dump) for dump in readers.read(file)]
        except InputError as error:
            if not (self.kernel.optional and isinstance(error, NotAGraphError)):
                self.unreadable.append(Unreadable(file=error.file or file, line=error.line, message=error.message))
            return []

    @cached_property
    def proves_3510(self) -> bool:
        """One compile is for one chip, so what any of its dumps proves holds for all."""
        labels = {name.label for name in self.kernel.names}
        return bool(labels & {"BeforePartition", SUBGRAPH}) or any(m.facts.proves_3510 for m in self.members)

    @cached_property
    def name(self) -> str:
        """The kernel's name as its first dump spells it, where the file name had to simplify it."""
        spelled = (m.facts.graph.name for m in self.members if m.facts.dump.label in INPUT_LABELS and self.kernel.names)
        return next(spelled, self.kernel.name)

    @cached_property
    def symbols(self) -> list[str]:
        return list(dict.fromkeys(name for member in self.members for name in member.facts.symbols))
