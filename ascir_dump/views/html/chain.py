"""The links from PyTorch's graph to the device, in the summary's words: of one kernel, and counted over all."""

from collections.abc import Sequence

from ascir_dump.documents.chain import ChainLink, LinkState
from ascir_dump.documents.summary import LinkCounts
from ascir_dump.verification.levels import LINKS
from ascir_dump.views.html.places import Json, Places
from ascir_dump.views.terminal.summary import STATES, link_text

_WORST_FIRST: list[LinkState] = ["failed", "wrong", "inherits", "not judged", "not built", "absent", "agrees"]
_COMPILED = {link.title for link in LINKS if link.is_compiled}


def chain_link(link: ChainLink, faults: list[Json], places: Places) -> Json:
    """Gives a link with the fault that it opens: its own or, if it comes after one, the kernel's first."""
    is_fine = link.state in ("agrees", "absent")
    fault = next((position for position, own in enumerate(faults) if own["message"] == link.text), 0)
    return {
        "title": link.title,
        "state": link.state,
        "said": STATES[link.state][0],
        "text": link.text if is_fine else places.reword(places.paths.text(link.text)),
        "dump": places.position(link.files[0]) if link.files else None,
        "fault": None if is_fine or link.state == "not judged" else fault,
    }


def link_counts(link: LinkCounts) -> Json:
    return {"title": link.title, "state": min(link.states, key=_WORST_FIRST.index), "said": link_text(link)}


def is_partial(chain: Sequence[ChainLink]) -> bool:
    """Tells whether the compiler's stages or its C++ are not here, and so were not checked."""
    return any(link.state == "absent" and link.title in _COMPILED for link in chain)
