"""One node's way through a compile: where it appeared, each field that changed, and where it went."""

from contextlib import suppress
from functools import partial

from ascir_dump.analysis.lookup import find_name
from ascir_dump.compare.changes import Change
from ascir_dump.compare.graphs import diff_matched
from ascir_dump.compare.matching import Matching
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.documents.passes import DumpStep, PassesDocument, step
from ascir_dump.documents.request import Request
from ascir_dump.errors import InputError
from ascir_dump.words import listing


def history_document(request: Request, query: str) -> PassesDocument:
    parts = request.gather(partial(_histories, query=query))
    names = (name for histories in parts for name in histories)
    name = find_name(query, names) if parts else None
    dumps = [step for histories in parts for step in histories.get(name or "", ())]
    return PassesDocument(node=name, dumps=dumps, kernels=[], **request.coverage)


def _histories(compile: Compile, query: str) -> dict[str, list[DumpStep]]:
    """Every node's name, with its history if this kernel alone would take the query to mean it."""
    histories: dict[str, list[DumpStep]] = {node.name: [] for dump in compile.dumps for node in dump.facts.nodes}
    with suppress(InputError):
        name = find_name(query, histories)
        histories[name] = node_history(compile, name)
    return histories


def node_history(compile: Compile, name: str) -> list[DumpStep]:
    """A step for each dump. Its summary is empty if it did nothing to the node. Renamings and copies are followed."""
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
