"""Keep the folders of the user's machine out of the page."""

import os
import re
import shlex
from collections.abc import Sequence

from ascir_dump.compiles import Inventory

_FOLDERS = r"(?:[^\s/\"'`:,;()<>*]+/+)"
_ABSOLUTE_PATH = re.compile(
    r"(?<=[\"'])/(?:[^/\"'\n]+/)+[^/\"'\n]*(?=[\"'])"  # in quotes, it may have spaces
    rf"|(?:(?<![\w.~)\]/*<])|(?<=-[IL])|(?<=file://))/(?=[^\W\d]\w){_FOLDERS}+[\w.+-]*"  # `a /n/2` is a division
    rf"|…{_FOLDERS}{{2,}}[\w.+-]*"  # a long message has lost its middle
)


def without_folders(text: str, names: tuple[str, ...] = ()) -> str:
    """Cuts each absolute path down to its file's name. `names` only look like paths, as `/encoder/Add` does."""

    def cut(path: re.Match[str]) -> str:
        if text.startswith(names, path.start()):
            return path[0]
        last = os.path.basename(path[0])
        return f"…/{last}" if re.search(r"\w\.[A-Za-z]", last) else "…"

    return _ABSOLUTE_PATH.sub(cut, text) if "/" in text else text


class ModelPaths:
    """Spells paths from the folders that were given for the graphs, and names none above those."""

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
        """Spells a command so that it runs in the model's folder."""
        name, *rest = arguments
        return shlex.join(["ascir-dump", name, *(self.path(word) if os.path.exists(word) else word for word in rest)])

    def text(self, sentence: str) -> str:
        """Takes the given folders out of the paths in a sentence."""
        for folder in (folder for folder in self._given if folder in sentence):
            start = rf"(?<![\w./-]){re.escape(folder)}"
            sentence = re.sub(start + re.escape(os.sep), "", sentence)
            if os.sep in folder:  # a single word may be one of the sentence's own
                sentence = re.sub(rf"{start}(?![\w.-])", self.path(folder).replace("\\", "/"), sentence)
        return sentence


def _holds_any(path: str, files: set[str]) -> bool:
    """Tells whether any of the files is at or below the path. An `output_code.py` stands for its folder."""
    start = os.path.abspath(os.path.dirname(path) if path.endswith(".py") else path)
    return any(file == start or file.startswith(os.path.join(start, "")) for file in files)
