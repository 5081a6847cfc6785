"""Find the failed compiles in logs of any size: what a console printed, paired with the logger's chains."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from ascir_dump import limits
from ascir_dump.failures.causes import causes_of
from ascir_dump.failures.chains import Chains
from ascir_dump.failures.console import TOLD_IN_PARTS, Console
from ascir_dump.failures.lines import LoggedError, lines_of
from ascir_dump.failures.messages import arch_in
from ascir_dump.failures.record import Failure, Message
from ascir_dump.readers.logs import Block
from ascir_dump.readers.signs import Signs

_PRODUCT = Signs(b"soc_version")


@dataclass
class SearchedLog:
    file: str
    parts: list[Failure] = field(default_factory=list)
    left_out: int = 0
    """The number of parts beyond the limit."""
    stray: Message | None = None
    """The first error that we do not know, and that ended no compile."""
    harmless: int = 0
    """The number of errors that successful compiles log too."""
    foreign: Message | None = None
    """The last exception that came from neither a compile nor a kernel."""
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
    for line in lines_of(_noting_arch(log, blocks), lambda: any(c.in_script for c in consoles.values())):
        if isinstance(line, LoggedError):
            yield from chains.add(line)
            continue
        if line.writer not in consoles:
            consoles[line.writer] = Console(log.file, line.writer)
        yield from consoles[line.writer].add(line)
    yield from chains.rest()
    for console in consoles.values():
        yield from console.rest()
        log.foreign = console.foreign or log.foreign
        log.stray = log.stray or console.stray
    log.harmless = chains.harmless


def _noting_arch(log: SearchedLog, blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if log.arch is None and (starts := _PRODUCT.positions(block.text)):
            log.arch = arch_in(block.text[starts[0] : starts[0] + 100].decode(errors="replace"))
        yield block


def _fatal(chain: Failure) -> Failure | None:
    """Makes a failure of a chain that is cut off, if it has a message from which no compile recovers."""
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
    causes = [failure for failure in failures if not any(_follows(failure, other) for other in failures)]
    return sorted(causes, key=lambda failure: failure.messages[0][:2])


def _follows(failure: Failure, other: Failure) -> bool:
    """Whether it only passes the other on: GE gives up, the process dies, or the host hears from the device."""
    if failure.phase == other.phase:
        return failure.phase == "device" and failure.kernel is None and other.kernel is not None
    if failure.phase == "front-end":
        return failure.logged and other.phase != "crash" and failure.agrees_with(other)
    is_later = other.file == failure.file and other.messages[0].line < failure.messages[0].line
    return failure.phase == "crash" and not failure.logged and failure.script_line is None and is_later


def _across_ranks(ends: list[Failure]) -> list[Failure]:
    """Joins the parts of one failure: a build prints its errors with no prefix, and the waiting rank then raises."""
    joined: list[Failure] = []
    for end in sorted(ends, key=lambda end: end.messages[0][:2]):
        last = joined[-1] if joined else None
        same = last and last.file == end.file and last.phase == end.phase and last.kernel in (end.kernel, None)
        if last and same and end.phase in TOLD_IN_PARTS:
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
        return end.phase in ("schedule", "codegen", "crash", None) and not end.elsewhere
    return end.phase in (chain.phase, None) or (chain.phase, end.phase) == ("tiling", "codegen")


def _distance(chain: Failure, end: Failure) -> tuple[bool, int, bool, int]:
    """Ranks the chains for a traceback: first the one that ends just above it, then a finished one in a near file."""
    gap = end.messages[0].line - chain.messages[-1].line
    if chain.file == end.file:
        return False, 0, gap < 0, abs(gap)
    return True, -nearness(chain.file, end.file), chain.phase is None, 0


def nearness(a: str, b: str) -> int:
    """How many folders two files share."""
    return os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in (a, b)]).count(os.sep)
