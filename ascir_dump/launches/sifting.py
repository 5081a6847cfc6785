"""Pick the tiling code's messages out of a log. Launches repeat, so a stretch of lines is searched only once."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

Kind = Literal["start", "end", "choice", "record", "other"]

# It starts at the bracket that closes `[kernel]` or `[PROF]`, as a search from any other character is much slower.
_MESSAGE = re.compile(
    rb"\] ?((The (?:value of (?![bq][0-9]+_size)|objective value )|Among |Set (?:input|hardware) params"
    rb"|Start (?:GetTiling|tiling for sched)|End GetTiling|tiling case ?R?[0-9]+ of |Failed to execute "
    rb"|multicore tiling failed|\[FINAL_TILING)[^\r\n]*)"
)
_START, _CHOICE = b"Start GetTiling", b"Among "
_KINDS: dict[bytes, Kind] = {_START: "start", b"End GetTiling": "end", _CHOICE: "choice", b"[FINAL_TILING": "record"}
_THREAD = re.compile(rb"\] ?([0-9]+) ")
_CLOCK = re.compile(rb":[0-9][0-9]:[0-9][0-9][0-9.]*")
_GROUP = re.compile(rb"(?i)graph([0-9]+)_?(?:schedule_?)?result([0-9]+)_?g([0-9]+)")
_LONGEST_KEPT, _MOST_KEPT = 1 << 15, 2048

Group = tuple[bytes, ...]


@dataclass(slots=True)
class MessageRun:
    """Messages of one thread and kernel that follow each other. Only the first can begin a launch."""

    thread: bytes
    kernel: bytes
    line: int
    """Of the first, counted from 0 in its stretch."""
    messages: list[bytes]
    first: Kind
    last: Kind

    @property
    def groups(self) -> tuple[Group, ...]:
        """Those that its first and its last message name."""
        return _groups(self.messages[0], self.messages[-1])


def has_tiling_lines(text: bytes) -> bool:
    return bool(_MESSAGE.search(text))


class LogScanner:
    def __init__(self) -> None:
        self._kept: dict[int, tuple[list[MessageRun], int]] = {}

    def passages(self, blocks: Iterable[bytes]) -> Iterator[tuple[int, MessageRun]]:
        """Those of one file, each with its line."""
        line = 1
        for block in blocks:
            whole = block.rfind(b"\n") + 1 if block[-1:].isdigit() else len(block)  # it may be cut off inside a number
            for start, end in pairwise([0, *_cuts(block), whole]):
                passages, lines = self._sifted(block[start:end])
                for passage in passages:
                    yield line + passage.line, passage
                line += lines

    def _sifted(self, stretch: bytes) -> tuple[list[MessageRun], int]:
        """With its number of lines. Two stretches that differ only in the time of day give the same."""
        if len(stretch) > _LONGEST_KEPT:
            return _passages(stretch), stretch.count(b"\n")
        key = hash(_CLOCK.sub(b"", stretch))
        if key not in self._kept:
            if len(self._kept) == _MOST_KEPT:
                self._kept.clear()
            self._kept[key] = _passages(stretch), stretch.count(b"\n")
        return self._kept[key]


def _cuts(block: bytes) -> Iterator[int]:
    """Before the first line of a launch and after each choice, so that other modules' lines mostly stay apart."""
    start = 0
    while (choice := block.find(_CHOICE, start)) >= 0 and (end := block.find(b"\n", choice) + 1):
        if (opening := block.rfind(_START, start, choice)) >= 0 and (cut := block.rfind(b"\n", start, opening) + 1):
            yield cut
        yield end
        start = end


def _passages(text: bytes) -> list[MessageRun]:
    passages: list[MessageRun] = []
    passage = MessageRun(b"", b"", 0, [], "end", "end")
    line, counted = 0, 0
    for match in _MESSAGE.finditer(text):
        (message, head), at = match.groups(), match.start()
        prefix = text[text.rfind(b"\n", 0, at) + 1 : at]
        before, _, kernel = prefix.rpartition(b"[")
        if kernel == b"PROF":
            kernel = before.rpartition(b"[")[2].rstrip(b"] ")
        thread = numbered[1] if (numbered := _THREAD.search(prefix)) else b""
        kind = _KINDS.get(head, "other")
        is_closed = passage.last not in ("start", "other")
        if is_closed or kind in ("start", "record") or passage.thread != thread or passage.kernel != kernel:
            line, counted = line + text.count(b"\n", counted, at), at
            passages.append(passage := MessageRun(thread, kernel, line, [], kind, kind))
        passage.messages.append(message)
        passage.last = kind
    return passages


@lru_cache(maxsize=_MOST_KEPT)
def _groups(*messages: bytes) -> tuple[Group, ...]:
    return tuple(named.groups() for message in messages if (named := _GROUP.search(message)))
