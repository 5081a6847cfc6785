"""Rules about who lives in which queue or buffer, and when."""

from bisect import bisect_right
from collections import Counter

from ascir_dump.analysis.loops.nest import Loop, walk
from ascir_dump.analysis.memory.storage import Container, Storage, Tenant
from ascir_dump.checks.rule import RuleContext, Unsure, Verdicts, rule
from ascir_dump.compiles import Finding
from ascir_dump.model import Stage, Trait, ops
from ascir_dump.words import listing


@rule("error", "storage", since=Stage.ALLOCATED, remedy="allocate it a queue or a buffer")
def storage_unassigned(context: RuleContext) -> Verdicts:
    """An on-chip tensor has no queue or buffer with an id of 0 or more.

    Cube graphs and subgraphs hold no storage of their own.

    Bad:  .mem = UB[tensor_id=3, pos=VECCALC]
    Good: .mem = UB[tensor_id=3, buf_id=1, pos=VECCALC]
    """
    for index, node in context.facts.compute:
        on_chip = node.kind not in ("store", "unknown") and not context.facts.has_cube
        for port, y in enumerate(node.outputs):
            home = y.mem and (y.mem.queue or y.mem.buffer)
            if home and home.id < 0:
                yield Finding([index], f"`{node.output_name(port)}` is in {type(home).__name__.lower()} {home.id}")
            elif not home and (on_chip or (y.mem and y.mem.memory == "ub")):
                yield Finding([index], f"`{node.output_name(port)}` is on chip, but in no queue or buffer")


@rule("error", "storage", since=Stage.ALLOCATED, remedy="move it to a container of its own kind")
def positions_mixed(context: RuleContext) -> Verdicts:
    """A queue holds both VECIN and VECOUT tensors, or neither; or a buffer holds tensors of different positions.

    Bad:  a VECIN and a VECOUT tensor with que_id=0
    Good: one with que_id=0, and the other with que_id=1
    """
    for container in context.facts.storage.containers:
        tensors = [tenant for tenant in container.tenants if tenant.position]
        decisive = [t for t in tensors if container.kind == "buffer" or t.position in ("vecin", "vecout")]
        positions = Counter(tenant.position for tenant in decisive)
        if len(positions) > 1:
            decisive.sort(key=lambda tenant: positions[tenant.position])
            a, b = decisive[0], next(t for t in decisive if t.position != decisive[0].position)
            both = " and ".join(f"`{tenant.name}` ({str(tenant.position).upper()})" for tenant in (a, b))
            yield Finding([tenant.index for tenant in (a, b, *decisive)], f"{container} holds both {both}")
        elif container.kind == "queue" and not positions:
            message = f"{container} holds neither a VECIN nor a VECOUT tensor, only {listing(t.name for t in tensors)}"
            yield Finding([tenant.index for tenant in tensors], message, help="give these tensors a buffer")


@rule("error", "storage", since=Stage.ALLOCATED, remedy="give each on-chip tensor an id of its own")
def tensor_id_shared(context: RuleContext) -> Verdicts:
    """An on-chip tensor has the `tensor_id` of another tensor, so the kernel uses one variable for both.

    Tensors in global memory may share ids.

    Bad:  two UB tensors with tensor_id=3
    Good: one with tensor_id=3, and the other with tensor_id=4
    """
    first: dict[int, tuple[int, int, bool]] = {}
    for index, node in enumerate(context.nodes):
        for port, y in enumerate(node.outputs):
            if y.mem and y.mem.tensor_id is not None:
                other, other_port, on_chip = first.setdefault(y.mem.tensor_id, (index, port, y.mem.contained))
                if (other, other_port) != (index, port) and (on_chip or y.mem.contained):
                    both = f"`{node.output_name(port)}` and `{context.nodes[other].output_name(other_port)}`"
                    yield Finding([index, other], f"{both} are both tensor {y.mem.tensor_id}")


@rule("error", "storage", since=Stage.ALLOCATED, remedy="give one of them storage of its own")
def storage_overlap(context: RuleContext) -> Verdicts:
    """Two tenants of one queue or buffer are live at once, so one overwrites the other.

    Inputs of one node that share a slot, a result computed in place over its operand, and the scratch spaces of one
    call are exempt.

    Bad:  tensors that live [2..5] and [4..6] share buffer 1
    Good: tensors that live [2..3] and [4..6] share it
    """
    storage = context.facts.storage
    if storage.unplaced_scratch:
        yield Unsure("the file does not record which buffer holds each node's scratch space")
    for container in storage.containers:
        if len(container.tenants) > 1 and any(tenant.tmp and not tenant.certain for tenant in container.tenants):
            yield Unsure(f"the file does not record how long the scratch space in {container} is held")
        yield from _overlaps_in(context, container)


