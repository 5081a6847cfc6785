"""Sift a log of any size for the lines of the tiling code, and sort them into launches."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field

from ascir_dump import limits
from ascir_dump.errors import InputError
from ascir_dump.expr import Bindings
from ascir_dump.launches.messages import LoggedLaunch, understood
from ascir_dump.readers.logs import log_blocks
from ascir_dump.readers.source import STDIN

_MOST_MESSAGES = 20_000

# It starts at the bracket that closes `[kernel]` or `[PROF]`, as a search from any other character is much slower.
_MESSAGE = re.compile(
    rb"\] ?(The (?:value of (?![bq][0-9]+_size)|objective value )|Among |Set (?:input|hardware) params|Start GetTiling"
    rb"|End GetTiling|tiling case ?R?[0-9]+ of |Failed to execute |multicore tiling failed|\[FINAL_TILING)([^\r\n]*)"
)
_THREAD = re.compile(rb"\] ?([0-9]+) ")
_OPERATOR = re.compile(rb' operator="([^"]*)"')

_NO_TILING_LINES = (
    "has no line of the tiling code. Run the model with ASCEND_GLOBAL_LOG_LEVEL=1, and with "
    "ASCEND_SLOG_PRINT_TO_STDOUT=1 to get the log on standard output. With CANN 8.5 and 9.0, clear the kernel cache "
    "first: there the level counts when the kernel is compiled"
)


@dataclass
class TilingLog:
    file: str
    launches: dict[str, list[LoggedLaunch]] = field(default_factory=dict)
    """The distinct ones of each kernel, in the order in which they first came."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many launches of a kernel came after the limit of distinct ones."""


def read_log(path: str, shape: Bindings) -> TilingLog:
    """Only the launches whose sizes agree with `shape`."""
    sorter = _Sorter(TilingLog(STDIN if path == "-" else path), shape)
    for _, line, text in log_blocks(path):
        whole = text[: text.rfind(b"\n") + 1] if text[-1:].isdigit() else text  # it may be cut off inside a number
        sorter.sift(whole, line)
    if not sorter.finish():
        raise InputError(_NO_TILING_LINES, file=sorter.log.file)
    return sorter.log


class _Open:
    """The messages so far of one thread's launch of one kernel."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.messages: list[bytes] = []
        self.marked = False
        """Whether it began with `Start GetTiling`, and so will end with a line of its own."""
        self.ended = False
        self.choices = 0
        self.recorded: set[tuple[bytes, ...]] = set()

    def is_followed_by(self, head: bytes, rest: bytes) -> bool:
        """Whether this message belongs to the next launch. A record may come after the end of its own."""
        if head == b"[FINAL_TILING":
            return _recorded_group(rest) in self.recorded
        if self.ended or head == b"Start GetTiling" or len(self.messages) > _MOST_MESSAGES:
            return True
        if self.marked or head not in (b"Set input params", b"tiling case0 of "):
            return False
        decided = self.messages[-1].startswith(b"Among all") or (
            self.choices == 1 and self.messages[-1].startswith(b"Among")
        )
        return decided and re.search(rb"(?i)graph0_?schedule_?result0_?g0", rest) is not None


def _recorded_group(rest: bytes) -> tuple[bytes, ...]:
    found = re.search(rb" graph=([0-9]+) result=[0-9]+ group=([0-9]+)", rest)
    return found.groups() if found else ()


class _Sorter:
    def __init__(self, log: TilingLog, shape: Bindings) -> None:
        self.log = log
        self.shape = shape
        self._open: dict[tuple[bytes, bytes], _Open] = {}
        self._known: dict[tuple[bytes, int], LoggedLaunch] = {}
        self._distinct: dict[tuple[str, Hashable], LoggedLaunch] = {}
        self._operators: dict[bytes, bytes] = {}
        self._any = False

    def sift(self, block: bytes, line: int) -> None:
        counted = 0
        for match in _MESSAGE.finditer(block):
            (head, rest), at = match.groups(), match.start()
            prefix = block[block.rfind(b"\n", 0, at) + 1 : at]
            before, _, kernel = prefix.rpartition(b"[")
            if kernel == b"PROF":
                kernel = before.rpartition(b"[")[2].rstrip(b"] ")
            found = _THREAD.search(prefix)
            thread = found[1] if found else b""
            if head == b"[FINAL_TILING":
                kernel = self._operator(thread, rest)
            launch = self._open.get((thread, kernel))
            if launch is None or launch.is_followed_by(head, rest):
                self._close(thread, kernel)
                line, counted = line + block.count(b"\n", counted, at), at
                launch = self._open[thread, kernel] = _Open(line)
                launch.marked = head == b"Start GetTiling"
            launch.messages.append(head + rest)
            if head == b"Among ":
                launch.choices += 1
            elif head == b"End GetTiling":
                launch.ended = True
            elif head == b"[FINAL_TILING" and (group := _recorded_group(rest)):
                launch.recorded.add(group)

    def _operator(self, thread: bytes, rest: bytes) -> bytes:
        """Of the lines of a long record, only the first names it."""
        if named := _OPERATOR.search(rest):
            self._operators[thread] = named[1]
        return self._operators.get(thread, b"")

    def _close(self, thread: bytes, kernel: bytes) -> None:
        if (launch := self._open.pop((thread, kernel), None)) is None:
            return
        key = kernel, hash(tuple(launch.messages))
        if key in self._known:
            self._known[key].count += 1
            return
        logged = understood(kernel.decode(errors="replace"), launch.line, launch.messages)
        if not (logged.started or logged.shape or logged.solves or logged.winners):
            return  # another module's line that begins with the same words
        self._any = True
        if any(self.shape.get(name, value) != value for name, value in logged.shape.items()):
            return
        own = self.log.launches.setdefault(logged.kernel, [])
        if same := self._distinct.get((logged.kernel, logged.outcome)):
            same.count += 1
        elif len(own) < limits.LAUNCHES:
            own.append(logged)
            self._known[key] = self._distinct[logged.kernel, logged.outcome] = logged
        else:
            self.log.left_out[logged.kernel] = self.log.left_out.get(logged.kernel, 0) + 1

    def finish(self) -> bool:
        """Whether the log had any line of the tiling code."""
        for thread, kernel in list(self._open):
            self._close(thread, kernel)
        for launches in self.log.launches.values():
            launches.sort(key=lambda launch: launch.line)
        return self._any
