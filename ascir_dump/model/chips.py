"""The chips that a kernel may be meant for. A dump does not name its own."""

from typing import NamedTuple

from ascir_dump.errors import InputError
from ascir_dump.words import listing


class Chip(NamedTuple):
    arch: str
    ub_bytes: int
    queues: int  # the most input queues, and the most output queues
    cores: int  # the most vector cores that any chip of the arch has
    platform: str  # the arch whose ops and passes it has


CHIPS = {"2201": Chip("2201", 196_608, 4, 48, "2201"), "3510": Chip("3510", 253_952, 14, 72, "3510")}

LATER_ARCHS = ("9201", "9202")
LIKE_3510 = ("5102", *LATER_ARCHS)  # their UB sizes are not known
ARCHS = (*CHIPS, *LIKE_3510)

_PRODUCTS = {"ascend910b": "2201", "ascend910_93": "2201", "ascend950": "3510", "ascend350": "3510"}

TILING_MARGIN = 256
"""The bytes of UB that the tiling solver leaves unused."""


class Target(NamedTuple):
    """What the user said of the chip."""

    arch: str | None = None
    ub_size: int | None = None
    cores: int | None = None

    def checked(self) -> "Target":
        if self.arch not in (None, *ARCHS):
            raise InputError(f"arch must be one of the strings {listing(ARCHS)}")
        if not all(value is None or (isinstance(value, int) and value > 0) for value in (self.ub_size, self.cores)):
            raise InputError("ub_size and cores must be positive whole numbers")
        if self.arch in LIKE_3510 and self.ub_size is None:
            raise InputError(f"the UB size of arch {self.arch} is not known: give it with --ub-size")
        return self

    def chips(self, proved: str | None) -> list[Chip]:
        """Lists the chips that fit what the user said. `proved` is the arch that the dumps show, if they show one."""
        if self.arch and self.arch in LIKE_3510:
            chips = [CHIPS["3510"]._replace(arch=self.arch)]
        else:
            chips = [chip for chip in CHIPS.values() if (self.arch or proved) in (None, chip.arch)]
        return [c._replace(ub_bytes=self.ub_size or c.ub_bytes, cores=self.cores or c.cores) for c in chips]


def wrong_arch(proved: str | None, chips: list[Chip]) -> str | None:
    """Gives a note if --arch contradicts the dump."""
    if proved is None or any(chip.platform == proved for chip in chips):
        return None
    return f"this dump was made for arch {proved}, and is judged for {chips[0].arch} because --arch says so"


def platform_of(arch: str) -> str | None:
    """Gives the arch whose ops and passes this one has, if we know it."""
    return arch if arch in CHIPS else "3510" if arch in LIKE_3510 else None


def arch_of_product(name: str) -> str | None:
    """The arch of a `soc_version`, such as Ascend910B3."""
    return next((arch for product, arch in _PRODUCTS.items() if name.lower().startswith(product)), None)
