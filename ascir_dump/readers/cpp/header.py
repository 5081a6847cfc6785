"""The header that declares a kernel's tiling data."""

import re

ROOT = "AutofuseTilingData"

Header = dict[str, dict[str, int | str | None]]
"""The fields of each struct: a constant's value, the name of a nested struct, or None for one that the host sets."""

_LINE = re.compile(
    r"""^[ \t]*(?:
        BEGIN_TILING_DATA_DEF_T\((?P<struct>\w+)\)
      | TILING_DATA_FIELD_DEF_T\(\w+,\ *(?P<field>\w+)\)
      | TILING_DATA_FIELD_DEF_T_STRUCT\((?P<type>\w+),\ *(?P<nested>\w+)\)
      | const\ \w+\ (?P<constant>\w+)\ =\ (?P<value>\d{1,20});
      | (?P<end>END_TILING_DATA_DEF_T)
    )""",
    re.MULTILINE | re.VERBOSE,
)


def read_header(text: str) -> Header:
    """A struct that is cut off is left out."""
    structs: Header = {}
    name: str | None = None
    fields: dict[str, int | str | None] = {}
    for line in _LINE.finditer(text):
        if line["struct"]:
            name, fields = line["struct"], {}
        elif line["field"]:
            fields[line["field"]] = None
        elif line["nested"]:
            fields[line["nested"]] = line["type"]
        elif line["constant"]:
            fields[line["constant"]] = int(line["value"])
        elif name:
            structs[name], name, fields = fields, None, {}
    return structs
