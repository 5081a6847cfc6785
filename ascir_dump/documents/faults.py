"""All that `check` and `verify` find, in one form, and how to know a fault again in another kernel or another run."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from os.path import basename
from typing import Literal, TypeVar

from pydantic import Field

from ascir_dump.checks.findings import TracedFault
from ascir_dump.checks.rules.binding import COMPILE_FAILED
from ascir_dump.compare.matching import pair_up
from ascir_dump.compiles.finding import Severity
from ascir_dump.documents.chain import ChainLink
from ascir_dump.documents.check import CheckDocument
from ascir_dump.failures.record import Phase
from ascir_dump.model import Record
from ascir_dump.model.names import without_hash
from ascir_dump.readers.inductor.source_lines import SourceLine
from ascir_dump.verification.levels import level_named
from ascir_dump.verification.verdicts import KernelVerdict, NumericFault

_FAILED = {
    "device": "stopped on the device",
    "set-up": "set-up is wrong",
    "tiling": "launch failed",
    "build": "build error",
}
_VARIES = re.compile(r"\S*/|_[0-9a-f]{6,}(?![a-z])|0x[0-9a-f]+|(?<!\w)[-+]?[0-9][0-9.,e+-]*")
"""What differs from run to run in a text: folders, hashes, addresses and numbers. The digits in a name stay."""
_NUMBERED = re.compile(r"(?<=_)[0-9]+")


class Entry(Record):
    """A fault or a gap."""

    kind: str = Field(description="A rule of `check`, a level of `verify`, or a kind of warning or gap.")
    command: Literal["check", "verify"] = Field(description="The command that tells more.")
    kernel: str | None = Field(description="null: it belongs to no kernel that is here.")
    file: str
    line: int | None = None
    node: str | None = None
    message: str
    source_lines: list[SourceLine] = Field([], description="The user's own code that it comes from.")
    known: bool = Field(False, description="Whether the baseline lists it. Then it does not fail the run.")


class Fault(Entry):
    severity: Severity
    title: str = Field(description="What goes wrong, in a few words.")
    link: str | None = Field(None, description="The link whose files show it. null: a log does.")
    phase: Phase | None = Field(None, description="Where a compile or a run fails.")
    evidence: list[str] = []  # noqa: RUF012
    help: str | None = None
    launch: int | None = Field(None, description="The first recorded launch that shows it, counted over the run.")
    cause: int = Field(0, description="Faults with one cause have one number. The worst has 0.")


def rule_title(fault: TracedFault) -> str:
    phase = fault.first.phase
    return _FAILED.get(phase, "compile failed") if phase else f"{fault.severity}[{fault.first.rule}]"


def numeric_title(fault: NumericFault) -> str:
    return level_named(fault.level).title if _builds(fault) else _FAILED["build"]


def _builds(fault: NumericFault) -> bool:
    return fault.generated is None or fault.generated.builds


def rule_faults(check: CheckDocument, kernel: str | None, chain: Sequence[ChainLink] = ()) -> Iterator[Fault]:
    for fault in check.faults:
        first = fault.first
        shown_by = first.logged.file if first.logged else first.file
        yield Fault(
            **first.model_dump(include={"file", "line", "message", "phase", "evidence", "help"}),
            kind=first.rule,
            command="check",
            kernel=kernel,
            node=next(iter(first.nodes), None),
            source_lines=first.source_lines,
            severity=fault.severity,
            title=rule_title(fault),
            link=next((link.title for link in reversed(chain) if shown_by in link.files), None),
        )


def numeric_faults(numbers: KernelVerdict, lines: list[SourceLine]) -> Iterator[Fault]:
    """Yields the faults and the warnings of `verify`. `lines` are the whole kernel's."""
    for fault in numbers.faults:
        stage = f" from stage {fault.stage} on" if fault.level in ("logical", "tiled") else ""
        yield Fault(
            **fault.model_dump(include={"file", "line", "message", "help"}),
            kind=fault.level,
            command="verify",
            kernel=numbers.kernel,
            node=next(iter(fault.nodes), None),
            source_lines=fault.source_lines,
            severity="error",
            title=numeric_title(fault) + stage,
            link=level_named(fault.level).link.title,
            phase=None if _builds(fault) else "build",
            evidence=[fault.cell.text] if fault.cell else [],
            launch=fault.launch and fault.launch.order,
        )
    warning = partial(Fault, severity="warning", command="verify", kernel=numbers.kernel, source_lines=lines)
    for own in numbers.not_finite:
        yield warning(
            kind=f"own-{own.kind.lower()}",
            title=own.title,
            link=level_named("device").link.title,
            file=own.launch.file,
            node=own.node,
            message=own.message,
            source_lines=own.source_lines,
            launch=own.launch.order,
        )
    for loss in numbers.warnings:
        link, node = level_named("logical").link.title, next(iter(loss.nodes), None)
        yield warning(
            kind="lost-precision", title="lost precision", link=link, file=loss.file, node=node, message=loss.message
        )
    for doubt in numbers.code_warnings:
        link = level_named("kernel").link.title
        yield warning(kind="doubtful-code", title="generated code may be wrong", link=link, **doubt.model_dump())


