"""The tensors that keep their storage to the end of the kernel, whatever their last consumer."""

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.storage import Tenant
from ascir_dump.analysis.shapes import reduced_axes
from ascir_dump.model.names import is_cube_result
from ascir_dump.model.ops import Trait


def pinned(facts: Facts) -> dict[Tenant, str]:
    """Each with its reason. Marks that no dump records, as on the inputs of some Concats, are not seen."""
    first_reduce = _first_partial_reduce(facts)
    reasons = {}
    for tenant in facts.storage.tensors.values():
        if facts.storage.outlives_trip(tenant):
            reasons[tenant] = "cached, and read on later trips"
        elif facts.fused_with_cube and is_cube_result(tenant.node.name):
            reasons[tenant] = "the cube's result"
        elif tenant.position == "veccalc" and tenant.tensor and tenant.tensor.single:
            reasons[tenant] = "a single element"
        elif first_reduce is not None and tenant.index >= first_reduce:
            reasons[tenant] = "at or after a reduce that takes several trips"
    return reasons


def _first_partial_reduce(facts: Facts) -> int | None:
    """A reduce that has all its input at once pins nothing. One that runs over a split axis does not have that."""
    for index, node in facts.compute:
        if node.has(Trait.COLLAPSES):
            return index if any(facts.axes.type(axis) == "tile_inner" for axis in reduced_axes(facts, index)) else None
    return None
