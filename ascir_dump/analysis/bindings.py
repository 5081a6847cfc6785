"""Values for size symbols: which are given, which are still needed, and what a formula comes to."""

import math
from collections.abc import Iterable

from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings, Formula, substitute
from ascir_dump.words import did_you_mean, quote


def amount(formula: Formula) -> int | None:
    """A count of bytes or trips."""
    return None if formula.value is None else math.ceil(formula.value)


def pending(formula: Formula) -> str | None:
    """The formula of something that is not a number yet."""
    return formula.text if formula.known and formula.value is None else None


def at_smallest(formula: Formula) -> int | None:
    """With every unbound size at 1, which is how the compiler tests a candidate."""
    return amount(substitute(formula, dict.fromkeys(formula.symbols, 1)))


def unbound(formulas: Iterable[Formula], symbols: list[str]) -> list[str]:
    """Those of the graph's symbols that the formulas still need."""
    needed = frozenset().union(*(formula.symbols for formula in formulas))
    return [name for name in symbols if name in needed]


def set_hint(names: Iterable[str]) -> str:
    return "--set " + ",".join(f"{name}=N" for name in names)


def own_bindings(bindings: Bindings, symbols: list[str]) -> dict[str, int]:
    return {name: bindings[name] for name in symbols if name in bindings}


def refuse_unknown(names: Iterable[str], known: Iterable[str], option: str = "--set") -> None:
    known = list(dict.fromkeys(known))
    for name in names:
        if name not in known:
            near = did_you_mean(name, known)
            sizes = f"the sizes are {', '.join(known[:100])}" if known else "the graph has no size symbols"
            raise InputError(f"{option}: there is no size {quote(name)}; {sizes}{'; ' + near if '?' in near else ''}")
