"""`diff`: the changes between two graphs, or between two compiles from the stage at which they part."""

from itertools import groupby
from os.path import basename

from ascir_dump.compare.changes import Change, summary
from ascir_dump.documents.diff import DiffDocument
from ascir_dump.views.terminal.tables import paragraphs
from ascir_dump.words import count

_SIGNS = {"added": "+", "removed": "-", "axis-added": "+", "axis-removed": "-", "only-in-b": "+", "only-in-a": "-"}


def _line(change: Change) -> str:
    return f"  {_SIGNS.get(change.kind, '~')} {change.message}"


def _by_pair(diff: DiffDocument) -> list[list[Change]]:
    return [list(group) for _, group in groupby(diff.changes, key=lambda c: (c.file_a, c.file_b, c.graph))]


def _none(diff: DiffDocument) -> list[str]:
    return [f"No differences{f' in {diff.compared} pairs of graphs' if diff.compared != 1 else ''}."]


def file_diff_lines(diff: DiffDocument) -> list[str]:
    return paragraphs([f"Graph: {group[0].graph}", *map(_line, group)] for group in _by_pair(diff)) or _none(diff)


def folder_diff_lines(diff: DiffDocument) -> list[str]:
    """The first stage that differs is given in full, with the subgraphs of that stage. Each later one gets a line."""
    groups = _by_pair(diff)
    if not groups:
        return _none(diff)
    lead = [group for group in groups if _stage(group[0]) == _stage(groups[0][0])]
    parts = []
    for group in lead:
        files = [f"  {side}: {file}" for side, file in (("A", group[0].file_a), ("B", group[0].file_b)) if file]
        heading = "First difference" if group is lead[0] else "At the same stage"
        parts.append([f"{heading} in {_file(group[0])}" if files else heading, *files, *map(_line, group)])
    later: list[str] = []
    for group in (group for group in groups if not any(group is first for first in lead)):
        whole = group[0].kind.startswith("only-in")
        if group[0].graph is None:
            later += map(_line, group)
        else:
            said = f"only in {group[0].kind[-1].upper()}" if whole else summary(group)
            later.append(f"  {_SIGNS[group[0].kind] if whole else '~'} {_file(group[0])}: {said}")
    if diff.inherited:
        later.append(f"  {count(diff.inherited, 'more dump differs', 'more dumps differ')} only as earlier ones do")
    return paragraphs([*parts, ["Later", *later] if later else []])


def _file(change: Change) -> str:
    return basename(change.file_b or change.file_a or "")


def _stage(change: Change) -> tuple[str, str]:
    """A candidate and its subgraphs are written at once."""
    counter = _file(change).split("_")[:2]
    return "_".join(counter), (change.graph or "").partition("_VfSubgraph_")[0]
