"""Rules about what the chip can hold."""

from ascir_dump.analysis.bindings import at_smallest
from ascir_dump.analysis.memory.ub_bytes import elements
from ascir_dump.checks.rule import Fault, RuleContext, Unsure, Verdicts, rule
from ascir_dump.model.chips import WRONG_ARCH, Chip
from ascir_dump.model.stages import Stage
from ascir_dump.words import listing

_MOST_ELEMENTS = 65_536


@rule("ub-overflow", "error", "capacity", since=Stage.ALLOCATED, remedy="tile further, or fuse fewer ops")
def ub_overflow(context: RuleContext) -> Verdicts:
    """The kernel needs more UB than the chip has, at the given `--set` and with every other size at 1.

    With no `--set`, that is the compiler's own test of a candidate.
    """
    budget = context.facts.budget
    total = context.value(budget.total)
    needed = at_smallest(total)
    if needed is None:
        yield Unsure(budget.doubt or "the total has no value at these sizes")
        return
    if context.facts.proves_3510 and context.chips[-1].arch != "3510":
        yield Unsure(WRONG_ARCH)
    if context.facts.cube_tiled:
        yield Unsure("the tiles of a cube op are sized by data that no dump holds")

    def fault(chip: Chip) -> Fault:
        sizes = {cost.container: at_smallest(context.value(cost.bytes)) or 0 for cost in budget.costs}
        largest = sorted(sizes, key=lambda container: -sizes[container])[:4]
        given = [f"{name}={value}" for name, value in context.bindings.items() if name in budget.total.symbols]
        at = " and ".join([*([", ".join(given)] if given else []), *(["the smallest tile"] if total.symbols else [])])
        tiles = [
            axis.size.text for axis in context.facts.axes.of_type("tile_inner") if axis.size.text in context.bindings
        ]
        holder = "the chip" if len(context.chips) == 1 else "the largest chip"
        rest = needed - sum(sizes[container] for container in largest)
        return Fault(
            [tenant.index for container in largest for tenant in container.tenants],
            f"the kernel needs {needed:,} B of UB{f' at {at}' if at else ''}, and {holder} has {chip.ub_bytes:,} B",
            help=f"choose a smaller tile: `memory --fit {tiles[0]}` finds the largest that fits" if tiles else None,
            evidence=[f"{c}: {sizes[c]:,} B for {listing((t.name for t in c.tenants), 3)}" for c in largest]
            + [f"all else: {rest:,} B"] * (rest > 0),
        )

    yield from context.on_chips(lambda chip: needed > chip.ub_bytes, f"{needed:,} B overflow the UB", fault)


@rule("oversized-tensor", "warning", "capacity", since=Stage.ALLOCATED, remedy="choose a smaller tile")
def oversized_tensor(context: RuleContext) -> Verdicts:
    """One on-chip tensor has more than 65,536 elements.

    A count that is not a constant is skipped.
    """
    large: dict[int, list[int]] = {}
    for tenant in context.facts.storage.tensors.values():
        count = context.value(elements(tenant.node.outputs[tenant.port])).whole
        if count is not None and count > _MOST_ELEMENTS:
            large.setdefault(count, []).append(tenant.index)
    for count, indexes in large.items():
        alike = [f"so do {listing(context.facts.names(indexes[1:]))}"] if len(indexes) > 1 else []
        message = f"{context.nodes[indexes[0]].name} holds {count:,} elements on chip, more than {_MOST_ELEMENTS:,}"
        yield Fault(indexes, message, evidence=alike)


@rule(
    "too-many-queues", "warning", "capacity", since=Stage.ALLOCATED, remedy="copy some into buffers, or fuse fewer ops"
)
def too_many_queues(context: RuleContext) -> Verdicts:
    """The kernel has more input queues, or more output queues, than the chip: 4 on 2201, and 14 on 3510.

    The compiler only logs this, and the kernel may hang.
    """
    for position in ("vecin", "vecout"):
        yield from _queues_at(context, position)


def _queues_at(context: RuleContext, position: str) -> Verdicts:
    held = ((queue, [t for t in queue.tenants if t.position == position]) for queue in context.facts.storage.queues)
    queues = {queue: tenants for queue, tenants in held if tenants}
    used = f"{len(queues)} {position.upper()} queues"

    def fault(chip: Chip) -> Fault:
        return Fault(
            [tenant.index for tenants in queues.values() for tenant in tenants],
            f"the kernel uses {used}, and arch {chip.arch} allows {chip.queues}",
            evidence=[f"{queue}: {listing((t.name for t in tenants), 3)}" for queue, tenants in queues.items()][:16],
        )

    yield from context.on_chips(lambda chip: len(queues) > chip.queues, f"{used} are too many", fault)
