"""The queues and buffers of an allocated graph, who lives in each, and when."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ascir_dump.model import Dataflow, Mem, Node, Tensor, TmpBuffer, Trait, ops
from ascir_dump.model.dataflow import share_group
from ascir_dump.model.graph import Position


@dataclass(eq=False)
class Tenant:
    """An output of a node or, with `tmp`, its scratch space. It lives from node `first` to node `last` inclusive."""

    index: int
    node: Node
    port: int
    first: int
    last: int
    tmp: TmpBuffer | None = None
    group: object = ()
    """A key that is equal for tenants that lie side by side in one slot of a queue."""
    certain: bool = True
    """Whether the format settles the lifetime. If it does not, a tensor gets the longest possible."""

    @property
    def tensor(self) -> Tensor | None:
        return None if self.tmp else self.node.outputs[self.port]

    @property
    def mem(self) -> Mem | None:
        return None if self.tmp else self.node.outputs[self.port].mem

    @property
    def position(self) -> Position | None:
        return self.mem.position if self.mem else None

    @property
    def name(self) -> str:
        return f"{self.node.name}.tmpbuf[{self.port}]" if self.tmp else self.node.output_name(self.port)


@dataclass(eq=False)
class Container:
    kind: Literal["queue", "buffer"]
    id: int
    tenants: list[Tenant] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"

    @property
    def position(self) -> Position | None:
        """The position of its tenants. A queue stays one for input or output, even with intermediate results."""
        positions = [tenant.position for tenant in self.tenants if tenant.position]
        return min(positions, key=lambda position: position not in ("vecin", "vecout"), default=None)

    @cached_property
    def buf_num(self) -> int | None:
        """The most slots that any tenant of a queue wants. None if that is not recorded."""
        wanted = [tenant.mem.queue.buf_num for tenant in self.tenants if tenant.mem and tenant.mem.queue]
        return None if None in wanted else max((slots for slots in wanted if slots is not None), default=1)


class Storage:
    def __init__(self, flow: Dataflow) -> None:
        self.flow = flow
        self.homes: dict[Tenant, Container] = {}
        self.tensors: dict[tuple[int, int], Tenant] = {}
        self.unplaced_scratch: list[Tenant] = []
        """Scratch space whose buffer the format does not record."""
        self._containers: dict[tuple[str, int], Container] = {}
        for index, node in enumerate(flow.nodes):
            for port, y in enumerate(node.outputs):
                if y.mem and y.mem.contained:
                    self._add_tensor(index, node, port, y.mem)
            for port, tmp in enumerate(node.tmp_buffers):
                self._add_scratch(index, node, port, tmp)
        self.containers = sorted(self._containers.values(), key=lambda c: (c.kind != "queue", c.id))
        self.queues = [c for c in self.containers if c.kind == "queue"]
        self.buffers = [c for c in self.containers if c.kind == "buffer"]

    def _add_tensor(self, index: int, node: Node, port: int, mem: Mem) -> None:
        uses = self.flow.uses(index, port)
        tenant = self.tensors[index, port] = Tenant(index, node, port, index, max([index, *(u.consumer for u in uses)]))
        tenant.certain = all(use.output is not None for use in uses)
        recorded = mem.queue and mem.reuse_id is not None
        tenant.group = (mem.reuse_id or 0,) if recorded else share_group(self.flow, index, port)
        if mem.queue:
            self._move_in("queue", mem.queue.id, tenant)
        elif mem.buffer:
            self._move_in("buffer", mem.buffer.id, tenant)

    def _add_scratch(self, index: int, node: Node, port: int, tmp: TmpBuffer) -> None:
        held = tmp.life_cycle is not None and tmp.life_cycle >= 0
        first, last = (0, len(self.flow.nodes) - 1) if held else (index, index)
        tenant = Tenant(index, node, port, first, last, tmp, group=(-2, index), certain=tmp.life_cycle is not None)
        if tmp.id is None:
            self.unplaced_scratch.append(tenant)
        elif tmp.id >= 0:
            self._move_in("buffer", tmp.id, tenant)

    def _move_in(self, kind: Literal["queue", "buffer"], number: int, tenant: Tenant) -> None:
        self.homes[tenant] = self._containers.setdefault((kind, number), Container(kind, number))
        self.homes[tenant].tenants.append(tenant)

    def side_by_side(self, a: Tenant, b: Tenant) -> bool:
        """Whether both may be live in their container at once: inputs of one node, or scratch space of one call."""
        if a.group != b.group:
            return False
        if a.tmp and b.tmp:
            return a.first == a.last and b.first == b.last
        return share_group(self.flow, a.index, a.port) == share_group(self.flow, b.index, b.port)

    def hands_over(self, earlier: Tenant, later: Tenant) -> bool:
        """Whether `later` is computed in place over `earlier`."""
        return (
            earlier.tensor is not None
            and later.tensor is not None
            and (later.node.has(Trait.IN_PLACE) or later.node.has(Trait.IN_PLACE_ON_3510))
            and self.flow.sole_consumer(earlier.index, earlier.port) == later.index
            # Where the op's signature demands one dtype, a difference is a fault of its own, and no overlap.
            and (earlier.tensor.dtype == later.tensor.dtype or ops.OPS[later.node.op].outputs == "a")
            and earlier.position != "vecin"
        )

    def taken_over(self, later: Tenant) -> Tenant | None:
        """The input whose storage this tenant takes over in place."""
        for edge in filter(None, self.flow.sources(later.index)):
            earlier = self.tensors.get((edge.producer, edge.output or 0))
            if earlier and self.homes[earlier] is self.homes.get(later) and self.hands_over(earlier, later):
                return earlier
        return None

    def outlives_trip(self, tenant: Tenant) -> bool:
        """Whether a cached producer computes it once, and a consumer that is not cached reads it on later trips."""
        readers = (self.flow.nodes[use.consumer] for use in self.flow.uses(tenant.index, tenant.port))
        return tenant.tmp is None and tenant.node.cached and any(not reader.cached for reader in readers)
