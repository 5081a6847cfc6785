"""`passes`: a kernel's family tree and candidates, or a line for each of many kernels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from os.path import basename

from ascir_dump.documents.passes import DumpStep, KernelPasses
from ascir_dump.model.labels import SUBGRAPH
from ascir_dump.model.names import dump_name, kernel_stem, normal_name
from ascir_dump.views.terminal.check import tally
from ascir_dump.views.terminal.memory import CANDIDATE_KEY, SMALLEST, candidate_table
from ascir_dump.views.terminal.tables import number, table
from ascir_dump.words import clip, count, listing


def title(step: DumpStep) -> str:
    """`00007 AfterDoTiling 0_B0Y0`: the counter finds the file, and the kernel's name goes without saying."""
    name = dump_name(basename(step.file))
    if name is None:
        return f"{basename(step.file)} {step.graph}"
    graph, kernel = normal_name(step.graph), kernel_stem(step.kernel)
    suffix = "" if normal_name(step.kernel) == graph else graph.removeprefix(kernel).lstrip("_")
    if step.stage == SUBGRAPH:
        return f"{name.seq:05} {suffix[suffix.rfind('VfSubgraph') :]}"
    return f"{name.seq:05} {step.stage} {'group ' * suffix.isdigit()}{clip(suffix, 60)}".rstrip()


def tree_lines(steps: Sequence[DumpStep], kernel: KernelPasses | None = None) -> list[str]:
    """A step that says nothing is folded into the one above it. With `kernel`, its faults are marked."""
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
        """An only child continues in its parent's column."""
        while rows:
            for position, row in enumerate(rows):
                alone, last = len(rows) == 1 or top, position == len(rows) - 1
                head, below = ("", "") if alone else ("└─ ", "   ") if last else ("├─ ", "│  ")
                step = steps[row]
                yield f"{trunk}{head}{title(step)}: {step.summary or 'no change'}"
                yield from (f"{trunk}{below}  {mark}" for mark in marks.get((step.file, step.graph), ()))
                if kernel and row in folded:
                    stages = (" ".join(title(same).split()[:2]) for same in folded[row])
                    yield f"{trunk}{below}  # unchanged in {listing(stages, 3)}"
                if not last:
                    yield from draw(children.get(row, []), trunk + below)
            trunk, rows, top = trunk + below, children.get(row, []), False

    return list(draw(children.get(None, []), "  ", top=True))


def _findings(kernel: KernelPasses) -> str:
    found = tally(kernel.faults) or ["no findings"]
    return ", ".join(found + [f"{kernel.unchecked} unchecked"] * bool(kernel.unchecked))


def kernel_lines(kernel: KernelPasses, steps: Sequence[DumpStep]) -> list[str]:
    lines = [f"Kernel {kernel.name}: {count(kernel.dumps, 'dump')}, {_findings(kernel)}", f"  --> {kernel.folder}", ""]
    lines += [*tree_lines(steps, kernel), ""]
    if not kernel.candidates:
        return [*lines, "No final candidate: the compile did not get that far, or its dumps are not here."]
    lines += ["Candidates", *candidate_table(kernel.candidates)]
    lines += [f"  dropped: {title(step)}" for step in steps if step.file in kernel.dropped]
    lines.append(f"  {CANDIDATE_KEY}")
    return lines + [f"  {SMALLEST}"] * any(candidate.total_formula for candidate in kernel.candidates)


def overview_lines(kernels: Sequence[KernelPasses]) -> list[str]:
    names = Counter(kernel.name for kernel in kernels)
    rows = [["kernel", "dumps", "candidates", "most UB*", "findings", "folder"]]
    for kernel in kernels:
        sizes = [candidate.smallest_total_bytes for candidate in kernel.candidates]
        most = "" if not sizes else number(None if None in sizes else max(size or 0 for size in sizes))
        folder = kernel.folder if names[kernel.name] > 1 else ""
        rows.append([kernel.name, str(kernel.dumps), str(len(sizes)), most, _findings(kernel), folder])
    return [*table(rows, right=(1, 2, 3), indent=""), "", SMALLEST, f"{len(kernels)} kernels. --kernel NAME opens one."]
