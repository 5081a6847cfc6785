"""A statement of generated C++ on one line of a terminal."""

import re

_NAMESPACES = re.compile(r"\b(?:AscendC|KernelUtils)::|\((?:__local_mem__|__gm__) \w+ ?\*\)|\[0\]")
_LONG_INDEX = re.compile(r"\[[^\[\]]{24,}\]")


def short_statement(text: str, width: int = 110) -> str:
    """Namespaces and pointer casts go, then long indexes, and then the last arguments."""
    if len(text) > width:
        text = _NAMESPACES.sub("", text)
    if len(text) > width:
        text = _LONG_INDEX.sub("[...]", text)
    if len(text) <= width:
        return text
    kept, comma, _ = text[: width - 5].rpartition(", ")
    return f"{kept}, ...)" if comma else f"{text[: width - 3]}..."
