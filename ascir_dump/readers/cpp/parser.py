"""From the text of one generated function to its syntax, through tree-sitter.

Five lines in six of a model's kernels stand in another candidate too, so each piece of text is converted once.

The parser also refuses macros and qualifiers that it does not know, so its error alone does not prove a fault.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.syntax import Action, Expression, NoCppError, Statement, Type
from ascir_dump.words import quote

_MAY_BE_A_MACRO = re.compile(r"[A-Z][A-Z0-9_]+|_\w+")
_CLOSERS = (",", ")", "]", ";")
_ONLY_BINARY = ("/", "%", "=", "==", "!=", "<=", ">=", "||", "?", "->", "+=", "-=", "*=", "/=")
_BEFORE_AN_OPERAND = (*_ONLY_BINARY, "+", "-", ".")
_KEYWORDS = re.compile(r"if|for|while|switch|new|const(?:expr)?|decltype|alignas|noexcept|mutable|override|final")
"""The keywords that may stand before or after parentheses which are no call."""
_NUMBER_TYPE = re.compile(r"bool|int|half|float|double|(?:u?int|bfloat)\d+_t")
_QUALIFIER = re.compile(r'\b__(?:aicore|simd_vf|global|gm|ubuf|local_mem|VEC_SCOPE)__\b|\Aextern *""')
_AMBIGUOUS_CAST = re.compile(r"\( *(half|bfloat16_t|event_t|GM_ADDR) *\)")
_PIECE = re.compile(rb"(\s*)([^;{}]*+[;{}]?)")
_CASTS = ("static_cast", "reinterpret_cast", "const_cast")
_MOST_REMEMBERED = 50_000

_actions: dict[bytes, tuple[Action, ...]] = {}
_expressions: dict[bytes | None, Expression] = {}

_Known = dict[int, tuple[Action, ...]]
"""The statements that were converted before, by their first byte. The parser is given an empty one in their place."""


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


def _why_no_cpp(root: Node) -> tuple[int, str] | None:
    """Finds the first proof that a function is not C++, with its row. None: it may be C++ that we cannot read."""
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
    """Says which operand is missing just before the last of these tokens, if one is."""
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
            text = _text(node)
            yield _Token(text, node.start_point.row, text.isidentifier() and not _KEYWORDS.fullmatch(text))


class _UnknownSyntaxError(Exception):
    def __init__(self, node: Node) -> None:
        self.node = node


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cpp.language()))


def parse_function(code: str, line: int) -> syntax.Definition:
    """Parses preprocessed code. It raises an InputError, with a line, for what the code generator would not write."""
    if len(code) > limits.FUNCTION_BYTES:
        raise InputError(f"the function is longer than the limit of {limits.FUNCTION_BYTES >> 20} MB", line)
    if len(_expressions) + len(_actions) > _MOST_REMEMBERED:
        _expressions.clear()
        _actions.clear()
    standard = _AMBIGUOUS_CAST.sub(r"(const \1)", _QUALIFIER.sub("", code))  # `(half)-1` would be a subtraction
    text, known = _without_known(standard.encode())
    root = _parser().parse(text).root_node
    try:
        if root.has_error or root.named_child_count != 1:
            raise _UnknownSyntaxError(_first_error(root))
        definition = root.named_children[0]
        parameters = _field(_field(definition, "declarator"), "parameters").named_children
        return syntax.Definition(
            tuple(_declaration(node, _field(node, "declarator")) for node in parameters),
            _Body(line, known).block(_field(definition, "body"), 0),
        )
    except _UnknownSyntaxError as error:
        if root.has_error and (found := _why_no_cpp(root)):
            row, reason = found
            raise NoCppError(f"this is not C++: {reason}", line + row) from None
        row = error.node.start_point.row
        shown = quote(code.split("\n")[row].strip())
        raise InputError(f"this is not C++ that we can read: {shown}", line + row) from None
    except RecursionError:
        raise InputError("the function is nested too deeply", line) from None


def parse_statement(code: str) -> tuple[Action, ...]:
    """Parses one declaration or expression, with its semicolon. It raises an InputError for anything else."""
    if known := _actions.get(code.strip().encode()):
        return known
    return tuple(syntax.actions_in(parse_function(f"void f() {{ {code} }}", 1).body))


def _without_known(text: bytes) -> tuple[bytes, _Known]:
    pieces: list[bytes] = []
    known: _Known = {}
    size = 0
    for space, piece in _PIECE.findall(text):
        lines = b"\n" * space.count(b"\n") or b" "
        if piece.endswith(b";") and piece in _actions:
            known[size + len(lines)] = _actions[piece]
            piece = b";" + b"\n" * piece.count(b"\n")
        pieces.append(lines + piece)
        size += len(pieces[-1])
    return b"".join(pieces), known


def _first_error(node: Node) -> Node:
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return node


def _field(node: Node, name: str) -> Node:
    if (child := node.child_by_field_name(name)) is None:
        raise _UnknownSyntaxError(node)
    return child


def _text(node: Node) -> str:
    return (node.text or b"").decode()


# Statements


class _Body(NamedTuple):
    first_line: int
    known: _Known

    def block(self, node: Node, depth: int) -> syntax.Block:
        if depth > limits.EXPR_DEPTH:
            raise RecursionError
        statements: list[Statement] = []
        for child in node.named_children if node.type == "compound_statement" else [node]:
            if child.type in ("declaration", "expression_statement"):
                actions = self.known.get(child.start_byte) or _actions_of(child)
                statements += [syntax.Simple(self._line(child), action) for action in actions]
            else:
                statements.append(self._compound(child, depth + 1))
        return syntax.Block(self._line(node), tuple(statements))

    def _line(self, node: Node) -> int:
        return self.first_line + node.start_point.row

    def _compound(self, node: Node, depth: int) -> Statement:
        match node.type:
            case "compound_statement":
                return self.block(node, depth)
            case "return_statement":
                return syntax.Return(self._line(node))
            case "for_statement":
                start, condition, step = (_only(_field(node, name)) for name in ("initializer", "condition", "update"))
                return syntax.For(self._line(node), start, condition, step, self.block(_field(node, "body"), depth))
            case "if_statement":
                return self._if(node, depth)
        raise _UnknownSyntaxError(node)

    def _if(self, node: Node, depth: int) -> syntax.If:
        """Converts a chain of `else if`s in a loop, since GE's entry has one for each combination of candidates."""
        branches = []
        rest: Node | None = node
        while rest is not None and rest.type == "if_statement":
            condition = _only(_field(_field(rest, "condition"), "value"))
            branches.append(syntax.Branch(self._line(rest), condition, self.block(_field(rest, "consequence"), depth)))
            clause = rest.child_by_field_name("alternative")
            rest = clause.named_children[0] if clause else None
        return syntax.If(branches[0].line, tuple(branches), None if rest is None else self.block(rest, depth))


