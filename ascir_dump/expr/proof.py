"""What can be proved of two sizes, given only that every size symbol is a whole number of at least 1.

Each answer is True, False or None, and None is "cannot tell".
"""

from collections import defaultdict
from functools import lru_cache

from ascir_dump.expr.formula import Atom, Formula, Number

_HIGHEST_DEGREE = 8


def least(formula: Formula) -> Number | None:
    """Finds a lower bound. Each atom is written as its bound plus a surplus, and no surplus may count negatively."""
    if formula.value is not None or not formula.known:
        return formula.value
    shifted: dict[tuple[tuple[Atom, bool], ...], Number] = defaultdict(int)
    for monomial, c in formula.terms.items():
        if sum(abs(power) for _, power in monomial) > _HIGHEST_DEGREE:
            return None
        parts: list[tuple[tuple[tuple[Atom, bool], ...], Number]] = [((), c)]
        for atom, power in monomial:
            if atom.least is None or atom.least < 0 or (power < 0 and atom.least == 0):
                return None
            bound = atom.least if power > 0 else 0
            for _ in range(abs(power)):
                parts = [((*key, (atom, power > 0)), d) for key, d in parts] + [(key, d * bound) for key, d in parts]
        for key, d in parts:
            shifted[key] += d
    return shifted[()] if all(c >= 0 for key, c in shifted.items() if key) else None


def positive(formula: Formula) -> bool:
    """Whether it is provably above 0."""
    terms = formula.terms
    if terms and all(c > 0 and all((atom.least or 0) > 0 for atom, _ in m) for m, c in terms.items()):
        return True
    return (least(formula) or 0) > 0


@lru_cache(maxsize=8192)
def equal(a: Formula, b: Formula) -> bool | None:
    gap = a - b
    if gap.value is not None:
        return gap.value == 0
    return False if positive(gap) or positive(-gap) else None


@lru_cache(maxsize=8192)
def at_most(a: Formula, b: Formula) -> bool | None:
    """Whether a <= b."""
    slack = least(b - a)
    if slack is not None and slack >= 0:
        return True
    if positive(a - b):
        return False
    (scale_a, inner_a), (scale_b, inner_b) = _rounded_up(a), _rounded_up(b)
    if inner_b is None:
        return None
    if inner_a is not None and scale_a == scale_b:
        return at_most(inner_a, inner_b) or None
    return at_most(a, inner_b * scale_b) or None


def _rounded_up(formula: Formula) -> tuple[Number, Formula | None]:
    """Gives (c, x) if the formula is c * Ceiling(x) with c > 0, and else (1, None)."""
    match list(formula.terms.items()):
        case [(((Atom(name="Ceiling", args=(inner,)), 1),), scale)] if scale > 0:
            return scale, inner
    return 1, None


def never_falls(formula: Formula, name: str) -> bool:
    """Whether it provably does not shrink as the symbol grows."""

    def rises(atom: Atom) -> bool:
        steady = atom.name in ("Ceiling", "Floor", "Max", "Min") and all(never_falls(arg, name) for arg in atom.args)
        return steady or not atom.args

    for monomial, c in formula.terms.items():
        moving = [(atom, power) for atom, power in monomial if name in atom.symbols]
        is_product = sum(abs(power) for _, power in monomial) > 1
        signed = is_product and any(atom.least is None or atom.least < 0 for atom, _ in monomial)
        if moving and (c < 0 or signed or not all(power > 0 and rises(atom) for atom, power in moving)):
            return False
    return True
