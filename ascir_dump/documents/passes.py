"""The `passes` document: each kernel's dumps and candidates, and what each step changed, or did to one node."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from pydantic import Field

from ascir_dump.analysis.bindings import find_name
from ascir_dump.analysis.facts import Facts
from ascir_dump.checks.findings import TracedFault
from ascir_dump.compare.changes import Change, summary
from ascir_dump.compare.graphs import diff_matched
from ascir_dump.compare.matching import Matching
from ascir_dump.compiles import Compile, CompileDump, Kernel, Launch
from ascir_dump.documents.check import CheckDocument, check_launch
from ascir_dump.documents.memory import GraphMemory, candidates
from ascir_dump.documents.request import FolderDocument, Request
from ascir_dump.errors import InputError
from ascir_dump.model import Record, labels
from ascir_dump.model.graph import AxisType
from ascir_dump.words import all_of, count, listing


class DumpStep(Record):
    file: str
    kernel: str
    graph: str
    stage: str = Field(description="The label in the file's name; without one, the stage that the content shows.")
    parent: str | None = Field(description="The file that it was made from, or its nearest ancestor that was dumped.")
    summary: str = Field(description="Empty if the step changed nothing. With --node, what it did to that node.")
    changes: list[Change]
    title: str = Field(description="`00007 AfterDoTiling 0_B0Y0`: the counter finds the file.")
    tiling: str | None = Field(description="An AfterDoTiling dump's tiling, in words.")


class KernelPasses(Record):
    name: str
    folder: str
    dumps: int
    faults: list[TracedFault]
    unchecked: int
    candidates: list[GraphMemory]
    dropped: list[str] = Field(description="The files of the tilings from which no final candidate came.")
    forced: bool = Field(False, description="Whether a failure wrote the dumps, which are then no history.")


class PassesDocument(FolderDocument):
    """What `ascir-dump passes --json` prints."""

    node: str | None = None
    dumps: list[DumpStep]
    kernels: list[KernelPasses]


class Tree(NamedTuple):
    kernel: KernelPasses
    steps: list[DumpStep]


def passes_document(request: Request, with_steps: bool = True) -> tuple[PassesDocument, list[Tree]]:
    """Gives the document, and each kernel with its own steps."""
    trees = request.gather(partial(_tree, with_steps=with_steps), "given")
    dumps = [step for tree in trees for step in tree.steps]
    return PassesDocument(dumps=dumps, kernels=[tree.kernel for tree in trees], **request.coverage), trees


def _tree(kernel: Kernel, with_steps: bool) -> Tree:
    own = kernel_passes(kernel, kernel.usual, check_launch(kernel, kernel.usual))
    return Tree(own, steps(kernel) if with_steps else [])


def kernel_passes(kernel: Kernel, launch: Launch, report: CheckDocument) -> KernelPasses:
    tilings = [dump for dump in kernel.dumps if dump.label in (labels.TILING, labels.LOOPED) and kernel.finals]
    return KernelPasses(
        name=kernel.name,
        folder=kernel.files.folder,
        dumps=len(kernel.dumps),
        faults=report.faults,
        unchecked=report.questions,
        candidates=candidates(kernel, launch),
        dropped=[dump.file for dump in tilings if not dump.final and not dump.children],
        forced=kernel.written_at_failure,
    )


def steps(kernel: Kernel) -> list[DumpStep]:
    found = []
    for dump in kernel.dumps:
        facts, changes = dump.facts, []
        if dump.is_body:
            body = [node.name for _, node in facts.compute if node.kind not in ("load", "store")]
            said = f"the body of a VectorFunc: {listing(body, 4)}"
        elif dump.matching:
            changes = [change for change in diff_matched(dump.matching) if change.kind != "graph"]
            said = summary(changes)
        else:
            axes = listing(axis.name for axis in facts.graph.axes) or "no axes"
            said = f"{count(len(facts.nodes), 'node')} over {axes}"
        if dump.written_at_failure and not dump.is_body:
            said = f"at the failure, {said}"
        if dump.unreadable_parent:
            said = f"with the unreadable dump before it: {said or 'no change'}"
        found.append(step(kernel, dump, said, changes))
    return found


def step(kernel: Compile, dump: CompileDump, said: str, changes: list[Change]) -> DumpStep:
    return DumpStep(
        file=dump.file,
        kernel=kernel.name,
        graph=dump.name,
        stage=dump.label or str(dump.facts.stage),
        parent=dump.parent.file if dump.parent else None,
        summary=said,
        changes=changes,
        title=kernel.title(dump),
        tiling=_tiling_in_words(dump.facts) if dump.label == labels.TILING else None,
    )


def _tiling_in_words(facts: Facts) -> str | None:
    def origins(kind: AxisType) -> str:
        found = {origin for axis in facts.axes.of_type(kind) for origin in facts.axes.origins(axis.name)}
        return all_of(axis.name for axis in facts.graph.axes if axis.name in found)

    # In phase 1 of a multi-core reduce, a merged axis is yet to become the one that is spread over the cores.
    cores, tiles = origins("block_outer") or origins("merged"), origins("tile_inner")
    return ", ".join(f"{verb} {axes}" for verb, axes in (("cores over", cores), ("tiles", tiles)) if axes) or None


def history_document(request: Request, query: str) -> PassesDocument:
    parts = request.gather(partial(_histories, query=query))
    names = (name for histories in parts for name in histories)
    name = find_name(query, names) if parts else None
    dumps = [step for histories in parts for step in histories.get(name or "", ())]
    return PassesDocument(node=name, dumps=dumps, kernels=[], **request.coverage)


def _histories(compile: Compile, query: str) -> dict[str, list[DumpStep]]:
    """Gives every node's name, with a history for the one that the query means in this kernel alone."""
    histories: dict[str, list[DumpStep]] = {node.name: [] for dump in compile.dumps for node in dump.facts.nodes}
    with suppress(InputError):
        name = find_name(query, histories)
        histories[name] = node_history(compile, name)
    return histories


