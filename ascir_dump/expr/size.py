"""A size as a file wrote it, and the compiler's grammar for that. The meaning is worked out on demand."""

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

from ascir_dump import limits
from ascir_dump.expr.formula import UNKNOWN, Atom, Formula, Monomial, Number, const, product, total
from ascir_dump.expr.functions import FUNCTIONS, call, substitute, symbol
from ascir_dump.words import count, quote

NAME = re.compile(r"[^\W\d][\w:]*")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]*)?")
_TOKEN = re.compile(rf"{_NUMBER.pattern}|{NAME.pattern}|\S")
_TRUTH = {"True": 1, "False": 0}
Bindings = Mapping[str, int]
"""Values for size symbols, as `--set` gives them."""

NULL = "invalid expression"  # how the compiler writes a null expression


class ExprError(ValueError):
    """Text that is no size expression, or one past the limits."""


class Branch(NamedTuple):
    """A function call, or a sum ("+") or product ("*"). `inverse` marks the operands that subtract or divide."""

    op: str
    args: list["Tree"]
    inverse: list[bool]


Tree = Fraction | str | Branch


class Parser:
    """Recursive descent over one expression. `tree`, `symbols` and `functions` are its results."""

    def __init__(self, text: str) -> None:
        self.text = text
        if len(text) > limits.EXPR_LENGTH:
            raise self._error(f"is longer than the limit of {limits.EXPR_LENGTH:,} characters")
        self.tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]
        self.symbols: set[str] = set()
        self.functions: set[str] = set()
        self.power = 1  # the highest power that the innermost open call has raised anything to
        self.tree = self._sum(0)
        self._expect("")

    def _sum(self, depth: int) -> Tree:
        if depth > limits.EXPR_DEPTH:
            raise self._error(f"is nested deeper than the limit of {limits.EXPR_DEPTH}")
        terms, negated, minus = [], [], False
        while True:
            factors, divided = [], [False]
            while True:
                while self.tokens[-1] == "-":
                    self.tokens.pop()
                    minus = not minus
                factors.append(self._factor(depth))
                if self.tokens[-1] not in ("*", "/"):
                    break
                divided.append(self.tokens.pop() == "/")
            terms.append(factors[0] if len(factors) == 1 else Branch("*", factors, divided))
            negated.append(minus)
            if self.tokens[-1] not in ("+", "-"):
                return terms[0] if negated == [False] else Branch("+", terms, negated)
            minus = self.tokens.pop() == "-"

    def _factor(self, depth: int) -> Tree:
        token = self.tokens[-1]
        if token != "(" and not _NUMBER.match(token) and not NAME.match(token):
            raise self._unexpected("a number, a name or '('")
        self.tokens.pop()
        if token == "(":
            inner = self._sum(depth + 1)
            self._expect(")")
            return inner
        if _NUMBER.match(token):
            if len(token) > limits.NUMBER_DIGITS:
                raise self._error(f"has a number past the limit of {limits.NUMBER_DIGITS} digits")
            return Fraction(token)
        if self.tokens[-1] == "(":
            return self._call(token, depth + 1)
        if token in _TRUTH:
            return Fraction(_TRUTH[token])
        self.symbols.add(token)
        return token

    def _call(self, name: str, depth: int) -> Tree:
        outside, self.power = self.power, 1
        args: list[Tree] = []
        while self.tokens[-1] == ("," if args else "("):
            self.tokens.pop()
            args.append(self._sum(depth))
        self._expect(")")
        self.functions.add(name)
        wanted = FUNCTIONS[name][0] if name in FUNCTIONS else None
        if wanted not in (None, len(args)):
            raise self._error(f"gives {name} {count(len(args), 'argument')}, and it takes {wanted}")
        if name == "Pow":
            self.power *= max(1, abs(int(_fold(args[1]).value or 1)))
            if self.power > limits.EXPONENT:
                raise self._error(f"has an exponent past the limit of {limits.EXPONENT}")
        self.power = max(self.power, outside)
        return Branch(name, args, [])

    def _expect(self, token: str) -> None:
        if self.tokens[-1] != token:
            raise self._unexpected(quote(token) if token else "an operator or the end")
        self.tokens.pop()

    def _unexpected(self, wanted: str) -> ExprError:
        found = f"has {quote(self.tokens[-1])}" if self.tokens[-1] else "ends"
        return self._error(f"{found} where {wanted} is expected")

    def _error(self, problem: str) -> ExprError:
        return ExprError(f"the size expression {quote(self.text)} {problem}")


