"""How the page points at things: a dump by its position, a file by its path, and a repeated text by its number."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from ascir_dump.compiles import CompileDump, Inventory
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


class ModelPaths:
    """The page names no folder above those that were given for the graphs."""

    def __init__(self, inventory: Inventory, log: str | None) -> None:
        def folder_of(path: str) -> str:
            return path.rstrip(os.sep) if os.path.isdir(path) else os.path.dirname(path)

        given = {folder_of(path) for path in (*inventory.paths, *filter(None, [log]))}
        own = {os.path.abspath(file.path) for kernel in inventory.kernels for file in kernel.files}
        roots = {os.path.abspath(folder_of(path)) for path in inventory.paths if _holds_any(path, own)}
        roots = {root for root in roots if not any(root.startswith(other + os.sep) for other in roots)}
        self._roots = {root: os.path.basename(root) if len(roots) > 1 else "" for root in roots}
        """What the page calls each folder of graphs. One alone is the model's folder."""
        self._given = sorted({*given, *roots} - {"", "."}, key=len, reverse=True)

    def path(self, file: str) -> str:
        for root, name in self._roots.items():
            if (inside := os.path.relpath(file or ".", root)).split(os.sep)[0] != os.pardir:
                return os.path.normpath(os.path.join(name, inside))
        return os.path.basename(file)

    def command(self, arguments: Sequence[str]) -> str:
        """To be run in the model's folder."""
        name, *rest = arguments
        return shlex.join(["ascir-dump", name, *(self.path(word) if os.path.exists(word) else word for word in rest)])

    def text(self, sentence: str) -> str:
        """Without the given folders before the files that it names."""
        for folder in self._given:
            sentence = re.sub(rf"(?<![\w./-]){re.escape(folder + os.sep)}", "", sentence)
        return sentence


def _holds_any(path: str, files: set[str]) -> bool:
    """An `output_code.py` stands for the scripts below it."""
    start = os.path.abspath(os.path.dirname(path) if path.endswith(".py") else path)
    return any(file == start or file.startswith(os.path.join(start, "")) for file in files)


class Places:
    def __init__(self, dumps: Sequence[CompileDump], paths: ModelPaths) -> None:
        self.paths = paths
        self.index = {dump: position for position, dump in enumerate(dumps)}
        self._dumps: dict[tuple[str, str | None], CompileDump] = {}
        for dump in dumps:
            self._dumps[dump.file, dump.name] = dump
            self._dumps.setdefault((dump.file, None), dump)

    def dump(self, file: str, graph: str | None = None) -> CompileDump | None:
        return self._dumps.get((file, graph)) or self._dumps.get((file, None))

    def position(self, file: str, graph: str | None = None) -> int | None:
        return self.index[dump] if (dump := self.dump(file, graph)) else None
