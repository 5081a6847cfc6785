"""One core during one launch (or several in lockstep), and the variables of the function that it runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ascir_dump.interpreter.generated.errors import TooLongError
from ascir_dump.interpreter.generated.machine.lockstep import per_core

NAN_BYTE = 0xFF
"""Repeated, it is a NaN in every float type."""

Callee = Callable[["Core", Sequence[Any]], None]
"""A generated function, given the core and its arguments."""


class SampleCompleteError(Exception):
    """It stops a core that is only sampled."""


class TileLayout(NamedTuple):
    """How a tensor lies in UB on this trip."""

    extents: dict[str, int]
    strides: dict[str, int]


@dataclass
class Device:
    """What the cores of a launch have in common."""

    arch: str
    routines: Mapping[str, Callee]
    most_steps: int
    """A step is a statement, or some thousand elements that a call works on."""
    junk: int = NAN_BYTE
    """The byte that stands wherever nothing has been written."""
    layout: Callable[["Frame", str], TileLayout | None] | None = None
    """Of a tensor, by its name. Only a final dump tells that."""
    watcher: Callable[["Frame"], None] | None = None
    """It is called before each statement."""
    library_quirks: bool = True
    """Whether the library departs from what some ops mean, as the real one does."""
    cores: int = 1
    tiling: Any = None
    key: int = 0
    """What GE's TILING_KEY_IS tests."""
    has_done_enough: Callable[[], bool] | None = None
    """While a core is only sampled."""
    steps: int = 0
    warnings: dict[int, str] = field(default_factory=dict)
    """By line."""

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.most_steps:
            raise TooLongError(f"it has not ended after {self.most_steps:,} steps")
        if self.has_done_enough and self.has_done_enough():
            raise SampleCompleteError


class Waiting(NamedTuple):
    """The entry's call of a candidate. It runs when all cores have passed as many barriers."""

    barriers: int
    function: str
    arguments: Sequence[Any]
    line: int


class Core:
    def __init__(self, chip: Device, index: int, in_step: Sequence[int] = ()) -> None:
        """`in_step` are the cores that it stands for, if it runs several as one."""
        self.chip = chip
        self.index = per_core(in_step) if in_step else index
        self.width = len(in_step)
        self.line = 0
        """Of the statement that it runs."""
        self.barriers = 0
        self.waiting: list[Waiting] = []
        self.ub_bytes = 0
        """What its current TPipe has reserved."""


class Frame(dict[str, Any]):
    """The variables of one call of a generated function."""

    __slots__ = ("core", "function")

    def __init__(self, core: Core, function: str) -> None:
        self.core = core
        self.function = function
