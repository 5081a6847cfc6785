"""Pick the tiling code's messages out of logs of any size, and sort them into launches."""

import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from ascir_dump import limits
from ascir_dump.expr import Bindings
from ascir_dump.readers.logs import refuse_utf16
from ascir_dump.readers.signs import Signs
from ascir_dump.readers.source import shown_name
from ascir_dump.readers.tiling_log.messages import LoggedLaunch, parse_launch

Kind = Literal["start", "end", "choice", "record", "other"]

# It starts at the bracket that closes `[kernel]` or `[PROF]`, as a search from any other character is much slower.
_MESSAGE = re.compile(
    rb"\] ?((The (?:value of (?![bq][0-9]+_size)|objective value )|Among |Set (?:input|hardware) params"
    rb"|Start (?:GetTiling|tiling for sched)|End GetTiling|tiling case ?R?[0-9]+ of |Failed to execute "
    rb"|multicore tiling failed|\[FINAL_TILING)[^\r\n]*)"
)
_WORDS = Signs(b"iling", b"ILING", b"The value", b"The objective", b"Among ", b" params", b"Failed to execute")
_START, _CHOICE = b"Start GetTiling", b"Among "
_KINDS: dict[bytes, Kind] = {_START: "start", b"End GetTiling": "end", _CHOICE: "choice", b"[FINAL_TILING": "record"}
_THREAD = re.compile(rb"\] ?([0-9]+) ")
_CLOCK = re.compile(rb":[0-9][0-9]:[0-9][0-9][0-9.]*")
_GROUP = re.compile(rb"(?i)graph([0-9]+)_?(?:schedule_?)?result([0-9]+)_?g([0-9]+)")
_LONGEST_KEPT, _MOST_KEPT = 1 << 15, 2048

Group = tuple[bytes, ...]
_MOST_MESSAGES = 20_000
_FIRST_GROUP = (b"0", b"0", b"0")
_OPERATOR = re.compile(rb' operator="([^"]*)"')


@dataclass(slots=True)
class MessageRun:
    """Messages of one thread and kernel that follow each other. Only the first can begin a launch."""

    thread: bytes
    kernel: bytes
    line: int
    """The line of its first message, counted from 0 in the text that was scanned."""
    messages: list[bytes]
    first: Kind
    last: Kind

    @property
    def groups(self) -> tuple[Group, ...]:
        """The groups that its first and its last message name."""
        return _groups(self.messages[0], self.messages[-1])


def has_tiling_lines(text: bytes) -> bool:
    return _WORDS.are_in(text) and bool(_MESSAGE.search(text))


class LogScanner:
    """Finds the runs of messages in a log. Text that comes again, as with each step of a model, is scanned once."""

    def __init__(self) -> None:
        self._kept: dict[int, tuple[list[MessageRun], int]] = {}

    def runs(self, file: str, blocks: Iterable[bytes]) -> Iterator[tuple[int, MessageRun]]:
        """Yields the runs of one file, each with its line."""
        line = 1
        for block in blocks:
            refuse_utf16(file, block)
            last = block.rfind(b"\n") + 1 if block[-1:].isdigit() else len(block)  # it may be cut off inside a number
            for start, end in pairwise([0, *_cuts(block), last]):
                runs, lines = self._scanned(block[start:end])
                for run in runs:
                    yield line + run.line, run
                line += lines

    def _scanned(self, stretch: bytes) -> tuple[list[MessageRun], int]:
        """Gives the runs and the number of lines. Two stretches that differ only in the time of day give the same."""
        if len(stretch) > _LONGEST_KEPT:
            return _runs(stretch), stretch.count(b"\n")
        key = hash(_CLOCK.sub(b"", stretch))
        if key not in self._kept:
            if len(self._kept) == _MOST_KEPT:
                self._kept.clear()
            self._kept[key] = _runs(stretch), stretch.count(b"\n")
        return self._kept[key]


def _cuts(block: bytes) -> Iterator[int]:
    """Yields places to cut: before a launch and after each choice, so that other modules' lines mostly stay apart."""
    start = 0
    while (choice := block.find(_CHOICE, start)) >= 0 and (end := block.find(b"\n", choice) + 1):
        if (opening := block.rfind(_START, start, choice)) >= 0 and (cut := block.rfind(b"\n", start, opening) + 1):
            yield cut
        yield end
        start = end


def _runs(text: bytes) -> list[MessageRun]:
    runs: list[MessageRun] = []
    run = MessageRun(b"", b"", 0, [], "end", "end")
    line, counted = 0, 0
    for match in _MESSAGE.finditer(text):
        (message, head), at = match.groups(), match.start()
        prefix = text[text.rfind(b"\n", 0, at) + 1 : at]
        before, _, kernel = prefix.rpartition(b"[")
        if kernel == b"PROF":
            kernel = before.rpartition(b"[")[2].rstrip(b"] ")
        thread = numbered[1] if (numbered := _THREAD.search(prefix)) else b""
        kind = _KINDS.get(head, "other")
        is_closed = run.last not in ("start", "other")
        if is_closed or kind in ("start", "record") or run.thread != thread or run.kernel != kernel:
            line, counted = line + text.count(b"\n", counted, at), at
            runs.append(run := MessageRun(thread, kernel, line, [], kind, kind))
        run.messages.append(message)
        run.last = kind
    return runs


