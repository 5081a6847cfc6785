"""Prove that text which the parser has refused is no C++ at all.

The parser also refuses macros and qualifiers that it does not know, so its word alone is no proof.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

_MAY_BE_A_MACRO = re.compile(r"[A-Z][A-Z0-9_]+|_\w+")
_CLOSERS = (",", ")", "]", ";")
_ONLY_BINARY = ("/", "%", "=", "==", "!=", "<=", ">=", "||", "?", "->", "+=", "-=", "*=", "/=")
_BEFORE_AN_OPERAND = (*_ONLY_BINARY, "+", "-", ".")
_KEYWORDS = re.compile(r"if|for|while|switch|new|const(?:expr)?|decltype|alignas|noexcept|mutable|override|final")
"""Those that may stand before or after parentheses which are no call."""
_NUMBER_TYPE = re.compile(r"bool|int|half|float|double|(?:u?int|bfloat)\d+_t")


class _Token(NamedTuple):
    text: str
    row: int
    is_name: bool


class _Bracket(NamedTuple):
    token: _Token
    before: _Token
    in_macro: bool
    """Whether it holds the arguments of a macro, which may be any tokens, or none."""

    @property
    def may_hold_statements(self) -> bool:
        return self.in_macro or self.token.text == "{" or self.before.text in ("for", "if", "switch")


def why_no_cpp(root: Node) -> tuple[int, str] | None:
    """Gives the row and the text of the first proof in a function, or None if it may be C++ that we cannot read."""
    tokens, opened = [_Token("", 0, False), *_tokens(root)], list[_Bracket]()
    for position, token in enumerate(tokens[1:-1], 1):
        before, after = tokens[position - 1], tokens[position + 1]
        in_macro = bool(opened) and opened[-1].in_macro
        if not in_macro and (reason := _missing_operand(tokens[max(position - 5, 0) : position + 1])):
            return before.row, reason
        if token.text in ("(", "[", "{"):
            is_macro = bool(_MAY_BE_A_MACRO.fullmatch(before.text)) and token.text == "("
            opened.append(_Bracket(token, before, in_macro or is_macro))
        elif token.text in (")", "]", "}") and opened:
            bracket = opened.pop()
            if bracket.token.text + token.text not in ("()", "[]", "{}"):
                lone = token if bracket.token.text == "{" else bracket.token
                return lone.row, f"its `{lone.text}` has no partner"
            ends_a_call = bool(opened) and token.text == ")" and bracket.before.is_name and not bracket.in_macro
            if ends_a_call and _starts_a_statement(after):
                return token.row, f"no `;` stands before `{after.text}`"
        elif token.text == ";" and opened and not opened[-1].may_hold_statements:
            return opened[-1].token.row, f"its `{opened[-1].token.text}` has no partner"
    return None


def _starts_a_statement(token: _Token) -> bool:
    return token.text in ("if", "for") or (token.is_name and not _MAY_BE_A_MACRO.fullmatch(token.text))


def _missing_operand(tokens: list[_Token]) -> str | None:
    """Looks at the last of these tokens, and at those before it."""
    match [token.text for token in tokens]:
        case [*_, "(" | ",", ","] | [*_, ",", ")"]:
            return "an argument is empty"
        case [*_, "[" | "operator", "=", _]:  # the head of a lambda or of an operator
            return None
        case [*_, before, after] if before in _BEFORE_AN_OPERAND and after in (*_CLOSERS, *_ONLY_BINARY):
            return f"`{before}` is followed by `{after}`, with no operand between them"
        case [*_, "(" | "," | "=", "(", name, ")", after] | ["(" | "," | "=", "(", "const", name, ")", after]:
            if after in _CLOSERS and _NUMBER_TYPE.fullmatch(name):
                return f"the cast to {name} has no operand"
    return None


def _tokens(root: Node) -> Iterator[_Token]:
    """Yields the leaves of the tree, without those that the parser has made up to go on."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.children:
            pending += reversed(node.children)
        elif not node.is_missing:
            text = (node.text or b"").decode()
            yield _Token(text, node.start_point.row, text.isidentifier() and not _KEYWORDS.fullmatch(text))
