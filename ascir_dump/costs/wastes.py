"""What a candidate uses, and its largest wastes in words. Each is weighed by the share of something that it loses."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ascir_dump.analysis.facts import Facts
from ascir_dump.costs.traffic import Transfer
from ascir_dump.model.chips import TILING_MARGIN, Chip
from ascir_dump.words import count

_WORTH_SAYING = 0.15
_LONG_TRANSFER = 512  # bytes


class Use(NamedTuple):
    facts: Facts
    cores: int | None
    trips: int | None
    """Of a core, over its block."""
    last_trips: int | None
    ub_bytes: int | None
    padding_bytes: int | None
    transfers: list[Transfer]
    read_bytes: int | None
    written_bytes: int | None

    @property
    def padding_share(self) -> float | None:
        return None if self.padding_bytes is None or not self.ub_bytes else self.padding_bytes / self.ub_bytes

    @property
    def shortest(self) -> Transfer | None:
        return min((t for t in self.transfers if t.run_bytes), key=lambda t: t.run_bytes or 0, default=None)

    def name(self, transfer: Transfer) -> str:
        return self.facts.nodes[transfer.node].name


class Waste(NamedTuple):
    weight: float
    text: str


Bytes = tuple[int | None, int | None]
"""Read and written."""


def largest_wastes(use: Use, chip: Chip, cores: int | None, moved: Bytes, least: Bytes, alone: bool) -> list[Waste]:
    """`cores` and `moved` are with those of the groups that it shares them with."""
    everything = sum(filter(None, moved))
    weight = (
        sum(filter(None, (use.read_bytes, use.written_bytes))) / everything if everything and cores == use.cores else 1
    )
    own = [*_of_cores(use, chip, cores), *_of_ub(use, chip)]  # they matter little in a small group that runs in turn
    found = [*((share * weight, text) for share, text in own), *_of_traffic(use, moved, least, alone)]
    largest = sorted(found, key=lambda waste: -waste[0])[:2]
    return [Waste(share, text) for share, text in largest if share >= _WORTH_SAYING]


def idle_cores_waste(cores: int, available: int) -> list[Waste]:
    """Where nothing but the cores is known."""
    waste = _idle(cores, available)
    return [waste] if waste.weight >= _WORTH_SAYING else []


def waste_fields(wastes: list[Waste]) -> dict[str, Any]:
    return {"wastes": [waste.text for waste in wastes], "waste_weight": wastes[0].weight if wastes else 0}


def _idle(cores: int, available: int) -> Waste:
    return Waste(1 - cores / available, f"uses {cores} of {available} cores")


def _of_cores(use: Use, chip: Chip, cores: int | None) -> Iterator[tuple[float, str]]:
    if use.cores and use.cores > chip.cores:
        yield 2, f"needs {use.cores:,} cores, and there are {chip.cores}"
    if cores:
        share, text = _idle(cores, chip.cores)
        yield share, text if cores == use.cores else f"{text}, with the groups beside it"
    if use.cores and use.trips and use.last_trips:
        text = f"its last core makes {count(use.last_trips, 'trip')}, and the others {use.trips:,}"
        yield (1 - use.last_trips / use.trips) / use.cores, text


def _of_traffic(use: Use, moved: Bytes, least: Bytes, alone: bool) -> Iterator[tuple[float, str]]:
    everything = sum(filter(None, moved))
    for verb, actual, needed in zip(("reads", "writes"), moved, least, strict=True):
        if actual and needed:
            text = f"{verb} {actual / needed:,.1f} times the bytes that it must"
            yield (actual - needed) / everything, text if alone else f"with its partner groups, {text}"
    short = [t for t in use.transfers if t.bytes and t.run_bytes and t.run_bytes < min(_LONG_TRANSFER, t.bytes)]
    losses = {t: (t.bytes or 0) * (1 - (t.run_bytes or 0) / _LONG_TRANSFER) for t in short}
    if losses and everything:
        worst = max(losses, key=losses.__getitem__)
        yield 0.8 * sum(losses.values()) / everything, f"`{use.name(worst)}` moves only {worst.run_bytes} B at a time"


def _of_ub(use: Use, chip: Chip) -> Iterator[tuple[float, str]]:
    """Unused UB is no loss to a core that has just one tile to work on."""
    if use.padding_share:
        yield use.padding_share * 0.8, f"{use.padding_share:.0%} of its UB bytes are padding"
    if use.ub_bytes and use.trips and use.trips > 1:
        share = use.ub_bytes / (chip.ub_bytes - TILING_MARGIN)
        text = f"uses {'under 1%' if share < 0.01 else f'{share:.0%}'} of the UB, in {use.trips:,} trips on each core"
        yield (1 - share) * (1 - 1 / use.trips) * 0.5, text
