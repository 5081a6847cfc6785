"""Small seeded changes to the lines of generated C++, of the kinds that code generation gets wrong."""

import re

from ascir_dump.readers.cpp.source import KernelSource

_CALL = r"^\s+(?:\w+::)*[A-Z]\w+(?:<[^=]*>)?\(.*"
_SWAPPED_TYPES = {"half": "bfloat16_t", "bfloat16_t": "half", "float": "int32_t", "int32_t": "float"}
_SWAPPED_MODES = {"FLOOR": "TRUNC", "TRUNC": "FLOOR", "RINT": "TRUNC"}

# For each kind: the lines that it applies to, what it replaces in them, and with what.
KINDS = {
    "count": (_CALL, r"\b\w+_actual_size\b(?=[,)])", lambda m, pick: f"({m[0]} {pick('+-')} 1)"),
    "stride": (_CALL + r"|_stride|\.\w+ += ", r"(?<=[ {])\d+(?=[,})])", lambda m, pick: str(int(m[0]) + pick([1, 8]))),
    "offset": (
        r"global_\d+\[|_offset = ",
        r"\+ 0\]|\(int64_t\)\w+ \*|_size \* \d",
        lambda m, pick: "+ 1]" if m[0][0] == "+" else "0 *" if m[0][0] == "(" else "_size * 0",
    ),
    "guard": (
        r"^\s+(?:if|for) ?\(|\? |enable_cache\w* = ",
        r" < | == | \|\| ",
        lambda m, pick: {" < ": pick([" <= ", " + 1 < "]), " == ": " != ", " || ": " && "}[m[0]],
    ),
    "operand": (
        _CALL,
        r"(, )(local_\d+\[0\]|vreg_\d+)(, )(local_\d+\[0\]|vreg_\d+)",
        lambda m, pick: pick([m[1] + m[4] + m[3] + m[2], m[1] + m[2] + m[3] + m[2]]),
    ),
    "cast": (
        r"ReinterpretCast<|Cast[<(]",
        r"(?<=Cast<)(?:half|bfloat16_t|float|int32_t)\b|(?<=CAST_)(?:FLOOR|TRUNC|RINT)",
        lambda m, pick: (_SWAPPED_TYPES | _SWAPPED_MODES)[m[0]],
    ),
}


def mutant(text, kind, chance):
    """The changed text and the changed line, or None if the kernel has no place for that kind."""
    applies, pattern, replacement = KINDS[kind]
    lines = text.split("\n")
    functions = [own for own in KernelSource("", text).functions if own.role != "entry"]
    inside = {n for own in functions for n in range(own.line + 1, own.last_line)}
    places = [
        (number, found)
        for number in sorted(inside)
        if "//" not in (line := lines[number - 1]) and re.search(applies, line)
        for found in re.finditer(pattern, line)
    ]
    if not places:
        return None
    number, found = chance.choice(places)
    line = lines[number - 1]
    lines[number - 1] = line[: found.start()] + replacement(found, chance.choice) + line[found.end() :]
    return "\n".join(lines), number
