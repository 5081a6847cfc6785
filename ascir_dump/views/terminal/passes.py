"""`passes`: a kernel's family tree and candidates, or a line for each of many kernels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from ascir_dump.documents.passes import DumpStep, KernelPasses, PassesDocument
from ascir_dump.model.names import short_hash
from ascir_dump.views.terminal.check import tally
from ascir_dump.views.terminal.memory import CANDIDATE_KEY, SMALLEST, candidate_table
from ascir_dump.views.terminal.tables import number, paragraphs, table
from ascir_dump.words import clip, count, listing


def tree_lines(steps: Sequence[DumpStep], kernel: KernelPasses | None = None) -> list[str]:
    """Draws the tree of steps, with the faults of `kernel`. A step that says nothing is folded into the one above."""
    marks: dict[tuple[str, str], list[str]] = {}
    for fault in kernel.faults if kernel else ():
        mark = (
            f"{'✗' if fault.severity == 'error' else '⚠'} {fault.severity}[{fault.first.rule}]: {fault.first.message}"
        )
        marks.setdefault((fault.first.file, fault.first.graph), []).append(mark)

    shown_as: dict[str | None, int | None] = {None: None}  # file: the row that stands for it
    children: dict[int | None, list[int]] = {}
    folded: dict[int | None, list[DumpStep]] = {}
    for row, step in enumerate(steps):
        above = shown_as.get(step.parent)
        if step.summary or (step.file, step.graph) in marks:
            children.setdefault(above, []).append(row)
            shown_as[step.file] = row
        else:
            folded.setdefault(above, []).append(step)
            shown_as[step.file] = above

    def draw(rows: list[int], trunk: str, top: bool = False) -> Iterator[str]:
        """Draws these rows and all below them. An only child continues in its parent's column."""
        while rows:
            for position, row in enumerate(rows):
                alone, last = len(rows) == 1 or top, position == len(rows) - 1
                head, below = ("", "") if alone else ("└─ ", "   ") if last else ("├─ ", "│  ")
                step = steps[row]
                tiling = f" ({step.tiling})" if step.tiling else ""
                yield f"{trunk}{head}{step.title}{tiling}: {step.summary or 'no change'}"
                yield from (f"{trunk}{below}  {mark}" for mark in marks.get((step.file, step.graph), ()))
                if kernel and row in folded:
                    stages = (" ".join(same.title.split()[:2]) for same in folded[row])
                    yield f"{trunk}{below}  # unchanged in {listing(stages, 3)}"
                if not last:
                    yield from draw(children.get(row, []), trunk + below)
            trunk, rows, top = trunk + below, children.get(row, []), False

    return list(draw(children.get(None, []), "  ", top=True))


def _findings(kernel: KernelPasses) -> str:
    found = tally(kernel.faults) or ["no findings"]
    return ", ".join([*found, f"{kernel.unchecked} unchecked"] if kernel.unchecked else found)


def kernel_lines(kernel: KernelPasses, steps: Sequence[DumpStep], limit: int | None) -> list[str]:
    folder = clip(kernel.folder, limit - 6) if limit else kernel.folder
    lines = [f"Kernel {kernel.name}: {count(kernel.dumps, 'dump')}, {_findings(kernel)}", f"  --> {folder}", ""]
    if kernel.forced:
        lines += ["A failure wrote these dumps, with the debug flag off. They are no history of passes.", ""]
    lines += [*tree_lines(steps, kernel), ""]
    if not kernel.candidates:
        return [*lines, "No final candidate: the compile did not get that far, or its dumps are not here."]
    lines += ["Candidates", *candidate_table(kernel.candidates, limit)]
    lines += [f"  dropped: {step.title}" for step in steps if step.file in kernel.dropped]
    lines.append(f"  {CANDIDATE_KEY}")
    if any(candidate.total_formula for candidate in kernel.candidates):
        lines.append(f"  {SMALLEST}")
    return lines


def overview_lines(kernels: Sequence[KernelPasses], limit: int | None) -> list[str]:
    names = Counter(kernel.name for kernel in kernels)
    rows = [["kernel", "dumps", "candidates", "most UB*", "findings", "folder"]]
    for kernel in kernels:
        sizes = [candidate.smallest_total_bytes for candidate in kernel.candidates]
        most = "" if not sizes else number(None if None in sizes else max(size or 0 for size in sizes))
        folder = kernel.folder if names[kernel.name] > 1 else ""
        rows.append(
            [
                short_hash(kernel.name) if limit else kernel.name,
                str(kernel.dumps),
                str(len(sizes)),
                most,
                _findings(kernel),
                folder,
            ]
        )
    return [*table(rows, right=(1, 2, 3), indent="", limit=limit), "", SMALLEST]


def history_lines(document: PassesDocument) -> list[str]:
    kernels = groupby(document.dumps, key=lambda step: step.kernel)
    return paragraphs(
        [f"Node {document.node} in kernel {kernel}", *tree_lines(list(steps))] for kernel, steps in kernels
    )


def several_kernels(number: int) -> str:
    return f"{number} kernels. `list` shows what each computes, and --kernel NAME opens one."
