"""Pick the tiling code's messages out of a log. Launches repeat, so a stretch of lines is searched only once."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Kind = Literal["start", "end", "choice", "record", "other"]

# It starts at the bracket that closes `[kernel]` or `[PROF]`, as a search from any other character is much slower.
_MESSAGE = re.compile(
    rb"\] ?((?:The (?:value of (?![bq][0-9]+_size)|objective value )|Among |Set (?:input|hardware) params"
    rb"|Start (?:GetTiling|tiling for sched)|End GetTiling|tiling case ?R?[0-9]+ of |Failed to execute "
    rb"|multicore tiling failed|\[FINAL_TILING)[^\r\n]*)"
)
_START, _CHOICE = b"Start GetTiling", b"Among "
_KINDS: dict[bytes, Kind] = {_START[:7]: "start", b"End Get": "end", b"[FINAL_": "record"}
_THREAD = re.compile(rb"\] ?([0-9]+) ")
_CLOCK = re.compile(rb":[0-9][0-9]:[0-9][0-9][0-9.]*")
_GROUP = re.compile(rb"(?i)graph([0-9]+)_?(?:schedule_?)?result([0-9]+)_?g([0-9]+)")
_LONGEST_KEPT, _MOST_KEPT = 1 << 16, 4096

Group = tuple[bytes, ...]


class Passage(NamedTuple):
    """Messages of one thread and kernel that follow each other. Only the first can begin a launch."""

    thread: bytes
    kernel: bytes
    line: int
    """Of the first, counted from 0 in its stretch."""
    messages: tuple[bytes, ...]
    first: Kind
    last: Kind
    groups: tuple[Group, ...]
    """Those that it names, in that order."""


class Sieve:
    def __init__(self) -> None:
        self._kept: dict[int, tuple[list[Passage], int]] = {}

    def passages(self, block: bytes, line: int) -> Iterator[tuple[int, Passage]]:
        """Each with its line. `line` is the block's first."""
        start = 0
        for end in _cuts(block):
            passages, lines = self._sifted(block[start:end])
            for passage in passages:
                yield line + passage.line, passage
            start, line = end, line + lines
        for passage in _passages(block[start:]):
            yield line + passage.line, passage

    def _sifted(self, stretch: bytes) -> tuple[list[Passage], int]:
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


def _kind(message: bytes) -> Kind:
    return "choice" if message.startswith(_CHOICE) else _KINDS.get(message[:7], "other")


def _passages(text: bytes) -> list[Passage]:
    found: list[tuple[bytes, bytes, int, list[bytes]]] = []
    writer, line, counted = None, 0, 0
    messages: list[bytes] = []
    for match in _MESSAGE.finditer(text):
        message, at = match[1], match.start()
        prefix = text[text.rfind(b"\n", 0, at) + 1 : at]
        before, _, kernel = prefix.rpartition(b"[")
        if kernel == b"PROF":
            kernel = before.rpartition(b"[")[2].rstrip(b"] ")
        thread = numbered[1] if (numbered := _THREAD.search(prefix)) else b""
        kind = _kind(message)
        if writer != (thread, kernel) or kind in ("start", "record"):
            line, counted, messages = line + text.count(b"\n", counted, at), at, []
            found.append((thread, kernel, line, messages))
        messages.append(message)
        writer = (thread, kernel) if kind in ("start", "other") else None
    return [
        Passage(thread, kernel, line, tuple(own), _kind(own[0]), _kind(own[-1]), _groups(own))
        for thread, kernel, line, own in found
    ]


def _groups(messages: list[bytes]) -> tuple[Group, ...]:
    """A passage lies within one group, unless a group has failed or makes no choice. Its ends tell enough."""
    return tuple(named.groups() for message in (messages[0], messages[-1]) if (named := _GROUP.search(message)))
