"""Compare the storage of two graphs. Ids mean nothing by themselves: what counts is who shares one."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ascir_dump.analysis.bindings import at_smallest
from ascir_dump.analysis.facts import Facts
from ascir_dump.compare.axes import same_size
from ascir_dump.compare.changes import Changes, Difference, changed
from ascir_dump.model import Mem, Node, Stage, TmpBuffer
from ascir_dump.words import count, listing


class _Link(NamedTuple):
    """A stored tensor or scratch space, and its id in each graph."""

    node: str
    name: str
    old: Hashable
    new: Hashable


def compare_storage(a: Facts, b: Facts, pairs: dict[int, int], changes: Changes) -> None:
    if (a.stage == Stage.ALLOCATED) != (b.stage == Stage.ALLOCATED):
        allocated, word = (b, "allocated") if b.stage == Stage.ALLOCATED else (a, "no longer allocated")
        storage = allocated.storage
        containers = f"{count(len(storage.queues), 'queue')}, {count(len(storage.buffers), 'buffer')}"
        changes.add(Difference("allocated", f"{word} ({containers})", str(a.stage), str(b.stage)))
        return

    derived = {*a.graph.derived, *b.graph.derived}
    homes: list[_Link] = []
    slots: list[_Link] = []
    variables: list[_Link] = []
    for old_index, new_index in pairs.items():
        old, new = a.nodes[old_index], b.nodes[new_index]
        for port, (x, y) in enumerate(zip(old.outputs, new.outputs, strict=False)):
            name = new.output_name(port)
            for difference in _differences(x.mem, y.mem, "buf_num" not in derived):
                changes.add(difference, new.name)
            if x.mem and y.mem and None not in (x.mem.tensor_id, y.mem.tensor_id):
                variables.append(_Link(new.name, name, x.mem.tensor_id, y.mem.tensor_id))
            was, now = a.storage.tensors.get((old_index, port)), b.storage.tensors.get((new_index, port))
            if was and now:
                homes.append(_Link(new.name, name, str(a.storage.homes[was]), str(b.storage.homes[now])))
                if x.mem and y.mem and ((x.mem.queue and y.mem.queue) or None not in (x.mem.reuse_id, y.mem.reuse_id)):
                    groups = (was.group, now.group) if x.mem.queue else (x.mem.reuse_id, y.mem.reuse_id)
                    slots.append(_Link(new.name, name, (homes[-1].old, groups[0]), (homes[-1].new, groups[1])))
        if "tmp_buffers" not in a.graph.unrecorded + b.graph.unrecorded:
            homes += _compare_scratch(old, new, changes)

    regrouped = _compare_groups(homes, "{}", changes)
    _compare_groups([link for link in slots if link.name not in regrouped], "a slot", changes)
    _compare_groups(variables, "a tensor id", changes)
    if changes and b.stage == Stage.ALLOCATED:
        _compare_totals(a, b, changes)


def _home(mem: Mem | None) -> str:
    home = mem and (mem.queue or mem.buffer)
    return f"{'an unassigned' if home.id < 0 else 'a'} {type(home).__name__.lower()}" if home else "no queue or buffer"


def _differences(old: Mem | None, new: Mem | None, buf_nums: bool) -> Iterator[Difference]:
    """Yields how a tensor's storage differs. One with no `mem` may be in global memory: plain dumps omit that."""
    if _home(old) != _home(new):
        yield changed("storage", "", f"in {_home(old)}", f"in {_home(new)}")
    if not (old and new):
        return
    fields: list[tuple[str, object, object]] = [
        ("position", old.position.upper(), new.position.upper()),
        ("has a tensor id", old.tensor_id is not None, new.tensor_id is not None),
    ]
    if old.contained == new.contained:
        fields.append(("memory", old.memory.upper(), new.memory.upper()))
    if old.queue and new.queue:
        fields.append(("depth", old.queue.depth, new.queue.depth))
        if buf_nums and None not in (old.queue.buf_num, new.queue.buf_num):
            fields.append(("buf_num", old.queue.buf_num, new.queue.buf_num))
    yield from (changed("storage", field, was, now) for field, was, now in fields if was != now)


def _compare_scratch(old: Node, new: Node, changes: Changes) -> list[_Link]:
    def sizes(tmps: tuple[TmpBuffer, ...]) -> str:
        return ", ".join(tmp.size.formula.text for tmp in tmps) or "none"

    pairs = list(zip(old.tmp_buffers, new.tmp_buffers, strict=False))
    if len(old.tmp_buffers) != len(new.tmp_buffers) or not all(same_size(x.size, y.size) for x, y in pairs):
        changes.add(changed("scratch", "scratch bytes", sizes(old.tmp_buffers), sizes(new.tmp_buffers)), new.name)
    links = []
    for port, (x, y) in enumerate(pairs):
        if None not in (x.life_cycle, y.life_cycle) and x.life_cycle != y.life_cycle:
            changes.add(changed("scratch", "scratch life_cycle", x.life_cycle, y.life_cycle), new.name)
        if x.id is not None and y.id is not None:
            if (x.id < 0) != (y.id < 0):
                detail = f"scratch is {'no longer' if y.id < 0 else 'now'} allocated"
                changes.add(Difference("scratch", detail, str(x.id), str(y.id)), new.name)
            elif x.id >= 0:
                links.append(_Link(new.name, f"{new.name}.tmpbuf[{port}]", f"buffer {x.id}", f"buffer {y.id}"))
    return links


def _compare_groups(links: list[_Link], what: str, changes: Changes) -> set[str]:
    """Says which groups were cut up or put together, and gives the names of all that were in one."""
    touched: set[str] = set()
    for verb, pairs in (
        ("now", [(link.new, link.old, link) for link in links]),
        ("no longer", [(link.old, link.new, link) for link in links]),
    ):
        groups: dict[Hashable, dict[Hashable, list[_Link]]] = {}
        for here, there, link in pairs:
            groups.setdefault(here, {}).setdefault(there, []).append(link)
        for here, parts in groups.items():
            if len(parts) > 1:
                largest, *smaller = sorted(parts.values(), key=len, reverse=True)
                few = [link for part in smaller for link in part]
                subject, others = (listing((link.name for link in group), 3) for group in (few, largest))
                text = f"{subject} {verb} {'shares' if len(few) == 1 else 'share'} {what.format(here)} with {others}"
                changes.add(Difference("sharing", text), *(link.node for link in few + largest), whole=True)
                touched.update(link.name for link in few + largest)
    return touched


def _compare_totals(a: Facts, b: Facts, changes: Changes) -> None:
    old, new = a.budget.total, b.budget.total
    was, now = at_smallest(old), at_smallest(new)
    if old == new or was is None or now is None:
        return
    parts = []
    if was != now:
        at = " at the smallest tile" if old.symbols or new.symbols else ""
        parts.append(f"{was:,} B → {now:,} B ({now - was:+,}){at}")
    if (new - old).symbols and len((new - old).text) <= 80:
        parts.append(f"changes by {new - old}")
    detail = ", and in general ".join(parts) or "is the same at the smallest tile, but its formula changed"
    changes.add(Difference("ub", f"UB {detail}", str(was), str(now)))
