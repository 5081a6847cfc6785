"""Gather the logger's `[ERROR]` lines into one chain for each compile, which runs from the cause to its callers."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from ascir_dump.failures.lines import LoggedError
from ascir_dump.failures.messages import arch_in, ending, kernel_in
from ascir_dump.failures.record import Failure, Message, Phase

_CALLERS: dict[Phase, str] = {
    "schedule": r"Failed to (?:optimize for|do schedule|unfold graph)|optimize failed, graph",
    "codegen": r"Codegen (?:parse graph|generate [\w ]+) failed",
}
"""The messages with which a phase passes an error on. A compile does not recover after one."""
_TILING_GENERATOR = re.compile(r"(?:^|/)(?:att/|codegen_tiling|gen_tiling|gen_model_info|\w*tiling_code_gen|\w*solver)")
_BUILDS_THE_MODEL = re.compile(r"(?:^|/)(?:graph_manager|ge_generator|ge_ir_build|inner_session|ge_api)\w*\.c")
"""GE's outermost files. An error that gets there has stopped the build of the whole model."""
_HARMLESS = re.compile(r"node_axis\.size\(\) == reordered_axis\.size\(\)|not the first dim|Cannot get const int value")
"""The errors that successful compiles log too."""
_LONGEST_CHAIN = 200
_PAUSE = timedelta(minutes=1)
"""The longest pause between two errors of one compile."""


def _failing_phase(chain: Sequence[LoggedError], ended: Phase | None) -> Phase | None:
    """The phase that a chain of errors shows to have failed. `ended` is the one whose final message it has."""
    passed_on = (phase for error in chain for phase, caller in _CALLERS.items() if re.search(caller, error.text))
    phase = ended or next(passed_on, None)
    if phase is None and "_tiling_func" in chain[-1].source:  # the generated code that runs when the kernel is called
        return "tiling"
    if phase is None and any(_BUILDS_THE_MODEL.search(error.source) for error in chain):
        return "front-end"
    return "tiling" if phase == "codegen" and any(_TILING_GENERATOR.search(e.source) for e in chain) else phase


class Chains:
    def __init__(self, file: str) -> None:
        self.file = file
        self.harmless = 0
        self._open: dict[str | None, deque[LoggedError]] = {}

    def add(self, error: LoggedError) -> Iterator[Failure]:
        """Adds an error to the chain of its process, and yields the chains that end with it."""
        if _HARMLESS.search(error.text):
            self.harmless += 1
            return
        if (chain := self._open.get(error.process)) and _is_later(error, chain[-1]):
            yield self._close(error.process, None)
        chain = self._open.setdefault(error.process, deque(maxlen=_LONGEST_CHAIN))
        chain.append(error)
        phase = ending(error.text)
        if phase in ("schedule", "codegen") or "infer dtype failed" in error.text or "should has" in error.text:
            yield self._close(error.process, phase)

    def rest(self) -> Iterator[Failure]:
        """Yields the chains that are still open at the end of the log."""
        for process in list(self._open):
            yield self._close(process, None)

    def _close(self, process: str | None, phase: Phase | None) -> Failure:
        chain = self._open.pop(process)
        return Failure(
            _failing_phase(chain, phase),
            tuple(Message(self.file, error.number, error.text, error.source) for error in chain),
            kernel=next(filter(None, (kernel_in(f"{e.source} {e.text}") for e in reversed(chain))), None),
            arch=next(filter(None, (arch_in(error.text, error.source) for error in chain)), None),
            process=process,
        )


def _is_later(error: LoggedError, last: LoggedError) -> bool:
    minute = len("2026-07-01-10:14")
    if error.time[:minute] != last.time[:minute]:
        with suppress(ValueError):
            now, then = (datetime.strptime(e.time.partition(".")[0], "%Y-%m-%d-%H:%M:%S") for e in (error, last))
            return now - then > _PAUSE
    return False
