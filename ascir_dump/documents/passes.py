"""The `passes` document: each kernel's dumps, what each step changed, and the candidates that came of it."""

from typing import Literal

from pydantic import Field

from ascir_dump.compare.changes import Change, summary
from ascir_dump.compare.graphs import diff_graphs
from ascir_dump.compiles.compile import Compile, CompileDump, Unreadable
from ascir_dump.documents.check import CheckDocument, Settings, TracedFault
from ascir_dump.documents.memory import GraphMemory, candidates
from ascir_dump.model.fields import Record
from ascir_dump.words import count, listing


class DumpStep(Record):
    file: str
    kernel: str
    graph: str
    stage: str = Field(description="The label in the file's name; without one, the stage that the content shows.")
    parent: str | None = Field(description="The file that it was made from, or its nearest ancestor that was dumped.")
    summary: str = Field(description="Empty if the step changed nothing. With --node, what it did to that node.")
    changes: list[Change]


class KernelPasses(Record):
    name: str
    folder: str
    dumps: int
    faults: list[TracedFault]
    unchecked: int
    candidates: list[GraphMemory]
    dropped: list[str] = Field(description="The files of the tilings from which no final candidate came.")


class PassesDocument(Record):
    """What `ascir-dump passes --json` prints."""

    format: Literal[1] = 1
    node: str | None = None
    dumps: list[DumpStep]
    kernels: list[KernelPasses]
    unreadable: list[Unreadable]


def kernel_passes(family: Compile, settings: Settings, report: CheckDocument) -> KernelPasses:
    finished = any(member.final for member in family.members)
    tilings = (m for m in family.members if m.facts.dump.label in ("AfterDoTiling", "BeforePartition"))
    return KernelPasses(
        name=family.name,
        folder=family.kernel.folder,
        dumps=len(family.members),
        faults=report.faults,
        unchecked=len(report.unchecked),
        candidates=candidates(family, settings.bindings, settings.target),
        dropped=[m.file for m in tilings if finished and not m.final and not m.children],
    )


def step(family: Compile, member: CompileDump, said: str, changes: list[Change]) -> DumpStep:
    return DumpStep(
        file=member.file,
        kernel=family.name,
        graph=member.facts.graph.name,
        stage=member.facts.dump.label or str(member.facts.stage),
        parent=member.parent.file if member.parent else None,
        summary=said,
        changes=changes,
    )


def steps(family: Compile) -> list[DumpStep]:
    found = []
    for member in family.members:
        facts, changes = member.facts, []
        if facts.graph.is_subgraph:
            body = [node.name for _, node in facts.compute if node.kind not in ("load", "store")]
            said = f"the body of a VectorFunc: {listing(body, 4)}"
        elif member.parent:
            changes = [change for change in diff_graphs(member.parent.facts, facts) if change.kind != "graph"]
            said = summary(changes)
        else:
            said = (
                f"{count(len(facts.nodes), 'node')} over {listing(axis.name for axis in facts.graph.axes) or 'no axes'}"
            )
        if member.unreadable_parent:
            said = f"with the unreadable dump before it: {said or 'no change'}"
        found.append(step(family, member, said, changes))
    return found
