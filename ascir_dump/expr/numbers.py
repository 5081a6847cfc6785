"""A formula's exact value once all its symbols are bound. This is much faster than `substitute`."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction

from ascir_dump.expr.formula import Atom, Formula, Number, const
from ascir_dump.expr.functions import call

_PLAIN: dict[str, Callable[[list[Number]], Number]] = {
    "": lambda args: args[0],
    "Ceiling": lambda args: math.ceil(args[0]),
    "Floor": lambda args: math.floor(args[0]),
    "Max": max,
    "Min": min,
}


def evaluate(formula: Formula, values: Mapping[str, int]) -> Number | None:
    """None if a symbol has no value, or the formula none at these values."""
    if formula.value is not None or not formula.known:
        return formula.value
    result: Number = 0
    for monomial, coefficient in formula.terms.items():
        above: Number = coefficient.numerator
        below: Number = coefficient.denominator
        for atom, power in monomial:
            value = _call(atom, values) if atom.args else values.get(atom.name)
            if value is None:
                return None
            if power > 0:
                above *= value**power
            else:
                below *= value**-power
        if below == 0:
            return None
        result += Fraction(above, below) if above % below else above // below
    return result.numerator if result.denominator == 1 else result


def _call(atom: Atom, values: Mapping[str, int]) -> Number | None:
    args = [value for arg in atom.args if (value := evaluate(arg, values)) is not None]
    if len(args) < len(atom.args):
        return None
    return _PLAIN[atom.name](args) if atom.name in _PLAIN else call(atom.name, list(map(const, args))).value
