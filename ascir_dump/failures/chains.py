"""The logger's `[ERROR]` lines, sorted into one chain for each compile of each process."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from ascir_dump.failures import signs
from ascir_dump.failures.lines import LoggedError
from ascir_dump.failures.record import Failure, Message, Phase

_HARMLESS = re.compile(r"node_axis\.size\(\) == reordered_axis\.size\(\)|not the first dim|Cannot get const int value")
"""Compiles that succeed log these too."""
_LONGEST_CHAIN = 200
_PAUSE = timedelta(minutes=1)
"""Errors that lie further apart are of different compiles."""


class Chains:
    def __init__(self, file: str) -> None:
        self.file = file
        self.harmless = 0
        self._open: dict[str | None, deque[LoggedError]] = {}

    def add(self, error: LoggedError) -> Iterator[Failure]:
        """The chains that are over with this line."""
        if _HARMLESS.search(error.text):
            self.harmless += 1
            return
        if (chain := self._open.get(error.process)) and _is_later(error, chain[-1]):
            yield self._close(error.process, None)
        chain = self._open.setdefault(error.process, deque(maxlen=_LONGEST_CHAIN))
        chain.append(error)
        phase = signs.ending(error.text)
        if phase in ("schedule", "codegen") or "infer dtype failed" in error.text or "should has" in error.text:
            yield self._close(error.process, phase)

    def rest(self) -> Iterator[Failure]:
        """The chains that have not come to a last word."""
        for process in list(self._open):
            yield self._close(process, None)

    def _close(self, process: str | None, phase: Phase | None) -> Failure:
        chain = self._open.pop(process)
        return Failure(
            signs.failing_phase(chain, phase),
            tuple(Message(self.file, error.number, error.text, error.source) for error in chain),
            kernel=next(filter(None, (signs.kernel_in(f"{e.source} {e.text}") for e in reversed(chain))), None),
            arch=next(filter(None, (signs.arch_in(error.text, error.source) for error in chain)), None),
            process=process,
        )


def _is_later(error: LoggedError, last: LoggedError) -> bool:
    minute = len("2026-07-01-10:14")
    if error.time[:minute] != last.time[:minute]:
        with suppress(ValueError):
            now, then = (datetime.strptime(e.time.partition(".")[0], "%Y-%m-%d-%H:%M:%S") for e in (error, last))
            return now - then > _PAUSE
    return False
