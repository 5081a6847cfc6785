"""The state of each link of one kernel, from PyTorch's graph to the device, by `check` and `verify` together."""

from typing import Literal

from pydantic import Field

from ascir_dump.compiles import Kernel
from ascir_dump.documents.check import CheckDocument
from ascir_dump.model import Record
from ascir_dump.verification.levels import LEVELS, LINKS, Link
from ascir_dump.verification.verdicts import KernelVerdict

LinkState = Literal["agrees", "wrong", "inherits", "failed", "not built", "not judged", "absent"]
_INHERITS = "It builds on a link that is wrong."


class ChainLink(Record):
    title: str
    state: LinkState = Field(description="inherits: an earlier link is wrong. not built: an earlier one has failed.")
    text: str = Field(description="What agrees, the fault, why it was not judged, or how to get it.")
    files: list[str] = Field([], exclude=True)


def chain_of(kernel: Kernel, check: CheckDocument, numbers: KernelVerdict | None) -> list[ChainLink]:
    """Judges each link. A compile or a launch that has stopped counts against the link of its phase."""
    failure = next((fault.first for fault in check.faults if fault.first.phase), None)
    chain, has_stopped, only_copies = [], False, bool(kernel.pytorch and kernel.pytorch.only_copies)
    for link in LINKS:
        files = link.files(kernel)
        state, text = _judged(link, files, check, numbers, only_copies)
        if failure and failure.phase in link.phases:
            state, text, has_stopped = "failed", failure.message, True
        elif has_stopped and state == "absent" and link.is_compiled:
            state, text = "not built", "Mend the compile first."
        if link.how_to_get or state != "absent":
            chain.append(ChainLink(title=link.title, state=state, text=text, files=files))
    return chain


def _judged(
    link: Link, files: list[str], check: CheckDocument, numbers: KernelVerdict | None, only_copies: bool
) -> tuple[LinkState, str]:
    """Judges one link. The call of a kernel that only copies is judged together with its graph."""
    if not files:
        return "absent", link.how_to_get
    levels = [level.name for level in LEVELS if level.link is link]
    faults = [fault.message for fault in numbers.faults if fault.level in levels] if numbers else []
    errors = (fault.first for fault in check.faults if fault.severity == "error" and not fault.first.phase)
    if faults := faults + [error.message for error in errors if error.file in files]:
        return "wrong", faults[0]
    if numbers is None:
        return "not judged", "Nothing was run, because of --no-verify."
    states = {numbers.states[level] for level in levels} - {"absent"}
    if only_copies and "call" in levels:
        states = {numbers.states["front-end"]} - {"absent"}
    if states & {"inherits", "differs"} or (link.is_compiled and numbers.states["front-end"] == "differs"):
        return "inherits", _INHERITS
    if states == {"agrees"}:
        return "agrees", link.agreement
    reasons = [entry.reason for entry in numbers.unverified if entry.file in files]
    if not (states or reasons):
        return "absent", next(iter(numbers.notes), "There is nothing to compare it with.")
    return "not judged", next(iter([*reasons, *(entry.reason for entry in numbers.unverified)]), "It was not run.")
