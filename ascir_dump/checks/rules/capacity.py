"""Rules about what the chip can hold."""

from ascir_dump.analysis.bindings import at_smallest
from ascir_dump.analysis.memory.fit import Row, least_bytes_per_element, longest_row, whole_rows
from ascir_dump.analysis.memory.row_plan import planned_bytes
from ascir_dump.analysis.memory.ub_bytes import SMALLEST_SCRATCH, elements
from ascir_dump.checks.rule import INPUT, RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles import Finding
from ascir_dump.expr import substitute
from ascir_dump.model import Chip, Stage
from ascir_dump.model.chips import wrong_arch
from ascir_dump.words import bindings_text, listing

_MOST_ELEMENTS = 65_536
_PLAN_MAY_LACK = 4
"""The bytes for each element of a row by which a predicted plan can fall short."""


@rule("error", "capacity", since=INPUT, remedy="end the kernel at the reduce, or make the rows shorter")
def row_too_long(context: RuleContext) -> Verdicts:
    """A Softmax, or a reduce whose result is broadcast back, keeps whole rows in the UB, and they cannot fit.

    On 2201 the compiler's memory plan is predicted. Elsewhere only the two slots in which a row arrives and the two in
    which it leaves are counted. A row that comes close by either count is listed as unchecked. A dynamic row is judged
    at the size at which PyTorch traced it. Where the final dumps are at hand, `ub-overflow` judges.

    Bad:  x - Broadcast(Mean(x)), with rows of 16,384 f32
    Good: the same, with rows of 2,048
    """
    for row in () if context.dump.root.finals else whole_rows(context.facts):
        size = context.value(row.length)
        length = (substitute(size, context.traced()) if size.symbols else size).as_int
        if length is None or not row.innermost or row.node not in context.facts.live:
            continue
        least = length * least_bytes_per_element(context.facts, row)
        faults, is_close = {}, False
        for chip in context.chips:
            planned = planned_bytes(context.facts, row, length) if chip.platform == "2201" else None
            is_close |= (planned + _PLAN_MAY_LACK * length if planned else 2 * least) > chip.ub_bytes
            if max(least, planned or 0) > chip.ub_bytes:
                faults[chip] = _long_row(context, row, length, least, planned, chip)
        if faults:
            yield from context.on_chips(f"rows of {length:,} overflow the UB", faults)
            return
        if is_close:
            name = context.nodes[row.node].name
            yield Unsure(f"whether the rows of {length:,} that `{name}` keeps whole fit the UB: only a compile tells")


def _long_row(context: RuleContext, row: Row, length: int, least: int, planned: int | None, chip: Chip) -> Finding[int]:
    traced = "" if context.value(row.length).as_int else ", as PyTorch traced them,"
    if planned:
        longest = (chip.ub_bytes - SMALLEST_SCRATCH) * length // (planned - SMALLEST_SCRATCH)
        needs, fits = f"about {planned:,} B", f"rows of up to about {longest:,} elements fit"
    else:
        needs = f"{least:,} B or more"
        fits = f"no row of more than {chip.ub_bytes * length // least:,} elements fits; other tensors lower that limit"
    may_differ = least <= chip.ub_bytes and context.is_later and not context.failed
    name = context.nodes[row.node].name
    return Finding(
        [row.node],
        f"`{name}` keeps whole rows of {length:,} elements{traced} in the UB, and they do not fit",
        evidence=[f"they need {needs}, and arch {chip.arch} has {chip.ub_bytes:,} B", fits],
        severity="warning" if may_differ else None,  # the plan is that of July 2026
    )


@rule("error", "capacity", since=Stage.ALLOCATED, remedy="tile further, or fuse fewer ops")
def ub_overflow(context: RuleContext) -> Verdicts:
    """The kernel needs more UB than the chip has, at the given `--set` and with every other size at 1.

    With no `--set`, that is the compiler's own test of a candidate. In a folder, a candidate is exempt if the tiling
    code has another to pick at this shape, unless `--set` gives its tile sizes.

    Bad:  two slots of 1,000 × 104 f32 each
    Good: two slots of 64 × 104 f32 each
    """
    budget = context.facts.budget
    needed = at_smallest(context.value(budget.total))
    if needed is None:
        yield Unsure(budget.doubt or "the total has no value at these sizes")
        return
    if note := wrong_arch(context.facts.arch, context.chips):
        yield Unsure(note)
    if context.facts.cube_tiled:
        yield Unsure("the tiles of a cube op are sized by data that no dump holds")
    failing = [chip for chip in context.chips if needed > chip.ub_bytes and chip.arch not in context.passed_over]
    faults = {chip: _overflow(context, needed, chip) for chip in failing}
    yield from context.on_chips(f"{needed:,} B overflow the UB", faults)


