"""How the page points at a file: a dump by its position, and anything else by its path inside the model's folder."""

import os
import shlex
from collections.abc import Sequence

from ascir_dump.compiles.compile import CompileDump


def model_folder(paths: Sequence[str]) -> str:
    """The nearest that holds all that was given. A report is sent to others, who need not know what lies above."""
    whole = map(os.path.abspath, paths)
    return os.path.commonpath([path if os.path.isdir(path) else os.path.dirname(path) for path in whole])


class Places:
    def __init__(self, dumps: Sequence[CompileDump], folder: str) -> None:
        self.folder = folder
        self.index = {dump: position for position, dump in enumerate(dumps)}
        self._dumps: dict[tuple[str, str | None], CompileDump] = {}
        for dump in dumps:
            self._dumps[dump.file, dump.name] = dump
            self._dumps.setdefault((dump.file, None), dump)

    def dump(self, file: str, graph: str | None = None) -> CompileDump | None:
        return self._dumps.get((file, graph)) or self._dumps.get((file, None))

    def position(self, file: str, graph: str | None = None) -> int | None:
        return self.index[dump] if (dump := self.dump(file, graph)) else None

    def path(self, file: str) -> str:
        inside = os.path.relpath(file or ".", self.folder)
        return os.path.basename(file) if inside.startswith(os.pardir + os.sep) else inside

    def command(self, arguments: Sequence[str]) -> str:
        """To be run in the model's folder."""
        name, *rest = arguments
        return shlex.join(["ascir-dump", name, *(self.path(word) if os.path.exists(word) else word for word in rest)])
