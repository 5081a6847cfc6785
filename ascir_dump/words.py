"""The English that messages share: plurals, lists, quotations and suggestions."""

import re
from collections.abc import Iterable, Mapping

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def count(number: int, noun: str, plural: str = "") -> str:
    """Puts a number before its noun: `1 node`, `2 nodes`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(names: Iterable[object], most: int = 6) -> str:
    """Names the first few: `a, b, c and 4 more`."""
    items = [str(name) for name in names]
    if len(items) <= most + 1:
        return ", ".join(items)
    return f"{', '.join(items[:most])} and {len(items) - most} more"


def all_of(names: Iterable[object]) -> str:
    """Names them all: `a, b and c`."""
    *most, last = [*map(str, names)] or [""]
    return f"{', '.join(most)} and {last}" if most else last


def shape(items: Iterable[object]) -> str:
    """Spells a tuple: `(s0, 64)`."""
    return f"({', '.join(map(str, items))})"


def file_and_line(file: str, line: int | None) -> str:
    return f"{file}:{line}" if line else file


def clip(text: str, width: int) -> str:
    """Shortens a text to `width` characters. The middle goes: generated names differ at their ends."""
    if len(text) <= width:
        return text
    head = (width - 1) // 3
    return f"{text[:head]}…{text[head + 1 - width :]}"


def quote(text: str) -> str:
    """Quotes a piece of the input, short enough for a message."""
    return f"'{text}'" if len(text) <= 60 else f"'{text[:59]}…'"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Suggests the nearest known names, or lists some if none is near."""
    import difflib

    names = list(dict.fromkeys(known))
    if near := difflib.get_close_matches(word[:200], names, n=3, cutoff=0.6):
        return f"did you mean {' or '.join(near)}?"
    return f"known: {listing(names, 12) or 'none'}"


def printable(text: str) -> str:
    """Spells out control codes, so that text from a dump cannot steer a terminal or break a line."""
    return _CONTROL.sub(lambda m: m[0].encode("unicode_escape").decode(), text)


def bindings_text(values: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())