def _only(node: Node) -> Action:
    if len(actions := _actions_of(node)) != 1:
        raise _UnknownSyntaxError(node)
    return actions[0]


def _actions_of(node: Node) -> tuple[Action, ...]:
    text = node.text or b""
    if text not in _actions:
        if node.type == "declaration":
            declarators = node.children_by_field_name("declarator")
            _actions[text] = tuple(Action(_declaration(node, declarator)) for declarator in declarators)
        else:
            parts = node.named_children if node.type == "expression_statement" else [node]
            _actions[text] = tuple(Action(_effect(part)) for part in parts)
    return _actions[text]


def _effect(node: Node) -> syntax.Assignment | Expression:
    if node.type == "update_expression":
        target = _expression(_field(node, "argument"))
        return syntax.Assignment(target, syntax.Binary(_field(node, "operator").type[0], target, syntax.Number("1")))
    if node.type == "assignment_expression":
        target, value = _expression(_field(node, "left")), _expression(_field(node, "right"))
        operator = _field(node, "operator").type.removesuffix("=")
        return syntax.Assignment(target, syntax.Binary(operator, target, value) if operator else value)
    return _expression(node)


def _declaration(node: Node, declarator: Node) -> syntax.Declaration:
    value: Expression | None = None
    if declarator.type == "init_declarator":
        value, declarator = _expression(_field(declarator, "value")), _field(declarator, "declarator")
    elif declarator.type == "function_declarator":  # `T x(y);`, which could declare a function
        argument = _text(_field(declarator, "parameters")).strip("() \n")
        value, declarator = syntax.Name(argument), _field(declarator, "declarator")
    kinds = set()
    while declarator.type != "identifier":
        if declarator.type not in ("pointer_declarator", "reference_declarator", "array_declarator"):
            raise _UnknownSyntaxError(declarator)
        kinds.add(declarator.type)
        declarator = declarator.child_by_field_name("declarator") or declarator.named_children[0]
    specifiers = [_text(part) for part in node.children if part.type in ("type_qualifier", "storage_class_specifier")]
    return syntax.Declaration(
        _type(_text(_field(node, "type")))._replace(pointer="pointer_declarator" in kinds),
        _text(declarator),
        value,
        is_array="array_declarator" in kinds,
        is_static="static" in specifiers and "constexpr" not in specifiers,
        is_const="const" in specifiers,
    )


