"""The tiling data as C++ spells it: the header that declares its structs, and initializers that give it values."""

import re
from contextlib import suppress
from typing import Any

from ascir_dump.errors import InputError
from ascir_dump.readers.cpp import syntax
from ascir_dump.readers.cpp.preprocess import preprocess

ROOT = "AutofuseTilingData"

Header = dict[str, dict[str, syntax.Declaration]]
"""The fields of each struct. Those of a static kernel may have values."""

_BEGIN = re.compile(r"\bBEGIN_TILING_DATA_DEF_T\s*\(\s*(\w+)\s*\)")
_FIELD = re.compile(r"\bTILING_DATA_FIELD_DEF_T(?:_STRUCT)?\s*\(([^(),]*),([^(),]*)\)")
_WHOLE_NUMBER = re.compile(r"([0-9]{1,20})[uUlL]*")


def read_header(text: str) -> Header:
    """Expands the header's macros, and parses its fields. A struct that is cut off or unreadable is left out."""
    from ascir_dump.readers.cpp.parser import parse_statement

    _, *parts = _BEGIN.split(preprocess(text).code)
    header: Header = {}
    for struct, rest in zip(parts[::2], parts[1::2], strict=True):
        body, end, _ = rest.partition("END_TILING_DATA_DEF_T")
        if end:
            with suppress(InputError):
                statements = _FIELD.sub(r"\1 \2;", body).split(";")
                fields = [action.what for code in statements if code.strip() for action in parse_statement(f"{code};")]
                header[struct] = {field.name: field for field in fields if isinstance(field, syntax.Declaration)}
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
    """The whole numbers and the nested structs of an initializer, by their names."""
    values: dict[str, Any] = {}
    for path, item in zip(braces.fields, braces.items, strict=False):
        *outer, name = path.split(".")
        struct = values
        for member in outer:
            if not isinstance(struct.get(member), dict):
                struct[member] = {}
            struct = struct[member]
        if isinstance(item, syntax.Braces):
            struct[name] = values_in(item)
        elif (number := whole_number(item)) is not None:
            struct[name] = number
    return values


def whole_number(node: syntax.Expression | None) -> int | None:
    found = _WHOLE_NUMBER.fullmatch(node.text) if isinstance(node, syntax.Number) else None
    return int(found[1]) if found else None
