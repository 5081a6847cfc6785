"""How large a size may be for a kernel to fit the UB, and which rows it keeps whole there."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from pydantic import Field

from ascir_dump.analysis.bindings import amount, at_smallest, set_hint, unbound
from ascir_dump.analysis.facts import Facts
from ascir_dump.analysis.memory.storage import Tenant
from ascir_dump.analysis.memory.ub_bytes import BLOCK
from ascir_dump.analysis.shapes import broadcast_axes, long_axes, reduced_axes
from ascir_dump.expr import Bindings, Formula, const, minimum, product, substitute
from ascir_dump.expr.proof import never_falls
from ascir_dump.model import TILING_MARGIN, Chip, Record, Trait, dtypes
from ascir_dump.model.axes import INNER
from ascir_dump.model.names import is_cube_result

_SLOTS = 2
_LARGEST_SIZE = 2**40
_LONGEST_SCAN = 4096


def pinned(facts: Facts) -> dict[Tenant, str]:
    """The tensors whose storage cannot be reused, and why. No dump records the marks on some Concats' inputs."""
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
    """The first reduce, if it runs over a split axis. One that has all its input at once pins nothing."""
    for index, node in facts.compute:
        if node.has(Trait.COLLAPSES):
            return index if any(facts.axes.type(axis) == "tile_inner" for axis in reduced_axes(facts, index)) else None
    return None


class Row(NamedTuple):
    """What a Softmax runs along, or a reduce whose result is broadcast back."""

    node: int
    axes: list[str]
    length: Formula
    innermost: bool


def whole_rows(facts: Facts) -> list[Row]:
    """The rows that must each fit the UB in one piece, in a graph that is not tiled yet."""
    rows = []
    for index, node in facts.of_kind("reduce").items():
        if not (x := facts.flow.operand(index)) or not x.ranks_agree:
            continue
        axes = list(x.axes[-1:]) if node.op == "Softmax" else reduced_axes(facts, index)
        spread = (i for i in facts.flow.downstream([index]) if facts.nodes[i].op == "Broadcast")
        if axes and (node.op == "Softmax" or {a for i in spread for a in broadcast_axes(facts, i)} >= set(axes)):
            length = product(repeat.formula for axis, repeat in zip(x.axes, x.repeats, strict=True) if axis in axes)
            rows.append(Row(index, axes, length, innermost=long_axes(x)[-len(axes) :] == axes))
    return rows


