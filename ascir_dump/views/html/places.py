"""How the page points at a file: a dump by its position, and anything else by its path inside the model's folder."""

import os
import re
import shlex
from collections.abc import Sequence

from ascir_dump.compiles.compile import CompileDump


class ModelPaths:
    """The model's folder is the nearest that holds all the graphs. The page names none above it."""

    def __init__(self, paths: Sequence[str], others: Sequence[str]) -> None:
        """`others` are logs and profiles, which may lie anywhere."""

        def folder_of(path: str) -> str:
            return path.rstrip(os.sep) if os.path.isdir(path) else os.path.dirname(path)

        own = [path for path in paths if path not in others and os.path.exists(path)] or paths
        self.folder = os.path.commonpath([os.path.abspath(folder_of(path)) for path in own])
        self._given = sorted({*map(folder_of, [*paths, *others]), self.folder} - {"", "."}, key=len, reverse=True)

    def path(self, file: str) -> str:
        inside = os.path.relpath(file or ".", self.folder)
        return os.path.basename(file) if inside.startswith(os.pardir + os.sep) else inside

    def command(self, arguments: Sequence[str]) -> str:
        """To be run in the model's folder."""
        name, *rest = arguments
        return shlex.join(["ascir-dump", name, *(self.path(word) if os.path.exists(word) else word for word in rest)])

    def text(self, sentence: str) -> str:
        """Without the given folders before the files that it names."""
        for folder in self._given:
            sentence = re.sub(rf"(?<![\w./-]){re.escape(folder + os.sep)}", "", sentence)
        return sentence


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