# Expressions


def _templated(text: str) -> tuple[str, tuple[str, ...]]:
    """Splits a name from its template arguments: `a<b::c, 1>::f` is `a::f` with `c` and `1`."""
    start, _, rest = re.sub(r"\s*::\s*", "::", " ".join(text.split())).partition("<")
    templates, _, end = rest.rpartition(">")
    arguments = templates.split(",") if templates else []
    return start.strip() + end.strip(), tuple(argument.rpartition("::")[2].strip() for argument in arguments)


def _type(text: str) -> Type:
    name, templates = _templated(text)
    words = [word for word in name.rpartition("::")[2].replace("*", " ").replace("&", " ").split() if word != "const"]
    return Type(" ".join(words), templates, text.rstrip().endswith("*"))


def _expression(node: Node) -> Expression:
    text = node.text
    if text not in _expressions:
        _expressions[text] = _new_expression(node)
    return _expressions[text]


def _new_expression(node: Node) -> Expression:
    match node.type:
        case "binary_expression":
            left, operator, right = node.children
            return syntax.Binary(operator.type, _expression(left), _expression(right))
        case "parenthesized_expression" | "argument_list" if node.named_child_count == 1:
            return _expression(node.named_children[0])
        case "identifier" | "qualified_identifier" | "template_function" | "null":
            return syntax.Name(*_templated(_text(node)))
        case "number_literal" | "true" | "false":
            return syntax.Number(_text(node))
        case "call_expression":
            return _call(node)
        case "field_expression":
            name, templates = _templated(_text(_field(node, "field")))
            return syntax.Member(_expression(_field(node, "argument")), name.removeprefix("template "), templates)
        case "subscript_expression" if _field(node, "indices").named_child_count == 1:
            position = _field(node, "indices").named_children[0]
            return syntax.Index(_expression(_field(node, "argument")), _expression(position))
        case "cast_expression":
            return syntax.Cast(_type(_text(_field(node, "type"))), _expression(_field(node, "value")))
        case "unary_expression" | "pointer_expression":
            return syntax.Unary(_field(node, "operator").type, _expression(_field(node, "argument")))
        case "conditional_expression" if node.named_child_count == 3:
            return syntax.Conditional(*map(_expression, node.named_children))
        case "sizeof_expression":
            return syntax.SizeOf(_type(_text(node).removeprefix("sizeof").strip("() \n")))
        case "initializer_list":
            return _braces(node)
        case "compound_literal_expression":
            return _expression(_field(node, "value"))
    raise _UnknownSyntaxError(node)


def _call(node: Node) -> Expression:
    function = _field(node, "function")
    arguments = tuple(map(_expression, _field(node, "arguments").named_children))
    name = _text(function)
    if len(arguments) == 1 and function.type == "primitive_type":
        return syntax.Cast(_type(name), arguments[0])
    if len(arguments) == 1 and name.startswith(_CASTS):
        return syntax.Cast(_type(name.partition("<")[2].removesuffix(">").strip()), arguments[0])
    if not isinstance(callee := _expression(function), syntax.Name | syntax.Member):
        raise _UnknownSyntaxError(node)
    return syntax.Call(callee, arguments)


def _braces(node: Node) -> syntax.Braces:
    items = node.named_children
    if not items or items[0].type != "initializer_pair":
        return syntax.Braces(tuple(map(_expression, items)))
    values = tuple(_expression(_field(item, "value")) for item in items)
    paths = ("".join(map(_text, item.children_by_field_name("designator"))) for item in items)
    return syntax.Braces(values, tuple(path.lstrip(". ") for path in paths))
