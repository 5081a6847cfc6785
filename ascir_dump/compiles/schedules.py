"""The dumps that must run together with one: the other groups of its schedule result, and the other sub-kernels.

At run time the tiling code picks one result of each sub-kernel, runs all its groups, and picks one candidate in each.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol, TypeVar

from ascir_dump.analysis.arguments import outputs_read_back
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.feasibility import tile_symbols, ub_bytes
from ascir_dump.compiles.compile import Compile, CompileDump
from ascir_dump.expr import Bindings
from ascir_dump.model import Chip, labels
from ascir_dump.model.names import CandidateId, candidate_id, reduce_phase


class _UsesBuffers(Protocol):
    @property
    def reads(self) -> Collection[Hashable]:
        """The buffers that another part must write."""

    @property
    def writes(self) -> Collection[Hashable]: ...


_Part = TypeVar("_Part", bound=_UsesBuffers)


def written_workspaces(facts: Facts) -> set[str]:
    return {node.name for node in facts.nodes if node.op == "Workspace" and node.inputs}


def read_workspaces(facts: Facts) -> set[str]:
    """Names the Workspaces that it reads, and that another graph must write."""
    read = {node.name for index, node in enumerate(facts.nodes) if node.op == "Workspace" and facts.flow.uses(index)}
    return read - written_workspaces(facts) - set(facts.names(outputs_read_back(facts)))


@dataclass(eq=False)
class Group:
    number: int
    candidates: list[CompileDump]

    @property
    def writes(self) -> set[str]:
        return written_workspaces(self.candidates[0].facts)

    @property
    def reads(self) -> set[str]:
        return read_workspaces(self.candidates[0].facts)


@dataclass(eq=False)
class ScheduleResult:
    subkernel: int
    number: int
    groups: list[Group]

    @property
    def uses_workspace(self) -> bool:
        return any(group.writes or group.reads for group in self.groups)

    def writers_of(self, group: Group) -> list[Group]:
        """The groups whose Workspaces it reads."""
        return [other for other in self.groups if other is not group and other.writes & group.reads]

    @property
    def writers_first(self) -> list[Group]:
        """The order in which the groups can run. A cube group is numbered after its readers."""
        return in_running_order(self.groups)


def in_running_order(parts: Iterable[_Part]) -> list[_Part]:
    """Puts the writers of each buffer before its readers. Otherwise, and in a cycle, the order stays."""
    ordered, waiting = [], list(parts)
    while waiting:
        unwritten = {buffer for part in waiting for buffer in part.writes}
        ordered.append(next((part for part in waiting if unwritten.isdisjoint(part.reads)), waiting[0]))
        waiting.remove(ordered[-1])
    return ordered


def schedule_results(compile: Compile) -> list[ScheduleResult]:
    ids = candidate_ids(compile)
    results = []
    for (subkernel, number), finals in groupby(ids, key=lambda dump: (dump.subkernel, ids[dump].result)):
        groups = [Group(group, list(dumps)) for group, dumps in groupby(finals, key=lambda dump: ids[dump].group)]
        results.append(ScheduleResult(subkernel, number, groups))
    return results


def candidate_ids(compile: Compile) -> dict[CompileDump, CandidateId]:
    """Gives the id of each final dump, in order. For CANN 8.5 they follow from the tree and the order of the files."""
    named = {dump: found for dump in compile.finals if (found := candidate_id(dump.name))}
    if len(named) == len(compile.finals):
        return named
    ids: dict[CompileDump, CandidateId] = {}
    for before, dump in zip([None, *compile.finals], compile.finals, strict=False):
        if before is None or not compile.is_tree:
            ids[dump] = CandidateId(len(ids), 0, 0)
        elif group_of(before) is group_of(dump):
            ids[dump] = ids[before]._replace(candidate=ids[before].candidate + 1)
        elif _run_together(before, dump):
            ids[dump] = CandidateId(ids[before].result, ids[before].group + 1, 0)
        else:
            ids[dump] = CandidateId(ids[before].result + 1, 0, 0)
    return ids


def group_of(dump: CompileDump) -> CompileDump | None:
    """Finds the dump's BeforeAutoSchedule ancestor, or the dump itself if it is one."""
    return next((d for d in (dump, *dump.ancestors) if d.label == labels.GROUP), None)


