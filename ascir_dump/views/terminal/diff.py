"""`diff`: the changes between two graphs, or between two compiles from the stage at which they first differ."""

from collections import Counter
from itertools import groupby, islice
from os.path import basename

from ascir_dump.compare.changes import Change, summary
from ascir_dump.documents.diff import DiffDocument, KernelDiff
from ascir_dump.model.names import dump_name, owner_name, short_hash
from ascir_dump.views.terminal.coverage import left_out, skipped_lines
from ascir_dump.views.terminal.tables import paragraphs
from ascir_dump.words import count, listing

_SIGNS = {"added": "+", "removed": "-", "axis-added": "+", "axis-removed": "-", "only-in-b": "+", "only-in-a": "-"}
_MOST_CANDIDATES = 4


def _line(change: Change) -> str:
    return f"  {_SIGNS.get(change.kind, '~')} {change.message}"


def _by_pair(changes: list[Change]) -> list[list[Change]]:
    return [list(group) for _, group in groupby(changes, key=lambda c: (c.file_a, c.file_b, c.graph))]


def _no_differences(diff: DiffDocument) -> str:
    pairs = f" in {diff.compared} pairs of graphs" if diff.compared != 1 else ""
    return "; ".join([f"No differences{pairs}", *left_out(diff.unreadable, diff.skipped)]) + "."


def file_diff_lines(diff: DiffDocument) -> list[str]:
    parts = [[f"Graph: {group[0].graph}", *map(_line, group)] for group in _by_pair(diff.changes)]
    return paragraphs(parts) or [_no_differences(diff)]


def folder_diff_lines(diff: DiffDocument, width: int) -> list[str]:
    """Leads with what two models come to, and then shows each kernel that changed."""
    from ascir_dump.views.terminal.models import model_lines  # which a diff of two graphs can do without

    lead = model_lines(diff.models, width) if diff.models else []
    if not diff.changes:
        same = "The kernels' graphs are the same." if diff.differs else _no_differences(diff)
        return paragraphs([lead, skipped_lines(diff.skipped), [same]])
    if lead:  # which has told the errors
        kernels = [kernel.model_copy(update={"new_errors": [], "fixed_errors": []}) for kernel in diff.kernels]
        diff = diff.model_copy(update={"kernels": kernels})
    return paragraphs([lead, _kernels(diff)])


def _kernels(diff: DiffDocument) -> list[str]:
    """Shows one changed kernel in full. Of many, it shows the first stage of each that differs, in short."""
    changed = sum(kernel.status == "changed" for kernel in diff.kernels)
    parts, changes = [[_overview(diff)]], iter(diff.changes)
    for kernel in diff.kernels:
        own = list(islice(changes, kernel.change_count))
        if kernel.status == "changed":
            groups = _by_pair(own)
            if changed == 1:
                parts += [_kernel(kernel), *_stages(groups, kernel)]
            else:
                parts.append([*_kernel(kernel), f"  First difference in {_file(own[0])}: {_in_short(groups[0])}"])
    alone = [kernel for kernel in diff.kernels if kernel.status in ("only-in-a", "only-in-b")]
    parts.append(
        [line for k in alone for line in (f"Only in {k.status[-1].upper()}: {short_hash(k.kernel)}", *_errors(k))]
    )
    hint = ["--kernel NAME shows one kernel's changes in full."] if changed > 1 else []
    return paragraphs([*parts, skipped_lines(diff.skipped) + hint])


def _overview(diff: DiffDocument) -> str:
    statuses = Counter(kernel.status for kernel in diff.kernels)
    paired = statuses["changed"] + statuses["same"]
    clauses = [f"{statuses['changed']} of {count(paired, 'kernel')} changed" if paired else "No kernel is in both"]
    if statuses["only-in-a"]:
        clauses.append(f"{statuses['only-in-a']} only in A")
    if statuses["only-in-b"]:
        clauses.append(f"{statuses['only-in-b']} only in B")
    if new := sum(len(kernel.new_errors) for kernel in diff.kernels):
        clauses.append(count(new, "new error"))
    if fixed := sum(len(kernel.fixed_errors) for kernel in diff.kernels):
        clauses.append(f"{count(fixed, 'error')} fixed")
    return "; ".join(clauses + left_out(diff.unreadable, diff.skipped)) + "."


def _errors(kernel: KernelDiff) -> list[str]:
    new = [f"  ✗ new error[{error.rule}]: {error.message}" for error in kernel.new_errors]
    return new + [f"  fixed error[{error.rule}]: {error.message}" for error in kernel.fixed_errors]


def _kernel(kernel: KernelDiff) -> list[str]:
    renamed = f" ({short_hash(kernel.kernel_a or '')} in A)" if kernel.kernel_a != kernel.kernel else ""
    lines = [f"Kernel {short_hash(kernel.kernel)}{renamed}", *_errors(kernel)]
    if kernel.gained:
        lines.append(f"  candidates gained: {listing(kernel.gained)}")
    if kernel.lost:
        lines.append(f"  candidates lost: {listing(kernel.lost)}")
    for ub in kernel.ub[:_MOST_CANDIDATES]:
        change = f"{ub.before:,} B → {ub.after:,} B ({ub.after - ub.before:+,})"
        lines.append(f"  UB of {ub.candidate} at the smallest tile: {change}")
    if len(kernel.ub) > _MOST_CANDIDATES:
        lines.append(f"  and the UB of {count(len(kernel.ub) - _MOST_CANDIDATES, 'more candidate')} changed")
    return lines


def _stages(groups: list[list[Change]], kernel: KernelDiff) -> list[list[str]]:
    """Shows the first stage that differs, with its bodies. Each later one gets a line."""
    first = [group for group in groups if _stage(group[0]) == _stage(groups[0][0])]
    later = [group for group in groups if _stage(group[0]) != _stage(groups[0][0])]
    parts = []
    for group in first:
        files = [f"  {side}: {file}" for side, file in (("A", group[0].file_a), ("B", group[0].file_b)) if file]
        heading = "First difference" if group is first[0] else "At the same stage"
        parts.append([f"{heading} in {_file(group[0])}", *files, *map(_line, group)])
    lines = [f"  {_sign(group)} {_file(group[0])}: {_in_short(group)}" for group in later]
    if kernel.inherited:
        lines.append(f"  {count(kernel.inherited, 'more dump differs', 'more dumps differ')} only as earlier ones do")
    return [*parts, ["Later", *lines] if lines else []]


def _is_alone(group: list[Change]) -> bool:
    return group[0].kind in ("only-in-a", "only-in-b")


def _sign(group: list[Change]) -> str:
    return _SIGNS[group[0].kind] if _is_alone(group) else "~"


def _in_short(group: list[Change]) -> str:
    return f"only in {'B' if group[0].file_b else 'A'}" if _is_alone(group) else summary(group)


def _file(change: Change) -> str:
    return basename(change.file_b or change.file_a or "")


def _stage(change: Change) -> tuple[int | None, str]:
    """Gives a key that a candidate shares with its bodies, which are written with it."""
    name = dump_name(_file(change))
    return name and name.seq, owner_name(change.graph or "")
