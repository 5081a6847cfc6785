"""Prove that text which the parser has refused is no C++ at all.

The parser also refuses macros and qualifiers that it does not know, so its word alone is no proof.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from ascir_dump import limits

_MACRO = re.compile(r"[A-Z_][A-Z0-9_]+")  # its arguments may be any tokens, or none
_CLOSERS = (",", ")", "]", ";")
_BEFORE_AN_OPERAND = frozenset("+ - / % = == != <= >= && || ? . -> += -= *= /=".split())  # noqa: SIM905
_AFTER_AN_OPERAND = frozenset("/ % = == != <= >= || ? -> += -= *= /=".split())  # noqa: SIM905


class Malformed(NamedTuple):
    row: int
    reason: str


def why_no_cpp(root: Node) -> Malformed | None:
    """Gives the first proof in a function that has a syntax error, or None if it may be C++ that we cannot read."""
    tokens = list(_tokens(root))
    texts = [(token.text or b"").decode() for token in tokens]
    opened: list[int] = []
    for position, token in enumerate(tokens):
        reason = _missing_operand(texts[max(position - 5, 0) : position + 1])
        if reason and not any(_MACRO.fullmatch(texts[start - 1]) for start in opened[-limits.EXPR_DEPTH :]):
            return Malformed(tokens[position - 1].start_point.row, reason)
        if texts[position] in ("(", "[", "{"):
            opened.append(position)
        elif texts[position] in (")", "]", "}") and opened:
            opening = tokens[opened.pop()]
            if opening.type + token.type not in ("()", "[]", "{}"):
                at = token if opening.type == "{" else opening
                return Malformed(at.start_point.row, f"its `{at.type}` has no partner")
    return None


def _missing_operand(texts: list[str]) -> str | None:
    """Looks at the last of these tokens, and at those before it."""
    match texts:
        case [*_, "(" | ",", ","] | [*_, ",", ")"]:
            return "an argument is empty"
        case [*_, before, after] if before in _BEFORE_AN_OPERAND and (after in _CLOSERS or after in _AFTER_AN_OPERAND):
            return f"`{before}` is followed by `{after}`, with no operand between them"
        case [*_, "(" | "," | "=", "(", name, ")", after] | ["(" | "," | "=", "(", "const", name, ")", after]:
            if after in _CLOSERS and (name.endswith("_t") or name in ("bool", "int", "half", "float", "double")):
                return f"the cast to {name} has no operand"
    return None


def _tokens(root: Node) -> Iterator[Node]:
    """Yields the leaves of the tree, without those that the parser has made up to go on."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.children:
            pending += reversed(node.children)
        elif not node.is_missing:
            yield node
