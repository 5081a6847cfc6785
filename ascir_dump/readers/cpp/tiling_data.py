"""The tiling data as C++ spells it: the header that declares its structs, and initializers that give it values."""

import re
from contextlib import suppress
from typing import Any

from ascir_dump.errors import InputError
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.functions import preprocess
from ascir_dump.words import quote

ROOT = "AutofuseTilingData"

Header = dict[str, dict[str, syntax.Declaration]]
"""The fields of each struct. Those of a static kernel may have values."""

_BEGIN = re.compile(r"\bBEGIN_TILING_DATA_DEF_T\s*\(\s*(\w+)\s*\)")
_END = "END_TILING_DATA_DEF_T"
_FIELD = re.compile(r"\bTILING_DATA_FIELD_DEF_T(?:_STRUCT)?\s*\(([^(),]*),([^(),]*)\)")
_INTEGER = re.compile(r"([0-9]{1,20})[uUlL]*")


def read_header(text: str) -> Header:
    """Expands the header's macros, and parses its fields. It raises an InputError if we cannot be sure of them."""
    from ascir_dump.readers.cpp.parser import parse_statement

    code, _, undecided, _ = preprocess(text)
    before, *parts = _BEGIN.split(code)
    first, last = before.count("\n") + 1, code.rpartition(_END)[0].count("\n") + 1
    if parts and (inside := [test for test in undecided if test.line <= last and first <= test.last_line]):
        raise InputError(f"we cannot tell whether {quote(inside[0].text)} holds in its build")
    header: Header = {}
    for struct, rest in zip(parts[::2], parts[1::2], strict=True):
        body, end, _ = rest.partition(_END)
        if not end:
            raise InputError(f"{struct} has no end")
        statements = [f"{statement};" for statement in _FIELD.sub(r"\1 \2;", body).split(";") if statement.strip()]
        fields = [action.what for statement in statements for action in parse_statement(statement)]
        header[struct] = {field.name: field for field in fields if isinstance(field, syntax.Declaration)}
    if _END in before:
        raise InputError("a struct has no beginning")
    return header


def read_initializer(text: str) -> dict[str, Any]:
    """Reads `AutofuseTilingData{.block_dim = 48, .group = {.z0t_size = 74}}`. Gives nothing if it is cut off."""
    from ascir_dump.readers.cpp.parser import parse_statement

    with suppress(InputError):
        match [action.what for action in parse_statement(f"auto t = {preprocess(text).code};")]:
            case [syntax.Declaration(value=syntax.Braces() as braces), *_]:
                return values_in(braces)
    return {}


def values_in(braces: syntax.Braces) -> dict[str, Any]:
    """The whole numbers and the nested structs of an initializer, by their names. Any other value is None."""
    values: dict[str, Any] = {}
    for path, item in zip(braces.fields, braces.items, strict=False):
        *outer, name = path.split(".")
        struct = values
        for member in outer:
            if not isinstance(struct.get(member), dict):
                struct[member] = {}
            struct = struct[member]
        struct[name] = value_of(item)
    return values


def value_of(node: syntax.Expression) -> dict[str, Any] | int | None:
    return values_in(node) if isinstance(node, syntax.Braces) else as_int(node)


def as_int(node: syntax.Expression) -> int | None:
    found = _INTEGER.fullmatch(node.text) if isinstance(node, syntax.Number) else None
    return int(found[1]) if found else None
