"""The chips that a kernel may be meant for. A dump does not name its own."""

from typing import NamedTuple


class Chip(NamedTuple):
    arch: str
    ub_bytes: int
    queues: int  # the most input queues, and the most output queues


CHIPS = {"2201": Chip("2201", 196_608, 4), "3510": Chip("3510", 253_952, 14)}

WRONG_ARCH = "this dump was made for arch 3510, and is judged for the other because --arch says so"

TILING_MARGIN = 256
"""The bytes of UB that the tiling solver leaves unused."""


class Target(NamedTuple):
    """What the user said of the chip."""

    arch: str | None = None
    ub_size: int | None = None

    def chips(self, proves_3510: bool) -> list[Chip]:
        """Every chip that it may be."""
        arch = self.arch or ("3510" if proves_3510 else None)
        return [c._replace(ub_bytes=self.ub_size or c.ub_bytes) for c in CHIPS.values() if arch in (None, c.arch)]
