"""A statement of generated C++ on one line of a terminal."""

import re

_NAMESPACES = re.compile(r"\b(?:AscendC|KernelUtils|MicroAPI)::|\((?:__local_mem__|__gm__) \w+ ?\*\)")
_LONG_INDEX = re.compile(r"\[[^\[\]]{24,}\]")


def short_statement(text: str, width: int = 110) -> str:
    """Without namespaces and pointer casts. If it is too long, long indexes go, and then the last arguments."""
    text = _NAMESPACES.sub("", text)
    if len(text) > width:
        text = _LONG_INDEX.sub("[...]", text)
    if len(text) <= width:
        return text
    kept, comma, _ = text[: width - 5].rpartition(", ")
    return f"{kept}, ...)" if comma else f"{text[: width - 3]}..."
