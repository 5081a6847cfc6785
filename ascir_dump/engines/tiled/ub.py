"""One core's UB. Each tensor's cells remember who wrote them, so a read that finds something else names both parties.

That is better than NaN as poison, which a Max, a comparison or a Where can swallow.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.storage import Container, Tenant
from ascir_dump.analysis.memory.ub_bytes import BLOCK
from ascir_dump.engines import Array, Geometry, Strided
from ascir_dump.engines.arithmetic import is_integer
from ascir_dump.engines.memory import addresses, last_writes, values_at
from ascir_dump.errors import IllFormedError
from ascir_dump.model import Tensor, dtypes


@dataclass(eq=False)
class Variable:
    """One output of a node, and its room in the UB."""

    node: str
    name: str
    home: Hashable
    """Its container; or itself, in a graph that is not allocated."""
    start: int = 0
    end: int = 1
    """Its bytes within a slot."""
    slots: int = 1
    takes_next_slot: bool = False
    slot: int = 0


class SlotContents(NamedTuple):
    layout: Strided
    values: Array


def variables(facts: Facts, geometry: Geometry) -> dict[tuple[int, int], Variable]:
    """The variables, by node and output. The members of a share group lie end to end, in node order."""
    found = {
        (index, port): Variable(node.name, node.output_name(port), (index, port))
        for index, node in facts.compute
        for port in range(len(node.outputs))
    }
    for container in facts.storage.containers:
        filled: dict[object, int] = {}
        before: Tenant | None = None
        for tenant in container.tenants:
            if tenant.tensor is None or (tenant.index, tenant.port) not in found:
                continue
            variable, queue = found[tenant.index, tenant.port], container.kind == "queue"
            joins = queue and tenant.group in filled and not facts.storage.taken_over(tenant)
            variable.home, variable.start = container, filled[tenant.group] if joins else 0
            variable.end = filled[tenant.group] = variable.start + tensor_bytes(tenant.tensor, geometry)
            if queue:
                variable.slots = max(container.buf_num or 1, 1)
                variable.takes_next_slot = not joins and _opens_a_slot(facts, tenant, before)
            before = tenant
    return found


def _opens_a_slot(facts: Facts, tenant: Tenant, before: Tenant | None) -> bool:
    if before is None or tenant.position == "vecin":
        return True
    return before.position == "vecout" and not facts.storage.taken_over(tenant)


def tensor_bytes(y: Tensor, geometry: Geometry) -> int:
    """The bytes of a tensor up to its last element in a whole tile, rounded up to a block."""
    elements = 1
    for axis, stride in zip(y.vectorized_axes, y.vectorized_strides, strict=False):
        if repeat := y.repeat(axis):
            elements += (math.ceil(geometry.number(repeat)) - 1) * geometry.as_int(stride)
    return math.ceil(elements * (dtypes.bits(y.dtype) or 32) / (8 * BLOCK)) * BLOCK


class Ub:
    def __init__(self) -> None:
        self.hazards: list[IllFormedError] = []
        self._turns: dict[Hashable, int] = {}
        self._slots: dict[tuple[Hashable, int], dict[Variable, SlotContents]] = {}
        self._overwriters: dict[tuple[Variable, int], tuple[str, str]] = {}

    def take_slot(self, variable: Variable, advance: bool = True) -> None:
        """Gives the variable its slot. A queue hands them out in turn on every trip, even if the call is skipped."""
        if variable.takes_next_slot and advance:
            self._turns[variable.home] = self._turns.get(variable.home, -1) + 1
        variable.slot = self._turns.get(variable.home, 0) % variable.slots

    def clobber(self, variable: Variable) -> None:
        """Drops whatever else lies in this tensor's bytes."""
        held = self._slots.setdefault((variable.home, variable.slot), {})
        for other in [o for o in held if o is not variable and o.start < variable.end and variable.start < o.end]:
            del held[other]
            self._overwriters[other, variable.slot] = variable.node, f"`{variable.name}`"

    def use_as_scratch(self, container: Container, node: str) -> None:
        for other in self._slots.pop((container, 0), ()):
            self._overwriters[other, 0] = node, f"the scratch space of `{node}`"

    def write(self, variable: Variable, contents: SlotContents) -> None:
        self.clobber(variable)
        self._slots[variable.home, variable.slot][variable] = contents

    def held(self, variable: Variable) -> SlotContents | None:
        return self._slots.get((variable.home, variable.slot), {}).get(variable)

    def read(self, variable: Variable, layout: Strided, reader: str, stand_in: Array) -> Array:
        """The elements at `layout`, which need not be the one that they were written in."""
        contents = self.held(variable)
        if contents is None:
            self.hazards.append(self._absent(variable, reader))
            return _garbage(stand_in)
        dims = zip(layout.shape, layout.strides, contents.layout.shape, contents.layout.strides, strict=True)
        if all(n == 1 or (n <= written and stride == pitch) for n, stride, written, pitch in dims):
            return contents.values[tuple(map(slice, layout.shape))]
        values, found = reread(contents, layout)
        if not found:
            problem = f"`{reader}` reads cells that are not part of `{variable.name}`"
            layouts = f"it was written as {_described(contents.layout)}, but is read as {_described(layout)}"
            self.hazards.append(IllFormedError(f"{problem}: {layouts}", variable.node, reader))
        return values

    def _absent(self, variable: Variable, reader: str) -> IllFormedError:
        where = f"slot {variable.slot} of {variable.home}" if variable.slots > 1 else variable.home
        if overwriter := self._overwriters.get((variable, variable.slot)):
            problem = f"`{reader}` reads `{variable.name}` after {overwriter[1]} has overwritten it in {where}"
            return IllFormedError(problem, overwriter[0], variable.node, reader)
        place = f"from {where}, where it" if isinstance(variable.home, Container) else "which"
        return IllFormedError(f"`{reader}` reads `{variable.name}` {place} has not been written", variable.node, reader)


def reread(contents: SlotContents, layout: Strided) -> tuple[Array, bool]:
    """Gives the values at a layout, and whether all were written. Where elements share a cell, the last one wins."""
    cells = last_writes([(addresses(contents.layout).ravel(), contents.values.ravel(), 0)])
    values, written = values_at(cells, addresses(layout))
    return np.where(written, values, _garbage(values)), bool(written.all())


def _garbage(like: Array) -> Array:
    """What stands for a cell whose content we cannot know."""
    return np.full((1,) * like.ndim, 85 if is_integer(like) else np.nan, like.dtype)


def _described(layout: Strided) -> str:
    dims = [(extent, stride) for extent, stride in zip(layout.shape, layout.strides, strict=True) if extent > 1]
    if not dims:
        return "one element"
    extents, strides = zip(*dims, strict=True)
    return f"{' × '.join(map(str, extents))} elements with strides {', '.join(map(str, strides))}"