def least_bytes_per_element(facts: Facts, row: Row) -> int:
    """The least UB for each element of a row, which comes in through two slots and leaves through two others."""
    x = facts.flow.operand(row.node)
    assert x
    rank = len(long_axes(x))

    def widest(indexes: Iterable[int], op: str) -> int:
        tensors = [y for index in indexes if facts.nodes[index].op == op for y in facts.nodes[index].outputs]
        whole = [y for y in tensors if len(long_axes(y)) == rank and set(row.axes) <= set(long_axes(y))]
        return max(((dtypes.bits(y.dtype) or 0) // 8 for y in whole), default=0)

    queued = widest(facts.flow.upstream([row.node]), "Load") + widest(facts.flow.downstream([row.node]), "Store")
    return max(_SLOTS * queued, (dtypes.bits(x.dtype) or 8) // 8)


def longest_row(row: Row, finals: Iterable[Facts], chip: Chip) -> str | None:
    """What fits by the memory plans of the kernel's candidates, as a sentence."""
    budget = chip.ub_bytes - TILING_MARGIN
    if (length := row.length.as_int) is not None:
        most = max((_rescaled(final, length, budget) for final in finals), default=0)
        fits = f"rows of up to about {most:,} elements fit on arch {chip.arch}, by the compiler's memory plan"
        return fits if 0 < most < length else None
    if len(row.length.symbols) != 1:
        return None
    [name] = row.length.symbols
    planned = (final for final in finals if name in final.budget.total.symbols)
    searches = (TileSearch(final, name, dict.fromkeys(final.symbols, 1)) for final in planned)
    most = max((search.largest(budget) for search in searches if not search.doubt), default=0)
    return f"{name} fits up to {most:,} on arch {chip.arch}" if most else None


def _rescaled(final: Facts, length: int, budget: int) -> int:
    """The longest row that fits, from a plan for a constant length. Storage of 2 B or more an element grows with it."""
    sizes = [at_smallest(cost.bytes) or 0 for cost in final.budget.costs]
    per_element = sum(size // length for size in sizes if size >= 2 * length)
    needed = at_smallest(final.budget.total)
    if not per_element or needed is None:
        return 0
    fixed = needed - per_element * length
    return (budget - fixed) // per_element // BLOCK * BLOCK


class ChipFit(Record):
    arch: str
    budget_bytes: int = Field(description="The UB size less the tiling solver's margin.")
    largest: int | None
    limited_by: str


class Fit(Record):
    name: str
    largest: int | None = Field(description="null: nothing fits, or it is not settled. `reason` says which.")
    formula: str | None = None
    limited_by: str | None = Field(None, description="`ub` or `axis`.")
    impossible: bool = Field(False, description="Not even 1 fits.")
    reason: str
    chips: list[ChipFit] = []  # noqa: RUF012


def fit(facts: Facts, name: str, bindings: Bindings, chips: list[Chip]) -> Fit:
    search = TileSearch(facts, name, bindings)
    if doubt := search.doubt:
        return Fit(name=name, largest=None, reason=f"cannot tell{doubt}")
    budgets = {chip.arch: chip.ub_bytes - TILING_MARGIN for chip in chips}
    found = {arch: search.largest(budget) for arch, budget in budgets.items()}
    per_chip = [
        ChipFit(
            arch=arch,
            budget_bytes=budgets[arch],
            largest=best if search.settled and 0 < best < _LARGEST_SIZE else None,
            limited_by="axis" if best == search.ceiling else "ub",
        )
        for arch, best in found.items()
    ]
    limits, best = {chip.limited_by for chip in per_chip}, max(found.values())
    limit = limits.pop() if search.settled and len(limits) == 1 else None
    answer = partial(Fit, name=name, largest=None, limited_by=limit, impossible=not best, chips=per_chip)

    budget = f"the budget is {max(budgets.values()):,} B (the UB less {TILING_MARGIN})"
    whole_axis = f"the size of axis {', '.join(search.axes)}"
    if not best:
        return answer(reason=f"nothing fits: {name}=1 needs {search.needs(1):,} B, and {budget}")
    if len(set(found.values())) > 1:
        each = " and ".join(f"{value or 'none'} on {arch}" for arch, value in found.items())
        unless = "" if search.settled else f", or {whole_axis} if less"
        return answer(reason=f"cannot tell without --arch: {each}{unless}")
    if search.extent is not None and not search.settled:
        bound = search.extent if best == _LARGEST_SIZE else minimum(search.extent, const(best))
        reason = f"limited by the UB or by {whole_axis}: {set_hint(sorted(search.extent.symbols))}"
        return answer(reason=reason, formula=bound.text)
    if best == _LARGEST_SIZE:
        return answer(reason=f"any value fits: the total does not limit {name}")
    if best == search.ceiling:
        return answer(reason=f"limited by {whole_axis}", largest=best)
    reason = f"limited by the UB: {name}={best + 1} needs {search.needs(best + 1):,} B, and {budget}"
    return answer(reason=reason, largest=best)


class TileSearch:
    """The UB total as a function of one size, with the others bound."""

    def __init__(self, facts: Facts, name: str, bindings: Bindings) -> None:
        self.facts = facts
        self.name = name
        others = {symbol: value for symbol, value in bindings.items() if symbol != name}
        self.total = substitute(facts.budget.total, others)
        self.axes = _split_by(facts, name, others)
        self.extent = minimum(*self.axes.values()) if self.axes else None
        self.ceiling = (self.extent and amount(self.extent)) or _LARGEST_SIZE
        self.settled = self.extent is None or self.extent.value is not None

    @property
    def doubt(self) -> str | None:
        """Why no answer can be given, as the rest of a sentence that starts with "cannot tell"."""
        if missing := [symbol for symbol in unbound([self.total], self.facts.symbols) if symbol != self.name]:
            return f" without {set_hint(missing)}"
        if self.needs(1) is None:
            return f": {self.facts.budget.doubt or 'the total has no value'}"
        if self.total.calls("Sqrt", "Log", "Exp", "Pow"):
            return f": the total has no exact value for most values of {self.name}"
        if self.facts.cube_tiled:
            return ": the tiles of a cube op are not in the total"
        if not never_falls(self.total, self.name) and self.ceiling > _LONGEST_SCAN:
            return f": the total does not grow steadily with {self.name}"
        if not never_falls(self.total, self.name) and None in map(self.needs, range(1, self.ceiling + 2)):
            return f": the total has no value for some values of {self.name}"
        return None

    def needs(self, value: int) -> int | None:
        return amount(substitute(self.total, {self.name: value}))

    def largest(self, budget: int) -> int:
        """The largest value that fits the budget, or 0 if none does."""

        def overflows(value: int) -> bool:
            size = self.needs(value)
            return size is None or size > budget

        values = range(1, self.ceiling + 1)
        if never_falls(self.total, self.name):
            return bisect_left(values, True, key=overflows)
        return next((value for value in reversed(values) if not overflows(value)), 0)


def _split_by(facts: Facts, name: str, bindings: Bindings) -> dict[str, Formula]:
    """The axes that are cut into pieces of this size, with their own sizes."""
    inner = [axis for axis in facts.axes.of_type(*INNER) if axis.size.formula.text == name]
    parents = filter(None, (facts.axes.get(parent) for axis in inner for parent in axis.parents))
    return {parent.name: parent.size.at(bindings) for parent in parents}
