"""The three views in the compiler's frame, and the shortest of them: VIEW 3, the tenants of each queue and buffer."""

from collections.abc import Iterator
from typing import Literal

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.storage import Container, Tenant
from ascir_dump.model import Stage, Trait, labels
from ascir_dump.views.dump.loops import loop_view
from ascir_dump.views.dump.structure import slots, structure_view
from ascir_dump.views.dump.style import Line, Style

View = Literal["loops", "structure", "memory"]

_TITLES: dict[View, str] = {"loops": "Loop Execution", "structure": "Graph Structure", "memory": "Memory Layout"}


def layout_view(facts: Facts, style: Style) -> Iterator[Line]:
    def listed(containers: list[Container]) -> list[tuple[Container, list[Tenant]]]:
        pairs = [(container, [t for t in container.tenants if shown(t)]) for container in containers]
        return [pair for pair in pairs if pair[1]]

    def shown(tenant: Tenant) -> bool:
        return not tenant.node.has(Trait.PARAMETER) and (style.every_output or bool(tenant.tmp) or tenant.port == 0)

    def block(heading: str, tenants: list[Tenant]) -> Iterator[Line]:
        yield heading, None
        for tenant in tenants:
            name = tenant.name if style.every_output or tenant.tmp else f"{tenant.node.name}.y"
            yield f"  [{tenant.index}] {name}{f'  # size:{tenant.tmp.size}' if tenant.tmp else ''}", tenant.index
        yield "", None

    storage = facts.storage
    queues, buffers = listed(storage.queues), listed(storage.buffers)
    yield from block(f"# Queues ({len(queues)} queues)", [])
    for queue, tenants in queues:
        heading = _queue_heading(queue if style.queue_headings else Container("queue", queue.id, tenants[:1]))
        yield from block(heading, sorted(tenants, key=_reuse_id))
    unplaced = ", and scratch space whose buffers are not recorded" if storage.unplaced_scratch else ""
    yield from block(f"# Buffers ({len(buffers)} buffers{unplaced})", [])
    for buffer, tenants in buffers:
        yield from block(f"Buffer {buffer.id}:", sorted(tenants, key=lambda tenant: tenant.tmp is not None))
    if storage.unplaced_scratch:
        yield from block("Buffer ?:", storage.unplaced_scratch)


def why_no_memory(facts: Facts) -> str | None:
    """Says why view 3 is empty, if nothing is allocated yet. The view itself stays as the compiler prints it."""
    storage = facts.storage
    if facts.stage == Stage.ALLOCATED or facts.graph.is_subgraph or storage.queues or storage.buffers:
        return None
    return f"view 3 is empty, as nothing is allocated yet. The compiler's {labels.FINAL} dumps have queues and buffers"


def _reuse_id(tenant: Tenant) -> int:
    return -1 if tenant.mem is None or tenant.mem.reuse_id is None else tenant.mem.reuse_id


def _queue_heading(queue: Container) -> str:
    first = queue.tenants[0].mem
    assert first and first.queue
    fields = [f"TPosition::{str(queue.position).upper()}", *slots(queue.buf_num), f"depth={first.queue.depth}"]
    return f"Queue {queue.id} [{', '.join(fields)}]:"


def view_lines(facts: Facts, view: View, style: Style, verbose: bool) -> list[str]:
    """Gives the body of one view."""
    if view == "structure":
        return [text for text, _ in structure_view(facts, style, verbose)]
    return [text for text, _ in (loop_view if view == "loops" else layout_view)(facts, style)]


def dump_lines(facts: Facts, style: Style, verbose: bool) -> list[str]:
    thick, thin = "=" * 80, "-" * 80
    lines = [thick, f"Graph: {facts.graph.name}", thick, ""]
    for number, (view, title) in enumerate(_TITLES.items(), 1):
        if view != "memory" or (verbose and not facts.graph.is_subgraph):
            lines += [thin, f"VIEW {number}: {title}", thin, *view_lines(facts, view, style, verbose), ""]
    lines += [thick, "End of Dump", thick]
    return [*lines, ""] if style.last_line_empty else lines