def _fold(tree: Tree) -> Formula:
    if not isinstance(tree, Branch):
        return symbol(tree) if isinstance(tree, str) else const(tree)
    args = list(map(_fold, tree.args))  # a comprehension would double the stack that deep nesting needs
    if tree.op == "+":
        return total(-arg if minus else arg for arg, minus in zip(args, tree.inverse, strict=True))
    if tree.op == "*":
        return product(arg**-1 if below else arg for arg, below in zip(args, tree.inverse, strict=True))
    return call(tree.op, args)


def spell(formula: Formula) -> str:
    """The formula in the compiler's spelling."""
    if formula.value is not None:
        return _number(formula.value)
    terms = list(formula.terms.items())
    if len(terms) == 1:
        return _product(*terms[0])
    added = sorted(_product(m, c) for m, c in terms if c > 0 or not m)
    subtracted = sorted(_product(m, -c) for m, c in terms if c < 0 and m)
    return f"({' + '.join(added)}{''.join(f' - {term}' for term in subtracted)})"


def _number(value: Number) -> str:
    return str(value) if value.denominator == 1 else f"Rational({value.numerator} , {value.denominator})"


def _product(monomial: Monomial, c: Number) -> str:
    above = [_atom(atom) for atom, power in monomial for _ in range(power)]
    below = [_atom(atom) for atom, power in monomial for _ in range(-power)]
    if c != 1 or not above:
        above.append(_number(c))
    if below:
        return f"({' * '.join(sorted(above))} / ({' * '.join(sorted(below))}))"
    return above[0] if len(above) == 1 else f"({' * '.join(sorted(above))})"


def _atom(atom: Atom) -> str:
    args = [spell(arg) for arg in atom.args]
    while len(args) > 2 and atom.name in ("Max", "Min"):
        args[:2] = [f"{atom.name}({args[0]}, {args[1]})"]
    return f"{atom.name}({', '.join(args)})" if args else atom.name


class Expr:
    """A size as text. Two are equal when their texts are; to compare meanings, use `formula`."""

    def __init__(self, text: str) -> None:
        parsed = None if text == NULL else Parser(text)
        self.text = text
        self.valid = parsed is not None
        self.symbols = frozenset(parsed.symbols if parsed else ())
        self.unknown_functions = frozenset(parsed.functions - FUNCTIONS.keys() if parsed else ())
        self._tree = parsed.tree if parsed else None

    @cached_property
    def formula(self) -> Formula:
        return UNKNOWN if self._tree is None else _fold(self._tree)

    @cached_property
    def is_one(self) -> bool:
        return self.formula.value == 1

    @cached_property
    def is_zero(self) -> bool:
        return self.formula.value == 0

    def at(self, bindings: Bindings) -> Formula:
        """The size with these values put in: a number if they bind all its symbols."""
        return self.formula if self.symbols.isdisjoint(bindings) else substitute(self.formula, bindings)

    def renamed(self, names: Mapping[str, str]) -> "Expr":
        """The same text, with other names for these symbols or functions."""
        return parse(NAME.sub(lambda found: names.get(found[0], found[0]), self.text))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Expr({self.text!r})"


@lru_cache(maxsize=8192)
def parse(text: str) -> Expr:
    """The expression for `text`. A dump repeats a few expressions many times, so they are shared."""
    return Expr(text.strip())