def by_cause(faults: Sequence[Fault]) -> list[Fault]:
    """Sorts the faults, worst first, and numbers their causes. What both commands find at one place has one cause."""
    earlier: dict[str | None, list[Fault]] = {}
    numbers: dict[Hashable, int] = {}
    numbered = []
    for fault in sorted(faults, key=_urgency):
        in_its_kernel = earlier.setdefault(fault.kernel, [])
        first = next((other for other in in_its_kernel if _is_found_again(other, fault)), None)
        cause = first.cause if first else numbers.setdefault(_cause(fault), len(numbers))
        numbered.append(fault.model_copy(update={"cause": cause}))
        in_its_kernel.append(numbered[-1])
    return sorted(numbered, key=lambda fault: fault.cause)


def _is_found_again(first: Fault, later: Fault) -> bool:
    """Whether the other command has found the same error: at its node, in its phase, or as a rule of its lines."""
    if first.command == later.command or "warning" in (first.severity, later.severity):
        return False
    breaks_the_build = first.phase == "build" and later.command == "check" and not later.phase
    return bool(
        (first.node and first.node == later.node)
        or (first.phase and first.phase == later.phase)
        or (breaks_the_build and first.source_lines and first.source_lines == later.source_lines)
    )


def _urgency(fault: Fault) -> tuple[int, float]:
    """Puts first what stops the run, then wrong numbers, other errors and warnings; each in the order of launches."""
    if fault.severity == "warning":
        rank = 4
    elif fault.phase:
        rank = 0 if fault.command == "check" else 1
    else:
        rank = 2 if fault.command == "verify" else 3
    return rank, fault.launch or math.inf


def _cause(fault: Fault) -> Hashable:
    """Gives a key that is equal for faults whose messages differ only in names and numbers."""
    return fault.severity, fault.title, fault.help, steady(re.sub(r"`\w+/[^`]*`", "", fault.message), loosely=True)


def steady(text: str, loosely: bool = False) -> str:
    """Leaves out of a text what differs between two runs. `loosely`: also what does between two kernels."""
    text = _VARIES.sub("", text)
    return _NUMBERED.sub("", text) if loosely else text


_Entry = TypeVar("_Entry", bound=Entry)


def not_among(entries: Sequence[_Entry], others: Sequence[Entry], in_any_kernel: bool = False) -> list[_Entry]:
    """Gives the entries that another run does not have.

    One of the same kernel is the same, however many processes have it. Of those that are left, each of the others
    accounts for one with the same text of source code, whatever its line number and its kernel's hash. With
    `in_any_kernel`, the kernel's ops may have changed too.
    """
    own_keys, other_keys = set(map(_exactly, entries)), set(map(_exactly, others))
    left = [entry for entry in entries if _exactly(entry) not in other_keys]
    gone = {_exactly(other): other for other in others if _exactly(other) not in own_keys}
    distinct: list[Entry] = list({_exactly(entry): entry for entry in left}.values())
    keys = [_with_any_hash, _in_any_kernel] if in_any_kernel else [_with_any_hash]
    moved = {_exactly(entry) for other, entry in pair_up(list(gone.values()), distinct, *keys) if other and entry}
    return [entry for entry in left if _exactly(entry) not in moved]


def _what(entry: Entry, loosely: bool) -> Hashable:
    """Gives a key for what is wrong: the rule or level if there is a node, and otherwise the message too."""
    severity = entry.severity if isinstance(entry, Fault) else None
    is_plain = entry.node and entry.kind != COMPILE_FAILED
    return entry.kind, severity, None if is_plain else steady(entry.message, loosely)


def code_of(lines: Sequence[SourceLine]) -> frozenset[tuple[str, str]]:
    """Gives the file and the text of each source line, without its number."""
    return frozenset((basename(origin.file), origin.code) for origin in lines)


def _exactly(entry: Entry) -> Hashable:
    """Gives a key for the entry in this very kernel or, if it has none, in this code and this kind of file."""
    place = entry.kernel or (code_of(entry.source_lines), _without_digits(basename(entry.file)))
    return _what(entry, loosely=False), place, entry.node


def _with_any_hash(entry: Entry) -> Hashable:
    return _in_any_kernel(entry), without_hash(entry.kernel or "")


def _in_any_kernel(entry: Entry) -> Hashable:
    """Gives a key that stays the same when the graph around it changes. With no source lines, the name must stay."""
    place = code_of(entry.source_lines) or without_hash(entry.kernel or "")
    return _what(entry, loosely=True), place, _without_digits(entry.node or "")


def _without_digits(name: str) -> str:
    return re.sub("[0-9]+", "", name)
