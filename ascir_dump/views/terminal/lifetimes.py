"""The lifetime chart: containers down, node order across. A long graph continues in further bands."""

from ascir_dump.documents.memory.schema import ContainerMemory, GraphMemory
from ascir_dump.views.terminal.tables import flow
from ascir_dump.words import clip

_MOST_NODES = 2000
_MARKS = {
    "●": "written",
    "━": "live",
    "◆": "joins a shared slot",
    "▶": "taken over in place",
    "s": "scratch",
    "┄": "pinned",
    "?": "end not recorded",
    "!": "overlap",
}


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
    lines += ["", *flow((f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in used), width)]
    names = {tenant.node: tenant.node_name for _, container in rows for tenant in container.tenants}
    return [*lines, *flow((f"[{index}] {clip(names[index], 36)}" for index in sorted(names)), width)]


def _track(container: ContainerMemory, length: int) -> list[tuple[str, str]]:
    """For each node, a mark and what fills the way to the next node."""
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