def _run_together(first: CompileDump, second: CompileDump) -> bool:
    """Whether two groups that follow each other belong to one result: the two phases, or two pieces of one graph."""
    if reduce_phase(first.name) or reduce_phase(second.name):
        return (reduce_phase(first.name), reduce_phase(second.name)) == (1, 2)
    a, b = group_of(first), group_of(second)
    return bool(a and b and a.parent is b.parent and a.name != b.name)


def can_run(results: list[ScheduleResult], usable: Callable[[CompileDump], bool]) -> bool:
    """Whether each sub-kernel has a result in which each group has a usable candidate."""
    runs = {result.subkernel: False for result in results}
    for result in results:
        runs[result.subkernel] |= all(any(map(usable, group.candidates)) for group in result.groups)
    return all(runs.values())


def passed_over(compile: Compile, bindings: Bindings, chips: list[Chip]) -> dict[CompileDump, set[str]]:
    """The candidates that are too large at this shape, with the archs on which the tiling code has others that fit.

    One whose own file or tile sizes the user gave is meant to run, and is not among them.
    """
    if not (compile.is_tree and compile.files.is_folder):
        return {}
    needs = {dump: ub_bytes(dump.facts, bindings) or 0 for dump in compile.finals}
    found: dict[CompileDump, set[str]] = {}
    for chip in chips:
        fitting = {dump for dump, needed in needs.items() if needed <= chip.ub_bytes}
        if len(fitting) < len(needs) and can_run(schedule_results(compile), fitting.__contains__):
            for dump in needs.keys() - fitting:
                if not dump.facts.budget.total.symbols.intersection(tile_symbols(dump.facts), bindings):
                    found.setdefault(dump, set()).add(chip.arch)
    return found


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
        if its := next((group for group in result.groups if any(final in finals for final in group.candidates)), None):
            members = [dump if group is its else group.candidates[0] for group in result.writers_first]
            if set().union(*(read_workspaces(member.facts) for member in members)) <= _written(compile, members):
                return members
    return [*_writers(compile, dump, [dump]), dump]


def _written(compile: Compile, members: list[CompileDump]) -> set[str]:
    """Names the Workspaces that the members, or another sub-kernel, write."""
    others = [dump for dump in compile.dumps if dump.subkernel != members[0].subkernel]
    return {name for dump in members + others for name in written_workspaces(dump.facts)}


def _writers(compile: Compile, dump: CompileDump, taken: list[CompileDump]) -> list[CompileDump]:
    """Finds the latest group that writes each Workspace that it reads, where no final candidate tells which."""
    found: list[CompileDump] = []
    for name in sorted(read_workspaces(dump.facts)):
        groups = (d for d in reversed(compile.dumps) if d.subkernel == dump.subkernel and is_group(d))
        writer = next((d for d in groups if name in written_workspaces(d.facts)), None)
        if writer and writer not in taken + found:
            found += [*_writers(compile, writer, [*taken, *found, writer]), writer]
    return found


def whole_kernel(compile: Compile, dumps: Sequence[CompileDump]) -> list[CompileDump]:
    """Adds to these dumps the groups that run with them, and the first graph of each other sub-kernel."""
    members = list(dumps)
    for dump in dumps:
        taken = {group_of(member) or member for member in members}
        if sum(other.subkernel == dump.subkernel for other in dumps) == 1:
            members += [other for other in groups_run_with(compile, dump) if (group_of(other) or other) not in taken]
    others = compile.roots if len(compile.files.graphs) > 1 else []
    return members + [root for root in others if all(root.subkernel != member.subkernel for member in members)]
