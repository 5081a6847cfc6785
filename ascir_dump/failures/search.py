"""Find the failed compiles in logs of any size: what a console printed, paired with the logger's chains."""

import os
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from ascir_dump import limits
from ascir_dump.failures.causes import causes_of
from ascir_dump.failures.lines import Chains, ConsoleLine, LoggedError, arch_in, ending, kernel_in, lines_of
from ascir_dump.failures.record import Failure, Message, Phase, Script
from ascir_dump.readers.logs import Block

_SCRIPT_FOLLOWS = re.compile(r"Failed to execute graph code:(?!\{)")
_SCRIPT_ENDS = re.compile(r"\.codegen\([^()]*\)")
_FRAME = re.compile(r'File "([^"]*)", line ([0-9]{1,9})')
_EXCEPTION = re.compile(r"(?:[\w.]{0,200}(?:Error|Exception|Failed): )+")
_BUILDS_A_GRAPH = re.compile(r"asc_graph\.py|_asc_codegen\.py|\bascir\.|\.infer_dtypes\(|\.attr\.\w+\.|\.y\.\w+ = ")
_BUILD_ERROR = re.compile(r"\berror: |undefined (?:symbol|reference)")
_CALLS: dict[str, Phase] = {"fuser.schedule(": "schedule", "fuser.codegen(": "codegen"}
_LONGEST_LINE = 2000
_MOST_MESSAGES = 20


class Console:
    """A failure is told over several lines and exceptions, so it is held until another starts."""

    def __init__(self, file: str, writer: str) -> None:
        self.file = file
        self.process = pid[1] if (pid := re.search(r".*pid=([0-9]+)", writer)) else None
        self._held: Failure | None = None
        self._chained = False
        """Whether the next exception was caused by the last."""
        self._phase: Phase | None = None
        """What the frames of the current traceback show to be running."""
        self._script_line: int | None = None
        self._script: list[ConsoleLine] = []
        self._script_bytes = 0

    def add(self, line: ConsoleLine) -> Iterator[Failure]:
        if self._script and line.text.lstrip().startswith("Traceback (most"):
            yield from self._end_script(None)
        if self._script:
            yield from self._continue_script(line)
        elif start := _SCRIPT_FOLLOWS.search(line.text):
            self._script, self._script_bytes = [line._replace(text=line.text[start.end() :])], 0
        else:
            yield from self._read(line.number, line.text[:_LONGEST_LINE].strip())

    def rest(self) -> Iterator[Failure]:
        if self._script:
            yield from self._end_script(None)
        if self._held:
            yield self._held

    def _read(self, number: int, text: str) -> Iterator[Failure]:
        exception = _EXCEPTION.match(text)
        said = text[exception.end() :] if exception else text.removeprefix("stderr: ")
        message, held = Message(self.file, number, said), self._held
        if text.startswith("Traceback (most"):
            self._phase = None
        elif text.startswith(("The above exception was", "During handling of the above")):
            self._chained = held is not None and number - held.messages[-1].line <= 3
        elif frame := _FRAME.match(text):
            if frame[1] == "<string>" or frame[1].endswith("asc_graph.py"):
                self._script_line = int(frame[2])
            self._phase = self._phase or ("input" if _BUILDS_A_GRAPH.search(frame[1]) else None)
        elif text.startswith("raise "):
            return
        elif phase := ending(said):
            yield from self._found(phase, message)
        elif held and held.phase == "build" and number - held.messages[-1].line < 50 and _BUILD_ERROR.search(said):
            yield from self._found("build", message)
        elif held and (last := held.messages[-1]).line == number - 1 and ": error: " in last.text:
            self._held = replace(held, messages=(*held.messages[:-1], last._replace(code=text)))
        elif exception and self._phase and not said.startswith("backend="):
            yield from self._found(self._phase, message)
        elif phase := next((phase for call, phase in _CALLS.items() if call in text), None):
            self._phase = phase
        elif _BUILDS_A_GRAPH.search(text):
            self._phase = self._phase or "input"

    def _continue_script(self, line: ConsoleLine) -> Iterator[Failure]:
        """The inner exception's message follows the script's last statement, after a space."""
        if _SCRIPT_ENDS.search(self._script[-1].text) and not re.match(r"\s*(?:\w+ = |[\w.]+\(|#)", line.text):
            yield from self._end_script(line)
            return
        end = _SCRIPT_ENDS.search(line.text)
        self._script.append(line._replace(text=line.text[: end.end()]) if end else line)
        self._script_bytes += len(line.text)
        if end and (rest := line.text[end.end() :].strip()):
            yield from self._end_script(line._replace(text=rest))
        elif self._script_bytes > limits.FUNCTION_BYTES:
            yield from self._end_script(None)

    def _end_script(self, inner: ConsoleLine | None) -> Iterator[Failure]:
        first, *others = lines = self._script
        text = f"{first.text}\n" + textwrap.dedent("".join(f"{line.text}\n" for line in others))
        script = Script(self.file, text, tuple(line.number for line in lines))
        self._script = []
        said = inner.text.strip()[:_LONGEST_LINE] if inner else ""
        phase = ending(said) or (self._held.phase if self._held and self._chained else "input")
        # With no message, only the logger's lines can tell how far the compile got.
        yield from self._found(phase if inner else None, Message(self.file, (inner or lines[-1]).number, said), script)

    def _found(self, phase: Phase | None, message: Message, script: Script | None = None) -> Iterator[Failure]:
        kernel = kernel_in(script.text if script else message.text)
        new = Failure(phase, (message,), kernel, None, self.process, script, self._script_line)
        held, chained = self._held, self._chained
        self._chained, self._phase, self._script_line = False, None, None
        one_story = held and held.phase == phase and phase in ("build", "tiling", "crash")
        if held and (chained or one_story) and held.agrees_with(new):
            merged = held.followed_by(replace(new, phase=held.phase))
            self._held = replace(merged, messages=merged.messages[:_MOST_MESSAGES])
        else:
            yield from filter(None, [held])
            self._held = new


