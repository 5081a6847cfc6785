"""What shows that a dump is wrong."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascir_dump.interpreter.arithmetic import Array
from ascir_dump.interpreter.memory import Cells, Port
from ascir_dump.interpreter.stages.reference import Reference
from ascir_dump.interpreter.tolerance import between_stages


class Mismatch(NamedTuple):
    """The cells of one buffer that were compared. The other fields are about the first that differs."""

    port: Port
    addresses: Array
    wrong: Array
    found: float | None
    """None: the cell is not written."""
    expected: float | None
    store: int | None

    @property
    def address(self) -> int:
        return int(self.addresses[self.wrong.argmax()])


@dataclass(frozen=True)
class Evidence:
    nodes: tuple[str, ...]
    """The likeliest first. Empty until somebody asks: finding them takes further runs."""
    message: str
    sizes: dict[str, int]
    mismatch: Mismatch | None = None
    tiled: bool = False


def other_values(port: Port, cells: Cells, reference: Reference) -> Mismatch | None:
    """Among the cells that are written."""
    expected, written = reference.lookup(port, cells.addresses)
    wrong = between_stages(cells.values, expected) | ~written
    if not wrong.any():
        return None
    at = int(wrong.argmax())
    should_be = expected[at].item() if written[at] else None
    return Mismatch(port, cells.addresses, wrong, cells.values[at].item(), should_be, int(cells.nodes[at]))


def unwritten(port: Port, addresses: Array, wanted: Cells) -> Mismatch | None:
    """The wanted cells that are not among the addresses."""
    missing = ~np.isin(wanted.addresses, addresses)
    if not missing.any():
        return None
    return Mismatch(port, wanted.addresses, missing, None, wanted.values[missing.argmax()].item(), None)