def _overflow(context: RuleContext, needed: int, chip: Chip) -> Finding[int]:
    budget = context.facts.budget
    sizes = {cost.container: at_smallest(context.value(cost.bytes)) or 0 for cost in budget.costs}
    largest = sorted(sizes, key=lambda container: -sizes[container])[:4]
    evidence = [f"{c}: {sizes[c]:,} B for {listing((tenant.name for tenant in c.tenants), 3)}" for c in largest]
    if rest := needed - sum(sizes[container] for container in largest):
        evidence.append(f"all else: {rest:,} B")
    first = context.dump.root.facts
    for row in whole_rows(first)[:1] if first.stage == Stage.UNSCHEDULED else ():
        evidence += filter(None, [longest_row(row, [context.facts], chip)])
    given = {name: value for name, value in context.bindings.items() if name in budget.total.symbols}
    where = [bindings_text(given)] if given else []
    if context.value(budget.total).symbols:
        where.append("the smallest tile")
    at = f" at {' and '.join(where)}" if where else ""
    holder = "the chip" if len(context.chips) == 1 else "the largest chip"
    tiles = [axis.size.text for axis in context.facts.axes.of_type("tile_inner") if axis.size.text in context.bindings]
    return Finding(
        [tenant.index for container in largest for tenant in container.tenants],
        f"the kernel needs {needed:,} B of UB{at}, and {holder} has {chip.ub_bytes:,} B",
        help=f"choose a smaller tile: `memory --fit {tiles[0]}` finds the largest that fits" if tiles else None,
        evidence=evidence,
    )


@rule("warning", "capacity", since=Stage.ALLOCATED, remedy="choose a smaller tile")
def oversized_tensor(context: RuleContext) -> Verdicts:
    """One on-chip tensor has more than 65,536 elements.

    The limit is ours, and not the compiler's. A count that is not a constant is skipped, and so is a candidate that
    does not fit and that the tiling code passes over.

    Bad:  a tile of 1,000 × 104 elements
    Good: a tile of 64 × 104 elements
    """
    if context.passed_over:
        return
    large: dict[int, list[int]] = {}
    for tenant in context.facts.storage.tensors.values():
        count = context.value(elements(tenant.node.outputs[tenant.port])).as_int
        if count is not None and count > _MOST_ELEMENTS:
            large.setdefault(count, []).append(tenant.index)
    for count, indexes in large.items():
        alike = [f"so do {listing(context.facts.names(indexes[1:]))}"] if len(indexes) > 1 else []
        message = f"`{context.nodes[indexes[0]].name}` holds {count:,} elements on chip, more than {_MOST_ELEMENTS:,}"
        yield Finding(indexes, message, evidence=alike)


@rule("warning", "capacity", since=Stage.ALLOCATED, remedy="copy some into buffers, or fuse fewer ops")
def too_many_queues(context: RuleContext) -> Verdicts:
    """The kernel has more input queues, or more output queues, than the chip: 4 on 2201, and 14 on 3510.

    The compiler only logs this, and the kernel may hang.

    Bad:  five VECIN queues, on 2201
    Good: four, and a Ub2ub that copies the fifth input into a buffer
    """
    for position in ("vecin", "vecout"):
        yield from _queues_at(context, position)


def _queues_at(context: RuleContext, position: str) -> Verdicts:
    held = ((queue, [t for t in queue.tenants if t.position == position]) for queue in context.facts.storage.queues)
    queues = {queue: tenants for queue, tenants in held if tenants}
    used = f"{len(queues)} {position.upper()} queues"

    def fault(chip: Chip) -> Finding[int]:
        return Finding(
            [tenant.index for tenants in queues.values() for tenant in tenants],
            f"the kernel uses {used}, and arch {chip.arch} allows {chip.queues}",
            evidence=[f"{queue}: {listing((t.name for t in tenants), 3)}" for queue, tenants in queues.items()][:16],
        )

    faults = {chip: fault(chip) for chip in context.chips if len(queues) > chip.queues}
    yield from context.on_chips(f"{used} are too many", faults)
