"""Find the line of a value in JSON text that is known to be valid. The `json` module does not keep positions."""

import json
import re
from collections.abc import Sequence

from ascir_dump.readers.positions import LineCounter

Path = Sequence[int | str]

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class JsonPlaces:
    def __init__(self, text: str, start: int, line: LineCounter) -> None:
        self._text, self._start, self._line = text, start, line
        self._known: dict[int, dict[int | str, int]] = {}

    def line(self, path: Path) -> int:
        """Of the value at `path`, or of the nearest value around it that exists."""
        return self._line(self._offset(path))

    def item_lines(self, path: Path) -> tuple[int, ...]:
        return tuple(map(self._line, self._children(self._offset(path)).values()))

    def _offset(self, path: Path) -> int:
        offset = self._start
        for step in path:
            if step not in self._children(offset):
                break
            offset = self._children(offset)[step]
        return offset

    def _children(self, start: int) -> dict[int | str, int]:
        if start not in self._known:
            children = self._known[start] = {}
            at = self._skip(start + 1)
            while self._text[start] in "[{" and self._text[at] not in "]}":
                key: int | str = len(children)
                if self._text[start] == "{":
                    key, at = _DECODER.raw_decode(self._text, at)
                    at = self._skip(at)
                children[key] = at
                at = self._skip(_DECODER.raw_decode(self._text, at)[1])
        return self._known[start]

    def _skip(self, at: int) -> int:
        between = _BETWEEN.match(self._text, at)
        return between.end() if between else at