@dataclass
class SearchedLog:
    file: str
    parts: list[Failure] = field(default_factory=list)
    left_out: int = 0
    """The parts beyond the limit."""
    stray: Message | None = None
    """The first error that we do not know, and that ended no compile."""
    harmless: int = 0
    """The errors that compiles which succeed log too."""
    arch: str | None = None


def search(file: str, blocks: Iterable[Block]) -> SearchedLog:
    log, unfinished = SearchedLog(file), {}
    for part in _parts(log, blocks):
        if part.phase is None and part.logged and not _fatal(part):
            log.stray = log.stray or next((message for message in part.messages if message.text), part.messages[0])
            unfinished[part.process] = part  # a crash may follow it
        elif len(log.parts) < limits.FAILURES:
            log.parts.append(part)
        else:
            log.left_out += 1
    parts = [*log.parts, *list(unfinished.values())[-limits.FAILURES :]]
    log.parts = [replace(part, arch=part.arch or log.arch) for part in parts]
    return log


def _parts(log: SearchedLog, blocks: Iterable[Block]) -> Iterator[Failure]:
    chains, consoles = Chains(log.file), dict[str, Console]()
    for block in blocks:
        if log.arch is None and (start := block.text.find(b"soc_version")) >= 0:
            log.arch = arch_in(block.text[start : start + 100].decode(errors="replace"))
        for line in lines_of(block):
            if isinstance(line, LoggedError):
                yield from chains.add(line)
                continue
            if line.writer not in consoles:
                consoles[line.writer] = Console(log.file, line.writer)
            yield from consoles[line.writer].add(line)
    yield from chains.rest()
    for console in consoles.values():
        yield from console.rest()
    log.harmless = chains.harmless


def _fatal(chain: Failure) -> Failure | None:
    """A chain that is cut off is a failure if it has a message from which no compile recovers."""
    causes = (cause for message in chain.messages for cause in causes_of(message.text) if cause.fatal)
    return replace(chain, phase=cause.phase) if (cause := next(causes, None)) else None


def failures_in(logs: Iterable[SearchedLog]) -> list[Failure]:
    parts = [part for log in logs for part in log.parts]
    chains = dict(enumerate(part for part in parts if part.logged))
    ends = dict(enumerate(_across_ranks([part for part in parts if not part.logged])))
    pairs = [(e, c) for e, end in ends.items() for c, chain in chains.items() if _belong_together(chain, end)]
    failures = []
    for e, c in sorted(pairs, key=lambda pair: _distance(chains[pair[1]], ends[pair[0]])):
        if e in ends and c in chains:
            chain, end = chains.pop(c), ends.pop(e)
            failures.append(replace(chain.followed_by(end), phase=chain.phase or end.phase))
    # Each rank has a plog of its own, and often only one of them prints a traceback.
    told = {failure.texts[0] for failure in failures}
    lone = [chain for chain in chains.values() if chain.texts[0] not in told or chain.kernel]
    failures += [*ends.values(), *filter(None, (chain if chain.phase else _fatal(chain) for chain in lone))]
    return sorted(failures, key=lambda failure: failure.messages[0][:2])


def _across_ranks(ends: list[Failure]) -> list[Failure]:
    """A build prints its errors with no prefix, and the rank that waited for it then raises."""
    joined: list[Failure] = []
    for end in sorted(ends, key=lambda end: end.messages[0][:2]):
        last = joined[-1] if joined else None
        same = last and last.file == end.file and last.phase == end.phase and last.kernel in (end.kernel, None)
        if last and same and end.phase in ("build", "tiling", "crash"):
            joined[-1] = last.followed_by(end)
        else:
            joined.append(end)
    return joined


def _belong_together(chain: Failure, end: Failure) -> bool:
    if not chain.agrees_with(end):
        return False
    if end.phase == "input":
        return bool(end.texts[0]) and any(text and text in end.texts[0] for text in chain.texts)
    if chain.phase is None:
        return end.phase not in ("build", "tiling")
    return end.phase in (chain.phase, None) or (chain.phase, end.phase) == ("tiling", "codegen")


def _distance(chain: Failure, end: Failure) -> tuple[bool, int, bool, int]:
    """The chain that ends just above the traceback is nearest; else a finished one, in the nearest file."""
    gap = end.messages[0].line - chain.messages[-1].line
    if chain.file == end.file:
        return False, 0, gap < 0, abs(gap)
    return True, -nearness(chain.file, end.file), chain.phase is None, 0


def nearness(a: str, b: str) -> int:
    """How many folders two files share."""
    return os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in (a, b)]).count(os.sep)
