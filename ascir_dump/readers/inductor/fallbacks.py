"""The lines in which the front end says, as it exits, which ops it left out of fusion."""

import re
from typing import NamedTuple

from ascir_dump.readers.logs import COLOUR

_FALLBACK = re.compile(r"\bFallback (\d{1,9})x ([\w.]+)")


class Fallback(NamedTuple):
    op: str
    times: int
    reason: str


def read_fallbacks(log: bytes) -> list[Fallback]:
    """The flags after a reason say what PyTorch could have done with the op, and are left out."""
    fallbacks = []
    for line in COLOUR.sub("", log.decode(errors="replace")).split("\n") if b"Fallback " in log else ():
        if found := _FALLBACK.search(line):
            reason = re.sub(r", has_\w+=\w+", "", line.partition("reason:")[2]).strip()
            fallbacks.append(Fallback(found[2], int(found[1]), reason or "no reason is given"))
    return fallbacks
