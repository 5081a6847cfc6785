"""A size as a file wrote it: the text is kept for printing, and the meaning is worked out on demand."""

from collections.abc import Mapping
from functools import cached_property, lru_cache

from ascir_dump.expr.formula import UNKNOWN, Formula
from ascir_dump.expr.functions import FUNCTIONS
from ascir_dump.expr.syntax import NAME, Parser, fold

Bindings = Mapping[str, int]
"""Values for size symbols, as `--set` gives them."""

NULL = "invalid expression"  # how the compiler writes a null expression


class Expr:
    """Equal when the text is equal. To compare meanings, use `formula`."""

    def __init__(self, text: str) -> None:
        parsed = None if text == NULL else Parser(text)
        self.text = text
        self.valid = parsed is not None
        self.symbols = frozenset(parsed.symbols if parsed else ())
        self.unknown_functions = frozenset(parsed.functions - FUNCTIONS.keys() if parsed else ())
        self._tree = parsed.tree if parsed else None

    @cached_property
    def formula(self) -> Formula:
        return UNKNOWN if self._tree is None else fold(self._tree, {})

    @cached_property
    def is_one(self) -> bool:
        return self.formula.value == 1

    @cached_property
    def is_zero(self) -> bool:
        return self.formula.value == 0

    def at(self, bindings: Bindings) -> Formula:
        """The size with these values put in: a number if they bind all its symbols."""
        if not bindings or self.symbols.isdisjoint(bindings):
            return self.formula
        return self._at(frozenset((name, bindings[name]) for name in self.symbols if name in bindings))

    @lru_cache(maxsize=8192)  # noqa: B019 (the cache is bounded, and shared between equal expressions on purpose)
    def _at(self, bindings: frozenset[tuple[str, int]]) -> Formula:
        return UNKNOWN if self._tree is None else fold(self._tree, dict(bindings))

    def renamed(self, names: Mapping[str, str]) -> "Expr":
        """With other names for symbols or functions. The rest of its text stays."""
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
