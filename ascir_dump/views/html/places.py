"""How the page points at things: a dump by its position, and a repeated text by its number."""

import json
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any

from ascir_dump.compiles import CompileDump
from ascir_dump.views.dump.style import Line
from ascir_dump.views.html.paths import ModelPaths
from ascir_dump.words import printable

Json = dict[str, Any]
Reword = Callable[[str], str]

_OUR_WORDS = {"severity", "tone", "chain", "numbers", "phase", "rule", "mark", "kind", "sizes_from", "direction"}


def reworded(value: Any, reword: Reword) -> Any:
    """Rewords every text in JSON data, but for the fields whose words the page's script goes by."""
    if isinstance(value, dict):
        return {key: own if key in _OUR_WORDS else reworded(own, reword) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [reworded(own, reword) for own in value]
    return reword(value) if isinstance(value, str) else value


class Tables:
    """Stores each text once. A method gives the position of what it has stored."""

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
        """Stores each run of lines, with the node that it is about."""
        runs = groupby(lines, key=lambda line: line[1])
        return self.share([{"node": node, "block": self.block(text for text, _ in run)} for node, run in runs])

    def data(self) -> Json:
        return {
            "texts": list(map(printable, self._texts)),
            "blocks": list(self._blocks),
            "shared": list(map(json.loads, self._shared)),
        }


class Places:
    """Finds a kernel's dumps by their files. `reword` takes out of a text what the page must not hold."""

    def __init__(self, dumps: Sequence[CompileDump], paths: ModelPaths, reword: Reword) -> None:
        self.paths, self.reword = paths, reword
        self.index = {dump: position for position, dump in enumerate(dumps)}
        self._dumps: dict[tuple[str, str | None], CompileDump] = {}
        for dump in dumps:
            self._dumps[dump.file, dump.name] = dump
            self._dumps.setdefault((dump.file, None), dump)

    def dump(self, file: str, graph: str | None = None) -> CompileDump | None:
        return self._dumps.get((file, graph)) or self._dumps.get((file, None))

    def position(self, file: str, graph: str | None = None) -> int | None:
        return self.index[dump] if (dump := self.dump(file, graph)) else None
