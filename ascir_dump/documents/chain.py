"""A kernel's chain from PyTorch to the C++, and how each link has fared in `check` and `verify`."""

from typing import Literal, NamedTuple

from ascir_dump.compiles.kernel import Kernel
from ascir_dump.documents.check import CheckDocument
from ascir_dump.verification.levels import LEVELS, Link
from ascir_dump.verification.verdicts import KernelVerdict


class ChainLink(NamedTuple):
    title: str
    state: Literal["agrees", "wrong", "not judged", "absent"]
    text: str
    """What agrees, the fault, why it was not judged, or how to get it."""
    files: list[str]


def chain_of(kernel: Kernel, check: CheckDocument, numbers: KernelVerdict | None) -> list[ChainLink]:
    """Where the compile has failed, the link of that phase is wrong."""
    failure, chain = next((fault.first for fault in check.faults if fault.first.phase), None), list[ChainLink]()
    for link in sorted({level.link for level in LEVELS}):
        own = _judged(link, link.files(kernel), check, numbers)
        if failure and failure.phase in link.phases:
            own = own._replace(state="wrong", text=failure.message)
        elif failure and not own.files and any(earlier.text == failure.message for earlier in chain):
            own = own._replace(text="Mend the compile first.")
        chain.append(own)
    return chain


def _judged(link: Link, files: list[str], check: CheckDocument, numbers: KernelVerdict | None) -> ChainLink:
    if not files:
        return ChainLink(link.title, "absent", link.how_to_get, files)
    levels = [level.name for level in LEVELS if level.link is link]
    faults = [fault.message for fault in numbers.faults if fault.level in levels] if numbers else []
    errors = (fault.first for fault in check.faults if fault.severity == "error" and not fault.first.phase)
    if faults := faults + [error.message for error in errors if error.file in files]:
        return ChainLink(link.title, "wrong", faults[0], files)
    if numbers is None:
        return ChainLink(link.title, "not judged", "Nothing was run, because of --no-verify.", files)
    states = {numbers.states[level] for level in levels} - {"absent"}
    if states == {"agrees"}:
        return ChainLink(link.title, "agrees", link.agreement, files)
    reasons = [entry.reason for entry in numbers.unverified if entry.file in files]
    reasons += ["It builds on a link that is wrong."] if "inherits" in states else []
    reasons += [entry.reason for entry in numbers.unverified] if states else numbers.notes
    return ChainLink(link.title, "not judged", next(iter(reasons), "It was not run."), files)
