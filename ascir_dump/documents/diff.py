"""The `diff` document, for two files or for two compiles."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from os.path import basename
from typing import Literal, TypeVar

from pydantic import Field

from ascir_dump.analysis.facts import Facts
from ascir_dump.compare.changes import Change
from ascir_dump.compare.graphs import diff_graphs
from ascir_dump.compiles.compile import Compile, CompileDump, Unreadable
from ascir_dump.compiles.kernels import Kernel
from ascir_dump.model.fields import Record
from ascir_dump.model.labels import SUBGRAPH, TRUNK_LABELS
from ascir_dump.model.names import dump_name, kernel_stem, normal_name, without_candidate_id

_T = TypeVar("_T")


class DiffDocument(Record):
    """What `ascir-dump diff --json` prints. For two compiles, the changes start at the stage where they part."""

    format: Literal[1] = 1
    changes: list[Change]
    compared: int = Field(description="The pairs of graphs.")
    inherited: int = Field(0, description="The pairs that differ only as their parents already did.")
    unreadable: list[Unreadable] = []  # noqa: RUF012


def pair_up(
    left: Sequence[_T], right: Sequence[_T], *keys: Callable[[_T], Hashable]
) -> list[tuple[_T | None, _T | None]]:
    """By the first key, and what is left by the next. Items with equal keys pair in order."""
    partner: dict[int, int] = {}
    for key in keys:
        taken = set(partner.values())
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for i, item in enumerate(left):
            if i not in taken:
                waiting[key(item)].append(i)
        for j, item in enumerate(right):
            if j not in partner and (matches := waiting[key(item)]):
                partner[j] = matches.popleft()
    taken = set(partner.values())
    pairs: list[tuple[_T | None, _T | None]] = [
        (left[partner[j]] if j in partner else None, y) for j, y in enumerate(right)
    ]
    return pairs + [(x, None) for i, x in enumerate(left) if i not in taken]


def _changes(a: Facts | None, b: Facts | None, names: bool = True) -> list[Change]:
    either = b or a
    assert either
    if a and b:
        found = [change for change in diff_graphs(a, b) if names or change.kind != "graph"]
    else:
        text = f"{either.graph.name} is only in {'B' if b else 'A'}"
        found = [Change(kind="only-in-b" if b else "only-in-a", nodes=[], message=text, detail=text)]
    place = {"graph": either.graph.name, "file_a": a and a.dump.file, "file_b": b and b.dump.file}
    return [change.model_copy(update=place) for change in found]


def diff_files(a: Sequence[Facts], b: Sequence[Facts]) -> DiffDocument:
    pairs = pair_up(a, b, lambda facts: facts.graph.name, lambda _: len(a) == len(b) == 1 or object())
    changes = [change for pair in pairs for change in _changes(*pair)]
    return DiffDocument(changes=changes, compared=sum(all(pair) for pair in pairs))


def diff_compiles(a: Sequence[Kernel], b: Sequence[Kernel]) -> DiffDocument:
    changes: list[Change] = []
    unreadable: list[Unreadable] = []
    compared = inherited = 0
    for x, y in pair_up(a, b, _place, lambda k: normal_name(k.name), lambda _: len(a) == len(b) == 1 or object()):
        families = [Compile(kernel) for kernel in (x, y) if kernel]
        unreadable += [file for family in families for file in family.unreadable]
        if len(families) == 1 and families[0].members:
            text = f"kernel {families[0].name} is only in {'B' if y else 'A'}"
            changes.append(Change(kind="only-in-b" if y else "only-in-a", nodes=[], message=text, detail=text))
        elif len(families) == 2:
            for paired, found, new in _stages(*families):
                compared += paired
                inherited += bool(found and not new)
                changes += new
    return DiffDocument(changes=changes, compared=compared, inherited=inherited, unreadable=unreadable)


def _place(kernel: Kernel) -> Hashable:
    return normal_name(kernel.name), basename(kernel.folder)


def _is_unreadable(member: CompileDump, other: Compile) -> bool:
    """Whether the other compile has this dump too, but damaged. Then nothing can be said of the pair."""
    names = (dump_name(basename(file)) for file in (member.file, *(problem.file for problem in other.unreadable)))
    own, *damaged = (name[1:] if name else None for name in names)
    return own is not None and own in damaged


def _stages(a: Compile, b: Compile) -> Iterator[tuple[bool, list[Change], list[Change]]]:
    """For each dump in order: whether both have it, how it differs, and what of that is new at this stage."""
    stems = {member: kernel_stem(family.kernel.name) for family in (a, b) for member in family.members}

    def key(member: CompileDump) -> tuple[str, str | None]:
        name, label = normal_name(member.facts.graph.name), member.facts.dump.label
        return "" if label in TRUNK_LABELS else name.removeprefix(stems[member]), label

    def order(pair: tuple[CompileDump | None, CompileDump | None]) -> tuple[int, bool, bool]:
        """A subgraph has its parent's counter. It goes first, as it is the closer look at the same difference."""
        member = pair[1] or pair[0]
        name = dump_name(basename(member.file)) if member else None
        return (name.seq, not all(pair), name.label != SUBGRAPH) if name else (0, False, False)

    known: dict[CompileDump, set[str]] = {}
    pairs = pair_up(a.members, b.members, key, lambda member: (without_candidate_id(key(member)[0]), key(member)[1]))
    for x, y in sorted(pairs, key=order):
        if (x is None and y and _is_unreadable(y, a)) or (y is None and x and _is_unreadable(x, b)):
            continue
        found = _changes(x.facts if x else None, y.facts if y else None, names=False)
        above = next((known[ancestor] for ancestor in y.ancestors if ancestor in known), set()) if y else set()
        if x and y:
            known[y] = {change.message for change in found}
        yield bool(x and y), found, [change for change in found if change.message not in above]