def node_history(compile: Compile, name: str) -> list[DumpStep]:
    """Follows a node through renamings and copies. A step that did nothing to it has an empty summary."""
    followed: dict[CompileDump | None, list[int]] = {None: []}
    known_as = {name}
    history = []
    for dump in compile.dumps:
        before, facts = followed.get(dump.parent, []), dump.facts
        now: list[int] = []
        said, changes = "", []
        if dump.matching and before:
            fates = [dump.matching.fate(old) for old in before]
            now = [new for fate in fates if fate.kind in ("kept", "split") for new in fate.nodes]
            changes = _changes(dump.matching, before, now)
            said = _what_happened(dump.matching, before, now, changes)
        elif dump.is_body:
            said = "is in this body" if any(name in facts.flow.named for name in known_as) else ""
        elif now := facts.flow.named.get(name, [])[:1]:
            operands = ", ".join(facts.names(facts.flow.producers(now[0])))
            said = f"appears as [{now[0]}] {facts.nodes[now[0]].op}({operands})"
        followed[dump] = now
        known_as.update(facts.names(now))
        history.append(step(compile, dump, said, changes))
    return history


def _changes(matching: Matching, before: list[int], now: list[int]) -> list[Change]:
    names = {*matching.a.names(before), *matching.b.names(now)}
    return [change for change in diff_matched(matching, every_field=True) if names.intersection(change.nodes)]


def _what_happened(matching: Matching, before: list[int], now: list[int], changes: list[Change]) -> str:
    if not now:
        return fate_in_words(matching, before[0])
    clauses = [fate_in_words(matching, old) for old in before if matching.fate(old).kind == "split"]
    names = set(matching.b.names(now))
    for change in changes:
        if change.kind != "removed" and not (change.kind == "renamed" and clauses):
            own = change.per_node and len(names) > 1
            clauses.append(change.of_nodes([n for n in change.nodes if n in names]).message if own else change.detail)
    if not matching.a.storage.containers:
        clauses += [
            f"{tenant.name} in {home}" for tenant, home in matching.b.storage.homes.items() if tenant.index in now
        ]
    return "; ".join(clauses)


def fate_in_words(matching: Matching, old: int) -> str:
    fate = matching.fate(old)
    names = matching.b.names(fate.nodes)
    match fate.kind:
        case "kept":
            return f"is now {names[0]}"
        case "split":
            return f"split into {listing(names)}"
        case "fused":
            return f"fused into {names[0]}"
        case "replaced":
            return f"removed; the {matching.b.nodes[fate.nodes[0]].op} {names[0]} takes its place"
        case "removed":
            return f"removed; {names[0]} now reads {names[1]}" if names[1:] else "removed"
    return "is no longer in this graph"