@lru_cache(maxsize=_MOST_KEPT)
def _groups(*messages: bytes) -> tuple[Group, ...]:
    return tuple(named.groups() for message in messages if (named := _GROUP.search(message)))


@dataclass
class TilingLog:
    file: str
    """The path that was given, which may be a folder. If several were given, the first."""
    launches: dict[str, list[LoggedLaunch]] = field(default_factory=dict)
    """The distinct launches of each kernel, in the order in which they first came."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many launches of a kernel came after the limit of distinct ones."""
    files: list[str] = field(default_factory=list)
    """The files that have lines of the tiling code."""
    is_named: bool = False
    """Whether the user has pointed at it. One that was only found need not be of these kernels."""
    kernels: tuple[str, ...] = ()
    """The names of all kernels that the command was given, so that none takes another's launches."""

    def count(self, kernel: str) -> int:
        return sum(launch.count for launch in self.launches[kernel]) + self.left_out.get(kernel, 0)


@dataclass(slots=True)
class _Open:
    """The messages so far of one thread's launch of one kernel."""

    file: str
    line: int
    marked: bool
    """Whether it began with `Start GetTiling`, and so will end with a line of its own."""
    messages: list[bytes] = field(default_factory=list)
    ended: bool = False
    decided: bool = False
    several_groups: bool = False
    recorded: tuple[Group, ...] = ()

    def is_followed_by(self, run: MessageRun) -> bool:
        """Whether this run belongs to the next launch. A record may come after the end of its own launch."""
        if run.first == "record":
            return _recorded_group(run) in self.recorded
        if self.ended or run.first == "start" or len(self.messages) > _MOST_MESSAGES:
            return True
        if self.marked or not self.decided or not run.groups or run.first == "choice":
            return False
        return run.groups[0][0] == b"0" if self.several_groups else run.groups[0] == _FIRST_GROUP

    def add(self, run: MessageRun) -> None:
        self.messages += run.messages
        if run.last == "end":
            self.ended = True
        elif run.last == "record":
            self.recorded += (group,) if (group := _recorded_group(run)) else ()
        elif not self.marked:
            of_results = run.messages[-1].startswith(b"Among all")
            self.several_groups |= of_results or run.groups.count(_FIRST_GROUP) < len(run.groups)
            self.decided = of_results or (run.last == "choice" and not self.several_groups)


def _recorded_group(run: MessageRun) -> Group:
    found = re.search(rb" graph=([0-9]+) result=[0-9]+ group=([0-9]+)", run.messages[0])
    return found.groups() if found else ()


class LogReader:
    """Gathers the launches of several files. One may span two, as the logger cuts its files at a fixed size."""

    def __init__(self, path: str, shape: Bindings) -> None:
        self.log = TilingLog(shown_name(path))
        self.shape = shape
        self._scanner = LogScanner()
        self._open: dict[tuple[bytes, bytes], _Open] = {}
        self._known: dict[tuple[bytes, int], LoggedLaunch] = {}
        self._distinct: dict[tuple[str, Hashable], LoggedLaunch] = {}
        self._operators: dict[bytes, bytes] = {}
        self._files: dict[str, bool] = {}

    def read(self, path: str, texts: Iterable[bytes]) -> None:
        file = shown_name(path)
        self._files.setdefault(file, False)
        for line, run in self._scanner.runs(file, texts):
            writer = run.thread, self._operator(run) if run.first == "record" else run.kernel
            launch = self._open.get(writer)
            if launch is None or launch.is_followed_by(run):
                if launch:
                    self._close(writer[1], launch)
                launch = self._open[writer] = _Open(file, line, run.first == "start")
            launch.add(run)

    def _operator(self, record: MessageRun) -> bytes:
        """Gives the kernel that a record is for. Only the first line of a long record names it."""
        if named := _OPERATOR.search(record.messages[0]):
            self._operators[record.thread] = named[1]
        return self._operators.get(record.thread, b"")

    def _close(self, kernel: bytes, launch: _Open) -> None:
        key = kernel, hash(tuple(launch.messages))
        if known := self._known.get(key):
            known.count += 1
            self._files[launch.file] = True
            return
        logged = parse_launch(kernel.decode(errors="replace"), launch.file, launch.line, launch.messages)
        if not (logged.started or logged.shape or logged.solves or logged.winners):
            return  # another module's line that begins with the same words
        self._files[launch.file] = True
        if any(self.shape.get(name, value) != value for name, value in logged.known_shape.items()):
            return
        launches = self.log.launches.setdefault(logged.kernel, [])
        if same := self._distinct.get((logged.kernel, logged.outcome)):
            same.count += 1
        elif len(launches) < limits.LAUNCHES:
            launches.append(logged)
            self._known[key] = self._distinct[logged.kernel, logged.outcome] = logged
        else:
            self.log.left_out[logged.kernel] = self.log.left_out.get(logged.kernel, 0) + 1

    def finish(self) -> TilingLog | None:
        """Closes the open launches, and gives the log. None if no file had a line of the tiling code."""
        for (_, kernel), launch in self._open.items():
            self._close(kernel, launch)
        order = {file: position for position, file in enumerate(self._files)}
        for launches in self.log.launches.values():
            launches.sort(key=lambda launch: (order[launch.file], launch.line))
        self.log.files = [file for file, has_launches in self._files.items() if has_launches]
        return self.log if self.log.files else None
