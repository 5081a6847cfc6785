"""Tiling data written as a C++ initializer: `AutofuseTilingData{.block_dim = 48, .group = {.z0t_size = 74}}`."""

import re
from typing import Any

_PIECE = re.compile(r"\.([\w.]{1,200})\s*=\s*(?:([0-9]{1,20})[uUlL]*(?![\w.])|(?:\w+\s*)?(\{))|(\{)|(\})")


def read_initializer(text: str) -> dict[str, Any]:
    """The whole numbers and nested structs of the first initializer in the text. Empty if it is cut off."""
    structs: list[dict[str, Any]] = []
    for piece in _PIECE.finditer(text):
        path, number, named_brace, brace, _ = piece.groups()
        if brace:
            structs.append({})
        elif not structs:
            break
        elif path:
            *outer, name = path.split(".")
            struct = structs[-1]
            for member in outer:
                if not isinstance(struct.get(member), dict):
                    struct[member] = {}
                struct = struct[member]
            struct[name] = {} if named_brace else int(number)
            structs += [struct[name]] if named_brace else []
        elif len(structs) == 1:
            return structs[0]
        else:
            structs.pop()
    return {}
