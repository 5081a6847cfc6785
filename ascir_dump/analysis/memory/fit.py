"""The largest value of one size for which a kernel fits the UB."""

from pydantic import Field

from ascir_dump.analysis.bindings import amount, set_hint, unbound
from ascir_dump.analysis.facts import Facts
from ascir_dump.expr import ONE, Bindings, Formula, minimum, substitute
from ascir_dump.expr.proof import never_falls
from ascir_dump.model.axes import INNER
from ascir_dump.model.chips import TILING_MARGIN, Chip
from ascir_dump.model.fields import Record

_LARGEST_SIZE = 2**40
_LONGEST_SCAN = 4096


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
    others = {symbol: value for symbol, value in bindings.items() if symbol != name}
    total = substitute(facts.budget.total, others)
    if missing := [symbol for symbol in unbound([total], facts.symbols) if symbol != name]:
        return Fit(name=name, largest=None, reason=f"cannot tell without {set_hint(missing)}")
    if substitute(total, {name: 1}).value is None:
        return Fit(name=name, largest=None, reason=f"cannot tell: {facts.budget.doubt or 'the total has no value'}")

    if facts.cube_tiled:
        return Fit(name=name, largest=None, reason="cannot tell: the tiles of a cube op are not in the total")

    axes = _split_by(facts, name, others)
    extent = minimum(*axes.values()) if axes else None
    ceiling = (extent and amount(extent)) or _LARGEST_SIZE
    if not never_falls(total, name) and ceiling > _LONGEST_SCAN:
        return Fit(name=name, largest=None, reason=f"cannot tell: the total does not grow steadily with {name}")

    sizes = {chip.ub_bytes for chip in chips}
    found = {size: _search(total, name, ceiling, size - TILING_MARGIN) for size in sizes}
    settled = extent is None or extent.value is not None
    per_chip = [
        ChipFit(
            arch=chip.arch,
            budget_bytes=chip.ub_bytes - TILING_MARGIN,
            largest=found[chip.ub_bytes] if settled and 0 < found[chip.ub_bytes] < _LARGEST_SIZE else None,
            limited_by="axis" if found[chip.ub_bytes] == ceiling else "ub",
        )
        for chip in chips
    ]

    def result(reason: str, largest: int | None = None, formula: Formula | None = None) -> Fit:
        limit = per_chip[0].limited_by if len({chip.limited_by for chip in per_chip}) == 1 else None
        return Fit(
            name=name,
            largest=largest,
            formula=formula and formula.text,
            limited_by=limit if settled else None,
            impossible=not any(found.values()),
            reason=reason,
            chips=per_chip,
        )

    def needs(value: int) -> str:
        return f"{name}={value} needs {amount(substitute(total, {name: value})):,} B"

    best, budget = max(found.values()), f"{max(found) - TILING_MARGIN:,} B (the UB less {TILING_MARGIN})"
    if not best:
        return result(f"nothing fits: {needs(1)}, and the budget is {budget}")
    whole_axis = f"the size of axis {', '.join(axes)}"
    if len(set(found.values())) > 1:
        answers = " and ".join(f"{found[chip.ub_bytes] or 'none'} on {chip.arch}" for chip in chips)
        return result(f"cannot tell without --arch: {answers}{'' if settled else f', or {whole_axis} if less'}")
    if extent is not None and not settled:
        bound = extent if best == _LARGEST_SIZE else minimum(extent, ONE * best)
        return result(f"limited by the UB or by {whole_axis}: {set_hint(sorted(extent.symbols))}", formula=bound)
    if best == _LARGEST_SIZE:
        return result(f"any value fits: the total does not limit {name}")
    if best == ceiling:
        return result(f"limited by {whole_axis}", best)
    return result(f"limited by the UB: {needs(best + 1)}, and the budget is {budget}", best)


def _split_by(facts: Facts, name: str, bindings: Bindings) -> dict[str, Formula]:
    """The axes that are cut into pieces of this size, with their own sizes."""
    inner = [axis for axis in facts.axes.of_type(*INNER) if axis.size.formula.text == name]
    parents = filter(None, (facts.axes.get(parent) for axis in inner for parent in axis.parents))
    return {parent.name: parent.size.at(bindings) for parent in parents}


def _search(total: Formula, name: str, ceiling: int, budget: int) -> int:
    """0 if no value fits."""

    def fits(value: int) -> bool:
        size = substitute(total, {name: value}).value
        return size is not None and size <= budget

    if not never_falls(total, name):
        return next(filter(fits, range(ceiling, 0, -1)), 0)
    low, high = 0, ceiling
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return low
