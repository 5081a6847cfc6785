"""One node's way through a compile: where it appeared, each field that changed, and where it went."""

from ascir_dump.compare.changes import Change
from ascir_dump.compare.graphs import diff_graphs
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.documents.passes import DumpStep, step


def node_history(family: Compile, name: str) -> list[DumpStep]:
    """A step for each dump. Its summary is empty if it did nothing to the node. Renamings are followed."""
    called: dict[CompileDump | None, str | None] = {None: None}
    history = []
    for member in family.members:
        before, named = called[member.parent], member.facts.flow.named
        changes: list[Change] = []
        if member.parent and before and not member.facts.graph.is_subgraph:
            changes = [c for c in diff_graphs(member.parent.facts, member.facts, every_field=True) if c.nodes]
        renamed = next((c.nodes[1] for c in changes if c.kind == "renamed" and c.nodes[0] == before), None)
        earlier = [called[ancestor] for ancestor in member.ancestors]
        now = called[member] = next((n for n in (renamed, *earlier, name) if n and n in named), None)
        changes = [c for c in changes if {before, now} & {*c.nodes}]

        if member.facts.graph.is_subgraph:
            said = "is in this body" if now else ""
        elif now and not before:
            index = named[now][0]
            operands = ", ".join(member.facts.names(member.facts.flow.producers(index)))
            said = f"appears as [{index}] {member.facts.nodes[index].op}({operands})"
        elif before and not now:
            said = _fate(member, before)
        else:
            said = "; ".join([*(change.detail for change in changes), *_allocation(member, now)])
        history.append(step(family, member, said, changes))
    return history


def _allocation(member: CompileDump, name: str | None) -> list[str]:
    if name is None or member.parent is None or member.parent.facts.storage.containers:
        return []
    index = member.facts.flow.named[name][0]
    homes = member.facts.storage.homes
    return [f"{tenant.name} in {home}" for tenant, home in homes.items() if tenant.index == index]


def _fate(member: CompileDump, name: str) -> str:
    assert member.parent
    for child in member.children:
        if child.facts.graph.is_subgraph and name in child.facts.flow.named:
            return f"fused into {child.facts.graph.name.replace('_VfSubgraph_', '_VfNode_')}"
    old, new = member.parent.facts, member.facts
    for use in old.flow.uses(old.flow.named[name][0]):
        reader = old.nodes[use.consumer].name
        if reader in new.flow.named and (edge := new.flow.source(new.flow.named[reader][0], use.input)):
            return f"removed; {reader} now reads {new.nodes[edge.producer].name}"
    return "is no longer in this graph"
