"""What a kernel asks of the UB, as formulas. These are the sizes that the compiler's tiling code gives InitBuffer."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

from ascir_dump.analysis.memory.storage import Container, Storage, Tenant
from ascir_dump.expr import ONE, UNKNOWN, ZERO, Expr, Formula, ceiling, const, maximum, product, total
from ascir_dump.expr.functions import arguments_of
from ascir_dump.model import AscGraph, Tensor, Trait, dtypes
from ascir_dump.model.names import is_from_8_5

BLOCK = 32
SMALLEST_SCRATCH = 8192
_RESERVE = 8192
_GATHER_RESERVE = 32768


class Claim(NamedTuple):
    """Tenants that need their bytes at the same time. `payload` is the bytes without alignment padding."""

    tenants: tuple[Tenant, ...]
    bytes: Formula
    payload: Formula


class Cost(NamedTuple):
    """The bytes that a container takes: its largest claim, once for each slot."""

    container: Container
    claims: list[Claim]
    slot: Formula
    slots: Formula

    @property
    def bytes(self) -> Formula:
        return self.slot * self.slots

    @property
    def padding(self) -> Formula:
        return self.bytes - maximum(ZERO, *(claim.payload for claim in self.claims)) * self.slots


class Extra(NamedTuple):
    """Bytes that belong to no container, and the node or op that needs them."""

    bytes: int
    cause: str


def elements(y: Tensor) -> Formula:
    """What one call occupies: the outermost vectorized axis that moves, with the padding that is in its stride."""
    for position, axis in enumerate(y.vectorized_axes):
        if position >= len(y.vectorized_strides) or (repeat := y.repeat(axis)) is None:
            return UNKNOWN
        if not y.vectorized_strides[position].is_zero:
            return _times(repeat, y.vectorized_strides[position])
    return ONE


@lru_cache(maxsize=4096)
def _times(a: Expr, b: Expr) -> Formula:
    return a.formula * b.formula


@lru_cache(maxsize=4096)
def _bytes(count: Formula, repeats: tuple[Expr | None, ...], bits: int | None) -> tuple[Formula, Formula]:
    if bits is None:
        return UNKNOWN, UNKNOWN
    payload = product(repeat.formula if repeat else UNKNOWN for repeat in repeats) * Fraction(bits, 8)
    return ceiling(count * Fraction(bits, 8 * BLOCK)) * BLOCK, ceiling(payload)


def tenant_claim(tenant: Tenant) -> Claim:
    y = tenant.tensor
    if y is None:
        size = tenant.tmp.size.formula if tenant.tmp else UNKNOWN
        return Claim((tenant,), size, size)
    moving = zip(y.vectorized_axes, y.vectorized_strides, strict=False)
    repeats = tuple(y.repeat(axis) for axis, stride in moving if not stride.is_zero)
    return Claim((tenant,), *_bytes(elements(y), repeats, dtypes.bits(y.dtype)))


def decisive(claims: Iterable[tuple[Claim, Formula]], slot: Formula) -> list[Claim]:
    """The first claim behind each formula that may turn out to be the slot's size."""
    undecided = set(arguments_of(slot)) if slot.known else set()
    found = []
    for claim, size in claims:
        if won := undecided.intersection(arguments_of(size)):
            undecided -= won
            found.append(claim)
    return found


class UbBudget:
    def __init__(self, storage: Storage, graph: AscGraph) -> None:
        self.scratch_unknown = bool(storage.unplaced_scratch) or "tmp_buffers" in graph.unrecorded
        self.release_8_5 = is_from_8_5(graph.name)
        self.storage = storage
        self.flow = storage.flow
        self.costs = [self._cost(container) for container in storage.containers]

    def _cost(self, container: Container) -> Cost:
        groups: dict[object, list[Claim]] = {}
        for tenant in container.tenants:
            if tenant.mem is None or tenant.mem.memory == "ub":
                key = tenant.group if container.kind == "queue" or tenant.tmp else tenant
                groups.setdefault(key, []).append(tenant_claim(tenant))
        claims = [parts[0] if len(parts) == 1 else _together(parts) for parts in groups.values()]
        if any(tenant.tmp for tenant in container.tenants):
            claims.append(Claim((), const(SMALLEST_SCRATCH), const(SMALLEST_SCRATCH)))
        slot = maximum(*(claim.bytes for claim in claims)) if claims else ZERO
        if container.kind == "buffer":
            return Cost(container, claims, UNKNOWN if self.scratch_unknown else slot, ONE)
        return Cost(container, claims, slot, UNKNOWN if container.buf_num is None else const(max(container.buf_num, 1)))

    @cached_property
    def _block_readers(self) -> dict[str, list[str]]:
        """The Scalars and Loads that need a block, each with the ops for which it does."""
        nodes, found = self.flow.nodes, {}
        for index, node in enumerate(nodes):
            if node.op in ("Scalar", "Load"):
                readers = {nodes[i].op for i in self.flow.consumers(index) if nodes[i].has(Trait.NEEDS_OPERAND_BLOCK)}
                if readers and not (self.release_8_5 and readers == {"Cast"}):
                    found[node.name] = sorted(readers)
        return found

    @cached_property
    def blocks(self) -> list[Extra]:
        fed = [Extra(BLOCK, f"{name} feeds {readers[0]}") for name, readers in self._block_readers.items()]
        return fed + [Extra(BLOCK, op) for op in self._ops_with(Trait.NEEDS_BLOCK)]

    @cached_property
    def reserve(self) -> list[Extra]:
        users = self._ops_with(Trait.NEEDS_RESERVE)
        gather = [Extra(_GATHER_RESERVE, "Gather")] if "Gather" in users else []
        if not users or (self.release_8_5 and users == ["Gather"]):
            return gather
        return [Extra(_RESERVE, ", ".join(users)), *gather]

    def _ops_with(self, trait: Trait) -> list[str]:
        return sorted({node.op for node in self.flow.nodes if node.has(trait)})

    @property
    def cast_blocks(self) -> int:
        """The bytes that compilers before 9.1 do not set aside: those for a Scalar or Load that feeds only a Cast."""
        return BLOCK * sum(readers == ["Cast"] for readers in self._block_readers.values())

    @cached_property
    def listed_total(self) -> Formula:
        return total(cost.bytes for cost in self.costs) + sum(extra.bytes for extra in self.blocks + self.reserve)

    @cached_property
    def total(self) -> Formula:
        return UNKNOWN if self.doubt else self.listed_total

    @cached_property
    def doubt(self) -> str | None:
        """Why there is no total, whatever the sizes."""
        if self.storage.unplaced_scratch:
            return "this form does not record which buffer holds each node's scratch space"
        if self.scratch_unknown:
            return "this form does not record the nodes' scratch space"
        if any(node.op == "IndirectLoad" for node in self.flow.nodes):
            return "the total is uncertain: a SIMT IndirectLoad drops nodes and reserves 32768 B, and no dump marks one"
        for cost in self.costs:
            if not cost.slots.known:
                return f"this form does not record the buf_num of {cost.container}"
            for claim in cost.claims:
                if not claim.bytes.known:
                    return f"the dtype or shape of {claim.tenants[0].name} is missing or invalid"
        return None if self.listed_total.known else "a size is too large to work out"


def _together(parts: list[Claim]) -> Claim:
    tenants = tuple(tenant for part in parts for tenant in part.tenants)
    return Claim(tenants, total(part.bytes for part in parts), total(part.payload for part in parts))
