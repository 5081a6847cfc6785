"""`memory` for one graph, with its chart of lifetimes, and the table of a folder's candidates."""

from collections.abc import Sequence
from itertools import groupby

from ascir_dump.analysis.bindings import set_hint
from ascir_dump.analysis.memory.fit import Fit
from ascir_dump.documents.memory import Capacity, ContainerMemory, GraphMemory, QueueMemory
from ascir_dump.model import TILING_MARGIN
from ascir_dump.views.terminal.tables import cells, flow, graph_heading, number, paragraphs, table
from ascir_dump.words import bindings_text, clip, count, listing

_MOST_NODES = 2000
_LIFETIME_MARKS = {
    "●": "written",
    "━": "live",
    "◆": "joins a shared slot",
    "▶": "taken over in place",
    "s": "scratch",
    "┄": "pinned",
    "?": "end not recorded",
    "!": "overlap",
}
SMALLEST = "* at the smallest tile: every size that is not set is 1."
_MARKS: dict[str | None, str] = {"predicted": "p", "either": "~", "largest": "+"}
_BAR = 24
_WIDEST_FORMULA = 36


def lifetime_chart(memory: GraphMemory, width: int) -> list[str]:
    rows = [(f"queue {q.id}", q) for q in memory.queues] + [(f"buffer {b.id}", b) for b in memory.buffers]
    if not rows:
        return []
    if memory.nodes > _MOST_NODES:
        return ["", f"Lifetimes are drawn for up to {_MOST_NODES:,} nodes; --json has them all."]
    label = max(len(title) for title, _ in rows)
    room = width - label - 4
    cell = max(min(room // memory.nodes, 3), 1)
    band = memory.nodes if memory.nodes * cell <= room else max(room // 10 * 10, 10)
    tracks = [(title, _track(container, memory.nodes)) for title, container in rows]

    lines = ["", "Lifetimes, by node index"]
    for start in range(0, memory.nodes, band):
        stop = min(start + band, memory.nodes)
        step = 1 if cell > len(str(stop - 1)) else 5
        ruler = "".join(str(index).ljust(step * cell) for index in range(start, stop, step))
        lines += [""] if start else []
        lines.append(f"  {'':{label}}  {ruler}".rstrip())
        for title, track in tracks:
            if any(mark != "·" for mark, _ in track[start:stop]):
                drawn = "".join(mark + fill * (cell - 1) for mark, fill in track[start:stop])
                lines.append(f"  {title:{label}}  {drawn}".rstrip())
    used = {mark for _, track in tracks for pair in track for mark in pair}
    lines += ["", *flow((f"{mark} {meaning}" for mark, meaning in _LIFETIME_MARKS.items() if mark in used), width)]
    names = {tenant.node: tenant.node_name for _, container in rows for tenant in container.tenants}
    return [*lines, *flow((f"[{index}] {clip(names[index], 36)}" for index in sorted(names)), width)]


def _track(container: ContainerMemory, length: int) -> list[tuple[str, str]]:
    """Draws a container's row: for each node, a mark and what fills the way to the next node."""
    track = [("·", " ")] * length
    for tenant in container.tenants:
        if tenant.pinned:
            track[tenant.first :] = [("┄", "┄")] * (length - tenant.first)
            break
    busy_until = -1
    for tenant in sorted(container.tenants, key=lambda tenant: tenant.first):
        last = tenant.first if tenant.last is None else tenant.last
        joins = tenant.shares_with not in (None, tenant.name)
        if tenant.in_place_of or (joins and not tenant.scratch):
            start = "▶" if tenant.in_place_of else "◆"
        else:
            start = "!" if tenant.first <= busy_until and not joins else "s" if tenant.scratch else "●"
        line = "s" if tenant.scratch else "━"
        track[tenant.first : last] = [(line, line)] * (last - tenant.first)
        if last >= busy_until:
            track[last] = (line, "?" if tenant.last is None else track[last][1].replace("━", " "))
        track[tenant.first] = (start, track[tenant.first][1])
        busy_until = max(busy_until, last)
    return track


def memory_lines(memory: GraphMemory, width: int) -> list[str]:
    lines = [graph_heading(memory.graph, memory.kernel, memory.file)]
    notes = [f"note: {note}" for note in memory.notes]
    if not memory.allocated:
        return paragraphs([lines + notes, global_memory(memory)])
    if memory.set:
        lines.append(f"at {bindings_text(memory.set)}{' (from the log)' if memory.sizes_from == 'log' else ''}")
    if memory.fit:
        lines += ["", fit_text(memory.fit)]
    lines += ["", *_terms(memory), ""]
    if memory.unbound:
        lines += [f"  {SMALLEST}", f"    For other sizes: {set_hint(memory.unbound)}", ""]
    lines += [_bar(memory, capacity) for capacity in distinct_chips(memory.capacities)]
    if len({capacity.fits for capacity in memory.capacities}) > 1:
        lines.append("  cannot tell: the dump does not name its chip, and --arch would settle it")
    return [*lines, *notes, *lifetime_chart(memory, width)]


def global_memory(memory: GraphMemory) -> list[str]:
    """Tabulates the inputs and outputs, which a graph shows before it has any storage on chip."""
    rows = [["in global memory", "", "", "bytes"]]
    for role, arguments in (("in", memory.inputs), ("out", memory.outputs)):
        rows += [
            [f"{role}{a.index}", clip(a.name, 32), str(a), number(a.bytes.value, a.bytes.formula)] for a in arguments
        ]
    sizes = [argument.bytes.value for argument in memory.inputs + memory.outputs]
    if sizes and None not in sizes:
        rows.append(["total", "", "", number(sum(size or 0 for size in sizes))])
    return table(rows, right=(3,)) if sizes else []


def fit_text(fit: Fit) -> str:
    largest = number(fit.largest, fit.formula)
    return f"Largest {fit.name}: {fit.reason if largest == '?' else f'{largest}, {fit.reason}'}"


def _terms(memory: GraphMemory) -> list[str]:
    """Gives each term of the total a row. A long formula goes on a line of its own."""
    rows = [["", "bytes*" if memory.unbound else "bytes", "slots × bytes", "padding", "sized by"]]
    long_formulas = {}
    for container in (*memory.queues, *memory.buffers):
        formula = container.formula or ""
        if isinstance(container, QueueMemory):
            formula = f"{number(container.slots)} × {_bracketed(number(container.slot_bytes, container.slot_formula))}"
        if len(formula) > _WIDEST_FORMULA:
            long_formulas[len(rows)], formula = formula, ""
        padding = f"{container.padding_bytes:,}" if container.padding_bytes else ""
        sized_by = " or ".join(clip(names, 48) for names in container.sized_by[:3])
        rows.append([container_title(container), number(container.smallest_bytes), formula, padding, sized_by])
    if memory.blocks:
        causes = listing((clip(block.cause, 40) for block in memory.blocks), 2)
        size = sum(block.bytes for block in memory.blocks)
        rows.append(["built-in blocks", number(size), f"{len(memory.blocks)} × {memory.blocks[0].bytes}", "", causes])
    rows += [["reserve", number(extra.bytes), "", "", f"for {extra.cause}"] for extra in memory.reserve]
    padding = "" if memory.padding_bytes is None else number(memory.padding_bytes)
    rows.append(["total", number(memory.smallest_total_bytes), "", padding, ""])
    lines = []
    for position, line in enumerate(table(rows, right=(1, 3))):
        lines += [line, f"      = {long_formulas[position]}"] if position in long_formulas else [line]
    return lines


def _bracketed(formula: str) -> str:
    return f"({formula})" if " + " in formula or " - " in formula else formula


def container_title(container: ContainerMemory) -> str:
    if isinstance(container, QueueMemory):
        return f"queue {container.id} {str(container.position).upper()}"
    scratch = {tenant.scratch for tenant in container.tenants}
    return f"buffer {container.id}{' scratch' if scratch == {True} else ' + scratch' if True in scratch else ''}"


def distinct_chips(capacities: list[Capacity]) -> list[Capacity]:
    """Joins chips that are alike, as they are with --ub-size and no --arch."""
    alike = len(capacities) > 1 and len({capacity.ub_bytes for capacity in capacities}) == 1
    return [capacities[0].model_copy(update={"arch": "UB"})] if alike else capacities


def _bar(memory: GraphMemory, capacity: Capacity) -> str:
    used = memory.smallest_total_bytes
    if used is None:
        return f"  {capacity.arch}  {usage(memory, capacity)}"
    filled = max(min(round(_BAR * used / capacity.ub_bytes), _BAR), int(used > 0))
    return f"  {capacity.arch}  {'█' * filled}{'░' * (_BAR - filled)}  {usage(memory, capacity)}"


def usage(memory: GraphMemory, capacity: Capacity) -> str:
    used, size = memory.smallest_total_bytes, capacity.ub_bytes
    if used is None:
        return f"cannot tell how much of {size:,} B is used"
    if capacity.fits is False:
        outcome = f"does not fit, by {used - size:,} B"
    elif capacity.fits:
        outcome = "fits" if used <= size - TILING_MARGIN else f"fits, but tiling keeps {TILING_MARGIN} B free"
    else:
        outcome = "cannot tell" if memory.incomplete else "fits at the smallest tile"
    return f"{_percent(used, size)} of {size:,} B: {outcome}"


def _percent(used: int, size: int) -> str:
    return "<1%" if 0 < used * 200 <= size else f"{used / size:.0%}"


def verdict(memory: GraphMemory) -> str:
    """Says in a few words how much it uses of each chip that it may be for."""
    used = memory.smallest_total_bytes
    if used is None:
        return "cannot tell"
    shares = ", ".join(f"{_percent(used, c.ub_bytes)} on arch {c.arch}" for c in distinct_chips(memory.capacities))
    over = [capacity.fits is False for capacity in memory.capacities]
    if memory.passed_over:
        return f"{shares}: too large, so not picked"
    if any(over):
        return f"{shares}: {'does not fit' if all(over) else 'cannot tell without --arch'}"
    return f"{shares}: cannot tell" if memory.incomplete else shares


def candidate_table(graphs: Sequence[GraphMemory], limit: int | None) -> list[str]:
    """Tabulates the candidates. In a narrow terminal, the first two headings shrink to their letters."""
    rows = candidate_rows(graphs)
    if limit is not None and max(map(cells, table(rows))) > limit:
        rows[0][:2] = "S", "G"
    return table(rows, right=(3,), limit=limit)


def candidate_rows(graphs: Sequence[GraphMemory]) -> list[list[str]]:
    """Gives the headings and a row for each candidate. Nothing is added up: most of them are alternatives."""
    fitted = next((graph.fit.name for graph in graphs if graph.fit), "")
    rows = [["result", "group", "candidate", "UB bytes ", "", fitted and f"largest {fitted}"]]
    before: tuple[int | None, int | None] = (-1, -1)
    for graph in graphs:
        place = graph.result, graph.group
        name = graph.title
        rows.append(
            [
                f"S{graph.result}" if graph.result not in (None, before[0]) else "",
                f"G{graph.group}" if graph.group is not None and place != before else "",
                clip(name, 48) if graph.candidate is None else f"C{graph.candidate} {clip(name, 48)}",
                number(graph.smallest_total_bytes)
                + ("*" if graph.total_formula else _MARKS.get(graph.sizes_from, " ")),
                verdict(graph),
                _fitted(graph.fit) if graph.fit else "",
            ]
        )
        before = place
    return rows


def _fitted(fit: Fit) -> str:
    return f"{fit.largest:,} ({fit.limited_by})" if fit.largest else fit.formula or fit.reason


CANDIDATE_KEY = "One result (S) is picked at run time. All its groups (G) run, each as one of its candidates (C)."


def _table_of(graph: GraphMemory) -> tuple[str, str, str]:
    """Gives the key of its table. A candidate that a log shows to have run has one of its own."""
    launched = f"what ran by the log, at {bindings_text(graph.set) or 'its constant sizes'}" if graph.chosen else ""
    return graph.kernel, graph.file.rpartition("/")[0], launched


def folder_lines(graphs: Sequence[GraphMemory], limit: int | None) -> list[str]:
    lines = []
    for (kernel, _, launched), members in groupby(graphs, key=_table_of):
        own = list(members)
        if own[0].allocated:
            lines += [f"Kernel {kernel}: {launched or count(len(own), 'candidate')}", *candidate_table(own, limit)]
        else:
            lines.append(f"Kernel {kernel}: no candidate")
            lines += [line for graph in own for line in global_memory(graph)]
        lines += [*(f"  note: {note}" for note in dict.fromkeys(note for graph in own for note in graph.notes)), ""]
    if any(graph.allocated for graph in graphs):
        lines.append(CANDIDATE_KEY)
    if any(graph.sizes_from in _MARKS for graph in graphs):
        lines.append("p at the predicted tiles, + at the largest that fit. `tiling` shows them.")
    if any(graph.sizes_from == "either" for graph in graphs):
        lines.append("~ at the first of the solver's solutions, among which the cost model picks.")
    if unbound := list(dict.fromkeys(name for graph in graphs for name in graph.unbound)):
        lines += [SMALLEST, f"  For other sizes: {set_hint(unbound[:8])}"]
    return lines
