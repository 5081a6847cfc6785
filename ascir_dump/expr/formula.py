"""Exact arithmetic on sizes, in a normal form: a sum of products of atoms, with rational coefficients.

Two spellings of one polynomial get the same form, so `s0 / k * k` is `s0`. What is no polynomial (a Ceiling, a Max)
is an atom. `UNKNOWN` stands for a size that nothing can supply, and spreads through every operation.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

Number = int | Fraction

_MOST_TERMS = 256  # a product that would expand to more keeps its factors in brackets
_MOST_BITS = 512
_LONGEST_ATOM = 40_000


@dataclass(frozen=True, order=True)
class Atom:
    """A symbol (no `args`), a function call, or a sum in brackets (no `name`). Its text identifies it."""

    text: str
    name: str = field(compare=False)
    args: tuple["Formula", ...] = field(compare=False)
    least: Number | None = field(compare=False)
    integer: bool = field(compare=False)

    @cached_property
    def symbols(self) -> frozenset[str]:
        return frozenset().union(*[arg.symbols for arg in self.args]) if self.args else frozenset([self.name])


Monomial = tuple[tuple[Atom, int], ...]


class Formula:
    """A size in normal form. `value` is its number, if it has folded to one. `str` gives text that parses back."""

    def __init__(self, terms: dict[Monomial, Number], known: bool = True) -> None:
        self.terms = {m: c.numerator if c.denominator == 1 else c for m, c in terms.items() if c}
        self.known = known
        self.value: Number | None = self.terms.get((), 0) if known and not any(self.terms) else None

    @cached_property
    def symbols(self) -> frozenset[str]:
        return frozenset().union(*[atom.symbols for monomial in self.terms for atom, _ in monomial])

    def calls(self, *functions: str) -> bool:
        """Whether one of these functions occurs in it."""
        atoms = (atom for monomial in self.terms for atom, _ in monomial if atom.args)
        return any(atom.name in functions or any(arg.calls(*functions) for arg in atom.args) for atom in atoms)

    @property
    def integer(self) -> bool:
        """Whether it is an integer for all integer values of its symbols."""
        return self.known and all(
            isinstance(c, int) and all(atom.integer and power > 0 for atom, power in m) for m, c in self.terms.items()
        )

    @property
    def as_int(self) -> int | None:
        """Its value, if that is an integer."""
        return self.value if isinstance(self.value, int) else None

    def __add__(self, other: "Formula | Number") -> "Formula":
        return total((self, _lift(other)))

    def __neg__(self) -> "Formula":
        return Formula({m: -c for m, c in self.terms.items()}, self.known)

    def __sub__(self, other: "Formula | Number") -> "Formula":
        return self + -other

    def __mul__(self, other: "Formula | Number") -> "Formula":
        left, right = self, _lift(other)
        if min(len(left.terms), len(right.terms)) > 1 and len(left.terms) * len(right.terms) > _MOST_TERMS:
            left, right = _bracket(left), _bracket(right)
        if not (left.known and right.known):
            return UNKNOWN
        terms: dict[Monomial, Number] = {}
        for m, c in left.terms.items():
            for n, d in right.terms.items():
                key = _join(m, n) if m and n else m or n
                terms[key] = terms.get(key, 0) + c * d
        return _bounded(terms)

    def __truediv__(self, other: "Formula | Number") -> "Formula":
        return self * _lift(other) ** -1

    def __pow__(self, exponent: int) -> "Formula":
        if not self.known or abs(exponent) > _MOST_BITS or (exponent < 0 and not self.terms):
            return UNKNOWN
        if exponent == 1:
            return self
        if len(self.terms) == 1 and exponent:
            [(monomial, c)] = self.terms.items()
            return _bounded({tuple((atom, p * exponent) for atom, p in monomial): Fraction(c) ** exponent})
        return _bracket(self) ** exponent if exponent < 0 else product([self] * exponent)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Formula({self.text})"

    @cached_property
    def text(self) -> str:
        if not self.known:
            return "?"
        below = [{factor for factor in monomial if factor[1] < 0} for monomial in self.terms]
        if len(below) > 1 and (common := tuple(sorted(set.intersection(*below)))):
            above = self * Formula({tuple((part, -power) for part, power in common): 1})
            return f"({above.text}){_term_text(common, 1).removeprefix('1')}"
        ordered = sorted(self.terms.items(), key=lambda term: (term[1] < 0, not term[0], term[0]))
        text = "".join(f" {'-' if c < 0 else '+'} {_term_text(m, max(c, -c))}" for m, c in ordered)
        return "-" + text[3:] if text.startswith(" -") else text[3:] or "0"


def const(value: Number) -> Formula:
    return Formula({(): value})


UNKNOWN = Formula({}, known=False)
ZERO = const(0)
ONE = const(1)


def atom(name: str, args: tuple[Formula, ...], least: Number | None, integer: bool) -> Formula:
    """The formula that is one atom. `least` is a lower bound on its value, if one is known."""
    text = f"{name}({', '.join(arg.text for arg in args)})" if args else name
    if len(text) > _LONGEST_ATOM:
        return UNKNOWN
    return Formula({((Atom(text, name, args, least, integer), 1),): 1})


def total(formulas: Iterable[Formula]) -> Formula:
    terms: dict[Monomial, Number] = {}
    for formula in formulas:
        if not formula.known:
            return UNKNOWN
        for monomial, c in formula.terms.items():
            terms[monomial] = terms.get(monomial, 0) + c
    return _bounded(terms)


def product(formulas: Iterable[Formula]) -> Formula:
    result = ONE
    for formula in formulas:
        result = formula if result is ONE else result * formula
    return result


def _lift(value: Formula | Number) -> Formula:
    return value if isinstance(value, Formula) else const(value)


def _bracket(formula: Formula) -> Formula:
    return atom("", (formula,), None, formula.integer)


def _bounded(terms: dict[Monomial, Number]) -> Formula:
    for monomial, c in terms.items():
        bits = max(c.numerator.bit_length(), c.denominator.bit_length())
        if bits > _MOST_BITS or sum(abs(power) for _, power in monomial) > _MOST_BITS:
            return UNKNOWN
    return Formula(terms)


def _join(left: Monomial, right: Monomial) -> Monomial:
    powers = dict(left)
    for factor, power in right:
        powers[factor] = powers.get(factor, 0) + power
    return tuple(sorted(item for item in powers.items() if item[1]))


def _term_text(monomial: Monomial, c: Number) -> str:
    def side(number: int, sign: int) -> list[str]:
        factors = [] if number == 1 else [str(number)]
        for factor, power in monomial:
            power *= sign
            factors += [f"Pow({factor.text}, {power})"] if power > 2 else [factor.text] * power
        return factors

    text, below = "*".join(side(c.numerator, 1)) or "1", side(c.denominator, -1)
    if len(below) > 1:
        return f"{text}/({'*'.join(below)})"
    return f"{text}/{below[0]}" if below else text
