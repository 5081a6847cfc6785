"""The lines of a log that may tell of a failure, without what a logger, a launcher or a terminal has added."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ascir_dump.readers.detect import plain
from ascir_dump.readers.logs import COLOUR, Block

# Nearly all of a plog is lines of the lower levels, and nearly all of a training log has none of these words.
_NOT_ROUTINE = re.compile(rb"\n(?!\[(?:INFO|DEBUG|WARNING|EVENT|PROF|TRACE)\] )([^\n]+)")
_WORDS = (b"ERROR", b"rror", b"fail", b"Traceback", b'File "', b"fault", b"Abort", b"ignal", b"SIG", b"ascir", b".y.")

_PREFIX = re.compile(
    r"""(?: [ ]{0,8} (?:
        \[(?:rank|default)[0-9]+\]:                                              # torchrun
      | \([^()]{0,80}pid=[0-9]+[^()]{0,80}\)                                     # vLLM, Ray
      | (?:ERROR|WARNING|INFO|CRITICAL)[ ][0-9-]+[ ][0-9:.]+[ ]\[[^\]]{1,200}\]  # vLLM's logger
      | [EWI][0-9]{4}[ ][0-9:.]+[ ][0-9]+[ ]\S{1,300}\](?:[ ]\[[0-9/_]+\])?      # PyTorch's logger
      | \[?[0-9]{4}-[0-9-]{5}[T ][0-9:.,]{8,}Z?\]?                               # a CI job's clock
      | >(?=[ ]|$) | E(?=[ ]{3}|$)                                               # a quotation; pytest
    ) [ ]? ){0,8}""",
    re.VERBOSE,
)
_WRITER = re.compile(r"(?:rank|default|pid=)[0-9]+")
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


def lines_of(block: Block) -> Iterator[ConsoleLine | LoggedError]:
    data = b"\n" + block.text
    matches = list(_NOT_ROUTINE.finditer(data))
    if not matches or not any(word in data for word in _WORDS):
        return
    number, counted = block.line, 0
    for match in matches:
        number += data.count(b"\n", counted, match.start())
        counted = match.start()
        for text in plain(COLOUR.sub("", match[1].decode(errors="replace"))).split("\n"):
            if text.strip() and (line := _parsed(number, text.rstrip())):
                yield line


def _parsed(number: int, text: str) -> ConsoleLine | LoggedError | None:
    if "[ERROR] " in text and (logged := _LOGGED.search(text[:_LONGEST_MESSAGE])):
        if logged["module"] not in _MODULES:
            return None
        message = re.sub(r"^Assert (.*) failed$", r"\1", logged["message"].strip())
        return LoggedError(number, logged["process"], logged["time"] or "", logged["source"], message)
    prefix = _PREFIX.match(text)
    assert prefix
    return ConsoleLine(number, " ".join(_WRITER.findall(prefix[0])), text[prefix.end() :])