def _overlaps_in(context: RuleContext, container: Container) -> Verdicts:
    """Yields the overlaps in a container. Among tenants that are live together, the longest stands for all."""
    storage = context.facts.storage
    live: list[Tenant] = []
    for later in sorted(container.tenants, key=lambda tenant: tenant.first):
        live = [tenant for tenant in live if tenant.last >= later.first]
        partner = None
        for earlier in live:
            if storage.side_by_side(earlier, later):
                partner = earlier
            elif storage.hands_over(earlier, later):
                if later.node.has(Trait.IN_PLACE_ON_3510):
                    problem = f"{later.node.op} may not be computed in place, as `{later.node.name}` is,"
                    yield from context.on_platform("2201", problem, _overlap(context, container, earlier, later))
            elif later.node.op not in ops.JULY and earlier.last == later.index and not later.tmp:
                yield Unsure(f"whether {later.node.op} may be computed in place")
            elif earlier.certain or earlier.tmp or earlier.first == later.first:
                yield _overlap(context, container, earlier, later)
                partner = earlier
                break
            else:
                yield Unsure(f"the file does not record which nodes read `{earlier.name}`")
        live.append(later)
        if partner and partner.certain and later.certain:
            live.remove(min(later, partner, key=lambda tenant: tenant.last))


def _overlap(context: RuleContext, container: Container, earlier: Tenant, later: Tenant) -> Finding[int]:
    reader = earlier.node.name if earlier.tmp else context.nodes[earlier.last].name
    move = f", or move `{reader}` before it" if not earlier.tmp and earlier.last > later.index else ""
    width = max(len(earlier.name), len(later.name))
    return Finding(
        [later.index, earlier.index],
        f"`{later.name}` overwrites `{earlier.name}` in {container} while `{reader}` still needs it",
        help=f"give `{later.name}` a {container.kind} of its own{move}",
        evidence=[f"{tenant.name:{width}}  lives [{tenant.first}..{tenant.last}]" for tenant in (earlier, later)],
    )


@rule("warning", "storage", since=Stage.ALLOCATED, remedy="give the later one its own storage")
def overwritten_within_loop(context: RuleContext) -> Verdicts:
    """A tensor is made outside a loop and read inside it, and its storage is reused before that loop ends.

    The next trip would then read the later tensor's data.

    Bad:  a is made before a loop and read in it; b takes its buffer later in that loop
    Good: b has a buffer of its own
    """
    if len({context.facts.paths[index] for index, _ in context.facts.compute}) < 2:
        return
    around: dict[int, tuple[Loop, ...]] = {}
    ends: dict[Loop, int] = {}
    open_loops: list[Loop] = []
    for depth, item in walk(context.facts.nest):
        open_loops[depth:] = [item] if isinstance(item, Loop) else []
        if isinstance(item, int):
            around[item] = tuple(open_loops)
            ends.update(dict.fromkeys(open_loops, item))
    for container in context.facts.storage.containers:
        starts = [tenant.index for tenant in container.tenants]
        for tenant in container.tenants:
            if tenant.tmp or not tenant.certain:
                continue
            entered = [loop for loop in around.get(tenant.last, ()) if loop not in around.get(tenant.index, ())]
            loop = next((loop for loop in entered if context.facts.axes.type(loop.axis) != "block_outer"), None)
            following = bisect_right(starts, tenant.last - 1)
            if loop and following < len(starts) and starts[following] <= ends[loop]:
                later = container.tenants[following]
                problem = f"`{later.name}` overwrites `{tenant.name}` in {container}"
                yield Finding([later.index, tenant.index], f"{problem}, which the next trip of {loop.axis} reads again")


@rule("warning", "storage", since=Stage.ALLOCATED, remedy="give the cached one its own storage")
def cached_tensor_not_alone(context: RuleContext) -> Verdicts:
    """A tensor that is computed once and read on every trip shares its container, so a later trip finds it overwritten.

    Tenants of one slot, and operands that it was computed over in place, are exempt.

    Bad:  a cached Broadcast shares buffer 1 with a later Abs
    Good: it has buffer 1 to itself
    """
    storage = context.facts.storage
    for container in storage.containers:
        kept = next((tenant for tenant in container.tenants if storage.outlives_trip(tenant)), None)
        if kept is None:
            continue
        chain = _in_place_chain(storage, container, kept)
        for other in container.tenants:
            if other not in chain and not storage.side_by_side(kept, other):
                message = f"`{kept.name}` is cached for later trips, but shares {container} with `{other.name}`"
                yield Finding([kept.index, other.index], message)


def _in_place_chain(storage: Storage, container: Container, member: Tenant) -> set[Tenant]:
    heads: dict[Tenant, Tenant] = {}
    for tenant in container.tenants:
        earlier = storage.taken_over(tenant)
        heads[tenant] = heads.get(earlier, tenant) if earlier else tenant
    return {tenant for tenant, head in heads.items() if head is heads[member]}


@rule("warning", "capacity", since=Stage.ALLOCATED, remedy="set buf_num and depth to 1 or 2")
def queue_without_slots(context: RuleContext) -> Verdicts:
    """A tensor asks for a queue whose `buf_num` or depth is not positive.

    Bad:  que_id=0, depth=2, and no buf_num
    Good: que_id=0, buf_num=2, depth=2
    """
    for tenant in context.facts.storage.tensors.values():
        if queue := tenant.mem and tenant.mem.queue:
            if queue.depth <= 0 or (queue.buf_num is not None and queue.buf_num <= 0):
                asked = f"depth {queue.depth}" if queue.depth <= 0 else "a buf_num that is not positive"
                yield Finding([tenant.index], f"`{tenant.name}` is in queue {queue.id} with {asked}")
            elif queue.buf_num is None:
                yield Unsure(f"the file does not record the buf_num of `{tenant.name}`")
