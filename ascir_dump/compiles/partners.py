"""The dumps that must run together with one: the other groups of its schedule result, and the other sub-kernels."""

from collections.abc import Sequence

from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.compiles.schedules import group_of, read_workspaces, schedule_results, written_workspaces
from ascir_dump.model import labels


def is_group(dump: CompileDump) -> bool:
    """Whether it is just one group of a schedule result, and so may write only a part of the outputs."""
    return any(d.label in (*labels.SCHEDULING_LABELS, "phase2graph_construct") for d in (dump, *dump.ancestors))


def groups_run_with(compile: Compile, dump: CompileDump) -> list[CompileDump]:
    """One dump for each group that runs with this one, and itself, writers of Workspaces first.

    Names are not enough, as `K_0` can be dumped twice. So the tree is followed down to a final candidate.
    """
    if not (compile.is_tree and is_group(dump)):
        return [dump]
    finals = dump.finals or (group_of(dump) or dump).finals
    for result in schedule_results(compile):
        if own := next((group for group in result.groups if any(final in finals for final in group.candidates)), None):
            members = [dump if group is own else group.candidates[0] for group in result.writers_first]
            if set().union(*(read_workspaces(member.facts) for member in members)) <= _written(compile, members):
                return members
    return [*_writers(compile, dump, [dump]), dump]


def _written(compile: Compile, members: list[CompileDump]) -> set[str]:
    """By the members, or by another sub-kernel."""
    others = [dump for dump in compile.dumps if dump.subkernel != members[0].subkernel]
    return {name for dump in members + others for name in written_workspaces(dump.facts)}


def _writers(compile: Compile, dump: CompileDump, taken: list[CompileDump]) -> list[CompileDump]:
    """With no final candidate to go by: the latest group that writes each Workspace that it reads."""
    found: list[CompileDump] = []
    for name in sorted(read_workspaces(dump.facts)):
        groups = (d for d in reversed(compile.dumps) if d.subkernel == dump.subkernel and is_group(d))
        writer = next((d for d in groups if name in written_workspaces(d.facts)), None)
        if writer and writer not in taken + found:
            found += [*_writers(compile, writer, [*taken, *found, writer]), writer]
    return found


def whole_kernel(compile: Compile, dumps: Sequence[CompileDump]) -> list[CompileDump]:
    """These dumps, the groups that run with them, and the first graph of each other sub-kernel."""
    members = list(dumps)
    for dump in dumps:
        taken = {group_of(member) or member for member in members}
        if sum(other.subkernel == dump.subkernel for other in dumps) == 1:
            members += [other for other in groups_run_with(compile, dump) if (group_of(other) or other) not in taken]
    others = compile.roots if len(compile.files.graphs) > 1 else []
    return members + [root for root in others if all(root.subkernel != member.subkernel for member in members)]
