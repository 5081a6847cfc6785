"""Most of a dump is the same as in the one before it. So a kernel's lines, blocks and drawings are each stored once."""

import json
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from ascir_dump.views.dump.style import Line
from ascir_dump.words import printable

Json = dict[str, Any]


class Tables:
    """Each method gives the position of what it has stored."""

    def __init__(self) -> None:
        self._texts: dict[str, int] = {}
        self._blocks: dict[tuple[int, ...], int] = {}
        self._shared: dict[str, int] = {}

    def block(self, lines: Iterable[str]) -> int:
        texts = tuple(self._texts.setdefault(line, len(self._texts)) for line in lines)
        return self._blocks.setdefault(texts, len(self._blocks))

    def share(self, value: object) -> int:
        return self._shared.setdefault(json.dumps(value), len(self._shared))

    def view(self, lines: Iterable[Line]) -> int:
        """Each run of lines, with the node that it is about."""
        runs = groupby(lines, key=lambda line: line[1])
        return self.share([{"node": node, "block": self.block(text for text, _ in run)} for node, run in runs])

    def data(self) -> Json:
        return {
            "texts": list(map(printable, self._texts)),
            "blocks": list(self._blocks),
            "shared": list(map(json.loads, self._shared)),
        }
