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
_VARIES = re.compile(r"\S*/|_[0-9a-f]{6,}(?![a-z])|0x[0-9a-f]+|(?<![a-z])[-+]?[0-9][0-9.,e+-]*")
"""What differs from run to run in a text: folders, hashes, addresses and numbers. A dtype's digits stay."""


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
    first_at: dict[Hashable, Fault] = {}
    numbers: dict[Hashable, int] = {}
    numbered = []
    for fault in sorted(faults, key=_urgency):
        places = [place for place in (fault.phase, fault.node) if place and fault.severity == "error"]
        firsts = [first_at.setdefault((fault.kernel, place), fault) for place in places]
        cause = _cause(next((first for first in firsts if first.command != fault.command), fault))
        numbered.append(fault.model_copy(update={"cause": numbers.setdefault(cause, len(numbers))}))
    return sorted(numbered, key=lambda fault: fault.cause)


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
    return fault.severity, fault.title, fault.help, steady(re.sub(r"`\w+/[^`]*`", "", fault.message))


def steady(text: str) -> str:
    """Leaves out of a text what differs between two runs of one model."""
    return _VARIES.sub("", text)


_Entry = TypeVar("_Entry", bound=Entry)


def not_among(entries: Sequence[_Entry], others: Sequence[Entry]) -> list[_Entry]:
    """Gives the entries that another run does not have.

    One of the same kernel is the same, however many processes have it. Of those that are left, each of the others
    accounts for one with the same text of source code, whatever its line number and its kernel's hash.
    """
    own_keys, other_keys = set(map(_exactly, entries)), set(map(_exactly, others))
    left = [entry for entry in entries if _exactly(entry) not in other_keys]
    gone = {_exactly(other): other for other in others if _exactly(other) not in own_keys}
    distinct: list[Entry] = list({_exactly(entry): entry for entry in left}.values())
    moved = {_exactly(entry) for other, entry in pair_up(list(gone.values()), distinct, _roughly) if other and entry}
    return [entry for entry in left if _exactly(entry) not in moved]


def _what(entry: Entry) -> Hashable:
    """Gives a key for what is wrong: the rule or level if there is a node, and otherwise the message too."""
    severity = entry.severity if isinstance(entry, Fault) else None
    return entry.kind, severity, None if entry.node and entry.kind != COMPILE_FAILED else steady(entry.message)


def _exactly(entry: Entry) -> Hashable:
    """Gives a key for the entry in this very kernel. A failure's message varies with the files, so its phase serves."""
    if isinstance(entry, Fault) and entry.phase and entry.kernel and without_hash(entry.kernel) != entry.kernel:
        return entry.command, entry.kernel, entry.phase
    return _what(entry), entry.kernel or steady(basename(entry.file)), entry.node


def _roughly(entry: Entry) -> Hashable:
    code = frozenset((basename(origin.file), origin.code) for origin in entry.source_lines)
    return _what(entry), code or without_hash(entry.kernel or ""), re.sub("[0-9]+", "", entry.node or "")
