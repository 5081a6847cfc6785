"""The functions of sizes, such as Ceiling and Max, and a formula's exact value."""

import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import lru_cache

from ascir_dump import limits
from ascir_dump.expr.formula import ONE, UNKNOWN, ZERO, Atom, Formula, Number, atom, const, product, total
from ascir_dump.expr.proof import at_most, least, positive

_MOST_COMPARED = 16  # beyond this many arguments, Max and Min do not look for ones that cannot win
_PLAIN: dict[str, Callable[[list[Number]], Number]] = {
    "": lambda args: args[0],
    "Ceiling": lambda args: math.ceil(args[0]),
    "Floor": lambda args: math.floor(args[0]),
    "Max": max,
    "Min": min,
}


def symbol(name: str, smallest: int = 1) -> Formula:
    """A symbol, which is an integer: at least 1 for a size, and at least 0 for a loop variable."""
    return atom(name, (), smallest, integer=True)


def ceiling(x: Formula) -> Formula:
    if x.value is not None:
        return const(math.ceil(x.value))
    if not x.known or x.integer:
        return x
    bound = least(x)
    if bound == 0 and positive(x):
        bound = 1
    return atom("Ceiling", (x,), None if bound is None else math.ceil(bound), integer=True)


def floor(x: Formula) -> Formula:
    if x.value is not None:
        return const(math.floor(x.value))
    if not x.known or x.integer:
        return x
    bound = least(x)
    return atom("Floor", (x,), None if bound is None else math.floor(bound), integer=True)


def maximum(*args: Formula) -> Formula:
    return _extreme("Max", args, loses=at_most)


def minimum(*args: Formula) -> Formula:
    return _extreme("Min", args, loses=lambda a, b: at_most(b, a))


def arguments_of(formula: Formula, name: str = "Max") -> tuple[Formula, ...]:
    """The arguments of the formula if it is a call of Max (or Min); else the formula alone."""
    match list(formula.terms.items()):
        case [(((Atom() as call, 1),), 1)] if call.name == name and call.args:
            return call.args
    return (formula,)


def _extreme(name: str, args: Iterable[Formula], loses: Callable[[Formula, Formula], bool | None]) -> Formula:
    distinct = dict.fromkeys(inner for arg in dict.fromkeys(args) for inner in arguments_of(arg, name))
    if UNKNOWN in distinct:
        return UNKNOWN
    pick = max if name == "Max" else min
    numbers = [arg.value for arg in distinct if arg.value is not None]
    contenders = [const(pick(numbers))] if numbers else []
    contenders += sorted((arg for arg in distinct if arg.value is None), key=str)
    if len(contenders) <= _MOST_COMPARED:
        for arg in list(contenders):
            if any(other is not arg and loses(arg, other) for other in contenders):
                contenders.remove(arg)
    if len(contenders) == 1:
        return contenders[0]
    bounds = [bound for arg in contenders if (bound := least(arg)) is not None]
    bounded = bool(bounds) if name == "Max" else len(bounds) == len(contenders)
    return atom(name, tuple(contenders), pick(bounds) if bounded else None, all(arg.integer for arg in contenders))


def modulo(a: Formula, b: Formula) -> Formula:
    if not (a.known and b.known):
        return UNKNOWN
    if a.value is not None and b.value is not None:
        # The compiler's Mod is not established for negative or fractional operands.
        settled = a.integer and b.integer and a.value >= 0 and b.value > 0
        return const(a.value % b.value) if settled else UNKNOWN
    if a.value == 0 or (b.value == 1 and a.integer):
        return ZERO
    return atom("Mod", (a, b), 0, a.integer and b.integer)


def _power(base: Formula, exponent: Formula) -> Formula | None:
    if exponent.value == Fraction(1, 2):
        return _square_root(base)
    if exponent.as_int is None:
        return None
    return base**exponent.as_int if abs(exponent.as_int) <= limits.EXPONENT else UNKNOWN


def _square_root(x: Formula) -> Formula | None:
    if x.value is None or x.value < 0:
        return None
    root = Fraction(math.isqrt(x.value.numerator), math.isqrt(x.value.denominator))
    return const(root) if root * root == x.value else None


# name: (number of arguments or None for any, the result or None where it does not fold)
FUNCTIONS: dict[str, tuple[int | None, Callable[..., Formula | None]]] = {
    "": (1, lambda x: x),
    "Ceiling": (1, ceiling),
    "Floor": (1, floor),
    "Max": (None, maximum),
    "Min": (None, minimum),
    "Mod": (2, modulo),
    "Rational": (2, lambda p, q: p / q),
    "Pow": (2, _power),
    "Sqrt": (1, _square_root),
    "Abs": (1, lambda x: x if at_most(ZERO, x) else -x if at_most(x, ZERO) else None),
    "Log": (1, lambda x: ZERO if x.value == 1 else None),
    "Exp": (1, lambda x: ONE if x.value == 0 else None),
}


def call(name: str, args: list[Formula]) -> Formula:
    """Apply a function by name. One that we do not know stays a formula, and never becomes a number."""
    if not all(arg.known for arg in args):
        return UNKNOWN
    folded = FUNCTIONS[name][1](*args) if name in FUNCTIONS else None
    return atom(name, tuple(args), None, integer=False) if folded is None else folded


def substitute(formula: Formula, values: Mapping[str, int]) -> Formula:
    """The formula with numbers in place of the symbols that have one."""
    relevant = frozenset((name, values[name]) for name in formula.symbols if name in values)
    return _substitute(formula, relevant) if relevant else formula


@lru_cache(maxsize=8192)
def _substitute(formula: Formula, relevant: frozenset[tuple[str, int]]) -> Formula:
    values = dict(relevant)

    def replace(part: Atom) -> Formula:
        if part.symbols.isdisjoint(values):
            return Formula({((part, 1),): 1})
        if not part.args:
            return const(values[part.name])
        return call(part.name, [_rebuild(arg, replace) for arg in part.args])

    return _rebuild(formula, replace)


@lru_cache(maxsize=4096)
def unrounded(formula: Formula) -> Formula:
    """The formula with every Ceiling taken out, which is how a split writes a tensor's repeats."""

    def replace(part: Atom) -> Formula:
        if not part.args:
            return Formula({((part, 1),): 1})
        args = [_rebuild(arg, replace) for arg in part.args]
        return args[0] if part.name == "Ceiling" else call(part.name, args)

    return _rebuild(formula, replace) if formula.known else formula


def _rebuild(formula: Formula, replace: Callable[[Atom], Formula]) -> Formula:
    terms = []
    for monomial, c in formula.terms.items():
        terms.append(product([replace(part) ** power for part, power in monomial]) * c)
    return total(terms)


def evaluate(formula: Formula, values: Mapping[str, int]) -> Number | None:
    """The formula's exact value. It is None if a symbol has no value, or the formula has none at these."""
    if formula.value is not None or not formula.known:
        return formula.value
    result: Number = 0
    for monomial, coefficient in formula.terms.items():
        above: Number = coefficient.numerator
        below: Number = coefficient.denominator
        for factor, power in monomial:
            value = _call(factor, values) if factor.args else values.get(factor.name)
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


def _call(factor: Atom, values: Mapping[str, int]) -> Number | None:
    args = [value for arg in factor.args if (value := evaluate(arg, values)) is not None]
    if len(args) < len(factor.args):
        return None
    return _PLAIN[factor.name](args) if factor.name in _PLAIN else call(factor.name, list(map(const, args))).value
