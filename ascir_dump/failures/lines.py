"""Pick out the lines of a log that may tell of a failure, and take off what launchers put before them."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ascir_dump.failures.messages import ending
from ascir_dump.readers.logs import COLOUR, SIGNS_OF_FAILURE, Block
from ascir_dump.readers.source import plain

KERNEL_FOLLOWS = ("Generating kernel for fused", "Error in codegen for")
"""The words with which the front end and the inductor start to describe the kernel that they are writing."""
TRACEBACK = "Traceback (most"

_NOT_ROUTINE = re.compile(rb"^(?!\[(?:INFO|DEBUG|WARNING|EVENT|PROF|TRACE)\] )[^\n]+", re.MULTILINE)
_LONGEST_TRACEBACK, _BEFORE, _AFTER = 1 << 16, 1 << 10, 1 << 12
"""How many bytes above a sign of failure a traceback may start, and how many are read around any other sign."""

_PREFIX = re.compile(
    r"""(?: [ ]{0,8} (?:
        \[(?:rank|default)[0-9]+\]:                                              # torchrun
      | \([^()]{0,80}pid=[0-9]+[^()]{0,80}\)                                     # vLLM, Ray
      | (?:ERROR|WARNING|INFO|CRITICAL)[ ][0-9-]+[ ][0-9:.]+[ ]\[[^\]]{1,200}\]  # vLLM's logger
      | [CEWI][0-9]{4}[ ][0-9:.]+[ ][0-9]+[ ]\S{1,300}\](?:[ ]\[[0-9/_]+\])?     # PyTorch's logger
      | \[?[0-9]{4}-[0-9-]{5}[T ][0-9:.,]{8,}Z?\]?                               # a CI job's clock
      | \[[\w.@,-]{3,200}\]<std(?:out|err)>: | \[[0-9]+\](?=[ ]|$)               # mpirun
      | [\w.-]{1,80}[-_][0-9]+[ ]+\|                                             # docker compose
      | (?:[\w./-]{1,200}\.(?:log|txt|out|err)[:-])?[0-9]{1,9}[:-](?![0-9]{2}[:-])  # Slurm; grep -n
      | >(?=[ ]|$) | E(?=[ ]{3}|$)                                               # a quotation; pytest
    ) [ ]? ){0,8}""",
    re.VERBOSE,
)
_WRITER = re.compile(r"(?:rank|default|pid=)[0-9]+|[\[@][0-9,]+\]|[\w.-]+ +\|")
_HOST_OF_A_FRAME = re.compile(rb'(?m)^(?![0-9]+:|std(?:out|err):)([\w.-]{1,255}): (?:[\[(][^\n]{0,200})?  File "')
_LOGGED = re.compile(
    r"\[ERROR\] (?:(?P<module>\w+)\((?P<process>[0-9]+),[^)]{0,200}\):(?P<time>\S{0,40}) )?"
    r"\[(?P<source>[^\]]{1,400}):[0-9]+\] ?(?:\[AUTOFUSE\]|[0-9]* ?(?:[\w~]+: ?)?)"
    r"(?:ErrorNo: ?-?[0-9]+\([^)]{0,200}\))?(?P<message>.*)"
)
_MODULES = (None, "GE", "AUTOFUSE", "ATT")
_LONGEST_MESSAGE = 2000


class ConsoleLine(NamedTuple):
    number: int
    writer: str
    """What tells one rank's lines from another's."""
    text: str


class LoggedError(NamedTuple):
    number: int
    process: str | None
    time: str
    source: str
    text: str


def lines_of(blocks: Iterable[Block], wants_more: Callable[[], bool]) -> Iterator[ConsoleLine | LoggedError]:
    """Yields the lines around each sign of a failure, and goes on for as long as `wants_more` says."""
    unread, rest = b"", 0  # what the last block left unread, or lacked of its last passage
    labels: set[str] = set()
    for block in blocks:
        signs = SIGNS_OF_FAILURE.positions(block.text + b"\n")
        if not (signs or rest or wants_more()):
            unread = block.text[-_LONGEST_TRACEBACK:]
            continue
        text, number, done = unread + block.text, block.line - unread.count(b"\n"), 0
        passages = sorted([(0, rest), *(_around(text, len(unread) + sign) for sign in signs)])
        for start, end in passages:
            start = max(text.rfind(b"\n", 0, start) + 1, done)
            number, done = number + text.count(b"\n", done, start), start
            while done < len(text) and (done < end or wants_more()):
                start, done = done, text.find(b"\n", end if done < end else done + _AFTER) + 1 or len(text)
                labels |= _labels_in(text[start:done])
                yield from _parsed_lines(text[start:done], number, labels)
                number += text.count(b"\n", start, done)
        unread = text[max(done, len(text) - _LONGEST_TRACEBACK) :]
        rest = max(0, *(end - len(text) for _, end in passages))


def _around(text: bytes, sign: int) -> tuple[int, int]:
    """Gives the start and the end of what belongs to a sign. A line of the logger stands alone."""
    if text.startswith(b"RROR] ", sign):
        return sign, sign + 1
    above = max(sign - _LONGEST_TRACEBACK, 0)
    starts = (text.find(first.encode(), above, sign) for first in (TRACEBACK, *KERNEL_FOLLOWS))
    return min(max(sign - _BEFORE, 0), *(start if start >= 0 else sign for start in starts)), sign + _AFTER


def _labels_in(passage: bytes) -> set[str]:
    """Finds the task numbers of Slurm and the host names of pdsh, which stand before a colon at the start of a line.

    A task differs from a number of `grep -n` in that it repeats, and a host from `ValueError` in that frames follow it.
    """
    numbers = re.findall(rb"(?m)^ *([0-9]+): ", passage)
    tasks = numbers if len(set(numbers)) < len(numbers) else []
    return {label.decode() for label in (*tasks, *_HOST_OF_A_FRAME.findall(passage))}


def _parsed_lines(passage: bytes, number: int, labels: set[str]) -> Iterator[ConsoleLine | LoggedError]:
    counted = 0
    for match in _NOT_ROUTINE.finditer(passage):
        number += passage.count(b"\n", counted, match.start())
        counted = match.start()
        for text in plain(COLOUR.sub("", match[0].decode(errors="replace"))).split("\n"):
            if text.strip() and (line := _parsed(number, text.rstrip(), labels)):
                yield line


def _parsed(number: int, text: str, labels: set[str]) -> ConsoleLine | LoggedError | None:
    if "[ERROR] " in text and (logged := _LOGGED.search(text[:_LONGEST_MESSAGE])):
        message = re.sub(r"^Assert (.*) failed$", r"\1", logged["message"].strip())
        if ending(message) == "device":
            return ConsoleLine(number, f"pid={logged['process']}", message)
        if logged["module"] not in _MODULES:
            return None
        return LoggedError(number, logged["process"], logged["time"] or "", logged["source"], message)
    label, colon, rest = text.lstrip().partition(":")
    label, text = (label, rest.removeprefix(" ")) if colon and label in labels else ("", text)
    prefix = _PREFIX.match(text)
    assert prefix
    return ConsoleLine(number, " ".join([label, *_WRITER.findall(prefix[0])]), text[prefix.end() :])
